"""FYERS's requests, read into operations."""

import re
from datetime import date
from decimal import Decimal

from msgspec import Struct

from orderproof.mockex.calls import Credentials, Request
from orderproof.mockex.dialects.parsing import Complaint, Parameters, no_endpoint
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.market.orders import Kind, Terms, TimeInForce

ACCOUNT_ID = "XM00001"
SIDES = {1: "buy", -1: "sell"}
KINDS: dict[int, Kind] = {1: "limit", 2: "market", 3: "stop"}

_MAX_PAGING = 100_000
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TAG = re.compile(r"[A-Za-z0-9]{1,30}")
_TAG_FILTER = re.compile(rf"1:{_TAG.pattern}")
_BARE_TAG_FILTER = re.compile(rf"(1:)?{_TAG.pattern}")
_TIMES: dict[str, TimeInForce] = {"DAY": "day", "IOC": "ioc"}
_PRODUCTS = {name: name for name in ("CNC", "INTRADAY", "MARGIN", "MTF")}
_SYMBOL_FILES = {
    "/sym_details/NSE_CM_sym_master.json": ("NSE", "json"),
    "/sym_details/MCX_COM_sym_master.json": ("MCX", "json"),
    "/sym_details/NSE_CM.csv": ("NSE", "csv"),
    "/sym_details/MCX_COM.csv": ("MCX", "csv"),
}


class SymbolFile(Struct, frozen=True):
    exchange: str
    form: str


class History(Struct, frozen=True):
    """One page of the rows from some days, by India's calendar."""

    first_day: date
    last_day: date
    symbol: str | None
    size: int
    number: int  # from 1


def route(request: Request, credentials: Credentials, bare_tags: bool) -> Operation:
    """A placement's detail is its product; that of "info" is a topic, or a `SymbolFile`."""
    path, _, query = request.target.partition("?")
    parameters = Parameters.from_query(query)
    if request.method == "GET" and path in _SYMBOL_FILES:
        parameters.finish()
        return Operation("info", detail=SymbolFile(*_SYMBOL_FILES[path]))
    if request.headers.get("authorization") != ":".join(credentials):
        raise Complaint("", "unauthorized")
    match request.method, *path.split("/")[1:]:
        case "POST", "api", "v3", "orders", "sync":
            operation = _placement(Parameters.from_json(request.body))
        case "DELETE", "api", "v3", "orders", "sync":
            fields = Parameters.from_json(request.body)
            operation = Operation("cancel", order_id=fields.text("id"))
            fields.finish()
        case "GET", "api", "v3", "orders" if "id" in parameters:
            operation = Operation("status", order_id=parameters.text("id"))
        case "GET", "api", "v3", "orders":
            tag = _tag_filter(parameters, bare_tags)
            operation = Operation("status", client_id=tag, whole_book=tag is None)
        case "GET", "api", "v3", "tradebook":
            operation = Operation("trades", client_id=_tag_filter(parameters, bare_tags))
        case "GET", "api", "v3", "order-history":
            parameters.only("status", "0")
            operation = Operation("listing", history=True, detail=_history(parameters))
        case "GET", "api", "v3", "trade-history":
            operation = Operation("trades", detail=_history(parameters))
        case "GET", "api", "v3", ("positions" | "funds" | "holdings" | "profile") as topic:
            operation = Operation("info", detail=topic)
        case _:
            raise no_endpoint(request.method, path)
    parameters.finish()
    return operation


def _tag_filter(parameters: Parameters, bare_tags: bool) -> str | None:
    tag = parameters.optional_text("order_tag", _BARE_TAG_FILTER if bare_tags else _TAG_FILTER)
    return tag and tag.removeprefix("1:")


def _history(parameters: Parameters) -> History:
    parameters.only("segment_type", "0")
    parameters.only("exchange_type", "0")
    return History(
        _day(parameters, "from_date") or date.min,
        _day(parameters, "to_date") or date.max,
        parameters.optional_text("symbol"),
        parameters.page_size("page_size", default=100, most=_MAX_PAGING),
        parameters.page_size("page_no", default=1, most=_MAX_PAGING),
    )


def _day(parameters: Parameters, name: str) -> date | None:
    text = parameters.optional_text(name, _DAY)
    try:
        return None if text is None else date.fromisoformat(text)
    except ValueError:
        raise Complaint(f"{name}: must be a date") from None


def _placement(fields: Parameters) -> Operation:
    kind = fields.choice("type", KINDS, lacks=(4,))
    disclosed = fields.values.get("disclosedQty")
    fields.choice("disclosedQty", {0: None}, lacks=[disclosed] if type(disclosed) is int else [])
    fields.choice("offlineOrder", {False: None}, lacks=(True,))
    fields.only("isSliceOrder", False)
    for name in ("stopLoss", "takeProfit"):
        if name in fields:
            _price(fields, name, used=False)
    if type(fields.values.get("qty", 0)) is not int:
        raise Complaint("qty: must be a JSON integer")
    limit = _price(fields, "limitPrice", used=kind == "limit")
    stop = _price(fields, "stopPrice", used=kind == "stop")
    terms = Terms(
        fields.text("symbol"),
        fields.choice("side", SIDES),
        fields.amount("qty"),
        limit or stop,
        kind,
        fields.choice("validity", _TIMES),
    )
    tag = fields.optional_text("orderTag", _TAG)
    if tag in (ACCOUNT_ID, "Untagged"):
        raise Complaint(f"orderTag: {tag} is reserved")
    product = fields.choice("productType", _PRODUCTS, lacks=("CO", "BO"))
    fields.finish()
    return Operation("place", client_id=tag, terms=terms, detail=product)


def _price(fields: Parameters, name: str, used: bool) -> Decimal:
    if type(fields.values.get(name, 0)) not in (int, Decimal):
        raise Complaint(f"{name}: must be a JSON number")
    if used:
        return fields.amount(name)
    if fields.take(name):
        raise Complaint(
            f"{name}: the mock takes only 0 for an order of this type",
            lacking=f"{name} on an order of this type",
        )
    return Decimal(0)
