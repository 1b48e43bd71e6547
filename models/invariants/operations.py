"""What running unattended rests on: the status, the callbacks, the runner, and a person's word."""

from __future__ import annotations

from decimal import Decimal
from functools import reduce
from itertools import zip_longest
from typing import TYPE_CHECKING

from orderproof import gateway
from orderproof.mockex.orders import EXACT
from orderproof.models.history import (
    Action,
    Alerted,
    Believed,
    Healed,
    Heard,
    Resolved,
    Returned,
    Tended,
)
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import ZERO, rounding
from orderproof.models.ledger import LATE_WATCH_SECONDS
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
    elif not is_shut and waited < ROUTINE_SECONDS - margin:
        assert not reconciled, (
            f"the runner put an open gateway at risk with a reconciliation after {waited:g} s"
        )


@holds("resolutions-hold", on=Returned, about=("reconcile",))
def what_cannot_be_read_can_be_settled_and_nothing_else(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.informed:
        return
    all_read = all(call.outcome in ("found", "missing") for call in action.calls)
    for record in world.requests.values():
        if record.stored is None or record.distorted or record.inherited or not record.placements:
            continue
        reads = [call for call in action.calls if call.request is record]
        is_unread = [call.outcome for call in reads] == ["unclear"] and not any(
            report.client_id == record.client_id for call in action.calls for report in call.reports
        )
        if is_unread and reads[0].operation.kind == "status":
            assert world.gateway.peek("order", record.id).unreadable, (
                f"request {record.id!r} cannot be read, and nobody could settle it"
            )
        elif action.result.clean and all_read and record.lacks_trades:
            assert not world.gateway.peek("order", record.id).unreadable, (
                f"request {record.id!r} was read, and is listed as unreadable"
            )


@holds("resolutions-hold", on=Returned, about=("reconcile",))
def an_ended_order_whose_trades_cannot_be_read_can_be_settled(
    world: World, returned: Returned
) -> None:
    action = returned.action
    failed = [
        call.request
        for call in action.calls
        if call.operation.kind == "trades" and call.outcome == "unclear"
    ]
    for record in world.requests.values() if failed and action.calm else ():
        # A read for no request in particular is the listing of every order's trades.
        if (record in failed or None in failed) and not record.distorted and not record.inherited:
            order = world.gateway.peek("order", record.id)
            if order and not order.needs_reading and _traded(order) < order.filled:
                assert order.unreadable, (
                    f"request {record.id!r} has unreadable trades, and nobody could settle it"
                )


@holds("resolutions-hold", on=Healed)
def a_total_that_a_person_got_wrong_is_still_found(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        if not record.stored or not record.stored.resolution or not record.orders:
            continue
        order, is_long_ago = record.orders[0], world.now > record.resolved_at + LATE_WATCH_SECONDS
        if not (order.hidden or order.renamed_to or record.day_has_ended or is_long_ago):
            assert record.stored.filled == order.filled, (
                f"request {record.id!r} was settled with {record.stored.filled} filled, "
                f"and any read would show {order.filled}"
            )


@holds("resolutions-hold", on=Resolved)
def a_resolution_is_taken_or_refused_for_cause(world: World, resolved: Resolved) -> None:
    action, status, record = resolved.action, resolved.status, resolved.request
    assert action is not None and status is not None
    if action.kind == "resolve" and resolved.is_right is not None:
        assert (action.error is None) == resolved.is_right, (
            f"a right resolution was refused: {action.error}"
            if resolved.is_right
            else "a resolution was taken that goes against what the gateway knows"
        )
    elif resolved.is_right is False:
        alerts = [
            each.alert.kind for each in world.history[action.index :] if type(each) is Alerted
        ]
        assert "command_refused" in alerts, "a wrong command was not refused with an alert"
    if not resolved.is_right:
        return
    if resolved.what == "lift_cooldown":
        assert not status.cooldown_seconds, "the cooldown was lifted, and still binds"
    elif resolved.what == "accept":
        assert all(each.client_order_id != resolved.orphan for each in status.orphans), (
            "an orphan was accepted, and still closes the gateway"
        )
        booked = world.gateway.peek("order", resolved.orphan or "")
        known = world.ledger.known_orphan_fills.get(resolved.orphan or "", 0)
        assert (
            booked and booked.filled >= known and (booked.state != "OPEN" or not booked.filled)
        ), f"an orphan with {known} filled was accepted, and is not booked as such"
    elif record is not None and record.stored is not None and not record.stored.late:
        assert not record.stored.in_doubt, f"request {record.id!r} was settled, and is in doubt"
        is_whole = record.stored.filled >= record.stored.quantity
        assert (
            record.stored.reason != "resolved" or (record.stored.state == "FILLED") == is_whole
        ), f"request {record.id!r} is {record.stored.state} with {record.stored.filled} filled"
        truth = record.orders[0].filled if record.orders else 0
        assert record.stored.filled == truth, (
            f"request {record.id!r} was settled with {truth} filled, and has {record.stored.filled}"
        )


@holds("resolutions-hold", on=Believed, about=("news",))
def no_known_fill_goes_uncounted(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is not None and stored.resolution is not None:
        traded = _traded(stored)
        assert stored.filled == traded, (
            f"request {record.id!r} was settled with {stored.filled} filled, and trades of {traded}"
        )
        assert stored.filled >= record.known_disputed_filled, (
            f"request {record.id!r} was settled with {stored.filled} filled, though the venue "
            f"had shown {record.known_disputed_filled}"
        )


def _traded(order: gateway.Order) -> Decimal:
    return reduce(EXACT.add, (trade.quantity for trade in order.trades), ZERO)
