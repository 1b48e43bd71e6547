"""The exchange's server, with faults played out in real time."""

import time
from collections.abc import Callable, Collection
from functools import partial

from orderproof import mockex
from orderproof.mockex.server import Connection, ExchangeServer, RealClock
from orderproof.models.cases import Case
from orderproof.models.history import Call
from orderproof.models.record import Record
from orderproof.models.subjects.program.packing import lighten
from orderproof.models.subjects.program.wire import ProgramWire
from orderproof.printing import printable
from orderproof.serving import control
from orderproof.serving.schedule import Schedule

SILENCE_SECONDS = 30  # how long a call that gets no reply is held open


class _SinceTheStart:
    def __init__(self, clock: RealClock) -> None:
        self._clock, self._began = clock, clock.now()

    @property
    def now(self) -> float:
        return self._clock.now() - self._began

    def call_at(self, moment: float, callback: Callable[[], object]) -> None:
        self._clock.call_later(moment - self.now, callback)


class FaultyServer(ExchangeServer):
    def __init__(
        self,
        dialect: type[mockex.Dialect],
        port: int,
        quirks: Collection[str],
        schedule: Schedule,
        say: Callable[[str], None],
        clock: RealClock | None = None,
        market: mockex.Market | None = None,
    ) -> None:
        super().__init__(dialect, port, quirks, clock, market)
        self.session_clock = _SinceTheStart(self.clock)
        self.wire = ProgramWire(Record(Case()), self.dialect, self.session_clock)
        self._schedule = schedule
        self._say = say

    def call(self, request: mockex.Request, connection: Connection) -> None:
        if request.target.startswith(control.PREFIX):
            connection.respond(control.respond(request, self.dialect, self._schedule))
            return
        call = self.wire.call_for(request)
        fault = call.fault = self._schedule.fault_for(call.operation.kind, self.clock.now())
        self.wire.send(call)
        # The connection is open by now, so the nearest to refusing it is to hang up unheard.
        reply, wait_seconds = (
            self.wire.carry(call, SILENCE_SECONDS) if call.connected else (None, 0)
        )
        path = request.target.partition("?")[0]
        note = "" if fault.name == "ok" else f"   [fault: {fault.story}]"
        outcome = reply[0] if reply else "no reply"
        self._say(printable(f"{time.strftime('%X')} {request.method} {path} -> {outcome}{note}"))
        self.clock.call_later(wait_seconds, partial(self._reply, call, connection, reply))

    def _reply(self, call: Call, connection: Connection, reply: mockex.Response | None) -> None:
        self.wire.finish(call, None if connection.is_over else reply)
        if call.answer is not None:  # it may serve for weeks
            lighten(call)
        connection.respond(reply)
