"""Profit, the daily loss limit, the price collar and buying power."""

from decimal import Decimal

import pytest

from orderproof.gateway import ConfigurationError, Limits, NotOffered
from orderproof.mockex import Market

DAY_SECONDS = 86_400


def test_profit_follows_the_average_cost_through_a_flip_and_a_restart(desk):
    gateway = desk.open()
    desk.trade(gateway, "a", 10, limit_price=100)
    desk.trade(gateway, "b", 20, limit_price=103)
    desk.trade(gateway, "c", 5, "sell", limit_price=110)
    profit = gateway.profit(desk.symbol)
    assert (profit.average_price, profit.realized, profit.unrealized) == (102, 40, 200)
    desk.trade(gateway, "d", 30, "sell", limit_price=101)
    gateway.close()
    profit = desk.open().status().profits[desk.symbol]
    assert (profit.average_price, profit.realized, profit.today) == (101, 15, 15)


@pytest.mark.parametrize("venue", ["reference", "binance"])
def test_fees_in_the_coin_and_in_cash_come_out_of_the_profit(desk):
    desk.dialect.change_instrument(desk.symbol, fee_rate=Decimal("0.01"))
    gateway = desk.open()
    desk.trade(gateway, "buy", 10)
    desk.trade(gateway, "sell", "9.9", "sell", limit_price=200)
    coin, cash = desk.dialect.assets(desk.symbol)
    profit = gateway.profit(desk.symbol)
    assert profit.fees == {coin: Decimal("0.1"), cash: Decimal("19.8")}
    assert (profit.realized, profit.average_price) == (Decimal("960.2"), None)


@pytest.mark.parametrize("venue", ["reference"])
def test_a_fill_that_is_reported_with_no_price_counts_once_its_trades_are_read(desk):
    gateway = desk.open(max_daily_loss=50)
    desk.trade(gateway, "in", limit_price=99)
    unpriced = b'"average_price":null,"was":'
    desk.wire.tamper = lambda _, r: (*r[:2], r[2].replace(b'"average_price":', unpriced))
    assert gateway.submit(desk.exit("out")).average_price is None
    gateway.poll()
    assert (gateway.profit(desk.symbol).realized, desk.alerts) == (10, [])


def test_a_starting_position_is_no_profit(desk):
    gateway = desk.open(starting_positions={desk.symbol: 10})
    desk.trade(gateway, "sale", 4, "sell")
    assert gateway.profit(desk.symbol).today == 0


def test_the_daily_loss_stops_entries_through_a_restart_until_midnight(desk):
    gateway = desk.open(max_daily_loss=50)
    desk.trade(gateway, "in", 10)
    desk.trade(gateway, "part", 1, "sell", limit_price="95.05")
    assert gateway.status().open
    desk.trade(gateway, "more", 1, "sell", limit_price=90)
    gateway.close()
    gateway = desk.open(max_daily_loss=50)
    assert list(gateway.status().closed_because) == desk.alerts == ["max_daily_loss"]
    assert gateway.submit(desk.request("again")).reason == "max_daily_loss"
    assert gateway.submit(desk.exit("out", 8)).acknowledged
    gateway.poll()
    desk.clock.sleep(DAY_SECONDS)
    assert gateway.submit(desk.request("tomorrow")).state == "OPEN"


@pytest.mark.parametrize("venue", ["reference"])
def test_a_position_that_falls_reaches_the_limit_with_no_fill(desk):
    gateway = desk.open(max_daily_loss=50)
    desk.trade(gateway, "in", 10)
    desk.dialect.change_instrument(desk.symbol, mark=Decimal(95))
    gateway.reconcile()
    assert desk.alerts == ["max_daily_loss"]


@pytest.mark.parametrize("market", [Market(always_open=True)])
def test_the_collar_refuses_only_prices_that_are_far_worse_than_the_venues(desk):
    gateway = desk.open(price_collar="0.05")
    price = gateway.price(desk.symbol)
    assert price == desk.exchange.price(desk.symbol)

    def reason(name, side, **shares):
        prices = {field: price * Decimal(share) for field, share in shares.items()}
        size = "0.01" if desk.name == "binance" else 1
        return gateway.submit(desk.request(name, size, side, **prices)).reason

    assert reason("dump", "sell", limit_price="0.94") == "price_collar"
    assert reason("chase", "buy", limit_price="1.06") == "price_collar"
    assert reason("stale", "buy", reference_price="0.9") == "price_collar"
    assert reason("near", "buy", limit_price="1.04") is None
    assert reason("low", "buy", limit_price="0.5") is None


def test_with_no_price_an_entry_is_refused_and_an_exit_goes(desk):
    with desk.open() as gateway:
        desk.trade(gateway, "in")
    gateway = desk.open(price_collar="0.05")
    desk.lose_replies("info")
    assert gateway.submit(desk.request("more")).reason == "no_price"
    assert gateway.submit(desk.exit("out", limit_price=100)).state == "OPEN"


@pytest.mark.parametrize("venue", ["alpaca", "binance", "fyers"])
@pytest.mark.parametrize("market", [Market(always_open=True)])
def test_an_order_that_the_account_cannot_pay_for_is_not_sent(desk):
    gateway = desk.open(
        check_buying_power=True, max_quantity=10**9, max_position=10**9, max_notional=10**12
    )
    price = gateway.price(desk.symbol) // 2
    cash = desk.exchange.funds.free(desk.dialect.cash_asset)
    cash *= 2 if desk.name == "alpaca" else 1  # a margin account
    most = -(-cash * 6 // (price * 10))
    assert gateway.submit(desk.request("a", most, limit_price=price)).state == "OPEN"
    assert gateway.submit(desk.request("b", most + 1, limit_price=price)).reason == "buying_power"


@pytest.mark.parametrize("venue", ["reference"])
def test_a_check_that_the_venue_cannot_serve_is_refused_by_name(desk):
    with pytest.raises(NotOffered, match="reference shows no buying power"):
        desk.open(check_buying_power=True)


@pytest.mark.parametrize(
    "bad", [{"price_collar": 5}, {"max_daily_loss": "-1"}, {"check_buying_power": "no"}]
)
def test_a_malformed_money_limit_is_named(bad):
    with pytest.raises(ConfigurationError, match=next(iter(bad))):
        Limits(symbols={"S"}, max_quantity=1, max_notional=1, max_position=1, **bad)


@pytest.mark.parametrize("venue", ["alpaca", "binance"])
def test_what_an_earlier_day_made_while_the_gateway_was_down_hides_no_loss_of_today(desk):
    with desk.open(max_daily_loss=50) as gateway:
        desk.trade(gateway, "entry")
        gateway.submit(desk.exit("target", limit_price=130))
    desk.fill()
    desk.clock.sleep(2 * 86_400)
    gateway = desk.open(max_daily_loss=50)
    assert (gateway.profit(desk.symbol).realized, gateway.profit(desk.symbol).today) == (300, 0)
    desk.trade(gateway, "again")
    desk.trade(gateway, "loss", side="sell", limit_price=80)
    assert gateway.submit(desk.request("more")).reason == "max_daily_loss"
