import hmac
import json
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import urlencode

import pytest

from orderproof.mockex import DIALECTS, KEY, SECRET, Answer, Request

NOON = 1_767_614_400.0  # 2026-01-05 12:00 UTC
PLACEMENTS = {
    "reference": (
        "/orders",
        {"symbol": "DEMO-USD", "side": "buy", "quantity": "2", "price": "100"},
    ),
    "alpaca": (
        "/v2/orders",
        {"symbol": "AAPL", "side": "buy", "qty": "2", "limit_price": "100"}
        | {"type": "limit", "time_in_force": "gtc"},
    ),
    "binance": (
        "/api/v3/order",
        {"symbol": "BTCUSDT", "side": "BUY", "quantity": "2", "price": "100"}
        | {"type": "LIMIT", "timeInForce": "GTC"},
    ),
    "fyers": (
        "/api/v3/orders/sync",
        {"symbol": "NSE:SBIN-EQ", "side": 1, "qty": 2, "limitPrice": 100, "stopPrice": 0}
        | {
            "type": 1,
            "validity": "DAY",
            "productType": "CNC",
            "disclosedQty": 0,
            "offlineOrder": False,
        },
    ),
}


class ManualClock:
    def __init__(self):
        self.time = NOON
        self.timers = []

    def now(self):
        return self.time

    def call_later(self, seconds, callback):
        self.timers.append((self.time + seconds, callback))

    def advance(self, seconds):
        self.time += seconds
        due = [callback for moment, callback in self.timers if moment <= self.time]
        self.timers = [timer for timer in self.timers if timer[0] > self.time]
        for callback in due:
            callback()


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: Any
    answer: Answer


class Venue:
    """A dialect in memory, and a caller that holds the right credentials."""

    def __init__(self, name, *quirks):
        self.name = name
        self.clock = ManualClock()
        self.dialect = DIALECTS[name](self.clock, quirks)
        self.exchange = self.dialect.exchange

    def request(self, method, path, body=b"", **parameters):
        if self.name == "binance" and not path.endswith(("exchangeInfo", "ping", "time")):
            parameters.setdefault("timestamp", int(self.clock.now() * 1000))
            parameters = {name: value for name, value in parameters.items() if value is not None}
            parameters["signature"] = self.sign(urlencode(parameters).encode() + body)
        headers = {
            "apca-api-key-id": KEY,
            "apca-api-secret-key": SECRET,
            "x-mbx-apikey": KEY,
            "authorization": f"{KEY}:{SECRET}",
        }
        target = f"{path}?{urlencode(parameters)}" if parameters else path
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        return Request(method, target, headers, raw)

    def sign(self, payload):
        return hmac.digest(SECRET.encode(), payload, "sha256").hex()

    def send(self, request, lag_seconds=0):
        operation = self.dialect.parse(request)
        return self.word(request, self.dialect.answer(operation, lag_seconds))

    def word(self, request, answer):
        status, headers, body = self.dialect.render(self.dialect.parse(request), answer)
        return Reply(status, headers, json.loads(body or "null", parse_float=Decimal), answer)

    def call(self, method, path, body=b"", **parameters):
        return self.send(self.request(method, path, body, **parameters))

    def place(self, **changes):
        """A limit buy of 2 at 100 in the first symbol. `changes` are in the venue's own words."""
        path, fields = PLACEMENTS[self.name]
        if self.name == "binance":
            return self.call("POST", path, **fields | changes)
        return self.call("POST", path, fields | changes)

    def fill(self, quantity, index=-1):
        self.exchange.fill(self.exchange.orders[index], Decimal(quantity))

    def pushes(self):
        """A list that grows with each change from now on."""
        messages = []
        self.exchange.on_change = lambda order: messages.append(
            json.loads(self.dialect.push(order.versions[-1]))
        )
        return messages


@pytest.fixture(scope="session")
def open_venue():
    return Venue


@pytest.fixture
def clock():
    return ManualClock()
