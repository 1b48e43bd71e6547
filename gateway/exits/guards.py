"""Keeps the table of guards true: which stops are wanted, and for how much. It makes no call.

    a guard                 when
    begins                  a stop exit is admitted or recovered, or `protect` is called
    shrinks                 its orders fill, or the position has become too small for it
    ends                    nothing is left of it, or its first order never reached the venue
    is given up             a caller cancels its stop, or someone does so at the venue

An expiry, a halt, a move and a flatten that fails are none of these.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.account import room
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.amounts import EXACT, ZERO, other_side
from orderproof.gateway.values.guard import Guard, guard_for
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.profit import Tally
from orderproof.gateway.values.states import WORKING, State
from orderproof.gateway.venues.base import Venue


@dataclass
class Guards:
    """Call with the lock held, and save the book afterwards."""

    book: Book
    log: Log

    def of(self, symbol: str) -> list[Guard]:
        """In the order in which they share the position: `protect` has what the others leave."""
        found = (each for each in self.book.account.guards.values() if each.symbol == symbol)
        return sorted(found, key=lambda guard: (guard.is_for_all, guard.is_protection))

    def put(self, guard: Guard) -> None:
        self.book.update(self.book.account.with_guard(guard))

    def begin_for_new_stops(self) -> None:
        for stop in list(self.book.exits.values()):
            is_guarded = stop.guard in self.book.account.guards
            if stop.stop_price and stop.may_work and not (is_guarded or stop.cancel_wanted):
                self._begin_for(stop)

    def drop(self, guard: Guard) -> list[Order]:
        """Returns its exits that may still work, which are now to be canceled."""
        left = [each for each in self.exits_of(guard) if each.may_work]
        for each in (guard, *self.parts_of(guard)):
            self.book.update(self.book.account.without_guard(each.name))
        for order in left:
            self.book.learn(replace(order, cancel_wanted=True))
        return left

    def give_up(self, order: Order) -> list[Order]:
        """A caller cancels it. Returns the orders that have taken its place, or go with it."""
        guard = self.book.account.guards.get(order.guard or "")
        if guard is None or not order.reduce_only:
            return []
        guard = self.book.account.guards[guard.part_of or guard.name]
        if guard.is_for_all and not (order.stop_price or order.group or order.trades_at_once):
            self.put(replace(guard, target=None))
            return []
        return self.drop(guard)

    def exits_of(self, guard: Guard) -> list[Order]:
        names = {each.name for each in (guard, *self.parts_of(guard))}
        exits = (each for each in self.book.exits.values() if each.guard in names)
        return sorted(exits, key=lambda each: (each.sent_at, not each.replaced_by))

    def parts_of(self, guard: Guard) -> list[Guard]:
        return [each for each in self.book.account.guards.values() if each.part_of == guard.name]

    def split(self, guard: Guard, sizes: Sequence[Decimal]) -> dict[str, Decimal]:
        """Give it a part for each size after the first. Returns the shares of it and of those."""
        shares = {f"{guard.name}+{n}" if n else guard.name: size for n, size in enumerate(sizes)}
        for part in self.parts_of(guard):
            if part.name not in shares:
                self.drop(part)
        for name in list(shares)[1:]:
            self.put(replace(guard, name=name, part_of=guard.name, move=None))
        return shares

    def waits_for_its_entry(self, guard: Guard) -> bool:
        entry = self.book.unfinished.get(guard.entry or "")
        return entry is not None and bool(entry.may_work or entry.exposure)

    def weigh_endings(self, venue: Venue, venue_time: float) -> None:
        ended, self.book.ended_exits = self.book.ended_exits, []
        for order in map(self.book.current, ended):
            twins = self.book.twins_of(order)
            if order.state is State.FILLED:
                if twins and all(twin.state is State.FILLED for twin in twins):
                    self._alert("overfill", order, "the venue filled both this exit and its twin")
            elif order.may_work or order.cancel_wanted:
                continue
            elif not order.acknowledged or order.state is State.REJECTED:
                if order.group in (None, order.request_id) or order.amends:  # one alert a request
                    why = f"this exit is {order.state} ({order.message or order.reason})"
                    self._alert("exit_blocked", order, why)
            elif order.stop_price and (guard := self.book.account.guards.get(order.guard or "")):
                self._weigh_a_stops_end(order, guard, venue, venue_time)

    def share_out(self, symbol: str, rules: Rules) -> dict[str, Decimal]:
        """How much of the position each guard is for. Those with nothing left are dropped."""
        account, shares = self.book.account, dict[str, Decimal]()
        holding, held = account.holding(symbol), account.held(symbol)
        if holding.unconfirmed is not None:  # the position may be wrong, so go by the account
            # A bracket's stop is for its entry's fills, so it need not wait for the account.
            plain = {each.name for each in self.of(symbol) if each.entry is None}
            adopted = (e for e in self.book.exits.values() if e.is_adopted and e.guard in plain)
            if holding.settled is None and any(adopted):
                return shares
            held = account.total(symbol)
        left = {side: room.least([held], side) for side in ("buy", "sell")}
        for guard in self.of(symbol):  # whose exit may have been read before its entry
            if guard.side and guard.quantity and self._has_a_stop_to_come(guard):
                left[guard.side] = EXACT.subtract(left[guard.side], guard.quantity)
        # A stop that rests at the venue keeps its size, before one that has yet to be placed anew.
        for guard in sorted(self.of(symbol), key=lambda e: e.is_for_all or not self._has_a_stop(e)):
            if guard.part_of or self.waits_for_its_entry(guard):
                continue
            kept = (
                self._protection(guard, held, rules)
                if guard.is_for_all
                else self._shrunk(guard, held, left, rules)
            )
            if kept is None or kept.side is None:
                continue
            share = shares[kept.name] = (
                max(left[kept.side], ZERO) if kept.quantity is None else kept.quantity
            )
            if not room.is_kept_by_the_venue(self.book, symbol, kept.side):
                left[kept.side] = EXACT.subtract(left[kept.side], share)
        return shares

    def may_be_a_fee(self, symbol: str) -> bool:
        """Whether all that seems to be held may be what the venue has taken without a word."""
        return 0 < self.book.account.held(symbol) <= self.book.account.holding(symbol).fee_allowance

    def _has_a_stop(self, guard: Guard) -> bool:
        return any(each.stop_price and each.may_work for each in self.exits_of(guard))

    def _has_a_stop_to_come(self, guard: Guard) -> bool:
        """Legs that have ended unfilled hold no shares, though their entry works on."""
        entry = self.book.unfinished.get(guard.entry or "")
        legs = filter(None, map(self.book.find, entry.legs)) if entry else ()
        return self.waits_for_its_entry(guard) and any(e.may_work or e.filled for e in legs)

    def _begin_for(self, stop: Order) -> None:
        target, first = next(iter(self.book.twins_of(stop)), None), self.book.find(stop.group or "")
        entry = first if first and not first.reduce_only else None
        guard = guard_for(stop, target, entry)
        self.put(guard)
        for order in filter(None, (stop, target, entry)):
            self.book.learn(replace(self.book.current(order), guard=guard.name))

    def _weigh_a_stops_end(
        self, stop: Order, guard: Guard, venue: Venue, venue_time: float
    ) -> None:
        group = self.book.group_of(stop)
        is_our_doing = stop.replaced_by or any(each.cancel_wanted for each in group)
        has_lost_its_entry = any(not e.reduce_only and e.state is not State.FILLED for e in group)
        is_at_the_close = stop.time_in_force == "day" and (
            venue.seconds_to_opening(stop.symbol, venue_time)
            or not venue.read_covers(stop.sent_at, venue_time)
        )
        has_expired = stop.reason == "expired" or is_at_the_close
        if (
            is_our_doing
            or has_lost_its_entry
            or any(each.filled for each in self.book.twins_of(stop))
        ):
            return
        if guard.is_for_all or (has_expired and guard.lasts_overnight):
            return
        if any(each.may_work for each in self.book.twins_of(stop)):  # which may have filled
            self.book.ended_exits.append(stop)
            return
        self.book.update(self.book.account.without_guard(guard.name))
        if room.least([self.book.account.held(stop.symbol)], stop.side) > 0:
            why = f"this stop has ended ({stop.reason}), and no longer guards {stop.symbol}"
            self._alert("stop_lost", stop, why)

    def _shrunk(
        self, guard: Guard, held: Decimal, left: dict[str, Decimal], rules: Rules
    ) -> Guard | None:
        assert guard.side is not None and guard.quantity is not None
        first, exits = self.book.find(guard.name), self.exits_of(guard)
        # One that a person had to settle may have rested at the venue, and expired unseen.
        never_was = first and first.has_ended and not (first.acknowledged or first.resolution)
        share = min(guard.quantity, left[guard.side])
        stop = next((each for each in exits if each.state in WORKING), None)
        is_news = share < guard.quantity and not self.book.account.flattening
        if stop and is_news and share < stop.unfilled * Decimal("0.99"):
            why = f"the position is now {held:f}, so this stop is for {max(share, ZERO):f}"
            self._alert("exit_uncovered", stop, why)
        if never_was or rules.is_dust(share, None):
            self.drop(guard)
            return None
        guard = replace(guard, quantity=share)
        stops = [each for each in exits if each.stop_price and each.may_work]
        if len(stops) == 1 and stops[0].state in WORKING and not stops[0].cancel_wanted:
            asked = stops[0].amended or stops[0].as_asked  # so a move that has failed is undone
            guard = replace(
                guard, stop=asked.stop_price or guard.stop, stop_limit=asked.limit_price
            )
        self.put(guard)
        return guard

    def _protection(self, guard: Guard, held: Decimal, rules: Rules) -> Guard | None:
        """It lasts until the position is gone, and no entry could bring it back."""
        has_a_stop = self._has_a_stop(guard)
        price = self.book.account.tallies.get(guard.symbol, Tally()).last_price
        side = "sell" if held > 0 else "buy"
        is_flat = rules.is_dust(held.copy_abs(), None if has_a_stop else price)
        if guard.may_be_early and not is_flat:
            guard = replace(guard, may_be_early=self.may_be_a_fee(guard.symbol))
        if guard.side is None:
            guard = guard if is_flat else replace(guard, side=side)
        elif is_flat and guard.may_be_early and not has_a_stop:
            guard = replace(guard, side=None, is_due=False, may_be_early=False)
        elif is_flat and self._may_yet_enter(guard):
            guard = replace(guard, is_due=False)
        elif is_flat or side != guard.side:
            self.drop(guard)
            if not is_flat:
                why = f"the position in {guard.symbol} has changed sides, and has no stop"
                self.log.alert("stop_lost", why)
            return None
        self.put(guard)
        return guard

    def _may_yet_enter(self, guard: Guard) -> bool:
        return bool(guard.side and self.book.exposure(guard.symbol, other_side(guard.side)))

    def _alert(self, kind: str, order: Order, why: str) -> None:
        self.log.alert(kind, f"request {order.request_id!r}: {why}", order.client_order_id)
