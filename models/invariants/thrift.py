"""The gateway makes no call from which it could learn nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.models.faults import KINDS
from orderproof.models.gate import LATE_POLL_SECONDS
from orderproof.models.history import Answered, Call, Returned
from orderproof.models.invariants.registry import holds
from orderproof.models.ledger import LATE_WATCH_SECONDS

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("no-needless-calls", on=Call, about=("status",))
def no_needless_calls(world: World, call: Call) -> None:
    record, action = call.request, call.action
    if record is None or record.distorted or record.inherited:
        return
    name, earlier = f"request {record.id!r}", action.calls
    if action.kind == "replace":
        return
    if any(
        each.request is record and each.outcome != "found" for each in action.calls_to("cancel")
    ):
        return
    assert action.kind == "submit" or not any(
        other.kind == "submit"
        and other.request is record
        and other.calls
        and not record.told_of
        and other.calls[-1].outcome == "pending"
        and other.calls[-1].operation.kind == "place"
        for other in world.gate.running
    ), f"{name} was looked up by a {action.kind} while it was being sent"
    listing_failed = action.listed_in_a_circle or any(
        each.outcome != "found" for each in action.calls_to("listing")
    )
    assert listing_failed or not any(
        report.client_id == record.client_id for each in earlier for report in each.reports
    ), f"{name} was looked up by a {action.kind} that had just been told of it"
    if not action.informed or action.disturbed or len(world.gate.running) > 1:
        return
    assert not record.known_final or (record.stored and record.stored.recheck), (
        f"{name} was looked up after a read had shown that it ended"
    )
    if record.stored is not None and record.stored.state == "NOT_PLACED" and not record.told_of:
        assert record.exposures or record.shaken, f"{name} was looked up, though it never left"
        if record.misses:
            since = call.at - record.last_miss_handed_over
            assert action.kind != "poll" or since >= LATE_POLL_SECONDS - 0.001, (
                f"{name} is settled, and was polled again after only {since:g} s"
            )
            assert not record.watch_is_over, (
                f"{name} is still being looked for, over a day after it was settled"
            )


@holds("no-needless-calls", on=Returned, about=("poll",))
def a_poll_with_nothing_to_learn_makes_no_call(world: World, returned: Returned) -> None:
    action = returned.action
    calls = [call for call in action.calls if call.operation.kind != "info"]
    if calls and action.calm and action.informed and not world.ledger.orphan_was_shown:
        assert any(
            record.resolved or record.stored.needs_reading or record.stored.trades_due_at
            for record in world.requests.values()
            if record.stored
        ), "every order was final, with all its trades, and a poll still made a call"


@holds("no-needless-calls", on=Call, about=("cancel",))
def an_accepted_cancel_is_not_sent_straight_again(world: World, call: Call) -> None:
    record, action = call.request, call.action
    if record is None or record.inherited or record.distorted or action.disturbed:
        return
    last = action.calls[-1] if action.calls else None
    assert not (last and last.request is record and last.outcome == "accepted"), (
        f"the cancel of request {record.id!r} was accepted, and sent again with no read between"
    )


@holds("no-needless-calls", on=Call, about=("status", "cancel"))
def a_disputed_order_is_left_to_rest(world: World, call: Call) -> None:
    record, action = call.request, call.action
    if record is None or not record.is_contradicted or action.kind != "poll" or action.calls:
        return
    shown = record.contradiction
    if shown is None or action.disturbed or not action.alone:
        return
    if record.cancel_asked or world.gate.switch_was_seen_on:  # a new wish wakes it
        return
    assert call.at >= shown.at + LATE_POLL_SECONDS - 0.001, (
        f"request {record.id!r} is disputed, and was polled again after {call.at - shown.at:g} s"
    )
    is_gone = shown.at > record.contradicted_since + LATE_WATCH_SECONDS + 0.001
    assert not (is_gone and record.stored and record.stored.dispute == "missing"), (
        f"request {record.id!r} is still being looked for, over a day after it went missing"
    )


@holds("no-needless-calls", on=Answered)
def timestamps_follow_the_venues_clock(world: World, answered: Answered) -> None:
    call = answered.call
    if call.outcome == "expired" and call.action.alone and not call.action.disturbed:
        assert (
            not world.ledger.knows_the_time or KINDS[call.fault.name].route.request == "delayed"
        ), "a call was refused for its timestamp, though the venue had shown its time"
