"""FYERS API v3.

A tag is only a label here, and repeats are never refused. Its tag filter is not trusted, so every
lookup reads the whole book, which covers one Indian day.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import product
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import EXACT, ZERO, parse_total
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.instruments import NOT_TRADABLE, UNKNOWN_SYMBOL, Instrument, Rules
from orderproof.gateway.values.order import Order, Orphan, Report, Trade
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import (
    DEFAULT_SETTLE_SECONDS,
    Answer,
    Id,
    Outcome,
    Repeats,
    Venue,
    credential,
    optional_amount,
    unreadable_order,
)
from orderproof.gateway.venues.retry_after import header_number

_IST_SECONDS = 19_800
_DAY_SECONDS = 86_400
_PRODUCTS = ("CNC", "INTRADAY", "MARGIN", "MTF")

_PLACED = 1101
# By body code, and never under a 5xx. Any other, such as 201, is unclear.
_REFUSALS = (-8, -15, -16, -17, -50, -99, -300, -352)

# Every other status is live.
_ENDED = {
    1: (State.CANCELED, "canceled"),
    2: (State.FILLED, None),
    5: (State.REJECTED, "rejected"),
    7: (State.CANCELED, "expired"),
}
_TYPES = {"limit": 1, "market": 2, "stop": 3}
_DAY_ONLY = frozenset(product(_TYPES, ["day"]))
_OFFERS = _DAY_ONLY | {("limit", "ioc"), ("market", "ioc")}
_EQUITY = Instrument(tick="0.05")
_JSON = {"content-type": "application/json"}
_ENCODER = msgspec.json.Encoder(decimal_format="number")


class _Reply(Struct):
    s: Literal["ok", "error"]
    code: int
    id: str | None = None


class _Names(Struct, kw_only=True):
    id: Id
    orderTag: str | None = None

    @property
    def tag(self) -> str:
        return (self.orderTag or "").removeprefix("1:")


class _Order(_Names):
    symbol: str
    side: Literal[1, -1]
    status: int
    qty: Decimal
    filledQty: Decimal
    limitPrice: Decimal | None = None
    stopPrice: Decimal | None = None
    tradedPrice: Decimal | None = None


class _Book(Struct):
    s: Literal["ok"]
    orderBook: list[msgspec.Raw]


_PUSHED_NAMES = {
    "side": "tran_side",
    "status": "org_ord_status",
    "filledQty": "qty_filled",
    "limitPrice": "price_limit",
    "stopPrice": "price_stop",
    "tradedPrice": "price_traded",
    "orderTag": "ordertag",
}
_DECODE_PUSH = msgspec.json.Decoder(dict[str, object], float_hook=Decimal).decode


class _Trade(Struct):
    tradeNumber: Id | int
    orderNumber: Id
    symbol: str
    tradedQty: Decimal
    tradePrice: Decimal


class _TradeBook(Struct):
    s: Literal["ok"]
    tradeBook: list[_Trade]


class Fyers(Venue):
    name = "fyers"
    refuses_repeats = Repeats.NEVER
    max_client_id_length = 30
    rates = ((10, 1), (200, 60))
    follows_its_clock = True
    lists_every_order = True
    lists_every_trade = True

    def __init__(
        self,
        url: str,
        app_id: str,
        token: str,
        *,
        product: str = "CNC",
        instruments: Mapping[str, Instrument] | None = None,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
    ) -> None:
        """`instruments`: rows of the symbol master. Without one, a `-EQ` symbol has tick 0.05."""
        super().__init__(url, allow_remote=allow_remote, settle_seconds=settle_seconds)
        if product not in _PRODUCTS:
            raise ConfigurationError(f"product: must be one of {', '.join(_PRODUCTS)}")
        self._product = product
        self._instruments = dict(instruments or {})
        self._authorization = f"{credential('app_id', app_id)}:{credential('token', token)}"

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        return replace(request, headers={**request.headers, "authorization": self._authorization})

    def wait_seconds(self, reply: HttpReply, venue_time: float) -> float | None:
        milliseconds = header_number(reply.headers.get("x-retry-after-ms", ""))
        hints = super().wait_seconds(reply, venue_time), milliseconds and milliseconds / 1000
        return max(filter(None, hints), default=None)

    def read_covers(self, sent_at: float, read_at: float) -> bool:
        return _day(sent_at) >= _day(read_at)

    def rules(self, symbol: str) -> Rules:
        if symbol.endswith("-INDEX"):
            return NOT_TRADABLE
        row = self._instruments.get(symbol, _EQUITY if symbol.endswith("-EQ") else None)
        if row is None:
            return UNKNOWN_SYMBOL
        offers = _DAY_ONLY if symbol.startswith("MCX:") else _OFFERS
        return Rules(offers=offers, tick=row.tick, lot=row.lot, expires_at=row.expires_at)

    def place(self, order: Order) -> HttpRequest:
        body = {
            "orderTag": order.client_order_id,
            "symbol": order.symbol,
            "side": 1 if order.side == "buy" else -1,
            "type": _TYPES[order.kind],
            "qty": int(EXACT.divide(order.quantity, self._units(order.symbol))),
            "limitPrice": order.limit_price or 0,
            "stopPrice": order.stop_price or 0,
            "validity": order.time_in_force.upper(),
            "productType": self._product,
            "disclosedQty": 0,
            "offlineOrder": False,
        }
        return HttpRequest("POST", "/api/v3/orders/sync", _JSON, _ENCODER.encode(body))

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        said = msgspec.json.decode(reply.body, type=_Reply)
        if (reply.status, said.s, said.code) == (200, "ok", _PLACED) and said.id:
            return Answer(Outcome.FOUND, [_just_placed(order, msgspec.convert(said.id, Id))])
        refused = said.s == "error" and said.code in _REFUSALS and reply.status < 500
        return Answer(Outcome.REFUSED if refused else Outcome.UNCLEAR, detail=f"fyers_{said.code}")

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        body = msgspec.json.encode({"id": sought.venue_order_id})
        return HttpRequest("DELETE", "/api/v3/orders/sync", _JSON, body)

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        said = msgspec.json.decode(reply.body, type=_Reply)
        outcome = Outcome.ACCEPTED if said.s == "ok" else Outcome.UNCLEAR
        return Answer(outcome, detail=f"fyers_{said.code}")

    def listing(self, cursor: str | None) -> HttpRequest:
        return HttpRequest("GET", "/api/v3/orders", {})

    def read_listing(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        orders = msgspec.json.decode(reply.body, type=_Book).orderBook
        return Answer(Outcome.FOUND, [self._listed(row) for row in orders])

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        return HttpRequest("GET", "/api/v3/tradebook", {})

    def read_trades(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        trades = []
        for row in msgspec.json.decode(reply.body, type=_TradeBook).tradeBook:
            quantity = self._in_units(row.symbol, row.tradedQty)
            trade = Trade(str(row.tradeNumber), quantity, parse_total(row.tradePrice))
            trades.append((row.symbol, row.orderNumber, trade))
        return Answer(Outcome.FOUND, trades=trades)

    def read_push(self, message: bytes) -> Sequence[Report]:
        pushed = _DECODE_PUSH(message).get("orders")
        if not isinstance(pushed, dict):
            return ()
        fields = {
            name: pushed.get(_PUSHED_NAMES.get(name, name)) for name in _Order.__struct_fields__
        }
        return [self._report(msgspec.convert(fields, _Order))]

    def _units(self, symbol: str) -> Decimal | int:
        """MCX counts in lots, and callers in units."""
        row = self._instruments.get(symbol)
        return row.lot if row and symbol.startswith("MCX:") else 1

    def _in_units(self, symbol: str, quantity: Decimal) -> Decimal:
        return EXACT.multiply(parse_total(quantity), self._units(symbol))

    def _listed(self, row: msgspec.Raw) -> Report:
        """The book holds other people's orders too, and one odd row must not hide the rest."""
        try:
            return self._report(msgspec.json.decode(row, type=_Order))
        except ValueError:
            names = msgspec.json.decode(row, type=_Names)
            return unreadable_order(names.tag, names.id)

    def _report(self, order: _Order) -> Report:
        state, reason = _ENDED.get(order.status, (State.OPEN, None))
        return Report(
            client_order_id=order.tag,
            venue_order_id=order.id,
            symbol=order.symbol,
            side="buy" if order.side == 1 else "sell",
            quantity=self._in_units(order.symbol, order.qty),
            limit_price=optional_amount(order.limitPrice),
            stop_price=optional_amount(order.stopPrice),
            state=state,
            filled=self._in_units(order.symbol, order.filledQty),
            average_price=optional_amount(order.tradedPrice),
            reason=reason,
        )


def _day(moment: float) -> float:
    return (moment + _IST_SECONDS) // _DAY_SECONDS


def _failure(reply: HttpReply) -> Answer | None:
    said = msgspec.json.decode(reply.body, type=_Reply)
    succeeded = (reply.status, said.s) == (200, "ok")
    return None if succeeded else Answer(Outcome.UNCLEAR, detail=f"fyers_{said.code}")


def _just_placed(order: Order, venue_order_id: str) -> Report:
    """A placement's reply holds only the ID."""
    return Report(
        client_order_id=order.client_order_id,
        venue_order_id=venue_order_id,
        symbol=order.symbol,
        side=order.side,
        quantity=order.quantity,
        limit_price=order.limit_price,
        stop_price=order.stop_price,
        state=State.OPEN,
        filled=ZERO,
    )
