"""How fast time passes for a loop that reads the clock and never waits.

From outside, such a loop looks like plain work: Python reads the clock each time it takes a lock.
So at first a thousand reads take a millisecond at most, which is about what they really take. Only
a thread that has gone on so for seconds of CPU is taken to be waiting, and is then sped up.
"""

_FIRST_SLEEP_NS, _GROWTH = 1000, 1.05
_LONGEST_FOR_WORK_NS, _LONGEST_NS = 1_000_000, 50_000_000
_LEFT_OFF_NS = 100_000_000
_LONGEST_WORK_NS = 3_000_000_000  # of CPU


class Spinning:
    def __init__(self) -> None:
        self._sleep_ns: float = _FIRST_SLEEP_NS
        self._slept_until_ns: int | None = None
        self._cpu_at_the_start_ns = 0
        self._is_waiting = False

    def next_sleep_ns(self, now_ns: int, cpu_ns: int) -> int:
        if self._slept_until_ns is None or now_ns - self._slept_until_ns > _LEFT_OFF_NS:
            self._sleep_ns, self._cpu_at_the_start_ns = _FIRST_SLEEP_NS, cpu_ns
        self._is_waiting |= cpu_ns - self._cpu_at_the_start_ns > _LONGEST_WORK_NS
        longest_ns = _LONGEST_NS if self._is_waiting else _LONGEST_FOR_WORK_NS
        self._sleep_ns = min(self._sleep_ns * _GROWTH, longest_ns)
        self._slept_until_ns = now_ns + int(self._sleep_ns)
        return int(self._sleep_ns)

    def leave_off(self) -> None:
        """It has really waited."""
        self._slept_until_ns = None
