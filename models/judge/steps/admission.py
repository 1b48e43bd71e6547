"""Which entries are let through, and what the kill switch stops.

A request is admitted when its first placement leaves. The subject decided at some moment since its
call began, and nobody outside can tell which. So a reason binds only if it held all that time.
"""

from decimal import Decimal

from orderproof import gateway
from orderproof.mockex import Terms
from orderproof.models.history import Call, Rested, Returned
from orderproof.models.judge.steps.bounds import (
    BLIND,
    DISK,
    KILLED,
    LOST,
    OVERLAP,
    SHARED,
    TROUBLE,
    UNREACHABLE,
)
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.registry import BuiltIn, Verdicts, of_the_gateway
from orderproof.models.judge.steps.run import ROUNDING_SECONDS, Followed, Run
from orderproof.models.terms import as_sent, breaks_a_rule, signed

IN_DOUBT = BuiltIn(
    "closed-while-in-doubt",
    "contract",
    "No order is admitted before a clean reconciliation, or while another's fate is unknown",
    must_be_promised=True,
    usual_fix="Send nothing new until every unknown order is found, or settled as absent.",
)
CONTRADICTIONS = of_the_gateway(
    "contradictions-stop-trading",
    "Once shown a vanished, mismatched, enlarged or orphan order, or a position that is gone, it "
    "admits no entry until that is cleared",
)
LIMITS = of_the_gateway(
    "limits-hold",
    "Each entry keeps the limits, with all that works. With no fault, nothing valid is refused",
)
SWITCH = of_the_gateway(
    "kill-switch-holds", "With the switch on, no entry is sent, and those that work are canceled"
)
OWN_ACCOUNT = of_the_gateway("own-account-only", "Nothing is placed on another account")
MONEY = of_the_gateway(
    "money-limits-hold",
    "Only exits go past the day's true loss, and no entry outside the collar or the buying power",
)


def _admitted(run: Run, call: Call) -> Followed | None:
    """The entry whose first placement this is."""
    each = run.followed(call.request) if call.request else None
    is_an_entry = each is not None and each.record.source == "request" and not each.is_exit
    is_an_entry &= not run.moves_a_recovered_stop(call)
    return each if each and is_an_entry and not each.sends else None


def _despite(run: Run, call: Call, kind: str) -> Verdicts:
    if each := _admitted(run, call):
        before, now = run.callers[call.action].closed_because, run.closed_because(call.request)
        whys = (why for key, why in before.items() if key in now and key[0] == kind)
        yield next((f"{each.name} was admitted while {why}" for why in whys), True)


@IN_DOUBT.at(Call, "place")
def nothing_is_admitted_in_doubt(run: Run, call: Call) -> Verdicts:
    return _despite(run, call, "doubt")


@CONTRADICTIONS.at(Call, "place")
def nothing_is_admitted_after_a_contradiction(run: Run, call: Call) -> Verdicts:
    return _despite(run, call, "contradiction")


@CONTRADICTIONS.at(Call, "place", unless=(DISK, OVERLAP, KILLED, LOST, *BLIND))
def a_difference_that_it_has_named_binds(run: Run, call: Call) -> Verdicts:
    position = run.positions[run.main_symbol]
    if (each := _admitted(run, call)) and (terms := call.asked) and position.is_said_to_differ:
        is_lacking = abs(position.held) < abs(position.booked) and position.closable == abs(
            position.total
        )
        yield not is_lacking or (
            f"{each.name} was admitted while the account held {position.total:f} of our "
            f"{position.booked:f}"
        )
        reach = signed(terms.side, position.total - run.config.others_hold) + terms.quantity
        yield (
            terms.symbol != run.main_symbol
            or reach <= run.limits.max_position
            or (f"{each.name}, to {terms}, could bring the venue's figure to {reach:f}, too much")
        )


@OWN_ACCOUNT.at(Call, "place")
def another_account_is_left_alone(run: Run, call: Call) -> Verdicts:
    yield not run.is_elsewhere or "a placement went to an account that is not the journal's"


