"""Binance Spot: calls are signed and expire, and a client ID is free again once its order ends."""

import math
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from itertools import product
from typing import ClassVar

from msgspec.structs import replace

from orderproof.mockex.dialects.binance import wording as words
from orderproof.mockex.dialects.binance.common import PRICES, Common
from orderproof.mockex.dialects.binance.placements import TYPES, Replacing
from orderproof.mockex.dialects.binance.replies import Replaced, Replies
from orderproof.mockex.dialects.binance.routes import ROUTES
from orderproof.mockex.dialects.binance.signing import Detail
from orderproof.mockex.dialects.binance.streams import MarketStream, UserStream
from orderproof.mockex.market import refusals
from orderproof.mockex.market.instruments import Instrument, Range
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Kind, Order, Report, Terms, TimeInForce

_TICK, _LOT = Decimal("0.01"), Decimal("0.00001")
_WITH_A_LIMIT: tuple[Kind, ...] = ("limit", "stop_limit")
_TIMES: tuple[TimeInForce, ...] = ("gtc", "ioc", "fok")
_PAIR = Instrument(
    frozenset({*product(_WITH_A_LIMIT, _TIMES), ("market", "gtc"), ("stop", "gtc")}), _TICK, _LOT
)


class Binance(Common):
    instruments = dict.fromkeys(("BTCUSDT", "ETHUSDT", "BNBUSDT", "SOLUSDT"), _PAIR) | {
        "HALTUSDT": Instrument(frozenset(), _TICK, _LOT)
    }
    routes = ROUTES
    streams: ClassVar = {"/ws": MarketStream, "/stream": MarketStream, "/ws-api/v3": UserStream}
    order_kinds = (
        f"{', '.join(TYPES)}; GTC, IOC, FOK; quoteOrderQty, trailingDelta; OCO, OTO, OTOCO, OPOCO"
    )
    rates = ((6000, 60),)
    order_rates = ((100, 10), (200_000, 86_400))
    known_quirks: ClassVar[Mapping[str, str]] = {
        "cancel_renames": "A canceled order goes by its cancel's client ID, and not by its own.",
        "unknown_is_4xx": "Code -1007, which leaves the outcome unknown, comes with HTTP 408.",
        "ids_per_symbol": "Each symbol counts its order IDs from 1, so two orders can share one.",
        "lists_need_coins": "An OTO or OTOCO is refused unless its sales could be made already.",
    }

    @cached_property
    def pending_legs(self) -> set[Order]:
        """Orders to list as legs that wait for another to fill, without a quantity."""
        return set()

    @cached_property
    def _replies(self) -> Replies:
        return Replies(self, self.pending_legs)

    def as_listed(self, symbol: str, plain: Instrument) -> Instrument:
        base, quote = self.assets(symbol)
        in_dollars = Decimal(PRICES.get(quote, 1))
        tick = _TICK.scaleb(-in_dollars.adjusted() - (quote in PRICES))
        return replace(
            plain,
            tick=tick,
            mark=(PRICES.get(base, 100) / in_dollars).quantize(tick),
            fee_rate=Decimal("0.001"),
            fees_in_cash=bool(self.market and self.market.balances.get("BNB")),
            quantities=Range(_LOT, Decimal(9_000_000)),
            notionals=Range(round(5 / in_dollars, 6), Decimal(9_000_000)),
            band=Range(Decimal("0.2"), Decimal(5)),
            trails=Range(Decimal("0.001"), Decimal("0.2")),
            most_orders=200,
            most_stops=5,
        )

    def weight_spent(self, operation: Operation, answer: Answer) -> int:
        is_free = answer.verdict == "order" and operation.kind in ("place", "cancel")
        return 0 if is_free else operation.weight

    def act(self, operation: Operation) -> Answer:
        detail: Detail = operation.detail
        if operation.terms is not None:
            place = self._replace if isinstance(detail.more, Replacing) else self._place
            return place(operation, operation.terms)
        if operation.kind == "amend":
            return self._amend(operation)
        return self._cancel_all(detail) if detail.form == "all" else self._cancel(operation)

    def body(self, operation: Operation, answer: Answer) -> tuple[int, object]:
        return self._replies.body(operation, answer)

    def push(self, report: Report) -> bytes:
        return self._replies.push(report)

    def find(self, operation: Operation, as_of: float) -> Report | None:
        """A canceled order may go by its cancel's name, and then no longer by its own."""
        name = operation.client_id
        if name is None or "cancel_renames" not in self.quirks:
            return super().find(operation, as_of)
        if operation.order_id is None and not self.exchange.named(name):
            renamed = (
                each for each in reversed(self._replies.renamings) if each.renamed_to == name
            )
            ids = (each.id for each in renamed if each.terms.symbol in operation.detail.symbols)
            operation = replace(operation, order_id=next(ids, ""))
        if operation.order_id is not None:
            operation = replace(operation, client_id=None)
        report = super().find(operation, as_of)
        return report if report and self._replies.shown_name(report) == name else None

    def _place(self, operation: Operation, terms: Terms) -> Answer:
        exchange, name = self.exchange, operation.group_id
        if name and any(each.group and each.group.client_id == name for each in exchange.working):
            return Answer("duplicate")
        if self._lacks_coins(operation):
            return Answer("refused", detail="holding")
        answer = exchange.place(operation.client_id, terms, operation.legs, operation.link, name)
        if answer.verdict == "order" and operation.detail.form == "ACK":  # which tells only the ID
            return Answer("order", (exchange.order(answer.reports[0].order_id).versions[0],))
        return answer

    def _lacks_coins(self, operation: Operation) -> bool:
        if "lists_need_coins" not in self.quirks or not self.exchange.matches:
            return False
        has_an_entry = operation.terms is not None and operation.terms.side == "buy"
        sales = (e.terms for e in operation.legs if has_an_entry and e.terms.side == "sell")
        return any(
            self.exchange.funds.affordable(sale, sale.price) < sale.quantity
            for sale in sales
            if not sale.takes_proceeds
        )

    def _replace(self, operation: Operation, terms: Terms) -> Answer:
        if refusal := refusals.of_its_form(self.exchange, terms):
            return refusal
        old: Replacing = operation.detail.more
        for order_id in operation.ends:
            self.exchange.touch(self.exchange.order(order_id))
        detail = replace(operation.detail, more=old.must_have_fills)
        cancel = self._cancel(Operation("cancel", old.client_id, old.order_id, detail=detail))
        goes_on = cancel.verdict == "order" or old.allows_failure
        new = self._place(operation, terms) if goes_on else None
        reports = (*(new.reports if new else ()), *cancel.reports[:1])
        verdict = "order" if new and new.verdict == "order" else "refused"
        return Answer(verdict, reports, detail=Replaced(cancel, new))  # type: ignore[arg-type]

    def _cancel(self, operation: Operation) -> Answer:
        report, detail = self.find(operation, math.inf), operation.detail
        if report is None:
            return Answer("not_found")
        order = self.exchange.order(report.order_id)
        if order.working and detail.more not in (None, bool(order.filled)):
            return Answer("refused", detail="restricted")
        ended = order.group.orders if order.group and detail.form != "FULL" else [order]
        for each in (order.group.orders if order.group else [order]) if order.working else ():
            name = detail.new_name or f"cancel{words.wire_id(each.versions[0])}"
            if each.working:  # noted first, since the cancel is pushed as it happens
                self._replies.renamings[each] = len(each.versions), each.client_id, name
                each.renamed_to = name if "cancel_renames" in self.quirks else None
        answer = self.exchange.cancel(order)
        return self.exchange.describe(*ended) if answer.verdict == "order" else answer

    def _cancel_all(self, detail: Detail) -> Answer:
        reports: list[Report] = []
        for order in list(self.exchange.working):
            reports += self._cancel(Operation("cancel", order_id=order.id, detail=detail)).reports
        return Answer("page", reports) if reports else Answer("not_open")

    def _amend(self, operation: Operation) -> Answer:
        report, quantity = self.find(operation, math.inf), dict(operation.changes)["quantity"]
        if report is None or not report.working:
            return Answer("not_open")
        order = self.exchange.order(report.order_id)
        if not order.filled < quantity < order.terms.quantity:
            is_more = quantity > order.terms.quantity
            return Answer("refused", detail="increase" if is_more else "no_change")
        if refusal := refusals.of_its_form(self.exchange, replace(order.terms, quantity=quantity)):
            return refusal
        name = operation.detail.new_name or f"amend{words.wire_id(report)}x{len(order.versions)}"
        self._replies.renamings[order] = len(order.versions), order.client_id, name
        self.exchange.rename(order, name)
        for each in order.group.exits if order.group and order in order.group.exits else [order]:
            self.exchange.amend(each, quantity=quantity)
        return self.exchange.describe(order)
