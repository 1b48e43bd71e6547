"""Whether the gateway is open, and if not, why."""

from collections.abc import Collection, Mapping
from decimal import Decimal

from msgspec import Struct

from orderproof.gateway.account.room import disputes
from orderproof.gateway.values.account import Account, unresolved
from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.values.order import Order, Orphan
from orderproof.gateway.values.profit import Profit
from orderproof.gateway.values.states import LIVE


class Protection(Struct, frozen=True):
    stop: Decimal
    target: Decimal | None


class Status(Struct, frozen=True):
    open: bool
    # Each reason, as an order that was not sent would carry it, with its sentences.
    closed_because: Mapping[str, tuple[str, ...]]
    doubtful: tuple[Order, ...]
    working: tuple[Order, ...]  # those being sent too
    orphans: tuple[Orphan, ...]
    positions: Mapping[str, Decimal]
    cooldown_seconds: float  # that are left
    placement_wait_seconds: float = 0.0  # of a wait that binds new orders only
    venue_positions: Mapping[str, Decimal] = {}  # by the venue's figure, where that differs
    corrected: tuple[Order, ...] = ()  # whose total the venue has corrected
    reconciliation_due: bool = False  # one could now confirm or clear a difference
    profits: Mapping[str, Profit] = {}  # by symbol
    flattening: bool = False  # positions are still to be closed
    streaming: bool = False  # the venue's stream is open and healthy
    protections: Mapping[str, Protection] = {}  # by symbol, as `protect` was last given them


def status_of(
    account: Account,
    unfinished: Collection[Order],
    cooldown_seconds: float,
    *,
    switch_on: bool,
    now: float,
    streaming: bool = False,
    running: bool = True,
    placement_wait_seconds: float = 0.0,
    reconciliation_due: bool = False,
    suspected: Mapping[str, Decimal] | None = None,
    fault: str | None = None,
    seems_past_loss: bool = False,
) -> Status:
    reasons = {
        "not_running": [] if running else ["no gateway has the folder open"],
        "kill_switch": ["the kill switch is on, or cannot be checked"] if switch_on else [],
        **{kind: [why] for kind, why in account.barred.items() if running},
        "not_reconciled": list(account.problems) if running else [],
        "unresolved_orders": unresolved(account, unfinished),
        "internal_error": [fault] if fault else [],
        "position_disputed": disputes(account, suspected or {}),
        "cooldown": ["the venue has asked for a wait"] if cooldown_seconds else [],
    }
    if seems_past_loss or account.is_stopped_by_loss(now):
        reasons["max_daily_loss"] = ["the day's loss has reached its limit"]
    if placement_wait_seconds:
        reasons["cooldown"].append("the venue has asked for a wait before new orders")
    closed_because = {name: tuple(why) for name, why in reasons.items() if why}
    differing = [
        symbol for symbol in sorted(account.assets) if account.by_the_venue(symbol) is not None
    ]
    symbols = sorted(
        {*account.starting_positions, *account.positions, *account.corrections, *differing}
    )
    return Status(
        open=not closed_because,
        closed_because=closed_because,
        doubtful=tuple(order for order in unfinished if order.is_stuck),
        working=tuple(order for order in unfinished if order.state in LIVE and not order.is_stuck),
        orphans=tuple(account.orphans.values()),
        positions={symbol: account.position(symbol) for symbol in symbols},
        cooldown_seconds=cooldown_seconds,
        placement_wait_seconds=placement_wait_seconds,
        venue_positions={symbol: account.by_the_venue(symbol) or ZERO for symbol in differing},
        corrected=tuple(order for order in unfinished if order.corrected_to is not None),
        reconciliation_due=reconciliation_due,
        profits={symbol: tally.as_profit(now) for symbol, tally in sorted(account.tallies.items())},
        flattening=account.flattening is not None and switch_on,
        streaming=streaming,
        protections={
            guard.symbol: Protection(guard.stop, guard.target)
            for guard in account.guards.values()
            if guard.is_protection
        },
    )
