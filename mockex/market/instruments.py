"""What can be traded, and the rules that an order in it must keep."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from orderproof.mockex.market.orders import EXACT, ZERO, Kind, Terms, TimeInForce
from orderproof.mockex.prices.hours import ALWAYS, Hours

Rule = Literal["kind", "lot", "tick", "market_lot", "notional", "band", "trail"]

FINEST_LOT = Decimal("0.00000001")  # where an instrument names none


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
    mark: Decimal = Decimal(100)  # where a market starts; with none, what market orders fill at
    fee_rate: Decimal = ZERO  # of what a trade brings in: the coin on a buy, and cash on a sale
    maker_fee_rate: Decimal | None = None  # if it differs
    fees_in_cash: bool = False  # on a buy too
    fraction: Decimal | None = None  # a smaller lot, for orders that last a day
    may_short: bool = False
    hours: Hours = ALWAYS
    most_orders: int | None = None  # that may work at once
    most_stops: int | None = None
    trails: Range | None = None
    quantities: Range | None = None
    market_quantities: Range | None = None  # which a market order must keep as well
    prices: Range | None = None
    notionals: Range | None = None  # of price times quantity
    band: Range | None = None  # of a limit price, as multiples of the last price
    reach: Decimal | None = None  # the share by which a limit price may be worse than the last
    is_marginable: bool = False  # the account may borrow as much as its equity to buy it

    def lot_for(self, terms: Terms) -> Decimal | None:
        return self.fraction if self.fraction and terms.time_in_force == "day" else self.lot

    def broken_rule(self, terms: Terms, last_price: Decimal) -> tuple[Rule, str] | None:
        """The first rule that an order breaks, and a sentence on it."""
        quantity, price, lot = terms.quantity, terms.price, self.lot_for(terms)
        if (terms.kind, terms.time_in_force) not in self.offers:
            return "kind", f"{terms.symbol} takes no {terms.time_in_force} {terms.kind} order"
        if not quantity:
            return "notional", "the amount is too small for one lot"
        if lot and EXACT.remainder(quantity, lot):
            return "lot", f"the quantity must be a multiple of {lot:f}"
        if self.tick and any(EXACT.remainder(each, self.tick) for each in (price, terms.stop)):
            return "tick", f"the price must be a multiple of {self.tick:f}"
        if self.quantities and quantity not in self.quantities:
            return "lot", f"the quantity must be {self.quantities}"
        if self.market_quantities and not price and quantity not in self.market_quantities:
            return "market_lot", f"a market order's quantity must be {self.market_quantities}"
        if self.prices and price and price not in self.prices:
            return "tick", f"the price must be {self.prices}"
        value = terms.amount or EXACT.multiply(quantity, price or last_price)
        if self.notionals and value not in self.notionals and not terms.reduce_only:
            return "notional", f"the order's value must be {self.notionals}"
        if self.band and terms.limit and price / last_price not in self.band:
            return "band", f"the price must be {self.band} times {last_price:f}"
        beyond = (price - last_price) * (1 if terms.side == "buy" else -1)
        if self.reach and terms.kind == "limit" and beyond > self.reach * last_price:
            return "band", f"the price must be within {self.reach:%} of {last_price:f}"
        if (
            terms.kind == "stop"
            and self.market_quantities
            and quantity not in self.market_quantities
        ):
            return "market_lot", f"a stop's quantity must be {self.market_quantities}"
        if self.trails and terms.trail and terms.trail not in self.trails:
            return "trail", f"the trail must be {self.trails} of the price"
        return None

    def protected_price(self, side: str, share: Decimal, last_price: Decimal) -> Decimal:
        """The limit that lets an order trade `share` of the last price away from it."""
        room = rounded_down(EXACT.multiply(last_price, share), self.tick)
        return EXACT.add(last_price, room) if side == "buy" else EXACT.subtract(last_price, room)


def rounded_down(amount: Decimal, step: Decimal | None) -> Decimal:
    return EXACT.subtract(amount, EXACT.remainder(amount, step)) if step else amount


def quantity_for(amount: Decimal, price: Decimal, lot: Decimal | None) -> Decimal:
    """The most that the amount pays for."""
    lot = lot or FINEST_LOT
    return EXACT.multiply(EXACT.divide_int(amount, EXACT.multiply(price, lot)), lot)
