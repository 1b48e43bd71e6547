"""Sends a webhook bot its signals, as an alert service does: again, until one is answered.

No program can act on a signal that it never gets. So none is given up while a fault lasts, and
those that have piled up arrive in their order.
"""

import socket
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

import h11

from orderproof.fault_injection import VirtualClock
from orderproof.models.cases import SIGNAL, Trouble
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Signaled
from orderproof.models.subjects.program.program import Signals
from orderproof.models.subjects.program.venue import BoxedVenue

FIRST_AT_SECONDS = 20
_RETRY_SECONDS, _TRIES = 5, 36
_CATCH_UP_SECONDS = 180  # after a fault's end


class Sender:
    def __init__(
        self,
        signals: Signals,
        venue: BoxedVenue,
        clock: VirtualClock,
        symbol: str,
        kill: Callable[[Trouble], None],
    ) -> None:
        self._signals, self._venue = signals, venue
        self._clock, self._symbol, self._kill = clock, symbol, kill
        self._unanswered: dict[socket.socket, tuple[int, Callable[[], None]]] = {}
        self._piled_up: set[int] = set()
        self._when_answered: Callable[[], None] | None = None
        for value in signals.headers.values():
            venue.wire.secrets.add(value)
        clock.call_at(clock.now + FIRST_AT_SECONDS, partial(self._begin, 1))

    def serve(self) -> bool:
        answered = False
        for connection in list(self._unanswered):
            try:
                reply = connection.recv(65536)
            except BlockingIOError:
                continue
            except OSError:
                reply = b""
            (nth, retry), answered = self._unanswered.pop(connection), True
            self._piled_up.discard(nth)
            self._clock.call_at(self._clock.now + 1, connection.close)
            if not reply:
                retry()
            elif act := self._when_answered:
                self._when_answered = None
                act()
        return answered

    def kill_if_answered(self) -> None:
        """Called as the program opens a file, which it must not save between answer and kill."""
        if self._when_answered:
            self.serve()

    def _begin(self, nth: int) -> None:
        signals, now, dialect = self._signals, self._clock.now, self._venue.dialect
        if now < self._venue.still_until:  # a new one could cover the damage
            self._clock.call_at(self._venue.still_until, partial(self._begin, nth))
            return
        self._clock.call_at(now + signals.every_seconds, partial(self._begin, nth + 1))
        body = signals.bodies[(nth - 1) % len(signals.bodies)]
        moment = f"{datetime.fromtimestamp(int(dialect.clock.now()), UTC):%FT%TZ}"
        values = {
            "id": nth,
            "symbol": self._symbol,
            "price": dialect.exchange.price(self._symbol),
            "time": moment,
        }
        for name, value in values.items():
            body = body.replace(f"{{{name}}}", str(value))
        self._venue.wire.note(Signaled(now, nth, body))
        trouble = self._venue.meet(SIGNAL, nth)
        delays: list[float] = [0]
        if trouble is not None:
            if trouble.signal:
                late = signals.every_seconds + 2
                delays = {"twice": [0.0, 2], "late": [late], "echoed": [0, late]}[trouble.signal]
            self._venue.lasts_until(now + delays[-1])
            if trouble.kill == "after":
                self._when_answered = partial(self._kill, trouble)
            elif trouble.kill:
                self._kill(trouble)
        for delay in delays:
            self._clock.call_at(now + delay, partial(self._send, nth, body, 0))

    def _send(self, nth: int, body: str, tries: int) -> None:
        def retry() -> None:
            self._piled_up.discard(nth)
            is_owed = self._clock.now < self._venue.wire.record.calm_at + _CATCH_UP_SECONDS
            if is_owed or tries + 1 < _TRIES:
                self._piled_up.add(nth)
                again = partial(self._send, nth, body, tries + 1)
                self._clock.call_at(self._clock.now + _RETRY_SECONDS, again)

        if nth > min(self._piled_up, default=nth):
            retry()
            return
        try:
            port = urlsplit(self._signals.url).port or 80
            connection = socket.create_connection(("127.0.0.1", port), 1)
            connection.sendall(self._request(body.encode()))
        except OSError:
            retry()
        else:
            if tries:
                self._venue.wire.note(Signaled(self._clock.now, nth, body, is_again=True))
            connection.setblocking(False)
            self._unanswered[connection] = nth, retry

    def _request(self, body: bytes) -> bytes:
        url, http = urlsplit(self._signals.url), h11.Connection(h11.CLIENT)
        kind = "application/json" if body.lstrip()[:1] in b"{[" else "text/plain"
        headers = {"host": url.netloc, "content-type": kind, "connection": "close"}
        headers |= {name.lower(): value for name, value in self._signals.headers.items()}
        headers["content-length"] = str(len(body))
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        try:
            head = h11.Request(method="POST", target=target, headers=list(headers.items()))
        except (h11.LocalProtocolError, UnicodeError):
            raise CannotJudge(
                "the signals' url or one of their headers is not valid in HTTP"
            ) from None
        return http.send(head) + http.send(h11.Data(body))
