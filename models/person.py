"""An operator, who looks at the venue and then tells the gateway what is so."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.gateway.operations import commands
from orderproof.gateway.values.resolution import resolution_of
from orderproof.models import steps
from orderproof.models.history import Action, Resolved
from orderproof.models.knowledge import ZERO, RequestRecord

if TYPE_CHECKING:
    from orderproof.models.world import World

REASON = "checked at the venue"


def status(world: "World") -> gateway.Status | None:
    """None while the subject cannot be asked."""
    world.process.run(None, lambda: None)
    life = world.process.life
    found: gateway.Status | None = (
        world.gateway.peek("status") if life and not life.locks_held else None
    )
    return found


def settle(world: "World", step: steps.Settle) -> None:
    record, seen = world.requests.get(step.name), status(world)
    if record is None or seen is None or record.stored is None:
        return
    stuck = next((each for each in seen.doubtful if each.request_id == record.id), None)
    if stuck is None and step.total == "true" and _can_be_corrected(world, record):
        settle_truly(world, record.stored, step)
    elif stuck is None:
        _resolve(world, None, Resolved(world.now, "settle", record, False), order=record.id)
    elif step.total == "too_low" and (record.stored.filled or record.known_disputed_filled):
        mistaken = Resolved(world.now, "settle", record, False)
        _resolve(world, step, mistaken, order=record.id, filled=Decimal(0))
    elif step.total == "too_high":
        mistaken = Resolved(world.now, "settle", record, False)
        _resolve(world, step, mistaken, order=record.id, filled=stuck.quantity * 1000 + 1000)
    elif step.total == "too_soon" and stuck.venue_order_id and record.orders[0].working:
        _settle_too_soon(world, record, stuck)
    else:
        settle_truly(world, stuck, step)


def _can_be_corrected(world: "World", record: RequestRecord) -> bool:
    stored = record.stored
    if stored is None or not stored.resolution or stored.final or world.gateway.journal_is_behind:
        return False
    return any(order.filled > stored.filled for order in record.orders)


def _settle_too_soon(world: "World", record: RequestRecord, stuck: gateway.Order) -> None:
    order = record.orders[0]
    world.ledger.person_settles(stuck.client_order_id, order.filled)
    record.is_settled_too_soon = True
    expected = Resolved(world.now, "settle", record, None)
    _resolve(world, None, expected, order=record.id, filled=order.filled)
    world.process.call("poll")
    if order.working:
        world.exchange.end(order, "canceled")
    record.is_settled_too_soon = False


def settle_truly(world: "World", stuck: gateway.Order, step: steps.Settle | None = None) -> None:
    record = world.ledger.record_for(stuck.client_order_id)
    if record and (record.submitting or any(c.request is record for c in world.wire.in_transit)):
        return  # a careful person waits for what is still on its way
    how, total = step.total if step else "true", Decimal(0)
    for order in world.exchange.orders:
        if order.client_id == stuck.client_order_id:
            if order.working and how == "overtaken":
                world.wire.venue.fill(order, order.unfilled)
            if order.working:
                world.exchange.end(order, "canceled")
            total = order.filled
    filled = {"unsaid": None, "overtaken": stuck.shown_filled}.get(how, total)
    if how == "overstated" and record and record.orders and total < stuck.quantity:
        filled = stuck.quantity
    world.ledger.person_settles(stuck.client_order_id, max(total, filled or total))
    if record is not None:
        record.was_settled_wrongly |= filled != total
        record.given_total = max(record.given_total, filled or ZERO)
        if not (record.stored and record.stored.request_id == stuck.request_id):
            record = None  # it is an adopted order, beside a request that was never sent
    expected = Resolved(world.now, "settle", record, filled == total or None)
    is_over = filled is not None and filled > stuck.quantity
    _resolve(world, step, expected, order=stuck.request_id, filled=filled, overfilled=is_over)


def accept(world: "World", order: mockex.Order | None, step: steps.Accept) -> None:
    seen = status(world)
    if seen is None or order is None:
        return
    if orphans := [each for each in seen.orphans if each.client_order_id == order.client_id]:
        accept_orphan(world, orphans[0], step)
    else:
        _resolve(world, None, Resolved(world.now, "accept", None, False), orphan=order.client_id)


def accept_orphan(world: "World", orphan: gateway.Orphan, step: steps.Accept | None = None) -> None:
    name = orphan.client_order_id
    is_plain = world.ledger.record_for(name) is None  # else a request may hold its ID
    world.ledger.person_accepts(name)
    expected = Resolved(world.now, "accept", None, is_plain or None, name)
    action = _resolve(world, step, expected, orphan=name)
    if is_plain and action is not None and action.calm:
        world.ledger.adopted.add(name)


def lift_cooldown(world: "World", step: steps.LiftCooldown) -> None:
    if status(world) is None:
        return
    world.stage.pass_time(world.now + 1)  # nobody decides in the instant of the venue's hint
    seen = status(world)
    hinted_at = [hint.told_at for hint in world.ledger.hints if hint.absorbed and hint.durable]
    if seen is not None and step.outdated and hinted_at:
        mistaken = Resolved(world.now, "lift_cooldown", None, False)
        age = world.now - max(hinted_at) + 1
        _resolve(world, replace(step, by="file"), mistaken, age_seconds=age, cooldown=True)
    elif seen is not None and seen.cooldown_seconds:
        world.wire.lift_waits()
        world.ledger.hints.clear()
        _resolve(world, step, Resolved(world.now, "lift_cooldown", None, True), cooldown=True)
    elif seen is not None:
        _resolve(world, None, Resolved(world.now, "lift_cooldown", None, False), cooldown=True)


def _resolve(
    world: "World",
    step: steps.Resolving | None,
    expected: Resolved,
    age_seconds: float = 0,
    **what: Any,
) -> Action | None:
    process = world.gateway
    log_size = process.host.log_size()
    world.tally.faults[f"person_{expected.what}"] += 1
    if step is not None and step.by == "file":
        at = world.clock.time() - age_seconds
        resolution = resolution_of(str(len(world.steps)), at, REASON, **what)
        process.host.put_file(*commands.as_file(resolution))
        action = process.call("poll", step)
    else:
        action = process.call("resolve", step, reason=REASON, **what)
    process.observe(everything=True)
    ran_alone = action is not None and action.alone and not (action.disturbed or action.failed_at)
    if action is not None and ran_alone and process.life is not None:
        expected.action, expected.status = action, process.peek("status")
        expected.logged = process.host.read_log(log_size)
        world.emit(expected, keep=False)
    return action
