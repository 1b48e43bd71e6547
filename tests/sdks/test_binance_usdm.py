import asyncio
from decimal import Decimal

import ccxt
import ccxt.pro
import pytest
from binance import AsyncClient, BinanceSocketManager, Client
from binance.exceptions import BinanceAPIException
from pytest import approx

from orderproof.mockex import KEY, SECRET

SWAP, BTC = "BTC/USDT:USDT", {"symbol": "BTCUSDT"}


@pytest.fixture
def venue(serve):
    return serve("binance-usdm", dips=True)


def connect(exchange, venue):
    config = {"apiKey": KEY, "secret": SECRET, "enableRateLimit": False}
    client = exchange(config | {"options": {"defaultType": "swap"}})
    client.urls["api"] = venue.redirected(client.urls["api"])
    return client


@pytest.fixture(params=[ccxt.binance, ccxt.binanceusdm])
def client(venue, request):
    return connect(request.param, venue)


def test_ccxt_reads_prices_funding_and_the_accounts_settings(client):
    assert client.fetch_tickers()[SWAP]["last"] == client.fetch_funding_rate(SWAP)["markPrice"]
    assert client.fetch_bids_asks()[SWAP]["ask"] == client.fetch_order_book(SWAP)["asks"][0][0]
    assert client.fetch_ohlcv(SWAP, "1h", limit=9) == client.fetch_mark_ohlcv(SWAP, "1h", limit=9)
    assert [e["fundingRate"] for e in client.fetch_funding_rate_history(SWAP, limit=3)] == [
        1e-4
    ] * 3
    assert client.fetch_leverage_tiers()[SWAP][0]["maxLeverage"] == 125
    assert client.market(SWAP)["limits"]["cost"]["min"] == 100
    assert not client.fetch_position_mode(SWAP)["hedged"]
    with pytest.raises(ccxt.MarginModeAlreadySet):
        client.set_margin_mode("cross", SWAP)
    client.set_leverage(7, SWAP)
    assert client.fetch_leverage(SWAP)["longLeverage"] == 7


def test_ccxt_places_each_kind_of_order_and_cancels_both_lists(client):
    client.set_margin_mode("isolated", SWAP)
    client.set_leverage(10, SWAP)
    short = client.fetch_order(client.create_order(SWAP, "market", "sell", 2)["id"], SWAP)
    [position] = client.fetch_positions([SWAP])
    assert (position["side"], position["contracts"], position["marginMode"]) == (
        "short",
        2,
        "isolated",
    )
    assert position["liquidationPrice"] == approx(short["average"] * 1.1 / 1.004)
    exit = {"reduceOnly": True}
    for kind, price, more in (
        ("market", None, {"stopLossPrice": 1050}),
        ("limit", 900, {"takeProfitPrice": 900}),
        ("market", None, {"trailingPercent": 1}),
    ):
        assert client.create_order(SWAP, kind, "buy", 2, price, exit | more)["status"] == "open"
    with pytest.raises(ccxt.ExchangeError, match="-5022"):
        client.create_order(SWAP, "limit", "buy", 1, 1001, {"postOnly": True})
    with pytest.raises(ccxt.ExchangeError, match="-2019"):
        client.create_order(SWAP, "limit", "buy", 5000, 900)
    ladder = [{"symbol": SWAP, "type": "limit", "side": "buy", "amount": 1, "price": 900}] * 3
    first, second, _ = client.create_orders(ladder)
    assert client.edit_order(first["id"], SWAP, "limit", "buy", 2, 910)["id"] == first["id"]
    assert client.cancel_orders([second["id"]], SWAP)[0]["status"] == "canceled"
    for which, count in ({}, 2), ({"trigger": True}, 3):
        assert len(client.fetch_open_orders(SWAP, params=which)) == count
        client.cancel_all_orders(SWAP, which)
        assert client.fetch_open_orders(SWAP, params=which) == []


