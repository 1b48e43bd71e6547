"""Reads our ended orders from the venue, which a journal that is new or restored may lack."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.ports import Lock
from orderproof.gateway.reads.evidence import Evidence
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.reads.strangers import Strangers
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.order import Report
from orderproof.gateway.values.states import ENDED
from orderproof.gateway.venues.base import Venue

NEW_JOURNAL_SECONDS = 7 * 86_400
RECENT_SECONDS = 86_400  # searched for the cause of a difference in a position
MARGIN_SECONDS = 3600  # for clocks that differ; also how far `synced_at` may fall behind


@dataclass
class History:
    venue: Venue
    client: Client
    reader: Reader
    evidence: Evidence
    strangers: Strangers
    book: Book
    symbols: Callable[[], list[str]]
    lock: Lock
    second_read_at: float = math.inf  # on the venue's clock

    @property
    def is_caught_up(self) -> bool:
        return self.strangers.caught_up_at is not None

    def catch_up(self, give_up_at: float) -> bool:
        """Read all since the journal's last entry. Returns whether that succeeded."""
        synced_at, now = self.book.account.synced_at, self.client.venue_time()
        since = now - NEW_JOURNAL_SECONDS if synced_at is None else synced_at - MARGIN_SECONDS
        self.second_read_at = min(self.second_read_at, now + self.venue.settle_seconds)
        return self._read(min(since, now - MARGIN_SECONDS), give_up_at)

    def read_what_trailed(self, give_up_at: float) -> bool:
        """An opening's first read may trail, and so lack the last orders of a lost journal."""
        if self.client.venue_time() < self.second_read_at:
            return True
        if is_read := self._read(self.second_read_at - MARGIN_SECONDS, give_up_at):
            self.second_read_at = math.inf
        return is_read

    def read_recent(self, give_up_at: float) -> bool:
        return self._read(self.client.venue_time() - RECENT_SECONDS, give_up_at)

    def note_synced(self) -> None:
        """Every order of ours is filed. Call with the lock held."""
        account, now = self.book.account, self.client.venue_time()
        if not self.is_caught_up:
            self.strangers.caught_up_at = now
        if account.synced_at is None or abs(now - account.synced_at) > MARGIN_SECONDS:
            self.book.update(replace(account, synced_at=now))

    def _read(self, since: float, give_up_at: float) -> bool:
        if not self.venue.has_history or self.venue.lists_every_order:
            return True  # there, the listing has shown all that bears a client order ID
        symbols = [""]
        if self.venue.history_needs_symbol:
            symbols = [each for each in self.symbols() if each in self.book.account.assets]
        # A successor waits for the order that it replaced, or its fills would be booked on both.
        successors: list[tuple[Report, float]] = []
        for count, symbol in enumerate(symbols):
            if count:
                self.reader.between_calls()
            for page in self.reader.history(symbol, since, give_up_at):
                if page is None:
                    return False
                successors += [(each, page.begun) for each in page.past if each.is_successor]
                self._book((each, page.begun) for each in page.past if not each.is_successor)
                legs = [leg for each in page.past for leg in self._legs(each)]
                successors += [(each, page.begun) for each in legs]
        self._book(reversed(successors))  # pages come newest first
        return True

    def _legs(self, first: Report) -> list[Report]:
        with self.lock:
            legs = self.reader.legs_of_a_stranger(first)
            for leg in legs:  # no listing shows them, so even a row that may trail must serve
                if leg.state not in ENDED and not self.book.find_by_client_id(leg.client_order_id):
                    self.evidence.report(leg, None)
        return legs or list(first.legs)

    def _book(self, rows: Iterable[tuple[Report, float]]) -> None:
        with self.lock:
            for report, read_begun in rows:
                self.evidence.past(self.book.as_first_named(report), read_begun)
            if self.book.has_news:
                self.book.try_save()
