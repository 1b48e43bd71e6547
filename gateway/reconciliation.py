"""Brings the book up to date with the venue: lightly in a poll, wholly in a reconciliation."""

from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.admission import Admission, is_in_doubt
from orderproof.gateway.book import Book
from orderproof.gateway.canceling import Canceler
from orderproof.gateway.identity import Identity
from orderproof.gateway.log import Log
from orderproof.gateway.order import Order, Report
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reading import Reader
from orderproof.gateway.states import LIVE, WORKING, State
from orderproof.gateway.switch import Switch
from orderproof.gateway.venues.base import Outcome

LATE_WATCH_SECONDS = 24 * 3600
LATE_POLL_SECONDS = 30


class Reconciliation(Struct, frozen=True):
    problems: tuple[str, ...]  # why it is not clean, a sentence each
    foreign: tuple[Report, ...]  # working orders that are someone else's

    @property
    def clean(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class Reconciler:
    admission: Admission
    reader: Reader
    canceler: Canceler
    book: Book
    identity: Identity
    switch: Switch
    log: Log
    clock: Clock
    lock: Lock

    def poll(self) -> bool:
        problems, _ = self._refresh(give_up_at=self.clock.monotonic(), wholly=False)
        return not problems

    def reconcile(self, give_up_at: float) -> Reconciliation:
        try:
            problems, listed = self._refresh(give_up_at, wholly=True)
            with self.lock:
                self.book.save()
                problems += self._unresolved()
                self.admission.reconciled = not problems
                self.log.write("reconciled", clean=not problems, problems=problems)
        except BaseException:
            self.admission.reconciled = False
            raise
        foreign = (report for report in listed if not self.identity.is_ours(report.client_order_id))
        return Reconciliation(tuple(problems), tuple(foreign))

    def _refresh(self, give_up_at: float, *, wholly: bool) -> tuple[list[str], list[Report]]:
        halted = self.switch.is_on()
        if halted:  # first, because reads can be slow
            self.canceler.cancel_everything(give_up_at)
        orders = self._orders_to_read(wholly)
        problems = []
        listed: list[Report] | None = []
        if wholly or sum(order.state in WORKING for order in orders) > 1:
            listed = self.reader.list_working(give_up_at)
        if listed is None:
            problems.append("the working orders could not be listed")
            listed = []
        seen = {report.client_order_id for report in listed}
        for order in orders:
            if order.client_order_id not in seen and not self._confirm(order, give_up_at):
                problems.append(f"request {order.request_id!r} could not be read")
        for client_order_id, venue_order_id in self.book.account.orphans.items():
            if client_order_id not in seen:
                answer = self.reader.fetch(client_order_id, venue_order_id, give_up_at)
                if answer.outcome is not Outcome.FOUND:
                    problems.append(f"order {venue_order_id} could not be read")
        self.canceler.pursue_all(give_up_at)
        if halted:
            self.canceler.cancel_orphans(give_up_at)
        return problems, listed

    def _orders_to_read(self, wholly: bool) -> list[Order]:
        orders = []
        with self.lock:
            for order in self.book.unfinished.values():
                watch = self.book.watches[order.request_id]
                is_due = self.clock.monotonic() >= watch.last_miss_begun + LATE_POLL_SECONDS
                if not watch.sending and (wholly or is_due or order.state is not State.NOT_PLACED):
                    orders.append(order)
        return orders

    def _confirm(self, order: Order, give_up_at: float) -> bool:
        """Whether a lookup gave an answer that fits: a miss fits only an unacknowledged order."""
        begun = self.clock.time()
        outcome = self.reader.look_up(order, give_up_at)
        if outcome is not Outcome.MISSING:
            return outcome is Outcome.FOUND
        with self.lock:
            order = self.book.current(order)
            if order.state is State.NOT_PLACED and begun > order.settled_at + LATE_WATCH_SECONDS:
                self.book.learn(replace(order, final=True))
        return not order.acknowledged

    def _unresolved(self) -> list[str]:
        problems = [
            f"order {venue_order_id} has our prefix, and the journal never sent it"
            for venue_order_id in self.book.account.orphans.values()
        ]
        for order in self.book.unfinished.values():
            if is_in_doubt(order):
                why = order.dispute or order.reason
                problems.append(f"request {order.request_id!r} is in doubt ({why})")
            elif order.late and order.state in LIVE:
                problems.append(f"request {order.request_id!r} arrived late and still works")
        return problems
