"""The kernel's calls for mounts."""

import ctypes
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orderproof.fault_injection.box.libc import call

READ_ONLY, NO_DEVICES = 1, 4
_AGAIN, _BIND, _MOVE, _RECURSIVE, _PRIVATE = 0x20, 0x1000, 0x2000, 0x4000, 0x40000
_MOUNT_SETATTR, _FROM_HERE, _WITH_ALL_BELOW = 442, -100, 0x8000  # the same on every machine
_DETACH = 2
_NEW_NAMESPACE, _OWN_ROOT_AND_FOLDER = 0x20000, 0x200


def mount(kind: str, target: object, options: str = "") -> None:
    _mount(kind, target, kind, 0, options)


def bind(source: object, target: object) -> None:
    _mount(source, target, "", _BIND | _RECURSIVE)


def move(source: object, target: object) -> None:
    _mount(source, target, "", _MOVE)


def unmount(target: str) -> None:
    call("umount2", os.fsencode(target), _DETACH, about=f"unmounting {target}")


def drop_cached_names(target: str) -> None:
    _mount("none", target, "", _AGAIN)


def make_all_private() -> None:
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)


def set_attributes(path: str, on: int = 0, off: int = 0) -> None:
    """Of the mount at `path`, and of all below it."""
    attributes = struct.pack("4Q", on, off, 0, 0)
    place = _FROM_HERE, os.fsencode(path), _WITH_ALL_BELOW
    call("syscall", _MOUNT_SETATTR, *place, attributes, len(attributes), about="mount_setattr")


@contextmanager
def all_read_only(but: Iterable[str]) -> Iterator[None]:
    """For a while, in a process that has a mount namespace of its own."""
    home, here = os.open("/proc/self/ns/mnt", os.O_RDONLY), os.getcwd()
    call("unshare", _NEW_NAMESPACE)
    try:
        make_all_private()
        set_attributes("/", on=READ_ONLY)
        for folder in but:
            with suppress(OSError):
                bind(folder, folder)
                set_attributes(folder, off=READ_ONLY)
        yield
    finally:
        call("unshare", _OWN_ROOT_AND_FOLDER)  # any thread that began meanwhile stays behind
        call("setns", home, _NEW_NAMESPACE)
        os.close(home)
        os.chdir(here)


def is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def writable_by_mount_point() -> dict[str, bool]:
    found = {}
    for row in map(bytes.split, Path("/proc/self/mountinfo").read_bytes().splitlines()):
        point = re.sub(rb"\\(\d{3})", lambda digits: bytes([int(digits[1], 8)]), row[4])
        found[os.fsdecode(point)] = row[5].startswith(b"rw") and row[-1].startswith(b"rw")
    return found


def _mount(source: object, target: object, kind: str, flags: int, options: str = "") -> None:
    names = map(os.fsencode, (str(source), str(target), kind))
    call("mount", *names, flags, options.encode() or ctypes.c_void_p(), about=f"mounting {target}")
