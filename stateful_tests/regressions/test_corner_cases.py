"""Rare meetings of faults, each with what the gateway must make of it."""

import pytest

from orderproof.models import Config, Subject, World
from orderproof.models.faults import (
    backlog,
    banned,
    dropped,
    fail,
    fills_unheard,
    kill,
    lagging,
    locked_out,
    lost_reply,
    ok,
    part_fills,
    pause,
    rate_limited,
    vanishes,
)


def test_staying_closed_on_a_contradiction_that_the_fyers_book_of_today_cannot_clear():
    with World(Subject(venue="fyers")) as world:
        world.submit("a")
        world.cancel("a")
        world.wait(86401)
        world.contradict("a", how="order_id", seconds=100)
        world.push("a")
        assert world.order("a").dispute == "mismatch"
        world.heal()
        assert world.order("a").dispute is None


def test_no_lookup_follows_a_cancel_that_a_cooldown_held_back():
    with World() as world:
        world.submit("a")
        world.submit("b")
        world.cancel("b", status=[rate_limited(45)], cancel=[lost_reply])
        world.replace("b")
        world.trip()
        world.poll(interrupts=[pause("append", 2)])
        world.wait(30)
        world.heal()
        assert world.order("a").state == "CANCELED"


def test_a_miss_counts_though_the_order_was_never_sent():
    with World() as world:
        world.submit("a", interrupts=[pause("append")])
        world.submit("b", interrupts=[fail("append", 2)])
        world.cancel("b")
        world.unpause()
        world.wait(30)
        world.poll()
        world.replace("a")
        assert (world.order("b").state, world.order("a-1").state) == ("NOT_PLACED", "OPEN")


def test_a_poll_that_settles_an_order_need_not_read_its_trades():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a", kind="market")
        world.contradict("a", how="order_id")
        world.push("a")
        world.settle("a", by="file")
        world.heal()
        assert [trade.stand_in for trade in world.order("a").trades] == [True]


def test_a_replacement_asked_for_before_midnight_and_admitted_after_it_is_todays():
    with World(Subject(venue="fyers")) as world:
        world.submit("a")
        world.replace("a", place=[dropped])
        world.replace("a-1", interrupts=[pause("reply")])
        world.wait(86401)
        world.settle("a-1")
        world.replace("a-1", place=[dropped])
        world.heal()
        assert world.order("a-1-1").state == "NOT_PLACED"


def test_an_orphan_that_expired_is_known_afresh_from_a_stale_push():
    with World(Subject(venue="fyers")) as world:
        world.orphan("a")
        world.fill("a")
        world.restart()
        world.wait(86401)
        world.poll()
        world.push("a", age=1)
        world.heal()
        assert world.order("fresh request").state == "OPEN"


def test_an_order_that_polls_have_given_up_on_is_found_by_a_reconciliation():
    with World() as world:
        world.submit("a")
        world.wait(30)
        world.contradict("a", seconds=100)
        world.poll()
        world.reconcile()
        world.wait(86401)
        world.contradict("a", seconds=100)
        world.poll()
        world.heal()
        assert world.order("a").state == "OPEN"


def test_a_reconciliation_that_waited_a_day_for_the_lock_need_not_look_again():
    with World() as world:
        world.submit("a", place=[dropped] * 4)
        world.wait(30)
        world.poll()
        world.wait(30)
        world.poll(interrupts=[pause("stat")])
        world.halt(interrupts=[pause("folder")])
        world.reconcile()
        world.wait(86401)
        world.heal()
        assert world.order("a").final


def test_trades_are_read_again_at_once_if_their_last_page_failed():
    with World(Subject(venue="alpaca"), Config(page_size=1)) as world:
        world.submit("a", kind="market")
        world.submit("b", place=[fills_unheard])
        world.restart(trades=[ok, lost_reply])
        world.wait(600)
        world.hide_trades("b")
        world.poll(trades=[ok, lost_reply])
        world.heal()
        assert [trade.stand_in for trade in world.order("b").trades] == [True]


def test_the_failed_read_of_an_orphans_trades_says_nothing_of_another_orders():
    with World(config=Config(on_orphan="adopt")) as world:
        world.orphan("a")
        world.submit("b", place=[fills_unheard])
        world.fill("a")
        world.hide_trades("b")
        world.reconcile(trades=[ok, lost_reply])
        assert not world.order("b").unreadable


