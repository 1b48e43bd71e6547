"""Brings the book up to date with the venue: lightly in a poll, wholly in a reconciliation."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.account.positions import Figures, PositionCheck
from orderproof.gateway.account.valuing import Valuer
from orderproof.gateway.calls.client import Client
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.account_check import AccountCheck
from orderproof.gateway.reads.listings import cheapest_listings
from orderproof.gateway.reads.reading import Reader, Sought
from orderproof.gateway.reads.rule_book import RuleBook
from orderproof.gateway.reads.trades import TradeFinder
from orderproof.gateway.recovery.history import History
from orderproof.gateway.recovery.recovering import Recovery
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.store.watch import SEARCH_SECONDS
from orderproof.gateway.values.account import unresolved
from orderproof.gateway.values.order import Order, Report
from orderproof.gateway.values.states import WORKING
from orderproof.gateway.venues.base import Outcome, Venue

STREAMING_POLL_SECONDS = 15  # between two reads of a working order, while the stream is healthy
# Once this share of the venue's rate is used, by whichever program, polls read only so often.
_CROWDED_SECONDS = ((0.8, 20), (0.5, 5))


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
    rule_book: RuleBook
    reader: Reader
    canceler: Canceler
    account: AccountCheck
    history: History
    recovery: Recovery
    positions: PositionCheck
    valuer: Valuer
    trade_finder: TradeFinder
    apply_commands: Callable[[], None]
    book: Book
    switch: Switch
    log: Log
    clock: Clock
    lock: Lock
    foreign: tuple[Report, ...] = ()  # as last listed
    polled_at: float = -math.inf  # when a poll last read
    streaming_since: float | None = None  # while the stream is healthy
    all_read_at: float = -math.inf  # when the last poll began that read every working order

    @property
    def has_read_since_gap(self) -> bool:
        return self.streaming_since is not None and self.all_read_at > self.streaming_since

    def poll(self) -> bool:
        now = self.clock.monotonic()
        halted, resting = self._begin(now, wholly=False)
        if (not halted and self._is_crowded(now)) or not self.account.may_read(now):
            self._finish(halted, resting, now)
            return False
        self.polled_at = now
        streamed = self._left_to_the_stream(now)
        problems, _ = self._read_orders(resting | (streamed or set()), now, wholly=False)
        if streamed is None and not problems:
            if not self.has_read_since_gap:  # no stream could have told what it has found
                self.reader.untold_since = None
            self.all_read_at = now
        self._finish(halted, resting, now)
        return self.trade_finder.find(now, wholly=False) and not problems

    def survey(self, give_up_at: float) -> Figures | None:
        """Reconcile. An order that cannot be read must not hide the rest from an exit for ever.

        Returns what the account holds, if that could be read.
        """
        figures = self._reconcile(give_up_at)[1]
        is_ready = self.account.access.is_confirmed and self.rule_book.known
        if self.book.is_surveyed or not is_ready:
            return figures
        if self.reader.list_working(give_up_at) is not None and self.history.catch_up(give_up_at):
            # Recovered fills may have been closed since, which only the positions can show.
            is_unsure = self.venue.shows_positions and self.book.account.has_unchecked_fills
            self.book.is_surveyed = not is_unsure
        return figures

    def refresh(self, symbol: str, give_up_at: float) -> None:
        """Read what could make room for an exit."""
        is_unsure = not self.book.is_surveyed or any(self.book.suspected.values())
        if is_unsure or self.book.account.barred or self.may_be_liquidated(symbol):
            self.survey(give_up_at)
        else:
            self.read_orders_in(symbol, give_up_at)

    def look_at(self, symbol: str, give_up_at: float, *, at_others_too: bool) -> Figures | None:
        """Read what the account holds, and our orders in one symbol. None: the first failed."""
        if at_others_too:
            return self.survey(give_up_at)
        begun = self.positions.begin()
        answer = self.reader.take("account", self.account.ask(give_up_at))
        is_read = answer.outcome is Outcome.FOUND and self.account.access.is_confirmed
        figures = self.positions.read(begun, answer, give_up_at) if is_read else None
        self.read_orders_in(symbol, give_up_at)
        if figures is not None and self.venue.shows_positions:
            with self.lock:
                self.positions.suspect(figures)
                self.positions.read_again_if_off(figures)
                self.book.has_heard_of_others |= any(self.book.suspected.values())
        return figures

    def may_be_liquidated(self, symbol: str) -> bool:
        assets = self.book.account.assets.get(symbol)
        return assets is not None and assets.keeps_reduce_only

    def read_orders_in(self, symbol: str, give_up_at: float) -> None:
        sought = [each for each in self._to_read(self._resting()) if each.symbol == symbol]
        self.reader.look_up(sought, give_up_at)
        self.trade_finder.find(give_up_at, wholly=False)

    def read_others_trades(self) -> None:
        now = self.clock.monotonic()
        if not self.account.may_read(now):
            return
        if self.venue.lists_every_order:
            self.reader.list_working(now)
        else:
            self.history.read_recent(now)
        self.trade_finder.find(now, wholly=True)  # the person's figure has their fees in it

    def reconcile(self, give_up_at: float) -> Reconciliation:
        return self._reconcile(give_up_at)[0]

    def _reconcile(self, give_up_at: float) -> tuple[Reconciliation, Figures | None]:
        with self.closing_if_it_raises():
            problems, listed, read = self._read_everything(give_up_at)
            figures = read if self.venue.shows_positions else None
            with self.lock:
                if problems or self.book.has_news:
                    self.book.save()
                self.history.strangers.announce_recovered()
                if not problems:
                    self.history.note_synced()
                    self.book.is_surveyed = True
                if figures is not None and not problems and not self._may_lack_a_fill():
                    self._compare(figures)
                else:
                    self.positions.rest(self.positions.begin())
                problems += self._unresolved()
                if figures is not None:
                    self.recovery.confirm(figures)
                    self.positions.suspect(figures)
                self.book.check_sums()
                is_news = tuple(problems) != self.book.account.problems
                self.book.note_problems(tuple(problems))
                self.book.try_save()
                if is_news:
                    self.log.write("reconciled", problems=problems)
                foreign = self.reader.foreign(listed)
                self.foreign = foreign if listed or not problems else self.foreign
        return Reconciliation(tuple(problems), foreign), read

    @contextmanager
    def closing_if_it_raises(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            with self.lock:
                self.book.note_problems((f"the last reconciliation raised {type(error).__name__}",))
                self.book.try_save()
            raise

    def _compare(self, figures: Figures) -> None:
        for name in self.positions.compare(figures):
            for symbol in self.book.account.symbols_held_as(name):
                self.reader.evidence.outsiders.value_what_went(symbol)

    def _read_everything(
        self, give_up_at: float
    ) -> tuple[list[str], Sequence[Report], Figures | None]:
        """The venue's positions come before its orders, so that few fills can be in them alone."""
        halted, resting = self._begin(give_up_at, wholly=True)
        self.book.has_heard_of_others = False
        begun = self.positions.begin()
        answer = self.reader.take("account", self.account.ask(give_up_at))
        if answer.outcome is not Outcome.FOUND or not self.account.access.is_confirmed:
            self._finish(halted, resting, give_up_at)
            barred = list(self.book.account.barred.values())
            return barred or [f"the account could not be read ({answer.detail})"], (), None
        figures = self.positions.read(begun, answer, give_up_at)
        problems = ["the positions could not be read"] if figures is None else []
        problems += self.rule_book.learn(give_up_at)
        unread, listed = self._read_orders(resting, give_up_at, wholly=True)
        self._finish(halted, resting, give_up_at)
        problems += unread
        if not problems and set(self.rule_book.symbols()) - self.rule_book.known.keys():
            problems += self.rule_book.learn(give_up_at)  # the listing showed a stop in another
        if not problems and not self._read_history(figures, give_up_at):
            problems.append("the ended orders could not be listed")
        if figures is not None and not problems:
            self.recovery.keep_stops(figures, give_up_at)
        if not problems and not self.valuer.read_charges(give_up_at):
            problems.append("the funding could not be read")
        # The position need not show one, if someone has traded since.
        if not problems and self.valuer.has_seen_a_liquidation:
            self.valuer.has_seen_a_liquidation = not self.history.read_recent(give_up_at)
            problems += ["the liquidation could not be read"] * self.valuer.has_seen_a_liquidation
        if not self.trade_finder.find(give_up_at, wholly=True):
            problems.append("some trades could not be read")
        return problems, listed, figures

    def _read_history(self, figures: Figures | None, give_up_at: float) -> bool:
        with self.lock:
            differs = (
                self.venue.shows_positions and figures and self.positions.needs_history(figures)
            )
        if not self.history.is_caught_up and not self.history.catch_up(give_up_at):
            return False
        if not self.history.read_what_trailed(give_up_at):
            return False
        return not differs or self.history.read_recent(give_up_at)

    def _begin(self, give_up_at: float, *, wholly: bool) -> tuple[bool, set[str]]:
        """Returns whether the switch is on, and the orders to leave alone."""
        self.apply_commands()
        halted = self.switch.is_on()
        if halted:
            self.switch.is_heeded = True
            self.canceler.wish_entries(self.book.unfinished.values())
        resting = set() if wholly else self._resting()
        if halted:  # first, because reads can be slow
            self._pursue(resting, give_up_at)
        return halted, resting

    def _finish(self, halted: bool, resting: set[str], give_up_at: float) -> None:
        if halted:
            self.canceler.wish_entries(self.book.unfinished.values())  # reads may have shown more
            self.canceler.cancel_orphans(give_up_at)
        self._pursue(resting, give_up_at)

    def _left_to_the_stream(self, now: float) -> set[str] | None:
        """None if all must be read: the stream is down, has had a gap, or is due to be checked."""
        if not self.has_read_since_gap or now >= self.all_read_at + STREAMING_POLL_SECONDS:
            return None
        with self.lock:
            return {
                name
                for name, order in self.book.unfinished.items()
                if order.state in WORKING and not (order.cancel_wanted or order.replaced_by)
            }

    def _is_crowded(self, now: float) -> bool:
        used = self.client.used_share
        return any(used > share and now < self.polled_at + wait for share, wait in _CROWDED_SECONDS)

    def _read_orders(
        self, resting: set[str], give_up_at: float, *, wholly: bool
    ) -> tuple[list[str], Sequence[Report]]:
        self.reader.hear_early_pushes()
        begun, sought = self.clock.time(), self._to_read(resting)
        outcomes, listed = self._read(sought, give_up_at, wholly)
        problems = ["the working orders could not be listed"] if listed is None else []
        for each, outcome in outcomes:
            if isinstance(each, Order):
                if not self._was_read(each, outcome, begun, wholly):
                    problems.append(f"request {each.request_id!r} could not be read")
            elif outcome is not Outcome.FOUND:
                problems.append(f"the orphan {each.client_order_id} could not be read")
        return problems, listed or ()

    def _read(
        self, sought: list[Sought], give_up_at: float, wholly: bool
    ) -> tuple[list[tuple[Sought, Outcome]], Sequence[Report] | None]:
        """With listings where that is cheaper. Returns the lookups, and what was listed."""
        if self.venue.lists_every_order and (wholly or sought):
            outcomes, book = self.reader.search_the_book(sought, give_up_at)
            return list(zip(sought, outcomes, strict=True)), book
        working = [each for each in sought if isinstance(each, Order) and each.state in WORKING]
        requests = None if wholly else cheapest_listings(self.venue, working)
        if requests is None:
            listings: list[Sequence[Report] | None] = [self.reader.list_working(give_up_at)]
        else:
            listings = [self.reader.list_symbol(request, give_up_at) for request in requests]
        listed = [report for listing in listings for report in listing or ()]
        seen = {report.client_order_id for report in listed if report.replaced_by is None}
        unseen = [each for each in sought if each.client_order_id not in seen]
        looked_up = list(zip(unseen, self.reader.look_up(unseen, give_up_at), strict=True))
        return looked_up, None if None in listings else listed

    def _resting(self) -> set[str]:
        with self.lock:
            now, unfinished = self.clock.monotonic(), self.book.unfinished
            watches = self.book.watches.items()
            settle = self.venue.settle_seconds
            return {name for name, watch in watches if watch.rests(unfinished[name], now, settle)}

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

    def _unresolved(self) -> list[str]:
        unfinished = self.book.unfinished.values()
        return unresolved(self.book.account, unfinished) + [
            f"request {order.request_id!r} arrived late and still works"
            for order in unfinished
            if _works_though_late(order)
        ]

    def _may_lack_a_fill(self) -> bool:
        """Whether the account may hold a fill of ours that the book does not."""
        orphans, orders = self.book.account.orphans.values(), self.book.unfinished.values()
        if any(each.order and each.order.filled for each in orphans):
            return True
        return any(each.in_doubt or _works_though_late(each) for each in orders)


def _works_though_late(order: Order) -> bool:
    return order.late and order.cancel_wanted and order.state in WORKING
