"""The one loop that moves the venue toward what the journal wants.

A stop's move or a flatten is several calls, and a fault or a kill can stop it after any of them. So
none is carried out as a sequence. The wish is journaled, and then the keeper looks at one symbol,
chooses one act, does it, and looks again. Every poll does the same, after a restart too.

`guarding.py` chooses the act for a stop, and `closing.py` for a close. An order of the keeper's is
admitted like any exit, under the lock in which it was chosen, so it can never open a position.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.account import room
from orderproof.gateway.account.positions import Figures
from orderproof.gateway.account.valuing import Valuer
from orderproof.gateway.calls.cooldown import MAX_BACKOFF_SECONDS
from orderproof.gateway.exits import closing
from orderproof.gateway.exits.guarding import Guarding, stop_sizes
from orderproof.gateway.exits.guards import Guards
from orderproof.gateway.exits.situation import (
    Act,
    Cancel,
    MarkDue,
    Place,
    Read,
    Role,
    Situation,
    Tries,
    cancel,
)
from orderproof.gateway.orders.admission import Admission
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.reconciliation import Reconciler
from orderproof.gateway.orders.sending import Sender
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import WORKING, State

WATCH_SECONDS = 2  # between two reads of a price; with more symbols, one read a second in all
_OLDEST_PRICE_SECONDS = 900  # of a last trade that may close a position
_FRESH_SECONDS = 5  # for which a read serves
_LASTING_SECONDS = 60  # after which an order that still works was a success
_MOST_ACTS = 30  # in one turn
_CLOSE_LOOKUPS_SECONDS = (0, 1, 2)
_AMENDMENT_LOOKUPS_SECONDS = (0.5, 1, 2, 4)


@dataclass
class _Turn:
    """What has been read in it, and when those reads ended."""

    is_flattening: bool = False
    figures: Figures | None = None
    figures_at: float = -math.inf
    price: Decimal | None = None
    price_at: float = -math.inf


@dataclass
class Keeper:
    admission: Admission
    sender: Sender
    canceler: Canceler
    reconciler: Reconciler
    valuer: Valuer
    guards: Guards
    new_id: Callable[[], str]
    book: Book
    log: Log
    clock: Clock
    lock: Lock
    arriving: list[OrderRequest] = field(default_factory=list)
    tries: dict[str, dict[Role, Tries]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Tries))
    )
    watched_at: dict[str, float] = field(default_factory=dict)
    surveyed_at: float = -math.inf
    changes: int = -1  # the book's, as that survey began
    refused: set[str] = field(default_factory=set)  # symbols; see `Situation.was_refused`
    bare: set[str] = field(default_factory=set)  # the guards of which a person has been told

    def review(self, only: str | None = None) -> None:
        if not (self.book.exits or self.book.ended_exits or self.book.account.guards):
            return
        with self.lock:
            self.guards.begin_for_new_stops()
            symbols = {each.symbol for each in self.book.account.guards.values()}
            symbols |= {each.symbol for each in (*self.book.exits.values(), *self.book.ended_exits)}
        now = self.clock.monotonic()
        # An order that has changed since the last try may have left the position bare.
        is_due = now >= self.surveyed_at + MAX_BACKOFF_SECONDS or self.changes != self.book.changes
        if self.book.account.guards and not self.book.is_surveyed and is_due:
            self.surveyed_at, self.changes = now, self.book.changes
            self.reconciler.survey(now)
        for symbol in sorted(symbols) if only is None else symbols & {only}:
            self.tend(symbol)

    def tend(self, symbol: str, flatten_by: Figures | None = None) -> None:
        """Act until nothing is left to do now. `flatten_by` is a read that has just been made."""
        turn = _Turn(True, flatten_by, self.clock.monotonic()) if flatten_by else _Turn()
        with self.holding(symbol) as is_alone:
            for _ in range(_MOST_ACTS if is_alone else 0):
                with self.lock:
                    act = self._choose(symbol, turn)
                    order = self._admit(symbol, act) if isinstance(act, Place) else None
                    self._journal(act)
                if act is None:
                    break
                self._carry_out(symbol, turn, act, order)

    @contextmanager
    def holding(self, symbol: str) -> Iterator[bool]:
        """Meanwhile no other turn begins in that symbol. Gives whether none was under way."""
        with self.lock:
            self.book.being_moved[symbol] += 1
            is_alone = self.book.being_moved[symbol] == 1
        try:
            yield is_alone
        finally:
            with self.lock:
                self.book.being_moved[symbol] -= 1

    @contextmanager
    def making_way(self, request: OrderRequest) -> Iterator[None]:
        """The stop of `protect` shrinks for a sale at once, or turns into an OCO for an entry."""
        self.arriving.append(request)
        try:
            self.tend(request.symbol)
            self._await_amendments(request.symbol)
            yield
        finally:
            self.arriving.remove(request)

    def _await_amendments(self, symbol: str) -> None:
        """Until the venue has made one, the old order keeps its room."""
        for delay in _AMENDMENT_LOOKUPS_SECONDS:
            with self.lock:
                exits = {name: e for name, e in self.book.exits.items() if e.may_work}
                old = [e for e in exits.values() if e.symbol == symbol and e.replaced_by in exits]
            if not old:
                return
            self.clock.sleep(delay)
            self.sender.reader.look_up(old, self.clock.monotonic())

    def try_afresh(self, symbol: str) -> None:
        """A caller has changed the wish. Hold the lock."""
        self.tries.pop(symbol, None)
        self.watched_at.pop(symbol, None)

    def is_dust(self, symbol: str, quantity: Decimal) -> bool:
        """Hold the lock."""
        return symbol in self.admission.rules and self._situation(symbol, _Turn()).is_dust(quantity)

    def _choose(self, symbol: str, turn: _Turn) -> Act | None:
        self.guards.begin_for_new_stops()
        self.guards.weigh_endings(self.admission.venue, self.sender.client.venue_time())
        rules = self.admission.rules.get(symbol)
        if (
            rules is None
            or not self.book.is_surveyed
            or self.reconciler.account.access.is_wrong_account
        ):
            return None
        unwanted = {name for name, order in self.book.exits.items() if order.cancel_wanted}
        shares = self.guards.share_out(symbol, rules)
        self._weigh_tries(symbol)
        now = self._situation(symbol, turn)
        if (whole := self.book.account.protection(symbol)) and whole.name in shares:
            shares |= self.guards.split(whole, stop_sizes(now, whole, shares[whole.name]))
        if dropped := [
            o for name, o in self.book.exits.items() if o.cancel_wanted and name not in unwanted
        ]:
            return Cancel(dropped)
        if act := (turn.is_flattening and self._flatten(now)) or self._clear_surplus(now, shares):
            return act
        guards = [each for each in self.guards.of(symbol) if each.name in shares]
        watched = len({each.symbol for each in self.book.account.guards.values()})
        is_time = now.now >= self.watched_at.get(symbol, -math.inf) + max(WATCH_SECONDS, watched)
        for guard in sorted(guards, key=lambda each: not (each.is_due and each.is_for_all)):
            guarding = Guarding(now, guard, shares[guard.name])
            if not guard.is_due:
                act = guarding.next_act(is_time)
            else:
                most = now.held(guarding.side) if guard.is_for_all else shares[guard.name]
                act = closing.next_act(now, guarding.side, most, guard)
            if act is not None:
                return act
            self._tell_if_bare(guarding)
            if guarding.is_bare and now.may_try("stop"):
                self.refused.discard(symbol)  # others' orders may not have been the cause
        return None

    def _flatten(self, now: Situation) -> Act | None:
        account = self.book.account
        if account.flattening is None or account.holding(now.symbol).unconfirmed is not None:
            return None
        held = account.held(now.symbol)
        if act := closing.next_act(now, "sell" if held > 0 else "buy", held.copy_abs(), None):
            return act
        if not now.is_dust(held.copy_abs()) or any(not each.reduce_only for each in now.orders):
            return None
        for guard in self.guards.of(now.symbol):
            self.book.update(self.book.account.without_guard(guard.name))
        return cancel(now.orders)

    def _clear_surplus(self, now: Situation, shares: dict[str, Decimal]) -> Act | None:
        """Stops come first. Of the other orders that reduce the position, the newest give way."""
        account, surplus = self.book.account, []
        if account.holding(now.symbol).unconfirmed is not None:
            return None
        is_disputed = account.holding(now.symbol).is_disputed
        working = {order.request_id for order in now.orders}
        for side in {order.side for order in now.orders if order.reduce_only}:
            is_kept, left = now.is_kept_by_the_venue(side), now.held(side)
            for guard in (each for each in self.guards.of(now.symbol) if each.side == side):
                left = EXACT.subtract(
                    left, 0 if is_kept else shares.get(guard.name, guard.quantity or 0)
                )
                entry = self.book.unfinished.get(guard.entry or "")
                if left < 0 and is_disputed and entry:
                    surplus.append(entry)  # its exits would sell what it has brought and lost
            others = [
                order
                for order in now.orders
                if order.side == side and order.state in WORKING and not order.cancel_wanted
                if order.guard not in account.guards
                and not (order.replaced_by in working or order.trades_at_once)
                if order.reduce_only or (is_disputed and not is_kept)
            ]
            for order in sorted(others, key=lambda each: each.sent_at):
                unfilled = room.beyond_entry(self.book, order, order.unfilled)
                if left <= 0 if is_kept else unfilled > max(left, ZERO):
                    surplus.append(order)
                elif not is_kept:
                    left = EXACT.subtract(left, unfilled)
        act = cancel(surplus)
        for order in act.orders if act else ():
            why = f"request {order.request_id!r} no longer fits the position: canceling it"
            self.log.alert("exit_uncovered", why, order.client_order_id)
        return act

    def _situation(self, symbol: str, turn: _Turn) -> Situation:
        now, client, account = self.clock.monotonic(), self.sender.client, self.book.account
        venue, is_read = self.admission.venue, now <= turn.figures_at + _FRESH_SECONDS
        has_price = now <= turn.price_at + _FRESH_SECONDS
        is_held_back = (
            self.sender.cooldown.sends_from > now or client.order_pacer.wait_for(2, now) > 1
        )
        return Situation(
            venue=venue,
            book=self.book,
            symbol=symbol,
            rules=self.admission.rules[symbol],
            identity=self.admission.identity,
            now=now,
            venue_time=client.venue_time(),
            name=("flatten" if turn.is_flattening else "guard")
            + f"-{int(self.clock.time())}-{self.new_id()}",
            may_send=not (account.barred or is_held_back),
            tries=self.tries[symbol],
            foreign=self.reconciler.foreign,
            was_refused=symbol in self.refused,
            arriving=[
                e for e in self.arriving if e.symbol == symbol and not self.book.find(e.request_id)
            ],
            has_asked_the_price=has_price,
            price=turn.price if has_price else None,
            has_read_the_account=is_read,
            figure=self.reconciler.positions.least_held(symbol, turn.figures)
            if is_read and turn.figures
            else None,
        )

    def _weigh_tries(self, symbol: str) -> None:
        venue_time = self.sender.client.venue_time()
        for tries in self.tries[symbol].values():
            if tries.last is None or (order := self.book.find(tries.last)) is None:
                continue
            is_ours_to_end = order.cancel_wanted or order.replaced_by
            has_lasted = order.state in WORKING and venue_time > order.sent_at + _LASTING_SECONDS
            if order.filled or has_lasted or (is_ours_to_end and order.acknowledged):
                tries.last, tries.failures = None, 0
            elif not order.may_work:
                tries.last = None
                if is_refused := order.state is State.REJECTED:
                    self.refused.add(symbol)
                wait = self.admission.venue.seconds_to_opening(symbol, venue_time) * is_refused
                tries.fail(self.clock.monotonic(), wait)
        is_failing = any(tries.failures for tries in self.tries[symbol].values())
        if not (is_failing or any(each.symbol == symbol for each in self.reconciler.foreign)):
            self.refused.discard(symbol)

    def _tell_if_bare(self, guarding: Guarding) -> None:
        guard = guarding.guard
        if not guarding.is_bare:
            self.bare.discard(guard.name)
        elif guard.name not in self.bare:
            self.bare.add(guard.name)
            message = (
                f"{guard.symbol} has no stop at the venue; "
                f"the gateway goes on trying to give it one at {guard.stop:f}"
            )
            self.log.alert("stop_lost", message)

    def _admit(self, symbol: str, act: Place) -> Order | None:
        if self.admission.stored(act.request.request_id):  # a lost journal gave that name too
            return None
        self.tries[symbol][act.role].last = act.request.request_id
        return self.admission.admit(
            act.request, act.replaces, amends=act.amends, guard=act.guard, is_own=True
        )

    def _journal(self, act: Act | None) -> None:
        if isinstance(act, Cancel) and act.is_to_place_anew:
            self.book.commit([replace(order, cancel_wanted=True) for order in act.orders])
        elif isinstance(act, MarkDue):
            self.guards.put(replace(act.guard, is_due=True))
            self.log.write("guard_due", symbol=act.guard.symbol, level=act.level)
            if act.level == "stop":
                message = (
                    f"the price of {act.guard.symbol} is past its stop at {act.guard.stop:f}, "
                    "so it is being closed at the market"
                )
                self.log.alert("stop_passed", message)
        self.book.try_save()

    def _carry_out(self, symbol: str, turn: _Turn, act: Act, order: Order | None) -> None:
        now = self.clock.monotonic()
        match act:
            case Read("price"):
                turn.price = self.valuer.price(symbol, now, _OLDEST_PRICE_SECONDS)
                turn.price_at = self.watched_at[symbol] = self.clock.monotonic()
            case Read():
                is_wide = self._needs_a_survey(symbol)
                turn.figures = self.reconciler.look_at(symbol, now, at_others_too=is_wide)
                turn.figures_at = self.clock.monotonic()
            case Cancel(orders):
                self.canceler.end(orders, now)
                self.reconciler.trade_finder.find(now, wholly=False)  # a fee takes room until read
            case Place() if order is not None:
                self._send(order)
                with self.lock:
                    has_failed = not self.book.current(order).acknowledged
                if has_failed:
                    turn.figures_at = turn.price_at = -math.inf  # either may say why it failed

    def _needs_a_survey(self, symbol: str) -> bool:
        """A failure may be due to others' orders. After a liquidation, what is held is theirs."""
        with self.lock:
            has_failed = bool(self.tries[symbol]["close"].failures) or symbol in self.refused
            is_closing = any(each.is_due for each in self.guards.of(symbol))
        return has_failed or (is_closing and self.reconciler.may_be_liquidated(symbol))

    def _send(self, order: Order) -> None:
        try:
            self.sender.send(order, self.clock.monotonic() + self.sender.policy.deadline_seconds)
        finally:
            self.canceler.pursue([order], self.clock.monotonic())
        self.await_its_end(order)

    def await_its_end(self, order: Order) -> None:
        for delay in _CLOSE_LOOKUPS_SECONDS if order.trades_at_once else ():
            latest, watch = (
                self.book.unfinished.get(order.request_id),
                self.book.watches.get(order.request_id),
            )
            if latest is None or watch is None or latest.state not in WORKING or watch.is_queued:
                break
            if delay:
                self.clock.sleep(delay)
            self.sender.reader.look_up([latest], self.clock.monotonic())
