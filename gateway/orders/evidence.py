"""Weighs what the venue says, and what it fails to say, against the book.

Pushed reports and polled ones take this one path. Nothing here raises on a venue's account.
"""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from orderproof.gateway.ports import Clock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.values.policy import Policy
from orderproof.gateway.values.stand_ins import with_total, without_more_trades
from orderproof.gateway.values.states import ENDED, State
from orderproof.gateway.venues.base import Venue

MISSES_NEEDED = 2


@dataclass
class Evidence:
    """Call with the lock held, and save the book afterwards."""

    venue: Venue
    policy: Policy
    book: Book
    identity: Identity
    log: Log
    clock: Clock
    venue_time: Callable[[], float]

    def report(self, report: Report, read_begun: float | None) -> None:
        """`read_begun` is when the call that fetched the report began; None for a push."""
        if not self.identity.is_ours(report.client_order_id):
            return
        order = self.book.find_by_client_id(report.client_order_id)
        if order is None and self.policy.on_orphan == "adopt" and report.state not in ENDED:
            order = self.book.adopt(self._as_order(report))
            self._alert(order, "adopted", "it has our prefix, and the journal never sent it")
        if order is None or not order.may_exist:
            self._orphan(report)
            return
        if order.resolution is not None and order.state in ENDED:
            self._after_resolution(order, report, read_begun)
            return
        if not order.acknowledged:
            order = self.acknowledge(order)
        difference = order.difference(report)
        if order.venue_order_id not in (None, report.venue_order_id):
            difference = "venue_order_id"
        if difference:
            order = replace(order, disputed_filled=max(order.disputed_filled, report.filled))
            self._dispute(order, "mismatch", f"the venue reports it with another {difference}")
        else:
            self._merge(order, report, read_begun)

    def acknowledge(self, order: Order) -> Order:
        """The venue holds this client order ID, so the order can never become NOT_PLACED."""
        if order.state is State.NOT_PLACED:
            order = replace(order, state=State.UNKNOWN, final=False, late=True, resolution=None)
            if self.policy.on_late_arrival == "cancel":
                order = replace(order, cancel_wanted=True)
            self._alert(order, "late_arrival", "it turned up after it was settled as absent")
        order = replace(order, acknowledged=True)
        self.book.learn(order)
        self.book.watches[order.request_id].restart(self.clock.monotonic())
        return order

    def miss(self, order: Order, read_begun: float) -> None:
        watch = self.book.watches.get(order.request_id)
        if watch is None or not self.book.current(order).needs_reading:  # it ended meanwhile
            return
        watch.misses += 1
        watch.last_miss_begun = max(watch.last_miss_begun, read_begun)
        if not watch.sending or self.book.current(order).acknowledged:
            self.judge_absence(order)

    def miss_orphan(self, sought: Orphan, read_at: float) -> None:
        name = sought.client_order_id
        known, settled = self.book.account.orphans.get(name), self.book.find_by_client_id(name)
        if not self.venue.read_covers(sought.seen_at, read_at):  # there, orders last one day
            self.book.set_orphan(name, None)
        elif known and settled and settled.may_exist:
            # It may have been shown under a wrong symbol, where no lookup would ever find it.
            self.book.set_orphan(name, replace(known, symbol=settled.symbol))

    def out_of_reach(self, order: Order) -> None:
        """The venue's reads no longer cover the day of the send, so its silence proves nothing."""
        order = self.book.current(order)
        if order.is_presumed_ended:
            self.book.learn(replace(order, final=True, unreadable=False))
        elif order.needs_reading:
            self._dispute(order, "missing", "it was sent on a day that the venue no longer shows")

    def is_absent(self, order: Order) -> bool:
        watch = self.book.watches[order.request_id]
        settled_at = watch.since + self.venue.settle_seconds
        return watch.misses >= MISSES_NEEDED and watch.last_miss_begun >= settled_at

    def judge_absence(self, order: Order) -> None:
        if not self.is_absent(order):
            return
        order = self.book.current(order)
        if order.is_presumed_ended:
            return
        if order.acknowledged:
            self._dispute(order, "missing", "the venue acknowledged it and no longer finds it")
        elif order.state is State.UNKNOWN:
            settled = replace(order, state=State.NOT_PLACED, reason="never_arrived")
            self.book.learn(replace(settled, settled_at=self.clock.time()))

    def _merge(self, order: Order, report: Report, read_begun: float | None) -> None:
        dispute = order.dispute
        watch = self.book.watches.get(order.request_id)
        if watch:
            watch.disputed_since = None
        if watch and read_begun is not None:
            watch.misses = 0
            if read_begun >= watch.disputed_at + self.venue.settle_seconds:
                dispute = None
        if report.filled > max(order.quantity, order.filled):
            self._alert(order, "overfill", f"{report.filled} filled, of {order.quantity}")
        order = with_total(order, report.filled, report.average_price, self.clock.time())
        state, reason = order.state, order.reason
        if state not in ENDED and not dispute:
            state, reason = report.state, report.reason
            if state is State.OPEN and order.filled:
                state = State.PARTIALLY_FILLED
        read_as_ended = read_begun is not None and report.state in ENDED
        self.book.learn(
            replace(
                order,
                state=state,
                reason=reason,
                venue_order_id=report.venue_order_id,
                final=order.final or (read_as_ended and not dispute),
                dispute=dispute,
                unreadable=order.unreadable and read_begun is None,
                disputed_filled=order.disputed_filled if dispute else ZERO,
            )
        )

    def _after_resolution(self, order: Order, report: Report, read_begun: float | None) -> None:
        """A person ended it, and may have been wrong. If it still works, it is as an orphan."""
        is_final = read_begun is not None and report.state in ENDED and not order.final
        if report.filled > order.filled or (is_final and report.filled < order.filled):
            why = f"it was settled with {order.filled} filled, and the venue shows {report.filled}"
            self._alert(order, "resolution_contradicted", why)
        order = replace(
            order, filled=max(order.filled, report.filled), final=order.final or is_final
        )
        self.book.learn(without_more_trades(order))
        if read_begun is not None or report.state in ENDED:
            self._orphan(report)

    def _dispute(self, order: Order, kind: str, why: str) -> None:
        disputed = replace(order, dispute=order.dispute or kind)
        if order.state not in ENDED:
            disputed = replace(disputed, state=State.UNKNOWN, reason=disputed.dispute)
        self.book.learn(disputed)
        watch = self.book.watches[order.request_id]
        watch.disputed_at = self.clock.monotonic()
        watch.disputed_since = watch.disputed_since or watch.disputed_at
        if not order.dispute:
            self._alert(order, kind, why)

    def _as_order(self, report: Report) -> Order:
        return Order(
            request_id=report.client_order_id,
            client_order_id=report.client_order_id,
            symbol=report.symbol,
            side=report.side,
            quantity=report.quantity,
            time_in_force=self.venue.default_time_in_force,
            limit_price=report.limit_price,
            stop_price=report.stop_price,
            state=State.OPEN,
            filled=report.filled,
            average_price=report.average_price,
            venue_order_id=report.venue_order_id,
            acknowledged=True,
            sent_at=self.venue_time(),
        )

    def _orphan(self, report: Report) -> None:
        name, known = report.client_order_id, self.book.account.orphans.get(report.client_order_id)
        if report.state in ENDED:
            self.book.set_orphan(name, None)
            return
        if known is None:
            known = Orphan(name, report.venue_order_id, report.symbol, self.venue_time())
            message = f"order {report.venue_order_id} has our prefix, and the journal never sent it"
            self.log.alert("orphan", message, name)
        order = known.order
        if order is None or report.filled > order.filled:
            order = replace(self._as_order(report), sent_at=known.seen_at)
        self.book.set_orphan(name, replace(known, order=order))

    def _alert(self, order: Order, kind: str, why: str) -> None:
        self.log.alert(kind, f"request {order.request_id!r}: {why}", order.client_order_id)
