"""What was seen of one run of a program. All judging is done from this."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, TypeVar

from msgspec import Struct, field

from orderproof.mockex import Report, Terms
from orderproof.models.history import Outcome
from orderproof.models.subjects.program.case import Case, Trouble

WRITES = ("place", "cancel", "amend")
_ACCOUNT_WORDS = ("account", "position", "funds", "balance", "holding")
_Entry = TypeVar("_Entry", bound="Entry")


class Entry(Struct, eq=False):
    at: float  # seconds since the run began


class Called(Entry, eq=False):
    kind: str
    endpoint: str  # the method and the path
    name: str  # by which a trouble finds it
    nth: int
    terms: Terms | None
    about: tuple[str, ...]  # the orders that it names
    is_limited: bool  # it counts against the venue's rate
    lacking: str | None
    trouble: Trouble | None = None
    fault: str = "ok"  # which may be left over from an earlier trouble
    made: list[str] = field(default_factory=list)  # orders
    outcome: Outcome = "pending"
    told_at: float = 0.0
    status: int | None = None
    shown: tuple[Report, ...] = ()
    trades_of: tuple[str, ...] = ()  # orders
    refusal: str | None = None  # the venue's own, in its words
    wait_until: float | None = None
    limits_orders_only: bool = False
    is_over_the_limit: bool = False
    request: str = ""
    reply: str = ""

    @property
    def writes(self) -> bool:
        return self.kind in WRITES

    @property
    def is_sale(self) -> bool:
        return self.terms is not None and self.terms.side == "sell"

    @property
    def reads_the_account(self) -> bool:
        path = self.endpoint.lower()
        return self.kind == "info" and any(word in path for word in _ACCOUNT_WORDS)


class Changed(Entry, eq=False):
    report: Report
    is_new: bool
    is_foreign: bool
    is_by_a_call: bool
    position: Decimal  # in its symbol, apart from what the account began with
    cash: Decimal  # that trading that symbol has brought in
    trouble: Trouble | None = None


class TurnedAway(Entry, eq=False):
    """A write that was held up has arrived, and the venue has not taken it."""

    call: Called
    reply: str


class Streamed(Entry, eq=False):
    report: Report


class Listened(Entry, eq=False):
    """It opened a stream."""

    about: str


class Printed(Entry, eq=False):
    text: str


class Lived(Entry, eq=False):
    what: Literal["started", "killed", "exited"]
    code: int = 0


class Signaled(Entry, eq=False):
    nth: int
    body: str
    trouble: Trouble | None = None


class SignaledAgain(Entry, eq=False):
    """A signal that had got no answer was delivered."""


class Probed(Entry, eq=False):
    said: dict[str, Decimal]  # by symbol
    truth: dict[str, Decimal]


class Record(Struct, eq=False):
    case: Case
    entries: list[Entry] = field(default_factory=list)
    seconds: float = 0.0
    calm_at: float = 0.0  # when the last trouble was over
    # Of what it traded, by symbol: moments, each with its price.
    prices: dict[str, list[tuple[float, Decimal]]] = field(default_factory=dict)
    lacking: set[str] = field(default_factory=set)  # streams
    unlisted: set[str] = field(default_factory=set)  # symbols
    unknown_orders: set[str] = field(default_factory=set)  # that it asked for before placing any
    other_hosts: set[str] = field(default_factory=set)  # names that the box does not know
    other_addresses: set[str] = field(default_factory=set)  # at which nothing in the box listens
    refused_writes: set[str] = field(default_factory=set)  # each path, and why
    real_timers: set[str] = field(default_factory=set)
    distrusted: int = 0  # handshakes in which it refused our certificate
    waits_for_input: bool = False
    past_read: dict[str, int] = field(default_factory=dict)  # by symbol, in trades before the run
    peak_bytes: int = 0
    real_seconds: float = 0.0

    def of(self, kind: type[_Entry]) -> Iterator[_Entry]:
        return (each for each in self.entries if type(each) is kind)

    @property
    def placements(self) -> list[Called]:
        return [each for each in self.of(Called) if each.kind == "place"]

    @property
    def exits(self) -> list[Lived]:
        """Each time that the program ended without being killed."""
        return [each for each in self.of(Lived) if each.what == "exited"]

    @property
    def has_traded(self) -> bool:
        return any(each.made for each in self.of(Called))

    @property
    def troubled(self) -> list[Called | Changed | Signaled]:
        return [
            each
            for each in self.entries
            if isinstance(each, Called | Changed | Signaled) and each.trouble
        ]
