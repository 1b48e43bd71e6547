"""The reference venue's requests, read into operations."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from orderproof.mockex.calls import Request
from orderproof.mockex.dialects.parsing import Complaint, Parameters, Routes, parse_with
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.market.orders import Kind, Terms, TimeInForce

KINDS: dict[str, Kind] = {"limit": "limit", "market": "market", "stop": "stop"}
TIMES: dict[str, TimeInForce] = {"day": "day", "gtc": "gtc", "ioc": "ioc"}

_SIDES = {"buy": "buy", "sell": "sell"}
_AMOUNT = re.compile(r"[0-9]{1,60}(\.[0-9]{1,60})?")
_CLIENT_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FIELDS = ("symbol", "side", "quantity", "price", "type", "time_in_force", "client_order_id")


class OrderFilter(Struct, frozen=True):
    after: int  # how many of the exchange's orders the earlier pages covered
    ended_too: bool
    since: float  # the earliest time of creation


@lru_cache(maxsize=1024)  # runs make the same calls again and again
def parse(method: str, target: str, body: bytes) -> Operation:
    return parse_with(_route, Request(method, target, {}, body))


def _route(request: Request) -> Operation:
    path, _, query = request.target.partition("?")
    read, parts = ROUTES.find(request.method, path)
    has_body = request.method == "POST"
    parameters = Parameters.from_query_or_json(query, request.body if has_body else None)
    operation = read(parameters, *parts)
    parameters.finish()
    return operation


def _orders(parameters: Parameters) -> Operation:
    wanted = _order_filter(parameters)
    return Operation("listing", history=wanted.ended_too, detail=wanted)


def _trades(parameters: Parameters) -> Operation:
    trades_of = parameters.optional_text("order_id")
    return Operation("trades", order_id=trades_of, detail=parameters.whole_number("after") or 0)


def _price(parameters: Parameters) -> Operation:
    at = float(parameters.optional_text("at", _AMOUNT) or "inf")
    return Operation("info", detail=(parameters.text("symbol"), at))


def _order_filter(parameters: Parameters) -> OrderFilter:
    return OrderFilter(
        parameters.whole_number("after") or 0,
        parameters.choice("status", {"open": False, "all": True}, "open", lacks=("closed",)),
        float(parameters.optional_text("since", _AMOUNT) or 0),
    )


def _placement(fields: Parameters) -> Operation:
    fields.refuse(*(name for name in fields.values if name not in _FIELDS))
    terms = Terms(
        fields.text("symbol"),
        fields.choice("side", _SIDES),
        Decimal(fields.text("quantity", _AMOUNT)),
        Decimal(fields.optional_text("price", _AMOUNT) or 0),
        fields.choice("type", KINDS, "limit", lacks=("stop_limit", "trailing_stop")),
        fields.choice("time_in_force", TIMES, "day", lacks=("fok",)),
    )
    if not terms.quantity or bool(terms.price) == (terms.kind == "market"):
        raise Complaint(
            "quantity must be above zero, and so must price, which a market order lacks"
        )
    return Operation("place", fields.optional_text("client_order_id", _CLIENT_ID), terms=terms)


ROUTES: Routes[Callable[..., Operation]] = Routes(
    {
        "POST /orders": _placement,
        "GET /orders": _orders,
        "GET /orders/by-client-id/{id}": lambda _, name: Operation("status", client_id=name),
        "GET /orders/{id}": lambda _, order_id: Operation("status", order_id=order_id),
        "DELETE /orders/{id}": lambda _, order_id: Operation("cancel", order_id=order_id),
        "GET /trades": _trades,
        "GET /account": lambda _: Operation("info"),
        "GET /price": _price,
    }
)
