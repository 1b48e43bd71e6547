from orderproof.models import Config, Subject, World


def test_a_person_can_settle_a_working_order_that_no_read_can_show():
    with World(Subject(venue="binance"), Config(quirks=["cancel_renames"])) as world:
        world.submit("a")
        world.contradict("a", how="order_id")
        world.cancel("a")
        world.heal()
        assert (world.order("a").state, world.order("a").reason) == ("CANCELED", "resolved")
