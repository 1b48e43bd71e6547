import asyncio

import ccxt
import ccxt.pro
import pytest
from pytest import approx

from orderproof.mockex import KEY, SECRET

SYMBOLS = {"alpaca": "BTC/USD", "binance": "BTC/USDT"}
MAKER_FEE = {"alpaca": 0.0015, "binance": 0.001}


@pytest.fixture(params=SYMBOLS)
def name(request):
    return request.param


@pytest.fixture
def venue(serve, name):
    return serve(name, dips=True)


def connect(library, venue, name):
    client = getattr(library, name)({"apiKey": KEY, "secret": SECRET, "enableRateLimit": False})
    client.urls["api"] = venue.redirected(client.urls["api"])
    return client


@pytest.fixture
def client(venue, name):
    return connect(ccxt, venue, name)


def test_ticker_book_trades_and_candles_show_one_price(client, name):
    symbol = SYMBOLS[name]
    ticker, book = client.fetch_ticker(symbol), client.fetch_order_book(symbol)
    assert (ticker["bid"], ticker["ask"]) == (book["bids"][0][0], book["asks"][0][0])
    assert ticker["last"] == client.fetch_tickers([symbol])[symbol]["last"] == 1000
    assert client.fetch_trades(symbol, client.milliseconds() - 60_000)[-1]["price"] == 1000
    since = client.milliseconds() - 300 * 3_600_000
    assert len(client.fetch_ohlcv(symbol, "1h", since, 250)) == 250


def test_each_kind_of_order_is_taken_and_all_are_canceled(client, name):
    symbol = SYMBOLS[name]
    bought = client.create_market_buy_order_with_cost(symbol, 3000)
    bought = client.fetch_order(bought["id"], symbol)
    assert (bought["status"], bought["cost"]) == ("closed", approx(3000, abs=0.02))
    missed = client.create_order(symbol, "limit", "buy", 1, 900, {"timeInForce": "IOC"})
    assert client.fetch_order(missed["id"], symbol)["status"] in ("expired", "canceled")
    stop = client.create_order(symbol, "limit", "sell", 1, 890, {"triggerPrice": 900})
    assert client.fetch_order(stop["id"], symbol)["triggerPrice"] == 900
    first = client.create_order(symbol, "limit", "buy", 1, 880)
    second = client.edit_order(first["id"], symbol, "limit", "buy", 2, 885)
    assert {each["id"] for each in client.fetch_open_orders(symbol)} == {stop["id"], second["id"]}
    client.cancel_all_orders(symbol)
    assert client.fetch_open_orders(symbol) == []
    with pytest.raises(ccxt.BaseError, match="insuff"):
        client.create_order(symbol, "limit", "buy", 150, 880)


@pytest.mark.parametrize("name", ["binance"])
def test_binance_takes_post_only_fill_or_kill_and_trailing_orders(client):
    symbol = "BTC/USDT"
    with pytest.raises(ccxt.OrderImmediatelyFillable):
        client.create_order(symbol, "limit", "buy", 1, 1001, {"postOnly": True})
    whole = client.create_order(symbol, "limit", "buy", 2, 1001, {"timeInForce": "FOK"})
    assert (whole["filled"], whole["fee"]) == (2, {"currency": "BTC", "cost": 0.002})
    client.create_order(symbol, "STOP_LOSS", "sell", 1, None, {"trailingPercent": 1})
    assert client.fetch_balance()["BTC"] == {"free": 0.998, "used": 1, "total": 1.998}


def test_a_fall_in_the_price_fills_an_order_over_the_stream(venue, name, until):
    symbol, (coin, cash) = SYMBOLS[name], SYMBOLS[name].split("/")
    seen = {}

    async def watch(what, *arguments):
        while True:
            seen[what] = await getattr(client, f"watch_{what}")(*arguments)

    def has_seen_the_fall():
        for task in tasks:
            assert not task.done(), task.result()
        return (
            len(seen) == len(tasks)
            and seen["orders"][-1]["status"] == "closed"
            and seen["trades"][-1]["price"] == seen["ohlcv"][-1][4] == 950
            and seen["ticker"]["bid"] == seen["order_book"]["bids"][0][0] < 951
        )

    async def trade():
        await client.load_markets()
        for what in ("orders", "my_trades", "ticker", "trades", "ohlcv", "order_book"):
            tasks.append(asyncio.create_task(watch(what, symbol)))
        listed_as = client.market_id(symbol)
        await until(lambda: venue.is_listened_to() and venue.is_followed(listed_as, by=4))
        order = await client.create_order(symbol, "limit", "buy", 2, 980)
        venue.jump(360)
        await until(has_seen_the_fall)
        assert (seen["orders"][-1]["id"], seen["orders"][-1]["filled"]) == (order["id"], 2)
        assert seen["my_trades"][-1]["price"] == 980
        totals = (await client.fetch_balance())["total"]
        assert (totals[coin], totals[cash]) == (approx(2 - 2 * MAKER_FEE[name]), 100_000 - 1960)

    async def main():
        try:
            await trade()
        finally:
            for task in tasks:
                task.cancel()
            await client.close()

    client, tasks = connect(ccxt.pro, venue, name), []
    asyncio.run(main())
