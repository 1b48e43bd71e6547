"""What a search has done so far. The tallies of workers and shards add up."""

from collections import Counter
from dataclasses import dataclass, field, fields


@dataclass
class Tally:
    runs: int = 0
    steps: int = 0
    exchange_calls: int = 0
    plan_done: int = 0  # in parts
    plan_total: int = 0
    parts_left: Counter[int] = field(default_factory=Counter)  # that have yet to end each level
    faults: Counter[str] = field(default_factory=Counter)
    situations: Counter[str] = field(default_factory=Counter)
    judged: Counter[str] = field(default_factory=Counter)  # assertions reached, by invariant
    classes: Counter[str] = field(default_factory=Counter)  # runs, by the worst that they met
    # The faults and situations that the subjects could have met, and what is not checked of them.
    possible: set[str] = field(default_factory=set)
    caveats: set[str] = field(default_factory=set)

    def add(self, other: "Tally") -> None:
        for each in fields(self):
            ours, theirs = getattr(self, each.name), getattr(other, each.name)
            if isinstance(ours, int):
                setattr(self, each.name, ours + theirs)
            else:
                ours.update(theirs)

    def as_plain_data(self) -> dict[str, object]:
        """For pytest's workers, which can send no `Counter`."""
        return {k: dict(v) if isinstance(v, Counter) else v for k, v in vars(self).items()}
