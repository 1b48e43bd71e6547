"""Finds the trades behind each order's total. Totals, and so positions, never wait for them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import islice

from msgspec.structs import replace

from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.corrections import Corrections
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.watch import SEARCH_SECONDS, SLOW_POLL_SECONDS
from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.order import Order, Trade
from orderproof.gateway.values.stand_ins import awaits_trades, with_total, with_trades
from orderproof.gateway.venues.base import Answer, Venue

# What is left over waits for the next poll, so that no search holds up the others' reads.
MOST_SEARCHES = 50
MOST_PAGES = 10

_Shown = dict[tuple[str, str | None], list[Trade]]  # by symbol and venue order ID


@dataclass
class TradeFinder:
    venue: Venue
    reader: Reader
    corrections: Corrections
    book: Book
    clock: Clock
    lock: Lock

    def find(self, give_up_at: float, wholly: bool) -> bool:
        """Read trades for the orders that lack some. Returns whether every read succeeded."""
        with self.lock:
            watches = self.book.watches
            lacking = [each for each in self.book.unfinished.values() if self._is_due(each)]
            lacking.sort(key=lambda each: (watches[each.request_id].trades_sought_at, each.sent_at))
        if len(lacking) > MOST_PAGES and not self.venue.lists_every_trade:
            lacking = self._find_in_bulk(lacking, give_up_at)
        if self.venue.lists_every_trade:
            groups = [sorted(lacking, key=lambda order: order.sent_at)] if lacking else []
        else:
            groups = [[order] for order in lacking[:MOST_SEARCHES]]
        read: list[bool] = []
        for group in groups:
            if read:
                self.reader.between_calls()
            read.append(self._find_for(group, give_up_at, wholly))
        return all(read)

    def _find_in_bulk(self, orders: list[Order], give_up_at: float) -> list[Order]:
        """A few pages of all the account's trades may serve many orders. Returns the rest."""
        begun, since = self.clock.time(), min(order.sent_at for order in orders)
        if (first := self.venue.trades_since(since, None)) is None:
            return orders
        shown: _Shown = defaultdict(list)
        pages = self.reader.pages(
            "trades",
            lambda cursor: self.venue.trades_since(since, cursor) or first,
            self.venue.read_trades,
            give_up_at,
        )
        for page in islice(pages, MOST_PAGES):
            self._note(page, shown)
        with self.lock:
            for order in map(self.book.current, orders):
                if trades := shown[order.symbol, order.venue_order_id]:
                    self.book.learn(with_trades(order, trades, begun))
            self.book.try_save()
            left = (self.book.unfinished.get(order.request_id) for order in orders)
            return [order for order in left if order and self._is_due(order)]

    def _is_due(self, order: Order) -> bool:
        if self.corrections.excess_has_lasted(order):
            return True
        watch = self.book.watches[order.request_id]
        is_slow_poll_due = self.clock.monotonic() >= watch.trades_sought_at + SLOW_POLL_SECONDS
        if order.chain is not None and not order.chain.counted and is_slow_poll_due:
            return True
        if order.trades_due_at is None:
            return False
        return awaits_trades(order) or is_slow_poll_due or watch.trades_cursor is not None

    def _find_for(self, orders: list[Order], give_up_at: float, wholly: bool) -> bool:
        begun, begun_monotonic = self.clock.time(), self.clock.monotonic()
        shown: _Shown = defaultdict(list)
        with self.lock:
            watches = self.book.watches
            orders = [self.book.current(each) for each in orders if each.request_id in watches]
            in_excess = {o.request_id for o in orders if self.corrections.excess_has_lasted(o)}
        if not orders:
            return True
        if in_excess or len(orders) > 1 or orders[0].chain is not None:
            complete = self._read_all(orders[0], shown, give_up_at)
        else:
            complete = self._read_enough(orders[0], shown, give_up_at)
        with self.lock:
            for order in map(self.book.current, orders):
                trades = [trade for id in _ids(order) for trade in shown[order.symbol, id]]
                order = with_trades(order, trades, begun)
                if order.chain is not None:
                    order = self._count_chain(order, begun_monotonic if complete else -math.inf)
                if complete and order.request_id in in_excess and order.has_excess_trades:
                    order = self.corrections.weigh_trades(order, trades)
                if complete and begun > (order.trades_due_at or begun) + SEARCH_SECONDS:
                    order = replace(order, trades_due_at=None)
                if not order.needs_reading:  # so only its trades can keep the gateway closed
                    failed = not complete and order.trades_due_at is not None
                    order = replace(order, unreadable=failed and (wholly or order.unreadable))
                self.book.learn(order)
                if complete and (watch := self.book.watches.get(order.request_id)):
                    watch.trades_sought_at = self.clock.monotonic()
                    self.corrections.excess_has_lasted(order)  # which starts its clock
            self.book.try_save()
        return complete

    def _read_all(self, order: Order, shown: _Shown, give_up_at: float) -> bool:
        for venue_order_id in _ids(order):
            link = replace(order, venue_order_id=venue_order_id)
            if None in self._pages(link, None, shown, give_up_at):
                return False
        return True

    def _read_enough(self, order: Order, shown: _Shown, give_up_at: float) -> bool:
        """Stop once the total is covered. A long search goes on from its place next time."""
        watch = self.book.watches.get(order.request_id)
        cursor = watch.trades_cursor if watch else None
        earlier = [] if cursor is None else [each for each in order.trades if not each.stand_in]
        pages, cursor = self._pages(order, cursor, shown, give_up_at), None
        for count, page in enumerate(pages, 1):
            if page is None:
                return False
            found = {each.id: each for each in earlier + shown[order.symbol, order.venue_order_id]}
            if reduce(EXACT.add, (each.quantity for each in found.values()), ZERO) >= order.filled:
                break
            if count == MOST_PAGES:
                cursor = page.cursor
                break
        if watch:
            watch.trades_cursor = cursor
        return True

    def _pages(
        self, order: Order, cursor: str | None, shown: _Shown, give_up_at: float
    ) -> Iterator[Answer | None]:
        request, read = partial(self.venue.trades, order), self.venue.read_trades
        for page in self.reader.pages("trades", request, read, give_up_at, cursor=cursor):
            self._note(page, shown)
            yield page

    def _note(self, page: Answer | None, shown: _Shown) -> None:
        for symbol, venue_order_id, trade in page.trades if page else ():
            at = trade.at and self.reader.client.wall_time(trade.at)
            shown[symbol, venue_order_id].append(replace(trade, at=at))

    def _count_chain(self, order: Order, read_begun: float) -> Order:
        """A chain's total is the sum of its trades, once they have all had time to show."""
        self.reader.evidence.alert_if_overfilled(order, order.traded)
        order = with_total(order, order.traded, order.average_price, self.clock.time())
        watch = self.book.watches.get(order.request_id)
        if order.chain is None or watch is None:
            return order
        grew_at = max(watch.chain_grew_at, watch.since)
        has_settled = read_begun >= grew_at + self.venue.settle_seconds
        if order.traded >= (order.filled if has_settled else order.possibly_filled):
            return replace(order, chain=replace(order.chain, counted=True))
        return order


def _ids(order: Order) -> tuple[str | None, ...]:
    return (*(order.chain.earlier_ids if order.chain else ()), order.venue_order_id)
