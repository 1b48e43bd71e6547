"""A gateway that gave up at once would break no rule of safety. These say that it does its job.

They judge only calm actions, which ran alone, unpaused and on a sound disk, and they leave the
lengths of its waits to the gateway.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from orderproof.models.history import MAY_BE_RESENT, Returned
from orderproof.models.invariants.registry import holds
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
    placements = action.calls_to("place")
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
            and not action.calls_to("cancel")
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
    for call in action.calls_to("cancel"):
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


@holds("keeps-trying", on=Returned, about=("reconcile",))
def rules_are_read_again_when_old_or_closed(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm or not action.result.clean:
        return
    asked = {call.http.target for call in action.calls_to("info") if call.http}
    for url, (earliest, latest) in world.ledger.rules_read.items():
        is_closed = world.stage.symbol("untradable") in url
        assert url in asked or not (
            is_closed or action.at >= latest + RULES_SECONDS + latest % 1
        ), f"a reconciliation did not read {url} again, though it was old or closed"
        assert url not in asked or is_closed or world.now >= earliest + RULES_SECONDS - 0.001, (
            f"a reconciliation read {url} again within the hour"
        )
