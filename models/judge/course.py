"""A program's position and working orders in one symbol, from moment to moment.

Amounts here are floats. Every comparison of them leaves far more room than rounding takes.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property
from heapq import merge
from operator import itemgetter
from statistics import median
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from orderproof.mockex import Report, Terms
from orderproof.mockex.market.accounts import Position
from orderproof.models.history import Call, Changed
from orderproof.models.record import Record

SIGNS = (1, -1)  # long and short; a buy and a sale
Role = Literal["entry", "addition", "reversal", "stop", "target", "part exit", "exit"]
ENTRIES: tuple[Role, ...] = ("entry", "addition", "reversal")
_AT_THE_MARKET = 0.003  # a limit so near the price is meant to trade now
_SMALL_SHARE = 0.1  # of its usual entry


def sign_of(terms: Terms) -> int:
    return 1 if terms.side == "buy" else -1


def left_of(report: Report) -> float:
    return float(report.terms.quantity - report.filled)


class State(NamedTuple):
    at: float
    price: float
    position: float  # apart from what the account began with
    cash: float  # that trading the symbol has brought in
    orders: tuple[Report, ...]  # its own that can fill
    since: float  # when those and the position last changed
    adds: tuple[float, float]  # what its buys could add, and what its sales could

    def held(self, sign: int) -> float:
        return sign * self.position

    def reach(self, sign: int) -> float:
        """How long it is if all its buys fill, or how short if all its sales do."""
        return sign * self.position + self.adds[sign < 0]

    @property
    def side(self) -> int:
        return 1 if self.position > 0 else -1

    @property
    def exits(self) -> list[Report]:
        return [each for each in self.orders if sign_of(each.terms) != self.side]

    def is_at_the_market(self, terms: Terms) -> bool:
        if terms.kind == "market":
            return True
        return sign_of(terms) * (1 - float(terms.limit) / self.price) < _AT_THE_MARKET


class Placed(NamedTuple):
    """One of the program's orders."""

    at: float
    report: Report  # as it began
    role: Role
    before: State
    call: Call | None
    versions: list[tuple[float, Report]]

    @property
    def sign(self) -> int:
        return sign_of(self.report.terms)

    @property
    def size(self) -> float:
        return float(self.report.terms.quantity)

    def as_of(self, moment: float) -> Report:
        return next((each for at, each in reversed(self.versions) if at <= moment), self.report)

    def share_alive(self, moment: float) -> float:
        """How much of it has filled or still can. A reduce-only order can add nothing."""
        report = self.as_of(moment)
        can_fill = report.working and not report.terms.reduce_only and report.waits_for != "entry"
        alive = report.terms.quantity if can_fill else report.filled
        return float(alive) / float(report.terms.quantity) if moment >= self.at else 0


class Span(NamedTuple):
    first: State
    ends: float

    @property
    def seconds(self) -> float:
        return self.ends - self.first.at


