"""Reads from the venue, and hands what it says to the evidence."""

from orderproof.gateway.book import Book
from orderproof.gateway.client import Client
from orderproof.gateway.evidence import Evidence
from orderproof.gateway.log import Log
from orderproof.gateway.order import Order, Report
from orderproof.gateway.ports import Lock
from orderproof.gateway.venues.base import UNREADABLE, Answer, Outcome, Venue

MAX_PAGES = 10_000


class Reader:
    def __init__(
        self, venue: Venue, client: Client, book: Book, evidence: Evidence, log: Log, lock: Lock
    ) -> None:
        self._venue = venue
        self._client = client
        self._book = book
        self._evidence = evidence
        self._log = log
        self._lock = lock

    def look_up(self, order: Order, give_up_at: float) -> Outcome:
        answer = self.fetch(order.client_order_id, order.venue_order_id, give_up_at)
        if answer.outcome is Outcome.MISSING:
            with self._lock:
                self._evidence.miss(order, answer.begun)
                self._book.try_save()
        return answer.outcome

    def fetch(self, client_order_id: str, venue_order_id: str | None, give_up_at: float) -> Answer:
        request = self._venue.lookup(client_order_id, venue_order_id)
        answer = self._client.call(request, self._venue.read_lookup, give_up_at)
        return self.take("lookup", answer, client_order_id)

    def list_working(self, give_up_at: float) -> list[Report] | None:
        """Every page, or None if one could not be read."""
        reports: list[Report] = []
        cursor = None
        cursors: set[str] = set()
        while len(cursors) < MAX_PAGES:
            request = self._venue.listing(cursor)
            answer = self._client.call(request, self._venue.read_listing, give_up_at)
            if self.take("listing", answer).outcome is not Outcome.FOUND:
                break
            reports += answer.reports
            cursor = answer.cursor
            if cursor is None:
                return reports
            if cursor in cursors:
                break
            cursors.add(cursor)
        return None

    def take(self, call: str, answer: Answer, about: str | None = None) -> Answer:
        """Book an answer's reports. One about another order than the one asked for is unclear."""
        if about and answer.reports and answer.reports[0].client_order_id != about:
            answer = Answer(Outcome.UNCLEAR, detail="another_order")
        with self._lock:
            self._log.write(
                "answer",
                call=call,
                client_order_id=about,
                outcome=answer.outcome,
                detail=answer.detail,
            )
            for report in answer.reports:
                self._evidence.report(report, answer.begun)
            self._book.try_save()
        return answer

    def receive(self, message: bytes) -> None:
        try:
            reports = self._venue.read_push(message)
        except UNREADABLE:
            self._log.write("unreadable_push")
            return
        with self._lock:
            for report in reports:
                self._evidence.report(report, None)
