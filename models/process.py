"""The subject's process as the world runs it: its lives, its callers, and what it says it believes."""

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec

from orderproof import gateway, mockex
from orderproof.fault_injection import Caller, Interrupt, Life
from orderproof.fault_injection.interrupts import INSIDE_SQLITE
from orderproof.gateway import State
from orderproof.models.belief import Belief, BeliefState
from orderproof.models.history import (
    Action,
    Alerted,
    Believed,
    Call,
    Decided,
    Hung,
    Interrupted,
    Killed,
    Returned,
)
from orderproof.models.hosts.base import Host
from orderproof.models.knowledge import RequestRecord
from orderproof.models.market import terms_of
from orderproof.models.steps import Scripted

if TYPE_CHECKING:
    from orderproof.models.world import World

RUNAWAY_SECONDS = 2 * 3600  # of its own waiting; such an action is stopped

_BELIEFS: dict[State, BeliefState] = {
    State.BLOCKED: "failed",
    State.SUBMITTING: "unknown",
    State.UNKNOWN: "unknown",
    State.OPEN: "open",
    State.PARTIALLY_FILLED: "open",
    State.FILLED: "filled",
    State.CANCELED: "canceled",
    State.REJECTED: "failed",
    State.NOT_PLACED: "failed",
}


class _LogLine(msgspec.Struct):
    ts: float
    seq: int
    event: str
    request_id: str | None = None


_decode_log_line = msgspec.json.Decoder(_LogLine).decode


