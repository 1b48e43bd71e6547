"""The plan: every class of call meets every class of fault, and then so does the recovery code.

A scenario puts an order into some state. The plan takes each of the subject's steps there, with no
fault, and classes the calls that it sees. Each new class gets each class of fault. A fault brings
out more calls, which are the subject's recovery code, and the new classes among those get faults in
turn, to three deep. A class that has had its faults is not given them again, so the plan ends.

The cases are played by size, in three levels. The first has every step, every value and every fault
once, on one order, and each scenario as it stands. The second has pairs: a step in a scenario, a
fault on each class of call, a second fault. The third has the rest.

It uses no chance and no clock: one subject has one plan, on any seed and any machine. The idea of
deriving the faults from a passing run is Filibuster's (Meiklejohn and others, SoCC 2021).
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import product, takewhile
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from orderproof.fault_injection import Boundary, Caller, Interrupt
from orderproof.fault_injection.simulated.interrupts import INSIDE_SQLITE, ON_DISK
from orderproof.models import faults, steps
from orderproof.models.config import Config
from orderproof.models.engines import novelty
from orderproof.models.engines.aiming import aim
from orderproof.models.engines.scenarios import (
    SCENARIOS,
    A,
    Depths,
    Scenario,
    Trouble,
)
from orderproof.models.engines.task import RunByRun
from orderproof.models.engines.twins import with_fault
from orderproof.models.faults import ANY_CALL, KINDS, CallKind, Fault
from orderproof.models.focus import Focus
from orderproof.models.history import Call
from orderproof.models.steps import Scripted, Step
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.tally import Tally
from orderproof.models.venues import VENUES

LEVELS = (1, 2, 3)
_STREAKS = (3, 8)  # of one fault: as many as code usually tries, and more
_MAX_POSITION = "6"  # twice the first order, so that the probes meet it
_MISUSE = (steps.Malformed, steps.Misopen)
_OF_A_POSITION = (steps.Exit, steps.Bracket, steps.Protect, steps.CancelAll, steps.Flatten)
_PAUSES: tuple[Boundary, ...] = ("lock", "send", "reply", "sleep")
_UNPAUSE_AND_RESTART = (steps.Unpause(), steps.Restart())
_RIVALS: tuple[Sequence[Step], ...] = (
    [steps.Repeat("a")],
    [steps.Submit("r", quantity="4")],
    [steps.Submit("r", place=(faults.rate_limited(120),))],
    [steps.Cancel("a")],
    [steps.Replace("a", number=2)],
    [steps.Fill("a", thirds=1), steps.Push("a")],
    [steps.Halt()],
    [steps.Trip()],
    [steps.Reconcile()],
    [steps.Poll(), steps.Wait(31), steps.Poll()],
)


class _Case(NamedTuple):
    level: int
    rank: int  # the first way to spoil each call comes before the second way to spoil any
    number: int
    steps: tuple[Step, ...]
    tried: int  # the index of the step that is being tried
    depth: int = 0  # faults so far


class _Point(NamedTuple):
    """A moment at which something can go wrong."""

    step: int
    at: str  # a kind of call, or a boundary
    nth: int  # as the step's script or its interrupts count
    replies: int  # how many calls its caller has made
    key: Hashable
    is_unprompted: bool = False  # from a thread, or a write that no caller asked for


def parts(subject: Subject) -> list["Part"]:
    focus, known = subject.focuses[0], tuple(VENUES[subject.venue].dialect.known_quirks)
    possible = [
        (scenario, depths)
        for scenario in SCENARIOS
        for depths in (*scenario.troubles, ())  # the last tries every variant, with no fault
        if _is_possible(focus, scenario, depths)
    ]
    # Quirks change how a venue words its faults. So the first two parts, which try every fault on
    # one order, meet it with its quirks and without. The others do so by turns.
    tasks = [
        Part(scenario, depths, known if number % 2 == 0 else ())
        for number, (scenario, depths) in enumerate(possible)
    ]
    tasks += [Part(*possible[0], ()), Part(*possible[1], known)] if known else []
    return sorted(tasks, key=lambda task: -task.weight)


def _weight(scenario: Scenario, depths: Depths) -> int:
    """The simplest cases come first, since most bugs need only one order and a fault or two."""
    troubles = {trouble for depth in depths for trouble in depth}
    if scenario.is_plain:
        return 16 if "every_fault" in troubles else 32 if {"disk", "races"} & troubles else 64
    return 4 if scenario.is_common else 1


class Part(RunByRun):
    """One scenario under one kind of trouble. It plays the cases up to its `level`."""

    def __init__(self, scenario: Scenario, depths: Depths, quirks: tuple[str, ...]) -> None:
        super().__init__()
        self.weight = _weight(scenario, depths)
        self.level = LEVELS[-1]
        self._scenario = scenario
        self._depths = depths
        self._settings = {"quirks": quirks, **scenario.settings}
        self._first_level = 1 if scenario.is_plain or not (depths or scenario.is_a_pair) else 2
        self._has_begun = False
        self._cases: list[_Case] = []
        self._count = 0
        self._seen: set[Hashable] = set()

    @property
    def is_done(self) -> bool:
        return self.level not in self.levels_left

    @property
    def levels_left(self) -> range:
        level = self._cases[0].level if self._cases else LEVELS[-1] + 1
        level = level if self._has_begun else self._first_level
        return range(min(level, self.level) if self.twins else level, LEVELS[-1] + 1)

    def play_next(self, subject: Subject, tally: Tally) -> World:
        focus, setup = subject.focuses[0], self._scenario.steps
        has_limits = "max_position" in focus.config
        limit: dict[str, Any] = {"max_position": _MAX_POSITION} if has_limits else {}
        config = Config(**limit | self._settings)
        with World(subject, config, tally=tally) as world:
            if self._has_begun:
                self._play(world, focus, heappop(self._cases))
            else:
                self._has_begun = True
                self._take(world, setup)
                self._add_first_cases(world, focus)
                self._take(world, _ending(focus, self._scenario))
            world.finish()
        return world

    def _add(self, level: int, rank: int, some: tuple[Step, ...], depth: int) -> None:
        self._count += 1
        level, tried = min(level, LEVELS[-1]), len(self._scenario.steps)
        heappush(self._cases, _Case(level, rank, self._count, some, tried, depth))

    @staticmethod
    def _take(world: World, some: Iterable[Step]) -> None:
        for step in takewhile(lambda _: not world.hangs, some):
            world.take(step)

    def _add_first_cases(self, world: World, focus: Focus) -> None:
        scenario = self._scenario
        if scenario.about != "a" and scenario.about not in world.ledger.records:
            return
        then = [step for step in scenario.then if type(step) in focus.weights]
        after = (*then, *_ending(focus, scenario))
        for step_type in scenario.only or _worth_trying(focus, scenario):
            target = aim(world, step_type, about=scenario.about)
            if step_type not in focus.weights or target is None:
                continue
            for rank, some in enumerate(_variants(focus, step_type, target, scenario)):
                if self._depths and (rank or not issubclass(step_type, Scripted)):
                    break
                is_first = scenario.is_plain or scenario.is_a_survey
                size = 1 if is_first else 1 + (not scenario.only) + (rank > 0)
                self._add(max(size, self._first_level), rank, (*scenario.steps, *some, *after), 0)

    def _play(self, world: World, focus: Focus, case: _Case) -> None:
        troubles = self._depths[case.depth] if case.depth < len(self._depths) else ()
        points: list[_Point] = []
        for index, step in enumerate(case.steps):
            if world.hangs:
                break
            if index >= case.tried and troubles and isinstance(step, Scripted):
                _watch(world, index, step, points, troubles)
            world.take(step)
        world.wire.on_call = world.driver.scheduler.on_cross = None
        if world.breaches:
            return
        last = max((at for at, point in enumerate(points) if point.key is None), default=-1)
        if not case.depth and isinstance(case.steps[case.tried], steps.Submit):
            points.sort(key=lambda point: point.at == "info")  # the placement matters more
        for point in points[last + 1 :] if case.depth else points:
            # With no fault, the ending's calls are no recovery code: other scenarios try those.
            is_tried = case.depth > 0 or point.step == case.tried or point.is_unprompted
            key = point.key if is_tried else ("ending", point.key)
            if key not in self._seen and (not case.depth or ("ending", key) not in self._seen):
                self._seen.add(key)
                if is_tried:
                    self._add_worse(focus, case, point, troubles)

    def _add_worse(
        self, focus: Focus, case: _Case, point: _Point, troubles: tuple[Trouble, ...]
    ) -> None:
        is_a_new_kind = not case.depth and point.at not in self._seen
        self._seen.add(point.at)
        level = case.level + (not is_a_new_kind or not self._scenario.is_common)
        for rank, worse in enumerate(_worse(focus, case.steps, point, troubles)):
            self._add(level, rank, worse, case.depth + 1)
        if "every_fault" in troubles and is_a_new_kind and point.at in ANY_CALL:
            for rank, worse in enumerate(_streaks(focus, case.steps, point)):
                self._add(level + 1, rank, worse, len(self._depths))


def _watch(
    world: World, index: int, step: Step, points: list[_Point], troubles: tuple[Trouble, ...]
) -> None:
    """Note the step's points. One that already has a fault is noted with no class."""
    run, scheduler = world.judge.run, world.driver.scheduler

    def on_call(call: Call) -> None:
        kind, caller = call.operation.kind, scheduler.current
        if call.action.step is step and kind in ANY_CALL and caller is not None:
            nth = len(call.action.scripted_calls(kind))
            key = (
                call.origin.site if call.origin else novelty.site(),
                novelty.class_of(run, call),
            )
            is_scripted = nth < len(getattr(step, kind)) and call.fault is not faults.ok
            if is_scripted or call.fault is faults.ok:
                by = call.action.kind
                is_unprompted = by == "idle" or (by == "poll" and call.operation.writes)
                point = _Point(index, kind, nth, caller.seen["send"], key, is_unprompted)
                points.append(point._replace(key=None) if is_scripted else point)

    def on_cross(caller: Caller, at: Boundary, nth: int) -> None:
        if caller.context is not None and caller.context.step is step:
            if any((each.at, each.nth) == (at, nth) for each in caller.interrupts):
                points.append(_Point(index, at, nth, 0, None))
            elif at in wanted:
                calls = caller.context.calls
                # A reply that is still to be heard has no outcome yet, so its fault stands for it.
                heard = calls and (calls[-1].fault.name if at == "reply" else calls[-1].outcome)
                which = (steps.verb(type(step)), nth) if "torn" in troubles else None
                key = at, novelty.site(), heard or None, which
                points.append(_Point(index, at, nth, 0, key))

    wanted = {*ON_DISK * ("disk" in troubles), *_PAUSES * ("races" in troubles)}
    wanted |= {"sleep"} if "kills" in troubles else set()
    wanted |= {"append"} if "torn" in troubles else set()
    world.wire.on_call, scheduler.on_cross = on_call, on_cross


