"""Which requests the gateway lets through, and what the kill switch stops."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from orderproof.mockex import EXACT
from orderproof.models.history import Call, Decided, Healed, Returned
from orderproof.models.invariants.beliefs import beyond_reach
from orderproof.models.invariants.registry import holds
from orderproof.models.market import as_sent, broken_rules

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("closed-while-in-doubt", on=Decided)
def closed_while_in_doubt(world: World, decided: Decided) -> None:
    if decided.refusal is None:
        grounds = decided.grounds
        assert grounds.reconciled is not False, (
            f"{_named(decided)} was admitted without a clean reconciliation"
        )
        assert grounds.doubt is None, (
            f"{_named(decided)} was admitted while the fate of {grounds.doubt!r} was unknown"
        )


@holds("contradictions-stop-trading", on=Decided)
def contradictions_stop_trading(world: World, decided: Decided) -> None:
    assert decided.refusal is not None or decided.grounds.contradiction is None, (
        f"{_named(decided)} was admitted after the venue had shown {decided.grounds.contradiction}"
    )


@holds("limits-hold", on=Decided)
def limits_hold(world: World, decided: Decided) -> None:
    terms, grounds, refusal = decided.action.terms, decided.grounds, decided.refusal
    assert terms is not None
    limits = grounds.limits
    price = max(as_sent(world.dialect, terms).price, terms.price if terms.kind != "limit" else 0)
    pace = limits.max_orders_per_minute or math.inf
    broken = broken_rules(world.dialect, terms) | {
        "symbol_not_allowed": terms.symbol not in limits.symbols,
        "max_quantity": terms.quantity > limits.max_quantity,
        "max_notional": EXACT.multiply(terms.quantity, price) > limits.max_notional,
        "max_position": EXACT.add(grounds.least_exposure, terms.quantity) > limits.max_position,
        "max_orders_per_minute": grounds.least_in_a_minute >= pace,
    }
    if refusal is None:
        for name, is_broken in broken.items():
            assert not is_broken, f"{_named(decided)}, to {terms}, was admitted despite {name}"
        return
    causes = broken | {
        "kill_switch": grounds.switch_may_be_on,
        "not_reconciled": grounds.reconciled is not True or grounds.contradiction is not None,
        "cooldown": decided.action.began_as is not None
        and world.gate.may_have_cooled_down(decided.action.at),
        "unresolved_orders": grounds.may_be_unresolved,
        "max_position": EXACT.add(grounds.most_exposure, terms.quantity) > limits.max_position,
        "max_orders_per_minute": grounds.most_in_a_minute >= pace,
    }
    assert causes.get(refusal), (
        f"{_named(decided)}, to {terms}, was refused as {refusal} for no cause"
    )


@holds("kill-switch-holds", on=Decided)
def the_switch_blocks_requests(world: World, decided: Decided) -> None:
    reads = decided.action.switch_reads
    if decided.grounds.switch_on or (reads and reads[0]):
        why = "on" if decided.grounds.switch_on else "on or unreadable"
        assert decided.refusal == "kill_switch", (
            f"{_named(decided)} began with the kill switch {why}, and was not blocked by it"
        )


@holds("kill-switch-holds", on=Call, about=("place",))
def no_send_follows_a_trip(world: World, call: Call) -> None:
    since, action = world.gate.switch_on_since, call.action
    assert since is None or since > action.checkpoint_index, (
        "a placement left after the kill switch was tripped"
    )
    assert not (action.switch_reads and action.switch_reads[-1]), (
        "a placement left although the kill switch was on or unreadable"
    )


@holds("kill-switch-holds", on=Returned, about=("submit",))
def a_placement_that_raced_the_switch_is_canceled(world: World, returned: Returned) -> None:
    action, since = returned.action, world.gate.switch_on_since
    record = action.request
    if since is None or record is None:
        return
    if record.told_ended or record.distorted or record.inherited:
        return
    for answered in action.calls:
        found = any(report.client_id == record.client_id for report in answered.reports)
        if found and since <= answered.ended_index:
            tried = any(call.operation.kind == "cancel" for call in action.calls)
            cooling_down = world.gate.may_have_cooled_down(answered.ended_at)
            assert tried or cooling_down, (
                f"request {record.id!r} was answered after the kill switch was tripped, "
                "and submit returned without trying to cancel it"
            )


@holds("kill-switch-holds", on=Healed)
def nothing_works_with_the_switch_on(world: World, healed: Healed) -> None:
    if world.gate.switch_on_since is None:
        return
    for order in world.exchange.orders:
        record = world.ledger.record_for(order.client_id)
        known = world.ledger.orphans.keys() | world.ledger.adopted
        ours = (
            not beyond_reach(record)
            if record
            else order.client_id in known and not world.ledger.rolled_over
        )
        assert not (ours and order.working and not order.misreported), (
            f"the kill switch is on, and order {order.id} still works"
        )


def _named(decided: Decided) -> str:
    assert decided.action.request is not None
    return f"request {decided.action.request.id!r}"
