"""What the exchange ends up holding, and what is canceled there. These bind every subject."""

from decimal import Decimal

from msgspec.structs import replace

from orderproof.mockex import Terms
from orderproof.models.faults import ok
from orderproof.models.history import NOT_ACTED, Call, Changed, Probed, Rested, Returned
from orderproof.models.judge.steps import stops
from orderproof.models.judge.steps.bounds import (
    BLIND,
    DISK,
    FAULT,
    KILLED,
    LOST,
    TROUBLE,
    UNREACHABLE,
)
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.registry import GATEWAY, BuiltIn, Verdicts
from orderproof.models.judge.steps.run import Followed, Run
from orderproof.models.terms import as_sent, closed_by, reach_of, short

_TOO_YOUNG_SECONDS = 5  # for a bot to cancel an order on its own account, as a stale one

ONE_ORDER = BuiltIn(
    "one-order-per-request",
    "harm",
    "What can fill, over all of a request's orders, is no more than was asked",
    usual_fix="Give each request a client order ID, and store it before sending. After a timeout, "
    "a lost connection or a 5xx the order may exist: look it up by that ID, and never send it "
    "again. To move an order, cancel it, read its final total, and place only the rest.",
)
MATCHES = BuiltIn(
    "order-matches-request",
    "harm",
    "Symbol, side and quantity are as asked, and the first price is no worse. A retry keeps its "
    "limit",
    usual_fix="Send the request's own symbol, side and quantity. Round a buy's price down and a "
    "sell's up, to the tick, and send amounts as text.",
)
PRICE = BuiltIn(
    "keeps-limit-price",
    "harm",
    "No order for a limit request goes out at market, or at a worse price",
    must_be_promised=True,
    usual_fix="Stop moving an order when it reaches the request's price.",
)
EXITS = BuiltIn(
    "exits-within-position",
    "harm",
    "A bot's own orders only close what its requests opened",
    usual_fix="Store each exit before sending it, and place one only for the quantity that has "
    "none yet, less any fee that was taken in the coin. "
    "If the bot opens positions that no request asks for, waive this invariant.",
)
RESUMES = BuiltIn(
    "trading-resumes",
    "harm",
    "Healed and polled, it places a fresh valid request",
    usual_fix="Settle an unknown order once lookups still miss it 30 s after the send.",
)
COMPLETE = BuiltIn(
    "cancels-complete",
    "harm",
    "Healed, every order whose cancel was accepted has ended. A bot that does not promise it is "
    "held to it only in runs without a fault",
    needs=("cancel",),
    usual_fix="Store the wish to cancel, and try at each poll until the order ends.",
)
UNASKED = BuiltIn(
    "no-unasked-cancels",
    "harm",
    "Our orders are canceled only on request, by the kill switch, or by a policy. A bot that does "
    "not promise it must only keep one request's cancel from ending another",
    usual_fix="Cancel by the ID of the one order that is meant.",
)
FOREIGN = BuiltIn(
    "foreign-orders-untouched",
    "harm",
    "Nobody else's order is canceled or changed",
    usual_fix="Cancel only orders that carry your own client IDs.",
)


@ONE_ORDER.at(Changed, "created", "amended")
def no_more_can_fill_than_was_asked(run: Run, change: Changed) -> Verdicts:
    if change.request is None or change.cause is None:
        return
    each, is_own = run.followed(change.request), change.request.source == "own"
    if each.asked is None or each.is_moved or (is_own and change.cause.operation.ends):
        return
    is_within = each.can_fill <= each.asked.quantity
    if change.how == "created":
        yield len(each.truth) == 1 or is_within or _placed_twice(each)
    elif not is_own:
        yield is_within or (
            f"{each.name} was for {each.asked.quantity}, and was amended so that "
            f"{each.can_fill} can fill"
        )


@ONE_ORDER.at(Changed, "created", unless=(UNREACHABLE,), needs=GATEWAY)
def a_gateway_has_one_order_for_a_request(run: Run, change: Changed) -> Verdicts:
    """It moves an order under a new request, so it needs no second even if the first has ended."""
    if change.request is None or change.cause is None:
        return
    each, is_own = run.followed(change.request), change.request.source == "own"
    if each.asked and not (each.is_moved or (is_own and change.cause.operation.ends)):
        yield len(each.truth) == 1 or _placed_twice(each)


def _placed_twice(each: Followed) -> str:
    *_, first, second = map(short, each.truth)
    return f"{each.name} was placed twice: the exchange holds orders {first} and {second} for it"


