"""What an adapter must provide, and the answers that it may give."""

import ipaddress
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar
from urllib.parse import urlsplit

from msgspec import Struct

from orderproof.gateway.errors import ConfigurationError
from orderproof.gateway.order import Order, Report
from orderproof.gateway.ports import HttpReply, HttpRequest

DEFAULT_SETTLE_SECONDS = 30.0
MAX_SETTLE_SECONDS = 24 * 3600
# What a `read_` method may raise on bytes that it cannot understand.
UNREADABLE = (ValueError, RecursionError)


class Repeats(StrEnum):
    """How long a venue refuses a client order ID that it has seen."""

    FOR_EVER = "for ever"
    WHILE_OPEN = "while open"
    NEVER = "never"


class Outcome(StrEnum):
    FOUND = "found"
    MISSING = "missing"
    REFUSED = "refused"
    DUPLICATE = "duplicate"
    RATE_LIMITED = "rate_limited"
    NOT_CONNECTED = "not_connected"
    UNCLEAR = "unclear"


class Answer(Struct):
    outcome: Outcome
    reports: Sequence[Report] = ()
    cursor: str | None = None  # of the next page
    detail: str = ""
    begun: float = 0.0  # when the call began, on the monotonic clock


class Venue(ABC):
    name: ClassVar[str]
    refuses_repeats: ClassVar[Repeats]
    max_client_id_length: ClassVar[int]

    def __init__(
        self,
        url: str,
        *,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
    ) -> None:
        """`settle_seconds`: the longest that a request can travel plus the longest a read trails."""
        _check_url(url, allow_remote)
        if (
            type(settle_seconds) not in (int, float)
            or not 0 <= settle_seconds <= MAX_SETTLE_SECONDS
        ):
            raise ConfigurationError(f"settle_seconds: must be from 0 to {MAX_SETTLE_SECONDS}")
        self.url = url
        self.settle_seconds = settle_seconds

    @abstractmethod
    def place(self, order: Order) -> HttpRequest: ...

    @abstractmethod
    def lookup(self, client_order_id: str, venue_order_id: str | None) -> HttpRequest: ...

    @abstractmethod
    def cancel(self, venue_order_id: str) -> HttpRequest: ...

    @abstractmethod
    def listing(self, cursor: str | None) -> HttpRequest:
        """One page of the working orders."""

    @abstractmethod
    def read_placement(self, reply: HttpReply) -> Answer: ...

    @abstractmethod
    def read_lookup(self, reply: HttpReply) -> Answer: ...

    @abstractmethod
    def read_cancel(self, reply: HttpReply) -> Answer: ...

    @abstractmethod
    def read_listing(self, reply: HttpReply) -> Answer: ...

    @abstractmethod
    def read_push(self, message: bytes) -> Sequence[Report]: ...


def _check_url(url: str, allow_remote: bool) -> None:
    # The messages leave the URL out: a wrong one may hold a password.
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.port != 0
    except (ValueError, AttributeError):
        valid = False
    if not valid or not parts.hostname or not url.isprintable() or set(url) & set("@\\?# "):
        raise ConfigurationError("url: must be a scheme, host and port: http://127.0.0.1:8400")
    if parts.path not in ("", "/"):
        raise ConfigurationError("url: must have no path")
    if _is_loopback(parts.hostname):
        return
    if allow_remote is not True:
        raise ConfigurationError("url: is not loopback; pass allow_remote=True to trade there")
    if parts.scheme != "https":
        raise ConfigurationError("url: a remote venue needs https")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
