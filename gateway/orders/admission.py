"""Decides whether a request may become an order, under one lock with its journal write."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.orders.replacing import check_may_replace
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.errors import RequestConflict
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.limits import Limits
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import Venue

_MINUTE = 60
_SHOWN_BY_VENUES = ("symbol", "side", "quantity")


@dataclass
class Admission:
    venue: Venue
    client: Client
    book: Book
    identity: Identity
    limits: Limits
    switch: Switch
    clock: Clock
    lock: Lock
    rules: dict[str, Rules] = field(default_factory=dict)  # a clean reconciliation has them all

    def admit(self, request: OrderRequest, replaced: Order | None = None) -> Order | None:
        """The order to send, journaled with its first send; None for a repeat or a refusal."""
        order = Order(
            request_id=request.request_id,
            client_order_id=self.identity.client_order_id(request.request_id),
            symbol=request.symbol,
            side=request.side,
            quantity=request.quantity,
            time_in_force=request.time_in_force or self.venue.default_time_in_force,
            limit_price=request.limit_price,
            stop_price=request.stop_price,
            reference_price=request.reference_price,
            replaces=replaced.request_id if replaced else None,
            state=State.BLOCKED,
        )
        with self.lock:
            if replaced is not None:
                replaced = self.book.current(replaced)
                check_may_replace(self.book, replaced, order.request_id)
            if self._is_repeat(order):
                return None
            if rules := self.rules.get(order.symbol):
                order = rules.on_the_tick(order)
            if reason := self._refusal(order):
                blocked = replace(order, reason=reason, may_exist=False, final=True)
                self.book.commit([blocked])
                self.book.announce(blocked)
                return None
            return self._begin(order, replaced)

    def stored(self, request_id: str) -> Order | None:
        """An adopted order is filed under its client order ID, which its request still derives."""
        return self.book.find(request_id) or (
            self.book.find(self.identity.client_order_id(request_id))
            if self.book.account.has_adopted
            else None
        )

    def _begin(self, order: Order, replaced: Order | None) -> Order:
        order = replace(order, state=State.SUBMITTING, sends=1, sent_at=self.client.venue_time())
        account = self.book.account
        if self.limits.max_orders_per_minute:
            account = replace(account, admitted_at=(*self._last_minute(), self.clock.time()))
        also = [replace(replaced, replaced_by=order.request_id)] if replaced else []
        self.book.commit([*also, order], account)
        self.book.watches[order.request_id].sending = True
        self.book.announce(order)
        return order

    def _is_repeat(self, order: Order) -> bool:
        stored = self.stored(order.request_id)
        if stored is None:
            return False
        now = _as_asked(order)
        for name, value in _as_asked(stored).items():
            # Of an adopted order, only what the venue showed is known.
            is_known = stored.request_id == order.request_id or name in _SHOWN_BY_VENUES
            if is_known and value != now[name]:
                raise RequestConflict(
                    name, f"request {order.request_id!r} was submitted with {value}"
                )
        return True

    def _refusal(self, order: Order) -> str | None:
        unfinished = self.book.unfinished.values()
        if self.switch.is_on():
            return "kill_switch"
        if self.book.account.problems:
            return "not_reconciled"
        if self.book.account.orphans or any(order.in_doubt for order in unfinished):
            return "unresolved_orders"
        rules = self.rules.get(order.symbol)
        if broken := rules and rules.breach(order, self.client.venue_time()):
            return broken
        position = self.book.account.position(order.symbol)
        return self.limits.breach(order, position, unfinished, len(self._last_minute()))

    def _last_minute(self) -> list[float]:
        since = self.clock.time() - _MINUTE
        return [moment for moment in self.book.account.admitted_at if moment > since]


def _as_asked(order: Order) -> dict[str, object]:
    return {
        "symbol": order.symbol,
        "side": order.side,
        "quantity": order.quantity,
        "limit_price": order.limit_price and (order.asked_price or order.limit_price),
        "stop_price": order.stop_price and (order.asked_price or order.stop_price),
        "reference_price": order.reference_price,
        "time_in_force": order.time_in_force,
    }
