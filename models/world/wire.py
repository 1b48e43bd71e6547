"""Carries a subject's calls to the exchange and back, through their faults, into the history."""

from collections.abc import Callable

from orderproof import mockex
from orderproof.fault_injection import Network
from orderproof.fault_injection.simulated.network import Timer
from orderproof.models.faults import KINDS
from orderproof.models.history import Answered, Call, Changed, Event, Outcome, Pushed, RequestRecord
from orderproof.models.world.faulty_venue import FaultyVenue

LONGEST_BACKOFF_SECONDS = 60  # that a subject may choose, when the venue names no wait
HINT_ROUNDING_SECONDS = 2  # a wait that is worded as two dates is rounded at both ends

OUTCOMES: dict[str, Outcome] = {
    "order": "found",
    "page": "found",
    "trades": "found",
    "info": "found",
    "accepted": "accepted",
    "duplicate": "duplicate",
    "refused": "refused",
    "bad_request": "refused",
    "unauthorized": "expired",
    "expired": "expired",
    "rate_limited": "rate_limited",
    "banned": "rate_limited",
}


class Wire:
    """A subclass says whose each order is, and may follow each call's way."""

    def __init__(
        self, clock: Timer, dialect: mockex.Dialect, emit: Callable[[Event], None]
    ) -> None:
        self._clock, self._emit = clock, emit
        self._serving: Call | None = None
        self._overload_is_certain = dialect.overload_is_certain
        self.network = Network(clock)
        self.venue = FaultyVenue(dialect, self._banned)
        self.waits_end_at: float = 0.0  # of every wait that the venue has announced
        self.on_call: Callable[[Call], object] | None = None  # for an engine that classes them
        dialect.exchange.on_change = self._changed
        dialect.lines.on_report = self._streamed

    def send(self, call: Call) -> None:
        call.connected = self.network.connects(KINDS[call.fault.name].route, call.fault.seconds)
        if self.on_call is not None:
            self.on_call(call)
        self._emit(call)

    def carry(self, call: Call, timeout_seconds: float) -> tuple[mockex.Response | None, float]:
        """Returns the reply, if one will come, and how long the caller has to wait."""
        route, seconds = KINDS[call.fault.name].route, call.fault.seconds
        return self.network.carry(route, seconds, timeout_seconds, lambda: self._serve(call))

    def finish(self, call: Call, reply: mockex.Response | None) -> None:
        """The caller gets the reply, or stops waiting for one."""
        answer = call.answer
        call.outcome, call.reply = "unclear" if call.connected else "unconnected", reply
        call.is_heard = not (reply is None or call.spoiled or KINDS[call.fault.name].route.spoil)
        if answer is None or not call.is_heard:
            call.wait_until, call.is_heard = None, False
        elif answer.verdict == "not_found" and call.operation.kind in ("status", "info"):
            call.outcome = "missing"
        elif (
            answer.verdict == "unavailable" and self._overload_is_certain and call.operation.writes
        ):
            call.outcome = "rate_limited"
        else:
            call.outcome, call.reports = OUTCOMES.get(answer.verdict, "unclear"), answer.reports
        call.ended_at = self._clock.now
        self._emit(Answered(call.ended_at, call))

    def _serve(self, call: Call) -> mockex.Response:
        self._serving = call
        served = self.venue.serve(call.operation, call.fault)
        self._serving = None
        call.answer, call.spoiled = served.answer, served.spoiled
        if (seconds := served.wait_seconds) is not None:
            call.wait_until = self._clock.now + seconds if seconds else None
            longest = seconds + HINT_ROUNDING_SECONDS if seconds else LONGEST_BACKOFF_SECONDS
            call.longest_wait_seconds = longest
            self.waits_end_at = max(self.waits_end_at, self._clock.now + seconds)
        return served.response

    def _changed(self, order: mockex.Order) -> Changed:
        report, request = order.versions[-1], self._request_of(order)
        change = Changed(self._clock.now, order, report, request, self._serving, "created")
        if len(order.versions) > 1:
            change.how = "" if order.versions[-2].terms is report.terms else "amended"
        self._emit(change)
        return change

    def _streamed(self, report: mockex.Report) -> None:
        self._emit(Pushed(self._clock.now, report, self._request_named(report.order_id)))

    def _request_of(self, order: mockex.Order) -> RequestRecord | None:
        """Asked at each change of the order. None: it is someone else's."""
        raise NotImplementedError

    def _request_named(self, order_id: str) -> RequestRecord | None:
        raise NotImplementedError

    def _banned(self) -> None:
        pass
