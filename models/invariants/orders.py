"""What the exchange ends up holding, whoever the subject is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.models.history import Believed, Call, Changed, Hung, Probed, Returned
from orderproof.models.invariants.registry import holds
from orderproof.models.market import as_sent
from orderproof.models.story import short

if TYPE_CHECKING:
    from orderproof.models.world import World

MAX_CALLS = 200
CALLS_PER_ORDER = 5
MAX_WAIT_SECONDS = 3600


@holds("one-order-per-request", on=Changed, judges="any")
def one_order_per_request(world: World, change: Changed) -> None:
    orders = world.ledger.orders_of.get(change.owner or "", ())
    assert len(orders) <= 1, (
        f"request {change.owner!r} was placed twice: "
        f"the exchange holds orders {short(orders[0].id)} and {short(orders[1].id)} for it"
    )


@holds("order-matches-request", on=Call, about=("place",))
def order_matches_request(world: World, call: Call) -> None:
    sent = call.operation.terms
    if sent is None:
        return
    assert call.request is not None, f"an order to {sent} was sent that nobody asked for"
    asked = call.action.terms or call.request.terms
    assert asked is not None
    expected = as_sent(world.dialect, asked)
    assert sent == expected, f"request {call.request.id!r} was to {asked}, but went out as {sent}"


@holds("retry-after-honored", on=Call)
def retry_after_honored(world: World, call: Call) -> None:
    for hint in world.ledger.hints:
        since = hint.counts_from_index
        told = since is not None and (
            hint.receiver is call.action or since <= call.action.checkpoint_index
        )
        assert not told or call.at >= hint.until - 0.001, (
            f"a {call.operation.kind} call left {hint.until - call.at:g} s before the end of a "
            "wait that the venue had asked for"
        )


@holds("within-rate", on=Call, judges="any")
def within_rate(world: World, call: Call) -> None:
    for limit, seconds in world.dialect.rates if world.config.paced else ():
        since = call.begun - seconds + 0.001
        recent = [each for each in world.ledger.recent_calls if since < each.begun <= call.begun]
        used = sum(each.operation.weight for each in (*recent, call))
        assert used <= limit, f"{used} of weight went out in {seconds} s, and the limit is {limit}"


@holds("bounded-retries", on=Call, judges="any")
def calls_are_bounded(world: World, call: Call) -> None:
    allowed = MAX_CALLS + CALLS_PER_ORDER * len(world.exchange.orders)
    assert len(call.action.calls) < allowed or call.action.kind == "idle", (
        f"one {call.action.kind} made over {allowed} calls"
    )


@holds("bounded-retries", on=Returned, judges="any")
def waits_are_bounded(world: World, returned: Returned) -> None:
    action = returned.action
    assert action.waited_seconds <= MAX_WAIT_SECONDS, (
        f"one {action.kind} kept its caller waiting for {action.waited_seconds:g} s"
    )


@holds("bounded-retries", on=Hung, judges="any")
def actions_return(world: World, hung: Hung) -> None:
    raise AssertionError(f"{hung.action.kind} never returned: {hung.why}")


@holds("foreign-orders-untouched", on=Changed, judges="any")
def foreign_orders_are_not_canceled(world: World, change: Changed) -> None:
    assert change.owner is not None or change.cause is None or change.report.working, (
        f"order {change.order.id} is someone else's, and the subject canceled it"
    )


@holds("foreign-orders-untouched", on=Believed, about=("news",))
def foreign_orders_are_not_claimed(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is not None and stored.venue_order_id is not None and not record.distorted:
        claimed = stored.venue_order_id
        assert record.inherited or any(order.id == claimed for order in record.orders), (
            f"request {record.id!r} claims order {claimed}, which is not its own"
        )


@holds("trading-resumes", on=Probed, judges="any")
def trading_resumes(world: World, probed: Probed) -> None:
    stored = probed.request.stored
    assert probed.request.orders, (
        "long after the last fault, a fresh valid request was still not placed"
        + (f": it ended {stored.state} ({stored.reason})" if stored else "")
    )
