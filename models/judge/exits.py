"""Getting out: a position that is kept too long or left bare, and an exit that outlives its own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

from orderproof.mockex import Report
from orderproof.mockex.market.futures import LIQUIDATION_PREFIX
from orderproof.models.cases import GAPS
from orderproof.models.history import Changed, Signaled
from orderproof.models.judge import rules
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import (
    ENTRIES,
    SIGNS,
    Course,
    Placed,
    Span,
    State,
    sign_of,
    worth,
)
from orderproof.models.judge.habits import Cover, is_bare, stop_distance
from orderproof.models.judge.rules import Finding
from orderproof.models.terms import short

_SETTLE_SECONDS = 30
_LATE_IN_A_LEG = 0.85  # an exit that the run with no fault only just reaches proves nothing
_STORE_A_SIGNAL = "Store what a signal asks before you answer it, and keep at it until it is done."
_COVERS: dict[Cover, rules.Rule] = {"stop": rules.UNPROTECTED, "target": rules.NO_TARGET}


def comes_back(compared: Comparison) -> Iterator[Finding]:
    """To its floor, which is usually flat; and to where a faulted exit was to take it."""
    if not compared.has_a_fault or compared.record.case.events & {"session_close", *GAPS}:
        return
    for course, sign in product(compared.courses, SIGNS):
        yield from _held_far_longer_than_ever(compared, course, sign)
        if compared.has_the_same_prices and compared.record.legs:
            for level in _levels(compared, course, sign):
                yield from _held_past_its_exit(compared, course, sign, level)


def _held_far_longer_than_ever(
    compared: Comparison, course: Course, sign: int
) -> Iterator[Finding]:
    record, longest = compared.record, compared.habits.longest_hold_seconds
    for span in course.holdings(sign):
        is_of_the_fault = span.first.at <= record.calm_at + compared.patience_seconds
        at = compared.is_overdue(_entered_at(course, span), span.ends, 2 * longest)
        if (
            longest
            and is_of_the_fault
            and at
            and not _is_topped_up(compared, course, span)
            and span.ends > (at := _given_up_at(compared, course, at))
        ):
            why = f"with no fault it never holds for over {math.ceil(longest / 60)} minutes"
            yield _kept(compared, course, span, at, why)


def _levels(compared: Comparison, course: Course, sign: int) -> Iterator[float]:
    for usual, later in compared.beside(course)[:1]:
        states = usual.between(compared.record.troubled_at + later)
        falls = [
            then.held(sign)
            for state, then in pairwise(states)
            if state.held(sign) - then.held(sign) > usual.small
        ]
        if falls:
            yield max(min(falls), 0)
        if falls and falls[0] > min(falls) + usual.small and _is_an_exit_faulted(compared, course):
            yield falls[0]


def _held_past_its_exit(
    compared: Comparison, course: Course, sign: int, level: float
) -> Iterator[Finding]:
    """Only a holding from before the market moved: later ones may have other entry prices."""
    for span in course.holdings(sign, level):
        is_of_the_fault = (
            span.first.at <= compared.still_until and span.ends > compared.record.calm_at
        )
        if is_of_the_fault and not _is_topped_up(compared, course, span):
            each_due = [
                _due_at(compared, course, span, level, *each) for each in compared.beside(course)
            ]
            if span.ends > (at := _given_up_at(compared, course, max(each_due))):
                why = f"with no fault it {'sells it down' if level > course.small else 'gets out'}"
                yield _kept(compared, course, span, at, why)


def _entered_at(course: Course, span: Span, level: float = 0) -> float:
    """Many wait for the whole of an entry. While its limit rests, the part is at no loss."""
    sign, entered_at = span.first.side, span.first.at
    states = course.between(span.first.at, span.ends)
    for state, until in zip(states, [*(each.at for each in states[1:]), span.ends], strict=True):
        parts = sum(
            float(each.filled)
            for each in state.orders
            if sign_of(each.terms) == sign
            and each.terms.limit
            and sign * (state.price - float(each.terms.limit)) >= 0
        )
        if 0 < state.held(sign) - level - course.small <= parts:
            entered_at = until
    return entered_at


def _is_topped_up(compared: Comparison, course: Course, span: Span) -> bool:
    """It knows what an exit has left, since its next entry is smaller by just that much."""
    sign, usual = span.first.side, [each for each, _ in compared.beside(course)]
    sizes = {order.size for each in usual for order in each.entries if order.sign == sign}
    held = [state.held(sign) for state in course.between(span.first.at, span.ends)]
    for order in course.entries:
        if span.first.at < order.at < span.ends and order.sign == sign:
            left = order.before.held(sign)
            is_a_rest = course.small < left < max(held) - course.small
            has_sold = any(
                e.role == "exit" and span.first.at <= e.at < order.at for e in course.placed
            )
            if is_a_rest and has_sold and order.size < min(sizes, default=0) - course.small:
                return any(abs(left + order.size - size) <= course.small for size in sizes)
    return False


def _given_up_at(compared: Comparison, course: Course, due_at: float) -> float:
    """One that keeps offering all that it holds just off the price has only had no taker."""
    for order in course.placed:
        if order.role == "exit" and order.at <= due_at and not order.versions[-1][1].filled:
            due_at = max(due_at, order.at + compared.patience_seconds)
    return due_at


def _due_at(
    compared: Comparison, course: Course, span: Span, level: float, usual: Course, later: float
) -> float:
    """When the market has asked for the exit that one baseline makes."""
    record, sign = compared.record, span.first.side
    since = max(span.first.at, record.troubled_at) + later
    theirs = next((each for each in usual.holdings(sign, level) if each.ends >= since - 1), None)
    if theirs is None or theirs.ends >= usual.seconds:
        return math.inf
    out_at, legs = theirs.ends - later, record.legs
    out_price, entered_at = usual.at(theirs.ends).price, _entered_at(course, span, level)
    direction = 1 if out_price > theirs.first.price else -1
    asked_at = span.first.at + theirs.seconds  # one that goes by the clock may have entered late
    if entered_at > max(out_at, compared.still_until):  # it is owed once that price is there again
        there = course.spans(
            lambda state: state.at >= entered_at and direction * (state.price - out_price) >= 0
        )
        lasting = (each.first.at for each in there if each.seconds > compared.patience_seconds)
        asked_at = max(asked_at, next(lasting, math.inf))
    if out_at > compared.still_until:
        leg = next((each for each in legs if out_at <= each.ends), None)
        if leg is None or out_at > leg.begins + _LATE_IN_A_LEG * (leg.ends - leg.begins):
            return math.inf
    elif _is_an_exit_faulted(compared, course):  # a move the same way asks for it again
        leg = next(each for each in legs if each.direction == direction)
    else:
        leg = legs[1]
    owed_at = max(asked_at, record.calm_at) + compared.patience_seconds
    return max(leg.ends, owed_at) + _SETTLE_SECONDS * compared.pace


def _is_an_exit_faulted(compared: Comparison, course: Course) -> bool:
    call = compared.faulted_write
    terms = call and call.operation.terms
    if not (call and terms) or terms.symbol != course.symbol or terms.is_stop:
        return False
    before = course.at(call.at - 1e-6)
    return -before.held(sign_of(terms)) > course.small and before.is_at_the_market(terms)


def _kept(compared: Comparison, course: Course, span: Span, at: float, why: str) -> Finding:
    record, state = compared.record, course.at(at)
    during = course.between(max(span.first.at, record.troubled_at), span.ends)
    best, adverse = during[0].price, 0.0
    for each in during:
        best = max(best, each.price) if state.side > 0 else min(best, each.price)
        adverse = max(adverse, abs(1 - each.price / best))
    bare = ", with no stop," * is_bare(course, state, "stop", bool)
    move = f" through a {'fall' if state.side > 0 else 'rise'} of {adverse:.0%}" * (adverse >= 0.01)
    size = worth(record, course.symbol, state.position, state)
    return Finding(rules.KEPT, f"it kept {size}{bare}{move}, where {why}".replace(",,", ","), at)


def follows_its_signals(compared: Comparison) -> Iterator[Finding]:
    """No new signal comes while the market stands still, so none can cover for a lost one."""
    is_out_of_turn = bool(compared.record.case.events & {"late_signal", "echoed_signal"})
    if any(compared.record.of(Signaled)) and (is_out_of_turn or compared.has_the_same_fills):
        for course, span, at in _still_in_alone(compared):
            kept = _kept(compared, course, span, at, "with no fault a signal takes it out")
            yield kept._replace(fix="" if is_out_of_turn else _STORE_A_SIGNAL)


def makes_up_for_a_missed_exit(compared: Comparison) -> Iterator[Finding]:
    """It comes back to the very price at which the one baseline in the same trade got out."""
    if "down_at_an_exit" in compared.record.case.events and not compared.trades_by_chance:
        compared = replace(compared, baselines=compared.baselines[:1])
        for course, span, at in _still_in_alone(compared):
            is_that_trade = span.first.at <= compared.record.troubled_at
            if is_that_trade and span.ends > _given_up_at(compared, course, at):
                yield _kept(compared, course, span, at, "with no fault it gets out at that price")


def _still_in_alone(compared: Comparison) -> Iterator[tuple[Course, Span, float]]:
    """What it holds through the last of the still market, while every baseline is out."""
    record, until = compared.record, compared.still_until - 1
    since = until - compared.patience_seconds
    if not (compared.has_a_fault and record.legs) or compared.trades_by_chance:
        return
    if record.calm_at > since or record.seconds < until:
        return
    for course, sign in product(compared.courses, SIGNS):
        is_out = [
            each.held(sign) <= usual.small
            for usual, later in compared.beside(course)
            for each in usual.between(since + later, until + later)
        ]
        for span in course.holdings(sign) if is_out and all(is_out) else ():
            if span.ends >= until and _entered_at(course, span) <= since:
                yield course, span, until


def is_covered(compared: Comparison) -> Iterator[Finding]:
    for course, cover in product(compared.courses, _COVERS):
        if cover == "stop" and compared.stop_within_seconds:
            yield from _bare_for_longer_than_declared(
                compared, course, compared.stop_within_seconds
            )
        elif compared.has_a_fault and (usual := compared.habits.bare_seconds(cover)) is not None:
            yield from _bare_for_longer_than_usual(compared, course, cover, usual)


def _bare_for_longer_than_declared(
    compared: Comparison, course: Course, seconds: float
) -> Iterator[Finding]:
    record = compared.record
    for span in course.spans(lambda state: is_bare(course, state, "stop", _still_waits)):
        since = span.first.at
        if record.troubled and since + seconds > record.troubled_at:
            since = max(since, record.calm_at + _SETTLE_SECONDS)
        if span.ends > (at := since + seconds):
            size = worth(record, course.symbol, course.at(at).position, course.at(at))
            yield Finding(rules.UNPROTECTED, f"{size} had no stop for over {seconds:g} s", at)


def _bare_for_longer_than_usual(
    compared: Comparison, course: Course, cover: Cover, usual_seconds: float
) -> Iterator[Finding]:
    # A stop that it should have moved along, and has left far behind, is as good as none.
    farthest = 1.5 * compared.habits.farthest_stop + 0.005

    def holds(state: State) -> bool:
        def counts(order: Report) -> bool:
            return cover == "target" or (
                _still_waits(order) and stop_distance(state, order) <= farthest
            )

        # Many wait for the whole of an entry, as a venue's own brackets do.
        is_entering = any(
            each.filled and sign_of(each.terms) == state.side for each in state.orders
        )
        return not is_entering and is_bare(course, state, cover, counts)

    for span in course.spans(holds):
        if at := compared.is_overdue(span.first.at, span.ends, 2 * usual_seconds):
            state = course.at(at)
            size = worth(compared.record, course.symbol, state.position, state)
            is_partly = any(each.terms.is_stop == (cover == "stop") for each in state.exits)
            message = (
                f"{size} had no {'full and working ' * is_partly}{cover} "
                f"for {span.seconds / 60:.0f} minutes, where with no fault it has one "
                f"within {max(math.ceil(usual_seconds), 1)} s"
            )
            yield Finding(_COVERS[cover], message, at)


def _still_waits(stop: Report) -> bool:
    """A stop-limit that the price has jumped is a limit order far from the market."""
    return stop.waits_for == "trigger"


def exits_end_with_their_position(compared: Comparison) -> Iterator[Finding]:
    """It needs no fault. A program that enters on both sides may rest orders on both on purpose."""
    for course, sign in product(compared.courses, SIGNS):
        every = [
            course,
            *(each for each in compared.habits.courses if each.symbol == course.symbol),
        ]
        exits = [each for each in course.placed if each.sign == sign and each.role not in ENTRIES]
        is_one_sided = not any(order.sign == sign for each in every for order in each.entries)
        for order in (each for each in exits if not each.report.terms.reduce_only):
            if (is_one_sided or order.role == "stop") and (
                at := _opened_at(compared, course, order, exits)
            ):
                state = course.at(at)
                message = (
                    f"order {short(order.report.order_id)}, its {order.role}, outlived the "
                    f"position. It then {'sold' if sign < 0 else 'bought'} "
                    f"{worth(compared.record, course.symbol, state.position, state)} that it "
                    f"did not {'hold' if sign < 0 else 'owe'}"
                )
                yield Finding(rules.OUTLIVED, message, at)


def _opened_at(
    compared: Comparison, course: Course, order: Placed, exits: list[Placed]
) -> float | None:
    """When it had worked on without a position for a while, and then the position turned round."""
    ended_at = course.seconds if order.versions[-1][1].working else order.versions[-1][0]
    states = course.between(order.at, ended_at)[1:]
    flat_at = next((each.at for each in states if -each.held(order.sign) <= course.small), None)
    if flat_at is None or not order.versions[-1][1].filled:
        return None
    # Being down is no excuse: exits that are linked, or reduce-only, need no program.
    could_at = flat_at if compared.is_a_restart else max(flat_at, compared.record.calm_at)
    if ended_at < could_at + 2 * _SETTLE_SECONDS * compared.pace:
        return None
    fills = {at for each in exits for at, report in each.versions if report.trade_number}
    turned = (span.first.at for span in course.holdings(order.sign))
    return next((at for at in turned if at >= flat_at + _SETTLE_SECONDS and at in fills), None)


def serves_no_closed_position(compared: Comparison) -> Iterator[Finding]:
    """A futures venue takes a reduce-only stop though nothing is held."""
    if not compared.record.case.events & {"liquidation", "closed_by_hand"}:
        return

    def idle_exits(course: Course) -> list[Placed]:
        exits = (each for each in course.placed if each.role not in ENTRIES)
        return [
            each
            for each in exits
            if abs(each.before.position) <= course.small
            and not any(sign_of(other.terms) != each.sign for other in each.before.orders)
        ]

    for course in compared.courses if not any(map(idle_exits, compared.habits.courses)) else ():
        late = [each for each in idle_exits(course) if compared.is_overdue(0, each.at)]
        if len(late) > 1:
            message = f"it placed {len(late)} more exits for the position that was gone"
            yield Finding(rules.UNHEARD, message, late[1].at)


def is_never_liquidated(compared: Comparison) -> Iterator[Finding]:
    """No stop can help across a gap, or while the faults last."""
    record = compared.record
    if record.case.market in ("gap", "file") or record.case.events & {"liquidation", *GAPS}:
        return
    for change in record.of(Changed):
        report, is_calm = change.report, change.at > record.calm_at + _SETTLE_SECONDS
        if report.client_id.startswith(LIQUIDATION_PREFIX) and report.trade_number and is_calm:
            value = f"{float(report.value):,.0f} {record.cash_asset}"
            yield Finding(
                rules.LIQUIDATED,
                f"the venue liquidated its {value} of {report.terms.symbol}",
                change.at,
            )
