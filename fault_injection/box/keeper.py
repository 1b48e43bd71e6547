"""Looks after the programs in a box: readies each file that they name, and notes what was refused.

A refusal is something that would have worked outside the box. No verdict may rest on one.
"""

import errno
import ipaddress
import os
import re
import select
import socket
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from os.path import dirname, realpath
from pathlib import Path

from orderproof.fault_injection.box import mounts, traps
from orderproof.fault_injection.box.files import OWN_FOLDER, Files, is_the_systems
from orderproof.fault_injection.box.limits import MIB, memory_in_use
from orderproof.fault_injection.box.traps import Act, Named, Stopped

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NO_REPLACING = 1
WEIGH_EVERY_SECONDS = 0.1
_MOST_NOTED = 100
_NAME_SERVERS_PORT = 53


def _ignore(path: str) -> None:
    pass


class Keeper:
    """Only the first process of a box may have one."""

    def __init__(self, most_memory_mib: int, most_written_mib: int) -> None:
        self.files = Files(most_written_mib * MIB)
        self.refused_writes: set[str] = set()  # each path, and why
        self.refused_addresses: set[str] = set()
        self.peak_bytes = 0  # of memory and writes together
        # Given a path, the content that is to be read there in place of the user's, if any.
        self.stand_in_for: Callable[[str], bytes | None] = lambda path: None
        self.before_a_read: Callable[[str], object] = _ignore
        self.before_a_write: Callable[[str], object] = _ignore
        # Given a file that has content, and the thread that waits to empty it.
        self.before_emptying: Callable[[str, int], object] | None = None
        self.before_going_on: Callable[[], object] = lambda: None  # once a call was seen to
        self._most_memory_bytes = most_memory_mib * MIB
        self._listeners = select.epoll()
        self._wakers: dict[int, Callable[[], object]] = {}
        self._weighed_at = time.monotonic()
        self._stand_ins: set[tuple[int, int]] = set()  # by device and inode
        self._written: set[str] = set()
        self._routine: set[str] = set()  # plain files that are ready, each as it is spelled

    def fileno(self) -> int:
        """Readable whenever a program waits."""
        return self._listeners.fileno()

    def adopt(self, program: socket.socket) -> None:
        """Its process calls `traps.set_traps` with the other end."""
        if (listener := traps.listener_from(program)) is not None:
            self._listeners.register(listener, select.EPOLLIN)

    def also_wait_for(self, descriptor: int, when_readable: Callable[[], object] | None) -> None:
        """None takes that back."""
        if when_readable is None:
            self._listeners.unregister(descriptor)
            del self._wakers[descriptor]
        else:
            self._listeners.register(descriptor, select.EPOLLIN)
            self._wakers[descriptor] = when_readable

    def serve(self, wait_seconds: float = 0) -> bool:
        """Returns whether any program was waiting. Raises Runaway past a limit."""
        ready = self._listeners.poll(wait_seconds)
        for listener, events in ready:
            if listener in self._wakers:
                self._wakers[listener]()
            elif not events & select.EPOLLIN:  # all of its processes have ended
                self._listeners.unregister(listener)
                os.close(listener)
            elif stopped := traps.receive(listener):
                traps.reply(listener, stopped, self._see_to(stopped))
        if time.monotonic() > self._weighed_at + WEIGH_EVERY_SECONDS:
            self.weigh()
        return bool(ready)

    def weigh(self) -> None:
        self._weighed_at = time.monotonic()
        used = memory_in_use(self._most_memory_bytes) + self.files.check_room()
        self.peak_bytes = max(self.peak_bytes, used)

    def _see_to(self, stopped: Stopped) -> int | None:
        try:
            if stopped.act == "connect":
                self._connect(stopped)
                return None
            named = stopped.paths()
            if stopped.act == "remove":  # or a short-lived file could pass between two weighings
                self.files.check_room()
            if all(is_the_systems(each.path) and "/.." not in each.path for each in named):
                return None
            flags = stopped.flags
        except OSError:  # a bad address or descriptor, which the kernel will refuse by itself
            return None
        paths = [each.path for each in named]
        empties = stopped.act == "open" and flags & os.O_TRUNC and _has_content(paths[0])
        try:
            if self._is_routine(stopped.act, paths, flags):
                return None
            if stopped.act == "open" and not flags & _WRITES and not self._read(paths[0]):
                return None
            result = self._ready(stopped, paths, flags)
            if stopped.act != "enter" and any(map(_starts_from_a_covered_folder, named)):
                raise OSError(errno.EROFS, "it is reached through a folder that was opened earlier")
        except OSError as error:
            self._refuse(paths[-1], error.strerror or "")
            return error.errno
        finally:
            self.before_going_on()
            if empties and self.before_emptying:
                self.before_emptying(realpath(paths[0]), stopped.thread_id)
        return result

    def _is_routine(self, act: Act, paths: list[str], flags: int) -> bool:
        """A bot may save its state a thousand times, and only the first needs anything done."""
        is_in_one_folder = dirname(paths[0]) == dirname(paths[-1])
        if not (act in ("open", "rename") and is_in_one_folder and self._routine.issuperset(paths)):
            if act not in ("open", "ask", "enter"):  # a path may now lead somewhere else
                self._routine.clear()
            return False
        if act == "rename" or flags & _WRITES:
            self.files.check_room()
            for each in paths:
                self.before_a_write(each)
        return True

    def _ready(self, stopped: Stopped, paths: list[str], flags: int) -> int | None:
        act, path = stopped.act, paths[0]
        if act == "open":
            if flags & os.O_RDWR and os.path.isfile(path):
                self.before_a_read(path)
            self._write(real := realpath(path), keeps_content=not flags & os.O_TRUNC)
            self._routine.update({path} & {real})
        elif act == "change":
            self._write(realpath(path), keeps_content=True)
        elif act == "enter":
            self.files.open_up(realpath(path))
        elif act == "ask":
            self._make_writable(realpath(path))
        elif act == "create":
            self._change_entry(path)
        elif act == "remove":
            return self._remove(self._change_entry(path))
        elif act == "link":
            self._link(*map(self._change_entry, paths))
        else:
            source, target = map(self._change_entry, paths)
            result = self._rename(stopped, source, target, flags)
            if (
                [source, target] == paths
                and dirname(source) == dirname(target)
                and os.path.isfile(source)
            ):
                self._routine.update(paths)
            return result
        return None

    def _read(self, path: str) -> bool:
        """Returns whether it is a named pipe, from which a read takes something away."""
        try:
            found = os.stat(path)
        except OSError:
            return False
        if stat.S_ISDIR(found.st_mode):  # the program may write in it through this descriptor
            self._make_writable(realpath(path))
        elif stat.S_ISREG(found.st_mode) and (found.st_dev, found.st_ino) not in self._stand_ins:
            if (content := self.stand_in_for(path)) is not None:
                self._show_in_place(path, content)
            self.before_a_read(path)
        return stat.S_ISFIFO(found.st_mode)

    def _write(self, path: str, *, keeps_content: bool) -> None:
        if is_the_systems(path):
            return
        real = self.files.real(path)
        is_copied_first = keeps_content and path not in self._written and os.path.isfile(real)
        self.files.check_room(os.path.getsize(real) if is_copied_first else 0)
        self._written.add(path)
        self._make_writable(path)
        self.before_a_write(path)

    def _make_writable(self, path: str) -> None:
        if is_the_systems(path):
            return
        is_a_pipe = os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)
        may_change = self.files.may_write(path) or self.files.may_write(dirname(path))
        if is_a_pipe or may_change:  # a read-only mount does not stop a pipe
            self.files.open_up(dirname(path))
            self.files.own(path)

    def _change_entry(self, spelled: str) -> str:
        """Returns its path. A link at the end is itself what is meant."""
        folder, name = os.path.split(spelled.rstrip("/"))
        path = os.path.normpath(os.path.join(realpath(folder or "/"), name))
        self.files.check_room()
        self._make_writable(dirname(path))
        if not is_the_systems(path):
            self.before_a_write(path)
        return path

    def _remove(self, path: str) -> int | None:
        if not self._is_a_mount_of_ours(path):
            return None
        if os.path.isdir(path) and os.listdir(path):
            return errno.ENOTEMPTY
        self.files.remove(path)
        return 0

    def _rename(self, stopped: Stopped, source: str, target: str, flags: int) -> int | None:
        files = self.files
        if not (os.path.lexists(source) and self._could_move(source, target)):
            return None
        for each in (source, target):
            if not os.path.isdir(each):
                files.own(each)
        is_a_folder = os.path.isdir(source) and not os.path.islink(source)
        if not is_a_folder and self._share_a_layer(source, target):
            return None
        if flags & ~_NO_REPLACING:
            self._refuse(target, "the box cannot swap these two")
            return None
        if flags and os.path.lexists(target):
            return errno.EEXIST
        for folder, folders, names in os.walk(source) if is_a_folder else ():
            for inner in (f"{folder}/{name}" for name in (*folders, *names)):
                self.before_a_write(inner)
                self.before_a_write(target + inner.removeprefix(source))
        if _is_open_for_writing(source, stopped.thread_id):
            self._refuse(target, "it was renamed while open, and the box had to copy it")
        try:
            files.move(source, target)
        except OSError as error:
            if error.errno in (errno.EBUSY, errno.EOVERFLOW):
                raise
            return error.errno
        return 0

    def _link(self, source: str, target: str) -> None:
        if not is_the_systems(source) and self._could_move(source, target):
            self.files.own(source)
            if os.path.lexists(source) and not self._share_a_layer(source, target):
                self._refuse(target, "the box cannot link files of these two folders")

    def _could_move(self, source: str, target: str) -> bool:
        """Outside the box. Between two real mounts the kernel refuses, there as here."""
        folders = dirname(source), dirname(target)
        is_allowed = all(os.access(each, os.W_OK) for each in folders)
        return is_allowed and len(set(map(self.files.real_mount_of, folders))) == 1

    def _share_a_layer(self, source: str, target: str) -> bool:
        return self.files.layer_of(dirname(source)) == self.files.layer_of(dirname(target))

    def _is_a_mount_of_ours(self, path: str) -> bool:
        if os.path.islink(path) or not os.path.exists(path) or is_the_systems(path):
            return False
        is_mounted = self.files.layer_of(path) == path or mounts.is_read_only(path)
        return is_mounted and os.access(dirname(path), os.W_OK)

    def _show_in_place(self, path: str, content: bytes) -> None:
        stand_in = OWN_FOLDER / f"stand-in-{len(self._stand_ins)}"
        stand_in.write_bytes(content)
        self._stand_ins.add((stand_in.stat().st_dev, stand_in.stat().st_ino))
        mounts.bind(stand_in, path)
        mounts.set_attributes(path, on=mounts.READ_ONLY)

    def _connect(self, stopped: Stopped) -> None:
        address = stopped.read(stopped.arguments[1], min(stopped.arguments[2] & 0xFF, 28))
        family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4])
        if family not in (socket.AF_INET, socket.AF_INET6) or port in (0, _NAME_SERVERS_PORT):
            return
        size, at = (4, 4) if family == socket.AF_INET else (16, 8)
        host = ipaddress.ip_address(address[at : at + size].ljust(size, b"\0"))
        is_here = host.is_loopback or host.is_unspecified
        if not (is_here and _is_listened_on(port)) and len(self.refused_addresses) < _MOST_NOTED:
            self.refused_addresses.add(f"{'localhost' if is_here else host}:{port}")

    def _refuse(self, path: str, why: str) -> None:
        if len(self.refused_writes) < _MOST_NOTED:
            self.refused_writes.add(f"{path} ({why})")


def _has_content(path: str) -> bool:
    with suppress(OSError):
        return os.path.isfile(path) and os.path.getsize(path) > 0
    return False


def _starts_from_a_covered_folder(named: Named) -> bool:
    """A descriptor of a folder does not see a layer that was laid over it later."""
    if named.start is None or not os.path.isdir(folder := os.readlink(named.start)):
        return False
    return os.stat(named.start).st_dev != os.stat(folder).st_dev


def _is_listened_on(port: int) -> bool:
    for table in ("tcp", "tcp6"):
        with suppress(OSError), open(f"/proc/net/{table}") as rows:
            for row in rows:
                if re.search(rf":{port:04X} \w+:0000 0A", row):
                    return True
    return False


def _is_open_for_writing(path: str, thread_id: int) -> bool:
    for descriptor in Path(f"/proc/{thread_id}/fd").iterdir():
        with suppress(OSError):
            is_inside = f"{os.readlink(descriptor)}/".startswith(f"{path}/")
            if is_inside and descriptor.lstat().st_mode & stat.S_IWUSR:
                return True
    return False
