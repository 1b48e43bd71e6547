"""Sorts a program's calls by what each does, so that one fault can stand for a whole class.

Two sales on one endpoint can be very different code: one takes half the profit, and the other
follows the cancel of a stop. So a write is classed by its role, and by the write just before it.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from orderproof.models.history import Call
from orderproof.models.judge.course import Role, course_of, courses_of, role_of
from orderproof.models.record import Record, endpoint_of, is_a_write, reads_the_account

_FOLLOWS_SECONDS, _LEADS_SECONDS = 20, 1
_MORE_AT_STAKE = 1.5


class Classed(NamedTuple):
    record: Record
    call: Call
    key: Hashable
    role: Role | None = None  # of the order that it places, cancels or moves
    stake: float = 0.0  # the value held as it is made

    @property
    def is_a_sale(self) -> bool:
        return self.call.operation.terms is not None and self.call.operation.terms.side == "sell"

    @property
    def places(self) -> bool:
        return self.call.operation.kind == "place" and not self.call.about


def classed(record: Record) -> Iterator[Classed]:
    orders = {
        order.report.order_id: order
        for each in courses_of(record).values()
        for order in each.placed
    }
    last: tuple[float, Hashable] = (-_FOLLOWS_SECONDS, None)
    for call in (each for each in record.of(Call) if each.operation.kind != "invalid"):
        named, terms = orders.get(call.about[0]) if call.about else None, call.operation.terms
        role = named and named.role
        if not is_a_write(call):
            has_ended = bool(call.reports) and not call.reports[0].working
            answer = (
                (call.outcome == "missing", has_ended) if call.operation.kind == "status" else None
            )
            yield Classed(record, call, (call.name, endpoint_of(call)[:4], role, answer), role)
            continue
        stake = 0.0
        if terms := terms or (named and named.report.terms):
            course = course_of(record, terms.symbol)
            before = course.at(call.at - 1e-6)
            role, stake = (
                role or role_of(terms, before, course.dust),
                abs(before.position) * before.price,
            )
        does = call.operation.kind, bool(call.about), role, terms and (terms.side, terms.kind)
        after = last[1] if call.at - last[0] < _FOLLOWS_SECONDS else None
        last = call.at, does[:3]
        yield Classed(record, call, (*does, call.operation.link, after), role, stake)


def first_of_each(calls: list[Classed]) -> dict[Hashable, Classed]:
    found: dict[Hashable, Classed] = {}
    for each in calls:
        found.setdefault(each.key, each)
    return found


def with_most_at_stake(writes: list[Classed]) -> list[Classed]:
    """Of each class, where that is far more than at its first."""
    found = []
    for key, first in first_of_each(writes).items():
        most = max((each for each in writes if each.key == key), key=lambda each: each.stake)
        found += [most] * (most.stake > _MORE_AT_STAKE * first.stake and first.stake > 1)
    return found


def leading_to_a_write(calls: list[Classed]) -> list[Classed]:
    """The reads in the second before the first write of each class."""
    found: dict[Hashable, Classed] = {}
    for key, write in first_of_each([each for each in calls if is_a_write(each.call)]).items():
        for read in (each for each in calls if not is_a_write(each.call)):
            if (
                0 <= write.call.at - read.call.at <= _LEADS_SECONDS
                and read.call.index < write.call.index
            ):
                found[read.key, write.role, key[0] if isinstance(key, tuple) else key] = read
    return list(found.values())


def where_it_decides(write: Classed) -> Call:
    """The first of the reads just before that write, and before any cancels that make way."""
    calls = [each for each in write.record.of(Call) if each.index <= write.call.index]
    *others, first = filter(is_a_write, calls)
    while others and others[-1].operation.kind == "cancel":
        if first.at - others[-1].at > _FOLLOWS_SECONDS:
            break
        first = others.pop()
    after = others[-1].index if others else -1
    return next(e for e in calls if e.index > after and e.at >= first.at - _LEADS_SECONDS)


def is_public(call: Call) -> bool:
    """It reads prices, rules or the time, which say nothing of the program's orders."""
    is_a_read = call.operation.kind == "info" and not call.operation.writes
    return is_a_read and not reads_the_account(call)
