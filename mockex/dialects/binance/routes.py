"""Binance's requests, authenticated and read into operations."""

import hmac
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from orderproof.mockex.calls import Credentials, Request
from orderproof.mockex.dialects.parsing import Complaint, Parameters, no_endpoint
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.market.orders import Kind, Terms, TimeInForce

ReplyForm = Literal["ACK", "RESULT", "FULL"]
Topic = Literal["ping", "time", "instruments", "price", "account", "wallet", "futures"]

_MAX_WINDOW_MS = 60_000
_MAX_SPAN_MS = 86_400_000
_MICROSECONDS_FROM = 10**14  # as milliseconds, that is the year 5138
_CLIENT_ID = re.compile(r"[a-zA-Z0-9_-]{1,36}")
_DECIMAL = re.compile(r"[0-9]{1,20}(\.[0-9]{1,20})?")
_TIMESTAMP = re.compile(r"[0-9]{1,18}")
_WINDOW = re.compile(r"[0-9]{1,5}(\.[0-9]{1,3})?")
_SIDES = {"BUY": "buy", "SELL": "sell"}
_KINDS: dict[str, Kind] = {"LIMIT": "limit", "MARKET": "market", "STOP_LOSS": "stop"}
_OTHER_KINDS = ("STOP_LOSS_LIMIT", "TAKE_PROFIT", "TAKE_PROFIT_LIMIT", "LIMIT_MAKER")
_TIMES: dict[str, TimeInForce] = {"GTC": "gtc", "IOC": "ioc"}
_FORMS: dict[str, ReplyForm] = {"ACK": "ACK", "RESULT": "RESULT", "FULL": "FULL"}
_PRICE_FIELDS = {"limit": "price", "stop": "stopPrice"}


class Paging(Struct, frozen=True):
    size: int
    from_id: int | None
    start_ms: int | None
    end_ms: int | None

    def covers(self, row_id: int, moment: float) -> bool:
        shown = int(moment * 1000)
        return (
            row_id >= (self.from_id or 0)
            and shown >= (self.start_ms or 0)
            and (self.end_ms is None or shown <= self.end_ms)
        )


class Detail(Struct, frozen=True):
    symbols: tuple[str, ...] = ()  # none means all
    sent_ms: float | None = None  # on signed calls
    window_ms: float = 5000
    form: ReplyForm = "FULL"
    cancel_id: str | None = None
    paging: Paging | None = None  # the list of open orders has none
    topic: Topic | None = None
    omit_zero_balances: bool = False


def route(request: Request, credentials: Credentials) -> Operation:
    path, _, query = request.target.partition("?")
    if (request.method, path) not in _ENDPOINTS:
        raise no_endpoint(request.method, path)
    read, signed = _ENDPOINTS[request.method, path]
    body = "" if request.method == "GET" else request.body.decode("latin-1")
    parameters = Parameters.from_query(query)
    if body:
        parameters.values = Parameters.from_query(body).values | parameters.values
    if signed:
        _authenticate(request, parameters, _unsigned(query) + _unsigned(body), credentials)
        sent_ms, window_ms = _timing(parameters)
        operation = read(parameters)
        detail = replace(operation.detail, sent_ms=sent_ms, window_ms=window_ms)
        operation = replace(operation, detail=detail)
    else:
        operation = read(parameters)
    parameters.finish()
    return operation


def _unsigned(raw: str) -> str:
    return "&".join(pair for pair in raw.split("&") if not pair.startswith("signature="))


def _authenticate(
    request: Request, parameters: Parameters, payload: str, credentials: Credentials
) -> None:
    key = request.headers.get("x-mbx-apikey")
    if not key:
        raise Complaint("API-key format invalid.", "unauthorized", "key_format")
    if key != credentials.key:
        raise Complaint("", "unauthorized")
    expected = hmac.digest(credentials.secret.encode(), payload.encode("latin-1"), "sha256").hex()
    if parameters.take("signature").lower() != expected:
        raise Complaint("Signature for this request is not valid.", "unauthorized", "signature")


def _timing(parameters: Parameters) -> tuple[float, float]:
    timestamp = int(parameters.text("timestamp", _TIMESTAMP))
    window_ms = float(parameters.optional_text("recvWindow", _WINDOW) or 5000)
    if window_ms > _MAX_WINDOW_MS:
        raise Complaint(f"recvWindow: must be at most {_MAX_WINDOW_MS}")
    return timestamp / 1000 if timestamp >= _MICROSECONDS_FROM else timestamp, window_ms


def _amount(parameters: Parameters, name: str) -> Decimal:
    amount = Decimal(parameters.text(name, _DECIMAL))
    if not amount:
        raise Complaint(f"{name}: must be above zero")
    return amount


