"""Alpaca's Trading API v2.

Whether it refuses a client order ID after the first order has ended is unsettled, so we count on
that only while the order is open.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product
from typing import Literal
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import ZERO, parse_amount, parse_total
from orderproof.gateway.values.errors import ConfigurationError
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
    unreadable_order,
)
from orderproof.gateway.venues.retry_after import header_number, seconds_until

MAX_PAGE_SIZE = 500
_MAX_FILLS_PER_PAGE = 100
_FILLS_MARGIN_SECONDS = 3600  # an adopted order's time of sending is only a guess

# By status and code. Any other is unclear.
_REFUSALS = {(401, None), (403, 40310000), (422, 40010001), (422, 42210000)}
_DUPLICATE = "client_order_id must be unique"  # its code is shared with other bad input
_NOT_FOUND = (404, 40410000)

# Every other status, those that may be added too, is live.
_ENDED = {
    "filled": (State.FILLED, None),
    "canceled": (State.CANCELED, "canceled"),
    "expired": (State.CANCELED, "expired"),
    "rejected": (State.REJECTED, "rejected"),
}
_STOCK = frozenset(product(("limit", "market", "stop"), ("day", "gtc", "ioc"))) - {("stop", "ioc")}
_CRYPTO = frozenset(product(("limit", "market"), ("gtc", "ioc")))


class _Names(Struct):
    id: Id
    client_order_id: Id


class _Order(_Names):
    status: str
    filled_qty: str
    symbol: str | None = None
    side: str | None = None
    qty: str | None = None
    limit_price: str | None = None
    stop_price: str | None = None
    filled_avg_price: str | None = None
    replaced_by: Id | None = None


class _Fill(Struct):
    id: Id
    order_id: Id
    symbol: str
    qty: str
    price: str


class _Asset(Struct):
    asset_class: str = field(name="class")
    tradable: bool
    fractionable: bool
    min_trade_increment: Decimal | None = None
    price_increment: Decimal | None = None


class _Error(Struct):
    message: str
    code: int | None = None


class _Update(Struct):
    order: _Order


class _Push(Struct):
    stream: Literal["trade_updates"]
    data: _Update


class Alpaca(Venue):
    name = "alpaca"
    refuses_repeats = Repeats.WHILE_OPEN
    max_client_id_length = 48
    rates = ((200, 60),)
    follows_its_clock = True
    lists_every_trade = True

    def __init__(
        self,
        url: str,
        key: str,
        secret: str,
        *,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
        page_size: int = MAX_PAGE_SIZE,
    ) -> None:
        super().__init__(url, allow_remote=allow_remote, settle_seconds=settle_seconds)
        if not 0 < page_size <= MAX_PAGE_SIZE:
            raise ConfigurationError(f"page_size: must be from 1 to {MAX_PAGE_SIZE}")
        self._page_size = page_size
        self._fills_per_page = min(page_size, _MAX_FILLS_PER_PAGE)
        self._credentials = {
            "apca-api-key-id": credential("key", key),
            "apca-api-secret-key": credential("secret", secret),
        }

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        return replace(request, headers={**request.headers, **self._credentials})

    def wait_seconds(self, reply: HttpReply, venue_time: float) -> float | None:
        # Every reply has this header, and only on a 429 does it ask for a wait.
        text = reply.headers.get("x-ratelimit-reset", "")
        reset = header_number(text) if reply.status == 429 else None
        hints = (
            super().wait_seconds(reply, venue_time),
            seconds_until(reset, reply.headers, venue_time),
        )
        return max(filter(None, hints), default=None)

    def rules(self, symbol: str) -> HttpRequest:
        return HttpRequest("GET", f"/v2/assets/{quote(symbol, safe='')}", {})

    def read_rules(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            answer = _read_error(reply)
            missing = answer.outcome is Outcome.MISSING
            return Answer(Outcome.FOUND, rules=UNKNOWN_SYMBOL) if missing else answer
        return Answer(Outcome.FOUND, rules=_rules(msgspec.json.decode(reply.body, type=_Asset)))

    def place(self, order: Order) -> HttpRequest:
        body = {
            "client_order_id": order.client_order_id,
            "symbol": order.symbol,
            "side": order.side,
            "type": order.kind,
            "time_in_force": order.time_in_force,
            "qty": f"{order.quantity:f}",
        }
        if price := order.limit_price or order.stop_price:
            body[f"{order.kind}_price"] = f"{price:f}"
        headers = {"content-type": "application/json"}
        return HttpRequest("POST", "/v2/orders", headers, msgspec.json.encode(body))

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        if reply.status == 200:
            return _one_order(reply)
        error = msgspec.json.decode(reply.body, type=_Error)
        outcome = Outcome.REFUSED if (reply.status, error.code) in _REFUSALS else Outcome.UNCLEAR
        if reply.status == 422 and _DUPLICATE in error.message:
            outcome = Outcome.DUPLICATE
        return Answer(outcome, detail=f"alpaca_{error.code or reply.status}")

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        if sought.venue_order_id is not None:
            return HttpRequest("GET", _path(sought), {})
        query = f"client_order_id={sought.client_order_id}"
        return HttpRequest("GET", f"/v2/orders:by_client_order_id?{query}", {})

    def read_lookup(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply) if reply.status == 200 else _read_error(reply)

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        return HttpRequest("DELETE", _path(sought), {})

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        outcome = Outcome.ACCEPTED if reply.status == 204 else Outcome.UNCLEAR
        return Answer(outcome, detail=f"alpaca_{reply.status}")

    def listing(self, cursor: str | None) -> HttpRequest:
        # By order ID, because paging by time skips orders that share a timestamp.
        query = {"status": "open", "limit": self._page_size, "direction": "desc"}
        before = {} if cursor is None else {"before_order_id": cursor}
        return HttpRequest("GET", f"/v2/orders?{urlencode(query | before)}", {})

    def read_listing(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return replace(_read_error(reply), outcome=Outcome.UNCLEAR)
        rows = msgspec.json.decode(reply.body, type=list[msgspec.Raw])
        orders = [_listed(row) for row in rows]
        cursor = (
            msgspec.json.decode(rows[-1], type=_Names).id
            if len(orders) >= self._page_size
            else None
        )
        return Answer(Outcome.FOUND, orders, cursor)

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        since = datetime.fromtimestamp(int(order.sent_at) - _FILLS_MARGIN_SECONDS, UTC)
        query = {"after": f"{since:%FT%TZ}", "direction": "asc", "page_size": self._fills_per_page}
        token = {} if cursor is None else {"page_token": cursor}
        return HttpRequest("GET", f"/v2/account/activities/FILL?{urlencode(query | token)}", {})

    def read_trades(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return replace(_read_error(reply), outcome=Outcome.UNCLEAR)
        fills = msgspec.json.decode(reply.body, type=list[_Fill])
        trades = [
            (row.symbol, row.order_id, Trade(row.id, parse_total(row.qty), parse_total(row.price)))
            for row in fills
        ]
        cursor = fills[-1].id if len(fills) >= self._fills_per_page else None
        return Answer(Outcome.FOUND, cursor=cursor, trades=trades)

    def read_push(self, message: bytes) -> Sequence[Report]:
        return [_report(msgspec.json.decode(message, type=_Push).data.order)]


def _path(sought: Order | Orphan) -> str:
    return f"/v2/orders/{quote(sought.venue_order_id or '', safe='')}"


def _one_order(reply: HttpReply) -> Answer:
    return Answer(Outcome.FOUND, [_report(msgspec.json.decode(reply.body, type=_Order))])


def _read_error(reply: HttpReply) -> Answer:
    code = msgspec.json.decode(reply.body, type=_Error).code
    outcome = Outcome.MISSING if (reply.status, code) == _NOT_FOUND else Outcome.UNCLEAR
    return Answer(outcome, detail=f"alpaca_{code or reply.status}")


def _rules(asset: _Asset) -> Rules:
    if not asset.tradable:
        return NOT_TRADABLE
    if asset.asset_class == "crypto":
        tick, lot = map(optional_amount, (asset.price_increment, asset.min_trade_increment))
        return Rules(offers=_CRYPTO, tick=tick, lot=lot)
    return Rules(
        offers=_STOCK,
        tick=parse_amount("0.01"),
        tick_below_one=parse_amount("0.0001"),
        lot=parse_amount(1),
        day_lot=parse_amount("1e-9") if asset.fractionable else None,
    )


def _listed(row: msgspec.Raw) -> Report:
    """Other people's orders are listed too, such as spreads at a negative price."""
    try:
        return _report(msgspec.json.decode(row, type=_Order))
    except ValueError:
        names = msgspec.json.decode(row, type=_Names)
        return unreadable_order(names.client_order_id, names.id)


def _report(order: _Order) -> Report:
    state, reason = _ENDED.get(order.status, (State.OPEN, None))
    return Report(
        client_order_id=order.client_order_id,
        # An order that someone replaced lives on under another ID, which shows as a mismatch.
        venue_order_id=order.replaced_by or order.id,
        symbol=order.symbol or "",
        side=order.side or "",
        quantity=optional_amount(order.qty) or ZERO,
        limit_price=optional_amount(order.limit_price),
        stop_price=optional_amount(order.stop_price),
        state=state,
        filled=parse_total(order.filled_qty),
        average_price=optional_amount(order.filled_avg_price),
        reason=reason,
    )
