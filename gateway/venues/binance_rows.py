"""The rows that Binance Spot answers with, and what each means alone.

USD-M has the same statuses, errors, trades and prices.
"""

from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from orderproof.gateway.ports import HttpReply
from orderproof.gateway.values.amounts import parse_total
from orderproof.gateway.values.order import Report, Trade
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import (
    UNREADABLE,
    Answer,
    Id,
    Outcome,
    optional_amount,
    unreadable_order,
)

ROWS_PER_PAGE = 1000
# By body code, and never under a 5xx.
EVERY_CALL = {-1021: Outcome.EXPIRED}
LOOKUP = EVERY_CALL | {-2013: Outcome.MISSING}
# Every other status is live.
ENDED = {
    "FILLED": (State.FILLED, None),
    "CANCELED": (State.CANCELED, "canceled"),
    "EXPIRED": (State.CANCELED, "expired"),
    "EXPIRED_IN_MATCH": (State.CANCELED, "expired"),
    "REJECTED": (State.REJECTED, "rejected"),
}
TYPES = {
    "limit": "LIMIT",
    "market": "MARKET",
    "stop": "STOP_LOSS",
    "stop_limit": "STOP_LOSS_LIMIT",
    "post_only": "LIMIT_MAKER",
}
_FILTERS = (-1013, -1111, -4003, -4004, -4005, -4013, -4014, -4023, -4164)
_AVERAGING = Context(prec=20)

Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Side = Literal["BUY", "SELL"]


class Names(Struct):
    symbol: str
    orderId: Number
    clientOrderId: Id


class Order(Names):
    side: Side
    status: str
    executedQty: str
    cummulativeQuoteQty: str
    price: str
    origQty: str | None = None  # which an exit may lack while it waits for its entry
    stopPrice: str | None = None
    origClientOrderId: str | None = None  # a cancel puts its own ID in clientOrderId
    time: Number | None = None
    updateTime: Number | None = None
    type: str | None = None
    timeInForce: str | None = None
    orderListId: int | None = None


_EVENT_NAMES = dict(zip(Order.__struct_fields__, "sicSXzZpqPCOTofg", strict=True))


class Push(Struct):
    event: dict[str, object]


class Greeted(Struct):
    status: int | None = None


class Several(Struct):
    """What a call about an order of a list answers with."""

    orderReports: list[Order] = []


class Replaced(Struct):
    newOrderResponse: Order
    cancelResponse: Order


class Canceled(Struct):
    cancelResponse: Order


class HalfReplaced(Struct):
    data: Canceled


class TradeRow(Struct):
    symbol: str
    id: Number
    orderId: Number
    qty: str
    price: str
    quoteQty: str | None = None
    commission: str = "0"
    commissionAsset: Id | None = None
    time: int | None = None


class Balance(Struct):
    asset: str
    free: str
    locked: str


class Account(Struct):
    uid: Number
    balances: list[Balance]


class Price(Struct):
    price: str


class Candle(Struct, array_like=True):
    begins: int
    open: str
    high: str
    low: str
    close: str


class Error(Struct):
    code: int
    msg: str


def error_of(reply: HttpReply, outcomes: Mapping[int, Outcome]) -> Answer:
    error = msgspec.json.decode(reply.body, type=Error)
    outcome = outcomes.get(error.code, Outcome.UNCLEAR) if reply.status < 500 else Outcome.UNCLEAR
    answer = Answer(outcome, detail=f"binance_{error.code}", message=error.msg)
    answer.broke_a_rule = outcome is Outcome.REFUSED and error.code in _FILTERS
    return answer


def code_of(reply: HttpReply) -> int | None:
    try:
        return msgspec.json.decode(reply.body, type=Error).code
    except UNREADABLE:
        return None


def trade_of(row: TradeRow, fee: Decimal) -> Trade:
    return Trade(
        str(row.id),
        parse_total(row.qty),
        parse_total(row.price),
        fee=fee,
        fee_asset=row.commissionAsset if fee else None,
        cost=optional_amount(row.quoteQty),
        at=row.time / 1000 if row.time else None,
    )


def report_of(order: Order) -> Report:
    state, reason = ENDED.get(order.status, (State.OPEN, None))
    filled = parse_total(order.executedQty)
    if order.origQty is None and (filled or order.orderListId in (None, -1)):
        raise ValueError("the order has no quantity")
    has_no_total = order.cummulativeQuoteQty.startswith("-")  # which is how Binance says so
    quote = None if has_no_total else optional_amount(order.cummulativeQuoteQty)
    return Report(
        client_order_id=order.origClientOrderId or order.clientOrderId,
        venue_order_id=str(order.orderId),
        symbol=order.symbol,
        side=order.side.lower(),
        quantity=parse_total(order.origQty or "0"),
        limit_price=optional_amount(order.price),
        stop_price=optional_amount(order.stopPrice),
        state=state,
        filled=filled,
        average_price=_AVERAGING.divide(quote, filled) if quote and filled else None,
        reason=reason,
        created_at=order.time / 1000 if order.time else None,
        changed_at=order.updateTime / 1000 if order.updateTime else None,
        time_in_force=order.timeInForce.lower() if order.timeInForce else None,
        post_only=order.type == "LIMIT_MAKER",
        list_id=None if order.orderListId in (None, -1) else f"{order.symbol}/{order.orderListId}",
    )


def listed(row: msgspec.Raw) -> Report:
    """Other people's orders are listed too, such as a list's legs that have no quantity yet."""
    try:
        return report_of(msgspec.json.decode(row, type=Order))
    except ValueError:
        names = msgspec.json.decode(row, type=Names)
        return unreadable_order(names.clientOrderId, str(names.orderId), names.symbol)


def pushed(push: Push) -> Sequence[Report]:
    if push.event.get("e") != "executionReport":
        return ()
    fields = {name: push.event.get(letter) for name, letter in _EVENT_NAMES.items()}
    return [report_of(msgspec.convert(fields, Order))]
