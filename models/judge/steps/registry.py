"""How the built-in invariants are declared: each is some checks under a name.

A check is a generator. It yields once for each assertion that it reaches: something true, or the
sentence that says what is wrong. So `yield holds or "why not"` is its `assert`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from orderproof.models.history import Event

GATEWAY = "gateway"  # an ability, beside an adapter's methods and its promises
DURABLE = "durable-state"
# Names that traces and adapters may still hold. What they promised is left to example tests.
RETIRED = (
    *("keeps-trying", "no-needless-calls", "runner-keeps-up", "errors-are-heard"),
    *("stream-comes-back", "resolutions-hold", "status-is-true"),
)

Verdicts = Iterator[object]
_Function = TypeVar("_Function", bound=Callable[[Any, Any], Verdicts])

BUILT_IN: dict[str, "BuiltIn"] = {}


class Check(NamedTuple):
    name: str  # of its invariant
    on: type[Event]
    topics: tuple[str, ...]  # none is all
    unless: tuple[str, ...]  # the classes of run in which it is not made
    needs: frozenset[str]
    function: Callable[[Any, Any], Verdicts]


@dataclass(eq=False)
class BuiltIn:
    name: str
    tier: Literal["harm", "contract"]
    meaning: str
    needs: tuple[str, ...] = ()  # an adapter's methods
    must_be_promised: bool = False  # by a bot
    usual_fix: str | None = None
    checks: list[Check] = field(default_factory=list)

    def __post_init__(self) -> None:
        BUILT_IN[self.name] = self

    @property
    def binds_bots(self) -> bool:
        return any(GATEWAY not in check.needs for check in self.checks)

    def at(
        self, on: type[Event], *topics: str, unless: tuple[str, ...] = (), needs: str = ""
    ) -> Callable[[_Function], _Function]:
        all_needs = frozenset({*self.needs, *needs.split(), *[self.name] * self.must_be_promised})

        def add(function: _Function) -> _Function:
            self.checks.append(Check(self.name, on, topics, unless, all_needs, function))
            return function

        return add


def of_the_gateway(
    name: str, meaning: str, tier: Literal["harm", "contract"] = "contract"
) -> BuiltIn:
    return BuiltIn(name, tier, meaning, needs=(GATEWAY,))
