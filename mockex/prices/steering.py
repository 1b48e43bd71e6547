"""Takes over every price from one moment on, so that a test can ask for a rise or a fall."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import count
from random import Random
from typing import NamedTuple

from orderproof.mockex.prices.paths import TRADE_SECONDS, Trades, noises, trade_size

_AT_REST = (-1, 0, 1, 0)  # in ticks, so that an order at the best bid or ask still fills


class Steering(NamedTuple):
    """The price goes straight from each turn to the next, and stands still after the last."""

    since: float  # on the venue's clock
    turns: Sequence[tuple[float, float]]  # each in seconds of market time, and as a multiple

    def trades(self, seed: str, price: int, lot_value: float) -> Trades:
        chance, moments = Random(f"{seed}/steered").random, [at for at, _ in self.turns]
        for number, noise in zip(count(), noises(chance)):
            seconds = (number + 1) * TRADE_SECONDS
            after = bisect_right(moments, seconds)
            began, first = self.turns[after - 1]
            ends, last = self.turns[after] if after < len(moments) else (began, first)
            if first == last:
                ticks = round(price * first) + _AT_REST[number % len(_AT_REST)]
            else:
                level = first + (last - first) * (seconds - began) / (ends - began)
                ticks = round(price * (level + noise))
            yield max(2, ticks), trade_size(chance, price * lot_value)
