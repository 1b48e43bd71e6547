"""A gateway's process as the world runs it: what its ports report, and what it says when asked."""

import hashlib
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.gateway import State
from orderproof.models.belief import Belief, BeliefState
from orderproof.models.history import (
    Action,
    Alerted,
    Announced,
    Observed,
    RequestRecord,
    Returned,
)
from orderproof.models.steps import Flatten, Protect, Restart, Scripted
from orderproof.models.subjects.gateway.host import GatewayHost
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


class GatewayProcess(Driver):
    host: GatewayHost

    def __init__(self, stage: Stage, wire: SteppedWire, host: Callable[[Any], GatewayHost]) -> None:
        super().__init__(stage, wire)
        self.host = host(self)
        self.forgotten: set[RequestRecord] = set()  # by a folder that was lost
        self._switches_when_observed = 0
        for symbol in stage.symbols.values():
            stage.quote(symbol)

    def request_for(self, name: str, terms: mockex.Terms) -> gateway.OrderRequest:
        record = self.ledger.requests.get(name)
        return (group_request_for if record and record.legs else request_for)(name, terms)

    def expect(self, record: RequestRecord) -> None:
        """Its client order ID, as the gateway's manual derives it."""
        digest = hashlib.sha256(f"{self.stage.venue.name}\0{record.id}".encode()).hexdigest()
        client_id = f"gw{digest[:30]}"[: self.stage.dialect.max_client_id_length]
        self.ledger.by_client_id.setdefault(client_id, record)

    def owner_of(self, action: Action, placement: mockex.Operation) -> RequestRecord:
        """Under an unknown ID, it is what the caller asked for or an exit of the gateway's."""
        sent, asked = placement.terms, action.terms
        assert sent is not None
        record = self.ledger.by_client_id.get(placement.client_id or "")
        if record is None and asked is not None and not self._may_place_exits():
            record = action.places
        if record is None:
            return self.ledger.own_order(replace(sent, reduce_only=True))
        record = record.group or record
        if record.terms is None or (record is action.places and record in self.forgotten):
            asked = (record is action.places and asked) or record.offered[-1]
            record.terms = replace(asked, quantity=sent.quantity) if record.replaces else asked
        return record

    def _may_place_exits(self) -> bool:
        has_a_wish = any(type(step) in (Protect, Flatten) for step in self.stage.steps)
        return has_a_wish or any(each.is_exit for each in self.ledger.records.values())

    def log_bytes(self) -> int:
        return self.host.log_size()

    def opened(self, step: Scripted | None) -> None:
        if not isinstance(step, Restart) or step.reconcile:
            self.act("reconcile", step, lambda: self.host.invoke("reconcile"))

    def hear(self, news: gateway.Alert | gateway.Order) -> None:
        if isinstance(news, gateway.Alert):
            self.stage.emit(Alerted(self.clock.now, news))
        elif record := self.ledger.requests.get(news.request_id):
            self.stage.emit(Announced(self.clock.now, record, news))

    def observe(self, *, within_a_step: bool = False) -> None:
        """Read its beliefs, unless nothing has run or a paused caller holds the lock."""
        if self.life is None or self.life.locks_held:
            return
        if not within_a_step:
            if self._switches_when_observed == self.scheduler.switches:
                return
            self._switches_when_observed = self.scheduler.switches
        for record in self.ledger.records.values():
            if record.source != "own":
                name = record.id if record.source == "request" else record.client_id
                stored = self.peek("order", name or "")
                if self.life is None:
                    return
                if stored != record.stored:
                    self._believe(record, stored)
        self.stage.emit(Observed(self.clock.now))

    def peek(self, method: str, *arguments: str) -> Any:
        """Ask as the harness, so that no caller's pause or kill lands on the question."""
        try:
            return self.scheduler.look(self.host.invoke, method, *arguments)
        except Exception as error:
            self.raised(f"{method}()", error)
            self.end_life()
            return None

    def raised(self, what: str, error: Exception) -> None:
        """Outside any caller's action."""
        failed = Action(self.clock.now, what, len(self.stage.history), error=error)
        self.stage.emit(Returned(self.clock.now, failed))

    def status(self) -> gateway.Status | None:
        """None while the subject cannot be asked."""
        if self.life is None:
            self.run(None, lambda: None)
        life = self.life
        found: gateway.Status | None = self.peek("status") if life and not life.locks_held else None
        return found

    def _believe(self, record: RequestRecord, stored: gateway.Order | None) -> None:
        if stored is not None and stored.request_id == record.id and record.terms is None:
            record.terms = terms_of(stored, record.offered[0] if record.offered else None)
        self.believe(record, _as_belief(stored) if stored else None, stored)


def _as_belief(order: gateway.Order) -> Belief:
    state = _BELIEFS[order.state]
    return Belief("canceled" if state == "failed" and order.filled else state, order.filled)
