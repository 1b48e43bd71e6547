"""What each symbol has made or lost, by the average-cost method.

A tally counts the cash that fills have paid and brought. Its worth at any price is that cash plus
the position at that price. At the average price this is the realized profit, and at the last price
the whole profit. Buy 10 at 100 and sell 4 at 110, with the last price 105: the cash is -560, so 40
is realized, and the other 6 add 30.
"""

from collections.abc import Mapping
from decimal import Context, Decimal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO, signed

DAY_SECONDS = 86_400
MONEY = Context(prec=34)  # an average has no exact form
_SHOWN_PLACES = 12


class Profit(Struct, frozen=True):
    """In the currency of the symbol's price, after fees and funding."""

    average_price: Decimal | None  # of the position
    last_price: Decimal | None  # of our last fill, or as last read from the venue
    realized: Decimal
    unrealized: Decimal  # at the last price
    today: Decimal  # how both together have changed since midnight UTC
    fees: Mapping[str, Decimal]  # by asset


class Tally(Struct, frozen=True, omit_defaults=True):
    quantity: Decimal = ZERO
    unpriced: Decimal = ZERO  # more of the position, from fills whose price is not known yet
    average_price: Decimal = ZERO
    last_price: Decimal = ZERO
    cash: Decimal = ZERO
    fees: Mapping[str, Decimal] = {}
    day: int = 0  # of its last change
    # As that day began. Its worth then was this, plus that quantity at that price.
    worth_before_day: Decimal = ZERO
    day_quantity: Decimal = ZERO
    day_price: Decimal = ZERO  # the first that was seen, until the venue has told midnight's
    knows_day_price: bool = False
    unvalued: Mapping[str, Decimal] = {}  # fees in other assets, until a price converts them
    closed_by_others: Decimal = ZERO  # signed as it was held; it counts only in a dispute

    def worth(self, price: Decimal) -> Decimal:
        return MONEY.fma(self.quantity, price, self.cash)

    def today(self, now: float) -> Decimal:
        if day_of(now) > self.day:
            return ZERO
        before = MONEY.fma(
            self.day_quantity, self.day_price or self.last_price, self.worth_before_day
        )
        return MONEY.subtract(self.worth(self.last_price), before)

    def on_the_day(self, now: float) -> "Tally":
        if day_of(now) <= self.day:
            return self
        tally = replace(self, day=day_of(now), day_price=ZERO, knows_day_price=False)
        return replace(tally, worth_before_day=self.cash, day_quantity=self.quantity)

    def priced(self, price: Decimal, position: Decimal, now: float) -> "Tally":
        """What no fill accounts for, such as a starting position, is taken in at this price."""
        tally = self.on_the_day(now)
        if gap := EXACT.subtract(position, EXACT.add(self.quantity, self.unpriced)):
            tally = tally.traded(gap, MONEY.multiply(gap, price))
        return replace(tally, last_price=price, day_price=tally.day_price or price)

    def dated(self, before: "Tally", at: float | None, now: float) -> "Tally":
        """If what has changed since `before` happened on an earlier day, it is no part of today."""
        if at is None or day_of(at) >= day_of(now):
            return self
        before = before.on_the_day(now)
        tally = self.on_the_day(now).backdated(
            EXACT.subtract(self.quantity, before.quantity), MONEY.subtract(self.cash, before.cash)
        )
        last_price = before.last_price if before.day_price else self.last_price
        return replace(tally, day_price=before.day_price, last_price=last_price)

    def backdated(self, gained: Decimal, cash: Decimal) -> "Tally":
        """So much of what was counted today had come before the day began."""
        worth = MONEY.add(self.worth_before_day, cash)
        return replace(
            self, worth_before_day=worth, day_quantity=EXACT.add(self.day_quantity, gained)
        )

    def paid(self, amount: Decimal) -> "Tally":
        return replace(self, cash=MONEY.subtract(self.cash, amount))

    def traded(self, gained: Decimal, paid: Decimal) -> "Tally":
        """Both are negative for a sale."""
        quantity, average = EXACT.add(self.quantity, gained), self.average_price
        if not quantity:
            average = ZERO
        elif gained and (not self.quantity or quantity.is_signed() != self.quantity.is_signed()):
            average = MONEY.divide(paid, gained)
        elif quantity.copy_abs() > self.quantity.copy_abs():
            average = MONEY.divide(MONEY.fma(self.quantity, average, paid), quantity)
        cash = MONEY.subtract(self.cash, paid)
        return replace(self, quantity=quantity, average_price=average, cash=cash)

    def repriced(self, paid: Decimal, side: str) -> "Tally":
        """Earlier fills turn out to have cost this much more."""
        average = self.average_price
        if signed(side, self.quantity) > 0:  # they made the position, and did not close any
            average = MONEY.add(average, MONEY.divide(paid, self.quantity))
        return replace(self, average_price=average, cash=MONEY.subtract(self.cash, paid))

    def charged(self, fee: Decimal, asset: str, *, is_coin: bool, is_cash: bool) -> "Tally":
        unvalued = {**self.unvalued, asset: EXACT.add(self.unvalued.get(asset, ZERO), fee)}
        return replace(
            self,
            unvalued=self.unvalued if is_coin or is_cash else unvalued,
            quantity=EXACT.subtract(self.quantity, fee) if is_coin else self.quantity,
            cash=MONEY.subtract(self.cash, fee) if is_cash else self.cash,
            fees={**self.fees, asset: EXACT.add(self.fees.get(asset, ZERO), fee)},
        )

    def as_profit(self, now: float) -> Profit:
        realized = self.worth(self.average_price)
        return Profit(
            average_price=_shown(self.average_price) or None,
            last_price=self.last_price or None,
            realized=_shown(realized),
            unrealized=_shown(MONEY.subtract(self.worth(self.last_price), realized)),
            today=_shown(self.today(now)),
            fees=self.fees,
        )


def day_of(moment: float) -> int:
    return int(moment // DAY_SECONDS)


def _shown(amount: Decimal) -> Decimal:
    """Without the noise that an average leaves in the last digits."""
    return EXACT.add(Decimal(f"{amount:.{_SHOWN_PLACES}f}".rstrip("0")), ZERO)
