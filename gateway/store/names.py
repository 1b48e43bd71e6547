"""The one table that says which request a venue's order belongs to.

Mostly a report has our client order ID. These do not: a leg that the venue named, an order that
someone replaced, and on some venues the row that a canceled order leaves in the history.
"""

from orderproof.gateway.values.order import Order, Report


class Names:
    """Of the unfinished orders."""

    def __init__(self) -> None:
        self._by_symbol_and_id: dict[tuple[str, str], str] = {}
        self._renamed: dict[str, str] = {}  # by venue order ID alone, as a leg may show no symbol

    def add(self, order: Order) -> None:
        if order.venue_order_id is not None:
            self._by_symbol_and_id[order.symbol, order.venue_order_id] = order.client_order_id
            if order.chain is not None or order.named_by_venue:
                self._renamed[order.venue_order_id] = order.client_order_id

    def remove(self, order: Order) -> None:
        if order.venue_order_id is not None:
            self._by_symbol_and_id.pop((order.symbol, order.venue_order_id), None)
            if self._renamed.get(order.venue_order_id) == order.client_order_id:
                del self._renamed[order.venue_order_id]

    def client_order_id(self, report: Report, *, is_past: bool = False) -> str | None:
        """Ours for it, where the report may show another."""
        first = is_past and self._by_symbol_and_id.get((report.symbol, report.venue_order_id))
        return first or self._renamed.get(report.venue_order_id)
