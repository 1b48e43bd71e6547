"""Bugs of the gateway's exits, profit and stream that generated runs found."""

from decimal import Decimal

import pytest

from orderproof.models import Config, Subject, World
from orderproof.models.faults import (
    dropped,
    error_500,
    fills,
    fills_unheard,
    kill,
    lagging,
    late_altered,
    lost_reply,
    ok,
    part_fills,
    stale,
)


def test_a_flatten_closes_the_room_that_it_had_left_for_an_unread_fee():
    with World(Subject(venue="binance"), Config(starting_position=3)) as world:
        world.submit("a", place=[fills])
        world.reconcile(trades=[stale(14), lagging(14)])
        world.flatten(trades=[lagging(14)])
        world.heal()


def test_an_exit_that_works_is_not_given_up_for_a_successor_in_doubt():
    with World(Subject(venue="binance"), Config(starting_position=3)) as world:
        world.exit("a", kind="limit")
        world.exit("b", quantity="1", price="110", kind="limit")
        world.fill("a")
        world.replace("a", interrupts=[kill("send")])
        world.cancel("a")
        world.poll()
        world.heal()


def test_a_fill_with_no_price_is_not_valued_twice():
    config = Config(starting_position=3, max_daily_loss="15", quirks=["no_averages"])
    with World(Subject(venue="binance-usdm"), config) as world:
        world.exit("a", quantity="1", kind="market")
        world.heal()


def test_a_poll_in_the_instant_before_the_stream_opens_is_no_read_after_its_gap():
    with World() as world:
        world.submit("a")
        world.poll()
        world.listen(4)
        world.heal()


def test_a_lookup_under_a_wrong_symbol_does_not_bring_another_orders_fill():
    config = Config(quirks=["cancel_renames", "ids_per_symbol"])
    with World(Subject(venue="binance"), config) as world:
        world.submit("a", symbol="other", place=[fills_unheard])
        world.submit("b")
        world.wait(15)
        world.contradict("b", how="symbol")
        world.reconcile()
        world.settle("b")
        world.tend(listing=[lagging(14)])
        world.heal()


def test_a_reconciliation_whose_closing_order_goes_into_doubt_is_not_clean():
    with World(Subject(venue="alpaca"), Config(starting_position=3)) as world:
        world.flatten(interrupts=[kill("reply", 4)])
        world.restart(place=[dropped])
        world.heal()


@pytest.mark.parametrize("lookups", [[], [ok, error_500, error_500]])
def test_legs_that_a_cancel_renames_before_they_are_found_are_not_called_absent(lookups):
    with World(Subject(venue="binance"), Config(quirks=["cancel_renames"])) as world:
        world.bracket("a", place=[lost_reply], status=[error_500] * 8)
        world.cancel("a", status=lookups)
        world.poll()
        world.wait(31)
        world.heal()


def test_a_resolution_that_books_a_loss_closes_the_gateway_at_once():
    with World(config=Config(max_daily_loss="15", deadline_seconds=3)) as world:
        world.submit("a", price="50", kind="market", place=[late_altered(120)])
        world.back_up()
        world.orphan("b")
        world.fill("b")
        world.heal()


def test_an_overfill_that_only_the_trades_show_raises_its_alert():
    with World(Subject(venue="binance-usdm")) as world:
        world.reconcile(listing=[lagging(1)])
        world.submit("a", kind="stop", place=[part_fills])
        world.submit("b", place=[lost_reply], status=[lost_reply])
        world.fill("a", over=True)
        world.restart()
        world.heal()


def test_a_push_after_a_lost_journal_books_the_fee_in_the_coin():
    with World(Subject(venue="binance"), Config(fees=True)) as world:
        world.submit("a", place=[fills])
        world.lose_journal()
        world.restart(reconcile=False)
        world.push("a")
        world.rest()
        assert world.driver.host.gateway.position("BTCUSDT") == Decimal("1.998")
        world.heal()
