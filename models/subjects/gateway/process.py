"""A gateway's process as the world runs it: what its ports report, and what it says when asked."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from orderproof import gateway, mockex
from orderproof.gateway import State
from orderproof.models.belief import Belief, BeliefState
from orderproof.models.faults import KINDS
from orderproof.models.history import Action, Alerted, Announced, Call, Inspected, Returned
from orderproof.models.oracle.access import is_locked_out
from orderproof.models.oracle.oracle import Oracle, tracked
from orderproof.models.oracle.tracked import Tracked
from orderproof.models.steps import DAY_SECONDS, Restart, Scripted
from orderproof.models.subjects.gateway.host import GatewayHost
from orderproof.models.subjects.gateway.switch import HALTS, SwitchWatch
from orderproof.models.terms import group_request_for, request_for, terms_of
from orderproof.models.world.driver import Driver
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire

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
_TRADES_AWAITED_SECONDS = 600  # by the manual
_SEND_LINES = re.compile(rb'(?m)^\{[^\n]{,60}"event":"send","request_id":"([^"]*)"')
_CLOSING_LINES = re.compile(rb'"request_id":"(flatten-[^"]*)"(?:,"client_order_id":"([^"]*)")?')


class ByCaller:
    """A gateway's placement is for the request that its caller is submitting."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle

    def owner_of(self, action: Action, sent: mockex.Terms, client_id: str | None) -> Tracked:
        if action.places is None or action.terms is None:
            record = self._oracle.by_client_id.get(client_id or "")
            record = record or self._oracle.unasked(Tracked(f"own-{action.index}", "own"))
            if record.is_closing:
                price = self._oracle.dialect.exchange.price(sent.symbol)
                sent = msgspec.structs.replace(sent, price=price, reduce_only=True)
            record.terms = record.terms or sent
            return record
        record = tracked(action.places)
        if record.terms is None:
            quantity = sent.quantity if action.kind == "replace" else action.terms.quantity
            record.terms = msgspec.structs.replace(action.terms, quantity=quantity)
        return record


