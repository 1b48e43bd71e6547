"""One symbol's public trades. Its ticker, book and candles are all read off them, so they agree.

The tape is written only as far as it has been read. The book follows from the latest trade alone,
and holds none of the account's own orders.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Context, Decimal
from itertools import islice
from typing import NamedTuple

from orderproof.mockex.prices.hours import Hours
from orderproof.mockex.prices.intervals import Interval
from orderproof.mockex.prices.paths import TRADE_SECONDS, Past, Trades
from orderproof.mockex.prices.steering import Steering

BOOK_LEVELS = 50  # on each side, a hundredth of a percent apart
_LEVEL_VALUE = 20_000  # at most
_FAR_AHEAD = 2**36  # and still a date
_WIDE = Context(prec=80)
_AVERAGES = Context(prec=16)

Level = tuple[Decimal, Decimal]  # price and quantity


class PublicTrade(NamedTuple):
    id: int
    at: float
    price: Decimal
    quantity: Decimal
    is_sale: bool  # it met a bid


class Candle(NamedTuple):
    begins: float
    ends: float
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal
    volume: Decimal
    value: Decimal
    first_id: int
    trades: int

    @property
    def average_price(self) -> Decimal:
        return _AVERAGES.divide(self.value, self.volume) if self.volume else self.close


class Tape:
    """A trade's ID is its place on the tape, and is also the number of the book after it."""

    def __init__(
        self, hours: Hours, start: int, past: Past, future: Trades, tick: Decimal, lot: Decimal
    ) -> None:
        self.hours = hours
        self._start = start  # in market time
        self._future = future
        self._tick, self._lot = tick, lot
        self._level_lots = _LEVEL_VALUE / float(tick * lot)  # at a price of one tick
        self.past = past
        self._grain = 1  # in ticks
        self._past_trades = len(past.ages)
        self._prices: list[int] = []  # of the trades since the start
        self._volumes, self._values = [0], [0]  # before each of those

    def latest_id(self, now: float) -> int:
        since = self.hours.market_time(now) - self._start - (not self.hours.is_open(now))
        count = max(0, int(since // TRADE_SECONDS) + 1)
        for price, size in islice(self._future, max(0, count - len(self._prices))):
            self._append(price, size)
        return self._past_trades + count - 1

    def steer(self, steering: Steering, seed: str) -> None:
        price = self._ticks(self.latest_id(steering.since))
        self._future = steering.trades(seed, price, float(self._tick * self._lot))

    def reprint(self, price: Decimal, quantity: Decimal) -> None:
        """Make the latest trade one at that price, as a wick of a candle is."""
        for column in (self._prices, self._volumes, self._values):
            column.pop()
        self._append(round(price / self._tick), math.ceil(quantity / self._lot))

    def set_tick(self, tick: Decimal) -> None:
        """From now on every price is a multiple of this larger tick."""
        self._grain = round(tick / self._tick)
        if self._prices:
            self.reprint(self._prices[-1] * self._tick, self._lot)

    def moment_of(self, trade_id: int) -> float:
        """It may be yet to come."""
        return self.hours.moment(self._time_of(trade_id))

    def first_id_from(self, moment: float) -> int:
        since = self.hours.market_time(min(max(moment, 0), _FAR_AHEAD)) - self._start
        if since < 0:
            return self._past_trades - bisect_right(self.past.ages, -since)
        return self._past_trades + min(math.ceil(since / TRADE_SECONDS), len(self._prices))

    def price(self, trade_id: int) -> Decimal:
        return self._ticks(trade_id) * self._tick

    def trade(self, trade_id: int) -> PublicTrade:
        size = self._totals(trade_id, trade_id + 1)[0] * self._lot
        at, price = self.moment_of(trade_id), self.price(trade_id)
        return PublicTrade(trade_id, at, price, size, self._is_sale(trade_id))

    def levels(self, trade_id: int, side: str) -> Iterator[Level]:
        """The bids for "buy" and the asks for "sell", best first."""
        grain = self._grain
        bid = (self._ticks(trade_id) // grain - (not self._is_sale(trade_id))) * grain
        step, salt = max(10 ** max(0, len(str(bid)) - 5), grain), trade_id
        price = bid if side == "buy" else bid + grain
        for _ in range(BOOK_LEVELS):
            if price > 0:
                share = 0.1 + 0.9 * ((price * 2_654_435_761 + salt * 40_503) % 997) / 997
                yield price * self._tick, max(1, int(self._level_lots * share / price)) * self._lot
            price, salt = ((price - 1) // step if side == "buy" else price // step + 1) * step, 0

    def best(self, trade_id: int) -> tuple[Level, Level]:
        return next(self.levels(trade_id, "buy")), next(self.levels(trade_id, "sell"))

    def candle(self, begins: float, ends: float, latest_id: int) -> Candle:
        """One without trades stands at the price before it."""
        first = min(self.first_id_from(begins), latest_id + 1)
        after = min(self.first_id_from(ends), latest_id + 1)
        prices = self._all_ticks(first, after) or [self._ticks(max(first - 1, 0))]
        shown = (each * self._tick for each in (prices[0], max(prices), min(prices), prices[-1]))
        lots, lots_by_ticks = self._totals(first, after)
        volume = _WIDE.multiply(lots, self._lot)
        value = _WIDE.multiply(lots_by_ticks, self._lot * self._tick)
        return Candle(begins, ends, *shown, volume, value, first, after - first)  # type: ignore[call-arg,arg-type]

    def candle_at(self, interval: Interval, moment: float, latest_id: int) -> Candle:
        return self._numbered(interval, interval.number(moment, self.hours.zone), latest_id)

    def candles(
        self, interval: Interval, since: float, until: float, now: float, *, backward: bool = False
    ) -> Iterator[Candle]:
        """Those that begin from `since` to `until`, the unfinished one included."""
        hours, zone, latest_id = self.hours, self.hours.zone, self.latest_id(now)
        since, until = max(since, self.moment_of(0)), min(until, now)
        if since > until:
            return
        first = interval.number(since, zone)
        first += interval.beginning(first, zone) < since
        last = interval.number(until, zone)
        number = last if backward else first
        while first <= number <= last:
            candle = self._numbered(interval, number, latest_id)
            begins = hours.market_time(candle.begins)
            if begins < hours.market_time(min(candle.ends, now + TRADE_SECONDS)):
                yield candle
                number += -1 if backward else 1
            elif backward:  # the market was closed throughout
                number = min(number - 1, interval.number(hours.moment(begins - 1), zone))
            else:
                number = max(number + 1, interval.number(hours.moment(begins), zone))

    def _numbered(self, interval: Interval, number: int, latest_id: int) -> Candle:
        begins, ends = (interval.beginning(number + more, self.hours.zone) for more in (0, 1))
        return self.candle(begins, ends, latest_id)

    def _append(self, price: int, size: int) -> None:
        price = max(price // self._grain, 1) * self._grain
        self._prices.append(price)
        self._volumes.append(self._volumes[-1] + size)
        self._values.append(self._values[-1] + price * size)

    def _time_of(self, trade_id: int) -> int:
        if trade_id < self._past_trades:
            return self._start - self.past.ages[self._past_trades - 1 - trade_id]
        return self._start + (trade_id - self._past_trades) * TRADE_SECONDS

    def _is_sale(self, trade_id: int) -> bool:
        return trade_id > 0 and self._ticks(trade_id) < self._ticks(trade_id - 1)

    def _ticks(self, trade_id: int) -> int:
        if (back := self._past_trades - trade_id) > 0:
            return self.past.reach(back).prices[back - 1]
        return self._prices[-back]

    def _all_ticks(self, first: int, after: int) -> list[int]:
        oldest, newest = (max(self._past_trades - each, 0) for each in (first, after))
        since, until = (max(each - self._past_trades, 0) for each in (first, after))
        return self.past.reach(oldest).prices[newest:oldest][::-1] + self._prices[since:until]

    def _totals(self, first: int, after: int) -> tuple[int, int]:
        """The volume and the value of those trades."""
        (volume, value), (later_volume, later_value) = map(self._since_the_start, (first, after))
        return later_volume - volume, later_value - value

    def _since_the_start(self, trade_id: int) -> tuple[int, int]:
        """The totals up to that trade. They are below zero in the past."""
        if (back := self._past_trades - trade_id) > 0:
            past = self.past.reach(back)
            return -past.volumes[back], -past.values[back]
        return self._volumes[-back], self._values[-back]
