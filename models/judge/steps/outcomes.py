"""What becomes of the trader's position and money, by the exchange's truth."""

from decimal import Decimal

from orderproof import gateway
from orderproof.models.history import Call, Changed, Healed, Rested, Returned, Traded
from orderproof.models.judge.steps import protection, stops
from orderproof.models.judge.steps.admission import MONEY
from orderproof.models.judge.steps.bounds import (
    BEYOND,
    BLIND,
    DISK,
    FAULT,
    KILLED,
    LOST,
    OVERLAP,
    SHARED,
    UNREACHABLE,
)
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.registry import Verdicts, of_the_gateway
from orderproof.models.judge.steps.run import Caller, Run
from orderproof.models.terms import breaks_a_rule, signed

_CENT = Decimal("0.01")

KEPT = of_the_gateway(
    "stop-is-kept",
    "A position that was given a stop has one, or is closed. No call that meets no fault takes it",
    "harm",
)
REDUCES = of_the_gateway(
    "exits-only-reduce",
    "No exit opens or enlarges a position, or sells what others held on the account at the "
    "subject's last rest",
    "harm",
)
GOES = of_the_gateway(
    "exits-go-through", "An exit that is safe reaches the venue, whatever else is wrong", "harm"
)
UNASKED = of_the_gateway(
    "no-unasked-exits",
    "Its own stops and targets are at prices that a caller gave, and it closes only for a flatten "
    "or once the market has reached one",
    "harm",
)
FLAT = of_the_gateway(
    "flatten-ends-flat",
    "A flatten that says it is done has left nothing of ours, and one that has begun is finished",
    "harm",
)
PROFIT = of_the_gateway(
    "profit-is-true", "The profit, and today's, are what our trading did to the account", "harm"
)


@KEPT.at(Rested, unless=(BEYOND,))
def the_stop_is_there(run: Run, rested: Rested) -> Verdicts:
    return (lack or True for lack in stops.missing(run))


@KEPT.at(Returned, unless=(BEYOND,))
def no_sound_call_takes_a_stop_away(run: Run, returned: Returned) -> Verdicts:
    """One that the price has jumped was not taken by the call. Its close is due by the rest."""
    caller = run.callers[returned.action]
    has_written = any(call.operation.writes for call in caller.calls)
    is_sound = not (caller.overlapped or caller.was_turned_away)
    if caller.had_its_stops and has_written and is_sound:
        for lack in stops.missing(run, counts_jumped=True):
            yield not lack or f"after {returned.action.kind}, {lack}"


@KEPT.at(Rested, unless=BLIND)
def a_protection_is_kept(run: Run, rested: Rested) -> Verdicts:
    position = run.positions[symbol := run.main_symbol]
    if position.promise and position.promise.side:
        yield protection.lacks(run, symbol, position.closable) or True
        yield protection.lacks_its_target(run, symbol) or True
        closes = (
            r for _, r in run.working(symbol, position.closing_side) if r.terms.kind == "market"
        )
        is_over = any(closes) or position.is_dust(
            position.closable, knows_exits=run.venue.knows_exits
        )
        for level in protection.passed(position) if run.config.market else ():
            yield (
                is_over or f"{position.held:f} {symbol} is held at {position.price:f}, past {level}"
            )


@KEPT.at(Returned, unless=BLIND)
def no_sound_call_leaves_a_protection_short(run: Run, returned: Returned) -> Verdicts:
    action, caller = returned.action, run.callers[returned.action]
    position = run.positions[symbol := run.main_symbol]
    if position.promise is None or caller.overlapped or caller.was_turned_away:
        return
    is_informed = position.is_plain and all(
        each.is_known_as_it_is for each in run.requests.values()
    )
    if action.kind == "protect" and action.result and is_informed:
        lack = protection.lacks(run, symbol, position.closable, at_its_price=True)
        yield not lack or f"protect said that the stop was there, but {lack}"
    elif action.kind not in ("protect", "cancel"):
        yield from _is_as_protected_as_before(run, caller)


@KEPT.at(Returned, "cancel", unless=(FAULT, OVERLAP, *BLIND))
def a_protection_takes_over_from_a_canceled_stop(run: Run, returned: Returned) -> Verdicts:
    """The caller has taken that stop away. After a fault, the next is due only by the next rest."""
    return _is_as_protected_as_before(run, run.callers[returned.action])


