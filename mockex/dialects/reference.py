"""The reference dialect: JSON over HTTP, 409 on a repeated client ID, 404 for not found."""

from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import Annotated, Literal
from urllib.parse import parse_qsl, unquote

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from orderproof.mockex.calls import Answer, Operation, Request, Response, Verdict
from orderproof.mockex.dialects.base import Dialect, HintForm, retry_after
from orderproof.mockex.exchange import IdRule
from orderproof.mockex.orders import Instrument, Kind, Report, Terms, TimeInForce, Trade

_ERRORS: dict[Verdict, tuple[int, str]] = {
    "bad_request": (400, "bad_request"),
    "unlisted_error": (400, "unexpected_condition"),
    "not_found": (404, "order_not_found"),
    "no_endpoint": (404, "no_such_endpoint"),
    "duplicate": (409, "duplicate_client_order_id"),
    "not_open": (409, "order_not_open"),
    "banned": (418, "banned"),
    "refused": (422, "order_rejected"),
    "rate_limited": (429, "rate_limited"),
    "status_unknown": (500, "status_unknown"),
    "unavailable": (503, "unavailable"),
}
_KINDS: tuple[Kind, ...] = ("limit", "market", "stop")
_TIMES: tuple[TimeInForce, ...] = ("day", "gtc", "ioc")
_ANYTHING = Instrument(frozenset(product(_KINDS, _TIMES)) - {("stop", "ioc")})

_Amount = Annotated[str, Meta(pattern=r"\A[0-9]{1,60}(\.[0-9]{1,60})?\Z")]


class _Placement(Struct, forbid_unknown_fields=True):
    symbol: Annotated[str, Meta(max_length=200)]
    side: Literal["buy", "sell"]
    quantity: _Amount
    price: _Amount = "0"
    type: Kind = "limit"
    time_in_force: TimeInForce = "day"
    client_order_id: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")] | None = None


class Reference(Dialect):
    instruments = dict.fromkeys(("DEMO-USD", "OTHER-USD", "THIRD-USD", "PROBE-USD"), _ANYTHING) | {
        "DEMO-INDEX": Instrument(frozenset())
    }
    default_time_in_force = "day"
    max_client_id_length = 64

    @property
    def id_rule(self) -> IdRule:
        return "for_ever"

    def order_id(self, number: int) -> str:
        return str(number)

    def parse(self, request: Request) -> Operation:
        try:
            return _route(request.method, request.target, request.body)
        except (ValueError, RecursionError) as error:
            return Operation("invalid", complaint=Answer("bad_request", message=str(error)[:200]))

    def perform(self, operation: Operation, as_of: float) -> Answer:
        if operation.terms is not None:
            return self.exchange.place(operation.client_id, operation.terms)
        if operation.kind == "status":
            return self.exchange.look_up(operation, as_of)
        if operation.kind == "cancel":
            return self.exchange.cancel(operation)
        if operation.kind == "listing":
            return self._working_orders(operation.detail, as_of)
        return self._trades(operation, as_of)

    def render(self, operation: Operation, answer: Answer) -> Response:
        status = 200
        body: object
        if answer.verdict == "order":
            body = _order(answer.reports[0])
        elif answer.verdict == "page":
            body = {"orders": [_order(report) for report in answer.reports], "next": answer.cursor}
        elif answer.verdict == "trades":
            body = {"trades": [_trade(trade) for trade in answer.trades], "next": answer.cursor}
        else:
            status, code = _ERRORS[answer.verdict]
            body = {"error": code, "message": answer.message or code.replace("_", " ")}
        return status, {"content-type": "application/json"}, msgspec.json.encode(body)

    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        return retry_after(form, seconds, self.clock.now())

    def without_id(self, response: Response) -> Response:
        body = msgspec.json.decode(response[2])
        body.pop("id", None)
        body.pop("orders", None)
        return 200, response[1], msgspec.json.encode(body)

    def first_page(self, operation: Operation) -> Operation:
        return replace(operation, detail=0)

    def push(self, report: Report) -> bytes:
        return msgspec.json.encode({"type": "order", "order": _order(report)})

    def _working_orders(self, after: int, as_of: float) -> Answer:
        orders, page = self.exchange.orders, list[Report]()
        for index in range(after, len(orders)):
            report = orders[index].shown_as_of(as_of)
            if report is not None and report.status == "open":
                if len(page) == self.page_size:
                    return Answer("page", page, cursor=str(index))
                page.append(report)
        return Answer("page", page)

    def _trades(self, operation: Operation, as_of: float) -> Answer:
        trades = [
            trade
            for trade in self.exchange.trades_as_of(as_of)
            if trade.number > operation.detail
            and operation.order_id in (None, trade.report.order_id)
        ]
        page = trades[: self.page_size]
        return Answer(
            "trades", trades=page, cursor=str(page[-1].number) if page != trades else None
        )


@lru_cache(maxsize=1024)  # runs make the same calls again and again
def _route(method: str, target: str, body: bytes) -> Operation:
    path, _, query = target.partition("?")
    parameters = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
    match method, *path.split("/")[1:]:
        case "GET", "orders":
            operation = Operation("listing", detail=_cursor(parameters))
        case "GET", "trades":
            order_id = parameters.pop("order_id", None)
            operation = Operation("trades", order_id=order_id, detail=_cursor(parameters))
        case "POST", "orders":
            operation = _placement(body)
        case "GET", "orders", "by-client-id", client_id:
            operation = Operation("status", client_id=unquote(client_id))
        case "GET", "orders", str(order_id):
            operation = Operation("status", order_id=unquote(order_id))
        case "DELETE", "orders", str(order_id):
            operation = Operation("cancel", order_id=unquote(order_id))
        case _:
            message = f"no endpoint {method} {path[:200]}"
            return Operation("invalid", complaint=Answer("no_endpoint", message=message))
    if parameters:
        raise ValueError(f"unknown parameter {next(iter(parameters))!r}")
    return operation


def _cursor(parameters: dict[str, str]) -> int:
    value = parameters.pop("after", "0")
    if not value.isdecimal() or len(value) > 18:
        raise ValueError("after: must be the `next` of an earlier page")
    return int(value)


def _placement(body: bytes) -> Operation:
    fields = msgspec.json.decode(body, type=_Placement)
    quantity, price = Decimal(fields.quantity), Decimal(fields.price)
    if not quantity or bool(price) == (fields.type == "market"):
        raise ValueError(
            "quantity must be above zero, and so must price, which a market order lacks"
        )
    terms = Terms(fields.symbol, fields.side, quantity, price, fields.type, fields.time_in_force)
    return Operation("place", client_id=fields.client_order_id, terms=terms)


def _order(report: Report) -> dict[str, str | None]:
    terms = report.terms
    return {
        "id": report.order_id,
        "client_order_id": report.client_id,
        "symbol": terms.symbol,
        "side": terms.side,
        "type": terms.kind,
        "quantity": f"{terms.quantity:f}",
        "price": f"{terms.price:f}" if terms.price else None,
        "status": report.status,
        "filled": f"{report.filled:f}",
        "average_price": f"{report.fill_price:f}" if report.filled else None,
    }


def _trade(trade: Trade) -> dict[str, str]:
    return {
        "id": str(trade.number),
        "order_id": trade.report.order_id,
        "symbol": trade.report.terms.symbol,
        "side": trade.report.terms.side,
        "quantity": f"{trade.quantity:f}",
        "price": f"{trade.report.fill_price:f}",
    }
