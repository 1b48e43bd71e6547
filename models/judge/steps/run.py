"""All that the judge holds in one run.

There is one rule for races. A reply is *told* once it is delivered: the subject may know it. It is
*known* once that caller sleeps, calls again or returns, unless its journal failed meanwhile. To
blame a subject for missing something, use what is known. To blame it for a claim or a risk, use
what was told, since it cannot know more.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from orderproof import gateway, mockex
from orderproof.models.belief import Belief
from orderproof.models.config import Config, Limits
from orderproof.models.history import Action, Call, Event, Outcome, RequestRecord, Rested
from orderproof.models.judge.steps.bounds import BLIND, LOST
from orderproof.models.judge.steps.position import Position
from orderproof.models.judge.steps.possible import ZERO, Possible
from orderproof.models.judge.steps.registry import GATEWAY
from orderproof.models.terms import can_fill, filled_by
from orderproof.models.venues import VenueSpec

ROUNDING_SECONDS = 0.001

Reasons = dict[tuple[str, object], str]  # each kind and what it is about, with a sentence


class Setting(NamedTuple):
    venue: VenueSpec
    config: Config
    settle_seconds: float
    abilities: frozenset[str]
    wall_start: float
    as_listed: Callable[[str], mockex.Instrument]  # with the real venue's fees, charged or not


@dataclass(slots=True, eq=False)
class Followed:
    """One request. `told` is of its latest order; a bot that reprices has had earlier ones."""

    record: RequestRecord  # of which only the names and the relatives are read
    truth: dict[str, mockex.Report] = field(default_factory=dict)  # by order ID
    versions: set[tuple[str, mockex.Terms]] = field(default_factory=set)  # that those have had
    trades: list[tuple[Decimal, Decimal]] = field(default_factory=list)  # quantity and price
    coin_fees: Decimal = ZERO  # that those have cost
    is_moved: bool = False  # an exit whose order serves several requests in turn
    is_forgotten: bool = False  # by a folder that was lost, or put back to an older copy

    asked: mockex.Terms | None = None
    offered: set[mockex.Terms] = field(default_factory=set)
    asked_at: float = math.inf
    sends: list[Call] = field(default_factory=list)
    last_outcome: Outcome = "pending"  # of those
    answered_at: int = -1  # the index of that
    may_be_canceled: bool = False
    gives_a_stop: bool = True  # if it has one: no caller has since canceled it
    must_end_since: int | None = None  # the index from which its cancel was accepted
    cancels: list[Call] = field(default_factory=list)  # that were to end it
    last_unclear: Call | None = None  # its last write, if that may or may not have acted

    told: Possible = field(default_factory=Possible)
    was_shown_truly: bool = False
    told_at: int = -1  # the index of its last report
    earlier_orders: set[str] = field(default_factory=set)
    known_since: int | None = None  # that the venue holds it
    known_filled: Decimal = ZERO
    known_ended: bool = False
    may_be_absent: bool = False  # by two misses, the last a whole settle time after the send
    has_doubt: bool = False  # it must know that a send's fate was unclear
    contradiction: str | None = None  # that it must know of, and that no report has cleared
    missed_at: list[float] = field(default_factory=list)  # by lookups, though known to exist
    is_settled: bool = False  # a person has spoken on it
    called_ended_at: int | None = None  # the index at which they said that it works no more

    belief: Belief | None = None
    claim: Belief | None = None  # its last belief before, that it must not take back
    stored: gateway.Order | None = None
    announced: tuple[str, Decimal] | None = None  # by on_order; None after a kill
    began_in_this_life: bool = False
    had_an_outcome: bool = False
    was_called_absent: bool = False
    outlived_a_kill: bool = False

    @property
    def name(self) -> str:
        return f"request {self.record.id!r}"

    @property
    def filled(self) -> Decimal:
        return filled_by(self.truth.values())

    @property
    def can_fill(self) -> Decimal:
        return can_fill(self.truth.values())

    @property
    def working(self) -> mockex.Report | None:
        return next((each for each in self.truth.values() if each.working), None)

    @property
    def is_known_as_it_is(self) -> bool:
        return self.known_filled == self.filled and (
            bool(self.working) or self.known_ended or not self.truth
        )

    @property
    def is_exit(self) -> bool:
        return self.asked is not None and self.asked.reduce_only

    @property
    def may_pass_for_an_exit(self) -> bool:
        """No venue says whether a stop is one, so a new journal must guess."""
        return self.is_exit or bool(self.is_forgotten and self.asked and self.asked.is_stop)

    @property
    def is_in_doubt(self) -> bool:
        return self.has_doubt and self.told.is_in_doubt


@dataclass(slots=True, eq=False)
class Caller:
    """One action under way."""

    action: Action
    began: int  # an index
    checked: int  # the index of its last sleep or reply. What came later it could not have checked
    checked_at: float
    closed_because: Reasons  # as it began
    log_bytes: int = -1  # as its last placement left
    listed_at: int | None = None
    calls: list[Call] = field(default_factory=list)
    unabsorbed: Event | None = None  # the last that it was told
    knew_the_account: bool = False  # as it was told that
    was_turned_away: bool = False  # or one of its calls met a fault
    disk_failed: bool = False
    cannot_see_the_switch: bool = False
    overlapped: bool = False
    had_its_stops: bool = False
    protected: Decimal = ZERO  # how much had the stop of `protect`, as it began
    held: Decimal = ZERO  # and how much was held
    has_promised: bool = False
    is_a_repeat: bool = False  # of a request that had an outcome
    names_a_request: bool = False  # that was on record, or that a caller was submitting


class Wait(NamedTuple):
    """One that the venue asked for, and that the subject must know of."""

    until: float
    told_at: float
    known_since: int
    receiver: Action
    is_durable: bool
    binds_orders_only: bool


class Run:
    limits: Limits

    def __init__(self, setting: Setting) -> None:
        self.venue, self.config, self.settle_seconds, self.abilities = setting[:4]
        self.wall_start, self.as_listed = setting.wall_start, setting.as_listed
        self.is_gateway = GATEWAY in self.abilities
        self.index = self.steps = self.orders = 0  # how many events, steps and orders have come
        self.main_symbol = next(iter(self.venue.dialect.instruments))
        self.has_been_told_to_flatten = False
        self.met: set[str] = set()
        self.strays = 0  # events beyond the venue's bounds
        self.requests: dict[RequestRecord, Followed] = {}
        self.by_order_id: dict[str, Followed] = {}
        self.stirred: dict[Followed, None] = {}  # since the beliefs were last judged
        self.positions: dict[str, Position] = defaultdict(Position)
        self.callers: dict[Action, Caller] = {}
        self.in_transit: list[Call] = []
        self.recent_calls: deque[Call] = deque()  # of this life
        self.waits: list[Wait] = []
        self.may_wait_until = 0.0  # the subject may rightly hold its calls back until then
        self.may_hold_cancels_until = 0.0  # and those, if a wait binds more than new orders
        self.suspects: list[Call] = []  # writes of unknown fate, that the subject took a risk on
        self.own_error: str | None = None
        self.is_up = self.is_elsewhere = self.has_listed = self.is_reconciled = self.has_alerted = (
            False
        )
        self.is_healed = False
        self.was_found_clean = False  # by a reconciliation that a caller made in this life
        self.switch_on_since: int | None = None  # the index from which it has surely been on
        self.switch_may_be_on = self.switch_is_unwritten = self.must_flatten = False
        self.has_started = self.may_have_lost_too_much = self.rules_have_changed = False
        self.released_at = self.rested_at = -1  # indexes
        self.lagged_at = -1  # the index of the last read that trailed
        self.day = self.day_of(0)
        self.past_the_loss_since: float | None = None  # today, on any reckoning

    def followed(self, record: RequestRecord) -> Followed:
        if record not in self.requests:
            self.requests[record] = Followed(record)
        return self.requests[record]

    def with_legs(self, record: RequestRecord | None) -> list[Followed]:
        return [self.followed(each) for each in record.with_legs] if record else []

    def working(self, symbol: str, side: str) -> Iterator[tuple[Followed, mockex.Report]]:
        """Our orders, in truth."""
        for each in self.requests.values():
            for report in each.truth.values():
                if report.working and (report.terms.symbol, report.terms.side) == (symbol, side):
                    yield each, report

    def closed_because(self, own: RequestRecord | None = None) -> Reasons:
        """Why no entry may be admitted now."""
        reasons: Reasons = {}
        if self.switch_on_since is not None:
            reasons["switch", self.switch_on_since] = "the kill switch was on"
        if self.is_gateway and not self.is_reconciled:
            reasons["doubt", None] = "there had been no clean reconciliation"
        for record, each in self.requests.items():
            if own is not None and own in (record, record.group):
                continue
            if each.has_doubt and each.told.is_in_doubt and not each.is_moved:
                reasons["doubt", record.id] = f"the fate of {each.name} was unknown"
            if each.contradiction:
                reasons["contradiction", record.id] = f"the venue had shown {each.contradiction}"
        return reasons

    def entry_to_come(self, leg: mockex.Report) -> Decimal:
        """What its bracket's entry must yet fill, before it starts."""
        reports = (report for each in self.requests.values() for report in each.truth.values())
        entry = next(each for each in reports if each.group_number == leg.group_number)
        return entry.terms.quantity - entry.filled if leg.waits_for == "entry" else ZERO

    def moves_a_recovered_stop(self, call: Call) -> bool:
        old = call.request.replaces if call.request else None
        return bool(
            old and self.followed(old).is_forgotten and self.followed(old).may_pass_for_an_exit
        )

    def is_due(self, rested: Rested) -> bool:
        """Whether all must be right by now. Beyond the bounds that may take an operator's word."""
        return rested.topic == "healed" or self.met.isdisjoint((LOST, *BLIND))

    def day_of(self, at: float) -> int:
        return int((self.wall_start + at) // 86_400)

    def suspect(self, each: Followed) -> None:
        """The subject acts as if the order could not be working, and the wire does not show it."""
        if each.last_unclear is not None and each.last_unclear not in self.suspects:
            self.suspects.append(each.last_unclear)
