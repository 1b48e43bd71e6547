"""Binance USD-M futures, in one-way mode. It signs, and limits rates, as Spot does.

A stop is a conditional order, with an ID and endpoints of its own; we spell that ID `algo-123`.
When it triggers it makes an ordinary market order under the same client order ID, which we report
as its successor. That order shows no sign of its stop, so only the journal can tell it from a plain
market order: see `restate`.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from decimal import Decimal
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec
from msgspec.structs import replace

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import ZERO, parse_position
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.values.states import State
from orderproof.gateway.venues import binance_usdm_rows as wire
from orderproof.gateway.venues.base import Answer, Charge, Outcome, StreamOpening, unreadable_order
from orderproof.gateway.venues.binance import Binance, last_candle
from orderproof.gateway.venues.binance_rows import (
    EVERY_CALL,
    LOOKUP,
    ROWS_PER_PAGE,
    code_of,
    error_of,
)
from orderproof.gateway.venues.binance_rules import UsdmInfo, usdm_rules
from orderproof.gateway.venues.binance_usdm_rows import ALGO

_ORDINARY = "ordinary"  # the cursor of a listing's second page
_WINDOW_MS = 7 * 86_400_000 - 3_600_000  # one page of history may span a week
_KEPT_MS = 89 * 86_400_000  # it refuses a start 90 days back
_UNSIGNED = ("/fapi/v1/exchangeInfo", "/fapi/v2/ticker/price", "/fapi/v1/klines")

_STREAM_HOSTS = {
    "fapi.binance.com": "https://fstream.binance.com",
    "demo-fapi.binance.com": "https://fstream.binancefuture.com",
    "testnet.binancefuture.com": "https://fstream.binancefuture.com",
}
_CHARGES = ("FUNDING_FEE", "INSURANCE_CLEAR")

# By body code, and never under a 5xx: a 503 is unclear, whatever its text says.
_REFUSALS = (
    *(-1013, -1022, -1100, -1102, -1106, -1111, -1121, -2010, -2014, -2015, -2018, -2019, -2020),
    *(-2021, -2022, -2023, -2024, -2025, -2026, -2027, -2028, -4003, -4004, -4005, -4013, -4014),
    *(-4016, -4023, -4024, -4045, -4061, -4087, -4088, -4118, -4130, -4131, -4140, -4164, -4189),
    *(-4192, -4400, -4401, -4402, -4411, -5021, -5022, -5024),
)
_TOO_LATE = -5028  # for its timestamp, at the matching engine
_OVERLOADED = -1008  # the one 503 that is documented as a certain failure
_PLACEMENT = (
    EVERY_CALL
    | dict.fromkeys(_REFUSALS, Outcome.REFUSED)
    | {-4116: Outcome.DUPLICATE, _TOO_LATE: Outcome.EXPIRED}
)


class _Asked(NamedTuple):
    """What the caller's last request was for, since a reply such as `[]` does not say."""

    symbol: str = ""
    is_conditional: bool = False
    page: str = ""  # the cursor, less the ID to go on from
    next_page: str | None = None


_ASKED = ContextVar[_Asked]("asked")


