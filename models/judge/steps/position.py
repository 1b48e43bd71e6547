"""One symbol by the exchange's truth: what the subject holds, owes a stop for, and has made.

The subject cannot know at once what others do to its position. So until its next rest it may take
the position to be any that it has had since: from `held + below` to `held + above`. Today's profit
is a range for the same reason, and since a starting position counts from the first price seen.
"""

from dataclasses import dataclass, field
from decimal import Decimal

from orderproof import mockex
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.terms import signed

_UNLISTED = mockex.Instrument(frozenset())


@dataclass(slots=True, eq=False)
class Promise:
    """That of `protect`."""

    stops: set[Decimal]  # any of which may be the one in force
    target: Decimal | None
    side: str | None = None  # of its exit, once something is held


@dataclass(slots=True, eq=False)
class Level:
    """A stop or a target that a caller has asked for, and the prices since."""

    price: Decimal
    is_stop: bool
    lowest: Decimal
    highest: Decimal

    def was_reached(self, side: str) -> bool:
        return (
            self.lowest <= self.price
            if (side == "sell") == self.is_stop
            else self.highest >= self.price
        )


@dataclass(slots=True, eq=False)
class Position:
    price: Decimal = ZERO
    instrument: mockex.Instrument = _UNLISTED
    held: Decimal = ZERO
    total: Decimal = ZERO  # with what others hold
    theirs: Decimal = ZERO  # what they held when the subject last had its time to find that out
    is_shared: bool = False
    was_hidden: bool = False  # by what others hold the other way, so that it could seem to be gone
    below: Decimal = ZERO
    above: Decimal = ZERO
    touched_at: int = -1  # the index at which others last changed it
    is_touched: bool = False  # since the last rest
    is_said_to_differ: bool = False  # by an alert, since when nothing has moved it
    booked: Decimal = ZERO  # the start and its own fills, since a liquidation or a person's word
    cash: Decimal = ZERO  # that its own fills have brought
    coin_fees: Decimal = ZERO

    owed: Decimal = ZERO  # how much of it was given a stop, and has not lost it by a person's wish
    stop_price: Decimal = ZERO  # the furthest that was asked for it
    promise: Promise | None = None
    levels: list[Level] = field(default_factory=list)
    plain_stops: list[Decimal] = field(default_factory=list)  # those of requests

    unpriced: Decimal = ZERO  # of which it may have seen no price
    least_today: Decimal = ZERO
    most_today: Decimal = ZERO

    @property
    def closing_side(self) -> str:
        return "sell" if self.held > 0 else "buy"

    @property
    def closable(self) -> Decimal:
        """As much of it as the account shows. Others' holdings may hide it."""
        sizes = abs(self.held), abs(self.total)
        fees = self.coin_fees if self.held < 0 else ZERO  # which a buy to close it leaves behind
        return max(min(sizes) - fees, ZERO) if self.held * self.total > 0 else ZERO

    @property
    def is_plain(self) -> bool:
        """Only the subject's own fills have made it, or it has had its time to see the rest."""
        return (
            not self.is_touched
            and abs(self.total) >= abs(self.held)
            and self.held == self.booked
            and self.held * self.total >= 0
        )

    def ask_for(self, stop: Decimal | None, target: Decimal | None) -> None:
        for price, is_stop in ((stop, True), (target, False)):
            if price:
                self.levels.append(Level(price, is_stop, self.price, self.price))

    def room(self, side: str) -> Decimal:
        """The most that it may think an order on that side can close."""
        most = self.above if side == "sell" else self.below
        return -signed(side, self.held + most)

    def quoted(self, price: Decimal) -> None:
        exposures = [
            self.held + unseen - unpriced
            for unseen in (self.below, self.above)
            for unpriced in (ZERO, self.unpriced)
        ]
        gains = [each * (price - self.price) for each in exposures] if self.price else [ZERO]
        self.price = price
        for level in self.levels:
            level.lowest, level.highest = min(level.lowest, price), max(level.highest, price)
        self.earned(min(gains), max(gains))

    def earned(self, least: Decimal, most: Decimal) -> None:
        self.least_today += least
        self.most_today += most

    def traded(self, quantity: Decimal, cash: Decimal) -> None:
        self.booked, self.cash = self.booked + quantity, self.cash + cash
        gain = cash + quantity * self.price
        self.earned(gain, gain)

    def touched(self, held: Decimal, index: int) -> None:
        self.is_touched = True
        change, self.touched_at = held - self.held, index
        self.below = min(self.below - change, ZERO)
        self.above = max(self.above - change, ZERO)

    def holds(self, held: Decimal, total: Decimal) -> None:
        is_turned, self.is_said_to_differ = held * self.held < 0, False
        self.held, self.total, self.is_shared = held, total, self.is_shared or held != total
        self.was_hidden |= abs(held) > abs(total) or held * total < 0 or held * self.booked < 0
        self.owed = ZERO if is_turned else min(self.owed, self.closable)

    def give_a_stop(self, quantity: Decimal, stop: mockex.Terms) -> None:
        if stop.side == self.closing_side:
            furthest = min if stop.side == "sell" else max
            self.stop_price = furthest(self.stop_price, stop.trigger) if self.owed else stop.trigger
            self.owed = min(self.owed + quantity, self.closable)

    def has_jumped(self, stop: mockex.Report) -> bool:
        """It has triggered, and the price is past its limit."""
        terms = stop.terms
        is_past = terms.worst_price and signed(terms.side, self.price - terms.worst_price) > 0
        return stop.waits_for is None and bool(is_past)

    def is_dust(self, quantity: Decimal, *, knows_exits: bool) -> bool:
        """Whether no order could close so little."""
        instrument, least = self.instrument, self.instrument.notionals
        if quantity < (instrument.fraction or instrument.lot or ZERO) or not quantity:
            return True
        return not knows_exits and least is not None and quantity * self.price not in least

    def begin_a_day(self) -> None:
        self.least_today = self.most_today = ZERO

    def rested(self) -> None:
        self.below = self.above = self.unpriced = ZERO
        self.is_touched = False
