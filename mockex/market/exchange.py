"""The exchange's truth. It knows no dialect, and its limit orders fill only when told to."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Literal, Protocol

from msgspec.structs import replace

from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import EXACT, Instrument, Order, Report, Status, Terms, Trade

IdRule = Literal["for_ever", "while_open", "never"]  # how long a repeated client ID is refused

_ZERO = Decimal(0)
_MISREPORTED_IDS_FROM = 900_000_000


class Clock(Protocol):
    def now(self) -> float:
        """The venue's time, in seconds since the epoch."""

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None: ...


class Rules(Protocol):
    instruments: Mapping[str, Instrument]

    @property
    def id_rule(self) -> IdRule: ...

    def order_id(self, number: int) -> str: ...


class Exchange:
    """Not thread-safe; the server serializes its calls."""

    def __init__(self, rules: Rules, clock: Clock) -> None:
        self.clock = clock
        self.orders: list[Order] = []
        self.trades: list[Trade] = []
        self.on_change: Callable[[Order], None] | None = None
        # Runs on a caller's new order, before a market order fills or an IOC order expires.
        self.on_placed: Callable[[Order], None] | None = None
        # How long a cancel takes, where the dialect only accepts it. The order can fill meanwhile.
        self.cancel_seconds = 0.0
        self._rules = rules
        self._by_id: dict[str, Order] = {}
        self._by_client_id: dict[str, Order] = {}  # the latest, where an ID is used again
        self._trade_counts: Counter[str] = Counter()

    # What callers ask of it

    def place(self, client_id: str | None, terms: Terms) -> Answer:
        earlier = self._by_client_id.get(client_id or "")
        rule = self._rules.id_rule
        if earlier and (rule == "for_ever" or (rule == "while_open" and earlier.working)):
            return Answer("duplicate")
        if broken := self._broken_rule(terms):
            return Answer("refused", message=broken[1], detail=broken[0])
        order = self.create(client_id, terms)
        if self.on_placed is not None:
            self.on_placed(order)
        if order.working and terms.kind == "market":
            self.fill(order, order.unfilled)
        elif order.working and terms.time_in_force == "ioc":
            self.end(order, "expired")
        return self.describe(order)

    def look_up(self, operation: Operation, as_of: float) -> Answer:
        order = self.find(operation)
        report = order.shown_as_of(as_of) if order else None
        return Answer("not_found") if report is None else Answer("order", (report,))

    def cancel(self, operation: Operation, after_seconds: float = 0) -> Answer:
        order = self.find(operation)
        if order is None or order.hidden:
            return Answer("not_found")
        if not order.working:
            return Answer("not_open")
        if not after_seconds:
            self.end(order, "canceled")
        elif not order.versions[-1].canceling:
            self._record(order, canceling=True)
            self.clock.call_later(after_seconds, lambda: self._finish_cancel(order))
        return self.describe(order)

    def reports(self, as_of: float) -> Iterator[Report]:
        """Every order as a read with a snapshot from `as_of` sees it, oldest first."""
        return filter(None, (order.shown_as_of(as_of) for order in self.orders))

    def trades_as_of(self, as_of: float) -> Iterator[Trade]:
        orders = self._by_id
        return (
            trade
            for trade in self.trades
            if trade.report.at <= as_of and not orders[trade.report.order_id].trades_hidden
        )

    def executions(self, as_of: float) -> Iterator[Trade]:
        """What has moved the account, whether or not the venue lists it."""
        return (trade for trade in self.trades if trade.report.at <= as_of)

    def positions(self, as_of: float) -> dict[str, Decimal]:
        positions: dict[str, Decimal] = {}
        for trade in self.executions(as_of):
            terms = trade.report.terms
            signed = trade.quantity if terms.side == "buy" else trade.quantity.copy_negate()
            positions[terms.symbol] = EXACT.add(positions.get(terms.symbol, _ZERO), signed)
        return positions

    def find(self, operation: Operation) -> Order | None:
        if operation.order_id is not None:
            return self._by_id.get(operation.order_id)
        return self._by_client_id.get(operation.client_id or "")

    def order(self, order_id: str) -> Order:
        return self._by_id[order_id]

    def describe(self, order: Order) -> Answer:
        return Answer("order", (order.shown(order.versions[-1]),))

    def would_refuse(self, operation: Operation) -> bool:
        """Whether this placement will be a duplicate, whenever it comes."""
        known = operation.kind == "place" and operation.client_id in self._by_client_id
        return known and self._rules.id_rule == "for_ever"

    # What the market, and other people, do

    def create(self, client_id: str | None, terms: Terms) -> Order:
        number = len(self.orders) + 1
        order_id, now = self._rules.order_id(number), self.clock.now()
        order = Order(order_id, client_id or f"auto{number}", terms, tagged=client_id is not None)
        price = terms.price or self._rules.instruments[terms.symbol].mark
        order.versions.append(
            Report(order_id, order.client_id, terms, "open", _ZERO, now, now, price)
        )
        self.orders.append(order)
        self._by_id[order_id] = self._by_client_id[order.client_id] = order
        if self.on_change is not None:
            self.on_change(order)
        return order

    def fill(self, order: Order, quantity: Decimal) -> None:
        """Trade `quantity`, even past what was ordered: venues do overfill."""
        if not order.working or quantity <= 0:
            raise ValueError(f"cannot fill {quantity} of order {order.id}, which is {order.status}")
        total, symbol = EXACT.add(order.filled, quantity), order.terms.symbol
        self._record(
            order, status="filled" if total >= order.terms.quantity else "open", filled=total
        )
        self._trade_counts[symbol] += 1
        numbers = len(self.trades) + 1, self._trade_counts[symbol]
        self.trades.append(Trade(*numbers, quantity, order.versions[-1]))

    def end(self, order: Order, status: Status) -> None:
        if not order.working:
            raise ValueError(f"cannot end order {order.id}, which is {order.status}")
        self._record(order, status=status, canceling=False)

    def show_under_another_id(self, order: Order) -> None:
        order.shown_id = self._rules.order_id(_MISREPORTED_IDS_FROM + self.orders.index(order))
        self._by_id[order.shown_id] = order

    def _finish_cancel(self, order: Order) -> None:
        if order.working:
            self.end(order, "canceled")

    def _broken_rule(self, terms: Terms) -> tuple[str, str] | None:
        instrument = self._rules.instruments.get(terms.symbol)
        if instrument is None:
            return "symbol", f"symbols here: {', '.join(self._rules.instruments)}"
        if (terms.kind, terms.time_in_force) not in instrument.offers:
            return "kind", f"{terms.symbol} takes no {terms.time_in_force} {terms.kind} order"
        if instrument.lot and EXACT.remainder(terms.quantity, instrument.lot):
            return "lot", f"the quantity must be a multiple of {instrument.lot:f}"
        if instrument.tick and EXACT.remainder(terms.price, instrument.tick):
            return "tick", f"the price must be a multiple of {instrument.tick:f}"
        return None

    def _record(self, order: Order, **changes: object) -> None:
        order.versions.append(replace(order.versions[-1], at=self.clock.now(), **changes))
        if self.on_change is not None:
            self.on_change(order)
