"""Follows how much of each position was given a stop, and says whether that stop is there.

A stop is given when the venue takes a stop exit, and as a bracket's entry fills. It is given up
when a caller cancels it, or when someone ends it at the venue. Nothing else may take it away: not
a move, a halt, a flatten that fails, a lost folder or the night.
"""

from collections.abc import Iterator
from decimal import Decimal
from itertools import chain

from orderproof import mockex
from orderproof.models.history import Action, Changed, Traded, Withdrew
from orderproof.models.judge.steps.position import Position
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.protection import AFTER_FEES
from orderproof.models.judge.steps.run import Followed, Run


def begun(run: Run, action: Action) -> None:
    asked = [each.offered[0] for each in action.places.legs] if action.places else []
    for terms in (each for each in (action.terms, *asked) if each and each.reduce_only):
        position = run.positions[terms.symbol]
        position.ask_for(terms.trigger, None if terms.is_stop else terms.limit)
        position.plain_stops += [terms.trigger] * terms.is_stop
    if action.kind == "cancel_all":
        _give_up(run)
    elif action.kind == "cancel" and action.request is not None:
        withdrew(run, Withdrew(action.at, action.request))
    elif action.kind == "replace" and action.terms and action.terms.is_stop:
        run.positions[action.terms.symbol].give_a_stop(ZERO, action.terms)


def withdrew(run: Run, event: Withdrew) -> None:
    asked = run.followed(event.request).asked
    if (
        event.request.group is not None
        or asked is None
        or asked.is_stop
        or run.followed(event.request).is_moved
    ):
        _give_up(run)


def changed(run: Run, each: Followed, change: Changed) -> None:
    report, asked, record = change.report, each.asked, each.record
    position = run.positions[report.terms.symbol]
    if each.is_forgotten and not each.known_since and report.status == "expired":
        _give_up(run)  # before any journal could learn of it
    is_asked_for = change.how == "created" and record.source == "request" and not record.replaces
    is_first = is_asked_for and report.waits_for != "entry" and len(each.truth) == 1
    if is_first and asked and asked.reduce_only and asked.is_stop and each.gives_a_stop:
        position.give_a_stop(report.terms.quantity, asked)
        moves = (e.offered for e in run.requests.values() if e.record.replaces is record)
        for terms in chain.from_iterable(moves):  # asked for before it had arrived
            position.give_a_stop(ZERO, terms)


def traded(run: Run, event: Traded) -> None:
    """This also moves the position, since a stop is given after a fill and used up before."""
    position = run.positions[event.symbol]
    if event.change is None or (record := event.request) is None:
        position.holds(event.held, event.total)
        return
    report, each = event.change.report, run.followed(record)
    if each.is_exit and (report.terms.is_stop or report.group_number or record.source == "own"):
        position.owed = max(position.owed - each.trades[-1][0], ZERO)
    position.holds(event.held, event.total)
    if record.legs and not each.is_exit and each.gives_a_stop:
        position.give_a_stop(abs(event.quantity), record.legs[0].offered[0])


def folder_lost(run: Run) -> None:
    """A stop that only the journal knew of cannot be asked of a new one."""
    for symbol, position in run.positions.items():
        if position.promise and position.promise.side:
            position.plain_stops += position.promise.stops
            for stop in position.promise.stops:
                terms = mockex.Terms(symbol, position.promise.side, ZERO, stop, "stop")
                position.give_a_stop(position.closable, terms)
        position.owed, position.promise = min(position.owed, _covered(run, symbol, position)), None
    for each in run.requests.values():
        each.gives_a_stop = False


def missing(run: Run, *, counts_jumped: bool = False) -> Iterator[str | None]:
    """For each position that is owed a stop: what it lacks, if anything."""
    for symbol, position in run.positions.items():
        if position.owed:
            covered = _covered(run, symbol, position, counts_jumped)
            bare = max(position.owed * AFTER_FEES - covered, ZERO)
            is_there = position.is_dust(bare, knows_exits=run.venue.knows_exits)
            lack = f"is held at {position.price:f} with a stop on {covered:f}"
            given = f"{position.owed:f} {symbol} was given a stop at {position.stop_price:f}"
            yield None if is_there else f"{given}, and {lack}"


def is_in_an_exits_way(run: Run, terms: mockex.Terms) -> bool:
    """An entry that the venue takes no exit beside, or that would trade the shares of a stop."""
    position = run.positions[terms.symbol]
    has_an_exit = bool(position.levels) or any(
        each.is_exit or any(t.reduce_only for t in each.offered) for each in run.requests.values()
    )
    is_pressed = position.touched_at >= 0 or len(position.levels) > len(position.plain_stops)
    return has_an_exit and (run.venue.dialect.refuses_opposites or is_pressed)


def has_a_filled_twin(run: Run, report: mockex.Report) -> bool:
    """The venue has filled both of two exits, of which one was to end the other."""
    way = report.group_number, report.terms.side
    twins = (each for followed in run.requests.values() for each in followed.truth.values())
    return bool(report.group_number) and any(
        (each.group_number, each.terms.side) == way and each.filled and each is not report
        for each in twins
    )


def all_are_there(run: Run) -> bool:
    return not any(missing(run))


def _covered(run: Run, symbol: str, position: Position, counts_jumped: bool = False) -> Decimal:
    """By stops that the price has not jumped and that are no further off, and by queued closes."""
    total, slack = ZERO, position.instrument.tick or ZERO
    for _, report in run.working(symbol, position.closing_side):
        terms = report.terms
        beyond = (position.stop_price - terms.trigger) * (1 if terms.side == "sell" else -1)
        is_a_stop = terms.is_stop and beyond <= slack
        is_a_stop &= counts_jumped or not position.has_jumped(report)
        if (is_a_stop or terms.kind == "market") and report.waits_for != "predecessor":
            total += terms.quantity - report.filled
    return total


def _give_up(run: Run) -> None:
    for position in run.positions.values():
        position.owed = ZERO
    for each in run.requests.values():
        each.gives_a_stop = False
