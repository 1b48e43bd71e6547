"""FYERS API v3.

A tag is only a label here, and repeats are never refused. Its tag filter is not trusted, so every
lookup reads the whole book, which covers one Indian day. Its history of earlier days has no tags.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from urllib.parse import urlencode

import msgspec
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import EXACT, ZERO, parse_amount, parse_position, parse_total
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import Order, Orphan, Report, Trade
from orderproof.gateway.values.states import State
from orderproof.gateway.venues import fyers_rows as wire
from orderproof.gateway.venues.base import (
    DEFAULT_SETTLE_SECONDS,
    NEXT_PAGE,
    NO_PRICE,
    UNREADABLE,
    Answer,
    Credential,
    Denial,
    Id,
    Outcome,
    Repeats,
    StreamOpening,
    Venue,
    credential_source,
    optional_amount,
    unreadable_order,
)
from orderproof.gateway.venues.fyers_rules import Instruments, Symbols, held_as, usual_hours
from orderproof.gateway.venues.retry_after import header_number

_IST_SECONDS = 19_800
_IST = timezone(timedelta(seconds=_IST_SECONDS))
_DAY_SECONDS = 86_400
_OPENING_SECONDS = 9 * 3600  # into the Indian day
_ROWS_PER_PAGE = 100
_PRODUCTS = ("CNC", "INTRADAY", "MARGIN", "MTF")

_PLACED = 1101
_AMENDED = 1102
_AVAILABLE_BALANCE = 10  # the row's ID among the funds
_STREAM_HOSTS = {"api-t1.fyers.in": "https://socket.fyers.in"}
# By body code, and never under a 5xx. Any other, such as 201, is unclear.
_REFUSALS = (-8, -15, -16, -17, -50, -99, -300, -352)
_UNAUTHORIZED = (-8, -15, -16, -17, -352)
_RESTRICTED = "restricted"  # an address that is not registered; its code, -50, is shared

# Every other status is live.
_ENDED = {
    1: (State.CANCELED, "canceled"),
    2: (State.FILLED, None),
    5: (State.REJECTED, "rejected"),
    7: (State.CANCELED, "expired"),
}
_HISTORY_STATUSES = {"Cancelled": 1, "Executed": 2, "Rejected": 5, "Pending": 6, "Expired": 7}
_TYPES = {"limit": 1, "market": 2, "stop": 3, "stop_limit": 4}
_JSON = {"content-type": "application/json"}
_ENCODER = msgspec.json.Encoder(decimal_format="number")


_PUSHED_NAMES = {
    "side": "tran_side",
    "status": "org_ord_status",
    "filledQty": "qty_filled",
    "limitPrice": "price_limit",
    "stopPrice": "price_stop",
    "tradedPrice": "price_traded",
    "orderTag": "ordertag",
    "orderDateTime": "time_oms",
}
_DECODE_PUSH = msgspec.json.Decoder(dict[str, object], float_hook=Decimal).decode


class Fyers(Venue):
    name = "fyers"
    refuses_repeats = Repeats.NEVER
    max_client_id_length = 30
    rates = ((10, 1), (200, 60), (100_000, _DAY_SECONDS))
    follows_its_clock = True
    lists_every_order = True
    lists_every_trade = True
    shows_positions = True
    has_history = True
    amends_orders = amends_in_place = True

    def __init__(
        self,
        url: str,
        app_id: Credential,
        token: Credential,
        *,
        product: str = "CNC",
        instruments: Instruments | Callable[[], Instruments] | None = None,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
    ) -> None:
        """`instruments`: rows of the symbol master, or a function that each reconciliation asks.

        Without a row, a `-EQ` symbol's price goes out untouched, and any other symbol is unknown.
        """
        super().__init__(url, allow_remote=allow_remote, settle_seconds=settle_seconds)
        if product not in _PRODUCTS:
            raise ConfigurationError(f"product: must be one of {', '.join(_PRODUCTS)}")
        self._product = product
        self._symbols = Symbols(instruments)
        self._app_id = credential_source("app_id", app_id)
        self._token = credential_source("token", token)
        self.refresh_rules()

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        return replace(request, headers={**request.headers, **self._credentials()})

    def denial(self, reply: HttpReply) -> Denial | None:
        try:
            said = msgspec.json.decode(reply.body, type=wire.Reply)
        except UNREADABLE:
            return super().denial(reply)
        is_restricted = said.code == -50 and _RESTRICTED in (said.message or "").lower()
        if reply.status < 500 and (said.code in _UNAUTHORIZED or is_restricted):
            return Denial("unauthorized", said.message or f"code {said.code}", is_restricted)
        return super().denial(reply)

    def may_be_moving_positions(self, traded_at: float, now: float) -> bool:
        is_before_opening = (now + _IST_SECONDS) % _DAY_SECONDS < _OPENING_SECONDS
        return self._product == "CNC" and _day(now) == _day(traded_at) + 1 and is_before_opening

    def account(self) -> HttpRequest:
        return HttpRequest("GET", "/api/v3/profile", {})

    def read_account(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        owner = msgspec.json.decode(reply.body, type=wire.Profile).data
        return Answer(Outcome.FOUND, account_id=owner.fy_id)

    def positions(self) -> Sequence[HttpRequest]:
        return [HttpRequest("GET", f"/api/v3/{name}", {}) for name in ("positions", "holdings")]

    def read_positions(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        shown = msgspec.json.decode(reply.body, type=wire.Held)
        if shown.code != 200 and shown.netPositions is None and shown.holdings is None:
            return Answer(Outcome.UNCLEAR, detail=f"fyers_{shown.code}")  # and not an empty account
        rows = [(row.symbol, row.netQty) for row in shown.netPositions or ()]
        rows += [(row.symbol, row.quantity) for row in shown.holdings or ()]
        held = [
            (held_as(symbol), EXACT.multiply(parse_position(amount), self._symbols.units(symbol)))
            for symbol, amount in rows
        ]
        return Answer(Outcome.FOUND, held=held)

    def history(self, symbol: str, since: float, now: float, cursor: str | None) -> HttpRequest:
        first, last = (f"{datetime.fromtimestamp(each, _IST):%F}" for each in (since, now))
        query = f"from_date={first}&to_date={last}&page_size={_ROWS_PER_PAGE}&page_no={cursor or 1}"
        return HttpRequest("GET", f"/api/v3/order-history?{query}", {})

    def read_history(self, reply: HttpReply, since: float) -> Answer:
        if failed := _failure(reply):
            return failed
        rows = msgspec.json.decode(reply.body, type=wire.History).data or []
        cursor = NEXT_PAGE if len(rows) >= _ROWS_PER_PAGE else None
        return Answer(Outcome.FOUND, past=[self._past(row) for row in rows], cursor=cursor)

    def refresh_rules(self) -> None:
        self._symbols.refresh()

    def wait_seconds(self, reply: HttpReply, venue_time: float) -> float | None:
        milliseconds = header_number(reply.headers.get("x-retry-after-ms", ""))
        hints = super().wait_seconds(reply, venue_time), milliseconds and milliseconds / 1000
        return max(filter(None, hints), default=None)

    def read_covers(self, sent_at: float, read_at: float) -> bool:
        return _day(sent_at) >= _day(read_at)

    def rules(self, symbol: str) -> Rules:
        return self._symbols.rules(symbol)

    def price(self, symbol: str) -> HttpRequest:
        return HttpRequest("GET", f"/data/quotes?{urlencode({'symbols': symbol})}", {})

    def read_price(self, reply: HttpReply) -> Answer:
        [quote] = msgspec.json.decode(reply.body, type=wire.Quotes).d
        return Answer(Outcome.FOUND, price=parse_amount(quote.v.lp))

    def price_at(self, symbol: str, moment: float) -> HttpRequest:
        span = {"range_from": int(moment - 5 * _DAY_SECONDS), "range_to": int(moment - 1)}
        query = {"symbol": symbol, "resolution": "60", "date_format": 0} | span
        return HttpRequest("GET", f"/data/history?{urlencode(query)}", {})

    def read_price_at(self, reply: HttpReply) -> Answer:
        for candle in msgspec.json.decode(reply.body, type=wire.Candles).candles[-1:]:
            return Answer(Outcome.FOUND, price=parse_amount(candle.close))
        return Answer(Outcome.FOUND, detail=NO_PRICE)

    def seconds_to_opening(self, symbol: str, now: float) -> float:
        opens, closes = usual_hours(symbol)
        seconds = (now + _IST_SECONDS) % _DAY_SECONDS
        is_weekend = datetime.fromtimestamp(now, _IST).weekday() >= 5
        return (
            (opens - seconds) % _DAY_SECONDS if is_weekend or not opens <= seconds < closes else 0
        )

    def buying_power(self) -> HttpRequest:
        return HttpRequest("GET", "/api/v3/funds", {})

    def read_buying_power(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        rows = msgspec.json.decode(reply.body, type=wire.Funds).fund_limit
        [row] = [row for row in rows if row.id == _AVAILABLE_BALANCE]
        free = EXACT.add(parse_position(row.equityAmount), parse_position(row.commodityAmount))
        return Answer(Outcome.FOUND, funds={"": free})

    def stream(self, venue_time: float) -> StreamOpening | None:
        if (url := self.at_host(_STREAM_HOSTS, "/trade/v3")) is None:
            return None
        greeting = msgspec.json.encode({"T": "SUB_ORD", "SLIST": ["orders"], "SUB_T": 1})
        return StreamOpening(url, self._credentials(), [greeting])

    def read_greeting(self, message: bytes) -> bool | None:
        said = _DECODE_PUSH(message)
        return None if "orders" in said else said.get("s") == "ok"

    def amend(self, old: Order, new: Order) -> HttpRequest:
        body = {
            "id": old.venue_order_id,
            "type": _TYPES[new.kind],
            "limitPrice": new.limit_price or 0,
            "stopPrice": new.stop_price or 0,
        }
        if new.quantity != old.quantity or old.amended:
            body["qty"] = int(EXACT.divide(new.quantity, self._symbols.units(new.symbol)))
        return HttpRequest("PATCH", "/api/v3/orders/sync", _JSON, _ENCODER.encode(body))

    def read_amendment(self, reply: HttpReply, old: Order, new: Order) -> Answer:
        said = msgspec.json.decode(reply.body, type=wire.Reply)
        if (reply.status, said.s, said.code) != (200, "ok", _AMENDED) or not old.venue_order_id:
            return replace(self.read_placement(reply, new), reports=())
        changed = _just_placed(new, old.venue_order_id)
        return Answer(Outcome.FOUND, [replace(changed, client_order_id=old.client_order_id)])

    def place(self, order: Order) -> HttpRequest:
        body = {
            "orderTag": order.client_order_id,
            "symbol": order.symbol,
            "side": 1 if order.side == "buy" else -1,
            "type": _TYPES[order.kind],
            "qty": int(EXACT.divide(order.quantity, self._symbols.units(order.symbol))),
            "limitPrice": order.limit_price or 0,
            "stopPrice": order.stop_price or 0,
            "validity": order.time_in_force.upper(),
            "productType": self._product,
            "disclosedQty": 0,
            "offlineOrder": False,
        }
        return HttpRequest("POST", "/api/v3/orders/sync", _JSON, _ENCODER.encode(body))

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        said = msgspec.json.decode(reply.body, type=wire.Reply)
        if (reply.status, said.s, said.code) == (200, "ok", _PLACED) and said.id:
            return Answer(Outcome.FOUND, [_just_placed(order, msgspec.convert(said.id, Id))])
        refused = said.s == "error" and said.code in _REFUSALS and reply.status < 500
        outcome = Outcome.REFUSED if refused else Outcome.UNCLEAR
        return Answer(outcome, detail=f"fyers_{said.code}", message=said.message)

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        body = msgspec.json.encode({"id": sought.venue_order_id})
        return HttpRequest("DELETE", "/api/v3/orders/sync", _JSON, body)

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        said = msgspec.json.decode(reply.body, type=wire.Reply)
        outcome = Outcome.ACCEPTED if said.s == "ok" else Outcome.UNCLEAR
        return Answer(outcome, detail=f"fyers_{said.code}", message=said.message)

    def listing(self, cursor: str | None) -> HttpRequest:
        return HttpRequest("GET", "/api/v3/orders", {})

    def read_listing(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        orders = msgspec.json.decode(reply.body, type=wire.Book).orderBook
        return Answer(Outcome.FOUND, [self._listed(row) for row in orders])

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        return HttpRequest("GET", "/api/v3/tradebook", {})

    def read_trades(self, reply: HttpReply) -> Answer:
        if failed := _failure(reply):
            return failed
        trades = []
        for row in msgspec.json.decode(reply.body, type=wire.TradeBook).tradeBook:
            quantity = self._in_units(row.symbol, row.tradedQty)
            trade = Trade(str(row.tradeNumber), quantity, parse_total(row.tradePrice))
            trades.append((row.symbol, row.orderNumber, trade))
        return Answer(Outcome.FOUND, trades=trades)

    def read_push(self, message: bytes) -> Sequence[Report]:
        pushed = _DECODE_PUSH(message).get("orders")
        if not isinstance(pushed, dict):
            return ()
        fields = {
            name: pushed.get(_PUSHED_NAMES.get(name, name)) for name in wire.Order.__struct_fields__
        }
        fields["filledQty"] = fields["filledQty"] or 0  # an event leaves out what is zero
        return [self._report(msgspec.convert(fields, wire.Order))]

    def _credentials(self) -> dict[str, str]:
        return {"authorization": f"{self._app_id()}:{self._token()}"}

    def _in_units(self, symbol: str, quantity: Decimal) -> Decimal:
        return EXACT.multiply(parse_total(quantity), self._symbols.units(symbol))

    def _listed(self, row: msgspec.Raw) -> Report:
        """The book holds other people's orders too, and one odd row must not hide the rest."""
        try:
            return self._report(msgspec.json.decode(row, type=wire.Order))
        except ValueError:
            names = msgspec.json.decode(row, type=wire.Names)
            return unreadable_order(names.tag, names.id)

    def _report(self, order: wire.Order) -> Report:
        state, reason = _ENDED.get(order.status, (State.OPEN, None))
        return Report(
            client_order_id=order.tag,
            venue_order_id=order.id,
            symbol=order.symbol,
            side="buy" if order.side == 1 else "sell",
            quantity=self._in_units(order.symbol, order.qty),
            limit_price=optional_amount(order.limitPrice),
            stop_price=optional_amount(order.stopPrice),
            state=state,
            filled=self._in_units(order.symbol, order.filledQty),
            average_price=optional_amount(order.tradedPrice),
            reason=reason,
            time_in_force="ioc" if order.orderValidity == "IOC" else "day",
            created_at=_moment(order.orderDateTime),
            changed_at=_moment(order.orderDateTime),  # an order there lasts one session
        )

    def _past(self, raw: msgspec.Raw) -> Report:
        try:
            row = msgspec.json.decode(raw, type=wire.PastOrder)
            order = wire.Order(
                id=row.id_fyers,
                symbol=row.symbol,
                side=1 if row.transaction_type == "BUY" else -1,
                status=_HISTORY_STATUSES[row.status],
                qty=row.qty,
                filledQty=row.tradedqty,
                limitPrice=row.limit_price,
                tradedPrice=row.traded_price,
            )
            at = row.trade_date_time / 1000  # an order there lasts one day
            return replace(self._report(order), created_at=at, changed_at=at)
        except (ValueError, KeyError):
            return unreadable_order("", "")


@lru_cache(maxsize=4096)
def _moment(text: str | None) -> float | None:
    """Such as 09-Mar-2023 09:34:38. Not by strptime, whose months follow the locale."""
    parts = parsedate_tz(f"{text or ''} +0530")
    try:
        return float(mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None


def _day(moment: float) -> float:
    return (moment + _IST_SECONDS) // _DAY_SECONDS


def _failure(reply: HttpReply) -> Answer | None:
    said = msgspec.json.decode(reply.body, type=wire.Reply)
    succeeded = (reply.status, said.s) == (200, "ok")
    return None if succeeded else Answer(Outcome.UNCLEAR, detail=f"fyers_{said.code}")


def _just_placed(order: Order, venue_order_id: str) -> Report:
    """A placement's reply holds only the ID."""
    return Report(
        client_order_id=order.client_order_id,
        venue_order_id=venue_order_id,
        symbol=order.symbol,
        side=order.side,
        quantity=order.quantity,
        limit_price=order.limit_price,
        stop_price=order.stop_price,
        state=State.OPEN,
        filled=ZERO,
    )
