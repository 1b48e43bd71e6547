"""Hands alerts and order changes to the caller's callbacks: one at a time, and in order."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from msgspec import Struct

from orderproof.gateway.values.errors import GatewayError
from orderproof.gateway.values.order import Order

_logger = logging.getLogger("orderproof.gateway")


class Alert(Struct, frozen=True):
    """Something that a person should look at."""

    kind: str
    message: str
    client_order_id: str | None = None
    error: BaseException | None = None  # of a callback or of the runner


def failure_alert(kind: str, what: str, error: BaseException) -> Alert:
    # The message goes into the log, and only our own errors are known to hold no secret.
    detail = f": {error}" if isinstance(error, GatewayError) else ""
    return Alert(kind, f"{what} raised {type(error).__name__}{detail}", error=error)


def _log_alert(alert: Alert) -> None:
    _logger.warning("%s", alert.message, exc_info=alert.error)


class Callbacks:
    def __init__(
        self,
        on_alert: Callable[[Alert], object] | None,
        on_order: Callable[[Order], object] | None,
    ) -> None:
        self._on_alert = on_alert or _log_alert
        self._on_order = on_order or (lambda order: None)
        self.waiting: deque[Alert | Order] = deque()
        self._turn = threading.Lock()  # never waited for, so it need not be a port

    def deliver(
        self, on_failure: Callable[[Alert], None], survives: type[BaseException] = Exception
    ) -> None:
        """Call without the gateway's lock. Whoever is delivering already takes these along."""
        while self.waiting and self._turn.acquire(blocking=False):
            try:
                failure = (
                    self._deliver_one(self.waiting.popleft(), survives) if self.waiting else None
                )
            finally:
                self._turn.release()
            if failure is not None:
                on_failure(failure)

    def _deliver_one(self, news: Alert | Order, survives: type[BaseException]) -> Alert | None:
        if isinstance(news, Order):
            try:
                self._on_order(news)
            except survives as error:
                what = f"request {news.request_id!r}: on_order"
                return failure_alert("callback_failed", what, error)
        else:
            try:
                self._on_alert(news)
            except survives:
                _logger.exception("the alert callback failed on: %s", news.message)
        return None
