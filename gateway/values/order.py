"""An order as the gateway records it, and a report as the venue words it."""

from decimal import Decimal
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.states import LIVE, State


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
    created_at: float | None = None  # on the venue's clock
    changed_at: float | None = None  # the same; no fill came later
    replaced_by: str | None = None  # the venue order ID under which it goes on
    is_successor: bool = False  # it has replaced another order
    cancel_pending: bool = False
    is_queued: bool = False  # for the market's opening, until when it cannot be amended
    time_in_force: str | None = None
    post_only: bool = False
    list_id: str | None = None  # what the venue calls its bracket or OCO
    is_liquidation: bool = False
    is_renamed: bool = False  # its client order ID is one that we have derived for it
    legs: tuple["Report", ...] = ()  # the rest of its group, where the venue names those itself


class Trade(Struct, frozen=True, omit_defaults=True):
    """One fill. A stand-in has no ID: it holds quantity whose trades the venue has not shown."""

    id: str | None
    quantity: Decimal
    price: Decimal
    fee: Decimal = ZERO
    fee_asset: str | None = None
    cost: Decimal | None = None  # in the quote asset, as the venue rounded it
    at: float | None = None  # wall clock, where the venue tells it

    @property
    def stand_in(self) -> bool:
        return self.id is None


class Terms(Struct, frozen=True):
    """What someone else can change on a working order."""

    quantity: Decimal
    limit_price: Decimal | None
    stop_price: Decimal | None


class ExitPrices(Struct, frozen=True):
    """Those of a bracket or an OCO, as requested."""

    take_profit: Decimal
    stop_loss: Decimal
    stop_limit_price: Decimal | None = None


