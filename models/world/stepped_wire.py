"""The wire of a subject that is driven step by step. It tells the oracle of all that passes."""

from orderproof import mockex
from orderproof.models import faults
from orderproof.models.faults import KINDS
from orderproof.models.history import Call, RequestRecord
from orderproof.models.oracle import exemptions, mishaps, telling
from orderproof.models.oracle.oracle import tracked
from orderproof.models.world.fault_plan import FaultPlan, NoFaults, Scripts
from orderproof.models.world.stage import Stage
from orderproof.models.world.wire import Wire


class SteppedWire(Wire):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.clock, stage.dialect, stage.emit)
        self._stage, self._oracle = stage, stage.oracle
        self.plan: FaultPlan = Scripts()

    def stop_faults(self) -> None:
        self.plan = NoFaults()
        self.network.outage_until = self.venue.locked_until = 0.0
        self._stage.dialect.lines.armed.clear()

    def lift_waits(self) -> None:
        self.venue.limited_until = self.venue.banned_until = self.venue.orders_limited_until = 0.0
        self.waits_end_at = self._clock.now

    def send(self, call: Call) -> None:
        self._stage.tally.exchange_calls += 1
        if call.fault is not faults.ok:
            self._oracle.has_met_a_fault = True
            self._stage.tally.faults[call.fault.name] += 1
        super().send(call)
        call.action.calls.append(call)
        telling.sent(self._oracle, call)

    def carry(self, call: Call, timeout_seconds: float) -> tuple[mockex.Response | None, float]:
        kind = KINDS[call.fault.name]
        if kind.route.request == "delayed":
            self._oracle.in_transit.append(call)
        for record in tracked(call.request).with_legs if call.request else ():
            if kind.late or kind.hides:
                record.exempt(exemptions.UNSEEN)
            if kind.denies and not record.orders:
                mishaps.denied(self._oracle, record)
        return super().carry(call, timeout_seconds)

    def finish_at(self, call: Call, reply: mockex.Response | None, at: float) -> None:
        self._stage.clock.advance_to(at)
        call.action.waited_seconds += at - call.at
        self.finish(call, reply)

    def _delivered(self, call: Call) -> None:
        call.action.checkpoint_at = call.ended_at
        call.ended_index = call.action.checkpoint_index = len(self._stage.history)
        telling.delivered(self._oracle, call)

    def _serve(self, call: Call) -> mockex.Response:
        kind = KINDS[call.fault.name]
        if kind.route.request == "delayed":
            self._oracle.in_transit.remove(call)
        response = super()._serve(call)
        for order in self._stage.exchange.orders if kind.hides or kind.alters else ():
            if order.misreported and order.id in self._oracle.by_order_id:
                mishaps.misreported(self._oracle, order)
        is_dated = call.longest_wait_seconds and kind.hint == "date"
        if is_dated and self._stage.config.venue_clock_seconds:
            self._stage.tally.faults["venue_clock_off"] += 1
        return response

    def _request_of(self, order: mockex.Order) -> RequestRecord | None:
        if len(order.versions) == 1:
            telling.created(self._oracle, order, self._serving)
        record = self._oracle.by_order_id.get(order.id)
        if record is not None and order.filled > order.terms.quantity:
            record.exempt(exemptions.OVERFILLED)
        exits = order.group.exits if order.group else ()
        if exits and sum(e.filled for e in exits) > exits[0].versions[0].terms.quantity:
            for twin in filter(None, (self._oracle.by_order_id.get(e.id) for e in exits)):
                twin.exempt(exemptions.OVERFILLED)  # both, which the venue was to prevent
        return record

    def _request_named(self, order_id: str) -> RequestRecord | None:
        return self._oracle.by_order_id.get(order_id)

    def _streamed(self, report: mockex.Report) -> None:
        super()._streamed(report)
        telling.streamed(self._oracle, report)

    def _banned(self) -> None:
        self._stage.tally.faults["ban_for_calling_early"] += 1
