"""The hard situations. A pass counts only if they happened, so each is named and counted."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from orderproof.gateway import CannotResolve, Order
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
    Tended,
)

if TYPE_CHECKING:
    from orderproof.models.world import World


class Situation(NamedTuple):
    on: type[Event]
    happened: Callable[[World, Any], object]
    about: str | None = None  # the event's topic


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


def _listing_shifted(world: World, event: Answered) -> bool:
    call = event.call
    if call.outcome != "found":
        return False
    first = next(page for page in call.action.calls if page.operation.kind == "listing")
    return any(isinstance(since, Changed) for since in world.history[first.index :])


def _has_stand_in(order: Order | None) -> bool:
    return order is not None and any(trade.stand_in for trade in order.trades)


def _ended(event: Returned, state: str, reason: str) -> bool:
    order = event.action.result
    return order and (order.state, order.reason) == (state, reason)


SITUATIONS = {
    "killed with a placement on the wire": Situation(
        Killed,
        lambda world, event: any(
            call.operation.kind == "place" and call.outcome == "pending"
            for action in event.cut_short
            for call in action.calls
        ),
    ),
    "killed during recovery": Situation(
        Killed,
        lambda world, event: any(
            action.kind in ("open", "reconcile") for action in event.cut_short
        ),
    ),
    "killed inside a cooldown": Situation(
        Killed, lambda world, event: world.wire.waits_end_at > event.at
    ),
    "power cut with the switch on": Situation(
        Killed, lambda world, event: event.power_cut and world.gate.switch_on_since is not None
    ),
    "resend met a duplicate": Situation(
        Answered, lambda world, event: event.call.outcome == "duplicate", "place"
    ),
    "resend was refused after an unclear send": Situation(
        Answered,
        lambda world, event: (
            event.call.outcome == "refused" and event.call.request and event.call.request.exposures
        ),
        "place",
    ),
    "fill beat a cancel": Situation(
        Answered,
        lambda world, event: (
            KINDS[event.call.fault.name].fills == "all"
            and (event.call.answer is not None)
            and (event.call.answer.verdict == "not_open")
        ),
        "cancel",
    ),
    "read missed an order that exists": Situation(
        Answered, lambda world, event: any(record.orders for record in event.call.missed)
    ),
    "listing shifted between its pages": Situation(Answered, _listing_shifted, "listing"),
    "429 with a date was waited out": Situation(
        Call, lambda world, call: _follows(call, "rate_limited_date")
    ),
    "429 in seconds was waited out": Situation(
        Call, lambda world, call: _follows(call, "rate_limited")
    ),
    "503 with a hint was waited out": Situation(
        Call, lambda world, call: _follows(call, "unavailable")
    ),
    "order was canceled by its own submit": Situation(
        Call, lambda world, call: call.action.kind == "submit", "cancel"
    ),
    "cancel went out with the journal failing": Situation(
        Call, lambda world, call: call.action.journal_failed, "cancel"
    ),
    "placement landed after its cancel": Situation(Changed, _landed_after_its_cancel),
    "placement landed after a kill": Situation(Changed, _landed_after_a_kill),
    "order filled while the subject was down": Situation(
        Changed, lambda world, event: world.process.life is None and event.report.filled
    ),
    "report came before the placement's reply": Situation(
        Pushed,
        lambda world, event: (
            event.request and event.request.submitting and (not event.request.told_of)
        ),
    ),
    "stale report came after the end": Situation(
        Pushed,
        lambda world, event: event.request and event.request.told_ended and event.report.working,
    ),
    "fill was booked after the cancel": Situation(Believed, _fill_booked_after_the_end, "news"),
    "unknown order was settled as absent": Situation(
        Believed, lambda world, event: _became(event, "UNKNOWN", "NOT_PLACED"), "news"
    ),
    "late arrival was found": Situation(
        Believed, lambda world, event: _became(event, "NOT_PLACED", None), "news"
    ),
    "acknowledged order went missing": Situation(
        Believed, lambda world, event: _dispute(event) == (None, "missing"), "news"
    ),
    "mismatch was cleared by a later read": Situation(
        Believed, lambda world, event: _dispute(event) == ("mismatch", None), "news"
    ),
    "submit overlapped another": Situation(
        Action,
        lambda world, action: sum(other.kind == "submit" for other in world.gate.running) > 1,
        "submit",
    ),
    "repeat overlapped its first submit": Situation(
        Action, lambda world, action: action.request.submitting > 1, "submit"
    ),
    "request was repeated after a lost journal": Situation(
        Action, lambda world, action: action.request.inherited, "submit"
    ),
    "request was blocked by doubt": Situation(
        Decided, lambda world, event: event.refusal == "unresolved_orders" and event.grounds.doubt
    ),
    "request was blocked by the position limit": Situation(
        Decided, lambda world, event: event.refusal == "max_position"
    ),
    "request exactly met the position limit": Situation(
        Decided,
        lambda world, event: (
            event.refusal is None
            and event.grounds.least_exposure + event.action.terms.quantity
            == event.grounds.limits.max_position
        ),
    ),
    "switch stopped a send": Situation(
        Returned, lambda world, event: _ended(event, "NOT_PLACED", "kill_switch"), "submit"
    ),
    "wait outlasted the deadline": Situation(
        Returned, lambda world, event: _ended(event, "NOT_PLACED", "cooldown"), "submit"
    ),
    "part-filled order was replaced": Situation(
        Call,
        lambda world, call: (
            call.request and call.request.replaces and call.request.replaces.told_filled
        ),
        "place",
    ),
    "stand-in was replaced by a real trade": Situation(
        Believed,
        lambda world, event: (
            _has_stand_in(event.stored_before) and (not _has_stand_in(event.stored))
        ),
        "news",
    ),
    "orphan was adopted": Situation(Alerted, lambda world, event: event.alert.kind == "adopted"),
    "healed with the switch on": Situation(
        Healed, lambda world, event: world.gate.switch_on_since is not None
    ),
    "trades came in two symbols": Situation(
        Answered,
        lambda world, event: (
            event.call.outcome == "found"
            and len({each.report.terms.symbol for each in world.exchange.trades}) > 1
        ),
        "trades",
    ),
    "cancel met an order that had ended unheard": Situation(
        Answered,
        lambda world, event: (
            event.call.answer
            and event.call.answer.verdict == "not_open"
            and event.call.request
            and not event.call.request.told_ended
        ),
        "cancel",
    ),
    "runner reopened the gateway": Situation(
        Tended,
        lambda world, event: (
            event.is_troubled is False
            and event.actions[0].kind == "status"
            and "not_reconciled" in event.actions[0].result.closed_because
        ),
    ),
    "runner met an error": Situation(Tended, lambda world, event: event.alerts),
    "stuck order was settled with a fill": Situation(
        Believed,
        lambda world, event: event.stored and event.stored.resolution and event.stored.filled,
        "news",
    ),
    "resolution was refused": Situation(
        Returned, lambda world, event: isinstance(event.action.error, CannotResolve), "resolve"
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
