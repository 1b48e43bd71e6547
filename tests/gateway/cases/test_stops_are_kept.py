"""A stop that was asked for is at the venue, whatever has happened since."""

from decimal import Decimal

import pytest

EVERY_VENUE = pytest.mark.parametrize(
    "venue", ["reference", "alpaca", "binance", "binance-usdm", "fyers"]
)


def on(*venues):
    return pytest.mark.parametrize("venue", venues)


def a_stop(desk, gateway, price=90, **fields):
    """On all that is held, which on Binance Spot is less by the fee."""
    quantity = gateway.closable(desk.symbol)
    assert gateway.submit(desk.exit("stop", quantity, stop_price=price, **fields)).state == "OPEN"
    return quantity


@EVERY_VENUE
@pytest.mark.parametrize("call", ["cancel", "place"])
def test_a_kill_in_a_move_leaves_one_stop(desk, holding, call):
    held = a_stop(desk, holding)
    kind = {"alpaca": "place", "binance": "place", "fyers": "amend"}.get(desk.name, call)
    desk.die_at(holding, kind, lambda: holding.replace("stop", "moved", stop_price=95))
    desk.poll_for(desk.open(), 120)
    assert desk.stops() in ([(90, held)], [(95, held)])


@EVERY_VENUE
@pytest.mark.parametrize("calls", [("cancel", "amend"), ("place", "amend")])
def test_a_move_in_an_outage_leaves_one_stop(desk, holding, calls):
    held = a_stop(desk, holding)
    desk.drop_calls(*calls)
    holding.replace("stop", "moved", stop_price=95)
    desk.poll_for(holding, 40)
    desk.drop_calls()
    desk.poll_for(holding, 180)
    assert desk.stops() in ([(90, held)], [(95, held)])


@on("reference", "binance-usdm")
def test_a_price_that_passes_the_new_stop_in_a_move_closes_the_position(desk, holding):
    a_stop(desk, holding)

    def fall(operation):
        if operation.writes:
            desk.move(93)

    desk.wire.stops = fall
    holding.replace("stop", "moved", stop_price=95)
    desk.drop_calls()
    desk.poll_for(holding, 10)
    desk.move(80)
    assert desk.held() == 0


@on("alpaca", "binance", "fyers")
def test_a_sale_of_the_owners_own_shares_leaves_our_stop(priced):
    priced.exchange.trade_by_hand(priced.symbol, "buy", Decimal(50))
    gateway = priced.open()
    priced.buy(gateway)
    held = a_stop(priced, gateway)
    priced.exchange.trade_by_hand(priced.symbol, "sell", Decimal(40))
    priced.settle(gateway)
    assert priced.stops() == [(90, held)]


@EVERY_VENUE
def test_a_sale_by_hand_of_a_part_leaves_a_stop_on_the_rest(desk, holding):
    held = a_stop(desk, holding)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(1))
    desk.settle(holding)
    assert desk.stops() == [(90, held if desk.name == "binance-usdm" else held - 1)]
    desk.move(80)
    assert desk.held() == 0


@EVERY_VENUE
def test_a_halt_after_a_lost_folder_leaves_the_stop(desk, holding, tmp_path):
    held = a_stop(desk, holding)
    holding.close()
    gateway = desk.open(tmp_path / "new")
    gateway.halt()
    desk.settle(gateway)
    assert desk.stops() == [(90, held)]


@on("binance-usdm")
def test_a_stop_and_a_target_may_each_be_for_all_where_the_venue_keeps_exits(desk, holding):
    a_stop(desk, holding)
    assert holding.submit(desk.exit("target", limit_price=110)).state == "OPEN"
    assert holding.submit(desk.exit("part", 4)).state == "FILLED"
    desk.move(80)
    assert desk.held() == 0


@on("alpaca")
def test_a_brackets_stop_is_there_on_the_next_day(priced):
    gateway = priced.open()
    gateway.submit(priced.request("in", limit_price=101, take_profit=110, stop_loss=90))
    priced.clock.sleep(86_400)
    assert priced.stops() == [(90, 10)]


@on("fyers")
def test_a_stop_that_lasts_a_day_is_placed_anew(desk, holding):
    a_stop(desk, holding)
    desk.clock.sleep(86_400)
    desk.settle(holding)
    assert desk.stops() == [(90, 10)]


