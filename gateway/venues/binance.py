"""Binance Spot.

It refuses a client order ID only while its order is open, so a resend can double a filled one.
A cancel may rename the order, so it is known by its `orderId` from the first moment that we can.
"""

import hashlib
import hmac
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import ClassVar
from urllib.parse import urlencode

import msgspec
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import EXACT, parse_amount, parse_position, parse_total
from orderproof.gateway.values.instruments import UNKNOWN_SYMBOL
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.venues import binance_rows as wire
from orderproof.gateway.venues.base import (
    DEFAULT_SETTLE_SECONDS,
    NO_PRICE,
    Answer,
    Credential,
    Denial,
    NoCredential,
    Outcome,
    Repeats,
    StreamOpening,
    Venue,
    credential_source,
    words_of,
)
from orderproof.gateway.venues.binance_rows import EVERY_CALL, LOOKUP, ROWS_PER_PAGE
from orderproof.gateway.venues.binance_rules import SpotInfo, spot_rules
from orderproof.gateway.venues.retry_after import header_number

RECV_WINDOW_MS = 5000
_UNSIGNED = ("/api/v3/exchangeInfo", "/api/v3/avgPrice", "/api/v3/ticker/price", "/api/v3/klines")

# By body code, and never under a 5xx. Any other, such as -1006 and -1007, is unclear.
_PLACEMENT = EVERY_CALL | dict.fromkeys(
    (-1013, -1022, -1100, -1102, -1111, -1121, -2010, -2014, -2015), Outcome.REFUSED
)
_DUPLICATE = "Duplicate order sent"  # its code, -2010, is shared with the refusals
_UNAUTHORIZED = (-1002, -1022, -2014, -2015)
_TOO_MANY_ORDERS = -1015

_ONLY_CANCELED = -2021
_AMENDMENT = _PLACEMENT | dict.fromkeys((_ONLY_CANCELED, -2022), Outcome.REFUSED)  # the new order
_STREAM_HOSTS = {
    **{f"api{n}.binance.com": "https://ws-api.binance.com" for n in ("", "-gcp", 1, 2, 3, 4)},
    "demo-api.binance.com": "https://demo-ws-api.binance.com",
    "testnet.binance.vision": "https://ws-api.testnet.binance.vision",
}


