"""The hard situations. A pass counts only if they happened, so each is named and counted."""

from collections.abc import Callable
from typing import Any, NamedTuple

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
    Resolved,
    Tended,
)
from orderproof.models.oracle.oracle import Oracle
from orderproof.models.venues import VenueSpec


class Situation(NamedTuple):
    on: type[Event]
    happened: Callable[[Oracle, Any], object]
    about: str | None = None
    for_bots_too: bool = False
    is_possible: Callable[[VenueSpec], bool] = lambda venue: True


def _resends(venue: VenueSpec) -> bool:
    return venue.refuses_repeats_for_ever


def _landed_late(change: Changed) -> bool:
    return change.cause is not None and change.at > change.cause.at


def _went_from(believed: Believed, before: str, after: str) -> bool:
    was, now = believed.before, believed.belief
    return was is not None and now is not None and (was.state, now.state) == (before, after)


SITUATIONS = {
    "killed with a placement on the wire": Situation(
        Killed,
        lambda _, e: any(each.calls and each.calls[-1].operation.terms for each in e.cut_short),
        for_bots_too=True,
    ),
    "placement landed after a kill": Situation(
        Changed,
        lambda _, e: _landed_late(e) and e.request and e.request.outlived_a_kill,
        "created",
        for_bots_too=True,
    ),
    "order filled while the subject was down": Situation(
        Changed, lambda o, e: e.report.filled and not o.is_up, for_bots_too=True
    ),
    "killed during recovery": Situation(
        Killed, lambda _, e: any(each.kind in ("open", "reconcile") for each in e.cut_short)
    ),
    "killed inside a cooldown": Situation(
        Killed, lambda o, e: any(wait.until > e.at for wait in o.waits)
    ),
    "power cut with the switch on": Situation(
        Killed, lambda o, e: e.power_cut and o.grounds.switch_on_since is not None
    ),
    "resend met a duplicate": Situation(
        Answered, lambda _, e: e.call.outcome == "duplicate", "place", is_possible=_resends
    ),
    "resend was refused after an unclear send": Situation(
        Answered,
        lambda _, e: e.call.outcome == "refused" and e.call.request.has_doubt,
        "place",
        is_possible=_resends,
    ),
    "fill beat a cancel": Situation(
        Changed, lambda _, e: e.cause and e.cause.operation.kind == "cancel" and e.report.filled
    ),
    "read missed an order that exists": Situation(
        Answered,
        lambda _, e: e.call.outcome == "missing" and e.call.request and e.call.request.orders,
        "status",
        is_possible=lambda venue: venue.dialect.day_starts_seconds_early is None,
    ),
    "listing had a second page": Situation(
        Answered,
        lambda _, e: e.call.answer and e.call.answer.cursor,
        "listing",
        is_possible=lambda venue: venue.pages_listings,
    ),
    "order was canceled by its own submit": Situation(
        Call, lambda _, call: call.action.kind == "submit", "cancel"
    ),
    "cancel went out with the journal failing": Situation(
        Call, lambda _, call: call.action.journal_failed, "cancel"
    ),
    "placement landed after its cancel": Situation(
        Changed, lambda _, e: _landed_late(e) and e.request and e.request.cancel_accepted, "created"
    ),
    "report came before the placement's reply": Situation(
        Pushed, lambda _, e: e.request and e.request.told.sends_pending
    ),
    "stale report came after the end": Situation(
        Pushed, lambda _, e: e.request and e.request.known_ended and e.report.working
    ),
    "fill was booked after the cancel": Situation(
        Believed,
        lambda _, e: _went_from(e, "canceled", "canceled") and e.belief.filled > e.before.filled,
        "news",
    ),
    "unknown order was settled as absent": Situation(
        Believed, lambda _, e: _went_from(e, "unknown", "failed"), "news"
    ),
    "late arrival was found": Situation(Alerted, lambda _, e: e.alert.kind == "late_arrival"),
    "acknowledged order went missing": Situation(Alerted, lambda _, e: e.alert.kind == "missing"),
    "orphan was adopted": Situation(Alerted, lambda _, e: e.alert.kind == "adopted"),
    "submit overlapped another": Situation(
        Action, lambda o, e: sum(each.kind == "submit" for each in o.running) > 1, "submit"
    ),
    "repeat overlapped its first submit": Situation(
        Action, lambda _, e: e.request.sending > 1, "submit"
    ),
    "request was blocked by doubt": Situation(
        Decided, lambda _, e: e.refusal == "unresolved_orders"
    ),
    "request was blocked by the position limit": Situation(
        Decided, lambda _, e: e.refusal == "max_position"
    ),
    "part-filled order was replaced": Situation(
        Decided, lambda _, e: not e.refusal and e.request.replaces and e.request.replaces.filled
    ),
    "healed with the switch on": Situation(
        Healed, lambda o, _: o.grounds.switch_on_since is not None
    ),
    "runner raised an alert": Situation(Tended, lambda _, e: e.alerts),
    "stuck order was settled with a fill": Situation(
        Resolved, lambda _, e: e.what == "settle" and e.is_right and e.request.filled
    ),
    "resolution was refused": Situation(Resolved, lambda _, e: e.was_refused),
}
