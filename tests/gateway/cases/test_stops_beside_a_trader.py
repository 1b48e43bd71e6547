"""What a trader does by hand, and positions that no one order can cover."""

from decimal import Decimal

import pytest

from orderproof import mockex
from orderproof.gateway.operations.commands import as_file
from orderproof.gateway.values.resolution import resolution_of

NO_ORDER = None, None, False, None, False


def on(*venues):
    return pytest.mark.parametrize("venue", venues)


EVERY_VENUE = on("reference", "alpaca", "binance", "binance-usdm", "fyers")


def covered(desk, price):
    assert {each for each, _ in desk.stops()} <= {price}
    return sum(size for _, size in desk.stops())


@EVERY_VENUE
def test_a_close_by_hand_just_after_the_entry_gets_no_new_stop(desk, holding):
    holding.protect(desk.symbol, stop=95)
    desk.exchange.cancel(desk.working()[0])
    desk.exchange.trade_by_hand(desk.symbol, "sell", desk.held())
    desk.poll_for(holding, 5)
    assert desk.working() == []
    desk.move(94)
    assert desk.held() == 0


@on("alpaca")
def test_a_figure_that_may_only_trail_is_read_again(desk, holding):
    desk.exchange.trade_by_hand(desk.symbol, "sell", desk.held())
    holding.protect(desk.symbol, stop=95)
    desk.poll_for(holding, 31)
    assert holding.status().reconciliation_due
    desk.settle(holding)
    assert desk.working() == []


@EVERY_VENUE
@pytest.mark.parametrize("stop", [85, 90])
def test_protect_after_an_unread_stop_out_is_for_the_next_position(desk, holding, stop):
    holding.protect(desk.symbol, stop=90)
    desk.move(89)
    desk.move(100)
    assert holding.protect(desk.symbol, stop=stop)
    desk.poll_for(holding, 2)
    desk.buy(holding, "again")
    assert covered(desk, stop) == desk.held() > 9


@EVERY_VENUE
@pytest.mark.parametrize("by", ["program", "operator"])
def test_a_position_that_is_resolved_at_once_keeps_its_loss(priced, by):
    gateway = priced.open(max_daily_loss=50)
    priced.buy(gateway)
    priced.clock.sleep(60)
    priced.move(90)
    priced.exchange.trade_by_hand(priced.symbol, "sell", priced.held())
    priced.move(100)
    if by == "program":
        gateway.resolve(reason="sold by hand", position={priced.symbol: 0})
    else:
        word = resolution_of("1", priced.clock.now(), "sold", *NO_ORDER, {priced.symbol: 0})
        name, content = as_file(word)
        (priced.folder / name).write_bytes(content)
    priced.settle(gateway)
    assert -103 < gateway.profit(priced.symbol).today < -99
    assert gateway.submit(priced.request("next")).reason == "max_daily_loss"


@on("binance-usdm")
def test_a_position_past_the_largest_order_has_several_stops(priced):
    gateway = priced.open()
    gateway.protect(priced.symbol, stop=95)
    for number in range(4):
        priced.buy(gateway, f"entry-{number}", 100)
    assert covered(priced, 95) == 400
    assert gateway.protect(priced.symbol, stop=96) and covered(priced, 96) == 400
    assert list(gateway.status().protections) == [priced.symbol]
    gateway.close()
    priced.move(90, gaps=True)
    assert priced.held() == 0


@on("alpaca")
def test_a_fraction_of_a_share_has_its_stop_through_trades_and_nights(priced):
    gateway = priced.open()
    priced.buy(gateway, quantity="2.9")
    assert gateway.protect(priced.symbol, stop=95)
    assert priced.stops() == [(95, Decimal("0.9")), (95, 2)]
    assert gateway.submit(priced.exit("some", "1.5")).state == "FILLED"
    assert covered(priced, 95) == Decimal("1.4")
    priced.buy(gateway, "more", "1.3")
    priced.poll_for(gateway, 3)
    assert covered(priced, 95) == priced.held() == Decimal("2.7")
    priced.clock.sleep(86_400)
    priced.poll_for(gateway, 3)
    assert covered(priced, 95) == Decimal("2.7")
    gateway.protect(priced.symbol, stop=None)
    assert priced.working() == []


