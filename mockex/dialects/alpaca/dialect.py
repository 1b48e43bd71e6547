"""Alpaca's Trading API v2: a cancel is only accepted, and lists come 50 at a time, newest first."""

import math
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from functools import partial
from itertools import product
from typing import ClassVar

from msgspec.structs import replace

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects.alpaca import wording as words
from orderproof.mockex.dialects.alpaca.routes import FillFilter, Inquiry, OrderFilter, route
from orderproof.mockex.dialects.base import Dialect, HintForm
from orderproof.mockex.dialects.parsing import parse_with
from orderproof.mockex.dialects.wording import Usage, encode, json_response, without_field
from orderproof.mockex.market.accounts import cash_after, positions_from
from orderproof.mockex.market.exchange import Clock, IdRule
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import EXACT, Kind, Report, Terms, TimeInForce, Trade
from orderproof.mockex.market.origins import fill_behind

_CALLS_A_MINUTE = 200
_SLOW_CANCEL_SECONDS = 2
_KINDS: tuple[Kind, ...] = ("limit", "market", "stop")
_TIMES: tuple[TimeInForce, ...] = ("day", "gtc", "ioc")
_CENT = Decimal("0.01")
_STOCK = Instrument(frozenset(product(_KINDS, _TIMES)) - {("stop", "ioc")}, _CENT, Decimal(1))
_COIN = Instrument(frozenset(product(_KINDS[:2], _TIMES[1:])), _CENT, Decimal("0.00001"))
_OPTION = Instrument(frozenset(product(_KINDS[:2], _TIMES[:1])), _CENT, Decimal(1))


