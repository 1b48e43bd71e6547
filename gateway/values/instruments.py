"""What an exchange demands of an order in one symbol."""

from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO, Amount, parse_amount
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.holdings import Assets
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.profit import MONEY

_PRICE_MARGIN = Decimal("1.05")  # for a price that rises while an order is on its way

# Each kind of order, with a time in force that it may have. "post_only", "oco", "bracket" and
# "market bracket", whose entry is a market order, are kinds too.
Offers = frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Range:
    """Both ends belong to it, and None leaves one open."""

    least: Decimal | None = None
    most: Decimal | None = None

    def breach(self, value: Decimal, below: str, above: str) -> str | None:
        if self.least is not None and value < self.least:
            return below
        return above if self.most is not None and value > self.most else None


@dataclass(frozen=True, kw_only=True)
class Rules:
    offers: Offers = frozenset()
    closed: str | None = None  # why nothing can be sent at all
    tick: Decimal | None = None
    tick_below_one: Decimal | None = None  # where cheap stocks have a finer one
    lot: Decimal | None = None
    day_lot: Decimal | None = None  # where day orders alone may be fractional
    expires_at: float | None = None
    symbol: str | None = None  # as the venue spells it in orders
    assets: Assets | None = None  # None: it is held under the symbol itself
    quantities: Range = Range()
    market_quantities: Range = Range()
    market_lot: Decimal | None = None
    prices: Range = Range()
    notionals: Range = Range()
    # For each side, the limit prices that it takes, as multiples of the average price.
    bands: tuple[tuple[str, Range], ...] = ()
    order_rates: tuple[tuple[int, int], ...] = ()  # of the account: new orders in so many seconds
    coin_fee_rate: Decimal = ZERO  # of what is bought, which a bracket's exits cannot sell
    sizes_legs: bool = False  # the venue gives a bracket's exits what its buy has brought
    exits_may_be_small: bool = False  # below the least value
    refuses_opposites: bool = False  # an order that could meet another of the account's
    caps_buy_stops: bool = False  # it makes them stop-limit orders

    def lasting(self, order: Order) -> Order:
        """A stop outlasts the night where it can. Any other exit needs a time that is on offer."""
        overnight = replace(order, time_in_force="gtc")
        is_whole = not (self.lot and EXACT.remainder(order.quantity, self.lot))
        is_better = order.stop_price or order.exit_prices or self.lacks(order)
        return overnight if is_better and is_whole and not self.lacks(overnight) else order

    def is_dust(self, quantity: Decimal, price: Decimal | None) -> bool:
        """Whether no exit could be for so little."""
        quantity = self.in_lots(quantity, "day") if quantity > 0 else ZERO
        if not quantity or quantity < max(
            self.quantities.least or 0, self.market_quantities.least or 0
        ):
            return True
        least = None if self.exits_may_be_small else self.notionals.least
        return bool(price and least and EXACT.multiply(quantity, price) < least)

    def at_most(self, quantity: Decimal, price: Decimal | None, time_in_force: str) -> Decimal:
        """The largest part of it that one exit could be for."""
        bounds = [quantity, *filter(None, (self.quantities.most, self.market_quantities.most))]
        if self.notionals.most and price:
            bounds.append(MONEY.divide(self.notionals.most, price * _PRICE_MARGIN))
        return self.in_lots(max(min(bounds), ZERO), time_in_force)

    def on_the_tick(self, order: Order) -> Order:
        """A limit moves in the caller's favor, and a stop the other way."""
        if order.kind == "stop_limit":
            limit = self.on_the_tick(replace(order, stop_price=None))
            stop = self.on_the_tick(replace(order, limit_price=None))
            return replace(limit, stop_price=stop.stop_price, asked_stop_price=stop.asked_price)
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
        if self.lacks(order):
            return "not_offered"
        lot = self.lot if order.group else self._lot_for(order.time_in_force)
        if lot and EXACT.remainder(order.quantity, lot):
            return "off_lot"
        price, tick = order.limit_price or order.stop_price, self.tick_below_one or self.tick
        if price and tick and price < tick:
            return "below_one_tick"
        return self._size_breach(order) or (self._price_breach(order, price) if price else None)

    def lacks(self, order: Order) -> str | None:
        """The kind of order that it is and that is not on offer."""
        kinds = [order.kind, "post_only"] if order.post_only else [order.kind]
        if order.exit_prices is not None:
            bracket = "bracket" if order.limit_price else "market bracket"
            kinds.insert(0, "oco" if order.reduce_only else bracket)
        for kind in kinds:
            if (kind, order.time_in_force) not in self.offers:
                return kind
        return None

    def in_lots(self, quantity: Decimal, time_in_force: str) -> Decimal:
        """The most of it that an order could be for."""
        for lot in filter(None, (self._lot_for(time_in_force), self.market_lot)):
            quantity = EXACT.subtract(quantity, EXACT.remainder(quantity, lot))
        return EXACT.add(
            EXACT.normalize(quantity), ZERO
        )  # a venue's padding must not go back to it

    def _lot_for(self, time_in_force: str) -> Decimal | None:
        return self.day_lot if self.day_lot and time_in_force == "day" else self.lot

    def is_outside_band(self, order: Order, average_price: Decimal) -> bool:
        price = order.limit_price
        return price is not None and any(
            (band.least is not None and price < EXACT.multiply(band.least, average_price))
            or (band.most is not None and price > EXACT.multiply(band.most, average_price))
            for side, band in self.bands
            if side == order.side
        )

    def _size_breach(self, order: Order) -> str | None:
        names = "min_quantity", "max_order_size"
        if broken := self.quantities.breach(order.quantity, *names):
            return broken
        if order.kind != "market":
            return None
        if self.market_lot and EXACT.remainder(order.quantity, self.market_lot):
            return "off_lot"
        return self.market_quantities.breach(order.quantity, *names)

    def _price_breach(self, order: Order, price: Decimal) -> str | None:
        """A market order's value is left to the venue: a reference price is only an estimate."""
        notional = EXACT.multiply(order.quantity, price)
        may_be_small = order.reduce_only and self.exits_may_be_small
        notionals = Range(None, self.notionals.most) if may_be_small else self.notionals
        return self.prices.breach(
            price, "price_out_of_range", "price_out_of_range"
        ) or notionals.breach(notional, "min_notional", "max_order_value")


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
