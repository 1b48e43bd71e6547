"""The rows of speed.py that are about placing an order. The rivals take turns, an order each."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from statistics import median

import apsw
import msgspec
import urllib3
from releases import TODAY, release
from yardstick import Row

from orderproof.gateway import Gateway, Limits, OrderRequest, State
from orderproof.gateway.venues import Alpaca, Reference, Venue
from orderproof.mockex import KEY, SECRET

ORDERS = 1000
Place = Callable[[int], object]


@contextmanager
def serving(venue: str) -> Iterator[str]:
    command = [sys.executable, "-m", "orderproof", "serve", f"--venue={venue}", "--port=0"]
    with tempfile.NamedTemporaryFile("w+") as log, subprocess.Popen(command, stdout=log) as server:
        try:
            while not (url := re.search(r"(http://[0-9.:]+);", Path(log.name).read_text())):
                assert server.poll() is None
                time.sleep(0.05)
            yield url[1]
        finally:
            server.kill()


@contextmanager
def placing_through_a_gateway(venue: Venue, symbol: str, folder: Path) -> Iterator[Place]:
    """Its orders are IOC, and so end at once and leave the position limit free."""
    venue.rates = ()  # or pacing would be all that is measured
    limits = Limits(symbols={symbol}, max_quantity=9, max_notional=999, max_position=9)
    with Gateway.open(folder, venue=venue, limits=limits) as gateway:
        assert gateway.reconcile().clean

        def place(number: int) -> None:
            terms = {"symbol": symbol, "side": "buy", "quantity": 2, "limit_price": Decimal(9)}
            request = OrderRequest(request_id=f"r{number}", time_in_force="ioc", **terms)
            assert gateway.submit(request).state is State.CANCELED

        yield place


def _two_commits(folder: Path, between: Place) -> Place:
    """The least that a journal can do: one small row, as durably as the gateway writes it."""
    folder.mkdir()
    database = apsw.Connection(str(folder / "floor.sqlite"))
    database.execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, state TEXT)"
    ).fetchall()

    def place(number: int) -> None:
        database.execute("INSERT INTO orders VALUES (?, 'submitting')", (number,))
        between(number)
        database.execute("UPDATE orders SET state = 'open' WHERE id = ?", (number,))

    return place


def _median_milliseconds(rivals: dict[str, Place]) -> dict[str, float]:
    os.sync()
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(ORDERS):
        for name, place in rivals.items():
            began = time.perf_counter()
            place(number)
            samples[name].append(time.perf_counter() - began)
    return {name: median(seconds) * 1000 for name, seconds in samples.items()}


def against_its_floor() -> Iterator[Row]:
    with serving("reference") as url, tempfile.TemporaryDirectory(dir=".") as folder:
        pool = urllib3.connection_from_url(url)

        def post(number: int) -> None:
            terms = {"symbol": "DEMO-USD", "side": "buy", "quantity": "2", "price": "9"}
            body = terms | {"client_order_id": f"floor{number}", "time_in_force": "ioc"}
            assert pool.urlopen("POST", "/orders", msgspec.json.encode(body)).status == 200

        with placing_through_a_gateway(Reference(url), "DEMO-USD", Path(folder, "g")) as submit:
            floor = _two_commits(Path(folder, "floor"), post)
            took = _median_milliseconds({"submit": submit, "floor": floor})
    detail = f"{took['submit']:.2f} ms and {took['floor']:.2f} ms"
    yield Row(
        "submit, against its floor", took["submit"] / took["floor"], at_most=1.5, detail=detail
    )


def _cpu_of_a_submit(url: str) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        placing_through_a_gateway(Reference(url), "DEMO-USD", Path(folder, "g")) as submit,
    ):
        began = time.process_time()
        for number in range(ORDERS):
            submit(number)
        return (time.process_time() - began) / ORDERS


def against_the_last_release() -> Iterator[Row]:
    def took(source: Path) -> float:
        with serving("reference") as url:
            command, variables = [sys.executable, __file__, url], {"PYTHONPATH": str(source)}
            return float(subprocess.check_output(command, env=os.environ | variables))

    with release("0.4.0") as earlier:
        rounds = [(took(TODAY), took(earlier)) for _ in range(5)]
    new, old = map(min, zip(*rounds, strict=True))
    detail = f"{new * 1000:.2f} ms and {old * 1000:.2f} ms"
    yield Row("CPU of submit, against 0.4.0", new / old, at_most=1, detail=detail)


def against_the_sdks() -> Iterator[Row]:
    import ccxt
    from alpaca.trading.client import TradingClient
    from alpaca.trading.requests import LimitOrderRequest

    with serving("alpaca") as url, tempfile.TemporaryDirectory(dir=".") as folder:
        client = TradingClient(KEY, SECRET, url_override=url)
        exchange = ccxt.alpaca({"apiKey": KEY, "secret": SECRET, "enableRateLimit": False})
        exchange.urls["api"] = dict.fromkeys(exchange.urls["api"], url)
        terms = {"symbol": "BTC/USD", "side": "buy", "qty": 2, "limit_price": 9}
        with placing_through_a_gateway(
            Alpaca(url, KEY, SECRET), "BTC/USD", Path(folder, "g")
        ) as submit:
            rivals: dict[str, Place] = {
                "submit": submit,
                "disk": _two_commits(Path(folder, "floor"), lambda number: None),
                "ccxt": lambda number: exchange.create_order(
                    "BTC/USD", "limit", "buy", 2, 9, {"timeInForce": "ioc"}
                ),
                "alpaca-py": lambda number: client.submit_order(
                    LimitOrderRequest(**terms, time_in_force="ioc")
                ),
            }
            took = _median_milliseconds(rivals)
    share = f"two bare commits are {took['disk'] / took['submit']:.0%} of ours"
    for name in ("ccxt", "alpaca-py"):
        detail = f"{took['submit']:.2f} ms and {took[name]:.2f} ms; {share}"
        yield Row(f"submit, against {name}", took["submit"] / took[name], detail=detail)


if __name__ == "__main__":
    print(_cpu_of_a_submit(sys.argv[1]))
