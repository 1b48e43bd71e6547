"""What a search did, in numbers that add up across runs and workers."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    runs: int = 0
    steps: int = 0
    exchange_calls: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    situations: Counter[str] = field(default_factory=Counter)
    # What the searched subjects could have met, and what could not be checked of them.
    possible: set[str] = field(default_factory=set)
    caveats: set[str] = field(default_factory=set)

    def add(self, other: "Tally") -> None:
        self.runs += other.runs
        self.steps += other.steps
        self.exchange_calls += other.exchange_calls
        self.faults.update(other.faults)
        self.situations.update(other.situations)
        self.possible.update(other.possible)
        self.caveats.update(other.caveats)
