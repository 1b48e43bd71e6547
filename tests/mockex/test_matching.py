"""Each kind of order in a market. Prices are given minute by minute."""

from decimal import Decimal

import pytest

BTC = {"symbol": "BTCUSDT"}
NO_LIMIT = {"price": None, "timeInForce": None}
EXITS = {"take_profit": {"limit_price": 1050}, "stop_loss": {"stop_price": 950}}
OCO = BTC | {"side": "SELL", "quantity": 1, "aboveType": "LIMIT_MAKER", "abovePrice": 1050}
OCO |= {"belowType": "STOP_LOSS", "belowStopPrice": 950}


def statuses(venue, after_minutes=0):
    venue.clock.advance(60 * after_minutes)
    return " ".join(order.status for order in venue.exchange.orders)


def balance(venue, asset):
    [row] = [each for each in venue.get("/api/v3/account")["balances"] if each["asset"] == asset]
    return Decimal(row["free"]), Decimal(row["locked"])


def test_a_limit_locks_its_cash_and_fills_at_its_own_price_less_a_fee_in_the_coin(open_market):
    venue = open_market("binance", 1000, 981, 900)
    venue.place(price=980)
    assert (statuses(venue, 1), balance(venue, "USDT")) == ("open", (98_040, 1960))
    assert (statuses(venue, 1), balance(venue, "USDT")) == ("filled", (98_040, 0))
    assert balance(venue, "BTC") == (Decimal("1.998"), 0)
    assert venue.get("/api/v3/myTrades", **BTC)[0]["isMaker"]


def test_fills_come_in_uneven_parts(open_market):
    venue = open_market("binance", 1000, 900, whole=False)
    for _ in range(30):
        venue.place(price=980)
    assert statuses(venue, 3).split() == ["filled"] * 30
    assert len({trade.quantity for trade in venue.exchange.trades}) > 3


def test_a_market_order_walks_the_book_and_ends_when_that_runs_out(open_market):
    venue = open_market("binance", 1000, USDT=10**7)
    asks = venue.get("/api/v3/depth", **BTC)["asks"]
    order = venue.place(type="MARKET", quantity=5000, **NO_LIMIT).body
    assert order["status"] == "EXPIRED"
    assert [[each["price"], each["qty"]] for each in order["fills"]] == asks


def test_an_order_by_amount_can_spend_all_the_cash_and_no_more(open_market):
    venue = open_market("binance", 1000)
    order = venue.place(type="MARKET", quantity=None, quoteOrderQty=100_000, **NO_LIMIT).body
    assert order["status"] == "FILLED"
    assert 0 <= balance(venue, "USDT")[0] < Decimal("0.02")


@pytest.mark.parametrize(("time_in_force", "keeps_a_part"), [("IOC", True), ("FOK", False)])
def test_an_order_that_may_not_rest_expires(open_market, time_in_force, keeps_a_part):
    venue = open_market("binance", 1000)
    offered = Decimal(venue.get("/api/v3/ticker/bookTicker", **BTC)["askQty"])
    order = venue.place(price=1000, quantity=offered + 1, timeInForce=time_in_force).body
    assert (order["status"], Decimal(order["executedQty"])) == ("EXPIRED", offered * keeps_a_part)


@pytest.mark.parametrize(
    ("terms", "prices", "price"),
    [
        ({"type": "STOP_LOSS", "stopPrice": 950}, (951, 900), 900),
        ({"type": "TAKE_PROFIT", "stopPrice": 1050}, (900, 1100), 1100),
        ({"type": "STOP_LOSS", "trailingDelta": 500}, (1200, 1141, 1140), 1140),
        (
            {"type": "TAKE_PROFIT", "stopPrice": 1100, "trailingDelta": 100},
            (900, 1200, 1150),
            1150,
        ),
        (
            {"type": "STOP_LOSS_LIMIT", "stopPrice": 950, "price": 940, "timeInForce": "GTC"},
            (900, 939, 990),
            940,
        ),
    ],
)
def test_a_stop_waits_for_the_last_of_these_prices(open_market, terms, prices, price):
    venue = open_market("binance", 1000, *prices, BTC=1)
    venue.place(**NO_LIMIT | terms, side="SELL", quantity=1)
    assert (statuses(venue, len(prices) - 1), balance(venue, "BTC")) == ("open", (0, 1))
    assert statuses(venue, 1) == "filled"
    assert price - 1 < venue.exchange.trades[0].report.fill_price <= price


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"type": "LIMIT_MAKER", "price": 1000, "timeInForce": None}, "immediately match"),
        ({"type": "STOP_LOSS", "stopPrice": 999} | NO_LIMIT, "trigger immediately"),
        ({"price": 900, "quantity": 112}, "insufficient balance"),
        ({"price": 1100, "side": "SELL"}, "insufficient balance"),
        ({"price": 900, "quantity": "0.005"}, "NOTIONAL"),
        ({"price": 199}, "PERCENT_PRICE_BY_SIDE"),
        ({"type": "STOP_LOSS", "trailingDelta": 2001} | NO_LIMIT, "TRAILING_DELTA"),
    ],
)
def test_binance_refuses_in_its_own_words(open_market, terms, message):
    venue = open_market("binance", 1000)
    assert message in venue.place(**terms).body["msg"]
    assert not venue.exchange.orders


