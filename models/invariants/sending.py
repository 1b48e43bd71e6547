"""When the gateway may send, and what must be on disk before it does."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from orderproof import gateway
from orderproof.models.history import MAY_BE_RESENT, Believed, Call, Returned
from orderproof.models.invariants.registry import holds
from orderproof.models.market import as_sent, terms_of

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("idempotent-submit", on=Call, about=("place",))
def a_repeat_sends_nothing(world: World, call: Call) -> None:
    record, action = call.request, call.action
    if action.kind == "submit" and record is not None:
        by_this_submit = sum(earlier.operation.kind == "place" for earlier in action.calls)
        assert not action.was_stored and record.placements == by_this_submit, (
            f"request {record.id!r} already had an outcome, and its repeat was sent"
        )
        assert call.operation.client_id not in world.ledger.adopted, (
            f"the order of request {record.id!r} had been adopted, and it was sent again"
        )


@holds("idempotent-submit", on=Returned, about=("submit",))
def a_repeat_is_told_from_a_conflict(world: World, returned: Returned) -> None:
    action = returned.action
    record = action.request
    if record is None:
        return
    if record.inherited and world.ledger.adopts:  # of an adopted order, only its terms are known
        assert not isinstance(action.error, gateway.RequestConflict) or (
            world.ledger.was_contradicted
            or any(each != action.terms for each in record.offered)
            or any(
                order.terms != as_sent(world.dialect, record.offered[0]) for order in record.orders
            )
        ), f"a faithful repeat of request {record.id!r} was refused as a conflict"
    elif isinstance(action.error, gateway.RequestConflict):
        assert len(record.offered) > 1 and action.terms != record.terms, (
            f"a faithful repeat of request {record.id!r} was refused as a conflict"
        )
    elif action.error is None:
        assert isinstance(action.result, gateway.Order), f"submit returned {action.result!r}"
        assert terms_of(action.result) == action.terms == (record.terms or action.terms), (
            f"request {record.id!r} is to {record.terms or terms_of(action.result)}, "
            f"and submitting it as {action.terms} raised nothing"
        )


@holds("idempotent-submit", on=Believed)
def outcomes_are_stored(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is None:
        assert not record.returned, f"request {record.id!r} had an outcome, and is now forgotten"
    elif not (record.inherited and world.ledger.adopts):
        assert terms_of(stored) == record.terms, (
            f"request {record.id!r} was to {record.terms}, and is stored as {terms_of(stored)}"
        )


@holds("journal-before-send", on=Believed)
def journal_before_send(world: World, believed: Believed) -> None:
    record = believed.request
    journaled = believed.stored.sends if believed.stored else 0
    assert journaled >= record.placements, (
        f"the journal knows of {journaled} sends of request {record.id!r}, "
        f"but {record.placements} left"
    )
    assert not journaled or believed.stored is None or believed.stored.state != "BLOCKED", (
        f"request {record.id!r} was blocked, and the journal counts a send of it"
    )


@holds("journal-before-send", on=Returned, about=("submit",))
def no_send_is_begun_once_the_order_is_found(world: World, returned: Returned) -> None:
    action, record = returned.action, returned.action.request
    if record is not None and action.calm and action.admitted and record.told_match:
        assert action.result.sends == record.placements, (
            f"request {record.id!r} was found after {record.placements} sends, "
            f"and the journal counts {action.result.sends}"
        )


@holds("journal-before-send", on=Believed)
def a_restart_could_find_the_order(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    for order in record.orders if stored and stored.venue_order_id is None else ():
        assert order.renamed_to in (None, order.client_id) or record.distorted, (
            f"a cancel renamed the order of request {record.id!r} before its ID was journaled"
        )


@holds("log-is-complete", on=Call, about=("place",))
def log_is_complete(world: World, call: Call) -> None:
    record = call.request
    if record is not None:
        assert record.logged_sends > record.placements, (
            f"request {record.id!r} was sent with no line in the log that would survive a kill"
        )
    numbers = [0, *world.gateway.logged_openings]
    assert all(earlier < later for earlier, later in pairwise(numbers)), (
        f"the log numbers its openings {numbers[1:]}, so its lines cannot be told apart by life"
    )


@holds("resolutions-hold", on=Call, about=("place",))
def a_resolution_is_handled_once(world: World, call: Call) -> None:
    logged = world.gateway.logged_resolutions
    assert len(set(logged)) == len(logged), f"the log has two resolutions with one ID: {logged}"


@holds("safe-resend", on=Call, about=("place",))
def safe_resend(world: World, call: Call) -> None:
    record, action, config = call.request, call.action, world.config
    if record is None:
        return
    name = f"request {record.id!r}"
    assert action.kind == "submit", f"{name} was sent by {action.kind}, long after it was decided"
    assert action.checkpoint_at <= action.at + config.deadline_seconds, (
        f"{name} was sent past its deadline of {config.deadline_seconds} s"
    )
    assert record.withdrawn_index is None or record.withdrawn_index > action.checkpoint_index, (
        f"{name} was sent after it had been found or canceled"
    )
    placements = [earlier for earlier in action.calls if earlier.operation.kind == "place"]
    if not placements:
        return
    last = placements[-1]
    assert call.operation.client_id == last.operation.client_id, f"{name} was resent under a new ID"
    assert len(placements) < config.max_sends, f"{name} was sent over {config.max_sends} times"
    if last.outcome in MAY_BE_RESENT:
        assert call.at > last.ended_at, f"{name} was resent without any backoff"
        return
    assert last.outcome == "unclear", f"{name} was resent after the answer '{last.outcome}'"
    assert world.subject.venue == "reference", (
        f"{name} may have been placed, and was resent to a venue that can take an ID twice"
    )
    reads = [read.outcome for read in action.calls if read.index > last.index]
    assert "found" not in reads, f"{name} was resent after a lookup had found it"
    assert reads.count("missing") >= 2, (
        f"{name} may have been placed, and was resent after {reads.count('missing')} misses of "
        "the two that it takes"
    )


@holds("safe-resend", on=Believed)
def failure_needs_proof(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is None or not record.exposures:
        return
    name = f"request {record.id!r}"
    if stored.state == "NOT_PLACED":
        assert record.known_since is None, f"{name} is NOT_PLACED, though the venue acknowledged it"
        assert record.may_be_settled, (
            f"{name} may have been placed, and became NOT_PLACED without two misses, "
            "the last begun after its settle time"
        )
    elif stored.state == "REJECTED":
        assert record.told_ended, (
            f"{name} is REJECTED, though an unclear send may have placed it and no report says so"
        )
