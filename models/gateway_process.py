"""Our gateway as the subject: what its ports report, and what it says of each order."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec

from orderproof import gateway, mockex
from orderproof.fault_injection import Caller, Interrupt
from orderproof.fault_injection.interrupts import INSIDE_SQLITE
from orderproof.gateway import State
from orderproof.models.belief import Belief, BeliefState
from orderproof.models.history import (
    Action,
    Alerted,
    Believed,
    Call,
    Decided,
    Heard,
    Returned,
)
from orderproof.models.hosts import make_host
from orderproof.models.hosts.base import GatewayHost
from orderproof.models.knowledge import RequestRecord
from orderproof.models.market import terms_of
from orderproof.models.process import Process
from orderproof.models.steps import Scripted, Tend
from orderproof.models.tending import Tender

if TYPE_CHECKING:
    from orderproof.models.world import World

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


class _LoggedResolution(msgspec.Struct):
    id: str


class _LogLine(msgspec.Struct):
    ts: float
    seq: int
    event: str
    request_id: str | None = None
    opening: int = 0
    resolution: _LoggedResolution | None = None


_JUDGED_LINES = re.compile(rb'(?m)^\{[^\n]{,60}"event":"(?:send|opened|resolution)".*')
_decode_log_line = msgspec.json.Decoder(_LogLine).decode


class GatewayProcess(Process):
    host: GatewayHost

    def __init__(self, world: "World", *, real: bool) -> None:
        super().__init__(world)
        self._log_offset = 0
        self.journal_is_behind = False  # a write failed, so it may know more than it says
        self._unfinished: dict[str, RequestRecord] = {}
        self._switches_when_observed = 0
        self.unheard_failures = 0  # of on_order
        self.logged_openings: list[int] = []
        self.logged_resolutions: list[str] = []  # their IDs
        self._tender: Tender | None = None
        self.host = make_host(world, self, real=real)

    def start(self, step: Scripted | None = None, *, reconcile: bool = True) -> None:
        self.journal_is_behind, self.unheard_failures = False, 0
        super().start(step, reconcile=reconcile)

    def interrupted(self, caller: Caller, interrupt: Interrupt) -> None:
        self.journal_is_behind |= interrupt.at in INSIDE_SQLITE
        super().interrupted(caller, interrupt)

    def action_for(self, operation: mockex.Operation) -> Action:
        action = self.action()
        if operation.terms is not None and action.replacement is not None:
            return self._go_on_as_submit(action, operation.terms.quantity)
        return action

    def request_for(self, action: Action, operation: mockex.Operation) -> RequestRecord | None:
        if operation.kind == "place" and action.kind == "submit":
            return action.request
        return super().request_for(action, operation)

    def sending(self, call: Call) -> None:
        if call.operation.kind == "place":
            self._read_the_log()
            self._decide(call.action, None)
        super().sending(call)

    def committing(self) -> None:
        if self._scheduler.current is not None:
            action = self.action()
            self._ledger.committed(action)
            self.checkpoint(action)
            self._note_grounds(action)

    def read_switch(self, on: bool) -> None:
        if self._scheduler.current is not None:  # and not the harness, asking for the status
            self.action().switch_reads.append(on)
            self._world.gate.switch_was_seen_on |= on

    def hear(self, news: gateway.Alert | gateway.Order) -> None:
        if isinstance(news, gateway.Alert):
            self.unheard_failures -= news.kind == "callback_failed"
            self._ledger.alerted.add((news.kind, news.client_order_id))
            self._world.emit(Alerted(self._clock.now, news))
            return
        self.unheard_failures += self._world.config.callbacks_fail
        if record := self._ledger.requests.get(news.request_id):
            self._world.emit(Heard(self._clock.now, record, news), keep=False)
            record.heard, record.is_listened_to = (news.state, news.filled), True

    def tend(self, step: Tend | None = None) -> None:
        def run_round() -> None:
            assert self.life is not None
            if self._tender is None or self._tender.life is not self.life:
                self._tender = Tender(self._world, self.life)
            self._tender.run_round(step)

        self.run(step, run_round)

    def forget_everything(self) -> None:
        self.host.wipe()
        self._log_offset = 0
        self._unfinished.clear()
        self.logged_openings.clear()
        self.logged_resolutions.clear()

    def observe(self, *, everything: bool = False, within_a_step: bool = False) -> None:
        """Read the beliefs that may have changed, unless a paused caller holds the lock."""
        if self.life is None or self.life.locks_held:
            return
        if not within_a_step:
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

    def peek(self, method: str, *arguments: str) -> Any:
        """Ask as the harness, so that no caller's pause or kill lands on the question."""
        try:
            return self._scheduler.look(self.host.invoke, method, *arguments)
        except Exception as error:
            failed = Action(self._clock.now, method, len(self._world.history), error=error)
            self._world.emit(Returned(self._clock.now, failed), method)
            self.kill()
            return None

    def _begin(self, action: Action) -> Action:
        super()._begin(action)
        action.informed &= not self.journal_is_behind
        return action

    def _stop(self, power_cut: bool) -> None:
        self._read_the_log()
        super()._stop(power_cut)
        self._log_offset = min(self._log_offset, self.host.log_size())

    def _action_behind(self, result: object) -> Action:
        action = self.action()
        new = action.replacement
        if isinstance(result, gateway.Order) and result.state is State.BLOCKED:
            only_attempt = new is not None and len(new.offered) == 1
            return self._go_on_as_submit(action, result.quantity) if only_attempt else action
        return action

    def _go_on_as_submit(self, replace: Action, quantity: Decimal) -> Action:
        """A replace has shown its new request, and is judged from here on as a submit of it."""
        record, grounds = replace.replacement, replace.grounds
        assert record is not None and replace.terms is not None
        replace.disturbed = True  # it has not returned, so nothing can be said of its result
        replace.goes_on = True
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
        submit.switch_reads, submit.began_as = replace.switch_reads, replace
        return submit

    def _take_outcome(self, action: Action) -> None:
        super()._take_outcome(action)
        if action.replacement is not None:
            action.replacement.returned |= action.result is not None
            if action.error is not None:
                self._ledger.restart_the_wait(action.replacement)
        elif action.kind == "open" and action.error is None:
            self._apply_restart_policy()
        elif action.kind == "submit" and action.request is not None:
            self._take_submit(action, action.request)

    def _take_submit(self, action: Action, record: RequestRecord) -> None:
        result = action.result
        if isinstance(result, gateway.Order):
            self._note_grounds(action)
            adopted = record.inherited and self._ledger.adopts
            if action.grounds is not None and action.grounds.first and not adopted:
                blocked = result.state is State.BLOCKED
                self._decide(action, (result.reason or "") if blocked else None)
            record.returned = True
        elif action.grounds is not None and action.failed_at:
            self._ledger.restart_the_wait(record)
            record.log_cut_it_short = action.grounds.first and not action.journal_failed

    def _conclude(self, action: Action) -> None:
        super()._conclude(action)
        # After a pause, the order that was returned may be older than one seen since.
        is_current = not action.disturbed and not action.replacement
        if is_current and action.request and isinstance(action.result, gateway.Order):
            self._believe(action.request, action.result)

    def _believe(self, record: RequestRecord, stored: gateway.Order | None) -> None:
        if stored is not None and (stored.needs_reading or stored.trades_due_at):
            self._unfinished[record.id] = record
        else:
            self._unfinished.pop(record.id, None)
        stored_before, before = record.stored, record.belief
        record.stored = stored
        is_news = stored != stored_before
        if stored is None:
            record.belief = None
        elif is_news:
            record.belief = Belief(_BELIEFS[stored.state], stored.filled)
            if stored_before is None or stored.filled > stored_before.filled:
                record.filled_seen_at = self._clock.now
            record.terms = record.terms or terms_of(stored)
            if stored.state is State.NOT_PLACED and not record.was_not_placed:
                record.was_not_placed, record.settled_by = True, self._clock.now
            if record.client_id is None:
                self._ledger.learn_unsent_id(record, stored.client_order_id)
        if record.log_cut_it_short and record.belief is not None:
            record.known_unclear |= not record.belief.terminal
            record.log_cut_it_short = False
        event = Believed(self._clock.now, record, record.belief, stored, before, stored_before)
        self._world.emit(event, "news" if is_news else "", keep=is_news)
        if not record.is_listened_to and not self._world.gate.running:
            record.heard = (stored.state, stored.filled) if stored else None
            record.is_listened_to = True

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

    def _read_the_log(self) -> None:
        fresh = self.host.read_log(self._log_offset)
        self._log_offset += len(fresh)
        for line in _JUDGED_LINES.findall(fresh):
            try:
                entry = _decode_log_line(line)
            except ValueError:
                continue
            if entry.event == "opened":
                self.logged_openings.append(entry.opening)
            elif entry.resolution is not None:
                self.logged_resolutions.append(entry.resolution.id)
            elif record := self._ledger.requests.get(entry.request_id or ""):
                record.logged_sends += 1
