"""The real gateway and a real state folder, joined to the mock in memory on a virtual clock."""

import heapq
import itertools
import shutil
from contextlib import ExitStack
from decimal import Decimal
from typing import NamedTuple

import pytest
from msgspec.structs import replace
from wsproto import ConnectionType, WSConnection, events

from orderproof import mockex
from orderproof.gateway import Gateway, Limits, OrderRequest
from orderproof.gateway.ports import HttpReply
from orderproof.gateway.system import system_ports
from orderproof.gateway.venues import Alpaca, Binance, BinanceUsdm, Fyers, Reference

MORNING = 1_767_589_200.0  # Monday 2026-01-05, 05:00 UTC and 10:30 in India
SETTLE_SECONDS = 30
URL = "http://127.0.0.1:1"  # never connected to
CASH_VENUES = {"reference": Reference, "alpaca": Alpaca, "binance": Binance, "fyers": Fyers}
ADAPTERS = CASH_VENUES | {"binance-usdm": BinanceUsdm}


class VirtualClock:
    """The gateway's and the venue's. It moves only when someone sleeps."""

    def __init__(self):
        self._now = MORNING
        self._timers = []
        self._numbers = itertools.count()

    def now(self):
        return self._now

    time = now

    def monotonic(self):
        return self._now - MORNING

    def call_later(self, seconds, callback):
        heapq.heappush(self._timers, (self._now + seconds, next(self._numbers), callback))

    def sleep(self, seconds):
        end = self._now + max(seconds, 1e-6)  # less would be lost in rounding
        while self._timers and self._timers[0][0] <= end:
            self._now, _, callback = heapq.heappop(self._timers)
            callback()
        self._now = end


class Call(NamedTuple):
    kind: str
    weight: int
    status: int
    at: float


class Wire:
    """A transport. `tamper` sees each operation and its reply, and may return another reply.

    `stops` sees it first. If it returns True, or a reply, the venue never does.
    """

    def __init__(self, dialect):
        self._dialect = dialect
        self.calls = []
        self.tamper = lambda operation, reply: None
        self.stops = lambda operation: False

    def send(self, request, timeout_seconds):
        dialect = self._dialect
        operation = dialect.parse(
            mockex.Request(request.method, request.target, request.headers, request.body)
        )
        assert operation.lacking is None, f"the mock lacks {operation.lacking}"
        if stopped := self.stops(operation):
            return HttpReply(*((503, {}, b"") if stopped is True else stopped))
        reply = dialect.render(operation, dialect.answer(operation))
        status, headers, body = self.tamper(operation, reply) or reply
        self.calls.append(Call(operation.kind, operation.weight, status, dialect.clock.now()))
        return HttpReply(status, headers, body)

    def close(self):
        pass

    def count(self, kind):
        return sum(call.kind == kind for call in self.calls)


class Cable:
    """A socket to the mock's stream, which speaks WebSocket in memory."""

    def __init__(self, dialect):
        self._dialect = dialect
        self._protocol = WSConnection(ConnectionType.SERVER)
        self._inbox = mockex.Inbox()
        self._waiting = b""
        self._line = None
        self.is_dead = False  # as behind a router that has forgotten it

    def send(self, data):
        self._protocol.receive_data(data)
        for event in self._protocol.events():
            if isinstance(event, events.Request):
                headers = {name.decode(): value.decode() for name, value in event.extra_headers}
                stream = self._dialect.stream_at(mockex.Request("GET", event.target, headers, b""))
                self._waiting += self._protocol.send(events.AcceptConnection())
                self._line = self._dialect.lines.connect(stream, self._inbox)
            elif isinstance(event, events.TextMessage):
                self._line.stream.received(event.data.encode())
            elif isinstance(event, events.Ping):
                self._waiting += self._protocol.send(event.response())

    def receive(self, timeout_seconds):
        if self.is_dead or not (self._waiting or self._inbox.messages or not self._inbox.is_open):
            self._dialect.clock.sleep(timeout_seconds)
            return None
        while self._inbox.messages:
            self._waiting += self._protocol.send(
                events.BytesMessage(self._inbox.messages.pop(0)[0])
            )
        data, self._waiting = self._waiting, b""
        return data

    def close(self):
        if self._line:
            self._line.close()


