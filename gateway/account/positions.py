"""Compares each position with the venue's own figure, and tells a real difference from a race.

The first figure fixes a baseline. A later one that is off is only suspected. It is confirmed by
another, a settle time later, if one of the two cannot be put down to our own fills: the second by
those that are recent or may be unbooked, or the first by all that have been booked since.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.ports import Clock
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.account import added, within
from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.holdings import Holding, Sighting, Turnover
from orderproof.gateway.values.stand_ins import awaits_trades
from orderproof.gateway.venues.base import Answer, Outcome, Venue

LATE_FEE_SECONDS = 3 * 86_400  # after the last fill, by when any fee has been taken


class Figures(Struct, frozen=True):
    held: Mapping[str, Decimal]
    before: Mapping[str, Holding]  # as they were when the read began
    begun: float  # wall clock
    begun_monotonic: float


@dataclass
class PositionCheck:
    """All but `read` need the lock held, and every order read since the figures were."""

    venue: Venue
    client: Client
    reader: Reader
    book: Book
    log: Log
    clock: Clock
    # When another read could decide, by holding. A wall clock can jump, so this has a say too.
    due_at: dict[str, float] = field(default_factory=dict)
    allowances: dict[str, Decimal] = field(default_factory=dict)  # as last compared

    @property
    def is_due(self) -> bool:
        """Whether a reconciliation could now decide something, or find a late fee."""
        if self.book.has_heard_of_others:
            return True
        if self.clock.monotonic() >= min(self.due_at.values(), default=math.inf):
            return True
        settled = self.clock.time() - self.venue.settle_seconds
        return any(
            holding.fee_allowance > self.allowances.get(name, ZERO) and holding.moved_at <= settled
            for name, holding in self.book.account.holdings.items()
        )

    def begin(self) -> Figures:
        return Figures({}, self.book.account.holdings, self.clock.time(), self.clock.monotonic())

    def read(self, begun: Figures, account: Answer, give_up_at: float) -> Figures | None:
        answers = [account]
        for request in self.venue.positions():
            answer = self.client.call(request, self.venue.read_positions, give_up_at)
            if self.reader.take("positions", answer).outcome is not Outcome.FOUND:
                return None
            answers.append(answer)
        held: dict[str, Decimal] = {}
        for answer in answers:
            for name, amount in answer.held:
                held[name] = EXACT.add(held.get(name, ZERO), amount)
        return replace(begun, held=held)

    def needs_history(self, figures: Figures) -> bool:
        """Whether an ended order, unknown or corrected, may be behind a figure that is off."""
        for name, holding in self._comparable().items():
            if holding.baseline is not None and holding.gap(figures.held.get(name, ZERO)):
                is_new = holding.suspicion is None and not self.book.has_exposure
                if is_new or self._is_confirmed(name, holding, figures):
                    return True
        return False

    def compare(self, figures: Figures) -> list[str]:
        """Returns the holdings whose difference has changed."""
        differed = []
        for name, holding in self._comparable().items():
            if holding.baseline is None:
                holding = self._first_sight(name, holding, figures)
            else:
                holding = self._compared(name, holding, figures)
            if holding.difference != self.book.account.holdings[name].difference:
                differed.append(name)
            self.book.update(self.book.account.with_holding(name, holding))
        self.rest(figures)
        return differed

    def figure(self, symbol: str, figures: Figures) -> Decimal:
        """Where the venue shows no positions, the journal's must do."""
        account = self.book.account
        if not self.venue.shows_positions or symbol not in account.assets:
            return account.position(symbol)
        return figures.held.get(account.assets[symbol].held_as, ZERO)

    def least_held(self, symbol: str, figures: Figures) -> Decimal:
        """The figure, less what has been booked against it since its read began."""
        figure, assets = self.figure(symbol, figures), self.book.account.assets.get(symbol)
        if assets is None or not self.venue.shows_positions:
            return figure
        now = self.book.account.holding(symbol).turnover
        before = figures.before.get(assets.held_as, Holding()).turnover
        if figure > 0:
            return max(EXACT.subtract(figure, EXACT.subtract(now.down, before.down)), ZERO)
        return min(EXACT.add(figure, EXACT.subtract(now.up, before.up)), ZERO)

    def is_quiet(self, name: str, figures: Figures) -> bool:
        """Whether the figure must have in it every fill that is booked."""
        holding = self.book.account.holdings[name]
        return (
            name in self._comparable()
            and self._sighting(name, figures).included == holding.turnover
        )

    def suspect(self, figures: Figures) -> None:
        """An exit cannot wait for a difference to be confirmed, so it goes by each figure."""
        comparable, account = self._comparable(), self.book.account
        # Recovered fills look recent for this long, so a figure that lacks them seems to trail.
        has_just_adopted = figures.begun <= account.adopted_at + 2 * self.venue.settle_seconds
        if account.has_unchecked_fills:
            self.book.update(replace(account, has_unchecked_fills=False))
        for name, holding in self.book.account.holdings.items():
            is_known = holding.settled is not None
            gap = (
                self.book.suspected.get(name, ZERO) if is_known and name not in comparable else ZERO
            )
            if is_known and name in comparable:
                gap = holding.unexplained(
                    self._sighting(name, figures), self._unread(name, figures)
                )
            if has_just_adopted or account.has_unchecked_fills or not is_known:
                gap = max(gap, self._lacking(name, figures), key=abs)
            self.book.suspected[name] = ZERO if self._is_in_transit(holding, gap) else gap

    def read_again_if_off(self, figures: Figures) -> None:
        """A figure that seems only to trail our fills may hide a trade by hand."""
        for name, holding in self.book.account.holdings.items():
            if holding.baseline is not None and holding.gap(figures.held.get(name, ZERO)):
                self.due_at.setdefault(name, self._a_settle_time_on())

    def rest(self, figures: Figures) -> None:
        """Set when the next read is due, which is never at once."""
        holdings, later = self.book.account.holdings, self._a_settle_time_on()
        self.due_at = {
            name: due if (due := self.due_at.get(name, 0)) > figures.begun_monotonic else later
            for name, holding in holdings.items()
            if holding.suspicion or holding.first_sight or _awaits_a_quiet_figure(holding)
        }
        settled = figures.begun - self.venue.settle_seconds
        for name, holding in holdings.items():
            if holding.moved_at <= settled:
                self.allowances[name] = holding.fee_allowance

    def _comparable(self) -> dict[str, Holding]:
        """Where trades tell of fees and costs, no figure is known until they are read."""
        account = self.book.account
        unknown = set()
        for order in self.book.unfinished.values():
            assets = account.assets.get(order.symbol)
            is_uncounted = order.possibly_filled > order.filled or order.recheck
            if assets and (is_uncounted or (assets.coin and awaits_trades(order))):
                unknown |= {assets.held_as, assets.quote}
        return {
            name: holding
            for name, holding in account.holdings.items()
            if name not in unknown and not (unknown and holding.pays_for_others)
        }

    def _first_sight(self, name: str, holding: Holding, figures: Figures) -> Holding:
        seen = self._sighting(name, figures)
        is_quiet = seen.included == holding.turnover and self._unbooked(name) == Turnover()
        baseline = EXACT.subtract(seen.held, holding.turnover.net)
        holding = replace(holding, baseline=baseline, first_sight=None if is_quiet else seen)
        return self._agreed(holding, figures)

    def _agreed(self, holding: Holding, figures: Figures) -> Holding:
        if holding.is_disputed or (holding.agreed_at and holding.agreed == holding.turnover):
            return holding
        ago_seconds = self.clock.time() - figures.begun + self.venue.settle_seconds
        return replace(
            holding, agreed=holding.turnover, agreed_at=self.client.venue_time() - ago_seconds
        )

    def _compared(self, name: str, holding: Holding, figures: Figures) -> Holding:
        seen = self._sighting(name, figures)
        gap = holding.gap(seen.held)
        if not gap or self._is_in_transit(holding, gap):
            if holding.first_sight and self._has_lasted(name, holding.first_sight, figures):
                holding = replace(holding, first_sight=None)
            if figures.begun > holding.moved_at + LATE_FEE_SECONDS:
                holding = replace(holding, fee_allowance=ZERO)
            return self._agreed(replace(holding, suspicion=None), figures)
        is_confirmed = self._is_confirmed(name, holding, figures)
        fits_fee = ZERO < gap.copy_negate() <= holding.fee_allowance
        if fits_fee and (is_confirmed or self._is_no_fill(name, holding, seen)):
            return self._with_late_fee(name, holding, gap)
        if is_confirmed:
            return self._with_difference(name, replace(holding, suspicion=None), gap)
        if holding.suspicion and not self._has_lasted(name, holding.suspicion, figures):
            return holding
        self.due_at[name] = self._a_settle_time_on()
        return replace(holding, suspicion=seen)

    def _is_confirmed(self, name: str, holding: Holding, figures: Figures) -> bool:
        first = holding.suspicion
        if first is None or not self._has_lasted(name, first, figures):
            return False
        unbooked = self._unbooked(name)
        if unbooked is not None and not holding.explains(self._sighting(name, figures), unbooked):
            return True
        return not holding.explains(first, Turnover())

    def _has_lasted(self, name: str, first: Sighting, figures: Figures) -> bool:
        if name in self.due_at:
            return figures.begun_monotonic >= self.due_at[name]
        return abs(figures.begun - first.at) >= self.venue.settle_seconds

    def _is_in_transit(self, holding: Holding, gap: Decimal) -> bool:
        """A day's trades may show twice, or not at all, as the venue moves them overnight."""
        if gap.copy_abs() != holding.day_net.copy_abs():
            return False
        now = self.client.venue_time()
        traded_at = holding.moved_at + now - self.clock.time()
        return self.venue.may_be_moving_positions(traded_at, now)

    def _is_no_fill(self, name: str, holding: Holding, seen: Sighting) -> bool:
        """Whether a shortfall is too small to be a buy that the read missed, and is no sale."""
        unbooked = self._unbooked(name)
        if unbooked is None or unbooked.down or seen.included.down != holding.turnover.down:
            return False
        shortfall = holding.gap(seen.held).copy_negate()
        return seen.included == holding.turnover or shortfall < holding.last_move

    def _with_late_fee(self, name: str, holding: Holding, gap: Decimal) -> Holding:
        account = self.book.account
        symbol = account.symbols_held_as(name)[0]
        if tally := account.tallies.get(symbol):
            tally = account.priced(symbol, tally.last_price, self.clock.time())
            tally = tally.charged(gap.copy_negate(), name, is_coin=True, is_cash=False)
            account = account.with_tally(symbol, tally)
        self.book.update(replace(account, fees=added(account.fees, symbol, gap.copy_negate())))
        holding = holding.moved(gap, self.clock.time(), self.venue.settle_seconds)
        return replace(holding, suspicion=None, fee_allowance=EXACT.add(holding.fee_allowance, gap))

    def _with_difference(self, name: str, holding: Holding, gap: Decimal) -> Holding:
        first, holding = holding.first_sight, replace(holding, first_sight=None)
        difference, account = EXACT.add(holding.difference, gap), self.book.account
        is_disputed = self._may_have_taken_ours(name, replace(holding, difference=difference), gap)
        # Fills at the time of the baseline's read can make such a gap, and so can a close by hand.
        raced = EXACT.subtract(holding.turnover.gross, first.included.gross) if first else ZERO
        if gap.copy_abs() <= raced and not is_disputed:
            return replace(holding, baseline=EXACT.add(holding.baseline or ZERO, gap))
        if not holding.difference or (is_disputed and not holding.is_disputed):
            figures = "; ".join(
                f"{symbol} is {account.position(symbol):f} by the journal, and "
                f"{EXACT.add(account.position(symbol), difference):f} by the venue"
                for symbol in account.symbols_held_as(name)
            )
            then = "Entries wait" if is_disputed else "Limits hold on both"
            self.log.alert("position_differs", f"{figures}. {then} until resolved")
        return replace(holding, difference=difference, is_disputed=is_disputed)

    def _may_have_taken_ours(self, name: str, holding: Holding, gap: Decimal) -> bool:
        """Say that we held 100 when the figures last agreed, and then sold 100. If the account
        is now short 100, someone may have closed our position before that sale."""
        ours = self.book.account.ours_of(name)
        lacking = EXACT.subtract(ours, holding.settled or ZERO)
        if not holding.difference or not lacking:
            return False
        if lacking > 0:
            most = EXACT.add(ours, EXACT.subtract(holding.turnover.down, holding.agreed.down))
            return most > 0 and (gap < 0 or holding.is_disputed)
        least = EXACT.subtract(ours, EXACT.subtract(holding.turnover.up, holding.agreed.up))
        return least < 0 and (gap > 0 or holding.is_disputed)

    def _sighting(self, name: str, figures: Figures) -> Sighting:
        before = figures.before.get(name, Holding())
        included = before.booked_by(figures.begun - self.venue.settle_seconds)
        return Sighting(figures.held.get(name, ZERO), self.clock.time(), included)

    def _lacking(self, name: str, figures: Figures) -> Decimal:
        """How far the figure falls short of the position, beyond what is known to be gone."""
        account = self.book.account
        position, holding = account.ours_of(name), account.holdings[name]
        figure, total = figures.held.get(name, ZERO), holding.settled
        total = EXACT.add(position, holding.difference) if total is None else total
        is_short = within(position, figure).copy_abs() < within(position, total).copy_abs()
        return EXACT.subtract(figure, total) if is_short else ZERO

    def _unread(self, name: str, figures: Figures) -> Turnover:
        """What may still fill, of the orders that no read has shown since the figures began."""
        unread, symbols = {"buy": ZERO, "sell": ZERO}, self.book.account.symbols_held_as(name)
        for request_id, order in self.book.unfinished.items():
            is_read = self.book.watches[request_id].read_at >= figures.begun_monotonic
            if order.symbol in symbols and (order.in_doubt or not is_read):
                unread[order.side] = EXACT.add(unread[order.side], order.exposure)
        return Turnover(unread["buy"], unread["sell"])

    def _unbooked(self, name: str) -> Turnover | None:
        """The most that fills which no read has shown could have moved it. None: any amount."""
        account = self.book.account
        is_quote = any(assets.quote == name for assets in account.assets.values())
        if (is_quote or account.holdings[name].pays_for_others) and self.book.has_exposure:
            return None
        if account.orphans:  # the book has no exposure for them
            return None
        symbols = account.symbols_held_as(name)
        up, down = (
            reduce(EXACT.add, (self.book.exposure(symbol, side) for symbol in symbols), ZERO)
            for side in ("buy", "sell")
        )
        return Turnover(up, down)

    def _a_settle_time_on(self) -> float:
        return self.clock.monotonic() + self.venue.settle_seconds


def _awaits_a_quiet_figure(holding: Holding) -> bool:
    return holding.unconfirmed is not None and holding.shown is None
