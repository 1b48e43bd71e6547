"""The gateway's stream in a simulated run: its socket, and the turns that its thread gets."""

from typing import Any

from wsproto import ConnectionType, WSConnection, events

from orderproof import mockex
from orderproof.fault_injection import Life
from orderproof.models import steps
from orderproof.models.history import Heard
from orderproof.models.subjects.gateway.process import GatewayProcess
from orderproof.models.world.driver import Driver

_MOST_TURNS = 2000  # of one step, beyond which the thread is spinning


def listen(process: GatewayProcess, step: steps.Listen) -> None:
    def work() -> None:
        listener: Any = getattr(process.host, "listener", None)
        is_busy = any(action.kind == "listen" for action in process.running)
        if listener is not None and not is_busy and not process.stage.is_elsewhere:
            process.act("listen", step, lambda: take_turns(listener))

    def take_turns(listener: Any) -> None:
        until = process.clock.now + step.seconds
        for _ in range(_MOST_TURNS):
            if process.clock.now >= until:
                return
            listener.listen(min(step.seconds, 4))
        process.scheduler.abandon("the stream's thread spins")

    process.run(step, work)


def deliver(driver: Driver, report: mockex.Report) -> None:
    """The caller under way is told this, as by a push."""
    driver.ledger.shown(report)
    driver.stage.emit(Heard(driver.clock.now, driver.action(), report))


class Socket:
    """Speaks WebSocket in memory, one message at a time, to the mock's side of the stream."""

    def __init__(self, driver: Driver, life: Life) -> None:
        self._driver = driver
        self._life = life
        self._protocol = WSConnection(ConnectionType.SERVER)
        self._inbox = mockex.Inbox()
        self._waiting = b""
        self._line: Any = None

    def send(self, data: bytes) -> None:
        dialect = self._driver.stage.dialect
        self._protocol.receive_data(data)
        for event in self._protocol.events() if self._life.alive else ():
            if isinstance(event, events.Request):
                headers = {name.decode(): value.decode() for name, value in event.extra_headers}
                stream = dialect.stream_at(mockex.Request("GET", event.target, headers, b""))
                if stream is None:
                    raise ConnectionResetError
                self._waiting += self._protocol.send(events.AcceptConnection())
                self._line = dialect.lines.connect(stream, self._inbox)
            elif isinstance(event, events.TextMessage) and self._line.is_open:
                self._line.stream.received(event.data.encode())
            elif isinstance(event, events.Ping) and self._line.is_open:
                self._waiting += self._protocol.send(event.response())

    def receive(self, timeout_seconds: float) -> bytes | None:
        driver, inbox = self._driver, self._inbox
        if not (self._waiting or inbox.messages) and inbox.is_open:
            driver.sleep(self._life, timeout_seconds)
        if not self._waiting and inbox.messages and self._life.alive:
            message = inbox.messages.pop(0)
            if message.report is not None:
                deliver(driver, message.report)
            return self._protocol.send(events.BytesMessage(message.data))
        data, self._waiting = self._waiting, b""
        return data or (None if inbox.is_open else b"")

    def interrupt(self) -> None:
        self.close()

    def close(self) -> None:
        if self._line is not None:
            self._line.close(politely=False)
