"""Which of Binance Spot's forms answers a call."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance import wording as words
from orderproof.mockex.dialects.binance.signing import Detail
from orderproof.mockex.dialects.wording import Json, encode
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Group, Order, Report


class Replaced(NamedTuple):
    cancel: Answer
    placement: Answer | None  # None: it was not attempted


class Replies:
    def __init__(self, dialect: Dialect, pending_legs: set[Order]) -> None:
        # The version that a caller's cancel or amendment made, and the names before and after.
        self.renamings: dict[Order, tuple[int, str, str]] = {}
        self._dialect = dialect
        self._exchange = dialect.exchange
        self._pending_legs = pending_legs

    def body(self, operation: Operation, answer: Answer) -> tuple[int, object]:
        if isinstance(answer.detail, Replaced):
            return self._replaced(operation, answer.detail)
        match answer.verdict, operation.kind:
            case "order" | "page", "place" | "cancel":
                rows = self._written(operation, answer.reports)
                return 200, rows if answer.verdict == "page" else rows[0]
            case "order", "amend":
                report = answer.reports[0]
                order = self._exchange.get(report.order_id)
                old_name = self.renamings[order][1] if order else ""
                return 200, words.amended(replace(report, client_id=old_name), report.client_id)
            case "order", _:
                return 200, self._order(answer.reports[0])
            case "page", _:
                return 200, [self._order(report) for report in answer.reports]
            case "trades", _:
                return 200, [
                    words.own_trade(each, self._dialect.assets(each.report.terms.symbol))
                    for each in answer.trades
                ]
            case "info", _:
                return 200, answer.detail
        status, body = words.error(answer, to_cancel=operation.kind == "cancel")
        is_4xx = answer.verdict == "status_unknown" and "unknown_is_4xx" in self._dialect.quirks
        return 408 if is_4xx else status, body

    def _written(self, operation: Operation, reports: Sequence[Report]) -> list[Json]:
        """A row for each order that a placement or a cancel was about, or for each whole list."""
        detail: Detail = operation.detail
        rows: dict[Group | str, list[Report]] = {}
        for report in reports:
            is_listed = report.group_number and detail.form in ("list", "all")
            key = self._exchange.groups[report.group_number - 1] if is_listed else report.order_id
            rows.setdefault(key, []).append(report)

        def one(report: Report) -> Json:
            if operation.kind == "cancel":
                return words.canceled(report, detail.new_name or f"cancel{words.wire_id(report)}")
            return self._placed(detail.form, report)

        return [
            one(some[0])
            if isinstance(key, str)
            else words.list_of(key, some) | {"orderReports": list(map(one, some))}
            for key, some in rows.items()
        ]

    def _replaced(self, operation: Operation, parts: Replaced) -> tuple[int, Json]:
        cancel = self.body(replace(operation, kind="cancel"), parts.cancel)
        new = self.body(operation, parts.placement) if parts.placement else (0, None)
        results = {0: "NOT_ATTEMPTED", 200: "SUCCESS"}
        body = {
            "cancelResult": results.get(cancel[0], "FAILURE"),
            "newOrderResult": results.get(new[0], "FAILURE"),
            "cancelResponse": cancel[1],
            "newOrderResponse": new[1],
        }
        if cancel[0] == new[0] == 200:
            return 200, body
        if 200 in (cancel[0], new[0]):
            return 409, {
                "code": -2021,
                "msg": "Order cancel-replace partially failed.",
                "data": body,
            }
        return 400, {"code": -2022, "msg": "Order cancel-replace failed.", "data": body}

    def _placed(self, form: str, report: Report) -> Json:
        body = words.acknowledgment(report) if form == "ACK" else words.placed(report)
        if form == "FULL":
            order = self._exchange.get(report.order_id)
            assets = self._dialect.assets(report.terms.symbol)
            trades = self._exchange.trades_of(order) if order else []
            body["fills"] = [
                words.fill(each, assets) for each in trades if each.report.filled <= report.filled
            ]
        return body

    def shown_name(self, report: Report) -> str:
        order = self._exchange.get(report.order_id) if report.status == "canceled" else None
        return (order and order.renamed_to) or report.client_id

    def _order(self, report: Report) -> Json:
        row = words.order(report) | {"clientOrderId": self.shown_name(report)}
        if self._pending_legs and self._exchange.get(report.order_id) in self._pending_legs:
            row.pop("origQty", None)
            row["status"] = "PENDING_NEW"
        return row

    def push(self, report: Report) -> bytes:
        order, renamed = self._exchange.get(report.order_id), None
        if order in self.renamings and not report.trade_number:
            version, old_name, new_name = self.renamings[order]
            made = order.versions[min(version, len(order.versions) - 1)]
            if (made.at, made.status) == (report.at, report.status):
                renamed = old_name, new_name
        trade = self._exchange.trade_behind(report)
        assets = self._dialect.assets(report.terms.symbol)
        event = words.execution_report(report, trade, assets, renamed)
        return encode({"subscriptionId": 0, "event": event})
