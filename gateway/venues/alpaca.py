"""Alpaca's Trading API v2.

Whether it refuses a client order ID after the first order has ended is unsettled, so we count on
that only while the order is open.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import quote, urlencode

import msgspec
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import ZERO, parse_amount, parse_position, parse_total
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.instruments import UNKNOWN_SYMBOL
from orderproof.gateway.values.order import Order, Orphan, Report, Trade
from orderproof.gateway.values.states import State
from orderproof.gateway.venues import alpaca_rows as wire
from orderproof.gateway.venues.alpaca_rules import Asset, held_as, rules_of
from orderproof.gateway.venues.base import (
    DEFAULT_SETTLE_SECONDS,
    NO_PRICE,
    UNREADABLE,
    Answer,
    Credential,
    Denial,
    Outcome,
    Repeats,
    StreamOpening,
    Venue,
    credential_source,
    optional_amount,
    unreadable_order,
    words_of,
)
from orderproof.gateway.venues.retry_after import header_number, seconds_until

MAX_PAGE_SIZE = 500
_LONGEST_CLOSE_SECONDS = 5 * 86_400
_MAX_FILLS_PER_PAGE = 100
_FILLS_MARGIN_SECONDS = 3600  # an adopted order's time of sending is only a guess


# With Alpaca's own error body, whatever its code. Any other answer is unclear.
_REFUSALS = (401, 403, 422)
_MALFORMED = range(40010000, 40020000)  # under a 400, which is not documented as a refusal
_DUPLICATE = "client_order_id must be unique"  # its code is shared with other bad input
_NOT_FOUND = (404, 40410000)

# Every other status, those that may be added too, is live.
_ENDED = {
    "filled": (State.FILLED, None),
    "canceled": (State.CANCELED, "canceled"),
    "expired": (State.CANCELED, "expired"),
    "rejected": (State.REJECTED, "rejected"),
    "replaced": (State.CANCELED, "replaced"),  # unless it names the order that goes on
}
_DATA_HOSTS = dict.fromkeys(
    ("api.alpaca.markets", "paper-api.alpaca.markets"), "https://data.alpaca.markets"
)
_JSON = {"content-type": "application/json"}


class Alpaca(Venue):
    name = "alpaca"
    refuses_repeats = Repeats.WHILE_OPEN
    max_client_id_length = 48
    rates = ((200, 60),)
    follows_its_clock = True
    shows_positions = True
    has_history = True
    names_legs = amends_orders = amends_legs = heirs_may_carry_fills = True

    def __init__(
        self,
        url: str,
        key: Credential,
        secret: Credential,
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
            "apca-api-key-id": credential_source("key", key),
            "apca-api-secret-key": credential_source("secret", secret),
        }

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        credentials = {name: ask() for name, ask in self._credentials.items()}
        return replace(request, headers={**request.headers, **credentials})

    def denial(self, reply: HttpReply) -> Denial | None:
        # With a code, a 403 refuses one order, as for lack of funds.
        if reply.status == 403 and words_of(reply).lower().startswith("forbidden"):
            with suppress(*UNREADABLE):
                if msgspec.json.decode(reply.body, type=wire.Error).code is None:
                    return Denial("unauthorized", words_of(reply))
        return super().denial(reply)

    def account(self) -> HttpRequest:
        return HttpRequest("GET", "/v2/account", {})

    def read_account(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _failed(reply)
        account = msgspec.json.decode(reply.body, type=wire.Account)
        return Answer(Outcome.FOUND, account_id=account.id)

    def positions(self) -> Sequence[HttpRequest]:
        return [HttpRequest("GET", "/v2/positions", {})]

    def read_positions(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _failed(reply)
        rows = msgspec.json.decode(reply.body, type=list[wire.Position])
        return Answer(Outcome.FOUND, held=[(held_as(row.symbol), _signed(row)) for row in rows])

    def history(self, symbol: str, since: float, now: float, cursor: str | None) -> HttpRequest:
        # A time and an order ID cannot go together, so later pages end by their own dates.
        query = {"status": "all", "limit": self._page_size, "direction": "desc", "nested": "true"}
        bound = {"after": _time(since)} if cursor is None else {"before_order_id": cursor}
        return HttpRequest("GET", f"/v2/orders?{urlencode(query | bound)}", {})

    def read_history(self, reply: HttpReply, since: float) -> Answer:
        page = self.read_listing(reply)
        has_more = all((row.created_at or since) >= int(since) for row in page.reports)
        cursor = page.cursor if has_more else None
        return replace(page, reports=(), past=page.reports, cursor=cursor)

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
        return Answer(Outcome.FOUND, rules=rules_of(msgspec.json.decode(reply.body, type=Asset)))

    def price(self, symbol: str) -> HttpRequest:
        target = f"/v2/stocks/{quote(symbol, safe='')}/trades/latest"
        if "/" in symbol:
            target = f"/v1beta3/crypto/us/latest/trades?{urlencode({'symbols': symbol})}"
        origin = self.at_host(_DATA_HOSTS)
        return HttpRequest("GET", target, {}, origin=origin if origin != self.url else None)

    def read_price(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _failed(reply)
        shown = msgspec.json.decode(reply.body, type=wire.LastTrades)
        [trade] = [shown.trade] if shown.trade else shown.trades.values()
        return Answer(Outcome.FOUND, price=parse_amount(trade.p), priced_at=_moment(trade.t))

    def price_at(self, symbol: str, moment: float) -> HttpRequest:
        span = {"start": _time(moment - _LONGEST_CLOSE_SECONDS), "end": _time(moment - 1)}
        query = {"symbols": symbol, "timeframe": "1Min", "sort": "desc", "limit": 1} | span
        # An account without a subscription has the last 15 minutes of this one exchange only.
        path = "/v1beta3/crypto/us/bars?" if "/" in symbol else "/v2/stocks/bars?feed=iex&"
        return replace(self.price(symbol), target=path + urlencode(query))

    def read_price_at(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _failed(reply)
        for bars in (msgspec.json.decode(reply.body, type=wire.Bars).bars or {}).values():
            return Answer(Outcome.FOUND, price=parse_amount(bars[0].c))
        return Answer(Outcome.FOUND, detail=NO_PRICE)

    def pair(self, asset: str, currency: str) -> str:
        return f"{asset}/{currency}"

    def buying_power(self) -> HttpRequest:
        return self.account()

    def read_buying_power(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _failed(reply)
        shown = msgspec.json.decode(reply.body, type=wire.Funds)
        powers = {"": shown.buying_power, "coins": shown.non_marginable_buying_power}
        return Answer(Outcome.FOUND, funds={k: parse_position(v) for k, v in powers.items() if v})

    def stream(self, venue_time: float) -> StreamOpening:
        key, secret = (ask() for ask in self._credentials.values())
        greetings = (
            {"action": "authenticate", "data": {"key_id": key, "secret_key": secret}},
            {"action": "listen", "data": {"streams": ["trade_updates"]}},
        )
        url = f"{self.url.rstrip('/')}/stream"
        return StreamOpening(url, greetings=[msgspec.json.encode(each) for each in greetings])

    def read_greeting(self, message: bytes) -> bool | None:
        said = msgspec.json.decode(message, type=wire.Greeted)
        if said.stream == "authorization":
            return said.data.get("status") == "authorized"
        return bool(said.data.get("streams")) if said.stream == "listening" else None

    def place(self, order: Order) -> HttpRequest:
        return HttpRequest("POST", "/v2/orders", _JSON, msgspec.json.encode(_terms(order)))

    def place_group(self, first: Order, legs: Sequence[Order]) -> HttpRequest:
        body = _terms(first) | {"order_class": "oco" if first.reduce_only else "bracket"}
        if first.reduce_only:
            del body["limit_price"]
        for leg in (each for each in (first, *legs) if each.reduce_only):
            body["stop_loss" if leg.stop_price else "take_profit"] = _prices(leg)
        return HttpRequest("POST", "/v2/orders", _JSON, msgspec.json.encode(body))

    def amend(self, old: Order, new: Order) -> HttpRequest:
        body = {"client_order_id": new.client_order_id} | _prices(new)
        if new.quantity != old.quantity:
            body["qty"] = f"{new.quantity:f}"
        return HttpRequest("PATCH", _path(old), _JSON, msgspec.json.encode(body))

    def read_amendment(self, reply: HttpReply, old: Order, new: Order) -> Answer:
        return self.read_placement(reply, new)

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        if reply.status == 200:
            return _one_order(reply)
        error = msgspec.json.decode(reply.body, type=wire.Error)
        is_malformed = reply.status == 400 and (error.code or 0) in _MALFORMED
        outcome = Outcome.REFUSED if reply.status in _REFUSALS or is_malformed else Outcome.UNCLEAR
        if reply.status == 422 and _DUPLICATE in error.message:
            outcome = Outcome.DUPLICATE
        answer = Answer(
            outcome, detail=f"alpaca_{error.code or reply.status}", message=error.message
        )
        return replace(
            answer, broke_a_rule=outcome is Outcome.REFUSED and "increment" in error.message
        )

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        if sought.venue_order_id is not None:
            has_legs = bool(sought.legs if isinstance(sought, Order) else sought.list_id)
            return HttpRequest("GET", _path(sought) + "?nested=true" * has_legs, {})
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
            return _failed(reply)
        rows = msgspec.json.decode(reply.body, type=list[msgspec.Raw])
        orders = [_listed(row) for row in rows]
        is_full = len(orders) >= self._page_size
        cursor = msgspec.json.decode(rows[-1], type=wire.Names).id if is_full else None
        return Answer(Outcome.FOUND, orders, cursor)

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        # The time bounds the search on a server that ignores `order_id`.
        every = self.trades_since(order.sent_at, cursor)
        of_order = urlencode({"order_id": order.venue_order_id})
        return replace(every, target=f"{every.target}&{of_order}")

    def trades_since(self, since: float, cursor: str | None) -> HttpRequest:
        after = _time(since - _FILLS_MARGIN_SECONDS)
        query = {"after": after, "direction": "asc", "page_size": self._fills_per_page}
        token = {} if cursor is None else {"page_token": cursor}
        return HttpRequest("GET", f"/v2/account/activities/FILL?{urlencode(query | token)}", {})

    def read_trades(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _failed(reply)
        fills = msgspec.json.decode(reply.body, type=list[wire.Fill])
        trades = [(row.symbol, row.order_id, _trade(row)) for row in fills]
        cursor = fills[-1].id if len(fills) >= self._fills_per_page else None
        return Answer(Outcome.FOUND, cursor=cursor, trades=trades)

    def read_push(self, message: bytes) -> Sequence[Report]:
        return [_report(msgspec.json.decode(message, type=wire.Push).data.order)]


def _terms(order: Order) -> dict[str, object]:
    return {
        "client_order_id": order.client_order_id,
        "symbol": order.symbol,
        "side": order.side,
        "type": order.kind,
        "time_in_force": order.time_in_force,
        "qty": f"{order.quantity:f}",
        **_prices(order),
    }


def _prices(order: Order) -> dict[str, str]:
    prices = {"limit_price": order.limit_price, "stop_price": order.stop_price}
    return {name: f"{price:f}" for name, price in prices.items() if price}


def _path(sought: Order | Orphan) -> str:
    return f"/v2/orders/{quote(sought.venue_order_id or '', safe='')}"


def _one_order(reply: HttpReply) -> Answer:
    return Answer(Outcome.FOUND, [_report(msgspec.json.decode(reply.body, type=wire.Order))])


def _read_error(reply: HttpReply) -> Answer:
    code = msgspec.json.decode(reply.body, type=wire.Error).code
    outcome = Outcome.MISSING if (reply.status, code) == _NOT_FOUND else Outcome.UNCLEAR
    return Answer(outcome, detail=f"alpaca_{code or reply.status}")


def _failed(reply: HttpReply) -> Answer:
    return Answer(Outcome.UNCLEAR, detail=_read_error(reply).detail)


def _time(moment: float) -> str:
    return f"{datetime.fromtimestamp(int(moment), UTC):%FT%TZ}"


def _moment(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except ValueError:
        return None


def _signed(position: wire.Position) -> Decimal:
    amount = parse_position(position.qty)
    return amount.copy_abs().copy_negate() if position.side == "short" else amount


def _listed(row: msgspec.Raw) -> Report:
    """Other people's orders are listed too, such as spreads at a negative price."""
    try:
        return _report(msgspec.json.decode(row, type=wire.Order))
    except ValueError:
        names = msgspec.json.decode(row, type=wire.Names)
        report = unreadable_order(names.client_order_id, names.id)
        return replace(report, created_at=_moment(names.created_at))


