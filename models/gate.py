"""Tracks from outside whether the gateway should be admitting orders, and on what grounds."""

from decimal import Decimal

from orderproof import mockex
from orderproof.mockex import EXACT
from orderproof.models.history import Action, Event
from orderproof.models.knowledge import ZERO, Grounds, RequestRecord, rounding
from orderproof.models.ledger import LATE_WATCH_SECONDS, Ledger
from orderproof.models.limits import AskedLimits

LATE_POLL_SECONDS = 30


class Gate:
    def __init__(self, ledger: Ledger, history: list[Event], deadline_seconds: float) -> None:
        self._ledger = ledger
        self._history = history
        self._deadline_seconds = deadline_seconds
        self.running: list[Action] = []
        self.reconciled: bool | None = False
        self.switch_on_since: int | None = None  # the index from which it has surely been on
        self.switch_was_seen_on = False
        self.halt_unwritten = False
        self._last_release_index = -1
        self._on_until_killed = False  # by a halt that the disk did not take

    def tripped(self) -> None:
        self.switch_was_seen_on, self._on_until_killed = True, False
        releasing = any(action.kind == "resume" for action in self.running)
        if self.switch_on_since is None and not releasing:
            self.switch_on_since = len(self._history)

    def released(self) -> None:
        self.switch_on_since = None
        self._last_release_index = len(self._history)

    def begun(self, action: Action) -> None:
        if action.kind == "resume":
            self.released()
        elif action.kind in ("halt", "cancel", "replace"):
            self.switch_was_seen_on |= action.kind == "halt"
            records = [action.request] if action.request else self._ledger.requests.values()
            action.due = [record for record in records if record.known_match and record.surely_live]
            action.troubles = self.troubles()
        elif action.kind in ("reconcile", "poll"):
            self._begin_reading(action)
        self.running.append(action)

    def returned(self, action: Action) -> None:
        self.running.remove(action)
        if action.kind == "resume":
            self.released()
            if action.error is None and not action.overlapped:
                self.halt_unwritten = False
        elif action.kind == "halt":
            if action.error is not None:
                self.halt_unwritten = True
                if self._last_release_index <= action.index and self.switch_on_since is None:
                    self.tripped()
                    self._on_until_killed = True
                for other in self.running:
                    other.overlapped = True
            elif self._last_release_index <= action.index:
                self.tripped()
        elif action.kind == "reconcile":
            is_clean = action.error is None and action.result.clean
            self.reconciled = None if action.overlapped else is_clean

    def killed(self) -> list[Action]:
        """Returns the actions that the kill cut short."""
        cut_short, self.running = self.running, []
        self.reconciled = False
        self.halt_unwritten = False
        if self._on_until_killed:
            self.switch_on_since, self._on_until_killed = None, False
        return cut_short

    def may_have_cooled_down(self, since: float) -> bool:
        return self._ledger.may_wait_until > since or any(
            action.unabsorbed and action.unabsorbed.longest_wait_seconds for action in self.running
        )

    def may_have_given_up(self, action: Action) -> bool:
        """Whether a cooldown may have outlasted the action's patience, of which a poll has none."""
        if any(call.asks_for_account and call.outcome != "found" for call in action.calls):
            return True  # it reads no order of an account that it could not identify
        patience = 0 if action.kind == "poll" else self._deadline_seconds
        return self.may_have_cooled_down(action.at + patience)

    def switch_may_have_stopped(self, action: Action) -> bool:
        return self.halt_unwritten or any(action.switch_reads)

    def troubles(self) -> list[object]:
        """The doubts, contradictions and orphans that the subject must know of now."""
        found: list[object] = list(self._ledger.orphans.values())
        for record in self._ledger.requests.values():
            if record.in_doubt:
                found.append(record)
            if record.contradiction and (shown := self._ledger.contradiction(record)):
                found.append(shown)
        return found

    def grounds(
        self, action: Action, terms: mockex.Terms, limits: AskedLimits, switch_file: bool
    ) -> Grounds:
        ledger, now = self._ledger, action.decided_at
        record = action.replacement or action.request
        assert record is not None
        least_in_a_minute = most_in_a_minute = 0
        doubt = None
        contradiction = next((shown.what for shown in ledger.orphans.values()), None)
        may_be_unresolved = ledger.orphan_was_shown
        start = limits.starting_position(terms.symbol)
        start = start if terms.side == "buy" else start.copy_negate()
        adopted = self._adopted_exposure()
        least, most = EXACT.subtract(start, adopted), EXACT.add(start, adopted)
        for other in ledger.requests.values():
            if other is record:
                continue
            if other.in_doubt:
                doubt = other.id
            if other.contradiction and (shown := ledger.contradiction(other)):
                contradiction = shown.what
            may_be_unresolved = may_be_unresolved or other.may_be_in_doubt
            if other.reached_decision and not (other.stored and other.stored.state == "BLOCKED"):
                most_in_a_minute += other.submitting > 0 or now - other.decided_at < 60 + rounding(
                    now, other.decided_at
                )
                least_in_a_minute += other.placements > 0 and now - other.first_at < 60 - rounding(
                    now, other.first_at
                )
            low, high = _exposure(other, terms)
            least, most = EXACT.add(least, low), EXACT.add(most, high)
        kinds = [other.kind for other in self.running]
        first, record.reached_decision = not record.reached_decision, True
        if record.stored is None:
            record.decided_at = now
        since = self.switch_on_since
        halting = self.halt_unwritten or "halt" in kinds
        return Grounds(
            first=first,
            switch_on=since is not None and since <= action.index,
            switch_may_be_on=switch_file or halting or any(action.switch_reads),
            reconciled=None if "reconcile" in kinds else self.reconciled,
            doubt=doubt,
            contradiction=contradiction,
            may_be_unresolved=may_be_unresolved,
            limits=limits,
            least_in_a_minute=least_in_a_minute,
            most_in_a_minute=most_in_a_minute,
            least_exposure=least,
            most_exposure=most,
        )

    def _adopted_exposure(self) -> Decimal:
        """Orphans may have been adopted, with whatever they have filled."""
        size = ZERO
        if self._ledger.orphan_was_shown and self._ledger.adopts:
            for name, orders in self._ledger.orders_of.items():
                record = self._ledger.requests.get(name)
                for order in orders if record is None or record.inherited else ():
                    # Twice, for one that was misreported.
                    size = EXACT.add(size, EXACT.add(order.terms.quantity * 2 + 1, order.filled))
        return size

    def _begin_reading(self, action: Action) -> None:
        for other in self.running:
            if other.kind == action.kind == "reconcile":
                other.overlapped = action.overlapped = True
        action.troubles = self.troubles()
        for record in self._ledger.requests.values():
            next_look_at = record.last_miss_begun + LATE_POLL_SECONDS + rounding(action.at)
            may_turn_up = (
                record.was_not_placed
                and record.exposures > 0
                and not record.told_ended
                and action.at < record.first_at + LATE_WATCH_SECONDS
                and (action.kind != "poll" or action.at >= next_look_at)
            )
            if (
                not record.submitting
                and not record.stranded
                and (record.surely_live or may_turn_up)
                and not (action.kind == "poll" and _may_rest(record, action.at))
            ):
                action.due.append(record)


