from orderproof.models import Subject, World
from orderproof.models.faults import kill, lagging


def test_a_settled_order_that_a_stale_listing_shows_under_a_wrong_symbol_is_read_again():
    with World(Subject(venue="binance")) as world:
        world.submit("a", interrupts=[kill("reply")])
        world.wait(1)
        world.contradict("a", how="symbol", seconds=100)
        world.settle("a")
        world.poll()
        world.reconcile(listing=[lagging(1)])
        world.heal()
