"""An order as the exchange holds it, with every version that it has been through."""

from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

EXACT = Context(prec=MAX_PREC)
ZERO = Decimal(0)
AVERAGES = Context(prec=16)

Status = Literal["open", "filled", "canceled", "expired", "rejected"]
Kind = Literal["limit", "market", "stop", "stop_limit"]
TimeInForce = Literal["day", "gtc", "ioc", "fok"]
# Why a working order cannot trade yet: its stop price, its group's entry, or the order it replaces.
Wait = Literal["trigger", "entry", "predecessor"]
# An entry and one exit; two exits, of which one ends the other; an entry and two such exits.
Link = Literal["oto", "oco", "bracket"]
# A hedged futures account holds a long and a short position in one symbol.
PositionSide = Literal["both", "long", "short"]


class Terms(Struct, frozen=True):
    symbol: str
    side: str  # "buy" or "sell"
    quantity: Decimal
    price: Decimal  # the limit, or a plain stop's stop; a market order has 0 on the wire
    kind: Kind = "limit"
    time_in_force: TimeInForce = "day"
    stop: Decimal = ZERO  # of a stop-limit
    # A stop with a trail follows the best price since it was placed, or since its stop was reached.
    trail: Decimal = ZERO
    trail_is_share: bool = False  # of the price, and not an amount
    takes_profit: bool = False  # its stop lies on the side where a limit would
    cap: Decimal = ZERO  # a limit that the venue puts on a plain stop, and does not show
    post_only: bool = False
    reduce_only: bool = False
    amount: Decimal = ZERO  # the money to trade, from which a market order's quantity follows
    position_side: PositionSide = "both"
    closes_position: bool = False  # a stop for all that is held when it triggers
    ends_with_position: bool = False  # a stop that expires once nothing is held
    takes_proceeds: bool = False  # a bracket's exit, which starts with what its entry has brought

    @property
    def limit(self) -> Decimal:
        return self.price if self.kind in ("limit", "stop_limit") else ZERO

    @property
    def worst_price(self) -> Decimal:
        return self.limit or self.cap

    @property
    def trigger(self) -> Decimal:
        return self.price if self.kind == "stop" else self.stop

    @property
    def is_stop(self) -> bool:
        return self.kind in ("stop", "stop_limit")

    @property
    def stops_a_loss(self) -> bool:
        return self.is_stop and not self.takes_profit

    def __str__(self) -> str:
        trail = f"{self.trail.scaleb(2):f}%" if self.trail_is_share else f"{self.trail:f}"
        stop = f"trailing by {trail}" if self.trail else f"at {self.trigger:f}"
        price = {
            "limit": f"at {self.price:f}",
            "market": "at market",
            "stop": f"on a stop {stop}",
            "stop_limit": f"at {self.price:f} on a stop {stop}",
        }
        flags = {"IOC": self.time_in_force == "ioc", "FOK": self.time_in_force == "fok"}
        flags |= {"post-only": self.post_only, "reduce-only": self.reduce_only}
        more = "".join(f", {name}" for name, is_on in flags.items() if is_on)
        return f"{self.side} {self.quantity:f} {self.symbol} {price[self.kind]}{more}"


class Report(Struct, frozen=True):
    """One version of an order. `filled` and `value` are running totals."""

    order_id: str
    client_id: str
    terms: Terms
    status: Status
    filled: Decimal
    at: float
    created_at: float
    fill_price: Decimal  # of its latest fill; before any, what a fill on command would get
    canceling: bool = False  # a cancel is accepted, and not yet done
    # The IDs of its neighbors, where one order was ended to make way for another.
    replaces: str | None = None
    replaced_by: str | None = None  # if it still works, that is yet to happen
    value: Decimal = ZERO
    waits_for: Wait | None = None
    group_number: int = 0
    trade_number: int = 0  # of the trade that made this version, if one did
    carried: Decimal = ZERO  # the part of its total that an order before it filled

    @property
    def working(self) -> bool:
        return self.status == "open"

    @property
    def average_price(self) -> Decimal:
        return AVERAGES.divide(self.value, self.filled) if self.filled else ZERO

    def with_total(self, filled: Decimal) -> "Report":
        more = EXACT.subtract(filled, self.filled)
        return replace(self, filled=filled, value=EXACT.fma(more, self.fill_price, self.value))


class Trade(Struct, frozen=True):
    number: int  # among all trades, from 1
    number_in_symbol: int
    quantity: Decimal
    report: Report  # the order just after it
    fee_rate: Decimal = ZERO
    fee_is_in_coin: bool = False
    is_maker: bool = False
    void: bool = False  # the venue took it back

    @property
    def value(self) -> Decimal:
        return EXACT.multiply(self.quantity, self.report.fill_price)

    @property
    def fee(self) -> Decimal:
        return EXACT.multiply(self.quantity if self.fee_is_in_coin else self.value, self.fee_rate)


@dataclass(eq=False, slots=True)
class Group:
    """Orders that were placed as one."""

    number: int
    link: Link
    client_id: str
    orders: list["Order"] = field(default_factory=list)
    chosen: "Order | None" = None  # the one for whose sake the exits were ended

    @property
    def entry(self) -> "Order | None":
        return None if self.link == "oco" else self.orders[0]

    @property
    def exits(self) -> list["Order"]:
        return self.orders[self.link != "oco" :]


@dataclass(eq=False, slots=True)
class Order:
    id: str  # as the venue spells it
    client_id: str  # the venue makes one up if the caller gave none
    terms: Terms
    tagged: bool = True  # the caller chose the client ID
    versions: list[Report] = field(default_factory=list)
    trade_numbers: list[int] = field(default_factory=list)
    group: Group | None = None
    best_price: Decimal = ZERO  # that a trailing stop has seen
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
    def carried(self) -> Decimal:
        return self.versions[-1].carried

    @property
    def unfilled(self) -> Decimal:
        return EXACT.subtract(self.terms.quantity, self.filled)

    @property
    def waits_for(self) -> Wait | None:
        return self.versions[-1].waits_for

    @property
    def stop_price(self) -> Decimal:
        """As it stands now."""
        terms = self.terms
        if not (terms.trail and self.best_price):
            return terms.trigger
        distance = terms.trail * self.best_price if terms.trail_is_share else terms.trail
        return self.best_price + (distance if terms.side == "buy" else -distance)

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
