"""A world's state with all that cannot matter left out, so that equal futures compare equal.

This is the one place that looks inside the subject. It never judges: it only tells states apart.
It walks every attribute, those of a subclass too, and leaves out only what is named here. Instants
become ages, and ages past the settle time are all alike. Requests are known by their place among
the unfinished ones, since all have the same terms.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import apsw
import msgspec

from orderproof import gateway
from orderproof.fault_injection.clock import MONOTONIC_START, WALL_START
from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.calls.pacing import Pacer
from orderproof.gateway.orders.positions import PositionCheck
from orderproof.gateway.orders.reconciliation import Reconciler
from orderproof.gateway.orders.strangers import Strangers
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.watch import SLOW_POLL_SECONDS
from orderproof.gateway.values.account import Account
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.venues import Venue
from orderproof.models.faults import MAX_LAG_SECONDS
from orderproof.models.hosts.base import LOG_FILE
from orderproof.models.hosts.simulated import SimulatedHost
from orderproof.models.knowledge import RequestRecord
from orderproof.models.world import World

_CONSTANT = (gateway.Ports, gateway.Limits, gateway.Policy, Venue, Identity, Rules, ExitStack)
_NEVER_ACTED_ON = (Log, Pacer, PositionCheck, Strangers, FunctionType, MethodType, type)
_HARNESS = ("orderproof.models.hosts", "orderproof.fault_injection")
_PLAIN = (int, type(None), Decimal, gateway.State, bytes)
_NAMES_AND_NOTES = (
    "request_id",
    "client_order_id",
    "venue_order_id",
    "sends",
    "reason",
    "settled_at",
    "sent_at",
    "trades",
    "trades_due_at",
    "average_price",
    "unreadable",
)
_order_fields = attrgetter(
    *(each for each in gateway.Order.__struct_fields__ if each not in _NAMES_AND_NOTES)
)
_decode_order = lru_cache(maxsize=4096)(msgspec.json.Decoder(gateway.Order).decode)
_decode_account = msgspec.json.Decoder(Account).decode


class Fingerprint(NamedTuple):
    state: Hashable
    past: Hashable  # what only another fault could bring to light
    names: tuple[str, ...]  # the requests, by their place in `state`


def fingerprint(world: World) -> Fingerprint:
    """The subject must be up, and no caller paused."""
    host, wire, now = world.process.host, world.wire, world.now
    assert isinstance(host, SimulatedHost)
    venue_now = world.dialect.clock.now()
    horizon = max(world.subject.settle_seconds, MAX_LAG_SECONDS)
    records = sorted(world.requests.values(), key=_finished_last)
    walk, disk = _Walk(world, horizon, records), host.disk
    state = (
        walk.value(host.gateway),
        all(
            name in disk.durable and file.is_synced
            for name, file in disk.files.items()
            if name != LOG_FILE
        ),
        host.has_switch_file(),
        tuple(tuple((order.status, order.filled) for order in each.orders) for each in records),
        tuple(
            (
                call.operation.kind,
                walk.value(call.operation.client_id),
                call.at + call.fault.seconds - now,
            )
            for call in wire.in_transit
            if not world.exchange.would_refuse(call.operation)
        ),
        (max(wire.venue.limited_until - venue_now, 0), max(wire.venue.banned_until - venue_now, 0)),
        tuple((hint.until - now, hint.durable) for hint in world.ledger.hints if hint.until > now),
        (world.gate.reconciled, world.gate.switch_on_since is None),
        tuple(_knowledge(record, now, horizon) for record in records),
    )
    fresh = tuple(
        tuple(version.at > venue_now - MAX_LAG_SECONDS for version in record.orders[0].versions)
        for record in records
        if record.orders and not (record.stored and record.stored.final)
    )
    return Fingerprint(state, (fresh, tuple(walk.past)), tuple(each.id for each in records))


def _finished_last(record: RequestRecord) -> tuple[str, Decimal]:
    stored = record.stored
    if stored is None or not stored.final:
        return "", Decimal(0)
    return stored.state if stored.may_exist else "NONE", stored.filled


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
    def __init__(self, world: World, horizon: float, records: list[RequestRecord]) -> None:
        self._monotonic = world.clock.monotonic()
        self._wall = world.clock.time()
        self._horizon = horizon
        self._seen: set[int] = set()
        self.past: list[Hashable] = []
        self._places = {
            name: place
            for place, record in enumerate(records)
            for name in (record.id, record.client_id, *(order.id for order in record.orders))
        }

    def value(self, value: Any) -> Hashable:
        read = _readers[type(value)]
        return read and read(self, value)

    def _name(self, value: str) -> Hashable:
        return self._places.get(value, value)

    def _plain(self, value: Hashable) -> Hashable:
        return value

    def _mapping(self, value: dict[Any, Any]) -> Hashable:
        return tuple([(self.value(key), self.value(member)) for key, member in value.items()])

    def _sequence(self, value: Iterable[Any]) -> Hashable:
        return tuple(map(self.value, value))

    def _set(self, value: Iterable[Any]) -> Hashable:
        return frozenset(map(self.value, value))

    def _struct(self, value: msgspec.Struct) -> Hashable:
        return self._sequence(msgspec.structs.astuple(value))

    def _account(self, account: Account) -> Hashable:
        wait = max(account.cooldown_until - self._wall, 0)
        positions = frozenset(account.positions.items())
        return self._mapping(account.orphans), wait, positions, not account.problems

    def _cooldown(self, cooldown: Cooldown) -> Hashable:
        return max(cooldown.until - self._monotonic, 0)

    def _book(self, book: Book) -> Hashable:
        return self._members(
            book, vars(book) | {"watches": self._watches(book), "_exposures": None}
        )

    def _reconciler(self, reconciler: Reconciler) -> Hashable:
        unchanging = {"rules_read_at": None, "polled_at": None}  # as the rules and the rates are
        return self._members(reconciler, vars(reconciler) | unchanging)

    def _client(self, client: Client) -> Hashable:
        return self._members(client, vars(client) | {"used_share": None})

    def _object(self, value: Any) -> Hashable:
        if (members := getattr(value, "__dict__", None)) is not None:
            return self._members(value, members)
        if hasattr(value, "__slots__"):
            return self._members(value, {key: getattr(value, key, None) for key in value.__slots__})
        return repr(value)

    def _members(self, owner: object, members: dict[str, Any]) -> Hashable:
        seen = self._seen
        seen.add(id(owner))
        return tuple(
            [
                None if id(each) in seen else (read := _readers[type(each)]) and read(self, each)
                for each in members.values()
            ]
        )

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
            if not order.needs_reading:
                continue
            if order.dispute:
                watches.append((evidence, self._age(watch.disputed_at)))
            elif order.acknowledged:
                # It exists, so only a stale read can miss it, and only a short settle time cares.
                if self._horizon == MAX_LAG_SECONDS:
                    self.past.append(evidence)
            elif order.state is gateway.State.NOT_PLACED:
                watches.append(max(watch.last_miss_begun - self._monotonic, -SLOW_POLL_SECONDS))
            else:
                watches.append(evidence)
        return watches

    def _journal(self, connection: apsw.Connection) -> Hashable:
        orders: list[Any] = connection.execute("SELECT body FROM orders").fetchall()
        accounts: list[Any] = connection.execute("SELECT body FROM account").fetchall()
        return (
            frozenset([self._order(_decode_order(body)) for (body,) in orders]),
            tuple([self._account(_decode_account(body)) for (body,) in accounts]),
            connection.in_transaction,
        )

    def _order(self, order: gateway.Order) -> Hashable:
        place, lacks_trades = self._places.get(order.request_id), order.trades_due_at is not None
        if order.final and not order.dispute:
            return place, order.state if order.may_exist else None, order.filled, lacks_trades
        return place, order.venue_order_id is None, lacks_trades, _order_fields(order)


_Reader = Callable[[_Walk, Any], Hashable]


class _Readers(dict[type, _Reader | None]):
    def __missing__(self, kind: type) -> _Reader | None:
        return self.setdefault(kind, _reader_for(kind))


_readers = _Readers()


def _reader_for(kind: type) -> _Reader | None:
    if kind.__module__.startswith(_HARNESS) or issubclass(kind, _CONSTANT + _NEVER_ACTED_ON):
        return None
    readers: dict[Any, _Reader] = {
        _PLAIN: _Walk._plain,
        str: _Walk._name,
        float: _Walk._age,
        dict: _Walk._mapping,
        (list, tuple, deque): _Walk._sequence,
        (set, frozenset): _Walk._set,
        gateway.Order: _Walk._order,
        Account: _Walk._account,
        msgspec.Struct: _Walk._struct,
        apsw.Connection: _Walk._journal,
        Cooldown: _Walk._cooldown,
        Book: _Walk._book,
        Client: _Walk._client,
        Reconciler: _Walk._reconciler,
    }
    return next((read for kinds, read in readers.items() if issubclass(kind, kinds)), _Walk._object)
