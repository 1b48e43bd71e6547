"""Takes back what one run wrote, in a box that serves many runs.

A new box for each run would cost more than the run. So each path is noted as it is just before its
first change, and afterwards the notes are played backward. A file gets its old content in place,
since the bot may have opened it as it was imported.
"""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orderproof.fault_injection.box.files import Files


class _Was(NamedTuple):
    found: os.stat_result
    content: bytes | str | None  # a file's, or a link's; None where the user's own file has it


class Undoing:
    def __init__(self, files: Files, held_open: Iterable[str]) -> None:
        """A write to a file that is held open announces itself by no call."""
        self._files = files
        self._held_open = {path: self._note_of(path) for path in held_open}
        self._notes: dict[str, _Was | None] = {}

    @property
    def has_work(self) -> bool:
        return bool(self._notes or self._held_open)

    def note(self, path: str) -> None:
        if path not in self._notes:
            self._notes[path] = self._note_of(path)

    def undo(self) -> None:
        for path, was in (*reversed(self._notes.items()), *self._held_open.items()):
            self._restore(path, was)
        self._notes.clear()

    def _note_of(self, path: str) -> _Was | None:
        if (found := _look_at(path)) is None:
            return None
        if stat.S_ISLNK(found.st_mode):
            return _Was(found, os.readlink(path))
        if not stat.S_ISREG(found.st_mode) or _is_same(found, _look_at(self._files.real(path))):
            return _Was(found, None)
        return _Was(found, Path(path).read_bytes())

    def _restore(self, path: str, was: _Was | None) -> None:
        found = _look_at(path)
        if was is not None and _is_same(was.found, found):
            return
        kind = was and stat.S_IFMT(was.found.st_mode)
        if found and (stat.S_IFMT(found.st_mode) != kind or kind == stat.S_IFLNK):
            self._files.remove(path)
        if was is None:
            return
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if isinstance(was.content, str):
            os.symlink(was.content, path)
            return
        if kind == stat.S_IFDIR:
            os.makedirs(path, exist_ok=True)
        elif kind != stat.S_IFREG:
            with suppress(FileExistsError):
                os.mkfifo(path)
        elif was.content is None:
            shutil.copyfile(self._files.real(path), path)
        else:
            Path(path).write_bytes(was.content)
        with suppress(OSError):  # another owner's folder, which is then as it was
            os.chmod(path, stat.S_IMODE(was.found.st_mode))
            os.utime(path, ns=(was.found.st_atime_ns, was.found.st_mtime_ns))


def _look_at(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _is_same(one: os.stat_result, other: os.stat_result | None) -> bool:
    def marks(found: os.stat_result) -> tuple[int, int, int]:
        return found.st_mode, found.st_size, found.st_mtime_ns

    return other is not None and marks(one) == marks(other)
