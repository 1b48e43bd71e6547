"""The reference dialect: JSON over HTTP, 409 on a repeated client ID, 404 for not found."""

import math
from decimal import Decimal
from email.utils import formatdate
from typing import Annotated, Literal
from urllib.parse import parse_qsl, unquote

import msgspec
from msgspec import Meta, Struct

from orderproof.mockex.calls import Answer, Operation, Request, Response, Verdict
from orderproof.mockex.dialects.base import HintForm
from orderproof.mockex.orders import Report, Terms, Trade

_ERRORS: dict[Verdict, tuple[int, str]] = {
    "bad_request": (400, "bad_request"),
    "unlisted_error": (400, "unexpected_condition"),
    "not_found": (404, "order_not_found"),
    "no_endpoint": (404, "no_such_endpoint"),
    "duplicate": (409, "duplicate_client_order_id"),
    "not_open": (409, "order_not_open"),
    "banned": (418, "banned"),
    "refused": (422, "order_rejected"),
    "rate_limited": (429, "rate_limited"),
    "status_unknown": (500, "status_unknown"),
    "unavailable": (503, "unavailable"),
}

_Amount = Annotated[str, Meta(pattern=r"\A[0-9]{1,60}(\.[0-9]{1,60})?\Z")]


class _Placement(Struct, forbid_unknown_fields=True):
    client_order_id: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
    symbol: Annotated[str, Meta(max_length=200)]
    side: Literal["buy", "sell"]
    quantity: _Amount
    price: _Amount


class Reference:
    symbols: tuple[str, ...] = ("DEMO-USD", "OTHER-USD", "THIRD-USD", "PROBE-USD")

    def parse(self, request: Request) -> Operation:
        try:
            return _route(request)
        except (ValueError, RecursionError) as error:
            return Operation("invalid", complaint=Answer("bad_request", message=str(error)[:200]))

    def render(self, answer: Answer) -> Response:
        status = 200
        body: object
        if answer.verdict == "order":
            body = _order(answer.reports[0])
        elif answer.verdict == "page":
            body = {"orders": [_order(report) for report in answer.reports], "next": answer.cursor}
        elif answer.verdict == "trades":
            body = {"trades": [_trade(trade) for trade in answer.trades], "next": answer.cursor}
        else:
            status, code = _ERRORS[answer.verdict]
            body = {"error": code, "message": answer.message or code.replace("_", " ")}
        return status, {"content-type": "application/json"}, msgspec.json.encode(body)

    def wait_headers(self, form: HintForm, seconds: float, venue_time: float) -> dict[str, str]:
        if form == "seconds":
            return {"retry-after": str(math.ceil(seconds))}
        if form == "date":
            return {
                "date": formatdate(math.floor(venue_time), usegmt=True),
                "retry-after": formatdate(math.ceil(venue_time + seconds), usegmt=True),
            }
        return {"retry-after": "soon"} if form == "unreadable" else {}

    def without_id(self, response: Response) -> Response:
        body = msgspec.json.decode(response[2])
        body.pop("id", None)
        body.pop("orders", None)
        return 200, response[1], msgspec.json.encode(body)

    def push(self, report: Report) -> bytes:
        return msgspec.json.encode({"type": "order", "order": _order(report)})


def _route(request: Request) -> Operation:
    path, _, query = request.target.partition("?")
    match request.method, *path.split("/")[1:]:
        case "GET", "orders":
            return Operation("listing", cursor=_cursor(query))
        case "GET", "trades":
            return Operation("trades", cursor=_cursor(query))
        case "POST", "orders":
            operation = _placement(request.body)
        case "GET", "orders", "by-client-id", client_id:
            operation = Operation("status", client_id=unquote(client_id))
        case "GET", "orders", order_id:
            operation = Operation("status", order_id=unquote(order_id))
        case "DELETE", "orders", order_id:
            operation = Operation("cancel", order_id=unquote(order_id))
        case _:
            message = f"no endpoint {request.method} {path[:200]}"
            return Operation("invalid", complaint=Answer("no_endpoint", message=message))
    if query:
        raise ValueError(f"unknown parameter {query.partition('=')[0]!r}")
    return operation


def _cursor(query: str) -> int:
    cursor = 0
    for name, value in parse_qsl(query, keep_blank_values=True) if query else ():
        if name != "after":
            raise ValueError(f"unknown parameter {name!r}")
        if not value.isdecimal() or len(value) > 18:
            raise ValueError("after: must be the `next` of an earlier page")
        cursor = int(value)
    return cursor


def _placement(body: bytes) -> Operation:
    fields = msgspec.json.decode(body, type=_Placement)
    terms = Terms(fields.symbol, fields.side, Decimal(fields.quantity), Decimal(fields.price))
    if not terms.quantity or not terms.price:
        raise ValueError("quantity and price must be above zero")
    return Operation("place", client_id=fields.client_order_id, terms=terms)


def _order(report: Report) -> dict[str, str]:
    terms = report.terms
    return {
        "id": report.order_id,
        "client_order_id": report.client_id,
        "symbol": terms.symbol,
        "side": terms.side,
        "quantity": f"{terms.quantity:f}",
        "price": f"{terms.price:f}",
        "status": report.status,
        "filled": f"{report.filled:f}",
    }


def _trade(trade: Trade) -> dict[str, str]:
    return {
        "id": trade.id,
        "order_id": trade.order_id,
        "symbol": trade.symbol,
        "side": trade.side,
        "quantity": f"{trade.quantity:f}",
        "price": f"{trade.price:f}",
    }
