"""All that is journaled apart from the orders and the resolutions."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.order import Order, Orphan

NOT_YET_RECONCILED = ("there has been no reconciliation since it was opened",)


class Account(Struct, frozen=True):
    owner: Mapping[str, str]  # venue, namespace and prefix
    openings: int = 0
    positions: Mapping[str, Decimal] = {}  # from this journal's fills
    starting_positions: Mapping[str, Decimal] = {}
    orphans: dict[str, Orphan] = {}  # by client order ID
    has_adopted: bool = False
    admitted_at: tuple[float, ...] = ()  # wall clock, within the last minute, if that is limited
    cooldown_until: float = 0.0  # wall clock
    cooldown_seconds: float = 0.0
    cooldown_asked_at: float = 0.0  # wall clock, of the venue's last hint
    problems: tuple[str, ...] = NOT_YET_RECONCILED  # of the last reconciliation

    def position(self, symbol: str) -> Decimal:
        start = self.starting_positions.get(symbol, ZERO)
        return EXACT.add(start, self.positions.get(symbol, ZERO))

    def cooldown_left(self, now: float) -> float:
        # Capped at its own length, in case the wall clock was set back meanwhile.
        return max(min(self.cooldown_until - now, self.cooldown_seconds), 0.0)

    def starting_from(
        self, positions: Mapping[str, Decimal], unfinished: Iterable[Order]
    ) -> "Account":
        """Today's position, given as the start, would count the journal's fills twice."""
        traded = {*self.positions, *(order.symbol for order in unfinished)}
        for symbol in traded & positions.keys():
            if positions[symbol] != (start := self.starting_positions.get(symbol, ZERO)):
                raise ConfigurationError(
                    f"starting_positions: this journal has traded {symbol} from a start of "
                    f"{start}, not {positions[symbol]}; its own fills are added to that"
                )
        return replace(self, starting_positions={**self.starting_positions, **positions})


def unresolved(account: Account, unfinished: Collection[Order]) -> list[str]:
    orphans = [
        f"order {orphan.venue_order_id} has our prefix, and the journal never sent it"
        for orphan in account.orphans.values()
    ]
    doubts = [f"request {each.request_id!r} is in doubt" for each in unfinished if each.in_doubt]
    return orphans + doubts
