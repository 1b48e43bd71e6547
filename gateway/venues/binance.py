"""Binance Spot.

It refuses a client order ID only while its order is open, so a resend can double a filled one.
A cancel may rename the order, so it is known by its `orderId` from the first moment that we can.
"""

import hashlib
import hmac
from collections.abc import Mapping, Sequence
from decimal import Context
from typing import Annotated, Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import parse_total
from orderproof.gateway.values.instruments import NOT_TRADABLE, UNKNOWN_SYMBOL, Rules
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
)

RECV_WINDOW_MS = 5000
_TRADES_PER_PAGE = 1000
_UNSIGNED = "/api/v3/exchangeInfo"

# By body code, and never under a 5xx. Any other, such as -1006 and -1007, is unclear.
_EVERY_CALL = {-1021: Outcome.EXPIRED}
_LOOKUP = _EVERY_CALL | {-2013: Outcome.MISSING}
_PLACEMENT = _EVERY_CALL | dict.fromkeys(
    (-1013, -1022, -1100, -1102, -1111, -1121, -2010, -2014, -2015), Outcome.REFUSED
)
_DUPLICATE = "Duplicate order sent"  # its code, -2010, is shared with the refusals

# Every other status is live.
_ENDED = {
    "FILLED": (State.FILLED, None),
    "CANCELED": (State.CANCELED, "canceled"),
    "EXPIRED": (State.CANCELED, "expired"),
    "EXPIRED_IN_MATCH": (State.CANCELED, "expired"),
    "REJECTED": (State.REJECTED, "rejected"),
}
_TYPES = {"limit": "LIMIT", "market": "MARKET", "stop": "STOP_LOSS"}
_OFFERS = (("limit", "gtc"), ("limit", "ioc"), ("market", "gtc"), ("stop", "gtc"))
_Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_AVERAGING = Context(prec=20)


class _Order(Struct):
    symbol: str
    orderId: _Number
    clientOrderId: Id
    side: Literal["BUY", "SELL"]
    status: str
    origQty: str
    executedQty: str
    cummulativeQuoteQty: str
    price: str
    stopPrice: str | None = None
    origClientOrderId: str | None = None  # a cancel puts its own ID in clientOrderId


_EVENT_NAMES = dict(zip(_Order.__struct_fields__, "sicSXqzZpPC", strict=True))


class _Push(Struct):
    event: dict[str, object]


class _Trade(Struct):
    symbol: str
    id: _Number
    orderId: _Number
    qty: str
    price: str


class _Filter(Struct):
    filterType: str
    tickSize: str | None = None
    stepSize: str | None = None


class _Symbol(Struct):
    status: str
    orderTypes: list[str]
    filters: list[_Filter]


class _ExchangeInfo(Struct):
    symbols: tuple[_Symbol]


class _Error(Struct):
    code: int
    msg: str


