"""A gateway that gave up at once would break no rule of safety. These say that it does its job.

They judge only calm actions, which ran alone, unpaused and on a sound disk, and they leave the
lengths of its waits to the gateway.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from orderproof.models.faults import KINDS
from orderproof.models.gate import LATE_POLL_SECONDS
from orderproof.models.history import MAY_BE_RESENT, Action, Answered, Call, Returned
from orderproof.models.invariants.registry import holds
from orderproof.models.ledger import LATE_WATCH_SECONDS
from orderproof.models.wire import LONGEST_BACKOFF_SECONDS, SHORTEST_BACKOFF_SECONDS

if TYPE_CHECKING:
    from orderproof.models.world import World

LOOKUPS = 5
RULES_SECONDS = 3600
PACING_SECONDS = 1


@holds("keeps-trying", on=Returned, about=("submit",))
def a_submit_uses_its_sends_and_lookups(world: World, returned: Returned) -> None:
    action = returned.action
    record = action.request
    if record is None or not action.calm or not action.admitted:
        return
    if record.told_match or record.distorted or record.inherited or record.cancel_asked:
        return
    if world.gate.switch_may_have_stopped(action) or world.gate.may_have_given_up(action):
        return
    name, deadline = f"request {record.id!r}", action.at + world.config.deadline_seconds
    placements = _calls(action, "place")
    assert placements, f"{name} was admitted and never sent, though nothing stood in the way"
    last, sends_left = placements[-1], len(placements) < world.config.max_sends
    if last.outcome in MAY_BE_RESENT:
        assert not sends_left or last.ended_at + LONGEST_BACKOFF_SECONDS > deadline, (
            f"{name} was given up with sends and time left"
        )
    elif record.exposures:
        lookups = [call for call in action.calls if call.index > last.index]
        misses = [call for call in lookups if call.outcome == "missing"]
        assert len(lookups) >= LOOKUPS or record.may_be_settled, (
            f"{name} was left in doubt after only {len(lookups)} lookups"
        )
        if (
            last.outcome == "unclear"
            and world.subject.venue == "reference"
            and sends_left
            and len(misses) >= 2
        ):
            assert misses[1].ended_at > deadline, f"{name} missed twice, and was not sent again"


@holds("keeps-trying", on=Returned, about=("submit",))
def calls_are_paced(world: World, returned: Returned) -> None:
    action = returned.action
    if len(action.calls) < 2 or not action.calm:
        return
    hinted = world.gate.may_have_cooled_down(action.at)
    backoffs = []
    for first, then in pairwise(action.calls):
        kinds, gap = (first.operation.kind, then.operation.kind), then.at - first.ended_at
        if (
            kinds == ("status", "status")
            and first.outcome != "expired"
            and not _calls(action, "cancel")
        ):
            assert gap > 0, "two lookups followed each other with no wait between them"
        elif kinds == ("place", "status") and not hinted:
            assert gap <= (PACING_SECONDS if world.dialect.rates else 0), (
                f"the first lookup after an unclear send came {gap:g} s late"
            )
        elif kinds == ("place", "place") and not hinted:
            backoffs.append(gap)
        elif kinds == ("place", "place") and first.outcome == "rate_limited":
            longest = max(world.ledger.may_wait_until - first.ended_at, LONGEST_BACKOFF_SECONDS)
            assert gap <= longest, f"a resend waited {gap:g} s, far longer than it was told to"
    for first_wait, next_wait in pairwise(backoffs):
        least = min(first_wait + SHORTEST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS)
        assert next_wait >= least, f"the waits between resends do not grow: {backoffs}"
    assert max(backoffs, default=0) <= LONGEST_BACKOFF_SECONDS, f"it backed off for {backoffs} s"


@holds("keeps-trying", on=Returned)
def what_is_unsure_is_read(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not (action.calls or action.due or action.troubles):
        return
    if world.gate.may_have_given_up(action):
        return
    looked_up = [record for call in action.calls for record in call.sought]
    for call in _calls(action, "cancel"):
        record = call.request
        # An orphan waits for the next poll.
        if (
            record
            and not record.inherited
            and not record.stranded
            and call.outcome not in ("found", "expired")
        ):
            assert any(record in then.sought for then in action.calls if then.index > call.index), (
                f"the cancel of request {record.id!r} showed no end, and it was not then read"
            )
    if action.kind in ("cancel", "halt"):
        for record in world.requests.values():
            if (
                record in action.troubles
                and action.request in (None, record)
                and not record.distorted
            ):
                assert record in looked_up, f"{action.kind} did not look for request {record.id!r}"
    elif action.kind in ("poll", "reconcile"):
        shown = {report.client_id for call in action.calls for report in call.reports}
        for record in action.due:
            assert record in looked_up or record.client_id in shown, (
                f"{action.kind} did not read request {record.id!r}"
            )


@holds("keeps-trying", on=Returned, about=("poll",))
def one_listing_serves_a_poll(world: World, returned: Returned) -> None:
    action = returned.action
    if action.calm and action.calls and not world.gate.switch_may_have_stopped(action):
        working = sum(
            record.belief is not None and record.belief.state == "open" for record in action.due
        )
        first = action.calls[0].operation
        assert working < 2 or first.kind == "listing" or first.whole_book or not action.informed, (
            f"a poll read {working} working orders one by one"
        )


@holds("keeps-trying", on=Returned, about=("reconcile",))
def rules_are_read_again_when_old_or_closed(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.result.clean:
        return
    asked = {call.http.target for call in _calls(action, "info") if call.http}
    for url, (earliest, latest) in world.ledger.rules_read.items():
        is_closed = world.stage.symbol("untradable") in url
        assert url in asked or not (
            is_closed or action.at >= latest + RULES_SECONDS + latest % 1
        ), f"a reconciliation did not read {url} again, though it was old or closed"
        assert url not in asked or is_closed or world.now >= earliest + RULES_SECONDS - 0.001, (
            f"a reconciliation read {url} again within the hour"
        )


@holds("no-needless-calls", on=Call, about=("status",))
def no_needless_calls(world: World, call: Call) -> None:
    record, action = call.request, call.action
    if record is None or record.distorted or record.inherited:
        return
    name, earlier = f"request {record.id!r}", action.calls
    if action.kind == "replace":
        return
    if any(each.request is record and each.outcome != "found" for each in _calls(action, "cancel")):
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
        each.outcome != "found" for each in _calls(action, "listing")
    )
    assert listing_failed or not any(
        report.client_id == record.client_id for each in earlier for report in each.reports
    ), f"{name} was looked up by a {action.kind} that had just been told of it"
    if not action.informed or action.disturbed or len(world.gate.running) > 1:
        return
    assert not record.known_final, f"{name} was looked up after a read had shown that it ended"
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
    if action.calls and action.calm and action.informed and not world.ledger.orphan_was_shown:
        assert any(
            record.resolved or record.stored.needs_reading or record.stored.trades_due_at
            for record in world.requests.values()
            if record.stored
        ), "every order was final, with all its trades, and a poll still made a call"


@holds("no-needless-calls", on=Call, about=("cancel",))
def an_accepted_cancel_is_not_sent_straight_again(world: World, call: Call) -> None:
    record, action = call.request, call.action
    if record is None or record.inherited or record.stranded or action.disturbed:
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


def _calls(action: Action, kind: str) -> list[Call]:
    return [call for call in action.calls if call.operation.kind == kind]
