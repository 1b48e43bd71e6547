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
    Halt,
    HideTrades,
    LoseJournal,
    Misopen,
    Orphan,
    Poll,
    Push,
    Reconcile,
    Release,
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
_SEES_TROUBLE_THROUGH = (True, True, False)
_PAUSES_OF_A_SUBMIT = (
    *(faults.pause("lock", nth) for nth in (2, 3, 4)),
    *(faults.pause(at) for at in ("append", "send", "reply")),
    faults.pause("stat", 2),
)


def draw(world: World, pick: Pick) -> Sequel:
    troubles = _of_trouble(world, pick) if pick(_SEES_TROUBLE_THROUGH) else []
    sequel: Sequel = pick(troubles or _of_calm(world, pick))
    return sequel


def _of_trouble(world: World, pick: Pick) -> list[Sequel]:
    """For what is amiss now."""
    found: list[Sequel] = []
    for record in world.requests.values():
        found += [(chain, record.id) for chain in _of_a_troubled_request(world, record, pick)]
    for client_id in (*world.ledger.orphans, *sorted(world.ledger.adopted)):
        name = world.ledger.names[client_id].removeprefix("orphan ")
        ends_and_is_told_of_again = (Fill(name, "20"), _POLL, Push(name, age=1), _POLL)
        found += [
            ((_misled(Poll, pick), _POLL), name),
            ((Accept, *ends_and_is_told_of_again), name),
            ((Fill(name), _POLL, Push(name, age=1), Accept(name)), name),
        ]
    return found


def _of_calm(world: World, pick: Pick) -> list[Sequel]:
    """For getting into trouble."""
    chains = *_of_a_new_request(world, pick), *_of_the_account(world, pick), *_of_the_runner(pick)
    found: list[Sequel] = [(chain, None) for chain in chains]
    working = [each for each in world.requests.values() if each.orders and each.orders[0].working]
    if working:
        record = pick(working)
        found += [(chain, record.id) for chain in _of_a_working_order(world, record, pick)]
    return found


def _of_a_troubled_request(world: World, record: RequestRecord, pick: Pick) -> Iterator[Chain]:
    stored, name = record.stored, record.id
    if stored is None:
        return
    if stored.is_stuck:
        yield Settle, _POLL, Settle
        yield Fill, Settle, _POLL
        too_low = Settle(name, pick(("unsaid", "overtaken")))
        yield Fill(name, over=pick((False, True))), too_low, Settle(name), pick((_POLL, Replace))
        yield Fill(name, over=True), Settle
        yield Settle(name, by="file"), Restart, _POLL
    if stored.dispute:
        yield Cancel(name, cancel=(faults.error_500,)), _A_SETTLE_TIME, _POLL, _POLL
        yield Settle(name, "too_soon"), Accept, _RECONCILE
        yield Restart(), _A_SETTLE_TIME, _POLL, *_OUTLAST_A_WATCH
        if until := record.orders and world.stage.misreported_until.get(record.orders[0].id):
            last_second = Wait(max(math.ceil(until - world.now) - 1, 0))
            yield last_second, _RECONCILE, Wait(1), _RECONCILE, Wait(29), _RECONCILE
    if stored.dispute or (stored.is_presumed_ended and not stored.final):
        yield _OUTLAST_A_WATCH
    if stored.trades_due_at:
        yield HideTrades, Wait(599), _POLL, Wait(1), _POLL, *_OUTLAST_A_WATCH
    if record.placements and record.belief and record.belief.state == "failed":
        yield (Replace,)


