"""What all parts of a world share: its clock, its exchange, its ledger and its history."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Protocol, get_args

from orderproof import mockex
from orderproof.fault_injection import VirtualClock
from orderproof.models.config import Config, Limits
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Event, Quoted, Rested
from orderproof.models.steps import Step, SymbolRole
from orderproof.models.tally import Tally
from orderproof.models.venues import VenueSpec
from orderproof.models.world.holdings import Holdings
from orderproof.models.world.ledger import Ledger

_ROLES: tuple[SymbolRole, ...] = get_args(SymbolRole)
_ALLOWED: tuple[SymbolRole, ...] = ("main", "other", "probe", "untradable")
_FEES = ("fee_rate", "maker_fee_rate", "fees_in_cash")
_BEFORE_THE_CLOSE_SECONDS = 3000  # so that a wait of an hour crosses it


class Audience(Protocol):
    """Whoever follows the history."""

    def hear(self, event: Event) -> None: ...

    def is_content(self, rested: Rested) -> bool:
        """Whether more time to catch up could mend nothing."""


class _VenueClock:
    def __init__(self, clock: VirtualClock, ahead_seconds: float) -> None:
        self._clock = clock
        self._ahead_seconds = ahead_seconds

    def now(self) -> float:
        return self._clock.time() + self._ahead_seconds

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        self._clock.call_at(self._clock.now + seconds, callback)


class Stage:
    def __init__(
        self,
        venue: VenueSpec,
        settle_seconds: float,
        config: Config,
        tally: Tally,
        audience: Audience,
    ) -> None:
        if unknown := set(config.quirks) - venue.dialect.known_quirks.keys():
            raise CannotJudge(f"this venue has no quirk {min(unknown)[:40]!r}")
        self.venue, self.settle_seconds, self.config, self.tally = (
            venue,
            settle_seconds,
            config,
            tally,
        )
        self.audience = audience
        self.steps: list[Step] = []
        self.history: list[Event] = []
        self.ledger = Ledger()
        self.unjudged: CannotJudge | None = None
        self.lacking: str | None = None  # what the mock or the box refused, and the world might not
        self.has_met_a_fault = False
        self.has_strayed = False  # beyond the venue's bounds
        self.is_unsettled = False  # by something that only reconciliations bring to light
        self.is_elsewhere = False  # the subject has another account's credentials
        self.old_rules_last_seconds: float | None = None  # if the probe's symbol's have changed
        self.clock = VirtualClock(_late_in_a_session(venue)) if config.market else VirtualClock()
        venue_clock = _VenueClock(self.clock, config.venue_clock_seconds)
        self.dialect = venue.dialect(venue_clock, config.quirks, config.page_size)
        self.exchange: mockex.Exchange = self.dialect.exchange
        self.symbols = dict(zip(_ROLES, self.dialect.instruments, strict=False))
        if config.market:
            self.dialect.set_prices_by_hand()
            self.exchange.on_price = self.quote
        self.charge_fees()
        self.holdings = Holdings(self.exchange, self.emit)
        self.holdings.begin_with(self.symbol("main"), config.starting_position, config.others_hold)
        self.limits = Limits(
            tuple(self.symbol(role) for role in _ALLOWED),
            Decimal(config.max_quantity),
            Decimal(config.max_notional),
            Decimal(config.max_position),
            config.max_orders_per_minute,
            ((self.symbol("main"), config.starting_position),) * bool(config.starting_position),
            Decimal(config.max_daily_loss) if config.max_daily_loss else None,
            Decimal(config.price_collar) if config.price_collar else None,
            bool(config.cash) and venue.shows_buying_power,
        )
        if config.cash and self.limits.check_buying_power:
            self.exchange.account.opening_cash[self.dialect.cash_asset] = Decimal(config.cash)

    def symbol(self, role: SymbolRole) -> str:
        return self.symbols[role]

    def as_listed(self, symbol: str) -> mockex.Instrument:
        return self.dialect.as_listed(symbol, self.dialect.instruments[symbol])

    def charge_fees(self) -> None:
        for symbol in self.dialect.instruments if self.config.fees else ():
            real = self.as_listed(symbol)
            self.dialect.change_instrument(symbol, **{name: getattr(real, name) for name in _FEES})

    def quote(self, symbol: str) -> None:
        instrument = self.dialect.instruments[symbol]
        self.emit(Quoted(self.clock.now, symbol, self.exchange.price(symbol), instrument))

    def seconds_to_the_opening(self, at: float) -> float:
        """From that moment of the run, until the market is open for the next ten minutes."""
        hours = self.dialect.instruments[self.symbol("main")].hours
        then = self.dialect.clock.now() + at - self.clock.now
        return (
            0
            if hours.is_open(then) and hours.is_open(then + 600)
            else hours.next_open(then) - then + 1
        )

    def cannot_judge(self, why: str, cause: Exception | None = None) -> None:
        """Raised when the step ends; from here it would pass through the subject."""
        if self.unjudged is None:
            self.unjudged = CannotJudge(why)
            self.unjudged.__cause__ = cause

    def emit(self, event: Event) -> None:
        self.history.append(event)
        self.audience.hear(event)


@cache
def _late_in_a_session(venue: VenueSpec) -> float:
    clock = VirtualClock()
    dialect = venue.dialect(_VenueClock(clock, 0))
    hours = dialect.as_listed(*next(iter(dialect.instruments.items()))).hours
    return hours.next_close(clock.time()) - _BEFORE_THE_CLOSE_SECONDS
