"""Spreads tasks over processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any, Generic, Self, TypeVar

_Task = TypeVar("_Task")
_Done = TypeVar("_Done")

_work: Callable[[Any], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(Generic[_Task, _Done]):
    """They live for the length of a `with`, since a bot's are slow to start."""

    def __init__(self, work: Callable[[_Task], _Done], jobs: int) -> None:
        self._work, self._pool = work, None
        if jobs > 1:
            # Forked, so that `work` may hold a user's classes, which no other process could import.
            context = multiprocessing.get_context("fork")
            self._pool = ProcessPoolExecutor(jobs, context, _begin, (work,))

    def run_all(self, tasks: Iterable[_Task]) -> Iterator[_Done]:
        """Results come as they finish."""
        if self._pool is None:
            return map(self._work, tasks)
        running = [self._pool.submit(_run, task) for task in tasks]
        return (future.result() for future in as_completed(running))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _run(task: object) -> Any:
    # Ctrl-C unwinds a task, so that it cleans up, and leaves an idle worker to the pool.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return _work(task)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
