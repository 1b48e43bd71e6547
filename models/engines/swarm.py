"""The swarm: runs by chance, which keeps those that reach something new and goes on from there.

Each run draws which steps and faults are on, and how often they come. A bug that needs three
particular faults is seldom met among forty, and soon among four. A run that shows a new class of
call, or a new pair of belief and truth, is kept up to that step. Half of the later runs begin with
one that was kept, so a long chain of steps is built a link at a time.
"""

from collections.abc import Hashable, Sequence
from random import Random
from typing import Any, TypeVar

from orderproof.fault_injection import Interrupt
from orderproof.models import steps
from orderproof.models.config import Config
from orderproof.models.engines import novelty
from orderproof.models.engines.aiming import aim
from orderproof.models.engines.running import Run
from orderproof.models.engines.task import RunByRun
from orderproof.models.faults import ANY_CALL, Fault, ok
from orderproof.models.focus import REAL, RECENCY, Focus
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.tally import Tally
from orderproof.models.venues import VENUES

_Value = TypeVar("_Value")

_FAULT_RATES = (0.15, 0.3, 0.6, 0.9)
_INTERRUPT_KINDS_ON = (0, 1, 2, 3, 6, 12)
_STEP_BOOSTS = (0, 1, 1, 1, 3)
_STEPS_ADDED = (1, 2, 3, 5)  # to a run that was kept
_LONGEST_SCRIPT = 6
_MOST_INTERRUPTS = 3
_MOST_KEPT = 200
_LONGEST_KEPT = 24
# IDs as bots make them: long, and apart only in their ends or in their letter case.
_LONG_NAME = "signal_20270101T093000_momentum_strategy_rebalance_"


class Colony(RunByRun):
    """One line of runs from one seed, which learns from no other."""

    weight = 4

    def __init__(
        self,
        seed: int,
        number: int,
        *,
        real: bool,
        length: int | None = None,
        runs: int | None = None,
    ) -> None:
        super().__init__(real=real)
        self._seed, self._number, self._length, self._most_runs = seed, number, length, runs
        self._runs = 0
        self._kept: list[Run] = []
        self._seen: set[Hashable] = set()

    @property
    def is_done(self) -> bool:
        return self._runs == self._most_runs and not self.twins

    def play_next(self, subject: Subject, tally: Tally) -> World:
        self._runs += 1
        random = Random(f"{self._seed}/{self._number}/{self._runs}")
        focuses = (REAL,) if self.real and not subject.is_bot else subject.focuses
        # The last focus is of what can happen in any state, so every colony takes a turn at it.
        is_its_turn = self._runs % len(focuses) == 0
        swarm = _Swarm(random, focuses[-1 if is_its_turn else self._number % (len(focuses) - 1)])
        start, length = Run(swarm.config(subject), ()), swarm.pick(swarm.focus.lengths)
        if self._kept and random.random() < 0.5:
            start, length = swarm.pick(self._kept), swarm.pick(_STEPS_ADDED)
        met: list[Hashable] = []
        with World(subject, start.config, real=self.real, tally=tally) as world:
            for step in start.steps:
                world.take(step)
            world.wire.on_call = lambda call: met.append(novelty.class_of(world.judge.run, call))
            news_at = 0
            for _ in range(self._length or length):
                if world.hangs:
                    break
                world.take(swarm.next_step(world))
                for each in world.judge.run.requests.values():
                    met.append((each.belief and each.belief.state, novelty.state_of(each)))
                if not self._seen.issuperset(met):
                    self._seen.update(met)
                    news_at = len(world.steps)
                met.clear()
            world.wire.on_call = None
            if 0 < news_at <= _LONGEST_KEPT and not world.breaches:
                self._kept = [*self._kept[-_MOST_KEPT:], Run(start.config, world.steps[:news_at])]
            world.finish()
        return world


