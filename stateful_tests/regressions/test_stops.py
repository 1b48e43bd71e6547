"""Runs in which a stop was lost, or a position left, each as the search shrank it."""

from orderproof.models import Config, Subject, World
from orderproof.models.faults import (
    dropped,
    endpoint_down,
    fail,
    fills_unheard,
    kill,
    lagging,
    lost_reply,
    rate_limited,
    refused,
)


def test_protect_just_after_a_stop_has_filled_is_for_the_next_position():
    with World(config=Config(starting_position=3, market=True)) as world:
        world.protect()
        world.move()
        world.exit("b", trades=[lost_reply])
        world.protect()
        world.rest()
        world.submit("c")
        world.heal()


def test_a_cancel_of_the_last_stop_does_not_wait_out_a_backoff():
    with World() as world:
        world.submit("a", kind="market")
        world.exit("b")
        world.protect(stop="-2", place=[refused, refused])
        world.cancel("b")
        world.heal()


def test_a_flatten_closes_a_starting_position_that_others_holdings_had_hidden():
    with World(config=Config(starting_position=-3, others_hold=5)) as world:
        world.trade_by_hand(side="sell", quantity=5)
        world.flatten()
        world.heal()


def test_a_flatten_keeps_the_stop_while_its_amendment_is_in_doubt():
    with World(Subject(venue="alpaca"), Config(starting_position=3)) as world:
        world.protect(stop="7.97")
        world.protect(place=[dropped])
        world.flatten(interrupts=[kill("reply")])
        world.heal()


def test_a_target_that_was_moved_as_its_stop_filled_in_part_is_shrunk():
    config = Config(starting_position=3, quirks=["slow_cancel"])
    with World(Subject(venue="alpaca"), config) as world:
        world.bracket("b", quantity="3", oco=True)
        world.replace("b")
        world.fill("b/stop")
        world.heal()


def test_a_flatten_does_not_sell_what_was_bought_by_hand_after_a_liquidation():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a", kind="market")
        world.liquidate()
        world.trade_by_hand()
        world.flatten()
        world.heal()


def test_a_push_from_before_an_amendment_does_not_undo_it():
    with World(Subject(venue="fyers"), Config(starting_position=3)) as world:
        world.listen()
        world.protect()
        world.protect(stop="5")
        world.listen()
        world.heal()


def test_the_amendment_of_a_stop_that_has_ended_leaves_no_doubt():
    with World(Subject(venue="fyers"), Config(starting_position=3)) as world:
        world.exit("a")
        world.end("a")
        world.replace("a")
        assert world.order("a-1").state == "NOT_PLACED"
        world.reconcile()
        world.heal()


def test_a_stop_that_is_refused_for_its_size_is_placed_for_what_the_account_shows():
    with World(config=Config(market=True)) as world:
        world.submit("a", kind="market")
        world.tend(trades=[endpoint_down])
        world.protect()
        world.trade_by_hand(side="sell")
        world.heal()


def test_an_orphaned_sale_does_not_keep_a_protection_from_closing():
    config = Config(starting_position=3, market=True)
    with World(Subject(venue="alpaca"), config) as world:
        world.submit("a", side="sell")
        world.lose_journal()
        world.protect()
        world.heal()


def test_the_runner_gives_an_orphans_fill_its_stop():
    with World() as world:
        world.orphan("a")
        world.reconcile()
        world.protect()
        world.fill("a")
        world.wait(10)
        world.tend()
        assert any(each.terms.is_stop and each.working for each in world.exchange.orders)


def test_a_target_whose_move_was_refused_still_makes_way_for_a_stop():
    with World(Subject(venue="alpaca"), Config(starting_position=3, market=True)) as world:
        world.submit("a")
        world.exit("b", price="600", kind="limit")
        world.replace("b")
        world.protect()
        world.heal()


def test_protect_reads_the_fills_that_may_have_turned_the_position():
    with World(Subject(venue="fyers"), Config(starting_position=-3, market=True)) as world:
        world.submit("a", kind="market")
        world.submit("b", kind="market")
        world.protect()
        world.heal()


def test_protect_reads_them_also_where_the_venue_bounds_the_exits():
    with World(Subject(venue="binance-usdm"), Config(starting_position=3)) as world:
        world.submit("a", side="sell", quantity="4")
        world.fill("a", thirds=3)
        world.protect()
        world.heal()


def test_one_refusal_is_not_blamed_on_someone_elses_order_for_ever():
    with World(Subject(venue="binance"), Config(starting_position=-3)) as world:
        world.foreign()
        world.protect()
        world.end("own-1")
        world.submit("c", kind="market")
        world.heal()


