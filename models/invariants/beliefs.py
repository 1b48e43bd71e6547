"""What the subject says, against what is so."""

from __future__ import annotations

from decimal import Decimal
from typing import TYPE_CHECKING

from orderproof.mockex import EXACT
from orderproof.models.faults import KINDS
from orderproof.models.history import Believed, Changed, Healed
from orderproof.models.invariants.registry import holds
from orderproof.models.knowledge import ZERO, RequestRecord

if TYPE_CHECKING:
    from orderproof.models.world import World

_STATES = {
    "open": ("OPEN", "PARTIALLY_FILLED"),
    "filled": ("FILLED",),
    "canceled": ("CANCELED",),
    "expired": ("CANCELED",),
    "rejected": ("REJECTED",),
}


@holds("monotonic-fills", on=Believed, judges="any", about=("news",))
def monotonic_fills(world: World, believed: Believed) -> None:
    before, belief = believed.before, believed.belief
    if before is not None and before.filled:
        now = belief.filled if belief else 0
        assert now >= before.filled, (
            f"the total of request {believed.request.id!r} fell from {before.filled} to {now}"
        )


@holds("no-invented-fills", on=Believed, judges="any", about=("news",))
def no_invented_fills(world: World, believed: Believed) -> None:
    if believed.belief is not None and believed.belief.filled:
        truth = _filled(believed.request)
        assert believed.belief.filled <= max(truth, believed.request.given_total), (
            f"request {believed.request.id!r} is believed to have filled "
            f"{believed.belief.filled}, but the exchange has filled {truth}"
        )


@holds("terminal-stays-terminal", on=Believed, about=("news",))
def terminal_stays_terminal(world: World, believed: Believed) -> None:
    record = believed.request
    if believed.before is None or not believed.before.terminal:
        return
    was = believed.stored_before.state if believed.stored_before else believed.before.state
    now = believed.stored.state if believed.stored else believed.belief and believed.belief.state
    if was == "NOT_PLACED" and _may_outlive_its_death(record):
        return
    assert now == was, f"request {record.id!r} had ended as {was}, and is now {now or 'forgotten'}"


@holds("dead-means-dead", on=Believed)
def believed_dead_is_dead(world: World, believed: Believed) -> None:
    if believed.belief is not None and believed.belief.terminal:
        _check_dead(world, believed.request)


@holds("dead-means-dead", on=Changed)
def the_dead_do_not_rise(world: World, change: Changed) -> None:
    record = world.requests.get(change.owner or "")
    late = change.cause is not None and KINDS[change.cause.fault.name].late
    if record is not None and record.belief is not None and record.belief.terminal and not late:
        _check_dead(world, record)


@holds("books-converge", on=Healed)
def orders_converge(world: World, healed: Healed) -> None:
    for record in world.requests.values():
        if beyond_reach(record):
            continue
        stored, order = record.stored, record.orders[0] if record.orders else None
        said = (
            f"{stored.state} with {stored.filled} filled" if stored else "never to have been made"
        )
        if order is None:
            assert record.belief is None or record.belief.state == "failed", (
                f"request {record.id!r} never reached the exchange, and is still believed {said}"
            )
        else:
            assert (
                stored and stored.state in _STATES[order.status] and stored.filled == order.filled
            ), (
                f"request {record.id!r} is believed {said}, "
                f"but its order is {order.status} with {order.filled} filled"
            )


@holds("books-converge", on=Healed)
def positions_converge(world: World, healed: Healed) -> None:
    if world.process.life is None:
        return
    booked = {
        record.client_id: _booked(record)
        for record in world.requests.values()
        if record.stored and record.stored.may_exist
    }
    for order in world.exchange.orders if world.ledger.adopts else ():
        if order.client_id not in booked and (
            adopted := world.gateway.peek("order", order.client_id)
        ):
            booked[order.client_id] = adopted.symbol, adopted.side, adopted.filled
    positions = {world.stage.symbol("main"): Decimal(world.config.starting_position)}
    for symbol, side, filled in booked.values():
        signed = filled if side == "buy" else filled.copy_negate()
        positions[symbol] = EXACT.add(positions.get(symbol, ZERO), signed)
    for symbol, truth in positions.items():
        believed = world.gateway.peek("position", symbol)
        assert believed == truth, f"the position in {symbol} is {truth}, but is believed {believed}"


@holds("books-converge", on=Healed)
def adopted_orders_converge(world: World, healed: Healed) -> None:
    for order in (
        world.exchange.orders if world.process.life and not world.ledger.rolled_over else ()
    ):
        name = world.ledger.names.get(order.client_id, "")
        if order.client_id in world.ledger.adopted and name.startswith("orphan "):
            adopted = world.gateway.peek("order", order.client_id)
            agrees = adopted and adopted.state in _STATES[order.status]
            assert agrees and adopted.filled == order.filled, (
                f"order {order.id} was to be adopted, and is not booked as {order.status}"
            )


