"""Keeps the records of `knowledge` up to date as calls, pushes and kills happen."""

from collections import deque
from decimal import Decimal

from orderproof import mockex
from orderproof.fault_injection import VirtualClock
from orderproof.models.faults import KINDS
from orderproof.models.history import NOT_ACTED, Action, Call, Event
from orderproof.models.knowledge import Hint, RequestRecord, Shown, rounding

_LONGEST_RATE_WINDOW_SECONDS = 60
_ROUNDING_SECONDS = 1e-6
LATE_WATCH_SECONDS = 24 * 3600


class Ledger:
    def __init__(
        self, clock: VirtualClock, history: list[Event], settle_seconds: float, adopts: bool
    ) -> None:
        self._clock = clock
        self._history = history
        self.settle_seconds = settle_seconds
        self.must_adopt = adopts
        self.adopts = adopts  # or a person has accepted an orphan
        self.knows_the_time = False  # the venue's, from a prompt reply in this life
        self.checks_the_account = self.knows_the_account = False  # ever, and in this life
        self.adopted: set[str] = set()  # client IDs, that it must have adopted
        self.recent_calls: deque[Call] = deque()  # of this life
        self.rules_read: dict[str, tuple[float, float]] = {}  # by URL: between when, in this life
        self.rolled_over = False
        self.was_contradicted = False
        self.requests: dict[str, RequestRecord] = {}
        self.orders_of: dict[str, list[mockex.Order]] = {}  # by the name of a request or orphan
        self.owners: dict[str, str] = {}  # by order ID
        self.names: dict[str, str] = {}  # by client ID; a foreign order has none
        self.hints: list[Hint] = []
        self.orphans: dict[str, Shown] = {}  # known to work, by client ID
        self.orphan_was_shown = False
        self.orphan_shown_at = self.day_began_at = 0.0
        self.known_orphan_fills: dict[str, Decimal] = {}  # while they worked, by client ID
        self.alerted: set[tuple[str, str | None]] = set()  # kind and client ID
        self.stirred: dict[str, RequestRecord] = {}  # since beliefs were last read
        self.life_began = 0.0
        self.may_wait_until = 0.0  # a paused caller starts its wait late
        self._ended_orphans: set[str] = set()
        self._sent_before: set[str] = set()

    def record(self, name: str) -> RequestRecord:
        if name not in self.requests:
            orders = self.orders_of.setdefault(name, [])
            inherited = name in self._sent_before
            self.requests[name] = RequestRecord(name, orders, inherited, self._clock.now)
        return self.requests[name]

    def record_for(self, client_id: str | None) -> RequestRecord | None:
        return self.requests.get(self.names.get(client_id or "", ""))

    def contradiction(self, record: RequestRecord) -> Shown | None:
        shown = record.contradiction
        if (
            shown is None
            or record.last_match_begun >= shown.at + self.settle_seconds - _ROUNDING_SECONDS
        ):
            return None
        return shown

    def created(self, order: mockex.Order, cause: Call | None) -> None:
        owner = cause.request.id if cause and cause.request else self.names.get(order.client_id)
        if owner is not None:
            self.owners[order.id] = self.names[order.client_id] = owner
            self.orders_of.setdefault(owner, []).append(order)

    def sent(self, call: Call) -> None:
        record = call.request
        self.recent_calls.append(call)
        while self.recent_calls[0].at < call.begun - _LONGEST_RATE_WINDOW_SECONDS:
            self.recent_calls.popleft()
        if call.operation.kind == "place" and record is not None:
            if not record.placements and record.decided_at >= self.day_began_at:
                # It was asked for yesterday, and admitted today.
                record.day_has_ended, record.stranded = False, record.resolved
            record.sent_terms = call.operation.terms
            record.placements += 1
            record.exposures += 1
            record.client_id = record.client_id or call.operation.client_id
            record.terms = record.terms or call.action.terms
            if call.operation.client_id is not None:
                self.names[call.operation.client_id] = record.id

    def delivered(self, call: Call) -> None:
        action, record = call.action, call.request
        action.unabsorbed = call
        self.checks_the_account |= call.asks_for_account
        if call.wait_until is not None:
            self.hints = [hint for hint in self.hints if hint.until > self._clock.now]
            self.hints.append(Hint(call.wait_until, action, self._clock.now))
        for report in call.reports:
            self._tell(report, call)
        self._note_trades(call)
        for missed in call.missed:
            self._tell_miss(missed, call)
        if call.asks_for_history and call.outcome == "found" and self.rolled_over:
            for each in self.requests.values():  # the history covers the days that have ended
                is_unshown = all(order.hidden for order in each.orders)
                each.may_be_settled |= each.day_has_ended and is_unshown
        if record is None:
            return
        self.stirred[record.id] = record
        if call.operation.kind == "place":
            if call.outcome in NOT_ACTED:
                record.exposures -= 1
            elif call.outcome != "found":
                record.told_of |= call.outcome == "duplicate"
                self._unsettle(record)

    def learn_unsent_id(self, record: RequestRecord, client_id: str) -> None:
        """The ID of a request that was never sent, which may have been looked up already."""
        record.client_id, self.names[client_id] = client_id, record.id
        for call in self.recent_calls:
            if call.operation.client_id == client_id and call.outcome == "missing":
                self._tell_miss(record, call)

    def committed(self, action: Action) -> None:
        for hint in self.hints:
            if hint.receiver is action and hint.counts_from_index is None:
                hint.counts_from_index = len(self._history)

    def journal_troubled(self) -> None:
        """A write failed, or a kill came inside one."""
        for hint in self.hints:
            hint.durable &= hint.absorbed

    def absorb(self, action: Action) -> None:
        """The caller has moved on, so it has taken in what it was last told."""
        call = action.unabsorbed
        if call is None:
            return
        action.unabsorbed = None
        self._allow_wait(call)
        if call.http is not None and call.outcome in ("found", "missing", "expired"):
            shows_it = self._clock.now - call.begun <= 1 and not KINDS[call.fault.name].misdates
            self.knows_the_time = shows_it or (self.knows_the_time and call.outcome != "expired")
        if call.wait_until is not None:
            self.committed(action)
            for hint in self.hints:
                hint.absorbed |= hint.receiver is action
        self._note_trades(call)  # again, since a pause may have come between
        durable = not action.journal_failed
        self.knows_the_account |= call.asks_for_account and call.outcome == "found"
        may_be_set_aside = call.asks_for_history or not self.knows_the_account
        for report in () if may_be_set_aside and self.checks_the_account else call.reports:
            self._know(report, call, durable)
        for missed in call.missed:
            self._told_wrong(missed)
            # The whole book misses many, and must be taken as a miss only by those it was read for.
            was_sought = missed is call.request or (
                missed in action.due
                and action.kind in ("poll", "reconcile")
                and _is_first_read(call)
            )
            if was_sought and not missed.stranded:
                self._know_miss(missed, call, durable)
        record = call.request
        if record is None:
            return
        if call.operation.kind == "place" and call.outcome in ("unclear", "duplicate"):
            record.known_unclear = True
            self.restart_the_wait(record)
            if call.outcome == "duplicate" and durable and record.known_since is None:
                record.known_since = self._clock.now

    def returned(self, action: Action) -> None:
        """Once it has been judged."""
        for call in action.calls:
            if call.asks_for_rules and call.outcome == "found" and call.http:
                self.rules_read[call.http.target] = action.at, self._clock.now
            elif call.operation.kind == "trades" and action.calm and action.informed:
                lacking = [record for record in self.requests.values() if record.lacks_trades]
                pages = [each for each in action.calls if each.operation.kind == "trades"]
                is_whole = all(each.outcome == "found" for each in pages)
                # One listing may have been read for any of several.
                if len(lacking) == 1 and is_whole and not self.orphan_was_shown:
                    lacking[0].trades_known_at = action.at

    def restart_the_wait(self, record: RequestRecord) -> None:
        if record.known_since is None:
            record.known_unclear_since = self._clock.now
            record.known_misses = 0
            record.last_match_index = len(self._history)

    def killed(self, cut_short: list[Action]) -> None:
        self.hints = [
            hint for hint in self.hints if hint.durable and hint.counts_from_index is not None
        ]
        self.orphans = {key: shown for key, shown in self.orphans.items() if shown.durable}
        for action in cut_short:
            if action.unabsorbed is not None:
                self._allow_wait(action.unabsorbed)
            record = action.request if action.kind == "submit" else action.replacement
            if record is not None:
                record.submitting -= 1
                record.shaken = True
                placements = [call for call in action.calls if call.operation.kind == "place"]
                outcome = placements[-1].outcome if placements else None
                if outcome == "pending":
                    self._unsettle(record)
                record.known_unclear |= outcome in ("pending", "unclear", "duplicate")
        for record in self.requests.values():
            if record.contradiction is not None and not record.contradiction.durable:
                record.contradiction = None

    def born(self) -> None:
        self.life_began = self._clock.now
        self.recent_calls.clear()
        self.rules_read.clear()
        self.knows_the_time = self.knows_the_account = False
        self.stirred = dict(self.requests)
        for record in self.requests.values():
            record.misses = record.known_misses = 0
            record.unclear_since = self._clock.now
            record.withdrawn_index, record.watch_is_over = None, False
            record.is_contradicted = record.is_listened_to = False
            record.first_told_wrong_at = record.trades_known_at = None

    def day_ended(self, *, callers_are_paused: bool) -> None:
        """The venue's reads begin afresh, so whatever is unfinished is now beyond them."""
        self.rolled_over = True
        self.day_began_at = self._clock.now
        if callers_are_paused:  # one may take in today what it was shown yesterday
            self.orphan_shown_at = self._clock.now
        self._ended_orphans.update(name for name in self.names if self.record_for(name) is None)
        self.orphans.clear()
        self.known_orphan_fills.clear()
        for record in self.requests.values():
            record.day_has_ended = True
            stored = record.stored
            if (
                stored is None
                or stored.needs_reading
                or stored.trades_due_at
                or record.id in self.stirred
            ):
                record.stranded = record.distorted = True

    def person_settles(self, client_id: str, total: Decimal) -> None:
        """From here on the subject may take the order as ended with that total, or may not."""
        self.adopted.discard(client_id)
        if record := self.record_for(client_id):
            record.resolved_at = record.resolved_at if record.resolved else self._clock.now
            record.resolved = record.stranded = record.distorted = record.may_be_settled = True
            record.contradiction, record.is_contradicted = None, False
            record.told_filled = max(record.told_filled, total)

    def person_accepts(self, client_id: str) -> None:
        self.adopts = True
        self.orphans.pop(client_id, None)
        self._ended_orphans.add(client_id)

    def journal_lost(self) -> None:
        self._sent_before.update(
            name for name, record in self.requests.items() if record.placements
        )
        self.requests.clear()
        self.adopted.clear()
        self.known_orphan_fills.clear()
        self.hints, self.orphans, self.stirred = [], {}, {}

    def _note_trades(self, call: Call) -> None:
        if call.operation.kind == "trades":
            for record in self.requests.values() if call.request is None else [call.request]:
                if call.asks_for_trades_of(record):
                    record.trades_told_at = self._clock.now
                    if record.lacks_trades:
                        self.stirred[record.id] = record

    def _allow_wait(self, call: Call) -> None:
        if call.longest_wait_seconds:
            until = self._clock.now + call.longest_wait_seconds
            self.may_wait_until = max(self.may_wait_until, until)

    def _unsettle(self, record: RequestRecord) -> None:
        record.shaken = True
        record.may_be_settled = False
        record.misses = 0
        record.unclear_since = self._clock.now

    def _told_wrong(self, record: RequestRecord) -> None:
        record.last_told_wrong_at, record.must_be_cleared = self._clock.now, False
        if record.first_told_wrong_at is None:
            record.first_told_wrong_at = self._clock.now

    def _contradict(self, record: RequestRecord, shown: Shown) -> None:
        if record.resolved:
            return
        if not record.is_contradicted:
            record.contradicted_since = self._clock.now
        record.contradiction, record.is_contradicted = shown, True

    def _tell_miss(self, record: RequestRecord, call: Call) -> None:
        self._told_wrong(record)
        self.stirred[record.id] = record
        record.misses += 1
        record.misses_since_a_match += 1
        watch_ends_at = record.settled_by + LATE_WATCH_SECONDS
        record.watch_is_over |= record.was_not_placed and call.action.at > watch_ends_at
        record.last_miss_handed_over = max(record.last_miss_handed_over, call.begun)
        record.last_miss_begun = max(record.last_miss_begun, call.at)
        settled_at = record.unclear_since + self.settle_seconds - _ROUNDING_SECONDS
        record.may_be_settled |= record.misses >= 2 and record.last_miss_begun >= settled_at

    def _tell(self, report: mockex.Report, call: Call) -> None:
        if report.client_id not in self.names:
            return
        record = self.record_for(report.client_id)
        if record is None or record.inherited:
            self.orphan_was_shown, self.orphan_shown_at = True, self._clock.now
            if not report.working:
                self.adopts = True  # an order that has ended is filed
                self._ended_orphans.add(report.client_id)
                self.orphans.pop(report.client_id, None)
                self.known_orphan_fills.pop(report.client_id, None)
        if record is None:
            return
        self.stirred[record.id] = record
        record.told_of = True
        if not _matches(record, report):
            self._told_wrong(record)
            if _may_be_amended(record, report):
                record.told_filled = max(record.told_filled, report.filled)
                record.told_ended |= not report.working
                if call.http is not None:
                    record.last_match_begun = max(record.last_match_begun, call.at)
            if not record.inherited:
                record.stranded |= record.day_has_ended  # no read can clear the contradiction
                return
        record.told_match, record.is_contradicted = True, False
        if report.filled > record.told_filled:
            record.trades_known_at = None
        if report.filled and not record.told_filled:
            record.first_fill_told_at = self._clock.now
        record.told_filled = max(record.told_filled, report.filled)
        record.told_ended |= not report.working
        record.known_misses = 0
        record.last_match_index = len(self._history)
        if call.http is not None:
            record.told_final |= not report.working
            record.last_match_begun = max(record.last_match_begun, call.at)

    def _know(self, report: mockex.Report, call: Call, durable: bool) -> None:
        client_id = report.client_id
        if client_id not in self.names:
            return
        record = self.record_for(client_id)
        if record is None:
            if self.must_adopt:
                self.adopted.update([client_id] if report.working and durable else [])
            elif report.working and client_id not in self._ended_orphans:
                if durable:
                    known = self.known_orphan_fills.get(client_id, report.filled)
                    self.known_orphan_fills[client_id] = max(known, report.filled)
                what = f"order {report.order_id}, an orphan with our prefix"
                self.orphans.setdefault(client_id, Shown(what, call.ended_at, call.action, durable))
            return
        if record.inherited:
            if self.must_adopt and report.working and durable and not record.reached_decision:
                self.adopted.add(client_id)
            return
        self.stirred[record.id] = record
        if durable and record.known_since is None:
            record.known_since, record.known_misses = self._clock.now, 0
        if not _matches(record, report):
            self._told_wrong(record)
            # Under another ID and another name too, it is no order that the subject could know.
            if any(order.renamed_to for order in record.orders) or _may_be_amended(record, report):
                return
            if durable:
                record.known_disputed_filled = max(record.known_disputed_filled, report.filled)
            what = f"request {record.id!r} reported as order {report.order_id}, {report.terms}"
            self._contradict(record, Shown(what, call.ended_at, call.action, durable))
            return
        record.known_misses, record.is_contradicted = 0, False
        if call.http is not None and call.action.alone and not call.action.disturbed:
            record.misses_since_a_match = 0
        record.last_match_index = len(self._history)
        record.withdrawn_index = record.withdrawn_index or len(self._history)
        if durable:
            since = max(record.last_told_wrong_at, self.life_began)
            clears_at = since + self.settle_seconds + rounding(since, call.begun)
            record.must_be_cleared |= call.http is not None and call.begun >= clears_at
            record.known_match = True
            record.known_filled = max(record.known_filled, report.filled)
            if not report.working and not record.distorted:
                record.known_ended = True
                record.known_final |= call.http is not None

    def _know_miss(self, record: RequestRecord, call: Call, durable: bool) -> None:
        since = record.known_since
        if record.told_final or call.index < record.last_match_index:
            return
        if since is not None and call.begun < since:  # it counts afresh from the acknowledgment
            return
        record.known_misses += 1
        waited_from = max(record.known_unclear_since if since is None else since, self.life_began)
        settled_at = waited_from + self.settle_seconds + rounding(waited_from)
        if record.known_misses < 2 or call.begun < settled_at:
            return
        if since is None:
            record.must_be_settled |= durable and not record.submitting
        else:
            what = f"request {record.id!r} acknowledged, and then twice not found"
            self._contradict(record, Shown(what, call.ended_at, call.action, durable))


def _is_first_read(call: Call) -> bool:
    """Whether it is a poll's own read, and not one that follows a cancel."""
    return not any(each.operation.kind == "cancel" for each in call.action.calls)


def _may_be_amended(record: RequestRecord, report: mockex.Report) -> bool:
    """Under an order ID that the subject knows, another price or quantity is no contradiction."""
    sent, shown = record.sent_terms, report.terms
    return (
        record.told_match
        and sent is not None
        and (shown.symbol, shown.side) == (sent.symbol, sent.side)
        and any(report.order_id == each.id for each in record.orders)
    )


def _matches(record: RequestRecord, report: mockex.Report) -> bool:
    if report.terms != record.sent_terms:
        return False
    return not record.distorted or any(report.order_id == each.id for each in record.orders)
