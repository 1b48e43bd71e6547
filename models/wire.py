"""Carries the subject's calls to the exchange and back, through the faults in the step's script."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from orderproof import mockex
from orderproof.fault_injection import Life, Network, VirtualClock
from orderproof.models import faults
from orderproof.models.faults import KINDS, Fault
from orderproof.models.faulty_venue import FaultyVenue
from orderproof.models.history import Action, Answered, Call, Origin, Outcome

if TYPE_CHECKING:
    from orderproof.models.world import World

# What a subject may choose when the venue names no wait.
SHORTEST_BACKOFF_SECONDS = 0.01
LONGEST_BACKOFF_SECONDS = 8
HINT_ROUNDING_SECONDS = 2  # a wait that is worded as two dates is rounded at both ends
RUNAWAY_CALLS = 1000  # beyond a few for each order; such an action is stopped

_OUTCOMES: dict[str, Outcome] = {
    "order": "found",
    "page": "found",
    "trades": "found",
    "info": "found",
    "accepted": "accepted",
    "duplicate": "duplicate",
    "refused": "refused",
    "bad_request": "refused",
    "unauthorized": "refused",
    "expired": "expired",
    "rate_limited": "rate_limited",
    "banned": "rate_limited",
}


class VenueClock:
    def __init__(self, clock: VirtualClock, ahead_seconds: float) -> None:
        self._clock = clock
        self._ahead_seconds = ahead_seconds

    def now(self) -> float:
        return self._clock.time() + self._ahead_seconds

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        self._clock.call_at(self._clock.now + seconds, callback)


class Wire:
    def __init__(self, world: "World") -> None:
        self._world = world
        self._clock = world.clock
        self.network = Network(world.clock)
        self.venue = FaultyVenue(world.dialect, self._count_ban)
        self.faults_on = True
        self.serving: Call | None = None
        self.in_transit: list[Call] = []
        self.waits_end_at: float = 0.0  # of every wait that the venue has announced
        self._lasting: dict[str, tuple[float, Fault]] = {}  # by kind of call, with its end

    def stop_faults(self) -> None:
        self.faults_on = False
        self.network.outage_until = 0.0
        self._lasting.clear()

    def lift_waits(self) -> None:
        self.venue.limited_until = self.venue.banned_until = 0.0
        self.waits_end_at = self._clock.now

    def depart(self, life: Life, http: mockex.Request, origin: Origin | None = None) -> Call:
        """Begin a call. If it comes back not connected, it is over."""
        world = self._world
        action, operation = world.process.action(), world.dialect.parse(http)
        if life.alive:
            world.ledger.absorb(action)
            action = world.process.action_for(operation)
        begun = self._clock.now
        life.cross("send")
        if len(action.calls) > RUNAWAY_CALLS + 5 * len(world.exchange.orders):
            world.scheduler.abandon(f"it made {len(action.calls):,} calls")
        fault = self._next_fault(action, operation.kind)
        call = Call(self._clock.now, len(world.history), action, operation, http, fault, begun)
        call.origin = origin
        call.request = world.process.request_for(action, operation)
        if operation.whole_book:
            call.sought = [each for each in world.requests.values() if not each.stranded]
        elif operation.kind == "status" and call.request is not None:
            call.sought = [call.request]
        call.connected = self.network.connects(KINDS[fault.name].route, fault.seconds)
        world.tally.exchange_calls += 1
        world.process.sending(call)
        if not call.connected:
            if KINDS[fault.name].route.request in ("unreachable", "outage"):
                world.tally.faults[fault.name] += 1
            life.cross("reply")
            self.finish(call, None, call.at)
        return call

    def complete(self, life: Life, call: Call, timeout_seconds: float) -> mockex.Response | None:
        """Take a connected call to the exchange, and wait. Returns the reply, if one comes."""
        reply, wait_seconds = self.carry(call, timeout_seconds)
        life.cross("reply")
        self.finish(call, reply, call.at + wait_seconds)
        return reply

    def carry(self, call: Call, timeout_seconds: float) -> tuple[mockex.Response | None, float]:
        """Returns the reply, if one will come, and how long the caller has to wait."""
        route = KINDS[call.fault.name].route
        if call.fault is not faults.ok:
            self._world.tally.faults[call.fault.name] += 1
        if route.request == "delayed":
            self.in_transit.append(call)
        return self.network.carry(
            route, call.fault.seconds, timeout_seconds, lambda: self._serve(call)
        )

    def finish(self, call: Call, reply: mockex.Response | None, at: float) -> None:
        """The caller gets the reply, or stops waiting for one."""
        world = self._world
        self._clock.advance_to(at)
        call.action.waited_seconds += at - call.at
        call.outcome, call.reply = "unclear" if call.connected else "unconnected", reply
        if (
            reply is None
            or call.answer is None
            or call.spoiled
            or KINDS[call.fault.name].route.spoil
        ):
            call.wait_until = None
        else:
            call.outcome = self._read(call, call.answer)
        call.ended_at, call.ended_index = self._clock.now, len(world.history)
        world.process.checkpoint(call.action)
        world.ledger.delivered(call)
        world.emit(Answered(call.ended_at, call), call.operation.kind)

    def _read(self, call: Call, answer: mockex.Answer) -> Outcome:
        call.reports = answer.reports
        if answer.verdict == "not_found" and call.operation.kind in ("status", "info"):
            call.missed = call.sought
            return "missing"
        if answer.verdict == "page" and call.sought:
            shown = {report.client_id for report in answer.reports}
            call.missed = [each for each in call.sought if each.client_id not in shown]
        return _OUTCOMES.get(answer.verdict, "unclear")

    def _next_fault(self, action: Action, kind: str) -> Fault:
        script = getattr(action.step, kind, ())
        if script and self.faults_on:
            earlier = sum(call.operation.kind == kind for call in action.calls)
            if earlier < len(script) and script[earlier].name != "ok":
                fault: Fault = script[earlier]
                if KINDS[fault.name].lasting:
                    self._lasting[kind] = self._clock.now + faults.LASTING_SECONDS, fault
                return fault
        until, fault = self._lasting.get(kind, (0.0, faults.ok))
        return fault if self._clock.now < until else faults.ok

    def _serve(self, call: Call) -> mockex.Response:
        kind, world = KINDS[call.fault.name], self._world
        if kind.route.request == "delayed":
            self.in_transit.remove(call)
        self.serving = call
        served = self.venue.serve(call.operation, call.fault)
        self.serving = None
        call.answer, call.spoiled = served.answer, served.spoiled
        if record := (kind.late or kind.hides or kind.alters) and world.ledger.record_for(
            call.operation.client_id
        ):
            record.arrived_late |= kind.late and served.answer.verdict == "order"
            record.distorted |= any(order.misreported for order in record.orders)
            world.ledger.was_contradicted |= record.distorted
        if served.wait_seconds is not None:
            seconds = served.wait_seconds
            call.wait_until = self._clock.now + (seconds or SHORTEST_BACKOFF_SECONDS)
            longest = seconds + HINT_ROUNDING_SECONDS if seconds else LONGEST_BACKOFF_SECONDS
            call.longest_wait_seconds = longest
            self.waits_end_at = max(self.waits_end_at, call.wait_until)
            if kind.hint == "date" and world.config.venue_clock_seconds:
                world.tally.faults["venue_clock_off"] += 1
        return served.response

    def _count_ban(self) -> None:
        self._world.tally.faults["ban_for_calling_early"] += 1
