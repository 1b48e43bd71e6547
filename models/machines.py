"""The Hypothesis models. Subclass one to add rules of your own; `self.world` takes the steps."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from msgspec.structs import replace

from orderproof.fault_injection import Interrupt
from orderproof.models import focus as focuses
from orderproof.models import steps
from orderproof.models.config import Config
from orderproof.models.engines.aiming import aim
from orderproof.models.faults import Fault
from orderproof.models.focus import RECENCY, Focus
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.tally import Tally
from orderproof.models.venues import VENUES

Arguments = dict[str, Any]  # a strategy for each

Trouble = tuple[str, Fault | Interrupt]  # with the script that it goes into
_Value = TypeVar("_Value")
_MOST_TROUBLES = 5
_SHARES = (600, 400, 200)  # of a step's first, second and other kinds of call


class OrderMachine(RuleBasedStateMachine):
    """`class Mine(OrderMachine, focus=...)` gets a rule for each step of that focus.

    The world checks the invariants as things happen, and every run ends by healing.
    """

    subject: ClassVar[Subject] = Subject()
    focus: ClassVar[Focus]
    tally: ClassVar[Tally | None] = None
    world: World

    def __init_subclass__(cls, focus: Focus | None = None) -> None:
        if focus is None:
            return
        cls.focus = focus
        settings = {name: st.sampled_from(values) for name, values in focus.config.items()}
        begin = initialize(
            config=st.builds(Config, **settings),
            quirks=st.integers(0, 63),
            **_arguments(steps.Submit, focus),
        )
        cls.begin = begin(_begin)
        for step_type, weight in focus.weights.items():
            # Hypothesis weighs all rules alike, so a step that should come often gets several.
            for copy in range((weight + 1) // 2):
                name = steps.verb(step_type) + (f"_{copy + 1}" if copy else "")
                setattr(cls, name, rule(**_arguments(step_type, focus))(_taker(step_type, name)))

    def __init__(self) -> None:
        super().__init__()
        self._outer_exception = sys.exception()

    def take(
        self,
        step_type: type[steps.Step],
        back: int = 0,
        troubles: Sequence[Trouble | None] = (),
        **fields: Any,
    ) -> None:
        """Take a step about the `back`th latest request or order that it could be about."""
        about = aim(self.world, step_type, back)
        if about is not None:
            for script, trouble in filter(None, troubles):
                fields[script] = (*fields.get(script, ()), trouble)
            self.world.take(step_type(**fields, **about))
            self.world.raise_if_broken()

    def teardown(self) -> None:
        if hasattr(self, "world"):
            with self.world:
                if sys.exception() is self._outer_exception:  # no step is failing already
                    self.world.heal()


def _begin(machine: OrderMachine, config: Config, quirks: int, **first_submit: Any) -> None:
    known = enumerate(VENUES[machine.subject.venue].dialect.known_quirks)
    config = replace(config, quirks=tuple(name for bit, name in known if quirks >> bit & 1))
    # Hypothesis turns rules off at random, and a run without an order shows nothing.
    machine.world = World(machine.subject, config, real=machine.focus.real, tally=machine.tally)
    machine.take(steps.Submit, **first_submit)


def _taker(step_type: type[steps.Step], name: str) -> Callable[..., None]:
    def take(machine: OrderMachine, **fields: Any) -> None:
        machine.take(step_type, **{key.removesuffix("_"): value for key, value in fields.items()})

    take.__name__ = take.__qualname__ = name
    return take


def _arguments(step_type: type[steps.Step], focus: Focus) -> Arguments:
    fields = focus.draws(step_type)
    arguments: Arguments = {name: st.sampled_from(values) for name, values in fields.items()}
    if "target" in arguments:  # a name that `rule` keeps for itself
        arguments["target_"] = arguments.pop("target")
    if step_type.about not in (None, "new"):
        arguments["back"] = st.sampled_from(RECENCY)
    if issubclass(step_type, steps.Scripted):
        troubles = st.sampled_from(_troubles(step_type, focus))
        arguments["troubles"] = st.lists(troubles, max_size=_MOST_TROUBLES)
    return arguments


def _troubles(step_type: type[steps.Scripted], focus: Focus) -> list[Trouble | None]:
    """One list serves all of a step's scripts, since each draw costs more than a fault does."""
    troubles: list[Trouble | None] = []
    for rank, call in enumerate(focus.calls(step_type)):
        faults = [
            each for name in focus.faults_by_call[call] for each in (focus.variants[name] * 3)[:3]
        ]
        troubles += [(call, each) for each in _spread(faults, _SHARES[min(rank, 2)])]
    # Few steps reach a sleep or change the folder, so those come seldom.
    groups = [
        group[:2] if group[0].at in ("sleep", "folder") else (group * 3)[:12]
        for group in focus.interrupts
    ]
    interrupts = [each for group in groups for each in group]
    troubles += [("interrupts", each) for each in _spread(interrupts, _SHARES[1])]
    return [*[None] * _SHARES[0], *troubles]


def _spread(values: list[_Value], size: int) -> list[_Value]:
    """Every value, repeated to about that many."""
    return values * max(round(size / len(values)), 1) if values else []


class Everything(OrderMachine, focus=focuses.EVERYTHING):
    """Every step, under every fault."""


class Sending(OrderMachine, focus=focuses.SENDING):
    """Placements that go wrong, lookups that miss, and rate limits."""


class Reports(OrderMachine, focus=focuses.REPORTS):
    """Fills, cancels, and reports that repeat, reorder or never come."""


class Recovery(OrderMachine, focus=focuses.RECOVERY):
    """Kills, power cuts and failing disks, and the restarts after them."""


class Concurrency(OrderMachine, focus=focuses.CONCURRENCY):
    """Limits and the kill switch, under callers that interleave."""


class Contradictions(OrderMachine, focus=focuses.CONTRADICTIONS):
    """A venue beyond its stated bounds: late arrivals, orphans, orders that change or vanish."""


class FailingDisk(OrderMachine, focus=focuses.DISK):
    """Writes that fail, once or for a while, and the cancels that must go out all the same."""


class Operations(OrderMachine, focus=focuses.OPERATIONS):
    """The runner, and a person who settles orders, accepts orphans and lifts cooldowns."""


class SharedAccount(OrderMachine, focus=focuses.ACCOUNT):
    """Trades by hand, amendments, corrections, fees, backups, and credentials that change."""


class Exits(OrderMachine, focus=focuses.EXITS):
    """Exits, brackets, going flat, the limits on money, and the venue's stream."""


class MovingMarket(OrderMachine, focus=focuses.MARKET):
    """Stops, flattens and the day's loss, while prices move, sessions close and others trade."""


class RealProcesses(OrderMachine, focus=focuses.REAL):
    """The gateway in a child process, with loopback HTTP, files on disk and SIGKILL."""


MACHINES: dict[str, type[OrderMachine]] = {
    machine.focus.name: machine for machine in OrderMachine.__subclasses__()
}
