"""The trades that the gateway lists are the exchange's, each once."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal
from functools import reduce
from typing import TYPE_CHECKING

from orderproof import gateway
from orderproof.mockex import EXACT
from orderproof.models.gate import LATE_POLL_SECONDS
from orderproof.models.history import Believed, Call, Healed, Returned
from orderproof.models.invariants.beliefs import beyond_reach
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import ZERO, rounding
from orderproof.models.ledger import LATE_WATCH_SECONDS

if TYPE_CHECKING:
    from orderproof.models.world import World

STAND_IN_SECONDS = 600


@holds("no-invented-fills", on=Believed, about=("news",))
def no_invented_trades(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is None or not stored.trades or not record.orders or record.inherited:
        return
    name, order = f"request {record.id!r}", record.orders[0]
    assert _total(stored.trades) <= max(order.filled, record.given_total), (
        f"the trades of {name} add up to {_total(stored.trades)}, of {order.filled} filled"
    )
    for trade in stored.trades:
        assert trade.quantity > 0 < trade.price, (
            f"{name} lists a trade of {trade.quantity} at {trade.price}"
        )
        assert record.distorted or trade.price == order.versions[-1].fill_price, (
            f"{name} lists a trade at {trade.price}, a price that it never traded at"
        )
        is_late = world.now + rounding(world.now) >= record.first_fill_told_at + STAND_IN_SECONDS
        assert not trade.stand_in or is_late or record.resolved, (
            f"{name} has a stand-in for trades that are not yet 10 minutes late"
        )


@holds("books-converge", on=Healed)
def trades_converge(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        if record.stored is not None and record.stored.filled and not beyond_reach(record):
            if any(order.trades_hidden for order in record.orders):
                continue
            ids = {order.id for order in record.orders}
            truth = [each.quantity for each in world.exchange.trades if each.report.order_id in ids]
            listed = [trade.quantity for trade in record.stored.trades if not trade.stand_in]
            assert sorted(listed) == sorted(truth) and len(listed) == len(record.stored.trades), (
                f"request {record.id!r} has {len(truth)} trades at the exchange, "
                f"and lists {len(listed)} with {len(record.stored.trades) - len(listed)} stand-ins"
            )


@holds("keeps-trying", on=Returned, about=("poll", "reconcile"))
def missing_trades_are_sought_and_stood_in_for(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    for record in world.requests.values():
        stored = record.stored
        if stored is None or record.told_filled != stored.filled or not record.lacks_trades:
            continue
        if record.resolved:  # perhaps by this very poll
            continue
        waited_seconds = action.at - record.filled_seen_at - rounding(action.at)
        asked = any(call.asks_for_trades_of(record) for call in action.calls)
        stood_in = _total(stored.trades) >= stored.filled
        last = record.trades_told_at
        may_rest = stood_in and (
            action.at < last + LATE_POLL_SECONDS + rounding(action.at, last)
            or last > record.first_fill_told_at + STAND_IN_SECONDS + LATE_WATCH_SECONDS
        )
        assert asked or may_rest or world.gate.may_have_given_up(action), (
            f"{action.kind} did not read the trades of request {record.id!r}"
        )
        if (
            asked
            and waited_seconds >= STAND_IN_SECONDS
            and (now := world.gateway.peek("order", record.id))
        ):
            assert _total(now.trades) >= stored.filled, (
                f"request {record.id!r} has waited 10 minutes for its trades, and has no stand-in"
            )


@holds("no-needless-calls", on=Call, about=("trades",))
def trades_are_read_only_when_a_total_grew(world: World, call: Call) -> None:
    if not call.action.informed or world.ledger.orphan_was_shown:
        return
    if not call.action.disturbed:
        assert any(record.lacks_trades for record in world.requests.values()), (
            "trades were read, though they already covered every total"
        )


@holds("no-needless-calls", on=Returned, about=("poll", "reconcile"))
def the_trades_of_a_stand_in_are_sought_slowly_and_not_for_ever(
    world: World, returned: Returned
) -> None:
    action = returned.action
    if not action.calm or not action.informed or world.ledger.orphan_was_shown:
        return
    if not any(call.operation.kind == "trades" for call in action.calls):
        return
    lacking = [record for record in world.requests.values() if record.lacks_trades]
    if len(lacking) != 1:  # one listing may serve them all
        return
    [record] = lacking
    last, stored = record.trades_known_at, record.stored
    if last is None or stored is None or _total(stored.trades) < record.told_filled:
        return
    name = f"request {record.id!r}"
    assert world.now >= last + LATE_POLL_SECONDS - 0.001, (
        f"{name} has its stand-in, and its trades were read again after {world.now - last:g} s"
    )
    assert last <= record.filled_seen_at + STAND_IN_SECONDS + LATE_WATCH_SECONDS + 0.001, (
        f"the trades of {name} are still being sought, over a day after its stand-in"
    )


def _total(trades: Iterable[gateway.Trade]) -> Decimal:
    return reduce(EXACT.add, (trade.quantity for trade in trades), ZERO)
