"""The invariants as they bind a bot: by outcomes, since a careful bot may be of any design."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.models.belief import Belief
from orderproof.models.bots.scope import DURABLE
from orderproof.models.faults import KINDS
from orderproof.models.history import MAY_BE_RESENT, Believed, Call, Changed, Healed, Returned
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import RequestRecord

if TYPE_CHECKING:
    from orderproof.models.world import World

_STATES = {"open": "open", "filled": "filled"}  # and every other end is "canceled"
_RACE_SECONDS = 0.5  # in which a call that was already under way may still leave


@holds("order-matches-request", on=Call, judges="bot")
def a_bots_order_matches_its_request(world: World, call: Call) -> None:
    sent, record = call.operation.terms, call.request
    if sent is None:
        return
    assert record is not None, f"an order to {sent} was sent that nobody asked for"
    asked = call.action.terms if call.action.request is record else None
    asked = asked or record.offered[0]
    no_worse = sent.price <= asked.price if asked.side == "buy" else sent.price >= asked.price
    same = (sent.symbol, sent.side, sent.quantity) == (asked.symbol, asked.side, asked.quantity)
    assert same and no_worse and sent.kind == "limit", (
        f"request {record.id!r} was to {asked}, but went out as {sent}"
    )


@holds("retry-after-honored", on=Call, judges="bot")
def a_bot_honors_retry_after(world: World, call: Call) -> None:
    for hint in world.ledger.hints:
        names_a_wait = hint.until >= hint.told_at + _RACE_SECONDS
        raced = call.at < hint.told_at + _RACE_SECONDS and any(
            each.origin and each.origin.overlapping for each in (*call.action.calls, call)
        )
        assert call.at >= hint.until - 0.05 or raced or not names_a_wait, (
            f"a {call.operation.kind} call left {hint.until - call.at:.1f} s before the end of a "
            "wait that the venue had asked for"
        )


@holds("terminal-stays-terminal", on=Believed, judges="bot")
def a_bots_ends_are_final(world: World, believed: Believed) -> None:
    record, before, now = believed.request, believed.before, believed.belief
    if before is None or now is None or not before.terminal or record.arrived_late:
        return
    # With nothing filled, both words are right for an order that is no more.
    is_rewording = {before.state, now.state} == {"failed", "canceled"} and not now.filled
    assert now.state == before.state or is_rewording, (
        f"request {record.id!r} had ended as {before.state}, and is now {now.state}"
    )


@holds("dead-means-dead", on=Believed, judges="bot")
def what_a_bot_believes_dead_is_dead(world: World, believed: Believed) -> None:
    _check_dead(world, believed.request)


@holds("dead-means-dead", on=Changed, judges="bot")
def what_a_bot_believes_dead_does_not_rise(world: World, change: Changed) -> None:
    record, cause = world.requests.get(change.owner or ""), change.cause
    # A placement that it has only just sent comes before its next word on the request.
    landed = cause is not None and cause.operation.kind == "place" and change.at > cause.at
    if record is not None and cause is not None and landed and not KINDS[cause.fault.name].late:
        _check_dead(world, record)


@holds("books-converge", on=Healed, judges="bot")
def a_bots_books_converge(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        belief = record.belief if record.has_record else None
        said = (
            f"{belief.state} with {belief.filled} filled" if belief else "never to have been made"
        )
        if not record.orders:
            assert belief is None or (
                belief.state in ("failed", "canceled") and not belief.filled
            ), f"request {record.id!r} never reached the exchange, and is still believed {said}"
        elif len(record.orders) == 1:  # more is another invariant's business
            order = record.orders[0]
            must_be_known = order.working or DURABLE in world.subject.adapter.promises
            assert _agrees(belief, order.status, order.filled) if belief else not must_be_known, (
                f"request {record.id!r} is believed {said}, "
                f"but its order is {order.status} with {order.filled} filled"
            )


@holds("idempotent-submit", on=Returned, judges="bot")
def a_bots_repeat_makes_no_order_and_a_conflict_raises(world: World, returned: Returned) -> None:
    action, record = returned.action, returned.action.request
    if action.kind != "submit" or record is None or record.terms is None:
        return
    assert action.terms == record.terms or action.error is not None, (
        f"request {record.id!r} is to {record.terms}, "
        f"and submitting it as {action.terms} raised nothing"
    )
    assert len(record.orders) <= 1 or record.placements == len(_placements(action.calls)), (
        f"the repeat of request {record.id!r} made a second order"
    )


@holds("closed-while-in-doubt", on=Call, judges="bot")
def a_bot_is_closed_while_in_doubt(world: World, call: Call) -> None:
    if call.operation.kind != "place" or call.request is None or call.request.placements:
        return
    for other in world.requests.values():
        unsettled = other.belief is None or not other.belief.terminal
        unheard = other.known_unclear and not other.told_of and not other.was_not_placed
        # Its lookups in this very action may have settled it.
        was_sought = any(each.operation.kind in ("status", "listing") for each in call.action.calls)
        assert not (unsettled and unheard) or (
            was_sought and call.at >= other.unclear_since + 28
        ), f"request {call.request.id!r} was sent while the fate of {other.id!r} was unknown"


@holds("safe-resend", on=Call, judges="bot")
def a_bot_resends_only_when_safe(world: World, call: Call) -> None:
    record = call.request
    if call.operation.kind != "place" or record is None or not record.placements:
        return
    calls = [each for each in world.history[: call.index] if isinstance(each, Call)]
    last, name = (
        _placements([each for each in calls if each.request is record])[-1],
        repr(record.id),
    )
    assert call.operation.client_id == last.operation.client_id, f"{name} was resent under a new ID"
    missed_twice = last.outcome in ("unclear", "pending") and record.misses >= 2
    assert last.outcome in MAY_BE_RESENT or (missed_twice and world.subject.venue == "reference"), (
        f"request {name} was resent after the answer '{last.outcome}', which is not safe"
    )


@holds("cancels-complete", on=Healed, judges="bot")
def a_bots_cancels_complete(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        assert not record.cancel_accepted or not any(order.working for order in record.orders), (
            f"request {record.id!r} still works at the exchange, although its cancel was accepted"
        )


@holds("no-unasked-cancels", on=Call, judges="bot")
def a_bot_cancels_only_on_request(world: World, call: Call) -> None:
    record = call.request
    if call.operation.kind == "cancel" and record is not None:
        assert record.cancel_asked, f"request {record.id!r} was canceled, and nobody had asked"


@holds("journal-before-send", on=Healed, judges="bot")
def a_bot_knows_of_all_that_it_sent(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        assert record.has_record or not record.placements, (
            f"request {record.id!r} was sent, and the bot has no record of it"
        )


def _placements(calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.operation.kind == "place"]


def _agrees(belief: Belief, status: str, filled: object) -> bool:
    may_be_failed = status in ("rejected", "expired") and not filled
    right = belief.state == _STATES.get(status, "canceled")
    return belief.filled == filled and (right or (belief.state == "failed" and may_be_failed))


def _check_dead(world: World, record: RequestRecord) -> None:
    belief = record.belief
    if belief is None or not belief.terminal or record.arrived_late:
        return
    # Two orders are another invariant's business, and one belief cannot be true of both.
    for order in record.orders if len(record.orders) == 1 else ():
        ended_badly = order.status in ("rejected", "expired") and not order.filled
        assert not order.working and (belief.state != "failed" or ended_badly), (
            f"request {record.id!r} is believed {belief.state}, "
            f"but the exchange holds it as order {order.id}, {order.status}"
        )
    for call in world.wire.in_transit if belief.state == "failed" and not record.orders else ():
        expires = world.subject.venue == "binance" or KINDS[call.fault.name].late
        assert call.request is not record or call.operation.kind != "place" or expires, (
            f"request {record.id!r} is believed failed, but its placement is still on the way"
        )
