"""FYERS shows today's orders only, so what is said of yesterday's cannot be checked by a read."""

from orderproof.models import Subject, World


def test_staying_closed_on_a_contradiction_about_yesterday_is_no_violation():
    with World(Subject(venue="fyers")) as world:
        world.submit("a")
        world.cancel("a")
        world.wait(86401)
        world.contradict("a", how="order_id", seconds=100)
        world.push("a")
        world.heal()
        assert world.order("a").dispute == "mismatch"
        assert len(world.exchange.orders) == 1
