"""The reference venue: JSON over HTTP, with client order IDs unique for ever."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct

from orderproof.gateway.amounts import parse_amount, parse_total
from orderproof.gateway.order import Order, Report
from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.states import State
from orderproof.gateway.venues.base import Answer, Outcome, Repeats, Venue

# A status counts only with its code, since a proxy can answer 404 or 409 too. Any other is unclear.
_PLACEMENT_ERRORS = {
    (400, "bad_request"): Outcome.REFUSED,
    (409, "duplicate_client_order_id"): Outcome.DUPLICATE,
    (422, "order_rejected"): Outcome.REFUSED,
}
_LOOKUP_ERRORS = {(404, "order_not_found"): Outcome.MISSING}

_STATES = {
    "open": (State.OPEN, ""),
    "filled": (State.FILLED, ""),
    "canceled": (State.CANCELED, "canceled"),
    "expired": (State.CANCELED, "expired"),
    "rejected": (State.REJECTED, "rejected"),
}
_JSON = {"content-type": "application/json"}

_Id = Annotated[str, Meta(min_length=1, max_length=128)]


class _Order(Struct):
    id: _Id
    client_order_id: _Id
    symbol: str
    side: Literal["buy", "sell"]
    quantity: str
    price: str
    status: Literal["open", "filled", "canceled", "expired", "rejected"]
    filled: str


class _Page(Struct):
    orders: list[_Order]
    next: _Id | None


class _Error(Struct):
    error: _Id


class _Push(Struct):
    order: _Order


class Reference(Venue):
    name = "reference"
    refuses_repeats = Repeats.FOR_EVER
    max_client_id_length = 64

    def place(self, order: Order) -> HttpRequest:
        body = {
            "client_order_id": order.client_order_id,
            "symbol": order.symbol,
            "side": order.side,
            "quantity": f"{order.quantity:f}",
            "price": f"{order.limit_price:f}",
        }
        return HttpRequest("POST", "/orders", _JSON, msgspec.json.encode(body))

    def lookup(self, client_order_id: str, venue_order_id: str | None) -> HttpRequest:
        if venue_order_id is None:
            return HttpRequest("GET", f"/orders/by-client-id/{client_order_id}", {})
        return HttpRequest("GET", f"/orders/{quote(venue_order_id, safe='')}", {})

    def cancel(self, venue_order_id: str) -> HttpRequest:
        return HttpRequest("DELETE", f"/orders/{quote(venue_order_id, safe='')}", {})

    def listing(self, cursor: str | None) -> HttpRequest:
        query = "" if cursor is None else f"?after={quote(cursor, safe='')}"
        return HttpRequest("GET", f"/orders{query}", {})

    def read_placement(self, reply: HttpReply) -> Answer:
        return _one_order(reply, _PLACEMENT_ERRORS)

    def read_lookup(self, reply: HttpReply) -> Answer:
        return _one_order(reply, _LOOKUP_ERRORS)

    def read_cancel(self, reply: HttpReply) -> Answer:
        return _one_order(reply, {})

    def read_listing(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        page = msgspec.json.decode(reply.body, type=_Page)
        return Answer(Outcome.FOUND, [_report(order) for order in page.orders], page.next)

    def read_push(self, message: bytes) -> Sequence[Report]:
        return [_report(msgspec.json.decode(message, type=_Push).order)]


def _one_order(reply: HttpReply, errors: Mapping[tuple[int, str], Outcome]) -> Answer:
    if reply.status != 200:
        return _error(reply, errors)
    return Answer(Outcome.FOUND, [_report(msgspec.json.decode(reply.body, type=_Order))])


def _error(reply: HttpReply, errors: Mapping[tuple[int, str], Outcome]) -> Answer:
    code = msgspec.json.decode(reply.body, type=_Error).error
    return Answer(errors.get((reply.status, code), Outcome.UNCLEAR), detail=code)


def _report(order: _Order) -> Report:
    state, reason = _STATES[order.status]
    return Report(
        client_order_id=order.client_order_id,
        venue_order_id=order.id,
        symbol=order.symbol,
        side=order.side,
        quantity=parse_amount(order.quantity),
        limit_price=parse_amount(order.price),
        state=state,
        filled=parse_total(order.filled),
        reason=reason,
    )
