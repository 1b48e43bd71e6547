"""An order as the exchange holds it, with every version that it has been through."""

from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

EXACT = Context(prec=MAX_PREC)
ZERO = Decimal(0)

Status = Literal["open", "filled", "canceled", "expired", "rejected"]
Kind = Literal["limit", "market", "stop"]
TimeInForce = Literal["day", "gtc", "ioc"]


class Terms(Struct, frozen=True):
    symbol: str
    side: str  # "buy" or "sell"
    quantity: Decimal
    price: Decimal  # the limit or the stop; a market order has 0 on the wire
    kind: Kind = "limit"
    time_in_force: TimeInForce = "day"

    def __str__(self) -> str:
        price = {
            "limit": f"at {self.price:f}",
            "market": "at market",
            "stop": f"on a stop at {self.price:f}",
        }
        ioc = ", IOC" if self.time_in_force == "ioc" else ""
        return f"{self.side} {self.quantity:f} {self.symbol} {price[self.kind]}{ioc}"


class Report(Struct, frozen=True):
    """One version of an order. `filled` is a running total."""

    order_id: str
    client_id: str
    terms: Terms
    status: Status
    filled: Decimal
    at: float
    created_at: float
    fill_price: Decimal  # every fill of an order is at this one price
    canceling: bool = False  # a cancel is accepted, and not yet done
    # The IDs of its neighbors, where one order was ended to make way for another.
    replaces: str | None = None
    replaced_by: str | None = None

    @property
    def working(self) -> bool:
        return self.status == "open"


class Trade(Struct, frozen=True):
    number: int  # among all trades, from 1
    number_in_symbol: int
    quantity: Decimal
    report: Report  # the order just after it
    fee_rate: Decimal = ZERO
    void: bool = False  # the venue took it back

    @property
    def value(self) -> Decimal:
        return EXACT.multiply(self.quantity, self.report.fill_price)

    @property
    def fee_is_in_coin(self) -> bool:
        return bool(self.fee_rate) and self.report.terms.side == "buy"

    @property
    def fee(self) -> Decimal:
        return EXACT.multiply(self.quantity if self.fee_is_in_coin else self.value, self.fee_rate)


@dataclass(eq=False, slots=True)
class Order:
    id: str  # as the venue spells it
    client_id: str  # the venue makes one up if the caller gave none
    terms: Terms
    tagged: bool = True  # the caller chose the client ID
    versions: list[Report] = field(default_factory=list)
    renamed_to: str | None = None  # the client ID that a cancel left in place of the caller's
    # A venue that contradicts itself: the order is hidden, or shown with other terms or another ID.
    hidden: bool = False
    trades_hidden: bool = False
    shown_terms: Terms | None = None
    shown_id: str | None = None

    @property
    def status(self) -> Status:
        return self.versions[-1].status

    @property
    def filled(self) -> Decimal:
        return self.versions[-1].filled

    @property
    def working(self) -> bool:
        return self.versions[-1].status == "open"

    @property
    def unfilled(self) -> Decimal:
        return EXACT.subtract(self.terms.quantity, self.filled)

    @property
    def misreported(self) -> bool:
        return self.hidden or self.shown_terms is not None or self.shown_id is not None

    def shown(self, version: Report) -> Report:
        """A version as the venue words it."""
        if self.shown_terms is None and self.shown_id is None:
            return version
        return replace(
            version, order_id=self.shown_id or self.id, terms=self.shown_terms or self.terms
        )

    def shown_as_of(self, moment: float) -> Report | None:
        """What a read finds if its snapshot was taken at `moment`."""
        if not self.hidden:
            for version in reversed(self.versions):
                if version.at <= moment:
                    return self.shown(version)
        return None
