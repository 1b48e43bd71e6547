"""A guard is the wish that a position has a stop. It is journaled, and outlives any one order.

Say that the request "a" is a stop for 100 at 95. Its guard, also named "a", says "100 at 95". If
that order expires, or must shrink, or is canceled for a move that a kill cuts short, the guard
still says so, and the keeper places another. A guard of `protect` is for whatever is held.
Where no one order can be for that much, it has parts: guards that each keep one more stop for it.
"""

from decimal import Decimal

from msgspec import Struct

from orderproof.gateway.values.amounts import EXACT, signed
from orderproof.gateway.values.order import Order


class Guard(Struct, frozen=True, omit_defaults=True, kw_only=True):
    name: str
    symbol: str
    side: str | None  # of its exit. None until `protect` has a position to guard
    stop: Decimal
    stop_limit: Decimal | None = None
    target: Decimal | None = None
    quantity: Decimal | None = None  # None: all that is held
    entry: str | None = None  # the bracket's, whose fills it guards
    lasts_overnight: bool = True
    part_of: str | None = None
    may_be_early: bool = False  # what seemed to be held may be a fee, and the position yet to come
    is_due: bool = False  # the price has passed it with no order to act, so it is to be closed
    move: tuple[str, str] | None = None  # the old and the new ID of a `replace` that has begun

    @property
    def is_for_all(self) -> bool:
        return self.quantity is None

    @property
    def is_protection(self) -> bool:
        return self.is_for_all and self.part_of is None

    def is_met_by(self, stop: Order) -> bool:
        """Whether that order waits at this price, or at a nearer one."""
        price = stop.as_asked.stop_price
        if stop.amended and stop.amended.stop_price != stop.stop_price:
            price = stop.amended.stop_price
        return price is not None and has_fallen_to(stop.side, self.stop, price)


def guard_for(stop: Order, target: Order | None, entry: Order | None) -> Guard:
    assert stop.stop_price is not None
    quantity = EXACT.subtract(entry.filled if entry else stop.quantity, stop.filled)
    return Guard(
        name=stop.group or stop.request_id,
        symbol=stop.symbol,
        side=stop.side,
        stop=stop.stop_price,
        stop_limit=stop.limit_price,
        target=target.limit_price if target else None,
        quantity=EXACT.subtract(quantity, target.filled if target else 0),
        entry=entry.request_id if entry else None,
        lasts_overnight=stop.lasts_by_default or stop.time_in_force != "day",
    )


def has_fallen_to(side: str, price: Decimal, level: Decimal) -> bool:
    """Whether the price is at a stop on that side, or past it. For a buy, that is above."""
    return signed(side, EXACT.subtract(price, level)) >= 0
