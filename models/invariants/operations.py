"""What running unattended rests on: the status, the callbacks and the runner."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING

from orderproof import gateway
from orderproof.models.history import (
    Action,
    Believed,
    Heard,
    Returned,
    Tended,
)
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import rounding
from orderproof.models.wire import LONGEST_BACKOFF_SECONDS

if TYPE_CHECKING:
    from orderproof.models.world import World

ROUTINE_SECONDS = 300
STALLED_SECONDS = 60


@holds("status-is-true", on=Returned, about=("status",))
def the_status_says_why_it_is_closed(world: World, returned: Returned) -> None:
    action, gate = returned.action, world.gate
    if not action.calm:
        return
    status: gateway.Status = action.result
    records = world.requests.values()
    must_and_may = {
        "kill_switch": (gate.switch_on_since is not None, gate.switch_may_have_stopped(action)),
        "not_reconciled": (gate.reconciled is False, gate.reconciled is not True),
        "cooldown": (status.cooldown_seconds > 0,) * 2,
        "unresolved_orders": (
            bool(gate.troubles()),
            world.ledger.orphan_was_shown or any(each.may_be_in_doubt for each in records),
        ),
    }
    for reason, (must, may) in must_and_may.items():
        said = reason in status.closed_because
        assert said or not must, f"the status leaves out that it is closed as {reason}"
        assert may or not said, f"the status says that it is closed as {reason}, for no cause"
    for reason in status.closed_because.keys() - must_and_may.keys():
        raise AssertionError(f"the status says that it is closed as {reason}, for no cause")
    assert status.open == (not status.closed_because), "the status contradicts itself"


@holds("status-is-true", on=Returned, about=("status",))
def the_status_agrees_with_the_books(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    status: gateway.Status = action.result
    working = {order.request_id for order in status.working}
    doubtful = {order.request_id for order in status.doubtful}
    for record in world.requests.values():
        if (stored := record.stored) and record.belief:
            in_doubt = stored.state == "UNKNOWN" or stored.dispute or stored.unreadable
            truth = bool(in_doubt), record.belief.state == "open" and not in_doubt
            assert (stored.request_id in doubtful, stored.request_id in working) == truth, (
                f"request {record.id!r} is {stored.state}, and the status lists it otherwise"
            )
    main = world.stage.symbol("main")
    assert status.positions.get(main, 0) == world.gateway.peek("position", main), (
        f"the status gives another position in {main} than position() does"
    )
    traded = {order.terms.symbol for order in world.exchange.orders if order.filled}
    assert (
        status.positions.keys() <= traded | ({main} if world.limits.start else set())
        or world.ledger.was_contradicted
        or any(record.resolved for record in world.requests.values())
    ), f"the status gives positions in {sorted(status.positions)}, and not all have been traded"
    ends_at = world.now + status.cooldown_seconds
    for hint in world.ledger.hints:
        assert not hint.absorbed or ends_at >= hint.until - 0.001, "the status hides a cooldown"
    assert ends_at <= max(world.now, world.ledger.may_wait_until) + 0.001, (
        f"the status gives a cooldown of {status.cooldown_seconds:g} s, which nobody asked for"
    )


@holds("changes-are-announced", on=Believed)
def every_change_reaches_the_callback(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if record.is_listened_to and stored and not record.inherited and not world.gate.running:
        assert record.heard == (stored.state, stored.filled), (
            f"request {record.id!r} is {stored.state} with {stored.filled} filled, and on_order "
            + (
                f"last said {record.heard[0]} with {record.heard[1]}"
                if record.heard
                else "is silent"
            )
        )


@holds("changes-are-announced", on=Heard)
def no_change_is_announced_twice(world: World, heard: Heard) -> None:
    record, order = heard.request, heard.order
    # With the journal failing, an order can change and change back between two writes.
    if record.is_listened_to and not world.gateway.journal_is_behind:
        assert record.heard != (order.state, order.filled), (
            f"on_order said twice that request {record.id!r} is {order.state}"
        )


@holds("errors-are-heard", on=Returned)
def a_failed_callback_raises_an_alert(world: World, returned: Returned) -> None:
    assert not world.gateway.unheard_failures or not returned.action.calm, (
        "on_order raised an error, and no alert said so"
    )


@holds("errors-are-heard", on=Returned, about=("poll", "reconcile"))
def commands_that_cannot_be_looked_for_raise_an_alert(world: World, returned: Returned) -> None:
    action = returned.action
    if action.could_not_list_files and action.alone and not action.disturbed:
        assert ("command_failed", None) in world.ledger.alerted, (
            "the folder could not be searched for an operator's commands, and no alert said so"
        )


@holds("errors-are-heard", on=Tended)
def the_runner_outlives_an_error_and_alerts(world: World, tended: Tended) -> None:
    assert tended.escaped is None, f"{tended.escaped!r} ended the runner"
    failed = any(action.error for action in tended.actions)
    assert tended.alerts or tended.earlier_error or not failed, (
        "a round of the runner failed, and no alert said so"
    )
    for alert in tended.alerts:
        assert alert.kind == "stalled" or failed, f"a false alarm was raised: {alert.message}"
        assert not failed or repr(alert.error) != repr(tended.earlier_error), (
            "a failure of the runner that lasts raises an alert in every round"
        )


@holds("errors-are-heard", on=Tended)
def trouble_that_lasts_a_minute_is_one_alert(world: World, tended: Tended) -> None:
    if tended.is_troubled is None:
        return
    since = tended.troubled_since
    seconds = world.now - since if tended.is_troubled and since is not None else 0
    if abs(seconds - STALLED_SECONDS) >= rounding(world.now, seconds):
        is_due = seconds >= STALLED_SECONDS and not tended.has_said_so
        assert tended.alerts or not is_due, f"{seconds:g} s of trouble raised no alert"
        assert is_due or not tended.alerts, f"a false alarm was raised: {tended.alerts[0].message}"


@holds("runner-keeps-up", on=Tended)
def the_runner_polls_or_reconciles_as_is_due(world: World, tended: Tended) -> None:
    if tended.is_troubled is None or not all(action.calm for action in tended.actions):
        return
    kinds = [action.kind for action in tended.actions]
    assert "poll" in kinds or "reconcile" in kinds, "a round of the runner read nothing"
    for asked, then in zip_longest(tended.actions, kinds[1:]):
        if asked.kind == "reconcile":
            return
        if asked.kind == "status":
            _check_due(asked, asked.at - tended.last_reconciled_at, then == "reconcile")


@holds("runner-keeps-up", on=Tended)
def the_runner_backs_off_after_an_unclean_reconciliation(world: World, tended: Tended) -> None:
    for action in tended.actions if tended.has_stayed_shut else ():
        if action.kind == "status" and not (action.calm and _is_shut(action.result)):
            return
        if action.kind == "reconcile":
            assert action.at > tended.last_reconciled_at, (
                "the runner's reconciliation was unclean, and it made another without a wait"
            )


def _is_shut(status: gateway.Status) -> bool:
    return "not_reconciled" in status.closed_because


def _check_due(asked: Action, waited: float, reconciled: bool) -> None:
    status, margin = asked.result, rounding(asked.at, waited)
    is_shut = _is_shut(status)
    if "unresolved_orders" in status.closed_because or status.cooldown_seconds:
        assert not reconciled, "the runner reconciled when that could not be clean"
    elif waited >= (LONGEST_BACKOFF_SECONDS if is_shut else ROUTINE_SECONDS) + margin:
        assert reconciled, f"the runner has not reconciled for {waited:g} s"