class _Swarm:
    def __init__(self, random: Random, focus: Focus) -> None:
        self._chance = random.random
        self.focus = focus
        pick = self.pick
        self._step_types: list[type[steps.Step]] = [steps.Submit]
        for step_type, weight in focus.weights.items():
            self._step_types += [step_type] * (weight * pick(_STEP_BOOSTS))
        self._faults = {
            call: [pick(names) for _ in range(pick(focus.fault_kinds_on))] if names else []
            for call, names in focus.faults_by_call.items()
        }
        self._fault_rates = {call: pick(_FAULT_RATES) for call in ANY_CALL}
        self._interrupts = [pick(focus.interrupts) for _ in range(pick(_INTERRUPT_KINDS_ON))]
        self._interrupt_rate = pick(focus.interrupt_rates) if self._interrupts else 0.0
        self._has_long_names = "max_position" in focus.config and self._chance() < 0.1

    def pick(self, values: Sequence[_Value]) -> _Value:
        # Python promises a stable sequence only for random(), which is faster than choice() too.
        return values[int(self._chance() * len(values))]

    def config(self, subject: Subject) -> Config:
        known = VENUES[subject.venue].dialect.known_quirks
        quirks = tuple(each for each in known if self._chance() < 0.5)
        return Config(**self._pick_each(self.focus.config), quirks=quirks)

    def next_step(self, world: World) -> steps.Step:
        while True:
            step_type = self.pick(self._step_types if world.steps else self._step_types[:1])
            if step_type is steps.Submit and self._chance() < 0.85:
                step_type = self.pick(self._reopeners(world) or self._step_types[:1])
            if (target := aim(world, step_type, self.pick(RECENCY))) is not None:
                return self._step(world, step_type, target)

    def _reopeners(self, world: World) -> list[type[steps.Step]]:
        """A request that must be refused shows little, so a run does not dwell on those."""
        closed = {kind for kind, _ in world.judge.run.closed_because()}
        ways: list[type[steps.Step]] = []
        if world.stage.is_elsewhere and self._chance() < 0.7:
            ways = [steps.SwapAccount]
        elif "switch" in closed:
            ways = [steps.Resume]
        elif closed and world.judge.run.is_reconciled:
            ways = [steps.Wait, steps.Poll, steps.Settle, steps.Accept]
        elif closed:
            ways = [steps.Reconcile, steps.Reconcile, steps.Wait]
        return [each for each in ways if each in world.subject.focuses[0].weights]

    def _pick_each(self, draws: steps.Draws) -> dict[str, Any]:
        chance = self._chance
        return {key: values[int(chance() * len(values))] for key, values in draws.items()}

    def _step(
        self, world: World, step_type: type[steps.Step], target: dict[str, str]
    ) -> steps.Step:
        fields = self._pick_each(self.focus.draws(step_type))
        if step_type is steps.Submit and self._has_long_names:
            number = len(world.requests)
            name = _LONG_NAME + steps.name_for(number // 2)
            target = {"name": name.upper() if number % 2 else name}
        if issubclass(step_type, steps.Scripted):
            for call in self.focus.calls(step_type):
                if self._faults[call] and self._chance() < self._fault_rates[call]:
                    fields[call] = self._script(self._faults[call])
            if self._chance() < self._interrupt_rate:
                fields["interrupts"] = self._some_interrupts()
        return step_type(**fields, **target)

    def _script(self, names: list[str]) -> tuple[Fault, ...]:
        script = [ok] if self._chance() < 0.1 else []
        script.append(self.pick(self.focus.variants[self.pick(names)]))
        while len(script) < _LONGEST_SCRIPT and self._chance() < 0.6:
            script.append(self.pick(self.focus.variants[self.pick(names)]))
        return tuple(script)

    def _some_interrupts(self) -> tuple[Interrupt, ...]:
        drawn = [self.pick(self.pick(self._interrupts))]
        while len(drawn) < _MOST_INTERRUPTS and self._chance() < self._interrupt_rate:
            drawn.append(self.pick(self.pick(self._interrupts)))
        return tuple(drawn)
