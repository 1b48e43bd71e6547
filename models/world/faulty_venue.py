"""The venue's side of a fault: what it does, and what it says it did."""

from collections.abc import Callable
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from orderproof import mockex
from orderproof.mockex import EXACT, http_date, retry_after
from orderproof.models.faults import KINDS, Fault, FaultKind

BAN_SECONDS = 120
_OVERLOADED = ("unavailable", "status_unknown")
PART_FILL_SECONDS = 30  # in a market, until the rest of an order can fill


class Served(Struct, frozen=True):
    answer: mockex.Answer
    response: mockex.Response
    spoiled: bool = False  # the response does not tell the answer
    wait_seconds: float | None = None  # that it asks for; 0 if it names no length that can be read


class FaultyVenue:
    def __init__(self, dialect: mockex.Dialect, on_ban: Callable[[], None] = lambda: None) -> None:
        self._dialect = dialect
        self._exchange = dialect.exchange
        self._on_ban = on_ban
        self.limited_until = 0.0  # on the venue's clock; a call before this earns a ban
        self.banned_until = 0.0
        self.locked_until = 0.0  # until then, the credentials are refused
        self.orders_limited_until = 0.0  # a placement before this is turned away again

    def serve(self, operation: mockex.Operation, fault: Fault) -> Served:
        kind, now = KINDS[fault.name], self._dialect.clock.now()
        hint, seconds = kind.hint, float(fault.seconds)
        if kind.route.request != "delayed" and now < max(self.limited_until, self.banned_until):
            if now >= self.banned_until:
                self.banned_until = max(now + BAN_SECONDS, self.limited_until)
                self._on_ban()
            answer, hint, seconds = mockex.Answer("banned"), "seconds", self.banned_until - now
        elif kind.locks_out or now < self.locked_until:
            if kind.locks_out:
                self.locked_until = max(self.locked_until, now + seconds)
            answer, hint = mockex.Answer("unauthorized"), None
        elif operation.kind == "place" and now < self.orders_limited_until:
            answer = mockex.Answer("rate_limited", limits_orders_only=True)
            hint, seconds = "seconds", self.orders_limited_until - now
        elif kind.verdict is None:
            answer = self._act(operation, fault, kind)
        else:
            if kind.acts:
                self._act(operation, fault, kind)
            answer = mockex.Answer(kind.verdict)
            if kind.acts and kind.verdict == "unavailable" and self._dialect.overload_is_certain:
                answer = mockex.Answer("status_unknown")  # its only 503 that may follow an act
            if kind.limits_orders_only:
                answer = self._about_orders_only(operation, answer)
        response = self._dialect.render(operation, answer)
        spoiled = self._spoiled(operation, answer, response, kind)
        response = spoiled or response
        is_misdated = kind.misdates and hint is None
        response[1]["date"] = http_date(fault.seconds if is_misdated else int(now))
        if hint is None:
            return Served(answer, response, spoiled is not None, answer.wait_seconds or None)
        if answer.verdict in _OVERLOADED:  # a venue's own headers speak only of its rate limit
            response[1].update(retry_after(hint, seconds, now))
        else:
            response[1].update(self._dialect.wait_headers(hint, seconds))
        if answer.limits_orders_only:
            self.orders_limited_until = now + seconds
        elif answer.verdict == "rate_limited":
            seconds = 0 if kind.exotic else seconds
            self.limited_until = now + seconds
        return Served(answer, response, wait_seconds=seconds)

    def fill(self, order: mockex.Order, quantity: Decimal) -> None:
        """Fill about this much: a whole number of lots, and at least one."""
        if order.waits_for in ("entry", "predecessor"):
            return
        if (exchange := self._exchange).set_prices is not None:  # only as the price comes to it
            exchange.reach(order)
            is_there = order.terms.worst_price == exchange.price(order.terms.symbol)
            if (
                not (order.working and is_there and exchange.is_open(order.terms.symbol))
                or order.waits_for
            ):
                return
        if lot := self._dialect.instruments[order.terms.symbol].lot:
            least = min(lot, order.unfilled)  # an order may be older than the lot
            quantity = max(EXACT.subtract(quantity, EXACT.remainder(quantity, lot)), least)
        self._exchange.fill(order, quantity)

    def _about_orders_only(
        self, operation: mockex.Operation, plain: mockex.Answer
    ) -> mockex.Answer:
        """Where the venue has no words for that, a caller must take it for a limit on all calls."""
        narrow, word = replace(plain, limits_orders_only=True), self._dialect.word
        return narrow if word(operation, narrow)[2] != word(operation, plain)[2] else plain

    def _act(self, operation: mockex.Operation, fault: Fault, kind: FaultKind) -> mockex.Answer:
        exchange = self._exchange
        if kind.ignores_cursor:
            operation = self._dialect.first_page(operation)
        if kind.fills and operation.kind in ("cancel", "amend"):
            self._befall(
                exchange.get(operation.ends[0]) if operation.ends else exchange.find(operation),
                kind,
                is_there=True,
            )
        usual_seconds = exchange.cancel_seconds
        if kind.slows_cancel:
            exchange.cancel_seconds = fault.seconds
        exchange.on_placed = lambda order: self._befall(order, kind)
        if kind.late and operation.complaint is None:  # it passed the door in time, then queued
            answer = self._dialect.perform(operation, self._dialect.clock.now())
        else:
            answer = self._dialect.answer(operation, fault.seconds if kind.lags else 0)
        exchange.on_placed, exchange.cancel_seconds = None, usual_seconds
        if kind.fills and exchange.market and operation.kind == "place" and answer.reports:
            exchange.reach(exchange.order(answer.reports[0].order_id))
        if kind.hides and (held := exchange.find(operation)):
            held.hidden = True
        return answer

    def _befall(self, order: mockex.Order | None, kind: FaultKind, is_there: bool = False) -> None:
        if order is None or not order.working:
            return
        if kind.alters:
            order.shown_terms = replace(order.terms, quantity=EXACT.add(order.terms.quantity, 1))
        if kind.fills and self._exchange.market:
            self._trade_with(order, kind.fills == "part", is_there)
        elif kind.fills:
            is_whole = kind.fills == "all" or order.terms.time_in_force == "fok"
            share = Decimal(1 if is_whole else "0.5")
            self.fill(order, EXACT.multiply(order.unfilled, share))

    def _trade_with(self, order: mockex.Order, in_part: bool, is_there: bool) -> None:
        """In a market an order fills only as the venue could fill it: when the price comes."""
        exchange, terms = self._exchange, order.terms
        can_rest = terms.limit or (terms.kind == "market" and self._dialect.market_orders_rest)
        if in_part and can_rest and (half := exchange.half_of(order)):
            exchange.fill_no_more_than(order, order.filled + half, PART_FILL_SECONDS)
        if is_there:
            exchange.reach(order)

    def _spoiled(
        self,
        operation: mockex.Operation,
        answer: mockex.Answer,
        response: mockex.Response,
        kind: FaultKind,
    ) -> mockex.Response | None:
        if kind.drops_id and answer.verdict in ("order", "page"):
            return self._dialect.without_id(response)
        # Only where the reply names its order, or nobody could tell that it is the wrong one.
        if kind.swaps_order and answer.verdict == "order":
            report = answer.reports[0]
            client_id = "another" if len(self._exchange.orders) % 2 else "stranger"
            stranger = replace(report, order_id=self._dialect.order_id(0), client_id=client_id)
            if report.client_id.encode() in response[2]:
                return self._dialect.render(operation, replace(answer, reports=[stranger]))
        return None
