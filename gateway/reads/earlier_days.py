"""What a history without client order IDs proves of an order that the day's book has left."""

from collections.abc import Sequence

from msgspec.structs import replace

from orderproof.gateway.values.order import Order, Report
from orderproof.gateway.values.states import ENDED
from orderproof.gateway.venues.base import Venue

_MARGIN_SECONDS = 3600  # by which a row's time may seem to come before our send


def report_on(order: Order, rows: Sequence[Report]) -> Report | None:
    """Its row, known by the venue's order ID.

    A row that still works may be a relic of its day, so it serves only to contradict a person.
    """
    for row in rows:
        is_telling = row.state in ENDED or order.resolution is not None
        if is_telling and row.venue_order_id == order.venue_order_id:
            stop_price = row.stop_price or order.stop_price
            return replace(row, client_order_id=order.client_order_id, stop_price=stop_price)
    return None


def lacks(order: Order, rows: Sequence[Report], venue: Venue) -> bool:
    """Silence counts only if the history has the day of the send, and no row that could be it."""
    if order.acknowledged or order.dispute or order.is_presumed_ended:
        return False
    has_day = any(
        venue.read_covers(row.created_at, order.sent_at)
        and venue.read_covers(order.sent_at, row.created_at)
        for row in rows
        if row.created_at is not None
    )
    return has_day and not any(
        row.symbol in ("", order.symbol)
        and row.side in ("", order.side)
        and (row.created_at or order.sent_at) > order.sent_at - _MARGIN_SECONDS
        for row in rows
    )
