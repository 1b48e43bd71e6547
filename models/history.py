"""The events of a run. The verdict follows from these alone, and so does the story."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct, field

from orderproof import gateway, mockex
from orderproof.fault_injection import Interrupt
from orderproof.models.belief import Belief
from orderproof.models.cases import Trouble
from orderproof.models.config import Limits
from orderproof.models.faults import Fault
from orderproof.models.steps import Scripted, Step
from orderproof.models.terms import can_fill, filled_by

# How a call ended, as far as its caller can tell.
Outcome = Literal[
    "pending",
    "found",
    "missing",
    "accepted",
    "duplicate",
    "refused",
    "expired",
    "rate_limited",
    "unconnected",
    "unclear",
]
MAY_BE_RESENT: tuple[Outcome, ...] = ("expired", "rate_limited", "unconnected")
NOT_ACTED: tuple[Outcome, ...] = ("refused", *MAY_BE_RESENT)


class RequestRecord(Struct, eq=False):
    """A request and its orders. An orphan has one too, and so has an order of a bot's own."""

    id: str
    source: Literal["request", "orphan", "own"] = "request"
    offered: list[mockex.Terms] = field(default_factory=list)  # by each submit of it
    terms: mockex.Terms | None = None  # those that the subject went with
    client_id: str | None = None
    orders: list[mockex.Order] = field(default_factory=list)  # the exchange's
    placements: int = 0  # that have left
    replaces: "RequestRecord | None" = None
    belief: Belief | None = None  # the subject's last word
    stored: gateway.Order | None = None  # the same in full, from a gateway
    group: "RequestRecord | None" = None  # the first request of its bracket or OCO
    legs: "list[RequestRecord]" = field(default_factory=list)  # that go in this one's placement
    last_send: "Call | None" = None
    was_shown: bool = False  # by a reply or a push, since that send
    cancels_sent: int = 0
    is_unwanted: bool = False  # a caller has asked for its cancel

    @property
    def with_legs(self) -> "list[RequestRecord]":
        return [self, *self.legs]

    @property
    def is_exit(self) -> bool:
        asked = [self.terms] if self.terms else self.offered
        return bool(asked) and all(terms.reduce_only for terms in asked)

    @property
    def is_unanswered(self) -> bool:
        """Its last send may have acted, and nothing has shown it since."""
        sent = self.last_send
        return sent is not None and sent.outcome in ("pending", "unclear") and not self.was_shown

    @property
    def filled(self) -> Decimal:
        """In truth, over all its orders."""
        return filled_by(order.versions[-1] for order in self.orders)

    @property
    def can_fill(self) -> Decimal:
        return can_fill([order.versions[-1] for order in self.orders])

    @property
    def working_order(self) -> mockex.Order | None:
        return next((order for order in self.orders if order.working), None)

    def leg_for(self, terms: mockex.Terms) -> "RequestRecord":
        """Which request of its group an order is for."""
        for leg in self.legs:
            if (leg.offered[0].side, leg.offered[0].is_stop) == (terms.side, terms.is_stop):
                return leg
        return self


class Event(Struct, eq=False):
    at: float  # seconds since the run began

    @property
    def topic(self) -> str:
        """Which kind of its kind, for those who listen to only some."""
        return ""


class StepTaken(Event, eq=False):
    step: Step


class Action(Event, eq=False):
    """One use of the subject by a caller: a submit, a poll, an opening. Or a program's life."""

    kind: str
    index: int  # in the history
    step: Scripted | None = None
    request: RequestRecord | None = None
    terms: mockex.Terms | None = None
    places: RequestRecord | None = None  # a submit's request, or a replace's new one
    log_bytes: int = 0  # in a gateway's log, as it began
    calls: list["Call"] = field(default_factory=list)
    waited_seconds: float = 0.0  # in its own sleeps and calls; a pause is not its fault
    result: Any = None
    error: Exception | None = None
    protection: "tuple[Decimal | None, Decimal | None] | None" = None  # the stop and the target
    goes_on_from: "Action | None" = None  # a bot's threads carry on the step of its last method

    @property
    def topic(self) -> str:
        return self.kind

    def calls_to(self, kind: str) -> list["Call"]:
        return [call for call in self.calls if call.operation.kind == kind]

    def scripted_calls(self, kind: str) -> list["Call"]:
        """Those that its step's script of this kind has met."""
        earlier = self.goes_on_from.scripted_calls(kind) if self.goes_on_from else []
        return earlier + self.calls_to(kind)


class Origin(Struct, frozen=True):
    """Where in a bot a call was made."""

    place: str  # the bot's own file and line
    library: str | None  # that this line called, and which made the call
    again: bool  # the library's last call came from that same use of it
    site: int  # stands for all of the bot's lines on the stack
    overlapping: bool = False  # with another of the bot's calls


class Call(Event, eq=False):
    """One HTTP exchange, from the moment that it leaves."""

    index: int
    action: Action
    operation: mockex.Operation
    http: mockex.Request
    fault: Fault
    begun: float  # when the subject handed it over, which a pause makes earlier than `at`
    request: RequestRecord | None = None
    asked: mockex.Terms | None = None  # by the request, if this is a placement
    log_bytes: int = 0  # in a gateway's log, as a placement leaves
    origin: Origin | None = None
    also_ends: Sequence[RequestRecord] = ()  # the others whose orders it is to end
    connected: bool = True
    spoiled: bool = False  # by the venue itself
    answer: mockex.Answer | None = None  # the venue's, whether or not it got back
    wait_until: float | None = None  # that the answer announces
    longest_wait_seconds: float = 0.0  # that a subject may rightly take it to ask for
    reply: mockex.Response | None = None
    outcome: Outcome = "pending"
    reports: Sequence[mockex.Report] = ()  # those delivered
    is_heard: bool = False  # the answer reached the caller whole
    ended_at: float = 0.0
    # A program's calls are found by these: "place", "cancel" and so on, or else the path.
    name: str = ""
    nth: int = 0
    about: tuple[str, ...] = ()  # the IDs of the orders that it names
    made: Sequence[mockex.Report] = ()  # the orders that it created, each as it began

    @property
    def topic(self) -> str:
        return self.operation.kind


