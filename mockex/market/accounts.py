"""What follows from the exchange's trades: positions, cash, and the fill behind a report."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal

from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.market.orders import EXACT, Order, Report, Trade

ZERO = Decimal(0)
OPENING_CASH = Decimal(1_000_000)  # reported, and not enforced

_AVERAGES = Context(prec=16)


@dataclass(slots=True)
class Turnover:
    quantity: Decimal = ZERO
    value: Decimal = ZERO

    @property
    def average_price(self) -> Decimal:
        return _AVERAGES.divide(self.value, self.quantity) if self.quantity else ZERO


@dataclass(slots=True)
class Position:
    bought: Turnover
    sold: Turnover

    @property
    def quantity(self) -> Decimal:
        return EXACT.subtract(self.bought.quantity, self.sold.quantity)

    @property
    def cash_flow(self) -> Decimal:
        return EXACT.subtract(self.sold.value, self.bought.value)

    @property
    def entry_price(self) -> Decimal:
        """The average of all fills on the position's side."""
        return (self.sold if self.quantity < 0 else self.bought).average_price


def value_of(trade: Trade) -> Decimal:
    return EXACT.multiply(trade.quantity, trade.report.fill_price)


def positions_from(trades: Iterable[Trade]) -> dict[str, Position]:
    positions: dict[str, Position] = {}
    for trade in trades:
        terms = trade.report.terms
        position = positions.setdefault(terms.symbol, Position(Turnover(), Turnover()))
        turnover = position.bought if terms.side == "buy" else position.sold
        turnover.quantity = EXACT.add(turnover.quantity, trade.quantity)
        turnover.value = EXACT.add(turnover.value, value_of(trade))
    return positions


def cash_after(positions: Iterable[Position]) -> Decimal:
    cash = OPENING_CASH
    for position in positions:
        cash = EXACT.add(cash, position.cash_flow)
    return cash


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
    earlier = sum(trade.report.terms.symbol == order.terms.symbol for trade in exchange.trades)
    quantity = EXACT.subtract(report.filled, booked)
    return Trade(len(exchange.trades) + 1, earlier + 1, quantity, order.versions[-1])