def test_a_replacement_may_conflict_with_its_twin_from_before_a_lost_journal():
    with World(config=Config(on_orphan="adopt")) as world:
        world.submit("a")
        world.replace("a")
        world.lose_journal()
        world.repeat("a", change="side")
        world.settle("a")
        world.replace("a")
        assert world.order("a-1").side == "buy"


def test_a_dispute_that_a_lost_journal_caused_is_polled_slowly_too():
    with World(config=Config(deadline_seconds=3)) as world:
        world.submit("a", place=[backlog(120)])
        world.lose_journal()
        world.repeat("a", change="symbol")
        world.wait(45)
        world.poll()
        world.wait(15)
        world.heal()
        assert world.order("a").resolution is not None


def test_of_two_waiting_commands_the_second_corrects_the_first():
    with World() as world:
        world.submit("a")
        world.fill("a")
        world.wait(30)
        world.contradict("a")
        world.poll()
        world.poll()
        world.settle("a", total="unsaid", interrupts=[fail("stat")], by="file")
        world.settle("a", by="file")
        assert world.order("a").filled == 1


def test_a_poll_need_not_read_the_trades_that_another_has_just_read():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[fills_unheard])
        world.resume(interrupts=[pause("folder"), pause("lock")])
        world.unpause()
        world.poll()
        world.tend()
        world.heal()
        assert len(world.order("a").trades) == 1


def test_a_read_does_not_contradict_a_total_that_the_same_poll_has_corrected():
    with World() as world:
        world.submit("a")
        world.contradict("a", how="side")
        world.reconcile()
        world.settle("a", total="overtaken")
        world.settle("a", by="file")
        assert (world.order("a").filled, world.order("a").final) == (2, True)


def test_a_replace_goes_on_once_a_missing_order_is_shown_again():
    with World(Subject(venue="binance")) as world:
        world.submit("a")
        world.wait(30)
        world.contradict("a", seconds=20)
        world.replace("a", cancel=[dropped, dropped, dropped])
        assert world.order("a-1") is not None


def test_leaving_a_fill_unbooked_that_a_history_shows_under_no_name():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[fills_unheard], status=[banned(259200)])
        world.heal()
        assert world.order("a").resolution is not None, "only a person could settle it"


def test_reopening_on_a_stale_push_an_order_that_a_person_settled_unseen():
    with World(config=Config(deadline_seconds=1)) as world:
        world.submit("a", place=[lost_reply], status=[rate_limited(20)])
        world.settle("a")
        world.push("a", age=2)
        assert world.order("a").state == "OPEN"
        world.heal()


def test_calling_an_order_rejected_before_any_report_has_shown_its_fill():
    with World() as world:
        world.submit("a")
        world.fill("a")
        world.end("a", status="rejected")
        world.push("a", form="short")
        world.heal()
        assert world.order("a").filled == 1


def test_settling_as_absent_an_order_whose_only_report_a_kill_took_along():
    with World(Subject(venue="alpaca"), Config(max_position="2")) as world:
        world.submit("a", place=[vanishes], interrupts=[kill("append", 3)])
        world.poll()
        world.wait(30)
        world.reconcile()
        world.submit("b")
        assert world.order("b").state == "OPEN"
        world.wait(86401)
        world.heal()


def test_an_orphan_that_fills_under_a_protection_keeps_the_gateway_closed():
    with World(Subject(venue="fyers")) as world:
        world.orphan("a")
        world.protect()
        world.fill("a")
        world.reconcile()
        world.submit("b")
        assert world.order("b").state == "BLOCKED"
        world.heal()


def test_an_exit_goes_once_the_venue_takes_the_credentials_again():
    with World(Subject(venue="binance"), Config(starting_position=3)) as world:
        world.reconcile(info=[locked_out(45)])
        world.wait(60)
        world.exit("a")
        assert world.order("a").state == "OPEN"
        world.heal()


def test_a_flatten_after_a_stop_has_outlived_its_journal_by_weeks():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a", kind="market")
        world.poll()
        world.protect()
        world.wait(1_300_000)
        world.lose_journal()
        world.flatten()
        world.heal()


def test_an_entry_that_outlived_its_journal_gets_a_stop_on_its_fills():
    with World() as world:
        world.submit("a", place=[part_fills])
        world.lose_journal()
        world.protect()
        world.rest()
        assert [each.terms.quantity for each in world.exchange.orders if each.terms.is_stop] == [1]
        world.heal()


