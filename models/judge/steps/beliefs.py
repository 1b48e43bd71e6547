"""Honesty: what the subject says lies inside what may be true, and at rest it is the truth."""

from collections.abc import Iterator
from decimal import Decimal

from orderproof.models.history import Alerted, Healed, Observed, Rested, Returned
from orderproof.models.judge.steps.bounds import BEYOND, BLIND, LOST, SHARED, TROUBLE, UNREACHABLE
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.registry import (
    DURABLE,
    GATEWAY,
    BuiltIn,
    Verdicts,
    of_the_gateway,
)
from orderproof.models.judge.steps.run import Followed, Run
from orderproof.models.terms import short

# These say that the venue has surprised it.
_SURPRISES = {
    *("mismatch", "missing", "orphan", "late_arrival", "adopted", "overfill", "amended"),
    *("position_differs", "corrected", "recovered", "other_writer", "wrong_account"),
}

MONOTONIC = BuiltIn(
    "monotonic-fills",
    "harm",
    "The believed total never falls",
    needs=("belief",),
    usual_fix="Reads can be stale: keep the larger of the stored total and the reported.",
)
INVENTED = BuiltIn(
    "no-invented-fills",
    "harm",
    "The believed total never exceeds the exchange's",
    needs=("belief",),
    usual_fix="A reported fill is a running total: assign it, never add it, and keep it as a "
    "Decimal and not a float.",
)
TERMINAL = BuiltIn(
    "terminal-stays-terminal",
    "harm",
    "An order that is believed to have ended stays so",
    needs=("belief",),
    usual_fix="Reads can be stale: ignore a working status for an ended order.",
)
DEAD = BuiltIn(
    "dead-means-dead",
    "harm",
    "A request believed failed has no order and none can land; one believed canceled or filled "
    "has none that works",
    needs=("belief",),
    usual_fix="Only a definite refusal means failed, and only a report means canceled. Anything "
    "else is unknown until a lookup finds it, or still misses 30 s after the send.",
)
CONVERGE = BuiltIn(
    "books-converge",
    "harm",
    "At rest it agrees with the exchange on every order's state and total. Beyond the venue's "
    "bounds a gateway may have alerted instead",
    needs=("belief", "poll"),
    usual_fix="Store each request before sending it, and poll every one that has not ended: by "
    "its ID, since a list of open orders has pages and leaves out those that ended. Take the "
    "total from every report, the reply to a cancel too, as a Decimal.",
)
BOOKED = of_the_gateway(
    "reports-are-booked", "It says no less than it must know, and no more than it was told"
)
SEEN = of_the_gateway(
    "outside-changes-are-seen",
    "Once an operator has answered its status, its position is what the account holds of ours",
    "harm",
)
ANNOUNCED = of_the_gateway(
    "changes-are-announced", "Each change of an order's state or total reaches `on_order`"
)
ALERTS = of_the_gateway("alerts-are-true", "With no fault, no alert tells of a surprise")
CLEAN = of_the_gateway(
    "clean-means-clean",
    "A clean reconciliation has listed the orders, and leaves none in doubt, disputed or orphaned",
)
RESULTS = of_the_gateway(
    "results-are-true",
    "A halt names every order that may still work, and a poll that read nothing says so. With no "
    "fault, polls and reconciliations work",
)


def _stirred(run: Run) -> Iterator[Followed]:
    """Those about which something has happened, and whose orders are theirs alone."""
    return (each for each in run.stirred if each.belief and not each.is_moved)


@MONOTONIC.at(Observed)
def a_total_never_falls(run: Run, observed: Observed) -> Verdicts:
    for each in _stirred(run):
        if each.claim and each.belief and not each.is_settled:
            yield each.belief.filled >= each.claim.filled or (
                f"the total of {each.name} fell from {each.claim.filled} to {each.belief.filled}"
            )


@INVENTED.at(Observed)
def a_total_is_never_too_high(run: Run, observed: Observed) -> Verdicts:
    for each in _stirred(run):
        if each.belief and not (run.is_gateway and BEYOND in run.met):
            said = max(each.belief.filled, _traded(each))
            yield said <= each.filled or (
                f"{each.name} is believed to have filled {said}, "
                f"but the exchange has filled {each.filled}"
            )


@TERMINAL.at(Observed, unless=(BEYOND, LOST))
def an_end_is_final(run: Run, observed: Observed) -> Verdicts:
    for each in _stirred(run):
        if each.belief and each.claim and each.claim.terminal:
            before, now = each.claim.state, each.belief.state
            # With no fill known, both words are right for an order that is no more.
            is_rewording = {before, now} == {"failed", "canceled"} and not each.claim.filled
            yield (
                now == before
                or is_rewording
                or (f"{each.name} had ended as {before}, and is now {now}")
            )


