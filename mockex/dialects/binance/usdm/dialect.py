"""Binance USD-M futures: positions are margined, and a stop is an object of another kind."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property, partial
from itertools import product
from operator import attrgetter
from typing import ClassVar

from msgspec.structs import replace

from orderproof.mockex.calls import Response
from orderproof.mockex.dialects.binance.common import PRICES, Common
from orderproof.mockex.dialects.binance.signing import Detail
from orderproof.mockex.dialects.binance.usdm import orders
from orderproof.mockex.dialects.binance.usdm import wording as words
from orderproof.mockex.dialects.binance.usdm.orders import (
    ALL,
    BATCH,
    CONDITIONAL,
    Extras,
    is_ordinary,
)
from orderproof.mockex.dialects.binance.usdm.routes import ROUTES
from orderproof.mockex.dialects.binance.usdm.streams import ListenKeys, MarketStream, UserStream
from orderproof.mockex.dialects.wording import Json, encode, without_field
from orderproof.mockex.market.futures import FuturesExchange
from orderproof.mockex.market.instruments import Instrument, Range
from orderproof.mockex.market.operations import Answer, Leg, Operation
from orderproof.mockex.market.orders import ZERO, Kind, Order, Report, Terms, TimeInForce

_TICK, _LOT = Decimal("0.01"), Decimal("0.00001")
_WITH_A_LIMIT: tuple[Kind, ...] = ("limit", "stop_limit")
_TIMES: tuple[TimeInForce, ...] = ("gtc", "ioc", "fok")
_OFFERS = frozenset({*product(_WITH_A_LIMIT, _TIMES), ("market", "gtc"), ("stop", "gtc")})
_CONTRACT = Instrument(_OFFERS, _TICK, _LOT, fees_in_cash=True, may_short=True)
_MOST_AT_MARKET = {"BTCUSDT": 120, "ETHUSDT": 2000, "BNBUSDT": 2000, "SOLUSDT": 5000}
_ALL_CANCELED = {"code": 200, "msg": "The operation of cancel all open order is done."}


class BinanceUsdm(Common):
    instruments = dict.fromkeys(("BTCUSDT", "ETHUSDT", "BNBUSDT", "SOLUSDT"), _CONTRACT) | {
        "HALTUSDT": Instrument(frozenset(), _TICK, _LOT)
    }
    routes = ROUTES
    streams: ClassVar = {
        **dict.fromkeys(("/public", "/market", "/ws", "/stream"), MarketStream),
        "/private": UserStream,
    }
    order_kinds = (
        f"{', '.join(orders.TYPES)}; {', '.join(orders.TIMES)}; reduceOnly, positionSide;"
        f" as conditional orders {', '.join(orders.STOP_TYPES)}, closePosition"
    )
    symbol_pattern = "[A-Z0-9]{1,20}USDT"
    exchange_type = FuturesExchange
    exchange: FuturesExchange
    refuses_unmet_fok = overload_is_certain = True
    remembers_unfilled_seconds = 3 * 86_400
    account_id = "SgsRmock"
    rates = ((2400, 60),)
    order_rates = ((300, 10), (1200, 60))
    known_quirks: ClassVar[Mapping[str, str]] = {
        "no_averages": "The reply to a cancel lacks `avgPrice` and `cumQuote`, as a placement's.",
        "plain_503": 'A 503 that did nothing says "Service Unavailable.", and not code -1008.',
    }

    @cached_property
    def listen_keys(self) -> ListenKeys:
        return ListenKeys(self)

    @cached_property
    def _extras(self) -> dict[str, Extras]:
        """By order ID."""
        return {}

    def extras(self, report: Report) -> Extras:
        return self._extras.get(report.order_id, Extras())

    def full_id(self, symbol: str, wire_id: str) -> str:
        """Of either face. A caller may put a word before an `algoId`, to tell the two apart."""
        found = re.fullmatch(r"\D*([0-9]{10,18})", wire_id)
        return str(int(found[1]) - orders.ALGO_IDS_FROM) if found else wire_id

    def as_listed(self, symbol: str, plain: Instrument) -> Instrument:
        lot = Decimal("0.001")
        return replace(
            plain,
            tick=Decimal("0.1") if symbol == "BTCUSDT" else _TICK,
            lot=lot,
            mark=Decimal(PRICES.get(self.assets(symbol)[0], 100)),
            fee_rate=Decimal("0.0004"),
            maker_fee_rate=Decimal("0.0002"),
            quantities=Range(lot, Decimal(10_000_000)),
            market_quantities=Range(lot, Decimal(_MOST_AT_MARKET.get(symbol, 1_000_000))),
            notionals=Range(Decimal(100 if symbol == "BTCUSDT" else 5)),
            reach=Decimal("0.05"),
            trails=Range(Decimal("0.001"), Decimal("0.1")),
            most_orders=200,
        )

    def shows(self, report: Report, detail: Detail, *, as_working: bool = False) -> bool:
        is_old = self.clock.now() > report.created_at + self.remembers_unfilled_seconds
        if is_old and not (report.working or report.filled):
            return False
        if detail.form != CONDITIONAL:
            return is_ordinary(report)
        return report.terms.is_stop and not (as_working and is_ordinary(report))

    def without_id(self, response: Response) -> Response:
        return without_field(super().without_id(response), "algoId")

    def push(self, report: Report) -> bytes:
        extras, order = self.extras(report), self.exchange.get(report.order_id)
        if not is_ordinary(report):
            return encode(words.conditional_event(report, extras))
        trade = self.exchange.trade_behind(report)
        profit = self.exchange.funds.profit_of(trade) if trade else ZERO
        first = next(filter(is_ordinary, order.versions), report) if order else report
        is_amended = bool(report.filled) or report.terms != first.terms
        return encode(words.order_event(report, extras, trade, profit, is_amended=is_amended))

    # Acting

    def act(self, operation: Operation) -> Answer:
        detail: Detail = operation.detail
        if operation.terms is not None:
            legs = Leg(operation.client_id, operation.terms), *operation.legs
            answers = list(map(partial(self._place, detail.form), legs, detail.more))
        elif operation.kind == "amend":
            return self._amend(operation)
        elif detail.form == ALL:
            return self._cancel_all(detail)
        elif detail.form == BATCH:
            answers = [self._cancel(replace(operation, order_id=each)) for each in detail.more]
        else:
            return self._cancel(operation)
        reports = [report for each in answers for report in each.reports]
        return Answer("page", reports, detail=answers) if detail.form == BATCH else answers[0]

    def _place(self, form: str, leg: Leg, extras: Extras) -> Answer:
        exchange, terms = self.exchange, leg.terms
        if (terms.position_side != "both") != exchange.funds.is_hedged:
            return Answer("refused", detail="position_side")
        if terms.closes_position and any(_is_its_twin(terms, each) for each in exchange.working):
            return Answer("refused", detail="second_closing_stop")
        # Noted first, since the order is pushed as it is created.
        order_id = self.order_id(len(exchange.orders) + 1)
        self._extras[order_id] = extras
        answer = exchange.place(leg.client_id, terms)
        if answer.verdict != "order":
            del self._extras[order_id]
            return answer
        order = exchange.order(order_id)
        if extras.good_till_ms:
            expire = partial(exchange.end_if_working, order, "expired")
            self.clock.call_later(extras.good_till_ms / 1000 - self.clock.now(), expire)
        return answer if form == "RESULT" else Answer("order", (order.shown(order.versions[0]),))

    def _cancel(self, operation: Operation) -> Answer:
        report = self.find(operation, math.inf)
        if report is None or not self.shows(report, operation.detail, as_working=True):
            return Answer("not_found")
        answer = self.exchange.cancel(self.exchange.order(report.order_id))
        if answer.verdict == "order" and operation.detail.form == CONDITIONAL:
            return Answer("accepted", answer.reports, detail=report)
        return answer

    def _cancel_all(self, detail: Detail) -> Answer:
        for order in list(self.exchange.working):
            if (
                order.terms.symbol in detail.symbols
                and is_ordinary(order.versions[-1]) != detail.more
            ):
                self.exchange.cancel(order)
        return Answer("accepted")

    def _amend(self, operation: Operation) -> Answer:
        """One that asks for no more than has filled, or for a post-only order to trade, cancels."""
        report, changes = self.find(operation, math.inf), dict(operation.changes)
        if report is None or not report.working:
            return Answer("not_found")
        order = self.exchange.order(report.order_id)
        if not order.terms.limit or order.terms.side != operation.detail.more:
            return Answer("refused", detail="not_amendable")
        if replace(order.terms, **changes) == order.terms:
            return Answer("refused", detail="no_change")
        if changes["quantity"] <= order.filled:
            return self.exchange.cancel(order)
        answer = self.exchange.change(order, **changes)
        return self.exchange.cancel(order) if answer.detail == "would_take" else answer

    # Wording

    def body(self, operation: Operation, answer: Answer) -> tuple[int, object]:
        match answer.verdict:
            case "order":
                return 200, self._row(operation, answer.reports[0])
            case "page" if answer.detail is not None:
                return 200, [self.body(operation, each)[1] for each in answer.detail]
            case "page":
                return 200, [self._row(operation, report) for report in answer.reports]
            case "accepted" if answer.detail is None:
                return 200, _ALL_CANCELED
            case "accepted":
                row = words.conditional(answer.detail, Extras())
                names = {name: row[name] for name in ("algoId", "clientAlgoId")}
                return 200, names | {"code": "200", "msg": "success"}
            case "trades":
                profit_of = self.exchange.funds.profit_of
                return 200, [words.own_trade(each, profit_of(each)) for each in answer.trades]
            case "info":
                return 200, answer.detail
            case "unavailable" if "plain_503" in self.quirks:
                return 503, words.UNAVAILABLE
        return words.error(answer, to_cancel=operation.kind == "cancel")

    def _row(self, operation: Operation, report: Report) -> Json:
        if operation.detail.form == CONDITIONAL:
            return words.conditional(report, self.extras(report))
        row = words.order(report, self.extras(report))
        if operation.writes:
            del row["time"]
        if operation.kind == "place" or (operation.writes and "no_averages" in self.quirks):
            del row["avgPrice"], row["cumQuote"]
        return row


def _is_its_twin(terms: Terms, other: Order) -> bool:
    way = attrgetter("symbol", "side", "position_side", "closes_position", "takes_profit")
    return other.waits_for == "trigger" and way(other.terms) == way(terms)
