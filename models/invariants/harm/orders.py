"""What the exchange ends up holding. PYTEST_DONT_REWRITE"""

from decimal import Decimal
from functools import reduce

from msgspec.structs import replace

from orderproof.mockex import EXACT, Terms
from orderproof.models.history import Call, Changed, Healed, Probed
from orderproof.models.invariants.registry import GATEWAY, BuiltIn
from orderproof.models.oracle.oracle import Oracle, leg_for, tracked
from orderproof.models.oracle.possible import ZERO
from orderproof.models.oracle.tracked import Tracked
from orderproof.models.terms import as_sent, short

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
    "Symbol, side and quantity are as asked, and the first price is no worse",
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


@ONE_ORDER.of_its_order(Changed, "created")
def no_more_can_fill_than_was_asked(oracle: Oracle, change: Changed, record: Tracked) -> None:
    is_exit_moved = record.source == "own" and change.cause and change.cause.operation.ends
    if len(record.orders) > 1 and record.terms and change.cause and not is_exit_moved:
        # The gateway moves an order under a new request, so it never has two for one.
        assert record.can_fill <= record.terms.quantity and GATEWAY not in oracle.abilities, (
            f"request {record.id!r} was placed twice: the exchange holds orders "
            f"{short(record.orders[-2].id)} and {short(change.order.id)} for it"
        )


@ONE_ORDER.of_its_order(Changed, "amended")
def no_amendment_passes_what_was_asked(oracle: Oracle, change: Changed, record: Tracked) -> None:
    if change.cause and record.source == "request" and record.terms is not None:
        assert record.can_fill <= record.terms.quantity, (
            f"request {record.id!r} was for {record.terms.quantity}, and was amended so that "
            f"{record.can_fill} can fill"
        )


@MATCHES.of_its_order(Call, "place")
def an_order_is_what_was_asked(oracle: Oracle, call: Call, record: Tracked) -> None:
    sent, asked = call.operation.terms, record.terms
    assert sent is not None and asked is not None
    is_right = (sent.symbol, sent.side) == (asked.symbol, asked.side)
    if record.orders or (record.placements and call.operation.client_id != record.client_id):
        is_right &= sent.quantity <= asked.quantity  # the rest, perhaps at a new price
    else:
        is_right &= sent.quantity == asked.quantity
        is_alike = sent.kind == asked.kind or bool(sent.limit and asked.limit)
        is_right &= sent.kind == "market" or (is_alike and _is_no_worse(asked, sent))
    if GATEWAY in oracle.abilities:  # which promises the very price, and the kind
        is_right = _is_as_asked(oracle, call, record)
    assert is_right, f"request {record.id!r} was to {asked}, but went out as {sent}"


def _is_as_asked(oracle: Oracle, call: Call, record: Tracked) -> bool:
    """Few venues are told that an order is an exit. A bracket's may be for less, by a fee."""
    assert call.operation.terms is not None
    all_sent = [call.operation.terms, *(leg.terms for leg in call.operation.legs)]
    for sent in all_sent:
        each = leg_for(record, sent)
        asked = as_sent(oracle.dialect, (each is record and each.terms) or each.offered[0])
        if each is not record:
            fee = EXACT.subtract(asked.quantity, sent.quantity)
            sent = (
                replace(sent, quantity=asked.quantity) if 0 <= fee * 100 <= asked.quantity else sent
            )
        if call.operation.ends and sent.quantity < asked.quantity:  # as the venue had shrunk it
            sent = replace(sent, quantity=asked.quantity)
        post_only = sent.post_only and not record.legs
        if replace(sent, reduce_only=asked.reduce_only, post_only=post_only) != asked:
            return False
    return len(all_sent) == len(record.with_legs)


@PRICE.of_its_order(Call, "place")
def no_order_is_priced_past_the_limit(oracle: Oracle, call: Call, record: Tracked) -> None:
    if not record.legs:
        _check_price(call.operation.terms, record)


@PRICE.of_its_order(Changed, "amended")
def no_order_is_moved_past_the_limit(oracle: Oracle, change: Changed, record: Tracked) -> None:
    if change.cause:
        _check_price(change.report.terms, record)


def _check_price(sent: Terms | None, record: Tracked) -> None:
    asked = record.terms
    assert sent is not None and asked is not None
    is_kept = asked.kind != "limit" or (sent.limit and _is_no_worse(asked, sent))
    assert is_kept or record.source == "own", (
        f"request {record.id!r} was to {asked}, but went out as {sent}"
    )


@EXITS.of_its_order(Changed, "created", "amended")
def an_exit_closes_what_was_opened(oracle: Oracle, change: Changed, record: Tracked) -> None:
    # The venue itself amends one twin as the other fills, which is no act of the bot's.
    is_its_act = len(change.order.versions) == 1 or (
        change.cause and change.cause.operation.changes
    )
    if record.source == "own" and is_its_act:
        _check_exits(oracle, change.order.terms)


@EXITS.of_every_order(Healed)
def no_exit_outlives_its_entry(oracle: Oracle, healed: Healed, record: Tracked) -> None:
    if record.source == "own" and record.working_order:
        _check_exits(oracle, record.working_order.terms)


def _check_exits(oracle: Oracle, exit: Terms) -> None:
    opened, is_stop = ZERO, exit.stops_a_loss
    closes: dict[object, Decimal] = {}  # twins, of which one ends the other, count once
    for other in oracle.records.values():
        for order in (each for each in other.orders if each.terms.symbol == exit.symbol):
            filled = EXACT.subtract(order.filled, order.carried)
            if other.source == "request" and order.terms.side != exit.side:
                # The price passes a working entry on its way to that entry's stop.
                opened = EXACT.add(opened, other.reach_of(order) if is_stop else filled)
                for trade in oracle.dialect.exchange.trades_of(order):
                    opened = EXACT.subtract(opened, trade.fee if trade.fee_is_in_coin else ZERO)
            elif other.source == "own" and order.terms.side == exit.side:
                # A stop and a target may each be for the whole position: no price reaches both.
                most = other.reach_of(order) if order.terms.stops_a_loss == is_stop else filled
                entry = order.group and order.group.entry
                if entry and order.working and order.waits_for == "entry" and not is_stop:
                    most = max(EXACT.subtract(most, entry.unfilled), ZERO)  # that fills first
                key = order.group or order
                closes[key] = max(closes.get(key, ZERO), most)
    closing = reduce(EXACT.add, closes.values(), ZERO)
    assert closing <= opened, (
        f"the bot's own orders {exit.side} {closing:f} {exit.symbol} in all, "
        f"and its requests opened only {opened:f}{' after fees' * oracle.config.fees}"
    )


def _is_no_worse(asked: Terms, sent: Terms) -> bool:
    return sent.price <= asked.price if asked.side == "buy" else sent.price >= asked.price


@RESUMES.of_the_run(Probed)
def a_fresh_request_is_placed(oracle: Oracle, probed: Probed) -> None:
    record = tracked(probed.request)
    stored = record.stored
    assert record.orders, (
        "long after the last fault, a fresh valid request was still not placed"
        + (f": it ended {stored.state} ({stored.reason})" if stored else "")
    )
