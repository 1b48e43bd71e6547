"""How every run ends: the faults stop, time passes, and the subject must catch up."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

from orderproof import mockex
from orderproof.models import person, steps
from orderproof.models.history import Healed, Healing, Probed
from orderproof.models.knowledge import RequestRecord

if TYPE_CHECKING:
    from orderproof.models.world import World

# They add up to 15 minutes.
INTERVALS_SECONDS = (0, 16, 16, 32, 64, 128, 128, 128, 128, 128, 66, 66)
PERSON_TAKES_SECONDS = 32
PROBE = "fresh request"  # no step can use this name


def heal(world: "World") -> None:
    if world.hangs:  # a hang ends the run, and what it left undone is no second failure
        return
    world.emit(Healing(world.now))
    _stop_faults(world)
    (_heal_a_bot if world.subject.is_bot else _heal_the_gateway)(world)


def _heal_a_bot(world: "World") -> None:
    def catch_up() -> None:
        for _ in _rounds(world):
            world.stage.poll(steps.Poll())
            world.finish_step()
            if not world.wire.in_transit and world.would_hold(Healed(world.now)):
                break

    def probe(name: str) -> RequestRecord:
        world.stage.submit(steps.Submit(name))
        world.finish_step()
        return world.requests[name]

    ends_at = world.now + sum(INTERVALS_SECONDS)
    catch_up()
    if any(record.shaken for record in world.requests.values()):
        # A bot may give up on a doubt much later, and send the order again.
        world.stage.pass_time(ends_at)
        world.stage.poll(steps.Poll())
        catch_up()
    world.emit(Healed(world.now))
    record = probe(PROBE)
    if not record.orders:
        # It may rightly be waiting for its doubts to settle, or for its working orders to end.
        for order in world.exchange.orders:
            if order.working and order.id in world.ledger.owners:
                world.exchange.end(order, "expired")
        for _ in _rounds(world):
            world.stage.poll(steps.Poll())
        record = record if record.orders else probe(f"another {PROBE}")
    world.emit(Probed(world.now, record))


def _heal_the_gateway(world: "World") -> None:
    for _ in _rounds(world):
        if _an_order_is_back_after_a_day(world):
            world.process.call("reconcile")
        elif world.config.heals_by == "runner":
            world.gateway.tend()
        else:
            world.process.call(world.config.heals_by)
        world.process.observe(everything=True)
        world.finish_step()
        if not world.wire.in_transit and world.would_hold(Healed(world.now)):
            break
    world.emit(Healed(world.now))
    _do_what_only_a_person_can(world)
    person_comes_at = world.now + PERSON_TAKES_SECONDS
    for _ in _rounds(world):
        if _reopens(world):
            break
        if world.now >= person_comes_at:
            _resolve_what_is_stuck(world)
    limits = world.limits
    if limits.max_orders_per_minute:
        world.clock.advance_to(world.now + 61)
    quantity = min(Decimal(1), limits.max_quantity, limits.max_position, limits.max_notional)
    terms = mockex.Terms(
        world.stage.symbol("probe"),
        "buy",
        quantity,
        Decimal(1),
        "limit",
        world.dialect.default_time_in_force,
    )
    world.stage.send_request(None, PROBE, terms)
    world.finish_step()
    world.emit(Probed(world.now, world.requests[PROBE]))


def _an_order_is_back_after_a_day(world: "World") -> bool:
    """Polls rightly give up on a missing order, so it takes a reconciliation to find it again."""
    return any(
        record.was_contradicted_for_a_day and not (record.stranded or record.orders[0].misreported)
        for record in world.requests.values()
        if record.orders
    )


def _reopens(world: "World") -> bool:
    if world.config.heals_by == "runner":
        world.gateway.tend()
        world.finish_step()
        status = person.status(world)
        return status is not None and status.open
    action = world.process.call("reconcile")
    world.finish_step()
    return action is not None and action.error is None and action.result.clean


def _resolve_what_is_stuck(world: "World") -> None:
    """Only what no amount of waiting mends. All else the gateway must clear by itself."""
    status = person.status(world)
    if status and _venue_contradicts_the_journal(world):
        for order in status.doubtful:
            person.settle_truly(world, order)
    if status and _an_orphan_is_beyond_reach(world):
        for orphan in status.orphans:
            person.accept_orphan(world, orphan)


def _venue_contradicts_the_journal(world: "World") -> bool:
    ledger = world.ledger
    # An orphan may have been adopted under misreported terms, or on a day that reads have left.
    if (
        ledger.orphan_was_shown
        and ledger.adopts
        and (ledger.was_contradicted or ledger.rolled_over)
    ):
        return True
    return any(order.misreported for order in world.exchange.orders) or any(
        record.stranded
        or (record.inherited and record.orders and record.orders[0].terms != record.terms)
        for record in world.requests.values()
    )


def _an_orphan_is_beyond_reach(world: "World") -> bool:
    ledger = world.ledger
    # Where reads cover one day, one of yesterday's cannot be read if it is taken for today's.
    margin_seconds = abs(world.config.venue_clock_seconds) + 60
    if ledger.rolled_over and ledger.orphan_shown_at >= ledger.day_began_at - margin_seconds:
        return True
    return any(order.misreported for order in world.exchange.orders)


def _stop_faults(world: "World") -> None:
    world.wire.stop_faults()
    world.scheduler.stop_faults()
    for order in world.exchange.orders:
        world.stage.report_truly(order)
    while paused := world.scheduler.paused():
        world.process.unpause(paused[0])
    if world.scheduler.callers:
        world.hung(world.scheduler.callers[0], "it is in a deadlock, waiting for a lock")
    world.finish_step()


def _rounds(world: "World") -> Iterator[None]:
    for seconds in INTERVALS_SECONDS:
        if world.hangs:  # each further hang would cost real seconds, and show nothing new
            return
        waits = world.wire.waits_end_at, world.ledger.may_wait_until
        world.stage.pass_time(max(world.now + seconds, *waits))
        yield


def _do_what_only_a_person_can(world: "World") -> None:
    if world.gate.halt_unwritten or world.gateway.host.has_switch_file():
        world.process.call("resume")
    for order in world.exchange.orders:
        record = world.ledger.record_for(order.client_id)
        is_orphan = record is None or record.inherited
        if order.working and order.client_id in world.ledger.names and is_orphan:
            world.exchange.end(order, "canceled")
