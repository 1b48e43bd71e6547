"""Which invariants and situations listen to which kind of event."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from orderproof.models.history import Event
from orderproof.models.invariants import Invariant
from orderproof.models.reach import FOR_BOTS_TOO, SITUATIONS
from orderproof.models.subject import Subject

Listeners = tuple[list[Invariant], list[tuple[str, Callable[[Any, Any], object]]]]

NOBODY: dict[type[Event], Listeners] = defaultdict(lambda: ([], []))


@lru_cache(maxsize=64)
def listeners_for(subject: Subject) -> dict[type[Event], Listeners]:
    table: dict[type[Event], Listeners] = defaultdict(lambda: ([], []))
    for check in subject.checks():
        table[check.on][0].append(check)
    for name, (on, happened) in SITUATIONS.items():
        if subject.is_bot and name not in FOR_BOTS_TOO:
            continue
        table[on][1].append((name, happened))
    return table
