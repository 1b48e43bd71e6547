"""What others do to the account, the credentials and the folder, with the right outcome of each."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from orderproof.gateway import Gateway
from orderproof.models import Config, Subject, Violation, World
from orderproof.models.faults import (
    acted_unknown,
    dropped,
    fills,
    fills_unheard,
    kill,
    lagging,
    locked_out,
    lost_reply,
    ok,
    part_fills,
    pause,
    refused_but_filled,
    refused_but_placed,
    stale,
)
from orderproof.models.venues import VENUES


@pytest.fixture(params=VENUES)
def world(request):
    with World(Subject(venue=request.param), Config(max_position="6")) as world:
        yield world
        world.heal()


def test_a_repeat_after_a_restored_backup_places_nothing(world):
    world.back_up()
    world.submit("a", place=[fills])
    world.restore()
    world.repeat("a")
    assert (len(world.exchange.orders), world.order("a").filled) == (1, 2)


def test_the_position_limit_holds_on_a_trade_by_hand(world):
    world.trade_by_hand(quantity=5)
    world.reconcile()
    world.wait(31)
    world.reconcile()
    world.submit("a")
    assert world.order("a").reason == "max_position"


def test_a_fill_of_a_refused_order_is_booked(world):
    world.submit("a", place=[refused_but_filled])
    assert world.order("a").state == "REJECTED"
    world.push("a")
    assert world.order("a").filled == 2


def test_nothing_is_sent_to_another_account(world):
    world.swap_account()
    world.submit("a")
    assert world.order("a").reason == "wrong_account"


def test_expired_credentials_close_the_gateway(world):
    world.submit("a", place=[locked_out(300)])
    world.submit("b")
    assert world.order("b").reason == "unauthorized"


def test_a_bust_is_shown_beside_the_booked_total(world):
    world.submit("a", place=[part_fills])
    world.poll()
    world.correct("a", "bust")
    world.poll()
    world.wait(31)
    world.poll()
    assert (world.order("a").filled, world.order("a").corrected_to) == (1, 0)


class MiscountsARecoveredFill(Gateway):
    def status(self):
        status, order = super().status(), self.order("a")
        too_many = Decimal(bool(order and order.is_adopted))
        return replace(status, positions={s: e + too_many for s, e in status.positions.items()})


def test_positions_are_still_judged_after_a_journal_with_a_start_is_lost():
    with World(Subject(MiscountsARecoveredFill), Config(starting_position=3)) as world:
        world.submit("a", place=[fills])
        world.lose_journal()
        with pytest.raises(Violation, match="of ours, and that is believed 6"):
            world.heal()


def test_a_working_row_of_the_history_need_raise_no_alert():
    with World(Subject(venue="binance")) as world:
        world.submit("a", place=[refused_but_placed])
        world.restart(reconcile=False)
        world.tend(listing=[stale])
        world.heal()


def test_a_recovered_order_counts_beside_a_blocked_request_with_its_id():
    with World(Subject(venue="binance")) as world:
        world.submit("a", side="sell", kind="market")
        world.lose_journal()
        world.restart(info=[lost_reply])
        world.repeat("a")
        world.restart(max_position="1")
        world.submit("b", side="sell", quantity="1")
        assert world.order("b").reason == "max_position"


def test_a_restored_journal_may_refuse_a_second_replacement(world):
    world.submit("a")
    world.replace("a")
    world.back_up()
    world.cancel("a-1")
    world.restore()
    world.replace("a", number=2)
    assert world.order("a-2") is None


def test_a_successors_trades_are_never_hidden():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a", place=[part_fills])
        world.amend("a", how="replace")
        world.fill("a")
        world.hide_trades("a")
        world.heal()


def test_a_sale_that_was_corrected_unseen_still_makes_room():
    with World(Subject(venue="alpaca"), Config(max_position="6", starting_position=3)) as world:
        world.submit("a", side="sell", kind="market")
        world.poll()
        world.submit("b")
        world.correct("a")
        world.submit("c", quantity="3")
        assert world.order("c").state == "OPEN"


def test_an_order_whose_successor_is_rejected_may_be_called_rejected():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a")
        world.amend("a", how="replace")
        world.end("a", status="rejected")
        world.heal()


def test_a_reissued_trade_is_never_hidden(world):
    world.submit("a", place=[part_fills])
    world.reconcile()
    world.correct("a", how="reissue")
    world.fill("a")
    world.reconcile()
    world.hide_trades("a")
    assert not world.exchange.orders[0].trades_hidden


def test_an_orphan_of_yesterday_that_is_pushed_today_gets_a_person():
    with World(Subject(venue="fyers")) as world:
        world.submit("a")
        world.orphan("b")
        world.wait(86401)
        world.push("b")
        world.heal()


def test_nobody_must_see_through_the_id_of_the_order_that_a_conditional_one_makes():
    with World(Subject(venue="binance-usdm"), Config(heals_by="reconcile")) as world:
        world.submit("a", kind="stop", place=[part_fills])
        world.contradict("a", how="order_id")
        world.heal()


def test_an_unacknowledged_read_of_the_holdings_is_no_empty_account():
    with World(
        Subject(venue="fyers"),
        Config(
            starting_position=3, quirks=["bare_tags", "trade_book_trails", "unacknowledged_is_ok"]
        ),
    ) as world:
        world.restart(info=[ok, ok, acted_unknown])
        world.wait(30)
        world.restart(info=[ok, ok, acted_unknown])
        world.heal()


@pytest.mark.parametrize("venue", ["alpaca", "binance-usdm"])
@pytest.mark.parametrize("is_by_hand_first", [True, False])
def test_a_close_after_a_close_by_hand_opens_a_position_whose_loss_counts(venue, is_by_hand_first):
    with World(Subject(venue=venue), Config(market=True, max_daily_loss="150")) as world:
        world.submit("a", side="sell", kind="market")
        closes = [world.trade_by_hand, lambda: world.submit("b", kind="market")]
        for close in closes if is_by_hand_first else reversed(closes):
            close()
        world.rest()
        world.move("90")
        world.rest()
        [profit] = world.driver.host.gateway.status().profits.values()
        assert round(profit.today) == (-20 if is_by_hand_first else 0)
        world.heal()


def test_a_list_that_lacks_our_last_trade_does_not_make_a_buy_by_hand_ours():
    config = Config(starting_position=3, market=True, max_daily_loss="15")
    with World(Subject(venue="binance"), config) as world:
        world.submit("a", interrupts=[kill("sync", 2)])
        world.trade_by_hand(quantity=5)
        world.protect(place=[dropped])
        world.move()
        world.wait(15)
        world.poll()
        world.heal()


def test_a_figure_that_trails_does_not_vouch_for_a_recovered_position_for_good():
    with World() as world:
        world.submit("a", side="sell", place=[part_fills])
        world.poll(status=[dropped])
        world.cancel("a")
        world.trade_by_hand()
        world.lose_journal()
        world.reconcile(info=[stale(1)])
        world.heal()


def test_a_close_by_hand_is_not_put_down_to_a_race_once_our_own_close_has_followed():
    with World(Subject(venue="alpaca"), Config(on_orphan="adopt")) as world:
        world.submit("a")
        world.lose_journal()
        world.replace("a", cancel=[fills_unheard])
        world.submit("b", side="sell")
        world.trade_by_hand(side="sell")
        world.fill("b", quantity="20")
        world.heal()


def test_a_fill_counts_from_when_it_came_though_its_order_was_canceled_later():
    with World(Subject(venue="binance-usdm"), Config(market=True, max_daily_loss="150")) as world:
        world.submit("a")
        world.fill("a")
        world.protect()
        world.trade_by_hand(side="sell")
        world.submit("b", side="sell", kind="market")
        world.heal()


def test_a_position_that_a_push_recovers_before_the_rules_are_read_is_checked_too():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a", side="sell", place=[fills_unheard])
        world.submit("b")
        world.trade_by_hand()
        world.cancel("b", status=[locked_out(45)])
        world.lose_journal()
        world.push("a")
        world.heal()


def test_the_fee_of_a_fill_that_a_resolution_finds_is_not_taken_from_the_persons_figure():
    with World(Subject(venue="binance"), Config(fees=True)) as world:
        world.orphan("a")
        world.restart()
        world.orphan("b")
        world.hide_trades("a")
        world.fill("b", quantity="20")
        world.fill("a", over=True)
        world.heal()


def test_a_position_that_a_repeat_recovers_before_the_rules_are_read_is_checked_too():
    with World(Subject(venue="binance"), Config(quirks=["ids_per_symbol"])) as world:
        world.submit("a", place=[fills_unheard])
        world.lose_journal()
        world.restart(reconcile=False)
        world.repeat("a")
        world.contradict("a", how="symbol")
        world.heal()


def test_a_liquidation_just_after_our_close_takes_what_we_still_held():
    with World(Subject(venue="binance-usdm"), Config(starting_position=3)) as world:
        world.trade_by_hand(side="sell")
        world.rest()
        world.trade_by_hand()
        world.flatten()
        world.liquidate()
        world.trade_by_hand()
        world.heal()


def test_a_liquidation_is_noticed_beside_an_orphan():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a", quantity="1")
        world.swap_account()
        world.contradict("a", how="side")
        world.swap_account()
        world.settle("a", total="overstated")
        world.reconcile()
        world.wait(30)
        world.exit("b")
        world.orphan("c")
        world.fill("c")
        world.liquidate()
        world.orphan("d")
        world.heal()


def test_a_flatten_reads_a_dropped_symbol_until_it_is_flat():
    with World(Subject(venue="fyers"), Config(starting_position=-3)) as world:
        world.flatten(info=[lagging(14)], interrupts=[pause("reply")])
        world.trade_by_hand()
        world.restart(drops_symbol=True)
        world.heal()


def test_a_liquidation_just_after_our_entry_takes_it_with_what_others_held():
    with World(Subject(venue="binance-usdm")) as world:
        world.submit("a", kind="market")
        world.trade_by_hand()
        world.liquidate()
        world.flatten()
        world.trade_by_hand()
        world.heal()


def test_a_passed_stop_closes_nothing_that_was_opened_by_hand_after_a_liquidation():
    with World(Subject(venue="binance-usdm"), Config(starting_position=-3)) as world:
        world.liquidate()
        world.trade_by_hand(side="sell")
        world.protect()
        world.heal()