class BinanceUsdm(Binance):
    name = "binance-usdm"
    _weight_a_minute = 2400
    rates = ((_weight_a_minute, 60),)
    amends_orders = False
    remembers_unfilled_seconds = 3 * 86_400

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        is_public = request.target.startswith(_UNSIGNED)
        if request.target.startswith("/fapi/v1/listenKey"):
            return replace(request, headers={"x-mbx-apikey": self._key()})
        return request if is_public else super().authorize(request, venue_time)

    def stream(self, venue_time: float) -> None:
        """It is opened with a key."""

    def stream_key(self) -> HttpRequest | None:
        """While a key lasts, asking for one gives the same and renews it."""
        return _request("POST", "v1/listenKey", 1) if self.at_host(_STREAM_HOSTS) else None

    def read_stream_key(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        key = msgspec.json.decode(reply.body, type=wire.ListenKey).listenKey
        return Answer(Outcome.FOUND, stream_key=key)

    def keyed_stream(self, key: str) -> StreamOpening | None:
        url = self.at_host(_STREAM_HOSTS, f"/private/ws/{key}")
        return StreamOpening(url) if url else None

    def charges(self, since: float, now: float, cursor: str | None) -> HttpRequest:
        kind, start = (cursor or f"{_CHARGES[0]}:").split(":")
        since_ms = max(int(since * 1000), int(now * 1000) - _WINDOW_MS)
        _ASKED.set(_Asked(page=kind))
        query = {"incomeType": kind, "startTime": start or since_ms, "limit": ROWS_PER_PAGE}
        return _request("GET", "v1/income", 30, **query)

    def read_charges(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        rows, kind = msgspec.json.decode(reply.body, type=list[wire.Income]), _ASKED.get().page
        cursor = f"{_CHARGES[1]}:" if kind == _CHARGES[0] else None
        if len(rows) >= ROWS_PER_PAGE:
            cursor = f"{kind}:{rows[-1].time}"
        charges = [
            Charge(
                f"{kind}/{e.symbol}/{e.tranId}",
                e.symbol,
                parse_position(e.income),
                e.time / 1000,
                kind == _CHARGES[1],
            )
            for e in rows
        ]
        return Answer(Outcome.FOUND, charges=charges, cursor=cursor)

    def price_at(self, symbol: str, moment: float) -> HttpRequest:
        return _request("GET", "v1/klines", 1, **last_candle(symbol, moment))

    def account(self) -> HttpRequest:
        return _request("GET", "v3/balance", 5)

    def read_account(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        first, *_ = msgspec.json.decode(reply.body, type=list[wire.Balance])
        return Answer(Outcome.FOUND, account_id=first.accountAlias)

    def read_buying_power(self, reply: HttpReply) -> Answer:
        """Free margin, as if there were no leverage."""
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        rows = msgspec.json.decode(reply.body, type=list[wire.Balance])
        return Answer(
            Outcome.FOUND, funds={e.asset: parse_position(e.availableBalance) for e in rows}
        )

    def positions(self) -> Sequence[HttpRequest]:
        return [_request("GET", "v3/positionRisk", 5)]

    def read_positions(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        rows = msgspec.json.decode(reply.body, type=list[wire.Position])
        return Answer(Outcome.FOUND, held=[(e.symbol, parse_position(e.positionAmt)) for e in rows])

    def price(self, symbol: str) -> HttpRequest:
        return _request("GET", "v2/ticker/price", 1, symbol=symbol)

    def rules(self, symbol: str) -> HttpRequest:
        _ASKED.set(_Asked(symbol))
        return _request("GET", "v1/exchangeInfo", 1)

    def read_rules(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return error_of(reply, {})
        info = msgspec.json.decode(reply.body, type=UsdmInfo)
        return Answer(Outcome.FOUND, rules=usdm_rules(info, _ASKED.get().symbol))

    def place(self, order: Order) -> HttpRequest:
        name = order.client_order_id
        terms = {
            "symbol": order.symbol,
            "side": order.side.upper(),
            "quantity": f"{order.quantity:f}",
        }
        if order.reduce_only:  # so that an exit opens nothing after a liquidation
            terms["reduceOnly"] = "true"
        if order.stop_price:
            terms |= {"type": "STOP_MARKET", "triggerPrice": f"{order.stop_price:f}"}
            kind = {"algoType": "CONDITIONAL", "clientAlgoId": name}
            return _request("POST", "v1/algoOrder", 1, **kind, **terms)
        if order.limit_price:
            in_force = "GTX" if order.post_only else order.time_in_force.upper()
            terms |= {"price": f"{order.limit_price:f}", "timeInForce": in_force}
        terms |= {
            "type": order.kind.upper(),
            "newClientOrderId": name,
            "newOrderRespType": "RESULT",
        }
        return _request("POST", "v1/order", 1, **terms)

    def read_placement(self, reply: HttpReply, order: Order) -> Answer:
        if reply.status == 200:
            return _one(reply, order)
        answer = error_of(reply, _PLACEMENT)
        return (
            replace(answer, outcome=Outcome.RATE_LIMITED)
            if code_of(reply) == _OVERLOADED
            else answer
        )

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        return _about("GET", sought)

    def read_lookup(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        return _one(reply, sought) if reply.status == 200 else error_of(reply, LOOKUP)

    def cancel(self, sought: Order | Orphan) -> HttpRequest:
        return _about("DELETE", sought)

    def cancel_keeping_id(self, sought: Order | Orphan) -> HttpRequest:
        return self.cancel(sought)

    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        if not _is_conditional(sought):
            return _one(reply, sought)
        msgspec.json.decode(reply.body, type=wire.Canceled)
        if not isinstance(sought, Order) or sought.dispute or sought.amended:
            return Answer(Outcome.ACCEPTED)
        # It had not triggered, so it has no fill. If it is old, no read would ever find it again.
        ended = replace(
            unreadable_order(sought.client_order_id, sought.venue_order_id or "", sought.symbol),
            side=sought.side,
            quantity=sought.quantity,
            limit_price=sought.limit_price,
            stop_price=sought.stop_price,
            state=State.CANCELED,
            reason="canceled",
        )
        return Answer(Outcome.FOUND, [ended])

    def listing(self, cursor: str | None) -> HttpRequest:
        """Conditional orders come first, so that one which triggers meanwhile is in both pages."""
        _ASKED.set(_Asked(is_conditional=cursor is None))
        return _request("GET", "v1/openOrders" if cursor else "v1/openAlgoOrders", 40)

    def listing_of(self, symbol: str) -> None:  # type: ignore[override]
        """It would take two calls."""

    def read_listing(self, reply: HttpReply) -> Answer:
        if reply.status != 200:
            return error_of(reply, EVERY_CALL)
        if _ASKED.get().is_conditional:
            return Answer(Outcome.FOUND, [*chain(*wire.listed_stops(reply.body))], _ORDINARY)
        return Answer(Outcome.FOUND, wire.listed_orders(reply.body))

    def history(self, symbol: str, since: float, now: float, cursor: str | None) -> HttpRequest:
        """Conditional orders first, so that the order which one made is known for its successor."""
        now_ms = int(now * 1000)
        since_ms = max(int(since * 1000), now_ms - _KEPT_MS)
        kind, start, first_id = (cursor or f"algo:{since_ms}:").split(":")
        next_page = f"order:{since_ms}:" if kind == "algo" else None
        query: dict[str, object] = {"symbol": symbol, "limit": ROWS_PER_PAGE, "startTime": start}
        if (end := int(start) + _WINDOW_MS) < now_ms:
            query["endTime"], next_page = end, f"{kind}:{end + 1}:"
        if first_id:
            query[f"{kind}Id"] = first_id
        _ASKED.set(_Asked(symbol, kind == "algo", f"{kind}:{start}:", next_page))
        return _request("GET", "v1/allAlgoOrders" if kind == "algo" else "v1/allOrders", 5, **query)

    def read_history(self, reply: HttpReply, since: float) -> Answer:
        if reply.status != 200:
            answer = error_of(reply, EVERY_CALL | {-1121: Outcome.MISSING})  # since delisted
            return Answer(Outcome.FOUND) if answer.outcome is Outcome.MISSING else answer
        past: list[Report] = []
        if _ASKED.get().is_conditional:
            stops = wire.listed_stops(reply.body)
            ids = [int(each[0].venue_order_id.removeprefix(ALGO)) for each in stops]
            past += chain(*stops)
        else:
            past += wire.listed_orders(reply.body)
            ids = [int(each.venue_order_id) for each in past]
        is_full = len(ids) >= ROWS_PER_PAGE
        cursor = f"{_ASKED.get().page}{max(ids) + 1}" if is_full else _ASKED.get().next_page
        return Answer(Outcome.FOUND, past=past, cursor=cursor)

    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        if _is_conditional(order):  # which has none, so the smallest page will do
            return _request("GET", "v1/userTrades", 5, symbol=order.symbol, limit=1)
        of_order = {"symbol": order.symbol, "orderId": order.venue_order_id}
        page = {"fromId": cursor or 0, "limit": ROWS_PER_PAGE}
        return _request("GET", "v1/userTrades", 5, **of_order, **page)

    def _fee(self, commission: str) -> Decimal:
        return max(ZERO, parse_position(commission))  # a rebate is not booked

    def read_push(self, message: bytes) -> Sequence[Report]:
        return wire.pushed(msgspec.json.decode(message, type=wire.Push))

    def restate(self, report: Report, order: Order) -> Sequence[Report] | None:
        known, shown = order.venue_order_id, report.venue_order_id
        if shown.startswith(ALGO):
            is_its_stop = order.stop_price or report.replaced_by == known
            if known is None or known.startswith(ALGO) or not is_its_stop:
                return None
            # It is old news, unless it contradicts the order.
            is_odd = order.amended is None and order.difference(report)
            return [replace(report, venue_order_id=known, replaced_by=None)] if is_odd else ()
        if not order.stop_price or report.stop_price or report.limit_price:
            return None
        made = replace(report, stop_price=order.stop_price)
        if known is None or not known.startswith(ALGO):
            return [made]
        waiting = replace(made, state=State.OPEN, reason=None, filled=ZERO, average_price=None)
        return [replace(waiting, venue_order_id=known, replaced_by=shown), made]


def _one(reply: HttpReply, sought: Order | Orphan) -> Answer:
    if _is_conditional(sought):
        row = msgspec.json.decode(reply.body, type=wire.Conditional)
        return Answer(Outcome.FOUND, wire.reports_of(row))
    return Answer(Outcome.FOUND, [wire.report_of(msgspec.json.decode(reply.body, type=wire.Order))])


def _request(method: str, endpoint: str, weight: int, **query: object) -> HttpRequest:
    return HttpRequest(method, f"/fapi/{endpoint}?{urlencode(query)}", {}, weight=weight)


def _is_conditional(sought: Order | Orphan) -> bool:
    if sought.venue_order_id is None:
        return isinstance(sought, Order) and sought.stop_price is not None
    return sought.venue_order_id.startswith(ALGO)


def _about(method: str, sought: Order | Orphan) -> HttpRequest:
    number, name = sought.venue_order_id, sought.client_order_id
    if _is_conditional(sought):
        by = {"algoId": number.removeprefix(ALGO)} if number else {"clientAlgoId": name}
        return _request(method, "v1/algoOrder", 1, **by)
    by = {"orderId": number} if number else {"origClientOrderId": name}
    return _request(method, "v1/order", 1, symbol=sought.symbol, **by)
