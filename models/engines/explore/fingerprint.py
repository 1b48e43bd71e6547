"""A world's state with all that cannot matter left out, so that equal futures compare equal.

It does not look inside the gateway. The journal is known by what `order()` and `status()` return,
and the rest of the folder by its files. What a gateway holds only in memory it learned from the
wire in this life, so the wire stands in for that: a lookup has missed, a cancel left 4 s ago. Only
the attributes that a subclass adds are walked.

Instants become ages, and all ages past the settle time are alike. Requests are known by their place
among the unfinished ones, since all have the same terms.
"""

from collections import deque
from collections.abc import Hashable, Mapping
from decimal import Decimal
from inspect import get_annotations
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from orderproof import gateway
from orderproof.fault_injection import Disk
from orderproof.fault_injection.simulated.clock import MONOTONIC_START, WALL_START
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.models.engines.explore.moves import host_of
from orderproof.models.faults import MAX_LAG_SECONDS
from orderproof.models.history import Call, Killed, RequestRecord
from orderproof.models.subjects.gateway.host import LOG_FILE
from orderproof.models.subjects.subject import World

_JOURNAL_FILE = "journal.sqlite"  # by the gateway's manual
_DECLARED_BY_GATEWAY = frozenset(get_annotations(gateway.Gateway))
_NAMES_AND_NOTES = (
    *("request_id", "client_order_id", "venue_order_id", "sends", "reason", "message"),
    *("settled_at", "sent_at", "trades", "trades_due_at", "average_price", "unreadable"),
    "filled_by",
)
_order_fields = attrgetter(
    *(each for each in gateway.Order.__struct_fields__ if each not in _NAMES_AND_NOTES)
)


class Fingerprint(NamedTuple):
    state: Hashable
    past: Hashable  # what only another fault could bring to light
    names: tuple[str, ...]  # the requests, by their place in `state`


def fingerprint(world: World) -> Fingerprint:
    """The subject must be up, and no caller paused."""
    host, run, venue, now = host_of(world), world.judge.run, world.wire.venue, world.now
    venue_now = world.dialect.clock.now()
    records = sorted(world.requests.values(), key=_finished_last)
    view = _View(world, records)
    state = (
        _status(host.invoke("status")),
        _folder(host.disk),
        view.added_to(host.gateway),
        tuple(map(view.request, records)),
        tuple(
            (
                call.operation.kind,
                view.value(call.request and call.request.id),
                call.at + call.fault.seconds - now,
            )
            for call in world.ledger.in_transit
            if not world.exchange.would_refuse(call.operation)
        ),
        (max(venue.limited_until - venue_now, 0), max(venue.banned_until - venue_now, 0)),
        tuple((wait.until - now, wait.is_durable) for wait in run.waits if wait.until > now),
        (run.is_reconciled, run.switch_on_since is None, run.has_listed),
        view.has_read_the_account,
    )
    stale_reads = tuple(
        (
            bool(run.followed(record).missed_at),
            *(version.at > venue_now - MAX_LAG_SECONDS for version in record.orders[0].versions),
        )
        for record in records
        if record.orders
    )
    past = stale_reads, view.history_to_read
    return Fingerprint(state, past, tuple(each.id for each in records))


def _finished_last(record: RequestRecord) -> str:
    stored = record.stored
    return repr(_stored(stored)) if stored and stored.final else ""


def _status(status: gateway.Status) -> Hashable:
    return (
        frozenset(status.closed_because),
        frozenset((symbol, amount) for symbol, amount in status.positions.items() if amount),
        (status.cooldown_seconds, status.placement_wait_seconds),
        len(status.orphans),
    )


def _folder(disk: Disk) -> Hashable:
    """The log is left out, since nothing acts on it."""
    return frozenset(
        (
            name,
            name in disk.durable and file.is_synced,
            None if name.startswith(_JOURNAL_FILE) else bytes(file.data),
        )
        for name, file in disk.files.items()
        if name != LOG_FILE
    )


def _stored(order: gateway.Order) -> Hashable:
    lacks_trades = order.trades_due_at is not None
    if order.final and not order.dispute:
        return order.state if order.may_exist else None, order.filled, lacks_trades, order.recheck
    return order.venue_order_id is None, lacks_trades, _order_fields(order)


