"""Decides whether a request may become an order, under one lock with its journal write."""

from dataclasses import dataclass, field
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.amounts import EXACT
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
    cooldown: Cooldown
    book: Book
    identity: Identity
    limits: Limits
    switch: Switch
    clock: Clock
    lock: Lock
    rules: dict[str, Rules] = field(default_factory=dict)  # a clean reconciliation has them all

    def admit(self, request: OrderRequest, replaced: Order | None = None) -> Order | None:
        """The order to send, journaled with its first send; None for a repeat or a refusal."""
        order = self._as_order(request, replaced)
        with self.lock:
            if replaced is not None:
                replaced = self.book.current(replaced)
                self.check_may_replace(replaced, order.request_id)
            if self._is_repeat(order):
                return None
            if rules := self.rules.get(order.symbol):
                order = rules.on_the_tick(order)
            if reason := self._refusal(order):
                self._block(order, reason)
                return None
            return self._begin(order, replaced)

    def would_admit(
        self, request: OrderRequest, old: Order, average_price: Decimal | None, deadline: float
    ) -> bool:
        """Try a successor as if `old` had just ended. One that would be refused is blocked now."""
        order = self._as_order(request, old)
        with self.lock:
            old = self.book.current(old)
            self.check_may_replace(old, order.request_id)
            if self._is_repeat(order):
                return False
            if rules := self.rules.get(order.symbol):
                order = rules.on_the_tick(order)
            reason = self._refusal(order, leaving=old)
            if not reason and rules and average_price:
                reason = "price_band" if rules.is_outside_band(order, average_price) else None
            now = self.clock.monotonic()
            turn_at = now + self.client.order_pacer.wait_for(1, now)
            if not reason and max(self.cooldown.sends_from, turn_at) > max(deadline, now):
                reason = "cooldown"
            if reason:
                self._block(order, reason)
            return not reason

    def check_may_replace(self, old: Order, new_id: str) -> None:
        """One order has one replacement, as two would exceed the request. Hold the lock."""
        new = self.book.find(new_id)
        if new is not None and new.replaces != old.request_id:
            raise RequestConflict("request_id", f"{new_id!r} is already another request")
        earlier = self.book.find(old.replaced_by) if old.replaced_by not in (None, new_id) else None
        if earlier is not None and earlier.may_exist and new is None:
            raise RequestConflict(
                "request_id", f"{old.request_id!r} was already replaced by {earlier.request_id!r}"
            )

    def stored(self, request_id: str) -> Order | None:
        """An adopted order is filed under its client order ID, which its request still derives."""
        return self.book.find(request_id) or (
            self.book.find(self.identity.client_order_id(request_id))
            if self.book.account.has_adopted
            else None
        )

    def _as_order(self, request: OrderRequest, replaced: Order | None) -> Order:
        return Order(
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

    def _block(self, order: Order, reason: str) -> None:
        blocked = replace(order, reason=reason, may_exist=False, final=True)
        self.book.commit([blocked])
        self.book.announce(blocked)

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

    def _refusal(self, order: Order, leaving: Order | None = None) -> str | None:
        account, doubts = self.book.account, self.book.doubts
        working = self.book.exposure(order.symbol, order.side)
        if leaving is not None:
            working = EXACT.subtract(working, leaving.exposure)
            if leaving.dispute in (None, "amended"):  # doubt that its own ending puts to rest
                doubts = doubts - {leaving.request_id}
        if self.switch.is_on():
            return "kill_switch"
        if account.barred:
            return next(iter(account.barred))
        if account.problems:
            return "not_reconciled"
        if account.orphans or doubts:
            return "unresolved_orders"
        rules = self.rules.get(order.symbol)
        if broken := rules and rules.breach(order, self.client.venue_time()):
            return broken
        return self.limits.breach(order, self._positions(order), working, len(self._last_minute()))

    def _positions(self, order: Order) -> tuple[Decimal, Decimal]:
        """By the journal, and by the venue."""
        position = self.book.account.position(order.symbol)
        return position, EXACT.add(position, self.book.account.difference(order.symbol))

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
