"""The parts of FYERS's replies that the gateway reads, under the venue's own names."""

from decimal import Decimal
from typing import Literal

import msgspec
from msgspec import Struct

from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.venues.base import Id


class Reply(Struct):
    s: Literal["ok", "error"]
    code: int
    id: str | None = None
    message: str | None = None


class Names(Struct, kw_only=True):
    id: Id
    orderTag: str | None = None

    @property
    def tag(self) -> str:
        return (self.orderTag or "").removeprefix("1:")


class Order(Names):
    symbol: str
    side: Literal[1, -1]
    status: int
    qty: Decimal
    filledQty: Decimal
    limitPrice: Decimal | None = None
    stopPrice: Decimal | None = None
    tradedPrice: Decimal | None = None
    orderDateTime: str | None = None
    orderValidity: str | None = None


class Book(Struct):
    s: Literal["ok"]
    orderBook: list[msgspec.Raw]


class Trade(Struct):
    tradeNumber: Id | int
    orderNumber: Id
    symbol: str
    tradedQty: Decimal
    tradePrice: Decimal


class TradeBook(Struct):
    s: Literal["ok"]
    tradeBook: list[Trade]


class Owner(Struct):
    fy_id: Id


class Profile(Struct):
    data: Owner


class Position(Struct):
    symbol: str
    netQty: Decimal


class Holding(Struct):
    symbol: str
    quantity: Decimal  # as the day began; today's sales show among the positions


class Held(Struct):
    code: int = 200
    netPositions: list[Position] | None = None
    holdings: list[Holding] | None = None


class Fund(Struct):
    id: int
    equityAmount: Decimal
    commodityAmount: Decimal = ZERO


class Funds(Struct):
    fund_limit: list[Fund]


class LastPrice(Struct):
    lp: Decimal


class Quote(Struct):
    v: LastPrice


class Quotes(Struct):
    d: tuple[Quote]


class Candle(Struct, array_like=True):
    begins: int
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal


class Candles(Struct):
    candles: list[Candle]


class PastOrder(Struct):
    id_fyers: Id
    symbol: str
    transaction_type: Literal["BUY", "SELL"]
    status: str
    qty: Decimal
    tradedqty: Decimal
    trade_date_time: int  # milliseconds
    limit_price: Decimal | None = None
    traded_price: Decimal | None = None


class History(Struct):
    data: list[msgspec.Raw] | None
