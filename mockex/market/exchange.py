"""The exchange's truth. It knows no dialect, and its limit orders fill only when told to."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Literal, Protocol

from msgspec.structs import replace

from orderproof.mockex.market.accounts import Position, positions_from
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import EXACT, ZERO, Order, Report, Status, Terms, Trade

IdRule = Literal["for_ever", "while_open", "never"]  # how long a repeated client ID is refused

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
        # What the account holds apart from its trades here, by symbol.
        self.holdings: dict[str, Decimal] = {}
        # If set, a market order rests as a limit order, this share of the mark away from it.
        self.market_protection: Decimal | None = None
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
        if (instrument := self._rules.instruments.get(terms.symbol)) is None:
            message = f"symbols here: {', '.join(self._rules.instruments)}"
            return Answer("refused", message=message, detail="symbol")
        if broken := instrument.broken_rule(terms):
            return Answer("refused", message=broken[1], detail=broken[0])
        if terms.kind == "market" and self.market_protection is not None:
            limit = instrument.protected_price(terms.side, self.market_protection)
            terms = replace(terms, kind="limit", price=limit)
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
            each
            for each in self.executions(as_of)
            if not orders[each.report.order_id].trades_hidden
        )

    def executions(self, as_of: float) -> Iterator[Trade]:
        """What has moved the account, whether or not the venue lists it."""
        return (trade for trade in self.trades if trade.report.at <= as_of and not trade.void)

    def account(self, as_of: float) -> dict[str, Position]:
        return positions_from(self.executions(as_of), self.holdings)

    def positions(self, as_of: float) -> dict[str, Decimal]:
        return {symbol: held.quantity for symbol, held in self.account(as_of).items()}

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

    def next_trade(self, report: Report, quantity: Decimal) -> Trade:
        """A trade as it would be booked now."""
        symbol = report.terms.symbol
        instrument = self._rules.instruments.get(symbol)
        numbers = len(self.trades) + 1, self._trade_counts[symbol] + 1
        return Trade(*numbers, quantity, report, instrument.fee_rate if instrument else ZERO)

    # What the market, and other people, do

    def create(
        self,
        client_id: str | None,
        terms: Terms,
        *,
        replaces: str | None = None,
        filled: Decimal = ZERO,
    ) -> Order:
        number = len(self.orders) + 1
        order_id, now = self._rules.order_id(number), self.clock.now()
        order = Order(order_id, client_id or f"auto{number}", terms, tagged=client_id is not None)
        price = terms.price or self._rules.instruments[terms.symbol].mark
        order.versions.append(
            Report(
                order_id, order.client_id, terms, "open", filled, now, now, price, replaces=replaces
            )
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
        total = EXACT.add(order.filled, quantity)
        self._record(
            order, status="filled" if total >= order.terms.quantity else "open", filled=total
        )
        self._book(order.versions[-1], quantity)

    def end(self, order: Order, status: Status) -> None:
        if not order.working:
            raise ValueError(f"cannot end order {order.id}, which is {order.status}")
        self._record(order, status=status, canceling=False)

    def trade_by_hand(self, symbol: str, side: str, quantity: Decimal) -> Order:
        """As the account's owner does in the broker's app, or the broker does to close it out."""
        order = self.create(None, Terms(symbol, side, quantity, ZERO, "market"))
        self.fill(order, quantity)
        return order

    def amend(self, order: Order, **changes: object) -> None:
        """Change its terms under the same IDs. An order that has fills keeps their price."""
        if not order.working:
            raise ValueError(f"cannot amend order {order.id}, which is {order.status}")
        order.terms = terms = replace(order.terms, **changes)
        price = order.versions[-1].fill_price if order.filled or not terms.price else terms.price
        status = "open" if order.unfilled > 0 else "filled"
        self._record(order, terms=terms, fill_price=price, status=status)

    def replace(self, order: Order, *, carries_fills: bool = False, **changes: object) -> Order:
        """End it, and start a successor that has IDs of the venue's choosing.

        The successor is for what was left. With `carries_fills` it shows the old order's quantity
        and total instead; no venue documents which it does.
        """
        if not order.working:
            raise ValueError(f"cannot replace order {order.id}, which is {order.status}")
        terms = order.terms if carries_fills else replace(order.terms, quantity=order.unfilled)
        filled = order.filled if carries_fills else ZERO
        successor = self.create(None, replace(terms, **changes), replaces=order.id, filled=filled)
        self._record(order, status="canceled", canceling=False, replaced_by=successor.id)
        return successor

    def correct(self, trade: Trade, quantity: Decimal) -> None:
        """Give a trade another quantity, and its order the total that follows. Zero busts it."""
        trade = self.trades[trade.number - 1]
        order, change = self.order(trade.report.order_id), EXACT.subtract(quantity, trade.quantity)
        self.trades[trade.number - 1] = replace(trade, quantity=quantity, void=not quantity)
        for later in self.trades[trade.number - 1 :]:
            if later.report.order_id == order.id:
                report = replace(later.report, filled=EXACT.add(later.report.filled, change))
                self.trades[later.number - 1] = replace(later, report=report)
        self._record(order, filled=EXACT.add(order.filled, change))

    def reissue(self, trade: Trade) -> None:
        """Take a trade back, and list the same trade under a new ID."""
        trade = self.trades[trade.number - 1]
        self.trades[trade.number - 1] = replace(trade, void=True)
        self._book(trade.report, trade.quantity)

    def show_under_another_id(self, order: Order) -> None:
        order.shown_id = self._rules.order_id(_MISREPORTED_IDS_FROM + self.orders.index(order))
        self._by_id[order.shown_id] = order

    def _book(self, report: Report, quantity: Decimal) -> None:
        self.trades.append(self.next_trade(report, quantity))
        self._trade_counts[report.terms.symbol] += 1

    def _finish_cancel(self, order: Order) -> None:
        if order.working:
            self.end(order, "canceled")

    def _record(self, order: Order, **changes: object) -> None:
        order.versions.append(replace(order.versions[-1], at=self.clock.now(), **changes))
        if self.on_change is not None:
            self.on_change(order)
