from orderproof.models import Config, Subject, World
from orderproof.models.faults import dropped, endpoint_down, fills, lost_reply


def test_a_person_can_settle_a_working_order_that_no_read_can_show():
    with World(Subject(venue="binance"), Config(quirks=["cancel_renames"])) as world:
        world.submit("a")
        world.contradict("a", how="order_id")
        world.cancel("a")
        world.heal()
        assert (world.order("a").state, world.order("a").reason) == ("CANCELED", "resolved")


def test_an_absent_order_of_yesterdays_is_not_left_as_unreadable():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[dropped])
        world.wait(15)
        world.reconcile()
        world.restart(status=[lost_reply])
        world.wait(86401)
        world.tend()
        assert not world.order("a").unreadable


def test_a_person_can_settle_an_ended_order_whose_trades_cannot_be_read(world):
    world.submit("a", place=[fills])
    world.reconcile(trades=[endpoint_down])
    world.settle("a")
    world.reconcile()
    world.submit("b")
    assert [trade.stand_in for trade in world.order("a").trades] == [True]
    assert (world.order("a").state, world.order("b").state) == ("FILLED", "OPEN")
    world.heal()


def test_an_order_that_was_already_missing_is_not_taken_for_a_forgotten_one():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a")
        world.contradict("a")
        world.reconcile()
        world.wait(259203)
        world.reconcile()
        assert world.order("a").state == "UNKNOWN"
        world.heal()
