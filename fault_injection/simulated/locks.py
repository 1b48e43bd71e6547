"""A reentrant lock at which the scheduler can switch callers."""

from orderproof.fault_injection.simulated.scheduler import Caller, Life


class SimulatedLock:
    def __init__(self, life: Life) -> None:
        self._life = life
        self._scheduler = life.scheduler
        self._owner: Caller | None = None
        self._depth = 0
        self._waiting: list[Caller] = []

    def __enter__(self) -> None:
        caller = self._scheduler.current
        if caller is None:  # the harness looks only while no lock is held
            return
        if self._owner is not caller:
            self._life.cross("lock")
            while self._owner is not None:
                caller.state = "blocked"
                self._waiting.append(caller)
                self._scheduler.yield_control()
            self._owner = caller
            self._life.locks_held += 1
        self._depth += 1

    def _is_owned(self) -> bool:
        return self._scheduler.current in (self._owner, None) or not self._life.alive

    def __exit__(self, *exc_info: object) -> None:
        if self._owner is None or self._owner is not self._scheduler.current:
            return
        self._depth -= 1
        if not self._depth:
            self._owner = None
            self._life.locks_held -= 1
            while self._waiting:
                self._waiting.pop().state = "runnable"
