"""A pass needs every situation and fault. The swarm meets these so seldom that a seed may not."""

from orderproof.models import Config, World
from orderproof.models.faults import delayed, kill, pause
from orderproof.pytest_summary import TALLY


def test_a_stop_survives_a_kill_while_it_is_moved(record_property):
    with World(config=Config(starting_position=3, market=True)) as world:
        world.exit("a")
        world.replace("a", price="95", interrupts=[kill("reply")])
        world.heal()

    assert world.tally.situations["killed while a stop was moved"]
    record_property(TALLY, world.tally.as_plain_data())


def test_a_placement_that_lands_after_its_cancel_is_canceled(record_property):
    with World() as world:
        world.submit("a", place=[delayed(14)], interrupts=[kill("reply")])
        world.cancel("a")
        world.heal()

    assert world.tally.situations["placement landed after its cancel"]
    record_property(TALLY, world.tally.as_plain_data())


def test_an_entry_during_a_paused_halt_breaks_nothing(record_property):
    with World() as world:
        world.halt(interrupts=[pause("folder")])
        world.submit("a")
        world.heal()

    assert world.tally.faults["pause_at_folder"]
    record_property(TALLY, world.tally.as_plain_data())