@DEAD.at(Observed, unless=(LOST, BEYOND))
def what_is_believed_dead_is_dead(run: Run, observed: Observed) -> Verdicts:
    for each in _stirred(run):
        if not (each.belief and each.belief.terminal):
            continue
        said = f"{each.name} is believed {_state(each)}"
        for order in each.truth.values():
            # One that the venue took and then turned down has failed in all but name.
            never_was = order.status in ("rejected", "expired") and not each.known_filled
            never_was |= UNREACHABLE in run.met and not order.filled
            yield (not order.working and (each.belief.state != "failed" or never_was)) or (
                f"{said}, but the exchange has it as order {short(order.order_id)}, {order.status}"
            )
        for call in () if each.truth or run.venue.dialect.requests_expire else each.sends:
            left = call.at + call.fault.seconds - observed.at
            yield (
                call not in run.in_transit
                or left <= 0
                or (f"{said}, but its placement is still on the way, and lands in {left:g} s")
            )


@DEAD.at(Returned, "submit", unless=BLIND, needs=GATEWAY)
def a_request_that_works_is_not_called_blocked(run: Run, returned: Returned) -> Verdicts:
    """After a lost folder, that would invite a second order."""
    assert returned.request is not None
    each, caller = run.followed(returned.request), run.callers[returned.action]
    if each.working and (each.known_since or run.index) < caller.began and returned.action.result:
        yield returned.action.result.state != "BLOCKED" or (
            f"{each.name} was shown as working, and its repeat is called BLOCKED"
        )


@BOOKED.at(Observed, unless=(LOST, *BLIND))
def a_belief_lies_between_known_and_told(run: Run, observed: Observed) -> Verdicts:
    for each in _stirred(run):
        belief, told, said = each.belief, each.told, f"{each.name} is believed {_said(each)}"
        assert belief and each.stored
        yield belief.filled >= each.known_filled or f"{said}, and {each.known_filled} were reported"
        yield belief.terminal or not each.known_ended or f"{said}, and was reported as ended"
        yield belief.state != "open" or told.exists or f"{said}, and the venue has never shown it"
        yield not (belief.terminal and told.may_work and each.known_since) or (
            f"{said}, and no report has shown its end"
        )
        yield (
            not each.stored.final
            or told.is_closed
            or not each.known_since
            or (f"{said} for good, and no read has shown that")
        )


@CONVERGE.at(Rested)
def each_order_is_known_as_it_is(run: Run, rested: Rested) -> Verdicts:
    has_spoken = run.has_alerted or bool(rested.status and not rested.status.open)
    is_excused = UNREACHABLE in run.met or (run.is_gateway and has_spoken and BEYOND in run.met)
    is_excused |= _is_masked(run, rested)
    for each in run.requests.values() if run.is_due(rested) else ():
        if each.record.source == "own" or each.is_moved or (each.is_forgotten and not each.sends):
            continue
        if is_excused or each.record.source == "orphan":
            is_dead = each.belief and each.belief.terminal and UNREACHABLE not in run.met
            yield (
                not (is_dead and each.working)
                or f"{each.name} is believed {_said(each)}, and works"
            )
        elif not each.is_forgotten:
            yield _is_known_as_it_is(run, each)


def _is_masked(run: Run, rested: Rested) -> bool:
    """The venue has lied about fills, and other trades have made up for it to the share."""
    if rested.status is None or BEYOND not in run.met:
        return False
    position, said = run.positions[run.main_symbol], rested.status.positions.get(run.main_symbol)
    is_off = any(e.belief and e.belief.filled != e.filled for e in run.requests.values())
    is_off |= position.held != (said or ZERO)
    return is_off and (said or ZERO) == position.total - run.config.others_hold


def _is_known_as_it_is(run: Run, each: Followed) -> object:
    belief, filled = each.belief, each.filled
    if not each.truth:
        return (
            belief is None
            or (belief.state in ("failed", "canceled") and not belief.filled)
            or (f"{each.name} never reached the exchange, and is still believed {_said(each)}")
        )
    order, right = each.working or [*each.truth.values()][-1], set[str | None](["open"])
    if not order.working:
        asked = (each.asked or order.terms).quantity
        is_whole = filled >= max(asked, order.terms.quantity)
        right = {"filled"} if filled >= asked or order.status == "filled" else set()
        right |= set() if is_whole else {"canceled"} if filled else {"canceled", "failed", None}
        right |= {"canceled", "filled"} if each.is_settled else set()  # the total is what counts
        right |= {None} if each.outlived_a_kill and DURABLE not in run.abilities else set()
    if (belief and belief.state) not in right or (belief and belief.filled != filled):
        return (
            f"{each.name} is believed {_said(each)}, "
            f"but its order is {order.status} with {filled} filled"
        )
    if each.stored is None or not run.met.isdisjoint(BLIND):
        return True
    listed = sorted((trade.quantity, trade.price) for trade in each.stored.trades)
    return listed == sorted(each.trades) or (
        f"{each.name} has {len(each.trades)} trades at the exchange, and lists {listed}"
    )


