"""Runs in which the gateway is right, and an invariant could wrongly say that it is not."""

from orderproof.models import Subject, World
from orderproof.models.faults import fail, lost_reply, pause, rate_limited


def test_staying_closed_on_a_contradiction_that_no_fyers_read_can_clear():
    with World(Subject(venue="fyers")) as world:
        world.submit("a")
        world.cancel("a")
        world.wait(86401)
        world.contradict("a", how="order_id", seconds=100)
        world.push("a")
        assert world.order("a").dispute == "mismatch"
        world.heal()
        assert world.order("a").resolution is not None


def test_no_lookup_follows_a_cancel_that_a_cooldown_held_back():
    with World() as world:
        world.submit("a")
        world.submit("b")
        world.cancel("b", status=[rate_limited(45)], cancel=[lost_reply])
        world.replace("b")
        world.trip()
        world.poll(interrupts=[pause("append", 2)])
        world.wait(30)
        world.heal()
        assert world.order("a").state == "CANCELED"


def test_a_miss_counts_though_the_order_was_never_sent():
    with World() as world:
        world.submit("a", interrupts=[pause("append")])
        world.submit("b", interrupts=[fail("append", 2)])
        world.cancel("b")
        world.unpause()
        world.wait(30)
        world.poll()
        world.replace("a")
        assert (world.order("b").state, world.order("a-1").state) == ("NOT_PLACED", "OPEN")


def test_a_poll_that_settles_an_order_need_not_read_its_trades():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a", kind="market")
        world.contradict("a", how="order_id")
        world.push("a")
        world.settle("a", by="file")
        world.heal()
        assert [trade.stand_in for trade in world.order("a").trades] == [True]
