"""Pursues the wish to cancel until the order has ended, whatever the disk does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from orderproof.gateway.calls.client import HELD_BACK, Client
from orderproof.gateway.orders.sending import LOOKUP_DELAYS_SECONDS
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.account_check import AccountCheck
from orderproof.gateway.reads.reading import Reader, Sought
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.order import Order, Orphan
from orderproof.gateway.venues.base import Answer, Outcome, Venue

# Once the venue has the cancel, asking again is only a safeguard.
FIRST_REPEAT_SECONDS = 4
LONGEST_REPEAT_SECONDS = 30
PENDING_SECONDS = 60  # after which a person is told
_ROUNDS = 3  # of one pursuit, since each read may show the order under a new ID


@dataclass
class Canceler:
    venue: Venue
    client: Client
    reader: Reader
    account: AccountCheck
    book: Book
    switch: Switch
    log: Log
    clock: Clock
    lock: Lock
    foreign_due_at: float = 0.0

    def wish(self, orders: Iterable[Order]) -> list[Order]:
        """Returns those that may still work."""
        with self.lock:
            live = self.live(orders)
            for order in live:
                if not order.cancel_wanted:
                    self.book.learn(replace(order, cancel_wanted=True))
                    self.book.watches[order.request_id].disputed_since = None  # it must not rest
            self.book.try_save()
        return live

    def wish_entries(self, orders: Iterable[Order]) -> list[Order]:
        """What a halt cancels: all but the exits, and the adopted stops that may prove to be."""
        with self.lock:
            entries = [order for order in orders if not order.reduce_only]
            return self.wish([order for order in entries if not self._may_guard(order)])

    def _may_guard(self, order: Order) -> bool:
        is_weighed = order.client_order_id in self.book.weighed
        return order.is_adopted and order.stop_price is not None and not is_weighed

    def cancel_foreign(self, give_up_at: float) -> None:
        """Every order on the account that is not ours, until a listing shows none."""
        if not self.book.account.cancels_foreign or not self.account.may_read(give_up_at):
            return
        if self.clock.monotonic() < self.foreign_due_at:
            return
        if (listed := self.reader.list_working(give_up_at)) is None:
            return
        with self.lock:
            foreign = self.reader.foreign(listed)
            if not foreign:
                self.book.update(replace(self.book.account, cancels_foreign=False))
                self.book.try_save()
        self.foreign_due_at = self.clock.monotonic() + FIRST_REPEAT_SECONDS * bool(foreign)
        for each in foreign:
            stranger = Orphan(each.client_order_id, each.venue_order_id, each.symbol, 0.0)
            self._cancel(stranger, give_up_at, despite_firewall=False)

    def cancel_now(self, orders: Iterable[Order], give_up_at: float) -> None:
        """Those that the venue's order ID is known for go first; the others are looked for."""
        live = self.wish(orders)
        with self.lock:
            for order in live:
                if watch := self.book.watches.get(order.request_id):
                    watch.next_cancel_at, watch.tried_firewall = 0.0, False
        self.pursue(live, give_up_at)
        with self.lock:
            unfound = [
                order
                for order in self.live(live)
                if not order.cancel_targets and not self.book.watches[order.request_id].sending
            ]
        self.reader.look_up(unfound, give_up_at)
        self.pursue(unfound, give_up_at)

    def end(self, orders: Sequence[Order], give_up_at: float) -> list[Order]:
        """Cancel, and wait a little for the final totals. Returns the orders as they then are."""
        self.cancel_now(orders, give_up_at)
        for delay in LOOKUP_DELAYS_SECONDS:
            with self.lock:
                left = [
                    order
                    for order in map(self.book.current, orders)
                    if not (order.has_ended or self.book.watches[order.request_id].sending)
                ]
            if not left:
                break
            if delay:
                self.clock.sleep(delay)
            self.reader.look_up(left, give_up_at)
            self.pursue(left, give_up_at)
        with self.lock:
            return list(map(self.book.current, orders))

    def heed_switch(self) -> None:
        """Called between the calls of a long read. A switch that is newly on is acted on now."""
        if not self.switch.is_on() or self.switch.is_heeded:
            return
        self.switch.is_heeded, now = True, self.clock.monotonic()
        self.pursue(self.wish_entries(self.book.unfinished.values()), now)
        self.cancel_orphans(now)

    def pursue(self, orders: Sequence[Order], give_up_at: float) -> None:
        """Send every cancel first, then read the orders whose end no answer showed."""
        aimed_at: set[tuple[str, str]] = set()
        for _ in range(_ROUNDS):
            wanted = self._due(orders, aimed_at) if orders else []
            if not wanted or not self.account.may_cancel(give_up_at):
                return
            self.reader.look_up(self._unfound_legs(wanted), give_up_at)
            orders = [order for order in wanted if self._cancel_each(order, aimed_at, give_up_at)]
            self.reader.look_up(orders, give_up_at)

    def cancel_orphans(self, give_up_at: float, *, despite_firewall: bool = False) -> None:
        """Until the account has been read, one that may be a position's stop is left alone."""
        orphans = [
            orphan
            for orphan in self.book.account.orphans.values()
            if orphan.client_order_id in self.book.weighed or not orphan.may_guard
        ]
        if orphans and self.account.may_cancel(give_up_at):
            for orphan in orphans:
                self._cancel(orphan, give_up_at, despite_firewall)

    def live(self, orders: Iterable[Order]) -> list[Order]:
        with self.lock:
            return [order for order in map(self.book.current, orders) if order.may_work]

    def _unfound_legs(self, orders: Sequence[Order]) -> list[Order]:
        """A cancel ends a whole group, and may take from these the only name that we have."""
        if self.venue.names_legs or not any(order.group for order in orders):
            return []
        with self.lock:
            return [
                leg
                for order in orders
                for leg in self.book.group_of(order)
                if leg.in_doubt and leg.venue_order_id is None
            ]

    def _due(self, orders: Sequence[Order], aimed_at: set[tuple[str, str]]) -> list[Order]:
        due = []
        with self.lock:
            for order in self.live(orders):
                if order.cancel_wanted and not aimed_at.issuperset(order.cancel_targets):
                    self._alert_if_overdue(order)
                    next_at = self.book.watches[order.request_id].next_cancel_at
                    is_disputed = order.dispute in ("mismatch", "missing")  # polls let those rest
                    if aimed_at or is_disputed or self.clock.monotonic() >= next_at:
                        due.append(order)
        return due

    def _alert_if_overdue(self, order: Order) -> None:
        watch = self.book.watches[order.request_id]
        if watch.cancel_sent_at is None or watch.cancel_alerted or order.dispute:
            return
        if watch.read_at >= watch.cancel_sent_at + PENDING_SECONDS:
            watch.cancel_alerted = True
            message = f"request {order.request_id!r}: it still works, a minute after its cancel"
            self.log.alert("cancel_pending", message, order.client_order_id)

    def _cancel_each(self, order: Order, aimed_at: set[tuple[str, str]], give_up_at: float) -> bool:
        """Returns whether the order should be read."""
        watch = self.book.watches.get(order.request_id)
        if watch is None:  # it has ended meanwhile
            return False
        is_blocked = "firewall" in self.book.account.barred
        insists = is_blocked and not watch.tried_firewall and self.switch.is_on()
        watch.tried_firewall = is_blocked and (insists or watch.tried_firewall)
        is_unsure = False
        for target in order.cancel_targets:
            if target in aimed_at:
                continue
            aimed_at.add(target)
            as_shown = replace(order, venue_order_id=target[0], symbol=target[1])
            answer = self._cancel(as_shown, give_up_at, insists)
            if answer.detail == HELD_BACK:
                continue
            is_unsure |= answer.outcome is not Outcome.FOUND
            now = self.clock.monotonic()
            if answer.outcome is Outcome.ACCEPTED or watch.cancel_is_held:
                doubled = 2 * watch.cancel_backoff_seconds or FIRST_REPEAT_SECONDS
                watch.cancel_backoff_seconds = min(doubled, LONGEST_REPEAT_SECONDS)
                watch.next_cancel_at = now + watch.cancel_backoff_seconds
                watch.cancel_is_held = True
            was_heard = answer.size_bytes or watch.cancel_is_held
            if was_heard and watch.cancel_sent_at is None:
                watch.cancel_sent_at = now
        return is_unsure

    def _cancel(self, order: Sought, give_up_at: float, despite_firewall: bool) -> Answer:
        read = partial(self.venue.read_cancel, sought=order)
        call = partial(self.client.call, despite_firewall=despite_firewall)
        # If the journal lacks the venue's order ID, a restart can find it only by our own.
        # So it is with a mismatch, whose ID is a target and is not taken for the order's.
        unsaved = isinstance(order, Order) and (order.shown_as or not self.book.is_saved(order))
        if isinstance(order, Order) and order.group:  # whose other orders would get that name too
            unsaved = False
        request = self.venue.cancel_keeping_id(order) if unsaved else self.venue.cancel(order)
        answer = call(request, read, give_up_at)
        if answer.outcome is Outcome.DUPLICATE:
            answer = call(self.venue.cancel(order), read, give_up_at)
        if answer.reports and not self.account.access.is_confirmed:
            answer = Answer(Outcome.ACCEPTED, detail="account_unconfirmed")
        return self.reader.take("cancel", answer, order)