def _report(order: wire.Order) -> Report:
    state, reason = _ENDED.get(order.status, (State.OPEN, None))
    replaced_by = order.replaced_by if order.status == "replaced" else None
    if replaced_by is not None:
        state, reason = State.OPEN, None
    report = Report(
        client_order_id=order.client_order_id,
        venue_order_id=order.id,
        symbol=order.symbol or "",
        side=order.side or "",
        quantity=optional_amount(order.qty) or ZERO,
        limit_price=optional_amount(order.limit_price),
        stop_price=optional_amount(order.stop_price),
        state=state,
        filled=parse_total(order.filled_qty),
        average_price=optional_amount(order.filled_avg_price),
        reason=reason,
        created_at=_moment(order.created_at),
        changed_at=_moment(order.updated_at),
        replaced_by=replaced_by,
        is_successor=order.replaces is not None,
        cancel_pending=order.status == "pending_cancel",
        is_queued=order.status == "accepted" and order.replaces is None,
        time_in_force=order.time_in_force,
        list_id=order.id if order.order_class in ("bracket", "oco", "oto") else None,
        legs=tuple(map(_report, order.legs or ())),
    )
    return _with_no_leg_as_successor(report) if report.legs else report


def _with_no_leg_as_successor(first: Report) -> Report:
    """A target may show as replaced by the stop that has ended it."""
    ids = {leg.venue_order_id for leg in first.legs if leg.stop_price}
    first, *legs = (
        replace(each, state=State.CANCELED, reason="canceled", replaced_by=None)
        if each.replaced_by in ids and not each.stop_price
        else each
        for each in (first, *first.legs)
    )
    return replace(first, legs=tuple(legs))


def _trade(row: wire.Fill) -> Trade:
    at = _moment(row.transaction_time)
    return Trade(row.id, parse_total(row.qty), parse_total(row.price), at=at)
