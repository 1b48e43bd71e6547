"""What all of Binance's markets share: signed calls, numbered orders, and how they are read."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects.base import Dialect, HintForm, retry_after
from orderproof.mockex.dialects.binance import account
from orderproof.mockex.dialects.binance import wording as words
from orderproof.mockex.dialects.binance.signing import Detail, Paging, route
from orderproof.mockex.dialects.parsing import parse_with
from orderproof.mockex.dialects.wording import json_response, without_field
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Order, Report
from orderproof.mockex.market.rules import IdRule

Row = TypeVar("Row")

PRICES = {"BTC": 60_000, "ETH": 3000, "BNB": 600, "SOL": 150}  # in dollars
_QUOTES = ("USDT", "USDC", "FDUSD", "TUSD", "BTC", "ETH", "BNB", "EUR", "TRY", "BRL", "JPY")


class Common(Dialect):
    hosts = ("binance.com", "binance.vision", "binance.us")
    symbol_pattern = f"[A-Z0-9]{{1,20}}({'|'.join(_QUOTES)})"
    cash_asset = "USDT"
    default_time_in_force = "gtc"
    max_client_id_length = 36
    refuses_met_stops = True
    requests_expire = changes_its_ticks = True
    tickers = "/ticker|/premiumIndex", ("price", "lastPrice", "bidPrice", "askPrice", "markPrice")
    account_id = "350000001"
    firewall_until = 0.0  # until then, every call gets the firewall's page

    @abstractmethod
    def act(self, operation: Operation) -> Answer:
        """Place, cancel or amend."""

    @abstractmethod
    def body(self, operation: Operation, answer: Answer) -> tuple[int, object]:
        """A reply's status and JSON."""

    @property
    def id_rule(self) -> IdRule:
        return "while_open"

    def order_id(self, number: int, symbol: str = "", number_in_symbol: int = 0) -> str:
        return self.full_id(
            symbol, str(number_in_symbol if "ids_per_symbol" in self.quirks else number)
        )

    def full_id(self, symbol: str, wire_id: str) -> str:
        return f"{wire_id}@{symbol}" if "ids_per_symbol" in self.quirks else wire_id

    def assets(self, symbol: str) -> tuple[str, str]:
        quote = next((each for each in _QUOTES if symbol[1:].endswith(each)), self.cash_asset)
        return symbol.removesuffix(quote), quote

    def parse(self, request: Request) -> Operation:
        return parse_with(partial(route, self), request)

    def is_expired(self, operation: Operation) -> bool:
        return operation.detail is not None and operation.detail.is_expired(self.clock.now())

    def answer(self, operation: Operation, lag_seconds: float = 0.0) -> Answer:
        if self.clock.now() < self.firewall_until:
            return Answer("banned", detail="firewall")
        return super().answer(operation, lag_seconds)

    def perform(self, operation: Operation, as_of: float) -> Answer:
        detail: Detail = operation.detail
        if unknown := {symbol[:40] for symbol in detail.symbols if symbol not in self.instruments}:
            self.unlisted |= unknown
            return Answer("refused", detail="symbol")
        if detail.query is not None:
            return self.ask(detail.query, as_of)
        if operation.kind == "status":
            report = self.find(operation, as_of)
            return Answer("not_found") if report is None else Answer("order", (report,))
        if operation.kind == "listing":
            return self._orders(detail, as_of)
        return self._trades(operation, as_of) if operation.kind == "trades" else self.act(operation)

    def word(self, operation: Operation, answer: Answer) -> Response:
        if answer.detail == "firewall":
            return 403, {"content-type": "text/html"}, words.FIREWALL_PAGE
        is_placed = answer.verdict == "order" and operation.kind == "place"
        headers = account.usage_headers(self, with_orders=is_placed)
        return json_response(*self.body(operation, answer), headers)

    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        return retry_after("seconds" if form == "date" else form, seconds, self.clock.now())

    def without_id(self, response: Response) -> Response:
        return without_field(response, "orderId")

    def find(self, operation: Operation, as_of: float) -> Report | None:
        """The latest order in the call's symbol that has every ID that the call gives."""
        detail: Detail = operation.detail
        orders: Sequence[Order | None] = self.exchange.named(operation.client_id)
        if operation.order_id is not None:
            orders = [self.exchange.get(operation.order_id)]
        for order in filter(None, reversed(orders)):
            is_named = operation.client_id in (None, order.client_id)
            is_meant = is_named and self.shows(order.versions[-1], detail)
            if is_meant and order.terms.symbol in (detail.symbols or self.instruments):
                report = order.shown_as_of(as_of)
                return report if report and self.shows(report, detail) else None
        return None

    def shows(self, report: Report, detail: Detail, *, as_working: bool = False) -> bool:
        """Whether a call is about orders of that kind, where some have endpoints of their own."""
        return True

    def _orders(self, detail: Detail, as_of: float) -> Answer:
        exchange, paging = self.exchange, detail.paging
        symbols, working = detail.symbols or self.instruments, paging is None
        rows = []
        for report in exchange.reports(as_of, working=working):
            order = exchange.order(report.order_id)
            if order.terms.symbol in symbols and self.shows(report, detail, as_working=working):
                rows.append((int(order.id.partition("@")[0]), report))
        if paging is None:
            return Answer("page", [report for _, report in rows])
        covered = [(number, row) for number, row in rows if paging.covers(number, row.created_at)]
        page, cursor = _page(covered, paging)
        return Answer("page", page, cursor=cursor)

    def _trades(self, operation: Operation, as_of: float) -> Answer:
        paging = operation.detail.paging
        rows = [
            (trade.number_in_symbol, trade)
            for trade in self.exchange.trades_as_of(as_of, operation.order_id)
            if trade.report.terms.symbol in operation.detail.symbols
            and paging.covers(trade.number_in_symbol, trade.report.at)
        ]
        page, cursor = _page(rows, paging)
        return Answer("trades", trades=page, cursor=cursor)


def _page(rows: list[tuple[int, Row]], paging: Paging) -> tuple[list[Row], str | None]:
    """Without a place to start from, the newest rows. The cursor is the first ID left out."""
    if paging.from_id is None and paging.start_ms is None:
        page, rest = rows[-paging.size :], rows[: -paging.size]
    else:
        page, rest = rows[: paging.size], rows[paging.size :]
    return [row for _, row in page], str(rest[0][0]) if rest else None