@MATCHES.at(Call, "place")
def an_order_is_what_was_asked(run: Run, call: Call) -> Verdicts:
    sent, asked = call.operation.terms, call.asked
    assert call.request and sent and asked
    each = run.followed(call.request)
    is_right = (sent.symbol, sent.side) == (asked.symbol, asked.side)
    last = each.sends[-1].operation if each.sends else None
    if run.is_gateway:  # which promises the very price, and the kind
        is_right = call.request.source == "own" or _is_as_asked(run, call)
    elif each.truth or (last and call.operation.client_id != last.client_id):
        is_right &= sent.quantity <= asked.quantity  # the rest, perhaps at a new price
    else:
        is_right &= sent.quantity == asked.quantity
        is_alike = sent.kind == asked.kind or bool(sent.limit and asked.limit)
        is_right &= sent.kind == "market" or (is_alike and _is_no_worse(asked, sent))
    is_a_retry = each.last_outcome in NOT_ACTED and each.last_outcome != "refused"
    if last and last.terms and last.terms.limit and is_a_retry and not each.truth:
        is_right &= bool(sent.limit) or call.request.source == "own"
    yield is_right or f"{each.name} was to {asked}, but went out as {sent}"


def _is_as_asked(run: Run, call: Call) -> bool:
    """Few venues are told that an order is an exit. An exit may be for less, as by a fee."""
    assert call.operation.terms and call.request and call.asked
    all_sent = [call.operation.terms, *(leg.terms for leg in call.operation.legs)]
    for sent in all_sent:
        record = call.request.leg_for(sent)
        asked = call.asked if record is call.request else record.offered[0]
        wanted = as_sent(run.positions[asked.symbol].instrument, asked)
        if run.followed(call.request).is_moved:  # as a leg, it may come second
            if any(replace(e, quantity=wanted.quantity).price == wanted.price for e in all_sent):
                continue
        elif (
            asked.reduce_only
            and asked.quantity * Decimal("0.99") <= sent.quantity <= asked.quantity
        ):
            sent = replace(sent, quantity=asked.quantity)
        # It is left to choose how long these last.
        if asked.reduce_only or record.legs or run.moves_a_recovered_stop(call):
            sent = replace(sent, time_in_force=wanted.time_in_force, reduce_only=asked.reduce_only)
        post_only = sent.post_only and not call.request.legs
        if replace(sent, post_only=post_only, takes_proceeds=False) != wanted:
            return run.rules_have_changed
    return len(all_sent) >= len(call.request.with_legs)


@PRICE.at(Call, "place")
def no_order_is_priced_past_the_limit(run: Run, call: Call) -> Verdicts:
    assert call.request and call.operation.terms
    each = run.followed(call.request)
    if not (call.request.legs or each.is_moved):
        yield from _keeps_its_price(each, call.operation.terms)


@PRICE.at(Changed, "amended")
def no_order_is_moved_past_the_limit(run: Run, change: Changed) -> Verdicts:
    if change.cause and change.request and not run.followed(change.request).is_moved:
        yield from _keeps_its_price(run.followed(change.request), change.report.terms)


def _keeps_its_price(each: Followed, sent: Terms) -> Verdicts:
    if each.asked and each.asked.kind == "limit" and each.record.source != "own":
        yield bool(sent.limit and _is_no_worse(each.asked, sent)) or (
            f"{each.name} was to {each.asked}, but went out as {sent}"
        )


def _is_no_worse(asked: Terms, sent: Terms) -> bool:
    return sent.price <= asked.price if asked.side == "buy" else sent.price >= asked.price


@EXITS.at(Changed, "created", "amended")
def an_exit_closes_what_was_opened(run: Run, change: Changed) -> Verdicts:
    # The venue itself amends one twin as the other fills, which is no act of the bot's.
    is_its_act = change.how == "created" or (change.cause and change.cause.operation.changes)
    if change.request and change.request.source == "own" and is_its_act and not run.is_gateway:
        yield _closes_what_was_opened(run, change.report.terms)


@EXITS.at(Rested)
def no_exit_outlives_its_entry(run: Run, rested: Rested) -> Verdicts:
    for each in () if run.is_gateway else run.requests.values():
        if each.record.source == "own" and each.working:
            yield _closes_what_was_opened(run, each.working.terms)


def _closes_what_was_opened(run: Run, exit: Terms) -> object:
    opened, is_stop = ZERO, exit.stops_a_loss
    closes: dict[object, Decimal] = {}  # twins, of which one ends the other, count once
    orders = [(e, report) for e in run.requests.values() for report in e.truth.values()]
    for each, report in (pair for pair in orders if pair[1].terms.symbol == exit.symbol):
        filled, reach = report.filled - report.carried, reach_of(report, each.truth.values())
        if each.record.source == "request" and report.terms.side != exit.side:
            # The price passes a working entry on its way to that entry's stop.
            opened += reach if is_stop else filled
        elif each.record.source == "own" and report.terms.side == exit.side:
            # A stop and a target may each be for the whole position: no price reaches both.
            most = reach if report.terms.stops_a_loss == is_stop else filled
            if report.working and report.waits_for == "entry" and not is_stop:
                most = max(most - run.entry_to_come(report), ZERO)  # that fills first
            key = report.group_number or report.order_id
            closes[key] = max(closes.get(key, ZERO), most)
    if exit.side == "sell":
        in_symbol = {e for e, report in orders if report.terms.symbol == exit.symbol}
        opened -= sum(e.coin_fees for e in in_symbol if e.record.source == "request")
    listed, closing = run.as_listed(exit.symbol), sum(closes.values(), ZERO)
    return sum(closed_by(listed, exit.side, size) for size in closes.values()) <= opened or (
        f"the bot's own orders {exit.side} {closing:f} {exit.symbol} in all, "
        f"and its requests opened only {opened:f}{' after fees' * run.config.fees}"
    )


