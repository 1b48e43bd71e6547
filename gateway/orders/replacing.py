"""Cancels an order, waits for its final total, and asks for the rest at a new price."""

from dataclasses import dataclass
from decimal import Decimal

from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.reading import Reader
from orderproof.gateway.orders.sending import LOOKUP_DELAYS_SECONDS
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import EXACT, Amount
from orderproof.gateway.values.errors import InvalidRequest, RequestConflict
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import State


def check_may_replace(book: Book, old: Order, new_id: str) -> None:
    """One order has one replacement, as two would exceed the request. Hold the lock."""
    new = book.find(new_id)
    if new is not None and new.replaces != old.request_id:
        raise RequestConflict("request_id", f"{new_id!r} is already another request")
    earlier = book.find(old.replaced_by) if old.replaced_by not in (None, new_id) else None
    if earlier is not None and earlier.may_exist and new is None:
        raise RequestConflict(
            "request_id", f"{old.request_id!r} was already replaced by {earlier.request_id!r}"
        )


@dataclass
class Replacer:
    canceler: Canceler
    reader: Reader
    book: Book
    clock: Clock
    lock: Lock

    def remainder(
        self, old: Order, new_id: str, limit_price: Amount, give_up_at: float
    ) -> OrderRequest | None:
        """None if nothing is left, or if the old order's total is not yet final."""
        if limit_price is None:
            raise InvalidRequest("limit_price", "is missing")
        _request(old, new_id, old.quantity, limit_price)  # refuse a bad one before any cancel
        with self.lock:
            check_may_replace(self.book, old, new_id)
            new = self.book.find(new_id)
        if new is not None:
            return _request(old, new_id, new.quantity, limit_price)
        self.canceler.cancel_now([old], give_up_at)
        for delay in LOOKUP_DELAYS_SECONDS:
            with self.lock:
                old = self.book.current(old)
                if _has_ended(old) or self.book.watches[old.request_id].sending:
                    break
            if delay:
                self.clock.sleep(delay)
            self.reader.look_up([old], give_up_at)
            self.canceler.pursue([old], give_up_at)
        with self.lock:
            old = self.book.current(old)
        left = EXACT.subtract(old.quantity, old.filled)
        if not _has_ended(old) or old.state is State.FILLED or left <= 0:
            return None
        return _request(old, new_id, left, limit_price)


def _has_ended(order: Order) -> bool:
    return not order.needs_reading or order.is_presumed_ended


def _request(old: Order, new_id: str, quantity: Decimal, limit_price: Amount) -> OrderRequest:
    return OrderRequest(
        request_id=new_id,
        symbol=old.symbol,
        side=old.side,
        quantity=quantity,
        limit_price=limit_price,
        time_in_force=old.time_in_force,
    )
