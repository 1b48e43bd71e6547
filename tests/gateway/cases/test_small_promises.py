"""What the manual says of alerts, statuses and policies, which no invariant holds it to."""

import pytest

from orderproof.models import Config, Subject, World
from orderproof.models.faults import (
    dropped,
    error_500,
    fail,
    late,
    lost_reply,
    misdated,
    outage,
    rate_limited,
)
from orderproof.models.history import Alerted
from orderproof.models.steps import DAY_SECONDS


def alerts(world):
    return [each.alert.kind for each in world.history if isinstance(each, Alerted)]


def arrive_late(world):
    world.submit("a", place=[late(120)])
    world.wait(31)
    world.poll()
    assert world.order("a").state == "NOT_PLACED"
    world.wait(120)


def test_a_poll_alone_ends_the_doubt_that_blocked_a_request():
    with World() as world:
        world.submit("a", place=[lost_reply], status=[error_500] * 8)
        world.submit("b")
        world.poll()
        world.submit("c")
        assert [world.order(name).state for name in "bc"] == ["BLOCKED", "OPEN"]


@pytest.mark.parametrize(("policy", "state"), [("keep", "OPEN"), ("cancel", "CANCELED")])
def test_a_late_arrival_meets_the_policy(policy, state):
    with World(config=Config(max_sends=1, on_late_arrival=policy)) as world:
        arrive_late(world)
        world.poll()
        assert world.order("a").state == state


def test_a_reconciliation_finds_a_late_arrival_that_has_ended():
    with World(config=Config(max_sends=1)) as world:
        arrive_late(world)
        world.end("a")
        world.reconcile()
        assert world.order("a").state == "CANCELED"


@pytest.mark.parametrize(("policy", "state"), [("adopt", "OPEN"), ("alert", "BLOCKED")])
def test_an_orphan_meets_the_policy(policy, state):
    with World(config=Config(on_orphan=policy)) as world:
        world.orphan("a")
        world.reconcile()
        world.submit("b")
        assert world.order("b").state == state


def test_a_mismatch_outlasts_a_matching_read_that_could_be_older_than_it():
    with World() as world:
        world.submit("a")
        world.contradict("a", how="side", seconds=1)
        world.poll()
        world.wait(5)
        world.reconcile()
        assert world.order("a").dispute == "mismatch"


def test_the_status_is_closed_inside_a_wait():
    with World() as world:
        world.submit("a")
        world.poll(status=[rate_limited(120)])
        assert list(world.driver.status().closed_because) == ["cooldown"]


def test_reads_that_fail_for_a_minute_raise_an_alert():
    with World() as world:
        world.submit("a")
        world.tend()
        world.tend(status=[outage(300)])
        world.wait(61)
        world.tend()
        assert alerts(world) == ["stalled"]


def test_the_runner_reopens_within_seconds_and_looks_for_orphans_every_five_minutes():
    with World() as world:
        world.tend()
        world.reconcile(info=[dropped])
        world.tend()
        assert world.driver.status().open
        world.orphan("a")
        world.wait(301)
        world.tend()
        assert "orphan" in alerts(world)


def test_a_reply_that_is_dated_decades_off_does_not_set_the_clock():
    with World() as world:
        world.submit("a", place=[misdated])
        world.submit("b")
        assert abs(world.order("b").sent_at - world.clock.time()) < DAY_SECONDS


def test_a_command_that_could_not_be_removed_is_carried_out_once():
    with World() as world:
        world.submit("a")
        world.poll(status=[rate_limited(3600)])
        world.lift_cooldown(outdated=True, interrupts=[fail("folder")])
        world.restart()
        assert alerts(world).count("command_refused") == 1


def test_a_settled_order_that_was_shown_under_another_symbol_is_found_under_its_own():
    with World(Subject(venue="binance")) as world:
        world.submit("a")
        world.contradict("a", how="symbol", seconds=20)
        world.wait(15)
        world.reconcile()
        world.settle("a", total="too_soon")
        world.wait(31)
        world.reconcile()
        world.reconcile()
        assert world.driver.status().open
