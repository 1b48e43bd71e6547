"""Puts a world back as it was, in place, which costs far less than a replay.

It copies every mutable object that the world can reach, whatever its class, and every table of each
open database. That is all of the shipped gateway's state within one process life. A subclass may
keep some where no walk finds it, as in a closure, so its states are always reached by replay.
"""

from collections import deque
from collections.abc import Iterable
from enum import Enum
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import apsw
from msgspec import Struct

from orderproof.models.engines.explore.moves import host_of
from orderproof.models.history import Event
from orderproof.models.subjects.subject import World

_CONTAINERS = (list, dict, set, deque, bytearray)
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"

_Rows = dict[str, list[Any]]


class Snapshot:
    def __init__(self, world: World) -> None:
        assert not world.driver.scheduler.callers
        self._world, self._life = world, world.driver.life
        self._events = len(world.history)
        self._containers: list[tuple[Any, Any]] = []
        self._fields: list[tuple[Any, str, Any]] = []
        self._databases: dict[apsw.Connection, _Rows] = {}
        files = host_of(world).disk.files
        # The tally counts every walk, and the history only grows.
        kept = (
            world.history,
            world.subject,
            world.judge.checks,
            world.subject.situations,
            world.tally,
        )
        self._seen = set(map(id, (*kept, *vars(world.tally).values(), *files.values())))
        self._copy([world])
        # SQLite caches its files' pages, so they go back by their rows and not by their bytes.
        open_names = tuple(PurePosixPath(each.filename).name for each in self._databases)
        plain_files = [file for name, file in files.items() if not name.startswith(open_names)]
        self._seen.difference_update(map(id, plain_files))
        self._copy(plain_files)

    @property
    def can_be_restored(self) -> bool:
        driver = self._world.driver
        return driver.life is self._life and not driver.scheduler.callers

    def restore(self) -> None:
        del self._world.history[self._events :]
        for container, saved in self._containers:
            container.clear()
            (container.update if isinstance(saved, dict | set) else container.extend)(saved)
        for owner, name, value in self._fields:
            setattr(owner, name, value)
        for database, tables in self._databases.items():
            if _read(database, tables) != tables:
                _write(database, tables)

    def _copy(self, unvisited: list[Any]) -> None:
        seen = self._seen
        while unvisited:
            value = unvisited.pop()
            layout = _layout_of(type(value))  # type: ignore[arg-type]
            if layout is None or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, apsw.Connection):
                self._databases[value] = _read(value, [name for (name,) in value.execute(_TABLES)])
            elif layout:
                members = [getattr(value, name) for name in layout]
                self._fields += zip([value] * len(layout), layout, members, strict=True)
                unvisited += members
            else:
                container: Any = value if isinstance(value, _CONTAINERS) else vars(value)
                self._containers.append((container, container.copy()))
                if not isinstance(container, bytearray):
                    unvisited += container.values() if isinstance(container, dict) else container


@cache
def _layout_of(kind: type) -> tuple[str, ...] | None:
    """Its fields' names; () if it is a container or has a `__dict__`; None if it is left alone."""
    if issubclass(kind, (*_CONTAINERS, apsw.Connection)):
        return ()
    if not kind.__module__.startswith("orderproof.") or issubclass(kind, Enum | Event | tuple):
        return None
    if issubclass(kind, Struct):
        return None if kind.__struct_config__.frozen else kind.__struct_fields__
    if getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return None
    return tuple(vars(kind).get("__slots__", ()))


def _read(database: apsw.Connection, tables: Iterable[str]) -> _Rows:
    return {table: database.execute(f'SELECT * FROM "{table}"').fetchall() for table in tables}


def _write(database: apsw.Connection, tables: _Rows) -> None:
    with database:
        for table, rows in tables.items():
            database.execute(f'DELETE FROM "{table}"')
            for row in rows:
                database.execute(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(row))})', row)
