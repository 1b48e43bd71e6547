"""What makes two calls alike to an engine: what they are, who makes them, and what is at stake."""

import sys
from collections.abc import Hashable
from functools import cache

from orderproof.models.history import Call
from orderproof.models.judge.steps.run import Followed, Run

_HARNESS = ("orderproof.models", "orderproof.fault_injection")


def class_of(run: Run, call: Call) -> Hashable:
    """Its kind, the state of its order, and what its caller last heard."""
    earlier = call.action.calls
    heard = earlier[-1].outcome if earlier and earlier[-1].outcome != "found" else None
    each = run.followed(call.request) if call.request else next(iter(run.requests.values()), None)
    return call.action.kind, call.operation.kind, heard, each and state_of(each)


def state_of(each: Followed) -> Hashable:
    """What may be true of it, beside what is."""
    record, told = each.record, each.told
    order = record.orders[-1] if record.orders else None
    truth = order and (order.working, order.filled > told.low, order.misreported)
    return told.states, min(told.misses, 2), bool(told.low), record.source, truth


def site() -> int:
    """Stands for the subject's lines on this stack. It is the same in every process."""
    lines, frame = [], sys._getframe().f_back
    while frame is not None:
        if _is_the_subjects(frame.f_globals["__name__"]):
            lines.append(frame.f_lineno or 0)
        frame = frame.f_back
    return hash(tuple(lines))


@cache
def _is_the_subjects(module: str) -> bool:
    return not module.startswith(_HARNESS)
