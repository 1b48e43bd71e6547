"""Binance Spot: calls are signed and expire, and a client ID is free again once its order ends."""

import math
from collections.abc import Collection, Mapping
from decimal import Decimal
from functools import partial
from typing import ClassVar, TypeVar

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects.base import Dialect, HintForm
from orderproof.mockex.dialects.binance import wording as words
from orderproof.mockex.dialects.binance.routes import Detail, Paging, route
from orderproof.mockex.dialects.parsing import parse_with
from orderproof.mockex.dialects.wording import Json, Usage, encode, json_response, without_field
from orderproof.mockex.market.accounts import cash_after
from orderproof.mockex.market.exchange import Clock, IdRule
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import EXACT, ZERO, Order, Report
from orderproof.mockex.market.origins import fill_behind, order_behind

Row = TypeVar("Row")

_MAX_AHEAD_MS = 1000
_TICK, _LOT = Decimal("0.01"), Decimal("0.00001")
_PAIR = Instrument(
    frozenset({("limit", "gtc"), ("limit", "ioc"), ("market", "gtc"), ("stop", "gtc")}), _TICK, _LOT
)


class Binance(Dialect):
    instruments = dict.fromkeys(("BTCUSDT", "ETHUSDT", "BNBUSDT", "SOLUSDT"), _PAIR) | {
        "HALTUSDT": Instrument(frozenset(), _TICK, _LOT)
    }
    default_time_in_force = "gtc"
    max_client_id_length = 36
    requests_expire = True
    account_id = "350000001"
    rates = ((words.WEIGHT_A_MINUTE, 60),)
    known_quirks: ClassVar[Mapping[str, str]] = {
        "cancel_renames": "A canceled order goes by its cancel's client ID, and not by its own.",
        "unknown_is_4xx": "Code -1007, which leaves the outcome unknown, comes with HTTP 408.",
    }

    def __init__(self, clock: Clock, quirks: Collection[str] = (), page_size: int = 100) -> None:
        super().__init__(clock, quirks, page_size)
        self.firewall_until = 0.0  # until then, every call gets the firewall's page
        # Legs of order lists that wait for another to fill, and are listed without a quantity.
        self.pending_legs: set[Order] = set()
        self._order_limits: dict[Usage, int] = {}
        self._weight = Usage(60)
        self._placements = Usage(10)
        self._cancel_ids: dict[Order, str] = {}  # of the orders that a caller canceled

    @property
    def id_rule(self) -> IdRule:
        return "while_open"

    def order_id(self, number: int) -> str:
        return str(number)

    def limit_orders(self, count: int, seconds: int) -> None:
        """Publish and enforce a limit on new orders in each window of the clock."""
        self._order_limits[Usage(seconds)] = count

    def parse(self, request: Request) -> Operation:
        return parse_with(partial(route, credentials=self.credentials), request)

    def is_expired(self, operation: Operation) -> bool:
        detail: Detail | None = operation.detail
        if detail is None or detail.sent_ms is None:
            return False
        age_ms = self.clock.now() * 1000 - detail.sent_ms
        return not -_MAX_AHEAD_MS < age_ms <= detail.window_ms

    def answer(self, operation: Operation, lag_seconds: float = 0.0) -> Answer:
        if self.clock.now() < self.firewall_until:
            return Answer("banned", detail="firewall")
        answer = super().answer(operation, lag_seconds)
        if answer.verdict != "order" or operation.kind == "status":
            self._weight.spend(self.clock.now(), operation.weight)
        elif operation.kind == "place":  # a placement or cancel that succeeds weighs nothing
            for usage in (self._placements, *self._order_limits):
                usage.spend(self.clock.now(), 1)
        return answer

    def perform(self, operation: Operation, as_of: float) -> Answer:
        detail: Detail = operation.detail
        if operation.terms is not None:
            if self._seconds_until_next_order():
                return Answer("rate_limited", detail="order_count")
            answer = self.exchange.place(operation.client_id, operation.terms)
            if answer.verdict == "order" and detail.form == "ACK":  # which tells only the ID
                order = self.exchange.order(answer.reports[0].order_id)
                return Answer("order", (order.versions[0],))
            return answer
        if any(symbol not in self.instruments for symbol in detail.symbols):
            return Answer("refused", detail="symbol")
        if operation.kind == "status":
            report = self._find(operation, as_of)
            return Answer("not_found") if report is None else Answer("order", (report,))
        if operation.kind == "cancel":
            return self._cancel(operation)
        if operation.kind == "listing":
            return self._orders(detail, as_of)
        if operation.kind == "trades":
            return self._trades(operation, as_of)
        return Answer("info", detail=self._info(detail, as_of))

    def render(self, operation: Operation, answer: Answer) -> Response:
        status, now = 200, self.clock.now()
        headers = {"x-mbx-used-weight-1m": str(self._weight.spent(now))}
        body: object
        match answer.verdict:
            case "order" if operation.kind == "place":
                body = self._placed(operation.detail, answer.reports[0])
                headers["x-mbx-order-count-10s"] = str(self._placements.spent(now))
            case "order" if operation.kind == "cancel":
                report = answer.reports[0]
                body = words.canceled(report, _cancel_id(operation, report))
            case "order":
                body = self._order(answer.reports[0])
            case "page":
                body = [self._order(report) for report in answer.reports]
            case "trades":
                body = [words.own_trade(trade) for trade in answer.trades]
            case "info":
                body = answer.detail
            case "banned" if answer.detail == "firewall":
                return 403, {"content-type": "text/html"}, words.FIREWALL_PAGE
            case _:
                if answer.detail == "order_count":
                    headers |= self.wait_headers("seconds", self._seconds_until_next_order())
                status, body = words.error(answer, to_cancel=operation.kind == "cancel")
                if answer.verdict == "status_unknown" and "unknown_is_4xx" in self.quirks:
                    status = 408
        return json_response(status, body, headers)

    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        if form in ("seconds", "date"):
            return {"retry-after": str(math.ceil(seconds))}
        return {"retry-after": "soon"} if form == "unreadable" else {}

    def without_id(self, response: Response) -> Response:
        return without_field(response, "orderId")

    def push(self, report: Report) -> bytes:
        order = order_behind(self.exchange, report) if report.status == "canceled" else None
        cancel_id = self._cancel_ids.get(order) if order else None
        event = words.execution_report(report, fill_behind(self.exchange, report), cancel_id)
        return encode({"subscriptionId": 0, "event": event})

    def _seconds_until_next_order(self) -> float:
        now = self.clock.now()
        full = (usage for usage, most in self._order_limits.items() if usage.spent(now) >= most)
        return max((usage.window_end(now) - now for usage in full), default=0)

    def _shown_client_id(self, report: Report) -> str:
        order = order_behind(self.exchange, report) if report.status == "canceled" else None
        return (order and order.renamed_to) or report.client_id

    def _order(self, report: Report) -> Json:
        row = words.order(report, self._shown_client_id(report))
        if self.pending_legs and order_behind(self.exchange, report) in self.pending_legs:
            del row["origQty"]
            row["status"] = "PENDING_NEW"
        return row

    def _placed(self, detail: Detail, report: Report) -> Json:
        if detail.form == "ACK":
            return words.acknowledgment(report)
        body = words.placed(report)
        if detail.form == "FULL":
            body["fills"] = self._fills(report)
        return body

    def _fills(self, report: Report) -> list[Json]:
        order = order_behind(self.exchange, report) if report.filled else None
        if order is None:
            return []
        return [
            words.fill(trade)
            for trade in self.exchange.trades
            if trade.report.order_id == order.id and trade.report.filled <= report.filled
        ]

    def _find(self, operation: Operation, as_of: float) -> Report | None:
        """The latest order in the call's symbol that has every ID that the call gives."""
        orders, client_id = self.exchange.orders, operation.client_id
        if operation.order_id is not None:
            known = self.exchange.find(operation)
            orders = [known] if known else []
        for order in reversed(orders):
            named = client_id is None or client_id in (order.client_id, order.renamed_to)
            if named and order.terms.symbol in operation.detail.symbols:
                report = order.shown_as_of(as_of)
                if report and client_id in (None, self._shown_client_id(report)):
                    return report
                return None
        return None

    def _cancel(self, operation: Operation) -> Answer:
        report = self._find(operation, math.inf)
        if report is None:
            return Answer("not_found")
        order = self.exchange.order(report.order_id)
        if order.working:  # noted first, since the cancel is pushed as it happens
            self._cancel_ids[order] = _cancel_id(operation, report)
            if "cancel_renames" in self.quirks:
                order.renamed_to = self._cancel_ids[order]
        return self.exchange.cancel(Operation("cancel", order_id=order.id))

    def _orders(self, detail: Detail, as_of: float) -> Answer:
        rows = [
            (int(order.id), report)
            for order in self.exchange.orders
            if not detail.symbols or order.terms.symbol in detail.symbols
            if (report := order.shown_as_of(as_of))
        ]
        if (paging := detail.paging) is None:
            return Answer("page", [report for _, report in rows if report.working])
        page, cursor = _page(
            [row for row in rows if paging.covers(row[0], row[1].created_at)], paging
        )
        return Answer("page", page, cursor=cursor)

    def _trades(self, operation: Operation, as_of: float) -> Answer:
        paging = operation.detail.paging
        rows = [
            (trade.number_in_symbol, trade)
            for trade in self.exchange.trades_as_of(as_of)
            if trade.report.terms.symbol in operation.detail.symbols
            and operation.order_id in (None, trade.report.order_id)
            and paging.covers(trade.number_in_symbol, trade.report.at)
        ]
        page, cursor = _page(rows, paging)
        return Answer("trades", trades=page, cursor=cursor)

    def _info(self, detail: Detail, as_of: float) -> object:
        match detail.topic:
            case "account":
                return self._account(detail.omit_zero_balances, as_of)
            case "instruments":
                symbols = detail.symbols or self.instruments
                instruments = ((symbol, self.instruments[symbol]) for symbol in symbols)
                limits = [(most, each.window_seconds) for each, most in self._order_limits.items()]
                return words.exchange_info(instruments, limits, self.clock.now())
            case "price":
                return words.average_price(self.instruments[detail.symbols[0]], self.clock.now())
            case "time":
                return {"serverTime": int(self.clock.now() * 1000)}
            case "futures":
                return {"symbols": []}
            case "wallet":
                return []
        return {}

    def _account(self, omit_zero_balances: bool, as_of: float) -> Json:
        """Coins start at zero, so a coin's balance is the position, which can be below zero."""
        positions = self.exchange.account(as_of)
        totals = dict.fromkeys(map(words.base_asset, self.instruments), ZERO)
        totals |= {words.base_asset(symbol): held.quantity for symbol, held in positions.items()}
        totals[words.QUOTE_ASSET] = cash_after(positions.values())
        locked: dict[str, Decimal] = {}
        for report in self.exchange.reports(as_of):
            if report.working:
                terms = report.terms
                asset = words.base_asset(terms.symbol)
                amount = max(ZERO, EXACT.subtract(terms.quantity, report.filled))
                if terms.side == "buy":
                    asset, amount = words.QUOTE_ASSET, EXACT.multiply(amount, report.fill_price)
                locked[asset] = EXACT.add(locked.get(asset, ZERO), amount)
        if omit_zero_balances:
            totals = {asset: total for asset, total in totals.items() if total or asset in locked}
        return words.account(self.account_id, totals, locked, as_of)


def _cancel_id(operation: Operation, report: Report) -> str:
    return operation.detail.cancel_id or f"cancel{report.order_id}"


def _page(rows: list[tuple[int, Row]], paging: Paging) -> tuple[list[Row], str | None]:
    """Without a place to start from, the newest rows. The cursor is the first ID left out."""
    if paging.from_id is None and paging.start_ms is None:
        page, rest = rows[-paging.size :], rows[: -paging.size]
    else:
        page, rest = rows[: paging.size], rows[paging.size :]
    return [row for _, row in page], str(rest[0][0]) if rest else None