class Process:
    host: Host

    def __init__(self, world: "World") -> None:
        self._world = world
        self._clock = world.clock
        self._scheduler = world.scheduler
        self._ledger = world.ledger
        self.life: Life | None = None
        self._log_offset = 0
        self._journal_is_behind = False  # a write failed, so it may know more than it says
        self._unfinished: dict[str, RequestRecord] = {}
        self._switches_when_observed = 0

    # Running the subject

    def start(self, step: Scripted | None = None, *, reconcile: bool = True) -> None:
        life = self.life = Life(self._scheduler)
        self._ledger.born()
        self._journal_is_behind = False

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

    def call(self, method: str, step: Scripted | None = None) -> Action | None:
        """Run one of the subject's methods that takes nothing. Returns the action, if it ended."""
        ended = []
        self.run(
            step, lambda: ended.append(self.act(method, step, lambda: self.host.invoke(method)))
        )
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
            action = caller.context  # a replace may have gone on as a submit
            if action.replacement and _is_fresh_refusal(action, result):
                action = self.go_on_as_submit(action, result.quantity)
            action.result, action.error = result, error
            self._conclude(action)
        return action

    def go_on_as_submit(self, replace: Action, quantity: Decimal) -> Action:
        """A replace has shown its new request, and is judged from here on as a submit of it."""
        record, grounds = replace.replacement, replace.grounds
        assert record is not None and replace.terms is not None
        replace.disturbed = True  # it has not returned, so nothing can be said of its result
        self._conclude(replace)
        terms = msgspec.structs.replace(replace.terms, quantity=quantity)
        record.offered.append(terms)
        submit = self._begin(Action(replace.decided_at, "submit", 0, replace.step, record, terms))
        submit.index, submit.grounds, submit.was_stored = replace.index, grounds, False
        submit.checkpoint_index, submit.checkpoint_at = (
            replace.checkpoint_index,
            replace.checkpoint_at,
        )
        submit.failed_at, submit.disturbed = replace.failed_at, True
        submit.switch_reads = replace.switch_reads
        return submit

    def _begin(self, action: Action) -> Action:
        world, caller, record = self._world, self._scheduler.current, action.request
        assert caller is not None
        caller.context = action
        action.index, action.switches = len(world.history), self._scheduler.switches
        self.checkpoint(action)
        action.informed = not self._ledger.stirred and not self._journal_is_behind
        if record is not None:
            action.was_stored = record.returned or record.stored is not None
            self._ledger.stirred[record.id] = record
        if sending := _being_sent(action):
            sending.submitting += 1
        action.alone = not world.gate.running
        world.gate.begun(action)
        world.emit(action)
        return action

    def kill(self, *, power_cut: bool = False) -> None:
        life, self.life = self.life, None
        if life is not None:
            life.alive = False
        self._count_logged_sends()
        self.host.stop(power_cut=power_cut)
        self._log_offset = min(self._log_offset, self.host.log_size())
        if life is None:
            return
        cut_short = self._world.gate.killed()
        self._ledger.killed(cut_short)
        self._world.emit(Killed(self._clock.now, power_cut, cut_short))
        self._scheduler.end(life)
        self._tidy()

    def forget_everything(self) -> None:
        self.host.wipe()
        self._log_offset = 0
        self._unfinished.clear()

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

    def committing(self) -> None:
        if self._scheduler.current is not None:
            action = self.action()
            self._ledger.committed(action)
            self.checkpoint(action)
            self._note_grounds(action)

    def sending(self, call: Call) -> None:
        action = call.action
        if call.operation.kind == "place":
            self._count_logged_sends()
            self._decide(action, None)
        self._world.emit(call)
        action.calls.append(call)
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

    def read_switch(self, on: bool) -> None:
        self.action().switch_reads.append(on)
        self._world.gate.switch_was_seen_on |= on

    def alerted(self, alert: gateway.Alert) -> None:
        self._ledger.alerted.add((alert.kind, alert.client_order_id))
        self._world.emit(Alerted(self._clock.now, alert))

    def interrupted(self, caller: Caller, interrupt: Interrupt) -> None:
        action: Action = caller.context
        self._world.tally.faults[f"{interrupt.effect}_at_{interrupt.at}"] += 1
        self._world.emit(Interrupted(self._clock.now, interrupt, action))
        if interrupt.at in INSIDE_SQLITE:
            self._ledger.journal_troubled()
        if interrupt.effect == "fail":
            action.failed_at.add(interrupt.at)
            self._journal_is_behind |= action.journal_failed
        elif interrupt.effect == "pause":
            action.disturbed = True
        else:
            self.kill(power_cut=interrupt.effect == "power_cut")

    def hung(self, caller: Caller, why: str) -> None:
        self._world.emit(Hung(self._clock.now, caller.context, why))
        self.kill()

    # What the subject says

    def observe(self, *, everything: bool = False) -> None:
        """Read the beliefs that may have changed, unless a paused caller holds the lock."""
        if self.life is None or self.life.locks_held:
            return
        if self._switches_when_observed == self._scheduler.switches and not everything:
            return
        self._switches_when_observed = self._scheduler.switches
        records = self._ledger.requests if everything else self._unfinished | self._ledger.stirred
        self._ledger.stirred = {}
        for record in records.values():
            stored = self.peek("order", record.id)
            if self.life is None:
                return
            self._believe(record, stored)

    def peek(self, method: str, argument: str) -> Any:
        try:
            return self.host.invoke(method, argument)
        except Exception as error:
            failed = Action(self._clock.now, method, len(self._world.history), error=error)
            self._world.emit(Returned(self._clock.now, failed))
            self.kill()
            return None

    def _believe(self, record: RequestRecord, stored: gateway.Order | None) -> None:
        if stored is not None and (stored.needs_reading or stored.trades_due_at):
            self._unfinished[record.id] = record
        else:
            self._unfinished.pop(record.id, None)
        stored_before, before = record.stored, record.belief
        record.stored = stored
        if stored is None:
            record.belief = None
        elif stored != stored_before:
            record.belief = Belief(_BELIEFS[stored.state], stored.filled)
            if stored_before is None or stored.filled > stored_before.filled:
                record.filled_seen_at = self._clock.now
            record.terms = record.terms or terms_of(stored)
            if stored.state is State.NOT_PLACED and not record.was_not_placed:
                record.was_not_placed, record.settled_by = True, self._clock.now
            if record.client_id is None:
                record.client_id = stored.client_order_id
                self._ledger.names[stored.client_order_id] = record.id
        if record.log_cut_it_short and record.belief is not None:
            record.known_unclear |= not record.belief.terminal
            record.log_cut_it_short = False
        event = Believed(self._clock.now, record, record.belief, stored, before, stored_before)
        self._world.emit(event, keep=stored != stored_before)

    def _conclude(self, action: Action) -> None:
        self._ledger.absorb(action)
        record, result = action.request, action.result
        action.disturbed |= action.switches != self._scheduler.switches
        action.calm = action.alone and not (action.disturbed or action.failed_at or action.error)
        if sending := _being_sent(action):
            sending.submitting -= 1
            self._ledger.stirred[sending.id] = sending
        if action.replacement is not None:
            if action.error is not None:
                action.replacement.shaken = True
                self._ledger.restart_the_wait(action.replacement)
            action.replacement.returned |= result is not None
        if action.kind == "open" and action.error is None:
            self._apply_restart_policy()
        elif action.kind == "submit" and record is not None:
            if isinstance(result, gateway.Order):
                self._note_grounds(action)
                adopted = record.inherited and self._ledger.adopts
                if action.grounds is not None and action.grounds.first and not adopted:
                    blocked = result.state is State.BLOCKED
                    self._decide(action, (result.reason or "") if blocked else None)
                record.returned = True
            elif action.grounds is not None and action.failed_at:
                record.shaken = True
                self._ledger.restart_the_wait(record)
                record.log_cut_it_short = action.grounds.first and not action.journal_failed
        elif action.kind == "cancel" and record is not None:
            if action.error is None:
                record.cancel_accepted = True
                record.withdrawn_index = record.withdrawn_index or len(self._world.history)
        self._world.gate.returned(action)
        self._world.emit(Returned(self._clock.now, action))
        if record is None:
            return
        self._ledger.stirred[record.id] = record
        # After a pause, the order that was returned may be older than one seen since.
        if not action.disturbed and isinstance(result, gateway.Order) and not action.replacement:
            self._believe(record, result)

    def _apply_restart_policy(self) -> None:
        if self._world.config.on_restart == "cancel":
            for record in self._ledger.requests.values():
                record.cancel_asked = True
                record.cancel_accepted |= record.surely_live and not record.was_not_placed

    def _note_grounds(self, action: Action) -> None:
        """A submit is decided by its first commit, and a replace by its last before it sends."""
        if action.terms is not None and (action.grounds is None or action.replacement):
            world, switch_file = self._world, self.host.has_switch_file()
            first = action.grounds.first if action.grounds else None
            action.decided_at = self._clock.now
            action.grounds = world.gate.grounds(action, action.terms, world.limits, switch_file)
            if first is not None:
                action.grounds = msgspec.structs.replace(action.grounds, first=first)

    def _decide(self, action: Action, refusal: str | None) -> None:
        self._note_grounds(action)
        if action.grounds is not None and not action.decided:
            action.decided, action.admitted = True, refusal is None
            self._world.emit(Decided(self._clock.now, action, action.grounds, refusal), keep=False)

    def _count_logged_sends(self) -> None:
        fresh = self.host.read_log(self._log_offset)
        self._log_offset += len(fresh)
        for line in fresh.splitlines():
            if b'"send"' in line:
                try:
                    entry = _decode_log_line(line)
                except ValueError:
                    continue
                record = self._ledger.requests.get(entry.request_id or "")
                if entry.event == "send" and record is not None:
                    record.logged_sends += 1

    def _tidy(self) -> None:
        if self.life is None and self._scheduler.current is None:
            self.host.clear_the_dead()


def _being_sent(action: Action) -> RequestRecord | None:
    return action.request if action.kind == "submit" else action.replacement


def _is_fresh_refusal(replace: Action, result: object) -> bool:
    blocked = isinstance(result, gateway.Order) and result.state is State.BLOCKED
    return blocked and replace.grounds is not None and replace.grounds.first
