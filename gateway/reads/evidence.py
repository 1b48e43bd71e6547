"""Weighs what the venue says, and what it fails to say, against the book.

Pushed reports and polled ones take this one path. Nothing here raises on a venue's account.

    a report with our client order ID                 is
    that the journal never sent                       a stranger
    on an order that we took for refused or absent    a late arrival
    with another symbol, side or venue order ID       a mismatch: not booked, but it can be canceled
    with other terms, at first sight                  a mismatch too
    with other terms, under a venue order ID we know  an amendment: booked, with an alert
    otherwise                                         booked; a total only rises, an ending stays

Silence proves an order absent only after two misses, the last begun a settle time after its send.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.ports import Clock
from orderproof.gateway.reads import amendments, handovers
from orderproof.gateway.reads.corrections import Corrections
from orderproof.gateway.reads.outsiders import Outsiders
from orderproof.gateway.reads.strangers import Strangers
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.limits import Limits
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.values.policy import Policy
from orderproof.gateway.values.profit import day_of
from orderproof.gateway.values.stand_ins import with_total, without_more_trades
from orderproof.gateway.values.states import ENDED, State
from orderproof.gateway.venues.base import Venue

MISSES_NEEDED = 2


@dataclass
class Evidence:
    """Call with the lock held, and save the book afterwards."""

    venue: Venue
    policy: Policy
    book: Book
    identity: Identity
    log: Log
    clock: Clock
    limits: Limits
    strangers: Strangers
    corrections: Corrections
    outsiders: Outsiders
    wall_time: Callable[[float], float]

    def report(self, report: Report, read_begun: float | None) -> None:
        """`read_begun` is when the call that fetched the report began; None for a push."""
        if not self._is_ours(report, read_begun):
            return
        order = self.book.find_by_client_id(report.client_order_id)
        if order is None or order.state is State.BLOCKED:
            order = self.strangers.file(report, order)
        if order is None or order.stands_for or _only_confirms_refusal(order, report):
            return
        if (restated := self.venue.restate(report, order)) is not None:
            for each in restated:
                self.report(each, read_begun)
            return
        if order.chain is not None and report.venue_order_id in order.chain.earlier_ids:
            return  # what it was before someone replaced it
        if order.reduce_only:
            now = self.strangers.venue_time()
            if (part := handovers.own_part(self.book, self.venue, order, report, now)) is None:
                return
            report = part
        if order.resolution is not None and order.state in ENDED:
            self._after_resolution(order, report, read_begun)
            return
        if not order.acknowledged:
            order = self.acknowledge(order)
        difference = order.difference(report)
        if order.venue_order_id not in (None, report.venue_order_id):
            difference = "venue_order_id"
        is_known = order.venue_order_id is not None or self._is_shrunk(order, report)
        if difference in amendments.AMENDABLE and is_known:
            self._amend(order, report, read_begun)
        elif difference:
            self._mismatch(order, report, difference)
        else:
            self._merge(order, report, read_begun)

    def past(self, report: Report, read_begun: float) -> None:
        """A row of the venue's history. That can trail, so only an ending is believed."""
        if not self._is_ours(report, read_begun):
            return
        order = self.book.find_by_client_id(report.client_order_id)
        if report.state not in ENDED and report.replaced_by is None:
            is_called_absent = order and order.state in (State.REJECTED, State.NOT_PLACED)
            if order and is_called_absent and not order.acknowledged and not order.resolution:
                self.acknowledge(order)  # however old the row is, the order exists
        elif (
            order is None
            or order.venue_order_id in (None, report.venue_order_id)
            or self.venue.restate(report, order) is not None
        ):
            self.report(report, read_begun)
        elif report.replaced_by is None and order.chain is None:
            self._twin(order, report)

    def acknowledge(self, order: Order) -> Order:
        """The venue holds this client order ID, so the order can never become NOT_PLACED."""
        if order.state is State.NOT_PLACED or not order.may_exist:
            why = "refused" if order.state is State.REJECTED else "settled as absent"
            order = replace(order, state=State.UNKNOWN, final=False, late=True, resolution=None)
            order = replace(order, may_exist=True)
            if self.policy.on_late_arrival == "cancel":
                order = replace(order, cancel_wanted=True)
            self._alert(order, "late_arrival", f"it turned up after it was {why}")
        order = replace(order, acknowledged=True)
        self.book.learn(order)
        if watch := self.book.watches.get(order.request_id):  # it may have ended with its group
            watch.restart(self.clock.monotonic())
        return order

    def miss(self, order: Order, read_begun: float) -> None:
        watch = self.book.watches.get(order.request_id)
        if watch is None or not self.book.current(order).needs_reading:  # it ended meanwhile
            return
        if self._gives_up_recheck(order):
            return
        watch.misses += 1
        watch.last_miss_begun = max(watch.last_miss_begun, read_begun)
        if not watch.sending or self.book.current(order).acknowledged:
            self.judge_absence(order)

    def miss_orphan(self, sought: Orphan, read_at: float) -> None:
        name = sought.client_order_id
        known, settled = self.book.account.orphans.get(name), self.book.find_by_client_id(name)
        if not self.venue.read_covers(sought.seen_at, read_at):  # there, orders last one day
            self.book.set_orphan(name, None)
        elif known and settled and settled.may_exist:
            # It may have been shown under a wrong symbol, where no lookup would ever find it.
            self.book.set_orphan(name, replace(known, symbol=settled.symbol))

    def out_of_reach(self, order: Order) -> None:
        """The venue's reads no longer cover the day of the send, so its silence proves nothing."""
        order = self.book.current(order)
        if order.is_presumed_ended:
            self.book.learn(replace(order, final=True, unreadable=False))
        elif order.needs_reading and not self._gives_up_recheck(order):
            self._dispute(order, "missing", "it was sent on a day that the venue no longer shows")

    def ended_unseen(self, order: Order) -> None:
        """The venue forgets an old order as it ends, unless it has a fill."""
        order = self.book.current(order)
        state = order.state if order.state in ENDED else State.CANCELED
        reason = order.reason if order.state in ENDED else "canceled"
        self.book.learn(
            replace(order, state=state, reason=reason, final=True, dispute=None, unreadable=False)
        )

    def is_absent(self, order: Order) -> bool:
        watch = self.book.watches[order.request_id]
        settled_at = watch.since + self.venue.settle_seconds
        return watch.misses >= MISSES_NEEDED and watch.last_miss_begun >= settled_at

    def judge_absence(self, order: Order) -> None:
        if not self.is_absent(order):
            return
        order = self.book.current(order)
        if order.is_presumed_ended:
            return
        if order.acknowledged:
            self._dispute(order, "missing", "the venue acknowledged it and no longer finds it")
        elif any(each.reason == "canceled" for each in self.book.group_of(order)):
            # It was placed with that one, and the cancel which ended both has renamed it.
            self.book.learn(replace(order, state=State.CANCELED, reason="canceled", final=True))
        elif order.state is State.UNKNOWN:
            settled = replace(order, state=State.NOT_PLACED, reason="never_arrived")
            self.book.learn(replace(settled, settled_at=self.clock.time()))

    def alert_if_overfilled(self, order: Order, total: Decimal) -> None:
        if total > max(order.quantity, order.largest_quantity, order.filled):
            self._alert(order, "overfill", f"{total} filled, of {order.quantity}")

    def _is_ours(self, report: Report, read_begun: float | None) -> bool:
        """Whoever's it is, its fills may explain a position that differs."""
        is_ours = self.identity.is_ours(report.client_order_id)
        if report.filled and is_ours:
            self.outsiders.note_ours(report)
        if report.filled and read_begun is not None:
            at = self.wall_time(report.changed_at or report.created_at or 0)
            self.outsiders.note(report, at, is_ours=is_ours)
        return is_ours

    def _is_shrunk(self, order: Order, report: Report) -> bool:
        assets = self.book.account.assets.get(order.symbol)
        may_shrink = order.is_linked or bool(assets and assets.keeps_reduce_only)
        return may_shrink and amendments.is_shrunk(order, report)

    def _gives_up_recheck(self, order: Order) -> bool:
        """An order that had ended for certain is not put in doubt by a miss."""
        order = self.book.current(order)
        if order.recheck and order.dispute is None:
            self.book.learn(replace(order, recheck=False))
        return order.recheck and order.dispute is None

    def _amend(self, order: Order, report: Report, read_begun: float | None) -> None:
        changed = amendments.amended(order, report)
        if changed.amended != order.amended and not self._is_shrunk(order, report):
            price = report.limit_price or report.stop_price or "the market"
            self._alert(order, "amended", f"the venue now has it as {report.quantity} at {price}")
        if watch := self.book.watches.get(order.request_id):
            watch.amended_at = self.clock.monotonic()
        is_risky = amendments.adds_risk(order, report, self.limits.max_notional)
        self._merge(changed, report, read_begun, is_risky=is_risky)

    def _mismatch(self, order: Order, report: Report, difference: str) -> None:
        target = report.venue_order_id, report.symbol or order.symbol
        shown_as = tuple(each for each in order.shown_as if each[0] != report.venue_order_id)
        if report.state not in ENDED:
            is_known = target in order.shown_as
            shown_as = order.shown_as if is_known else (*shown_as, target)
        if report.replaced_by is not None:
            shown_as = tuple(dict.fromkeys((*shown_as, (report.replaced_by, target[1]))))
        disputed_filled = max(order.disputed_filled, report.filled)
        order = replace(order, disputed_filled=disputed_filled, shown_as=shown_as)
        terms = report.symbol, report.side, report.quantity and max(report.quantity, report.filled)
        if terms not in order.shown_terms:
            order = replace(order, shown_terms=(*order.shown_terms, terms))
        self._dispute(order, "mismatch", f"the venue reports it with another {difference}")
        if difference == "venue_order_id":
            self._twin(order, report)

    def _twin(self, order: Order, report: Report) -> None:
        sign = f"orders {order.venue_order_id} and {report.venue_order_id} have one client order ID"
        self.strangers.other_writer(order.client_order_id, sign)

    def _merge(
        self, order: Order, report: Report, read_begun: float | None, *, is_risky: bool = False
    ) -> None:
        dispute = self._dispute_after(order, report, read_begun, is_risky)
        order = self._note_reading(order, report, read_begun)
        self.alert_if_overfilled(order, report.filled)
        if report.filled > order.filled:
            at = self.wall_time(report.changed_at) if report.changed_at else self.clock.time()
            is_new_day = day_of(at) > day_of(order.filled_by or 0)
            earlier = order.filled if is_new_day else order.filled_earlier
            order = replace(order, filled_by=at, filled_earlier=earlier)
        order = with_total(order, report.filled, report.average_price, self.clock.time())
        state, reason = order.state, order.reason
        if state not in ENDED and not dispute:
            state, reason = report.state, report.reason
            if state is State.OPEN and order.filled:
                state = State.PARTIALLY_FILLED
        elif state not in ENDED and dispute == "amended":
            state, reason = State.UNKNOWN, dispute
        read_as_ended = read_begun is not None and report.state in ENDED
        order = replace(
            order,
            state=state,
            reason=reason,
            venue_order_id=report.venue_order_id,
            final=order.final or (read_as_ended and not dispute),
            dispute=dispute,
            unreadable=order.unreadable and read_begun is None,
            disputed_filled=order.disputed_filled if dispute else ZERO,
            shown_as=order.shown_as if dispute else (),
            shown_terms=order.shown_terms if dispute else (),
        )
        if report.replaced_by is not None and state not in ENDED:
            order = amendments.moved_on(order, report)
        self.book.learn(order)
        if read_begun is not None:
            self.corrections.weigh_total(order, report.filled, read_begun)

    def _dispute_after(
        self, order: Order, report: Report, read_begun: float | None, is_risky: bool
    ) -> str | None:
        """What is left of the order's dispute, or begins, with a report that is to be booked."""
        dispute, watch = order.dispute, self.book.watches.get(order.request_id)
        if watch is None:
            return dispute
        watch.disputed_since = None
        if read_begun is not None:
            watch.misses = 0
            if read_begun >= watch.disputed_at + self.venue.settle_seconds:
                dispute = None
        if dispute not in (None, "amended"):
            return dispute
        if report.state in ENDED or order.state in ENDED:
            return None
        if is_risky:
            watch.disputed_at = self.clock.monotonic()
        return "amended" if is_risky else dispute

    def _note_reading(self, order: Order, report: Report, read_begun: float | None) -> Order:
        linked = amendments.with_link_total(order, report)
        watch = self.book.watches.get(order.request_id)
        if watch is None:
            return linked
        if linked.chain != order.chain:
            watch.chain_grew_at, watch.trades_sought_at = self.clock.monotonic(), -math.inf
        if report.filled > order.filled:
            watch.lower_since = None
        watch.is_queued = report.is_queued
        if report.cancel_pending:
            watch.cancel_is_held = True
        if read_begun is None:
            return linked
        watch.read_at = max(watch.read_at, read_begun)
        is_restored = read_begun > watch.amended_at + self.venue.settle_seconds
        return replace(linked, amended=None) if order.amended and is_restored else linked

    def _after_resolution(self, order: Order, report: Report, read_begun: float | None) -> None:
        """A person ended it, and may have been wrong. If it still works, it is as an orphan."""
        is_final = read_begun is not None and report.state in ENDED and not order.final
        if report.filled > order.filled or (is_final and report.filled < order.filled):
            why = f"it was settled with {order.filled} filled, and the venue shows {report.filled}"
            self._alert(order, "resolution_contradicted", why)
        order = replace(
            order, filled=max(order.filled, report.filled), final=order.final or is_final
        )
        if is_final and report.filled < order.filled:  # for a second resolution to accept
            order = replace(order, corrected_to=report.filled)
        self.book.learn(without_more_trades(order))
        if read_begun is not None or report.state in ENDED:
            self.strangers.orphan(report)

    def _dispute(self, order: Order, kind: str, why: str) -> None:
        earlier = None if order.dispute == "amended" else order.dispute
        disputed = replace(order, dispute=earlier or kind)
        if order.state not in ENDED:
            disputed = replace(disputed, state=State.UNKNOWN, reason=disputed.dispute)
        self.book.learn(disputed)
        watch = self.book.watches[order.request_id]
        watch.disputed_at = self.clock.monotonic()
        watch.disputed_since = watch.disputed_since or watch.disputed_at
        if not earlier:
            self._alert(order, kind, why)

    def _alert(self, order: Order, kind: str, why: str) -> None:
        self.log.alert(kind, f"request {order.request_id!r}: {why}", order.client_order_id)


def _only_confirms_refusal(order: Order, report: Report) -> bool:
    """Some venues list what they refused."""
    return not order.may_exist and report.state in ENDED and not report.filled
