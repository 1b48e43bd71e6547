"""Keeps an order's trades equal to its total, with a stand-in for those that do not come."""

from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

from msgspec.structs import replace

from orderproof.gateway.amounts import EXACT, ZERO
from orderproof.gateway.order import Order, Trade

STAND_IN_SECONDS = 600


def expecting_trades(order: Order, filled: Decimal, now: float) -> Order:
    """The total is about to grow to `filled`."""
    if _total(trade for trade in order.trades if not trade.stand_in) >= filled:
        return order  # the trades were read first
    is_waiting = order.trades_due_at is not None and _total(order.trades) < order.filled
    return order if is_waiting else replace(order, trades_due_at=now + STAND_IN_SECONDS)


def with_trades(order: Order, shown: list[Trade], now: float) -> Order:
    real = {trade.id: trade for trade in (*order.trades, *shown) if not trade.stand_in}
    lacking = EXACT.subtract(order.filled, _total(real.values()))
    if lacking <= 0:
        return replace(order, trades=tuple(real.values()), trades_due_at=None)
    is_overdue = order.trades_due_at is not None and now >= order.trades_due_at
    stood_in = _total(trade for trade in order.trades if trade.stand_in)
    quantity = lacking if is_overdue else min(lacking, stood_in)
    price = order.average_price or order.limit_price or order.reference_price or ZERO
    stand_ins = [Trade(None, quantity, price)] if quantity else []
    return replace(order, trades=(*real.values(), *stand_ins))


def _total(trades: Iterable[Trade]) -> Decimal:
    return reduce(EXACT.add, (trade.quantity for trade in trades), ZERO)
