"""The code under test, with all that is said about how to judge it; and a world around it."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.models.config import Config
from orderproof.models.errors import CannotJudge
from orderproof.models.focus import FOCUSES, Focus
from orderproof.models.judge.steps import BUILT_IN, DURABLE, GATEWAY, Checks
from orderproof.models.own_invariant import Invariant
from orderproof.models.subjects import scope
from orderproof.models.subjects.adapter.adapter import Adapter
from orderproof.models.subjects.adapter.focus import bot_focus
from orderproof.models.subjects.children.importing import as_a_whole_program, find_in, load_file
from orderproof.models.subjects.gateway.driver import GatewayDriver
from orderproof.models.tally import Tally
from orderproof.models.venues import DEFAULT_VENUE, VENUES
from orderproof.models.world.driver import Driver
from orderproof.models.world.situations import SITUATIONS, Situations
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire
from orderproof.models.world.world import BaseWorld


@dataclass(frozen=True)
class Subject:
    code: type[Gateway] | type[Adapter] = Gateway
    invariants: tuple[Invariant, ...] = ()  # the user's own, beside the built-in ones
    venue: str = ""  # by default the adapter's, or else the reference venue
    settle_seconds: float = DEFAULT_SETTLE_SECONDS
    hears_prints: bool = False  # a bot's, which then stand in the story

    def __post_init__(self) -> None:
        if not (isinstance(self.code, type) and issubclass(self.code, Gateway | Adapter)):
            raise CannotJudge(f"{self.code!r} is not a subclass of Adapter or of Gateway")
        if not self.venue:
            vars(self)["venue"] = self.adapter.venue if self.is_bot else DEFAULT_VENUE
        if self.venue not in VENUES:
            raise CannotJudge(f"there is no venue {self.venue!r}; choose from {', '.join(VENUES)}")
        names = set(BUILT_IN)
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

    @cached_property
    def focuses(self) -> tuple[Focus, ...]:
        """The first holds every step and fault that it can meet."""
        return (bot_focus(self.adapter),) if self.is_bot else FOCUSES

    @cached_property
    def own_invariants(self) -> tuple[Invariant, ...]:
        return tuple(each for each in self.invariants if each.name not in self._waived)

    @cached_property
    def situations(self) -> Situations:
        return Situations(
            name
            for name, each in SITUATIONS.items()
            if (each.for_bots_too or not self.is_bot) and each.is_possible(VENUES[self.venue])
        )

    @cached_property
    def checked(self) -> set[str]:
        """The names of the invariants that judge it."""
        return {each.name for each in self.checks.all} | {each.name for each in self.own_invariants}

    @cached_property
    def abilities(self) -> frozenset[str]:
        everything = frozenset({GATEWAY, DURABLE, *scope.METHODS, *BUILT_IN})
        return scope.abilities(self.adapter) if self.is_bot else everything

    @cached_property
    def checks(self) -> Checks:
        return Checks(self.abilities, self._waived)

    def driver(self, stage: Stage, wire: SteppedWire, *, real: bool) -> Driver:
        if not self.is_bot:
            return GatewayDriver(stage, wire, self.gateway, real)
        from orderproof.models.subjects.adapter.driver import BotDriver  # slow to import

        return BotDriver(stage, wire, self.adapter, self.focuses[0], self.hears_prints)

    @property
    def _waived(self) -> set[str]:
        return set(self.adapter.waived) if self.is_bot else set()


_OUR_GATEWAY = Subject()
_DEFAULTS = Config()


class World(BaseWorld):
    """A world around a subject, by default the gateway as shipped. End it with `heal()`."""

    def __init__(
        self,
        subject: Subject = _OUR_GATEWAY,
        config: Config = _DEFAULTS,
        *,
        real: bool = False,
        tally: Tally | None = None,
    ) -> None:
        self.subject = subject
        super().__init__(subject, config, real, tally or Tally())


def file_and_name(target: str) -> tuple[str, str]:
    file, _, name = (target, "", "") if target.endswith(".py") else target.rpartition(":")
    if not file.endswith(".py") or target.endswith(":"):
        raise CannotJudge(f"{target!r} is not of the form FILE.py or FILE.py:Name")
    return file, name


def _only_subject_in(module: ModuleType, file: str) -> str:
    classes = {name: each for name, each in vars(module).items() if isinstance(each, type)}
    suites = [
        name for name, each in classes.items() if isinstance(vars(each).get("subject"), Subject)
    ]
    names = suites or [
        name
        for name, each in classes.items()
        if issubclass(each, Adapter | Gateway) and each.__module__ == module.__name__
    ]
    if not names:
        raise CannotJudge(f"{file} defines no Adapter. {as_a_whole_program(file)}")
    if len(names) > 1:
        raise CannotJudge(f"{file} has {', '.join(names)}; name one, as in {file}:{names[0]}")
    return names[0]


def load_subject(target: str, *, beside: str | os.PathLike[str] | None = None) -> Subject:
    """In `FILE.py:Name`, Name is a suite or a class. A relative FILE is in `beside`'s folder."""
    file, name = file_and_name(target)
    module = load_file(Path(beside or "here").parent / file)
    found = find_in(module, name := name or _only_subject_in(module, file))
    if isinstance(subject := getattr(found, "subject", None), Subject):
        return subject
    # A class takes the invariants of its suite, so that naming it checks no less than pytest does.
    subjects = {
        subject
        for value in vars(module).values()
        if isinstance(value, type) and isinstance(subject := vars(value).get("subject"), Subject)
        if subject.code is found
    }
    if len(subjects) > 1:
        raise CannotJudge(f"{name} has several suites in {file}; name one of them")
    return subjects.pop() if subjects else Subject(found)
