"""Fills orders as the price reaches them.

An order that arrives takes what the book offers up to its limit, level by level. The rest waits in
a heap, so a public trade that reaches no order costs the same however many there are. One that does
reach it fills it at its own limit, as far as that trade and the book allow, and often only in part.
"""

from collections.abc import Iterator
from decimal import Decimal
from heapq import heappop, heappush
from itertools import count
from random import Random

from orderproof.mockex.market.funds import Funds
from orderproof.mockex.market.instruments import FINEST_LOT, quantity_for, rounded_down
from orderproof.mockex.market.orders import EXACT, ZERO, Order, Terms
from orderproof.mockex.market.records import Records

_PART_FILL_CHANCE = 0.35
_LONGEST_WICK = Decimal("0.1")  # of the price
_OTHER_SIDE = {"buy": "sell", "sell": "buy"}


class _Queue:
    """Orders that wait for the price to fall to a level, or to rise to it."""

    def __init__(self, *, falling: bool) -> None:
        self._sign = -1 if falling else 1
        self._heap: list[tuple[Decimal, int, Order]] = []
        self._turns = count()
        self._places: dict[Order, int] = {}

    def __len__(self) -> int:
        return len(self._places)

    def add(self, order: Order, level: Decimal, turn: int | None = None) -> None:
        turn = self._places[order] = next(self._turns) if turn is None else turn
        heappush(self._heap, (self._sign * level, turn, order))

    def discard(self, order: Order) -> None:
        self._places.pop(order, None)

    def reached(self, price: Decimal) -> Iterator[tuple[Order, int]]:
        """Takes each out, with its turn."""
        while self._heap and self._heap[0][0] <= self._sign * price:
            _, turn, order = heappop(self._heap)
            if self._places.get(order) == turn:
                del self._places[order]
                yield order, turn


