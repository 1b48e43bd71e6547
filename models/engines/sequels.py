"""Chains of steps that see a situation through: to each of its timers, and to each way out.

Drawn one by one, five steps about one order seldom follow each other, so some runs end with these.
A step's type stands for any step of that type, whose values and faults are drawn.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from orderproof.models import faults
from orderproof.models.knowledge import DAY_SECONDS, RequestRecord
from orderproof.models.steps import (
    Accept,
    Cancel,
    Contradict,
    End,
    Fill,
    Foreign,
    HideTrades,
    LoseJournal,
    Misopen,
    Orphan,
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
    Unpause,
    Wait,
)
from orderproof.models.targets import new_name
from orderproof.models.world import World

Chain = Sequence[type[Step] | Step]
Sequel = tuple[Chain, str | None]  # with the request or the orphan that it is about
Pick = Callable[[Sequence[Any]], Any]

_POLL, _RECONCILE, _TEND, _A_SETTLE_TIME = Poll(), Reconcile(), Tend(), Wait(30)
_OUTLAST_A_WATCH = (Wait(DAY_SECONDS + 1), _POLL, _A_SETTLE_TIME, _POLL)
# Their harm shows in what the subject does next.
_MISLEADING_READS = (
    *(faults.slow(9), faults.slow(9), faults.misdated, faults.stale, faults.error_500),
    *(faults.wrong_order, faults.same_page),
)
_LASTING_TROUBLES = (faults.banned, faults.outage(300), faults.endpoint_down)


def of_trouble(world: World, pick: Pick) -> list[Sequel]:
    """For what is amiss now."""
    found: list[Sequel] = []
    for record in world.requests.values():
        found += [(chain, record.id) for chain in _of_a_troubled_request(world, record)]
    for client_id in (*world.ledger.orphans, *sorted(world.ledger.adopted)):
        name = world.ledger.names[client_id].removeprefix("orphan ")
        ends_and_is_told_of_again = (Fill(name, "20"), _POLL, Push(name, age=1), _POLL)
        found += [
            ((_misled(Poll, pick), _POLL), name),
            ((Accept, *ends_and_is_told_of_again), name),
        ]
    return found


def of_calm(world: World, pick: Pick) -> list[Sequel]:
    """For getting into trouble."""
    found: list[Sequel] = [(chain, None) for chain in _of_the_gateway(world, pick)]
    working = [each for each in world.requests.values() if each.orders and each.orders[0].working]
    if working:
        record = pick(working)
        found += [(chain, record.id) for chain in _of_a_working_order(record, pick)]
    return found


def _of_a_troubled_request(world: World, record: RequestRecord) -> Iterator[Chain]:
    stored, name = record.stored, record.id
    if stored is None:
        return
    if stored.is_stuck:
        yield Settle, _POLL, Settle
        yield Fill, Settle, Settle, _POLL
        yield Fill(name, over=True), Settle
        yield Settle(name, by="file"), Restart, _POLL
    if stored.dispute:
        yield Cancel(name, cancel=(faults.error_500,)), _A_SETTLE_TIME, _POLL, _POLL
        yield Settle(name, "too_soon"), Accept, _RECONCILE
        if until := record.orders and world.stage.misreported_until.get(record.orders[0].id):
            last_second = Wait(max(math.ceil(until - world.now) - 1, 0))
            yield last_second, _RECONCILE, Wait(1), _RECONCILE, Wait(29), _RECONCILE
    if stored.dispute or (stored.is_presumed_ended and not stored.final):
        yield _OUTLAST_A_WATCH
    if stored.trades_due_at:
        yield HideTrades, Wait(599), _POLL, Wait(1), _POLL, *_OUTLAST_A_WATCH
    if record.placements and record.belief and record.belief.state == "failed":
        yield (Replace,)


def _of_a_working_order(record: RequestRecord, pick: Pick) -> Iterator[Chain]:
    name, unread = record.id, (faults.error_500,)
    for contradiction in (Contradict, Contradict, Contradict(name, "price", pick((0, 20)))):
        yield contradiction, _POLL, _A_SETTLE_TIME, _POLL
    yield HideTrades, Fill, _POLL, Misopen("other_starting_position")
    yield Fill(name, "0.5"), Push(name), Fill, Reconcile(listing=unread, status=unread), Settle
    yield Fill(name, "1"), End(name, pick(("filled", "canceled"))), Replace, Replace(name, number=2)
    yield LoseJournal, Repeat, Fill(name, "20"), _POLL, Repeat
    yield _misled(Poll, pick), _POLL


def _of_the_gateway(world: World, pick: Pick) -> Iterator[Chain]:
    name, trouble = new_name(world), (pick(_LASTING_TROUBLES),)
    yield Orphan, _RECONCILE
    yield Foreign(3), _misled(Reconcile, pick), _RECONCILE
    troubled = Tend(listing=trouble, status=trouble)
    begins = pick(((Wait(300), troubled), (Wait(300), _TEND, Wait(60), troubled)))
    yield _TEND, *begins, Wait(59), troubled, Wait(1), troubled, _TEND
    disk_fails = (faults.fail(pick(("write", "sync")), seconds=60),)
    yield Fill, Tend(interrupts=disk_fails), _TEND, Wait(60), _TEND
    turned_away = (pick((faults.rate_limited, faults.unreachable)),) * pick((1, 3))
    stops = (faults.pause(pick(("reply", "sleep"))),)
    meanwhile = pick((_RECONCILE, _RECONCILE, Wait(120), Cancel(name)))
    yield Submit(name, place=turned_away, interrupts=stops), meanwhile, Unpause, _RECONCILE
    yield (Submit(name, place=turned_away * 2),)
    if world.limits.max_orders_per_minute:
        yield from [(Wait(60), Submit, Wait(pick((59, 60))), Submit)] * 2
        yield from [(Submit, Submit, Restart(max_orders_per_minute=1), Submit)] * 2


def _misled(read: type[Poll | Reconcile], pick: Pick) -> Step:
    fault = pick(_MISLEADING_READS)
    meets = faults.KINDS[fault.name].meets
    return read(**{call: (fault,) for call in ("status", "listing") if call in meets})
