"""What is going on in a world, and the steps that would meet it. Bugs live in such chains."""

from collections.abc import Sequence
from typing import Literal

from orderproof.models import domains
from orderproof.models.steps import (
    Accept,
    Cancel,
    End,
    Fill,
    Foreign,
    Halt,
    LiftCooldown,
    LoseJournal,
    Poll,
    Push,
    Reconcile,
    Repeat,
    Replace,
    Restart,
    Settle,
    Step,
    Submit,
    Tend,
    Trip,
    Unpause,
    Wait,
)
from orderproof.models.targets import new_name
from orderproof.models.world import World

# Steps to draw, or to take as they are, with the request that they should be about.
Lead = tuple[Sequence[type[Step] | Step], str | None]

_BEFORE_A_DECISION = (Submit, Submit, Submit, Repeat, Repeat, Trip, Reconcile)
_WHILE_PAUSED = (Trip, Trip, Halt, Submit, Submit, Repeat, Cancel, Push, Wait)
_WITHIN_A_LISTING = (Fill, End, Foreign, Foreign, Submit, Trip)
_WHILE_IN_TRANSIT = (Wait, Wait, Wait, Cancel, Restart)
_WHILE_THE_DISK_FAILS = (Cancel, Halt, Submit, Restart, Wait, Tend)
_A_SETTLE_TIME, _TEN_MINUTES, _A_DAY = Wait(30), Wait(600), Wait(24 * 3600 + 1)
_JUST_TOO_SOON = Wait(599)  # for a stand-in
_AFTER_A_WAIT = (Poll, Reconcile)


def urgent(world: World) -> Sequence[type[Step] | Step]:
    """For what will soon be over, and so must be met now."""
    last, paused = world.steps[-1], world.scheduler.callers
    if paused:
        action = paused[-1].context
        if action.step is not last:
            return (Unpause,)
        if action.calls and action.calls[-1].operation.kind == "listing":
            return _WITHIN_A_LISTING
        is_undecided = action.kind == "submit" and action.grounds is None
        if is_undecided:
            return (*_BEFORE_A_DECISION, *[_rival(world, action.terms.side)] * 4)
        is_unheard = action.request and action.request.orders and not action.request.told_of
        return (*[Push] * 9, *_WHILE_PAUSED) if is_unheard else _WHILE_PAUSED
    if type(last) is LoseJournal:
        return (Repeat,)
    failing = world.scheduler.failing_until
    if failing and max(failing.values()) > world.now:
        return (Cancel, Halt) if _was_placed_unjournaled(world) else _WHILE_THE_DISK_FAILS
    if type(last) is Wait and any(
        record.arrived_late and not record.told_of for record in world.requests.values()
    ):
        return (Reconcile,)
    if world.wire.in_transit:
        return _AFTER_A_WAIT if type(last) is Wait else _WHILE_IN_TRANSIT
    return ()


def lasting(world: World) -> list[Lead]:
    """For what stays as it is until something is done about it."""
    leads: list[Lead] = []
    has_waited = type(world.steps[-1]) is Wait
    for record in world.requests.values():
        if (stored := record.stored) is None:
            continue
        if stored.dispute:
            leads.append(
                (
                    (Poll, Tend) if has_waited else (Settle, Settle, Wait, _A_DAY, Poll, Fill),
                    record.id,
                )
            )
        elif stored.trades_due_at:
            leads.append(
                (
                    (Poll,)
                    if has_waited
                    else (Wait, _JUST_TOO_SOON, _TEN_MINUTES, _A_DAY, Fill, Poll),
                    record.id,
                )
            )
        elif not record.resolved and record.orders and record.orders[0].misreported:
            leads.append(
                ((Poll,) if has_waited or not record.misses else (_A_SETTLE_TIME,), record.id)
            )
        if record.told_filled and not record.told_ended and record.orders:
            leads.append(((End, Replace) if record.orders[0].working else (Push,), record.id))
        elif record.told_ended and record.orders and record.told_filled < record.orders[0].filled:
            leads.append(((Push(record.id, age=1),), record.id))  # the fill that its end lacked
    if world.ledger.orphans:
        leads.append(_for_an_orphan(world, next(iter(world.ledger.orphans))))
    leads += [_for_an_adopted_order(world, each) for each in sorted(world.ledger.adopted)]
    if world.wire.waits_end_at > world.now:
        leads.append(((LiftCooldown, Restart, Tend), None))
    return leads


def follow_ups(world: World) -> Sequence[type[Step]]:
    return domains.FOLLOW_UPS.get(type(world.steps[-1]), ())


def _for_an_orphan(world: World, client_id: str) -> Lead:
    """It fills while it waits, and an old report of it comes before a person accepts it."""
    name, last = world.ledger.names[client_id].removeprefix("orphan "), type(world.steps[-1])
    if last in (Wait, Fill):
        return (Reconcile, Tend), name
    if world.ledger.known_orphan_fills.get(client_id):
        return ((Accept,) if last is Push else (Accept, Push(name, age=1))), name
    return (Accept, Fill(name, "1"), Fill(name, "1"), _A_DAY), name


def _for_an_adopted_order(world: World, client_id: str) -> Lead:
    """It ends, is read to its end and leaves memory, and then an old report of it comes."""
    owner = world.ledger.names[client_id]
    name = owner.removeprefix("orphan ")
    if world.ledger.orders_of[owner][0].working:
        return (Fill, End), name
    return ((Push(name, age=1),) if type(world.steps[-1]) is Poll else (Poll, Poll, Push)), name


def _rival(world: World, side: Literal["buy", "sell"]) -> Submit:
    """It asks for all that the limits allow, so that they have no room for the paused one too."""
    quantity = min(world.limits.max_position, world.limits.max_quantity)
    return Submit(new_name(world), side, str(quantity))


def _was_placed_unjournaled(world: World) -> bool:
    return any(
        record.told_match and record.stored and record.stored.venue_order_id is None
        for record in world.requests.values()
    )
