"""A user's own invariant."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from orderproof.models.errors import CannotJudge


@dataclass(frozen=True)
class Invariant:
    name: str
    check: Callable[[Any], None]  # of the world


def invariant(function: Callable[[Any], object]) -> Invariant:
    """Your own invariant: a function of the world that asserts, checked after every step."""
    meaning = inspect.getdoc(function) or "its assertion failed"

    def check(world: object) -> None:
        try:
            verdict = function(world)
        except AssertionError as error:
            raise AssertionError(str(error) or meaning) from error
        # Anything else, such as a generator or a list of complaints, would pass unread.
        if verdict is not None and not isinstance(verdict, bool):
            raise CannotJudge(f"it must assert or return a bool, not a {type(verdict).__name__}")
        assert verdict is not False, meaning

    return Invariant(function.__name__.replace("_", "-"), check)
