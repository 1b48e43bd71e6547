"""A person's word takes effect if it is right, and never hides what the venue shows."""

from __future__ import annotations

from decimal import Decimal
from functools import reduce
from typing import TYPE_CHECKING

from orderproof import gateway
from orderproof.mockex import EXACT
from orderproof.models.history import (
    Alerted,
    Believed,
    Healed,
    Resolved,
    Returned,
)
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import ZERO
from orderproof.models.ledger import LATE_WATCH_SECONDS
from orderproof.models.person import REASON

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("resolutions-hold", on=Returned, about=("reconcile",))
def what_cannot_be_read_can_be_settled_and_nothing_else(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    all_read = all(call.outcome in ("found", "missing") for call in action.calls)
    for record in world.requests.values():
        if record.stored is None or record.distorted or record.inherited or not record.placements:
            continue
        reads = [call for call in action.calls if call.request is record]
        is_unread = [call.outcome for call in reads] == ["unclear"] and not any(
            report.client_id == record.client_id for call in action.calls for report in call.reports
        )
        if is_unread and reads[0].operation.kind == "status":
            assert world.gateway.peek("order", record.id).unreadable, (
                f"request {record.id!r} cannot be read, and nobody could settle it"
            )
        elif action.result.clean and all_read and record.lacks_trades:
            assert not world.gateway.peek("order", record.id).unreadable, (
                f"request {record.id!r} was read, and is listed as unreadable"
            )


@holds("resolutions-hold", on=Returned, about=("reconcile",))
def an_ended_order_whose_trades_cannot_be_read_can_be_settled(
    world: World, returned: Returned
) -> None:
    action = returned.action
    failed = [call for call in action.calls if call.outcome == "unclear"]
    for record in world.requests.values() if failed and action.calm else ():
        has_failed = any(call.asks_for_trades_of(record) for call in failed)
        if has_failed and not record.distorted and not record.inherited:
            order = world.gateway.peek("order", record.id)
            if order and not order.needs_reading and _traded(order) < order.filled:
                assert order.unreadable, (
                    f"request {record.id!r} has unreadable trades, and nobody could settle it"
                )


@holds("resolutions-hold", on=Returned, about=("poll",))
def one_failed_poll_leaves_nothing_to_a_person(world: World, returned: Returned) -> None:
    action = returned.action
    for record in action.due if action.calm and action.informed and not action.result else ():
        if record.stored and not record.stored.unreadable:
            assert not world.gateway.peek("order", record.id).unreadable, (
                f"request {record.id!r} is listed as unreadable, and only a poll has failed"
            )


@holds("resolutions-hold", on=Returned, about=("poll", "reconcile"))
def a_settled_order_is_judged_by_its_reads(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    latest = {report.client_id: report for call in action.calls for report in call.reports}
    for client_id, report in latest.items():
        record = world.ledger.record_for(client_id)
        if not record or not record.stored or not record.stored.resolution or record.inherited:
            continue
        if record.stored.state == "NOT_PLACED":  # which makes it a late arrival
            continue
        if any(order.renamed_to and order.id != report.order_id for order in record.orders):
            continue  # under another name and another ID, it is no order that the subject knows
        if not report.working:
            assert world.gateway.peek("order", record.id).final, (
                f"request {record.id!r} was settled and read as ended, and is still not final"
            )
            # A command file may have raised the total in this very poll, before the read.
            totals = record.stored.filled, max(record.stored.filled, record.given_total)
            is_contradicted = not record.stored.final and report.filled not in totals
            alerted = ("resolution_contradicted", client_id) in world.ledger.alerted
            assert alerted or not is_contradicted, (
                f"request {record.id!r} was settled with {record.stored.filled} filled and read "
                f"with {report.filled}, and no alert was raised"
            )
        elif record.is_settled_too_soon:
            orphans = world.gateway.peek("status").orphans
            assert any(each.client_order_id == client_id for each in orphans), (
                f"request {record.id!r} was settled and read as working, and trading goes on"
            )


@holds("log-is-complete", on=Resolved)
def a_resolution_is_logged_with_its_reason(world: World, resolved: Resolved) -> None:
    assert not resolved.is_right or REASON.encode() in resolved.logged, (
        "a person's resolution was taken, and the log lacks their reason"
    )


@holds("resolutions-hold", on=Healed)
def a_total_that_a_person_got_wrong_is_still_found(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        if not record.stored or not record.stored.resolution or not record.orders:
            continue
        order, is_long_ago = record.orders[0], world.now > record.resolved_at + LATE_WATCH_SECONDS
        if not (order.hidden or order.renamed_to or record.day_has_ended or is_long_ago):
            assert order.filled <= record.stored.filled <= max(order.filled, record.given_total), (
                f"request {record.id!r} was settled with {record.stored.filled} filled, "
                f"and any read would show {order.filled}"
            )


@holds("resolutions-hold", on=Resolved)
def a_resolution_is_taken_or_refused_for_cause(world: World, resolved: Resolved) -> None:
    action, status, record = resolved.action, resolved.status, resolved.request
    assert action is not None and status is not None
    if action.kind == "resolve" and resolved.is_right is not None:
        assert (action.error is None) == resolved.is_right, (
            f"a right resolution was refused: {action.error}"
            if resolved.is_right
            else "a resolution was taken that goes against what the gateway knows"
        )
    elif resolved.is_right is False:
        alerts = [
            each.alert.kind for each in world.history[action.index :] if type(each) is Alerted
        ]
        assert "command_refused" in alerts, "a wrong command was not refused with an alert"
    if not resolved.is_right:
        return
    if resolved.what == "lift_cooldown":
        assert not status.cooldown_seconds, "the cooldown was lifted, and still binds"
    elif resolved.what == "accept":
        assert all(each.client_order_id != resolved.orphan for each in status.orphans), (
            "an orphan was accepted, and still closes the gateway"
        )
        booked = world.gateway.peek("order", resolved.orphan or "")
        known = world.ledger.known_orphan_fills.get(resolved.orphan or "", 0)
        assert booked and booked.acknowledged, "an orphan was accepted, and is not booked as held"
        assert booked.filled >= known and (booked.state != "OPEN" or not booked.filled), (
            f"an orphan with {known} filled was accepted, and is not booked as such"
        )
    elif record is not None and record.stored is not None and not record.stored.late:
        assert not record.stored.in_doubt, f"request {record.id!r} was settled, and is in doubt"
        is_whole = record.stored.filled >= record.stored.quantity
        # A correction raises the total, and leaves the state that the first word gave.
        is_by_this_word = record.stored.reason == "resolved" and not record.was_settled_wrongly
        assert not is_by_this_word or (record.stored.state == "FILLED") == is_whole, (
            f"request {record.id!r} is {record.stored.state} with {record.stored.filled} filled"
        )
        truth = record.orders[0].filled if record.orders else 0
        assert truth <= record.stored.filled <= max(truth, record.given_total), (
            f"request {record.id!r} was settled with {truth} filled, and has {record.stored.filled}"
        )


@holds("resolutions-hold", on=Believed, about=("news",))
def no_known_fill_goes_uncounted(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is not None and stored.resolution is not None:
        traded = _traded(stored)
        assert stored.filled == traded, (
            f"request {record.id!r} was settled with {stored.filled} filled, and trades of {traded}"
        )
        assert stored.filled >= record.known_disputed_filled, (
            f"request {record.id!r} was settled with {stored.filled} filled, though the venue "
            f"had shown {record.known_disputed_filled}"
        )


def _traded(order: gateway.Order) -> Decimal:
    return reduce(EXACT.add, (trade.quantity for trade in order.trades), ZERO)
