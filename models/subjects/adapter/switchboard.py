"""Serves a bot's real connections, one step at a time, on the world's clock."""

import math
import socket
from dataclasses import dataclass, field
from http import HTTPStatus

import h11
from msgspec.structs import replace

from orderproof import mockex
from orderproof.fault_injection import Life
from orderproof.mockex.server import MAX_BODY_BYTES
from orderproof.models.history import Call, Origin
from orderproof.models.world.driver import Driver

LATENCY_SECONDS = 1 / 128  # exact in binary, so that times add up without rounding
SILENCE_SECONDS = 60  # after which a call that gets no reply is cut, as a proxy would cut it
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(eq=False)
class _Line:
    """One connection. It carries one call, so that each call shows where it was made."""

    socket: socket.socket
    origin: Origin | None
    http: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))
    head: h11.Request | None = None
    body: bytes = b""
    call: Call | None = None
    reply: mockex.Response | None = None
    due_at: float = math.inf
    unsent: bytes = b""


class Switchboard:
    def __init__(self, driver: Driver, listener: socket.socket) -> None:
        self._driver = driver
        self._listener = listener
        self._lines: list[_Line] = []
        self.origins: list[Origin] = []  # of the connections that are about to come, in order
        listener.setblocking(False)

    @property
    def next_due_at(self) -> float:
        return min((line.due_at for line in self._lines), default=math.inf)

    def sockets(self) -> list[socket.socket]:
        return [self._listener, *(line.socket for line in self._lines)]

    def serve(self, life: Life) -> bool:
        """Do all that is due. Returns whether the bot has anything new to read."""
        while connection := self._accept():
            self._lines.append(_Line(connection, self.origins.pop(0) if self.origins else None))
        for line in list(self._lines):
            self._read(life, line)
        due = [line for line in self._lines if line.due_at <= self._driver.clock.now or line.unsent]
        for line in due:
            self._answer(line)
        return bool(due)

    def hang_up(self) -> None:
        while connection := self._accept():
            connection.close()
        while self._lines:
            self._lines.pop().socket.close()
        self.origins.clear()

    def _accept(self) -> socket.socket | None:
        try:
            connection, _ = self._listener.accept()
        except BlockingIOError:
            return None
        connection.setblocking(False)
        return connection

    def _read(self, life: Life, line: _Line) -> None:
        while line in self._lines:
            try:
                data = line.socket.recv(65536)
            except BlockingIOError:
                return
            except ConnectionError:
                data = b""
            if not data:  # it stopped waiting
                line.reply, line.unsent = None, b""
                self._answer(line)
            elif line.call is None:
                self._parse(life, line, data)

    def _parse(self, life: Life, line: _Line, data: bytes) -> None:
        line.http.receive_data(data)
        try:
            while not isinstance(event := line.http.next_event(), type):
                if isinstance(event, h11.Request):
                    line.head = event
                elif isinstance(event, h11.Data):
                    line.body = (line.body + event.data)[:MAX_BODY_BYTES]
                else:
                    self._carry(life, line)
                    return
        except h11.RemoteProtocolError:
            self._driver.stage.cannot_judge("the bot did not speak plain HTTP to env.url")
            self._answer(line)

    def _carry(self, life: Life, line: _Line) -> None:
        driver, head = self._driver, line.head
        assert head is not None
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        request = mockex.Request(head.method.decode(), head.target.decode(), headers, line.body)
        origin = line.origin and replace(line.origin, overlapping=len(self._lines) > 1)
        call = driver.depart(life, request, origin)
        line.due_at = driver.clock.now
        if call.connected:
            line.call = call
            line.reply, wait_seconds = driver.wire.carry(call, SILENCE_SECONDS)
            life.cross("reply")
            driver.clock.advance_to(driver.clock.now + LATENCY_SECONDS)
            line.due_at = driver.clock.now + wait_seconds

    def _answer(self, line: _Line) -> None:
        if line.call is not None and line.call.outcome == "pending":
            self._driver.wire.finish(line.call, line.reply, self._driver.clock.now)
            line.unsent = _encode(line.http, line.reply) if line.reply else b""
        line.due_at = math.inf
        try:
            line.unsent = line.unsent[line.socket.send(line.unsent) :]
        except BlockingIOError:
            pass
        except ConnectionError:
            line.unsent = b""
        if not line.unsent:
            self._lines.remove(line)
            line.socket.close()


def _encode(http: h11.Connection, reply: mockex.Response) -> bytes:
    status, headers, body = reply
    fields = [*headers.items(), ("content-length", str(len(body))), ("connection", "close")]
    head = h11.Response(status_code=status, headers=fields, reason=_PHRASES.get(status, ""))
    return http.send(head) + body
