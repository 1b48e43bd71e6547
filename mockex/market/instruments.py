"""What can be traded, and the rules that an order in it must keep."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from orderproof.mockex.market.orders import EXACT, ZERO, Kind, Terms, TimeInForce

Rule = Literal["kind", "lot", "tick", "market_lot", "notional", "band"]


class Range(Struct, frozen=True):
    """Both ends are allowed. None leaves an end open."""

    least: Decimal | None = None
    most: Decimal | None = None

    def __contains__(self, amount: Decimal) -> bool:
        return (self.least is None or amount >= self.least) and (
            self.most is None or amount <= self.most
        )

    def __str__(self) -> str:
        return f"from {self.least or ZERO:f}" + (f" to {self.most:f}" if self.most else " up")


class Instrument(Struct, frozen=True):
    offers: frozenset[tuple[Kind, TimeInForce]]  # empty if it cannot be traded, as an index cannot
    tick: Decimal | None = None
    lot: Decimal | None = None
    mark: Decimal = Decimal(100)  # the price at which market orders fill
    fee_rate: Decimal = ZERO  # of what a trade brings in: the coin on a buy, and cash on a sale
    quantities: Range | None = None
    market_quantities: Range | None = None  # which a market order must keep as well
    prices: Range | None = None
    notionals: Range | None = None  # of price times quantity
    band: Range | None = None  # of a limit price, as multiples of the mark

    def broken_rule(self, terms: Terms) -> tuple[Rule, str] | None:
        """The first rule that an order breaks, and a sentence on it."""
        quantity, price = terms.quantity, terms.price
        if (terms.kind, terms.time_in_force) not in self.offers:
            return "kind", f"{terms.symbol} takes no {terms.time_in_force} {terms.kind} order"
        if self.lot and EXACT.remainder(quantity, self.lot):
            return "lot", f"the quantity must be a multiple of {self.lot:f}"
        if self.tick and EXACT.remainder(price, self.tick):
            return "tick", f"the price must be a multiple of {self.tick:f}"
        if self.quantities and quantity not in self.quantities:
            return "lot", f"the quantity must be {self.quantities}"
        if self.market_quantities and not price and quantity not in self.market_quantities:
            return "market_lot", f"a market order's quantity must be {self.market_quantities}"
        if self.prices and price and price not in self.prices:
            return "tick", f"the price must be {self.prices}"
        if self.notionals and EXACT.multiply(quantity, price or self.mark) not in self.notionals:
            return "notional", f"the order's value must be {self.notionals}"
        if self.band and terms.kind == "limit" and price / self.mark not in self.band:
            return "band", f"the price must be {self.band} times {self.mark:f}"
        return None

    def protected_price(self, side: str, share: Decimal) -> Decimal:
        """The limit that lets an order trade `share` of the mark away from it, on the tick."""
        room = EXACT.multiply(self.mark, share)
        if self.tick:
            room = EXACT.subtract(room, EXACT.remainder(room, self.tick))
        return EXACT.add(self.mark, room) if side == "buy" else EXACT.subtract(self.mark, room)