class Matcher:
    """For one symbol."""

    def __init__(self, records: Records, funds: Funds, symbol: str) -> None:
        assert records.market is not None
        self._records = records
        self._funds = funds
        self._symbol = symbol
        self._feed = records.feed(symbol)
        self._part_fill_chance = 0 if records.market.whole_fills else _PART_FILL_CHANCE
        self._chance = Random(f"{records.market.seed}/{symbol}/fills").random
        self._limits = {"buy": _Queue(falling=True), "sell": _Queue(falling=False)}
        self._stops = {True: _Queue(falling=True), False: _Queue(falling=False)}
        self.most_filled: dict[Order, Decimal] = {}  # while there is no more for it to take
        self._trailing: dict[Order, None] = {}
        self._next_in_line: dict[Order, None] = {}  # they arrive again at the next trade

    def offered(
        self, terms: Terms, trade_id: int | None = None
    ) -> Iterator[tuple[Decimal, Decimal]]:
        """The levels of the book that an order could take."""
        trade_id = self._feed.latest_id if trade_id is None else trade_id
        sign = 1 if terms.side == "buy" else -1
        for price, quantity in self._feed.tape.levels(trade_id, _OTHER_SIDE[terms.side]):
            if terms.worst_price and sign * price > sign * terms.worst_price:
                return
            yield price, quantity

    def quantity_for(self, terms: Terms, lot: Decimal | None) -> Decimal:
        """What an order's amount of money comes to, through the book."""
        total, left = ZERO, terms.amount
        for price, quantity in self.offered(terms):
            taken = min(quantity, quantity_for(left, price, lot))
            total, left = EXACT.add(total, taken), EXACT.fma(-taken, price, left)
        return total

    def is_triggered(self, terms: Terms) -> bool:
        price = self._feed.price
        is_met = price <= terms.trigger if falls(terms) else price >= terms.trigger
        return bool(terms.trigger) and is_met

    def arrive(self, order: Order, trade_id: int | None = None) -> None:
        """The order is new, or has been amended, or has stopped waiting."""
        self.leave(order)
        terms = order.terms
        self._feed.follow(self._on_trade)
        if not self._records.is_open(self._symbol):
            self._next_in_line[order] = None
        elif order.waits_for is None:
            self._take(order, trade_id)
        elif terms.trigger and not order.best_price:
            self._stops[falls(terms)].add(order, terms.trigger)
        else:
            order.best_price = order.best_price or self._feed.price
            self._trailing[order] = None

    def reach(self, order: Order) -> None:
        """Let the price touch the order's own for an instant. All on the way there trade too."""
        level = order.stop_price if order.waits_for == "trigger" else order.terms.worst_price
        is_near = abs(level / self._feed.price - 1) <= _LONGEST_WICK
        if is_near and order.waits_for in (None, "trigger") and self._records.is_open(self._symbol):
            others = (each for each in self._records.working if each.terms.symbol == self._symbol)
            self._feed.tape.reprint(level, sum((each.unfilled for each in others), ZERO))
            self._on_trade(self._feed.latest_id)

    def leave(self, order: Order) -> None:
        for queue in (*self._limits.values(), *self._stops.values()):
            queue.discard(order)
        self._trailing.pop(order, None)
        self._next_in_line.pop(order, None)

    def _take(self, order: Order, trade_id: int | None) -> None:
        records, terms = self._records, order.terms
        levels = list(self.offered(terms, trade_id))
        if terms.post_only and levels:
            records.end(order, "expired")
        if terms.time_in_force == "fok" and sum(each for _, each in levels) < order.unfilled:
            levels = []
        is_short_of_funds = False
        for price, quantity in levels:
            if not order.working:
                return
            wanted = min(quantity, self._fillable(order))
            possible = min(wanted, self._funds.affordable(terms, price, order))
            first = self._part_of(possible, terms)
            for part in (first, EXACT.subtract(possible, first)):
                if part and order.working:
                    records.fill(order, part, price, is_maker=False)
            if is_short_of_funds := possible < wanted:
                break
        if not order.working:
            return
        rests = terms.worst_price or records.rules.market_orders_rest
        if is_short_of_funds or terms.time_in_force in ("ioc", "fok") or not rests:
            records.end(order, records.rules.unfilled_ends_as)
        elif terms.worst_price:
            self._limits[terms.side].add(order, terms.worst_price)
        else:
            self._next_in_line[order] = None

    def _on_trade(self, trade_id: int) -> None:
        records, price = self._records, self._feed.tape.price(trade_id)
        if self._symbol in records.halted:
            return
        for order in list(self._next_in_line):
            if order.working:
                self.arrive(order, trade_id)
        triggered = [order for queue in self._stops.values() for order, _ in queue.reached(price)]
        for order in triggered:
            if order.terms.trail:
                order.best_price, self._trailing[order] = price, None
        triggered = [order for order in triggered if not order.terms.trail]
        for order in self._trailing:
            is_buy = order.terms.side == "buy"
            order.best_price = (min if is_buy else max)(order.best_price, price)
            if price >= order.stop_price if is_buy else price <= order.stop_price:
                triggered.append(order)
        for order in triggered:
            if order.working:
                records.trigger(order)
                self.arrive(order, trade_id)
        for queue in self._limits.values():
            self._fill_resting(queue, trade_id, price)
        if not records.working_count(self._symbol):
            self._feed.unfollow(self._on_trade)

    def _fill_resting(self, queue: _Queue, trade_id: int, price: Decimal) -> None:
        used, again = ZERO, []
        for order, turn in queue.reached(price):
            depth = sum(each for _, each in self.offered(order.terms, trade_id))
            room = self._feed.tape.trade(trade_id).quantity + depth - used
            if room > 0 and self._fillable(order):
                part = self._part_of(min(room, self._fillable(order)), order.terms)
                self._records.fill(order, part, order.terms.worst_price, is_maker=True)
                used += part
            again.append((order, turn))
            if room <= 0:
                break
        for order, turn in again:
            if order.working:
                queue.add(order, order.terms.worst_price, turn)

    def _fillable(self, order: Order) -> Decimal:
        if order not in self.most_filled:
            return order.unfilled
        return max(ZERO, min(order.unfilled, self.most_filled[order] - order.filled))

    def _part_of(self, quantity: Decimal, terms: Terms) -> Decimal:
        if self._chance() >= self._part_fill_chance:
            return quantity
        share = Decimal(int(10 + 80 * self._chance())).scaleb(-2)
        lot = self._records.instrument(terms.symbol).lot or FINEST_LOT
        return rounded_down(EXACT.multiply(quantity, share), lot) or quantity


def falls(terms: Terms) -> bool:
    return (terms.side == "sell") != terms.takes_profit
