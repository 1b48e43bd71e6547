"""Whether the gateway is open, and if not, why."""

from collections.abc import Collection, Mapping
from decimal import Decimal

from msgspec import Struct

from orderproof.gateway.values.account import Account, unresolved
from orderproof.gateway.values.order import Order, Orphan
from orderproof.gateway.values.states import LIVE


class Status(Struct, frozen=True):
    open: bool
    # Each reason, as an order that was not sent would carry it, with its sentences.
    closed_because: Mapping[str, tuple[str, ...]]
    doubtful: tuple[Order, ...]
    working: tuple[Order, ...]  # those being sent too
    orphans: tuple[Orphan, ...]
    positions: Mapping[str, Decimal]
    cooldown_seconds: float  # that are left


def status_of(
    account: Account,
    unfinished: Collection[Order],
    cooldown_seconds: float,
    *,
    switch_on: bool,
    running: bool = True,
) -> Status:
    reasons = {
        "not_running": [] if running else ["no gateway has the folder open"],
        "kill_switch": ["the kill switch is on, or cannot be checked"] if switch_on else [],
        "not_reconciled": list(account.problems) if running else [],
        "unresolved_orders": unresolved(account, unfinished),
        "cooldown": ["the venue has asked for a wait"] if cooldown_seconds else [],
    }
    closed_because = {name: tuple(why) for name, why in reasons.items() if why}
    symbols = sorted({*account.starting_positions, *account.positions})
    return Status(
        open=not closed_because,
        closed_because=closed_because,
        doubtful=tuple(order for order in unfinished if order.is_stuck),
        working=tuple(order for order in unfinished if order.state in LIVE and not order.is_stuck),
        orphans=tuple(account.orphans.values()),
        positions={symbol: account.position(symbol) for symbol in symbols},
        cooldown_seconds=cooldown_seconds,
    )
