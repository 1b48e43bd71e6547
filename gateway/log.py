"""The event log, one flushed JSON line a step, and the alerts that go to it and to a callback."""

import logging
from collections import deque
from collections.abc import Callable

import msgspec
from msgspec import Struct

from orderproof.gateway.errors import JournalError
from orderproof.gateway.ports import Lock, Ports

FILE_NAME = "events.jsonl"

_logger = logging.getLogger("orderproof.gateway")


class Alert(Struct, frozen=True):
    """Something that a person should look at."""

    kind: str
    message: str
    client_order_id: str | None = None


class Log:
    def __init__(self, ports: Ports, lock: Lock, on_alert: Callable[[Alert], object] | None):
        self._clock = ports.clock
        self._files = ports.files
        self._lock = lock
        self._on_alert = on_alert or (lambda alert: _logger.warning("%s", alert.message))
        self._seq = 0  # restarts with each "opened" line
        self._failing = False
        self._undelivered: deque[Alert] = deque()

    def require(self, event: str, **fields: object) -> None:
        """Write a line that the next step must not go without."""
        if error := self._append(event, fields):
            raise JournalError(f"cannot write {FILE_NAME}: {error}") from error

    def write(self, event: str, **fields: object) -> None:
        """Write a line. A failure raises an alert and stops nothing, least of all a cancel."""
        self._append(event, fields)

    def alert(self, kind: str, message: str, client_order_id: str | None = None) -> None:
        self._undelivered.append(Alert(kind, message, client_order_id))
        self.write("alert", kind=kind, message=message, client_order_id=client_order_id)

    def deliver_alerts(self) -> None:
        """Call without the lock, so that the callback may use the gateway."""
        while self._undelivered:
            try:
                alert = self._undelivered.popleft()
            except IndexError:  # another thread took the last one
                return
            try:
                self._on_alert(alert)
            except Exception:
                _logger.exception("the alert callback failed on: %s", alert.message)

    def _append(self, event: str, fields: dict[str, object]) -> OSError | None:
        with self._lock:
            self._seq += 1
            record = {"ts": self._clock.time(), "seq": self._seq, "event": event, **fields}
            # A failed write may have left half a line behind.
            start = b"\n" if self._failing else b""
            try:
                self._files.append(FILE_NAME, start + msgspec.json.encode(record) + b"\n")
            except OSError as error:
                if not self._failing:
                    message = f"cannot write {FILE_NAME}: {error}"
                    self._undelivered.append(Alert("log_failed", message))
                self._failing = True
                return error
            self._failing = False
            return None
