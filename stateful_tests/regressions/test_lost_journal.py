"""Bugs of a gateway whose journal was lost or restored, which generated runs found."""

import pytest

from orderproof.models import Config, Subject, World
from orderproof.models.faults import fills, fills_unheard, lagging, part_fills
from orderproof.models.history import Alerted

LOSSES = ["lose_journal", "restore"]


def test_a_flatten_sells_nothing_that_was_recovered_under_a_wrong_symbol():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[fills_unheard])
        world.contradict("a", how="symbol")
        world.lose_journal()
        world.flatten()
        world.heal()
        assert all(order.terms.side == "buy" for order in world.exchange.orders)


@pytest.mark.parametrize("loss", LOSSES)
def test_an_exit_is_blocked_if_the_recovered_position_was_sold_by_hand(world, loss):
    world.back_up()
    world.submit("a", place=[fills])
    world.trade_by_hand("sell")
    getattr(world, loss)()
    world.exit("b")
    assert world.order("b").reason == "not_reducing"
    world.heal()


def test_a_new_journal_alerts_if_the_account_holds_less_than_it_has_recovered(world):
    world.submit("a", place=[fills])
    world.trade_by_hand("sell")
    world.lose_journal()
    world.rest()
    alerts = [each.alert.message for each in world.history if type(each) is Alerted]
    assert any("Entries wait until you resolve the position" in each for each in alerts)


def test_the_repeat_of_a_request_that_still_works_returns_its_order(world):
    world.submit("a")
    world.lose_journal()
    world.repeat("a")
    assert (world.order("a").state, len(world.exchange.orders)) == ("OPEN", 1)
    world.heal()


def test_a_repeat_that_was_refused_before_the_first_reconciliation_shows_its_order_after(world):
    world.submit("a", place=[fills])
    world.lose_journal()
    world.restart(reconcile=False)
    world.repeat("a")
    assert world.order("a").state == "BLOCKED"
    world.reconcile()
    assert world.order("a").state == "FILLED"


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("quirks", [[], ["successor_carries_fills"]])
@pytest.mark.parametrize("fills_later", [False, True])
def test_a_moved_stop_is_booked_once(loss, quirks, fills_later):
    with World(Subject(venue="alpaca"), Config(quirks=quirks)) as world:
        world.submit("a", quantity="3", place=[fills])
        world.exit("b", quantity="3")
        world.back_up()
        world.poll()
        world.fill("b")
        world.replace("b", price="95")
        if not fills_later:
            world.fill("b-1", "2")
        getattr(world, loss)()
        world.reconcile()
        world.fill("b-1", "2")
        for _ in range(3):
            world.wait(31)
            world.restart()
        assert world.driver.host.gateway.position("AAPL") == 0
        world.heal()


def test_an_exit_is_blocked_if_more_was_sold_by_hand_than_was_recovered():
    with World(Subject(venue="alpaca")) as world:
        world.back_up()
        world.submit("a", quantity="3", kind="market")
        world.trade_by_hand(side="sell", quantity=5)
        world.restore()
        world.exit("b", quantity="1")
        world.heal()


def test_a_recovered_entry_is_not_placed_anew_on_the_venues_word():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a")
        world.cancel("a")
        world.contradict("a", how="symbol")
        world.lose_journal()
        world.replace("a")
        world.heal()


def test_a_restart_does_not_call_off_the_second_read_of_the_history():
    with World() as world:
        world.submit("a", place=[fills_unheard])
        world.reconcile(listing=[lagging(14)])
        world.lose_journal()
        world.reconcile()
        world.restart()
        world.heal()


def test_a_flatten_takes_no_name_that_the_lost_journal_gave():
    with World() as world:
        world.submit("a", kind="market")
        world.flatten()
        world.lose_journal()
        world.submit("b", place=[part_fills])
        world.flatten()
        world.heal()


def test_a_recovered_position_is_not_believed_if_the_account_lacks_less_than_a_lot():
    with World(Subject(venue="binance"), Config(fees=True)) as world:
        world.submit("a", kind="market")
        world.transfer(kind="split")
        world.lose_journal()
        world.trade_by_hand(side="sell")
        world.change_rules(how="main_lot")
        world.heal()
