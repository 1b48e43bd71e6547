"""Puts a world back as it was, in place, which costs a tenth of a replay.

It copies Python objects and the journal's rows. That is all of the shipped gateway's state within
one process life; a subclass may keep more, so its states are always reached by replay.
"""

from collections import deque
from decimal import Decimal
from typing import Any

import apsw
import msgspec

from orderproof import gateway
from orderproof.fault_injection.simulated.file import File
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.evidence import Evidence
from orderproof.gateway.orders.reading import Reader
from orderproof.gateway.orders.replacing import Replacer
from orderproof.gateway.orders.sending import Sender
from orderproof.gateway.orders.trades import TradeFinder
from orderproof.gateway.store.journal import FILE_NAME as JOURNAL
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.venues import Venue
from orderproof.models.belief import Belief
from orderproof.models.history import Event
from orderproof.models.subjects.gateway.simulated_host import SimulatedHost
from orderproof.models.subjects.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.world.world import World

_NEVER_PUT_BACK = (Belief, Event, Rules, Subject, Tally, Venue, gateway.Limits, gateway.Policy)
# These only hold other parts, which are reached without them.
_WIRING = (Canceler, Evidence, Identity, Reader, Replacer, Sender, TradeFinder)
_TABLES = {"orders": "?, ?, ?, ?, ?", "account": "?, ?, ?"}
_PLAIN = {bool, int, float, str, type(None), Decimal}
_CONTAINERS = (list, dict, set, deque)
# For each type: its fields' names; () if it has a __dict__; None if it is left alone.
_layouts: dict[type, tuple[str, ...] | None] = {}


class Snapshot:
    def __init__(self, world: World) -> None:
        host = world.process.host
        assert isinstance(host, SimulatedHost) and not world.scheduler.callers
        self._world, self._life = world, world.process.life
        self._events = len(world.history)
        self._containers: list[tuple[Any, Any]] = []
        self._fields: list[tuple[Any, str, Any]] = []
        self._seen = {id(world.history), id(world.listeners)}
        self._seen.update(
            id(file) for name, file in host.disk.files.items() if name.startswith(JOURNAL)
        )
        self._database: apsw.Connection
        self._copy(world)
        self._rows = self._read_rows()

    @property
    def can_be_restored(self) -> bool:
        return self._world.process.life is self._life and not self._world.scheduler.callers

    def restore(self) -> None:
        del self._world.history[self._events :]
        for container, saved in self._containers:
            container.clear()
            (container.update if type(saved) in (dict, set) else container.extend)(saved)
        for owner, name, value in self._fields:
            setattr(owner, name, value)
        if self._read_rows() != self._rows:
            with self._database:
                for (table, marks), rows in zip(_TABLES.items(), self._rows, strict=True):
                    self._database.execute(f"DELETE FROM {table}")
                    self._database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def _read_rows(self) -> list[list[Any]]:
        return [self._database.execute(f"SELECT * FROM {table}").fetchall() for table in _TABLES]

    def _copy(self, root: object) -> None:
        seen, unvisited = self._seen, [root]
        while unvisited:
            value: Any = unvisited.pop()
            kind = type(value)
            try:
                layout = _layouts[kind]
            except KeyError:
                layout = _layouts[kind] = _layout_of(kind)
            if layout is None or id(value) in seen:
                continue
            seen.add(id(value))
            if kind is apsw.Connection:
                self._database = value
            elif kind is File:
                self._containers.append((value.data, bytes(value.data)))
            elif layout:
                members = [getattr(value, name) for name in layout]
                self._fields += zip([value] * len(layout), layout, members, strict=True)
                unvisited += [each for each in members if type(each) not in _PLAIN]
            else:
                container = value if kind in _CONTAINERS else vars(value)
                self._containers.append((container, container.copy()))
                unvisited += container.values() if type(container) is dict else container


def _layout_of(kind: type) -> tuple[str, ...] | None:
    if kind in (*_CONTAINERS, apsw.Connection):
        return ()
    if not kind.__module__.startswith("orderproof") or issubclass(
        kind, (str, *_NEVER_PUT_BACK, *_WIRING)
    ):
        return None
    if issubclass(kind, msgspec.Struct):
        return None if kind.__struct_config__.frozen else kind.__struct_fields__
    return tuple(vars(kind).get("__slots__", ()))
