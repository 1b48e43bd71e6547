"""Suspect by the model, convict by the truth.

A risk often does no harm in the run that shows it. Say a bot sends an order again after a 504, and
that time the first had not landed. The twin of that run has the hidden fact flipped: the same 504,
but the request did land, and the reads that follow trail enough to miss it. The bot cannot tell the
two apart, so it acts alike, and now the exchange holds two orders. Only that harm is reported.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from orderproof.models import faults
from orderproof.models.engines.running import Run
from orderproof.models.faults import KINDS, Fault
from orderproof.models.history import Call
from orderproof.models.steps import Scripted, Step
from orderproof.models.subjects.subject import World


def twins_of(world: World) -> list[Run]:
    if world.breaches or not world.judge.run.suspects:
        return []
    call, focus = world.judge.run.suspects[0], world.subject.focuses[0]
    at = next((at for at, step in enumerate(world.steps) if step is call.action.step), None)
    if at is None:
        return []
    flips = [flip for flip in _flips(call) if flip.name in focus.faults]
    return [Run(world.config, list(_flipped(world.steps, at, call, flip))) for flip in flips]


def with_fault(step: Step, kind: str, nth: int, fault: Fault) -> Step:
    """The step, with this fault for its `nth` call of that kind, counted from 0."""
    script = tuple(getattr(step, kind))
    before = (*script, *[faults.ok] * nth)[:nth]
    return replace(step, **{kind: (*before, fault, *script[nth + 1 :])})


def _flips(call: Call) -> Iterator[Fault]:
    """One fault of each other class that looks the same."""
    kind = call.operation.kind
    assert kind in ("place", "cancel", "amend")
    own = KINDS[call.fault.name]
    classes = {own.class_at(kind)}
    for name, other in KINDS.items():
        is_alike = other.looks == own.looks and other.within_bounds and kind in other.meets
        if is_alike and other.class_at(kind) not in classes and name != "ok":
            classes.add(other.class_at(kind))
            yield faults.usual(name)


def _flipped(steps: list[Step], at: int, call: Call, flip: Fault) -> Iterator[Step]:
    kind = call.operation.kind
    yield from steps[:at]
    step = with_fault(steps[at], kind, call.action.scripted_calls(kind).index(call), flip)
    assert isinstance(step, Scripted)
    yield replace(step, status=step.status or (faults.lagging,)) if kind == "place" else step
    yield from steps[at + 1 :]
