"""The gateway's runner, one round at a time. Its calls are judged like any other caller's."""

from typing import TYPE_CHECKING, Any

from orderproof import gateway
from orderproof.fault_injection import Life
from orderproof.gateway.runner import Runner
from orderproof.models.history import Tended
from orderproof.models.steps import Tend

if TYPE_CHECKING:
    from orderproof.models.world import World


class Tender:
    """Stands between the runner of one life and its gateway."""

    def __init__(self, world: "World", life: Life) -> None:
        self._world = world
        self.life = life
        self._runner = Runner(self, _ReadOnlyClock(world), self._alerted)
        self._step: Tend | None = None
        self._round: Tended | None = None  # the one under way
        self._reconciled_at = world.now
        self._was_failing = False

    def run_round(self, step: Tend | None) -> None:
        if self._round is not None:  # the runner is one thread, and it is paused
            return
        self._step = step
        tended = self._round = Tended(self._world.now, self._reconciled_at, self._was_failing)
        try:
            self._runner.run_round()
        except Exception as error:
            tended.escaped = error
        self._round = None
        self._was_failing = any(action.error for action in tended.actions)
        self._world.emit(tended, keep=False)

    def status(self) -> Any:
        return self._act("status")

    def poll(self) -> Any:
        return self._act("poll")

    def reconcile(self) -> Any:
        self._reconciled_at = self._world.now
        return self._act("reconcile")

    def _act(self, method: str) -> Any:
        process = self._world.process
        action = process.act(method, self._step, lambda: process.host.invoke(method))
        if not self.life.alive:  # it was killed inside SQLite, and has met no boundary since
            self._world.scheduler.yield_control()
        assert self._round is not None
        self._round.actions.append(action)
        if action.error is not None:
            raise action.error
        return action.result

    def _alerted(self, alert: gateway.Alert) -> None:
        assert self._round is not None
        self._round.alerts.append(alert)
        self._world.gateway.hear(alert)


class _ReadOnlyClock:
    def __init__(self, world: "World") -> None:
        self.monotonic = world.clock.monotonic
        self.time = world.clock.time

    def sleep(self, seconds: float) -> None:
        raise RuntimeError("a round must not sleep, or the runner could not be stopped")
