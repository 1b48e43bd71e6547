"""How invariants are declared."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from orderproof.models.errors import CannotJudge
from orderproof.models.history import Event, StepDone
from orderproof.models.invariants.meanings import MEANINGS

if TYPE_CHECKING:
    from orderproof.models.world import World

_Event = TypeVar("_Event", bound=Event)
_Check = Callable[["World", _Event], None]
Judged = Literal["gateway", "bot", "any"]


@dataclass(frozen=True)
class Invariant:
    name: str
    on: type[Event]
    function: Callable[["World", Any], None]
    judges: Judged = "any"
    about: tuple[str, ...] = ()  # the topics that it cares for; none is all


BUILT_IN: list[Invariant] = []


def holds(
    name: str, on: type[_Event], judges: Judged = "gateway", about: tuple[str, ...] = ()
) -> Callable[[_Check[_Event]], _Check[_Event]]:
    """Declare one clause of a built-in invariant, checked at each event of one type.

    An event's topic is the kind of its action or its call; a belief's is "news" if it changed.
    """
    assert name in MEANINGS

    def register(function: _Check[_Event]) -> _Check[_Event]:
        BUILT_IN.append(Invariant(name, on, function, judges, about))
        return function

    return register


def invariant(function: Callable[["World"], object]) -> Invariant:
    """Your own invariant: a function of the world that asserts, checked after every step."""
    name = function.__name__.replace("_", "-")
    meaning = inspect.getdoc(function) or "its assertion failed"

    def check(world: "World", event: StepDone) -> None:
        try:
            verdict = function(world)
        except AssertionError as error:
            raise AssertionError(str(error) or meaning) from error
        # Anything else, such as a generator or a list of complaints, would pass unread.
        if verdict is not None and not isinstance(verdict, bool):
            raise CannotJudge(f"it must assert or return a bool, not a {type(verdict).__name__}")
        assert verdict is not False, meaning

    return Invariant(name, StepDone, check)