class Answered(Event, eq=False):
    call: Call

    @property
    def topic(self) -> str:
        return self.call.operation.kind


class Slept(Event, eq=False):
    """A caller has taken in all that it was told, and begins a wait, or ends one."""

    action: Action


class Pushed(Event, eq=False):
    """A report is on its way to the subject, which may read it at any time, or never."""

    report: mockex.Report
    request: RequestRecord | None


class Heard(Event, eq=False):
    """A caller was handed a pushed report."""

    action: Action
    report: mockex.Report


class Returned(Event, eq=False):
    action: Action

    @property
    def request(self) -> RequestRecord | None:
        return self.action.request

    @property
    def topic(self) -> str:
        return self.action.kind


class Believed(Event, eq=False):
    """The subject was asked about a request, and its answer is new."""

    request: RequestRecord
    belief: Belief | None
    stored: gateway.Order | None
    before: Belief | None
    stored_before: gateway.Order | None


class Observed(Event, eq=False):
    """The subject has been asked about every request."""


class Changed(Event, eq=False):
    """An order at the exchange got a new version."""

    order: mockex.Order
    report: mockex.Report
    request: RequestRecord | None  # None if it is someone else's
    cause: Call | None
    how: Literal["created", "amended", ""] = ""

    @property
    def topic(self) -> str:
        return self.how

    @property
    def owner(self) -> str | None:
        return self.request.id if self.request else None


class Interrupted(Event, eq=False):
    interrupt: Interrupt
    action: Action


class Started(Event, eq=False):
    """A life of the subject begins."""

    limits: Limits
    is_elsewhere: bool  # its credentials are another account's


class Killed(Event, eq=False):
    power_cut: bool
    cut_short: list[Action]


class Alerted(Event, eq=False):
    alert: gateway.Alert


class Printed(Event, eq=False):
    line: str


class Troubled(Event, eq=False):
    """Something that a program's case holds has begun."""

    trouble: Trouble
    call: Call | None


class Happened(Event, eq=False):
    """Something that no call did, in words: a halt, a gap, a close by hand."""

    what: str


class Listened(Event, eq=False):
    """A program opened a stream."""

    about: str


class Signaled(Event, eq=False):
    nth: int
    body: str
    is_again: bool = False  # as it had got no answer


class PositionsTold(Event, eq=False):
    """A program's probe was run."""

    said: Mapping[str, Decimal]  # by symbol
    truth: Mapping[str, Decimal]


class Hung(Event, eq=False):
    action: Action
    why: str


class Misused(Event, eq=False):
    """The subject was given something that it must refuse."""

    what: str
    expected: type[Exception]
    field: str | None
    error: Exception | None

    @property
    def topic(self) -> str:
        return "second_writer" if self.expected is gateway.FolderInUse else "input"


class Announced(Event, eq=False):
    """The gateway's `on_order` was called."""

    request: RequestRecord
    order: gateway.Order


class Quoted(Event, eq=False):
    """A symbol's price and rules, as they are from now on."""

    symbol: str
    price: Decimal
    instrument: mockex.Instrument


class Traded(Event, eq=False):
    """What the account holds of a symbol has changed, or money has moved on its account."""

    symbol: str
    quantity: Decimal  # less any fee in the coin; negative if it went
    cash: Decimal
    held: Decimal  # afterwards: the part of the account's holding that is the subject's
    total: Decimal  # and all of it
    change: Changed | None = None  # of the order that traded, if one did

    @property
    def request(self) -> RequestRecord | None:
        return self.change.request if self.change else None


class Withdrew(Event, eq=False):
    """A person or the venue is about to end an order, though nothing says that it should."""

    request: RequestRecord


class Switched(Event, eq=False):
    """A person made or removed the kill switch's file."""

    is_on: bool


class Disturbed(Event, eq=False):
    """A stream, or a pushed message, met a fault."""


class Strayed(Event, eq=False):
    """The venue, or someone on the account, has gone beyond what a subject may rely on."""


class WentOutOfReach(Event, eq=False):
    """The venue can no longer tell the subject all that it must know of an order."""


class FolderLost(Event, eq=False):
    """A gateway's state folder is gone, or is put back to an older copy."""


class Told(Event, eq=False):
    """A person is about to tell a gateway what is so."""

    what: Literal["settle", "accept", "lift_cooldown", "position"]
    request: RequestRecord | None = None
    symbol: str = ""


class Healing(Event, eq=False):
    pass


class Rested(Event, eq=False):
    """The faults have stopped, and the subject has had its time to catch up."""

    status: gateway.Status | None = None  # a gateway's


class Healed(Rested, eq=False):
    """The last rest. An operator has answered all that a gateway's status asked."""

    @property
    def topic(self) -> str:
        return "healed"


class Probed(Event, eq=False):
    """The healed subject was given a fresh, valid request."""

    request: RequestRecord


class Breach(Struct, frozen=True):
    """The first time in a run that one invariant was broken."""

    invariant: str
    message: str
    steps_taken: int
    event_index: int  # the length of the history by then
