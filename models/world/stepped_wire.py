"""The wire of a subject that is driven step by step."""

from orderproof import mockex
from orderproof.models import faults
from orderproof.models.faults import KINDS
from orderproof.models.history import Call, Changed, RequestRecord
from orderproof.models.world.fault_plan import FaultPlan, NoFaults, Scripts
from orderproof.models.world.stage import Stage
from orderproof.models.world.wire import Wire


class SteppedWire(Wire):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.clock, stage.dialect, stage.emit)
        self._stage, self._ledger = stage, stage.ledger
        self.plan: FaultPlan = Scripts()
        self.may_wait_until = 0.0  # the subject may rightly hold its calls back until then

    def stop_faults(self) -> None:
        self.plan = NoFaults()
        self.network.outage_until = self.venue.locked_until = 0.0
        self._stage.dialect.lines.armed.clear()

    def allow_faults(self) -> None:
        self.plan = Scripts()

    def lift_waits(self) -> None:
        self.venue.limited_until = self.venue.banned_until = self.venue.orders_limited_until = 0.0
        self.waits_end_at = self._clock.now

    def send(self, call: Call) -> None:
        stage = self._stage
        stage.tally.exchange_calls += 1
        if call.fault is not faults.ok:
            stage.has_met_a_fault = True
            stage.has_strayed |= KINDS[call.fault.name].misleads
            stage.is_unsettled |= stage.has_strayed
            stage.tally.faults[call.fault.name] += 1
        super().send(call)
        call.action.calls.append(call)
        self._ledger.sent(call)

    def carry(self, call: Call, timeout_seconds: float) -> tuple[mockex.Response | None, float]:
        if KINDS[call.fault.name].route.request == "delayed":
            self._ledger.in_transit.append(call)
        return super().carry(call, timeout_seconds)

    def finish_at(self, call: Call, reply: mockex.Response | None, at: float) -> None:
        self._stage.clock.advance_to(at)
        call.action.waited_seconds += at - call.at
        self.finish(call, reply)
        self.may_wait_until = max(self.may_wait_until, self._clock.now + call.longest_wait_seconds)
        for report in call.reports:
            self._ledger.shown(report)

    def _serve(self, call: Call) -> mockex.Response:
        kind = KINDS[call.fault.name]
        if kind.route.request == "delayed":
            self._ledger.in_transit.remove(call)
        response = super()._serve(call)
        is_dated = call.longest_wait_seconds and kind.hint == "date"
        if is_dated and self._stage.config.venue_clock_seconds:
            self._stage.tally.faults["venue_clock_off"] += 1
        return response

    def _changed(self, order: mockex.Order) -> Changed:
        change = super()._changed(order)
        if change.how != "created" and order.versions[-2].filled != change.report.filled:
            self._stage.is_unsettled |= change.request is None
            self._stage.holdings.note(change.at, order.terms.symbol, change)
        return change

    def _request_of(self, order: mockex.Order) -> RequestRecord | None:
        if len(order.versions) == 1:
            self._ledger.created(order, self._serving)
        return self._ledger.by_order_id.get(order.id)

    def _request_named(self, order_id: str) -> RequestRecord | None:
        return self._ledger.by_order_id.get(order_id)

    def _banned(self) -> None:
        self._stage.tally.faults["ban_for_calling_early"] += 1
