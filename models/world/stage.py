"""What all parts of a world share: its clock, its exchange, its history, and the judging of it."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, get_args

from msgspec import Struct

from orderproof import mockex
from orderproof.fault_injection import VirtualClock
from orderproof.models.config import Config, Limits
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Event
from orderproof.models.invariants import Clause
from orderproof.models.oracle.oracle import Oracle
from orderproof.models.steps import Step, SymbolRole
from orderproof.models.tally import Tally
from orderproof.models.venues import VenueSpec
from orderproof.models.world.situations import SITUATIONS

_ROLES: tuple[SymbolRole, ...] = get_args(SymbolRole)
_ALLOWED: tuple[SymbolRole, ...] = ("main", "other", "probe", "untradable")
_FEES = ("fee_rate", "maker_fee_rate", "fees_in_cash")

_Heard = tuple[list[Clause], list[tuple[str, Callable[[Oracle, Any], object]]]]


class Breach(Struct, frozen=True):
    """The first time in a run that one invariant was broken."""

    invariant: str
    message: str
    steps_taken: int
    event_index: int  # the length of the history by then


class Listeners(dict[tuple[type[Event], str], _Heard]):
    """The clauses and the situations, by an event's type and its topic."""

    def __init__(self, clauses: Sequence[Clause] = (), situations: Sequence[str] = ()) -> None:
        self.clauses = clauses
        self._situations = situations

    def __missing__(self, key: tuple[type[Event], str]) -> _Heard:
        on, topic = key
        self[key] = (
            [each for each in self.clauses if each.on is on and topic in (each.about or [topic])],
            [
                (name, situation.happened)
                for name in self._situations
                if (situation := SITUATIONS[name]).on is on and situation.about in (None, topic)
            ],
        )
        return self[key]


class Judging(NamedTuple):
    """How one subject is judged."""

    venue: VenueSpec
    settle_seconds: float
    abilities: frozenset[str]
    listeners: Listeners


class _VenueClock:
    def __init__(self, clock: VirtualClock, ahead_seconds: float) -> None:
        self._clock = clock
        self._ahead_seconds = ahead_seconds

    def now(self) -> float:
        return self._clock.time() + self._ahead_seconds

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        self._clock.call_at(self._clock.now + seconds, callback)


class Stage:
    def __init__(self, judging: Judging, config: Config, tally: Tally) -> None:
        dialect = judging.venue.dialect
        if unknown := set(config.quirks) - dialect.known_quirks.keys():
            raise CannotJudge(f"this venue has no quirk {min(unknown)[:40]!r}")
        self.config = config
        self.tally = tally
        self.listeners = judging.listeners
        self.steps: list[Step] = []
        self.history: list[Event] = []
        self.breaches: dict[str, Breach] = {}
        self.unjudged: CannotJudge | None = None
        self.lacking: str | None = None  # what the mock or the box refused, and the world might not
        self.clock = VirtualClock()
        venue_clock = _VenueClock(self.clock, config.venue_clock_seconds)
        self.dialect = dialect(venue_clock, config.quirks, config.page_size)
        self.exchange: mockex.Exchange = self.dialect.exchange
        self.symbols = dict(zip(_ROLES, self.dialect.instruments, strict=False))
        self.charge_fees()
        if config.starting_position:
            self.exchange.holdings[self.symbol("main")] = Decimal(config.starting_position)
        self.old_rules_last_seconds: float | None = None  # if a symbol's have changed
        limits = Limits(
            tuple(self.symbol(role) for role in _ALLOWED),
            Decimal(config.max_quantity),
            Decimal(config.max_notional),
            Decimal(config.max_position),
            config.max_orders_per_minute,
            config.starting_position,
            Decimal(config.max_daily_loss) if config.max_daily_loss else None,
            Decimal(config.price_collar) if config.price_collar else None,
            bool(config.cash) and judging.venue.shows_buying_power,
        )
        if config.cash and limits.check_buying_power:
            self.exchange.account.opening_cash[self.dialect.cash_asset] = Decimal(config.cash)
        self.oracle = Oracle(
            self.clock,
            self.history,
            self.dialect,
            judging.venue,
            config,
            limits,
            judging.settle_seconds,
            judging.abilities,
            tally,
        )

    def symbol(self, role: SymbolRole) -> str:
        return self.symbols[role]

    def charge_fees(self) -> None:
        dialect = self.dialect
        for symbol, plain in dialect.instruments.items() if self.config.fees else ():
            real = dialect.as_listed(symbol, plain)
            fees = {name: getattr(real, name) for name in _FEES}
            dialect.change_instrument(symbol, **fees)

    def cannot_judge(self, why: str, cause: Exception | None = None) -> None:
        """Raised when the step ends; from here it would pass through the subject."""
        if self.unjudged is None:
            self.unjudged = CannotJudge(why)
            self.unjudged.__cause__ = cause

    def emit(self, event: Event, topic: str = "", *, keep: bool = True) -> None:
        if keep:
            self.history.append(event)
        clauses, situations = self.listeners[type(event), topic]
        for clause in clauses:
            try:
                self._check(clause, event, counts=True)
            except Exception as error:
                self.note_failed(clause.name, error)
        for name, happened in situations:
            try:
                if happened(self.oracle, event):
                    self.tally.situations[name] += 1
            except Exception as error:  # or it would pass through the subject, and be blamed on it
                self.cannot_judge(f"counting the situation {name!r} raised {error!r}", error)

    def would_hold(self, event: Event) -> bool:
        try:
            for clause in self.listeners[type(event), ""][0]:
                self._check(clause, event, counts=False)
        except AssertionError:
            return False
        return True

    def note_failed(self, name: str, error: Exception) -> None:
        if isinstance(error, AssertionError):
            breach = Breach(name, str(error), len(self.steps), len(self.history))
            self.breaches.setdefault(name, breach)
        elif not self.breaches:  # or the run has failed, and may be past making sense
            self.cannot_judge(f"the invariant {name} raised {error!r}", error)

    def _check(self, clause: Clause, event: Any, *, counts: bool) -> None:
        name, _, _, scope, function, _ = clause
        oracle, tally = self.oracle, self.tally
        if scope == "run":
            tally.judged[name] += counts
            function(oracle, event)
            return
        for record in oracle.records.values() if scope == "every_order" else (event.request,):
            if record is None:
                continue
            if record.exemptions and record.is_exempt_from(name):
                tally.exempted[name] += counts
            else:
                tally.judged[name] += counts
                function(oracle, event, record)
