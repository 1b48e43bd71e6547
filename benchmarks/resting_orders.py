"""What resting orders cost: the time of a `submit` beside them, and Binance's weight to poll them.

The gateway and its journal are real. The mock is joined in memory, and its time is not counted.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from orderproof import mockex
from orderproof.gateway import Gateway, Limits, OrderRequest, State
from orderproof.gateway.operations.runner import Runner
from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.system import system_ports
from orderproof.gateway.venues import Binance, Reference, Venue

URL = "http://127.0.0.1:1"  # never connected to
SAMPLES = 500
MOST_TIMES = 1.5


class Mock:
    """A transport, and a clock that moves only in sleeps."""

    def __init__(self, name: str) -> None:
        self._now = time.time()
        self.dialect = mockex.DIALECTS[name](self)
        self.weight = 0
        self.seconds = 0.0

    def now(self) -> float:
        return self._now

    time = monotonic = now

    def sleep(self, seconds: float) -> None:
        self._now += max(seconds, 0.001)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        raise AssertionError("nothing is delayed here")

    def send(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        began = time.perf_counter()
        http = mockex.Request(request.method, request.target, request.headers, request.body)
        operation = self.dialect.parse(http)
        reply = self.dialect.render(operation, self.dialect.answer(operation))
        self.weight += operation.weight
        self.seconds += time.perf_counter() - began
        return HttpReply(*reply)

    def close(self) -> None:
        pass


def place(gateway: Gateway, mock: Mock, name: str) -> float:
    """Returns the gateway's own seconds."""
    symbol = next(iter(mock.dialect.instruments))
    request = OrderRequest(request_id=name, symbol=symbol, side="buy", quantity=1, limit_price=90)
    began = time.perf_counter() - mock.seconds
    assert gateway.submit(request).state is State.OPEN
    return time.perf_counter() - mock.seconds - began


@contextmanager
def with_resting(venue: Venue, orders: int) -> Iterator[tuple[Gateway, Mock]]:
    mock = Mock(venue.name)
    symbols = {next(iter(mock.dialect.instruments))}
    limits = Limits(symbols=symbols, max_quantity=1, max_notional=100, max_position=10**6)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        ports = replace(system_ports(Path(folder), URL), clock=mock, transport=mock)
        with Gateway.open(folder, venue=venue, limits=limits, ports=ports) as gateway:
            assert gateway.reconcile().clean
            for number in range(orders):
                place(gateway, mock, f"resting {number}")
            yield gateway, mock


def submit_milliseconds() -> tuple[float, float]:
    """Beside 2,000 and beside 20,000. They take turns, so that both meet the same machine."""
    with with_resting(Reference(URL), 2000) as few, with_resting(Reference(URL), 20_000) as many:
        pairs = [(place(*few, f"r{n}"), place(*many, f"r{n}")) for n in range(SAMPLES)]
    return median(pair[0] for pair in pairs) * 1000, median(pair[1] for pair in pairs) * 1000


def idle_weights(orders: int) -> list[int]:
    """Of each of six minutes under the runner, one of which has a reconciliation."""
    with with_resting(Binance(URL, mockex.KEY, mockex.SECRET), orders) as (gateway, mock):
        runner, weights = Runner(gateway, mock, print), []
        for _ in range(6):
            mock.weight = 0
            for _ in range(60):
                runner.run_round()
                mock.sleep(1)
            weights.append(mock.weight)
        return weights


def main() -> int:
    for orders in (2, 50):
        weights = idle_weights(orders)
        print(
            f"an idle minute on Binance, {orders} orders: weight {min(weights)}, "
            f"and {max(weights)} with a reconciliation"
        )
    few, many = submit_milliseconds()
    print(
        f"submit beside 20,000 resting orders, against 2,000: {many / few:.2f} times "
        f"({many:.2f} ms and {few:.2f} ms); the target is {MOST_TIMES}"
    )
    return int(many / few > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
