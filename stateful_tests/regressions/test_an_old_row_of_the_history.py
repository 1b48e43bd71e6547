from orderproof.models import Config, Subject, World
from orderproof.models.faults import kill, lagging


def test_an_ending_on_the_last_page_of_alpacas_history_is_booked_however_old_the_order():
    with World(Subject(venue="alpaca"), Config(quirks=["slow_cancel"], page_size=1)) as world:
        world.submit("a")
        world.restart(interrupts=[kill("lock")])
        world.wait(7200)
        world.submit("b")
        world.halt()
        world.replace("b")
        world.halt(status=[lagging(14)])
        world.kill()
        world.replace("a")
        world.heal()
