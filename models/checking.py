"""Which invariants and situations listen to which events."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from orderproof.models.history import Event
from orderproof.models.invariants import Invariant
from orderproof.models.reach import FOR_BOTS_TOO, SITUATIONS
from orderproof.models.subject import Subject

_Listener = tuple[str, Callable[[Any, Any], object]]


class Listeners(dict[tuple[type[Event], str], tuple[list[_Listener], list[_Listener]]]):
    """The checks and the situations, by an event's type and its topic."""

    def __init__(self, checks: Sequence[Invariant] = (), situations: Sequence[str] = ()) -> None:
        self._checks = checks
        self._situations = situations

    def __missing__(self, key: tuple[type[Event], str]) -> tuple[list[_Listener], list[_Listener]]:
        on, topic = key
        checks: list[_Listener] = [
            (check.name, check.function)
            for check in self._checks
            if check.on is on and (not check.about or topic in check.about)
        ]
        situations: list[_Listener] = [
            (name, situation.happened)
            for name in self._situations
            if (situation := SITUATIONS[name]).on is on and situation.about in (None, topic)
        ]
        self[key] = checks, situations
        return self[key]


NOBODY = Listeners()


@lru_cache(maxsize=64)
def listeners_for(subject: Subject) -> Listeners:
    return Listeners(subject.checks(), FOR_BOTS_TOO if subject.is_bot else list(SITUATIONS))
