"""One shrinker for every engine. It keeps the same invariant broken until nothing more can go."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

from msgspec import Struct
from msgspec.structs import fields, replace

from orderproof.fault_injection.simulated.interrupts import MAX_SECONDS, Interrupt
from orderproof.models import faults, steps
from orderproof.models.config import Config
from orderproof.models.engines.failures import Failure, failures_of
from orderproof.models.engines.running import Run, play
from orderproof.models.faults import ANY_CALL, KINDS, Fault
from orderproof.models.steps import Scripted, Step
from orderproof.models.subjects.subject import Subject, World

_PAIRS_UP_TO_STEPS = 10
_PLAINEST_FAULTS = (faults.lost_reply, faults.dropped, faults.acted_504, faults.fills_unheard)
_Edits = Callable[[Run], Iterator[Run]]


def shrunk(subject: Subject, failure: Failure) -> tuple[Failure, World | None]:
    """The smallest form of a failure, and its world. One that does not replay stays as recorded."""
    invariant = failure.invariant
    for real in sorted({False, failure.real}):  # the simulator first, as it is far faster
        if invariant in play(subject, failure.run, real=real, until=invariant).breaches:
            run = shrink(subject, failure.run, invariant, real=real)
            world = play(subject, run, real=real, until=invariant)
            for again in failures_of(world, real=real):
                if again.invariant == invariant:
                    return again, world
    return replace(failure, replays=False), None


def shrink(subject: Subject, run: Run, invariant: str, *, real: bool = False) -> Run:
    tried: set[str] = set()

    def still_broken(candidate: Run) -> Run | None:
        if (key := repr(candidate)) in tried:
            return None
        tried.add(key)
        breach = play(subject, candidate, real=real, until=invariant).breaches.get(invariant)
        return Run(candidate.config, candidate.steps[: breach.steps_taken]) if breach else None

    run = still_broken(run) or run
    passes: list[_Edits] = [_drop_steps, _drop_faults, _simplify, _drop_pairs, _trade_steps]
    turn = 0
    while turn < len(passes):
        before = run
        while smaller := next(filter(None, map(still_broken, passes[turn](run))), None):
            run = smaller
        turn = turn + 1 if run is before or turn == 0 else 0
    return still_broken(_renamed(run)) or run


def _with_step(run: Run, index: int, *replacement: Step) -> Run:
    return Run(run.config, [*run.steps[:index], *replacement, *run.steps[index + 1 :]])


def _without(run: Run, dropped: Sequence[int]) -> Run:
    return Run(run.config, [step for index, step in enumerate(run.steps) if index not in dropped])


def _drop_steps(run: Run) -> Iterator[Run]:
    size = len(run.steps)
    while size:
        for start in reversed(range(0, len(run.steps), size)):
            yield _without(run, range(start, start + size))
        size //= 2


def _drop_pairs(run: Run) -> Iterator[Run]:
    """Some steps only go together, such as a trip and its release."""
    if len(run.steps) <= _PAIRS_UP_TO_STEPS:
        for pair in combinations(range(len(run.steps)), 2):
            yield _without(run, pair)


def _drop_faults(run: Run) -> Iterator[Run]:
    for index, step in enumerate(run.steps):
        if not isinstance(step, Scripted):
            continue
        names = [name for name in (*ANY_CALL, "interrupts") if getattr(step, name)]
        if len(names) > 1:
            yield _with_step(run, index, replace(step, **dict.fromkeys(names, ())))
        for name in names:
            script = tuple(getattr(step, name))
            yield _with_step(run, index, replace(step, **{name: ()}))
            for at in reversed(range(len(script))):
                shorter = script[:at] + script[at + 1 :]
                yield _with_step(run, index, replace(step, **{name: shorter}))


def _simplify(run: Run) -> Iterator[Run]:
    if run.config != Config():
        yield Run(Config(), run.steps)
    for config in _with_a_default(run.config):
        yield Run(config, run.steps)
    for index, step in enumerate(run.steps):
        for plainer in (*_with_a_default(step), *_with_plainer_faults(step)):
            yield _with_step(run, index, plainer)
        if isinstance(step, steps.Wait):
            for seconds in (1, 15, 30, 60, 120, 600):
                if seconds < step.seconds:
                    yield _with_step(run, index, steps.Wait(seconds))


def _trade_steps(run: Run) -> Iterator[Run]:
    """Drop a step, and make up for it in another: a longer wait, say, or a tighter limit."""
    if len(run.steps) > _PAIRS_UP_TO_STEPS:
        return
    for index, step in enumerate(run.steps):
        rest = _without(run, [index])
        if isinstance(step, steps.Submit):
            yield Run(replace(run.config, max_position="2"), rest.steps)
        if isinstance(step, steps.Replace):
            yield _with_names(rest, {f"{step.name}-{step.number}": step.name})
        for at, other in enumerate(rest.steps):
            if isinstance(step, steps.Wait) and isinstance(other, steps.Wait):
                seconds = min(step.seconds + other.seconds, MAX_SECONDS)
                yield _with_step(rest, at, steps.Wait(seconds))
            elif isinstance(step, steps.Fill) and isinstance(other, steps.Submit):
                for fault in (faults.fills, faults.part_fills) if other.name == step.name else ():
                    yield _with_step(rest, at, replace(other, place=(*other.place, fault)))


def _with_a_default(value: Struct) -> Iterator[Any]:
    for field in fields(value):
        if (
            not field.required
            and field.default != ()
            and getattr(value, field.name) != field.default
        ):
            yield replace(value, **{field.name: field.default})


def _with_plainer_faults(step: Step) -> Iterator[Step]:
    for name in (*ANY_CALL, "interrupts") if isinstance(step, Scripted) else ():
        script = tuple(getattr(step, name))
        for at, fault in enumerate(script):
            for plainer in _plainer(fault):
                if isinstance(plainer, Fault) and name not in KINDS[plainer.name].meets:
                    continue
                yield replace(step, **{name: (*script[:at], plainer, *script[at + 1 :])})


def _plainer(fault: Fault | Interrupt) -> Iterator[Fault | Interrupt]:
    """Each is earlier in one fixed order, so shrinking ends."""
    if isinstance(fault, Interrupt):
        if fault.effect == "power_cut":
            yield replace(fault, effect="kill")
        if fault.seconds:
            yield replace(fault, seconds=0)
        for nth in range(1, min(fault.nth, 4)):
            yield replace(fault, nth=nth)
        return
    for plainer in (faults.ok, *_PLAINEST_FAULTS):
        if plainer == fault:
            return
        yield plainer
    if (usual := KINDS[fault.name].seconds) and fault.seconds != usual[0]:
        yield fault(usual[0])


def _renamed(run: Run) -> Run:
    """Requests become "a", "b" and so on, and replacements keep their suffixes."""
    stems: dict[str, str] = {}
    names = {}
    for step in run.steps:
        if old := getattr(step, "name", None):
            stem, dash, suffix = old.partition("-")
            names[old] = stems.setdefault(stem, steps.name_for(len(stems))) + dash + suffix
    return _with_names(run, names)


def _with_names(run: Run, names: dict[str, str]) -> Run:
    def renamed(step: Step) -> Step:
        old = getattr(step, "name", "")
        return replace(step, name=names[old]) if old in names else step

    return Run(run.config, [renamed(step) for step in run.steps])
