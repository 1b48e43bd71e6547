"""Finds the trades behind each order's total. Totals, and so positions, never wait for them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from orderproof.gateway.orders.reading import Reader
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.watch import SEARCH_SECONDS, SLOW_POLL_SECONDS
from orderproof.gateway.values.order import Order, Trade
from orderproof.gateway.values.stand_ins import awaits_trades, with_trades
from orderproof.gateway.venues.base import Venue


@dataclass
class TradeFinder:
    venue: Venue
    reader: Reader
    book: Book
    clock: Clock
    lock: Lock

    def find(self, give_up_at: float, wholly: bool) -> bool:
        """Read trades for the orders that lack some. Returns whether every read succeeded."""
        with self.lock:
            lacking = [each for each in self.book.unfinished.values() if self._is_due(each)]
        lacking.sort(key=lambda order: order.sent_at)
        groups = [lacking] if self.venue.lists_every_trade else [[order] for order in lacking]
        # In a list, so that one failure does not keep the others from being read.
        read = [self._find_for(group, give_up_at, wholly) for group in groups if group]
        return all(read)

    def _is_due(self, order: Order) -> bool:
        if order.trades_due_at is None:
            return False
        sought_at = self.book.watches[order.request_id].trades_sought_at
        return awaits_trades(order) or self.clock.monotonic() >= sought_at + SLOW_POLL_SECONDS

    def _find_for(self, orders: list[Order], give_up_at: float, wholly: bool) -> bool:
        begun = self.clock.time()
        shown: dict[tuple[str, str | None], list[Trade]] = defaultdict(list)
        request = partial(self.venue.trades, orders[0])
        complete = True
        for page in self.reader.pages("trades", request, self.venue.read_trades, give_up_at):
            complete = page is not None
            for symbol, venue_order_id, trade in page.trades if page else ():
                shown[symbol, venue_order_id].append(trade)
        with self.lock:
            for order in map(self.book.current, orders):
                order = with_trades(order, shown[order.symbol, order.venue_order_id], begun)
                if complete and begun > (order.trades_due_at or begun) + SEARCH_SECONDS:
                    order = replace(order, trades_due_at=None)
                if not order.needs_reading:  # so only its trades can keep the gateway closed
                    failed = not complete and order.trades_due_at is not None
                    order = replace(order, unreadable=failed and (wholly or order.unreadable))
                self.book.learn(order)
                if complete and (watch := self.book.watches.get(order.request_id)):
                    watch.trades_sought_at = self.clock.monotonic()
            self.book.try_save()
        return complete
