"""A user's invariant holds a program as it holds any subject."""

import json
import sys

import pytest

pytestmark = pytest.mark.slow
TRADER = sys.executable, "trader.py", "in_and_out"
MINE = """
from orderproof.models import invariant

@invariant
def one_working_order_at_most(world):
    assert sum(order.working for order in world.exchange.orders) <= 1, "two orders work"
"""
NAME = "one-working-order-at-most"


def test_it_is_found_replayed_and_saved_from_the_command_line(run, folder):
    (folder / "mine.py").write_text(MINE)
    mine, grid = "--invariants=mine.py", (*TRADER[:2], "grid")
    options = "--venue=binance", "--minutes=4", "--runs=1", "--seed=1", "--json=out.json", mine
    found = run("orderproof", "run", *options, "--", *grid)
    assert found.returncode == 1 and "two orders work" in found.stdout, found.stderr
    violations = json.loads((folder / "out.json").read_text())["violations"]
    [trace] = [each["trace"] for each in violations if each["invariant"] == NAME]
    assert "give its --invariants" in run("orderproof", "replay", trace, "--", *grid).stderr
    assert run("orderproof", "replay", trace, mine, "--", *grid).returncode == 1
    assert run("orderproof", "replay", trace, mine, "--", *TRADER).returncode == 0
    assert (
        run("orderproof", "save", trace, mine, "--to=kept/test_it.py", "--", *grid).returncode == 0
    )
    kept = run("pytest", "-q", "kept").stdout
    assert "1 failed" in kept and "two orders work" in kept


def test_a_suite_takes_it(run, folder):
    (folder / "test_mine.py").write_text(
        f"{MINE}\nfrom orderproof.models import Program, suite\n"
        f"grid = Program({[*TRADER[:2], 'grid']!r}, venue='binance', minutes=4)\n"
        "TestMine = suite(grid, invariants=[one_working_order_at_most])\n"
    )
    done = run("pytest", "--fuzz-runs=1", "--fuzz-seed=1", "test_mine.py")
    assert done.returncode == 1 and f"VIOLATION {NAME}" in done.stdout, done.stdout
