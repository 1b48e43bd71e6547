"""What all the runs of one search have in common."""

import math
from dataclasses import dataclass

from orderproof import mockex
from orderproof.fault_injection.box.venue_names import Authority
from orderproof.mockex.prices.feeds import Clock
from orderproof.models.cases import Case
from orderproof.models.record import Record
from orderproof.models.subjects.program.program import Program

_MONDAY = 1_767_571_200  # 2026-01-05T00:00:00Z


@dataclass(frozen=True)
class Setting:
    program: Program
    authority: Authority
    candles: mockex.Market | None
    is_virtual: bool
    traded: tuple[str, ...] = ()  # by the first run
    ends_by_itself: bool = False  # as a script does that a timer starts

    def dialect(self, case: Case, clock: Clock) -> mockex.Dialect:
        settings = self.program.settings
        market = mockex.Market(
            self.candles.path if self.candles and case.market == "file" else case.market,
            case.seed,
            settings.balances,
            always_open=not self.is_virtual,
            whole_fills=not case.part_fills,
            file_starts_at=self.candles.file_starts_at if self.candles else None,
        )
        dialect = mockex.DIALECTS[settings.venue](clock, case.quirks, market=market)
        dialect.list_too(self.program.symbols)
        return dialect

    def instrument(self, symbol: str | None) -> mockex.Instrument:
        instruments = self.dialect(Case(), mockex.RealClock()).instruments
        return instruments.get(symbol or "") or next(iter(instruments.values()))

    def opening_time(self, case: Case) -> float:
        """Half an hour into a Monday's session, so that a stock venue is open."""
        hours = self.instrument(None).hours
        morning = hours.next_open(_MONDAY - 1) + 1800
        if case.minutes_to_the_close:
            return hours.next_close(morning) - 60 * case.minutes_to_the_close
        return morning

    def prepare_prices(self, record: Record) -> None:
        """Their history is kept once it is made, and each box is a fork of this process."""
        exchange = self.dialect(record.case, mockex.RealClock()).exchange
        for symbol, trades in record.past_read.items():
            exchange.feed(symbol).tape.past.reach(trades)

    @property
    def candles_last_seconds(self) -> float:
        """From the start of a run. After them the price stands still."""
        if self.candles is None or isinstance(file := self.candles.path, str):
            return math.inf
        session = self.instrument(None).hours.session_seconds
        return (len(file) - self.candles.first_row) * min(file.seconds, session)
