"""Stops a caller that spins or blocks without reaching a boundary, which no budget can see."""

import os
import signal
import threading
import time
from types import FrameType

from orderproof.fault_injection.simulated.scheduler import Scheduler

# Ticks are counted rather than time measured, so a suspended process is not taken for a hung one.
TICK_SECONDS = 0.25
PATIENCE_TICKS = 12
_SIGNAL = signal.SIGVTALRM  # pytest-timeout has SIGALRM

_watched: Scheduler | None = None
_stuck_at: object = None
_started_in_process = 0


def watch(scheduler: Scheduler | None) -> None:
    """Guard this scheduler from now on. It works on the main thread, where signals go."""
    global _watched, _started_in_process
    if threading.current_thread() is not threading.main_thread():
        return
    _watched = scheduler
    if _started_in_process != os.getpid():
        _started_in_process = os.getpid()
        signal.signal(_SIGNAL, _abandon)
        arguments = (threading.get_ident(),)
        threading.Thread(target=_patrol, args=arguments, name="watchdog", daemon=True).start()


def _progress() -> object:
    scheduler = _watched
    caller = scheduler.current if scheduler else None
    return (id(caller), scheduler.switches, caller.passed) if scheduler and caller else None


def _patrol(main_thread: int) -> None:
    global _stuck_at
    last, ticks = None, 0
    while True:
        time.sleep(TICK_SECONDS)
        progress = _progress()
        ticks = ticks + 1 if progress is not None and progress == last else 0
        last = progress
        if ticks >= PATIENCE_TICKS:
            _stuck_at, ticks = progress, 0
            signal.pthread_kill(main_thread, _SIGNAL)


def _abandon(signum: int, frame: FrameType | None) -> None:
    if _watched is not None and _stuck_at is not None and _progress() == _stuck_at:
        where = f" in {frame.f_code.co_name}()" if frame else ""
        _watched.abandon(f"it spun or blocked{where} without any I/O")
