"""Which request or order a drawn step is about, so that few steps are spent on doing nothing."""

from collections.abc import Callable

from orderproof.models import steps
from orderproof.models.domains import name_for
from orderproof.models.world import World


def _with_an_order(world: World) -> list[str]:
    orders_of = world.ledger.orders_of
    return [name.removeprefix("orphan ") for name, orders in orders_of.items() if orders]


def _working(world: World) -> list[str]:
    return [
        name.removeprefix("orphan ")
        for name, orders in world.ledger.orders_of.items()
        if orders and orders[0].working
    ]


def _cancelable(world: World) -> list[str]:
    records = world.requests.values()
    live = [record.id for record in records if not (record.belief and record.belief.terminal)]
    return live or list(world.requests)


def _replaceable(world: World) -> list[str]:
    return [record.id for record in world.requests.values() if record.placements]


def _stuck(world: World) -> list[str]:
    stored = {name: record.stored for name, record in world.requests.items() if record.stored}
    return [name for name, order in stored.items() if order.is_stuck] or list(stored)[-1:]


def _orphans(world: World) -> list[str]:
    known = [world.ledger.names[each].removeprefix("orphan ") for each in world.ledger.orphans]
    return known or _with_an_order(world)[-1:]


def new_name(world: World, later: int = 0) -> str:
    return name_for(len(world.stage.submitted) + world.stage.orphans + later)


def _new(world: World) -> list[str]:
    return [new_name(world)]


_CANDIDATES: dict[type[steps.Step], Callable[[World], list[str]]] = {
    steps.Submit: _new,
    steps.Orphan: _new,
    steps.Repeat: lambda world: list(world.stage.submitted),
    steps.Cancel: _cancelable,
    steps.Replace: _replaceable,
    steps.Fill: _working,
    steps.End: _working,
    steps.Push: _with_an_order,
    steps.Contradict: _with_an_order,
    steps.HideTrades: _with_an_order,
    steps.Settle: _stuck,
    steps.Accept: _orphans,
}
NAMES_SOMETHING_OLD = tuple(step for step, pick in _CANDIDATES.items() if pick is not _new)


def target(
    world: World, step_type: type[steps.Step], back: int, about: str | None = None
) -> dict[str, str] | None:
    """Aim a step at `about`, or else the `back`th latest candidate. None: it would do nothing."""
    if step_type is steps.Unpause:
        return {} if world.scheduler.callers else None
    if step_type is steps.Release:
        return {} if world.gateway.host.has_switch_file() else None
    if step_type is steps.LiftCooldown:
        return {} if world.wire.waits_end_at else None
    if step_type is steps.LoseJournal:
        return {} if world.stage.may_lose_journal else None
    if step_type not in _CANDIDATES:
        return {}
    names = _CANDIDATES[step_type](world)
    if about in names:
        return {"name": about}
    return {"name": names[-1 - back % len(names)]} if names else None
