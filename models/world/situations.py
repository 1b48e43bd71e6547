"""The hard situations. A pass counts only if they happened, so each is named and counted."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from orderproof.models.history import (
    Action,
    Alerted,
    Answered,
    Believed,
    Call,
    Changed,
    Event,
    Healed,
    Heard,
    Killed,
    Rested,
    Returned,
    Told,
    Traded,
)
from orderproof.models.judge.steps.run import Run
from orderproof.models.venues import VenueSpec

_Test = Callable[[Run, Any], object]  # of the run as it was just before the event


class Situation(NamedTuple):
    on: type[Event]
    happened: _Test
    about: str | None = None
    for_bots_too: bool = False
    is_possible: Callable[[VenueSpec], bool] = lambda venue: True


def _resends(venue: VenueSpec) -> bool:
    return venue.refuses_repeats_for_ever


def _landed_late(change: Changed) -> bool:
    return change.cause is not None and change.at > change.cause.at


def _blocked_as(returned: Returned) -> object:
    return getattr(returned.action.result, "reason", None)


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
        lambda r, e: _landed_late(e) and e.request and r.followed(e.request).outlived_a_kill,
        "created",
        for_bots_too=True,
    ),
    "order filled while the subject was down": Situation(
        Changed, lambda r, e: e.report.filled and not r.is_up, for_bots_too=True
    ),
    "killed during recovery": Situation(
        Killed, lambda _, e: any(each.kind in ("open", "reconcile") for each in e.cut_short)
    ),
    "killed inside a cooldown": Situation(
        Killed, lambda o, e: any(wait.until > e.at for wait in o.waits)
    ),
    "power cut with the switch on": Situation(
        Killed, lambda o, e: e.power_cut and o.switch_on_since is not None
    ),
    "resend met a duplicate": Situation(
        Answered, lambda _, e: e.call.outcome == "duplicate", "place", is_possible=_resends
    ),
    "resend was refused after an unclear send": Situation(
        Answered,
        lambda r, e: e.call.outcome == "refused" and r.followed(e.call.request).has_doubt,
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
        Call, lambda r, call: r.callers[call.action].disk_failed, "cancel"
    ),
    "placement landed after its cancel": Situation(
        Changed, lambda _, e: _landed_late(e) and e.request and e.request.is_unwanted, "created"
    ),
    "report came before the placement's reply": Situation(
        Heard,
        lambda r, e: (each := r.by_order_id.get(e.report.order_id)) and each.told.sends_pending,
    ),
    "stale report came after the end": Situation(
        Heard,
        lambda r, e: (
            e.report.working and (each := r.by_order_id.get(e.report.order_id)) and each.known_ended
        ),
    ),
    "fill was booked after the cancel": Situation(
        Believed,
        lambda _, e: _went_from(e, "canceled", "canceled") and e.belief.filled > e.before.filled,
    ),
    "unknown order was settled as absent": Situation(
        Believed, lambda _, e: _went_from(e, "unknown", "failed")
    ),
    "late arrival was found": Situation(Alerted, lambda _, e: e.alert.kind == "late_arrival"),
    "acknowledged order went missing": Situation(Alerted, lambda _, e: e.alert.kind == "missing"),
    "orphan was adopted": Situation(Alerted, lambda _, e: e.alert.kind == "adopted"),
    "submit overlapped another": Situation(
        Action, lambda o, e: any(each.kind == "submit" for each in o.callers), "submit"
    ),
    "repeat overlapped its first submit": Situation(
        Action, lambda r, e: any(each.places is e.request for each in r.callers), "submit"
    ),
    "request was blocked by doubt": Situation(
        Returned, lambda _, e: _blocked_as(e) == "unresolved_orders", "submit"
    ),
    "request was blocked by the position limit": Situation(
        Returned, lambda _, e: _blocked_as(e) == "max_position", "submit"
    ),
    "part-filled order was replaced": Situation(
        Call, lambda _, e: e.request.replaces and e.request.replaces.filled, "place"
    ),
    "healed with the switch on": Situation(Healed, lambda r, _: r.switch_on_since is not None),
    "stuck order was settled with a fill": Situation(
        Told, lambda _, e: e.what == "settle" and e.request.filled
    ),
    "killed while a stop was moved": Situation(
        Killed,
        lambda _, e: any(each.kind == "replace" and each.terms.is_stop for each in e.cut_short),
    ),
    "the price came to a stop": Situation(
        Traded, lambda r, e: r.config.market and e.request and e.change.report.terms.is_stop
    ),
    "others took a position that had a stop": Situation(
        Traded, lambda r, e: not e.request and e.held.copy_abs() < r.positions[e.symbol].owed
    ),
    "the day's loss passed its limit": Situation(
        Rested, lambda r, _: r.past_the_loss_since is not None
    ),
}


class Situations(dict[tuple[type[Event], str], list[tuple[str, _Test]]]):
    """Those that one subject can meet, by an event's type and its topic."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)

    def __missing__(self, key: tuple[type[Event], str]) -> list[tuple[str, _Test]]:
        self[key] = [
            (name, each.happened)
            for name in self.names
            if (each := SITUATIONS[name]).on is key[0] and each.about in (None, key[1])
        ]
        return self[key]
