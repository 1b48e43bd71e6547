"""Reads orders from the venue, and hands what it says to the evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.client import Reader as ReplyReader
from orderproof.gateway.orders.evidence import Evidence
from orderproof.gateway.ports import HttpRequest, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.bounds import MAX_PAGED_BYTES, MAX_PAGES, MAX_PUSH_BYTES
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.venues.base import UNREADABLE, Answer, Outcome, Venue

Sought = Order | Orphan


@dataclass
class Reader:
    venue: Venue
    client: Client
    book: Book
    evidence: Evidence
    log: Log
    lock: Lock

    def look_up(self, sought: Sequence[Sought], give_up_at: float) -> list[Outcome]:
        if self.venue.lists_every_order and sought:
            return self.search_the_book(sought, give_up_at)[0]
        outcomes = []
        for each in sought:
            read = partial(self.venue.read_lookup, sought=each)
            answer = self.client.call(self.venue.lookup(each), read, give_up_at)
            outcomes.append(self.take("lookup", answer, each).outcome)
            if answer.outcome is Outcome.MISSING:
                self._missed([each], answer)
        return outcomes

    def search_the_book(
        self, sought: Sequence[Sought], give_up_at: float
    ) -> tuple[list[Outcome], Sequence[Report] | None]:
        """Where one fetch shows all of today's orders, it serves every lookup."""
        answer = self.client.call(self.venue.listing(None), self.venue.read_listing, give_up_at)
        if self.take("listing", answer).outcome is not Outcome.FOUND:
            return [answer.outcome] * len(sought), None
        shown = {report.client_order_id for report in answer.reports}
        self._missed([each for each in sought if each.client_order_id not in shown], answer)
        found = [each.client_order_id in shown for each in sought]
        return [Outcome.FOUND if each else Outcome.MISSING for each in found], answer.reports

    def list_working(self, give_up_at: float) -> list[Report] | None:
        """Every page, or None if one could not be read."""
        reports: list[Report] = []
        for page in self.pages("listing", self.venue.listing, self.venue.read_listing, give_up_at):
            if page is None:
                return None
            reports += page.reports
        return reports

    def pages(
        self,
        call: str,
        request: Callable[[str | None], HttpRequest],
        read: ReplyReader,
        give_up_at: float,
    ) -> Iterator[Answer | None]:
        """Each page in turn, and then None unless the last was reached."""
        cursor, bytes_left = None, MAX_PAGED_BYTES
        cursors: set[str | None] = set()
        while cursor not in cursors and len(cursors) < MAX_PAGES and bytes_left > 0:
            cursors.add(cursor)
            answer = self.take(call, self.client.call(request(cursor), read, give_up_at))
            if answer.outcome is not Outcome.FOUND:
                break
            yield answer
            bytes_left -= answer.size_bytes
            cursor = answer.cursor
            if cursor is None:
                return
        yield None

    def take(self, call: str, answer: Answer, about: Sought | None = None) -> Answer:
        """Book an answer's reports. One about another order than the one asked for is unclear."""
        client_order_id = about and about.client_order_id
        if about and answer.reports and answer.reports[0].client_order_id != client_order_id:
            answer = Answer(Outcome.UNCLEAR, detail="another_order")
        with self.lock:
            self.log.write(
                "answer",
                call=call,
                client_order_id=client_order_id,
                outcome=answer.outcome,
                detail=answer.detail,
            )
            for report in answer.reports:
                self.evidence.report(report, answer.begun)
            self.book.try_save()
        return answer

    def receive(self, message: bytes) -> None:
        try:
            if len(message) > MAX_PUSH_BYTES:
                raise ValueError("the message is too large")
            reports = self.venue.read_push(message)
        except UNREADABLE:
            self.log.write("unreadable_push")
            return
        with self.lock:
            for report in reports:
                self.evidence.report(report, None)

    def _missed(self, absent: Sequence[Sought], answer: Answer) -> None:
        with self.lock:
            read_at = answer.dated or self.client.venue_time()
            for order in absent:
                if isinstance(order, Orphan):
                    self.evidence.miss_orphan(order, read_at)
                elif self.venue.read_covers(order.sent_at, read_at):
                    self.evidence.miss(order, answer.begun)
                else:
                    self.evidence.out_of_reach(order)
            self.book.try_save()
