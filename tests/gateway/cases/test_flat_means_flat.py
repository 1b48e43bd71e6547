"""`flatten()` closes what is ours and nothing else, and is True only once the venue shows that."""

from decimal import Decimal

import pytest

EVERY_VENUE = pytest.mark.parametrize(
    "venue", ["reference", "alpaca", "binance", "binance-usdm", "fyers"]
)


def on(*venues):
    return pytest.mark.parametrize("venue", venues)


@on("binance-usdm")
def test_a_short_after_a_liquidation_is_closed(desk, holding):
    desk.exchange.liquidate((desk.symbol, "both"), alone=True)
    desk.settle(holding)
    desk.buy(holding, "short", side="sell")
    assert desk.held() == -10
    assert holding.flatten() and desk.held() == 0


@EVERY_VENUE
def test_what_was_just_closed_by_hand_is_not_sold_again(desk, holding):
    desk.clock.sleep(10)
    desk.exchange.trade_by_hand(desk.symbol, "sell", desk.held())
    holding.flatten()
    desk.settle(holding)
    assert desk.held() == 0


@on("alpaca", "binance")
def test_the_owners_shares_are_not_sold_after_a_lost_folder(priced, tmp_path):
    priced.exchange.trade_by_hand(priced.symbol, "buy", Decimal(500))
    owned = priced.held()
    with priced.open() as gateway:
        gateway.submit(priced.request("in", limit_price=101, take_profit=110, stop_loss=90))
    priced.move(80)
    gateway = priced.open(tmp_path / "new")
    gateway.flatten()
    priced.settle(gateway)
    assert priced.held() == owned


@EVERY_VENUE
def test_a_symbol_that_was_dropped_from_the_limits_is_closed(desk, holding):
    holding.protect(desk.symbol, stop=90)
    holding.close()
    assert desk.open(symbols={desk.other_symbol}).flatten()
    assert (desk.held(), desk.working()) == (0, [])


@on("binance")
def test_the_stop_stays_while_the_venue_takes_no_order(desk, holding):
    holding.protect(desk.symbol, stop=90)
    stops = desk.stops()
    desk.wire.stops = lambda operation: (
        operation.kind == "place"
        and (
            429,
            {"retry-after": "300"},
            b'{"code": -1015, "msg": "Too many new orders."}',
        )
    )
    holding.submit(desk.request("turned away", symbol=desk.other_symbol, limit_price=99))
    desk.drop_calls()
    assert not holding.flatten() and desk.stops() == stops
    desk.poll_for(holding, 400)
    assert desk.held() == 0


@on("alpaca", "binance", "binance-usdm")
def test_the_stop_stays_on_a_position_that_is_older_than_a_new_folder_recovers(
    desk, holding, tmp_path
):
    holding.protect(desk.symbol, stop=90)
    stops = desk.stops()
    holding.close()
    desk.clock.sleep(14 * 86_400)
    gateway = desk.open(tmp_path / "new")
    assert not gateway.flatten()
    desk.settle(gateway)
    assert desk.stops() == stops and "position_differs" in desk.alerts


@EVERY_VENUE
def test_a_flatten_that_is_killed_at_its_first_call_is_finished(desk, holding):
    holding.submit(desk.request("bid", limit_price=95))
    desk.die_at(holding, "cancel", holding.flatten)
    desk.poll_for(desk.open(), 5)
    assert (desk.held(), desk.working()) == (0, [])


@on("binance", "binance-usdm")
def test_a_rest_under_the_least_order_value_is_closed_if_it_can_be_and_named_if_not(desk, holding):
    holding.submit(desk.exit("most", desk.held() - Decimal("0.03")))
    assert holding.flatten()
    left = (0, []) if desk.name == "binance-usdm" else (Decimal("0.03"), ["not_flat"])
    assert (desk.held(), desk.alerts) == left


@on("binance-usdm")
def test_an_exit_may_be_under_the_least_order_value(priced):
    gateway = priced.open()
    priced.buy(gateway, quantity="1.1")
    assert gateway.submit(priced.exit("stop", "1.1", stop_price=80)).state == "OPEN"


@on("alpaca")
def test_someone_elses_bid_does_not_hold_a_flatten_up(desk, holding):
    desk.others_order(desk.symbol)
    holding.flatten()
    desk.poll_for(holding, 10)
    assert desk.held() == 0
