"""Alpaca's requests, read into operations."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from orderproof.mockex.calls import Credentials, Request
from orderproof.mockex.dialects.parsing import Complaint, Parameters, no_endpoint
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.market.orders import Kind, Terms, TimeInForce

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_DAY_MICROSECONDS = 86_400_000_000
_CLIENT_ID = re.compile(r"(?s).{1,128}")
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_FILL_ID = re.compile(rf"[0-9]{{17}}::{_UUID.pattern}")
_SIDES = {"buy": "buy", "sell": "sell"}
_KINDS: dict[str, Kind] = {"limit": "limit", "market": "market", "stop": "stop"}
_TIMES: dict[str, TimeInForce] = {"day": "day", "gtc": "gtc", "ioc": "ioc"}
_PRICE_FIELDS = {"limit": "limit_price", "stop": "stop_price"}


class Paging(Struct, frozen=True):
    size: int
    newest_first: bool
    after_microseconds: int | None
    until_microseconds: int | None

    def covers(self, moment: float) -> bool:
        """Both bounds are exclusive, and as precise as the times that the venue shows."""
        shown = round(moment * 1e6)
        after, until = self.after_microseconds, self.until_microseconds
        return (after is None or shown > after) and (until is None or shown < until)


class OrderFilter(Struct, frozen=True):
    paging: Paging
    working: bool | None  # None takes both
    symbols: frozenset[str] | None
    side: str | None
    before_order_id: str | None
    after_order_id: str | None


class FillFilter(Struct, frozen=True):
    paging: Paging
    past_number: int | None  # the last trade of the page before


class Inquiry(Struct, frozen=True):
    topic: Literal["account", "clock", "positions", "assets"]
    asset: str | None = None  # a symbol or an asset's ID
    wanted: tuple[tuple[str, str], ...] = ()  # fields of an asset, and their values


def route(request: Request, credentials: Credentials) -> Operation:
    headers = request.headers
    if (headers.get("apca-api-key-id"), headers.get("apca-api-secret-key")) != credentials:
        raise Complaint("unauthorized.", "unauthorized")
    path, _, query = request.target.partition("?")
    parameters = Parameters.from_query(query)
    match request.method, *path.split("/")[1:]:
        case "POST", "v2", "orders":
            operation = _placement(Parameters.from_json(request.body))
        case "GET", "v2", "orders":
            wanted = _order_filter(parameters)
            operation = Operation("listing", history=not wanted.working, detail=wanted)
        case "GET", "v2", "orders:by_client_order_id" | "orders%3Aby_client_order_id":
            client_id = parameters.text("client_order_id", _CLIENT_ID)
            operation = Operation("status", client_id=client_id)
        case "GET", "v2", "orders", str(order_id):
            parameters.flag("nested")  # no order here has legs to nest
            operation = Operation("status", order_id=_order_id(order_id))
        case "DELETE", "v2", "orders", str(order_id):
            operation = Operation("cancel", order_id=_order_id(order_id))
        case "GET", "v2", "account", "activities", "FILL":
            fills_of = parameters.optional_text("order_id", _UUID)
            operation = Operation(
                "trades", order_id=fills_of and fills_of.lower(), detail=_fill_filter(parameters)
            )
        case "GET", "v2", "account", "activities", "CFEE":
            operation = Operation("info", detail=_fill_filter(parameters))
        case "GET", "v2", "account":
            operation = Operation("info", detail=Inquiry("account"))
        case "GET", "v2", "clock":
            operation = Operation("info", detail=Inquiry("clock"))
        case "GET", "v2", "positions", *asset:
            operation = Operation("info", detail=Inquiry("positions", _asset(asset)))
        case "GET", "v2", "assets":
            operation = Operation("info", detail=Inquiry("assets", wanted=_wanted(parameters)))
        case "GET", "v2", "assets", *asset:
            operation = Operation("info", detail=Inquiry("assets", _asset(asset)))
        case _:
            raise no_endpoint(request.method, path)
    parameters.finish()
    return operation


def _placement(fields: Parameters) -> Operation:
    fields.refuse("notional")
    fields.only("order_class", "simple", "")
    fields.only("extended_hours", False)
    kind = fields.choice("type", _KINDS, lacks=("stop_limit", "trailing_stop"))
    terms = Terms(
        fields.text("symbol"),
        fields.choice("side", _SIDES),
        fields.amount("qty"),
        Decimal(0) if kind == "market" else fields.amount(_PRICE_FIELDS[kind]),
        kind,
        fields.choice("time_in_force", _TIMES, lacks=("fok", "opg", "cls")),
    )
    client_id = fields.optional_text("client_order_id", _CLIENT_ID)
    fields.forbid(*_PRICE_FIELDS.values())
    fields.finish()
    return Operation("place", client_id=client_id, terms=terms)


def _order_id(text: str) -> str:
    if not _UUID.fullmatch(text):
        raise Complaint("order_id: must be a UUID")
    return text.lower()


def _asset(segments: list[str]) -> str | None:
    return unquote("/".join(segments)) if segments else None


def _wanted(parameters: Parameters) -> tuple[tuple[str, str], ...]:
    fields = {"status": "status", "asset_class": "class", "exchange": "exchange"}
    return tuple((fields[name], parameters.text(name)) for name in fields if name in parameters)


def _order_filter(parameters: Parameters) -> OrderFilter:
    cursors = [name for name in ("before_order_id", "after_order_id") if name in parameters]
    bounds = [*cursors, *(name for name in ("after", "until") if name in parameters)]
    if cursors and len(bounds) > 1:
        raise Complaint(f"{bounds[0]}: cannot be sent with {bounds[1]}")
    parameters.flag("nested")
    symbols = parameters.optional_text("symbols")
    before = parameters.optional_text("before_order_id", _UUID)
    after = parameters.optional_text("after_order_id", _UUID)
    return OrderFilter(
        _paging(parameters, parameters.page_size("limit", default=50, most=500)),
        parameters.choice("status", {"open": True, "closed": False, "all": None}, "open"),
        frozenset(symbols.split(",")) if symbols else None,
        parameters.choice("side", _SIDES) if "side" in parameters else None,
        before and before.lower(),
        after and after.lower(),
    )


def _fill_filter(parameters: Parameters) -> FillFilter:
    paging = _paging(parameters, parameters.page_size("page_size", default=100, most=100))
    if (moment := _microseconds(parameters, "date")) is not None:
        if (paging.after_microseconds, paging.until_microseconds) != (None, None):
            raise Complaint("date: cannot be sent with after or until")
        midnight = moment - moment % _DAY_MICROSECONDS
        paging = Paging(
            paging.size, paging.newest_first, midnight - 1, midnight + _DAY_MICROSECONDS
        )
    token = parameters.optional_text("page_token", _FILL_ID)
    return FillFilter(paging, int(token[-12:], 16) if token else None)


def _paging(parameters: Parameters, size: int) -> Paging:
    return Paging(
        size,
        parameters.choice("direction", {"desc": True, "asc": False}, "desc"),
        _microseconds(parameters, "after"),
        _microseconds(parameters, "until"),
    )


def _microseconds(parameters: Parameters, name: str) -> int | None:
    if name not in parameters:
        return None
    try:
        moment = datetime.fromisoformat(parameters.text(name))
    except ValueError:
        raise Complaint(f"{name}: must be a date or an RFC 3339 time") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)
