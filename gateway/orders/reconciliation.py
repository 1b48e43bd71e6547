"""Brings the book up to date with the venue: lightly in a poll, wholly in a reconciliation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.orders.admission import Admission
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.reading import Reader, Sought
from orderproof.gateway.orders.trades import TradeFinder
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.store.watch import SEARCH_SECONDS
from orderproof.gateway.values.account import unresolved
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import Order, Report
from orderproof.gateway.values.states import WORKING
from orderproof.gateway.venues.base import Outcome, Venue

RULES_SECONDS = 3600


class Reconciliation(Struct, frozen=True):
    problems: tuple[str, ...]  # why it is not clean, a sentence each
    foreign: tuple[Report, ...]  # working orders that are someone else's

    @property
    def clean(self) -> bool:
        return not self.problems


@dataclass
class Reconciler:
    venue: Venue
    client: Client
    admission: Admission
    reader: Reader
    canceler: Canceler
    trade_finder: TradeFinder
    apply_commands: Callable[[], None]
    book: Book
    identity: Identity
    switch: Switch
    log: Log
    clock: Clock
    lock: Lock
    rules_read_at: dict[str, float] = field(default_factory=dict)  # by symbol

    def poll(self) -> bool:
        problems, _ = self._refresh(give_up_at=self.clock.monotonic(), wholly=False)
        return not problems

    def reconcile(self, give_up_at: float) -> Reconciliation:
        try:
            problems, listed = self._refresh(give_up_at, wholly=True)
            problems += self._learn_rules(give_up_at)
            with self.lock:
                self.book.save()
                problems += self._unresolved()
                self.book.note_problems(tuple(problems))
                self.book.try_save()
                self.log.write("reconciled", problems=problems)
        except BaseException as error:
            with self.lock:
                self.book.note_problems((f"the last reconciliation raised {type(error).__name__}",))
                self.book.try_save()
            raise
        foreign = (
            report
            for report in listed
            if report.state in WORKING and not self.identity.is_ours(report.client_order_id)
        )
        return Reconciliation(tuple(problems), tuple(foreign))

    def _refresh(self, give_up_at: float, *, wholly: bool) -> tuple[list[str], Sequence[Report]]:
        self.apply_commands()
        unfinished = self.book.unfinished.values()
        halted = self.switch.is_on()
        if halted:
            self.canceler.wish(unfinished)
        resting = set() if wholly else self._resting()
        if halted:  # first, because reads can be slow
            self._pursue(resting, give_up_at)
        begun, sought = self.clock.time(), self._to_read(resting)
        outcomes, listed = self._read(sought, give_up_at, wholly)
        problems = ["the working orders could not be listed"] if listed is None else []
        for each, outcome in outcomes:
            if isinstance(each, Order):
                if not self._was_read(each, outcome, begun, wholly):
                    problems.append(f"request {each.request_id!r} could not be read")
            elif outcome is not Outcome.FOUND:
                problems.append(f"the orphan {each.client_order_id} could not be read")
        if halted:
            self.canceler.wish(unfinished)  # the reads may have turned up more
            self.canceler.cancel_orphans(give_up_at)
        self._pursue(resting, give_up_at)
        if not self.trade_finder.find(give_up_at, wholly):
            problems.append("some trades could not be read")
        return problems, listed or ()

    def _read(
        self, sought: list[Sought], give_up_at: float, wholly: bool
    ) -> tuple[list[tuple[Sought, Outcome]], Sequence[Report] | None]:
        """With one listing for all where that saves calls. Returns the lookups, and the listing."""
        listed: Sequence[Report] | None = ()
        if self.venue.lists_every_order and (wholly or sought):
            outcomes, listed = self.reader.search_the_book(sought, give_up_at)
            return list(zip(sought, outcomes, strict=True)), listed
        if wholly or sum(isinstance(each, Order) and each.state in WORKING for each in sought) > 1:
            listed = self.reader.list_working(give_up_at)
        seen = {report.client_order_id for report in listed or ()}
        unseen = [each for each in sought if each.client_order_id not in seen]
        return list(zip(unseen, self.reader.look_up(unseen, give_up_at), strict=True)), listed

    def _resting(self) -> set[str]:
        with self.lock:
            now, unfinished = self.clock.monotonic(), self.book.unfinished
            watches = self.book.watches.items()
            return {name for name, watch in watches if watch.rests(unfinished[name], now)}

    def _to_read(self, resting: set[str]) -> list[Sought]:
        with self.lock:
            watches = self.book.watches
            orders = [
                order
                for name, order in self.book.unfinished.items()
                if order.needs_reading and name not in resting and not watches[name].sending
            ]
            return [*orders, *self.book.account.orphans.values()]

    def _pursue(self, resting: set[str], give_up_at: float) -> None:
        with self.lock:
            wanted = [
                order
                for name, order in self.book.unfinished.items()
                if order.cancel_wanted and not (order.dispute and name in resting)
            ]
        self.canceler.pursue(wanted, give_up_at)

    def _was_read(self, order: Order, outcome: Outcome, begun: float, wholly: bool) -> bool:
        """A miss is an answer only for an order that the venue never acknowledged."""
        if outcome is Outcome.FOUND:
            return True
        with self.lock:
            order = self.book.current(order)
            # What a person has settled closes the gateway no more, whatever its reads do.
            is_answered = outcome is Outcome.MISSING or order.resolution is not None
            if not order.needs_reading:
                return True  # another caller has read it to its end meanwhile
            if order.resolution is not None:
                self.book.watches[order.request_id].last_miss_begun = self.clock.monotonic()
            is_over = order.is_presumed_ended and begun > order.settled_at + SEARCH_SECONDS
            if is_answered:
                self.book.learn(replace(order, unreadable=False, final=order.final or is_over))
            elif wholly and outcome is Outcome.UNCLEAR:
                self.book.learn(replace(order, unreadable=True))
        return is_answered and (order.is_presumed_ended or not order.acknowledged)

    def _learn_rules(self, give_up_at: float) -> list[str]:
        """Those of a closed symbol are read each time, and the others once an hour."""
        known, now = self.admission.rules, self.clock.monotonic()
        for symbol in sorted(self.admission.limits.symbols):
            is_fresh = symbol in known and now < self.rules_read_at[symbol] + RULES_SECONDS
            if is_fresh and not known[symbol].closed:
                continue
            rules = self.venue.rules(symbol)
            if not isinstance(rules, Rules):
                answer = self.client.call(rules, self.venue.read_rules, give_up_at)
                self.reader.take("rules", answer)
                if answer.rules is None:
                    return [f"the rules for {symbol} could not be read ({answer.detail})"]
                rules = answer.rules
            self.rules_read_at[symbol], known[symbol] = now, rules
        return []

    def _unresolved(self) -> list[str]:
        unfinished = self.book.unfinished.values()
        return unresolved(self.book.account, unfinished) + [
            f"request {order.request_id!r} arrived late and still works"
            for order in unfinished
            if order.late and order.cancel_wanted and order.state in WORKING
        ]
