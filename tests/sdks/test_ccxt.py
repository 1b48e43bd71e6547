import ccxt
import pytest

from orderproof.mockex import KEY, SECRET

SYMBOLS = {"alpaca": "BTC/USD", "binance": "BTC/USDT"}
# What ccxt makes of each venue's errors, which is not always what their names suggest.
DUPLICATE = {"alpaca": ccxt.BadRequest, "binance": ccxt.InvalidOrder}
NOT_FOUND = {"alpaca": ccxt.InvalidOrder, "binance": ccxt.OrderNotFound}
REFUSED = {"alpaca": ccxt.ExchangeNotAvailable, "binance": ccxt.InsufficientFunds}
RATE_LIMITED = {"alpaca": ccxt.RateLimitExceeded, "binance": ccxt.DDoSProtection}


@pytest.fixture(params=SYMBOLS)
def name(request):
    return request.param


@pytest.fixture
def venue(serve, name):
    return serve(name)


@pytest.fixture
def client(venue, name):
    client = getattr(ccxt, name)({"apiKey": KEY, "secret": SECRET})
    client.urls["api"] = venue.redirected(client.urls["api"])
    return client


def place(client):
    return client.create_order(SYMBOLS[client.id], "limit", "buy", 4, 10.25, {"clientOrderId": "a"})


def test_an_order_is_placed_read_listed_filled_and_canceled(venue, client, name):
    symbol, order = SYMBOLS[name], place(client)
    assert (order["status"], order["clientOrderId"], order["price"]) == ("open", "a", 10.25)
    assert [each["id"] for each in client.fetch_open_orders(symbol)] == [order["id"]]
    venue.fill("1.5")
    assert client.fetch_order(order["id"], symbol)["remaining"] == 2.5
    [trade] = client.fetch_my_trades(symbol)
    assert (trade["order"], trade["amount"], trade["price"]) == (order["id"], 1.5, 10.25)
    client.cancel_order(order["id"], symbol)
    [ended] = client.fetch_orders(symbol)
    assert (ended["status"], ended["filled"]) == ("canceled", 1.5)


def test_a_market_order_fills_and_shows_in_the_balance(client, name):
    order = client.create_order(SYMBOLS[name], "market", "buy", 0.00001)
    order = client.fetch_order(order["id"], SYMBOLS[name])
    assert (order["status"], order["filled"], order["average"]) == ("closed", 0.00001, 100)
    assert client.fetch_balance()["total"]["BTC"] == 0.00001


def test_the_markets_have_the_mocks_increments(client, name):
    precision = client.load_markets()[SYMBOLS[name]]["precision"]
    assert (precision["price"], precision["amount"]) == (0.01, 0.00001)


def test_errors_become_the_matching_exceptions(venue, client, name):
    place(client)
    with pytest.raises(DUPLICATE[name], match=r"Duplicate|unique"):
        place(client)
    with pytest.raises(NOT_FOUND[name]):
        client.fetch_order(venue.dialect.order_id(9), SYMBOLS[name])
    venue.fail_next("refused")
    with pytest.raises(REFUSED[name], match="insufficient"):
        place(client)
    venue.fail_next("rate_limited")
    with pytest.raises(RATE_LIMITED[name]):
        place(client)
    assert len(venue.exchange.orders) == 1


@pytest.mark.parametrize("credential", ["apiKey", "secret"])
def test_a_wrong_credential_is_an_authentication_error(client, credential):
    setattr(client, credential, "other")
    with pytest.raises(ccxt.AuthenticationError):
        place(client)


def test_the_guard_sees_the_sdks_connections(client, guard):
    guard.hosts.clear()
    client.load_markets()
    assert guard.hosts == {"127.0.0.1"}
