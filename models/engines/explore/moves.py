"""What the model checker may do next, and what each move costs."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.fault_injection import Caller
from orderproof.fault_injection.simulated.interrupts import INSIDE_SQLITE, Boundary, Interrupt
from orderproof.models import faults, steps
from orderproof.models.history import Call
from orderproof.models.steps import Scripted, Step, name_for
from orderproof.models.subjects.gateway.simulated_host import SimulatedHost
from orderproof.models.subjects.subject import World

STEPS_WHILE_PAUSED = 2
_WAIT_SECONDS = 30

# One fault of each class: whether the venue acted, and what kind of answer came.
_READ_FAULTS = (faults.error_500, faults.stale)
CALL_FAULTS = {
    "place": (
        faults.lost_reply,
        faults.error_500,
        faults.queued,
        faults.refused,
        faults.rate_limited,
        faults.unreachable,
    ),
    "cancel": (faults.lost_reply, faults.error_500),
    "status": _READ_FAULTS,
    "listing": _READ_FAULTS,
}
_PAUSES = ("lock", "send", "reply", "sleep")

Crossed = list[tuple[Boundary, int]]


class Cost(NamedTuple):
    faults: int = 0
    kills: int = 0
    preemptions: int = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def minus(self, other: "Cost") -> "Cost":
        return Cost(self[0] - other[0], self[1] - other[1], self[2] - other[2])

    def within(self, other: "Cost") -> bool:
        return self[0] <= other[0] and self[1] <= other[1] and self[2] <= other[2]


FREE, FAULT, KILL, PREEMPTION = Cost(), Cost(faults=1), Cost(kills=1), Cost(preemptions=1)


class Move(NamedTuple):
    step: Step
    cost: Cost


def host_of(world: World) -> SimulatedHost:
    host = world.driver.host
    assert isinstance(host, SimulatedHost)
    return host


def take(world: World, step: Step) -> Crossed:
    """Take a step, and restart the subject if it died. Returns the boundaries that it crossed."""
    scheduler = world.driver.scheduler
    others = list(scheduler.callers)
    crossings: list[tuple[Caller, Boundary, int]] = []
    scheduler.on_cross = lambda *crossing: crossings.append(crossing)
    world.take(step)
    scheduler.on_cross = None
    if world.driver.life is None and not world.hangs:
        world.take(steps.Restart(reconcile=False))
    return [(boundary, nth) for caller, boundary, nth in crossings if caller not in others]


def plain_moves(world: World, max_orders: int) -> Iterator[Move]:
    """Those most likely to change the state come first, as they are taken last."""
    submitted = world.driver.submitted
    if len(submitted) < max_orders:
        yield Move(steps.Submit(name_for(len(submitted))), FREE)
        if world.exchange.trades:
            yield Move(steps.Exit(name_for(len(submitted))), FREE)
    yield Move(steps.Restart("power_cut", reconcile=False), KILL)
    if host_of(world).has_switch_file():
        yield Move(steps.Release(), FREE)
    else:
        yield Move(steps.Trip(), FAULT)
    for record in world.requests.values():
        if record.orders and record.orders[0].working:
            yield Move(steps.Fill(record.id, "2"), FREE)
            if not record.orders[0].filled:
                yield Move(steps.Fill(record.id, "1"), FAULT)
        if not world.judge.run.followed(record).must_end_since and not (
            record.belief and record.belief.terminal
        ):
            yield Move(steps.Cancel(record.id), FREE)
    yield Move(steps.Wait(_WAIT_SECONDS), FREE)
    yield Move(steps.Reconcile(), FREE)
    yield Move(steps.Poll(), FREE)
    for record in world.requests.values():
        for age in range(len(record.orders[0].versions) if record.orders else 0):
            yield Move(steps.Push(record.id, age), FAULT)
        yield Move(steps.Repeat(record.id), FREE)


def worse_moves(move: Move, calls: list[Call], crossed: Crossed, left: Cost) -> Iterator[Move]:
    """The same move with one more thing gone wrong, at each point after the last that it has."""
    step = move.step
    if not isinstance(step, Scripted) or step.interrupts:
        return
    faulted = max((n for n, call in enumerate(calls, 1) if call.fault.name != "ok"), default=0)
    earlier: Counter[str] = Counter()
    for number, call in enumerate(calls if left.faults else (), 1):
        kind = call.operation.kind
        if number > faulted and kind in CALL_FAULTS:
            script = (*getattr(step, kind), *[faults.ok] * len(calls))[: earlier[kind]]
            for fault in CALL_FAULTS[kind]:
                yield Move(replace(step, **{kind: (*script, fault)}), move.cost.plus(FAULT))
        earlier[kind] += 1
    start = crossed.index(("reply", faulted)) if faulted else 0
    for boundary, nth in _kill_points(calls, crossed, start) if left.kills else ():
        yield _interrupted(move, faults.power_cut(boundary, nth), KILL)
    for boundary, nth in crossed[start:] if left.preemptions else ():
        if boundary in _PAUSES and not isinstance(step, steps.Restart):
            yield _interrupted(move, faults.pause(boundary, nth), PREEMPTION)


def _kill_points(calls: list[Call], crossed: Crossed, start: int) -> Crossed:
    """The first boundary after each lasting effect: a commit, or a call that changed the venue.

    A kill anywhere else leaves what a kill at one of these, or between steps, leaves.
    """
    points = []
    committed = False
    for at, (boundary, nth) in enumerate(crossed):
        if boundary in INSIDE_SQLITE:
            committed = True
            continue
        call = calls[nth - 1] if boundary == "reply" else None
        changed_venue = call and (call.operation.kind in ("place", "cancel") or call.wait_until)
        more_calls = any(later == "send" for later, _ in crossed[at:])
        if at >= start and (changed_venue or (committed and more_calls)):
            points.append((boundary, nth))
        committed = False
    return points


def _interrupted(move: Move, interrupt: Interrupt, cost: Cost) -> Move:
    return Move(replace(move.step, interrupts=(interrupt,)), move.cost.plus(cost))


def covered(bounds: Cost) -> list[str]:
    by_call = [
        f"{call}: {', '.join(each.name for each in them)}" for call, them in CALL_FAULTS.items()
    ]
    items = [
        "any number of these steps: submit (buy 2), a stop exit once something has filled, "
        "repeat, cancel (once a request), poll, "
        "reconcile, a full fill, "
        f"a wait of {_WAIT_SECONDS} s, a release of the switch; and healing, from every state"
    ]
    if bounds.faults:
        items.append(f"faults on any call ({'; '.join(by_call)})")
        items.append(
            "a partial fill, a pushed report of any age, or a trip of the switch, as a fault"
        )
    if bounds.kills:
        items.append(
            "a kill with a power cut, and a restart: between steps, after each commit, and before "
            "each reply that changed the venue"
        )
    if bounds.preemptions:
        items.append(
            f"a pause at each {', '.join(_PAUSES)}, with up to {STEPS_WHILE_PAUSED} steps meanwhile"
        )
    return items


def left_out(bounds: Cost) -> list[str]:
    return [
        *(f"all {name}" for name, bound in bounds._asdict().items() if not bound),
        "other faults of each class, other waits, other amounts, and all but the default settings",
        "late arrivals, contradictions, orphans, foreign orders, orders that the venue ends, a "
        "lost or restored journal, changes by others, fees, credentials, failing disks, "
        "halt(), replace(), flatten(), brackets, the stream, the money limits, "
        "the runner, resolutions, pacing, "
        "rate limits on reads and cancels, faults of trade reads, and malformed input; "
        "`orderproof fuzz` draws these",
        "second ways to a state already seen, which matter to an invariant of yours only if it "
        "reads the history or the time",
    ]
