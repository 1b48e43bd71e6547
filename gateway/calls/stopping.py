"""Lets the runner's thread end soon after `close()`: it sleeps no more, and makes no new call."""

import threading
import time
from contextvars import ContextVar

from orderproof.gateway.values.errors import GatewayClosed

signal: ContextVar[threading.Event | None] = ContextVar("signal", default=None)


def is_asked() -> bool:
    stop = signal.get()
    return stop is not None and stop.is_set()


def sleep(seconds: float) -> None:
    if (stop := signal.get()) is None:
        time.sleep(seconds)
    elif stop.wait(seconds):
        raise GatewayClosed("the gateway is closed")
