"""FYERS v3: a tag is only a label, a placement tells only its ID, and books cover only today."""

import math
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from functools import cached_property, partial
from itertools import product
from typing import ClassVar

from msgspec.structs import replace

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects.base import Dialect, HintForm, Query
from orderproof.mockex.dialects.fyers import history
from orderproof.mockex.dialects.fyers import wording as words
from orderproof.mockex.dialects.fyers.routes import ACCOUNT_ID, ROUTES, History, SymbolFile, route
from orderproof.mockex.dialects.fyers.streams import OrderStream
from orderproof.mockex.dialects.parsing import parse_with
from orderproof.mockex.dialects.wording import Json, decode, encode, json_response
from orderproof.mockex.market.accounts import positions_from
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import (
    EXACT,
    ZERO,
    Kind,
    Order,
    Report,
    Terms,
    TimeInForce,
    Trade,
)
from orderproof.mockex.market.rules import IdRule
from orderproof.mockex.prices.hours import Weekdays

_DAY_SECONDS = 86_400
_TRADE_BOOK_TRAIL_SECONDS = 5
_ORDER_IDS_FROM = 25_000_000_000_000
_OTHERS_PRODUCT = "INTRADAY"  # of orders that did not come through the API
_DELIVERY = "CNC"
_KINDS: tuple[Kind, ...] = ("limit", "market", "stop", "stop_limit")
_TIMES: tuple[TimeInForce, ...] = ("day", "ioc")
_SHARE = Instrument(
    frozenset(product(_KINDS, _TIMES)) - {("stop", "ioc"), ("stop_limit", "ioc")},
    Decimal("0.05"),
    Decimal(1),
)
_FUTURE = Instrument(frozenset(product(_KINDS, _TIMES[:1])), Decimal(1), Decimal(1))
_PRICES = {"NSE:SBIN-EQ": 800, "NSE:INFY-EQ": 1500, "NSE:TCS-EQ": 3200, "NSE:ITC-EQ": 400}


