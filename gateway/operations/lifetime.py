"""Counts the operations under way, so that the folder is never freed beneath a send."""

from collections.abc import Callable
from contextlib import ExitStack

from orderproof.gateway.ports import Lock
from orderproof.gateway.values.errors import GatewayClosed


class Lifetime:
    """Enter it for the length of each operation."""

    def __init__(self, lock: Lock, after_each: Callable[[], None]) -> None:
        self._lock = lock
        self._after_each = after_each
        self._resources = ExitStack()
        self._under_way = 0
        self._closed = False

    def own(self, resources: ExitStack) -> None:
        self._resources = resources

    def check_open(self) -> None:
        if self._closed:
            raise GatewayClosed("the gateway is closed")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._free_if_done()

    def __enter__(self) -> None:
        with self._lock:
            self.check_open()
            self._under_way += 1

    def __exit__(self, *exc_info: object) -> None:
        with self._lock:
            self._under_way -= 1
            self._free_if_done()
        self._after_each()

    def _free_if_done(self) -> None:
        if self._closed and not self._under_way:
            self._resources.close()