def test_binance_limits_stops_and_orders_in_number_and_in_pace(open_market):
    venue = open_market("binance", 1000)
    stop = {"type": "STOP_LOSS", "stopPrice": 1100, "quantity": "0.1"} | NO_LIMIT
    assert "MAX_NUM_ALGO_ORDERS" in [venue.place(**stop) for _ in range(6)][-1].body["msg"]
    last = [venue.place(price=200) for _ in range(96)][-1]
    assert (last.status, last.body["code"], last.headers["retry-after"]) == (429, -1015, "10")
    venue.clock.advance(10)
    assert all(venue.place(price=200).status == 200 for _ in range(100))
    venue.clock.advance(10)
    assert "MAX_NUM_ORDERS" in venue.place(price=200).body["msg"]


@pytest.mark.parametrize(
    ("name", "path", "calls", "seconds"),
    [
        ("binance", "/api/v3/account", 300, 60),
        ("alpaca", "/v2/clock", 200, 60),
        ("fyers", "/api/v3/profile", 10, 1),
    ],
)
def test_the_published_rate_is_enforced_until_its_window_ends(
    open_market, name, path, calls, seconds
):
    venue = open_market(name, 1000)
    assert [venue.call("GET", path).status for _ in range(calls + 1)] == [200] * calls + [429]
    venue.clock.advance(seconds)
    assert venue.call("GET", path).status == 200


@pytest.mark.parametrize(("price", "ended"), [(900, "filled expired"), (1100, "expired filled")])
def test_the_two_exits_of_an_oco_lock_once_and_one_ends_the_other(open_market, price, ended):
    venue = open_market("binance", 1000, price, BTC=1)
    venue.call("POST", "/api/v3/orderList/oco", **OCO)
    assert balance(venue, "BTC") == (0, 1)
    assert (statuses(venue, 1), balance(venue, "BTC")) == (ended, (0, 0))
    assert venue.get("/api/v3/orderList", orderListId=1)["listOrderStatus"] == "ALL_DONE"


def test_an_exit_that_fills_in_part_outlives_its_twin(open_market):
    venue = open_market("binance", 1000, BTC=1)
    venue.call("POST", "/api/v3/orderList/oco", **OCO)
    venue.fill("0.5")
    assert statuses(venue) == "expired open"


def test_canceling_one_exit_cancels_both(open_market):
    venue = open_market("binance", 1000, BTC=1)
    venue.call("POST", "/api/v3/orderList/oco", **OCO)
    venue.call("DELETE", "/api/v3/order", **BTC, orderId=2)
    assert (statuses(venue), balance(venue, "BTC")) == ("canceled canceled", (1, 0))


@pytest.mark.parametrize(("quantity", "then"), [("0.999", "filled"), ("1", "rejected")])
def test_an_exit_starts_when_its_entry_fills_if_the_fee_left_enough(open_market, quantity, then):
    venue = open_market("binance", 1000, 1100, 900, 1100)
    legs = {"workingType": "LIMIT_MAKER", "workingSide": "BUY", "workingPrice": 950}
    legs |= {"pendingType": "LIMIT_MAKER", "pendingSide": "SELL", "pendingPrice": 1050}
    venue.call(
        "POST", "/api/v3/orderList/oto", **BTC, **legs, workingQuantity=1, pendingQuantity=quantity
    )
    assert (statuses(venue, 1), statuses(venue, 2)) == ("open open", f"filled {then}")


@pytest.mark.parametrize(
    ("mode", "minutes", "price", "status", "results", "then"),
    [
        ("STOP_ON_FAILURE", 0, 800, 200, ["SUCCESS", "SUCCESS"], "canceled open"),
        ("STOP_ON_FAILURE", 0, 1001, 409, ["SUCCESS", "FAILURE"], "canceled"),
        ("STOP_ON_FAILURE", 1, 800, 400, ["FAILURE", "NOT_ATTEMPTED"], "filled"),
        ("ALLOW_FAILURE", 1, 800, 409, ["FAILURE", "SUCCESS"], "filled open"),
    ],
)
def test_a_cancel_replace_can_half_succeed(
    open_market, mode, minutes, price, status, results, then
):
    venue = open_market("binance", 1000, 900)
    venue.place(price=950)
    venue.clock.advance(60 * minutes)
    new = BTC | {"side": "BUY", "type": "LIMIT_MAKER", "quantity": 1, "price": price}
    reply = venue.call(
        "POST", "/api/v3/order/cancelReplace", **new, cancelOrderId=1, cancelReplaceMode=mode
    )
    body = reply.body.get("data", reply.body)
    assert (reply.status, [body["cancelResult"], body["newOrderResult"]]) == (status, results)
    assert statuses(venue) == then


