"""A replacement does no harm: it keeps the order's kind, and is checked before the cancel."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from orderproof.gateway import InvalidRequest, State
from orderproof.mockex import Range


def assert_nothing_changed(desk, gateway, successor, reason):
    assert desk.exchange.orders[0].working and desk.wire.count("cancel") == 0
    assert (successor.state, successor.reason) == (State.BLOCKED, reason)
    desk.poll_for(gateway, 3)  # nor is a wish to cancel left behind
    assert desk.exchange.orders[0].working


def test_a_stop_stays_a_stop(desk):
    gateway = desk.open()
    gateway.submit(desk.request("old", side="sell", stop_price=95, reference_price=100))
    desk.wire.calls.clear()
    with pytest.raises(InvalidRequest):
        gateway.replace("old", "new", "96")
    assert desk.wire.calls == []

    gateway.replace("old", "new", stop_price="96")
    [stop] = desk.working()
    assert (stop.terms.kind, stop.terms.side, stop.terms.price) == ("stop", "sell", 96)


def test_an_order_keeps_working_when_doubt_elsewhere_would_block_its_successor(desk):
    gateway = desk.open()
    gateway.submit(desk.request("old"))
    gateway.submit(desk.request("elsewhere", symbol=desk.other_symbol))
    elsewhere = desk.exchange.orders[1]
    elsewhere.shown_terms = replace(elsewhere.terms, side="sell")
    gateway.poll()
    successor = gateway.replace("old", "new", "101")
    assert_nothing_changed(desk, gateway, successor, "unresolved_orders")


def test_an_order_keeps_working_when_its_successor_would_break_a_limit(desk):
    gateway = desk.open(max_notional=150)
    gateway.submit(desk.request("old", 1))
    assert_nothing_changed(desk, gateway, gateway.replace("old", "new", "200"), "max_notional")


@pytest.mark.parametrize("venue", ["binance"])
def test_an_order_keeps_working_when_its_rest_is_too_small_to_place(desk):
    desk.dialect.change_instrument(desk.symbol, notionals=Range(Decimal(5)))
    gateway = desk.open()
    gateway.submit(desk.request("old", 1))
    desk.fill("0.97")
    gateway.poll()
    assert_nothing_changed(desk, gateway, gateway.replace("old", "new", "101"), "min_notional")


@pytest.mark.parametrize("venue", ["binance"])
def test_an_order_keeps_working_when_its_new_price_is_outside_the_band(desk):
    desk.dialect.change_instrument(desk.symbol, band=Range(Decimal("0.5"), Decimal(2)))
    gateway = desk.open()
    gateway.submit(desk.request("old"))
    assert_nothing_changed(desk, gateway, gateway.replace("old", "new", "201"), "price_band")
    assert gateway.replace("old", "newer", "199").state == State.OPEN


def test_an_entry_of_a_lost_folder_is_left_as_it_is(desk, tmp_path):
    lost, request = desk.open(), desk.request("old")
    lost.submit(request)
    lost.close()
    gateway = desk.open(tmp_path / "anew")
    gateway.submit(request)  # which claims it
    successor = gateway.replace("old", "new", limit_price=99)
    assert_nothing_changed(desk, gateway, successor, "recovered")