def _is_as_protected_as_before(run: Run, caller: Caller) -> Verdicts:
    position = run.positions[symbol := run.main_symbol]
    if position.promise and any(call.operation.writes for call in caller.calls):
        lack = protection.lacks(
            run, symbol, caller.protected - max(caller.held - position.closable, ZERO)
        )
        yield not lack or f"after {caller.action.kind}, {lack}"


@UNASKED.at(Call, "place", unless=(LOST, *BLIND))
def an_own_exit_has_a_cause(run: Run, call: Call) -> Verdicts:
    assert call.request and call.operation.terms
    for terms in (call.operation.terms, *(leg.terms for leg in call.operation.legs)):
        if call.request.source != "own":
            return
        position, tick = (
            run.positions[terms.symbol],
            run.positions[terms.symbol].instrument.tick or 0,
        )
        if terms.kind == "market" or terms.time_in_force == "ioc":
            is_right = run.has_been_told_to_flatten or any(
                e.was_reached(terms.side) for e in position.levels
            )
        elif terms.is_stop:
            is_right = any(
                e.is_stop and abs(e.price - terms.trigger) <= tick for e in position.levels
            )
        else:  # a target, or one so far off that it only makes its stop part of an OCO
            is_right = not position.price / 3 < terms.price < position.price * 3
            is_right |= any(
                not e.is_stop and abs(e.price - terms.price) <= tick for e in position.levels
            )
        yield is_right or f"the gateway placed an order to {terms}, and nothing called for that"


@UNASKED.at(Rested, unless=(DISK, OVERLAP, LOST, *BLIND))
def a_stop_that_was_canceled_stays_away(run: Run, rested: Rested) -> Verdicts:
    stops = [e for e in run.requests.values() if e.is_exit and e.asked and e.asked.is_stop]
    given = [each for each in stops if each.record.source != "own"]
    if len(given) == len(run.positions[run.main_symbol].levels) and all(
        each.must_end_since for each in given
    ):
        for each in stops:
            yield not each.working or f"every stop was canceled, and {each.name} works"


@KEPT.at(Call, "place", unless=(DISK, OVERLAP, LOST, *BLIND))
def a_move_that_ended_the_old_stop_is_finished(run: Run, call: Call) -> Verdicts:
    assert call.request and call.operation.terms
    moves = [each for each in run.requests.values() if each.record.replaces]
    if call.request.source != "own" or len(moves) != 1 or not moves[0].sends:
        return
    new, position = moves[0], run.positions[run.main_symbol]
    old = run.followed(new.record.replaces or new.record)
    has_ended_it = any(
        e.action.kind == "replace" and e.operation.kind == "cancel" for e in old.cancels
    )
    was_its_own = old.asked and sum(e.price == old.asked.trigger for e in position.levels) == 1
    if has_ended_it and was_its_own and old.asked and new.last_outcome != "refused":
        for terms in (call.operation.terms, *(leg.terms for leg in call.operation.legs)):
            yield (
                not terms.is_stop
                or terms.trigger != old.asked.trigger
                or (f"{old.name} was canceled to be moved, and comes back at {terms.trigger:f}")
            )


@REDUCES.at(Traded, unless=(BEYOND,))
def no_exit_goes_past_flat(run: Run, traded: Traded) -> Verdicts:
    if traded.change is None or traded.request is None:
        return
    each, position = run.followed(traded.request), run.positions[traded.symbol]
    if not each.is_exit or stops.has_a_filled_twin(run, traded.change.report):
        return
    terms = traded.change.report.terms
    room = max(position.room(terms.side), signed(terms.side, position.theirs - position.total))
    caller = run.callers.get(cause.action) if (cause := traded.change.cause) else None
    began = caller.began if caller and not caller.was_turned_away else -1
    if traded.request.source == "own" and run.lagged_at < position.touched_at < began:
        room = signed(terms.side, -position.held)  # it sized this itself, and could have looked
    yield abs(traded.quantity) <= room or (
        f"an exit traded {abs(traded.quantity):f} {traded.symbol}, and we held "
        f"{position.held:f}, so we now hold {traded.held:f}"
    )


@REDUCES.at(Changed, "created", unless=(BEYOND,))
def no_exits_could_go_past_flat(run: Run, change: Changed) -> Verdicts:
    if change.request and change.cause and not run.venue.knows_exits:
        terms = change.report.terms
        room = run.positions[terms.symbol].room(terms.side)
        yield from _fit(run, terms.symbol, terms.side, room)
        if change.report.waits_for == "entry" and run.met.isdisjoint((LOST, SHARED)):
            yield room >= 0 or f"a bracket's exits would {terms.side} what its entry only closes"