@on("alpaca", "binance", "fyers")
def test_a_stop_limit_that_the_price_has_jumped_is_closed_at_the_market(desk, holding):
    a_stop(desk, holding, stop_limit_price=89)
    desk.move(80, gaps=True)
    desk.poll_for(holding, 10)
    assert desk.held() == 0 and "stop_passed" in desk.alerts


@on("binance", "binance-usdm")
def test_a_grown_tick_or_lot_holds_up_no_stop_and_no_flatten(desk, holding):
    desk.dialect.change_instrument(desk.symbol, tick=Decimal("0.25"))
    a_stop(desk, holding, Decimal("90.10"))
    desk.dialect.change_instrument(desk.symbol, lot=Decimal("0.5"))
    holding.flatten()
    desk.poll_for(holding, 10)
    assert desk.held() < Decimal("0.5") and not holding.status().flattening


@on("binance-usdm")
def test_a_stop_that_the_venue_forgets_as_it_is_canceled_can_be_moved_and_flattened(desk, holding):
    a_stop(desk, holding)
    desk.clock.sleep(4 * 86_400)
    assert holding.replace("stop", "moved", stop_price=95).state == "OPEN"
    desk.poll_for(holding, 3)
    assert desk.stops() == [(95, 10)]
    desk.clock.sleep(4 * 86_400)
    assert holding.flatten()
    assert (desk.held(), desk.working(), desk.alerts) == (0, [], [])


@on("alpaca")
@pytest.mark.parametrize("exit", [{}, {"stop_price": 90}])
def test_our_own_entry_makes_way_for_an_exit_that_would_be_a_wash_trade(desk, holding, exit):
    holding.submit(desk.request("more", limit_price=95))
    holding.submit(desk.exit("out", **exit))
    desk.move(80)
    assert desk.held() == 0 and desk.alerts == ["wash_trade"]


@on("alpaca")
def test_a_target_that_names_its_stop_as_successor_books_the_fill_once(desk, holding):
    desk.dialect.quirks = ["target_is_replaced"]
    holding.submit(desk.exit("out", take_profit=110, stop_loss=90))
    desk.move(80)
    desk.settle(holding)
    assert (holding.position(desk.symbol), desk.held(), desk.alerts) == (0, 0, [])


@on("binance")
def test_a_bracket_needs_no_coins_beforehand(priced):
    priced.dialect.quirks = ["lists_need_coins"]
    gateway = priced.open()
    gateway.submit(priced.request("in", limit_price=101, take_profit=110, stop_loss=90))
    assert priced.stops() == [(90, priced.held())] == [(90, Decimal("9.99"))]


@EVERY_VENUE
def test_protect_follows_the_position_in_and_out(desk, holding):
    assert holding.protect(desk.symbol, stop=90)
    desk.buy(holding, "more", 5)
    assert desk.stops() == [(90, desk.held())] and desk.held() > 14
    holding.submit(desk.exit("part", 6))
    assert holding.protect(desk.symbol, stop=95)
    desk.poll_for(holding, 2)
    assert [price for price, _ in desk.stops()] == [95]
    holding.close()  # it works while the program is down
    desk.move(80)
    assert desk.held() == 0


@EVERY_VENUE
def test_protect_closes_at_its_target_and_then_leaves_nothing(desk, holding):
    holding.protect(desk.symbol, stop=90, target=110)
    desk.move(111)
    desk.poll_for(holding, 10)
    assert (desk.held(), desk.working(), holding.status().protections) == (0, [], {})


@on("binance-usdm")
def test_a_target_that_can_rest_at_the_venue_works_while_the_program_is_down(desk, holding):
    holding.protect(desk.symbol, stop=90, target=110)
    holding.close()
    desk.move(111)
    assert desk.held() == 0


@EVERY_VENUE
def test_a_protection_with_nothing_held_passes_no_stop(desk, holding):
    holding.submit(desk.request("more", limit_price=70))
    holding.protect(desk.symbol, stop=90, target=110)
    desk.move(85)
    desk.poll_for(holding, 10)
    assert desk.held() == 0 and desk.alerts.count("stop_passed") <= 1


@EVERY_VENUE
def test_protect_closes_a_position_that_is_past_its_stop_already(desk, holding):
    holding.protect(desk.symbol, stop=105)
    assert desk.held() == 0


@EVERY_VENUE
def test_protect_with_no_stop_takes_the_stop_away(desk, holding):
    holding.protect(desk.symbol, stop=90)
    holding.protect(desk.symbol, stop=None)
    desk.poll_for(holding, 3)
    assert desk.working() == [] and desk.held()
