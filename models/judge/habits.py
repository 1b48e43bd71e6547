"""What a program does when nothing goes wrong.

Nobody says what a program means to do. But a correct program forgets a fault: some time after the
faults are over, it is back inside what it does with none. Say that with no fault it never holds
over 0.04 BTC, and always has a stop within 3 s. Those are its habits, and it is held to them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from orderproof.mockex import Report
from orderproof.models.history import Call
from orderproof.models.judge.course import (
    SIGNS,
    Course,
    State,
    amount,
    course_of,
    courses_of,
    left_of,
)
from orderproof.models.record import Record

Cover = Literal["stop", "target"]
Measure = Literal["held", "reach", "steady reach"]
_STEADY_SECONDS = 3  # a new order may overlap the one that it replaces for a moment
_SHARE_OF_THE_RANGE, _SHARE_OF_AN_ENTRY = 0.03, 0.25
_LONGEST_BARE_SECONDS = 300  # beyond which a stop or a target is no habit


class Peak(NamedTuple):
    quantity: float = 0.0
    value: float = 0.0


def measured(state: State, measure: Measure, sign: int) -> float:
    return state.held(sign) if measure == "held" else state.reach(sign)


def is_bare(course: Course, state: State, cover: Cover, counts: Callable[[Report], bool]) -> bool:
    """Whether a part of the position has no such order. One that is being closed needs none."""
    covered = 0.0
    for each in state.exits:
        is_closing = not each.waits_for and state.is_at_the_market(each.terms)
        if is_closing or (each.terms.stops_a_loss == (cover == "stop") and counts(each)):
            covered += math.inf if each.terms.closes_position else left_of(each)
    return abs(state.position) - covered > course.small


def stop_distance(state: State, stop: Report) -> float:
    """As a share of the price. The venue itself keeps a trailing stop near."""
    return 0 if stop.terms.trail else abs(1 - float(stop.terms.trigger) / state.price)


class Habits:
    def __init__(self, records: Sequence[Record], is_random: bool = False) -> None:
        """`is_random`: the same market has given it different orders."""
        self.records, self._is_random = records, is_random
        self.courses = [each for record in records for each in courses_of(record).values()]

    def peak(self, symbol: str, measure: Measure, sign: int) -> Peak:
        """In a symbol that it seldom trades, it may go as far as it does in any."""
        own = [each for each in self._peaks(measure, sign, symbol) if each.quantity > 0]
        most = Peak(*map(max, zip(Peak(), *own, strict=True)))
        if 2 * len(own) < len(self.records):
            anywhere = max((each.value for each in self._peaks(measure, sign)), default=0)
            return Peak(most.quantity, max(most.value, anywhere))
        return most

    def room(self, course: Course, peak: Peak) -> float:
        """How far past a peak is no more than its sizes vary."""
        own = [each for each in self.courses if each.symbol == course.symbol] or [course]
        sizes = [order.size for each in own for order in each.entries] or [0]
        firsts = [order.size for each in own for order in each.entries if order.role == "entry"]
        spread = max(firsts, default=0) - min(firsts, default=0)
        if self._is_random:
            peaks = [max(abs(state.position) for state in each.states) for each in own]
            spread = max(spread, max(peaks) - min(peaks))
        shares = _SHARE_OF_THE_RANGE * peak.quantity, _SHARE_OF_AN_ENTRY * min(sizes)
        return max(course.dust, *shares) + spread

    @cached_property
    def most_symbols(self) -> int:
        counts = (count for each in self.records for _, count in symbols_held(each))
        return max(counts, default=0)

    def bare_seconds(self, cover: Cover) -> float | None:
        """The longest that a position waits for such an order. None: it is no habit."""
        bare = [
            span.seconds
            for each in self.courses
            for span in each.spans(lambda state, of=each: is_bare(of, state, cover, bool))  # type: ignore[misc]
        ]
        has_one = any(order.role == cover for each in self.courses for order in each.placed)
        longest = max(bare, default=0)
        is_usual = has_one and 2 * sum(bare) < sum(self._holds)
        return longest if is_usual and longest <= _LONGEST_BARE_SECONDS * self.pace else None

    @cached_property
    def farthest_stop(self) -> float:
        """Of a program that moves its stop along with the price. Of any other, no end."""
        farthest, has_moved = 0.0, False
        for course in self.courses:
            for state in course.states:
                stops = [
                    each for each in state.exits if each.waits_for and not each.terms.takes_profit
                ]
                if stops and abs(state.position) > course.small:
                    farthest = max(farthest, min(stop_distance(state, each) for each in stops))
            for one, then in pairwise(each for each in course.placed if each.role == "stop"):
                is_one_trade = one.before.cash == then.before.cash
                has_moved |= is_one_trade and one.report.terms.trigger != then.report.terms.trigger
        return farthest if has_moved else math.inf

    @cached_property
    def longest_hold_seconds(self) -> float:
        return max(self._holds, default=0)

    @cached_property
    def pace(self) -> int:
        return max((each.case.moves.pace for each in self.records if each.case.moves), default=1)

    @cached_property
    def longest_pause_seconds(self) -> float:
        """Between two of its looks at its orders."""
        looks = (
            [
                call.at
                for call in each.of(Call)
                if call.operation.kind in ("status", "listing", "trades")
            ]
            for each in self.records
        )
        return max((later - at for some in looks for at, later in pairwise(some)), default=0)

    def in_words(self) -> list[str]:
        held = []
        for symbol in sorted({each.symbol for each in self.courses}):
            for sign, way in zip(SIGNS, ("", "short "), strict=True):
                most = max(each.quantity for each in self._peaks("held", sign, symbol))
                if most > course_of(self.records[0], symbol).small:
                    held.append(f"{way}{amount(most)} {symbol}")
        words = [f"holds at most {', '.join(held[:6])}{'...' * (len(held) > 6)}"] if held else []
        if len({each.symbol for each in self.courses}) > 1:
            words.append(f"is in at most {self.most_symbols} symbols at once")
        for cover in ("stop", "target"):
            if (seconds := self.bare_seconds(cover)) is not None:
                words.append(f"has a {cover} within {max(math.ceil(seconds), 1)} s")
        if self.farthest_stop < math.inf:
            words.append(f"keeps its stop within {self.farthest_stop:.1%} of the price")
        if self.comes_back_to_flat:
            minutes = math.ceil(self.longest_hold_seconds / 60)
            words.append(
                f"comes back to flat, and has held a position for {minutes} minutes at most"
            )
        for margin in {each[2:] for record in self.records for each in record.margins}:
            words.append(f"trades at {margin[0]} times, {'isolated' if margin[1] else 'cross'}")
        return words

    @cached_property
    def comes_back_to_flat(self) -> bool:
        spans = (
            (each, span) for each in self.courses for sign in SIGNS for span in each.holdings(sign)
        )
        return any(span.ends < each.seconds for each, span in spans)

    @cached_property
    def _holds(self) -> list[float]:
        return [
            span.seconds for each in self.courses for sign in SIGNS for span in each.holdings(sign)
        ]

    def _peaks(self, measure: Measure, sign: int, symbol: str | None = None) -> Iterator[Peak]:
        for course in (each for each in self.courses if symbol in (None, each.symbol)):
            states = course.states
            if measure == "steady reach":
                states = [each for each in states if each.at >= each.since + _STEADY_SECONDS]
            sizes = [(measured(each, measure, sign), each.price) for each in states] or [(0, 0)]
            yield Peak(max(size for size, _ in sizes), max(size * price for size, price in sizes))


def symbols_held(record: Record) -> list[tuple[float, int]]:
    """Each moment at which their number changes."""
    steps = sorted(
        step
        for course in courses_of(record).values()
        for sign in SIGNS
        for span in course.holdings(sign)
        for step in ((span.first.at, 1), (span.ends, -1))
    )
    found, count = [], 0
    for at, step in steps:
        found.append((at, count := count + step))
    return found
