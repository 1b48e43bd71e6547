"""Asks the venue whose account this is, before anything in it is read or canceled."""

from dataclasses import dataclass

from orderproof.gateway.calls.access import Access
from orderproof.gateway.calls.client import Client
from orderproof.gateway.ports import Clock
from orderproof.gateway.store.book import Book
from orderproof.gateway.venues.base import Answer, Outcome, Venue

WRONG_ACCOUNT_SECONDS = 30  # between two asks, outside a reconciliation


@dataclass
class AccountCheck:
    venue: Venue
    client: Client
    access: Access
    book: Book
    clock: Clock

    def ask(self, give_up_at: float) -> Answer:
        request = self.venue.account()
        if request is None:
            return Answer(Outcome.FOUND)
        answer = self.client.call(request, self.venue.read_account, give_up_at)
        if answer.account_id is not None:
            self.access.identify(answer.account_id)
        return answer

    def may_read(self, give_up_at: float) -> bool:
        """It asks once after an opening, and again for as long as the venue bars us."""
        if self.access.is_confirmed and not self.book.account.barred:
            return True
        if self.access.is_confirmed and self.clock.monotonic() < self.access.orders_refused_until:
            return True
        if self.clock.monotonic() < self.access.wrong_account_at + WRONG_ACCOUNT_SECONDS:
            return self.access.is_confirmed
        return self.ask(give_up_at).outcome is Outcome.FOUND and self.access.is_confirmed

    def may_cancel(self, give_up_at: float) -> bool:
        """An order must be stoppable, so only an answer that names another account forbids it."""
        if not self.access.is_confirmed:
            self.may_read(give_up_at)
        return not self.access.is_wrong_account
