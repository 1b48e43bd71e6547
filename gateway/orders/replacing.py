"""Cancels an order, waits for its final total, and asks for the rest at a new price.

A cancel cannot be taken back. So the successor is first tried against all that could refuse it, and
if anything would, the old order is left working.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from orderproof.gateway.calls.client import Client
from orderproof.gateway.orders.admission import Admission
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.reading import Reader
from orderproof.gateway.orders.sending import LOOKUP_DELAYS_SECONDS
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import EXACT, ZERO, Amount
from orderproof.gateway.values.errors import InvalidRequest
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import Venue


@dataclass
class Replacer:
    venue: Venue
    client: Client
    admission: Admission
    canceler: Canceler
    reader: Reader
    book: Book
    clock: Clock
    lock: Lock

    def remainder(
        self, old: Order, new_id: str, price: Amount, give_up_at: float
    ) -> OrderRequest | None:
        """What to submit, which may be a repeat of a successor that is already blocked or placed.

        None if nothing is left, or if the old order's total is not yet final.
        """
        request = partial(_request, old, new_id, price)
        request(old.quantity)  # refuse a bad one before any call
        with self.lock:
            self.admission.check_may_replace(old, new_id)
            new = self.admission.stored(new_id)
        if new is not None:
            return request(new.quantity)
        if old.may_work and not old.cancel_wanted and (left := _left(old)):
            average_price = self._average_price(old, give_up_at)
            if not self.admission.would_admit(request(left), old, average_price, give_up_at):
                return request(left)
        old = self._end(old, give_up_at)
        left = _left(old)
        return request(left) if old.has_ended and left else None

    def _average_price(self, old: Order, give_up_at: float) -> Decimal | None:
        """Where the venue takes only limit prices near it."""
        rules = self.admission.rules.get(old.symbol)
        if rules is None or not rules.bands or old.kind != "limit":
            return None
        request = self.venue.average_price(old.symbol)
        answer = self.client.call(request, self.venue.read_average_price, give_up_at)
        return self.reader.take("average_price", answer).price

    def _end(self, old: Order, give_up_at: float) -> Order:
        self.canceler.cancel_now([old], give_up_at)
        for delay in LOOKUP_DELAYS_SECONDS:
            with self.lock:
                old = self.book.current(old)
                if old.has_ended or self.book.watches[old.request_id].sending:
                    break
            if delay:
                self.clock.sleep(delay)
            self.reader.look_up([old], give_up_at)
            self.canceler.pursue([old], give_up_at)
        with self.lock:
            return self.book.current(old)


def new_price(old: Order, limit_price: Amount | None, stop_price: Amount | None) -> Amount:
    """An order keeps its kind: a stop that came back as a limit could trade at once."""
    if old.kind == "market" or (old.limit_price and old.stop_price):
        raise InvalidRequest("old_id", "only a limit order or a stop order can be replaced")
    prices = {"limit_price": limit_price, "stop_price": stop_price}
    field = f"{old.kind}_price"
    price = prices.pop(field)
    for other, given in prices.items():
        if given is not None:
            raise InvalidRequest(other, f"does not fit a {old.kind} order; give {field}")
    if price is None:
        raise InvalidRequest(field, "is missing")
    return price


def _left(old: Order) -> Decimal:
    if old.state is State.FILLED:
        return ZERO
    left = EXACT.subtract(old.quantity, old.possibly_filled)
    if old.amended is not None and old.amended.quantity:  # what someone took off stays off
        filled = old.chain.last_filled if old.chain else old.filled
        left = min(left, EXACT.subtract(old.amended.quantity, filled))
    return max(left, ZERO)


def _request(old: Order, new_id: str, price: Amount, quantity: Decimal) -> OrderRequest:
    is_stop = old.kind == "stop"
    return OrderRequest(
        request_id=new_id,
        symbol=old.symbol,
        side=old.side,
        quantity=quantity,
        limit_price=None if is_stop else price,
        stop_price=price if is_stop else None,
        reference_price=(old.reference_price or old.stop_price) if is_stop else None,
        time_in_force=old.time_in_force,
    )
