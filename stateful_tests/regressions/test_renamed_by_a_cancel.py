from orderproof.models import Config, Subject, World
from orderproof.models.faults import fail


def test_an_order_canceled_while_the_journal_fails_is_still_found_on_binance():
    with World(Subject(venue="binance"), Config(quirks=["cancel_renames"])) as world:
        world.submit("a", interrupts=[fail("sync", 2, seconds=1)])
        world.halt()
        world.restart(how="power_cut")
        world.heal()
