"""The gateway's runner, one round at a time. Its calls are judged like any other caller's."""

from typing import Any

from orderproof.fault_injection import Life
from orderproof.gateway.operations.runner import Runner
from orderproof.models.steps import Tend
from orderproof.models.subjects.gateway.process import GatewayProcess


class RunnerRounds:
    """Stands between the runner of one life and its gateway."""

    def __init__(self, process: GatewayProcess, life: Life) -> None:
        self._process = process
        self.life = life
        self._runner = Runner(self, _ReadOnlyClock(process), process.hear)
        self._step: Tend | None = None
        self._is_busy = False

    def run_round(self, step: Tend | None) -> None:
        if self._is_busy:  # the runner is one thread, and it is paused
            return
        self._step, self._is_busy = step, True
        try:
            self._runner.run_round()
        except Exception as error:
            self._process.raised("the runner", error)
        self._is_busy = False

    def status(self) -> Any:
        return self._act("status")

    def poll(self) -> Any:
        return self._act("poll")

    def reconcile(self) -> Any:
        return self._act("reconcile")

    def _act(self, method: str) -> Any:
        process = self._process
        action = process.act(method, self._step, lambda: process.host.invoke(method))
        if not self.life.alive:  # it was killed inside SQLite, and has met no boundary since
            process.scheduler.yield_control()
        if method != "status":  # the next action is judged by what this one has changed
            process.observe(within_a_step=True)
        if action.error is not None:
            raise action.error
        return action.result


class _ReadOnlyClock:
    def __init__(self, process: GatewayProcess) -> None:
        self.monotonic = process.clock.monotonic
        self.time = process.clock.time

    def sleep(self, seconds: float) -> None:
        raise RuntimeError("a round must not sleep, or the runner could not be stopped")