@on("alpaca")
def test_a_callers_stop_for_a_fraction_comes_back_whole(priced):
    gateway = priced.open()
    priced.buy(gateway, quantity="1.9")
    gateway.submit(priced.exit("stop", "1.9", stop_price=95))
    priced.clock.sleep(86_400)
    priced.poll_for(gateway, 3)
    assert covered(priced, 95) == Decimal("1.9")


@on("alpaca", "binance", "fyers")
def test_a_resting_sale_by_hand_takes_only_its_own_shares_from_the_stop(desk, holding):
    held = desk.held()
    lasts = "gtc" if desk.name == "binance" else "day"
    sale = mockex.Terms(desk.symbol, "sell", Decimal(1), Decimal(110), "limit", lasts)
    desk.exchange.create("by-hand", sale)
    holding.protect(desk.symbol, stop=95)
    desk.poll_for(holding, 10)
    made = len(desk.exchange.orders)
    desk.poll_for(holding, 100)
    assert covered(desk, 95) >= held - 1 and len(desk.exchange.orders) == made
    assert not holding.flatten() and desk.held() == 1


@on("alpaca", "binance", "fyers")
def test_protect_does_not_call_a_stop_that_is_further_off_its_own(desk, holding):
    holding.submit(desk.exit("far", holding.closable(desk.symbol), stop_price=80))
    assert not holding.protect(desk.symbol, stop=95)
    holding.cancel("far")
    assert holding.protect(desk.symbol, stop=95)


@on("alpaca", "binance")
def test_protect_does_not_count_the_stop_of_a_bracket_that_has_not_started(priced):
    gateway = priced.open()
    gateway.submit(priced.request("in", limit_price=98, take_profit=110, stop_loss=96))
    priced.exchange.fill(priced.exchange.orders[0], Decimal(4))
    gateway.poll()
    assert not gateway.protect(priced.symbol, stop=95)


@on("fyers")
@pytest.mark.parametrize("change", [{"quantity": Decimal(4)}, {"price": Decimal(80)}])
def test_a_stop_that_is_weakened_by_hand_is_put_right(desk, holding, change):
    holding.protect(desk.symbol, stop=95)
    desk.exchange.amend(desk.working()[0], **change)
    desk.poll_for(holding, 70)
    assert desk.stops() == [(95, 10)]


@on("binance")
def test_a_brackets_fee_is_not_taken_off_the_stop_twice(priced):
    gateway = priced.open()
    gateway.submit(priced.request("in", 500, limit_price=101, take_profit=110, stop_loss=90))
    gateway.poll()
    gateway.protect(priced.symbol, stop=90)
    priced.buy(gateway, "more", 5)
    assert covered(priced, 90) == priced.held()


@on("alpaca")
def test_resume_calls_off_a_close_that_waits_for_the_opening(desk, holding):
    holding.protect(desk.symbol, stop=95)
    desk.clock.sleep(8 * 3600)
    assert not holding.flatten()
    holding.resume()
    desk.poll_for(holding, 5)
    desk.clock.sleep(16 * 3600)
    desk.poll_for(holding, 5)
    assert (desk.held(), desk.stops()) == (10, [(95, 10)])


@on("alpaca")
def test_a_coins_unbooked_fee_does_not_end_the_next_protection(priced):
    coin = priced.symbol = "BTC/USD"
    priced.exchange.set_prices[coin] = Decimal(100)
    gateway = priced.open()
    priced.buy(gateway, time_in_force="gtc")
    gateway.submit(priced.exit("out", priced.held()))
    priced.poll_for(gateway, 3)
    assert priced.held() == 0 < gateway.position(coin)
    gateway.protect(coin, stop=85)
    priced.settle(gateway)
    priced.buy(gateway, "again", time_in_force="gtc")
    priced.poll_for(gateway, 3)
    assert covered(priced, 85) == priced.held() > 9