class Binance(Venue):
    name = "binance"
    refuses_repeats = Repeats.WHILE_OPEN
    max_client_id_length = 36
    default_time_in_force = "gtc"
    rates = ((6000, 60),)
    follows_its_clock = True

    def __init__(
        self,
        url: str,
        key: str,
        secret: str,
        *,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
    ) -> None:
        super().__init__(url, allow_remote=allow_remote, settle_seconds=settle_seconds)
        self._headers = {"x-mbx-apikey": credential("key", key)}
        self._secret = credential("secret", secret).encode()

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        path, _, query = request.target.partition("?")
        if path == _UNSIGNED:
            return request
        query = f"{query}&recvWindow={RECV_WINDOW_MS}&timestamp={int(venue_time * 1000)}".lstrip(
            "&"
        )
        signature = hmac.new(self._secret, query.encode(), hashlib.sha256).hexdigest()
        return replace(
            request, target=f"{path}?{query}&signature={signature}", headers=self._headers
        )

    def rules(self, symbol: str) -> HttpRequest:
        return _request("GET", "exchangeInfo", 20, symbol=symbol)

    def read_rules(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            answer = _error(reply, {-1121: Outcome.MISSING, -1100: Outcome.MISSING})
            missing = answer.outcome is Outcome.MISSING
            return Answer(Outcome.FOUND, rules=UNKNOWN_SYMBOL) if missing else answer
        (symbol,) = msgspec.json.decode(reply.body, type=_ExchangeInfo).symbols
        return Answer(Outcome.FOUND, rules=_rules(symbol))

    def place(self, order: Order) -> HttpRequest:
        terms = {
            "symbol": order.symbol,
            "side": order.side.upper(),
            "type": _TYPES[order.kind],
            "quantity": f"{order.quantity:f}",
            "newClientOrderId": order.client_order_id,
            "newOrderRespType": "RESULT",
        }
        if order.limit_price:
            terms |= {"price": f"{order.limit_price:f}", "timeInForce": order.time_in_force.upper()}
        elif order.stop_price:
            terms["stopPrice"] = f"{order.stop_price:f}"
        return _request("POST", "order", 1, **terms)

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        return _one_order(reply, order) if reply.status == 200 else _error(reply, _PLACEMENT)

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        if sought.venue_order_id is None:
            by = {"origClientOrderId": sought.client_order_id}
        else:
            by = {"orderId": sought.venue_order_id}
        return _request("GET", "order", 4, symbol=sought.symbol, **by)

    def read_lookup(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply, sought) if reply.status == 200 else _error(reply, _LOOKUP)

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        return _request("DELETE", "order", 1, symbol=sought.symbol, orderId=sought.venue_order_id)

    def cancel_keeping_id(self, sought: Order | Orphan) -> HttpRequest:
        plain = self.cancel(sought)
        return replace(plain, target=f"{plain.target}&newClientOrderId={sought.client_order_id}")

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply, sought) if reply.status == 200 else _error(reply, _PLACEMENT)

    def listing(self, cursor: str | None) -> HttpRequest:
        return _request("GET", "openOrders", 80)

    def read_listing(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, _EVERY_CALL)
        orders = msgspec.json.decode(reply.body, type=list[_Order])
        return Answer(Outcome.FOUND, [_report(order) for order in orders])

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        of_order = {"symbol": order.symbol, "orderId": order.venue_order_id}
        return _request(
            "GET", "myTrades", 5, **of_order, fromId=cursor or 0, limit=_TRADES_PER_PAGE
        )

    def read_trades(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, _EVERY_CALL)
        rows = msgspec.json.decode(reply.body, type=list[_Trade])
        trades = [
            (
                row.symbol,
                str(row.orderId),
                Trade(str(row.id), parse_total(row.qty), parse_total(row.price)),
            )
            for row in rows
        ]
        cursor = str(rows[-1].id + 1) if len(rows) >= _TRADES_PER_PAGE else None
        return Answer(Outcome.FOUND, cursor=cursor, trades=trades)

    def read_push(self, message: bytes) -> Sequence[Report]:
        event = msgspec.json.decode(message, type=_Push).event
        if event.get("e") != "executionReport":
            return ()
        fields = {name: event.get(letter) for name, letter in _EVENT_NAMES.items()}
        return [_report(msgspec.convert(fields, _Order))]


def _request(method: str, endpoint: str, weight: int, **query: object) -> HttpRequest:
    return HttpRequest(method, f"/api/v3/{endpoint}?{urlencode(query)}", {}, weight=weight)


def _one_order(reply: HttpReply, sought: Order | Orphan) -> Answer:
    order = msgspec.json.decode(reply.body, type=_Order)
    report = _report(order)
    if report.venue_order_id == sought.venue_order_id:
        report = replace(report, client_order_id=sought.client_order_id)
    if order.stopPrice is None and isinstance(sought, Order):  # not every reply repeats it
        report = replace(report, stop_price=sought.stop_price)
    return Answer(Outcome.FOUND, [report])


def _error(reply: HttpReply, outcomes: Mapping[int, Outcome]) -> Answer:
    error = msgspec.json.decode(reply.body, type=_Error)
    outcome = outcomes.get(error.code, Outcome.UNCLEAR) if reply.status < 500 else Outcome.UNCLEAR
    if outcome is Outcome.REFUSED and error.msg.startswith(_DUPLICATE):
        outcome = Outcome.DUPLICATE
    return Answer(outcome, detail=f"binance_{error.code}")


def _rules(symbol: _Symbol) -> Rules:
    if symbol.status != "TRADING":
        return NOT_TRADABLE
    filters = {each.filterType: each for each in symbol.filters}
    none = _Filter("")
    return Rules(
        offers=frozenset(offer for offer in _OFFERS if _TYPES[offer[0]] in symbol.orderTypes),
        tick=optional_amount(filters.get("PRICE_FILTER", none).tickSize),
        lot=optional_amount(filters.get("LOT_SIZE", none).stepSize),
    )


def _report(order: _Order) -> Report:
    state, reason = _ENDED.get(order.status, (State.OPEN, None))
    filled = parse_total(order.executedQty)
    # Binance gives a negative quote total where it has none.
    quote = (
        optional_amount(order.cummulativeQuoteQty) if order.cummulativeQuoteQty[:1] != "-" else None
    )
    return Report(
        client_order_id=order.origClientOrderId or order.clientOrderId,
        venue_order_id=str(order.orderId),
        symbol=order.symbol,
        side=order.side.lower(),
        quantity=parse_total(order.origQty),
        limit_price=optional_amount(order.price),
        stop_price=optional_amount(order.stopPrice),
        state=state,
        filled=filled,
        average_price=_AVERAGING.divide(quote, filled) if quote and filled else None,
        reason=reason,
    )
