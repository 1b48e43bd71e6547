"""The two threads behind `Gateway.start`, so that a slow callback holds up no poll or cancel.

They are daemons, since the journal needs no farewell and a program must be able to end.
"""

import threading
from contextlib import suppress

from orderproof.gateway.calls import stopping
from orderproof.gateway.operations.runner import Runner
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.errors import GatewayClosed
from orderproof.gateway.values.policy import check_seconds


class Background:
    def __init__(self, runner: Runner, log: Log, interval_seconds: float) -> None:
        check_seconds("interval_seconds", interval_seconds)
        self._runner = runner
        self._log = log
        self._interval_seconds = interval_seconds
        self._stop = threading.Event()
        self._has_news = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, name="orderproof-runner", daemon=True),
            threading.Thread(target=self._deliver, name="orderproof-callbacks", daemon=True),
        ]

    def begin(self) -> None:
        try:
            self._runner.run_round()  # now, or a submit would race it and be blocked for ever
        finally:
            if not self._stop.is_set():  # by a callback of that round
                self._log.wake_courier = self._has_news.set
                for thread in self._threads:
                    thread.start()

    def stop(self, patience_seconds: float) -> None:
        """The wait has an end, since a signal handler may be holding what the threads need."""
        self._stop.set()
        for thread in self._threads:
            self._has_news.set()
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(patience_seconds)
            self._log.wake_courier = None  # the runner has had its last word

    def _run(self) -> None:
        stopping.signal.set(self._stop)
        with suppress(GatewayClosed):
            while not self._stop.wait(self._interval_seconds):
                self._runner.run_round()

    def _deliver(self) -> None:
        while self._log.wake_courier or self._log.callbacks.waiting:
            self._has_news.clear()
            self._log.callbacks.deliver(self._log.raise_alert, survives=BaseException)
            if self._log.wake_courier and not self._log.callbacks.waiting:
                self._has_news.wait()
