"""The reference venue's requests, read into operations."""

import re
from decimal import Decimal
from functools import lru_cache
from urllib.parse import unquote

from msgspec import Struct

from orderproof.mockex.calls import Request
from orderproof.mockex.dialects.parsing import Complaint, Parameters, no_endpoint, parse_with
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
    parameters = Parameters.from_query(query)
    match request.method, *path.split("/")[1:]:
        case "GET", "orders":
            wanted = _order_filter(parameters)
            operation = Operation("listing", history=wanted.ended_too, detail=wanted)
        case "GET", "trades":
            trades_of = parameters.optional_text("order_id")
            after = parameters.whole_number("after") or 0
            operation = Operation("trades", order_id=trades_of, detail=after)
        case "GET", "account":
            operation = Operation("info")
        case "POST", "orders":
            operation = _placement(Parameters.from_json(request.body))
        case "GET", "orders", "by-client-id", client_id:
            operation = Operation("status", client_id=unquote(client_id))
        case "GET", "orders", str(order_id):
            operation = Operation("status", order_id=unquote(order_id))
        case "DELETE", "orders", str(order_id):
            operation = Operation("cancel", order_id=unquote(order_id))
        case _:
            raise no_endpoint(request.method, path)
    parameters.finish()
    return operation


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
