"""An order as the exchange holds it, with every version that it has been through."""

from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from typing import Literal

from msgspec import Struct

EXACT = Context(prec=MAX_PREC)

Status = Literal["open", "filled", "canceled", "expired", "rejected"]


class Terms(Struct, frozen=True):
    symbol: str
    side: str
    quantity: Decimal
    price: Decimal

    def __str__(self) -> str:
        return f"{self.side} {self.quantity:f} {self.symbol} at {self.price:f}"


class Report(Struct, frozen=True):
    """One version of an order. `filled` is a running total."""

    order_id: str
    client_id: str
    terms: Terms
    status: Status
    filled: Decimal
    at: float

    @property
    def working(self) -> bool:
        return self.status == "open"


class Trade(Struct, frozen=True):
    id: str
    order_id: str
    symbol: str
    side: str
    quantity: Decimal
    price: Decimal
    at: float


@dataclass(eq=False, slots=True)
class Order:
    id: str
    client_id: str
    terms: Terms
    versions: list[Report] = field(default_factory=list)
    # A venue that contradicts itself: the order is hidden, or shown with other terms or another ID.
    hidden: bool = False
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
        return Report(
            self.shown_id or self.id,
            self.client_id,
            self.shown_terms or self.terms,
            version.status,
            version.filled,
            version.at,
        )

    def shown_as_of(self, moment: float) -> Report | None:
        """What a read finds if its snapshot was taken at `moment`."""
        if not self.hidden:
            for version in reversed(self.versions):
                if version.at <= moment:
                    return self.shown(version)
        return None
