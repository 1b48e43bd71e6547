"""The code under test, with all that is said about how to judge it."""

from dataclasses import dataclass

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.mockex import DIALECTS
from orderproof.models.errors import CannotJudge
from orderproof.models.invariants import BUILT_IN, Invariant


@dataclass(frozen=True)
class Subject:
    code: type[Gateway] = Gateway
    invariants: tuple[Invariant, ...] = ()  # the user's own, beside the built-in ones
    venue: str = "reference"
    settle_seconds: float = DEFAULT_SETTLE_SECONDS

    def __post_init__(self) -> None:
        if not (isinstance(self.code, type) and issubclass(self.code, Gateway)):
            raise CannotJudge(f"{self.code!r} is not a subclass of Gateway")
        if self.venue not in DIALECTS:
            raise CannotJudge(
                f"there is no venue {self.venue!r}; choose from {', '.join(DIALECTS)}"
            )
        names = {check.name for check in BUILT_IN}
        for check in self.invariants:
            if not isinstance(check, Invariant):
                raise CannotJudge(f"{getattr(check, '__name__', check)} lacks @invariant")
            if check.name in names:
                raise CannotJudge(f"two invariants are named {check.name}")
            names.add(check.name)

    @property
    def name(self) -> str:
        return self.code.__qualname__
