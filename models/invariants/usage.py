"""What the gateway raises, and what it refuses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof import gateway
from orderproof.models.history import Misused, Returned
from orderproof.models.invariants.registry import holds
from orderproof.models.steps import Push

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("valid-requests-only", on=Misused)
def valid_requests_only(world: World, misused: Misused) -> None:
    if misused.expected is not gateway.FolderInUse:
        _check_refused(misused)
        named = getattr(misused.error, "field", None)
        assert named == misused.field, f"{misused.what} was refused, but the error names {named!r}"


@holds("valid-requests-only", on=Returned, about=("receive",))
def a_message_that_is_no_report_changes_nothing(world: World, returned: Returned) -> None:
    action, step = returned.action, returned.action.step
    if not isinstance(step, Push) or step.form not in ("garbled", "oversized"):
        return
    record = world.requests.get(step.name)
    if record is not None and action.calm and action.informed:
        assert world.gateway.peek("order", record.id) == record.stored, (
            f"a pushed message was {step.form}, and it changed request {record.id!r}"
        )


@holds("one-writer", on=Misused)
def one_writer(world: World, misused: Misused) -> None:
    if misused.expected is gateway.FolderInUse:
        _check_refused(misused)


@holds("no-surprise-exceptions", on=Returned)
def no_surprise_exceptions(world: World, returned: Returned) -> None:
    action = returned.action
    error = action.error
    if error is None or action.kind == "misuse":  # which `valid-requests-only` judges
        return
    if isinstance(error, gateway.JournalError):
        documented = bool(action.failed_at)
    elif isinstance(error, gateway.CannotResolve):
        documented = action.kind == "resolve"
    elif isinstance(error, gateway.UnknownRequest):
        documented = action.kind in ("cancel", "replace") and not action.was_stored
    elif action.kind == "replace":
        attempts = [
            (each.id, terms)
            for each in world.requests.values()
            if each.replaces is action.request
            # The order of an attempt from before a lost journal may have been adopted.
            for terms in (*each.offered, *(order.terms for order in each.orders if each.inherited))
        ]
        # A repeat is no conflict, unless it raced its twin to a different remainder.
        rivals = len(attempts if action.disturbed else set(attempts)) > 1
        documented = isinstance(error, gateway.RequestConflict) and rivals
    else:
        documented = action.kind == "submit" and isinstance(error, gateway.RequestConflict)
    assert documented, f"{action.kind} raised {type(error).__name__}: {error}"


def _check_refused(misused: Misused) -> None:
    assert misused.error is not None, f"{misused.what} was accepted"
    assert isinstance(misused.error, misused.expected), (
        f"{misused.what} raised {type(misused.error).__name__}, not {misused.expected.__name__}"
    )
