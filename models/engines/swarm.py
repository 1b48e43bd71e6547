"""The swarm fuzzer: each run draws which steps and faults are on, and how often they come.

A bug that needs three particular faults is seldom met among forty, and soon among four.
"""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any, TypeVar

from msgspec.structs import replace

from orderproof.fault_injection import Boundary, Interrupt
from orderproof.fault_injection.interrupts import Effect
from orderproof.mockex import DIALECTS
from orderproof.models import domains, healing, steps
from orderproof.models.bots.focus import bot_focus
from orderproof.models.config import Config
from orderproof.models.domains import FOCUSES, REAL, Focus
from orderproof.models.engines import leads, sequels
from orderproof.models.faults import (
    ANY_CALL,
    Fault,
    error_500,
    lagging,
    lost_reply,
    ok,
    refused,
    timeout,
)
from orderproof.models.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.targets import target
from orderproof.models.world import World

_Value = TypeVar("_Value")

_FAULT_RATES = (0.15, 0.3, 0.6, 0.9)
_INTERRUPT_KINDS_ON = (0, 1, 2, 3, 6, 12)
_FOLLOW_UP_RATES = (0.0, 0.25, 0.6)
_STEP_BOOSTS = (0, 1, 1, 1, 3)
_LONGEST_SCRIPT = 6
_MOST_INTERRUPTS = 3
_SEQUELS = (1, 2, 2, 3)
_ON_THE_WIRE: tuple[Boundary, ...] = ("send", "reply")
_BEFORE_THE_DOUBT_AND_THE_RESEND = (Interrupt("pause", "reply", 1), Interrupt("pause", "stat", 3))


