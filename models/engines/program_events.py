"""The plan's runs in which no call fails: events, restarts, and trouble on streams and signals."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import product
from operator import itemgetter

from msgspec.structs import replace

from orderproof.mockex import STREAM_FAULTS, Dialect, Instrument, StreamFault, Terms
from orderproof.mockex.market.futures import FuturesExchange
from orderproof.mockex.prices.hours import ALWAYS
from orderproof.models.cases import (
    DOWN_AT_AN_EXIT_SECONDS,
    FILL,
    SIGNAL,
    STREAM,
    Case,
    EventName,
    Trouble,
)
from orderproof.models.engines.call_classes import Classed, where_it_decides
from orderproof.models.faults import unreachable
from orderproof.models.history import Call, Changed, Listened, Signaled
from orderproof.models.judge.course import (
    ENTRIES,
    SIGNS,
    State,
    course_of,
    courses_of,
    left_of,
    sign_of,
)
from orderproof.models.record import Record
from orderproof.models.subjects.program.events import sliver_of, stops_in

# Given a run with no fault, a trouble for it, and whether the price is to fall first.
MakeCase = Callable[[Record, Trouble, bool], Case]

_ORDER_STREAM_FAULTS: list[StreamFault] = [each for each in STREAM_FAULTS if each != "depth_gap"]
_CLOSES = ("exit", "reversal")
_EXITS_FOLLOW_SECONDS, _STILL_HELD_SECONDS = 90, 20


def while_holding(usual: Record, writes: list[Classed]) -> tuple[Trouble, float, str] | None:
    """The first moment at which it holds a position and has placed its exits; when; and in what."""
    for nth, change in enumerate(_fills(usual), 1):
        course = course_of(usual, symbol := change.report.terms.symbol)
        if abs(course.at(change.at).position) > course.small:
            exits = [
                each.call
                for each in writes
                if each.record is usual and each.places and each.role in ("stop", "target")
                if change.at <= each.call.at <= change.at + _EXITS_FOLLOW_SECONDS
            ]
            if exits:
                return Trouble(exits[-1].name, exits[-1].nth), exits[-1].at, symbol
            return Trouble(FILL, nth), change.at, symbol
    return None


def event_cases(
    usual: Record, writes: list[Classed], dialect: Dialect, make: MakeCase, is_virtual: bool
) -> Iterator[Case]:
    for each in {each.role in ENTRIES: each for each in reversed(writes) if each.places}.values():
        terms, at_the_call = each.call.operation.terms, Trouble(each.call.name, each.call.nth)
        assert terms is not None
        yield make(each.record, replace(at_the_call, event="halt"), False)
        sliver = sliver_of(dialect.instruments[terms.symbol], dialect.exchange.price(terms.symbol))
        if 0 < 2 * sliver < terms.quantity and not terms.is_stop:
            yield make(each.record, replace(at_the_call, event="dust"), False)
    for each in {each.role: each for each in reversed(writes) if each.places}.values():
        at_the_call = Trouble(each.call.name, each.call.nth)
        yield make(each.record, replace(at_the_call, event="expiry"), each.role == "stop")
        if each.role in ("stop", "target") and stops_in(each.call):
            yield make(each.record, replace(at_the_call, event="early_gap"), True)
    yield from _on_its_machine(usual, writes, make)
    if (found := while_holding(usual, writes)) is None:
        return
    holding, at, symbol = found
    instrument, course = dialect.instruments[symbol], course_of(usual, symbol)
    lot, tick = (float(each or Decimal(0)) for each in (instrument.lot, instrument.tick))
    is_possible: dict[EventName, bool] = {
        "gap": True,
        "zero_price": True,
        "closed_by_hand": True,
        "liquidation": isinstance(dialect.exchange, FuturesExchange),
        "new_tick": dialect.changes_its_ticks and 10 * tick <= course.at(at).price / 900,
        "new_lot": dialect.changes_its_ticks and 10 * lot <= abs(course.at(at).position) / 10,
        "clock_step": dialect.requests_expire and is_virtual,
    }
    yield from (
        make(usual, replace(holding, event=name), False)
        for name, is_so in is_possible.items()
        if is_so
    )
    if any(each.terms.kind == "limit" for each in course.at(at + 1).exits):
        yield make(usual, replace(holding, event="target_touched"), course.at(at).side > 0)
    if instrument.hours is not ALWAYS and is_virtual:
        overnight = make(usual, replace(holding, event="session_close"), True)
        yield replace(overnight, minutes_to_the_close=math.ceil((at + 10) / 60))
        if any(_could_outlast_the_day(each.terms, instrument) for each in course.at(at + 1).exits):
            down = replace(holding, event="session_close", kill="later", down_seconds=86_400)
            yield make(usual, down, True)
    for nth, change in enumerate(_fills(usual), 1):
        if change.at > at and abs(course.at(change.at).position) <= course.small:
            yield make(usual, Trouble(FILL, nth, event="zero_price"), False)
            break


def _on_its_machine(usual: Record, writes: list[Classed], make: MakeCase) -> Iterator[Case]:
    """Each endpoint may have a client of its own, with a timeout or without."""
    later = (each for each in usual.of(Call) if each.at >= usual.placements[0].at)
    firsts = {each.name: each for each in reversed(list(later))}
    if "SO_RCVTIMEO" not in usual.real_timers:  # such a timeout would never come
        for call in sorted(firsts.values(), key=lambda each: each.index):
            yield make(usual, Trouble(call.name, call.nth, event="stalled_call"), False)
    if usual.rewrites_a_file:
        for each in {each.role in ENTRIES: each for each in reversed(writes)}.values():
            yield make(each.record, Trouble(each.call.name, each.call.nth, event="torn_save"), True)


def _could_outlast_the_day(terms: Terms, instrument: Instrument) -> bool:
    """Where the venue has only day orders, no program could do better."""
    is_offered = (terms.kind, "gtc") in instrument.offers and not terms.quantity % 1
    return terms.is_stop and terms.time_in_force == "day" and is_offered


def restart_cases(
    records: list[Record], writes: list[Classed], make: MakeCase, down_seconds: int
) -> Iterator[Case]:
    """Where a restart can lose the most: far below a trade's best price, and with its stop out."""
    setbacks = (each for record in records for each in _setbacks(record))
    if found := max(setbacks, key=itemgetter(0), default=None):
        _, record, at, side = found
        if call := next((each for each in reversed(list(record.of(Call))) if each.at <= at), None):
            yield make(record, Trouble(call.name, call.nth, kill="later"), side > 0)
    if holding := while_holding(records[0], writes):
        polite = replace(holding[0], kill="politely", down_seconds=down_seconds)
        yield make(records[0], polite, True)
        trouble, at, symbol = holding
        if _could_overshoot(course_of(records[0], symbol).at(at + 1)):
            down = replace(trouble, kill="later", down_seconds=min(2 * down_seconds, 86_400))
            yield from (make(records[0], down, falls_first) for falls_first in (False, True))