def _worse(
    focus: Focus, run: tuple[Step, ...], point: _Point, troubles: tuple[Trouble, ...]
) -> Iterator[tuple[Step, ...]]:
    """The run with one more thing gone wrong at that point, in each way."""
    before, step, after = run[: point.step], run[point.step], run[point.step + 1 :]
    assert isinstance(step, Scripted)

    def interrupted(interrupt: Interrupt, *then: Step) -> tuple[Step, ...]:
        return (*before, replace(step, interrupts=(*step.interrupts, interrupt)), *then, *after)

    death = faults.power_cut if "power_cut" in focus.effects else faults.kill
    if point.at in ANY_CALL:
        kind = point.at
        for fault in _faults(focus, kind, troubles):
            yield (*before, with_fault(step, kind, point.nth, fault), *after)
        if "kills" in troubles and kind in ("place", "cancel", "amend"):
            yield interrupted(death("send", point.replies), steps.Restart())
        if "kills" in troubles and kind != "info":
            yield interrupted(death("reply", point.replies), steps.Restart())
        return
    at = cast(Boundary, point.at)
    if "torn" in troubles:
        yield interrupted(faults.kill(at, point.nth), steps.Restart())
    elif at in ON_DISK:
        yield interrupted(faults.fail(at, point.nth))
        yield interrupted(faults.fail(at, point.nth, seconds=1), steps.Wait(1))
        if at in ("sync", "folder"):
            yield interrupted(faults.power_cut(at, point.nth), steps.Restart())
        if at in (*INSIDE_SQLITE[1:], "folder"):
            yield interrupted(faults.kill(at, point.nth), steps.Restart(reconcile=False))
    if at == "sleep" and "kills" in troubles:
        yield interrupted(death(at, point.nth), steps.Restart())
    if at in _PAUSES and "races" in troubles and not isinstance(step, steps.Restart):
        for rival in _RIVALS:
            yield interrupted(faults.pause(at, point.nth), *rival, steps.Unpause())
            if at == "reply" and any(getattr(step, kind) for kind in ANY_CALL):
                # What two callers learned at once must outlast a restart too.
                yield interrupted(faults.pause(at, point.nth), *rival, *_UNPAUSE_AND_RESTART)