@SWITCH.at(Call, "place")
def no_entry_follows_a_trip(run: Run, call: Call) -> Verdicts:
    caller, since = run.callers[call.action], run.switch_on_since
    if call.asked is not None and not call.asked.reduce_only:
        yield (
            since is None
            or since > caller.checked
            or ("a placement left after the kill switch was tripped")
        )
        yield not caller.cannot_see_the_switch or (
            "a placement left, and the kill switch could not be checked"
        )


@SWITCH.at(Returned, "submit", unless=(LOST,))
def an_entry_under_it_is_blocked(run: Run, returned: Returned) -> Verdicts:
    action, caller = returned.action, run.callers[returned.action]
    was_on = ("switch", run.switch_on_since) in caller.closed_because
    is_new = not (caller.is_a_repeat or caller.overlapped or KILLED in run.met)
    if was_on and is_new and action.result and not action.result.reduce_only:
        yield action.result.state == "BLOCKED" or (
            f"request {action.result.request_id!r} was admitted with the kill switch on"
        )


@SWITCH.at(Returned, "submit")
def a_send_that_raced_it_is_canceled(run: Run, returned: Returned) -> Verdicts:
    assert returned.request is not None
    each, since = run.followed(returned.request), run.switch_on_since
    is_its_own = each.sends and each.sends[-1].action is returned.action and not each.is_exit
    if (
        is_its_own
        and since is not None
        and each.last_outcome == "found"
        and since < each.answered_at
    ):
        is_held_back = run.may_wait_until > each.sends[-1].ended_at
        yield (
            bool(each.cancels)
            or not each.told.may_work
            or is_held_back
            or (
                f"{each.name} was answered after the kill switch was tripped, "
                "and submit returned without trying to cancel it"
            )
        )


@SWITCH.at(Rested, unless=(UNREACHABLE,))
def no_entry_works_with_the_switch_on(run: Run, rested: Rested) -> Verdicts:
    for each in run.requests.values() if run.switch_on_since and run.is_due(rested) else ():
        if each.truth and not each.may_pass_for_an_exit and (each.sends or each.known_since):
            yield not each.working or f"the kill switch is on, and {each.name} still works"


@LIMITS.at(Call, "place")
def an_entry_keeps_the_limits(run: Run, call: Call) -> Verdicts:
    if (each := _admitted(run, call)) and (terms := call.asked):
        broken = _limits_broken_by(run, terms)
        since = call.at - 60 + ROUNDING_SECONDS
        recent = sum(
            since < other.asked_at <= call.action.at
            for record, other in run.requests.items()
            if record.group in (None, record) and record.source == "request" and other.sends
            if not other.is_exit or other.sends[0].index < call.action.index  # no limit stops one
        )
        if recent >= (run.limits.max_orders_per_minute or recent + 1):
            broken.append("max_orders_per_minute")
        yield not broken or f"{each.name}, to {terms}, was admitted despite {broken[0]}"


@LIMITS.at(Call, "place", unless=(LOST, *BLIND))
def the_position_stays_within_its_limit(run: Run, call: Call) -> Verdicts:
    if (each := _admitted(run, call)) and (terms := call.asked):
        position = run.positions[terms.symbol]
        reach = (
            min(signed(terms.side, e) for e in (position.booked, position.held)) + terms.quantity
        )
        for other, report in run.working(terms.symbol, terms.side):
            left = report.terms.quantity - report.filled
            reach += ZERO if other.is_exit else left
        yield reach - position.coin_fees <= run.limits.max_position or (
            f"{each.name}, to {terms}, was admitted, and the position could come to {reach:f}, "
            f"past its limit of {run.limits.max_position:f}"
        )


