"""Runs blocking callers one at a time, each in a greenlet, and pauses or kills them on cue.

A kill is not an exception. Dropping a greenlet runs its `finally` blocks, which a SIGKILL does not,
so every port belongs to one `Life`, and the ports of a dead life do nothing.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

from greenlet import GreenletExit, getcurrent, greenlet

from orderproof.fault_injection.simulated.clock import VirtualClock
from orderproof.fault_injection.simulated.interrupts import INSIDE_SQLITE, Boundary, Interrupt

MAX_BOUNDARIES = 50_000  # for one caller; more is an endless loop
_UNWIND_ATTEMPTS = 20


class Listener(Protocol):
    def interrupted(self, caller: "Caller", interrupt: Interrupt) -> None:
        """For a kill or a power cut this must end the caller's life."""

    def hung(self, caller: "Caller", why: str) -> None:
        """This must end the caller's life."""


class Caller:
    """One thread of the code under test."""

    def __init__(self, life: "Life", interrupts: Sequence[Interrupt], context: Any) -> None:
        self.life = life
        self.interrupts = interrupts
        self.context = context
        self.state: Literal["runnable", "paused", "blocked"] = "runnable"
        self.pausable = True
        self.passed = 0
        self.seen: dict[Boundary, int] = {}
        self.thread: Any = None
        self.work: Callable[[], object] | None = None  # None once it has returned


class _Idle(threading.local):
    """Greenlets between callers. A new one costs a stack from the kernel, so they are reused."""

    def __init__(self) -> None:
        self.greenlets: list[Any] = []


_idle = _Idle()


def _take_work(caller: Caller) -> None:
    while True:
        assert caller.work is not None
        caller.work()
        caller.work = None
        del caller  # or an idle greenlet would keep a whole world alive
        caller = getcurrent().parent.switch()


class Life:
    """One process, from its start to its death."""

    def __init__(self, scheduler: "Scheduler") -> None:
        self.scheduler = scheduler
        self.alive = True
        self.locks_held = 0

    def cross(self, boundary: Boundary) -> bool:
        """Pass a boundary. Returns whether the operation behind it must fail."""
        scheduler = self.scheduler
        caller = scheduler.current
        if caller is None:  # the harness itself is looking
            return False
        if not self.alive:
            if boundary not in INSIDE_SQLITE:
                scheduler.yield_control()
            return False
        caller.passed += 1
        nth = caller.seen[boundary] = caller.seen.get(boundary, 0) + 1
        if scheduler.on_cross is not None:
            scheduler.on_cross(caller, boundary, nth)
        if caller.interrupts or scheduler.failing_until or caller.passed > MAX_BOUNDARIES:
            return scheduler.meet(caller, boundary, nth)
        return False


class Scheduler:
    def __init__(self, clock: VirtualClock, listener: Listener) -> None:
        self.current: Caller | None = None
        self.callers: list[Caller] = []  # those that have not returned, oldest first
        self.failing_until: dict[Boundary, float] = {}
        self.switches = 0
        self.on_cross: Callable[[Caller, Boundary, int], object] | None = None
        self._clock = clock
        self._listener = listener

    def run(self, caller: Caller, work: Callable[[], object]) -> None:
        """Run `work` until it returns, pauses, blocks or dies, then whoever that has freed."""
        caller.work = work
        caller.thread = _idle.greenlets.pop() if _idle.greenlets else greenlet(_take_work)
        caller.thread.parent = getcurrent()
        self.callers.append(caller)
        self._drain()

    def paused(self) -> list[Caller]:
        return [caller for caller in self.callers if caller.state == "paused"]

    def unpause(self, caller: Caller) -> None:
        caller.state = "runnable"
        self._drain()

    def look(self, question: Callable[..., Any], *arguments: object) -> Any:
        """Boundaries that it passes are the harness's own, even on a caller's stack."""
        caller, self.current = self.current, None
        try:
            return question(*arguments)
        finally:
            self.current = caller

    def stop_faults(self) -> None:
        self.failing_until.clear()
        for caller in self.callers:
            caller.interrupts = ()

    def end(self, life: Life) -> None:
        life.alive = False
        if self.current is None:
            self._unwind_the_dead()

    def meet(self, caller: Caller, boundary: Boundary, nth: int) -> bool:
        if caller.passed > MAX_BOUNDARIES and boundary not in INSIDE_SQLITE:
            self.abandon(f"it did I/O or took a lock {MAX_BOUNDARIES:,} times")
        fails = False
        for interrupt in caller.interrupts:
            # Faults may have been stopped while it was paused.
            if interrupt.at != boundary or interrupt.nth != nth or not caller.interrupts:
                continue
            if interrupt.effect == "pause" and not caller.pausable:
                continue
            self._listener.interrupted(caller, interrupt)
            if interrupt.effect == "fail":
                fails = True
                if interrupt.seconds:
                    self.failing_until[boundary] = self._clock.now + interrupt.seconds
            elif interrupt.effect == "pause":
                caller.state = "paused"
                self.yield_control()
            elif boundary in INSIDE_SQLITE:
                return False  # the disk is fenced; the caller stops at its next boundary
            else:
                self.yield_control()
        if not fails and self._clock.now < self.failing_until.get(boundary, 0.0):
            self._listener.interrupted(caller, Interrupt("fail", boundary, nth))
            return True
        return fails

    def abandon(self, why: str) -> None:
        """Give up on the running caller, which will never return by itself."""
        caller = self.current
        assert caller is not None
        if caller.life.alive:
            self._listener.hung(caller, why)
        self.yield_control()

    def yield_control(self) -> None:
        assert self.current is not None
        self.current.thread.parent.switch()

    def _drain(self) -> None:
        while caller := self._next_runnable():
            self._enter(caller, caller.thread.switch, caller)
            if caller.work is None:
                self.callers.remove(caller)
                _idle.greenlets.append(caller.thread)
            if not caller.life.alive:
                self._unwind_the_dead()

    def _next_runnable(self) -> Caller | None:
        for caller in self.callers:
            if caller.state == "runnable":
                return caller
        return None

    def _enter(self, caller: Caller, how: Callable[..., object], *args: object) -> None:
        self.current = caller
        self.switches += 1
        try:
            how(*args)
        finally:
            self.current = None

    def _unwind_the_dead(self) -> None:
        for caller in [caller for caller in self.callers if not caller.life.alive]:
            self.callers.remove(caller)
            # Each port that its `finally` blocks touch parks it again; some never stop trying.
            for _ in range(_UNWIND_ATTEMPTS):
                if caller.work is not None and not caller.thread.dead:
                    self._enter(caller, caller.thread.throw, GreenletExit)
