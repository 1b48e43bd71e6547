"""Keeps an order's trades equal to its total, with a stand-in for those that do not come."""

from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.order import Order, Trade
from orderproof.gateway.values.profit import MONEY
from orderproof.gateway.values.states import State

STAND_IN_SECONDS = 600


def with_total(order: Order, filled: Decimal, average_price: Decimal | None, now: float) -> Order:
    """Book a running total, which is never lowered, and expect the trades behind it."""
    if filled <= order.filled:
        return order
    state = State.PARTIALLY_FILLED if order.state is State.OPEN else order.state
    grown = replace(order, state=state, filled=filled, average_price=average_price)
    if _total(trade for trade in order.trades if not trade.stand_in) >= filled:
        return grown  # the trades were read first
    if awaits_trades(order):  # its stand-in comes no later, and the new trades get their day
        return replace(grown, trades_due_at=max(order.trades_due_at or now, now))
    return replace(grown, trades_due_at=now + STAND_IN_SECONDS)


def awaits_trades(order: Order) -> bool:
    """Whether part of its total has neither a trade nor a stand-in."""
    return _total(order.trades) < order.filled


def without_more_trades(order: Order) -> Order:
    """Stand in for all that is lacking, and stop looking."""
    overdue = with_trades(replace(order, trades_due_at=order.sent_at), [], now=order.sent_at)
    return replace(overdue, trades_due_at=None)


def with_corrected_total(order: Order, filled: Decimal, now: float) -> Order:
    """A person's word, which alone can lower a total. The newest trades that fit are kept."""
    kept: list[Trade] = []
    for trade in reversed(order.trades):
        if not trade.stand_in and _total([trade, *kept]) <= filled:
            kept.insert(0, trade)
    due_at = now + STAND_IN_SECONDS if _total(kept) < filled else None
    order = replace(order, filled=filled, trades=tuple(kept), trades_due_at=due_at)
    return replace(order, corrected_to=None, total_confirmed=True)


def with_trades(order: Order, shown: list[Trade], now: float) -> Order:
    real = {trade.id: trade for trade in (*order.trades, *shown) if not trade.stand_in}
    lacking = EXACT.subtract(order.filled, _total(real.values()))
    if lacking <= 0:
        if real and not (lacking or order.average_price):  # the report gave none
            value = reduce(MONEY.add, (MONEY.multiply(e.quantity, e.price) for e in real.values()))
            order = replace(order, average_price=MONEY.divide(value, order.filled))
        return replace(order, trades=tuple(real.values()), trades_due_at=None)
    is_overdue = order.trades_due_at is not None and now >= order.trades_due_at
    stood_in = _total(trade for trade in order.trades if trade.stand_in)
    quantity = lacking if is_overdue else min(lacking, stood_in)
    price = order.average_price or order.limit_price or order.reference_price or ZERO
    stand_ins = [Trade(None, quantity, price)] if quantity else []
    return replace(order, trades=(*real.values(), *stand_ins))


def _total(trades: Iterable[Trade]) -> Decimal:
    return reduce(EXACT.add, (trade.quantity for trade in trades), ZERO)
