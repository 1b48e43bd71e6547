"""All that is journaled apart from the orders and the resolutions."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.guard import Guard
from orderproof.gateway.values.holdings import Assets, Holding
from orderproof.gateway.values.order import Order, Orphan
from orderproof.gateway.values.profit import Tally, day_of

NOT_YET_RECONCILED = ("there has been no reconciliation since it was opened",)
_NO_HOLDING = Holding()


class LossStop(Struct, frozen=True):
    """The daily loss limit was reached. It binds for the rest of that day."""

    day: int
    limit: Decimal


class Account(Struct, frozen=True):
    owner: Mapping[str, str]  # venue, namespace and prefix
    account_id: str | None = None  # the venue's own
    openings: int = 0
    synced_at: float | None = None  # on the venue's clock: every earlier order of ours is filed
    history_from: float = 0.0  # on the venue's clock: earlier orders are not this journal's
    positions: Mapping[str, Decimal] = {}  # from this journal's fills
    starting_positions: Mapping[str, Decimal] = {}
    fees: Mapping[str, Decimal] = {}  # taken in the coin
    corrections: Mapping[str, Decimal] = {}  # to positions
    assets: Mapping[str, Assets] = {}  # by symbol
    holdings: Mapping[str, Holding] = {}  # by the venue's name for each
    orphans: dict[str, Orphan] = {}  # by client order ID
    has_adopted: bool = False
    adopted_at: float = 0.0  # wall clock, of the last
    has_unchecked_fills: bool = False  # adopted since the venue's positions were last read
    admitted_at: tuple[float, ...] = ()  # wall clock, within the last minute, if that is limited
    cooldown_until: float = 0.0  # wall clock
    cooldown_seconds: float = 0.0
    cooldown_asked_at: float = 0.0  # wall clock, of the venue's last hint
    placement_wait_until: float = 0.0  # wall clock
    placement_wait_seconds: float = 0.0
    barred: Mapping[str, str] = {}  # "wrong_account", "unauthorized" or "firewall", with a sentence
    problems: tuple[str, ...] = NOT_YET_RECONCILED  # of the last reconciliation
    tallies: Mapping[str, Tally] = {}  # by symbol
    loss_stop: LossStop | None = None
    flattening: str | None = None  # while positions are to be closed: how those requests' IDs begin
    cancels_foreign: bool = False  # until a listing shows no order of anyone else's
    guards: Mapping[str, Guard] = {}  # by name, oldest first
    charges_from: float | None = None  # on the venue's clock: earlier ones are booked, or not ours
    charges: Mapping[str, float] = {}  # the IDs of those booked since, each with its time

    def position(self, symbol: str) -> Decimal:
        start = self.starting_positions.get(symbol, ZERO)
        filled = EXACT.subtract(self.positions.get(symbol, ZERO), self.fees.get(symbol, ZERO))
        return EXACT.add(EXACT.add(start, filled), self.corrections.get(symbol, ZERO))

    def holding(self, symbol: str) -> Holding:
        assets = self.assets.get(symbol)
        return self.holdings[assets.held_as] if assets else _NO_HOLDING

    def difference(self, symbol: str) -> Decimal:
        """How much more than the position the venue has shown, for longer than the settle time."""
        return self.holding(symbol).difference

    def total(self, symbol: str) -> Decimal:
        """All that the account holds, ours or not. Until that is sure, as if all were ours."""
        settled = self.holding(symbol).settled
        return (
            EXACT.add(self.position(symbol), self.difference(symbol))
            if settled is None
            else settled
        )

    def held(self, symbol: str) -> Decimal:
        """The position, as far as the account has it. A sale by hand takes others' shares first."""
        return within(self.position(symbol), self.total(symbol))

    def by_the_venue(self, symbol: str) -> Decimal | None:
        """Its figure, where that differs."""
        holding = self.holding(symbol)
        if holding.shown is not None:
            return EXACT.subtract(holding.shown, holding.unconfirmed or ZERO)
        return EXACT.add(self.position(symbol), holding.difference) if holding.difference else None

    def valued(self, symbol: str) -> Decimal:
        """What the profit is made on. To close what someone has closed already opens a position."""
        if not self.holding(symbol).is_disputed:
            return self.position(symbol)
        closed = self.tallies.get(symbol, Tally()).closed_by_others
        opened = within(EXACT.subtract(self.position(symbol), closed), self.total(symbol))
        return max(self.held(symbol), opened, key=abs)

    def protection(self, symbol: str) -> Guard | None:
        found = (each for each in self.guards.values() if each.is_protection)
        return next((each for each in found if each.symbol == symbol), None)

    def with_guard(self, guard: Guard) -> "Account":
        if self.guards.get(guard.name) == guard:
            return self
        return replace(self, guards={**self.guards, guard.name: guard})

    def without_guard(self, name: str) -> "Account":
        return replace(self, guards={key: each for key, each in self.guards.items() if key != name})

    def with_holding(self, name: str, holding: Holding) -> "Account":
        if self.holdings.get(name) == holding:
            return self
        return replace(self, holdings={**self.holdings, name: holding})

    def with_tally(self, symbol: str, tally: Tally) -> "Account":
        return replace(self, tallies={**self.tallies, symbol: tally})

    def priced(self, symbol: str, price: Decimal, now: float) -> Tally:
        return self.tallies.get(symbol, Tally()).priced(price, self.valued(symbol), now)

    def is_stopped_by_loss(self, now: float) -> bool:
        return self.loss_stop is not None and day_of(now) <= self.loss_stop.day

    def with_position(self, symbol: str, amount: Decimal) -> "Account":
        change = EXACT.subtract(amount, self.position(symbol))
        return replace(self, corrections=added(self.corrections, symbol, change))

    def ours_of(self, name: str) -> Decimal:
        """Our positions in all the symbols that share that holding."""
        return reduce(EXACT.add, map(self.position, self.symbols_held_as(name)), ZERO)

    def in_question(self, name: str) -> Holding:
        """That holding, as orders are about to be recovered into it."""
        holding = self.holdings[name]
        if holding.unconfirmed is not None:
            return holding
        if holding.baseline is None:
            return replace(holding, unconfirmed=ZERO)
        expected = holding.gap(ZERO).copy_negate()
        return replace(holding, unconfirmed=EXACT.subtract(expected, self.ours_of(name)))

    def symbols_held_as(self, name: str) -> list[str]:
        return sorted(symbol for symbol, assets in self.assets.items() if assets.held_as == name)

    def placement_wait_left(self, now: float) -> float:
        return max(min(self.placement_wait_until - now, self.placement_wait_seconds), 0.0)

    def cooldown_left(self, now: float) -> float:
        # Capped at its own length, in case the wall clock was set back meanwhile.
        return max(min(self.cooldown_until - now, self.cooldown_seconds), 0.0)

    def starting_from(
        self, positions: Mapping[str, Decimal], unfinished: Iterable[Order]
    ) -> "Account":
        """Today's position, given as the start, would count the journal's fills twice."""
        traded = {*self.positions, *self.corrections, *(order.symbol for order in unfinished)}
        for symbol in traded & positions.keys():
            if positions[symbol] != (start := self.starting_positions.get(symbol, ZERO)):
                raise ConfigurationError(
                    f"starting_positions: this journal has traded {symbol} from a start of "
                    f"{start}, not {positions[symbol]}; its own fills are added to that"
                )
        return replace(self, starting_positions={**self.starting_positions, **positions})


def within(position: Decimal, total: Decimal) -> Decimal:
    """As much of the position as that total has in it: 3 of 5, 1 of 1, and none of -2."""
    return min(max(position, min(total, ZERO)), max(total, ZERO))


def added(totals: Mapping[str, Decimal], key: str, amount: Decimal) -> Mapping[str, Decimal]:
    return {**totals, key: EXACT.add(totals.get(key, ZERO), amount)}


def unresolved(account: Account, unfinished: Collection[Order]) -> list[str]:
    orphans = [
        f"order {orphan.venue_order_id} has our prefix, and the journal never sent it"
        for orphan in account.orphans.values()
    ]
    doubts = [f"request {each.request_id!r} is in doubt" for each in unfinished if each.in_doubt]
    return orphans + doubts
