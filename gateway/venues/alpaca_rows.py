"""The parts of Alpaca's replies that the gateway reads, under the venue's own names."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

from orderproof.gateway.venues.base import Id


class Names(Struct, kw_only=True):
    id: Id
    client_order_id: Id
    created_at: str | None = None


class Order(Names):
    status: str
    filled_qty: str
    symbol: str | None = None
    side: str | None = None
    qty: str | None = None
    limit_price: str | None = None
    stop_price: str | None = None
    filled_avg_price: str | None = None
    replaced_by: Id | None = None
    replaces: Id | None = None
    updated_at: str | None = None
    time_in_force: str | None = None
    order_class: str | None = None
    legs: list["Order"] | None = None


class Fill(Struct):
    id: Id
    order_id: Id
    symbol: str
    qty: str
    price: str
    transaction_time: str | None = None


class Account(Struct):
    id: Id


class Funds(Struct):
    buying_power: str
    non_marginable_buying_power: str | None = None


class LastTrade(Struct):
    p: Decimal
    t: str | None = None


class Bar(Struct):
    c: Decimal


class Bars(Struct):
    bars: dict[str, Annotated[list[Bar], Meta(min_length=1)]] | None


class LastTrades(Struct):
    trade: LastTrade | None = None  # of a stock
    trades: dict[str, LastTrade] = {}  # of a coin


class Greeted(Struct):
    stream: str
    data: dict[str, object]


class Position(Struct):
    symbol: str
    qty: str
    side: str = "long"


class Error(Struct):
    message: str
    code: int | None = None


class Update(Struct):
    order: Order


class Push(Struct):
    stream: Literal["trade_updates"]
    data: Update
