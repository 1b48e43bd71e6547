"""Pursues the wish to cancel until the order has ended, whatever the disk does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from orderproof.gateway.calls.client import HELD_BACK, Client
from orderproof.gateway.orders.reading import Reader, Sought
from orderproof.gateway.ports import Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.states import LIVE
from orderproof.gateway.venues.base import Answer, Outcome, Venue


@dataclass
class Canceler:
    venue: Venue
    client: Client
    reader: Reader
    book: Book
    lock: Lock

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

    def cancel_now(self, orders: Iterable[Order], give_up_at: float) -> None:
        """Those that the venue's order ID is known for go first; the others are looked for."""
        live = self.wish(orders)
        self.pursue(live, give_up_at)
        with self.lock:
            unfound = [
                order
                for order in self.live(live)
                if order.venue_order_id is None and not self.book.watches[order.request_id].sending
            ]
        self.reader.look_up(unfound, give_up_at)
        self.pursue(unfound, give_up_at)

    def pursue(self, orders: Sequence[Order], give_up_at: float) -> None:
        """Send every cancel first, then read the orders whose end no answer showed."""
        if not orders:
            return
        wanted = [each for each in self.live(orders) if each.cancel_wanted and each.venue_order_id]
        unsure = []
        for order in wanted:
            answer = self._cancel(order, give_up_at)
            if answer.outcome is not Outcome.FOUND and answer.detail != HELD_BACK:
                unsure.append(order)
        self.reader.look_up(unsure, give_up_at)

    def cancel_orphans(self, give_up_at: float) -> None:
        for orphan in list(self.book.account.orphans.values()):
            self._cancel(orphan, give_up_at)

    def live(self, orders: Iterable[Order]) -> list[Order]:
        with self.lock:
            return [order for order in map(self.book.current, orders) if order.state in LIVE]

    def _cancel(self, order: Sought, give_up_at: float) -> Answer:
        read = partial(self.venue.read_cancel, sought=order)
        # If the journal lacks the venue's order ID, a restart can find it only by our own.
        unsaved = isinstance(order, Order) and not self.book.is_saved(order)
        request = self.venue.cancel_keeping_id(order) if unsaved else self.venue.cancel(order)
        answer = self.client.call(request, read, give_up_at)
        if answer.outcome is Outcome.DUPLICATE:
            answer = self.client.call(self.venue.cancel(order), read, give_up_at)
        return self.reader.take("cancel", answer, order)
