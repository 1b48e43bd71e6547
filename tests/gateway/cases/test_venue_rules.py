"""The gateway keeps each venue's real rules."""

from decimal import Decimal

import pytest

from orderproof.gateway import State, venues
from orderproof.mockex import Range, Request

SECONDS_TO_INDIAS_MIDNIGHT = 48_600
OPTION = "AAPL270115C00200000"

on_binance = pytest.mark.parametrize("venue", ["binance"])
on_fyers = pytest.mark.parametrize("venue", ["fyers"])


@on_fyers
@pytest.mark.parametrize(("side", "price"), [("buy", "7.94"), ("sell", "7.91")])
def test_a_price_goes_out_untouched_when_its_tick_is_not_known(desk, side, price):
    desk.dialect.change_instrument(desk.symbol, tick=Decimal("0.01"))
    desk.open().submit(desk.request("a", side=side, limit_price=price))
    assert [order.terms.price for order in desk.working()] == [Decimal(price)]


@on_fyers
def test_ticks_come_from_the_symbol_master_and_follow_its_revisions(desk, tmp_path):
    def download(tick):
        desk.dialect.change_instrument(desk.symbol, tick=Decimal(tick))
        operation = desk.dialect.parse(Request("GET", "/sym_details/NSE_CM.csv", {}, b""))
        master.write_bytes(desk.dialect.render(operation, desk.dialect.answer(operation))[2])

    master = tmp_path / "NSE_CM.csv"
    download("0.10")
    gateway = desk.open(venue_options={"instruments": lambda: venues.read_symbol_master(master)})
    gateway.submit(desk.request("a", limit_price="1400.07"))
    download("0.05")
    gateway.reconcile()
    gateway.submit(desk.request("b", limit_price="1400.07"))
    assert [order.terms.price for order in desk.working()] == [1400, Decimal("1400.05")]


@on_fyers
def test_a_market_order_that_rests_as_a_limit_is_followed_without_an_alert(desk):
    desk.exchange.market_protection = Decimal("0.01")
    gateway = desk.open()
    gateway.submit(desk.request("a", reference_price=100))
    desk.fill(4)
    desk.settle(gateway)
    assert gateway.order("a").state == State.PARTIALLY_FILLED
    gateway.halt()
    assert (desk.working(), gateway.position(desk.symbol)) == ([], 4)
    assert "amended" not in desk.alerts and "mismatch" not in desk.alerts


@on_fyers
@pytest.mark.parametrize("ending", ["filled", "canceled"])
def test_an_order_that_ended_unseen_before_midnight_is_settled_from_the_history(desk, ending):
    with desk.open() as gateway:
        gateway.submit(desk.request("a"))
    desk.fill(10 if ending == "filled" else 4)
    if ending == "canceled":
        desk.exchange.end(desk.exchange.orders[0], "canceled")
    desk.clock.sleep(SECONDS_TO_INDIAS_MIDNIGHT + 3600)
    gateway = desk.open()
    desk.settle(gateway)
    assert gateway.order("a").state == ending.upper()
    assert gateway.position(desk.symbol) == desk.held() and gateway.status().open


@on_binance
@pytest.mark.parametrize("orders", [2, 50])
def test_idle_orders_in_one_symbol_take_little_of_the_request_weight(desk, orders):
    gateway = desk.open()
    for number in range(orders):
        gateway.submit(desk.request(f"order {number}", 1))
    desk.wire.calls.clear()
    desk.poll_for(gateway, 60)
    assert sum(call.weight for call in desk.wire.calls) <= 600  # a tenth of the limit
    desk.fill()
    gateway.poll()
    assert gateway.position(desk.symbol) == 1


@on_binance
def test_placements_are_paced_within_the_published_order_count(desk):
    desk.dialect.limit_orders(20, 10)
    gateway = desk.open()
    for number in range(45):
        gateway.submit(desk.request(f"order {number}", 1))
    assert [call.status for call in desk.wire.calls if call.kind == "place"] == [200] * 45


@on_binance
@pytest.mark.parametrize(
    ("rule", "allowed", "fields", "reason"),
    [
        ("quantities", (20, 90), {}, "min_quantity"),
        ("quantities", (1, 9), {}, "max_order_size"),
        ("market_quantities", (1, 9), {"reference_price": 100}, "max_order_size"),
        ("prices", (101, 900), {}, "price_out_of_range"),
        ("prices", (1, 99), {}, "price_out_of_range"),
        ("notionals", (1001, 9000), {}, "min_notional"),
        ("notionals", (1, 999), {}, "max_order_value"),
    ],
)
def test_an_order_that_a_filter_forbids_is_never_sent(desk, rule, allowed, fields, reason):
    desk.dialect.change_instrument(desk.symbol, **{rule: Range(*map(Decimal, allowed))})
    order = desk.open().submit(desk.request("a", 10, **fields))
    assert (desk.wire.count("place"), order.state, order.reason) == (0, State.BLOCKED, reason)


@on_binance
def test_someone_elses_order_without_a_quantity_does_not_close_the_gateway(desk):
    desk.dialect.pending_legs.add(desk.others_order())
    assert desk.open().submit(desk.request("a")).state == State.OPEN


@pytest.mark.parametrize("venue", ["alpaca"])
def test_an_option_cannot_pass_the_notional_limit_at_a_hundred_times_the_size(desk):
    desk.dialect.list_option(OPTION)
    gateway = desk.open(symbols={OPTION}, max_notional=1000)
    order = gateway.submit(desk.request("a", 10, symbol=OPTION, limit_price=50))
    assert (order.state, desk.exchange.orders) == (State.BLOCKED, [])


@pytest.mark.parametrize("venue", ["alpaca"])
def test_one_fill_is_found_without_paging_through_all_of_the_accounts(desk):
    gateway = desk.open()
    gateway.submit(desk.request("a", time_in_force="gtc"))
    for _ in range(1000):
        desk.exchange.trade_by_hand("SPY", "buy", Decimal(1))
    desk.exchange.fill(desk.exchange.orders[0], Decimal(10))
    desk.wire.calls.clear()
    gateway.poll()
    assert [trade.quantity for trade in gateway.order("a").trades] == [10]
    assert len(desk.wire.calls) <= 3


@pytest.mark.parametrize("venue", ["binance-usdm"])
@pytest.mark.parametrize(
    "code", [-1106, -2020, -2023, -2024, -4087, -4088, -4118, -4189, -4192, -4400, -4411, -5024]
)
def test_a_documented_refusal_is_known_at_once(desk, code):
    gateway, began = desk.open(), desk.clock.now()
    desk.wire.stops = lambda operation: (400, {}, b'{"code": %d, "msg": "No."}' % code)
    order = gateway.submit(desk.request("a"))
    assert (order.state, order.message, desk.clock.now()) == ("REJECTED", "No.", began)


@pytest.mark.parametrize("venue", ["binance-usdm"])
@pytest.mark.parametrize(("status", "code"), [(400, -5028), (503, -1008)])
def test_a_placement_that_certainly_failed_is_sent_again(desk, status, code):
    gateway, replies = desk.open(), [(status, {}, b'{"code": %d, "msg": "No."}' % code)]
    desk.wire.stops = lambda operation: operation.kind == "place" and replies and replies.pop()
    assert (gateway.submit(desk.request("a")).state, len(desk.working())) == ("OPEN", 1)
