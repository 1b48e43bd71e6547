"""Prices are given minute by minute."""

from decimal import Decimal

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orderproof.mockex import Answer

BTC = {"symbol": "BTCUSDT"}
MARKET = {"type": "MARKET", "price": None, "timeInForce": None, "newOrderRespType": "RESULT"}
STOP = BTC | {"algoType": "CONDITIONAL", "type": "STOP_MARKET", "side": "SELL", "triggerPrice": 950}


@pytest.fixture
def market(open_market):
    return lambda *prices, **more: open_market("binance-usdm", 1000, *prices, **more)


def post(venue, endpoint, **parameters):
    return venue.call("POST", f"/fapi/v1/{endpoint}", **parameters).body


def position(venue):
    return Decimal(venue.get("/fapi/v2/positionRisk", **BTC)[0]["positionAmt"])


def wallet(venue, field="balance"):
    return Decimal(venue.get("/fapi/v3/balance")[0][field])


def test_a_trade_moves_only_its_fee_and_the_profit_that_it_realizes(market):
    venue = market(1100, 900)
    venue.place(**MARKET)
    assert (position(venue), wallet(venue)) == (2, Decimal("99999.2"))
    assert wallet(venue, "availableBalance") == wallet(venue) - 100
    venue.place(side="SELL", quantity=3, price=1100)
    venue.clock.advance(60)
    assert (position(venue), wallet(venue)) == (-1, Decimal("100198.54"))
    assert [Decimal(e["realizedPnl"]) for e in venue.get("/fapi/v1/userTrades", **BTC)] == [0, 200]


def test_margin_limits_orders_by_the_leverage_and_a_closing_order_needs_none(market):
    venue = market(USDT=1000)
    post(venue, "leverage", **BTC, leverage=2)
    assert venue.place(price=1000, quantity="2.001").body["code"] == -2019
    assert venue.place(**MARKET).body["status"] == "FILLED"
    assert post(venue, "leverage", **BTC, leverage=1)["code"] == -2028
    assert venue.place(side="SELL", price=1100).status == 200
    assert venue.place(side="SELL", price=1100).body["code"] == -2019


def test_a_reduce_only_order_never_opens_or_turns_a_position(market):
    venue = market(1100)
    assert venue.place(**MARKET, reduceOnly="true").body["code"] == -2022
    venue.place(**MARKET)
    for price in 1050, 1060:
        venue.place(side="SELL", quantity=5, price=price, reduceOnly="true")
    venue.place(**MARKET, side="SELL", quantity=1)
    venue.clock.advance(60)
    assert position(venue) == 0
    assert [(e.status, e.filled) for e in venue.exchange.orders[1:3]] == [
        ("filled", 1),
        ("expired", 0),
    ]


def test_a_stop_is_listed_apart_and_becomes_an_ordinary_order_when_it_triggers(market):
    venue = market(900)
    assert venue.place(type="STOP_MARKET").body["code"] == -4120
    stop = {"algoId": post(venue, "algoOrder", **STOP, quantity=1, clientAlgoId="a")["algoId"]}
    venue.call("DELETE", "/fapi/v1/allOpenOrders", **BTC)
    assert venue.call("GET", "/fapi/v1/order", **BTC, origClientOrderId="a").body["code"] == -2013
    assert (venue.get("/fapi/v1/openOrders"), len(venue.get("/fapi/v1/openAlgoOrders"))) == ([], 1)
    venue.clock.advance(60)
    finished = venue.get("/fapi/v1/algoOrder", **stop)
    made = venue.get("/fapi/v1/order", **BTC, orderId=finished["actualOrderId"])
    assert (finished["algoStatus"], made["status"], made["type"]) == (
        "FINISHED",
        "FILLED",
        "MARKET",
    )
    assert venue.call("DELETE", "/fapi/v1/algoOrder", **stop).body["code"] == -2011


@pytest.mark.parametrize(
    ("terms", "sold", "left"),
    [
        ({"closePosition": "true"}, 0, 0),
        ({"quantity": 4, "reduceOnly": "true"}, 3, 0),
        ({"quantity": 4, "reduceOnly": "true"}, 4, 0),
        ({"quantity": 4}, 4, -4),
    ],
)
def test_only_a_plain_stop_sells_more_than_is_left(market, terms, sold, left):
    venue = market(900)
    venue.place(**MARKET)
    post(venue, "algoOrder", **STOP, **terms)
    venue.place(**MARKET)
    venue.place(**MARKET, side="SELL", quantity=sold)
    venue.clock.advance(60)
    assert (position(venue), list(venue.exchange.working)) == (left, [])


