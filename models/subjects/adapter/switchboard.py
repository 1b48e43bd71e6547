"""Serves a bot's real connections, one step at a time, on the world's clock."""

import math
import socket
import ssl
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from orderproof import mockex
from orderproof.fault_injection import Life
from orderproof.mockex import STREAM_FAULTS
from orderproof.mockex.server import Connection, Sockets, open_stream
from orderproof.models.history import Call, Origin
from orderproof.models.world.driver import Driver

LATENCY_SECONDS = 1 / 128  # exact in binary, so that times add up without rounding
SILENCE_SECONDS = 60  # after which a call that gets no reply is cut, as a proxy would cut it


@dataclass
class _Pending:
    call: Call
    reply: mockex.Response | None = None
    due_at: float = math.inf


@cache
def _authority() -> tuple[str, ssl.SSLContext]:
    from orderproof.fault_injection.box.venue_names import Authority  # slow to import

    authority = Authority()
    return authority.pem.decode(), authority.server_context()


class Switchboard:
    """A connection carries one call, so that each call shows where it was made."""

    def __init__(self, driver: Driver, listener: socket.socket, for_tls: socket.socket) -> None:
        self._driver = driver
        self._sockets = Sockets(self)
        self._sockets.listen(listener)
        self._for_tls, self._has_tls = for_tls, False
        self._life: Life | None = None
        self._origins: dict[Connection, Origin | None] = {}
        self._pending: dict[Connection, _Pending] = {}
        self.origins: list[Origin] = []  # of the connections that are about to come, in order
        # A bot stands still between its methods, so it would hear a delayed event far too late.
        driver.stage.dialect.lines.event_seconds = 0

    @property
    def next_due_at(self) -> float:
        return min((each.due_at for each in self._pending.values()), default=math.inf)

    def answer_to_real_names(self) -> str:
        """Returns the certificate that the bot must trust."""
        certificate, context = _authority()
        if not self._has_tls:
            self._has_tls = True
            self._sockets.listen(self._for_tls, context)
            self._driver.stage.dialect.credentials = None  # such a bot may have its own key, too
        return certificate

    def serve(self, life: Life) -> bool:
        """Do all that is due. Returns whether the bot has anything new to read."""
        self._life = life
        may_have_shaken_hands = self._sockets.receive() and self._has_tls
        for connection, pending in list(self._pending.items()):
            if pending.due_at <= self._driver.clock.now:
                del self._pending[connection]
                reply = pending.reply
                self._driver.wire.finish_at(pending.call, reply, self._driver.clock.now)
                connection.respond(
                    reply and (reply[0], reply[1] | {"connection": "close"}, reply[2])
                )
        return self._sockets.flush() or may_have_shaken_hands

    def flush(self) -> None:
        """Send the events that came while the bot stood still."""
        self._sockets.flush()

    def hang_up(self) -> None:
        self._pending.clear()
        self._sockets.hang_up()
        self.origins.clear()

    def close(self) -> None:
        self._sockets.close()

    def call(self, request: mockex.Request, connection: Connection) -> None:
        driver, life, origin = self._driver, self._life, self._origin_of(connection)
        assert life is not None
        overlapping = sum(each.line is None for each in self._sockets.open.values()) > 1
        call = driver.depart(life, request, origin and replace(origin, overlapping=overlapping))
        if not call.connected:
            connection.respond(None)
            return
        pending = self._pending[connection] = _Pending(call)
        pending.reply, wait_seconds = driver.wire.carry(call, SILENCE_SECONDS)
        life.cross("reply")
        driver.clock.advance_to(driver.clock.now + LATENCY_SECONDS)
        pending.due_at = driver.clock.now + wait_seconds

    def open_stream(self, request: mockex.Request, connection: Connection) -> None:
        open_stream(self._driver.stage.dialect, request, connection, pings=False)
        if connection.line is not None:
            self._driver.stage.tally.possible.update(f"stream_{each}" for each in STREAM_FAULTS)

    def gone(self, connection: Connection) -> None:
        self._origin_of(connection)
        del self._origins[connection]
        if connection.is_malformed:
            self._driver.stage.cannot_judge("the bot did not speak plain HTTP to env.url")
        if pending := self._pending.pop(connection, None):  # it stopped waiting
            self._driver.wire.finish_at(pending.call, None, self._driver.clock.now)

    def _origin_of(self, connection: Connection) -> Origin | None:
        for each in (*self._sockets.open.values(), connection):
            if each not in self._origins:
                self._origins[each] = self.origins.pop(0) if self.origins else None
        return self._origins[connection]