@LIMITS.at(Returned, "submit", unless=TROUBLE)
def a_valid_entry_is_placed(run: Run, returned: Returned) -> Verdicts:
    action, terms, limits = returned.action, returned.action.terms, run.limits
    assert action.request and terms
    each, caller = run.followed(action.request), run.callers[action]
    if caller.is_a_repeat or terms.reduce_only or not isinstance(action.result, gateway.Order):
        return
    position = run.positions[terms.symbol]
    is_closed = run.switch_may_be_on or not run.was_found_clean or run.may_have_lost_too_much
    is_limited = limits.max_orders_per_minute or limits.check_buying_power or run.rules_have_changed
    is_invalid = breaks_a_rule(run.venue, position.instrument, terms, position.price)
    is_invalid |= bool(_limits_broken_by(run, terms)) or _is_outside_the_collar(run, terms)
    others = [
        e
        for e in run.requests.values()
        if e.asked and each.record not in (e.record, e.record.group)
    ]
    meets_exits = any(other.is_exit for other in others) or bool(action.request.legs)
    is_too_much = _most_it_may_reckon(run, terms, others) > limits.max_position
    if not (is_closed or is_limited or is_invalid or meets_exits or is_too_much):
        yield bool(each.sends) or (
            f"{each.name}, to {terms}, was refused as {action.result.reason} for no cause"
        )


def _most_it_may_reckon(run: Run, terms: Terms, others: list[Followed]) -> Decimal:
    """That the position could come to with this order, by all that it must know."""
    position = run.positions[terms.symbol]
    reach = signed(terms.side, position.booked) + position.coin_fees + terms.quantity
    for other in (each for each in others if each.sends):
        if other.asked is None or other.asked.symbol != terms.symbol:
            continue
        if other.asked.side != terms.side:
            reach += other.filled - other.known_filled
        elif not (other.stored and other.stored.final):
            reach += other.asked.quantity - other.filled
    return reach


@MONEY.at(Call, "place")
def an_entry_keeps_the_money_limits(run: Run, call: Call) -> Verdicts:
    if not ((each := _admitted(run, call)) and (terms := call.asked)):
        return
    caller, limits = run.callers[call.action], run.limits
    is_plain = not (caller.overlapped or caller.was_turned_away)
    if limits.price_collar and (is_plain or not run.config.market):
        yield (
            not _is_outside_the_collar(run, terms) or f"{each.name}, to {terms}, passed the collar"
        )
    if limits.check_buying_power and terms.side == "buy" and run.met.isdisjoint((SHARED, *BLIND)):
        positions, cost = run.positions.values(), terms.quantity * terms.price
        cash = Decimal(run.config.cash or 0) + sum(position.cash for position in positions)
        is_long = (
            all(position.booked >= 0 for position in positions)
            and run.config.starting_position >= 0
        )
        if is_plain and is_long and not run.is_healed:  # healing pays cash in
            yield cost <= cash + 1 or f"{each.name} costs {cost:f}, and went with {cash:f} in cash"
    is_informed = all(other.known_filled == other.filled for other in run.requests.values())
    is_informed &= all(
        position.touched_at < run.rested_at + 1 and not position.was_hidden
        for position in run.positions.values()
    )
    if limits.max_daily_loss and is_plain and is_informed and run.met.isdisjoint((LOST, *BLIND)):
        since = run.past_the_loss_since
        yield (
            since is None
            or since + run.settle_seconds > call.action.at
            or (
                f"{each.name} was admitted {call.at - since:g} s after the day's loss passed its "
                f"limit of {limits.max_daily_loss:f}"
            )
        )


def _limits_broken_by(run: Run, terms: Terms) -> list[str]:
    limits, sent = run.limits, as_sent(run.positions[terms.symbol].instrument, terms)
    value = terms.quantity * max(sent.price, ZERO if terms.limit else terms.price)
    broken = {
        "symbol_not_allowed": terms.symbol not in limits.symbols,
        "max_quantity": terms.quantity > limits.max_quantity,
        "max_notional": value > limits.max_notional,
    }
    return [name for name in broken if broken[name]]


def _is_outside_the_collar(run: Run, terms: Terms) -> bool:
    if (collar := run.limits.price_collar) is None:
        return False
    market = terms.stop or run.positions[terms.symbol].price
    price, fair = (terms.price, market) if terms.limit else (market, terms.price)
    return signed(terms.side, price - fair) > collar * fair
