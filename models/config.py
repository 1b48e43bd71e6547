"""The settings of one run. Engines draw them, traces store them, and the shrinker resets them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

AmountText = Annotated[str, Meta(pattern=r"\A(?=.*[1-9])[0-9]{1,20}(\.[0-9]{1,40})?\Z")]


class Limits(Struct, frozen=True):
    """Those in force in a run. Invariants read these, and never the gateway's own copy."""

    symbols: tuple[str, ...]
    max_quantity: Decimal
    max_notional: Decimal
    max_position: Decimal
    max_orders_per_minute: int | None
    starting_positions: tuple[tuple[str, int], ...]
    max_daily_loss: Decimal | None = None
    price_collar: Decimal | None = None
    check_buying_power: bool = False


class Config(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    max_quantity: AmountText = "10"
    max_notional: AmountText = "1000"
    max_position: AmountText = "100"
    max_orders_per_minute: Annotated[int, Meta(ge=1)] | None = None
    starting_position: Annotated[int, Meta(ge=-1000, le=1000)] = 0  # in the main symbol
    others_hold: Annotated[int, Meta(ge=0, le=1000)] = 0  # of it too, on the same account
    # The price moves and fills orders, and the real venue's fees, funds, filters and hours bind.
    market: bool = False
    max_daily_loss: AmountText | None = None
    price_collar: Literal["0.05"] | None = None
    cash: AmountText | None = None  # all that the account has; its buying power is then checked
    max_sends: Annotated[int, Meta(ge=1, le=20)] = 4
    deadline_seconds: Annotated[int, Meta(ge=1, le=600)] = 30
    call_timeout_seconds: Annotated[int, Meta(ge=1, le=60)] = 10
    on_late_arrival: Literal["cancel", "keep"] = "cancel"
    on_orphan: Literal["alert", "adopt"] = "alert"
    on_restart: Literal["keep", "cancel"] = "keep"
    callbacks_fail: bool = False
    quirks: Annotated[Sequence[str], Meta(max_length=20)] = ()  # of the venue's `known_quirks`
    fees: bool = False  # as the real venue charges them, which may be in the coin
    paced: bool = True  # whether the venue's published rates bind
    page_size: Annotated[int, Meta(ge=1, le=500)] = 100
    venue_clock_seconds: Annotated[int, Meta(ge=-86_400, le=86_400)] = 0  # ahead of ours
    # Each must bring the books together without the others' help.
    heals_by: Literal["poll", "reconcile", "runner"] = "poll"
