"""A bot as the subject: whose order is whose, and what it says it believes."""

from typing import TYPE_CHECKING

from orderproof import mockex
from orderproof.models.belief import Belief
from orderproof.models.bots.adapter import has
from orderproof.models.bots.scope import DURABLE
from orderproof.models.bots.stage import request_of
from orderproof.models.errors import BotError
from orderproof.models.history import Action, Believed
from orderproof.models.knowledge import RequestRecord
from orderproof.models.process import Process
from orderproof.models.steps import Scripted

if TYPE_CHECKING:
    from orderproof.models.world import World

# Bots make IDs from the clock, and no two of their actions really begin in one second.
SECONDS_BETWEEN_ACTIONS = 1


class BotProcess(Process):
    def __init__(self, world: "World") -> None:
        from orderproof.models.bots.host import BotHost  # slow to import, and not always needed

        super().__init__(world)
        self._adapter = world.subject.adapter
        self._durable = DURABLE in self._adapter.promises
        self._switches_when_observed = 0
        self.host = BotHost(world)

    def start(self, step: Scripted | None = None, *, reconcile: bool = True) -> None:
        super().start(step, reconcile=False)

    def kill(self, *, power_cut: bool = False) -> None:
        super().kill()
        if not self._durable:
            self._ledger.hints.clear()
            for record in self._ledger.requests.values():
                record.belief = None

    def request_for(self, action: Action, operation: mockex.Operation) -> RequestRecord | None:
        sent = operation.terms
        if sent is None:
            return super().request_for(action, operation)
        running = action.request if action.kind == "submit" else None
        # A submit may first retry an earlier request, which is no order of its own.
        if running is not None and action.terms is not None and _is_alike(action.terms, sent):
            return running
        if known := self._ledger.record_for(operation.client_id):
            return known
        records = self._ledger.requests.values()
        alike = [each for each in records if _is_alike(each.offered[0], sent)]
        if len(alike) > 1 and running is None:
            self._world.cannot_judge(
                f"an order to {sent} could be for request {alike[0].id!r} or {alike[1].id!r}; "
                "declare more `prices` in the adapter, so that each request has its own"
            )
        return alike[0] if len(alike) == 1 else running

    def observe(self, *, everything: bool = False) -> None:
        unchanged = self._switches_when_observed == self._scheduler.switches
        if self.life is None or unchanged or not has(self._adapter, "belief"):
            return
        if self.host.invoke("is_busy"):  # its threads and tasks may call the venue meanwhile
            self.run(None, lambda: self.act("idle", None, self._read_beliefs))
        else:
            self._read_beliefs()
        self._switches_when_observed = self._scheduler.switches

    def _read_beliefs(self) -> None:
        records = list(self._ledger.requests.values())
        requests = [request_of(record.id, record.offered[0]) for record in records]
        try:
            beliefs = self.host.invoke("beliefs", requests)
        except BotError as error:
            self._world.cannot_judge(f"belief() raised:\n{error.traceback}")
            return
        for record, belief in zip(records, beliefs, strict=True):
            self._believe(record, belief)

    def _believe(self, record: RequestRecord, belief: Belief | None) -> None:
        record.has_record = belief is not None
        before = record.belief
        if belief is not None:  # None claims nothing, and takes nothing back
            record.belief = belief
            record.was_not_placed |= belief.state == "failed"
            believed = Believed(self._clock.now, record, belief, None, before, None)
            self._world.emit(believed, "news" if belief != before else "", keep=belief != before)

    def _begin(self, action: Action) -> Action:
        self._clock.advance_to(self._clock.now + SECONDS_BETWEEN_ACTIONS)
        action.at = self._clock.now
        return super()._begin(action)


def _is_alike(asked: mockex.Terms, sent: mockex.Terms) -> bool:
    return (asked.symbol, asked.side, asked.price) == (sent.symbol, sent.side, sent.price)