def missed_exit_cases(writes: list[Classed], make: MakeCase, pace: int) -> Iterator[Case]:
    """It is killed before it can see the reason to close, once for each side."""
    down_seconds = min(DOWN_AT_AN_EXIT_SECONDS * pace, 86_400)
    closes = (each for each in writes if each.places and each.role in _CLOSES)
    for each in {each.is_a_sale: each for each in sorted(closes, key=_stays_out_seconds)}.values():
        call = where_it_decides(each)
        down = Trouble(call.name, call.nth, kill="before", down_seconds=down_seconds)
        yield make(each.record, replace(down, event="down_at_an_exit"), False)


def _stays_out_seconds(close: Classed) -> float:
    """A missed exit leaves no trace if the next entry follows at once."""
    terms, at = close.call.operation.terms, close.call.at
    assert terms is not None
    course = course_of(close.record, terms.symbol)
    entries = (each.at for each in course.entries if each.at > at and each.sign != sign_of(terms))
    return min(entries, default=course.seconds) - at


def _could_overshoot(state: State) -> bool:
    """Whether one exit could still fill once another has closed the position."""
    sizes = {each.group_number or each.order_id: left_of(each) for each in state.exits}
    are_all_safe = all(each.terms.reduce_only for each in state.exits)
    return not are_all_safe and sum(sizes.values()) > 1.5 * abs(state.position)


def _setbacks(record: Record) -> Iterator[tuple[float, Record, float, int]]:
    """Each is a share of the price, at a moment from which the position is still held a while."""
    for course, sign in product(courses_of(record).values(), SIGNS):
        for span in course.holdings(sign):
            best = span.first.price
            for state in course.between(span.first.at, span.ends - _STILL_HELD_SECONDS)[1:]:
                best = sign * max(sign * best, sign * state.price)
                yield abs(1 - state.price / best), record, state.at, sign


def stream_cases(usual: Record, writes: list[Classed], make: MakeCase) -> Iterator[Case]:
    """They come just as an order fills, the first on each side; and while it holds a position."""
    firsts: dict[str, int] = {}  # by side
    for nth, change in enumerate(_fills(usual), 1):
        firsts.setdefault(change.report.terms.side, nth)
    opened = [each.about for each in usual.of(Listened)]
    for nth in firsts.values():
        yield make(usual, Trouble(FILL, nth, kill="before"), False)
        for fault in _ORDER_STREAM_FAULTS if "orders" in opened else ():
            yield make(usual, Trouble(FILL, nth, stream=fault), False)
    if "prices" in opened and (found := while_holding(usual, writes)):
        for fault in STREAM_FAULTS:
            yield make(usual, replace(found[0], stream=fault, stream_of="prices"), True)
    for about in dict.fromkeys(opened):
        yield make(usual, Trouble(STREAM, opened.index(about) + 1, unreachable), False)


def signal_cases(usual: Record, bodies: Sequence[str], make: MakeCase) -> Iterator[Case]:
    # A program can tell a late signal only by its time. Otherwise the next one must put it right.
    still_after = 1 if all("{time}" in each for each in bodies) else 2
    firsts = [each for each in usual.of(Signaled) if not each.is_again]
    for signal in firsts[: min(len(bodies), 4)]:
        yield make(usual, Trouble(SIGNAL, signal.nth, signal="twice"), False)
        steered = make(usual, Trouble(SIGNAL, signal.nth + still_after), False)
        yield replace(steered, troubles=(Trouble(SIGNAL, signal.nth, signal="late"),))
        if all("{id}" in each or "{time}" in each for each in bodies):  # or it looks like a new one
            steered = make(usual, Trouble(SIGNAL, signal.nth + 1), False)
            yield replace(steered, troubles=(Trouble(SIGNAL, signal.nth, signal="echoed"),))
        yield make(usual, Trouble(SIGNAL, signal.nth, kill="after"), False)
        yield make(usual, Trouble(SIGNAL, signal.nth, kill="before", down_seconds=20), False)


def _fills(record: Record) -> list[Changed]:
    return [each for each in record.of(Changed) if each.report.status == "filled"]
