"""Our orders can always be stopped."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from orderproof.gateway import State


@pytest.mark.parametrize("venue", ["alpaca"])
@pytest.mark.parametrize("replacements", [1, 5])
def test_a_halt_stops_an_order_that_someone_replaced(desk, replacements):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    for step in range(replacements):
        desk.exchange.replace(desk.exchange.orders[-1], price=Decimal(99 - step))
    gateway.poll()
    gateway.halt()
    assert desk.working() == []
    gateway.poll()
    assert gateway.order("a").state == State.CANCELED and "amended" in desk.alerts


@pytest.mark.parametrize("venue", ["reference", "alpaca", "binance"])  # FYERS replies with no terms
def test_an_order_that_mismatches_at_first_sight_can_be_canceled(desk):
    def misreport(order):
        order.shown_terms = replace(order.terms, side="sell")

    gateway = desk.open()
    desk.exchange.on_placed = misreport
    assert gateway.submit(desk.request("a")).state == State.UNKNOWN
    gateway.cancel("a")
    assert desk.working() == []


@pytest.mark.parametrize("venue", ["alpaca"])
def test_a_pairs_old_spelling_leaves_no_order_that_a_halt_misses(desk):
    desk.dialect.takes_aliases = True
    gateway = desk.open(symbols={"BTCUSD"})
    order = gateway.submit(desk.request("a", symbol="BTCUSD", time_in_force="gtc"))
    gateway.halt()
    assert desk.working() == []
    assert (order.state, order.reason) == (State.BLOCKED, "unknown_symbol")


@pytest.mark.parametrize("venue", ["binance"])
def test_a_wait_for_new_orders_holds_back_no_read_and_no_cancel(desk):
    gateway = desk.open()
    desk.dialect.limit_orders(1, 86_400)  # as if another program had used up the rest
    gateway.submit(desk.request("a"))
    gateway.submit(desk.request("b"))
    assert [call.status for call in desk.wire.calls if call.kind == "place"] == [200, 429]

    desk.fill(4)
    gateway.poll()
    assert gateway.position(desk.symbol) == 4
    gateway.submit(desk.request("c"))
    gateway.halt()
    assert desk.working() == [] and desk.wire.count("place") == 2


@pytest.mark.parametrize("venue", ["reference", "alpaca"])  # the others list in one reply
def test_the_kill_switch_does_not_wait_for_a_long_listing(desk):
    desk.dialect.page_size = 2
    gateway = desk.open(venue_options={"page_size": 2} if desk.name == "alpaca" else {})
    gateway.submit(desk.request("a"))
    for _ in range(100):
        desk.others_order()
    desk.wire.calls.clear()

    def trip_the_switch(operation, reply):
        if operation.kind == "listing":
            (desk.folder / "KILL_SWITCH").touch()

    desk.wire.tamper = trip_the_switch
    gateway.reconcile()
    gateway.poll()
    assert not desk.exchange.orders[0].working
    assert [call.kind for call in desk.wire.calls].index("cancel") < 10  # of 50 pages


@pytest.mark.parametrize("venue", ["alpaca", "fyers"])
def test_a_cancel_that_the_venue_has_is_repeated_seldom_and_raises_an_alert_if_it_lasts(desk):
    desk.exchange.cancel_seconds = 130
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    gateway.cancel("a")
    desk.poll_for(gateway, 125)
    assert desk.wire.count("cancel") <= 10
    assert desk.alerts.count("cancel_pending") == 1
    desk.poll_for(gateway, 10)
    assert gateway.order("a").state == State.CANCELED


@pytest.mark.parametrize("name", ["KILL_SWITCH.txt", "kill_switch", "Kill_Switch.TXT"])
def test_the_kill_switch_works_as_a_person_might_save_it(desk, name):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    (desk.folder / name).touch()
    assert gateway.submit(desk.request("b")).reason == "kill_switch"
    desk.poll_for(gateway, 2)
    assert desk.working() == []
    gateway.resume()
    assert gateway.submit(desk.request("c")).state == State.OPEN