class GatewayProcess(Driver):
    host: GatewayHost

    def __init__(self, stage: Stage, wire: SteppedWire, host: Callable[[Any], GatewayHost]) -> None:
        super().__init__(stage, wire)
        self.attribution = ByCaller(stage.oracle)
        self.host = host(self)
        self.switch = SwitchWatch(stage.oracle, self.host)
        self._log_offset = 0
        self._switches_when_observed = 0

    def request_for(self, name: str, terms: mockex.Terms) -> gateway.OrderRequest:
        record = self.oracle.requests.get(name)
        return (group_request_for if record and record.legs else request_for)(name, terms)

    def attribution_of(self, action: Action, placement: mockex.Operation) -> Tracked:
        self._read_the_log()
        return super().attribution_of(action, placement)

    def start(self, step: Scripted | None = None) -> None:
        oracle = self.oracle
        oracle.journal_is_behind, oracle.unheard_failures = False, 0
        oracle.grounds.reconciled = oracle.knows_the_account = oracle.grounds.has_reconciled = False
        oracle.grounds.drift.looks = 0  # a new life may wait a whole settle time anew
        for record in oracle.records.values() if self.stage.config.on_restart == "cancel" else ():
            record.may_be_canceled_anyway |= not record.is_exit
        super().start(step)

    def opened(self, step: Scripted | None) -> None:
        for record in (each for each in self.oracle.requests.values() if not each.is_exit):
            if self.stage.config.on_restart == "cancel" and record.known_since_index is not None:
                record.cancel_accepted_index = len(self.stage.history)
        if not isinstance(step, Restart) or step.reconcile:
            self.act("reconcile", step, lambda: self.host.invoke("reconcile"))

    def end_life(self, *, power_cut: bool = False) -> None:
        self._read_the_log()
        super().end_life(power_cut=power_cut)
        self._log_offset = min(self._log_offset, self.host.log_size())
        self.switch.killed()

    def act(self, kind: str, *arguments: Any, **keywords: Any) -> Action:
        if kind == "reconcile":
            self.oracle.grounds.reconciled = None
        elif kind in (*HALTS, "resume"):
            self.switch.begun(kind)
        if self.oracle.grounds.may_flatten:
            self.oracle.grounds.reconciled = None
        return super().act(kind, *arguments, **keywords)

    def sending(self, call: Call) -> None:
        if call.operation.kind == "info" and self._may_reconcile_inside(call.action):
            self.oracle.grounds.reconciled = None

    def _may_reconcile_inside(self, action: Action) -> bool:
        """An exit and a flatten read the account first, if they need to."""
        return self.oracle.grounds.may_flatten or bool(action.terms and action.terms.reduce_only)

    def ended(self, action: Action) -> None:
        oracle, result = self.oracle, action.result
        if self._may_reconcile_inside(action) and oracle.may_have_waited(action.at):
            oracle.grounds.reconciled = None  # one that a wait held back has made no call
        if action.kind in ("poll", "reconcile") and not (action.error or action.failed_at):
            oracle.journal_is_behind &= action.overlapped  # or it has written all that it knows
        if action.kind == "reconcile":
            later = oracle.history[action.index + 1 :] if action.overlapped else ()
            others = [*oracle.running, *later]
            raced = any(type(each) is Action and each.kind == "reconcile" for each in others)
            raced |= any(type(e) is Returned and e.action.kind == "reconcile" for e in later)
            oracle.grounds.reconciled = None if raced else result is not None and result.clean
            oracle.grounds.has_reconciled |= result is not None and result.clean
            if any(map(self._may_reconcile_inside, (action, *oracle.running))):
                oracle.grounds.reconciled = None
            if oracle.grounds.reconciled and not (action.overlapped or action.failed_at):
                self._saw_the_account(action)
            else:  # a look that fails may put off the next that counts
                oracle.grounds.drift.looked_at = self.clock.now
        elif action.kind in (*HALTS, "resume"):
            self.switch.returned(action)
        elif action.places is not None and isinstance(result, gateway.Order):
            record = tracked(action.places)
            is_blocked = result.state is State.BLOCKED
            is_own_word = is_blocked or not action.overlapped
            if not record.is_decided and is_own_word and result.request_id == record.id:
                why = (result.reason or "") if is_blocked else None
                self.decide(action, record, terms_of(result), why)
            record.was_returned = True

    def hear(self, news: gateway.Alert | gateway.Order) -> None:
        oracle = self.oracle
        if isinstance(news, gateway.Alert):
            oracle.unheard_failures -= news.kind == "callback_failed"
            if record := oracle.by_client_id.get(news.client_order_id or ""):
                record.alerts.add(news.kind)
            self.stage.emit(Alerted(self.clock.now, news))
            return
        self._note_closing(news.request_id, news.client_order_id)
        oracle.unheard_failures += self.stage.config.callbacks_fail
        record = oracle.requests.get(news.request_id) or oracle.by_client_id.get(news.request_id)
        if record is not None:
            self.stage.emit(Announced(self.clock.now, record, news), keep=False)
            record.announced, record.may_be_unannounced = (news.state, news.filled), False

    def observe(self, *, within_a_step: bool = False) -> None:
        """Read its beliefs, unless nothing has run or a paused caller holds the lock."""
        oracle = self.oracle
        if self.life is None or self.life.locks_held:
            return
        if not within_a_step:
            if self._switches_when_observed == self.scheduler.switches:
                return
            self._switches_when_observed = self.scheduler.switches
        if oracle.grounds.may_flatten:
            self._read_the_log()
            status = self.peek("status")
            for order in (*status.doubtful, *status.working) if status else ():
                self._note_closing(order.request_id, order.client_order_id)
        stirred, oracle.stirred = oracle.stirred, {}
        for record in oracle.records.values():
            stored = record.stored
            is_over = stored and stored.final and not (stored.trades_due_at or record.is_irregular)
            if not is_over or record.id in stirred:
                stored = self.peek("order", self._name_of(record))
                if self.life is None:
                    return
                self._believe(record, stored)
        if not oracle.running and not oracle.journal_is_behind:
            self._inspect()

    def peek(self, method: str, *arguments: str) -> Any:
        """Ask as the harness, so that no caller's pause or kill lands on the question."""
        try:
            return self.scheduler.look(self.host.invoke, method, *arguments)
        except Exception as error:
            failed = Action(self.clock.now, method, len(self.stage.history), error=error)
            self.stage.emit(Returned(self.clock.now, failed), method)
            self.end_life()
            return None

    def replace_the_folder(self, files: Mapping[str, bytes]) -> None:
        self.host.wipe()
        for name, data in files.items():
            self.host.put_file(name, data)
        self._log_offset = self.host.log_size()
        self.switch.released()
        self.oracle.grounds.loss_shown_on = None

    def _saw_the_account(self, action: Action) -> None:
        oracle, records = self.oracle, self.oracle.records.values()
        if not oracle.grounds.is_elsewhere and not any(map(is_locked_out, action.calls)):
            oracle.grounds.may_be_barred.clear()
        if not oracle.grounds.drift.gross or any(each.is_yesterdays for each in records):
            return
        # A read that trails may show no difference at all, and an unread trade may hold a fee.
        if any(KINDS[call.fault.name].lags for call in action.calls) or any(
            order.trades_hidden and action.at <= each.told_at + _TRADES_AWAITED_SECONDS
            for each in records
            for order in each.orders
        ):
            oracle.grounds.drift.looks = 0
        else:
            is_quiet = all(each.told.is_closed or not each.sends for each in records)
            settled_at, trades = action.at - oracle.settle_seconds, len(self.stage.exchange.trades)
            oracle.grounds.drift.looked(settled_at, self.clock.now, trades, is_quiet=is_quiet)

    def _name_of(self, record: Tracked) -> str:
        return record.id if record.source == "request" else record.client_id or ""

    def _believe(self, record: Tracked, stored: gateway.Order | None) -> None:
        belief = record.belief
        if stored != record.stored:
            belief = _as_belief(stored) if stored else None
        if stored is not None:
            if stored.request_id == record.id:
                record.terms = record.terms or terms_of(stored)
            record.is_decided |= not record.sending
            if record.client_id is None:  # it was journaled, and has not been sent
                record.client_id = stored.client_order_id
                self.oracle.by_client_id[stored.client_order_id] = record
        self.believe(record, belief, stored)
        if record.may_be_unannounced and not self.oracle.running:
            record.announced = (stored.state, stored.filled) if stored else None
            record.may_be_unannounced = False

    def _inspect(self) -> None:
        orders = {}
        for record in self.oracle.records.values():
            # After a lost journal, an order can be adopted beside a new request under its name.
            is_forgotten = record.was_forgotten and record.client_id
            adopted = self.peek("order", record.client_id or "") if is_forgotten else None
            orders.update({each.request_id: each for each in (record.stored, adopted) if each})
        symbols = {self.stage.symbol("main"), *(order.symbol for order in orders.values())}
        positions = {symbol: self.peek("position", symbol) for symbol in sorted(symbols)}
        if status := self.peek("status"):
            inspected = Inspected(self.clock.now, status, positions, list(orders.values()))
            self.stage.emit(inspected, keep=False)
            if "max_daily_loss" in status.closed_because:
                self.oracle.grounds.loss_shown_on = int(self.clock.time() // DAY_SECONDS)

    def _note_closing(self, name: str, client_id: str) -> None:
        """A flatten makes requests of its own, which are judged like any other."""
        if name.startswith("flatten-"):
            record = self.oracle.record(name)
            record.may_be_unannounced |= not record.is_closing  # an earlier life may have made it
            record.is_closing = record.is_shaken = True
            record.admitted_by = self.clock.now
            if client_id:
                record.client_id, self.oracle.by_client_id[client_id] = client_id, record

    def _read_the_log(self) -> None:
        fresh = self.host.read_log(self._log_offset)
        self._log_offset += len(fresh)
        for name, client_id in _CLOSING_LINES.findall(fresh):
            self._note_closing(name.decode(), client_id.decode())
        for name in _SEND_LINES.findall(fresh):
            if record := self.oracle.requests.get(name.decode()):
                record.logged_sends += 1


def _as_belief(order: gateway.Order) -> Belief:
    state = _BELIEFS[order.state]
    return Belief("canceled" if state == "failed" and order.filled else state, order.filled)