@holds("reports-are-booked", on=Believed)
def reports_are_booked(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is None:
        return
    assert stored.filled >= record.known_filled, (
        f"request {record.id!r} was reported with {record.known_filled} filled, "
        f"but only {stored.filled} is booked"
    )
    assert not record.known_ended or (believed.belief and believed.belief.terminal), (
        f"request {record.id!r} was reported as ended, and is still {stored.state}"
    )
    assert stored.state != "UNKNOWN" or record.may_be_in_doubt, (
        f"request {record.id!r} is UNKNOWN, though nothing leaves its fate in doubt"
    )
    assert stored.state != "UNKNOWN" or not record.must_be_settled or record.told_of, (
        f"request {record.id!r} has missed twice, past its settle time, and is still UNKNOWN"
    )
    assert (
        not (stored.dispute and record.must_be_cleared) or record.stranded or world.gate.running
    ), f"request {record.id!r} was read as matching a settle time later, and is still disputed"
    assert stored.state != ("OPEN" if stored.filled else "PARTIALLY_FILLED"), (
        f"request {record.id!r} is {stored.state} with {stored.filled} filled"
    )


@holds("reports-are-booked", on=Believed, about=("news",))
def a_dispute_shows_in_the_state(world: World, believed: Believed) -> None:
    record, stored, belief = believed.request, believed.stored, believed.belief
    if stored and stored.dispute and belief and not belief.terminal:
        assert (stored.state, stored.reason) == ("UNKNOWN", stored.dispute), (
            f"request {record.id!r} is disputed, and shown as {stored.state} ({stored.reason})"
        )


@holds("contradictions-stop-trading", on=Believed)
def a_contradiction_is_booked_until_it_is_cleared(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if record.contradiction and stored and not (world.gate.running or record.stranded):
        shown = world.ledger.contradiction(record)
        assert stored.dispute or not (shown and shown.durable), (
            f"the venue had shown {record.contradiction.what}, and it is not disputed"
        )


@holds("reports-are-booked", on=Believed, about=("news",))
def a_late_arrival_is_marked(world: World, believed: Believed) -> None:
    record, before, stored = believed.request, believed.stored_before, believed.stored
    if stored is None or record.resolved:
        return
    turned_up = before is not None and before.state == "NOT_PLACED" != stored.state
    assert stored.late or not turned_up, f"request {record.id!r} arrived late, and is not so marked"
    assert not stored.late or record.was_not_placed or record.may_be_settled or record.inherited, (
        f"request {record.id!r} is marked as a late arrival, and was never taken for absent"
    )


@holds("reports-are-booked", on=Believed, about=("news",))
def what_never_acted_is_known_not_to_exist(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored and stored.final and not (record.exposures or record.shaken or record.inherited):
        assert not stored.may_exist, (
            f"no send of request {record.id!r} acted, and it is booked as if it might exist"
        )


def beyond_reach(record: RequestRecord) -> bool:
    """Whether a lost journal or a venue's contradiction keeps the subject from the truth."""
    if record.inherited or record.stranded or any(order.misreported for order in record.orders):
        return True
    return record.distorted and record.stored is not None and record.stored.state == "NOT_PLACED"


def _may_outlive_its_death(record: RequestRecord) -> bool:
    return record.arrived_late or record.distorted or record.inherited


def _booked(record: RequestRecord) -> tuple[str, str, Decimal]:
    stored = record.stored
    assert stored is not None
    return stored.symbol, stored.side, stored.filled if beyond_reach(record) else _filled(record)


def _filled(record: RequestRecord) -> Decimal:
    total = ZERO
    for order in record.orders:
        total = EXACT.add(total, order.filled)
    return total


def _check_dead(world: World, record: RequestRecord) -> None:
    belief, stored = record.belief, record.stored
    assert belief is not None
    said = stored.state if stored else belief.state
    if record.inherited or (said == "NOT_PLACED" and _may_outlive_its_death(record)):
        return
    if record.is_settled_too_soon and stored and stored.resolution:  # a person's error
        return
    for order in record.orders:
        # An order that the venue took and then rejected has failed in all but name.
        exists = belief.state == "failed" and order.status != "rejected"
        assert not order.working and not exists, (
            f"request {record.id!r} is believed {said}, "
            f"but the exchange holds it as order {order.id}, {order.status}"
        )
    if belief.state == "failed" and not record.orders:
        for call in world.wire.in_transit:
            placing = call.request is record and call.operation.kind == "place"
            assert not placing or KINDS[call.fault.name].late, (
                f"request {record.id!r} is believed {said}, but its placement is still on the way, "
                f"and lands in {call.at + call.fault.seconds - world.now:g} s"
            )
