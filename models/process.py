"""The subject's process as the world runs it: its lives, and its callers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from orderproof import mockex
from orderproof.fault_injection import Caller, Interrupt, Life
from orderproof.fault_injection.interrupts import INSIDE_SQLITE
from orderproof.models.history import (
    Action,
    Call,
    Hung,
    Interrupted,
    Killed,
    Returned,
)
from orderproof.models.hosts.base import Host
from orderproof.models.knowledge import RequestRecord
from orderproof.models.steps import Scripted

if TYPE_CHECKING:
    from orderproof.models.world import World

RUNAWAY_SECONDS = 2 * 3600  # of its own waiting; such an action is stopped


class Process(ABC):
    host: Host

    def __init__(self, world: "World") -> None:
        self._world = world
        self._clock = world.clock
        self._scheduler = world.scheduler
        self._ledger = world.ledger
        self.life: Life | None = None

    # Running the subject

    def start(self, step: Scripted | None = None, *, reconcile: bool = True) -> None:
        life = self.life = Life(self._scheduler)
        self._ledger.born()

        def boot() -> None:
            assert caller is not None
            caller.pausable = False  # other callers would have nothing to call yet
            opening = self.act("open", step, lambda: self.host.boot(life))
            caller.pausable = True
            if opening.error is not None:
                self.kill()
            elif reconcile and life.alive:
                self.act("reconcile", step, lambda: self.host.invoke("reconcile"))

        caller = Caller(life, step.interrupts if step else (), None)
        self._scheduler.run(caller, boot)
        self._tidy()

    def run(self, step: Scripted | None, work: Callable[[], object]) -> None:
        """Run `work` as a new caller, on a subject that is started first if it is down."""
        if self.life is None:
            self.start()
            self.observe()
        if self.life is not None:
            self._scheduler.run(Caller(self.life, step.interrupts if step else (), None), work)
            self._tidy()

    def call(self, method: str, step: Scripted | None = None, **keywords: object) -> Action | None:
        """Run one of the subject's methods. Returns the action, if it ended."""
        ended, invoke = [], partial(self.host.invoke, method, **keywords)
        self.run(step, lambda: ended.append(self.act(method, step, invoke)))
        return ended[0] if ended else None

    def unpause(self, caller: Caller) -> None:
        self._scheduler.unpause(caller)
        self._tidy()

    def act(
        self,
        kind: str,
        step: Scripted | None,
        invoke: Callable[[], Any],
        request: RequestRecord | None = None,
        terms: mockex.Terms | None = None,
        replacement: RequestRecord | None = None,
    ) -> Action:
        action = self._begin(
            Action(self._clock.now, kind, 0, step, request, terms, replacement=replacement)
        )
        caller = self._scheduler.current
        assert caller is not None
        result: Any = None
        error = None
        try:
            result = invoke()
        except Exception as raised:
            error = raised
        if caller.life.alive:
            action = self._action_behind(result)
            action.result, action.error = result, error
            self._conclude(action)
        return action

    def _begin(self, action: Action) -> Action:
        world, caller, record = self._world, self._scheduler.current, action.request
        assert caller is not None
        caller.context = action
        action.index, action.switches = len(world.history), self._scheduler.switches
        self.checkpoint(action)
        action.informed = not self._ledger.stirred
        if record is not None:
            action.was_stored = record.returned or record.stored is not None
            self._ledger.stirred[record.id] = record
        if sending := _being_sent(action):
            sending.submitting += 1
        action.alone = not world.gate.running
        world.gate.begun(action)
        world.emit(action, action.kind)
        return action

    def kill(self, *, power_cut: bool = False) -> None:
        life, self.life = self.life, None
        if life is not None:
            life.alive = False
        self._stop(power_cut)
        if life is None:
            return
        cut_short = self._world.gate.killed()
        self._ledger.killed(cut_short)
        self._world.emit(Killed(self._clock.now, power_cut, cut_short))
        self._scheduler.end(life)
        self._tidy()

    def close(self) -> None:
        if self.life is not None:
            self.life.alive = False
            self.host.stop(power_cut=False)
            self._scheduler.end(self.life)
        self.host.close()

    # What the ports report

    def action(self) -> Action:
        assert self._scheduler.current is not None, "the subject did I/O when asked for its belief"
        action: Action = self._scheduler.current.context
        return action

    def checkpoint(self, action: Action) -> None:
        action.checkpoint_index = len(self._world.history)
        action.checkpoint_at = self._clock.now

    def sending(self, call: Call) -> None:
        self._world.emit(call, call.operation.kind)
        call.action.calls.append(call)
        self._ledger.sent(call)

    def sleep(self, life: Life, seconds: float) -> None:
        action = self.action()
        if life.alive:
            self._ledger.absorb(action)
        if not seconds >= 0:
            raise ValueError("sleep length must be non-negative")
        wake_at = self._clock.now + seconds
        action.waited_seconds += seconds
        if action.waited_seconds > RUNAWAY_SECONDS:
            self._scheduler.abandon(f"it waited for more than {RUNAWAY_SECONDS // 3600} hours")
        life.cross("sleep")
        self._clock.advance_to(wake_at)
        self.checkpoint(action)

    def interrupted(self, caller: Caller, interrupt: Interrupt) -> None:
        action: Action = caller.context
        self._world.tally.faults[f"{interrupt.effect}_at_{interrupt.at}"] += 1
        self._world.emit(Interrupted(self._clock.now, interrupt, action))
        if interrupt.at in INSIDE_SQLITE:
            self._ledger.journal_troubled()
        if interrupt.effect == "fail":
            action.failed_at.add(interrupt.at)
            if sending := _being_sent(action):
                sending.shaken = True
        elif interrupt.effect == "pause":
            action.disturbed = True
        else:
            self.kill(power_cut=interrupt.effect == "power_cut")

    def hung(self, caller: Caller, why: str) -> None:
        self._world.emit(Hung(self._clock.now, caller.context, why))
        self.kill()

    # What differs between subjects

    @abstractmethod
    def observe(self, *, everything: bool = False) -> None:
        """Read the subject's beliefs."""

    def action_for(self, operation: mockex.Operation) -> Action:
        """The action that a call belongs to."""
        return self.action()

    def request_for(self, action: Action, operation: mockex.Operation) -> RequestRecord | None:
        """The request that a call is about."""
        order = self._world.exchange.find(operation)
        return self._ledger.record_for(order.client_id if order else operation.client_id)

    def _action_behind(self, result: object) -> Action:
        return self.action()

    def _stop(self, power_cut: bool) -> None:
        self.host.stop(power_cut=power_cut)

    def _take_outcome(self, action: Action) -> None:
        if action.kind == "cancel" and action.request is not None and action.error is None:
            record = action.request
            record.cancel_accepted = True
            record.withdrawn_index = record.withdrawn_index or len(self._world.history)

    def _conclude(self, action: Action) -> None:
        self._ledger.absorb(action)
        action.disturbed |= action.switches != self._scheduler.switches
        action.calm = action.alone and not (action.disturbed or action.failed_at or action.error)
        if sending := _being_sent(action):
            sending.submitting -= 1
            self._ledger.stirred[sending.id] = sending
        self._take_outcome(action)
        self._world.gate.returned(action)
        self._world.emit(Returned(self._clock.now, action), action.kind)
        self._ledger.returned(action)
        if action.request is not None:
            self._ledger.stirred[action.request.id] = action.request

    def _tidy(self) -> None:
        if self.life is None and self._scheduler.current is None:
            self.host.clear_the_dead()


def _being_sent(action: Action) -> RequestRecord | None:
    return action.request if action.kind == "submit" else action.replacement
