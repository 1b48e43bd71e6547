"""Finds the line of the user's own code that a call came from."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any

_STANDARD = sysconfig.get_path("stdlib")


def call_site() -> tuple[str, str | None, FrameType | None]:
    """That line, the library that it called, and the frame by which it entered the library."""
    for frames in _stacks():
        entry: FrameType | None = None
        for frame in frames:
            if is_users(frame.f_code.co_filename, frame.f_globals.get("__name__", "")):
                place = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
                library = entry.f_globals.get("__name__", "").partition(".")[0] if entry else None
                return place, library, entry
            entry = frame
    return "a library", None, None


def stack_site() -> int:
    """Stands for all the user's lines that led here. It is the same in every process."""
    return hash(
        tuple(
            frame.f_lineno or 0
            for frames in _stacks()
            for frame in frames
            if is_users(frame.f_code.co_filename, frame.f_globals.get("__name__", ""))
        )
    )


def _stacks() -> Iterator[list[FrameType]]:
    """Each innermost first: this thread's, then those of tasks that may be waiting on it."""
    frames, frame = [], sys._getframe().f_back
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    yield frames
    asyncio = sys.modules.get("asyncio")
    if asyncio is not None and asyncio._get_running_loop() is not None:
        for task in sorted(asyncio.all_tasks(), key=lambda task: task.get_name()):
            yield list(_awaited(task.get_coro()))[::-1]


def _awaited(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


@cache
def is_users(file: str, module: str) -> bool:
    if file.startswith(("<", _STANDARD)) or module.partition(".")[0] == "orderproof":
        return False
    return "site-packages" not in file and "dist-packages" not in file