def test_a_stop_that_is_tied_to_its_position_expires_with_it(market):
    venue = market()
    venue.place(**MARKET)
    post(venue, "algoOrder", **STOP, closePosition="true", timeInForce="GTE_GTC")
    venue.place(**MARKET, side="SELL")
    assert venue.get("/fapi/v1/allAlgoOrders", **BTC)[0]["algoStatus"] == "EXPIRED"


@pytest.mark.parametrize(
    ("quantity", "price", "outcome"),
    [(3, 910, "PARTIALLY_FILLED"), (2, 900, -5027), (1, 900, "CANCELED"), (2, 1001, "CANCELED")],
)
def test_an_amendment_keeps_the_id_or_cancels(market, quantity, price, outcome):
    venue = market()
    venue.place(price=900, timeInForce="GTX")
    venue.fill(1)
    changes = {"side": "BUY", "quantity": quantity, "price": price}
    body = venue.call("PUT", "/fapi/v1/order", **BTC, orderId=1, **changes).body
    assert (body.get("status", body.get("code")), len(venue.exchange.orders)) == (outcome, 1)


@pytest.mark.parametrize(("in_force", "price", "code"), [("FOK", 900, -5021), ("GTX", 1001, -5022)])
def test_a_failed_condition_is_an_error_and_makes_no_order(market, in_force, price, code):
    venue = market()
    assert venue.place(timeInForce=in_force, price=price).body["code"] == code
    assert not venue.exchange.orders


def test_an_order_with_a_date_expires_then(market):
    venue = market()
    venue.place(timeInForce="GTD", goodTillDate=int(venue.clock.now() + 700) * 1000)
    for seconds, status in (699, "open"), (1, "expired"):
        venue.clock.advance(seconds)
        assert venue.exchange.orders[0].status == status


def test_the_dead_mans_switch_fires_unless_it_is_renewed_and_spares_stops(market):
    venue = market()
    venue.place()
    post(venue, "algoOrder", **STOP, quantity=1)
    for seconds, working in (9, 2), (9, 2), (10, 1):
        post(venue, "countdownCancelAll", **BTC, countdownTime=10_000)
        venue.clock.advance(seconds)
        assert len(venue.exchange.working) == working


def test_a_long_pays_funding_every_eight_hours_among_its_other_income(market):
    venue = market()
    venue.place(**MARKET)
    venue.clock.advance(12 * 3600)
    rows = [(each["incomeType"], Decimal(each["income"])) for each in venue.get("/fapi/v1/income")]
    assert rows == [("COMMISSION", Decimal("-0.8")), *[("FUNDING_FEE", Decimal("-0.2"))] * 2]
    assert wallet(venue) == 100_000 + sum(amount for _, amount in rows)


@pytest.mark.parametrize(
    ("kind", "safe", "fatal", "left"), [("ISOLATED", 954, 953, "399.2"), ("CROSSED", 754, 700, "0")]
)
def test_a_liquidation_takes_the_margin_behind_the_position_and_no_more(
    market, kind, safe, fatal, left
):
    venue = market(safe, fatal, USDT=500)
    post(venue, "marginType", **BTC, marginType=kind)
    venue.place(**MARKET)
    venue.place(side="SELL", price=1100)
    assert safe - 1 < Decimal(venue.get("/fapi/v3/positionRisk")[0]["liquidationPrice"]) < safe
    for amount in 2, 0:
        venue.clock.advance(60)
        assert position(venue) == amount
    assert (wallet(venue), list(venue.exchange.working)) == (Decimal(left), [])


@pytest.mark.parametrize(("has_a_stop", "is_liquidated"), [(False, True), (True, False)])
def test_a_late_timer_still_meets_each_price_in_its_turn(market, has_a_stop, is_liquidated):
    venue = market(960, 940, 1000, USDT=500)
    post(venue, "marginType", **BTC, marginType="ISOLATED")
    venue.place(**MARKET)
    if has_a_stop:
        post(venue, "algoOrder", **STOP | {"triggerPrice": 970}, closePosition="true")
    venue.clock.time += 240
    venue.clock.advance(0)
    assert position(venue) == 0
    assert bool(venue.get("/fapi/v1/income", incomeType="INSURANCE_CLEAR")) == is_liquidated


