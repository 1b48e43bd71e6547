"""What the subject could have known, worked out from the wire alone.

Knowledge has two bounds. A report is *told* once delivered: the subject may know it. It is *known*
once the caller that got it sleeps, calls or returns with its journal intact: the subject must know
it, in later lives too. To blame the subject for missing something, use what is known; to excuse
it, use what was told.
"""

from decimal import Decimal
from functools import reduce

from msgspec import Struct, field

from orderproof import gateway, mockex
from orderproof.mockex import EXACT
from orderproof.models.belief import Belief
from orderproof.models.limits import AskedLimits

ZERO = Decimal(0)
DAY_SECONDS = 24 * 3600


def rounding(*seconds: float) -> float:
    """How far a subject's clock may differ from ours on these. Whole seconds are exact."""
    return 0.001 if any(each % 1 for each in seconds) else 0.0


class Shown(Struct, eq=False):
    """A contradiction that the subject has taken in."""

    what: str
    at: float
    receiver: object  # the action
    durable: bool  # no journal write failed as it did


class Hint(Struct, eq=False):
    """A wait that the subject was told of."""

    until: float
    receiver: object  # the action
    told_at: float
    counts_from_index: int | None = None
    absorbed: bool = False
    durable: bool = True


class RequestRecord(Struct, eq=False):
    id: str
    orders: list[mockex.Order]  # the exchange's, whichever journal sent them
    inherited: bool  # an earlier journal, since lost, sent it too
    first_at: float
    offered: list[mockex.Terms] = field(default_factory=list)
    terms: mockex.Terms | None = None  # those that the subject went with
    sent_terms: mockex.Terms | None = None
    replaces: "RequestRecord | None" = None
    decided_at: float = 0.0
    client_id: str | None = None
    reached_decision: bool = False
    submitting: int = 0
    cancel_accepted: bool = False
    cancel_asked: bool = False

    belief: Belief | None = None
    stored: gateway.Order | None = None  # the belief in full, if the subject is our gateway
    returned: bool = False  # a submit has returned an order for it
    was_not_placed: bool = False
    has_record: bool = False  # a bot's last word on it was not None
    settled_by: float = 0.0
    watch_is_over: bool = False  # a look for it began a day after that
    withdrawn_index: int | None = None  # from which it knows of a cancel or of the order itself

    placements: int = 0
    exposures: int = 0  # placements not known to have done nothing
    logged_sends: int = 0
    arrived_late: bool = False
    day_has_ended: bool = False  # the venue's reads no longer cover it
    stranded: bool = False  # and something about it was left open
    distorted: bool = False  # the venue has misreported it at some time

    told_of: bool = False  # by any report or a duplicate answer
    told_match: bool = False
    told_filled: Decimal = ZERO
    first_fill_told_at: float = 0.0
    trades_told_at: float = 0.0  # by the last read that could list them
    trades_known_at: float | None = (
        None  # when the last calm action of this life that read them began
    )
    filled_seen_at: float = 0.0  # when its believed total last grew
    told_ended: bool = False
    told_final: bool = False  # by a read, not a push
    shaken: bool = False  # something happened that the subject may rightly call doubt
    log_cut_it_short: bool = False
    unclear_since: float = 0.0
    misses: int = 0
    misses_since_a_match: int = 0  # at most
    last_miss_begun: float = -1.0  # as it left
    last_miss_handed_over: float = -1.0  # which a pause makes earlier
    may_be_settled: bool = False
    last_match_begun: float = -1.0
    last_match_index: int = 0

    known_since: float | None = None  # that the venue holds it
    known_match: bool = False
    known_filled: Decimal = ZERO
    known_ended: bool = False
    known_final: bool = False
    known_unclear: bool = False
    known_unclear_since: float = 0.0
    known_misses: int = 0
    must_be_settled: bool = False
    contradiction: Shown | None = None
    must_be_cleared: bool = False  # by a matching read, a settle time after the last contradiction
    known_disputed_filled: Decimal = ZERO  # in a report that did not match
    is_contradicted: bool = False  # in this life, with no matching report since
    contradicted_since: float = 0.0
    # The first and the last that it may have taken for a contradiction, in this life.
    first_told_wrong_at: float | None = None
    last_told_wrong_at: float = 0.0

    resolved: bool = False  # a person may have settled it
    given_total: Decimal = ZERO  # the highest that a person gave, and that it may have taken
    was_settled_wrongly: bool = False  # perhaps: with another total than the exchange's
    is_settled_too_soon: bool = False  # by a person, who has yet to end it at the venue
    resolved_at: float = 0.0  # first
    heard: tuple[str, Decimal] | None = None  # the state and total that on_order last gave
    is_listened_to: bool = True  # or a restart has come since, which may have swallowed a change

    @property
    def in_doubt(self) -> bool:
        return self.known_unclear and not self.told_match and not self.may_be_settled

    @property
    def may_be_in_doubt(self) -> bool:
        if self.distorted or self.inherited:
            return True
        if self.stored is not None and self.stored.state == "NOT_PLACED":
            return False
        return self.shaken and not self.known_match and not (self.stored and self.stored.final)

    @property
    def was_contradicted_for_a_day(self) -> bool:
        first = self.first_told_wrong_at
        return (
            self.distorted and first is not None and self.last_told_wrong_at > first + DAY_SECONDS
        )

    @property
    def lacks_trades(self) -> bool:
        trades = self.stored.trades if self.stored and self.told_filled else ()
        real = (trade.quantity for trade in trades if not trade.stand_in)
        return self.told_filled > reduce(EXACT.add, real, ZERO)

    @property
    def surely_live(self) -> bool:
        if self.told_ended or self.inherited or self.resolved:
            return False
        return self.known_since is not None or (self.exposures > 0 and not self.may_be_settled)

    @property
    def may_be_live(self) -> bool:
        if not self.reached_decision or self.known_final:
            return False
        if self.stored is None:
            return True
        if self.stored.state == "NOT_PLACED" and (self.told_of or self.inherited):
            return True
        return not self.stored.final and self.stored.state != "NOT_PLACED"


class Grounds(Struct, frozen=True):
    """What a submit was decided on."""

    first: bool  # no other submit of this request came as far
    switch_on: bool  # since before the submit began
    switch_may_be_on: bool
    reconciled: bool | None  # None: either answer could be right
    doubt: str | None
    contradiction: str | None
    may_be_unresolved: bool
    limits: AskedLimits
    least_in_a_minute: int  # orders admitted
    most_in_a_minute: int
    # The position that the orders before it could reach, in its own direction.
    least_exposure: Decimal
    most_exposure: Decimal
