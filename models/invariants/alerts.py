"""Each alert has a cause, and each surprise has its alert."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.models.history import Alerted, Believed, Returned
from orderproof.models.invariants.registry import holds

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("alerts-are-true", on=Alerted)
def an_alert_has_a_cause(world: World, alerted: Alerted) -> None:
    alert = alerted.alert
    record = world.ledger.record_for(alert.client_order_id)
    if alert.kind == "orphan":
        cause = alert.client_order_id in world.ledger.names and (
            not record or record.inherited or record.resolved
        )
    elif alert.kind == "resolution_contradicted":
        cause = record is None or record.was_settled_wrongly
    elif alert.kind == "callback_failed":
        cause = world.config.callbacks_fail
    elif record is None or record.distorted or record.inherited or record.terms is None:
        return
    elif alert.kind == "overfill":
        cause = record.told_filled > record.terms.quantity
    elif alert.kind == "late_arrival":
        cause = record.told_of and record.may_be_settled
    else:
        cause = alert.kind not in ("mismatch", "missing")
    assert cause, f"a false alarm was raised: {alert.message}"


@holds("alerts-are-true", on=Returned)
def surprises_are_alerted(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    for report in (report for call in action.calls for report in call.reports):
        record = world.ledger.record_for(report.client_id)
        if record is None or record.stored is None or record.inherited or record.distorted:
            continue
        if record.stored.filled <= record.stored.quantity < report.filled:
            assert ("overfill", record.client_id) in world.ledger.alerted, (
                f"request {record.id!r} was overfilled, and no alert was raised"
            )
        if record.stored.state == "NOT_PLACED":
            assert ("late_arrival", record.client_id) in world.ledger.alerted, (
                f"request {record.id!r} arrived late, and no alert was raised"
            )


@holds("alerts-are-true", on=Returned, about=("open",))
def a_restart_alerts_again_on_what_waits_for_a_person(world: World, returned: Returned) -> None:
    action, ledger = returned.action, world.ledger
    if action.error is None:
        events = world.history[action.index :]
        alerted = {event.alert.client_order_id for event in events if isinstance(event, Alerted)}
        disputed = [
            each.client_id for each in world.requests.values() if ledger.contradiction(each)
        ]
        assert alerted >= {*ledger.orphans, *disputed}, (
            "it opened with a contradiction unresolved, and raised no alert"
        )


@holds("alerts-are-true", on=Believed, about=("news",))
def a_fill_after_a_resolution_is_alerted(world: World, believed: Believed) -> None:
    record, before, stored = believed.request, believed.stored_before, believed.stored
    if not (before and stored and before.resolution and stored.resolution) or world.gate.running:
        return
    is_news = stored.filled > max(before.filled, record.given_total)
    if record.is_listened_to and is_news and before.state != "NOT_PLACED":
        assert ("resolution_contradicted", record.client_id) in world.ledger.alerted, (
            f"request {record.id!r} filled after a person had settled it, and no alert was raised"
        )


@holds("alerts-are-true", on=Returned, about=("poll", "reconcile"))
def one_miss_is_no_contradiction(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    for record in (record for call in action.calls for record in call.missed):
        if record.misses_since_a_match == 1 and record.stored and not record.stored.dispute:
            is_missing = world.gateway.peek("order", record.id).dispute == "missing"
            assert not is_missing or record.stranded or record.inherited, (
                f"request {record.id!r} is said to be missing after a single miss"
            )
