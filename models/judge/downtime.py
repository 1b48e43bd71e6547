"""What a restart must leave alone: the stop at the venue, and the price at which it gets out."""

from collections.abc import Iterator
from functools import partial

from orderproof.mockex import Report
from orderproof.models.history import Action, Killed, Returned
from orderproof.models.judge import rules
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import Course, State, amount, worth
from orderproof.models.judge.habits import is_bare
from orderproof.models.judge.rules import Finding

_CANCELED = (
    "it canceled its stop as it left",
    "As it shuts down, leave the stop at the venue, or close the position.",
)
_RAN_OUT = (
    "its stop ran out",
    "A day order ends with the session. Send stops as good till canceled.",
)
_STORE_IT = "Store the price at which it is to get out, and never work it out anew at a start."
_ONE_SLOW_POLL_SECONDS = 90
_LEAST_SHIFT = 0.0025  # of the price
_SHARE_OF_ITS_DISTANCE = 0.5  # a stop that is worked out anew from candles may shift a little


def keeps_its_stop_while_down(compared: Comparison) -> Iterator[Finding]:
    record = compared.record
    if not compared.is_a_restart or compared.habits.bare_seconds("stop") is None:
        return
    ends = (each.at for each in record.history if isinstance(each, Killed | Returned))
    down_at = next((at for at in ends if at >= record.troubled_at), record.seconds)
    back_at = next((each.at for each in record.of(Action) if each.at > down_at), record.seconds)
    # A kill may fall between one stop's cancel and the next stop. A polite stop leaves it time.
    told_at = record.troubled_at if record.case.troubles[0].kill == "politely" else down_at
    for course in compared.courses:
        if any(_stop_of(course, each) for each in course.between(told_at, down_at)):
            for span in course.spans(partial(_has_no_stop, course)):
                at = max(span.first.at, down_at) + compared.patience_seconds
                if at < min(span.ends, back_at):
                    size = worth(record, course.symbol, span.first.position, span.first)
                    how, fix = _CANCELED if span.first.at <= down_at else _RAN_OUT
                    message = f"{how}, and {size} had none while it was down"
                    yield Finding(rules.UNPROTECTED, message, at, fix=fix)


def _has_no_stop(course: Course, state: State) -> bool:
    return is_bare(course, state, "stop", bool)


def keeps_its_way_out(compared: Comparison) -> Iterator[Finding]:
    """Beside the one baseline that was in the same trade as the market came to rest."""
    record = compared.record
    is_judged = compared.is_a_restart and compared.has_the_same_fills and record.legs
    if is_judged and not compared.trades_by_chance:
        for course in compared.courses:
            for usual, _ in compared.beside(course)[:1]:
                yield from _loosened(compared, course, usual)
                yield from _left_later(compared, course, usual)


def _loosened(compared: Comparison, course: Course, usual: Course) -> Iterator[Finding]:
    at = compared.record.calm_at + compared.patience_seconds
    before, now = course.at(compared.record.troubled_at + 1), course.at(at)
    old, new, theirs = (
        _stop_of(course, before),
        _stop_of(course, now),
        _stop_of(usual, usual.at(at)),
    )
    is_one_trade = before.cash == now.cash and at <= min(compared.still_until, course.seconds)
    if (
        old
        and new
        and theirs
        and is_one_trade
        and all(_is_looser(now, new, each) for each in (old, theirs))
    ):
        levels = (amount(float(each.terms.trigger)) for each in (old, new))
        size = worth(compared.record, course.symbol, now.position, now)
        message = f"it moved the stop of {size} back from {' to '.join(levels)}"
        yield Finding(rules.UNPROTECTED, message, at, fix=_STORE_IT)


def _left_later(compared: Comparison, course: Course, usual: Course) -> Iterator[Finding]:
    """In the first move, which goes against a position that it held before the restart."""
    leg, since = compared.record.legs[0], compared.record.troubled_at
    ours, theirs = (
        next(
            (span for span in each.holdings(-leg.direction) if span.first.at <= since < span.ends),
            None,
        )
        for each in (course, usual)
    )
    if ours and theirs and leg.begins < theirs.ends:
        at = theirs.ends + _ONE_SLOW_POLL_SECONDS * compared.pace
        if at < min(ours.ends, leg.ends):
            size = worth(compared.record, course.symbol, course.at(at).position, course.at(at))
            price = amount(usual.at(theirs.ends).price)
            message = f"it kept {size} well past {price}, where with no fault it cuts its loss"
            yield Finding(rules.KEPT, message, at, fix=_STORE_IT)


def _stop_of(course: Course, state: State) -> Report | None:
    """The one that the price would reach first."""
    stops = [each for each in state.exits if each.terms.stops_a_loss]
    if abs(state.position) <= course.small:
        return None
    return max(stops, key=lambda each: state.side * each.terms.trigger, default=None)


def _is_looser(state: State, stop: Report, other: Report) -> bool:
    if stop.terms.trail or other.terms.trail:
        return False
    level = float(stop.terms.trigger)
    shift = state.side * (float(other.terms.trigger) - level)
    return shift > max(
        _LEAST_SHIFT * state.price, _SHARE_OF_ITS_DISTANCE * abs(state.price - level)
    )
