"""The rows that Binance USD-M answers with, and what each means alone."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from orderproof.gateway.values.amounts import parse_total
from orderproof.gateway.values.order import Report
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import Id, optional_amount, unreadable_order
from orderproof.gateway.venues.binance_rows import ENDED, Names, Number, Side

ALGO = "algo-"  # before the ID of a conditional order
_FORCED = ("autoclose-", "adl_autoclose", "settlement_autoclose-")  # how such client IDs begin


class Order(Names):
    side: Side
    type: str
    status: str
    origQty: str
    executedQty: str
    price: str
    avgPrice: str | None = None
    timeInForce: str | None = None
    updateTime: Number | None = None
    time: Number | None = None


class StopNames(Struct):
    symbol: str
    algoId: Number
    clientAlgoId: Id


class Conditional(StopNames):
    side: Side
    algoStatus: str
    quantity: str
    price: str
    triggerPrice: str
    actualOrderId: Annotated[str, Meta(pattern=r"\A[0-9]{0,19}\Z")] | None = None
    actualQty: str | None = None
    actualPrice: str | None = None
    createTime: Number | None = None
    updateTime: Number | None = None


# Each event's fields, in the order of its struct's.
_ORDER_EVENT = ("s", "i", "c", "S", "o", "X", "q", "z", "p", "ap", "f", "T")
_CONDITIONAL_EVENT = ("s", "aid", "caid", "S", "X", "q", "p", "tp", "ai", "aq", "ap")


class Push(Struct):
    e: str
    o: dict[str, object] = {}


class ListenKey(Struct):
    listenKey: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9]{1,200}\Z")]


class Income(Struct):
    symbol: str
    income: str
    time: Number
    tranId: Number | Id


class Canceled(Struct):
    algoId: Number
    msg: Literal["success"]


class Balance(Struct):
    accountAlias: Id
    asset: str
    availableBalance: str


class Position(Struct):
    symbol: str
    positionAmt: str


def report_of(order: Order) -> Report:
    state, reason = ENDED.get(order.status, (State.OPEN, None))
    return Report(
        client_order_id=order.clientOrderId,
        venue_order_id=str(order.orderId),
        symbol=order.symbol,
        side=order.side.lower(),
        quantity=parse_total(order.origQty),
        limit_price=optional_amount(order.price),
        stop_price=None,
        state=state,
        filled=parse_total(order.executedQty),
        average_price=optional_amount(order.avgPrice),
        reason=reason,
        created_at=order.time / 1000 if order.time else None,
        changed_at=order.updateTime / 1000 if order.updateTime else None,
        time_in_force="ioc" if order.timeInForce == "IOC" else None,
        post_only=order.timeInForce == "GTX",
        is_liquidation=order.clientOrderId.startswith(_FORCED),
    )


def reports_of(row: Conditional) -> Sequence[Report]:
    """The stop, and after it the order that it made, if the row shows that."""
    name, number = row.clientAlgoId, f"{ALGO}{row.algoId}"
    waiting = replace(
        unreadable_order(name, number, row.symbol),
        side=row.side.lower(),
        quantity=parse_total(row.quantity),
        limit_price=optional_amount(row.price),
        stop_price=optional_amount(row.triggerPrice),
        created_at=row.createTime / 1000 if row.createTime else None,
    )
    if not row.actualOrderId:
        state, reason = ENDED.get(row.algoStatus, (State.OPEN, None))
        return [replace(waiting, state=state, reason=reason)]
    link = replace(waiting, replaced_by=row.actualOrderId)
    if not row.actualQty:
        return [link]
    filled, price = parse_total(row.actualQty), optional_amount(row.actualPrice or None)
    made = replace(waiting, venue_order_id=row.actualOrderId, filled=filled, average_price=price)
    made = replace(made, changed_at=row.updateTime / 1000 if row.updateTime else None)
    if row.algoStatus == "FINISHED":  # which means filled or canceled
        state, reason = ENDED["FILLED" if filled >= made.quantity else "CANCELED"]
        made = replace(made, state=state, reason=reason)
    return [link, made]


def listed_orders(body: bytes) -> list[Report]:
    """Others' orders are listed too, and one odd row must not hide the rest."""
    reports = []
    for row in msgspec.json.decode(body, type=list[msgspec.Raw]):
        try:
            reports.append(report_of(msgspec.json.decode(row, type=Order)))
        except ValueError:
            names = msgspec.json.decode(row, type=Names)
            reports.append(unreadable_order(names.clientOrderId, str(names.orderId), names.symbol))
    return reports


def listed_stops(body: bytes) -> list[Sequence[Report]]:
    reports = []
    for row in msgspec.json.decode(body, type=list[msgspec.Raw]):
        try:
            reports.append(reports_of(msgspec.json.decode(row, type=Conditional)))
        except ValueError:
            names = msgspec.json.decode(row, type=StopNames)
            reports.append(
                [unreadable_order(names.clientAlgoId, f"{ALGO}{names.algoId}", names.symbol)]
            )
    return reports


def pushed(push: Push) -> Sequence[Report]:
    """TRADE_LITE is a second copy of a fill, and is passed over with the rest."""
    if push.e == "ORDER_TRADE_UPDATE":
        fields = zip(Order.__struct_fields__, map(push.o.get, _ORDER_EVENT), strict=False)
        return [report_of(msgspec.convert(dict(fields), Order))]
    if push.e == "ALGO_UPDATE":
        values = map(push.o.get, _CONDITIONAL_EVENT)
        fields = zip(Conditional.__struct_fields__, values, strict=False)
        return reports_of(msgspec.convert(dict(fields), Conditional))
    return ()
