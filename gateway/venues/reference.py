"""The reference venue: JSON over HTTP, with client order IDs unique for ever."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Literal
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import parse_amount, parse_position, parse_total
from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import Order, Orphan, Report, Trade
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import (
    Answer,
    Id,
    Outcome,
    Repeats,
    StreamOpening,
    Venue,
    optional_amount,
)

# A status counts only with its code, since a proxy can answer 404 or 409 too. Any other is unclear.
_PLACEMENT_ERRORS = {
    (400, "bad_request"): Outcome.REFUSED,
    (409, "duplicate_client_order_id"): Outcome.DUPLICATE,
    (422, "order_rejected"): Outcome.REFUSED,
}
_LOOKUP_ERRORS = {(404, "order_not_found"): Outcome.MISSING}

_STATES = {
    "open": (State.OPEN, None),
    "filled": (State.FILLED, None),
    "canceled": (State.CANCELED, "canceled"),
    "expired": (State.CANCELED, "expired"),
    "rejected": (State.REJECTED, "rejected"),
}
_OFFERS = frozenset(product(("limit", "market", "stop"), ("day", "gtc", "ioc"))) - {("stop", "ioc")}
_JSON = {"content-type": "application/json"}


class _Order(Struct):
    id: Id
    client_order_id: Id
    symbol: str
    side: Literal["buy", "sell"]
    type: str
    quantity: str
    price: str | None
    status: Literal["open", "filled", "canceled", "expired", "rejected"]
    filled: str
    average_price: str | None
    created_at: float | None = None
    updated_at: float | None = None
    time_in_force: str | None = None


class _Page(Struct):
    orders: list[_Order]
    next: Id | None


class _Trade(Struct):
    id: Id
    order_id: Id
    symbol: str
    quantity: str
    price: str
    fee: str = "0"
    fee_asset: Id | None = None
    at: float | None = None


class _Trades(Struct):
    trades: list[_Trade]
    next: Id | None


class _Account(Struct):
    id: Id
    positions: dict[str, str]


class _Price(Struct):
    price: str


class _Error(Struct):
    error: Id
    message: str | None = None


class _Push(Struct):
    order: _Order


class Reference(Venue):
    name = "reference"
    refuses_repeats = Repeats.FOR_EVER
    max_client_id_length = 64
    follows_its_clock = True
    shows_positions = True
    has_history = True

    def account(self) -> HttpRequest:
        return HttpRequest("GET", "/account", {})

    def read_account(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        account = msgspec.json.decode(reply.body, type=_Account)
        held = [(symbol, parse_position(amount)) for symbol, amount in account.positions.items()]
        return Answer(Outcome.FOUND, account_id=account.id, held=held)

    def history(self, symbol: str, since: float, now: float, cursor: str | None) -> HttpRequest:
        query = {"status": "all", "since": max(int(since), 0)}
        after = {} if cursor is None else {"after": cursor}
        return HttpRequest("GET", f"/orders?{urlencode(query | after)}", {})

    def read_history(self, reply: HttpReply, since: float) -> Answer:
        page = self.read_listing(reply)
        return replace(page, reports=(), past=page.reports)

    def rules(self, symbol: str) -> Rules:
        return _rules(symbol)

    def price(self, symbol: str) -> HttpRequest:
        return HttpRequest("GET", f"/price?{urlencode({'symbol': symbol})}", {})

    def read_price(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        price = msgspec.json.decode(reply.body, type=_Price).price
        return Answer(Outcome.FOUND, price=parse_amount(price))

    def price_at(self, symbol: str, moment: float) -> HttpRequest:
        return HttpRequest("GET", f"/price?{urlencode({'symbol': symbol, 'at': int(moment)})}", {})

    def pair(self, asset: str, currency: str) -> str:
        return f"{asset}-{currency}"

    def stream(self, venue_time: float) -> StreamOpening:
        return StreamOpening(f"{self.url.rstrip('/')}/stream")

    def place(self, order: Order) -> HttpRequest:
        body = {
            "client_order_id": order.client_order_id,
            "symbol": order.symbol,
            "side": order.side,
            "type": order.kind,
            "time_in_force": order.time_in_force,
            "quantity": f"{order.quantity:f}",
        }
        if price := order.limit_price or order.stop_price:
            body["price"] = f"{price:f}"
        return HttpRequest("POST", "/orders", _JSON, msgspec.json.encode(body))

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        return _one_order(reply, _PLACEMENT_ERRORS)

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        if sought.venue_order_id is None:
            return HttpRequest("GET", f"/orders/by-client-id/{sought.client_order_id}", {})
        return HttpRequest("GET", _path(sought), {})

    def read_lookup(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply, _LOOKUP_ERRORS)

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        return HttpRequest("DELETE", _path(sought), {})

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply, {})

    def listing(self, cursor: str | None) -> HttpRequest:
        query = "" if cursor is None else f"?{urlencode({'after': cursor})}"
        return HttpRequest("GET", f"/orders{query}", {})

    def read_listing(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        page = msgspec.json.decode(reply.body, type=_Page)
        return Answer(Outcome.FOUND, [_report(order) for order in page.orders], page.next)

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        query = urlencode({"order_id": order.venue_order_id, "after": cursor or 0})
        return HttpRequest("GET", f"/trades?{query}", {})

    def read_trades(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        page = msgspec.json.decode(reply.body, type=_Trades)
        trades = [(row.symbol, row.order_id, _trade(row)) for row in page.trades]
        return Answer(Outcome.FOUND, cursor=page.next, trades=trades)

    def read_push(self, message: bytes) -> Sequence[Report]:
        return [_report(msgspec.json.decode(message, type=_Push).order)]


@lru_cache(maxsize=1024)
def _rules(symbol: str) -> Rules:
    coin, _, currency = symbol.partition("-")
    return Rules(offers=_OFFERS, assets=Assets(symbol, coin=coin, currency=currency or None))


def _path(sought: Order | Orphan) -> str:
    return f"/orders/{quote(sought.venue_order_id or '', safe='')}"


def _one_order(reply: HttpReply, errors: Mapping[tuple[int, str], Outcome]) -> Answer:
    if reply.status != 200:
        return _error(reply, errors)
    return Answer(Outcome.FOUND, [_report(msgspec.json.decode(reply.body, type=_Order))])


def _error(reply: HttpReply, errors: Mapping[tuple[int, str], Outcome]) -> Answer:
    error = msgspec.json.decode(reply.body, type=_Error)
    code = error.error
    outcome = errors.get((reply.status, code), Outcome.UNCLEAR)
    return Answer(outcome, detail=code, message=error.message)


def _trade(row: _Trade) -> Trade:
    quantity, price = parse_total(row.quantity), parse_amount(row.price)
    return Trade(row.id, quantity, price, parse_total(row.fee), row.fee_asset, at=row.at)


def _report(order: _Order) -> Report:
    state, reason = _STATES[order.status]
    price = optional_amount(order.price)
    return Report(
        client_order_id=order.client_order_id,
        venue_order_id=order.id,
        symbol=order.symbol,
        side=order.side,
        quantity=parse_amount(order.quantity),
        limit_price=price if order.type == "limit" else None,
        stop_price=price if order.type == "stop" else None,
        state=state,
        filled=parse_total(order.filled),
        average_price=optional_amount(order.average_price),
        reason=reason,
        created_at=order.created_at,
        changed_at=order.updated_at,
        time_in_force=order.time_in_force,
    )
