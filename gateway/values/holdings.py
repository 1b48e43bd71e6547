"""What the account should hold of one thing, by the journal, to set beside the venue's figure.

A holding counts all that our orders have added (`up`) and taken (`down`). The venue's figure should
be the baseline plus their net, but a read may trail by a settle time. So a read is explained if it
lies between "none of the recent ups" and "none of the recent downs". Say that 10 were bought long
ago and 2 just now: any figure from 10 to 12 is explained, and 9 is not.
"""

from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO

MOST_COIN_FEE = Decimal("0.01")  # of a buy
_NIGHT_SECONDS = 12 * 3600  # a pause this long parts two trading days


class Assets(Struct, frozen=True, omit_defaults=True):
    """What a trade in one symbol moves."""

    held_as: str  # its name among the venue's positions, which other symbols may share
    coin: str | None = None  # a fee in this asset comes out of the position
    quote: str | None = None  # where that is a balance like any other
    late_fee_rate: Decimal = ZERO  # the most that a buy pays in the coin, with no word in its trade
    currency: str | None = None  # of its price
    keeps_reduce_only: bool = False  # the venue lets no exit go past flat


class Turnover(Struct, frozen=True, array_like=True):
    up: Decimal = ZERO
    down: Decimal = ZERO

    @property
    def net(self) -> Decimal:
        return EXACT.subtract(self.up, self.down)

    @property
    def gross(self) -> Decimal:
        return EXACT.add(self.up, self.down)


class Sighting(Struct, frozen=True):
    """One read of the venue's figure."""

    held: Decimal
    at: float  # wall clock, when the read was over
    included: Turnover  # booked so long before that the read must include it


class Holding(Struct, frozen=True, omit_defaults=True, kw_only=True):
    turnover: Turnover = Turnover()
    moved_at: float = 0.0  # wall clock
    last_move: Decimal = ZERO
    day_net: Decimal = ZERO  # of the last day on which it moved
    # Two earlier turnovers, a settle time or more apart, stand for all of its history.
    older: Turnover = Turnover()
    newer: Turnover = Turnover()
    newer_at: float = 0.0
    pays_for_others: bool = False  # fees in other symbols have come out of it
    fee_allowance: Decimal = ZERO  # what late fees may still take

    baseline: Decimal | None = None  # what is held besides our turnover
    first_sight: Sighting | None = None  # while fills may have raced the baseline's read
    suspicion: Sighting | None = None  # a read that differed, until a later one decides
    difference: Decimal = ZERO  # the venue's figure less ours, once that has lasted
    is_disputed: bool = False  # that difference may have come out of our position
    agreed: Turnover = Turnover()  # when the venue's figure was last as expected
    agreed_at: float = 0.0  # on the venue's clock, at or before that
    # After orders were recovered: what others must hold, for the recovered position to be believed.
    unconfirmed: Decimal | None = None
    shown: Decimal | None = None  # the figure that has failed that test

    def moved(self, amount: Decimal, now: float, settle_seconds: float) -> "Holding":
        before, marked = self.turnover, self
        if now >= self.newer_at + settle_seconds:
            older = self.booked_by(now - settle_seconds)
            marked = replace(self, older=older, newer=before, newer_at=now)
        up, down = max(amount, ZERO), max(amount.copy_negate(), ZERO)
        day_net = self.day_net if now < self.moved_at + _NIGHT_SECONDS else ZERO
        return replace(
            marked,
            turnover=Turnover(EXACT.add(before.up, up), EXACT.add(before.down, down)),
            moved_at=now,
            last_move=amount,
            day_net=EXACT.add(day_net, amount),
        )

    @property
    def settled(self) -> Decimal | None:
        """All that the account holds, once its baseline is sure."""
        if self.baseline is None or self.first_sight is not None:
            return None
        return EXACT.add(EXACT.add(self.baseline, self.turnover.net), self.difference)

    def booked_by(self, moment: float) -> Turnover:
        """The turnover at that recent moment, or at an earlier one."""
        if self.moved_at <= moment:
            return self.turnover
        return self.newer if self.newer_at <= moment else self.older

    def gap(self, held: Decimal) -> Decimal:
        """How far a figure lies above what is expected, with any known difference."""
        return EXACT.subtract(self._ours(held), self.turnover.net)

    def explains(self, seen: Sighting, unbooked: Turnover) -> bool:
        """Whether our own fills, recent or not yet booked, could account for the figure."""
        return not self.unexplained(seen, unbooked)

    def unexplained(self, seen: Sighting, unbooked: Turnover) -> Decimal:
        """How far the figure lies above all that they could account for; if below, negative."""
        low = EXACT.subtract(seen.included.up, EXACT.add(self.turnover.down, unbooked.down))
        high = EXACT.subtract(EXACT.add(self.turnover.up, unbooked.up), seen.included.down)
        ours = self._ours(seen.held)
        return EXACT.subtract(ours, min(max(ours, low), high))

    def _ours(self, held: Decimal) -> Decimal:
        return EXACT.subtract(held, EXACT.add(self.baseline or ZERO, self.difference))
