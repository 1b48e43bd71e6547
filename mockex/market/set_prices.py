"""Fills orders at a price that stands still until it is set anew.

The book is as deep as any order, and has no spread. A limit order at the very price rests there.
"""

from collections.abc import Iterator
from decimal import Decimal

from orderproof.mockex.market.funds import Funds
from orderproof.mockex.market.instruments import rounded_down
from orderproof.mockex.market.matching import falls
from orderproof.mockex.market.orders import Order, Terms
from orderproof.mockex.market.records import Records

_ANY_AMOUNT = Decimal("Infinity")
_LONGEST_REACH = Decimal("0.15")  # of the price


class SetMatcher:
    """For one symbol."""

    def __init__(self, records: Records, funds: Funds, symbol: str) -> None:
        self._records = records
        self._funds = funds
        self._symbol = symbol
        self._orders: dict[Order, None] = {}  # that have arrived, oldest first
        self._opening_price: Decimal | None = None  # while the market is closed, and awaited

    def offered(self, terms: Terms) -> Iterator[tuple[Decimal, Decimal]]:
        price, limit = self._records.price(self._symbol), terms.worst_price
        if not limit or (price < limit if terms.side == "buy" else price > limit):
            yield price, _ANY_AMOUNT

    def is_triggered(self, terms: Terms) -> bool:
        price = self._records.price(self._symbol)
        return price <= terms.trigger if falls(terms) else price >= terms.trigger

    def arrive(self, order: Order) -> None:
        self._orders[order] = None
        if self._records.is_open(self._symbol):
            self._try(order, is_resting=False)
        else:
            self._await_the_opening(self._opening_price or self._records.price(self._symbol))

    def leave(self, order: Order) -> None:
        self._orders.pop(order, None)

    def reach(self, order: Order) -> None:
        """Take the price to the order's own, if that is near."""
        level, price = _level(order), self._records.price(self._symbol)
        if order in self._orders and abs(level / price - 1) <= _LONGEST_REACH:
            self.move_to(level, gaps=False)

    def move_to(self, price: Decimal, *, gaps: bool) -> None:
        """Without a gap it trades at each order's price on the way. A closed market opens there."""
        if not self._records.is_open(self._symbol):
            self._await_the_opening(price)
            return
        while not gaps and (level := self._next_level(price)):
            self._stand_at(level)
        self._stand_at(price)

    def _next_level(self, goal: Decimal) -> Decimal | None:
        now = self._records.price(self._symbol)
        ours = (each for each in self._records.working if each.terms.symbol == self._symbol)
        between = [level for level in map(_level, ours) if min(now, goal) < level < max(now, goal)]
        return min(between, key=lambda level: abs(level - now), default=None)

    def _stand_at(self, price: Decimal) -> None:
        self._records.note_price(self._symbol, price)
        for order in list(self._orders):
            self._try(order, is_resting=True)

    def _try(self, order: Order, *, is_resting: bool) -> None:
        records = self._records
        if order.working and order.waits_for == "trigger" and self.is_triggered(order.terms):
            records.trigger(order)
            is_resting = False
        if not order.working or order.waits_for:
            return
        terms = order.terms
        best = next(self.offered(terms), None)
        if best and not (terms.post_only and not is_resting):
            price = terms.worst_price if is_resting and terms.worst_price else best[0]
            lot = records.instrument(self._symbol).lot_for(terms)
            possible = rounded_down(self._funds.affordable(terms, price, order), lot)
            if quantity := min(order.unfilled, possible):
                records.fill(order, quantity, price, is_maker=is_resting)
        if best or terms.time_in_force in ("ioc", "fok"):
            records.end_if_working(order, records.rules.unfilled_ends_as)

    def _await_the_opening(self, price: Decimal) -> None:
        if self._opening_price is None:
            clock, hours = self._records.clock, self._records.instrument(self._symbol).hours
            clock.call_later(hours.next_open(clock.now()) - clock.now(), self._open)
        self._opening_price = price

    def _open(self) -> None:
        price, self._opening_price = self._opening_price, None
        assert price is not None
        self._stand_at(price)


def _level(order: Order) -> Decimal:
    """The price at which something next happens to it."""
    is_waiting = order.waits_for is not None and order.terms.is_stop
    return order.terms.trigger if is_waiting else order.terms.worst_price