def _placement(parameters: Parameters) -> Operation:
    parameters.refuse("quoteOrderQty", "trailingDelta")
    kind = parameters.choice("type", _KINDS, lacks=_OTHER_KINDS)
    terms = Terms(
        parameters.text("symbol"),
        parameters.choice("side", _SIDES),
        _amount(parameters, "quantity"),
        Decimal(0) if kind == "market" else _amount(parameters, _PRICE_FIELDS[kind]),
        kind,
        parameters.choice("timeInForce", _TIMES, lacks=("FOK",)) if kind == "limit" else "gtc",
    )
    parameters.forbid("timeInForce", *_PRICE_FIELDS.values())
    form = parameters.choice("newOrderRespType", _FORMS, "ACK" if kind == "stop" else "FULL")
    client_id = parameters.optional_text("newClientOrderId", _CLIENT_ID)
    return Operation("place", client_id, terms=terms, detail=Detail(form=form))


def _order_id(parameters: Parameters) -> str | None:
    number = parameters.whole_number("orderId")
    return None if number is None else str(number)


def _lookup(parameters: Parameters) -> Operation:
    detail = Detail((parameters.text("symbol"),))
    order_id = _order_id(parameters)
    client_id = parameters.optional_text("origClientOrderId", _CLIENT_ID)
    if order_id is None and client_id is None:
        raise Complaint("orderId or origClientOrderId: required", detail="missing")
    return Operation("status", client_id, order_id, weight=4, detail=detail)


def _cancel(parameters: Parameters) -> Operation:
    lookup = _lookup(parameters)
    cancel_id = parameters.optional_text("newClientOrderId", _CLIENT_ID)
    detail = replace(lookup.detail, cancel_id=cancel_id)
    return Operation("cancel", lookup.client_id, lookup.order_id, detail=detail)


def _open_orders(parameters: Parameters) -> Operation:
    if symbol := parameters.optional_text("symbol"):
        return Operation("listing", weight=6, detail=Detail((symbol,)))
    return Operation("listing", weight=80, detail=Detail())


def _history(parameters: Parameters, cursor_name: str) -> Detail:
    start, end = parameters.whole_number("startTime"), parameters.whole_number("endTime")
    if start is not None and end is not None and not 0 <= end - start <= _MAX_SPAN_MS:
        raise Complaint("endTime: must be within the 24 hours after startTime")
    size = parameters.page_size("limit", default=500, most=1000)
    paging = Paging(size, parameters.whole_number(cursor_name), start, end)
    return Detail((parameters.text("symbol"),), paging=paging)


def _all_orders(parameters: Parameters) -> Operation:
    return Operation("listing", history=True, weight=20, detail=_history(parameters, "orderId"))


def _trades(parameters: Parameters) -> Operation:
    order_id, detail = _order_id(parameters), _history(parameters, "fromId")
    return Operation("trades", order_id=order_id, weight=5 if order_id else 20, detail=detail)


def _account(parameters: Parameters) -> Operation:
    detail = Detail(topic="account", omit_zero_balances=parameters.flag("omitZeroBalances"))
    return Operation("info", weight=20, detail=detail)


def _instruments(parameters: Parameters) -> Operation:
    symbols: tuple[str, ...] = ()
    if "symbol" in parameters:
        symbols = (parameters.text("symbol"),)
    elif "symbols" in parameters:
        try:
            symbols = msgspec.json.decode(parameters.text("symbols"), type=tuple[str, ...])
        except (msgspec.DecodeError, ValueError):
            raise Complaint("symbols: must be a JSON array of symbols") from None
    return Operation("info", weight=20, detail=Detail(symbols, topic="instruments"))


def _average_price(parameters: Parameters) -> Operation:
    return Operation("info", weight=2, detail=Detail((parameters.text("symbol"),), topic="price"))


def _about(topic: Topic) -> Callable[[Parameters], Operation]:
    operation = Operation("info", detail=Detail(topic=topic))
    return lambda parameters: operation


# What reads each call, and whether it is signed.
_ENDPOINTS: dict[tuple[str, str], tuple[Callable[[Parameters], Operation], bool]] = {
    ("POST", "/api/v3/order"): (_placement, True),
    ("GET", "/api/v3/order"): (_lookup, True),
    ("DELETE", "/api/v3/order"): (_cancel, True),
    ("GET", "/api/v3/openOrders"): (_open_orders, True),
    ("GET", "/api/v3/allOrders"): (_all_orders, True),
    ("GET", "/api/v3/myTrades"): (_trades, True),
    ("GET", "/api/v3/account"): (_account, True),
    ("GET", "/api/v3/exchangeInfo"): (_instruments, False),
    ("GET", "/api/v3/avgPrice"): (_average_price, False),
    ("GET", "/api/v3/ping"): (_about("ping"), False),
    ("GET", "/api/v3/time"): (_about("time"), False),
    # ccxt asks for these as it loads its markets. The mock lists nothing in them.
    ("GET", "/sapi/v1/capital/config/getall"): (_about("wallet"), True),
    ("GET", "/sapi/v1/margin/allPairs"): (_about("wallet"), True),
    ("GET", "/sapi/v1/margin/isolated/allPairs"): (_about("wallet"), True),
    ("GET", "/fapi/v1/exchangeInfo"): (_about("futures"), False),
    ("GET", "/dapi/v1/exchangeInfo"): (_about("futures"), False),
}
