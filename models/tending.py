"""The gateway's runner, one round at a time. Its calls are judged like any other caller's."""

from typing import TYPE_CHECKING, Any

from orderproof import gateway
from orderproof.fault_injection import Life
from orderproof.gateway.operations.runner import Runner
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
        self._error: Exception | None = None
        self._troubled_since: float | None = None
        self._has_said_so = False
        self._has_stayed_shut = False

    def run_round(self, step: Tend | None) -> None:
        if self._round is not None:  # the runner is one thread, and it is paused
            return
        self._step = step
        tended = self._round = Tended(
            self._world.now,
            self._reconciled_at,
            self._error,
            self._troubled_since,
            self._has_said_so,
            self._has_stayed_shut,
        )
        try:
            self._runner.run_round()
        except Exception as error:
            tended.escaped = error
        self._round = None
        self._error = tended.actions[-1].error if tended.actions else None
        if tended.escaped is None and self._error is None:
            self._note_trouble(tended)
        self._world.emit(tended, keep=False)

    def _note_trouble(self, tended: Tended) -> None:
        """What a person would want to hear of, if it lasted."""
        status = [each for each in tended.actions if each.kind == "status"][-1].result
        reads = [each for each in tended.actions if each.kind != "status"]
        is_amiss = bool(reads and reads[-1].result is False) or bool(
            status.closed_because.keys() - {"kill_switch"}
        )
        was_alerted = status.orphans or any(order.dispute for order in status.doubtful)
        tended.is_troubled = bool(
            (is_amiss and not was_alerted)
            or ("kill_switch" in status.closed_because and status.working)
        )
        if not tended.is_troubled:
            self._troubled_since, self._has_said_so = None, False
        elif self._troubled_since is None:
            self._troubled_since = self._world.now
        self._has_said_so |= bool(tended.alerts)

    def status(self) -> Any:
        status = self._act("status")
        self._has_stayed_shut &= "not_reconciled" in status.closed_because
        return status

    def poll(self) -> Any:
        return self._act("poll")

    def reconcile(self) -> Any:
        self._reconciled_at, self._has_stayed_shut = self._world.now, True
        return self._act("reconcile")

    def _act(self, method: str) -> Any:
        process = self._world.process
        action = process.act(method, self._step, lambda: process.host.invoke(method))
        if not self.life.alive:  # it was killed inside SQLite, and has met no boundary since
            self._world.scheduler.yield_control()
        if method != "status":  # the next action is judged by what this one has changed
            self._world.gateway.observe(within_a_step=True)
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
