"""Alpaca's Trading API v2: a cancel is only accepted, and lists come 50 at a time, newest first."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, product
from typing import ClassVar

from msgspec.structs import replace

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects.alpaca import refusals
from orderproof.mockex.dialects.alpaca import wording as words
from orderproof.mockex.dialects.alpaca.placements import TYPES, ClosingAll
from orderproof.mockex.dialects.alpaca.routes import ROUTES, ActivityFilter, OrderFilter, route
from orderproof.mockex.dialects.alpaca.streams import DataStream, OrderStream
from orderproof.mockex.dialects.alpaca.times import as_text
from orderproof.mockex.dialects.base import Dialect, HintForm, Query
from orderproof.mockex.dialects.parsing import parse_with
from orderproof.mockex.dialects.wording import Json, encode, json_response, without_field
from orderproof.mockex.market.instruments import Instrument, Range, rounded_down
from orderproof.mockex.market.operations import Answer, Leg, Operation
from orderproof.mockex.market.orders import Kind, Order, Report, Terms, TimeInForce, Trade
from orderproof.mockex.market.rules import IdRule
from orderproof.mockex.prices.feeds import Clock, Market
from orderproof.mockex.prices.hours import Weekdays

_SLOW_CANCEL_SECONDS = 2
_GTC_SECONDS = 90 * 86_400
_CENT = Decimal("0.01")
_PLAIN: tuple[Kind, ...] = ("limit", "market")
_STOPS: tuple[Kind, ...] = ("stop", "stop_limit")
_TIMES: tuple[TimeInForce, ...] = ("day", "gtc", "ioc", "fok")
_STOCK = Instrument(
    frozenset({*product(_PLAIN, _TIMES), *product(_STOPS, _TIMES[:2])}), _CENT, Decimal(1)
)
_COIN = Instrument(
    frozenset({*product(_PLAIN, _TIMES[1:3]), ("stop_limit", "gtc")}), _CENT, Decimal("0.00001")
)
_OPTION = Instrument(frozenset(product(_PLAIN, _TIMES[:1])), _CENT, Decimal(1))
_PRICES = {"AAPL": 200, "MSFT": 400, "NVDA": 150, "SPY": 600, "BTC/USD": 60_000, "ETH/USD": 3000}
_NEW_YORK = Weekdays("America/New_York", timedelta(hours=9.5), timedelta(hours=16))
_DATA_PATHS = ("/v2/iex", "/v2/sip", "/v1beta2/crypto", "/v1beta3/crypto/us")


class Alpaca(Dialect):
    instruments = dict.fromkeys(("AAPL", "MSFT", "NVDA", "SPY"), _STOCK) | {
        "DELISTED": Instrument(frozenset()),
        "BTC/USD": _COIN,
    }
    routes = ROUTES
    streams: ClassVar = {"/stream": OrderStream} | dict.fromkeys(_DATA_PATHS, DataStream)
    hosts = ("alpaca.markets",)
    order_kinds = f"{', '.join(TYPES)}; day, gtc, ioc, fok; notional; bracket, oco, oto"
    symbol_pattern = r"[A-Z0-9.]{1,20}(/[A-Z]{3,4})?"
    default_time_in_force = "day"
    max_client_id_length = 128
    only_accepts_cancels = refuses_opposites = True
    unfilled_ends_as = "canceled"
    market_orders_rest = takes_orders_when_closed = part_fills_shrink_exits = True
    account_id = words.ACCOUNT_ID
    tickers = "/latest|/snapshot", ("p", "bp", "ap")
    rates = ((200, 60),)
    known_quirks: ClassVar[Mapping[str, str]] = {
        "ids_reusable": "A client ID is refused only while its first order is open.",
        "slow_cancel": "A cancel or a replacement takes 2 seconds, in which the order can fill.",
        "successor_carries_fills": "An order that replaces another shows its fills too.",
        "target_is_replaced": "When a group's stop fills, its target shows as replaced by it.",
    }
    # Whether an order for BTCUSD is taken, and shown as one for BTC/USD. That is unverified.
    takes_aliases = False
    # If set, every placement gets this refusal.
    refusal: words.Refusal | None = None
    # A fee leaves the position at once. Its activity appears this much later.
    fee_posting_seconds = 0.0

    def __init__(
        self,
        clock: Clock,
        quirks: Collection[str] = (),
        page_size: int = 100,
        market: Market | None = None,
    ) -> None:
        super().__init__(clock, quirks, page_size, market)
        if "slow_cancel" in quirks:
            self.exchange.cancel_seconds = _SLOW_CANCEL_SECONDS

    @property
    def id_rule(self) -> IdRule:
        return "while_open" if "ids_reusable" in self.quirks else "for_ever"

    def order_id(self, number: int, symbol: str = "", number_in_symbol: int = 0) -> str:
        return words.order_id(number)

    def assets(self, symbol: str) -> tuple[str, str]:
        base, _, quote = symbol.partition("/")
        return base, quote or self.cash_asset

    def as_listed(self, symbol: str, plain: Instrument) -> Instrument:
        listed = replace(plain, mark=Decimal(_PRICES.get(symbol, 100)), notionals=Range(Decimal(1)))
        if "/" in symbol:
            fees = {"fee_rate": Decimal("0.0025"), "maker_fee_rate": Decimal("0.0015")}
            return replace(listed, lot=Decimal("1e-9"), **fees)
        return replace(
            listed, fraction=Decimal("1e-9"), may_short=True, is_marginable=True, hours=_NEW_YORK
        )

    def list_option(self, symbol: str) -> None:
        """Trade an option, named as AAPL270115C00200000 is. Its cash is not multiplied."""
        self.instruments = {**self.instruments, symbol: _OPTION}

    def parse(self, request: Request) -> Operation:
        return parse_with(partial(route, self), request)

    def perform(self, operation: Operation, as_of: float) -> Answer:
        exchange, detail = self.exchange, operation.detail
        if isinstance(detail, ClosingAll):
            return self._close_all(operation)
        if operation.terms is not None:
            return self._place(operation, operation.terms)
        if operation.kind == "status":
            found = exchange.look_up(operation, as_of)
            return replace(found, reports=self._with_legs(found.reports, as_of))
        if operation.kind == "cancel" and operation.order_id is None:
            return Answer("accepted", detail=self._cancel_all())
        if operation.kind == "cancel":
            answer = exchange.cancel(exchange.find(operation))
            return Answer("accepted") if answer.verdict == "order" else answer
        if operation.kind == "listing":
            return self._orders(detail, as_of)
        if isinstance(detail, Query):
            return self.ask(detail, as_of)
        return self._activities(operation, detail, as_of)

    def word(self, operation: Operation, answer: Answer) -> Response:
        status, headers = 200, self._usage_headers(answer)
        body: object
        match answer.verdict:
            case "accepted" if answer.detail is None:
                return 204, headers, b""
            case "accepted" | "page" if operation.writes:
                status, body = 207, answer.detail
            case "order":
                body = self._rows(answer.reports, nested=True)[0]
                if (
                    operation.kind == "place"
                    and body["type"] == "market"
                    and body["status"] == "new"
                ):
                    body["status"] = "pending_new"
            case "page":
                body = self._rows(answer.reports, nested=getattr(operation.detail, "nested", False))
            case "trades" | "info" if answer.detail is not None:
                body = answer.detail
            case "trades" | "info":
                body = list(map(words.fill, answer.trades))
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
        update = words.update(report, self._row(report))
        if trade := self.exchange.trade_behind(report):
            update |= words.execution(trade, self.exchange.account.position_after(trade).quantity)
        return encode({"stream": "trade_updates", "data": update})

    def _usage_headers(self, answer: Answer) -> dict[str, str]:
        if answer.verdict == "unavailable":
            return {}
        usage, now = self.usage[0], self.clock.now()
        headers = {"x-ratelimit-limit": str(usage.most), "x-ratelimit-remaining": "0"}
        if answer.verdict not in ("rate_limited", "banned"):  # their reset is `wait_headers`'s
            headers["x-ratelimit-remaining"] = str(max(0, usage.most - usage.spent(now)))
            headers["x-ratelimit-reset"] = str(usage.window_end(now))
        return headers

    def _place(self, operation: Operation, terms: Terms) -> Answer:
        if self.refusal is not None:
            return Answer("refused", detail=self.refusal)
        if self.takes_aliases:
            pairs = {symbol.replace("/", ""): symbol for symbol in self.instruments}
            terms = replace(terms, symbol=pairs.get(terms.symbol, terms.symbol))
        if self.exchange.matches and (terms.kind, terms.side) == ("stop", "buy") and terms.price:
            cap = terms.price * Decimal("1.04" if terms.price < 50 else "1.025")
            terms = replace(terms, cap=rounded_down(cap, _CENT))
        is_listed = self.exchange.matches and terms.symbol in self.instruments
        if is_listed and (refusal := refusals.refusal(self.exchange, operation, terms)):
            return refusal
        if not operation.ends:
            placed = self.exchange.place(operation.client_id, terms, operation.legs, operation.link)
            if terms.kind != "market" and not self.exchange.matches:
                return placed
            # The reply leaves before the order has reached a market.
            orders = (self.exchange.order(each.order_id) for each in placed.reports)
            return replace(placed, reports=[each.shown(each.versions[0]) for each in orders])
        old = self.exchange.order(operation.ends[0])
        last, carries = old.versions[-1], "successor_carries_fills" in self.quirks
        if not old.working or last.canceling or last.replaced_by or old.waits_for == "predecessor":
            return Answer("refused", detail="kind", message="the order cannot be replaced now")
        return self.exchange.begin_replacement(
            old, operation.client_id, terms, carries_fills=carries
        )

    def _cancel_all(self) -> list[Json]:
        """One that is being replaced cannot be canceled."""
        answers = {
            each.id: self.exchange.cancel(each)
            for each in list(self.exchange.working)
            if each.working
        }
        return [
            {"id": id, "status": 200 if each.verdict == "order" else 500}
            for id, each in answers.items()
        ]

    def _close_all(self, operation: Operation) -> Answer:
        if operation.detail.cancels_orders:
            self._cancel_all()
        rows, reports = [], list[Report]()
        for leg in (Leg(None, operation.terms), *operation.legs) if operation.terms else ():
            answer = self.exchange.place(None, leg.terms)
            if answer.reports:
                status, body = 200, self._rows(answer.reports)[0]
            else:
                status, body = words.error(answer, None)
            rows.append({"symbol": leg.terms.symbol, "status": status, "body": body})
            reports += answer.reports
        return Answer("page", reports, detail=rows)

    def _with_legs(self, reports: Iterable[Report], as_of: float) -> list[Report]:
        found: list[Report | None] = []
        for report in reports:
            order = self.exchange.get(report.order_id)
            legs = order.group.orders[1:] if order and order.group and not _is_leg(order) else ()
            found += report, *(leg.shown_as_of(as_of) for leg in legs)
        return list(filter(None, found))

    def _row(self, report: Report) -> Json:
        order = self.exchange.get(report.order_id)
        row = words.order(report, order)
        if order is None:
            return row
        row["expires_at"] = as_text(self._expiry(report))
        if row["status"] == "new" and refusals.is_queued(self.exchange, order):
            row["status"] = "accepted"
        stop = order.group and order.group.chosen
        is_ended_by_it = stop and stop is not order and stop.terms.is_stop and stop.filled
        is_odd = "target_is_replaced" in self.quirks and row["status"] == "canceled"
        if stop and is_ended_by_it and is_odd:
            row |= {"status": "replaced", "replaced_by": stop.id}
        return row

    def _expiry(self, report: Report) -> float:
        if report.terms.time_in_force == "gtc":
            return report.created_at + _GTC_SECONDS
        return self.exchange.instrument(report.terms.symbol).hours.next_close(report.created_at)

    def _rows(self, reports: Sequence[Report], *, nested: bool = False) -> list[Json]:
        rows: list[Json] = []
        for at, report in enumerate(reports):
            order = self.exchange.get(report.order_id)
            row = self._row(report)
            if nested and at and order and _is_leg(order):
                rows[-1]["legs"] = [*(rows[-1]["legs"] or ()), row]
            else:
                rows.append(row)
        return rows

    def _orders(self, wanted: OrderFilter, as_of: float) -> Answer:
        exchange, paging = self.exchange, wanted.paging
        orders = exchange.orders
        if cursor_id := wanted.before_order_id or wanted.after_order_id:
            if (cursor := exchange.get(cursor_id)) is None:
                name = "before_order_id" if wanted.before_order_id else "after_order_id"
                return Answer("bad_request", message=f"{name}: no such order")
            index = orders.index(cursor)
            orders = orders[:index] if wanted.before_order_id else orders[index + 1 :]
        elif wanted.working and not wanted.nested and as_of >= exchange.changed_at:
            orders = list(exchange.working)
        page: list[list[Report]] = []
        for order in reversed(orders) if paging.newest_first else orders:
            report = order.shown_as_of(as_of)
            if report is None or (wanted.nested and _is_leg(order)):
                continue
            row = self._with_legs([report], as_of) if wanted.nested else [report]
            if (
                wanted.working in (None, any(each.working for each in row))
                and not (wanted.working and not wanted.nested and words.is_held(report))
                and wanted.side in (None, order.terms.side)
                and (wanted.symbols is None or order.terms.symbol in wanted.symbols)
                and paging.covers(report.created_at)
            ):
                if len(page) == paging.size:
                    return Answer("page", list(chain(*page)), cursor=page[-1][0].order_id)
                page.append(row)
        return Answer("page", list(chain(*page)))

    def _activities(self, operation: Operation, wanted: ActivityFilter, as_of: float) -> Answer:
        exchange, paging, past = self.exchange, wanted.paging, wanted.past_id
        found: list[tuple[float, Json, Trade | None]] = []
        if operation.kind == "trades":
            listed = exchange.trades_as_of(as_of, operation.order_id)
            found += (
                (each.report.at, words.fill(each), each)
                for each in listed
                if paging.covers(each.report.at)
            )
        if wanted.types != frozenset({"FILL"}) and operation.order_id is None:
            posted = exchange.executions(as_of - self.fee_posting_seconds)
            found += ((each.report.at, words.fee(each), None) for each in posted if each.fee)
            found += (
                (each.at, words.transfer(n, each), None)
                for n, each in enumerate(exchange.account.transfers)
            )
        found.sort(key=lambda each: each[1]["id"], reverse=paging.newest_first)
        rows = [
            (row, trade)
            for at, row, trade in found
            if paging.covers(at)
            and row["activity_type"] in (wanted.types or [row["activity_type"]])
            if past is None or (row["id"] < past if paging.newest_first else row["id"] > past)
        ]
        page = rows[: paging.size]
        return Answer(
            "trades" if operation.kind == "trades" else "info",
            trades=[trade for _, trade in page if trade],
            cursor=page[-1][0]["id"] if len(page) < len(rows) else None,
            detail=[row for row, _ in page],
        )


def _is_leg(order: Order) -> bool:
    return order.group is not None and order is not order.group.orders[0]
