"""The reference dialect: JSON over HTTP, 409 on a repeated client ID, 404 for not found."""

from itertools import product
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from orderproof.mockex.calls import Request, Response
from orderproof.mockex.dialects.base import Dialect, HintForm, retry_after
from orderproof.mockex.dialects.order_events import OrderEvents
from orderproof.mockex.dialects.reference import wording as words
from orderproof.mockex.dialects.reference.routes import KINDS, ROUTES, TIMES, OrderFilter, parse
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Report
from orderproof.mockex.market.rules import IdRule

_ANYTHING = Instrument(frozenset(product(KINDS.values(), TIMES.values())) - {("stop", "ioc")})


class _OrderStream(OrderEvents):
    """Each change to an order, from the moment that the socket opens"""

    def opened(self) -> None:
        self.listen(True)

    def received(self, data: bytes) -> None:
        pass


class Reference(Dialect):
    instruments = dict.fromkeys(("DEMO-USD", "OTHER-USD", "THIRD-USD", "PROBE-USD"), _ANYTHING) | {
        "DEMO-INDEX": Instrument(frozenset())
    }
    routes = ROUTES
    streams: ClassVar = {"/stream": _OrderStream}
    order_kinds = "Limit, market and stop; day, GTC and IOC"
    default_time_in_force = "day"
    max_client_id_length = 64
    account_id = "demo-account"

    @property
    def id_rule(self) -> IdRule:
        return "for_ever"

    def order_id(self, number: int, symbol: str = "", number_in_symbol: int = 0) -> str:
        return str(number)

    def assets(self, symbol: str) -> tuple[str, str]:
        return symbol.partition("-")[0], self.cash_asset

    def parse(self, request: Request) -> Operation:
        return parse(request.method, request.target, request.body)

    def perform(self, operation: Operation, as_of: float) -> Answer:
        if operation.terms is not None:
            return self.exchange.place(operation.client_id, operation.terms)
        if operation.kind == "status":
            return self.exchange.look_up(operation, as_of)
        if operation.kind == "cancel":
            return self.exchange.cancel(self.exchange.find(operation))
        if operation.kind == "listing":
            return self._orders(operation.detail, as_of)
        if operation.kind == "info" and operation.detail is not None:
            return self._price(*operation.detail)
        if operation.kind == "info":
            positions = self.exchange.positions(as_of)
            return Answer("info", detail=words.account(self.account_id, positions))
        return self._trades(operation, as_of)

    def word(self, operation: Operation, answer: Answer) -> Response:
        status = 200
        body: object
        if answer.verdict == "order":
            body = words.order(answer.reports[0])
        elif answer.verdict == "page":
            body = {
                "orders": [words.order(report) for report in answer.reports],
                "next": answer.cursor,
            }
        elif answer.verdict == "trades":
            body = {"trades": [words.fill(trade) for trade in answer.trades], "next": answer.cursor}
        elif answer.verdict == "info":
            body = answer.detail
        else:
            status, body = words.error(answer)
        return status, {"content-type": "application/json"}, msgspec.json.encode(body)

    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        return retry_after(form, seconds, self.clock.now())

    def without_id(self, response: Response) -> Response:
        body = msgspec.json.decode(response[2])
        body.pop("id", None)
        body.pop("orders", None)
        return 200, response[1], msgspec.json.encode(body)

    def first_page(self, operation: Operation) -> Operation:
        if not isinstance(wanted := operation.detail, OrderFilter):
            return replace(operation, detail=0)
        return replace(operation, detail=replace(wanted, after=0))

    def push(self, report: Report) -> bytes:
        return msgspec.json.encode({"type": "order", "order": words.order(report)})

    def _price(self, symbol: str, at: float) -> Answer:
        if symbol not in self.instruments:
            return Answer("not_found")
        price = (
            self.exchange.price_at(symbol, at)
            if at < self.clock.now()
            else self.exchange.price(symbol)
        )
        return Answer("info", detail={"price": f"{price:f}"})

    def _orders(self, wanted: OrderFilter, as_of: float) -> Answer:
        orders, page = self.exchange.orders, list[Report]()
        for index in range(wanted.after, len(orders)):
            report = orders[index].shown_as_of(as_of)
            if (
                report
                and (report.working or wanted.ended_too)
                and report.created_at >= wanted.since
            ):
                if len(page) == self.page_size:
                    return Answer("page", page, cursor=str(index))
                page.append(report)
        return Answer("page", page)

    def _trades(self, operation: Operation, as_of: float) -> Answer:
        trades = [
            trade
            for trade in self.exchange.trades_as_of(as_of, operation.order_id)
            if trade.number > operation.detail
        ]
        page = trades[: self.page_size]
        return Answer(
            "trades", trades=page, cursor=str(page[-1].number) if page != trades else None
        )