def test_a_bust_just_after_a_recovered_position_was_confirmed_is_seen():
    with World(Subject(venue="binance")) as world:
        world.submit("a")
        world.lose_journal()
        world.restart()
        world.fill("a", quantity="2")
        world.reconcile(trades=[lost_reply])
        world.correct("a")
        world.heal()


def test_the_recovered_fill_of_a_triggered_stop_is_compared_with_the_account():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a", kind="stop", place=[fills_unheard])
        world.lose_journal()
        world.trade_by_hand(side="sell")
        world.submit("b")
        assert world.order("b").reason == "position_disputed"
        world.heal()


def test_a_recovered_ioc_order_is_replaced_by_one():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", time_in_force="ioc")
        world.lose_journal()
        world.replace("a")
        assert world.order("a-1").time_in_force == "ioc"
        world.heal()


def test_the_status_is_closed_by_a_loss_that_is_not_yet_sure():
    with World(Subject(venue="binance-usdm"), Config(max_daily_loss="15")) as world:
        world.submit("a", side="sell", price="50", place=[part_fills])
        world.submit("b", place=[part_fills])
        world.hide_trades("b")
        world.heal()


@pytest.mark.parametrize("then", ["halt", "protect"])
def test_a_part_filled_bracket_outlives_its_journal_beside_others_holdings(then):
    with World(Subject(venue="binance"), Config(others_hold=5)) as world:
        world.bracket("a")
        world.fill("a")
        world.lose_journal()
        getattr(world, then)()
        world.heal()


def test_a_stop_limit_that_is_moved_past_the_price_is_closed_at_once():
    with World(Subject(venue="alpaca"), Config(market=True)) as world:
        world.submit("a", kind="market")
        world.exit("b", kind="stop_limit")
        world.replace("b", price="105")
        assert world.exchange.account.position("AAPL").quantity == 0


def test_a_sale_waits_for_the_venue_to_shrink_the_stop():
    config = Config(starting_position=3, quirks=["slow_cancel"])
    with World(Subject(venue="alpaca"), config) as world:
        world.protect()
        world.exit("a", kind="market")
        assert world.order("a").state == "FILLED"
        world.heal()


def test_a_new_journal_reads_the_history_again_in_case_it_trailed():
    with World() as world:
        world.submit("a", place=[fills_unheard])
        world.lose_journal()
        world.restart(listing=[lagging(14)])
        world.heal()
        assert world.order("a").filled == 2


@pytest.mark.parametrize("venue", ["reference", "alpaca", "binance", "binance-usdm"])
def test_a_fill_counts_on_its_own_day_though_its_order_ended_later(venue):
    with World(Subject(venue=venue), Config(max_daily_loss="15", fees=True)) as world:
        world.submit("a", time_in_force="gtc")
        world.cancel_all(cancel=[banned(259200)])
        world.fill("a")
        world.heal()


@pytest.mark.parametrize("venue", ["alpaca", "binance"])
def test_a_sale_by_hand_is_not_taken_for_a_fill_that_raced_the_first_figure(venue):
    with World(Subject(venue=venue), Config(on_orphan="adopt")) as world:
        world.submit("a")
        world.lose_journal()
        world.replace("a", cancel=[fills_unheard])
        world.trade_by_hand(side="sell")
        world.heal()


def test_a_liquidation_after_our_last_fill_has_taken_ours_whatever_else_it_took():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a", side="sell", kind="market")
        world.trade_by_hand(side="sell")
        world.wait(5)
        world.liquidate()
        world.trade_by_hand(side="sell")
        world.flatten()
        world.heal()


def test_a_claim_that_the_journal_cannot_take_leaves_the_request_on_record():
    with World(Subject(venue="fyers")) as world:
        world.submit("a")
        world.lose_journal()
        world.restart(status=[lost_reply])
        world.repeat("a")
        world.reconcile()
        world.repeat("a", interrupts=[fail("sync")])
        world.heal()


def test_a_cancel_knows_a_request_whose_submit_fails_while_it_waits():
    with World() as world:
        world.flatten(interrupts=[fail("sync", seconds=60), pause("append")])
        world.exit("a")
        world.cancel("a")
        world.unpause()
        world.heal()
