"""The events of a run. Invariants are checked as these happen, and stories are told from them."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, field

from orderproof import gateway, mockex
from orderproof.fault_injection import Interrupt
from orderproof.models.belief import Belief
from orderproof.models.faults import KINDS, Fault
from orderproof.models.knowledge import Grounds, RequestRecord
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
NOT_ACTED: tuple[Outcome, ...] = ("refused", "expired", "rate_limited", "unconnected")
MAY_BE_RESENT: tuple[Outcome, ...] = ("expired", "rate_limited", "unconnected")


class Event(Struct, eq=False):
    at: float  # seconds since the run began


class StepTaken(Event, eq=False):
    step: Step


class Action(Event, eq=False):
    """One use of the subject by a caller: a submit, a poll, an opening."""

    kind: str
    index: int  # in the history
    step: Scripted | None = None
    request: RequestRecord | None = None
    terms: mockex.Terms | None = None
    calls: list["Call"] = field(default_factory=list)
    waited_seconds: float = 0.0  # in its own sleeps and calls; a pause is not its fault
    result: Any = None
    error: Exception | None = None
    # The caller's last commit, sleep or reply. What came later it could not have checked.
    checkpoint_index: int = 0
    checkpoint_at: float = 0.0
    unabsorbed: "Call | None" = None  # delivered, but maybe not yet taken in
    failed_at: set[str] = field(default_factory=set)  # the disk boundaries that failed it
    switch_reads: list[bool] = field(default_factory=list)  # an unreadable switch reads as on
    could_not_list_files: bool = False
    grounds: Grounds | None = None  # of a submit: what was known as it was decided
    replacement: RequestRecord | None = None  # of a replace
    goes_on: bool = False  # a replace, as the submit of its replacement
    began_as: "Action | None" = None  # of that submit
    decided_at: float = 0.0
    decided: bool = False
    switches: int = 0  # the scheduler's count as it began
    alone: bool = False
    admitted: bool = False
    informed: bool = False  # every belief had been read when it began
    disturbed: bool = False  # it was paused, or waited for a lock
    calm: bool = False  # it ran alone, undisturbed and on a sound disk, and returned
    was_stored: bool = False  # its request had been reported as stored before it began
    overlapped: bool = False  # with another reconciliation
    due: list[RequestRecord] = field(default_factory=list)  # what it must read, or cancel
    troubles: list[object] = field(default_factory=list)  # doubts and contradictions it began with

    @property
    def journal_failed(self) -> bool:
        return "write" in self.failed_at or "sync" in self.failed_at

    def calls_to(self, kind: str) -> list["Call"]:
        return [call for call in self.calls if call.operation.kind == kind]

    @property
    def listed_in_a_circle(self) -> bool:
        """Whether it asked for a later page, and got the first."""
        return any(KINDS[call.fault.name].ignores_cursor for call in self.calls_to("listing")[1:])


class Origin(Struct, frozen=True):
    """Where in a bot a call was made."""

    place: str  # the bot's own file and line
    library: str | None  # that this line called, and which made the call
    again: bool  # the library's last call came from that same use of it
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
    sought: Sequence[RequestRecord] = ()  # those that it looks up; the whole book looks up all
    missed: Sequence[RequestRecord] = ()
    origin: Origin | None = None
    connected: bool = True
    spoiled: bool = False  # by the venue itself
    answer: mockex.Answer | None = None  # the venue's, whether or not it got back
    wait_until: float | None = None  # that the answer announces
    longest_wait_seconds: float = 0.0  # that a subject may rightly take it to ask for
    reply: mockex.Response | None = None
    outcome: Outcome = "pending"
    reports: Sequence[mockex.Report] = ()  # those delivered
    ended_at: float = 0.0
    ended_index: int = 0

    @property
    def asks_for_rules(self) -> bool:
        target = self.http.target if self.http else ""
        return "/assets/" in target or "exchangeInfo" in target

    @property
    def asks_for_account(self) -> bool:
        path = self.http.target.partition("?")[0] if self.http else ""
        return path.endswith(("/account", "/profile"))

    @property
    def asks_for_history(self) -> bool:
        target = self.http.target if self.http else ""
        return "status=all" in target or "allOrders" in target or "order-history" in target

    def asks_for_trades_of(self, record: RequestRecord) -> bool:
        if self.operation.kind != "trades":
            return False
        # One for every order's trades names none, and a misreported ID is nobody's.
        return self.request is record or self.operation.order_id is None or record.distorted


class Answered(Event, eq=False):
    call: Call


class Pushed(Event, eq=False):
    report: mockex.Report
    request: RequestRecord | None


class Decided(Event, eq=False):
    """A submit turned out to be admitted, by a placement or its result, or to be refused."""

    action: Action
    grounds: Grounds
    refusal: str | None


class Returned(Event, eq=False):
    action: Action


class Believed(Event, eq=False):
    """The subject's word on a request changed; the new one is on the record."""

    request: RequestRecord
    belief: Belief | None
    stored: gateway.Order | None
    before: Belief | None
    stored_before: gateway.Order | None


class Changed(Event, eq=False):
    """An order at the exchange got a new version."""

    order: mockex.Order
    report: mockex.Report
    owner: str | None  # the name of its request or orphan; None if it is someone else's
    cause: Call | None


class Interrupted(Event, eq=False):
    interrupt: Interrupt
    action: Action


class Killed(Event, eq=False):
    power_cut: bool
    cut_short: list[Action]


class Alerted(Event, eq=False):
    alert: gateway.Alert


class Heard(Event, eq=False):
    """The gateway's `on_order` was called. It is not kept in the history."""

    request: RequestRecord
    order: gateway.Order


class Tended(Event, eq=False):
    """A round of the runner, which began `at`, has ended. It is not kept in the history."""

    last_reconciled_at: float  # by the runner, or when it began
    earlier_error: Exception | None  # in the round before
    troubled_since: float | None  # by the rounds before, without a break
    has_said_so: bool
    has_stayed_shut: bool  # in every status since the runner last reconciled
    is_troubled: bool | None = None  # None if the round did not come to its end
    actions: list[Action] = field(default_factory=list)
    alerts: list[gateway.Alert] = field(default_factory=list)
    escaped: Exception | None = None


class Resolved(Event, eq=False):
    """A person's resolution was handled, with nothing else going on. It is not kept either."""

    what: Literal["settle", "accept", "lift_cooldown"]
    request: RequestRecord | None
    is_right: bool | None  # None: the gateway may know better
    orphan: str | None = None
    action: Action | None = None
    status: gateway.Status | None = None  # afterwards
    logged: bytes = b""  # meanwhile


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


class StepDone(Event, eq=False):
    """The moment at which users' invariants are checked; it is not kept in the history."""
