"""The hard situations. A pass counts only if they happened, so each is named and counted."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from orderproof.gateway import Order
from orderproof.models.faults import KINDS
from orderproof.models.history import (
    Action,
    Alerted,
    Answered,
    Believed,
    Call,
    Changed,
    Decided,
    Event,
    Healed,
    Killed,
    Pushed,
    Returned,
)

if TYPE_CHECKING:
    from orderproof.models.world import World


def _placement_ended(event: Answered, outcome: str) -> bool:
    return event.call.outcome == outcome and event.call.operation.kind == "place"


def _follows(call: Call, fault: str) -> bool:
    earlier = call.action.calls
    return bool(earlier) and earlier[-1].fault.name == fault and bool(earlier[-1].wait_until)


def _landed(event: Changed) -> bool:
    """Whether a delayed placement has just made this order."""
    cause = event.cause
    return cause is not None and event.at > cause.at and cause.operation.kind == "place"


def _landed_after_its_cancel(world: World, event: Changed) -> bool:
    record = world.requests.get(event.owner or "")
    return _landed(event) and record is not None and record.cancel_accepted


def _landed_after_a_kill(world: World, event: Changed) -> bool:
    return _landed(event) and any(
        isinstance(since, Killed)
        for since in world.history[event.cause.index if event.cause else 0 :]
    )


def _became(event: Believed, before: str | None, now: str | None) -> bool:
    old, new = event.stored_before, event.stored
    if old is None or new is None or old.state is new.state:
        return False
    return before in (None, old.state) and now in (None, new.state)


def _fill_booked_after_the_end(world: World, event: Believed) -> bool:
    before, now = event.before, event.belief
    return bool(before and now and before.state == "canceled" and now.filled > before.filled)


def _dispute(event: Believed) -> tuple[str | None, str | None] | None:
    old, new = event.stored_before, event.stored
    return (old.dispute, new.dispute) if old and new and old is not new else None


def _canceled_by_its_own_submit(world: World, call: Call) -> bool:
    return call.operation.kind == "cancel" and call.action.kind == "submit"


def _listing_shifted(world: World, event: Answered) -> bool:
    call = event.call
    if call.operation.kind != "listing" or call.outcome != "found":
        return False
    first = next(page for page in call.action.calls if page.operation.kind == "listing")
    return any(isinstance(since, Changed) for since in world.history[first.index :])


def _has_stand_in(order: Order | None) -> bool:
    return order is not None and any(trade.stand_in for trade in order.trades)


def _ended(event: Returned, state: str, reason: str) -> bool:
    order = event.action.result
    return (
        event.action.kind == "submit" and order and (order.state, order.reason) == (state, reason)
    )


SITUATIONS: dict[str, tuple[type[Event], Callable[[World, Any], object]]] = {
    "killed with a placement on the wire": (
        Killed,
        lambda world, event: any(
            call.operation.kind == "place" and call.outcome == "pending"
            for action in event.cut_short
            for call in action.calls
        ),
    ),
    "killed during recovery": (
        Killed,
        lambda world, event: any(
            action.kind in ("open", "reconcile") for action in event.cut_short
        ),
    ),
    "killed inside a cooldown": (Killed, lambda world, event: world.wire.waits_end_at > event.at),
    "power cut with the switch on": (
        Killed,
        lambda world, event: event.power_cut and world.gate.switch_on_since is not None,
    ),
    "resend met a duplicate": (Answered, lambda world, event: _placement_ended(event, "duplicate")),
    "resend was refused after an unclear send": (
        Answered,
        lambda world, event: _placement_ended(event, "refused") and event.call.request.exposures,
    ),
    "fill beat a cancel": (
        Answered,
        lambda world, event: (
            event.call.operation.kind == "cancel"
            and KINDS[event.call.fault.name].fills == "all"
            and event.call.answer is not None
            and event.call.answer.verdict == "not_open"
        ),
    ),
    "read missed an order that exists": (
        Answered,
        lambda world, event: any(record.orders for record in event.call.missed),
    ),
    "listing shifted between its pages": (Answered, _listing_shifted),
    "429 with a date was waited out": (
        Call,
        lambda world, call: _follows(call, "rate_limited_date"),
    ),
    "429 in seconds was waited out": (Call, lambda world, call: _follows(call, "rate_limited")),
    "503 with a hint was waited out": (Call, lambda world, call: _follows(call, "unavailable")),
    "order was canceled by its own submit": (Call, _canceled_by_its_own_submit),
    "cancel went out with the journal failing": (
        Call,
        lambda world, call: call.operation.kind == "cancel" and call.action.journal_failed,
    ),
    "placement landed after its cancel": (Changed, _landed_after_its_cancel),
    "placement landed after a kill": (Changed, _landed_after_a_kill),
    "order filled while the subject was down": (
        Changed,
        lambda world, event: world.process.life is None and event.report.filled,
    ),
    "report came before the placement's reply": (
        Pushed,
        lambda world, event: (
            event.request and event.request.submitting and not event.request.told_of
        ),
    ),
    "stale report came after the end": (
        Pushed,
        lambda world, event: event.request and event.request.told_ended and event.report.working,
    ),
    "fill was booked after the cancel": (Believed, _fill_booked_after_the_end),
    "unknown order was settled as absent": (
        Believed,
        lambda world, event: _became(event, "UNKNOWN", "NOT_PLACED"),
    ),
    "late arrival was found": (Believed, lambda world, event: _became(event, "NOT_PLACED", None)),
    "acknowledged order went missing": (
        Believed,
        lambda world, event: _dispute(event) == (None, "missing"),
    ),
    "mismatch was cleared by a later read": (
        Believed,
        lambda world, event: _dispute(event) == ("mismatch", None),
    ),
    "submit overlapped another": (
        Action,
        lambda world, action: (
            action.kind == "submit"
            and sum(other.kind == "submit" for other in world.gate.running) > 1
        ),
    ),
    "repeat overlapped its first submit": (
        Action,
        lambda world, action: action.kind == "submit" and action.request.submitting > 1,
    ),
    "request was repeated after a lost journal": (
        Action,
        lambda world, action: action.kind == "submit" and action.request.inherited,
    ),
    "request was blocked by doubt": (
        Decided,
        lambda world, event: event.refusal == "unresolved_orders" and event.grounds.doubt,
    ),
    "request was blocked by the position limit": (
        Decided,
        lambda world, event: event.refusal == "max_position",
    ),
    "request exactly met the position limit": (
        Decided,
        lambda world, event: (
            event.refusal is None
            and event.grounds.least_exposure + event.action.terms.quantity
            == event.grounds.limits.max_position
        ),
    ),
    "switch stopped a send": (
        Returned,
        lambda world, event: _ended(event, "NOT_PLACED", "kill_switch"),
    ),
    "wait outlasted the deadline": (
        Returned,
        lambda world, event: _ended(event, "NOT_PLACED", "cooldown"),
    ),
    "part-filled order was replaced": (
        Call,
        lambda world, call: (
            call.operation.kind == "place"
            and call.request
            and call.request.replaces
            and call.request.replaces.told_filled
        ),
    ),
    "stand-in was replaced by a real trade": (
        Believed,
        lambda world, event: _has_stand_in(event.stored_before) and not _has_stand_in(event.stored),
    ),
    "orphan was adopted": (Alerted, lambda world, event: event.alert.kind == "adopted"),
    "healed with the switch on": (
        Healed,
        lambda world, event: world.gate.switch_on_since is not None,
    ),
}

FOR_BOTS_TOO = (
    "killed with a placement on the wire",
    "placement landed after a kill",
    "order filled while the subject was down",
)
# A resend after an unclear send, and so a lost journal, are safe on the reference venue alone.
REFERENCE_ONLY = (
    "resend met a duplicate",
    "resend was refused after an unclear send",
    "request was repeated after a lost journal",
)
