"""What follows from the account's trades: positions and cash."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal

from orderproof.mockex.market.orders import EXACT, ZERO, Trade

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
    untraded: Decimal = ZERO  # held from before, less the fees that were taken in the coin
    cash_fees: Decimal = ZERO

    @property
    def quantity(self) -> Decimal:
        return EXACT.add(EXACT.subtract(self.bought.quantity, self.sold.quantity), self.untraded)

    @property
    def cash_flow(self) -> Decimal:
        return EXACT.subtract(self.sold.value, EXACT.add(self.bought.value, self.cash_fees))

    @property
    def entry_price(self) -> Decimal:
        """The average of all fills on the position's side."""
        return (self.sold if self.quantity < 0 else self.bought).average_price


def positions_from(
    trades: Iterable[Trade], holdings: Mapping[str, Decimal] = {}
) -> dict[str, Position]:
    positions = {
        symbol: Position(Turnover(), Turnover(), held) for symbol, held in holdings.items()
    }
    for trade in trades:
        terms = trade.report.terms
        position = positions.setdefault(terms.symbol, Position(Turnover(), Turnover()))
        turnover = position.bought if terms.side == "buy" else position.sold
        turnover.quantity = EXACT.add(turnover.quantity, trade.quantity)
        turnover.value = EXACT.add(turnover.value, trade.value)
        if trade.fee_is_in_coin:
            position.untraded = EXACT.subtract(position.untraded, trade.fee)
        elif trade.fee_rate:
            position.cash_fees = EXACT.add(position.cash_fees, trade.fee)
    return positions


def cash_after(positions: Iterable[Position]) -> Decimal:
    cash = OPENING_CASH
    for position in positions:
        cash = EXACT.add(cash, position.cash_flow)
    return cash