def _of_a_working_order(world: World, record: RequestRecord, pick: Pick) -> Iterator[Chain]:
    name, unread = record.id, (faults.error_500,)
    for contradiction in (Contradict, Contradict, Contradict(name, "price", pick((0, 20)))):
        yield contradiction, _POLL, _A_SETTLE_TIME, _POLL
    misreported = Contradict(name, pick(("symbol", "symbol", "side")), 100), _A_SETTLE_TIME, _POLL
    looks_back = Reconcile(listing=(faults.stale,), status=(faults.stale,))
    for ending in (Settle(name), pick((Settle(name, "too_soon"), End))):
        yield *misreported, ending, _POLL, looks_back
    yield HideTrades, Fill, _POLL, Misopen("other_starting_position")
    # A fill that only trades or a disputed report have shown must outlast a person's word.
    word = pick((Settle, Settle(name, "unsaid")))
    yield Fill(name, "0.5"), Push(name), Fill, Reconcile(listing=unread, status=unread), word
    shown_in_dispute = Fill(name), Contradict(name, "price", 20), _POLL, Wait(20)
    yield *shown_in_dispute, Push(name, age=1), word
    yield *shown_in_dispute, Settle(name, "too_soon"), Accept(name), _RECONCILE
    later = Submit(new_name(world), quantity="1", place=(faults.fills,))
    yield Fill(name), Wait(7200), later, HideTrades(later.name), _POLL
    yield Fill(name, "1"), End(name, pick(("filled", "canceled"))), Replace, Replace(name, number=2)
    if world.stage.may_lose_journal:
        lost = LoseJournal, Repeat, Fill(name, "20"), _POLL, Repeat
        yield from [lost] * (3 if world.ledger.adopts else 1)
    yield _misled(Poll, pick), _POLL


def _of_the_account(world: World, pick: Pick) -> Iterator[Chain]:
    yield Orphan, _RECONCILE
    yield Foreign(3), _misled(Reconcile, pick), _RECONCILE
    yield Wait(3600), _RECONCILE, Wait(3599), _RECONCILE, Wait(1), _RECONCILE
    if world.config.venue_clock_seconds:  # which a new life cannot learn from these replies
        yield (Restart(listing=(faults.misdated,) * 2, status=(faults.misdated,) * 2),)
    fills = Submit(new_name(world), quantity="3", place=(faults.fills,))
    then = Submit(new_name(world, later=1), pick(("sell", "buy")), pick(("1", "3")))
    yield fills, Restart(max_position="1"), then
    if world.limits.max_orders_per_minute:
        yield from [(Wait(60), Submit, Wait(pick((59, 60))), Submit)] * 2
        small = [Submit(new_name(world, later=each), quantity="0.5") for each in range(3)]
        yield from [(Wait(60), *small[:2], Restart(max_orders_per_minute=1), small[2])] * 2


def _of_the_runner(pick: Pick) -> Iterator[Chain]:
    trouble = (pick(_LASTING_TROUBLES),)
    troubled = Tend(listing=trouble, status=trouble)
    begins = pick(((Wait(300), troubled), (Wait(299), _TEND, Wait(1), _TEND, Wait(60), troubled)))
    yield _TEND, *begins, Wait(59), troubled, Wait(1), troubled, _TEND
    disk_fails = (faults.fail(pick(("write", "sync")), seconds=60),)
    yield Fill, Tend(interrupts=disk_fails), _TEND, Wait(60), _TEND


def _of_a_new_request(world: World, pick: Pick) -> Iterator[Chain]:
    name = new_name(world)
    turned_away = (pick((faults.rate_limited, faults.unreachable)),) * pick((1, 3))
    yield (Submit(name, place=turned_away * 2),)
    stops = (faults.pause(pick(("reply", "sleep"))),)
    for meanwhile in (pick((_RECONCILE, _RECONCILE, Wait(120), Cancel(name))), Trip()):
        yield Submit(name, place=turned_away, interrupts=stops), meanwhile, Unpause, Release
    unheard: dict[str, Any] = {"place": (faults.lost_reply,), "status": (faults.stale,) * 2}
    before_its_resend = (faults.pause("stat", 3),)
    yield Submit(name, **unheard, interrupts=before_its_resend), pick((Push, Cancel)), Unpause
    cancels = pick(((), (faults.error_500,) * 2))
    found = pick((Reconcile, Reconcile, Poll))(cancel=cancels)
    yield Submit(name, place=(faults.backlog,)), _A_SETTLE_TIME, _POLL, _POLL, Wait(120), found
    for rival in (pick((Trip, Halt, Cancel, Push)), Repeat):
        yield Submit(name, interrupts=(pick(_PAUSES_OF_A_SUBMIT),)), rival, Unpause, Release
    # The limit has room for either, and not for both.
    first = Submit(name, symbol="other", interrupts=(faults.pause("lock", pick((2, 3, 4))),))
    second = Submit(new_name(world, later=1), symbol="other")
    yield Restart(max_position="3"), first, second, Unpause


def _misled(read: type[Poll | Reconcile], pick: Pick) -> Step:
    fault = pick(_MISLEADING_READS)
    meets = faults.KINDS[fault.name].meets
    return read(**{call: (fault,) for call in ("status", "listing") if call in meets})
