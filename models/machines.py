"""The Hypothesis models. Subclass one to add rules of your own; `self.world` takes the steps."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from msgspec.structs import replace

from orderproof.fault_injection import Interrupt
from orderproof.mockex import DIALECTS
from orderproof.models import domains, steps
from orderproof.models.config import Config
from orderproof.models.domains import Focus
from orderproof.models.engines import leads, sequels
from orderproof.models.faults import Fault
from orderproof.models.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.targets import NAMES_SOMETHING_OLD, target
from orderproof.models.world import World

Arguments = dict[str, Any]  # a strategy for each

Trouble = tuple[str, Fault | Interrupt]  # with the script that it goes into
_Value = TypeVar("_Value")
_MOST_TROUBLES = 5
_SHARES = (600, 400, 200)  # of a step's first, second and other kinds of call
_FOLLOW_UPS = (*[None] * 8, *range(11))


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
        if focus.sequel_rate:
            cls.sequel = rule(data=st.data())(_sequel)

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
        aim = target(self.world, step_type, back)
        if aim is not None:
            for script, trouble in filter(None, troubles):
                fields[script] = (*fields.get(script, ()), trouble)
            self.world.take(step_type(**fields, **aim))
            self.world.raise_if_broken()

    def follow_up(self, choice: int | None) -> None:
        """Take, in its plainest form, one of the steps that would meet the last one."""
        if choice is None or not self.world.steps:
            return
        likely = leads.urgent(self.world) or leads.follow_ups(self.world)
        if likely := [e for e in likely if isinstance(e, steps.Step) or e in self.focus.weights]:
            step_type = likely[choice % len(likely)]
            if isinstance(step_type, steps.Step):
                self.world.take(step_type)
                self.world.raise_if_broken()
                return
            fields = self.focus.fields.get(step_type, {})
            self.take(step_type, 0, (), **{name: values[0] for name, values in fields.items()})

    def teardown(self) -> None:
        if hasattr(self, "world"):
            with self.world:
                if sys.exception() is self._outer_exception:  # no step is failing already
                    self.world.heal()


def _begin(
    machine: OrderMachine, config: Config, quirks: int, then: int | None, **first_submit: Any
) -> None:
    known = enumerate(DIALECTS[machine.subject.venue].known_quirks)
    config = replace(config, quirks=tuple(name for bit, name in known if quirks >> bit & 1))
    # Hypothesis turns rules off at random, and a run without an order shows nothing.
    machine.world = World(machine.subject, config, real=machine.focus.real, tally=machine.tally)
    machine.take(steps.Submit, **first_submit)
    machine.follow_up(then)


def _sequel(machine: OrderMachine, data: st.DataObject) -> None:
    def pick(values: Sequence[_Value]) -> _Value:
        return values[data.draw(st.integers(0, len(values) - 1))]

    chain, about = sequels.draw(machine.world, pick)
    for link in chain:
        if isinstance(link, steps.Step):
            machine.world.take(link)
        elif (aim := target(machine.world, link, 0, about)) is not None:
            fields = machine.focus.fields.get(link, {})
            drawn: Arguments = {name: pick(values) for name, values in fields.items()}
            machine.world.take(link(**drawn, **aim))
        machine.world.raise_if_broken()


def _taker(step_type: type[steps.Step], name: str) -> Callable[..., None]:
    def take(machine: OrderMachine, then: int | None = None, **fields: Any) -> None:
        machine.take(step_type, **fields)
        machine.follow_up(then)

    take.__name__ = take.__qualname__ = name
    return take


def _arguments(step_type: type[steps.Step], focus: Focus) -> Arguments:
    fields = focus.fields.get(step_type, {})
    arguments: Arguments = {name: st.sampled_from(values) for name, values in fields.items()}
    arguments["then"] = st.sampled_from(_FOLLOW_UPS)
    if step_type in NAMES_SOMETHING_OLD:
        arguments["back"] = st.sampled_from(domains.RECENCY)
    if step_type in domains.SCRIPTS:
        troubles = st.sampled_from(_troubles(step_type, focus))
        arguments["troubles"] = st.lists(troubles, max_size=_MOST_TROUBLES)
    return arguments


def _troubles(step_type: type[steps.Step], focus: Focus) -> list[Trouble | None]:
    """One list serves all of a step's scripts, since each draw costs more than a fault does."""
    troubles: list[Trouble | None] = []
    for rank, call in enumerate(domains.SCRIPTS[step_type]):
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


class Everything(OrderMachine, focus=domains.EVERYTHING):
    """Every step, under every fault."""


class Sending(OrderMachine, focus=domains.SENDING):
    """Placements that go wrong, lookups that miss, and rate limits."""


class Reports(OrderMachine, focus=domains.REPORTS):
    """Fills, cancels, and reports that repeat, reorder or never come."""


class Recovery(OrderMachine, focus=domains.RECOVERY):
    """Kills, power cuts and failing disks, and the restarts after them."""


class Concurrency(OrderMachine, focus=domains.CONCURRENCY):
    """Limits and the kill switch, under callers that interleave."""


class Contradictions(OrderMachine, focus=domains.CONTRADICTIONS):
    """A venue beyond its stated bounds: late arrivals, orphans, orders that change or vanish."""


class FailingDisk(OrderMachine, focus=domains.DISK):
    """Writes that fail, once or for a while, and the cancels that must go out all the same."""


class Operations(OrderMachine, focus=domains.OPERATIONS):
    """The runner, and a person who settles orders, accepts orphans and lifts cooldowns."""


class RealProcesses(OrderMachine, focus=domains.REAL):
    """The gateway in a child process, with loopback HTTP, files on disk and SIGKILL."""


MACHINES: dict[str, type[OrderMachine]] = {
    machine.focus.name: machine for machine in OrderMachine.__subclasses__()
}
