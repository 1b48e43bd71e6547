"""What Alpaca refuses beyond an instrument's rules and the account's funds. Only in a market.

Its rule against wash trades: while an order works, one on the other side of that symbol is refused
if the two could meet. A market order or a plain stop could meet any. Brackets, OCO and trailing
stops are exempt. So a stop to sell is refused beside a bid, and a bid beside such a stop.
"""

from decimal import Decimal

from orderproof.mockex.dialects.alpaca.wording import is_held
from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Order, Terms

_CENT = Decimal("0.01")


def refusal(exchange: Exchange, operation: Operation, terms: Terms) -> Answer | None:
    old = exchange.get(operation.ends[0]) if operation.ends else None
    if old is not None and is_queued(exchange, old) and not is_held(old.versions[-1]):
        return _refused("kind", "cannot replace order in accepted status")
    is_fraction = terms.side == "sell" and terms.quantity % 1 and "/" not in terms.symbol
    if is_fraction and exchange.funds.closable(terms) < terms.quantity:
        return _refused("short_fraction", "fractional orders cannot be sold short")
    if operation.link:
        return _misplaced_stop(exchange, operation, terms)
    if terms.trail or (old is not None and old.group):
        return None
    for other in exchange.working:
        if not (other.group or other.terms.trail) and _could_meet(terms, other.terms):
            return _refused("wash_trade", f"opposite side order {other.id} exists")
    return None


def is_queued(exchange: Exchange, order: Order) -> bool:
    """It was placed outside the market's hours, and waits for the opening."""
    hours, made_at = exchange.instrument(order.terms.symbol).hours, order.versions[0].at
    return not hours.is_open(made_at) and exchange.clock.now() < hours.next_open(made_at)


def _could_meet(one: Terms, other: Terms) -> bool:
    if one.symbol != other.symbol or one.side == other.side:
        return False
    buy, sell = (one, other) if one.side == "buy" else (other, one)
    return not (buy.limit and sell.limit) or buy.limit >= sell.limit


def _misplaced_stop(exchange: Exchange, operation: Operation, first: Terms) -> Answer | None:
    """A group's stop must lie a cent short of the market's price, and of its entry's limit."""
    for stop in (leg.terms for leg in operation.legs if leg.terms.is_stop):
        sign = 1 if stop.side == "sell" else -1
        for base in filter(None, (exchange.price(first.symbol), first.limit)):
            if (base - stop.trigger) * sign < _CENT:
                return _refused("stop_loss", f"base_price is {base:f}")
    return None


def _refused(rule: str, message: str) -> Answer:
    return Answer("refused", message=message, detail=rule)