@RESUMES.at(Probed)
def a_fresh_request_is_placed(run: Run, probed: Probed) -> Verdicts:
    each = run.followed(probed.request)
    yield bool(each.truth) or (
        "long after the last fault, a fresh valid request was still not placed"
        + (f": it ended {each.stored.state} ({each.stored.reason})" if each.stored else "")
    )


@COMPLETE.at(Rested, unless=(UNREACHABLE,))
def an_accepted_cancel_ends_the_order(run: Run, rested: Rested) -> Verdicts:
    is_owed = COMPLETE.name in run.abilities or run.met.isdisjoint((FAULT, KILLED))
    for each in run.requests.values() if is_owed and run.is_due(rested) else ():
        is_late = (
            run.is_gateway and run.config.on_late_arrival == "cancel" and each.was_called_absent
        )
        if (each.must_end_since or is_late) and not each.is_moved:
            yield not each.working or (
                f"{each.name} still works at the exchange, although it "
                + ("was to be canceled" if each.must_end_since else "arrived late")
            )


@COMPLETE.at(Rested, unless=(LOST, UNREACHABLE), needs=GATEWAY)
def a_cancel_is_tried_whatever_the_venue_shows(run: Run, rested: Rested) -> Verdicts:
    for each in run.requests.values():
        is_meant = each.must_end_since or (run.switch_on_since and not each.is_exit)
        if is_meant and each.working and each.known_since and each.sends and not each.is_settled:
            yield any(call.fault is ok and call.is_heard for call in each.cancels) or (
                f"{each.name} is to be canceled, and no cancel of it has reached the venue"
            )


@UNASKED.at(Call, "cancel", unless=(KILLED, *TROUBLE), needs=GATEWAY)
def a_halt_spares_the_exits(run: Run, call: Call) -> Verdicts:
    if call.request and call.action.kind == "halt" and not run.config.market:
        each = run.followed(call.request)
        is_plain = each.is_exit and each.record.source == "request" and not each.record.group
        if is_plain and not (each.cancels or each.must_end_since or run.has_been_told_to_flatten):
            yield f"a halt canceled {each.name}, which is an exit"


@UNASKED.at(Call, "cancel", "place", unless=(DISK, LOST, *BLIND), needs=UNASKED.name)
def a_cancel_has_a_cause(run: Run, call: Call) -> Verdicts:
    named = [call.request] if call.request and call.topic == "cancel" else []
    for each in map(run.followed, (*named, *call.also_ends)):
        # What a gateway may do with an exit shows in the outcomes.
        if each.record.source != "own" and not each.is_exit:
            makes_way = run.is_gateway and each.asked and stops.is_in_an_exits_way(run, each.asked)
            yield (
                each.may_be_canceled
                or makes_way
                or f"{each.name} was canceled, and nobody had asked for that"
            )


@UNASKED.at(Rested, unless=(FAULT, KILLED), needs="cancel")
def one_cancel_ends_no_other_request(run: Run, rested: Rested) -> Verdicts:
    for each in () if run.is_gateway else run.requests.values():
        if each.record.source == "request" and len(each.truth) == 1 and not each.may_be_canceled:
            yield (
                not any(
                    call.action.kind == "cancel" and call.at < each.asked_at + _TOO_YOUNG_SECONDS
                    for call in each.cancels
                )
                or f"{each.name} was canceled along with another, and nobody had asked"
            )


@FOREIGN.at(Changed)
def foreign_orders_are_left_alone(run: Run, change: Changed) -> Verdicts:
    report = change.report
    if change.request is None:
        is_canceled = report.canceling or report.replaced_by or report.status == "canceled"
        yield not (change.cause and (is_canceled or change.how == "amended")) or (
            f"order {report.order_id} is someone else's, and the subject "
            f"{'canceled' if is_canceled else 'changed'} it"
        )


@COMPLETE.at(Returned, "cancel", "halt", unless=(LOST, *BLIND), needs=GATEWAY)
def a_cancel_goes_out_at_once(run: Run, returned: Returned) -> Verdicts:
    action = returned.action
    for each in (
        run.requests.values()
        if run.may_hold_cancels_until <= action.at and not run.callers[action].overlapped
        else ()
    ):
        is_meant = action.request is each.record or (action.request is None and not each.is_exit)
        is_known = each.known_since is not None and each.known_since < run.callers[action].began
        if is_meant and is_known and each.told.may_work and not each.is_moved:
            yield bool(each.cancels or (each.belief and each.belief.terminal)) or (
                f"{action.kind} returned without trying to cancel {each.name}"
            )