def test_an_amendment_only_lowers_the_quantity_and_frees_the_cash(open_market):
    venue, path = open_market("binance", 1000), "/api/v3/order/amend/keepPriority"
    venue.place(price=900)
    assert venue.call("PUT", path, **BTC, orderId=1, newQty=3).body["code"] == -2038
    amended = venue.call("PUT", path, **BTC, orderId=1, newQty=1, newClientOrderId="b").body
    assert amended["amendedOrder"]["clientOrderId"] == "b"
    assert balance(venue, "USDT")[1] == 900


def test_cancel_all_keeps_to_its_symbol(open_market):
    venue = open_market("binance", 1000, BTC=1)
    venue.place(price=900, symbol="ETHUSDT")
    venue.place(price=900)
    venue.call("POST", "/api/v3/orderList/oco", **OCO)
    assert len(venue.call("DELETE", "/api/v3/openOrders", **BTC).body) == 2
    assert statuses(venue) == "open canceled canceled canceled"
    assert venue.call("DELETE", "/api/v3/openOrders", **BTC).body["code"] == -2011


@pytest.mark.parametrize(
    ("price", "exits", "profit"), [(1100, "filled canceled", 120), (900, "canceled filled", -180)]
)
def test_a_brackets_exits_wait_for_the_entry_and_one_cancels_the_other(
    open_market, price, exits, profit
):
    venue = open_market("alpaca", 1000, 1100, 980, price)
    venue.place(limit_price=990, order_class="bracket", **EXITS)
    assert (statuses(venue, 1), statuses(venue, 2)) == ("open open open", f"filled {exits}")
    assert Decimal(venue.get("/v2/account")["cash"]) == 100_000 + profit


def test_a_part_of_the_profit_taken_shrinks_the_stop(open_market):
    venue = open_market("alpaca", 1000, AAPL=2)
    venue.place(side="sell", order_class="oco", **EXITS)
    venue.fill(1, index=0)
    assert venue.exchange.orders[1].terms.quantity == 1


def test_both_exits_can_fill_while_a_cancel_is_slow(open_market):
    venue = open_market("alpaca", 1000, 1100, 900, AAPL=2)
    venue.exchange.cancel_seconds = 90
    venue.place(side="sell", order_class="oco", **EXITS)
    assert statuses(venue, 2) == "filled filled"
    assert venue.get("/v2/positions/AAPL")["qty"] == "-2"


@pytest.mark.parametrize(("seconds", "then"), [(0, "canceled open"), (59, "filled rejected")])
def test_a_replacement_that_alpaca_took_fails_if_the_old_order_fills(open_market, seconds, then):
    venue = open_market("alpaca", 1000, 900, quirks=["slow_cancel"])
    old = venue.place(limit_price=950).body
    venue.clock.advance(seconds)
    assert venue.call("PATCH", f"/v2/orders/{old['id']}", {"limit_price": 800}).status == 200
    assert venue.call("DELETE", f"/v2/orders/{old['id']}").status == 422
    assert statuses(venue, 2) == then


def test_alpacas_buy_stop_does_not_chase_a_gap(open_market):
    venue = open_market("alpaca", 1000, 1200, 1120)
    venue.place(type="stop", limit_price=None, stop_price=1100)
    assert (statuses(venue, 1), statuses(venue, 1)) == ("open", "filled")


def test_a_short_needs_its_value_in_cash_and_can_be_closed_with_none_left(open_market):
    venue = open_market("alpaca", 1000, 1010, USD=2000)
    sale = {"side": "sell", "type": "market", "limit_price": None}
    assert [venue.place(**sale).status for _ in range(2)] == [200, 403]
    venue.clock.advance(60)
    closing = venue.call("DELETE", "/v2/positions/AAPL").body
    assert venue.get(f"/v2/orders/{closing['id']}")["status"] == "filled"
    assert 1979 < Decimal(venue.get("/v2/account")["cash"]) < 1980


def test_fyers_sells_for_delivery_only_what_is_held(open_market):
    venue = open_market("fyers", 1000)
    sale = {"side": -1, "type": 2, "limitPrice": 0}
    assert venue.place(**sale).body["s"] == "error"
    assert venue.place(**sale, productType="INTRADAY").body["s"] == "ok"


def test_fyers_turns_a_position_round_with_one_order(open_market):
    venue, market = (
        open_market("fyers", 1000),
        {"type": 2, "limitPrice": 0, "productType": "INTRADAY"},
    )
    venue.place(**market)
    venue.place(**market, side=-1, qty=4)
    assert venue.get("/api/v3/positions")["netPositions"][0]["netQty"] == -2


def test_fyers_takes_a_stop_and_a_target_for_one_position(open_market):
    venue, intraday = open_market("fyers", 1000), {"productType": "INTRADAY"}
    venue.place(**intraday, type=2, limitPrice=0)
    venue.place(**intraday, side=-1, limitPrice=1100)
    venue.place(**intraday, side=-1, type=3, limitPrice=0, stopPrice=900)
    assert statuses(venue) == "filled open open"
