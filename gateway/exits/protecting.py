"""What callers ask of the exits: `protect`, and way made for a request."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.account import room
from orderproof.gateway.exits.keeper import Keeper
from orderproof.gateway.ports import Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.amounts import total
from orderproof.gateway.values.errors import InvalidRequest
from orderproof.gateway.values.guard import Guard, has_fallen_to
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest


@dataclass
class Protector:
    keeper: Keeper
    book: Book
    log: Log
    lock: Lock

    def protect(self, symbol: str, stop: Decimal | None, target: Decimal | None) -> list[Order]:
        """Journal the wish. Returns the orders that are now to be canceled."""
        with self.lock:
            old = self.book.account.protection(symbol)
            if stop is None:
                return self.keeper.guards.drop(old) if old else []
            self._check(symbol, stop, target)
            unwanted = []
            if old and old.side and self._side(symbol) is None:  # this is for the next position
                unwanted, old = self.keeper.guards.drop(old), None
            is_known = self.book.is_surveyed and not self._may_have_turned(symbol)
            guard = Guard(
                name=old.name if old else f"protect-{self.keeper.new_id()}",
                symbol=symbol,
                side=self._side(symbol) if is_known or old else None,
                stop=stop,
                target=target,
                may_be_early=self.keeper.guards.may_be_a_fee(symbol),
            )
            if old is None or replace(old, is_due=False, move=None) != guard:
                self.book.commit([], self.book.account.with_guard(guard))
                self.log.write("protected", symbol=symbol, stop=stop, target=target)
                self.keeper.try_afresh(symbol)
            return unwanted

    def may_have_been_closed(self, symbol: str) -> bool:
        """Whether an order may have filled unread, so that a new wish is for the next position."""
        with self.lock:
            has_an_exit = any(e.symbol == symbol and e.may_work for e in self.book.exits.values())
            return has_an_exit or self._may_have_turned(symbol)

    def _may_have_turned(self, symbol: str) -> bool:
        """Whether unread fills of entries could have closed the position, or gone past that."""
        side, held = self._side(symbol), abs(self.book.account.held(symbol))
        return side is not None and room.entries_exposure(self.book, symbol, side) >= held

    def has_its_stop(self, symbol: str) -> bool:
        """Whether nothing is held, or the venue holds stops on all of it, none further off."""
        with self.lock:
            guard, held = self.book.account.protection(symbol), self.book.account.held(symbol)
            position, orphans = self.book.account.position(symbol), self.book.account.orphans
            if any(e.symbol == symbol and e.order and e.order.filled for e in orphans.values()):
                return False
            if not position or self.keeper.is_dust(symbol, position.copy_abs()):
                return self.book.is_surveyed and self.book.account.by_the_venue(symbol) is None
            exits = {name: each for name, each in self.book.exits.items() if each.may_work}
            stops = [
                each
                for each in exits.values()
                if each.symbol == symbol and each.stop_price and each.acknowledged
                if not (each.cancel_wanted or each.in_doubt or each.replaced_by in exits)
                if guard and guard.is_met_by(each) and not room.entry_to_come(self.book, each)
            ]
            bare = held.copy_abs() - total(each.unfilled for each in stops)
            return bool(stops) and (bare <= 0 or self.keeper.is_dust(symbol, bare))

    @contextmanager
    def making_way(self, request: OrderRequest) -> Iterator[None]:
        with ExitStack() as stack:
            with self.lock:
                is_new = self.keeper.admission.stored(request.request_id) is None
                needs_way = is_new and self._is_in_the_way(request)
            if needs_way:
                stack.enter_context(self.keeper.making_way(request))
            if is_new and request.reduce_only:
                self._cancel_opposites(request)
            yield

    def _is_in_the_way(self, request: OrderRequest) -> bool:
        """A resting sale gets no way made, since its shares would have no stop for as long."""
        guard, rules = (
            self.book.account.protection(request.symbol),
            self.keeper.admission.rules.get(request.symbol),
        )
        if guard is None or guard.side is None or rules is None:
            return False
        if request.side != guard.side:
            return (
                rules.refuses_opposites
                and not request.reduce_only
                and not self.keeper.canceler.switch.is_heeded
            )
        claims = [each.claim for each in self.keeper.guards.exits_of(guard)]
        return request.trades_at_once and request.quantity <= room.room(
            self.book, request.symbol, request.side, claims
        )

    def _cancel_opposites(self, exit: OrderRequest) -> None:
        """Our own entries, beside which the venue would refuse this exit."""
        rules = self.keeper.admission.rules.get(exit.symbol)
        if rules is None or not rules.refuses_opposites or exit.stop_loss:
            return
        limit = exit.limit_price or exit.stop_limit_price
        with self.lock:
            entries = [
                each
                for each in self.book.unfinished.values()
                if each.symbol == exit.symbol and each.side != exit.side and not each.group
                if each.may_work and each.acknowledged and not each.trades_at_once
                if not (limit and each.limit_price)
                or has_fallen_to(each.side, each.limit_price, limit)
            ]
            if not entries or exit.quantity > room.room(self.book, exit.symbol, exit.side):
                return
            for each in entries:
                why = (
                    f"request {each.request_id!r} is being canceled, since the venue "
                    f"would refuse the exit {exit.request_id!r} beside it"
                )
                self.log.alert("wash_trade", why, each.client_order_id)
        self.keeper.canceler.end(entries, self.keeper.clock.monotonic())

    def _side(self, symbol: str) -> str | None:
        held = self.book.account.held(symbol)
        if not held or self.keeper.is_dust(symbol, held.copy_abs()):
            return None
        return "sell" if held > 0 else "buy"

    def _check(self, symbol: str, stop: Decimal, target: Decimal | None) -> None:
        admission, side = self.keeper.admission, self._side(symbol)
        if symbol not in admission.limits.symbols and not self.book.account.position(symbol):
            raise InvalidRequest("symbol", f"{symbol!r} is not among the limits' symbols")
        if target and (target == stop or (side and has_fallen_to(side, target, stop))):
            where = "below" if side == "buy" else "above"
            raise InvalidRequest("target", f"must be {where} the stop, for this position")
