from decimal import Decimal

import pytest

from orderproof.fault_injection import VirtualClock
from orderproof.mockex import Exchange, Operation, Terms

TERMS = Terms("DEMO-USD", "buy", Decimal(2), Decimal(100))


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def exchange(clock):
    return Exchange(clock.elapsed, ["DEMO-USD"], page_size=2)


def test_a_lagging_read_sees_an_old_version_or_none(exchange, clock):
    order = exchange.create("a", TERMS)
    clock.advance_to(10)
    exchange.fill(order, Decimal(1))
    lookup = Operation("status", client_id="a")
    assert exchange.perform(lookup).reports[0].filled == 1
    assert exchange.perform(lookup, lag_seconds=5).reports[0].filled == 0
    assert exchange.perform(lookup, lag_seconds=11).verdict == "not_found"


def test_totals_are_exact_past_28_digits_and_each_fill_is_a_trade(exchange):
    order = exchange.create("a", TERMS)
    exchange.fill(order, Decimal(1))
    exchange.fill(order, Decimal("1e-40"))
    assert str(order.filled) == "1." + "0" * 39 + "1"
    assert [trade.quantity for trade in exchange.trades] == [1, Decimal("1e-40")]


def test_paging_skips_no_order_when_an_earlier_one_ends_meanwhile(exchange):
    orders = [exchange.create(name, TERMS) for name in "abcde"]
    first = exchange.perform(Operation("listing"))
    exchange.end(orders[0], "canceled")
    second = exchange.perform(Operation("listing", cursor=int(first.cursor)))
    assert [report.client_id for report in (*first.reports, *second.reports)] == list("abcd")


def test_an_ended_order_can_be_neither_filled_nor_canceled(exchange):
    order = exchange.create("a", TERMS)
    exchange.fill(order, Decimal(2))
    assert exchange.perform(Operation("cancel", order_id=order.id)).verdict == "not_open"
    with pytest.raises(ValueError, match="filled"):
        exchange.fill(order, Decimal(1))
