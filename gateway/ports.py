"""All that the gateway asks of the outside. `system` has the real ones."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

import apsw
from msgspec import Struct

Lock = AbstractContextManager[object]  # reentrant, with `_is_owned` as `threading.RLock` has


class HttpRequest(Struct, frozen=True):
    method: str
    target: str  # path and query
    headers: Mapping[str, str]
    body: bytes = b""
    weight: int = 1  # against the venue's rate limit
    origin: str | None = None  # where that is not the venue's URL, as for its market data

    def __repr__(self) -> str:
        # Headers and queries are where venues want keys and signatures.
        return f"<HttpRequest {self.method} {self.target.partition('?')[0]}>"


class HttpReply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]  # names in lowercase
    body: bytes


class NotConnected(Exception):
    """No connection opened, so the request provably never left."""


class NoReply(Exception):
    """The request may have left, and no whole reply came back."""


class Transport(Protocol):
    def send(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        """One attempt. Raises only NotConnected and NoReply."""

    def close(self) -> None: ...


class Socket(Protocol):
    """A stream of bytes. Methods raise OSError."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout_seconds: float) -> bytes | None:
        """None if nothing came in that time, and no bytes once the other end has closed."""

    def interrupt(self) -> None:
        """From any thread: end a `receive` now, as if the other end had closed."""

    def close(self) -> None: ...


class Clock(Protocol):
    def monotonic(self) -> float: ...
    def time(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...


class Files(Protocol):
    """The state folder. Methods raise OSError."""

    def claim(self) -> bool:
        """Create the folder and become its one writer, unless it has one."""

    def connect(self, name: str) -> apsw.Connection: ...

    def append(self, name: str, data: bytes) -> None:
        """Create or extend a file. The bytes survive a kill, though not a power cut."""

    def read(self, name: str, last_bytes: int) -> bytes:
        """The end of a file, or all of it if it is no longer than that."""

    def names(self) -> list[str]: ...

    def exists(self, name: str) -> bool: ...
    def remove(self, name: str) -> None: ...

    def sync_folder(self) -> None:
        """Make the files' presence and absence survive a power cut."""

    def release(self) -> None: ...


class Ports(Struct, frozen=True):
    clock: Clock
    transport: Transport
    files: Files
    new_lock: Callable[[], Lock]
    connect: Callable[[str, float], Socket] | None = None  # to a URL's host, within a timeout
