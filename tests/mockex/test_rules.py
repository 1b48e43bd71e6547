"""The rules and refusals that a test can switch on."""

import csv
from decimal import Decimal

import pytest

from orderproof.mockex import Range

MARKET = {"type": "MARKET", "price": None, "timeInForce": None}


def between(least, most):
    return Range(Decimal(least), Decimal(most))


@pytest.mark.parametrize(
    ("rule", "name", "field", "kept", "broken"),
    [
        (
            {"quantities": between(1, 5)},
            "LOT_SIZE",
            ("maxQty", 5),
            {"quantity": 5},
            {"quantity": 6},
        ),
        (
            {"prices": between(50, 200)},
            "PRICE_FILTER",
            ("minPrice", 50),
            {"price": 50},
            {"price": 49},
        ),
        ({"notionals": between(200, 900)}, "NOTIONAL", ("minNotional", 200), {}, {"price": 99}),
        (
            {"band": between("0.5", 2)},
            "PERCENT_PRICE_BY_SIDE",
            ("bidMultiplierUp", 2),
            {"price": 200},
            {"price": 201},
        ),
        ({"market_quantities": between(0, 1)}, "MARKET_LOT_SIZE", ("maxQty", 1), {}, MARKET),
    ],
)
def test_binance_publishes_a_filter_and_enforces_it(open_venue, rule, name, field, kept, broken):
    venue = open_venue("binance")
    assert venue.place(**broken).status == 200
    venue.dialect.change_instrument("BTCUSDT", **rule)
    [symbol] = venue.call("GET", "/api/v3/exchangeInfo", symbol="BTCUSDT").body["symbols"]
    [published] = (row for row in symbol["filters"] if row["filterType"] == name)
    assert Decimal(published[field[0]]) == field[1]
    assert venue.place(**kept).status == 200
    assert venue.place(**broken).body == {"code": -1013, "msg": f"Filter failure: {name}"}


def test_binances_average_price_is_the_mark(open_venue):
    venue = open_venue("binance")
    venue.dialect.change_instrument("BTCUSDT", mark=Decimal(7))
    request = venue.request("GET", "/api/v3/ping")._replace(
        target="/api/v3/avgPrice?symbol=BTCUSDT"
    )
    assert Decimal(venue.send(request).body["price"]) == 7


def test_binances_order_count_holds_back_placements_and_no_cancel(open_venue):
    venue = open_venue("binance")
    venue.dialect.limit_orders(1, 10)
    row = {"rateLimitType": "ORDERS", "interval": "SECOND", "intervalNum": 10, "limit": 1}
    assert row in venue.call("GET", "/api/v3/exchangeInfo").body["rateLimits"]
    venue.place()
    venue.clock.advance(2)
    refused = venue.place()
    assert (refused.status, refused.body["code"], refused.headers["retry-after"]) == (
        429,
        -1015,
        "8",
    )
    assert venue.call("DELETE", "/api/v3/order", symbol="BTCUSDT", orderId=1).status == 200
    venue.clock.advance(8)
    assert venue.place().status == 200


def test_binances_firewall_answers_in_html_for_a_time(open_venue):
    venue = open_venue("binance")
    dialect = venue.dialect
    dialect.firewall_until = venue.clock.now() + 300
    ping = dialect.parse(venue.request("GET", "/api/v3/ping"))
    status, headers, body = dialect.render(ping, dialect.answer(ping))
    assert (status, "retry-after" in headers, body[:6]) == (403, False, b"<html>")
    venue.clock.advance(300)
    assert venue.place().status == 200


def test_binance_lists_a_pending_leg_without_its_quantity(open_venue):
    venue = open_venue("binance")
    venue.place()
    venue.place()
    venue.dialect.pending_legs.add(venue.exchange.orders[0])
    rows = venue.call("GET", "/api/v3/openOrders").body
    assert [("origQty" in row, row["status"]) for row in rows] == [
        (False, "PENDING_NEW"),
        (True, "NEW"),
    ]


@pytest.mark.parametrize(
    ("refusal", "status", "code"),
    [
        ("credentials", 401, 40110000),
        ("malformed", 400, 40010000),
        ("forbidden", 403, None),
        ("day_trading", 403, 40310100),
    ],
)
def test_alpaca_has_other_refusals(open_venue, refusal, status, code):
    venue = open_venue("alpaca")
    venue.dialect.refusal = refusal
    reply = venue.place()
    assert (reply.status, reply.body.get("code"), venue.exchange.orders) == (status, code, [])


def test_alpaca_can_take_a_pairs_old_spelling_and_show_the_new(open_venue):
    venue = open_venue("alpaca")
    assert venue.place(symbol="BTCUSD").status == 422
    venue.dialect.takes_aliases = True
    assert venue.place(symbol="BTCUSD").body["symbol"] == "BTC/USD"


def test_alpaca_lists_an_option_in_its_own_class_for_day_orders(open_venue):
    venue, option = open_venue("alpaca"), "AAPL270115C00200000"
    venue.dialect.list_option(option)
    assert venue.call("GET", f"/v2/assets/{option}").body["class"] == "us_option"
    assert venue.place(symbol=option, time_in_force="day").status == 200
    assert venue.place(symbol=option, time_in_force="gtc").status == 422


def test_fyers_has_a_tick_for_each_symbol_in_both_symbol_masters(open_venue):
    venue = open_venue("fyers")
    venue.dialect.change_instrument("NSE:SBIN-EQ", tick=Decimal("0.01"))
    dialect = venue.dialect
    download = dialect.parse(venue.request("GET", "/sym_details/NSE_CM.csv"))
    lines = dialect.render(download, dialect.answer(download))[2].decode().splitlines()
    rows = {row[9]: (row[3], row[4]) for row in csv.reader(lines)}
    assert (rows["NSE:SBIN-EQ"], rows["NSE:TCS-EQ"]) == (("1", "0.01"), ("1", "0.05"))
    master = venue.call("GET", "/sym_details/NSE_CM_sym_master.json").body
    assert master["NSE:SBIN-EQ"]["tickSize"] == Decimal("0.01")
    assert venue.place(limitPrice=7.94).status == 200
    assert venue.place(limitPrice=7.94, symbol="NSE:TCS-EQ").body["code"] == -50


@pytest.mark.parametrize(("side", "limit"), [(1, "101.20"), (-1, "98.80")])
def test_a_protected_market_order_rests_as_a_limit_on_the_tick(open_venue, side, limit):
    venue = open_venue("fyers")
    venue.exchange.market_protection = Decimal("0.0123")
    venue.place(type=2, limitPrice=0, side=side)
    [row] = venue.call("GET", "/api/v3/orders").body["orderBook"]
    assert (row["status"], row["type"], row["limitPrice"]) == (6, 1, Decimal(limit))


def test_fyers_refuses_orders_and_cancels_from_a_wrong_address_and_serves_reads(open_venue):
    venue = open_venue("fyers")
    order_id = venue.place().body["id"]
    venue.dialect.address_is_registered = False
    for reply in venue.place(), venue.call("DELETE", "/api/v3/orders/sync", {"id": order_id}):
        assert (reply.body["code"], reply.body["message"]) == (-50, "Order placement restricted")
    assert [row["status"] for row in venue.call("GET", "/api/v3/orders").body["orderBook"]] == [6]
