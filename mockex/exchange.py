"""The exchange's truth. It knows no dialect, and matches nothing: orders fill when told to."""

from collections.abc import Callable, Collection
from decimal import Decimal

from orderproof.mockex.calls import Answer, Operation
from orderproof.mockex.orders import EXACT, Order, Report, Status, Terms, Trade

PAGE_SIZE = 100
_ZERO = Decimal(0)


class Exchange:
    """Not thread-safe; the server serializes its calls."""

    def __init__(
        self,
        now: Callable[[], float],
        symbols: Collection[str],
        *,
        page_size: int = PAGE_SIZE,
        on_change: Callable[[Order], None] | None = None,
    ) -> None:
        self.orders: list[Order] = []
        self.trades: list[Trade] = []
        self.page_size = page_size
        self._now = now
        self._symbols = symbols
        self._on_change = on_change
        self._by_id: dict[str, Order] = {}
        self._by_client_id: dict[str, Order] = {}

    def perform(self, operation: Operation, lag_seconds: float = 0.0) -> Answer:
        """Act on a call. A read sees the exchange as it was `lag_seconds` ago."""
        as_of = self._now() - lag_seconds
        if operation.complaint is not None:
            return operation.complaint
        if operation.kind == "listing":
            return self._working_orders(operation.cursor, as_of)
        if operation.kind == "trades":
            return self._trades(operation.cursor, as_of)
        if operation.terms is not None and operation.client_id is not None:
            return self._place(operation.client_id, operation.terms)
        order = self.find(operation)
        if order is None or order.hidden:
            return Answer("not_found")
        if operation.kind == "cancel":
            if not order.working:
                return Answer("not_open")
            self.end(order, "canceled")
            return self.describe(order)
        report = order.shown_as_of(as_of)
        return Answer("not_found") if report is None else Answer("order", (report,))

    def find(self, operation: Operation) -> Order | None:
        if operation.order_id is not None:
            return self._by_id.get(operation.order_id)
        return self._by_client_id.get(operation.client_id or "")

    def would_refuse(self, operation: Operation) -> bool:
        """Whether this placement will be a duplicate, whenever it comes."""
        return operation.kind == "place" and operation.client_id in self._by_client_id

    def describe(self, order: Order) -> Answer:
        return Answer("order", (order.shown(order.versions[-1]),))

    def create(self, client_id: str, terms: Terms) -> Order:
        order = Order(str(len(self.orders) + 1), client_id, terms)
        self.orders.append(order)
        self._by_id[order.id] = self._by_client_id[client_id] = order
        self._record(order, "open", _ZERO)
        return order

    def fill(self, order: Order, quantity: Decimal) -> None:
        """Trade `quantity`, even past what was ordered: venues do overfill."""
        if not order.working or quantity <= 0:
            raise ValueError(f"cannot fill {quantity} of order {order.id}, which is {order.status}")
        terms = order.terms
        trade_id = str(len(self.trades) + 1)
        self.trades.append(
            Trade(trade_id, order.id, terms.symbol, terms.side, quantity, terms.price, self._now())
        )
        total = EXACT.add(order.filled, quantity)
        self._record(order, "filled" if total >= terms.quantity else "open", total)

    def end(self, order: Order, status: Status) -> None:
        if not order.working:
            raise ValueError(f"cannot end order {order.id}, which is {order.status}")
        self._record(order, status, order.filled)

    def show_under_another_id(self, order: Order) -> None:
        order.shown_id = f"{order.id}b"
        self._by_id[order.shown_id] = order

    def _place(self, client_id: str, terms: Terms) -> Answer:
        if client_id in self._by_client_id:
            return Answer("duplicate")
        if terms.symbol not in self._symbols:
            return Answer("refused", message=f"symbols here: {', '.join(self._symbols)}")
        return self.describe(self.create(client_id, terms))

    def _working_orders(self, after: int, as_of: float) -> Answer:
        page: list[Report] = []
        for index in range(after, len(self.orders)):
            report = self.orders[index].shown_as_of(as_of)
            if report is not None and report.status == "open":
                if len(page) == self.page_size:
                    return Answer("page", page, cursor=str(index))
                page.append(report)
        return Answer("page", page)

    def _trades(self, after: int, as_of: float) -> Answer:
        end = after + self.page_size
        seen = [trade for trade in self.trades[after : end + 1] if trade.at <= as_of]
        cursor = str(end) if len(seen) > self.page_size else None
        return Answer("trades", trades=seen[: self.page_size], cursor=cursor)

    def _record(self, order: Order, status: Status, filled: Decimal) -> None:
        order.versions.append(
            Report(order.id, order.client_id, order.terms, status, filled, self._now())
        )
        if self._on_change is not None:
            self._on_change(order)