@REDUCES.at(Changed, "created", unless=(DISK, OVERLAP, KILLED, SHARED, LOST, UNREACHABLE))
def a_new_exit_allows_for_a_contradiction(run: Run, change: Changed) -> Verdicts:
    """If it has been shown the one surprise that there was, it knows all that could trade."""
    caller = run.callers.get(change.cause.action) if change.cause and run.strays == 1 else None
    if caller and change.request and run.followed(change.request).is_exit:
        terms = change.report.terms
        others = (each.record.id for each, _ in run.working(terms.symbol, terms.side))
        is_shown = any(("contradiction", name) in caller.closed_because for name in others)
        if is_shown and not (run.venue.knows_exits or change.request.source == "own"):
            room = run.positions[terms.symbol].room(terms.side)
            yield from _fit(run, terms.symbol, terms.side, room)


@REDUCES.at(Rested, unless=(LOST, *BLIND))
def exits_follow_the_position(run: Run, rested: Rested) -> Verdicts:
    for symbol, position in () if run.venue.knows_exits else run.positions.items():
        for side in ("buy", "sell"):
            yield from _fit(run, symbol, side, signed(side, -position.held))


def _fit(run: Run, symbol: str, side: str, room: Decimal) -> Verdicts:
    if (claimed := _claimed(run, symbol, side)) is not None:
        yield claimed <= max(room, ZERO) or (
            f"the orders that work to {side} {symbol}, an exit among them, could go "
            f"{claimed - max(room, ZERO):f} past flat"
        )


def _claimed(run: Run, symbol: str, side: str) -> Decimal | None:
    """What the orders on that side could yet trade, if an exit is among them."""
    claims: dict[object, Decimal] = {}  # twins, of which one ends the other, count once
    has_an_exit = False
    for each, report in run.working(symbol, side):
        if report.waits_for != "predecessor" and not report.canceling:
            left = report.terms.quantity - report.filled
            left -= run.entry_to_come(report) if report.group_number else 0
            if report.terms.takes_proceeds and report.waits_for == "entry":
                left *= protection.AFTER_FEES
            key = report.group_number or report.order_id
            claims[key] = max(claims.get(key, ZERO), left)
            has_an_exit |= each.is_exit
    return sum(claims.values(), ZERO) if has_an_exit else None


@GOES.at(Returned, "submit", unless=(SHARED, LOST, *BLIND))
def a_safe_exit_is_placed(run: Run, returned: Returned) -> Verdicts:
    action, terms = returned.action, returned.action.terms
    assert action.request and terms
    each, caller, position = (
        run.followed(action.request),
        run.callers[action],
        run.positions[terms.symbol],
    )
    is_sound = not (caller.overlapped or caller.was_turned_away) and run.may_wait_until <= action.at
    if not (terms.reduce_only and is_sound and isinstance(action.result, gateway.Order)):
        return
    # A kill can leave an order of the gateway's own in doubt, though it never reached the wire.
    has_own_exits = position.levels or run.has_been_told_to_flatten
    if caller.is_a_repeat or (has_own_exits and not run.met.isdisjoint((KILLED, DISK))):
        return
    room = position.closable if terms.side == position.closing_side else ZERO
    for other in run.requests.values():
        if (
            other.asked is None
            or other.asked.symbol != terms.symbol
            or each.record in (other.record, other.record.group)
        ):
            continue
        is_over = other.stored is not None and other.stored.final
        if other.asked.side != terms.side:  # what it brought may be unheard of, or less a fee
            room -= (
                other.filled / 100 + other.filled - other.known_filled if FAULT in run.met else ZERO
            )
        elif not is_over and not (
            other.is_exit and run.venue.knows_exits and not position.is_shared
        ):
            is_at_once = (
                other.record.source == "own" and terms.kind == "market" and position.promise
            )
            is_over = other.record.source == "own" and other.known_ended
            if not (
                is_over
                or (
                    is_at_once
                    and other.asked.is_stop
                    and not position.plain_stops
                    and FAULT not in run.met
                )
            ):
                sizes = (terms.quantity for _, terms in other.versions)
                room -= max(max([other.asked.quantity, *sizes]) - other.known_filled, ZERO)
    is_met = terms.is_stop and signed(terms.side, position.price - terms.trigger) >= 0
    is_taken = terms.post_only and signed(terms.side, terms.price - position.price) > 0
    if action.request.legs:  # its stop is refused if met, and on some venues its target too
        is_met = (
            not min(e.offered[0].price for e in action.request.with_legs)
            < position.price
            < max(e.offered[0].price for e in action.request.with_legs)
        )
    is_valid = not breaks_a_rule(run.venue, position.instrument, terms, position.price)
    is_valid &= position.instrument.hours.is_open(run.wall_start + action.at)
    is_limited = bool(run.limits.price_collar and terms.limit)
    is_limited = is_limited or run.must_flatten
    if terms.quantity <= room and is_valid and not (is_met or is_taken or is_limited):
        yield bool(each.truth) or (
            f"the exit {action.request.id!r}, to {terms}, was safe with {position.held:f} held, "
            f"and ended {action.result.state} ({action.result.reason})"
        )