def _streaks(focus: Focus, run: tuple[Step, ...], point: _Point) -> Iterator[tuple[Step, ...]]:
    """Code that gives up does so after several faults in a row, at the same line."""
    kind = cast(CallKind, point.at)
    for length, fault in product(_STREAKS, _faults(focus, kind, ("classes",))):
        step = run[point.step]
        for nth in range(point.nth, point.nth + length):
            step = with_fault(step, kind, nth, fault)
        yield (*run[: point.step], step, *run[point.step + 1 :])


def _faults(focus: Focus, call: CallKind, troubles: tuple[Trouble, ...]) -> Sequence[Fault]:
    names = tuple(dict.fromkeys(focus.faults_by_call[call]))
    if "every_fault" in troubles:
        by_length = [sorted(focus.variants[name], key=lambda each: each.seconds) for name in names]
        usual = [focus.variants[name][0] for name in names]
        return list(dict.fromkeys([*usual, *(variants[-1] for variants in by_length)]))
    chosen = _one_of_each_class(names, call) if "classes" in troubles else ()
    return [focus.variants[name][0] for name in chosen]


@cache
def _one_of_each_class(names: tuple[str, ...], call: CallKind) -> list[str]:
    classes = {(KINDS["ok"].class_at(call), False): "ok"}
    for name in sorted(names, key=lambda name: KINDS[name].route.request == "outage"):
        if KINDS[name].within_bounds:
            classes.setdefault((KINDS[name].class_at(call), KINDS[name].lasting), name)
    return list(classes.values())[1:]


