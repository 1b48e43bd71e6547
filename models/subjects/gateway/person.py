"""An operator, who looks at the venue and then tells the gateway what is so, or gets it wrong."""

from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.gateway.operations import commands
from orderproof.gateway.values.resolution import resolution_of
from orderproof.models import steps
from orderproof.models.history import RequestRecord, Told, Withdrew
from orderproof.models.subjects.gateway.process import GatewayProcess

REASON = "checked at the venue"


def settle(process: GatewayProcess, step: steps.Settle) -> None:
    record, seen = process.ledger.requests.get(step.name), process.status()
    if record is None or seen is None or record.stored is None:
        return
    stored = record.stored
    stuck = next((each for each in seen.doubtful if each.request_id == stored.request_id), None)
    is_too_low = stored.resolution and not stored.final and record.filled > stored.filled
    if stuck is None and not is_too_low:
        return
    if step.total == "too_soon" and stored.venue_order_id and (order := record.working_order):
        _settle(process, None, record, stored, order.filled)
        process.call("poll")
        _end(process, order)
    else:
        _settle_once_it_has_ended(process, record, stuck or stored, step)


def accept(process: GatewayProcess, step: steps.Accept) -> None:
    seen, order = process.status(), process.ledger.order_named(step.name)
    if seen and order and any(each.client_order_id == order.client_id for each in seen.orphans):
        _accept(process, step, order.client_id)


def lift_cooldown(process: GatewayProcess, step: steps.LiftCooldown) -> None:
    process.pass_time(process.clock.now + 1)  # nobody decides in the instant of the venue's hint
    seen = process.status()
    if seen is None or not (seen.cooldown_seconds or seen.placement_wait_seconds):
        return
    if step.outdated:
        _resolve(process, replace(step, by="file"), None, process.clock.now + 1, cooldown=True)
    else:
        process.wire.lift_waits()
        _resolve(process, step, Told(process.clock.now, "lift_cooldown"), cooldown=True)


def answer_the_status(process: GatewayProcess) -> None:
    """Truly, and nothing that it does not ask."""
    seen, by_client_id = process.status(), process.ledger.by_client_id
    if seen is None:
        return
    for order in (*seen.doubtful, *seen.corrected):
        amended = process.ledger.by_order_id.get(order.venue_order_id or "")  # in place
        if amended and amended.working_order and order.amends:
            _end(process, amended.working_order)
        if record := by_client_id.get(order.client_order_id, amended):
            _settle_once_it_has_ended(process, record, order, None)
        else:  # an exit of the gateway's own, which never left
            _resolve(process, None, None, order=order.request_id)
    for orphan in seen.orphans:
        record = by_client_id.get(orphan.client_order_id)
        if record and record.stored and record.stored.resolution and record.working_order:
            _end(process, record.working_order)
        else:
            _accept(process, None, orphan.client_order_id)
    if not (seen.doubtful or seen.corrected or seen.orphans):
        # A venue that lies may have put it under the wrong symbol, so then all are looked at.
        is_for_all = bool(seen.venue_positions) and process.stage.has_strayed
        for symbol in sorted({*seen.venue_positions, *[process.stage.symbol("main")] * is_for_all}):
            told = Told(process.clock.now, "position", symbol=symbol)
            _resolve(process, None, told, position={symbol: process.stage.holdings.settle(symbol)})


def _settle_once_it_has_ended(
    process: GatewayProcess, record: RequestRecord, stuck: gateway.Order, step: steps.Settle | None
) -> None:
    if any(each.places is record for each in process.running) or any(
        call.request is record for call in process.ledger.in_transit
    ):
        return  # a careful person waits for what is still on its way
    how = step.total if step else "true"
    if how == "overtaken" and (order := record.working_order):
        process.wire.venue.fill(order, order.unfilled)
    if order := record.working_order:
        _end(process, order)
    least = stuck.shown_filled if stuck.is_stuck else 0  # which it takes, and no less
    totals: dict[str, Decimal | None] = {
        "unsaid": None,
        "overtaken": stuck.shown_filled,
        "too_low": Decimal(0),
        "too_high": stuck.quantity * 1000 + 1000,
        "overstated": stuck.quantity if record.orders else record.filled,
    }
    _settle(process, step, record, stuck, totals.get(how, max(record.filled, Decimal(least))))


def _settle(
    process: GatewayProcess,
    step: steps.Settle | None,
    record: RequestRecord,
    stuck: gateway.Order,
    filled: Decimal | None,
) -> None:
    is_over = filled is not None and stuck.quantity < filled <= max(
        record.filled, stuck.shown_filled
    )
    process.stage.is_unsettled = True
    told = Told(process.clock.now, "settle", record)
    _resolve(process, step, told, order=stuck.request_id, filled=filled, overfilled=is_over)


def _accept(process: GatewayProcess, step: steps.Accept | None, client_id: str) -> None:
    told = Told(process.clock.now, "accept", process.ledger.by_client_id.get(client_id))
    _resolve(process, step, told, orphan=client_id)


def _end(process: GatewayProcess, order: mockex.Order) -> None:
    if order.working:
        process.stage.emit(Withdrew(process.clock.now, process.ledger.by_order_id[order.id]))
        process.stage.exchange.end(order, "canceled")


def _resolve(
    process: GatewayProcess,
    step: steps.Resolving | None,
    told: Told | None,
    age_seconds: float = 0,
    **arguments: Any,
) -> None:
    if told is not None:
        process.faults[f"person_{told.what}"] += 1
        process.stage.emit(told)
    if step is not None and step.by == "file":
        name, at = str(len(process.stage.steps)), process.clock.time() - age_seconds
        process.host.put_file(*commands.as_file(resolution_of(name, at, REASON, **arguments)))
        process.call("poll", step)
    else:
        process.call("resolve", step, reason=REASON, **arguments)
    process.observe()
