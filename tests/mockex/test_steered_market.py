"""What a test can do to a market: steer it, wick it, halt it, starve an order, change its tick."""

from decimal import Decimal

import pytest


def price_after(venue, seconds):
    venue.clock.advance(seconds)
    return venue.exchange.price("BTCUSDT")


def test_a_steered_price_stands_still_and_then_goes_to_each_turn(open_market):
    venue = open_market("binance", 1000, 500, 2000)
    venue.exchange.steer([(0, 1), (300, 1), (600, 1.05), (900, 0.97)])
    prices = [float(price_after(venue, 300)) for _ in range(4)]
    assert prices == pytest.approx([1000, 1050, 970, 970], rel=0.002)


def test_a_wick_fills_each_order_on_its_way_and_none_beyond_its_length(open_market):
    venue = open_market("binance", 1000, 1000)
    for price in (990, 980, 970, 800):
        venue.place(price=price)
    _, second, _, far = orders = list(venue.exchange.orders)
    venue.exchange.reach(second)
    venue.exchange.reach(far)
    assert [each.status for each in orders] == ["filled", "filled", "open", "open"]


def test_in_a_halt_nothing_fills_and_new_orders_are_refused(open_market):
    venue = open_market("binance", 1000, 900, 900, 900)
    venue.place(price=980)
    venue.exchange.halted.add("BTCUSDT")
    venue.clock.advance(120)
    assert venue.place(price=900).body["code"] < 0 and not venue.exchange.trades
    venue.exchange.halted.clear()
    venue.clock.advance(60)
    assert [each.status for each in venue.exchange.orders] == ["filled"]


def test_a_starved_order_gets_its_rest_only_afterwards(open_market):
    venue = open_market("binance", 1000, *[900] * 5)
    venue.place(price=980, quantity=2)
    [order] = venue.exchange.orders
    venue.exchange.fill_no_more_than(order, Decimal("0.5"), 150)
    venue.clock.advance(140)
    assert order.filled == Decimal("0.5")
    venue.clock.advance(60)
    assert order.status == "filled"


def test_after_a_change_of_tick_every_price_is_on_the_new_one(open_market):
    venue = open_market("binance", 1000.37, 1010.11, 990.73, 1003.19)
    venue.dialect.change_instrument("BTCUSDT", tick=Decimal(1))
    assert {price_after(venue, 20) % 1 for _ in range(9)} == {0}
