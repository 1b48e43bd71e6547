"""An order as the gateway records it, and a report as the venue words it."""

from decimal import Decimal
from functools import reduce

from msgspec import Struct

from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.states import State


class Report(Struct, frozen=True, kw_only=True):
    """`state` is OPEN for any working order; `filled` is a running total."""

    client_order_id: str
    venue_order_id: str
    symbol: str
    side: str
    quantity: Decimal
    limit_price: Decimal | None
    stop_price: Decimal | None
    state: State
    filled: Decimal
    average_price: Decimal | None = None
    reason: str | None = None


class Trade(Struct, frozen=True):
    """One fill. A stand-in has no ID: it holds quantity whose trades the venue has not shown."""

    id: str | None
    quantity: Decimal
    price: Decimal

    @property
    def stand_in(self) -> bool:
        return self.id is None


class Order(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A snapshot; ask the gateway again for a newer one."""

    request_id: str
    client_order_id: str
    symbol: str
    side: str
    quantity: Decimal
    time_in_force: str
    limit_price: Decimal | None = None  # as sent, on the tick
    stop_price: Decimal | None = None
    reference_price: Decimal | None = None
    asked_price: Decimal | None = None  # the limit or the stop as requested, if it was off the tick

    state: State
    reason: str | None = None
    filled: Decimal = ZERO
    average_price: Decimal | None = None
    trades: tuple[Trade, ...] = ()
    venue_order_id: str | None = None
    replaces: str | None = None
    replaced_by: str | None = None

    sends: int = 0  # committed before each placement leaves, so never below those that left
    sent_at: float = 0.0  # on the venue's clock, at or before the first send
    settled_at: float = 0.0  # wall clock, of becoming presumed ended
    trades_due_at: float | None = None  # wall clock; None while real trades cover the total
    may_exist: bool = True  # false once it is proved that no send acted
    acknowledged: bool = False  # the venue has shown that it holds this client order ID
    final: bool = False  # its state and total can no longer change
    cancel_wanted: bool = False
    late: bool = False  # turned up after it was settled as absent
    dispute: str | None = None  # "mismatch" or "missing", while the venue contradicts us
    disputed_filled: Decimal = ZERO  # the highest total in a report that did not match
    unreadable: bool = False  # a reconciliation could not read it, and nothing has since
    resolution: str | None = None  # the reason of the person who ended it

    @property
    def kind(self) -> str:
        return "limit" if self.limit_price else "stop" if self.stop_price else "market"

    @property
    def needs_reading(self) -> bool:
        return not self.final or self.dispute is not None

    @property
    def in_doubt(self) -> bool:
        return self.state is State.UNKNOWN or self.dispute is not None

    @property
    def is_stuck(self) -> bool:
        """Whether it can keep the gateway closed, and so a person may settle it."""
        return self.in_doubt or self.unreadable

    @property
    def is_presumed_ended(self) -> bool:
        """By the venue's silence or a person's word. It is still looked for, for a day."""
        return self.state is State.NOT_PLACED or self.resolution is not None

    @property
    def shown_filled(self) -> Decimal:
        """The most that the venue has shown, in any report or by its trades."""
        real = (trade.quantity for trade in self.trades if not trade.stand_in)
        return max(self.filled, self.disputed_filled, reduce(EXACT.add, real, ZERO))

    @property
    def is_adopted(self) -> bool:
        return self.request_id == self.client_order_id

    def difference(self, other: "Order | Report") -> str | None:
        """The first of the terms in which `other` differs."""
        if other.symbol != self.symbol:
            return "symbol"
        if other.side != self.side:
            return "side"
        if other.quantity != self.quantity:
            return "quantity"
        # Only a price that we set is compared: a venue may put its own on a market order.
        if self.limit_price and other.limit_price != self.limit_price:
            return "limit_price"
        if self.stop_price and other.stop_price != self.stop_price:
            return "stop_price"
        return None


class Orphan(Struct, frozen=True):
    """A working order with our prefix that the journal never sent."""

    client_order_id: str
    venue_order_id: str
    symbol: str
    seen_at: float  # on the venue's clock
    order: Order | None = None  # as it would be filed if it were accepted
