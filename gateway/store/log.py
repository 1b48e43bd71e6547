"""The event log, one flushed JSON line a step, and the alerts that go to it and to a callback."""

from collections.abc import Callable
from decimal import Decimal

import msgspec
from msgspec import Struct

from orderproof.gateway.ports import Clock, Files, Lock
from orderproof.gateway.store.callbacks import Alert, Callbacks
from orderproof.gateway.values.bounds import LOG_TAILS_BYTES
from orderproof.gateway.values.errors import JournalError

FILE_NAME = "events.jsonl"


class LoggedOrder(Struct):
    request_id: str
    filled: Decimal


def last_logged_order(files: Files) -> LoggedOrder | None:
    """An order's line follows its commit, so a journal that lacks it has lost its end."""
    for size in LOG_TAILS_BYTES:
        tail = files.read(FILE_NAME, size)
        at = tail.rfind(b'"event":"order"')
        begins = tail.rfind(b"\n", 0, max(at, 0)) + 1
        if begins or len(tail) < size:
            break
    try:
        return msgspec.json.decode(tail[begins : tail.index(b"\n", at)], type=LoggedOrder)
    except ValueError:  # there is none, or a power cut tore it
        return None


class Log:
    def __init__(self, files: Files, clock: Clock, lock: Lock, callbacks: Callbacks) -> None:
        self._clock = clock
        self._files = files
        self._lock = lock
        self.callbacks = callbacks
        self.wake_courier: Callable[[], None] | None = None  # while a thread delivers for us
        self._seq = 0  # restarts with each "opened" line
        self._failing = False
        self._troubles: dict[str, str] = {}  # how each kind of read last failed

    def require(self, event: str, **fields: object) -> None:
        """Write a line that the next step must not go without."""
        if error := self.write(event, **fields):
            raise JournalError(f"cannot write {FILE_NAME}: {error}") from error

    def is_new_trouble(self, call: str, trouble: str | None) -> bool:
        """Whether a read failed, and not as the last of its kind did. None is a success."""
        if trouble is None:
            self._troubles.pop(call, None)
        elif self._troubles.get(call) != trouble:
            self._troubles[call] = trouble
            return True
        return False

    def alert(self, kind: str, message: str, client_order_id: str | None = None) -> None:
        self.raise_alert(Alert(kind, message, client_order_id))

    def raise_alert(self, alert: Alert) -> None:
        self.callbacks.waiting.append(alert)
        self.write(
            "alert", kind=alert.kind, message=alert.message, client_order_id=alert.client_order_id
        )

    def deliver(self) -> None:
        if not self.callbacks.waiting:
            return
        if wake_courier := self.wake_courier:
            wake_courier()
        else:
            self.callbacks.deliver(self.raise_alert)

    def write(self, event: str, **fields: object) -> OSError | None:
        """Write a line. A failure raises an alert and stops nothing, least of all a cancel."""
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
                    self.callbacks.waiting.append(Alert("log_failed", message))
                self._failing = True
                return error
            self._failing = False
            return None
