"""Where prices go: a named shape with seeded noise on it, or the user's candles.

Prices here are whole ticks and sizes are whole lots, so nothing after this needs to round.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import count, islice, repeat
from random import Random

from orderproof.mockex.prices.candle_file import CandleFile

TRADE_SECONDS = 5  # between the public trades of a running market
HISTORY_SESSIONS = 1100
_TRADE_VALUE = 2000  # of an average public trade
_NOISE = 0.0003  # of the price, from one trade to the next
_CLOSEST_PAST_SECONDS = 15
_TRADES_PER_DOUBLING = 4000  # of age; so the last thousand candles of any length have four each

Chance = Callable[[], float]
Trades = Iterator[tuple[int, int]]  # price and size


class Past:
    """The trades before the start, newest first. They are made only as far back as is read."""

    def __init__(self, ages: Sequence[int], trades: Trades) -> None:
        self.ages = ages  # in market seconds before the start
        self.prices: list[int] = []
        self.volumes, self.values = [0], [0]  # of the newest so many trades
        self._trades = trades

    def reach(self, count: int) -> "Past":
        for price, size in islice(self._trades, max(count - len(self.prices), 0)):
            self.prices.append(price)
            self.volumes.append(self.volumes[-1] + size)
            self.values.append(self.values[-1] + price * size)
        return self


def _seconds() -> Iterator[int]:
    return count(0, TRADE_SECONDS)


def _flat(chance: Chance) -> Iterator[float]:
    """Stays within about 0.3% of where it began."""
    return repeat(1.0)


def _trend(chance: Chance) -> Iterator[float]:
    """Climbs 3% in the first hour, and ever more slowly after it."""
    return (1 + 0.03 * math.sqrt(seconds / 3600) for seconds in _seconds())


def _whipsaw(chance: Chance) -> Iterator[float]:
    """Swings to between 1% and 2% below and above where it began, turning every 3 to 8 minutes."""
    level, direction = 1.0, -1
    while True:
        target, steps = 1 + direction * (0.01 + 0.01 * chance()), int(36 + 60 * chance())
        yield from (level + (target - level) * step / steps for step in range(steps))
        level, direction = target, -direction


def _gap(chance: Chance) -> Iterator[float]:
    """Jumps 4% down after 10 minutes, back up after 10 more, and so on."""
    return (1 - 0.04 * (seconds // 600 % 2) for seconds in _seconds())


def _crash(chance: Chance) -> Iterator[float]:
    """Holds for 10 minutes, loses 25% in the next 10, and wins back a third of that in an hour."""
    for seconds in _seconds():
        fall, rebound = (seconds - 600) / 600, (seconds - 1200) / 3600
        yield 1 - 0.25 * min(max(fall, 0), 1) + 0.25 / 3 * min(max(rebound, 0), 1)


def _rally(chance: Chance) -> Iterator[float]:
    """Dips 1% in 4 minutes, climbs to 12% up in the next 14, and gives half of that back in 8."""
    for seconds in _seconds():
        dip, rise, fall = seconds / 240, (seconds - 240) / 840, (seconds - 1080) / 480
        yield 1 - 0.01 * min(dip, 1) + 0.13 * min(max(rise, 0), 1) - 0.06 * min(max(fall, 0), 1)


PATHS = {each.__name__[1:]: each for each in (_flat, _trend, _whipsaw, _gap, _crash, _rally)}


def along(path: str, seed: str, price: int, lot_value: float) -> Trades:
    """`lot_value` is that of one lot at one tick."""
    chance = Random(seed).random
    for noise, level in zip(noises(chance), PATHS[path](chance), strict=True):
        yield max(2, round(price * (level + noise))), trade_size(chance, price * lot_value)


def noises(chance: Chance) -> Iterator[float]:
    """As shares of the price."""
    noise = 0.0
    while True:
        yield noise
        noise = 0.95 * noise + _NOISE * _bell(chance)


def standing_at(price: int, lot_value: float) -> Trades:
    return repeat((price, trade_size(lambda: 0.5, price * lot_value)))


def through(file: CandleFile, rows: range, each: int, tick: float, lot: float) -> Trades:
    """Each candle as so many trades, which go from its open by both extremes to its close."""
    for row in rows:
        first, high, low, last = (max(2, round(column[row] / tick)) for column in file.prices)
        turns = (first, low, high, last) if last >= first else (first, high, low, last)
        at = (0, (each - 1) // 3, 2 * (each - 1) // 3, each - 1)
        lots = (
            file.volumes[row] / lot if file.volumes else each * _TRADE_VALUE / (first * tick * lot)
        )
        for step in range(each):
            leg = (step > at[1]) + (step > at[2])
            rise = (turns[leg + 1] - turns[leg]) * (step - at[leg]) / (at[leg + 1] - at[leg])
            size = round(lots) * (step + 1) // each - round(lots) * step // each
            yield turns[leg] + round(rise), size


@lru_cache(maxsize=256)
def past_of(
    seed: str, price: int, lot_value: float, session_seconds: int, noise: float = _NOISE
) -> Past:
    trades = walk_back(seed, price, lot_value, session_seconds, noise)
    return Past(ages_of_a_walk(session_seconds), trades)


@cache
def ages_of_a_walk(session_seconds: int) -> Sequence[int]:
    """Its trades thin out with age, so years cost little."""
    ages = [_CLOSEST_PAST_SECONDS]
    while (age := ages[-1] + _gap_before(ages[-1])) < HISTORY_SESSIONS * session_seconds:
        ages.append(age)
    return ages


def walk_back(
    seed: str, price: int, lot_value: float, session_seconds: int, noise: float = _NOISE
) -> Trades:
    """A random walk that ends at `price`, newest first."""
    chance, level, gap = Random(f"{seed}/past").random, 0.0, _CLOSEST_PAST_SECONDS
    for age in ages_of_a_walk(session_seconds):
        size = trade_size(chance, price * lot_value) * gap // TRADE_SECONDS
        yield max(2, round(price * math.exp(level))), size
        gap = _gap_before(age)
        level -= level * gap / (100 * session_seconds)
        level += noise * _bell(chance) * math.sqrt(gap / TRADE_SECONDS) / 2


def _gap_before(age: int) -> int:
    return max(_CLOSEST_PAST_SECONDS, age // _TRADES_PER_DOUBLING)


def trade_size(chance: Chance, lot_price: float) -> int:
    return max(1, int(_TRADE_VALUE * 2 * chance() / lot_price))


def _bell(chance: Chance) -> float:
    """With a deviation of 1. Python promises a stable sequence only for random()."""
    return 2 * (chance() + chance() + chance() - 1.5)
