"""Notices when a venue takes a fill back, or shows more trades than its own total.

Either looks just like a stale read, until it has outlasted the settle time. Even then the booked
total stays, and `corrected_to` holds the venue's figure for a person to accept.
"""

from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.ports import Clock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.order import Order, Trade


@dataclass
class Corrections:
    """Call with the lock held, and save the book afterwards."""

    book: Book
    log: Log
    clock: Clock
    settle_seconds: float

    def weigh_total(self, order: Order, shown: Decimal, read_begun: float) -> None:
        """`order` is as booked, after a read that showed this total."""
        if shown >= order.filled or (order.chain is not None and order.chain.earlier_filled):
            if watch := self.book.watches.get(order.request_id):
                watch.lower_since = None
            is_overtaken = order.corrected_to is not None and order.corrected_to < shown
            if order.recheck or is_overtaken:
                corrected_to = None if is_overtaken else order.corrected_to
                self.book.learn(replace(order, recheck=False, corrected_to=corrected_to))
            return
        if shown == order.corrected_to:
            self.book.learn(replace(order, recheck=False))
            return
        self.book.learn(order := replace(order, recheck=order.final))  # or nothing would read it
        watch = self.book.watches[order.request_id]
        if watch.lower_since is None:
            watch.lower_since = self.clock.monotonic()
        elif read_begun >= watch.lower_since + self.settle_seconds:
            watch.lower_since = None
            if order.corrected_to is None:
                self._alert(order, f"the venue has lowered its total to {shown}")
            self.book.learn(replace(order, recheck=False, corrected_to=shown))

    def excess_has_lasted(self, order: Order) -> bool:
        """Whether its total has had time to catch up with its trades, and has been read since."""
        watch = self.book.watches[order.request_id]
        if not order.has_excess_trades:
            watch.excess_since = None
            return False
        if watch.excess_since is None:
            watch.excess_since = self.clock.monotonic()
        read_at = self.clock.monotonic() if order.final else watch.read_at
        return read_at >= watch.excess_since + self.settle_seconds

    def weigh_trades(self, order: Order, shown: list[Trade]) -> Order:
        """`shown` are all that the venue now has of an order whose excess has lasted."""
        current = replace(order, trades=tuple({trade.id: trade for trade in shown}.values()))
        if current.traded == order.filled:
            why = f"request {order.request_id!r}: the venue has reissued trades; the total stands"
            self.log.alert("corrected", why, order.client_order_id)
            return current
        order = current if current.traded > order.filled else order
        self._alert(order, f"the venue's trades come to {order.traded}")
        return replace(order, corrected_to=order.traded)

    def _alert(self, order: Order, what: str) -> None:
        message = f"request {order.request_id!r}: {order.filled} is booked, and {what}"
        self.log.alert("corrected", f"{message}; resolve it with its total", order.client_order_id)
