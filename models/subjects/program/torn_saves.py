"""Kills a program between emptying one of its files and writing it anew.

`open("state.json", "w")` empties the file before the first byte is written. A program that writes a
new file and renames it has no such moment.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from orderproof.models.record import Record

_MOST_FILES = 3


class TornSaves:
    """Each file is torn once, so that a heartbeat file cannot stand in for the state."""

    def __init__(self, record: Record, kill: Callable[[str], object]) -> None:
        self._record, self._kill = record, kill
        self._torn: set[str] = set()

    def before_emptying(self, path: str, *, is_due: bool) -> None:
        if not self._record.rewrites_a_file:
            self._record.rewrites_a_file = self._record.has_traded
        if is_due and path not in self._torn and len(self._torn) < _MOST_FILES:
            self._torn.add(path)
            with suppress(OSError):  # then its own call fails too
                os.truncate(path, 0)
                self._kill(f"it has just emptied {os.path.basename(path)}, to write it anew")
