"""Reconciliation, contradictions and cancels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.models.history import Action, Call, Healed, Returned
from orderproof.models.invariants.beliefs import beyond_reach
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import DAY_SECONDS, RequestRecord, Shown

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("clean-means-clean", on=Returned, about=("reconcile",))
def clean_means_clean(world: World, returned: Returned) -> None:
    action = returned.action
    if action.error is not None or not action.result.clean:
        return
    assert _listed_every_page(action), "a reconciliation was clean without listing every page"
    shown = {report.client_id: report for call in action.calls for report in call.reports}
    missed = [record for call in action.calls for record in call.missed]
    for record in action.due:
        was_read = record.client_id in shown or record in missed
        # While it waited for a lock, another caller may have taken the last look.
        is_over = record.was_not_placed and record.last_miss_begun > record.first_at + DAY_SECONDS
        assert was_read or record.told_ended or record.stranded or is_over, (
            f"a reconciliation was clean without a successful read of request {record.id!r}"
        )
    for trouble in world.gate.troubles():
        if isinstance(trouble, RequestRecord):
            assert trouble not in action.troubles, (
                f"a reconciliation was clean while the fate of request {trouble.id!r} was unknown"
            )
        elif isinstance(trouble, Shown):
            assert trouble not in action.troubles and trouble.receiver is not action, (
                f"a reconciliation was clean although the venue had shown {trouble.what}"
            )
    for record in action.due if world.config.on_late_arrival == "cancel" else ():
        assert not (record.was_not_placed and record.client_id in shown) or record.told_ended, (
            f"a reconciliation was clean while request {record.id!r}, a late arrival, still worked"
        )


@holds("contradictions-stop-trading", on=Returned)
def contradictions_are_alerted(world: World, returned: Returned) -> None:
    ledger, action = world.ledger, returned.action
    if action.goes_on:  # alerts are handed over when the whole call returns
        return
    parts = action, action.began_as or action
    for client_id, shown in ledger.orphans.items():
        assert shown.receiver not in parts or ("orphan", client_id) in ledger.alerted, (
            f"no alert was raised for {shown.what}"
        )
    for record in ledger.requests.values():
        if record.contradiction and record.contradiction.receiver in parts:
            alerts = {("mismatch", record.client_id), ("missing", record.client_id)}
            assert alerts & ledger.alerted, f"no alert was raised for {record.contradiction.what}"


@holds("cancels-complete", on=Healed)
def cancels_complete(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        late = record.was_not_placed and world.config.on_late_arrival == "cancel"
        if (late or (record.cancel_accepted and not record.was_not_placed)) and not beyond_reach(
            record
        ):
            why = "its cancel was accepted" if record.cancel_accepted else "it arrived late"
            assert not any(order.working for order in record.orders), (
                f"request {record.id!r} still works at the exchange, although {why}"
            )


@holds("cancels-complete", on=Returned, about=("cancel", "halt"))
def cancels_go_out_whatever_the_disk_does(world: World, returned: Returned) -> None:
    action = returned.action
    if world.gate.may_have_given_up(action):
        return
    tried = [call.request for call in action.calls if call.operation.kind == "cancel"]
    for record in action.due:
        assert record in tried or record.told_ended or record.distorted, (
            f"{action.kind} returned without trying to cancel request {record.id!r}"
        )


@holds("cancels-complete", on=Returned, about=("poll", "reconcile"))
def the_cancel_of_a_disputed_order_is_pursued(world: World, returned: Returned) -> None:
    action = returned.action
    for record in action.due if action.calm and action.informed else ():
        stored = record.stored
        is_disputed = stored is not None and stored.dispute in ("mismatch", "missing")
        if stored and is_disputed and stored.cancel_wanted and stored.venue_order_id:
            tried = any(call.operation.kind == "cancel" for call in action.calls)
            assert tried or record.told_ended or world.gate.may_have_given_up(action), (
                f"request {record.id!r} is to be canceled, and a {action.kind} only read it"
            )


@holds("no-unasked-cancels", on=Call, about=("cancel",))
def no_unasked_cancels(world: World, call: Call) -> None:
    if not world.gate.switch_was_seen_on:
        record = call.request
        if record is None or record.inherited:
            asked = record is not None or (
                world.ledger.adopts and world.config.on_restart == "cancel"
            )
        else:
            late = record.was_not_placed or record.may_be_settled
            asked = record.cancel_asked or (late and world.config.on_late_arrival == "cancel")
        assert asked, f"order {call.operation.order_id} was canceled, and nobody had asked for that"


def _listed_every_page(action: Action) -> bool:
    listings = [
        call
        for call in action.calls
        if call.operation.kind == "listing"
        and call.outcome != "expired"
        and not call.asks_for_history
    ]
    if not listings:
        return any(call.operation.whole_book and call.outcome == "found" for call in action.calls)
    last = listings[-1].answer
    return (
        all(call.outcome == "found" for call in listings) and last is not None and not last.cursor
    )
