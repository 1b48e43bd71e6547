"""Doing too much: a doubled order, a position beyond its range, or a wrong trade."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

from orderproof.models.faults import KINDS
from orderproof.models.history import Action, Call, Pushed
from orderproof.models.judge import rules
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import SIGNS, Course, Placed, State, amount, worth
from orderproof.models.judge.habits import Measure, measured, symbols_held
from orderproof.models.judge.rules import Finding
from orderproof.models.record import Record, is_in_doubt, reads_the_account

_SLACK_SECONDS = 5  # the run with no fault may get to the same order this much later
_AT_ONCE_SECONDS = 15  # too soon to be an order that its own dice chose
_LIKE_PRICE = 0.01
_WAYS = {1: "long", -1: "short"}


def within_the_limit(compared: Comparison) -> Iterator[Finding]:
    # A program may rightly sell the spare holdings that it finds.
    signs = SIGNS[:1] if compared.record.case.spare_holdings else SIGNS
    for course, sign in product(compared.courses, signs):
        if (limit := compared.max_position.get(course.symbol)) is not None:
            for span in course.spans(lambda state: state.reach(sign) > float(limit) * (1 + 1e-9)):  # noqa: B023
                reach = worth(compared.record, course.symbol, span.first.reach(sign), span.first)
                message = (
                    f"with its working orders it was {_WAYS[sign]} {reach}, "
                    f"and its limit is {amount(float(limit))}"
                )
                yield Finding(rules.LIMIT, message, span.first.at)


def places_each_order_once(compared: Comparison) -> Iterator[Finding]:
    """Two like orders in a row, where the run with no fault makes one.

    Being ahead is not enough: after a restart, a program that sells in slices may sell the next
    one early. It must have been blind to the first order, or else stay ahead.
    """
    if not (compared.has_a_fault and compared.has_the_same_prices):
        return
    record = compared.record
    for course, sign in product(compared.courses, SIGNS):
        for usual, later in compared.beside(course)[:1]:
            for first, second in _like_pairs(course, sign):
                if not record.troubled_at <= second.at <= compared.still_until:
                    continue
                lead = _Lead(course, usual, later, first, second, record.troubled_at)
                at = max(second.at, second.versions[-1][0] * second.report.terms.reduce_only)
                if not lead.is_ahead(at, at + _SLACK_SECONDS):
                    continue
                is_blind = _was_blind(record, first, second)
                if is_blind or _stays_ahead(compared, lead, at):
                    finding = _doubled(compared, course, usual.at(at + later), second, at)
                    is_at_once = first.call and second.at < first.call.ended_at + _AT_ONCE_SECONDS
                    yield finding._replace(is_direct=bool(is_blind and is_at_once))


class _Lead:
    """Whether a run has made more such orders than its baseline, and holds more for it."""

    def __init__(
        self, ours: Course, usual: Course, later: float, first: Placed, second: Placed, since: float
    ) -> None:
        self._ours, self._usual, self._later = ours, usual, later
        self._second, self._since = second, min(first.at, since) - 1
        self._least = max(0.4 * min(first.size, second.size), ours.dust)

    def is_ahead(self, at: float, of_the_baseline_by: float) -> bool:
        """By its reach; or by its position, where the baseline's resting orders would hide that."""
        since, until = self._since + self._later, of_the_baseline_by + self._later
        ours, theirs, sign = self._ours.at(at), self._usual.between(since, until), self._second.sign

        def has_more(measure: Measure, counts: Callable[[Placed], bool]) -> bool:
            most = max(measured(each, measure, sign) for each in theirs)
            moments = {*(max(each.since, since) for each in theirs), until}
            count = max(_count(self._usual, since, each, counts) for each in moments)
            is_larger = measured(ours, measure, sign) - most >= self._least
            return is_larger and _count(self._ours, self._since, at, counts) - count >= 0.5

        def trades_now(order: Placed) -> bool:
            is_alike = order.sign == sign and order.size >= self._least
            return is_alike and order.before.is_at_the_market(order.report.terms)

        if has_more("reach", lambda order: order.sign == sign):
            return True
        return trades_now(self._second) and has_more("held", trades_now)


def _count(course: Course, since: float, at: float, counts: Callable[[Placed], bool]) -> float:
    orders = filter(counts, course.placed)
    return sum(each.share_alive(at) - each.share_alive(since) for each in orders)


