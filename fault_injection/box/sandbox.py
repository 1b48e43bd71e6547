"""Cuts this process, and all that it starts, off from every network but a loopback of its own.

It holds for native code and subprocesses too, and cannot be undone. Linux only.
"""

import ctypes
import errno
import fcntl
import os
import platform
import socket
import struct
import sys
from pathlib import Path

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER_MODE = 38, 22, 2
# The kernel's name for each machine, and its number for socket().
_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP = 425  # it can make sockets too; the number is the same on both
_OTHER_ABI = 0x40000000
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EACCES


def cut_off() -> None:
    """Raises OSError where the system does not allow it. The process must have one thread."""
    _leave_the_network()
    _refuse_other_socket_families()


def _leave_the_network() -> None:
    if sys.platform != "linux":
        raise OSError(f"{sys.platform} has no network namespaces")
    user, group = os.geteuid(), os.getegid()
    # With a user namespace of its own, even root cannot join the old network again.
    _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNET)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", _UP_AND_RUNNING))


def _refuse_other_socket_families() -> None:
    """A namespace does not hold Unix sockets in, and a proxy may listen on one."""
    if platform.machine() not in _MACHINES:
        raise OSError(f"no system call filter is written for {platform.machine()}")
    machine, socket_call = _MACHINES[platform.machine()]
    # Each is an operation, how far to jump if true and if false, and a value.
    program = [
        (_LOAD, 0, 0, 4),  # the machine
        (_JUMP_IF_EQUAL, 0, 8, machine),
        (_LOAD, 0, 0, 0),  # the call
        (_JUMP_IF_AT_LEAST, 6, 0, _OTHER_ABI),
        (_JUMP_IF_EQUAL, 5, 0, _IO_URING_SETUP),
        (_JUMP_IF_EQUAL, 0, 5, socket_call),
        (_LOAD, 0, 0, 16),  # its first argument
        (_JUMP_IF_EQUAL, 3, 0, socket.AF_INET),
        (_JUMP_IF_EQUAL, 2, 0, socket.AF_INET6),
        (_JUMP_IF_EQUAL, 1, 0, socket.AF_NETLINK),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call(
        "prctl",
        _SET_SECCOMP,
        _FILTER_MODE,
        struct.pack("HP", len(program), ctypes.addressof(code)),
        0,
        0,
    )


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
