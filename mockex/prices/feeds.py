"""A market as the user chooses it, and each symbol's tape as time goes by."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import Protocol

from msgspec import Struct

from orderproof.mockex.prices import paths
from orderproof.mockex.prices.candle_file import CandleFile
from orderproof.mockex.prices.hours import Hours
from orderproof.mockex.prices.paths import TRADE_SECONDS, Past, Trades
from orderproof.mockex.prices.tape import Candle, Level, Tape

_TRADES_IN_A_PAST_CANDLE = 4


class Clock(Protocol):
    def now(self) -> float:
        """The venue's time, in seconds since the epoch."""

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None: ...


class Market(Struct, frozen=True):
    """With one, prices move, orders fill by themselves, and funds and limits are enforced."""

    path: str | CandleFile = "flat"
    seed: int = 0
    balances: Mapping[str, Decimal] = {}  # by asset, beside or in place of the opening cash
    always_open: bool = False
    whole_fills: bool = False  # as far as the depth allows
    file_starts_at: float | None = None  # a file's candles before this are its history

    @property
    def first_row(self) -> int:
        assert isinstance(self.path, CandleFile)
        row = bisect_left(self.path.times, self.file_starts_at or 0)
        return min(row, len(self.path) - 1)


def tape_for(
    market: Market | None,
    symbol: str,
    price: Decimal,
    tick: Decimal,
    lot: Decimal,
    hours: Hours,
    now: float,
) -> Tape:
    """It starts at `price`, unless a file says otherwise. With no market it stands there."""
    ticks, lot_value = max(2, round(price / tick)), float(tick * lot)
    session = hours.session_seconds
    start, seed = int(hours.market_time(now)), f"{market and market.seed}/{symbol}"
    if market is None:
        past = paths.past_of("", ticks, lot_value, session, noise=0)
        return Tape(hours, start - start % 60, past, paths.standing_at(ticks, lot_value), tick, lot)
    if isinstance(file := market.path, str):
        past = paths.past_of(seed, ticks, lot_value, session)
        future = paths.along(file, seed, ticks, lot_value)
        return Tape(hours, start - start % 60, past, future, tick, lot)
    seconds, first_row = min(file.seconds, session), market.first_row
    sizes = float(tick), float(lot)
    first, last = (
        max(2, round(each / sizes[0])) for each in (file.prices[0][0], file.prices[3][-1])
    )
    past = _past_in(file, first_row, seconds, seed, first, *sizes, session)
    played = paths.through(file, range(first_row, len(file)), seconds // TRADE_SECONDS, *sizes)
    future = chain(played, paths.standing_at(last, lot_value))
    return Tape(hours, start - start % session % seconds, past, future, tick, lot)


@lru_cache(maxsize=256)
def _past_in(
    file: CandleFile,
    rows: int,
    seconds: int,
    seed: str,
    first: int,
    tick: float,
    lot: float,
    session: int,
) -> Past:
    """The file's first so many candles, and before them a random walk."""

    def trades() -> Trades:
        for row in reversed(range(rows)):
            candle = paths.through(file, range(row, row + 1), _TRADES_IN_A_PAST_CANDLE, tick, lot)
            yield from reversed(list(candle))
        yield from paths.walk_back(seed, first, tick * lot, session)

    return Past(_ages_in(rows, seconds, session), trades())


@lru_cache(maxsize=8)
def _ages_in(rows: int, seconds: int, session: int) -> Sequence[int]:
    gap = seconds // _TRADES_IN_A_PAST_CANDLE
    oldest = gap * rows * _TRADES_IN_A_PAST_CANDLE
    return [*range(gap, oldest + 1, gap), *(oldest + age for age in paths.ages_of_a_walk(session))]


class Feed:
    """Tells its followers of each public trade. While it has none, time costs it nothing."""

    def __init__(self, tape: Tape, clock: Clock) -> None:
        self.tape = tape
        self._clock = clock
        self._followers: dict[Callable[[int], object], None] = {}
        self._next_id: int | None = None  # that a timer waits for
        self._told_id: int | None = None  # a late timer tells of several, each at its own price

    @property
    def latest_id(self) -> int:
        if self._told_id is not None:
            return self._told_id
        return self.tape.latest_id(self._clock.now())

    @property
    def price(self) -> Decimal:
        return self.tape.price(self.latest_id)

    @property
    def best(self) -> tuple[Level, Level]:
        return self.tape.best(self.latest_id)

    def last_seconds(self, seconds: float) -> Candle:
        now = self._clock.now()
        candle = self.tape.candle(now - seconds, now + TRADE_SECONDS, self.latest_id)
        return candle._replace(ends=now)

    def follow(self, follower: Callable[[int], object]) -> None:
        self._followers[follower] = None
        if self._next_id is None:
            self._wait_for(self.latest_id + 1)

    def unfollow(self, follower: Callable[[int], object]) -> None:
        self._followers.pop(follower, None)

    def _wait_for(self, trade_id: int) -> None:
        self._next_id = trade_id
        seconds = self.tape.moment_of(trade_id) - self._clock.now()
        self._clock.call_later(max(seconds, 0.001), self._tell)

    def _tell(self) -> None:
        assert self._next_id is not None
        due = range(self._next_id, self.latest_id + 1)
        for trade_id in due:
            self._told_id = trade_id
            for follower in list(self._followers):
                follower(trade_id)
        self._next_id = self._told_id = None
        if self._followers:
            self._wait_for(max(due.start, due.stop))
