from datetime import datetime
from decimal import Decimal
from itertools import pairwise

import pytest

from orderproof.mockex import PATHS, Market
from orderproof.mockex.dialects.binance.market_data import INTERVALS

BTC = {"symbol": "BTCUSDT"}


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def an_hour_of(open_venue, path, seed=1):
    """As shares of where it began."""
    venue = open_venue("binance", market=Market(path, seed))
    venue.exchange.price("BTCUSDT")
    venue.clock.advance(3600)
    trades = venue.get("/api/v3/trades", **BTC, limit=721)
    return [float(each["price"]) / 60_000 for each in trades]


@pytest.fixture
def venue(open_venue):
    venue = open_venue("binance", market=Market("whipsaw", 1))
    venue.clock.advance(4321)
    return venue


def test_each_path_has_the_shape_that_its_name_says(open_venue):
    flat, trend, whipsaw, gap, crash, rally = (an_hour_of(open_venue, path) for path in PATHS)
    assert 0.995 < min(flat) < 1 < max(flat) < 1.005
    assert trend[-1] == pytest.approx(1.03, abs=0.005)
    assert min(whipsaw) < 0.99 < 1.01 < max(whipsaw)
    assert sum(abs(after - before) > 0.035 for before, after in pairwise(gap)) == 6
    assert [crash[120], crash[240]] == pytest.approx([1, 0.75], abs=0.005)
    assert [rally[48], rally[216]] == pytest.approx([0.99, 1.12], abs=0.005)


def test_a_seed_gives_the_same_prices_and_another_seed_others(open_venue):
    first, again, other = (an_hour_of(open_venue, "flat", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_tickers_book_and_trades_agree(venue):
    for _ in range(20):
        venue.clock.advance(7)
        day, book = venue.get("/api/v3/ticker/24hr", **BTC), venue.get("/api/v3/depth", **BTC)
        [last] = venue.get("/api/v3/trades", **BTC, limit=1)
        assert (
            last["price"] == day["lastPrice"] == venue.get("/api/v3/ticker/price", **BTC)["price"]
        )
        assert last["price"] == book["bids" if last["isBuyerMaker"] else "asks"][0][0]
        assert (day["bidPrice"], day["askQty"]) == (book["bids"][0][0], book["asks"][0][1])
        ladder = [Decimal(price) for price, _ in (*book["bids"][::-1], *book["asks"])]
        assert ladder == sorted(set(ladder))


@pytest.mark.parametrize("interval", INTERVALS)
def test_candles_of_every_interval_sum_up_the_trades_in_them(venue, interval):
    candles = venue.get("/api/v3/klines", **BTC, interval=interval, limit=6)
    assert all(before[6] + 1 == after[0] for before, after in pairwise(candles))
    assert candles[-1][0] <= venue.clock.now() * 1000 <= candles[-1][6]
    tape = venue.exchange.feed("BTCUSDT").tape
    for begins, *shown, ends, _, count in (each[:9] for each in candles[:2] if each[8]):
        first = venue.get("/api/v3/aggTrades", **BTC, startTime=begins, limit=1)[0]["a"]
        trades = [tape.trade(number) for number in range(first, first + count + 1)]
        assert trades[-2].at * 1000 <= ends < trades.pop().at * 1000
        prices, volume = [each.price for each in trades], sum(each.quantity for each in trades)
        assert list(map(Decimal, shown)) == [
            prices[0],
            max(prices),
            min(prices),
            prices[-1],
            volume,
        ]


@pytest.mark.parametrize("interval", ["1m", "5m", "1h", "1d"])
def test_there_are_a_thousand_candles_of_history_and_none_is_empty(venue, interval):
    candles = venue.get("/api/v3/klines", **BTC, interval=interval, limit=1000)
    assert (len(candles), all(each[8] for each in candles)) == (1000, True)


def test_depth_changes_rebuild_the_book_from_a_snapshot(venue):
    socket, book = venue.connect("/ws/btcusdt@depth@100ms"), venue.get("/api/v3/depth", **BTC)
    number, sides = book["lastUpdateId"], {"b": dict(book["bids"]), "a": dict(book["asks"])}
    venue.clock.advance(300)
    for event in socket.take():
        assert event["U"] == (number := number + 1)
        for letter, side in sides.items():
            side |= dict(event[letter])
    book = venue.get("/api/v3/depth", **BTC)
    rebuilt = [{p: q for p, q in side.items() if Decimal(q)} for side in sides.values()]
    assert (number, rebuilt) == (book["lastUpdateId"], [dict(book["bids"]), dict(book["asks"])])


def test_a_streamed_candle_closes_as_the_listed_one(venue):
    socket = venue.connect("/stream?streams=btcusdt@kline_1m")
    venue.clock.advance(120)
    closed = [each["data"]["k"] for each in socket.take() if each["data"]["k"]["x"]]
    listed = venue.get("/api/v3/klines", **BTC, interval="1m", limit=3)[:2]
    assert [[each[letter] for letter in "tohlcv"] for each in closed] == [e[:6] for e in listed]


def test_pages_of_bars_join_up_across_symbols_and_closed_hours(open_venue):
    venue = open_venue("alpaca", market=Market())
    asked = {"symbols": "MSFT,AAPL", "timeframe": "30Min", "start": "2026-01-01"}
    whole = venue.get("/v2/stocks/bars", **asked)["bars"]
    assert [each["t"][8:16] for each in whole["AAPL"]][12:14] == ["01T20:30", "02T14:30"]
    joined, token = {"AAPL": [], "MSFT": []}, {}
    while token != {"page_token": None}:
        page = venue.get("/v2/stocks/bars", **asked, **token, limit=7)
        token = {"page_token": page["next_page_token"]}
        for symbol, bars in page["bars"].items():
            joined[symbol] += bars
    assert (joined, len(whole["AAPL"])) == (whole, 26)


def test_stocks_stand_still_over_a_weekend_in_which_the_clocks_change(open_venue):
    venue = open_venue("alpaca", market=Market(), at=moment("2026-03-06T21:00Z"))
    clock, before = venue.get("/v2/clock"), venue.get("/v2/stocks/AAPL/trades/latest")
    assert (clock["is_open"], clock["next_open"][:16]) == (False, "2026-03-09T13:30")
    venue.clock.advance(moment(clock["next_open"]) - venue.clock.now() - 1)
    assert venue.get("/v2/stocks/AAPL/trades/latest") == before
    venue.clock.advance(1)
    assert venue.get("/v2/stocks/AAPL/trades/latest")["trade"]["i"] == before["trade"]["i"] + 1


def test_alpaca_holds_an_order_for_the_opening_and_ends_a_day_order_at_the_close(open_market):
    venue = open_market("alpaca", 1000, always_open=False, at=moment("2026-01-05T14:29Z"))
    venue.place(type="market", limit_price=None, time_in_force="day")
    for time_in_force in "day", "gtc":
        venue.place(time_in_force=time_in_force)
    for seconds, statuses in (
        (59, "open open open"),
        (1, "filled open open"),
        (23_400, "filled expired open"),
    ):
        venue.clock.advance(seconds)
        assert [each.status for each in venue.exchange.orders] == statuses.split()


@pytest.mark.parametrize(("time", "is_open"), [("09:14", 0), ("09:15", 1), ("15:30", 0)])
def test_fyers_takes_orders_only_in_its_hours(open_market, time, is_open):
    venue = open_market("fyers", 1000, always_open=False, at=moment(f"2026-01-05T{time}+05:30"))
    assert venue.place().body["s"] == ("ok" if is_open else "error")
