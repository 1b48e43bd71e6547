"""Stops a program at each call that names a file or an address, until the box has seen to it.

The call then goes on in the kernel as it would have. Nothing here keeps a program in: the mounts
and the namespaces do that. This is what makes the box livable, and lets it say what it refused.
"""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Literal, NamedTuple

from orderproof.fault_injection.box import sandbox
from orderproof.fault_injection.box.libc import LIBC, call

Act = Literal["open", "enter", "ask", "create", "change", "remove", "rename", "link", "connect"]

_RECEIVE, _SEND, _SET_FLAGS, _GO_ON = 0xC0502100, 0xC0182101, 0x40082104, 1
_NOTICE, _REPLY = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_SET_FILTER, _WITH_A_LISTENER, _NO_NEW_PRIVILEGES = 1, 8, 38
_FROM_HERE, _PAGE_BYTES = 2**32 - 100, 4096
_SPAN, _BUFFER = struct.Struct("QQ"), ctypes.create_string_buffer(_PAGE_BYTES)
_WHOLE_BUFFER = _SPAN.pack(ctypes.addressof(_BUFFER), _PAGE_BYTES)


class Trapped(NamedTuple):
    act: Act
    paths_at: tuple[int, ...]  # among its arguments
    has_folders: bool = False  # each path follows the descriptor of the folder that it starts from
    flags_at: int | None = None


CALLS = {
    "open": Trapped("open", (0,), flags_at=1),
    "openat": Trapped("open", (1,), True, 2),
    "openat2": Trapped("open", (1,), True, 2),
    "creat": Trapped("open", (0,)),
    "chdir": Trapped("enter", (0,)),
    "access": Trapped("ask", (0,), flags_at=1),
    **dict.fromkeys(("faccessat", "faccessat2"), Trapped("ask", (1,), True, 2)),
    **dict.fromkeys(("mkdir", "mknod"), Trapped("create", (0,))),
    **dict.fromkeys(("mkdirat", "mknodat"), Trapped("create", (1,), True)),
    "symlink": Trapped("create", (1,)),
    "symlinkat": Trapped("create", (2,), True),
    **dict.fromkeys(("truncate", "chmod", "chown", "utime", "utimes"), Trapped("change", (0,))),
    **dict.fromkeys(("fchmodat", "fchownat", "utimensat"), Trapped("change", (1,), True)),
    **dict.fromkeys(("unlink", "rmdir"), Trapped("remove", (0,))),
    "unlinkat": Trapped("remove", (1,), True),
    "rename": Trapped("rename", (0, 1)),
    "renameat": Trapped("rename", (1, 3), True),
    "renameat2": Trapped("rename", (1, 3), True, 4),
    "link": Trapped("link", (0, 1)),
    "linkat": Trapped("link", (1, 3), True),
    "connect": Trapped("connect", ()),
}


class Named(NamedTuple):
    path: str  # absolute, and otherwise as the program spelled it
    start: str | None  # of a relative one: the link in /proc to the folder that it starts from


class Stopped(NamedTuple):
    """A call that waits for its reply."""

    ticket: int
    thread_id: int
    name: str
    arguments: tuple[int, ...]

    @property
    def act(self) -> Act:
        return CALLS[self.name].act

    @property
    def flags(self) -> int:
        at = CALLS[self.name].flags_at
        if at is None:
            return os.O_WRONLY | os.O_CREAT | os.O_TRUNC if self.name == "creat" else 0
        if self.name == "openat2":
            return int.from_bytes(self.read(self.arguments[at], 8), "little")
        return self.arguments[at]

    def paths(self) -> list[Named]:
        trapped, found = CALLS[self.name], []
        for at in trapped.paths_at:
            path, start = self._text(self.arguments[at]), None
            if not path.startswith("/"):
                folder = self.arguments[at - 1] & 0xFFFFFFFF if trapped.has_folders else _FROM_HERE
                start = (
                    f"/proc/{self.thread_id}/{'cwd' if folder == _FROM_HERE else f'fd/{folder}'}"
                )
                path = os.path.join(os.readlink(start), path)
            found.append(Named(path, start))
        return found

    def read(self, address: int, size: int) -> bytes:
        """At most a page."""
        if _memory_reader()(self.thread_id, _WHOLE_BUFFER, 1, _SPAN.pack(address, size), 1, 0) < 0:
            raise OSError(ctypes.get_errno(), "its memory cannot be read")
        return _BUFFER.raw[:size]

    def _text(self, address: int) -> str:
        """The next page is read only if the text goes on there, since it may not exist."""
        data = self.read(address, _PAGE_BYTES - address % _PAGE_BYTES)
        if b"\0" not in data:
            data += self.read(address + len(data), _PAGE_BYTES)
        return os.fsdecode(data.partition(b"\0")[0])