class Chain(Struct, frozen=True):
    """The venue's orders that one request has been, where each replacement makes a new one.

    No venue says whether a new order's total includes the earlier ones', so trades decide.
    """

    earlier_ids: tuple[str, ...] = ()
    earlier_filled: Decimal = ZERO  # their totals, added up
    last_filled: Decimal = ZERO
    counted: bool = True  # the trades have been read since the last total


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
    asked_stop_price: Decimal | None = None  # the same for a stop-limit's stop
    reduce_only: bool = False
    post_only: bool = False
    lasts_by_default: bool = False  # an exit or a bracket whose request named no time in force
    exit_prices: ExitPrices | None = None
    legs: tuple[str, ...] = ()  # the request IDs of the orders that were placed with it
    group: str | None = None  # the request that made it one of several, itself included

    state: State
    reason: str | None = None
    message: str | None = None  # the venue's own words, if it refused the order
    filled: Decimal = ZERO
    average_price: Decimal | None = None
    trades: tuple[Trade, ...] = ()
    venue_order_id: str | None = None
    replaces: str | None = None
    replaced_by: str | None = None
    amends: str | None = None  # the claim of the order whose place the venue was asked to give it
    is_the_keepers: bool = False  # the gateway placed it by itself, for a guard or a flatten
    guard: str | None = None  # the name of the one that it serves
    stands_for: str | None = None  # this is only a name of that request, under which it is booked
    is_sized_by_venue: bool = False  # a bracket's exit, which gets what its entry has brought
    named_by_venue: bool = False  # reports show it under another client order ID

    sends: int = 0  # committed before each placement leaves, so never below those that left
    sent_at: float = 0.0  # on the venue's clock, at or before the first send
    filled_by: float | None = None  # wall clock; its last fill came no later
    filled_earlier: Decimal = ZERO  # of its total, what was booked on days before that one
    settled_at: float = 0.0  # wall clock, of becoming presumed ended
    trades_due_at: float | None = None  # wall clock; None while real trades cover the total
    may_exist: bool = True  # false once it is proved that no send acted
    acknowledged: bool = False  # the venue has shown that it holds this client order ID
    final: bool = False  # its state and total can no longer change
    cancel_wanted: bool = False
    late: bool = False  # turned up after it was settled as absent
    dispute: str | None = None  # "mismatch", "missing" or "amended", while that stops trading
    disputed_filled: Decimal = ZERO  # the highest total in a report that did not match
    unreadable: bool = False  # a reconciliation could not read it, and nothing has since
    resolution: str | None = None  # the reason of the person who ended it
    shown_as: tuple[tuple[str, str], ...] = ()  # order ID and symbol of working mismatched reports
    shown_terms: tuple[tuple[str, str, Decimal], ...] = ()  # their symbol, side and size, ended too
    amended: Terms | None = None  # as someone else has changed them
    largest_quantity: Decimal = ZERO  # that an amendment has given it
    chain: Chain | None = None
    recheck: bool = False  # a read showed a lower total, and may have been stale
    corrected_to: Decimal | None = None  # the venue's lasting word on its total, until resolved
    total_confirmed: bool = False  # by a person, after a correction

    @property
    def kind(self) -> str:
        if self.stop_price:
            return "stop_limit" if self.limit_price else "stop"
        return "limit" if self.limit_price else "market"

    @property
    def as_asked(self) -> "Order":
        """With its prices as they were before they went on the tick."""
        asked_stop = self.asked_stop_price if self.limit_price else self.asked_price
        return replace(
            self,
            limit_price=self.limit_price and (self.asked_price or self.limit_price),
            stop_price=self.stop_price and (asked_stop or self.stop_price),
            asked_price=None,
            asked_stop_price=None,
        )

    @property
    def unfilled(self) -> Decimal:
        """By the venue's latest terms, which it shrinks when a twin trades."""
        if self.amended is None or not self.amended.quantity:
            return self.exposure
        filled = self.chain.last_filled if self.chain else self.filled
        return min(self.exposure, max(EXACT.subtract(self.amended.quantity, filled), ZERO))

    @property
    def trades_at_once(self) -> bool:
        return self.kind == "market" or self.time_in_force == "ioc"

    @property
    def claim(self) -> str:
        """Exits that share this close the same part of a position, so only one of them can."""
        return self.amends or self.group or self.request_id

    @property
    def is_linked(self) -> bool:
        return self.group is not None or self.amends is not None

    @property
    def needs_reading(self) -> bool:
        return not self.final or self.dispute is not None or self.recheck

    @property
    def has_ended(self) -> bool:
        """For certain, or by presumption."""
        return (self.final and self.dispute is None) or self.is_presumed_ended

    @property
    def may_work(self) -> bool:
        return self.state in LIVE or bool(self.shown_as)

    @property
    def cancel_targets(self) -> tuple[tuple[str, str], ...]:
        """Each order ID and symbol under which the venue may be working it."""
        targets = dict(self.shown_as)
        if self.venue_order_id and (self.state in LIVE or self.venue_order_id in targets):
            targets[self.venue_order_id] = self.symbol
        return tuple(targets.items())

    @property
    def possibly_filled(self) -> Decimal:
        """Above `filled` only while a chain's trades are still to be counted."""
        if self.chain is None or self.chain.counted:
            return self.filled
        return max(self.filled, EXACT.add(self.chain.earlier_filled, self.chain.last_filled))

    @property
    def exposure(self) -> Decimal:
        """What it may yet add to the position."""
        most = self.possibly_filled
        # An order that only a push has ended counts too: its last fill may not have been reported.
        if not (self.final or self.is_presumed_ended):
            is_sized = self.is_sized_by_venue and self.largest_quantity
            most = max(most, ZERO if is_sized else self.quantity, self.largest_quantity)
        return EXACT.subtract(most, self.filled)

    @property
    def traded(self) -> Decimal:
        """The sum of its real trades."""
        return reduce(EXACT.add, (each.quantity for each in self.trades if not each.stand_in), ZERO)

    @property
    def has_excess_trades(self) -> bool:
        is_explained = self.total_confirmed or self.dispute or self.resolution
        if not self.trades or is_explained or self.corrected_to is not None:
            return False
        return self.traded > self.filled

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
        return max(self.filled, self.disputed_filled, self.traded)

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
    list_id: str | None = None

    @property
    def may_guard(self) -> bool:
        """Whether a cancel of it could take a stop away."""
        return self.list_id is not None or bool(self.order and self.order.stop_price)
