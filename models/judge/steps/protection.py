"""Follows what `protect` has promised, and says whether the venue shows it.

It binds from the moment that the gateway has surely taken it on, until the position is gone with no
entry at work. While a change of it may or may not have been journaled, either stop will do.
"""

from collections.abc import Iterator
from decimal import Decimal

from orderproof.models.history import Action
from orderproof.models.judge.steps.position import Position, Promise
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.run import Caller, Run
from orderproof.models.terms import signed

AFTER_FEES = Decimal("0.99")  # which may come out of the coin, or be allowed for


def begun(run: Run, action: Action) -> None:
    position = run.positions[run.main_symbol]
    if action.protection is not None:
        stop, target = action.protection
        position.ask_for(stop, target)
        if stop is None or not position.promise:
            position.promise = None
        else:
            position.promise.stops.add(stop)
            position.promise.target = None
    elif action.kind == "cancel_all" or (action.kind == "flatten" and not position.closable):
        position.promise = None


def taken_on(run: Run, caller: Caller, *, has_returned: bool = False) -> None:
    """Its caller has made a call, or has returned."""
    position, (stop, target) = (
        run.positions[run.main_symbol],
        caller.action.protection or (None, None),
    )
    if stop is None or caller.has_promised or caller.disk_failed or caller.overlapped:
        return
    # A gateway that has yet to hear of a close takes the promise to be for the closed position.
    unheard = [each for each in run.requests.values() if each.known_filled < each.filled]
    could_ask = (
        has_returned and not caller.was_turned_away and run.may_wait_until <= caller.action.at
    )
    is_unheard = any(not could_ask if each.is_exit else not position.closable for each in unheard)
    # One that was still open as the call began may have been closed by it.
    caller.has_promised = not is_unheard or position.closable > 0
    if is_unheard or not position.is_plain or run.must_flatten:
        position.promise = None
    else:
        position.promise = Promise({stop}, target)
        follow(run, run.main_symbol)


def follow(run: Run, symbol: str) -> None:
    """After any change to the position, or to the orders that work."""
    position = run.positions[symbol]
    if (promise := position.promise) is None:
        return
    is_flat = position.is_dust(position.closable, knows_exits=run.venue.knows_exits)
    if promise.side is None:
        promise.side = None if is_flat else position.closing_side
    elif not is_flat and position.closing_side != promise.side:
        position.promise = None
    elif is_flat:
        entries = run.working(symbol, "buy" if promise.side == "sell" else "sell")
        if not any(entries) or not position.is_plain:
            position.promise = None


def covered(
    run: Run, symbol: str, *, by_entries_too: bool = True, at_its_price: bool = False
) -> Decimal:
    """By its stops, by any that a caller placed, and by whatever else is to close the position."""
    position, total = run.positions[symbol], ZERO
    if (promise := position.promise) is None or promise.side is None:
        return ZERO
    prices = [*promise.stops, *(() if at_its_price else position.plain_stops)]
    furthest = (min if promise.side == "sell" else max)(prices)
    for each, report in run.working(symbol, promise.side):
        terms = report.terms
        is_near = signed(terms.side, terms.trigger - furthest) <= (position.instrument.tick or 0)
        is_a_stop = terms.is_stop and is_near and not position.has_jumped(report)
        is_a_stop &= not (at_its_price and report.waits_for == "entry")
        if (
            is_a_stop
            or terms.kind == "market"
            or (by_entries_too and (each.is_forgotten or not each.is_exit))
        ) and not report.replaced_by:
            total += terms.quantity - report.filled
    return min(total, position.closable)


def lacks(run: Run, symbol: str, wanted: Decimal, *, at_its_price: bool = False) -> str | None:
    position, has = run.positions[symbol], covered(run, symbol, at_its_price=at_its_price)
    if position.promise is None or position.promise.side is None:
        return None
    bare = max(min(wanted, position.closable) * AFTER_FEES - has, ZERO)
    if position.is_dust(bare, knows_exits=run.venue.knows_exits):
        return None
    return (
        f"{symbol} is protected at {min(position.promise.stops):f}, and {position.held:f} is held "
        f"at {position.price:f} with a stop on {has:f}"
    )


def lacks_its_target(run: Run, symbol: str) -> str | None:
    """Where exits cannot go past flat it rests at the venue, to work while the program is down."""
    position = run.positions[symbol]
    promise = position.promise
    if not (promise and promise.side and promise.target and run.venue.knows_exits):
        return None
    working = [report.terms for _, report in run.working(symbol, promise.side)]
    if position.is_shared or not position.closable or any(not terms.is_stop for terms in working):
        return None
    return f"{position.held:f} {symbol} has a target at {promise.target:f}, and no order for it"


def passed(position: Position) -> Iterator[str]:
    """Each of its prices that the market is past."""
    promise, price = position.promise, position.price
    if promise is None or promise.side is None:
        return
    if all(signed(promise.side, price - stop) > 0 for stop in promise.stops):
        yield f"its stop at {min(promise.stops):f}"
    if promise.target and signed(promise.side, price - promise.target) < 0:
        yield f"its target at {promise.target:f}"
