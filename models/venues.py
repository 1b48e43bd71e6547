"""Each venue as the harness knows it. No venue's name is compared anywhere else."""

from collections.abc import Callable
from dataclasses import dataclass

from orderproof.gateway import Instrument
from orderproof.gateway.venues import Alpaca, Binance, BinanceUsdm, Fyers, Reference, Venue
from orderproof.mockex import DIALECTS, KEY, SECRET, Dialect


@dataclass(frozen=True)
class VenueSpec:
    name: str
    adapter: Callable[[str, float, int], Venue]  # the gateway's, from URL, settle time, page size
    refuses_repeats_for_ever: bool = False  # so that no resend can ever double an order
    pages_listings: bool = False
    has_groups: bool = False  # brackets and OCO
    names_legs: bool = False  # so that only a group's first order has the caller's client ID
    shows_buying_power: bool = False
    hides_fees: bool = False  # no call tells what a trade cost
    knows_exits: bool = False  # it is told that an order is reduce-only, and holds it to that
    lacks: tuple[str, ...] = ()  # of "stop_limit" and "post_only", in the gateway

    @property
    def dialect(self) -> type[Dialect]:
        """Makes the mock's side."""
        return DIALECTS[self.name]


def _symbol_master(dialect: type[Dialect]) -> dict[str, Instrument]:
    return {
        symbol: Instrument(tick=each.tick, lot=each.lot)
        for symbol, each in dialect.instruments.items()
        if each.tick and each.lot
    }


_FYERS_ROWS = _symbol_master(DIALECTS["fyers"])
_SPECS = (
    VenueSpec(
        "reference",
        lambda url, settle, _: Reference(url, settle_seconds=settle),
        refuses_repeats_for_ever=True,
        lacks=("stop_limit", "post_only"),
        pages_listings=True,
    ),
    VenueSpec(
        "alpaca",
        lambda url, settle, size: Alpaca(url, KEY, SECRET, settle_seconds=settle, page_size=size),
        pages_listings=True,
        has_groups=True,
        names_legs=True,
        lacks=("post_only",),
        shows_buying_power=True,
    ),
    VenueSpec(
        "binance",
        lambda url, settle, _: Binance(url, KEY, SECRET, settle_seconds=settle),
        has_groups=True,
        shows_buying_power=True,
    ),
    VenueSpec(
        "binance-usdm",
        lambda url, settle, _: BinanceUsdm(url, KEY, SECRET, settle_seconds=settle),
        knows_exits=True,
        lacks=("stop_limit",),
    ),
    VenueSpec(
        "fyers",
        lambda url, settle, _: Fyers(
            url, KEY, SECRET, settle_seconds=settle, instruments=_FYERS_ROWS
        ),
        shows_buying_power=True,
        hides_fees=True,
        lacks=("post_only",),
    ),
)
VENUES = {spec.name: spec for spec in _SPECS}
DEFAULT_VENUE = _SPECS[0].name
