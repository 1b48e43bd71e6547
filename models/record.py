"""One run of a program: its history, and what the box saw of it. All judging is done from this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple, TypeVar

from orderproof.mockex import Trade
from orderproof.models.cases import Case, Leg
from orderproof.models.faults import KINDS
from orderproof.models.history import Action, Call, Event, Returned, Troubled

WRITES = ("place", "cancel", "amend")
_ACCOUNT_WORDS = ("account", "position", "funds", "balance", "holding")
_NO = ("refused", "bad_request", "duplicate", "expired", "unauthorized", "not_found", "not_open")
_Event = TypeVar("_Event", bound=Event)


class Margin(NamedTuple):
    """The settings of a futures symbol, as an entry was placed."""

    at: float
    symbol: str
    leverage: int
    is_isolated: bool


@dataclass(eq=False)
class Record:
    case: Case
    history: list[Event] = field(default_factory=list)
    seconds: float = 0.0
    calm_at: float = 0.0  # when the last trouble was over
    steered_at: float | None = None  # when the market was told to stand still
    breaches: dict[str, tuple[str, float]] = field(default_factory=dict)  # of the user's invariants
    cash_asset: str = ""
    trades: list[Trade] = field(default_factory=list)
    margins: list[Margin] = field(default_factory=list)
    # Of each symbol that it traded: moments, each with its price; and the most that is unsellable.
    prices: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    dust: dict[str, Decimal] = field(default_factory=dict)
    # What the mock lacked
    lacking: set[str] = field(default_factory=set)  # streams
    unlisted: set[str] = field(default_factory=set)  # symbols
    unknown_orders: set[str] = field(default_factory=set)  # that it asked for before placing any
    # What the box refused, and measured
    other_hosts: set[str] = field(default_factory=set)  # names that the box does not know
    other_addresses: set[str] = field(default_factory=set)  # at which nothing in the box listens
    refused_writes: set[str] = field(default_factory=set)  # each path, and why
    real_timers: set[str] = field(default_factory=set)
    distrusted: int = 0  # handshakes in which it refused our certificate
    waits_for_input: bool = False
    rewrites_a_file: bool = False  # in place, once it trades
    past_read: dict[str, int] = field(default_factory=dict)  # by symbol, in trades before the run
    peak_bytes: int = 0
    real_seconds: float = 0.0

    def of(self, kind: type[_Event]) -> Iterator[_Event]:
        return (each for each in self.history if type(each) is kind)

    @property
    def placements(self) -> list[Call]:
        return [each for each in self.of(Call) if each.operation.kind == "place"]

    @property
    def exits(self) -> list[Returned]:
        """Each time that the program ended without being killed. The result is its status."""
        return list(self.of(Returned))

    @property
    def has_traded(self) -> bool:
        return any(each.made for each in self.of(Call))

    @property
    def troubled(self) -> list[Troubled]:
        return list(self.of(Troubled))

    @property
    def troubled_at(self) -> float:
        """When things began to differ from the run with no fault."""
        if self.case.part_fills or self.case.quirks:
            return 0.0
        return next((each.at for each in self.of(Troubled)), self.steered_at or 0.0)

    @property
    def legs(self) -> list[Leg]:
        """The market's moves, on the run's clock. There are none to count on across a night."""
        moves, since = self.case.moves, self.steered_at
        if moves is None or since is None or "session_close" in self.case.events:
            return []
        legs = moves.legs(self.case.stretch)
        return [each._replace(begins=since + each.begins, ends=since + each.ends) for each in legs]

    @property
    def first_life(self) -> "Record":
        """The run up to its first restart."""
        lives = list(self.of(Action))
        if len(lives) < 2:
            return self
        until = lives[1].at
        return replace(self, history=self.history[: lives[1].index], seconds=until)


def is_a_write(call: Call) -> bool:
    return call.operation.kind in WRITES


def endpoint_of(call: Call) -> str:
    """The method and the path."""
    assert call.http is not None
    return f"{call.http.method} {call.http.target.partition('?')[0]}"


def reads_the_account(call: Call) -> bool:
    return call.operation.kind == "info" and any(
        word in call.name.lower() for word in _ACCOUNT_WORDS
    )


def is_in_doubt(call: Call) -> bool:
    """Whether the program was left not knowing what the venue did with it."""
    return call.outcome in ("unclear", "pending") and refusal_of(call) is None


def refusal_of(call: Call) -> str | None:
    """The venue's own refusal, in its words. One that a fault made up does not count."""
    if not (call.is_heard and call.answer and call.reply) or KINDS[call.fault.name].verdict:
        return None
    is_a_miss = call.answer.verdict == "not_found" and not is_a_write(call)
    if call.answer.verdict not in _NO or is_a_miss:
        return None
    return call.reply[2][:200].decode(errors="replace")