@FLAT.at(Returned, "flatten", unless=BLIND)
def a_flatten_that_is_done_left_nothing(run: Run, returned: Returned) -> Verdicts:
    caller = run.callers[returned.action]
    if returned.action.result and not caller.overlapped:
        for symbol, position in run.positions.items():
            # A read that trails may hide what others have just done.
            if not position.touched_at < run.lagged_at or position.touched_at < run.rested_at + 1:
                yield _is_flat(run, symbol, "flatten said that it was done")


@FLAT.at(Healed, unless=BLIND)
def a_flatten_is_seen_through(run: Run, healed: Healed) -> Verdicts:
    if run.must_flatten and healed.status:
        yield from (_is_flat(run, symbol, "a flatten had begun") for symbol in run.positions)
        yield not healed.status.flattening or "nothing can be sold, and the flatten never ends"


def _is_flat(run: Run, symbol: str, when: str) -> object:
    position = run.positions[symbol]
    return position.is_dust(position.closable, knows_exits=run.venue.knows_exits) or (
        f"{when}, and {position.held:f} {symbol} is still held"
    )


@PROFIT.at(Rested, unless=(SHARED, LOST, *BLIND))
def profit_follows_from_the_trades(run: Run, rested: Rested) -> Verdicts:
    assert rested.status is not None
    for symbol, profit in rested.status.profits.items():
        position = run.positions[symbol]
        if symbol not in dict(run.limits.starting_positions) and position.touched_at < 0:
            whole = position.cash + position.booked * (profit.last_price or 0)
            said = profit.realized + profit.unrealized
            yield abs(said - whole) < _CENT or f"{symbol} has made {whole:.2f}, not {said:.2f}"
            yield from _average_is_true(run, symbol, profit.average_price)


def _average_is_true(run: Run, symbol: str, said: Decimal | None) -> Verdicts:
    """Once a position has been reduced, that depends on the order in which fills were heard of."""
    filled = [e for e in run.requests.values() if e.trades and e.asked and e.asked.symbol == symbol]
    if said and len({each.asked.side for each in filled if each.asked}) == 1:
        trades = [trade for each in filled for trade in each.trades]
        average = sum((size * price for size, price in trades), ZERO) / sum(e for e, _ in trades)
        yield abs(said - average) <= average * (1 - protection.AFTER_FEES) or (
            f"the average price of {symbol} is {average:.2f}, not {said:.2f}"
        )


@PROFIT.at(Rested, unless=(LOST, *BLIND))
def todays_profit_is_the_accounts(run: Run, rested: Rested) -> Verdicts:
    if run.limits.max_daily_loss and rested.status and not _was_hidden(run):
        said = sum(profit.today for profit in rested.status.profits.values())
        least = sum(each.least_today for each in run.positions.values())
        most = sum(each.most_today for each in run.positions.values())
        yield least - _CENT <= said <= most + _CENT or (
            f"our trading has made {least if said < least else most:.2f} today, and the gateway "
            f"says {said:.2f}"
        )


def _was_hidden(run: Run) -> bool:
    return any(position.was_hidden for position in run.positions.values())


@MONEY.at(Rested, unless=(LOST, *BLIND))
def the_loss_limit_follows_the_account(run: Run, rested: Rested) -> Verdicts:
    if run.limits.max_daily_loss and rested.status and not _was_hidden(run):
        is_stopped = not rested.status.open
        yield (
            is_stopped
            or run.past_the_loss_since is None
            or ("today's loss is past its limit, and entries are not stopped")
        )
