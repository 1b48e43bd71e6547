"""An operator's commands: files in the state folder, applied by whoever holds the writer's lock."""

from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from orderproof.gateway.operations.resolving import Resolver
from orderproof.gateway.ports import Files, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.bounds import MAX_COMMAND_BYTES
from orderproof.gateway.values.errors import CannotResolve
from orderproof.gateway.values.resolution import Resolution

_PREFIX, _SUFFIX = "command-", ".json"


def as_file(resolution: Resolution) -> tuple[str, bytes]:
    """Its name sorts by time."""
    name = f"{_PREFIX}{resolution.at:017.6f}-{resolution.id}{_SUFFIX}"
    return name, msgspec.json.encode(resolution)


@dataclass
class Commands:
    files: Files
    resolver: Resolver
    book: Book
    log: Log
    lock: Lock
    last_trouble: list[str] = field(default_factory=list)

    def apply_waiting(self) -> None:
        """Trouble raises an alert, once, and must not keep a poll from its cancels."""
        trouble = []
        try:
            names = [name for name in self.files.names() if name.startswith(_PREFIX)]
        except OSError as error:
            names, trouble = [], [f"cannot look for an operator's commands: {error}"]
        for name in sorted(names):
            try:
                self._apply(name)
            except FileNotFoundError:  # another caller has just applied it
                continue
            except Exception as error:
                trouble.append(f"cannot apply {name}: {error}")
        for message in trouble:
            if message not in self.last_trouble:
                self.log.alert("command_failed", message)
        self.last_trouble = trouble

    def _apply(self, name: str) -> None:
        resolution = msgspec.json.decode(self.files.read(name, MAX_COMMAND_BYTES), type=Resolution)
        self.resolver.prepare(resolution)
        with self.lock:
            # A kill can come between the commit and the file's removal.
            if not self.book.has_recorded(resolution):
                try:
                    self.resolver.carry_out(resolution)
                except CannotResolve as refusal:
                    self.book.record(replace(resolution, refusal=str(refusal)))
                    self.log.alert("command_refused", f"cannot resolve: {refusal}")
            self.book.save()
        self.files.remove(name)