class Alpaca(Dialect):
    instruments = dict.fromkeys(("AAPL", "MSFT", "NVDA", "SPY"), _STOCK) | {
        "DELISTED": Instrument(frozenset()),
        "BTC/USD": _COIN,
    }
    default_time_in_force = "day"
    max_client_id_length = 128
    only_accepts_cancels = True
    account_id = words.ACCOUNT_ID
    rates = ((_CALLS_A_MINUTE, 60),)
    known_quirks: ClassVar[Mapping[str, str]] = {
        "ids_reusable": "A client ID is refused only while its first order is open.",
        "slow_cancel": "An accepted cancel takes 2 seconds, in which the order can still fill.",
    }

    def __init__(self, clock: Clock, quirks: Collection[str] = (), page_size: int = 100) -> None:
        super().__init__(clock, quirks, page_size)
        # Whether an order for BTCUSD is taken, and shown as one for BTC/USD. That is unverified.
        self.takes_aliases = False
        # If set, every placement gets this refusal.
        self.refusal: words.Refusal | None = None
        # A fee leaves the position at once. Its activity appears this much later.
        self.fee_posting_seconds = 0.0
        self._usage = Usage(60)
        if "slow_cancel" in quirks:
            self.exchange.cancel_seconds = _SLOW_CANCEL_SECONDS

    @property
    def id_rule(self) -> IdRule:
        return "while_open" if "ids_reusable" in self.quirks else "for_ever"

    def order_id(self, number: int) -> str:
        return words.order_id(number)

    def list_option(self, symbol: str) -> None:
        """Trade an option, named as AAPL270115C00200000 is. Its cash is not multiplied."""
        self.instruments = {**self.instruments, symbol: _OPTION}

    def parse(self, request: Request) -> Operation:
        return parse_with(partial(route, credentials=self.credentials), request)

    def answer(self, operation: Operation, lag_seconds: float = 0.0) -> Answer:
        self._usage.spend(self.clock.now(), operation.weight)
        return super().answer(operation, lag_seconds)

    def perform(self, operation: Operation, as_of: float) -> Answer:
        if operation.terms is not None:
            return self._place(operation.client_id, operation.terms)
        if operation.kind == "status":
            return self.exchange.look_up(operation, as_of)
        if operation.kind == "cancel":
            answer = self.exchange.cancel(operation, self.exchange.cancel_seconds)
            return Answer("accepted") if answer.verdict == "order" else answer
        if operation.kind == "listing":
            return self._orders(operation.detail, as_of)
        if operation.kind == "trades":
            return self._fills(operation.detail, operation.order_id, as_of)
        if isinstance(operation.detail, FillFilter):
            return self._fees(operation.detail, as_of)
        return self._info(operation.detail, as_of)

    def render(self, operation: Operation, answer: Answer) -> Response:
        status, headers = 200, self._usage_headers(answer)
        body: object
        match answer.verdict:
            case "accepted":
                return 204, headers, b""
            case "order":
                body = words.order(answer.reports[0])
            case "page":
                body = [words.order(report) for report in answer.reports]
            case "trades":
                body = [words.fill(trade) for trade in answer.trades]
            case "info":
                body = answer.detail
            case _:
                status, body = words.error(answer, operation.order_id or operation.client_id)
        return json_response(status, body, headers)

    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        if form in ("seconds", "date"):
            return {"x-ratelimit-reset": str(math.ceil(self.clock.now() + seconds))}
        return {"x-ratelimit-reset": "soon"} if form == "unreadable" else {}

    def without_id(self, response: Response) -> Response:
        return without_field(response, "id")

    def first_page(self, operation: Operation) -> Operation:
        if not isinstance(wanted := operation.detail, OrderFilter):
            return operation
        return replace(operation, detail=replace(wanted, before_order_id=None, after_order_id=None))

    def push(self, report: Report) -> bytes:
        update = words.update(report)
        if trade := fill_behind(self.exchange, report):
            earlier = (each for each in self.exchange.trades[: trade.number - 1] if not each.void)
            positions = positions_from([*earlier, trade], self.exchange.holdings)
            update |= words.execution(trade, positions[trade.report.terms.symbol].quantity)
            if report.canceling and report.working:
                update["event"] = "partial_fill"
        return encode({"stream": "trade_updates", "data": update})

    def _usage_headers(self, answer: Answer) -> dict[str, str]:
        if answer.verdict == "unavailable":
            return {}
        headers = {"x-ratelimit-limit": str(_CALLS_A_MINUTE), "x-ratelimit-remaining": "0"}
        if answer.verdict not in ("rate_limited", "banned"):  # their reset is `wait_headers`'s
            now = self.clock.now()
            headers["x-ratelimit-remaining"] = str(max(0, _CALLS_A_MINUTE - self._usage.spent(now)))
            headers["x-ratelimit-reset"] = str(self._usage.window_end(now))
        return headers

    def _place(self, client_id: str | None, terms: Terms) -> Answer:
        if self.refusal is not None:
            return Answer("refused", detail=self.refusal)
        if self.takes_aliases:
            pairs = {symbol.replace("/", ""): symbol for symbol in self.instruments}
            terms = replace(terms, symbol=pairs.get(terms.symbol, terms.symbol))
        return self.exchange.place(client_id, terms)

    def _orders(self, wanted: OrderFilter, as_of: float) -> Answer:
        orders, paging = self.exchange.orders, wanted.paging
        if cursor_id := wanted.before_order_id or wanted.after_order_id:
            cursor = self.exchange.find(Operation("status", order_id=cursor_id))
            if cursor is None:
                name = "before_order_id" if wanted.before_order_id else "after_order_id"
                return Answer("bad_request", message=f"{name}: no such order")
            index = orders.index(cursor)
            orders = orders[:index] if wanted.before_order_id else orders[index + 1 :]
        page: list[Report] = []
        for order in reversed(orders) if paging.newest_first else orders:
            report = order.shown_as_of(as_of)
            if (
                report is not None
                and wanted.working in (None, report.working)
                and wanted.side in (None, order.terms.side)
                and (wanted.symbols is None or order.terms.symbol in wanted.symbols)
                and paging.covers(report.created_at)
            ):
                if len(page) == paging.size:
                    return Answer("page", page, cursor=page[-1].order_id)
                page.append(report)
        return Answer("page", page)

    def _fills(self, wanted: FillFilter, order_id: str | None, as_of: float) -> Answer:
        listed = self.exchange.trades_as_of(as_of)
        trades = _activities(
            (each for each in listed if order_id in (None, each.report.order_id)), wanted
        )
        page = trades[: wanted.paging.size]
        cursor = words.fill_id(page[-1]) if len(page) < len(trades) else None
        return Answer("trades", trades=page, cursor=cursor)

    def _fees(self, wanted: FillFilter, as_of: float) -> Answer:
        posted = self.exchange.executions(as_of - self.fee_posting_seconds)
        trades = _activities((each for each in posted if each.fee_is_in_coin), wanted)
        return Answer(
            "info", detail=[words.coin_fee(each) for each in trades[: wanted.paging.size]]
        )

    def _info(self, inquiry: Inquiry, as_of: float) -> Answer:
        if inquiry.topic == "clock":
            return Answer("info", detail=words.clock(self.clock.now()))
        if inquiry.topic == "account":
            return self._account(as_of)
        if inquiry.topic == "assets":
            missing = f"asset not found for {inquiry.asset}"
            rows = {symbol: words.asset(symbol, each) for symbol, each in self.instruments.items()}
        else:
            missing = "position does not exist"
            rows = {
                symbol: words.position(symbol, held, self._mark(symbol))
                for symbol, held in self.exchange.account(as_of).items()
                if held.quantity
            }
        if inquiry.asset is None:
            wanted = dict(inquiry.wanted).items()
            return Answer("info", detail=[row for row in rows.values() if wanted <= row.items()])
        for symbol, row in rows.items():
            if inquiry.asset in (symbol, symbol.replace("/", ""), words.asset_id(symbol)):
                return Answer("info", detail=row)
        return Answer("not_found", message=missing[:200])

    def _account(self, as_of: float) -> Answer:
        positions = self.exchange.account(as_of)
        equity = cash = cash_after(positions.values())
        for symbol, held in positions.items():
            equity = EXACT.fma(held.quantity, self._mark(symbol), equity)
        return Answer("info", detail=words.account(self.account_id, cash, equity))

    def _mark(self, symbol: str) -> Decimal:
        return self.instruments.get(symbol, _STOCK).mark


def _activities(trades: Iterable[Trade], wanted: FillFilter) -> list[Trade]:
    """Those of this page and the pages after it."""
    paging, past = wanted.paging, wanted.past_number
    rows = [
        trade
        for trade in trades
        if paging.covers(trade.report.at)
        and (past is None or (trade.number < past if paging.newest_first else trade.number > past))
    ]
    return rows[::-1] if paging.newest_first else rows
