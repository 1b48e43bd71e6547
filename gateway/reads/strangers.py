"""Orders with our prefix that the journal never sent.

One that still works is an orphan, and closes the gateway. One that has ended is filed and booked,
so that its request is never placed again. If it was made before this opening, the folder was lost
or restored; if since, another program is writing under our prefix.
"""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.values.policy import Policy
from orderproof.gateway.values.states import ENDED, State
from orderproof.gateway.venues.base import Venue

_TIMESTAMP_SECONDS = 1  # some venues drop the fraction


@dataclass
class Strangers:
    """Call with the lock held, and save the book afterwards."""

    venue: Venue
    policy: Policy
    book: Book
    log: Log
    venue_time: Callable[[], float]
    caught_up_at: float | None = None  # on the venue's clock, when this opening had read all
    has_named_other_writer: bool = False
    recovered: int = 0  # since the last alert

    def file(self, report: Report, holder: Order | None) -> Order | None:
        """The order to book the report on, if it is to be ours. `holder` was never sent."""
        name = report.client_order_id
        is_known, is_recent = name in self.book.account.orphans, self._is_recent(report)
        if report.state not in ENDED and report.replaced_by is None:
            if is_recent and not is_known:
                self.other_writer(name, f"order {report.venue_order_id} is new, and not from here")
            may_be_filed = report.is_successor and self.caught_up_at is None  # under the old one
            may_be_filed |= report.list_id is not None  # with its group
            if holder is None and self.policy.on_orphan == "adopt" and not may_be_filed:
                order = self.book.adopt(self.as_order(report))
                why = f"request {name!r}: it has our prefix, and the journal never sent it"
                self.log.alert("adopted", why, name)
                return order
            self.orphan(report)
            return None
        is_older = (report.created_at or self.venue_time()) < self.book.account.history_from
        if not report.side or (is_older and not is_known) or self.book.find(name):
            self.book.set_orphan(name, None)
            return None
        if is_recent and not is_known:
            self.other_writer(name, f"order {report.venue_order_id} is new, and not from here")
        elif not is_known:
            self.recovered += 1
        return self.book.adopt(self.as_order(report), has_a_successor=bool(report.replaced_by))

    def orphan(self, report: Report) -> None:
        name, known = report.client_order_id, self.book.account.orphans.get(report.client_order_id)
        if report.state in ENDED or report.replaced_by:
            self.book.set_orphan(name, None)
            return
        if known is None:
            known = Orphan(name, report.venue_order_id, report.symbol, self.venue_time())
            message = f"order {report.venue_order_id} has our prefix, and the journal never sent it"
            self.log.alert("orphan", message, name)
        order = known.order
        if order is None or report.filled > order.filled:
            order = replace(self.as_order(report), sent_at=known.seen_at)
        self.book.set_orphan(
            name, replace(known, order=order, list_id=report.list_id or known.list_id)
        )

    def other_writer(self, client_order_id: str, sign: str) -> None:
        if not self.has_named_other_writer:
            self.has_named_other_writer = True
            message = f"another writer has used our prefix: {sign}. Give each gateway its own"
            self.log.alert("other_writer", message, client_order_id)

    def announce_recovered(self) -> None:
        if self.recovered:
            self.log.alert(
                "recovered",
                f"ended orders with our prefix that the journal lacked are now booked: "
                f"{self.recovered}. The folder is new or restored, or the prefix is shared",
            )
            self.recovered = 0

    def as_order(self, report: Report) -> Order:
        return Order(
            request_id=report.client_order_id,
            client_order_id=report.client_order_id,
            symbol=report.symbol,
            side=report.side,
            quantity=report.quantity,
            time_in_force=report.time_in_force or self.venue.default_time_in_force,
            post_only=report.post_only and report.list_id is None,
            named_by_venue=report.is_renamed,
            limit_price=report.limit_price,
            stop_price=report.stop_price,
            state=State.OPEN,
            filled=report.filled,
            average_price=report.average_price,
            venue_order_id=report.venue_order_id,
            acknowledged=True,
            sent_at=report.created_at or self.venue_time(),
        )

    def _is_recent(self, report: Report) -> bool:
        if self.caught_up_at is None:
            return False
        made_at = report.created_at
        return made_at is None or made_at + _TIMESTAMP_SECONDS > self.caught_up_at