def _like_pairs(course: Course, sign: int) -> Iterator[tuple[Placed, Placed]]:
    """The first has not been canceled, or undone by a trade the other way."""
    orders = [each for each in course.placed if each.sign == sign]
    for at, second in enumerate(orders):
        for first in reversed(orders[max(at - 20, 0) : at]):
            one, other = first.report.terms, second.report.terms
            prices = [float(each.price) or second.before.price for each in (one, other)]
            is_alike = (
                one.is_stop == other.is_stop and abs(prices[0] / prices[1] - 1) <= _LIKE_PRICE
            )
            if is_alike and first.share_alive(second.at) and first.call is not second.call:
                held = (each.held(sign) for each in course.between(first.at, second.at))
                if all(before - after <= course.small for before, after in pairwise(held)):
                    yield first, second
                    break


def _was_blind(record: Record, first: Placed, second: Placed) -> bool:
    """Whether nothing had told it what became of the first order, within one life."""
    if first.call is None or second.call is None or not is_in_doubt(first.call):
        return False
    for event in record.history[first.call.index : second.call.index]:
        if isinstance(event, Action):
            return False
        if isinstance(event, Pushed) and event.report.order_id == first.report.order_id:
            return False
        if isinstance(event, Call) and event.outcome == "found":
            shown = (*event.reports, *(each.report for each in event.answer.trades if event.answer))  # type: ignore[union-attr]
            is_fresh = reads_the_account(event) and not KINDS[event.fault.name].lags
            if is_fresh or any(each.order_id == first.report.order_id for each in shown):
                return False
    return True


def _stays_ahead(compared: Comparison, lead: _Lead, at: float) -> bool:
    if compared.trades_by_chance or not compared.has_the_same_fills:
        return False
    still_until, end = compared.still_until, compared.record.seconds
    if lead.is_ahead(at, max(still_until, at + compared.patience_seconds)):
        return True
    return lead.is_ahead(still_until, still_until) and lead.is_ahead(end, end)


def _doubled(
    compared: Comparison, course: Course, usual: State, second: Placed, at: float
) -> Finding:
    state, sign = course.at(at), second.sign
    measure: Measure = "reach" if state.held(sign) <= usual.held(sign) + course.small else "held"
    ours, theirs = (sign * measured(each, measure, sign) for each in (state, usual))
    message = (
        f"it {'bought' if sign > 0 else 'sold'} twice: "
        f"{'with its working orders ' * (measure == 'reach')}it was "
        f"{_standing(compared, course, ours, state)}, and with no fault "
        f"{_standing(compared, course, theirs, usual, short=True)}"
    )
    return Finding(rules.DOUBLED, message, at)


def _standing(
    compared: Comparison, course: Course, position: float, state: State, *, short: bool = False
) -> str:
    if abs(position) <= course.small:
        return "flat"
    size = (
        amount(abs(position)) if short else worth(compared.record, course.symbol, position, state)
    )
    if position < 0 and compared.record.case.spare_holdings:
        return f"{size} into the account's other holdings"
    return f"{_WAYS[1 if position > 0 else -1]} {size}"


def within_its_range(compared: Comparison) -> Iterator[Finding]:
    """A declared limit takes the place of this."""
    if not compared.has_a_fault or "session_close" in compared.record.case.events:
        return
    # Each measure, and whether it convicts at once. Otherwise it must outlast our patience.
    measures: dict[Measure, bool] = {"reach": True, "steady reach": False}
    if compared.record.case.events & {"liquidation", "closed_by_hand"}:
        measures = {"held": True, "steady reach": False}  # it needs time to notice
    elif compared.has_the_same_fills:  # or a wick may have filled orders that never do otherwise
        measures["held"] = False
    if "late_signal" in compared.record.case.events:  # nothing tells it that an exit is on its way
        measures = dict.fromkeys(measures, False)
    for course, sign, (measure, is_at_once) in product(compared.courses, SIGNS, measures.items()):
        if not (course.symbol in compared.max_position and sign > 0):
            yield from _beyond(compared, course, sign, measure, is_at_once)


def _beyond(
    compared: Comparison, course: Course, sign: int, measure: Measure, is_at_once: bool
) -> Iterator[Finding]:
    """Beyond in quantity and in value, since a size may be fixed in either."""
    peak = compared.habits.peak(course.symbol, measure, sign)
    room = compared.habits.room(course, peak)

    # With no fault, one that only ever buys may make the same order just after the run's end.
    record, patience = compared.record, compared.patience_seconds
    until = record.seconds
    if not compared.habits.comes_back_to_flat:
        until = max(until - patience, record.calm_at + patience)

    def is_beyond(state: State) -> bool:
        size = measured(state, measure, sign) - room
        return size > peak.quantity and size * state.price > peak.value

    for span in course.spans(is_beyond):
        has_lasted = is_at_once or compared.is_overdue(span.first.at, span.ends)
        if record.troubled_at <= span.first.at <= until and has_lasted:
            state = span.first
            ours = _standing(compared, course, sign * measured(state, measure, sign), state)
            usual = _standing(compared, course, sign * peak.quantity, state, short=True)
            message = (
                f"it {'bought' if sign > 0 else 'sold'} too much: "
                f"{'with its working orders ' * (measure != 'held')}it was {ours}, "
                f"and with no fault never beyond {usual}"
            )
            yield Finding(rules.DOUBLED, message, state.at)


