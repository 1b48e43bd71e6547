"""Keeps a gateway up to date with nobody watching. It is a caller like any other."""

from collections.abc import Callable
from typing import Protocol

from orderproof.gateway.calls.cooldown import MAX_BACKOFF_SECONDS, longer
from orderproof.gateway.operations.status import Status
from orderproof.gateway.orders.reconciliation import Reconciliation
from orderproof.gateway.ports import Clock
from orderproof.gateway.store.callbacks import Alert, failure_alert
from orderproof.gateway.values.errors import GatewayClosed

# Only a reconciliation finds every orphan, and reads the instruments' rules again.
ROUTINE_SECONDS = 300
STALLED_SECONDS = 60  # two settle times, since doubt that is on its way out takes one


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
        self._backoff_seconds: float | None = None  # while the gateway is not reconciled
        self._last_failure: str | None = None
        self._stalled_since: float | None = None
        self._has_said_so = False

    def run_round(self) -> None:
        """Trouble that lasts is one alert, and not one a round."""
        try:
            self._note(self._poll_or_reconcile())
            self._last_failure = None
        except GatewayClosed:
            raise
        except Exception as error:
            alert = failure_alert("runner_failed", "a round of the runner", error)
            if alert.message != self._last_failure:
                self._last_failure = alert.message
                self._alert(alert)

    def _poll_or_reconcile(self) -> list[str]:
        """Returns what is wrong."""
        status = self._gateway.status()
        if not self._is_due(status):
            could_read = self._gateway.poll()
            status = self._gateway.status()
            if not self._is_due(status):  # the poll may have settled the last doubt
                return _troubles(status, could_read)
        self._reconciled_at = self._clock.monotonic()
        self._backoff_seconds = longer(self._backoff_seconds or 0.0)
        self._gateway.reconcile()
        return _troubles(self._gateway.status(), could_read=True)  # or it is closed

    def _is_due(self, status: Status) -> bool:
        wait_seconds = self._backoff_seconds
        if "not_reconciled" not in status.closed_because:
            wait_seconds, self._backoff_seconds = ROUTINE_SECONDS, None
            if status.reconciliation_due or "unauthorized" in status.closed_because:
                wait_seconds = MAX_BACKOFF_SECONDS
        # Polls settle doubt, and until they have, a reconciliation could only be unclean.
        is_in_doubt = "unresolved_orders" in status.closed_because
        is_in_doubt &= not (status.orphans and status.protections)  # only it books their fills
        if is_in_doubt or status.cooldown_seconds:
            return False
        return wait_seconds is None or self._clock.monotonic() >= self._reconciled_at + wait_seconds

    def _note(self, troubles: list[str]) -> None:
        now = self._clock.monotonic()
        if not troubles:
            self._stalled_since, self._has_said_so = None, False
        elif self._stalled_since is None:
            self._stalled_since = now
        elif now >= self._stalled_since + STALLED_SECONDS and not self._has_said_so:
            self._has_said_so = True
            self._alert(Alert("stalled", f"for a minute now: {'; '.join(troubles[:5])}"))


def _troubles(status: Status, could_read: bool) -> list[str]:
    reasons = dict(status.closed_because)
    for told in ("max_daily_loss", "position_disputed", "internal_error"):  # by their own alerts
        reasons.pop(told, None)
    unwanted = [order for order in status.working if order.cancel_wanted or not order.reduce_only]
    if reasons.pop("kill_switch", None) and unwanted:
        return ["the kill switch is on, and orders still work"]
    if status.flattening:
        return ["the positions are not yet closed"]
    is_barred = reasons.keys() & {"wrong_account", "unauthorized", "firewall"}
    if is_barred or status.orphans or any(order.dispute for order in status.doubtful):
        return []  # which have had their own alert
    sentences = [sentence for why in reasons.values() for sentence in why]
    return sentences if could_read else ["reads are failing", *sentences]
