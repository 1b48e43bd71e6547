"""Cuts this process, and all that it starts, off from every network but a loopback of its own.

It holds for native code and subprocesses too, and cannot be undone. Linux only.
"""

import errno
import fcntl
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from orderproof.fault_injection.box.libc import call

MOUNTS, HOST_NAME, _SHARED_MEMORY, _PROCESSES = 0x20000, 0x4000000, 0x8000000, 0x20000000
ALL_OTHERS = MOUNTS | HOST_NAME | _SHARED_MEMORY | _PROCESSES
_USER, _NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _SET_INTERFACE_ADDRESS, _UP_AND_RUNNING = 0x8914, 0x8916, 0x41
_SET_SECURE_BITS, _ROOT_IS_NOBODY_FOR_GOOD = 28, 0b11
_CAPABILITIES_VERSION, _AMBIENT, _RAISE = 0x20080522, 47, 2
_OVER_FILES = (0, 1, 3, 4)  # CHOWN, DAC_OVERRIDE, FOWNER and FSETID
_ALLOWED_FAMILIES = (socket.AF_INET, socket.AF_INET6, 16)  # and netlink, by which names are found
# The first can make sockets too, and the others reach the keys of the user's session.
_REFUSED_CALLS = ("io_uring_setup", "keyctl", "add_key", "request_key")


def cut_off() -> None:
    """Raises OSError where the system does not allow it. The process must have one thread."""
    leave_the_network(MOUNTS)
    call_filter().load()


def leave_the_network(and_namespaces: int = 0) -> None:
    if sys.platform != "linux":
        raise OSError(f"{sys.platform} has no network namespaces")
    own_ids = {"uid_map": os.geteuid(), "gid_map": os.getegid()}
    with _every_owner_mapped() if own_ids["uid_map"] == 0 else nullcontext():
        # With a user namespace of its own, even root cannot join the old network again.
        call("unshare", _USER | _NETWORK | and_namespaces)
    for name, own in own_ids.items():
        if not Path("/proc/self", name).read_text():
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self", name).write_text(f"{own} {own} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", _UP_AND_RUNNING))
        # With 127.0.0.1 alone, the C library takes it that there is no network to look names up on.
        second = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
        fcntl.ioctl(control, _SET_INTERFACE_ADDRESS, second)


@contextmanager
def _every_owner_mapped() -> Iterator[None]:
    """Root may write any owner's files. Only a process left outside can let the box know them."""
    has_left, leaves = os.pipe()
    if not (helper := os.fork()):
        try:
            os.close(leaves)
            os.read(has_left, 1)
            for name in ("uid_map", "gid_map"):
                rows = map(str.split, Path("/proc/self", name).read_text().splitlines())
                same = "".join(f"{first} {first} {count}\n" for first, _, count in rows)
                Path(f"/proc/{os.getppid()}", name).write_text(same)
        finally:
            os._exit(0)
    try:
        yield
    finally:
        os.close(leaves)
        os.close(has_left)
        os.waitpid(helper, 0)


def give_up_privileges() -> None:
    """For good. Root keeps only its rights over files, as it has them outside."""
    kept = _OVER_FILES if os.geteuid() == 0 else ()
    call("prctl", _SET_SECURE_BITS, _ROOT_IS_NOBODY_FOR_GOOD, 0, 0, 0)
    bits = sum(1 << each for each in kept)
    call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), struct.pack("3I12x", *[bits] * 3))
    for each in kept:
        call("prctl", _AMBIENT, _RAISE, each, 0, 0)


def seccomp() -> Any:
    if sys.platform != "linux":
        raise OSError(f"{sys.platform} has no namespaces")
    try:
        import pyseccomp
    except RuntimeError:
        raise OSError("libseccomp is not installed") from None
    return pyseccomp


def call_filter() -> Any:
    """A namespace does not hold Unix sockets in, and a proxy may listen on one."""
    library = seccomp()
    rules = library.SyscallFilter(library.ALLOW)
    refuse, argument = library.ERRNO(errno.EACCES), library.Arg
    for family in range(max(_ALLOWED_FAMILIES)):
        if family not in _ALLOWED_FAMILIES:
            rules.add_rule(refuse, "socket", argument(0, library.EQ, family))
    rules.add_rule(refuse, "socket", argument(0, library.GT, max(_ALLOWED_FAMILIES)))
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # one of such a pair can send to any path
        rules.add_rule(refuse, "socketpair", argument(1, library.MASKED_EQ, 0xF, kind))
    for name in _REFUSED_CALLS:
        rules.add_rule(library.ERRNO(errno.ENOSYS), name)
    return rules
