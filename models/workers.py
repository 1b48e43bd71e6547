"""Spreads tasks over processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import islice
from typing import Any, TypeVar

_Task = TypeVar("_Task")
_Done = TypeVar("_Done")

_work: Callable[[Any], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(work: Callable[[_Task], _Done], tasks: Iterable[_Task], jobs: int) -> Iterator[_Done]:
    """Results come as they finish, and tasks are drawn only as workers fall free."""
    if jobs == 1:
        yield from map(work, tasks)
        return
    # Forked, so that `work` may hold a user's classes, which no other process could import.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _begin, (work,))
    remaining = iter(tasks)
    try:
        running = {pool.submit(_run, task) for task in islice(remaining, jobs + 1)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            running |= {pool.submit(_run, task) for task in islice(remaining, len(done))}
            for future in done:
                yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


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
