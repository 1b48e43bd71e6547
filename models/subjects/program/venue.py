"""The venue as a program in the box meets it: its real names and ports, and a case's troubles."""

import socket
import ssl
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from orderproof import mockex
from orderproof.fault_injection import Network, VirtualClock
from orderproof.fault_injection.box.venue_names import LOOPBACK, NameServer
from orderproof.mockex.market.instruments import quantity_for, rounded_down
from orderproof.mockex.server import TLS_PORTS, Connection, Sockets, open_stream
from orderproof.models.faults import KINDS, LASTING_SECONDS, ok
from orderproof.models.subjects.program.case import FILL, Trouble
from orderproof.models.subjects.program.record import Called, Changed, Listened, Record
from orderproof.models.subjects.program.recorder import Recorder
from orderproof.models.world.fault_plan import Lasting

PLAIN_PORTS = (80, 8400)  # the second is that of `orderproof serve`
LATENCY_SECONDS = 1 / 64
SILENCE_SECONDS = 60  # after which a call that gets no reply is cut, as a proxy would cut it
SPARE_VALUE = Decimal(50_000)
_QUIET_AFTER_SECONDS = 3
_ALL_IS_WELL = b'{"ok": true, "result": {}}'  # as any other host answers, where they do


class _VenueClock:
    def __init__(self, clock: VirtualClock, wall_start: float) -> None:
        self._clock, self._wall_start = clock, wall_start

    def now(self) -> float:
        return self._wall_start + self._clock.now

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        self._clock.call_at(self._clock.now + seconds, callback)