def play_drawn_run(
    subject: Subject,
    seed: int,
    number: int,
    *,
    real: bool = False,
    tally: Tally | None = None,
    length: int | None = None,
) -> World:
    """Play and heal a seed's `number`th run, which depends on no other. Returns its world."""
    focus = REAL if real else FOCUSES[number % len(FOCUSES)]
    if subject.is_bot:
        focus = bot_focus(subject.adapter)
    swarm = _Swarm(Random(f"{seed}/{number}"), focus)
    with World(subject, swarm.config(subject), real=real, tally=tally) as world:
        for _ in range(length or swarm.pick(focus.lengths)):
            if world.hangs:
                break
            step = swarm.next_step(world)
            if focus.openers and not world.steps and number % 2 == 0:
                opener = focus.variants[focus.openers[number // 2 % len(focus.openers)]][0]
                step = replace(step, place=(opener,), interrupts=())
            world.take(step)
        for step in swarm.sequels(world):
            world.take(step)
        healing.heal(world)
    return world


class _Swarm:
    def __init__(self, random: Random, focus: Focus) -> None:
        self._chance = random.random
        self._focus = focus
        pick = self.pick
        self._step_types: list[type[steps.Step]] = [steps.Submit]
        for step_type, weight in focus.weights.items():
            self._step_types += [step_type] * (weight * pick(_STEP_BOOSTS))
        self._faults = {
            call: [pick(focus.faults_by_call[call]) for _ in range(pick(focus.fault_kinds_on))]
            for call in ANY_CALL
        }
        self._fault_rates = {call: pick(_FAULT_RATES) for call in ANY_CALL}
        self._interrupts = [pick(focus.interrupts) for _ in range(pick(_INTERRUPT_KINDS_ON))]
        # All that follows two misses is out of reach unless the reads trail as well.
        self._hides_unclear_sends = "lagging" in focus.faults and self._chance() < 0.2
        self._meets_resends = "error_500" in focus.faults and focus.name != "bot"
        self._has_look_alikes = focus.name != "bot" and self._chance() < 0.1
        self._follow_up_rate = pick(_FOLLOW_UP_RATES)
        self._interrupt_rate = pick(focus.interrupt_rates) if self._interrupts else 0.0

    def pick(self, values: Sequence[_Value]) -> _Value:
        # Python promises a stable sequence only for random(), which is faster than choice() too.
        return values[int(self._chance() * len(values))]

    def _pick_each(self, domain: Mapping[str, Sequence[object]]) -> dict[str, Any]:
        chance = self._chance
        return {key: values[int(chance() * len(values))] for key, values in domain.items()}

    def config(self, subject: Subject) -> Config:
        settings = self._pick_each(self._focus.config)
        quirks = [each for each in DIALECTS[subject.venue].known_quirks if self._chance() < 0.5]
        return Config(**settings, quirks=tuple(quirks))

    def next_step(self, world: World) -> steps.Step:
        likely, about = self._lead(world)
        while True:
            step_type = self.pick(likely or self._step_types)
            if isinstance(step_type, steps.Step):
                return step_type
            if step_type is steps.Submit and _was_just_blocked(world) and self._chance() < 0.75:
                step_type = self.pick(_reopeners(world))
            aim = target(world, step_type, self.pick(domains.RECENCY), about if likely else None)
            if aim is not None and (step_type in self._focus.weights or not world.subject.is_bot):
                if step_type is steps.Wait and world.wire.in_transit and self._chance() < 0.7:
                    return steps.Wait(30)  # short enough to settle an order before it lands
                return self._step(step_type, aim)
            likely = ()

    def sequels(self, world: World) -> Iterator[steps.Step]:
        if self._chance() >= self._focus.sequel_rate:
            return
        for _ in range(self.pick(_SEQUELS)):
            chain, about = sequels.draw(world, self.pick)
            for link in chain:
                if world.hangs:
                    return
                if isinstance(link, steps.Step):
                    yield link
                elif (aim := target(world, link, 0, about)) is not None:
                    yield self._step(link, aim)

    def _lead(self, world: World) -> leads.Lead:
        """The steps that would meet what is going on; none, to draw from them all."""
        if not world.steps:
            return (steps.Submit,), None
        chance, about = self._chance(), getattr(world.steps[-1], "name", None)
        if chance < 0.6 and (urgent := leads.urgent(world)):
            return urgent, about
        if self._chance() < self._focus.lasting_lead_rate and (lasting := leads.lasting(world)):
            return self.pick(lasting)
        return leads.follow_ups(world) if chance < self._follow_up_rate else (), about

    def _step(self, step_type: type[steps.Step], aim: dict[str, str]) -> steps.Step:
        fields = self._pick_each(self._focus.fields.get(step_type, {}))
        if step_type is steps.Submit and self._has_look_alikes:
            aim = {"name": domains.look_alike(aim["name"])}
        if step_type in domains.SCRIPTS:
            for call in domains.SCRIPTS[step_type]:
                if self._faults[call] and self._chance() < self._fault_rates[call]:
                    fields[call] = self._script(self._faults[call])
            if "place" in fields and self._hides_unclear_sends:
                # Or they time out, so that the settle time passes within the submit.
                fields["status"] = (lagging,) if self._chance() < 0.8 else (timeout, timeout)
                if self._chance() < 0.3:
                    fields["place"] = (self._script(self._faults["place"])[0], refused)
            if self._chance() < self._interrupt_rate:
                fields["interrupts"] = self._interrupts_for(step_type, "place" in fields)
                if step_type is steps.Submit and self._meets_resends:
                    fields |= self._interrupt_a_doubt(fields["interrupts"][0].effect)
        return step_type(**fields, **aim)

    def _interrupt_a_doubt(self, effect: Effect) -> dict[str, Any]:
        """Now and then, a moment that is seldom met, since it takes an unclear send to reach."""
        chance = self._chance()
        if effect != "fail" and chance < 0.1:  # the resend, after two misses
            interrupt = Interrupt(effect, self.pick(_ON_THE_WIRE), 4)
            return {"place": (error_500,), "status": (), "interrupts": (interrupt,)}
        if effect == "pause" and chance < 0.2:  # the venue has the order, and could push it
            pause = self.pick(_BEFORE_THE_DOUBT_AND_THE_RESEND)
            return {"place": (lost_reply,), "status": (lagging,), "interrupts": (pause,)}
        return {}

    def _script(self, names: list[str]) -> tuple[Fault, ...]:
        script = [ok] if self._chance() < 0.1 else []
        script.append(self.pick(self._focus.variants[self.pick(names)]))
        while len(script) < _LONGEST_SCRIPT and self._chance() < 0.6:
            script.append(self.pick(self._focus.variants[self.pick(names)]))
        return tuple(script)

    def _interrupts_for(self, step_type: type[steps.Step], sleeps: bool) -> tuple[Interrupt, ...]:
        drawn = [self.pick(self.pick(self._interrupts))]
        if step_type in domains.CHANGE_THE_FOLDER and self._chance() < 0.5:
            drawn[0] = self.pick(domains.interrupts_at(drawn[0].effect, "folder"))
        elif sleeps and drawn[0].effect != "fail" and self._chance() < 0.2:
            drawn[0] = self.pick(domains.interrupts_at(drawn[0].effect, "sleep"))
        while len(drawn) < _MOST_INTERRUPTS and self._chance() < self._interrupt_rate:
            drawn.append(self.pick(self.pick(self._interrupts)))
        return tuple(drawn)


def _was_just_blocked(world: World) -> bool:
    latest = next(reversed(world.ledger.requests.values()), None)
    stored = latest.stored if latest else None
    closed = world.gate.switch_on_since is not None or world.gate.reconciled is not True
    if stored is None or stored.state != "BLOCKED":
        return False
    return closed or (stored.reason == "unresolved_orders" and bool(world.gate.troubles()))


def _reopeners(world: World) -> Sequence[type[steps.Step]]:
    """A closed gateway shows little, so a run does not dwell there."""
    if world.gate.switch_on_since is not None:
        return (steps.Release, steps.Resume)
    return (steps.Wait, steps.Reconcile, steps.Reconcile, steps.Unpause)
