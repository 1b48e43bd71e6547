import pytest
from fyers_apiv3 import fyersModel

from orderproof.mockex import KEY, SECRET

ORDER = {
    "symbol": "NSE:SBIN-EQ",
    "qty": 4,
    "type": 1,
    "side": 1,
    "productType": "CNC",
    "limitPrice": 10.05,
    "stopPrice": 0,
    "disclosedQty": 0,
    "validity": "DAY",
    "offlineOrder": False,
    "orderTag": "a",
}


@pytest.fixture
def venue(serve):
    return serve("fyers")


@pytest.fixture
def connect(venue, monkeypatch, tmp_path):
    monkeypatch.setattr(fyersModel.Config, "API", f"{venue.url}/api/v3")
    monkeypatch.setattr(fyersModel.Config, "DATA_API", f"{venue.url}/data")
    return lambda token: fyersModel.FyersModel(client_id=KEY, token=token, log_path=str(tmp_path))


@pytest.fixture
def client(connect):
    return connect(SECRET)


def test_an_order_is_placed_read_listed_filled_and_canceled(venue, client):
    placed = client.place_order(ORDER)
    assert (placed["s"], placed["code"]) == ("ok", 1101)
    by_id = {"id": placed["id"]}
    [order] = client.orderbook()["orderBook"]
    assert (order["status"], order["orderTag"], order["limitPrice"]) == (6, "1:a", 10.05)
    assert client.orderbook({"order_tag": "1:a"})["orderBook"] == [order]
    venue.fill(1)
    assert client.orderbook(by_id)["orderBook"][0]["filledQty"] == 1
    [trade] = client.tradebook()["tradeBook"]
    assert (trade["orderNumber"], trade["tradedQty"]) == (placed["id"], 1)
    assert client.cancel_order(by_id)["code"] == 1103
    assert client.get_orders(by_id)["orderBook"][0]["status"] == 1


def test_a_market_order_moves_the_position_and_the_funds(client):
    client.place_order(ORDER | {"type": 2, "limitPrice": 0})
    assert client.positions()["netPositions"][0]["netQty"] == 4
    assert client.funds()["fund_limit"][-1]["equityAmount"] == 999_600
    assert client.holdings()["holdings"] == []
    assert client.get_profile()["s"] == "ok"


def test_a_repeated_tag_is_no_error_and_makes_a_second_order(client):
    assert client.place_order(ORDER)["id"] != client.place_order(ORDER)["id"]


def test_errors_come_back_as_their_codes(venue, client, connect):
    assert client.cancel_order({"id": "9"})["code"] == -51
    assert client.place_order(ORDER | {"symbol": "NSE:NOPE-EQ"})["code"] == -300
    assert connect("other").place_order(ORDER)["code"] == -16
    for verdict, code in ("rate_limited", -429), ("status_unknown", 201), ("refused", -99):
        venue.fail_next(verdict)
        reply = client.place_order(ORDER)
        assert (reply["s"], reply["code"]) == ("error", code)
        assert reply["message"] != "Bad request"  # which marks an error that the SDK made up
    assert not venue.exchange.orders