class BoxedVenue:
    def __init__(
        self,
        record: Record,
        dialect: Callable[..., mockex.Dialect],
        clock: VirtualClock,
        wall_start: float,
        kill: Callable[[Trouble], None],
    ) -> None:
        self.dialect = dialect(_VenueClock(clock, wall_start))
        self.dialect.credentials = None
        self._record, self._clock, self._kill = record, clock, kill
        self.recorder = Recorder(record, self.dialect, clock.elapsed)
        self._network, self._lasting = Network(clock), Lasting()
        self._pending: dict[Connection, Called] = {}
        # Those that are yet to come.
        self.troubles = {(each.call, each.nth): each for each in record.case.troubles}
        self.names = NameServer(self.dialect.hosts)
        self.names.knows_all = record.case.other_hosts_answer and not self.troubles
        self.sockets = Sockets(self)
        self._fills = 0
        self.dialect.exchange.watchers.append(self._changed)  # ahead of any stream

    def listen(self, tls: ssl.SSLContext) -> None:
        for port in (*TLS_PORTS, *PLAIN_PORTS):
            listener = socket.create_server((LOOPBACK, port), backlog=1024)
            self.sockets.listen(listener, tls if port in TLS_PORTS else None)

    def serve(self) -> bool:
        return self.names.answer() | self.sockets.receive() | self.sockets.flush()

    def add_spare_holdings(self, symbols: tuple[str, ...]) -> None:
        exchange, assets = self.dialect.exchange, set()
        for symbol in symbols:
            if (asset := self.dialect.assets(symbol)[0]) not in assets:
                assets.add(asset)
                lot = exchange.instrument(symbol).lot
                spare = quantity_for(SPARE_VALUE, exchange.price(symbol), lot)
                exchange.holdings[symbol] = exchange.holdings.get(symbol, 0) + spare

    def add_foreign_orders(self, symbols: tuple[str, ...]) -> None:
        """As the account's owner might leave: a small buy, far below the price."""
        exchange = self.dialect.exchange
        for number, symbol in enumerate(symbols):
            instrument = exchange.instrument(symbol)
            price = rounded_down(exchange.price(symbol) / 2, instrument.tick)
            lot = instrument.lot
            quantity = max(quantity_for(Decimal(100), price, lot), lot or Decimal(0))
            in_force = "gtc" if ("limit", "gtc") in instrument.offers else "day"
            self.recorder.foreign.add(name := f"byhand{number + 1}")
            exchange.place(name, mockex.Terms(symbol, "buy", quantity, price, "limit", in_force))  # type: ignore[arg-type]

    def lasts_until(self, moment: float) -> None:
        self.names.knows_all = self._record.case.other_hosts_answer
        self._record.calm_at = max(self._record.calm_at, moment)

    # As the host of its connections

    def call(self, request: mockex.Request, connection: Connection) -> None:
        if request.headers.get("host", "").partition(":")[0].lower() in self.names.strangers:
            connection.respond((200, {"content-type": "application/json"}, _ALL_IS_WELL))
            return
        operation, now = self.dialect.parse(request), self._clock.now
        call = self.recorder.begin(request, operation)
        trouble = call.trouble = self.troubles.pop((call.name, call.nth), None)
        fault = self._lasting.still_on(call.name, now)
        if trouble is not None:
            self._begin(trouble)
            if trouble.fault != ok:
                fault = self._lasting.begin(call.name, now, trouble.fault)
        call.fault, route = fault.name, KINDS[fault.name].route
        self._pending[connection] = call
        is_killed_first = trouble is not None and trouble.kill == "before"
        if not self._network.connects(route, fault.seconds) or is_killed_first:
            reply, wait_seconds = None, 0.0
        else:
            serve = partial(self.recorder.serve, call, operation, fault)
            reply, wait_seconds = self._network.carry(route, fault.seconds, SILENCE_SECONDS, serve)
        if trouble is not None:
            self.lasts_until(now + wait_seconds)
            if trouble.kill in ("before", "after"):
                self._kill(trouble)
        respond = partial(self._reply, connection, call, reply)
        self._clock.call_at(now + wait_seconds + LATENCY_SECONDS, respond)

    def open_stream(self, request: mockex.Request, connection: Connection) -> None:
        self.recorder.secrets.learn_from_headers(request.headers)
        if self._clock.now < self._network.outage_until:
            connection.respond(None)
            return
        open_stream(self.dialect, request, connection)
        if connection.line is not None:
            self._record.entries.append(Listened(self._clock.now, connection.line.stream.about))

    def gone(self, connection: Connection) -> None:
        if call := self._pending.pop(connection, None):
            self.recorder.finish(call, None)

    def _changed(self, news: object) -> None:
        change = self._record.entries[-1]
        if not (isinstance(change, Changed) and isinstance(news, mockex.Order)):
            return
        if change.report.status == "filled":
            self._fills += 1
            if trouble := self.troubles.pop((FILL, self._fills), None):
                change.trouble = trouble
                self._begin(trouble)
                if trouble.kill in ("before", "after"):
                    self._clock.call_at(self._clock.now, partial(self._kill, trouble))

    def _begin(self, trouble: Trouble) -> None:
        now, fault, lines = self._clock.now, trouble.fault, self.dialect.lines
        self.lasts_until(now + fault.seconds + LASTING_SECONDS * KINDS[fault.name].lasting)
        if trouble.stream is not None:
            lines.disturb(trouble.stream, trouble.stream_of)
        for line in list(lines.open) if KINDS[fault.name].route.request == "outage" else ():
            line.close(politely=False)
        if trouble.kill == "later":
            self.lasts_until(now + _QUIET_AFTER_SECONDS)
            kill = partial(self._kill_when_quiet, trouble, tries=20)
            self._clock.call_at(now + _QUIET_AFTER_SECONDS, kill)

    def _kill_when_quiet(self, trouble: Trouble, tries: int) -> None:
        if self._pending and tries:
            again = partial(self._kill_when_quiet, trouble, tries - 1)
            self._clock.call_at(self._clock.now + 0.11, again)
        else:
            self._kill(trouble)

    def _reply(self, connection: Connection, call: Called, reply: mockex.Response | None) -> None:
        if self._pending.get(connection) is call:
            del self._pending[connection]
            self.recorder.finish(call, reply)
            if call.wait_until and call.fault != "ok":
                self.lasts_until(call.wait_until)
            connection.respond(reply)
