"""Decides whether a request may become an order, under one lock with its journal write."""

from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.account import room
from orderproof.gateway.account.money import NO_QUOTE, Money, Quote
from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.recovery.claiming import claim
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values import groups
from orderproof.gateway.values.amounts import EXACT, ZERO, other_side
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
    money: Money
    log: Log
    rules: dict[str, Rules]  # the rule book's

    def admit(
        self,
        request: OrderRequest,
        replaced: Order | None = None,
        quote: Quote = NO_QUOTE,
        *,
        amends: bool = False,
        guard: str | None = None,
        is_own: bool = False,
    ) -> Order | None:
        """The order to send, journaled with its first send; None for a repeat or a refusal."""
        order = self._as_order(request, replaced)
        if is_own:
            order = replace(order, guard=guard, is_the_keepers=True)
        if amends and replaced is not None:
            order = replace(order, amends=replaced.claim, group=replaced.group)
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
            if refused := not is_own and self.money.refusal(order, quote):
                self._block(order, refused)
                return None
            return self._begin(order, replaced)

    def refuse(self, request: OrderRequest, old: Order | None, reason: str) -> None:
        """Block it for a reason that admission itself does not know."""
        order = self._as_order(request, old)
        with self.lock:
            if not self._is_repeat(order):
                self._block(order, reason)

    def closable(self, symbol: str, time_in_force: str | None = None) -> Decimal:
        """The largest exit that there is room for: negative if it would be a buy. Hold the lock."""
        rules = self.rules.get(symbol)
        if rules is None or not self.book.is_surveyed:
            return ZERO
        side = "sell" if self.book.account.position(symbol) > 0 else "buy"
        most = max(room.room(self.book, symbol, side), ZERO)
        most = rules.in_lots(most, time_in_force or self.venue.default_time_in_force)
        return most if side == "sell" else EXACT.minus(most)

    def would_admit(
        self,
        request: OrderRequest,
        old: Order,
        average_price: Decimal | None,
        quote: Quote,
        deadline: float,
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
            reason = self._refusal(order, leaving=old) or self.money.refusal(order, quote, old)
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
        if earlier and earlier.has_ended and not earlier.filled and old.may_work:
            return  # that move came to nothing
        if earlier is not None and earlier.may_exist and new is None:
            raise RequestConflict(
                "request_id", f"{old.request_id!r} was already replaced by {earlier.request_id!r}"
            )

    def stored(self, request_id: str) -> Order | None:
        """An adopted order is filed under its client order ID, which its request still derives."""
        order = self.book.find(request_id)
        if self.book.account.has_adopted and (order is None or order.state is State.BLOCKED):
            # A new journal may have refused the repeat before it knew that the order exists.
            order = self.book.find(self.identity.client_order_id(request_id)) or order
        return self.book.find(order.stands_for) if order and order.stands_for else order

    def _as_order(self, request: OrderRequest, replaced: Order | None) -> Order:
        order = groups.first_order(
            request, self.identity, self.venue.default_time_in_force, replaced
        )
        rules = self.rules.get(order.symbol)
        return rules.lasting(order) if rules and order.lasts_by_default else order

    def _legs(self, order: Order) -> list[Order]:
        rules = self.rules.get(order.symbol)
        if order.exit_prices is None or rules is None:
            return []
        return groups.legs_of(order, self.identity, rules, named_by_venue=self.venue.names_legs)

    def _block(self, order: Order, reason: str) -> None:
        blocked = replace(order, reason=reason, may_exist=False, final=True)
        if reason == "not_offered":
            blocked = replace(blocked, message=self._what_is_lacking(order))
        self.book.commit([blocked])
        self.book.announce(blocked)
        if order.reduce_only and reason != "canceled":
            message = f"request {order.request_id!r}: this exit is BLOCKED ({reason})"
            self.log.alert("exit_blocked", message, order.client_order_id)

    def _what_is_lacking(self, order: Order) -> str:
        lacking = filter(None, map(self.rules[order.symbol].lacks, [order, *self._legs(order)]))
        kind = next(lacking, order.kind)
        return f"{self.venue.name} offers no {order.time_in_force} {kind} order in {order.symbol}"

    def _begin(self, order: Order, replaced: Order | None) -> Order:
        order = replace(order, state=State.SUBMITTING, sends=1, sent_at=self.client.venue_time())
        account = self.book.account
        if self.limits.max_orders_per_minute and not order.is_the_keepers:
            account = replace(account, admitted_at=(*self._last_minute(), self.clock.time()))
        also = [replace(replaced, replaced_by=order.request_id)] if replaced else []
        legs = [
            replace(leg, state=order.state, sends=1, sent_at=order.sent_at)
            for leg in self._legs(order)
        ]
        for leg in legs:
            if self.stored(leg.request_id):
                raise RequestConflict("request_id", f"{leg.request_id!r} is another request")
            order = replace(order, legs=(*order.legs, leg.request_id))
        if replaced and legs:  # its twin is placed anew with it
            also += [
                replace(e, replaced_by=legs[0].request_id) for e in self.book.twins_of(replaced)
            ]
        also += legs
        self.book.commit([*also, order], account)
        for each in (order, *legs):
            self.book.watches[each.request_id].sending = True
            self.book.announce(each)
        return order

    def _is_repeat(self, order: Order) -> bool:
        stored = self.stored(order.request_id)
        if stored is None or stored.state is State.BLOCKED:
            # It may be a lost journal's. To call it BLOCKED would invite a second order.
            orphan = self.book.account.orphans.get(order.client_order_id)
            stored = (orphan and orphan.order) or stored
        if stored is None:
            return False
        now = _as_asked(order)
        for name, value in _as_asked(stored).items():
            # Of an adopted order, only what the venue showed is known.
            is_known = stored.request_id == order.request_id or name in _SHOWN_BY_VENUES
            is_left_to_us = name == "time_in_force" and order.lasts_by_default
            is_left_to_us |= stored.is_the_keepers and name in ("time_in_force", "reference_price")
            if is_known and not is_left_to_us and value != now[name]:
                raise RequestConflict(
                    name, f"request {order.request_id!r} was submitted with {value}"
                )
        if stored.is_adopted:
            claim(self.book, stored, [order, *self._legs(order)])
        return True

    def _refusal(self, order: Order, leaving: Order | None = None) -> str | None:
        if order.reduce_only:
            return self._exit_refusal(order, leaving)
        account, doubts = self.book.account, self.book.doubts
        working = self.book.exposure(order.symbol, order.side)
        if self.book.exits:
            twice = room.counted_twice(self.book, order.symbol, order.side)
            working = EXACT.subtract(working, twice)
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
        if self.book.fault:
            return "internal_error"
        if room.disputes(account, self.book.suspected):
            return "position_disputed"
        if broken := self._broken_rule(order):
            return broken
        recent = len(self._last_minute())
        broken = self.limits.breach(order, self._positions(order), working, recent)
        return broken or self._clash_with_exits(order, leaving)

    def _exit_refusal(self, order: Order, leaving: Order | None) -> str | None:
        """No doubt, limit or kill switch stops an exit that there is room for."""
        if barred := self.book.account.barred:
            return next(iter(barred))
        if order.symbol not in self.limits.symbols and not self.book.account.position(order.symbol):
            return "symbol_not_allowed"
        if not (self.book.is_surveyed and order.symbol in self.rules):
            return "not_reconciled"  # the folder may be an old copy, for all we know
        if broken := self._broken_rule(order):
            return broken
        freed = leaving.claim if leaving else order.amends
        has_room = order.quantity <= room.room(self.book, order.symbol, order.side, [freed])
        if has_room:
            return None
        is_protected = self.book.account.protection(order.symbol) is not None
        held = room.least([self.book.account.held(order.symbol)], order.side)
        return "held_for_exits" if is_protected and order.quantity <= held else "not_reducing"

    def _broken_rule(self, order: Order) -> str | None:
        rules, now = self.rules.get(order.symbol), self.client.venue_time()
        for each in (order, *self._legs(order)):
            if broken := rules and rules.breach(each, now):
                return broken
            if not each.quantity:
                return "min_quantity"
        return None

    def _clash_with_exits(self, order: Order, leaving: Order | None) -> str | None:
        """Whether it could make an exit, its own or one that works, open a position."""
        book, symbol = self.book, order.symbol
        if book.exits and room.is_kept_by_the_venue(book, symbol, order.side):
            return None
        if order.exit_prices and room.room(book, symbol, other_side(order.side)) < 0:
            return "not_reducing"
        exits = room.claims(book, symbol, order.side).values() if book.exits else ()
        if not any(each.exposure for orders in exits for each in orders):
            return None
        left = EXACT.add(room.room(book, symbol, order.side), leaving.exposure if leaving else 0)
        return "held_for_exits" if order.quantity > left else None

    def _positions(self, order: Order) -> tuple[Decimal, Decimal]:
        """By the journal, and by the venue."""
        position = self.book.account.position(order.symbol)
        return position, EXACT.add(position, self.book.account.difference(order.symbol))

    def _last_minute(self) -> list[float]:
        since = self.clock.time() - _MINUTE
        return [moment for moment in self.book.account.admitted_at if moment > since]


def _as_asked(order: Order) -> dict[str, object]:
    order, exits = order.as_asked, order.exit_prices
    return {
        "symbol": order.symbol,
        "side": order.side,
        "quantity": order.quantity,
        "limit_price": order.limit_price,
        "stop_price": order.stop_price,
        "reference_price": order.reference_price,
        "time_in_force": order.time_in_force,
        "reduce_only": order.reduce_only,
        "post_only": order.post_only,
        "take_profit": exits and exits.take_profit,
        "stop_loss": exits and exits.stop_loss,
        "stop_limit_price": exits and exits.stop_limit_price,
    }
