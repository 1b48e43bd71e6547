"""Fits the market's moves to one program: to its pace, and to the prices at which it gets out."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from orderproof.models.cases import Moves
from orderproof.models.history import Call
from orderproof.models.judge.course import SIGNS, Course, courses_of
from orderproof.models.record import Record

_PAST_ITS_EXITS, _WIDEST_PERCENT = 1.3, 30
_USUAL_PAUSE_SECONDS, _USUAL_MINUTES, _USUAL_SECONDS_BETWEEN_ORDERS = 75, 30, 240


def moves_for(records: Sequence[Record], call: str, nth: int) -> Moves:
    """The records have no fault, and the first is the usual run."""
    usual = Moves(call, nth)
    courses = [each for record in records for each in courses_of(record).values()]
    resting = [share for each in courses for share in _resting_exits(each)]
    closed = [share for each in courses for share in _closed_trades(each)]

    def percent(sign: int, least: float) -> float:
        """A trade that ends on a signal can end anywhere, so only the nearest end counts."""
        nearest = min((each * sign for each in closed if each * sign > 0), default=0)
        needed = 100 * _PAST_ITS_EXITS * max([nearest, *(each * sign for each in resting)])
        return min(max(least, math.ceil(needed)), _WIDEST_PERCENT)

    up, down = percent(1, usual.up_percent), percent(-1, usual.down_percent)
    return Moves(call, nth, "rise", up, down, _pace(records[0]))


def _resting_exits(course: Course) -> Iterator[float]:
    """How far each is from the price, as a share of it."""
    for each in course.placed:
        terms = each.report.terms
        if each.role in ("stop", "target") and (level := terms.trigger or terms.limit):
            yield float(level) / each.before.price - 1


def _closed_trades(course: Course) -> Iterator[float]:
    for sign in SIGNS:
        for span in course.holdings(sign):
            if span.ends < course.seconds:
                yield course.at(span.ends).price / span.first.price - 1


def _pace(record: Record) -> int:
    """By its pauses between calls; and by those between orders, if its runs were made longer."""
    calls = [each.at for each in record.of(Call) if each.operation.weight]
    pauses = [later - at for at, later in pairwise(calls) if later - at > 2]
    orders = [each.at for each in record.placements]
    between = [later - at for at, later in pairwise(orders) if later - at > 30] or [record.seconds]
    polls = len(calls) > 2 * len(orders) and len(pauses) > 2
    by_calls = median(pauses) / _USUAL_PAUSE_SECONDS if polls else 1
    by_orders = min(
        median(between) / _USUAL_SECONDS_BETWEEN_ORDERS, record.seconds / 60 / _USUAL_MINUTES
    )
    return min(max(math.ceil(min(by_calls, record.seconds / 450)), round(by_orders), 1), 10_000)
