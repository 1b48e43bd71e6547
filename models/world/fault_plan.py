"""What decides each call's fault."""

from typing import Protocol

from orderproof.models import faults
from orderproof.models.faults import KINDS, Fault
from orderproof.models.history import Action


class FaultPlan(Protocol):
    def fault_for(self, kind: str, now: float, action: Action | None) -> Fault:
        """That of the next call of this kind. A program that drives itself has no actions."""


class Lasting:
    """The faults that go on meeting every call of their kind for a minute."""

    def __init__(self) -> None:
        self._until: dict[str, tuple[float, Fault]] = {}

    def begin(self, kind: str, now: float, fault: Fault) -> Fault:
        if KINDS[fault.name].lasting:
            self._until[kind] = now + faults.LASTING_SECONDS, fault
        return fault

    def still_on(self, kind: str, now: float) -> Fault:
        until, fault = self._until.get(kind, (0.0, faults.ok))
        return fault if now < until else faults.ok


class Scripts:
    """Each step's scripts meet its actions' calls in turn."""

    def __init__(self) -> None:
        self._lasting = Lasting()

    def fault_for(self, kind: str, now: float, action: Action | None) -> Fault:
        if action is not None and (script := getattr(action.step, kind, ())):
            earlier = len(action.scripted_calls(kind))
            if earlier < len(script) and script[earlier].name != "ok":
                return self._lasting.begin(kind, now, script[earlier])
        return self._lasting.still_on(kind, now)


class NoFaults:
    def fault_for(self, kind: str, now: float, action: Action | None) -> Fault:
        return faults.ok