class Fyers(Dialect):
    instruments = dict.fromkeys(
        ("NSE:SBIN-EQ", "NSE:INFY-EQ", "NSE:TCS-EQ", "NSE:ITC-EQ"), _SHARE
    ) | {"NSE:NIFTY50-INDEX": Instrument(frozenset()), "MCX:CRUDEOIL-FUT": _FUTURE}
    routes = ROUTES
    streams: ClassVar = {"/trade/v3": OrderStream}
    hosts = ("fyers.in",)
    tickers = "/quotes", ("lp", "bid", "ask")
    order_kinds = "Limit, market, stop and stop-limit; DAY and IOC"
    symbol_pattern = r"[A-Z]{3}:[A-Z0-9&._-]{1,36}"
    cash_asset = "INR"
    refuses_met_stops = sells_more_than_is_held = True
    default_time_in_force = "day"
    max_client_id_length = 30
    only_accepts_cancels = True
    account_id = ACCOUNT_ID
    rates = ((10, 1), (200, 60))
    day_starts_seconds_early = words.IST_SECONDS
    history_has_client_ids = False
    known_quirks: ClassVar[Mapping[str, str]] = {
        "bare_tags": "Tags come back without their prefix.",
        "errors_are_200": "Every negative code but -429 comes with HTTP 200.",
        "tag_filter_misses": "A filter by tag always returns an empty book.",
        "trade_book_trails": "The trade book trails the order book by 5 seconds.",
        "unacknowledged_is_ok": 'Code 201, of unknown outcome, comes with "ok" and an empty ID.',
    }

    # Orders and cancels from any other address are refused. Reads still work.
    address_is_registered = True
    # Whether shares bought for delivery leave the positions for the holdings at midnight.
    settles_overnight = False

    @cached_property
    def _products(self) -> dict[str, str]:
        """By order ID."""
        return {}

    @property
    def id_rule(self) -> IdRule:
        return "never"

    def order_id(self, number: int, symbol: str = "", number_in_symbol: int = 0) -> str:
        return str(_ORDER_IDS_FROM + number)

    def as_listed(self, symbol: str, plain: Instrument) -> Instrument:
        closes = timedelta(hours=23.5 if symbol.startswith("MCX:") else 15.5)
        opens = timedelta(hours=9 if symbol.startswith("MCX:") else 9.25)
        return replace(
            plain,
            mark=Decimal(_PRICES.get(symbol, 100)),
            fee_rate=Decimal("0.0003"),
            fees_in_cash=True,
            may_short=True,
            hours=Weekdays("Asia/Kolkata", opens, closes),
        )

    def parse(self, request: Request) -> Operation:
        return parse_with(partial(route, self), request)

    def perform(self, operation: Operation, as_of: float) -> Answer:
        if operation.writes and not self.address_is_registered:
            return Answer("refused", message="Order placement restricted", detail="address")
        if operation.terms is not None:
            return self._place(operation, operation.terms)
        if operation.kind == "status":
            return self._order_book(operation, as_of)
        if operation.kind in ("cancel", "amend"):
            act = self.exchange.cancel if operation.kind == "cancel" else self.exchange.change
            answer = act(self.exchange.find(operation), **dict(operation.changes))
            return Answer("accepted") if answer.verdict == "order" else answer
        if isinstance(operation.detail, Query):
            return self.ask(operation.detail, as_of)
        if operation.kind == "listing":
            return history.orders(self.exchange, operation.detail, as_of)
        if isinstance(operation.detail, History):
            return history.trades(self.exchange, operation.detail, as_of)
        if operation.kind == "trades":
            return self._trade_book(operation.client_id, as_of)
        if isinstance(operation.detail, SymbolFile):
            return Answer("info", detail=self._symbol_master(operation.detail))
        return Answer("info", detail=self._info(operation.detail, as_of))

    def word(self, operation: Operation, answer: Answer) -> Response:
        match answer.verdict:
            case "order" if operation.kind == "place":
                body = words.success(1101, "Order submitted", id=answer.reports[0].order_id)
            case "accepted" if operation.kind == "amend":
                body = words.success(1102, "Modification submitted", id=operation.order_id)
            case "accepted":
                body = words.success(1103, "Cancel submitted", id=operation.order_id)
            case "page" if isinstance(operation.detail, History):
                body = words.success(
                    data=[history.order_row(each, self._order(each)) for each in answer.reports]
                )
            case "trades" if isinstance(operation.detail, History):
                body = words.success(
                    data=[history.trade_row(self._fill(each)) for each in answer.trades]
                )
            case "order" | "page":
                rows = enumerate(map(self._order, answer.reports), 1)
                body = words.success(orderBook=[row | {"slNo": number} for number, row in rows])
            case "not_found" if operation.kind == "status" and operation.client_id is not None:
                body = words.success(orderBook=[])
            case "trades":
                body = words.success(tradeBook=[self._fill(trade) for trade in answer.trades])
            case "info" if isinstance(answer.detail, bytes):
                return 200, {"content-type": "text/csv"}, answer.detail
            case "info":
                body = answer.detail
            case _:
                return self._error(answer)
        return json_response(200, body)

    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        if form == "unreadable":
            return {"retry-after": "soon", "x-retry-after-ms": "soon"}
        headers = {} if form == "missing" else {"x-retry-after-ms": str(math.ceil(seconds * 1000))}
        if form == "seconds":
            headers["retry-after"] = str(math.ceil(seconds))
        return headers

    def without_id(self, response: Response) -> Response:
        body = decode(response[2])
        for holder in (body, *body.get("orderBook", ())):
            holder.pop("id", None)
        body.pop("data", None)
        if not body.get("orderBook"):  # an empty book has no ID to lose, and would still be valid
            body.pop("orderBook", None)
        return response[0], response[1], encode(body)

    def first_page(self, operation: Operation) -> Operation:
        if not isinstance(wanted := operation.detail, History):
            return operation
        return replace(operation, detail=replace(wanted, number=1))

    def push(self, report: Report) -> bytes:
        return encode(words.update("orders", self._order(report)))

    def pushes_beside(self, trade: Trade) -> dict[str, Json]:
        """The rows that a trade sends on the socket's other topics."""
        symbol, product = trade.report.terms.symbol, self._labels(trade.report)[1]
        held = positions_from(self._sorted_trades(math.inf)[1][product])[symbol]
        position = words.position(symbol, product, held, self.exchange.price(symbol))
        return {"trades": self._fill(trade), "positions": position}

    def _error(self, answer: Answer) -> Response:
        status, body = words.error(answer)
        if answer.verdict == "status_unknown" and "unacknowledged_is_ok" in self.quirks:
            body |= {"s": "ok", "id": ""}
        if body["code"] < 0 and status != 429 and "errors_are_200" in self.quirks:
            status = 200
        return json_response(status, body)

    def _labels(self, report: Report) -> tuple[str, str]:
        """The tag as it is shown, and the product."""
        order = self.exchange.get(report.order_id)
        prefix, tag = ("2:", "Untagged") if order and not order.tagged else ("1:", report.client_id)
        product = self._products.get(order.id if order else "", _OTHERS_PRODUCT)
        return tag if "bare_tags" in self.quirks else prefix + tag, product

    def _order(self, report: Report) -> Json:
        return words.order(report, *self._labels(report)) | {"clientId": self.account_id}

    def _fill(self, trade: Trade) -> Json:
        return words.fill(trade, *self._labels(trade.report)) | {"clientId": self.account_id}

    def _day_start(self) -> float:
        days = (self.clock.now() + words.IST_SECONDS) // _DAY_SECONDS
        return days * _DAY_SECONDS - words.IST_SECONDS

    def _passes_filter(self, order: Order, tag: str | None) -> bool:
        if tag is None:
            return True
        return order.client_id == tag and order.tagged and "tag_filter_misses" not in self.quirks

    def _place(self, operation: Operation, terms: Terms) -> Answer:
        exchange = self.exchange
        is_delivery_sale = self.exchange.matches and (operation.detail, terms.side) == (
            _DELIVERY,
            "sell",
        )
        if is_delivery_sale and exchange.funds.free(terms.symbol) < terms.quantity:
            return Answer("refused", message="Order rejected: not enough holdings")
        # Noted first, since the order is pushed as it is created.
        order_id = self.order_id(len(self.exchange.orders) + 1)
        self._products[order_id] = operation.detail
        answer = self.exchange.place(operation.client_id, terms)
        if answer.verdict != "order":
            del self._products[order_id]
            return answer
        return Answer("order", (self.exchange.order(order_id).versions[0],))

    def _order_book(self, operation: Operation, as_of: float) -> Answer:
        orders, day_start = self.exchange.orders, self._day_start()
        if operation.order_id is not None:
            known = self.exchange.find(operation)
            orders = [known] if known else []
        reports = [
            report
            for order in orders
            if self._passes_filter(order, operation.client_id)
            and (report := order.shown_as_of(as_of))
            and report.created_at >= day_start
        ]
        if operation.whole_book:
            return Answer("page", reports)
        return Answer("order", reports) if reports else Answer("not_found")

    def _trade_book(self, tag: str | None, as_of: float) -> Answer:
        if "trade_book_trails" in self.quirks:
            as_of -= _TRADE_BOOK_TRAIL_SECONDS
        day_start = self._day_start()
        trades = [
            trade
            for trade in self.exchange.trades_as_of(as_of)
            if trade.report.at >= day_start
            and self._passes_filter(self.exchange.order(trade.report.order_id), tag)
        ]
        return Answer("trades", trades=trades)

    def _symbol_master(self, file: SymbolFile) -> Json | bytes:
        listed = {
            symbol: instrument
            for symbol, instrument in self.instruments.items()
            if symbol.startswith(f"{file.exchange}:")
        }
        if file.form == "csv":
            return words.symbol_master_csv(listed)
        return {symbol: words.symbol_details(symbol, each) for symbol, each in listed.items()}

    def _info(self, topic: str, as_of: float) -> Json:
        match topic:
            case "positions":
                return self._positions(as_of)
            case "holdings":
                return self._holdings(as_of)
            case "funds":
                account, funds = self.exchange.account, self.exchange.funds
                free = (
                    funds.free("INR") if self.exchange.matches else account.balances(as_of)["INR"]
                )
                return words.funds(account.opening_cash["INR"], free)
        return words.success(data={"fy_id": self.account_id, "name": "Mock Account"})

    def _sorted_trades(self, as_of: float) -> tuple[list[Trade], dict[str, list[Trade]]]:
        """Those that have settled into the holdings, and the others by product."""
        settled: list[Trade] = []
        by_product: dict[str, list[Trade]] = {}
        day_start = self._day_start()
        for trade in self.exchange.executions(as_of):
            name = self._products.get(trade.report.order_id, _OTHERS_PRODUCT)
            if self.settles_overnight and name == _DELIVERY and trade.report.at < day_start:
                settled.append(trade)
            else:
                by_product.setdefault(name, []).append(trade)
        return settled, by_product

    def _positions(self, as_of: float) -> Json:
        rows, day_start = [], self._day_start()
        for name, trades in self._sorted_trades(as_of)[1].items():
            today = {trade.report.terms.symbol for trade in trades if trade.report.at >= day_start}
            for symbol, held in positions_from(trades).items():
                if held.quantity or symbol in today:
                    rows.append(words.position(symbol, name, held, self.exchange.price(symbol)))
        return words.positions(rows)

    def _holdings(self, as_of: float) -> Json:
        """A sale out of a holding shows twice: here, and as a short position."""
        settled, by_product = self._sorted_trades(as_of)
        unsettled, rows = positions_from(by_product.get(_DELIVERY, ())), []
        held = dict(self.exchange.holdings)
        for symbol, position in positions_from(settled).items():
            held[symbol] = EXACT.add(held.get(symbol, ZERO), position.quantity)
        for symbol, quantity in held.items():
            if quantity:
                net = unsettled[symbol].quantity if symbol in unsettled else ZERO
                sold = max(ZERO, EXACT.minus(net))
                rows.append(words.holding(symbol, quantity, sold, self.exchange.price(symbol)))
        return words.success(holdings=rows, overall={"count_total": len(rows)})
