"""Keeps calls within the venue's published rates, by spacing them and not by stalling."""

import threading
from collections.abc import Sequence

_ROUNDING_SECONDS = 1e-6
_BURST_SHARE = 0.25


class Pacer:
    """A quarter of each limit may go at once and the rest evenly, so no window holds more."""

    def __init__(self, rates: Sequence[tuple[int, int]]) -> None:
        self._rates = rates
        self._drained_at = [0.0] * len(rates)  # when each rate's bucket will be empty again
        self._guard = threading.Lock()  # never held across I/O, so it need not be a port

    def take(self, weight: int, now: float) -> float:
        """Take a turn and return 0, or else return how long to wait before asking again."""
        if not self._rates:
            return 0.0
        with self._guard:
            drained_at, wait = [], 0.0
            for (limit, seconds), before in zip(self._rates, self._drained_at, strict=True):
                burst = limit * _BURST_SHARE
                seconds_each = seconds / (limit - burst)
                drained_at.append(max(before, now) + weight * seconds_each)
                wait = max(wait, drained_at[-1] - burst * seconds_each - now)
            if wait > _ROUNDING_SECONDS:
                return wait
            self._drained_at = drained_at
            return 0.0
