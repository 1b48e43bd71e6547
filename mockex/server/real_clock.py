"""The clock of an exchange that serves in real time."""

import threading
import time
from collections.abc import Callable


class RealClock:
    def __init__(self) -> None:
        self.lock = threading.RLock()

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        def run() -> None:
            self.sleep(seconds)
            with self.lock:
                callback()

        threading.Thread(target=run, daemon=True).start()
