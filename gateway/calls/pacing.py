"""Keeps calls within the venue's published rates, by spacing them and not by stalling."""

import threading
from collections.abc import Sequence

_ROUNDING_SECONDS = 1e-6
_BURST_SHARE = 0.25
_WAKING_SECONDS = 0.05


class Pacer:
    """A quarter of each limit may go at once and the rest evenly, so no window holds more."""

    def __init__(self, rates: Sequence[tuple[int, int]]) -> None:
        self.rates = rates
        self._drained_at = [0.0] * len(rates)  # when each rate's bucket will be empty again
        self._kept_until = 0.0  # for an urgent call that is waiting
        self._guard = threading.Lock()  # never held across I/O, so it need not be a port

    def take(self, weight: int, now: float, *, urgent: bool = False) -> float:
        """Take a turn and return 0, or else return how long to wait before asking again."""
        if not self.rates:
            return 0.0
        with self._guard:
            drained_at, wait = self._after(weight, now)
            if not urgent:
                wait = max(wait, self._kept_until - now)
            if wait > _ROUNDING_SECONDS:
                if urgent:
                    self._kept_until = now + wait + _WAKING_SECONDS
                return wait
            self._drained_at = drained_at
            return 0.0

    def wait_for(self, weight: int, now: float) -> float:
        """How long until there is a turn. None is taken."""
        with self._guard:
            wait = self._after(weight, now)[1]
        return wait if wait > _ROUNDING_SECONDS else 0.0

    def _after(self, weight: int, now: float) -> tuple[list[float], float]:
        drained_at, wait = [], 0.0
        for (limit, seconds), before in zip(self.rates, self._drained_at, strict=True):
            burst = max(limit * _BURST_SHARE, 1)
            seconds_each = seconds / max(limit - burst, 1)
            drained_at.append(max(before, now) + weight * seconds_each)
            wait = max(wait, drained_at[-1] - burst * seconds_each - now)
        return drained_at, wait
