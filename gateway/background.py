"""The thread behind `Gateway.start`."""

import threading
from contextlib import suppress

from orderproof.gateway.errors import GatewayClosed
from orderproof.gateway.policy import check_seconds
from orderproof.gateway.runner import Runner


class RunnerThread(threading.Thread):
    """A daemon, since the journal needs no farewell and a program must be able to end."""

    def __init__(self, runner: Runner, interval_seconds: float) -> None:
        check_seconds("interval_seconds", interval_seconds)
        super().__init__(name="orderproof-runner", daemon=True)
        self._runner = runner
        self._interval_seconds = interval_seconds
        self.stopping = threading.Event()

    def begin(self) -> None:
        try:
            self._runner.run_round()  # now, or a submit would race it and be blocked for ever
        finally:
            self.start()

    def run(self) -> None:
        while not self.stopping.wait(self._interval_seconds):
            try:
                self._runner.run_round()
            except GatewayClosed:
                return
            except BaseException as error:  # such as sys.exit() in a callback
                with suppress(BaseException):  # the alert is logged before any callback runs
                    self._runner.failed(error)

    def stop(self) -> None:
        """Waits for the call under way, unless this is the runner itself, inside a callback."""
        self.stopping.set()
        if self.is_alive() and self is not threading.current_thread():
            self.join()
