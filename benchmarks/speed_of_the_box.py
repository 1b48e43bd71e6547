"""The rows of speed.py that are about what the box costs."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from releases import ROOT, TODAY, release
from yardstick import Row

from orderproof.models import Case, Program
from orderproof.models.subjects.program.first_run import first_run
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally

ROUNDS = 3
# On one core, the clock shows the CPU of every process in the box.
TIME_AN_ADAPTER = """
import os, sys, time
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
from orderproof.models import load_subject
from orderproof.models.engines.swarm import Colony
from orderproof.models.tally import Tally
subject = load_subject(sys.argv[1])
Colony(0, 0, real=False).play_next(subject, Tally())
began = time.perf_counter()
list(Colony(1, 0, real=False).advance(subject, 100, Tally()))
print((time.perf_counter() - began) / 100)
"""
WRITES_A_LOG = """
from plain_bot import Plain
class Bot(Plain):
    def submit(self, request):
        with open(__file__ + ".log", "a") as log:
            print(request, file=log)
        self.place(request)
"""
READS_EVERY_TICKER = """
import time, urllib.request as web
while True:
    for path in ("exchangeInfo", "ticker/price", "ticker/24hr")[: 1 + 2 * {all_tickers}]:
        web.urlopen(f"http://api.binance.com/api/v3/{{path}}").read()
    order = f"symbol=BTCUSDT&side=BUY&type=MARKET&quantity=0.001&timestamp={{int(time.time())}}000"
    url = f"http://api.binance.com/api/v3/order?{{order}}&signature=0"
    web.urlopen(web.Request(url, b"", {{"X-MBX-APIKEY": "any"}}))
    for _ in range(60):
        web.urlopen("http://api.binance.com/api/v3/ticker/price?symbol=BTCUSDT").read()
        time.sleep(5)
"""


def adapters() -> Iterator[Row]:
    with release("0.4.0") as earlier, tempfile.TemporaryDirectory() as folder:
        (logs := Path(folder, "logs.py")).write_text(WRITES_A_LOG)
        bots = {
            "that saves its state": f"{ROOT}/tests/models/bots/correct.py:Patient",
            "that writes a log of the user's": f"{logs}:Bot",
        }
        for name, target in bots.items():
            rounds = [[_a_run(each, target) for each in (TODAY, earlier)] for _ in range(ROUNDS)]
            now, before = map(min, zip(*rounds, strict=True))
            detail = f"{now * 1000:.1f} ms against {before * 1000:.1f} ms"
            yield Row(f"An adapter {name}, against 0.4.0", now / before, 1.2, None, detail)


def symbols() -> Iterator[Row]:
    for name, all_tickers in (("that it lists", False), ("whose tickers it reads", True)):
        (one, one_mib), (many, many_mib) = (_a_programs_run(each, all_tickers) for each in (1, 50))
        detail = f"{many:.2f} s against {one:.2f} s; {many_mib} MiB against {one_mib} MiB"
        yield Row(f"A run with 50 symbols {name}, against one", many / one, 1.2, None, detail)


def _a_run(source: Path, target: str) -> float:
    variables = os.environ | {"PYTHONPATH": f"{source}:{ROOT}/tests/models"}
    return float(
        subprocess.check_output([sys.executable, "-c", TIME_AN_ADAPTER, target], env=variables)
    )


def _a_programs_run(count: int, all_tickers: bool) -> tuple[float, int]:
    """Its seconds, and the memory of the largest process so far."""
    listed = ["BTCUSDT", *(f"COIN{number}USDT" for number in range(count - 1))]
    command = [sys.executable, "-c", READS_EVERY_TICKER.format(all_tickers=all_tickers)]
    runs = Runs(Program(command, venue="binance", symbols=listed), 1, Tally())
    first_run(runs, 1, ("flat",))
    took = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        runs.one(Case("flat", 1), afresh=True)
        took.append(time.perf_counter() - began)
    return min(took), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