def _worth_trying(focus: Focus, scenario: Scenario) -> list[type[Step]]:
    """What the subject does, in every state. What befalls an order, where it simply works."""
    return [
        step_type
        for step_type in steps.STEP_TYPES
        if issubclass(step_type, Scripted) or (scenario.tries_all and step_type not in _MISUSE)
        if scenario.holds or step_type not in _OF_A_POSITION
    ]


def _variants(
    focus: Focus, step_type: type[Step], target: dict[str, Any], scenario: Scenario
) -> Iterator[list[Step]]:
    """The step at its plainest, and then with each other value of each field."""
    draws = {name: list(dict.fromkeys(values)) for name, values in focus.draws(step_type).items()}
    plain: dict[str, Any] = {name: values[0] for name, values in draws.items()} | target
    if step_type is steps.Submit:
        plain |= {"quantity": A.quantity, "price": A.price, "side": scenario.side}
        draws = draws if scenario.only else {}
    elif step_type is steps.TradeByHand and scenario.holds:
        plain["side"] = "sell"
    if step_type in _MISUSE:  # these leave no trace, so one run holds them all
        combinations: Iterable[Any] = product(*draws.values())
        yield [step_type(**dict(zip(draws, values, strict=True))) for values in combinations]
        return
    yield [step_type(**plain)]
    for name, values in draws.items():
        for value in values:
            if value != plain[name]:
                yield [step_type(**plain | {name: value})]


def _ending(focus: Focus, scenario: Scenario) -> list[Step]:
    """What a trader does next: more orders, to the limit and past it, and a look at the books."""
    sizes = ("5", "4") if "max_position" in focus.config else ("2",)
    more = [steps.Submit(f"p{size}", scenario.side, size) for size in (*sizes, "3")]
    ending = [*more[:-1], steps.Poll(), steps.Wait(31), steps.Poll(), more[-1]]
    return [step for step in ending if type(step) in focus.weights]


def _is_possible(focus: Focus, scenario: Scenario, depths: Depths) -> bool:
    troubles = {trouble for depth in depths for trouble in depth}
    needs = {"disk": "fail", "races": "pause"}
    if any(needs[each] not in focus.effects for each in troubles & needs.keys()):
        return False
    if "torn" in troubles and focus.name != "bot":
        return False
    if scenario.about.startswith("own") and focus.name != "bot":
        return False
    if scenario.only and not set(scenario.only) & focus.weights.keys():
        return False
    if any(len(focus.config.get(name, ())) < 2 for name in scenario.settings):
        return False
    return all(_can_take(focus, step) for step in scenario.steps)


def _can_take(focus: Focus, step: Step) -> bool:
    scripts = [getattr(step, call) for call in ANY_CALL] if isinstance(step, Scripted) else []
    draws = focus.draws(type(step))
    is_plain = getattr(step, "kind", "limit") == "limit" or "kind" in draws
    is_plain &= getattr(step, "quantity", "") != steps.TINY or "quantity" in draws
    return (
        type(step) in focus.weights
        and is_plain
        and all(
            each.effect in focus.effects and each.at in (focus.boundaries or [each.at])
            for each in getattr(step, "interrupts", ())
        )
        and all(each in focus.variants.get(each.name, ()) for script in scripts for each in script)
    )
