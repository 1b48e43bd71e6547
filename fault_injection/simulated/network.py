"""What a network, and the proxies on it, can do to one HTTP call."""

from collections.abc import Callable
from functools import cache
from typing import Literal, Protocol

from msgspec import Struct

Reply = tuple[int, dict[str, str], bytes]
Spoiler = Callable[[Reply], Reply]

_NOTHING: Reply = (200, {}, b"")
_DEPTH = 100_000


class Route(Struct, frozen=True):
    """The way that one call goes."""

    request: Literal["arrives", "unreachable", "outage", "dropped", "delayed"] = "arrives"
    reply: Literal["arrives", "slow", "reset", "timeout"] = "arrives"
    spoil: Spoiler | None = None  # what the caller gets in place of the server's reply


@cache
def proxy_error(status: int) -> Spoiler:
    page = f"<html><body><h1>{status}</h1></body></html>".encode()
    return lambda reply: (status, {"content-type": "text/html"}, page)


def garble(reply: Reply) -> Reply:
    return 200, reply[1], b"\xff\xfe" + reply[2][::-1]


def cut_off(reply: Reply) -> Reply:
    return 200, reply[1], reply[2][: len(reply[2]) // 2]


def nest_too_deep(reply: Reply) -> Reply:
    return 200, reply[1], b'{"detail":' + b"[" * _DEPTH + b"]" * _DEPTH + b"}"


class Timer(Protocol):
    @property
    def now(self) -> float: ...

    def call_at(self, moment: float, callback: Callable[[], object]) -> None: ...


class Network:
    def __init__(self, clock: Timer) -> None:
        self._clock = clock
        self.outage_until = 0.0

    def connects(self, route: Route, seconds: float) -> bool:
        if route.request == "outage":
            self.outage_until = max(self.outage_until, self._clock.now + seconds)
        return route.request != "unreachable" and self._clock.now >= self.outage_until

    def carry(
        self, route: Route, seconds: float, timeout_seconds: float, serve: Callable[[], Reply]
    ) -> tuple[Reply | None, float]:
        """Take a request to `serve`. Returns the reply, if any, and how long the caller waits."""
        reply = _NOTHING
        if route.request == "arrives":
            reply = serve()
        elif route.request == "delayed":
            self._clock.call_at(self._clock.now + seconds, serve)
        if route.reply == "reset":
            return None, 0.0
        wait_seconds = seconds if route.reply == "slow" else 0.0
        if route.reply == "timeout" or wait_seconds >= timeout_seconds:
            return None, timeout_seconds
        return (route.spoil(reply) if route.spoil else reply), wait_seconds
