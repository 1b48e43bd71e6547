"""Reads orders from the venue, and hands what it says to the evidence."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.client import Reader as ReplyReader
from orderproof.gateway.ports import HttpRequest, Lock
from orderproof.gateway.reads import earlier_days, handovers
from orderproof.gateway.reads.account_check import AccountCheck
from orderproof.gateway.reads.evidence import Evidence
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.bounds import (
    MAX_PAGED_BYTES,
    MAX_PAGES,
    MAX_PUSH_BYTES,
    MAX_REPLACEMENTS,
)
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.values.states import WORKING, State
from orderproof.gateway.venues.base import NEXT_PAGE, UNREADABLE, Answer, Outcome, Venue

Sought = Order | Orphan
_WRITES = ("place", "cancel")


@dataclass
class Reader:
    venue: Venue
    client: Client
    book: Book
    evidence: Evidence
    log: Log
    lock: Lock
    account: AccountCheck
    between_calls: Callable[[], None] = lambda: None  # so that a halt never waits for a long read
    untold_since: float | None = None  # when a call first showed a change, since the last push

    def look_up(self, sought: Sequence[Sought], give_up_at: float) -> list[Outcome]:
        if not sought or not self.account.may_read(give_up_at):
            return [Outcome.NOT_CONNECTED] * len(sought)
        if self.venue.lists_every_order:
            return self.search_the_book(sought, give_up_at)[0]
        outcomes: list[Outcome] = []
        for each in sought:
            if outcomes:
                self.between_calls()
            latest = self.book.unfinished.get(each.request_id) if isinstance(each, Order) else each
            has_ended = latest is None or (isinstance(latest, Order) and not latest.needs_reading)
            outcomes.append(Outcome.FOUND if has_ended else self._follow(each, give_up_at))
        return outcomes

    def _follow(self, sought: Sought, give_up_at: float) -> Outcome:
        """Look it up, and then each order that has replaced it."""
        if isinstance(sought, Order) and sought.named_by_venue and not sought.venue_order_id:
            return self._find_leg(sought, give_up_at)
        for _ in range(MAX_REPLACEMENTS):
            read = partial(self.venue.read_lookup, sought=sought)
            answer = self.client.call(self.venue.lookup(sought), read, give_up_at)
            taken = self.take("lookup", answer, sought)
            if answer.outcome is Outcome.MISSING:
                self._missed([sought], answer)
            if not taken.reports or taken.reports[0].replaced_by is None:
                break
            with self.lock:
                successor = self.book.find_by_client_id(sought.client_order_id)
            if successor is None or successor.venue_order_id in (None, sought.venue_order_id):
                break
            sought = successor
        return taken.outcome

    def _find_leg(self, leg: Order, give_up_at: float) -> Outcome:
        """The venue shows its IDs only with the first order of its group."""
        with self.lock:
            first, leg = self.book.find(leg.group or ""), self.book.current(leg)
        if first is None or leg.venue_order_id is not None:  # it came with its twin
            return Outcome.FOUND
        read = partial(self.venue.read_lookup, sought=first)
        answer = self.client.call(self.venue.lookup(first), read, give_up_at)
        outcome = self.take("lookup", answer, first).outcome
        if outcome is Outcome.MISSING and not first.acknowledged:
            self._missed([leg], answer)
            return outcome
        with self.lock:
            return Outcome.FOUND if self.book.current(leg).venue_order_id else Outcome.UNCLEAR

    def search_the_book(
        self, sought: Sequence[Sought], give_up_at: float
    ) -> tuple[list[Outcome], Sequence[Report] | None]:
        """Where one fetch shows all of today's orders, it serves every lookup."""
        answer = self.client.call(self.venue.listing(None), self.venue.read_listing, give_up_at)
        if self.take("listing", answer).outcome is not Outcome.FOUND:
            return [answer.outcome] * len(sought), None
        outcomes = dict.fromkeys((each.client_order_id for each in answer.reports), Outcome.FOUND)
        absent = [each for each in sought if each.client_order_id not in outcomes]
        outcomes |= self._search_earlier_days(absent, answer, give_up_at)
        self._missed([each for each in absent if each.client_order_id not in outcomes], answer)
        found = [outcomes.get(each.client_order_id, Outcome.MISSING) for each in sought]
        return found, answer.reports

    def _search_earlier_days(
        self, absent: Sequence[Sought], today: Answer, give_up_at: float
    ) -> dict[str, Outcome]:
        """What the history settles, by client order ID, of the orders that the book has left."""
        read_at = today.dated or self.client.venue_time()
        earlier = [
            each
            for each in absent
            if isinstance(each, Order)
            and (each.venue_order_id or not each.is_presumed_ended)
            and not self.venue.read_covers(each.sent_at, read_at)
        ]
        if not earlier or not self.venue.has_history:
            return {}
        rows: list[Report] = []
        since = min(order.sent_at for order in earlier)
        for page in self.history("", since, give_up_at):
            if page is None:
                return dict.fromkeys((each.client_order_id for each in earlier), Outcome.UNCLEAR)
            rows += page.past
        outcomes = {}
        with self.lock:
            for order in earlier:
                if report := earlier_days.report_on(order, rows):
                    self.evidence.report(report, today.begun)
                    outcomes[order.client_order_id] = Outcome.FOUND
                elif earlier_days.lacks(order, rows, self.venue):
                    self.evidence.miss(order, today.begun)
                    outcomes[order.client_order_id] = Outcome.MISSING
            self.book.try_save()
        return outcomes

    def history(self, symbol: str, since: float, give_up_at: float) -> Iterator[Answer | None]:
        request = partial(self.venue.history, symbol, since, self.client.venue_time())
        read = partial(self.venue.read_history, since=since)
        # No page is kept by those who read all of it, so its size in all need not be bounded.
        most_bytes = MAX_PAGED_BYTES if self.venue.lists_every_order else math.inf
        return self.pages("history", request, read, give_up_at, most_bytes=most_bytes)

    def list_symbol(self, request: HttpRequest, give_up_at: float) -> Sequence[Report] | None:
        answer = self.client.call(request, self.venue.read_listing, give_up_at)
        return answer.reports if self.take("listing", answer).outcome is Outcome.FOUND else None

    def list_working(self, give_up_at: float) -> list[Report] | None:
        """Every page, or None if one could not be read."""
        reports: list[Report] = []
        for page in self.pages("listing", self.venue.listing, self.venue.read_listing, give_up_at):
            if page is None:
                return None
            reports += page.reports
        return reports

    def foreign(self, listed: Sequence[Report]) -> tuple[Report, ...]:
        """The working orders that are someone else's. Call with the lock held."""
        # An amendment can give our order another client order ID.
        known: list[Sought] = [*self.book.unfinished.values(), *self.book.account.orphans.values()]
        ours = {(each.symbol, each.venue_order_id) for each in known}
        return tuple(
            report
            for report in listed
            if report.state in WORKING
            and not self.evidence.identity.is_ours(report.client_order_id)
            and (report.symbol, report.venue_order_id) not in ours
        )

    def pages(
        self,
        call: str,
        request: Callable[[str | None], HttpRequest],
        read: ReplyReader,
        give_up_at: float,
        *,
        cursor: str | None = None,
        most_bytes: float = MAX_PAGED_BYTES,
    ) -> Iterator[Answer | None]:
        """Each page in turn, and then None unless the last was reached."""
        bytes_left = most_bytes
        cursors: set[str | None] = set()
        while cursor not in cursors and len(cursors) < MAX_PAGES and bytes_left > 0:
            if cursors:
                self.between_calls()
            cursors.add(cursor)
            answer = self.take(call, self.client.call(request(cursor), read, give_up_at))
            if answer.outcome is not Outcome.FOUND:
                break
            yield answer
            bytes_left -= answer.size_bytes
            cursor = str(len(cursors) + 1) if answer.cursor == NEXT_PAGE else answer.cursor
            if cursor is None:
                return
        yield None

    def take(self, call: str, answer: Answer, about: Sought | None = None) -> Answer:
        """Book an answer's reports. One about another order than the one asked for is unclear."""
        client_order_id = about and about.client_order_id
        with self.lock:
            if isinstance(about, Orphan) and about.order and about.order.named_by_venue:
                answer.reports = [_under_its_name(each, about) for each in answer.reports]
            answer.reports = self._as_ours(answer.reports)
            is_of_it = answer.outcome is not Outcome.REFUSED  # which can show the order it amended
            if about and answer.reports and is_of_it and not _is_about(answer.reports[0], about):
                answer = Answer(Outcome.UNCLEAR, detail="another_order")
            changes = self.book.changes
            for report in answer.reports:
                self.evidence.report(report, answer.begun)
            if self.book.changes != changes and self.untold_since is None:
                self.untold_since = answer.begun
            if self._is_worth_a_line(call, answer, about):
                self.log.write(
                    "answer",
                    call=call,
                    client_order_id=client_order_id,
                    outcome=answer.outcome,
                    detail=answer.detail,
                    **({"message": answer.message} if answer.message else {}),
                )
            if answer.reports or about:
                self.book.try_save()
        return answer

    def _as_ours(self, reports: Sequence[Report]) -> list[Report]:
        """Under the journal's client order IDs, with the legs that they bring."""
        named = []
        for report in map(self.book.as_ours, reports):
            if self.venue.amends_in_place and self.book.exits:
                report = handovers.in_place(self.book, report)
            named.append(report)
            if legs_shown := self.legs_of_a_stranger(report):
                named += legs_shown
                continue
            first = self.book.find_by_client_id(report.client_order_id) if report.legs else None
            is_it = first is not None and first.venue_order_id in (None, report.venue_order_id)
            legs = self.book.legs(first) if first and is_it else []
            unnamed = {bool(leg.stop_price): leg for leg in legs if leg.venue_order_id is None}
            for shown in map(self.book.as_ours, report.legs):
                leg = unnamed.pop(bool(shown.stop_price), None)
                named.append(replace(shown, client_order_id=leg.client_order_id) if leg else shown)
        return named

    def legs_of_a_stranger(self, first: Report) -> list[Report]:
        """Where the venue names legs itself, those of a lost journal's order get names of ours."""
        identity = self.evidence.identity
        if not first.legs or not identity.is_ours(first.client_order_id):
            return []
        known = self.book.find_by_client_id(first.client_order_id)
        if known is not None and known.may_exist and not known.is_adopted:
            return []
        legs = []
        for leg in map(self.book.as_ours, first.legs):
            if not identity.is_ours(leg.client_order_id):
                name = identity.client_order_id(f"{first.client_order_id}/{leg.venue_order_id}")
                leg = replace(leg, client_order_id=name, is_renamed=True)
            legs.append(replace(leg, list_id=first.venue_order_id))
        return legs

    def _is_worth_a_line(self, call: str, answer: Answer, about: Sought | None) -> bool:
        """A read that tells nothing new leaves no trace."""
        if call in _WRITES:
            return True
        failed = answer.outcome not in (Outcome.FOUND, Outcome.MISSING)
        is_sought = isinstance(about, Order) and about.state is State.UNKNOWN and not about.dispute
        return (
            self.log.is_new_trouble(call, answer.detail if failed else None)
            or self.book.has_news
            or (is_sought and answer.outcome is Outcome.MISSING)
        )

    def receive(self, message: bytes) -> None:
        try:
            if len(message) > MAX_PUSH_BYTES:
                raise ValueError("the message is too large")
            reports = self.venue.read_push(message)
        except UNREADABLE:
            self.log.write("unreadable_push")
            return
        with self.lock:
            if reports:
                self.untold_since = None
            for report in self._as_ours(reports):
                is_foreign = not self.evidence.identity.is_ours(report.client_order_id)
                if is_foreign and report.filled and report.symbol in self.book.account.assets:
                    self.book.has_heard_of_others = True
                if self.account.access.is_confirmed or self._is_known(report):
                    self.evidence.report(report, None)
                elif not self.account.access.is_wrong_account:
                    self.account.access.early_pushes.append(report)

    def _is_known(self, report: Report) -> bool:
        """By both of its IDs, which no order of another account has."""
        if self.account.access.is_wrong_account:
            return False
        order = self.book.find_by_client_id(report.client_order_id)
        return order is not None and order.venue_order_id == report.venue_order_id

    def hear_early_pushes(self) -> None:
        """Those that came before the venue had said whose account this is."""
        access = self.account.access
        while access.early_pushes and access.is_confirmed:
            with self.lock:
                if access.early_pushes:
                    self.evidence.report(access.early_pushes.popleft(), None)
                if not access.early_pushes:
                    self.book.try_save()

    def _is_forgotten(self, order: Order, read_at: float) -> bool:
        watch = self.book.watches.get(order.request_id)
        if order.dispute == "missing" or (watch and watch.misses):  # before its age could be why
            return False
        is_old = read_at > order.sent_at + self.venue.remembers_unfilled_seconds
        return (
            is_old and order.acknowledged and order.venue_order_id is not None and not order.filled
        )

    def _missed(self, absent: Sequence[Sought], answer: Answer) -> None:
        with self.lock:
            read_at = answer.dated or self.client.venue_time()
            for order in absent:
                if isinstance(order, Orphan):
                    self.evidence.miss_orphan(order, read_at)
                elif self._is_forgotten(self.book.current(order), read_at):
                    self.evidence.ended_unseen(order)
                elif self.venue.read_covers(order.sent_at, read_at):
                    self.evidence.miss(order, answer.begun)
                else:
                    self.evidence.out_of_reach(order)
            self.book.try_save()


def _under_its_name(report: Report, leg: Orphan) -> Report:
    if report.venue_order_id != leg.venue_order_id:
        return report
    return replace(
        report, client_order_id=leg.client_order_id, is_renamed=True, list_id=leg.list_id
    )


def _is_about(report: Report, sought: Sought) -> bool:
    if report.client_order_id == sought.client_order_id:
        return True
    # Another caller may have read a chain's last order to its end meanwhile.
    is_link = isinstance(sought, Order) and (sought.chain is not None or sought.named_by_venue)
    return is_link and report.venue_order_id == sought.venue_order_id