def test_settings_that_are_unchanged_or_in_use_are_errors(market):
    venue = market()
    for codes in [-4046, -4059], [-4047, -4067]:
        is_new = codes[0] == -4047
        margin = post(venue, "marginType", **BTC, marginType="ISOLATED" if is_new else "CROSSED")
        assert [
            margin["code"],
            post(venue, "positionSide/dual", dualSidePosition=is_new)["code"],
        ] == codes
        venue.place()


def test_only_its_text_tells_a_503_that_may_have_acted(open_venue):
    texts = []
    for quirks, verdict in (
        ((), "status_unknown"),
        ((), "unavailable"),
        (["plain_503"], "unavailable"),
    ):
        venue = open_venue("binance-usdm", *quirks)
        reply = venue.word(venue.request("POST", "/fapi/v1/order"), Answer(verdict))
        texts.append((reply.status, reply.body["msg"].split()[0]))
    assert texts == [(503, "Unknown"), (503, "Server"), (503, "Service")]


def test_a_triggered_stop_is_told_on_both_faces_and_its_fill_twice(market):
    venue = market(900)
    socket = venue.listen()
    post(venue, "algoOrder", **STOP, quantity=1)
    venue.clock.advance(61)
    assert [(each["e"], each.get("o", {}).get("X")) for each in socket.take()] == [
        ("ALGO_UPDATE", "NEW"),
        ("ALGO_UPDATE", "TRIGGERED"),
        ("ORDER_TRADE_UPDATE", "NEW"),
        ("TRADE_LITE", None),
        ("ACCOUNT_UPDATE", None),
        ("ORDER_TRADE_UPDATE", "FILLED"),
        ("ALGO_UPDATE", "FINISHED"),
    ]


def test_a_listen_key_lasts_an_hour_from_its_renewal(market):
    venue = market()
    socket = venue.listen()
    venue.clock.advance(3000)
    key = venue.call("PUT", "/fapi/v1/listenKey").body["listenKey"]
    venue.clock.advance(3599)
    assert socket.take() == []
    venue.clock.advance(1)
    venue.place()
    venue.clock.advance(1)
    assert ([each["e"] for each in socket.take()], socket.is_open) == (["listenKeyExpired"], True)
    assert venue.call("PUT", "/fapi/v1/listenKey").body["code"] == -1125
    assert not venue.connect(f"/private/ws/{key}").is_open


@pytest.mark.parametrize(
    ("route", "events"),
    [("/public", ["depthUpdate"]), ("/market", ["aggTrade"]), ("", ["depthUpdate"])],
)
def test_a_stream_is_silent_on_the_wrong_path(market, route, events):
    venue = market()
    socket = venue.connect(f"{route}/stream?streams=btcusdt@depth/btcusdt@aggTrade")
    venue.clock.advance(5)
    assert [each["data"]["e"] for each in socket.take()] == events


ORDERS = st.fixed_dictionaries(
    {
        "side": st.sampled_from(["BUY", "SELL"]),
        "quantity": st.sampled_from(["0.007", "1", "3.333", "15"]),
        "price": st.sampled_from([900, 1000, 1100]),
        "reduceOnly": st.booleans(),
    }
)


@seed(1)
@settings(max_examples=40, deadline=None, database=None)
@given(st.lists(st.tuples(ORDERS, st.integers(900, 1100)), min_size=3, max_size=8), st.booleans())
def test_once_flat_the_wallet_has_moved_by_the_trades_and_transfers(
    open_market, steps, is_isolated
):
    venue = open_market(
        "binance-usdm", 1000, *(price for _, price in steps), whole=False, USDT=1000
    )
    exchange = venue.exchange
    exchange.funds.settings["BTCUSDT"].is_isolated = is_isolated
    for order, _ in steps:
        venue.place(**order)
        venue.clock.advance(60)
    venue.call("DELETE", "/fapi/v1/allOpenOrders", **BTC)
    held = position(venue)
    venue.place(**MARKET, side="SELL" if held > 0 else "BUY", quantity=abs(held), reduceOnly=True)
    flows = [
        e.value * (1 if e.report.terms.side == "sell" else -1) - e.fee for e in exchange.trades
    ]
    moved = sum(flows) + sum(each.amount for each in exchange.account.transfers)
    assert (position(venue), wallet(venue)) == (0, 1000 + moved)
    assert sum(Decimal(each["income"]) for each in venue.get("/fapi/v1/income")) == moved
