"""What an exchange demands of an order in one symbol."""

from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, Amount, parse_amount
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.order import Order

Offers = frozenset[tuple[str, str]]  # each kind of order, with a time in force that it may have


@dataclass(frozen=True, kw_only=True)
class Rules:
    offers: Offers = frozenset()
    closed: str | None = None  # why nothing can be sent at all
    tick: Decimal | None = None
    tick_below_one: Decimal | None = None  # where cheap stocks have a finer one
    lot: Decimal | None = None
    day_lot: Decimal | None = None  # where day orders alone may be fractional
    expires_at: float | None = None

    def on_the_tick(self, order: Order) -> Order:
        """A limit moves in the caller's favor, and a stop the other way."""
        price = order.limit_price or order.stop_price
        tick = self.tick_below_one if self.tick_below_one and price and price < 1 else self.tick
        if price is None or tick is None or not (excess := EXACT.remainder(price, tick)):
            return order
        rounded = EXACT.subtract(price, excess)
        if (order.side == "sell") == (order.kind == "limit"):
            rounded = EXACT.add(rounded, tick)
        if not rounded:
            return order
        field = f"{order.kind}_price"
        return replace(order, asked_price=price, **{field: EXACT.quantize(rounded, tick)})

    def breach(self, order: Order, now: float) -> str | None:
        """The name of the first rule that an order, already on the tick, would break."""
        if self.closed:
            return self.closed
        if self.expires_at is not None and now >= self.expires_at:
            return "expired_symbol"
        if (order.kind, order.time_in_force) not in self.offers:
            return "not_offered"
        lot = self.day_lot if self.day_lot and order.time_in_force == "day" else self.lot
        if lot and EXACT.remainder(order.quantity, lot):
            return "off_lot"
        price, tick = order.limit_price or order.stop_price, self.tick_below_one or self.tick
        if price and tick and price < tick:
            return "below_one_tick"
        return None


UNKNOWN_SYMBOL = Rules(closed="unknown_symbol")
NOT_TRADABLE = Rules(closed="not_tradable")


@dataclass(frozen=True, init=False)
class Instrument:
    """One row of a symbol master, for a venue whose API has none."""

    tick: Decimal
    lot: Decimal
    expires_at: float | None  # seconds since the epoch

    def __init__(self, *, tick: Amount, lot: Amount = 1, expires_at: float | None = None) -> None:
        try:
            vars(self).update(tick=parse_amount(tick), lot=parse_amount(lot), expires_at=expires_at)
        except ValueError as error:
            raise ConfigurationError(f"an instrument's tick and lot {error}") from None
