"""From a report back to the order and the trade behind it."""

from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.market.orders import EXACT, ZERO, Order, Report, Trade


def order_behind(exchange: Exchange, report: Report) -> Order | None:
    return exchange.find(Operation("status", order_id=report.order_id))


def fill_behind(exchange: Exchange, report: Report) -> Trade | None:
    """The trade that made this version of an order, if a trade did."""
    order = order_behind(exchange, report) if report.filled else None
    if order is None or report.status not in ("open", "filled"):
        return None
    booked = ZERO
    for trade in reversed(exchange.trades):
        if trade.report.order_id == order.id:
            if trade.report.filled == report.filled:
                return trade if trade.report.canceling == report.canceling else None
            booked = max(booked, trade.report.filled)
    if report.filled != order.filled:
        return None
    # The exchange announces a fill just before it books the trade.
    return exchange.next_trade(order.versions[-1], EXACT.subtract(report.filled, booked))
