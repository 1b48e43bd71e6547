"""The venue as a program in the box meets it: its real names and ports, and a case's troubles."""

import socket
import ssl
from collections.abc import Callable
from functools import partial

from orderproof import mockex
from orderproof.fault_injection import VirtualClock
from orderproof.fault_injection.box.venue_names import LOOPBACK, NameServer
from orderproof.mockex.market.futures import FuturesExchange
from orderproof.mockex.prices.paths import TRADE_SECONDS
from orderproof.mockex.server import TLS_PORTS, Connection, Sockets, open_stream
from orderproof.models.cases import FILL, STREAM, Trouble
from orderproof.models.faults import KINDS, LASTING_SECONDS, ok
from orderproof.models.history import Call, Listened, Troubled
from orderproof.models.record import Margin, Record
from orderproof.models.subjects.program.events import AT_THE_CALL, Events
from orderproof.models.subjects.program.wire import ProgramWire
from orderproof.models.world.fault_plan import Lasting
from orderproof.models.world.faulty_venue import PART_FILL_SECONDS

PLAIN_PORTS = (80, 8400)  # the second is that of `orderproof serve`
LATENCY_SECONDS = 1 / 64
SILENCE_SECONDS = 60  # after which a call that gets no reply is cut, as a proxy would cut it
LONGEST_TIMEOUT_SECONDS = 305  # that a program may give a call; aiohttp and Node give 300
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
        step_the_clock: Callable[[float], object],
    ) -> None:
        self.dialect = dialect(_VenueClock(clock, wall_start))
        self.dialect.credentials = None
        self._record, self._clock, self._kill = record, clock, kill
        self.wire = ProgramWire(record, self.dialect, clock)
        self.wire.on_order = self._made
        self.events = Events(self.wire, clock, self._steer, step_the_clock)
        self.ends_at: float | None = None  # once the market's moves are over
        self.still_until = 0.0
        self._lasting = Lasting()
        self._pending: dict[Connection, Call] = {}
        self._stalled: Call | None = None
        self._troubles = {(each.call, each.nth): each for each in record.case.troubles}
        self._symbol = next(iter(self.dialect.instruments))  # that it last traded
        self.names = NameServer(self.dialect.hosts)
        self.names.knows_all = record.case.other_hosts_answer and not self._troubles
        self.sockets = Sockets(self)
        self.dialect.exchange.watchers.append(self._changed)  # ahead of any stream

    def listen(self, tls: ssl.SSLContext) -> None:
        for port in (*TLS_PORTS, *PLAIN_PORTS):
            listener = socket.create_server((LOOPBACK, port), backlog=1024)
            self.sockets.listen(listener, tls if port in TLS_PORTS else None)

    def serve(self) -> bool:
        return self.names.answer() | self.sockets.receive() | self.sockets.flush()

    def lasts_until(self, moment: float) -> None:
        self.names.knows_all = self._record.case.other_hosts_answer
        self._record.calm_at = max(self._record.calm_at, moment)

    def meet(self, name: str, nth: int, call: Call | None = None) -> Trouble | None:
        """Begin what the case holds for that call, fill, signal or stream."""
        if (moves := self._record.case.moves) and (moves.call, moves.nth) == (name, nth):
            self._record.steered_at = self._clock.now
            self._steer(1)
        if trouble := self._troubles.pop((name, nth), None):
            self.wire.note(Troubled(self._clock.now, trouble, call))
            self._begin(trouble)
        return trouble

    # As the host of its connections

    def call(self, request: mockex.Request, connection: Connection) -> None:
        if request.headers.get("host", "").partition(":")[0].lower() in self.names.strangers:
            connection.respond((200, {"content-type": "application/json"}, _ALL_IS_WELL))
            return
        call, now = self.wire.call_for(request), self._clock.now
        if (terms := call.operation.terms) and terms.symbol in self.dialect.instruments:
            self._symbol = terms.symbol
        trouble = self.meet(call.name, call.nth, call)
        call.fault = self._lasting.still_on(call.name, now)
        if trouble is not None and trouble.fault != ok:
            call.fault = self._lasting.begin(call.name, now, trouble.fault)
        self._pending[connection] = call
        self.wire.send(call)
        reply, wait_seconds = None, 0.0
        if call.connected and not (trouble and trouble.kill == "before"):
            reply, wait_seconds = self.wire.carry(call, SILENCE_SECONDS)
        if reply and reply[0] == 200 and now < self.events.zero_until:
            reply = self.dialect.without_prices(request, reply) or reply
        self.events.for_the_next_order = None
        if trouble is not None:
            self.lasts_until(now + wait_seconds)
            if trouble.kill in ("before", "after"):
                self._kill(trouble)
            if trouble.event == "stalled_call":
                self._stalled = call
                return
        respond = partial(self._reply, connection, call, reply)
        self._clock.call_at(now + wait_seconds + LATENCY_SECONDS, respond)

    def open_stream(self, request: mockex.Request, connection: Connection) -> None:
        self.wire.secrets.learn_from_headers(request.headers)
        trouble = self.meet(STREAM, self.wire.count(STREAM))
        if self._clock.now < self.wire.network.outage_until or (trouble and trouble.fault != ok):
            connection.respond(None)
            return
        open_stream(self.dialect, request, connection)
        if connection.line is not None:
            self.wire.note(Listened(self._clock.now, connection.line.stream.about))

    def gone(self, connection: Connection) -> None:
        if call := self._pending.pop(connection, None):
            self.wire.finish(call, None)
            if call is self._stalled:
                self.lasts_until(min(self._clock.now, call.at + LONGEST_TIMEOUT_SECONDS))

    def _reply(self, connection: Connection, call: Call, reply: mockex.Response | None) -> None:
        if self._pending.get(connection) is call:
            del self._pending[connection]
            self.wire.finish(call, reply)
            if call.wait_until and call.fault != ok:
                self.lasts_until(call.wait_until)
            connection.respond(reply)

    def _made(self, order: mockex.Order) -> None:
        exchange, symbol = self.dialect.exchange, order.terms.symbol
        if befall := self.events.for_the_next_order:
            self.events.for_the_next_order = None
            befall(order)
        if isinstance(exchange, FuturesExchange) and not exchange.funds.closable(order.terms):
            settings = exchange.funds.settings[symbol]
            margin = Margin(self._clock.now, symbol, settings.leverage, settings.is_isolated)
            self._record.margins += [margin] * (not order.terms.reduce_only)

    def _changed(self, news: object) -> None:
        if isinstance(news, mockex.Order) and news.status == "filled":
            self._symbol = news.terms.symbol
            trouble = self.meet(FILL, self.wire.count(FILL))
            if trouble and trouble.kill in ("before", "after"):
                self._clock.call_at(self._clock.now, partial(self._kill, trouble))

    def _steer(self, jump: float) -> None:
        """The price jumps to that multiple of itself, stands still, and then moves."""
        case, exchange = self._record.case, self.dialect.exchange
        if case.moves is None:
            exchange.steer([(0, jump)])
            return
        hours, now = exchange.instrument(self._symbol).hours, self.dialect.clock.now()
        later = hours.next_close(now) - now if "session_close" in case.events else 0
        legs = case.moves.legs(case.stretch)
        turns = ((later + each.ends, each.level * jump) for each in legs)
        exchange.steer([(0, jump), (later + legs[0].begins, jump), *turns])
        ends = hours.moment(hours.market_time(now) + later + case.moves.seconds(case.stretch))
        self.still_until = self._clock.now + legs[0].begins
        self.ends_at = self._clock.now + ends - now

    def _begin(self, trouble: Trouble) -> None:
        now, kind, lines = self._clock.now, KINDS[trouble.fault.name], self.dialect.lines
        lasting_seconds = LASTING_SECONDS * kind.lasting + PART_FILL_SECONDS * (
            kind.fills == "part"
        )
        self.lasts_until(now + trouble.fault.seconds + lasting_seconds)
        if trouble.stream and trouble.stream_of == "orders":
            lines.disturb(trouble.stream, "orders")
        elif trouble.stream:  # by then its stream has brought a price, even at its very start
            self.lasts_until(at := now + 2 * TRADE_SECONDS)
            self._clock.call_at(at, partial(lines.disturb, trouble.stream, "prices"))
        for line in list(lines.open) if kind.route.request == "outage" else ():
            line.close(politely=False)
        if trouble.event in AT_THE_CALL:
            self._play(trouble, self._symbol)
        elif trouble.event:
            self._when_quiet(partial(self._play, trouble, self._symbol))
        if trouble.kill in ("later", "politely"):
            self._when_quiet(partial(self._kill, trouble))

    def _play(self, trouble: Trouble, symbol: str) -> None:
        seconds = getattr(self.events, str(trouble.event))(symbol)
        self.lasts_until(self._clock.now + seconds)

    def _when_quiet(self, act: Callable[[], object]) -> None:
        """A few seconds from now, between two of its calls."""

        def try_it(tries: int) -> None:
            if self._pending and tries:
                self._clock.call_at(self._clock.now + 0.11, partial(try_it, tries - 1))
            else:
                act()

        self.lasts_until(self._clock.now + _QUIET_AFTER_SECONDS)
        self._clock.call_at(self._clock.now + _QUIET_AFTER_SECONDS, partial(try_it, 20))
