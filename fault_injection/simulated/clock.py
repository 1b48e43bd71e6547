"""Time that moves only when told to, running what falls due on the way."""

import heapq
import math
from collections.abc import Callable

# Both clocks start far from zero, so that an instant is never mistaken for a duration.
MONOTONIC_START = 1_000_000.0
WALL_START = 1_767_225_600.0  # 2026-01-01T00:00:00Z


class VirtualClock:
    def __init__(self, wall_start: float = WALL_START) -> None:
        self.wall_start = wall_start
        self.now = 0.0  # seconds since the run began
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        self._scheduled = 0

    def elapsed(self) -> float:
        return self.now

    def monotonic(self) -> float:
        return MONOTONIC_START + self.now

    def time(self) -> float:
        return self.wall_start + self.now

    @property
    def next_due_at(self) -> float:
        return self._due[0][0] if self._due else math.inf

    def call_at(self, moment: float, callback: Callable[[], object]) -> None:
        self._scheduled += 1
        heapq.heappush(self._due, (moment, self._scheduled, callback))

    def advance_to(self, moment: float) -> None:
        while self._due and self._due[0][0] <= moment:
            due_at, _, callback = heapq.heappop(self._due)
            self.now = max(self.now, due_at)
            callback()
        if moment > self.now:
            self.now = moment
