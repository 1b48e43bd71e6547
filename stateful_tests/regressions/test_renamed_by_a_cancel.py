from orderproof.models import Config, Subject, World
from orderproof.models.faults import fail, kill, lost_reply, vanishes_unheard


def test_an_order_canceled_while_the_journal_fails_is_still_found_on_binance():
    with World(Subject(venue="binance"), Config(quirks=["cancel_renames"])) as world:
        world.submit("a", interrupts=[fail("sync", 2, seconds=1)])
        world.halt()
        world.restart(how="power_cut")
        world.heal()


def test_a_renamed_order_that_only_the_history_shows_is_booked_as_ended():
    with World(Subject(venue="binance"), Config(quirks=["cancel_renames"])) as world:
        world.submit("a", place=[lost_reply], status=[lost_reply] * 5)
        world.cancel("a", interrupts=[kill("reply")])
        world.restart(status=[lost_reply], cancel=[lost_reply])
        assert world.order("a").state == "CANCELED"
        world.heal()


def test_an_entry_that_ended_with_its_legs_can_be_first_seen_after_a_restart():
    with World(Subject(venue="binance")) as world:
        world.bracket("c", place=[vanishes_unheard])
        world.settle("c/stop")
        world.rest()
        world.back_up()
        world.heal()