def test_ccxt_sees_a_stop_close_a_position_over_the_stream(venue, until):
    client, seen, tasks = connect(ccxt.pro.binanceusdm, venue), {}, []

    async def watch(what, *arguments):
        while True:
            seen.setdefault(what, []).append(await getattr(client, f"watch_{what}")(*arguments))

    def has_seen_the_fall():
        for task in tasks:
            assert not task.done(), task.result()
        last = {what: each[-1] for what, each in seen.items() if each}
        return (
            len(last) == len(tasks)
            and last["my_trades"][-1]["side"] == "sell"
            and last["trades"][-1]["price"] == last["ohlcv"][-1][4] == last["ticker"]["last"] == 950
            and last["mark_price"]["markPrice"] == last["order_book"]["asks"][0][0] == 950
            and any(e["status"] == "closed" and e["side"] == "sell" for e in client.orders)
        )

    async def trade():
        await client.load_markets()
        for what in (
            "orders",
            "my_trades",
            "ticker",
            "mark_price",
            "trades",
            "ohlcv",
            "order_book",
        ):
            tasks.append(asyncio.create_task(watch(what, SWAP)))
        await until(lambda: venue.is_listened_to() and venue.is_followed("BTCUSDT", by=5))
        await client.create_order(SWAP, "market", "buy", 2)
        exit = {"stopPrice": 980, "reduceOnly": True}
        stop = await client.create_order(SWAP, "market", "sell", 2, None, exit)
        venue.jump(360)
        await until(has_seen_the_fall)
        stop = await client.fetch_order(stop["id"], SWAP, {"stop": True})
        made = await client.fetch_order(stop["info"]["actualOrderId"], SWAP)
        assert (stop["status"], made["filled"], await client.fetch_positions()) == ("closed", 2, [])
        cash = sum(
            each["cost"] * (1 if each["side"] == "sell" else -1) - each["fee"]["cost"]
            for each in await client.fetch_my_trades(SWAP)
        )
        cash += sum(each["amount"] for each in await client.fetch_funding_history(SWAP))
        assert (await client.fetch_balance())["USDT"]["total"] == approx(100_000 + cash, abs=1e-6)

    async def main():
        try:
            await trade()
        finally:
            for task in tasks:
                task.cancel()
            await client.close()

    asyncio.run(main())


def test_python_binance_holds_both_sides_in_hedge_mode(venue):
    client = venue.subclass(Client)(KEY, SECRET)
    client.futures_change_position_mode(dualSidePosition=True)
    market = BTC | {"type": "MARKET", "quantity": 1}
    with pytest.raises(BinanceAPIException, match="-4061"):
        client.futures_create_order(**market, side="BUY")
    for side, position in ("BUY", "LONG"), ("SELL", "SHORT"):
        client.futures_create_order(**market, side=side, positionSide=position)
    assert [float(each["positionAmt"]) for each in client.futures_position_information()] == [1, -1]
    limit = BTC | {"type": "LIMIT", "side": "BUY", "quantity": "1", "price": "900"}
    limit |= {"timeInForce": "GTC", "positionSide": "LONG"}
    placed = client.futures_place_batch_order(batchOrders=[limit, limit | {"symbol": "NOPE"}])
    assert [each.get("code") for each in placed] == [None, -1121]
    [ended] = client.futures_cancel_orders(**BTC, orderidlist=[placed[0]["orderId"]])
    assert ended["status"] == "CANCELED"
    wallet = client.futures_account()["totalWalletBalance"]
    assert wallet == client.futures_account_balance()[0]["balance"]
    assert len(client.futures_klines(**BTC, interval="1m", limit=1500)) == 1500


def test_python_binance_sees_a_liquidation_over_the_stream(venue, until):
    async def main():
        client = await venue.subclass(AsyncClient).create(KEY, SECRET)
        manager = venue.subclass(BinanceSocketManager)(client)
        await client.futures_change_margin_type(**BTC, marginType="ISOLATED")
        await client.futures_change_leverage(**BTC, leverage=50)
        try:
            async with (
                asyncio.timeout(40),
                manager.futures_user_socket() as user,
                manager.kline_futures_socket("BTCUSDT") as candles,
                manager.symbol_mark_price_socket("BTCUSDT") as marks,
            ):
                await until(lambda: venue.is_listened_to() and venue.is_followed("BTCUSDT", by=2))
                await client.futures_create_order(**BTC, side="BUY", type="MARKET", quantity=1)
                venue.jump(300)
                while Decimal((await candles.recv())["k"]["c"]) > 950:
                    pass
                assert Decimal((await marks.recv())["data"]["p"]) in (950, 1000)
                while (event := await user.recv()).get("o", {}).get("x") != "CALCULATED":
                    pass
                assert event["o"]["c"].startswith("autoclose-")
                assert await client.futures_position_information() == []
        finally:
            await client.close_connection()

    asyncio.run(main())
