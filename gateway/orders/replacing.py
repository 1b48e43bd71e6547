"""Cancels an order, waits for its final total, and asks for the rest at a new price.

A cancel cannot be taken back. So the successor is first tried against all that could refuse it, and
if anything would, the old order is left working.

An exit should not leave its position bare meanwhile, so the venue is asked to amend it where it
can. A venue that keeps exits from going past flat gets the new stop before the old one's cancel.
Elsewhere a cancel ends both exits of a group, and both are placed anew.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.gateway.account import room
from orderproof.gateway.account.money import Money
from orderproof.gateway.calls.client import Client
from orderproof.gateway.orders.admission import Admission
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.handovers import is_amendable, is_queued
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import EXACT, ZERO, Amount, signed
from orderproof.gateway.values.errors import InvalidRequest
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import Venue


class Prices(NamedTuple):
    limit: Amount | None
    stop: Amount | None


class Successor(NamedTuple):
    request: OrderRequest
    amends: bool = False  # the old order still works, and the venue is to change it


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
    money: Money

    def in_its_place(self, old: Order, new_id: str) -> Order:
        """The order that the keeper has since given its guard, if any."""
        with self.lock:
            if old.guard is None or old.may_work or not old.reduce_only:
                return old
            new = self.book.find(new_id)
            if new is not None:
                return (
                    self.book.find(new.replaces or "") if new.guard == old.guard else None
                ) or old
            own = (
                each
                for each in self.book.exits.values()
                if each.guard == old.guard and each.kind == old.kind and each.may_work
                if each.is_the_keepers and not each.replaced_by
            )
            return next(own, old)

    def successor(
        self, old: Order, new_id: str, prices: Prices, give_up_at: float
    ) -> Successor | None:
        with self.lock:
            is_new = self.admission.stored(new_id) is None
        # Its terms are only the venue's word, and the lost journal may have replaced it.
        is_recovered = old.is_adopted and not old.reduce_only and (old.may_work or _left(old))
        is_a_move = old.reduce_only and old.may_work and not old.cancel_wanted
        if is_new and (is_recovered or is_a_move):
            request = _request(old, new_id, prices, None, _left(old) or old.quantity)
            if why := "recovered" if is_recovered else self._why_not_move(old, request, give_up_at):
                self.admission.refuse(request, old, why)
                return Successor(request)
            with self.lock:
                is_kept = room.is_kept_by_the_venue(self.book, old.symbol, old.side)
            if self._is_amendable(old) or (is_kept and old.stop_price and old.state is State.OPEN):
                self._begin_move(old, request)
                return Successor(request, amends=not is_kept)
        rest = self.remainder(old, new_id, prices, give_up_at)
        return Successor(rest) if rest else None

    def remainder(
        self, old: Order, new_id: str, prices: Prices, give_up_at: float
    ) -> OrderRequest | None:
        """What to submit, which may be a repeat of a successor that is already blocked or placed.

        None if nothing is left, or if the old order's total is not yet final.
        """
        with self.lock:
            never_worked = old.has_ended and (not old.acknowledged or old.state is State.REJECTED)
            has_twin = old.reduce_only and not never_worked
            twin = next(iter(self.book.twins_of(old)), None) if has_twin else None
            new = self.admission.stored(new_id)
            is_alone = self.venue.amends_legs and not (old.may_work and old.kind == "limit")
            is_alone = is_alone if new is None else new.exit_prices is None
            request = partial(_request, old, new_id, prices, None if is_alone else twin)
            request(old.quantity)  # refuse a bad one before any call
            self.admission.check_may_replace(old, new_id)
        if new is not None:
            return request(new.quantity)
        if old.may_work and not old.cancel_wanted and (left := _left(old)):
            average_price = self._average_price(old, give_up_at)
            quote = self.money.quote(request(left), give_up_at)
            if not self.admission.would_admit(request(left), old, average_price, quote, give_up_at):
                return request(left)
        self._begin_move(old, request(old.quantity))
        old, *twins = self.canceler.end([old, *filter(None, [twin])], give_up_at)
        left = _left(old)
        for twin in twins:
            left = min(left, max(EXACT.subtract(_left(twin), old.filled), ZERO))
            left = left if twin.has_ended else ZERO
        return request(left) if old.has_ended and left else None

    def _is_amendable(self, old: Order) -> bool:
        with self.lock:
            return is_amendable(self.book, self.venue, old)

    def _begin_move(self, old: Order, request: OrderRequest) -> None:
        """Its guard takes the new price, so that the keeper finishes what a fault cuts short."""
        with self.lock:
            old = self.book.current(old)
            if (guard := self.book.account.guards.get(old.guard or "")) is None:
                return
            guard = replace(guard, move=(old.request_id, request.request_id))
            if stop := request.stop_price or request.stop_loss:
                guard = replace(guard, stop=stop, stop_limit=request.stop_limit_price)
            if target := request.limit_price or request.take_profit:
                guard = replace(guard, target=target)
            self.book.commit([], self.book.account.with_guard(guard))

    def _why_not_move(self, old: Order, request: OrderRequest, give_up_at: float) -> str | None:
        with self.lock:
            self.admission.check_may_replace(old, request.request_id)
            obstacle, twins = self._obstacle(old), self.book.twins_of(old)
        return obstacle or self._would_trigger(request, twins, give_up_at)

    def _obstacle(self, old: Order) -> str | None:
        """A cancel of one leg ends its whole group, which must then be worth placing anew."""
        first = self.book.find(old.group) if old.group else None
        if first is None or self._is_amendable(old):
            return None
        if self.venue.amends_legs and not (old.kind == "limit" and is_queued(self.book, old)):
            return "not_amendable"
        return "entry_unfilled" if not first.reduce_only and first.may_work else None

    def _would_trigger(
        self, request: OrderRequest, twins: list[Order], give_up_at: float
    ) -> str | None:
        """Such a venue would cancel the old exit, and only then refuse the new one, or its twin."""
        exits: list[Order | OrderRequest] = [request, *twins]
        if not (self.venue.refuses_met_stops and any(each.stop_price for each in exits)):
            return None
        price = self.money.price(request.symbol, give_up_at)
        for each in exits if price else ():
            beyond = signed(
                each.side, EXACT.subtract(price or 0, each.stop_price or each.limit_price or 0)
            )
            if beyond >= 0 if each.stop_price else beyond <= 0:
                return "would_trigger"
        return None

    def _average_price(self, old: Order, give_up_at: float) -> Decimal | None:
        """Where the venue takes only limit prices near it."""
        rules = self.admission.rules.get(old.symbol)
        if rules is None or not rules.bands or old.kind != "limit":
            return None
        request = self.venue.average_price(old.symbol)
        answer = self.client.call(request, self.venue.read_average_price, give_up_at)
        return self.reader.take("average_price", answer).price


def new_prices(old: Order, limit_price: Amount | None, stop_price: Amount | None) -> Prices:
    """An order keeps its kind: a stop that came back as a limit could trade at once."""
    if old.kind == "market" or (old.kind == "stop_limit" and old.is_adopted):
        raise InvalidRequest("old_id", "only a limit order or a stop order can be replaced")
    if old.legs and not old.reduce_only:
        raise InvalidRequest("old_id", "a bracket's entry cannot be replaced; cancel it")
    needs = {"limit_price": old.limit_price, "stop_price": old.stop_price}
    given = {"limit_price": limit_price, "stop_price": stop_price}
    for field, price in given.items():
        if price is not None and not needs[field]:
            raise InvalidRequest(field, f"does not fit a {old.kind} order; give {old.kind}_price")
    for field, price in given.items():
        if price is None and needs[field]:
            raise InvalidRequest(field, "is missing")
    return Prices(limit_price, stop_price)


def _left(old: Order) -> Decimal:
    if old.state is State.FILLED:
        return ZERO
    left = EXACT.subtract(old.quantity, old.possibly_filled)
    if old.amended is not None and old.amended.quantity:  # what someone took off stays off
        filled = old.chain.last_filled if old.chain else old.filled
        left = min(left, EXACT.subtract(old.amended.quantity, filled))
    return max(left, ZERO)


def _request(
    old: Order, new_id: str, prices: Prices, twin: Order | None, quantity: Decimal
) -> OrderRequest:
    request = partial(
        OrderRequest,
        request_id=new_id,
        symbol=old.symbol,
        side=old.side,
        quantity=quantity,
        time_in_force=None if old.lasts_by_default else old.time_in_force,
        reduce_only=old.reduce_only,
    )
    if twin is not None:
        kept = Prices(twin.limit_price, twin.stop_price)
        stop, target = (prices, kept) if old.stop_price else (kept, prices)
        return request(take_profit=target.limit, stop_loss=stop.stop, stop_limit_price=stop.limit)
    if old.kind == "limit":
        return request(limit_price=prices.limit, post_only=old.post_only)
    reference_price = (old.reference_price or old.stop_price) if old.kind == "stop" else None
    return request(
        stop_price=prices.stop, stop_limit_price=prices.limit, reference_price=reference_price
    )
