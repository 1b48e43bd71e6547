"""The example programs get the verdicts that the manual gives. Each needs its own runtime."""

import importlib.util
import re
import shutil
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import pytest

from orderproof.models import Case, Program, Trouble, Violation, check
from orderproof.models.faults import acted_504, dropped, lagging, lost_reply, outage, rate_limited
from orderproof.models.history import Action
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import course_of
from orderproof.models.judge.verdict import findings_in
from orderproof.models.search.program_search import ProgramSearch
from orderproof.models.search.searching import Search
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally

pytestmark = [pytest.mark.whole_search, pytest.mark.timeout(0)]
ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
A_WEEK_ON = "2026-01-12T00:30Z"  # from the start of a run


def needs(*programs, module=None):
    has_all = all(map(shutil.which, programs)) and (not module or importlib.util.find_spec(module))
    return pytest.mark.skipif(not has_all, reason=f"needs {programs or module}")


def first_finding(program):
    return next(iter(ProgramSearch(program, Search("plan", 1), 2))).finding


@needs("freqtrade")
def test_the_readmes_freqtrade_finding_is_real(tmp_path):
    shown = re.search(
        r"(?ms)^```text\n\$ orderproof run (.*?)\n(.*?)^```", (ROOT / "README.md").read_text()
    )
    shutil.copytree(EXAMPLES / "freqtrade", tmp_path, dirs_exist_ok=True)
    command = [sys.executable, "-m", "orderproof", "run", "--seed=1", "--runs=2", *shown[1].split()]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    pieces = [each.strip() for each in re.split(r"\n|\.\.\.", shown[2])]
    assert [each for each in pieces if each not in said] == [], said


@needs("freqtrade")
def test_freqtrade_buys_twice_on_futures_too():
    command = ["freqtrade", "trade", "-c", "futures.json", "--userdir", "."]
    program = Program(command, venue="binance-usdm", folder=EXAMPLES / "freqtrade", minutes=12)
    assert first_finding(program).rule.name == "one-order-per-request"


@needs(module="lumibot")
def test_lumibot_buys_twice_after_a_504():
    program = Program([sys.executable, "swing.py"], venue="alpaca", folder=EXAMPLES / "lumibot")
    with pytest.raises(Violation, match="bought twice"):
        check(program, Case(seed=1, troubles=(Trouble("place", 1, acted_504),)))


@needs("go")
def test_a_go_program_that_retries_buys_twice(tmp_path):
    subprocess.run(["go", "build", "-o", "bot", EXAMPLES / "go/main.go"], cwd=tmp_path, check=True)
    finding = first_finding(Program(["./bot"], venue="alpaca", folder=tmp_path))
    assert finding.rule.name == "one-order-per-request"


@needs("redis-server", module="redis")
def test_a_webhook_bot_that_notes_a_signal_too_late_trades_it_twice():
    folder = EXAMPLES / "webhook"
    program = Program.from_file(
        folder / "orderproof.toml", [sys.executable, "bot.py"], folder=folder
    )
    assert first_finding(program).rule.name == "one-order-per-request"


def test_the_gateways_example_trades_a_week_through_faults_and_kills_and_ends_flat():
    def in_turn(call, numbers, *kinds):
        return [Trouble(call, nth, **kind) for nth, kind in zip(numbers, cycle(kinds))]

    faults = [
        {"fault": each} for each in (acted_504, lost_reply, dropped, rate_limited(20), outage(300))
    ]
    kills = {"kill": "before"}, {"kill": "after"}
    troubles = (
        *in_turn("place", range(1, 280, 7), *faults, *kills),
        *in_turn("cancel", range(1, 140, 7), *faults, *kills),
        *in_turn("status", range(2, 200, 20), {"fault": lagging}, {"kill": "after"}),
        *in_turn(
            "fill", range(1, 150, 10), *({"stream": each} for each in ("lose", "drop", "repeat"))
        ),
        *in_turn("/api/v3/ticker/price", range(1000, 20_001, 1000), {"kill": "later"}),
    )
    program = Program(
        [sys.executable, "week_strategy.py", "binance", A_WEEK_ON],
        venue="binance",
        folder=EXAMPLES,
        minutes=7 * 1440 + 30,
        max_position={"BTCUSDT": "0.011"},
    )
    runs = Runs(program, 1, Tally())
    runs.learn(ends_by_itself=True)
    record = runs.one(Case("whipsaw", 1, troubles, part_fills=True))
    lives = len(list(record.of(Action)))
    print(f"{len(record.placements)} orders, {len(record.troubled)} troubles, {lives} lives")

    assert findings_in(Comparison(record, max_position=program.settings.max_position)) == {}
    assert len(record.troubled) > 80 and record.seconds > 7 * 86_400
    assert record.exits[-1].action.result == 0
    last = course_of(record, "BTCUSDT").states[-1]
    assert not last.orders and abs(last.position) < 0.0001  # too little to sell
