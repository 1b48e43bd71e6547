"""Keeps a gateway up to date with nobody watching. It is a caller like any other."""

from collections.abc import Callable
from typing import Protocol

from orderproof.gateway.callbacks import Alert, failure_alert
from orderproof.gateway.cooldown import longer
from orderproof.gateway.errors import GatewayClosed
from orderproof.gateway.ports import Clock
from orderproof.gateway.reconciliation import Reconciliation
from orderproof.gateway.status import Status

# Only a reconciliation finds every orphan, and reads the instruments' rules again.
ROUTINE_SECONDS = 300


class Tended(Protocol):
    def status(self) -> Status: ...

    def poll(self) -> bool: ...

    def reconcile(self) -> Reconciliation: ...


class Runner:
    def __init__(self, gateway: Tended, clock: Clock, alert: Callable[[Alert], None]) -> None:
        self._gateway = gateway
        self._clock = clock
        self._alert = alert
        self._reconciled_at = clock.monotonic()  # or tried to
        self._backoff_seconds = 0.0
        self._last_failure: str | None = None

    def run_round(self) -> None:
        try:
            self._poll_or_reconcile()
            self._last_failure = None
        except GatewayClosed:
            raise
        except Exception as error:
            self.failed(error)

    def failed(self, error: BaseException) -> None:
        """A failure that lasts is one alert, and not one a round."""
        alert = failure_alert("runner_failed", "a round of the runner", error)
        if alert.message != self._last_failure:
            self._last_failure = alert.message
            self._alert(alert)

    def _poll_or_reconcile(self) -> None:
        status, now = self._gateway.status(), self._clock.monotonic()
        due_at = self._reconciled_at + self._backoff_seconds
        if "not_reconciled" not in status.closed_because:
            due_at, self._backoff_seconds = self._reconciled_at + ROUTINE_SECONDS, 0.0
        # Polls settle doubt, and until they have, a reconciliation could only be unclean.
        could_be_clean = "unresolved_orders" not in status.closed_because
        if now >= due_at and could_be_clean and not status.cooldown_seconds:
            self._reconciled_at, self._backoff_seconds = now, longer(self._backoff_seconds)
            self._gateway.reconcile()
        else:
            self._gateway.poll()
