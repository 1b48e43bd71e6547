"""Carries the subject's calls to the exchange and back, through the faults in the step's script."""

from decimal import Decimal
from typing import TYPE_CHECKING

from msgspec.structs import replace

from orderproof import mockex
from orderproof.fault_injection import Life, Network
from orderproof.mockex.orders import EXACT
from orderproof.models import faults
from orderproof.models.faults import KINDS, Fault, FaultKind
from orderproof.models.history import Action, Answered, Call, Outcome
from orderproof.models.knowledge import RequestRecord

if TYPE_CHECKING:
    from orderproof.models.world import World

BAN_SECONDS = 120
# What a subject may choose when the venue names no wait.
SHORTEST_BACKOFF_SECONDS = 0.01
LONGEST_BACKOFF_SECONDS = 8
LASTING_SECONDS = 60
RUNAWAY_CALLS = 1000  # beyond a few for each order; such an action is stopped

_OUTCOMES: dict[str, Outcome] = {
    "order": "found",
    "page": "found",
    "trades": "found",
    "duplicate": "duplicate",
    "refused": "refused",
    "bad_request": "refused",
    "rate_limited": "rate_limited",
    "banned": "rate_limited",
}


class Wire:
    def __init__(self, world: "World") -> None:
        self._world = world
        self._clock = world.clock
        self.network = Network(world.clock)
        self.faults_on = True
        self.serving: Call | None = None
        self.in_transit: list[Call] = []
        self.waits_end_at = 0.0  # of every wait that the venue has announced
        self.limited_until = 0.0  # a call before this earns a ban
        self.banned_until = 0.0
        self._lasting: dict[str, tuple[float, Fault]] = {}  # by kind of call, with its end

    def stop_faults(self) -> None:
        self.faults_on = False
        self.network.outage_until = 0.0
        self._lasting.clear()

    def depart(self, life: Life, http: mockex.Request) -> Call:
        """Begin a call. If it comes back not connected, it is over."""
        world = self._world
        action = world.process.action()
        if life.alive:
            world.ledger.absorb(action)
        begun = self._clock.now
        life.cross("send")
        if len(action.calls) > RUNAWAY_CALLS + 5 * len(world.exchange.orders):
            world.scheduler.abandon(f"it made {len(action.calls):,} calls")
        operation = world.dialect.parse(http)
        fault = self._next_fault(action, operation.kind)
        call = Call(self._clock.now, len(world.history), action, operation, http, fault, begun)
        call.request = self._subject_of(action, operation)
        call.connected = self.network.connects(KINDS[fault.name].route, fault.seconds)
        world.tally.exchange_calls += 1
        world.process.sending(call)
        if not call.connected:
            if KINDS[fault.name].route.request in ("unreachable", "outage"):
                world.tally.faults[fault.name] += 1
            self._deliver(life, call, "unconnected", call.at)
        return call

    def complete(self, life: Life, call: Call, timeout_seconds: float) -> mockex.Response | None:
        """Take a connected call to the exchange. Returns the reply, if one comes."""
        kind = KINDS[call.fault.name]
        if call.fault is not faults.ok:
            self._world.tally.faults[call.fault.name] += 1
        if kind.route.request == "delayed":
            self.in_transit.append(call)
        reply, wait_seconds = self.network.carry(
            kind.route, call.fault.seconds, timeout_seconds, lambda: self._serve(call, kind)
        )
        answer = call.answer
        outcome: Outcome = "unclear"
        if reply is not None and answer is not None and kind.route.spoil is None:
            if kind.swaps_order and answer.verdict == "order":
                reply = self._world.dialect.render(_of_a_stranger(answer))
            elif kind.drops_id and answer.verdict in ("order", "page"):
                reply = self._world.dialect.without_id(reply)
            elif answer.verdict == "not_found" and call.operation.kind == "status":
                outcome = "missing"
            else:
                outcome = _OUTCOMES.get(answer.verdict, "unclear")
                call.reports = answer.reports
        else:
            call.wait_until = None
        self._deliver(life, call, outcome, call.at + wait_seconds, reply)
        return reply

    def _deliver(
        self,
        life: Life,
        call: Call,
        outcome: Outcome,
        arrives_at: float,
        reply: mockex.Response | None = None,
    ) -> None:
        life.cross("reply")
        world = self._world
        self._clock.advance_to(arrives_at)
        call.action.waited_seconds += arrives_at - call.at
        call.outcome, call.reply = outcome, reply
        call.ended_at, call.ended_index = self._clock.now, len(world.history)
        world.process.checkpoint(call.action)
        world.ledger.delivered(call)
        world.emit(Answered(call.ended_at, call))

    def _next_fault(self, action: Action, kind: str) -> Fault:
        script = getattr(action.step, kind, ())
        if script and self.faults_on:
            earlier = sum(call.operation.kind == kind for call in action.calls)
            if earlier < len(script) and script[earlier].name != "ok":
                fault: Fault = script[earlier]
                if KINDS[fault.name].lasting:
                    self._lasting[kind] = self._clock.now + LASTING_SECONDS, fault
                return fault
        until, fault = self._lasting.get(kind, (0.0, faults.ok))
        return fault if self._clock.now < until else faults.ok

    def _subject_of(self, action: Action, operation: mockex.Operation) -> RequestRecord | None:
        if operation.kind == "place" and action.kind == "submit":
            return action.request
        order = self._world.exchange.find(operation)
        return self._world.ledger.record_for(order.client_id if order else operation.client_id)

    def _serve(self, call: Call, kind: FaultKind) -> mockex.Response:
        world, now = self._world, self._clock.now
        hint, seconds = kind.hint, float(call.fault.seconds)
        if kind.route.request == "delayed":
            self.in_transit.remove(call)
            answer = self._act(call, kind)
        elif now < self.limited_until or now < self.banned_until:
            if now >= self.banned_until:
                self.banned_until = max(now + BAN_SECONDS, self.limited_until)
                world.tally.faults["ban_for_calling_early"] += 1
            answer, hint, seconds = mockex.Answer("banned"), "seconds", self.banned_until - now
        elif kind.verdict is None:
            answer = self._act(call, kind)
        else:
            if kind.acts:
                self._act(call, kind)
            answer = mockex.Answer(kind.verdict)
        call.answer = answer
        response = world.dialect.render(answer)
        if hint is not None:
            venue_time = self._clock.time() + world.config.venue_clock_seconds
            response[1].update(world.dialect.wait_headers(hint, seconds, venue_time))
            if hint == "date" and world.config.venue_clock_seconds:
                world.tally.faults["venue_clock_off"] += 1
            call.longest_wait_seconds = seconds + 1 if seconds else LONGEST_BACKOFF_SECONDS
            if not seconds:
                call.wait_until = now + SHORTEST_BACKOFF_SECONDS
            else:
                call.wait_until = now + seconds
                self.waits_end_at = max(self.waits_end_at, call.wait_until)
                if answer.verdict == "rate_limited":
                    self.limited_until = call.wait_until
        return response

    def _act(self, call: Call, kind: FaultKind) -> mockex.Answer:
        exchange, operation = self._world.exchange, call.operation
        if kind.fills and operation.kind == "cancel":
            self._fill(exchange.find(operation), kind)
        self.serving = call
        answer = exchange.perform(operation, call.fault.seconds if kind.lags else 0)
        self.serving = None
        if operation.kind == "place" and answer.verdict == "order" and call.fault is not faults.ok:
            order = exchange.orders[-1]
            record = self._world.ledger.record_for(order.client_id)
            if record is not None:
                record.arrived_late |= kind.late
                record.distorted |= kind.alters
            if kind.alters:
                order.shown_terms = replace(order.terms, price=EXACT.add(order.terms.price, 1))
            if kind.fills:
                self._fill(order, kind)
            answer = exchange.describe(order)
        if kind.hides and call.request is not None and (held := exchange.find(operation)):
            held.hidden = call.request.distorted = True
        return answer

    def _fill(self, order: mockex.Order | None, kind: FaultKind) -> None:
        if order is not None and order.working:
            part = EXACT.multiply(order.unfilled, Decimal("0.5"))
            self._world.exchange.fill(order, order.unfilled if kind.fills == "all" else part)


def _of_a_stranger(answer: mockex.Answer) -> mockex.Answer:
    return replace(answer, reports=[replace(answer.reports[0], order_id="0", client_id="stranger")])