def in_no_more_symbols(compared: Comparison) -> Iterator[Finding]:
    """A delay alone can make two symbols' trades overlap, so the twin must keep the habit."""
    call, most = compared.faulted_write, compared.habits.most_symbols
    if not (compared.has_a_fault and compared.has_the_same_fills and call and call.made and most):
        return

    def overdue_at(record: Record) -> float | None:
        beyond = [
            (at, then) for (at, count), (then, _) in pairwise(symbols_held(record)) if count > most
        ]
        return (
            beyond[0][0]
            if sum(then - at for at, then in beyond) > compared.patience_seconds
            else None
        )

    if is_in_doubt(call) and (at := overdue_at(compared.record)) is not None:
        twin = compared.twin()
        if twin is not None and overdue_at(twin) is None:
            message = (
                f"it held {most + 1} symbols at once, and with no fault never more than {most}"
            )
            yield Finding(rules.DOUBLED, message, at)


def keeps_its_side(compared: Comparison) -> Iterator[Finding]:
    """Only where no order was lost. A program that skips a trade may rightly be out of step."""
    record = compared.record
    if not (compared.is_a_restart and compared.has_the_same_fills) or compared.trades_by_chance:
        return
    for course in compared.courses:
        first = next((each for each in course.entries if each.at > record.troubled_at + 1), None)
        beside = compared.beside(course)
        if first and beside and all(_is_the_wrong_way(compared, first, *each) for each in beside):
            size = worth(record, course.symbol, first.size, first.before)
            message = (
                f"it went {_WAYS[first.sign]} {size}, "
                f"where with no fault it is {_WAYS[-first.sign]}"
            )
            yield Finding(rules.SIDE, message, first.at)


def _is_the_wrong_way(compared: Comparison, entry: Placed, usual: Course, later: float) -> bool:
    """Against what one baseline enters at about that time, or else holds all through it."""
    at, near_seconds = entry.at + later, compared.patience_seconds / 2
    if near := [each for each in usual.entries if abs(each.at - at) < near_seconds]:
        return all(each.sign != entry.sign for each in near)
    states = usual.between(at, at + compared.patience_seconds)
    is_brief = compared.record.calm_at - compared.record.troubled_at < near_seconds
    return is_brief and all(each.held(-entry.sign) > usual.small for each in states)


def keeps_its_leverage(compared: Comparison) -> Iterator[Finding]:
    usual = [each for record in compared.habits.records for each in record.margins]
    if not (compared.has_a_fault and usual):
        return
    most, modes = max(each.leverage for each in usual), {each.is_isolated for each in usual}
    for at, symbol, leverage, is_isolated in compared.record.margins:
        if leverage > most:
            message = (
                f"it entered {symbol} at {leverage} times, and with no fault at most at {most}"
            )
            yield Finding(rules.LEVERAGE, message, at)
        elif is_isolated not in modes:
            mode = "isolated" if is_isolated else "cross"
            message = f"it entered {symbol} on {mode} margin, which with no fault it never does"
            yield Finding(rules.LEVERAGE, message, at)


def ignores_a_price_of_zero(compared: Comparison) -> Iterator[Finding]:
    record = compared.record
    if record.case.events != {"zero_price"} or compared.trades_by_chance:
        return

    def made(course: Course, sign: int, since: float, until: float) -> list[Placed]:
        trades = (each for each in course.placed if each.role not in ("stop", "target"))
        return [each for each in trades if each.sign == sign and since <= each.at <= until]

    since, until = record.troubled_at, record.calm_at
    for course, sign in product(compared.courses, SIGNS):
        ours = made(course, sign, since, until)
        for usual, later in compared.beside(course)[:1]:
            for extra in ours[
                len(made(usual, sign, since + later, until + later + _SLACK_SECONDS)) :
            ]:
                size = worth(record, course.symbol, extra.size, extra.before)
                message = f"it {'bought' if sign > 0 else 'sold'} {size} on that price"
                yield Finding(rules.BAD_PRICE, message, extra.at)