class _View:
    """One moment of a world, with names as places and instants as ages."""

    def __init__(self, world: World, records: list[RequestRecord]) -> None:
        self._now, self._run = world.now, world.judge.run
        self._horizon = max(world.subject.settle_seconds, DEFAULT_SETTLE_SECONDS)
        self._places = {
            name: place
            for place, record in enumerate(records)
            for name in (record.id, record.client_id, *(order.id for order in record.orders))
        }
        self._walked: dict[int, tuple[int, object]] = {}
        self._opened_at, self._is_first_life = 0.0, True
        self._calls: list[Call] = []  # of this life, the latest first
        for event in reversed(world.history):
            if type(event) is Killed:
                self._opened_at, self._is_first_life = event.at, False
                break
            if type(event) is Call:
                self._calls.append(event)

    @property
    def has_read_the_account(self) -> bool:
        """Until then a gateway cannot tell whose pushes it hears."""
        return any(each.topic == "info" and each.outcome == "found" for each in self._calls)

    @property
    def history_to_read(self) -> Hashable:
        """A new journal reads it again a settle time later, which can mend a stale listing."""
        reads = [each.at for each in self._calls if each.operation.history]
        if reads and self._is_first_life and reads[0] < reads[-1] + self._horizon:
            return "again", self._age(reads[-1])
        return not reads

    def request(self, record: RequestRecord) -> Hashable:
        each = self._run.followed(record)
        stored, told = record.stored, each.told
        truth = tuple((order.status, order.filled) for order in record.orders)
        if stored is None:
            return truth
        if stored.final and not stored.dispute:
            return truth, _stored(stored), stored.recheck and self._lower_totals(record)
        return (
            (truth, _stored(stored)),
            (told.states, told.low, told.high, each.known_filled, each.known_ended),
            (each.is_in_doubt, each.must_end_since is None, each.was_called_absent),
            told.is_in_doubt and self._age(told.unclear_at),
            self._cancels(record) if stored.acknowledged else self._misses(record, stored),
        )

    def added_to(self, subject: object) -> Hashable:
        members = _members(subject)
        return self.value({k: v for k, v in members.items() if k not in _DECLARED_BY_GATEWAY})

    def value(self, value: Any) -> Hashable:
        match value:
            case str():
                return ("request", self._places[value]) if value in self._places else value
            case float() if value >= MONOTONIC_START:
                start = WALL_START if value >= WALL_START else MONOTONIC_START
                return self._age(value - start)
            case None | int() | float() | Decimal() | bytes():
                return value
            case gateway.Order():
                return self.value(value.request_id), _stored(value)
            case Struct():
                return self.value(astuple(value))
            case tuple():
                return tuple(map(self.value, value))
            case set() | frozenset():
                return frozenset(map(self.value, value))
        if callable(value) or type(value).__module__.startswith("orderproof."):
            return None  # code, a lock or a port
        if id(value) in self._walked:
            return "again", self._walked[id(value)][0]
        self._walked[id(value)] = len(self._walked), value  # held, so that its id stays its own
        if isinstance(value, Mapping):
            return self.value(tuple(value.items()))
        if isinstance(value, list | deque):
            return self.value(tuple(value))
        has_members = hasattr(value, "__dict__") or hasattr(value, "__slots__")
        return self.value(_members(value)) if has_members else repr(value)

    def _age(self, at: float | None) -> float:
        return self._horizon if at is None else min(self._now - at, self._horizon)

    def _misses(self, record: RequestRecord, stored: gateway.Order) -> Hashable:
        """How far this life has got in showing that the order is absent."""
        since, missed_at = self._opened_at, None
        for call in self._calls:
            if call.request is record and call.operation.kind == "place":
                since = call.ended_at
                break
            is_miss = call.request is record and call.outcome == "missing"
            is_miss |= call.operation.whole_book and call.outcome == "found"
            if is_miss and missed_at is None:
                missed_at = call.at
        if stored.is_presumed_ended:
            return self._age(missed_at)
        return missed_at is not None, self._age(since)

    def _lower_totals(self, record: RequestRecord) -> Hashable:
        """The age of this life's last read that trailed, by which a gateway times a second look."""
        for call in self._calls:
            for report in call.reports:
                if report.client_id == record.client_id and report.filled < record.filled:
                    return self._age(call.at)
        return None

    def _cancels(self, record: RequestRecord) -> Hashable:
        """The age of this life's last cancel, by which a gateway times the next."""
        for call in self._calls if self._run.followed(record).told.may_work else ():
            if call.request is record and call.operation.kind == "cancel":
                return call.outcome, self._age(call.at)
        return None


def _members(owner: object) -> dict[str, Any]:
    slots = (name for kind in type(owner).__mro__ for name in vars(kind).get("__slots__", ()))
    in_slots = {name: getattr(owner, name, None) for name in slots if not name.startswith("__")}
    return in_slots | getattr(owner, "__dict__", {})
