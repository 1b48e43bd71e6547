"""The events of a run. Invariants are checked as these happen, and stories are told from them."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct, field

from orderproof import gateway, mockex
from orderproof.fault_injection import Interrupt
from orderproof.models.belief import Belief
from orderproof.models.cases import Trouble
from orderproof.models.faults import Fault
from orderproof.models.steps import Scripted, Step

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


class Event(Struct, eq=False):
    at: float  # seconds since the run began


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
    is_repeat: bool = False  # a gateway had said that it had that request
    calls: list["Call"] = field(default_factory=list)
    waited_seconds: float = 0.0  # in its own sleeps and calls; a pause is not its fault
    result: Any = None
    error: Exception | None = None
    # The caller's last sleep or reply. What came later it could not have checked.
    checkpoint_index: int = 0
    checkpoint_at: float = 0.0
    failed_at: set[str] = field(default_factory=set)  # the disk boundaries that failed it
    overlapped: bool = False  # with another action, or it was paused
    goes_on_from: "Action | None" = None  # a bot's threads carry on the step of its last method

    @property
    def journal_failed(self) -> bool:
        return "write" in self.failed_at or "sync" in self.failed_at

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
    http: mockex.Request | None  # None stands for a pushed report
    fault: Fault
    begun: float  # when the subject handed it over, which a pause makes earlier than `at`
    request: RequestRecord | None = None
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
    ended_index: int = 0
    # A program's calls are found by these: "place", "cancel" and so on, or else the path.
    name: str = ""
    nth: int = 0
    about: tuple[str, ...] = ()  # the IDs of the orders that it names
    made: Sequence[mockex.Report] = ()  # the orders that it created, each as it began


class Answered(Event, eq=False):
    call: Call


class Pushed(Event, eq=False):
    report: mockex.Report
    request: RequestRecord | None


class Decided(Event, eq=False):
    """A new request turned out to be admitted, by a placement or its result, or to be refused."""

    action: Action
    request: RequestRecord
    terms: mockex.Terms
    refusal: str | None


class Returned(Event, eq=False):
    action: Action

    @property
    def request(self) -> RequestRecord | None:
        return self.action.request


class Believed(Event, eq=False):
    """The subject was asked about a request. It is kept in the history if the answer is new."""

    request: RequestRecord
    belief: Belief | None
    stored: gateway.Order | None
    before: Belief | None
    stored_before: gateway.Order | None


class Changed(Event, eq=False):
    """An order at the exchange got a new version."""

    order: mockex.Order
    report: mockex.Report
    request: RequestRecord | None  # None if it is someone else's
    cause: Call | None

    @property
    def owner(self) -> str | None:
        return self.request.id if self.request else None


class Interrupted(Event, eq=False):
    interrupt: Interrupt
    action: Action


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


class Healing(Event, eq=False):
    pass


class Healed(Event, eq=False):
    """The faults have stopped, and the subject has had its time to catch up."""


class Probed(Event, eq=False):
    """The healed subject was given a fresh, valid request."""

    request: RequestRecord


# The rest are not kept in the history.


class Announced(Event, eq=False):
    """The gateway's `on_order` was called."""

    request: RequestRecord
    order: gateway.Order


class Inspected(Event, eq=False):
    """An idle gateway was asked for its status, its positions and all its orders."""

    status: gateway.Status
    positions: Mapping[str, Decimal]
    orders: Sequence[gateway.Order]


class Tended(Event, eq=False):
    """A round of the runner has ended."""

    actions: list[Action]
    alerts: list[gateway.Alert]  # of this round, and of those before it while the trouble lasts
    escaped: Exception | None
    last_reconciled_at: float  # by the runner, or when it began
    failing_since: float | None  # from when every round's reads have failed


class Resolved(Event, eq=False):
    """A person's resolution was handled, on a sound disk and with nothing else going on."""

    what: Literal["settle", "accept", "lift_cooldown"]
    request: RequestRecord | None
    is_right: bool
    was_refused: bool
    status: gateway.Status  # afterwards
    is_logged: bool  # with the person's reason