def test_a_stop_that_is_being_replaced_does_not_count_beside_its_successor():
    with World(
        Subject(venue="alpaca"), Config(starting_position=3, quirks=["slow_cancel"])
    ) as world:
        world.protect()
        world.exit("a", kind="market", interrupts=[kill("reply", 3)])
        world.protect()
        world.heal()


def test_a_reconciliation_that_raises_as_it_places_a_stop_closes_the_gateway():
    with World(config=Config(starting_position=3)) as world:
        world.protect(interrupts=[fail("write", 3, seconds=1)])
        world.reconcile()
        world.heal()


def test_one_figure_that_lacks_the_position_does_not_end_a_flatten():
    with World(config=Config(starting_position=-3, others_hold=5)) as world:
        world.trade_by_hand(side="sell", quantity=5)
        world.flatten(info=[lagging(14)])
        world.heal()


def test_a_stop_does_not_wait_out_a_backoff_once_a_restart_has_canceled_another():
    with World(
        config=Config(starting_position=3, on_restart="cancel", deadline_seconds=3)
    ) as world:
        world.submit("a", side="sell", kind="stop")
        world.protect()
        world.restart(listing=[rate_limited(5)])
        world.heal()


def test_a_target_rests_beside_an_orphan():
    with World(Subject(venue="binance-usdm"), Config(starting_position=3)) as world:
        world.submit("a")
        world.lose_journal()
        world.protect(target="10")
        world.heal()


def test_a_target_rests_beside_an_orphan_that_has_partly_filled():
    with World(Subject(venue="binance-usdm"), Config(starting_position=3)) as world:
        world.submit("a")
        world.fill("a", thirds=1)
        world.lose_journal()
        world.protect(target="10")
        world.heal()


def test_of_two_recovered_stops_the_nearer_keeps_the_position():
    with World(Subject(venue="binance-usdm"), Config(starting_position=-3, market=True)) as world:
        world.protect()
        world.protect(stop="5", cancel=[endpoint_down])
        world.trade_by_hand(side="sell")
        world.lose_journal()
        world.heal()


def test_protect_just_after_an_entry_has_closed_the_position_is_for_the_next_one():
    with World(Subject(venue="alpaca"), Config(starting_position=-3, market=True)) as world:
        world.submit("a", kind="market")
        world.submit("b", quantity="1", place=[fills_unheard])
        world.protect()
        world.submit("c", side="sell", price="99")
        world.heal()


def test_a_halt_spares_an_adopted_stop_until_the_account_is_read():
    with World(Subject(venue="binance"), Config(starting_position=3, on_orphan="adopt")) as world:
        world.protect()
        world.restart(listing=[endpoint_down])
        world.lose_journal()
        world.halt()
        world.heal()


def test_a_stop_that_a_person_settles_days_later_is_placed_again():
    with World(Subject(venue="fyers"), Config(starting_position=3, market=True)) as world:
        world.exit("a", place=[lost_reply], status=[lost_reply] * 5)
        world.wait(345600)
        world.poll()
        world.settle("a")
        world.rest()
        assert [each.unfilled for each in world.exchange.orders if each.working] == [2]
        world.heal()


def test_a_buy_stop_that_rests_at_the_limit_which_the_venue_gave_it_is_closed():
    with World(Subject(venue="alpaca"), Config(starting_position=-3, market=True)) as world:
        world.move(price="115")
        world.protect(stop="5", info=[lost_reply])
        world.fill("own-1")
        world.heal()


def test_protect_takes_no_side_until_the_position_has_been_read():
    with World(Subject(venue="fyers"), Config(starting_position=-3, market=True)) as world:
        world.submit("a", kind="market")
        world.submit("b", kind="market")
        world.flatten(cancel=[rate_limited(5)], interrupts=[kill("reply")])
        world.cancel("b")
        world.lose_journal()
        world.protect()
        world.heal()


def test_protect_covers_a_part_fill_of_a_bracket_whose_legs_have_expired():
    with World(Subject(venue="binance")) as world:
        world.protect()
        world.bracket("p")
        world.end("p/stop", status="expired")
        world.fill("p")
        world.heal()


def test_a_new_stop_keeps_its_size_beside_one_that_the_venue_has_ended():
    with World(Subject(venue="binance"), Config(starting_position=3)) as world:
        world.bracket("d", oco=True)
        world.end("d/stop", status="rejected")
        world.exit("e", kind="stop_limit")
        world.heal()


def test_protect_journals_its_wish_before_it_reads():
    with World(config=Config(starting_position=-3)) as world:
        world.submit("a", quantity="3", interrupts=[fail("sync", 2, seconds=1)])
        world.protect()
        world.cancel("a")
        world.heal()
