"""A world's state with all that cannot matter left out, so that equal futures compare equal.

This is the one place that looks inside the subject. It never judges: it only tells states apart.
It walks every attribute, those of a subclass too, and leaves out only what is named here. Instants
become ages, and ages past the settle time are all alike.
"""

from collections import deque
from collections.abc import Hashable
from contextlib import ExitStack
from decimal import Decimal
from types import FunctionType, MethodType
from typing import Any

import apsw
import msgspec

from orderproof import gateway
from orderproof.fault_injection.clock import MONOTONIC_START, WALL_START
from orderproof.gateway.book import Book
from orderproof.gateway.cooldown import Cooldown
from orderproof.gateway.identity import Identity
from orderproof.gateway.journal import Account
from orderproof.gateway.log import Log
from orderproof.gateway.venues import Venue
from orderproof.models.faults import MAX_LAG_SECONDS
from orderproof.models.hosts.base import LOG_FILE
from orderproof.models.hosts.simulated import SimulatedHost
from orderproof.models.knowledge import RequestRecord
from orderproof.models.world import World

_CONSTANT = (gateway.Ports, gateway.Limits, gateway.Policy, Venue, Identity, ExitStack)
_NEVER_ACTED_ON = (Log, FunctionType, MethodType, type)
_HARNESS = ("orderproof.models.hosts", "orderproof.fault_injection")
_PLAIN = {str, int, bool, type(None), Decimal, gateway.State, bytes}
_ORDER_FIELDS = [
    name
    for name in gateway.Order.__struct_fields__
    if name not in ("sends", "reason", "settled_at")
]
_left_out: dict[type, bool] = {}


def fingerprint(world: World) -> tuple[Hashable, Hashable]:
    """The state, and apart from it the past that only another fault could bring to light.

    The subject must be up, and no caller paused.
    """
    host, wire, now = world.process.host, world.wire, world.now
    assert isinstance(host, SimulatedHost)
    horizon = max(world.subject.settle_seconds, MAX_LAG_SECONDS)
    walk, disk = _Walk(world, horizon), host.disk
    state = (
        walk.value(host.gateway),
        all(
            name in disk.durable and file.is_synced
            for name, file in disk.files.items()
            if name != LOG_FILE
        ),
        host.has_switch_file(),
        frozenset((order.client_id, order.status, order.filled) for order in world.exchange.orders),
        tuple((call.operation, call.at + call.fault.seconds - now) for call in wire.in_transit),
        (max(wire.limited_until - now, 0), max(wire.banned_until - now, 0)),
        tuple((hint.until - now, hint.durable) for hint in world.ledger.hints if hint.until > now),
        (world.gate.reconciled, world.gate.switch_on_since is None),
        tuple(_knowledge(record, now, horizon) for record in world.requests.values()),
    )
    fresh = tuple(
        tuple(version.at > now - MAX_LAG_SECONDS for version in record.orders[0].versions)
        for record in world.requests.values()
        if record.orders and not (record.stored and record.stored.final)
    )
    return state, (fresh, tuple(walk.past))


def _knowledge(record: RequestRecord, now: float, horizon: float) -> Hashable:
    stored = record.stored
    if stored is not None and stored.final:
        return None
    unsettled = record.exposures > 0 and not record.known_match and not record.may_be_settled
    return (
        (record.cancel_accepted, record.was_not_placed),
        (record.told_filled, record.told_ended, record.known_filled, record.known_ended),
        (record.in_doubt, record.may_be_in_doubt, record.surely_live, record.may_be_live),
        unsettled and (record.misses > 0, min(now - record.unclear_since, horizon)),
    )


class _Walk:
    def __init__(self, world: World, horizon: float) -> None:
        self._monotonic = world.clock.monotonic()
        self._wall = world.clock.time()
        self._horizon = horizon
        self._seen: set[int] = set()
        self.past: list[Hashable] = []

    def value(self, value: Any) -> Hashable:
        kind = type(value)
        if kind in _PLAIN:
            return value  # type: ignore[no-any-return]
        if kind not in _left_out:
            ours = kind.__module__.startswith(_HARNESS)
            _left_out[kind] = ours or issubclass(kind, _CONSTANT + _NEVER_ACTED_ON)
        if _left_out[kind]:
            return None
        if kind is gateway.Order:
            return _order(value)
        if kind is float:
            return self._age(value)
        if isinstance(value, dict):
            return tuple([(key, self.value(member)) for key, member in value.items()])
        if isinstance(value, list | tuple | deque):
            return tuple(map(self.value, value))
        if isinstance(value, set | frozenset):
            return frozenset(map(self.value, value))
        if kind is Account:
            wait = max(value.cooldown_until - self._wall, 0)
            return self.value(value.orphans), wait, frozenset(value.positions.items())
        return self._object(value)

    def _object(self, value: Any) -> Hashable:
        kind = type(value)
        if kind is apsw.Connection:
            return self._journal(value)
        if kind is Cooldown:
            return max(value.until - self._monotonic, 0)
        if isinstance(value, msgspec.Struct):
            return self.value(msgspec.structs.astuple(value))
        self._seen.add(id(value))
        if hasattr(value, "__dict__"):
            members = vars(value)
        elif hasattr(value, "__slots__"):
            members = {name: getattr(value, name, None) for name in value.__slots__}
        else:
            return repr(value)
        if kind is Book:
            members = members | {"watches": self._watches(value)}
        seen = self._seen
        return tuple([None if id(each) in seen else self.value(each) for each in members.values()])

    def _age(self, value: float) -> float:
        if value < MONOTONIC_START:
            return value
        now = self._wall if value >= WALL_START else self._monotonic
        return max(value - now, -self._horizon)

    def _watches(self, book: Book) -> list[Hashable]:
        watches: list[Hashable] = []
        for request_id, watch in book.watches.items():
            order = book.unfinished[request_id]
            evidence = watch.misses > 0, self._age(watch.since), watch.sending
            if order.dispute:
                watches.append((evidence, self._age(watch.disputed_at)))
            elif order.acknowledged:  # it exists, so only a stale read can miss it
                self.past.append((watch.misses > 0, self._age(watch.since) == -self._horizon))
            elif order.state is not gateway.State.NOT_PLACED:
                watches.append(evidence)
        return watches

    def _journal(self, connection: apsw.Connection) -> Hashable:
        orders = connection.execute("SELECT body FROM orders").fetchall()
        accounts = connection.execute("SELECT body FROM account").fetchall()
        return (
            tuple([_order(msgspec.json.decode(body, type=gateway.Order)) for (body,) in orders]),
            tuple([self.value(msgspec.json.decode(body, type=Account)) for (body,) in accounts]),
            connection.in_transaction,
        )


def _order(order: gateway.Order) -> Hashable:
    if order.final and not order.dispute:
        return order.request_id, order.state if order.may_exist else None, order.filled
    return tuple([getattr(order, name) for name in _ORDER_FIELDS])
