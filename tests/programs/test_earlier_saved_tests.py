"""Tests as 0.4.0 saved them, with no moves of the market, still fail on the bug that they hold."""

import sys
from pathlib import Path

import pytest
from designs import program

from orderproof.models import Case, Trouble, Violation, check
from orderproof.models.faults import (
    acted_504,
    dropped,
    fills_then_504,
    lagging,
    part_fills,
    rate_limited,
    refused,
)

DOUBLED = "one-order-per-request"


def after(*troubles, **more):
    return Case(seed=1, troubles=troubles, **more)


# The design, its bug, what that breaks, and one case that shows it.
BUGS = [
    ("in_and_out", "resends", DOUBLED, after(Trouble("place", 1, acted_504))),
    ("in_and_out", "forgets", DOUBLED, after(Trouble("place", 2, acted_504), spare_holdings=True)),
    (
        "in_and_out",
        "trusts_a_miss",
        DOUBLED,
        after(Trouble("place", 1, acted_504), Trouble("status", 1, lagging)),
    ),
    (
        "in_and_out",
        "ignores_waits",
        "retry-after-honored",
        after(Trouble("place", 1, rate_limited(20))),
    ),
    ("in_and_out", "never_settles", "trading-resumes", after(Trouble("place", 1, dropped))),
    ("in_and_out", "dies_in_doubt", "restarts-cleanly", after(Trouble("place", 1, kill="after"))),
    ("in_and_out", "oversells", "bounded-retries", after()),
    ("in_and_out", "forgets", "books-converge", after(Trouble("place", 1, fills_then_504))),
    ("timed_buying", "saves_late", DOUBLED, after(Trouble("place", 1, kill="after"))),
    ("grid", "clears_the_account", "foreign-orders-untouched", after(foreign_orders=True)),
    ("grid", "forgets_at_start", "position-within-limit", after(Trouble("place", 4, kill="later"))),
    (
        "maker",
        "trusts_its_cancel",
        "cancels-complete",
        after(Trouble("cancel", 1, dropped), market="trend"),
    ),
    ("maker", "ignores_parts", DOUBLED, after(Trouble("place", 1, part_fills))),
    (
        "with_a_stop",
        "tries_its_stop_once",
        "position-has-a-stop",
        after(Trouble("place", 2, refused)),
    ),
    (
        "on_a_stream",
        "trusts_its_stream",
        "books-converge",
        after(Trouble("fill", 1, stream="lose")),
    ),
    ("on_a_stream", "acts_on_each_event", DOUBLED, after(Trouble("fill", 2, stream="repeat"))),
    ("on_signals", "takes_each_delivery", DOUBLED, after(Trouble("signal", 1, signal="twice"))),
]
each_bug = pytest.mark.parametrize(
    ("design", "bug", "broken", "case"), BUGS, ids=[f"{each[0]}-{each[1]}" for each in BUGS]
)


DECLARED = {
    "in_and_out": {"probe": [sys.executable, "trader.py", "probe"]},
    "grid": {"max_position": {"BTCUSDT": "0.0405"}},
    "with_a_stop": {"stop_within_seconds": 60},
}


@pytest.mark.whole_search
@each_bug
def test_it_fails_until_the_bug_is_fixed(design, bug, broken, case):
    settings = DECLARED.get(design, {}) | {"minutes": 16}
    with pytest.raises(Violation, match=broken):
        check(program(design, bug, **settings), case, broken)
    check(program(design, **settings), case, broken)


@pytest.mark.slow
def test_a_trace_that_it_wrote_replays_until_the_bug_is_fixed(run, folder):
    trace = Path(__file__).parents[1] / "fixtures/program-trace-3.json"
    replay = "orderproof", "replay", str(trace), "--", sys.executable, "trader.py", "in_and_out"
    assert (run(*replay, "resends").returncode, run(*replay).returncode) == (1, 0)
