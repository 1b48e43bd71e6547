import asyncio
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from alpaca.data import historical, live
from alpaca.data import requests as asking
from alpaca.data.timeframe import TimeFrame
from alpaca.trading import requests as orders
from alpaca.trading.client import TradingClient
from alpaca.trading.stream import TradingStream

from orderproof.mockex import KEY, SECRET

BUY = {"symbol": "AAPL", "qty": 4, "side": "buy", "time_in_force": "gtc"}
SELL = BUY | {"side": "sell", "qty": 1}


@pytest.fixture
def venue(serve):
    return serve("alpaca", dips=True)


@pytest.fixture
def client(venue):
    return TradingClient(KEY, SECRET, url_override=venue.url)


@pytest.mark.parametrize(("kind", "symbol"), [("Stock", "AAPL"), ("Crypto", "BTC/USD")])
def test_every_kind_of_price_is_read_into_its_model(venue, kind, symbol):
    data = getattr(historical, f"{kind}HistoricalDataClient")(KEY, SECRET, url_override=venue.url)

    def read(what, request, **more):
        wanted = getattr(asking, f"{kind}{request}Request")(symbol_or_symbols=symbol, **more)
        return getattr(data, f"get_{kind.lower()}_{what}")(wanted)[symbol]

    now, quote = datetime.now(UTC), read("latest_quote", "LatestQuote")
    assert quote.bid_price <= read("latest_trade", "LatestTrade").price == 1000 <= quote.ask_price
    assert read("snapshot", "Snapshot").minute_bar.open == read("latest_bar", "LatestBar").open
    assert read("trades", "Trades", start=now - timedelta(minutes=5))[-1].price == 1000
    bars = read("bars", "Bars", timeframe=TimeFrame.Day, start=now - timedelta(400))
    assert (len(bars), bars[-1].close) == (400, 1000)


def test_each_kind_of_order_is_taken_and_all_is_closed(client):
    exits = {"take_profit": {"limit_price": 1100}, "stop_loss": {"stop_price": 900}}
    by_amount = BUY | {"qty": None, "notional": 5500, "time_in_force": "day"}
    bought = client.submit_order(orders.MarketOrderRequest(**by_amount))
    assert client.get_order_by_id(bought.id).status == "filled"
    for request in (
        orders.StopOrderRequest(**SELL, stop_price=900),
        orders.StopLimitOrderRequest(**SELL, stop_price=900, limit_price=890),
        orders.TrailingStopOrderRequest(**SELL, trail_percent=2),
        orders.LimitOrderRequest(**SELL, order_class="oco", **exits),
    ):
        assert client.submit_order(request).status == "new"
    bracket = orders.LimitOrderRequest(**BUY, limit_price=950, order_class="bracket", **exits)
    entry = client.submit_order(bracket)
    assert [leg.status for leg in entry.legs] == ["held", "held"]
    successor = client.replace_order_by_id(entry.id, orders.ReplaceOrderRequest(limit_price=940))
    assert client.get_order_by_id(entry.id).replaced_by == successor.id
    assert len(client.get_order_by_id(successor.id).legs) == 2
    position = client.get_open_position("AAPL")
    assert Decimal(position.qty) - Decimal(position.qty_available) == 4
    assert [each.status for each in client.close_all_positions(cancel_orders=True)] == [200]
    assert (client.get_orders(), client.get_all_positions()) == ([], [])
    assert client.get_clock().is_open
    assert client.get_calendar()


def test_a_fall_in_the_price_fills_an_order_over_the_stream(venue, client, until):
    updates, bars, quotes, trades = [], [], [], []

    def into(seen):
        async def handle(event):
            seen.append(event)

        return handle

    async def main():
        account = TradingStream(KEY, SECRET, url_override=venue.redirected("wss://x/stream"))
        prices = live.StockDataStream(KEY, SECRET, url_override=venue.redirected("wss://x/v2/iex"))
        account.subscribe_trade_updates(into(updates))
        prices.subscribe_bars(into(bars), "AAPL")
        prices.subscribe_quotes(into(quotes), "AAPL")
        prices.subscribe_trades(into(trades), "AAPL")
        threads = asyncio.gather(asyncio.to_thread(account.run), asyncio.to_thread(prices.run))
        try:
            await until(lambda: venue.is_listened_to() and venue.is_followed("AAPL", by=3))
            client.submit_order(orders.LimitOrderRequest(**BUY, limit_price=980))
            venue.jump(360)
            await until(lambda: updates and updates[-1].event == "fill" and len(bars) >= 6)
        finally:
            account.stop()
            prices.stop()
            await threads

    asyncio.run(main())
    assert (sum(each.qty or 0 for each in updates), updates[-1].position_qty) == (4, 4)
    assert bars[-1].close == trades[-1].price == quotes[-1].ask_price == 950
    account = client.get_account()
    assert (Decimal(account.cash), Decimal(account.equity)) == (100_000 - 3920, 100_000 - 120)
