"""Pursues the wish to cancel until the order has ended, whatever the disk does."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from orderproof.gateway.book import Book
from orderproof.gateway.client import Client
from orderproof.gateway.order import Order
from orderproof.gateway.ports import Lock
from orderproof.gateway.reading import Reader
from orderproof.gateway.states import LIVE
from orderproof.gateway.venues.base import Outcome, Venue


@dataclass(frozen=True)
class Canceler:
    venue: Venue
    client: Client
    reader: Reader
    book: Book
    lock: Lock

    def wish(self, orders: Iterable[Order]) -> None:
        with self.lock:
            for order in [self.book.current(order) for order in orders]:
                if order.state in LIVE:
                    self.book.learn(replace(order, cancel_wanted=True))
            self.book.try_save()

    def cancel_everything(self, give_up_at: float) -> None:
        self.wish(self.book.unfinished.values())
        self.pursue_all(give_up_at)
        self.cancel_orphans(give_up_at)

    def cancel_orphans(self, give_up_at: float) -> None:
        for client_order_id, venue_order_id in self.book.account.orphans.items():
            self._cancel(client_order_id, venue_order_id, give_up_at)

    def pursue_all(self, give_up_at: float) -> None:
        with self.lock:
            wanted = [order for order in self.book.unfinished.values() if order.cancel_wanted]
        for order in wanted:
            self.pursue(order, give_up_at)

    def find(self, order: Order, give_up_at: float) -> None:
        """Look for an order of unknown fate, since a cancel needs the venue's order ID."""
        with self.lock:
            order = self.book.current(order)
            unfound = order.state in LIVE and order.venue_order_id is None
            if not unfound or self.book.watches[order.request_id].sending:
                return
        self.reader.look_up(order, give_up_at)

    def pursue(self, order: Order, give_up_at: float) -> None:
        with self.lock:
            order = self.book.current(order)
        if not order.cancel_wanted or order.state not in LIVE or order.venue_order_id is None:
            return
        if (
            self._cancel(order.client_order_id, order.venue_order_id, give_up_at)
            is not Outcome.FOUND
        ):
            self.reader.look_up(order, give_up_at)

    def _cancel(self, client_order_id: str, venue_order_id: str, give_up_at: float) -> Outcome:
        request = self.venue.cancel(venue_order_id)
        answer = self.client.call(request, self.venue.read_cancel, give_up_at)
        return self.reader.take("cancel", answer, client_order_id).outcome
