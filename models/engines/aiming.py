"""Which request or order a drawn step is about, so that few steps are spent on doing nothing."""

from collections.abc import Callable

from orderproof.models import steps
from orderproof.models.history import RequestRecord
from orderproof.models.subjects.subject import World

_FITS: dict[steps.About, Callable[[RequestRecord], object]] = {
    "asked": lambda each: each.source == "request" and not (each.replaces or each.group),
    "live": lambda each: each.source == "request" and not (each.belief and each.belief.terminal),
    "placed": lambda each: (
        each.source == "request" and (each.placements or (each.replaces and each.stored))
    ),
    "held": lambda each: each.orders,
    "working": lambda each: each.working_order,
    "filled": lambda each: each.filled,
    "stuck": lambda each: each.stored and (each.stored.is_stuck or each.stored.resolution),
    "orphan": lambda each: each.source == "orphan",
}
# Steps that undo something, and what must be there to undo.
_NEEDS: dict[type[steps.Step], Callable[[World], object]] = {
    steps.Unpause: lambda world: world.driver.scheduler.callers,
    steps.Disturb: lambda world: world.dialect.lines.open,
    steps.Release: lambda world: world.judge.run.switch_may_be_on,
    steps.LiftCooldown: lambda world: world.wire.waits_end_at > world.now,
    steps.Move: lambda world: world.config.market,
    steps.Liquidate: lambda world: world.stage.venue.knows_exits,
    steps.Restore: lambda world: getattr(world.driver, "backup", None),
}


def aim(
    world: World, step_type: type[steps.Step], back: int = 0, about: str | None = None
) -> dict[str, str] | None:
    """Aim a step at `about`, or else the `back`th latest candidate. None: it would do nothing."""
    records = world.ledger.records
    if step_type in _NEEDS and not _NEEDS[step_type](world):
        return None
    if step_type is steps.Bracket and not world.stage.venue.has_groups:
        return None
    if step_type.about is None:
        return {}
    if step_type.about == "new":
        taken = {name.removeprefix("orphan ") for name in records}
        names = map(steps.name_for, range(len(records) + 1))
        return {"name": next(name for name in names if name not in taken)}
    fits = _FITS[step_type.about]
    fitting = [name.removeprefix("orphan ") for name, each in records.items() if fits(each)]
    if about in fitting:
        return {"name": about}
    return {"name": fitting[-1 - back % len(fitting)]} if fitting else None
