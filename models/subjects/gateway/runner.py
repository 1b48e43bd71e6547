"""The gateway's runner, one round at a time. Its calls are judged like any other caller's."""

from typing import Any

from orderproof import gateway
from orderproof.fault_injection import Life
from orderproof.gateway.operations.runner import Runner
from orderproof.models.history import Action, Tended
from orderproof.models.steps import Tend
from orderproof.models.subjects.gateway.process import GatewayProcess


class RunnerRounds:
    """Stands between the runner of one life and its gateway."""

    def __init__(self, process: GatewayProcess, life: Life) -> None:
        self._process = process
        self.life = life
        self._runner = Runner(self, _ReadOnlyClock(process), self._alerted)
        self._step: Tend | None = None
        self._actions: list[Action] | None = None  # of the round under way
        self._alerts: list[gateway.Alert] = []  # since the last round that went well
        self._reconciled_at = process.clock.now
        self._failing_since: float | None = None

    def run_round(self, step: Tend | None) -> None:
        if self._actions is not None:  # the runner is one thread, and it is paused
            return
        actions: list[Action] = []
        self._step, self._actions, escaped = step, actions, None
        try:
            self._runner.run_round()
        except Exception as error:
            escaped = error
        self._actions, now = None, self._process.clock.now
        reads = [each.result for each in actions if each.kind != "status"]
        if reads and (reads[-1] is False or (reads[-1] and not getattr(reads[-1], "clean", True))):
            self._failing_since = now if self._failing_since is None else self._failing_since
        elif not any(each.error for each in actions):
            self._failing_since = None
        since = None if any(each.error for each in actions) else self._failing_since
        tended = Tended(now, actions, self._alerts, escaped, self._reconciled_at, since)
        self._process.stage.emit(tended, keep=False)
        if not any(each.error for each in actions) and actions[-1].result.open and since is None:
            self._alerts = []

    def status(self) -> Any:
        return self._act("status")

    def poll(self) -> Any:
        return self._act("poll")

    def reconcile(self) -> Any:
        self._reconciled_at = self._process.clock.now
        return self._act("reconcile")

    def _act(self, method: str) -> Any:
        process = self._process
        action = process.act(method, self._step, lambda: process.host.invoke(method))
        if not self.life.alive:  # it was killed inside SQLite, and has met no boundary since
            process.scheduler.yield_control()
        if method != "status":  # the next action is judged by what this one has changed
            process.observe(within_a_step=True)
        assert self._actions is not None
        self._actions.append(action)
        if action.error is not None:
            raise action.error
        return action.result

    def _alerted(self, alert: gateway.Alert) -> None:
        self._alerts.append(alert)
        self._process.hear(alert)


class _ReadOnlyClock:
    def __init__(self, process: GatewayProcess) -> None:
        self.monotonic = process.clock.monotonic
        self.time = process.clock.time

    def sleep(self, seconds: float) -> None:
        raise RuntimeError("a round must not sleep, or the runner could not be stopped")
