"""All that the keeper knows of one symbol as it chooses its next act, and the acts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

from orderproof.gateway.account import room
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import EXACT, ZERO, total
from orderproof.gateway.values.guard import Guard
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import Order, Report
from orderproof.gateway.values.profit import Tally
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.venues.base import Venue

Role = Literal["stop", "target", "close"]
_LONGEST_WAIT_SECONDS = 60
_LONGEST_NIGHT_WAIT_SECONDS = 1800  # a venue may hold a session outside its usual hours


class Read(NamedTuple):
    what: Literal["account", "price"]


class Cancel(NamedTuple):
    orders: Sequence[Order]
    is_to_place_anew: bool = False  # so the journal must take it first


class Place(NamedTuple):
    role: Role
    request: OrderRequest
    guard: str | None
    replaces: Order | None = None
    amends: bool = False


class MarkDue(NamedTuple):
    guard: Guard
    level: Literal["stop", "target"]


Act = Read | Cancel | Place | MarkDue


@dataclass
class Tries:
    """Of one role in one symbol. The first that fails is followed at once, the rest by waits."""

    last: str | None = None  # a request whose outcome is still to be weighed
    failures: int = 0
    next_at: float = -math.inf

    def fail(self, now: float, seconds_to_opening: float) -> None:
        longest = max(_LONGEST_WAIT_SECONDS, min(seconds_to_opening, _LONGEST_NIGHT_WAIT_SECONDS))
        self.next_at = now + min(2 ** min(self.failures, 12) // 2, longest)
        self.failures += 1


@dataclass
class Situation:
    venue: Venue
    book: Book
    symbol: str
    rules: Rules
    identity: Identity
    now: float
    venue_time: float
    name: str  # for the next request
    may_send: bool
    tries: dict[Role, Tries]
    foreign: Sequence[Report]  # others' working orders, as last listed
    was_refused: bool  # an exit of the keeper's, and some of those have worked ever since
    arriving: Sequence[OrderRequest]  # for which callers have asked that way be made
    has_asked_the_price: bool
    price: Decimal | None
    has_read_the_account: bool
    figure: Decimal | None  # the least that the account holds, by that read
    orders: list[Order] = field(init=False)

    def __post_init__(self) -> None:
        self.orders = [
            order
            for order in self.book.unfinished.values()
            if order.symbol == self.symbol and (order.may_work or order.exposure)
        ]

    @property
    def last_price(self) -> Decimal | None:
        return self.price or self.book.account.tallies.get(self.symbol, Tally()).last_price or None

    def may_try(self, role: Role) -> bool:
        return self.may_send and not self.rules.closed and self.now >= self.tries[role].next_at

    def is_dust(self, quantity: Decimal) -> bool:
        price = self.last_price
        if price and self.tries["close"].failures:  # a venue may go by an average price
            price *= Decimal("0.9")
        return self.rules.is_dust(quantity, price)

    def held(self, side: str) -> Decimal:
        return max(room.least([self.book.account.held(self.symbol)], side), ZERO)

    def room(self, side: str, without: Sequence[Order] = ()) -> Decimal:
        free = room.room(self.book, self.symbol, side, [order.claim for order in without])
        locked = EXACT.subtract(self.held(side), self._unlocked(side))
        return EXACT.subtract(free, max(locked, ZERO))

    def _unlocked(self, side: str) -> Decimal:
        """What others' orders on that side leave of the account. Some venues lock the rest."""
        claims: dict[str, Decimal] = {}
        for each in (
            self.foreign if self.was_refused and not self.is_kept_by_the_venue(side) else ()
        ):
            if (each.symbol, each.side) == (self.symbol, side):
                name = each.list_id or each.venue_order_id
                claims[name] = max(
                    claims.get(name, ZERO), EXACT.subtract(each.quantity, each.filled)
                )
        if not claims:
            return self.held(side)
        whole = room.least([self.book.account.total(self.symbol)], side)
        return EXACT.subtract(whole, total(claims.values()))

    def is_kept_by_the_venue(self, side: str) -> bool:
        return room.is_kept_by_the_venue(self.book, self.symbol, side)

    def opposites(self, side: str) -> list[Order]:
        """Ours, beside which the venue would refuse a stop or a market order on that side."""
        if not self.rules.refuses_opposites:
            return []
        return [
            each for each in self.orders if each.side != side and each.may_work and not each.group
        ]

    def foreign_opposites(self, side: str) -> list[Report]:
        if not self.rules.refuses_opposites:
            return []
        return [
            e for e in self.foreign if e.symbol == self.symbol and e.side != side and not e.list_id
        ]


def cancel(orders: Sequence[Order], *, is_to_place_anew: bool = False) -> Cancel | None:
    """None if that has been asked already. Polls pursue it from there."""
    new = [order for order in orders if order.may_work and not order.cancel_wanted]
    return Cancel(new, is_to_place_anew) if new else None