def _may_rest(record: RequestRecord, now: float) -> bool:
    """Polls look at a disputed order only now and then, and give up on a missing one."""
    if record.first_told_wrong_at is None:
        return False
    # After a lost journal, the order under its ID may be an earlier request's.
    if not record.distorted and all(each.terms == record.sent_terms for each in record.orders):
        return False
    last = record.last_told_wrong_at
    is_soon = now < last + LATE_POLL_SECONDS + rounding(now, last)
    is_mismatched = record.stored is not None and record.stored.dispute == "mismatch"
    return is_soon or (record.was_contradicted_for_a_day and not is_mismatched)


def _exposure(record: RequestRecord, request: mockex.Terms) -> tuple[Decimal, Decimal]:
    """The least and the most that an earlier request adds to exposure in a new one's direction."""
    low = high = ZERO
    for terms in record.offered if record.terms is None else (record.terms,):
        if terms.symbol != request.symbol:
            continue
        if terms.side == request.side:
            low = max(record.known_filled, terms.quantity if record.surely_live else ZERO)
            high = max(high, record.told_filled, terms.quantity if record.may_be_live else ZERO)
        else:
            low = record.told_filled.copy_negate()
            high = max(high, ZERO) if record.terms is None else record.known_filled.copy_negate()
    return low, high