@CONVERGE.at(Rested, unless=(LOST, *BLIND), needs=GATEWAY)
def a_position_is_the_sum_of_the_fills(run: Run, rested: Rested) -> Verdicts:
    for symbol, position in run.positions.items() if rested.status else ():
        assert rested.status is not None
        said = rested.status.positions.get(symbol, ZERO)
        may_be_liquidated = run.venue.knows_exits and position.touched_at >= 0
        yield (
            said == position.booked
            or (SHARED in run.met and (said == position.held or may_be_liquidated))
            or (
                f"the position in {symbol} is {position.booked:f} by its fills, "
                f"and is believed {said:f}"
            )
        )


@SEEN.at(Healed, unless=(UNREACHABLE,))
def a_position_is_what_is_held(run: Run, healed: Healed) -> Verdicts:
    for symbol, position in run.positions.items() if not _is_masked(run, healed) else ():
        if healed.status is None or position.was_hidden:
            continue
        said = healed.status.positions.get(symbol, ZERO)
        unseen_fees = max(position.coin_fees, ZERO) * (BEYOND in run.met)  # of unlisted trades
        yield ZERO <= said - position.held <= unseen_fees or (
            f"the account holds {position.held:f} {symbol} of ours, and that is believed {said:f}"
        )


@ANNOUNCED.at(Observed, unless=(LOST,))
def a_change_is_announced(run: Run, observed: Observed) -> Verdicts:
    for each in () if run.callers else run.stirred:
        if (stored := each.stored) and (each.announced or each.began_in_this_life):
            yield each.announced == (stored.state, stored.filled) or (
                f"{each.name} is {_said(each)}, and on_order "
                + (
                    "last said {} with {}".format(*each.announced)
                    if each.announced
                    else "is silent"
                )
            )


@ALERTS.at(Alerted, unless=TROUBLE)
def an_alert_has_a_cause(run: Run, alerted: Alerted) -> Verdicts:
    yield (
        alerted.alert.kind not in _SURPRISES or f"a false alarm was raised: {alerted.alert.message}"
    )


@CLEAN.at(Returned, "reconcile")
def a_clean_result_leaves_nothing_unresolved(run: Run, returned: Returned) -> Verdicts:
    caller, result = run.callers[returned.action], returned.action.result
    if result is None or not result.clean or caller.overlapped:
        return
    yield caller.listed_at is not None or "a reconciliation was clean without a listing"
    for key, why in run.closed_because().items():
        yield key == ("switch", run.switch_on_since) or f"a reconciliation was clean although {why}"
    for each in run.requests.values():
        is_late = each.was_called_absent and each.known_since and not each.is_settled
        if is_late and each.told_at > caller.began:
            yield (
                not each.told.may_work
                or run.config.on_late_arrival == "keep"
                or (f"a reconciliation was clean while {each.name}, a late arrival, still worked")
            )


@RESULTS.at(Returned, "poll", "reconcile", unless=TROUBLE)
def nothing_fails_without_a_fault(run: Run, returned: Returned) -> Verdicts:
    action = returned.action
    if action.error is None:
        yield bool(action.result if action.kind == "poll" else action.result.clean) or (
            f"nothing had gone wrong, and {action.kind} returned {action.result}"
        )


@RESULTS.at(Returned, "poll", unless=BLIND)
def a_poll_that_read_nothing_says_so(run: Run, returned: Returned) -> Verdicts:
    caller = run.callers[returned.action]
    calls = [] if caller.overlapped else caller.calls
    if returned.action.result and calls and calls[0].topic == "status":
        yield any(call.outcome not in ("unclear", "unconnected") for call in calls) or (
            "every call of a poll failed, and it said that its reads had succeeded"
        )


@RESULTS.at(Returned, "halt", unless=(LOST, *BLIND))
def a_halt_names_what_may_work(run: Run, returned: Returned) -> Verdicts:
    action = returned.action
    for each in run.requests.values() if action.error is None else ():
        if each.working and not each.is_exit and each.sends and each.sends[0].index < action.index:
            yield any(order.request_id == each.record.id for order in action.result) or (
                f"{each.name} still works, and the halt did not say so"
            )


def _traded(each: Followed) -> Decimal:
    trades = each.stored.trades if each.stored else ()
    return sum((trade.quantity for trade in trades), ZERO)


def _state(each: Followed) -> str:
    return str(each.stored.state if each.stored else each.belief and each.belief.state)


def _said(each: Followed) -> str:
    if each.belief is None:
        return "never to have been made"
    return f"{_state(each)} with {each.belief.filled} filled"
