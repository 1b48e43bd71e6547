"""Which invariants and situations listen to which kind of event."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from orderproof.models.history import Event
from orderproof.models.invariants import BUILT_IN, Invariant
from orderproof.models.reach import SITUATIONS
from orderproof.models.subject import Subject

Listeners = tuple[list[Invariant], list[tuple[str, Callable[[Any, Any], object]]]]

NOBODY: dict[type[Event], Listeners] = defaultdict(lambda: ([], []))


@lru_cache(maxsize=64)
def listeners_for(subject: Subject) -> dict[type[Event], Listeners]:
    table: dict[type[Event], Listeners] = defaultdict(lambda: ([], []))
    for check in (*BUILT_IN, *subject.invariants):
        table[check.on][0].append(check)
    for name, (on, happened) in SITUATIONS.items():
        table[on][1].append((name, happened))
    return table