class Binance(Venue):
    name = "binance"
    refuses_repeats = Repeats.WHILE_OPEN
    max_client_id_length = 36
    default_time_in_force = "gtc"
    _weight_a_minute: ClassVar[int] = 6000
    rates = ((_weight_a_minute, 60),)
    follows_its_clock = True
    shows_positions = True
    has_history = True
    history_needs_symbol = True
    amends_orders = refuses_met_stops = True

    def __init__(
        self,
        url: str,
        key: Credential,
        secret: Credential,
        *,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
    ) -> None:
        super().__init__(url, allow_remote=allow_remote, settle_seconds=settle_seconds)
        self._key = credential_source("key", key)
        self._secret = credential_source("secret", secret)

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        path, _, query = request.target.partition("?")
        if path in _UNSIGNED:
            return request
        stamp = f"recvWindow={RECV_WINDOW_MS}&timestamp={int(venue_time * 1000)}"
        query = f"{query}&{stamp}".lstrip("&")
        signature = self._signature(query)
        return replace(
            request,
            target=f"{path}?{query}&signature={signature}",
            headers={"x-mbx-apikey": self._key()},
        )

    def unsent_secrets(self) -> Sequence[str]:
        try:
            return [self._secret()]
        except NoCredential:
            return ()

    def limits_placements_only(self, reply: HttpReply) -> bool:
        return reply.status == 429 and wire.code_of(reply) == _TOO_MANY_ORDERS

    def used_share(self, reply: HttpReply) -> float | None:
        used = header_number(reply.headers.get("x-mbx-used-weight-1m", ""))
        return None if used is None else used / self._weight_a_minute

    def denial(self, reply: HttpReply) -> Denial | None:
        if 400 <= reply.status < 500 and wire.code_of(reply) in _UNAUTHORIZED:
            return Denial("unauthorized", words_of(reply))
        return Denial("firewall", words_of(reply)) if reply.status == 403 else super().denial(reply)

    def account(self) -> HttpRequest:
        return _request("GET", "account", 20, omitZeroBalances="true")

    def read_account(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, EVERY_CALL)
        account = msgspec.json.decode(reply.body, type=wire.Account)
        held = [
            (row.asset, EXACT.add(parse_position(row.free), parse_position(row.locked)))
            for row in account.balances
        ]
        return Answer(Outcome.FOUND, account_id=str(account.uid), held=held)

    def history(self, symbol: str, since: float, now: float, cursor: str | None) -> HttpRequest:
        start = {"startTime": int(since * 1000)} if cursor is None else {"orderId": cursor}
        return _request("GET", "allOrders", 20, symbol=symbol, limit=ROWS_PER_PAGE, **start)

    def read_history(self, reply: HttpReply, since: float) -> Answer:
        if (
            reply.status != 200 and wire.code_of(reply) == -1121
        ):  # delisted since the journal knew it
            return Answer(Outcome.FOUND)
        page = self.read_listing(reply)
        rows = page.reports
        cursor = str(int(rows[-1].venue_order_id) + 1) if len(rows) >= ROWS_PER_PAGE else None
        return replace(page, reports=(), past=rows, cursor=cursor)

    def average_price(self, symbol: str) -> HttpRequest:
        return _request("GET", "avgPrice", 2, symbol=symbol)

    def read_average_price(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        price = msgspec.json.decode(reply.body, type=wire.Price).price
        return Answer(Outcome.FOUND, price=parse_total(price))

    def rules(self, symbol: str) -> HttpRequest:
        return _request("GET", "exchangeInfo", 20, symbol=symbol)

    def read_rules(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            answer = _error(reply, {-1121: Outcome.MISSING, -1100: Outcome.MISSING})
            missing = answer.outcome is Outcome.MISSING
            return Answer(Outcome.FOUND, rules=UNKNOWN_SYMBOL) if missing else answer
        info = msgspec.json.decode(reply.body, type=SpotInfo)
        return Answer(Outcome.FOUND, rules=spot_rules(info))

    def price(self, symbol: str) -> HttpRequest:
        return _request("GET", "ticker/price", 2, symbol=symbol)

    def read_price(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        price = msgspec.json.decode(reply.body, type=wire.Price).price
        return Answer(Outcome.FOUND, price=parse_amount(price))

    def price_at(self, symbol: str, moment: float) -> HttpRequest:
        return _request("GET", "klines", 2, **last_candle(symbol, moment))

    def read_price_at(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, {})
        for candle in msgspec.json.decode(reply.body, type=list[wire.Candle]):
            return Answer(Outcome.FOUND, price=parse_amount(candle.close))
        return Answer(Outcome.FOUND, detail=NO_PRICE)

    def buying_power(self) -> HttpRequest:
        return self.account()

    def read_buying_power(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, EVERY_CALL)
        rows = msgspec.json.decode(reply.body, type=wire.Account).balances
        return Answer(Outcome.FOUND, funds={row.asset: parse_position(row.free) for row in rows})

    def stream(self, venue_time: float) -> StreamOpening | None:
        if (url := self.at_host(_STREAM_HOSTS, "/ws-api/v3")) is None:
            return None
        given = {"apiKey": self._key(), "timestamp": int(venue_time * 1000)}
        given["signature"] = self._signature(urlencode(given))
        call = {"id": 1, "method": "userDataStream.subscribe.signature", "params": given}
        return StreamOpening(url, greetings=[msgspec.json.encode(call)])

    def read_greeting(self, message: bytes) -> bool | None:
        status = msgspec.json.decode(message, type=wire.Greeted).status
        return None if status is None else status == 200

    def _signature(self, query: str) -> str:
        return hmac.new(self._secret().encode(), query.encode(), hashlib.sha256).hexdigest()

    def place(self, order: Order) -> HttpRequest:
        return _request("POST", "order", 1, **_terms(order))

    def place_group(self, first: Order, legs: Sequence[Order]) -> HttpRequest:
        terms = {"symbol": first.symbol, "newOrderRespType": "RESULT"}
        shared = "" if first.reduce_only else "pending"
        if shared:
            terms |= _named("working", _size(first) | _kind(first), first)
        for leg in (each for each in (first, *legs) if each.reduce_only):
            is_above = (leg.side == "sell") != bool(leg.stop_price)
            place = _joined(shared, "above" if is_above else "below")
            kind = _kind(replace(leg, post_only=not leg.stop_price))  # a list's target must be
            terms |= _named(place, kind, leg) | _named(shared, _size(leg))
        endpoint = "otoco" if shared else "oco"
        if any(leg.is_sized_by_venue for leg in legs):
            endpoint = "opoco"
            del terms["pendingQuantity"]
        return _request("POST", f"orderList/{endpoint}", 1, **terms)

    def restate(self, report: Report, order: Order) -> Sequence[Report] | None:
        """The exits of an OPOCO have no quantity until its entry has filled."""
        if order.is_sized_by_venue and report.side and not report.quantity:
            return [replace(report, quantity=order.quantity)]
        return None

    def amend(self, old: Order, new: Order) -> HttpRequest:
        # The new order goes in only if the old one was canceled, and had no fill.
        rules = {"cancelReplaceMode": "STOP_ON_FAILURE", "cancelRestrictions": "ONLY_NEW"}
        terms = _terms(new) | rules
        return _request("POST", "order/cancelReplace", 1, cancelOrderId=old.venue_order_id, **terms)

    def read_amendment(self, reply: HttpReply, old: Order, new: Order) -> Answer:
        if reply.status == 200:
            both = msgspec.json.decode(reply.body, type=wire.Replaced)
            reports = _as_sought(both.newOrderResponse, new), _as_sought(both.cancelResponse, old)
            return Answer(Outcome.FOUND, reports)
        answer = _error(reply, _AMENDMENT)
        if answer.outcome is Outcome.REFUSED and wire.code_of(reply) == _ONLY_CANCELED:
            ended = msgspec.json.decode(reply.body, type=wire.HalfReplaced).data.cancelResponse
            answer.reports = [_as_sought(ended, old)]
        return answer

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        return _one_order(reply, order) if reply.status == 200 else _error(reply, _PLACEMENT)

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        if sought.venue_order_id is None:
            by = {"origClientOrderId": sought.client_order_id}
        else:
            by = {"orderId": sought.venue_order_id}
        return _request("GET", "order", 4, symbol=sought.symbol, **by)

    def read_lookup(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply, sought) if reply.status == 200 else _error(reply, LOOKUP)

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        return _request("DELETE", "order", 1, symbol=sought.symbol, orderId=sought.venue_order_id)

    def cancel_keeping_id(self, sought: Order | Orphan) -> HttpRequest:
        plain = self.cancel(sought)
        return replace(plain, target=f"{plain.target}&newClientOrderId={sought.client_order_id}")

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one_order(reply, sought) if reply.status == 200 else _error(reply, _PLACEMENT)

    def listing(self, cursor: str | None) -> HttpRequest:
        return _request("GET", "openOrders", 80)

    def listing_of(self, symbol: str) -> HttpRequest:
        return _request("GET", "openOrders", 6, symbol=symbol)

    def read_listing(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, EVERY_CALL)
        rows = msgspec.json.decode(reply.body, type=list[msgspec.Raw])
        return Answer(Outcome.FOUND, [wire.listed(row) for row in rows])

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        of_order = {"symbol": order.symbol, "orderId": order.venue_order_id}
        page = {"fromId": cursor or 0, "limit": ROWS_PER_PAGE}
        return _request("GET", "myTrades", 5, **of_order, **page)

    def read_trades(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return _error(reply, EVERY_CALL)
        rows = msgspec.json.decode(reply.body, type=list[wire.TradeRow])
        trades = [
            (row.symbol, str(row.orderId), wire.trade_of(row, self._fee(row.commission)))
            for row in rows
        ]
        cursor = str(rows[-1].id + 1) if len(rows) >= ROWS_PER_PAGE else None
        return Answer(Outcome.FOUND, cursor=cursor, trades=trades)

    def _fee(self, commission: str) -> Decimal:
        return parse_total(commission)

    def read_push(self, message: bytes) -> Sequence[Report]:
        return wire.pushed(msgspec.json.decode(message, type=wire.Push))


def _request(method: str, endpoint: str, weight: int, **query: object) -> HttpRequest:
    return HttpRequest(method, f"/api/v3/{endpoint}?{urlencode(query)}", {}, weight=weight)


def last_candle(symbol: str, before: float) -> dict[str, object]:
    return {"symbol": symbol, "interval": "1m", "endTime": int(before * 1000) - 1, "limit": 1}


def _terms(order: Order) -> dict[str, str]:
    names = {"newClientOrderId": order.client_order_id, "newOrderRespType": "RESULT"}
    return {"symbol": order.symbol} | _size(order) | _kind(order) | names


def _size(order: Order) -> dict[str, str]:
    return {"side": order.side.upper(), "quantity": f"{order.quantity:f}"}


def _kind(order: Order) -> dict[str, str]:
    terms = {"type": wire.TYPES["post_only" if order.post_only else order.kind]}
    if order.limit_price:
        terms["price"] = f"{order.limit_price:f}"
    if order.limit_price and not order.post_only:
        terms["timeInForce"] = order.time_in_force.upper()
    if order.stop_price:
        terms["stopPrice"] = f"{order.stop_price:f}"
    return terms


def _named(prefix: str, terms: dict[str, str], order: Order | None = None) -> dict[str, str]:
    """As one order of a list has them: `price` becomes `abovePrice`."""
    terms = terms | ({"clientOrderId": order.client_order_id} if order else {})
    return {_joined(prefix, name): value for name, value in terms.items()}


def _joined(prefix: str, name: str) -> str:
    return prefix + name[0].upper() + name[1:] if prefix else name


def _one_order(reply: HttpReply, sought: Order | Orphan) -> Answer:
    if b'"orderReports"' in reply.body:
        return _whole_list(reply, sought)
    order = msgspec.json.decode(reply.body, type=wire.Order)
    report = _as_sought(order, sought)
    if report.venue_order_id == sought.venue_order_id:
        if _is_another_of_ours(report.client_order_id, sought.client_order_id):
            return Answer(Outcome.MISSING)  # each symbol has its own IDs, and ours was a wrong one
        report = replace(report, client_order_id=sought.client_order_id)
    return Answer(Outcome.FOUND, [report])


def _is_another_of_ours(name: str, ours: str) -> bool:
    """As against the name that a cancel has given the order."""
    prefixes = {each.rstrip("0123456789abcdef") for each in (name, ours)}
    return name != ours and len(name) == len(ours) and len(prefixes) == 1


def _as_sought(order: wire.Order, sought: Order | Orphan) -> Report:
    report = wire.report_of(order)
    if order.stopPrice is None and isinstance(sought, Order):  # not every reply repeats it
        report = replace(report, stop_price=sought.stop_price)
    return report


def _whole_list(reply: HttpReply, sought: Order | Orphan) -> Answer:
    """With the order that was asked about first."""
    reports = map(wire.report_of, msgspec.json.decode(reply.body, type=wire.Several).orderReports)
    first, *others = sorted(reports, key=lambda r: r.client_order_id != sought.client_order_id)
    return Answer(Outcome.FOUND, [first, *others])


def _error(reply: HttpReply, outcomes: Mapping[int, Outcome]) -> Answer:
    answer = wire.error_of(reply, outcomes)
    if answer.outcome is Outcome.REFUSED and (answer.message or "").startswith(_DUPLICATE):
        answer.outcome = Outcome.DUPLICATE
    return answer
