"""Throws away what a bot's file writes while the harness itself imports it.

The harness needs only the adapter's declarations from that import, and it cannot go into the box
for them: under pytest the process is not ours. So Python's own functions for files are led to a
shadow folder meanwhile. Say the bot opens /home/me/bot.log. It gets SHADOW/home/me/bot.log.
"""

import atexit
import builtins
import io
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import Any
from urllib.parse import unquote

from orderproof.models.subjects.children.call_sites import is_users

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READS = ("stat", "lstat", "access")
# By function of `os`: which of its arguments are paths that it changes.
_CHANGES = {
    **dict.fromkeys(("mkdir", "rmdir", "remove", "unlink", "truncate", "chmod", "utime"), (0,)),
    **dict.fromkeys(("chown", "mkfifo"), (0,)),
    **dict.fromkeys(("rename", "replace", "link"), (0, 1)),
    "symlink": (1,),
}


@contextmanager
def writes_in_a_shadow(on_read: Callable[[str], object] = lambda path: None) -> Iterator[str]:
    """Yields the shadow folder."""
    with tempfile.TemporaryDirectory(prefix="orderproof-import-") as folder, ExitStack() as undo:
        shadow = _Shadow(folder, on_read)
        undo.callback(shadow.end)
        for module, name, function in shadow.stand_ins():
            undo.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, function)
        yield folder


class _Shadow:
    def __init__(self, folder: str, on_read: Callable[[str], object]) -> None:
        self._folder, self._on_read = folder, on_read
        self._is_on = True  # a module may have kept a stand-in for itself
        self._taken: set[str] = set()  # the paths that are now the shadow's
        self._own = [folder]  # with the temporary files that the import has made

    def end(self) -> None:
        self._is_on = False

    def stand_ins(self) -> Iterator[tuple[object, str, object]]:
        opening = self._led(io.open, lambda _, mode="r", *rest, **more: bool({*mode} & {*"wax+"}))
        yield from ((builtins, "open", opening), (io, "open", opening))
        yield os, "open", self._led(os.open, lambda _, flags, *rest, **more: bool(flags & _WRITING))
        for name in _READS:
            yield os, name, self._led(getattr(os, name), lambda *given, **more: False)
        for name, places in _CHANGES.items():
            yield os, name, self._led(getattr(os, name), lambda *given, **more: True, places)
        for module in (sqlite3, sqlite3.dbapi2):
            yield module, "connect", self._led(sqlite3.connect, lambda *given, **more: True)
        yield atexit, "register", self._only_for_libraries(atexit.register)

    def _led(
        self, function: Any, writes: Callable[..., bool], places: tuple[int, ...] = (0,)
    ) -> Callable[..., Any]:
        @wraps(function)
        def led(*given: Any, **more: Any) -> Any:
            if not self._is_on:
                return function(*given, **more)
            for keyword in {"file", "path", "database"} & more.keys():
                given = (more.pop(keyword), *given)
            is_a_write, paths = writes(*given, **more), list(given)
            is_temporary = sys._getframe(1).f_globals.get("__name__") == "tempfile"
            self._is_on = False
            try:
                for at in (each for each in places if each < len(given)):
                    paths[at] = self._lead(given[at], more, is_a_write, is_temporary)
            finally:
                self._is_on = True
            return function(*paths, **more)

        return led

    def _lead(self, given: Any, more: dict[str, Any], writes: bool, is_temporary: bool) -> Any:
        if isinstance(given, int) or given in ("", ":memory:"):
            return given
        spelled = os.fsdecode(given)
        if more.get("uri"):
            spelled = unquote(spelled.removeprefix("file:").partition("?")[0]) or ":memory:"
        if more.get("dir_fd") is not None:
            with suppress(OSError):
                spelled = os.path.join(os.readlink(f"/proc/self/fd/{more['dir_fd']}"), spelled)
        folder, name = os.path.split(spelled)
        path = os.path.normpath(os.path.join(os.path.realpath(folder), name))
        if writes and is_temporary and path.startswith(os.path.realpath(tempfile.gettempdir())):
            self._own += [path] * (not os.path.lexists(path))
        is_harmless = path.startswith(("/dev/", "/proc/", *self._own)) or "/__pycache__" in path
        if is_harmless and not path.startswith("/dev/shm/"):
            return given
        if writes and path not in self._taken:
            self._take(path)
        if path not in self._taken:
            self._on_read(path) if os.path.isfile(path) else None
            return given
        return self._folder + path

    def _take(self, path: str) -> None:
        self._taken.add(path)
        os.makedirs(self._folder + os.path.dirname(path), exist_ok=True)
        if os.path.isdir(path):
            os.makedirs(self._folder + path, exist_ok=True)
        elif os.path.isfile(path):
            shutil.copyfile(path, self._folder + path)

    def _only_for_libraries(self, register: Callable[..., Any]) -> Callable[..., Any]:
        """A bot often saves its state at exit, which would be long after the shadow has gone."""

        def registered(function: Any, *given: Any, **more: Any) -> Any:
            caller = sys._getframe(1)
            if self._is_on and is_users(caller.f_code.co_filename, caller.f_globals["__name__"]):
                return function
            return register(function, *given, **more)

        return registered
