import pytest
from alpaca.common.exceptions import APIError
from alpaca.trading.client import TradingClient
from alpaca.trading.models import TradeUpdate
from alpaca.trading.requests import (
    GetOrdersRequest,
    LimitOrderRequest,
    MarketOrderRequest,
    StopOrderRequest,
)
from msgspec import json

from orderproof.mockex import KEY, SECRET

TERMS = {"symbol": "AAPL", "qty": 4, "side": "buy", "time_in_force": "day"}
ORDER = LimitOrderRequest(**TERMS, limit_price=10.25, client_order_id="a")


@pytest.fixture
def venue(serve):
    return serve("alpaca")


@pytest.fixture
def client(venue):
    return TradingClient(KEY, SECRET, url_override=venue.url)


def failure_of(call, *arguments):
    with pytest.raises(APIError) as caught:
        call(*arguments)
    return caught.value.status_code, caught.value.code


def test_an_order_is_placed_read_listed_filled_and_canceled(venue, client):
    order = client.submit_order(ORDER)
    assert (order.status, order.client_order_id, order.limit_price) == ("new", "a", "10.25")
    assert client.get_order_by_client_id("a") == order
    assert client.get_orders(GetOrdersRequest(status="open", nested=True)) == [order]
    venue.fill(1)
    assert client.get_order_by_id(order.id).status == "partially_filled"
    client.cancel_order_by_id(order.id)
    [ended] = client.get_orders(GetOrdersRequest(status="closed", symbols=["AAPL"]))
    assert (ended.status, ended.filled_qty, ended.filled_avg_price) == ("canceled", "1", "10.25")
    assert failure_of(client.cancel_order_by_id, order.id)[0] == 422


def test_a_market_order_moves_the_position_and_the_cash(client):
    order = client.submit_order(MarketOrderRequest(**TERMS))
    assert (order.status, client.get_order_by_id(order.id).status) == ("pending_new", "filled")
    [position] = client.get_all_positions()
    assert (position.side, float(position.qty)) == ("long", 4)
    assert client.get_open_position("AAPL") == position
    account = client.get_account()
    assert (float(account.cash), float(account.equity)) == (999_600, 1_000_000)


def test_a_stop_order_rests_and_is_listed_after_an_earlier_time(client):
    first = client.submit_order(ORDER)
    stop = client.submit_order(StopOrderRequest(**TERMS, stop_price=11.5))
    assert (stop.status, stop.stop_price, stop.limit_price) == ("new", "11.5", None)
    assert client.get_orders(GetOrdersRequest(after=first.submitted_at)) == [stop]


def test_the_assets_and_the_clock_fit_the_models(client):
    assert [asset.symbol for asset in client.get_all_assets() if not asset.tradable] == ["DELISTED"]
    assert client.get_asset("BTC/USD").price_increment == 0.01
    assert client.get_clock().is_open


def test_a_push_fits_the_model_of_an_update(venue, client):
    client.submit_order(ORDER)
    venue.fill(1)
    message = json.decode(venue.dialect.push(venue.exchange.orders[0].versions[-1]))
    update = TradeUpdate(**message["data"])
    assert (update.event, update.qty, update.position_qty) == ("partial_fill", 1, 1)


def test_errors_come_with_their_statuses_and_codes(venue, client):
    client.submit_order(ORDER)
    assert failure_of(client.submit_order, ORDER) == (422, 40010001)
    assert failure_of(client.get_order_by_client_id, "b") == (404, 40410000)
    venue.fail_next("refused")
    assert failure_of(client.submit_order, ORDER) == (403, 40310000)


def test_a_wrong_key_is_unauthorized(venue):
    with pytest.raises(APIError, match="unauthorized") as caught:
        TradingClient("other", SECRET, url_override=venue.url).get_account()
    assert caught.value.status_code == 401


def test_a_rate_limit_is_raised_once_the_three_retries_are_spent(venue, client, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    venue.fail_next("rate_limited", times=4)
    assert failure_of(client.submit_order, ORDER) == (429, 42910000)
    assert not venue.exchange.orders
