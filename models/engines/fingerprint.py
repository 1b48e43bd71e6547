"""A world's state with all that cannot matter left out, so that equal futures compare equal.

This is the one place that looks inside the subject. It never judges: it only tells states apart.
Instants become ages, and ages past the settle time are all alike.
"""

from collections import deque
from collections.abc import Hashable
from contextlib import ExitStack, suppress
from decimal import Decimal
from types import FunctionType, MethodType
from typing import Any

import apsw
import msgspec

from orderproof import gateway
from orderproof.fault_injection import SimulatedLock
from orderproof.fault_injection.clock import MONOTONIC_START, WALL_START
from orderproof.gateway.venues import Venue
from orderproof.models.faults import MAX_LAG_SECONDS
from orderproof.models.hosts.base import LOG_FILE
from orderproof.models.hosts.simulated import SimulatedHost
from orderproof.models.knowledge import RequestRecord
from orderproof.models.world import World

_SAME_IN_EVERY_STATE = (
    gateway.Ports,
    gateway.Limits,
    gateway.Policy,
    Venue,
    SimulatedLock,
    ExitStack,
    FunctionType,
    MethodType,
    type,
)
_ONLY_COUNTED = ("_seq", "openings")  # the gateway writes these out, and never acts on them
_PLAIN = {str, int, bool, type(None), Decimal, gateway.State, bytes}
_NOT_STATE = ("orderproof.models.hosts", "orderproof.fault_injection")


def fingerprint(world: World) -> Hashable:
    """Of a world in which the subject is up and no caller is paused."""
    host, wire, now = world.process.host, world.wire, world.now
    assert isinstance(host, SimulatedHost)
    horizon = max(world.subject.settle_seconds, MAX_LAG_SECONDS)
    disk = host.disk
    return (
        _Walk(world, horizon).value(host.gateway),
        tuple(
            (name, name in disk.durable, file.is_synced)
            for name, file in sorted(disk.files.items())
            if name != LOG_FILE
        ),
        tuple(
            (order.client_id, order.status, order.filled)
            for order in sorted(world.exchange.orders, key=lambda order: order.client_id)
        ),
        tuple((call.operation, call.at + call.fault.seconds - now) for call in wire.in_transit),
        (max(wire.limited_until - now, 0), max(wire.banned_until - now, 0)),
        tuple((hint.until - now, hint.durable) for hint in world.ledger.hints if hint.until > now),
        (world.gate.reconciled, world.gate.switch_on_since is None, world.gate.switch_was_seen_on),
        tuple(_knowledge(record, now, horizon) for record in world.requests.values()),
    )


def past_versions(world: World) -> Hashable:
    """What a stale read could still show. It matters only while a fault is left to spend."""
    oldest = world.now - MAX_LAG_SECONDS
    return tuple(
        tuple(version.at > oldest for version in order.versions) for order in world.exchange.orders
    )


def _knowledge(record: RequestRecord, now: float, horizon: float) -> Hashable:
    stored = record.stored
    if stored is not None and stored.final:
        return stored.state, stored.filled
    unfound = not record.known_match and record.exposures > 0
    return (
        (record.placements, record.exposures > 0, record.cancel_accepted, record.was_not_placed),
        (record.told_filled, record.told_ended, record.known_filled, record.known_ended),
        (record.in_doubt, record.may_be_in_doubt, record.surely_live, record.may_be_live),
        unfound and (min(record.misses, 2), min(now - record.unclear_since, horizon)),
        unfound and record.may_be_settled,
    )


class _Walk:
    def __init__(self, world: World, horizon: float) -> None:
        self._monotonic = world.clock.monotonic()
        self._wall = world.clock.time()
        self._horizon = horizon
        self._seen: set[int] = set()

    def value(self, value: Any) -> Hashable:
        kind = type(value)
        if kind in _PLAIN:
            return value  # type: ignore[no-any-return]
        if kind is float:
            return self._instant(value)
        if kind is dict:
            return self._members(value)
        if kind in (list, tuple, deque):
            return tuple(map(self.value, value))
        if kind in (set, frozenset):
            return frozenset(map(self.value, value))
        if isinstance(value, _SAME_IN_EVERY_STATE) or kind.__module__.startswith(_NOT_STATE):
            return None
        if isinstance(value, msgspec.Struct):
            return self._members(msgspec.structs.asdict(value))
        if id(value) in self._seen:
            return None
        self._seen.add(id(value))
        if kind is apsw.Connection:
            return self._tables(value)
        return self._object(value)

    def _instant(self, value: float) -> float:
        if value < MONOTONIC_START:
            return value
        now = self._wall if value >= WALL_START else self._monotonic
        return max(value - now, -self._horizon)

    def _members(self, members: dict[Any, Any]) -> Hashable:
        if members.get("final") is True and not members.get("dispute"):
            return members["request_id"], members["state"], Decimal(members.get("filled", 0))
        return tuple(
            [
                (key, value if type(value) in _PLAIN else self.value(value))
                for key, value in members.items()
                if key not in _ONLY_COUNTED
            ]
        )

    def _object(self, value: Any) -> Hashable:
        if isinstance(value, dict):
            return self._members(value)
        if hasattr(value, "__dict__"):
            return self._members(vars(value))
        if hasattr(value, "__slots__"):
            return self._members({name: getattr(value, name, None) for name in value.__slots__})
        return repr(value)

    def _tables(self, connection: apsw.Connection) -> Hashable:
        rows = connection.execute("SELECT body FROM orders UNION ALL SELECT body FROM account")
        bodies = [body for (body,) in rows]
        with suppress(ValueError):
            bodies = [msgspec.json.decode(body) for body in bodies]
        return self.value(bodies), connection.in_transaction
