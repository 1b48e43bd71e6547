"""The code under test, with all that is said about how to judge it."""

from dataclasses import dataclass

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.mockex import DIALECTS
from orderproof.models.bots import scope
from orderproof.models.bots.adapter import Adapter
from orderproof.models.errors import CannotJudge
from orderproof.models.invariants import BUILT_IN, MEANINGS, Invariant


@dataclass(frozen=True)
class Subject:
    code: type[Gateway] | type[Adapter] = Gateway
    invariants: tuple[Invariant, ...] = ()  # the user's own, beside the built-in ones
    venue: str = ""  # by default the adapter's, or else the reference venue
    settle_seconds: float = DEFAULT_SETTLE_SECONDS

    def __post_init__(self) -> None:
        if not (isinstance(self.code, type) and issubclass(self.code, Gateway | Adapter)):
            raise CannotJudge(f"{self.code!r} is not a subclass of Adapter or of Gateway")
        if not self.venue:
            vars(self)["venue"] = self.adapter.venue if self.is_bot else "reference"
        if self.venue not in DIALECTS:
            raise CannotJudge(
                f"there is no venue {self.venue!r}; choose from {', '.join(DIALECTS)}"
            )
        names = set(MEANINGS)
        for check in self.invariants:
            if not isinstance(check, Invariant):
                raise CannotJudge(f"{getattr(check, '__name__', check)} lacks @invariant")
            if check.name in names:
                raise CannotJudge(f"two invariants are named {check.name}")
            names.add(check.name)
        if self.is_bot:
            scope.check_declarations(self.adapter, names)

    @property
    def name(self) -> str:
        return self.code.__qualname__

    @property
    def is_bot(self) -> bool:
        return issubclass(self.code, Adapter)

    @property
    def adapter(self) -> type[Adapter]:
        assert issubclass(self.code, Adapter)
        return self.code

    @property
    def gateway(self) -> type[Gateway]:
        if not issubclass(self.code, Gateway):
            raise CannotJudge(
                f"this needs a gateway, and {self.name} is a bot; use `orderproof fuzz`"
            )
        return self.code

    def checks(self) -> list[Invariant]:
        if not self.is_bot:
            return [*(each for each in BUILT_IN if each.judges != "bot"), *self.invariants]
        judged = scope.judged(self.adapter)
        built_in = [each for each in BUILT_IN if each.judges != "gateway" and each.name in judged]
        return built_in + [each for each in self.invariants if each.name not in self.adapter.waived]