def set_traps(to_the_box: socket.socket) -> None:
    """For this process and all that it starts. Their calls are announced to the box."""
    program = _filter()
    code = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    asked = number_of("seccomp"), _SET_FILTER, _WITH_A_LISTENER, described
    listener = call("syscall", *asked, about="a seccomp listener")
    socket.send_fds(to_the_box, [b"."], [listener])
    os.close(listener)


def try_them() -> None:
    """Raises OSError where the system allows none. They last for good, so a child sets them."""
    one, other = socket.socketpair()
    with one, other:
        if not (child := os.fork()):
            try:
                set_traps(one)
            except OSError as error:
                os._exit(error.errno or 1)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            raise OSError(code, f"a seccomp listener: {os.strerror(code)}")


def listener_from(the_program: socket.socket) -> int | None:
    """None: it died first."""
    for listener in socket.recv_fds(the_program, 1, 1)[1]:
        with suppress(OSError):  # from Linux 6.6, each side hands its processor to the other
            fcntl.ioctl(listener, _SET_FLAGS, 1)
        return listener
    return None


def receive(listener: int) -> Stopped | None:
    """None: the caller has been killed or interrupted meanwhile."""
    try:
        notice = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTICE.size))
    except (FileNotFoundError, InterruptedError):
        return None
    ticket, thread_id, _, number, _, _, *arguments = _NOTICE.unpack(notice)
    return Stopped(ticket, thread_id, _names()[number], tuple(arguments))


def reply(listener: int, stopped: Stopped, error: int | None) -> None:
    """With None the call goes on. Otherwise it has been done for the program, with that result."""
    answer = _REPLY.pack(stopped.ticket, 0, -(error or 0), _GO_ON if error is None else 0)
    with suppress(FileNotFoundError):
        fcntl.ioctl(listener, _SEND, answer)


def prepare() -> None:
    """Once, so that each box need not."""
    _filter()
    number_of("seccomp")


@cache
def _memory_reader() -> Callable[..., int]:
    read, word = LIBC.process_vm_readv, ctypes.c_ulong
    read.argtypes = ctypes.c_int, ctypes.c_char_p, word, ctypes.c_char_p, word, word
    return read


@cache
def _filter() -> bytes:
    library = sandbox.seccomp()
    rules = library.SyscallFilter(library.ALLOW)
    for name in _names().values():
        rules.add_rule(library.NOTIFY, name, *_conditions(library, CALLS[name]))
    with open(os.memfd_create("filter"), "w+b", buffering=0) as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.readall()


def _conditions(library: Any, trapped: Trapped) -> list[Any]:
    if trapped.act == "ask":
        return [library.Arg(trapped.flags_at, library.MASKED_EQ, os.W_OK, os.W_OK)]
    return []


@cache
def _names() -> dict[int, str]:
    """Those that this kind of processor has, by number."""
    return {number: name for name in CALLS if (number := number_of(name)) >= 0}


@cache
def number_of(name: str) -> int:
    library = sandbox.seccomp()
    number: int = library.resolve_syscall(library.Arch.NATIVE, name)
    return number