class Course:
    def __init__(self, record: Record, symbol: str, changes: list[Changed]) -> None:
        self.symbol, self.seconds = symbol, record.seconds
        self.dust = float(record.dust.get(symbol, 0))
        self.placed: list[Placed] = []
        prices = [each for each in record.prices.get(symbol, ()) if each[0] <= record.seconds]
        state = State(0, prices[0][1] if prices else 1, 0, 0, (), 0, (0, 0))
        self.states = [state]
        held, working, versions = (
            Position(),
            dict[str, Report](),
            dict[str, list[tuple[float, Report]]](),
        )
        linked: dict[int, dict[str, Report]] = defaultdict(dict)  # by group, and by ID
        timed: list[tuple[float, float | Changed]] = [(each.at, each) for each in changes]
        for at, news in merge(prices, timed, key=itemgetter(0)):
            if not isinstance(news, Changed):
                self.states.append(state := state._replace(at=at, price=news))
                continue
            report, is_own = news.report, news.request is not None
            if is_own and report.order_id not in versions:
                versions[report.order_id] = []
                role = role_of(report.terms, state, self.dust, is_a_leg=report.waits_for == "entry")
                self.placed.append(
                    Placed(at, report, role, state, news.cause, versions[report.order_id])
                )
            if is_own:
                versions[report.order_id].append((at, report))
            if report.group_number:
                linked[report.group_number][report.order_id] = report
            working.pop(report.order_id, None)
            if is_own and report.working and report.waits_for not in ("entry", "predecessor"):
                working[report.order_id] = report
            if report.trade_number:
                held = held.after(record.trades[report.trade_number - 1])
            orders = tuple(working.values())
            amounts = float(held.quantity), float(held.cash_flow)
            state = State(at, state.price, *amounts, orders, at, _adds(orders, linked))
            if self.states[-1].since == at and len(self.states) > 1:  # one call, or one trade
                self.states.pop()
            self.states.append(state)
        self._moments = [each.at for each in self.states]

    @cached_property
    def entries(self) -> list[Placed]:
        return [each for each in self.placed if each.role in ENTRIES]

    @cached_property
    def small(self) -> float:
        """A position that counts as nothing: too little to sell, or a trifle beside its entries."""
        sizes = [each.size for each in self.entries]
        return max(self.dust, _SMALL_SHARE * median(sizes) if sizes else 0)

    def at(self, moment: float) -> State:
        return self.states[max(bisect_right(self._moments, moment) - 1, 0)]

    def between(self, since: float, until: float = math.inf) -> list[State]:
        """With the one that holds as that time begins."""
        first, after = (bisect_right(self._moments, each) for each in (since, until))
        return self.states[max(first - 1, 0) : after]

    def spans(self, holds: Callable[[State], bool]) -> Iterator[Span]:
        first = None
        for state in self.states:
            if holds(state):
                first = first or state
            elif first:
                yield Span(first, state.at)
                first = None
        if first:
            yield Span(first, self.seconds)

    def holdings(self, sign: int, above: float = 0) -> Iterator[Span]:
        return self.spans(lambda state: state.held(sign) > above + self.small)


def role_of(terms: Terms, before: State, dust: float, *, is_a_leg: bool = False) -> Role:
    opposite, size = -before.held(sign_of(terms)), float(terms.quantity)
    is_an_exit, small = terms.reduce_only or is_a_leg, max(dust, _SMALL_SHARE * size)
    if not is_an_exit and opposite <= small:
        return "addition" if -opposite > small else "entry"
    if not is_an_exit and size > 1.5 * opposite + dust:
        return "reversal"
    if terms.stops_a_loss:
        return "stop"
    if terms.is_stop or not before.is_at_the_market(terms):
        return "target"
    return "exit" if size >= (1 - _SMALL_SHARE) * opposite else "part exit"


def _adds(orders: tuple[Report, ...], linked: dict[int, dict[str, Report]]) -> tuple[float, float]:
    """Of two exits that end each other, only the larger counts.

    What one has filled comes off the other, however long the venue takes over that.
    """
    largest: dict[tuple[int, object], float] = defaultdict(float)
    for each in (each for each in orders if not each.terms.reduce_only):
        key = sign_of(each.terms), each.group_number or each.order_id
        taken = sum(
            other.filled
            for other in linked.get(each.group_number, {}).values()
            if other.order_id != each.order_id and other.terms.side == each.terms.side
        )
        largest[key] = max(largest[key], left_of(each) - float(taken))
    buys, sales = (sum(size for key, size in largest.items() if key[0] == sign) for sign in SIGNS)
    return buys, sales


_COURSES: WeakKeyDictionary[Record, dict[str, Course]] = WeakKeyDictionary()


def courses_of(record: Record) -> dict[str, Course]:
    """Of a run that has ended, by each symbol in which it placed an order."""
    if record not in _COURSES:
        changes = defaultdict(list)
        for each in record.of(Changed):
            changes[each.report.terms.symbol].append(each)
        every = (Course(record, symbol, some) for symbol, some in changes.items())
        _COURSES[record] = {each.symbol: each for each in every if each.placed}
    return _COURSES[record]


def course_of(record: Record, symbol: str) -> Course:
    return courses_of(record).get(symbol) or Course(record, symbol, [])


def profit_at(record: Record, moment: float) -> float:
    states = (each.at(moment) for each in courses_of(record).values())
    return sum(each.cash + each.position * each.price for each in states)


def amount(quantity: float) -> str:
    return f"{Decimal(f'{quantity:.6g}'):f}"


def worth(record: Record, symbol: str, quantity: float, state: State) -> str:
    """As in "0.02 BTCUSDT (1,200 USDT)"."""
    value = abs(quantity) * state.price
    return f"{amount(abs(quantity))} {symbol} ({value:,.{2 * (value < 100)}f} {record.cash_asset})"