class Desk:
    """One account at one venue, and the gateways that a trader opens on it."""

    def __init__(self, name, folder, resources, market=None):
        self.name = name
        self.folder = folder
        self.clock = VirtualClock()
        self.dialect = mockex.DIALECTS[name](self.clock, market=market)
        self.exchange = self.dialect.exchange
        self.symbol, self.other_symbol, *_ = self.dialect.instruments
        self.wire = Wire(self.dialect)
        self.alerts = []  # their kinds
        self.said = []  # their messages
        self.cables = []
        self._resources = resources

    def open(self, folder=None, credentials=None, venue_options=None, **limits):
        """A gateway that has reconciled once."""
        folder = folder or self.folder
        credentials = () if self.name == "reference" else credentials or self.dialect.credentials
        wide = {"max_quantity": 1000, "max_notional": 1_000_000, "max_position": 1000}
        gateway = Gateway.open(
            folder,
            venue=ADAPTERS[self.name](URL, *credentials, **venue_options or {}),
            limits=Limits(**{"symbols": {self.symbol, self.other_symbol}} | wide | limits),
            on_alert=self._hear,
            ports=replace(
                system_ports(folder, URL),
                clock=self.clock,
                transport=self.wire,
                connect=self._connect,
            ),
        )
        self._resources.enter_context(gateway)
        gateway.reconcile()
        return gateway

    def request(self, name, quantity=10, side="buy", **fields):
        """At a limit of 100, unless it is given another price."""
        price = {} if "reference_price" in fields else {"limit_price": 100}
        fields = {"symbol": self.symbol} | price | fields
        return OrderRequest(request_id=name, side=side, quantity=quantity, **fields)

    def exit(self, name, quantity=10, side="sell", **fields):
        """At the market, unless it is given a price."""
        fields = {"symbol": self.symbol, "side": side, "quantity": quantity} | fields
        return OrderRequest(request_id=name, reduce_only=True, **fields)

    def lose_replies(self, *kinds):
        """The venue acts on such calls, and all that comes back is a gateway's error page."""
        self.wire.tamper = lambda operation, reply: (
            (502, {}, b"") if operation.kind in kinds else None
        )

    def drop_calls(self, *kinds):
        """Such calls get a gateway's error page, and never reach the venue."""
        self.wire.stops = lambda operation: operation.kind in kinds

    def die_at(self, gateway, kind, action):
        """The process ends as the action makes its first such call, which never arrives."""

        def die(operation):
            if operation.kind == kind:
                self.wire.stops = lambda operation: True
                shutil.copytree(self.folder, left)
                raise KeyboardInterrupt

        left, self.wire.stops = self.folder.with_name(f"{self.folder.name}-left"), die
        with pytest.raises(KeyboardInterrupt):
            action()
        gateway.close()
        self.folder = left
        self.drop_calls()

    def set_prices_by_hand(self):
        """The venue's real rules and hours bind, and orders fill as `move` takes the price."""
        self.dialect.set_prices_by_hand()
        if self.name == "alpaca":
            self.clock.sleep(10 * 3600)  # into New York's session
        for symbol in (self.symbol, self.other_symbol):
            self.exchange.set_prices[symbol] = Decimal(100)

    def move(self, price, gaps=False, symbol=None):
        self.exchange.move_price(symbol or self.symbol, Decimal(price), gaps=gaps)

    def buy(self, gateway, name="entry", quantity=10, side="buy", **fields):
        """At the market, where prices are set by hand."""
        gateway.submit(self.request(name, quantity, side, reference_price=100, **fields))
        gateway.poll()

    def stops(self):
        """The price and the size of each stop that waits at the venue."""
        waiting = (order for order in self.working() if order.waits_for == "trigger")
        return sorted((order.terms.trigger, order.unfilled) for order in waiting)

    def fill(self, quantity=None):
        """The newest order, wholly unless told."""
        order = self.exchange.orders[-1]
        self.exchange.fill(order, Decimal(quantity or order.unfilled))

    def trade(self, gateway, name, quantity=10, side="buy", **fields):
        """Submit an order that fills, and let the gateway see that."""
        assert gateway.submit(self.request(name, quantity, side, **fields)).state == "OPEN"
        self.fill()
        gateway.poll()

    def others_order(self, symbol=None):
        terms = mockex.Terms(symbol or self.other_symbol, "buy", Decimal(1), Decimal(90))
        return self.exchange.create(None, terms)

    def working(self):
        return [order for order in self.exchange.orders if order.working]

    def held(self):
        return self.exchange.positions(self.clock.now()).get(self.symbol, 0)

    def poll_for(self, gateway, seconds):
        end = self.clock.now() + seconds
        while self.clock.now() < end:
            gateway.poll()
            self.clock.sleep(1)

    def settle(self, gateway):
        """Look three times, each more than a settle time after the last."""
        for _ in range(3):
            self.clock.sleep(SETTLE_SECONDS + 1)
            gateway.poll()
            gateway.reconcile()

    def _connect(self, url, timeout_seconds):
        self.cables.append(Cable(self.dialect))
        return self.cables[-1]

    def _hear(self, alert):
        self.alerts.append(alert.kind)
        self.said.append(alert.message)


@pytest.fixture(params=CASH_VENUES)
def venue(request):
    """Each of these, unless a test names its own."""
    return request.param


@pytest.fixture
def market():
    """None, unless a test parametrizes it: orders then fill only when they are told to."""


@pytest.fixture
def desk(venue, market, tmp_path):
    with ExitStack() as resources:
        yield Desk(venue, tmp_path / "state", resources, market)


@pytest.fixture
def priced(desk):
    desk.set_prices_by_hand()
    return desk


@pytest.fixture
def holding(priced):
    """A gateway that has bought 10 at 100."""
    gateway = priced.open()
    priced.buy(gateway)
    return gateway
