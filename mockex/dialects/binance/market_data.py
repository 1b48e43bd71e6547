"""Binance's public prices: how each is asked for, and how it is worded."""

import math
from collections.abc import Callable, Iterable
from itertools import islice

import msgspec

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance.signing import Endpoint, asking
from orderproof.mockex.dialects.binance.wording import eight_places, ms
from orderproof.mockex.dialects.parsing import Complaint, Parameters
from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.prices.intervals import Interval
from orderproof.mockex.prices.tape import Candle, Level, PublicTrade

INTERVALS = {
    "1s": Interval(1),
    **{f"{count}m": Interval(60 * count) for count in (1, 3, 5, 15, 30)},
    **{f"{count}h": Interval(3600 * count) for count in (1, 2, 4, 6, 8, 12)},
    **{f"{count}d": Interval(count, "day") for count in (1, 3)},
    "1w": Interval(1, "week"),
    "1M": Interval(1, "month"),
}
AVERAGE_MINUTES = 5
_DEPTH_WEIGHTS = ((100, 5), (500, 25), (1000, 50), (math.inf, 250))

_Row = Callable[[Dialect, str], Json]


def symbols_of(parameters: Parameters) -> tuple[str, ...]:
    """None means all."""
    if "symbol" in parameters:
        return (parameters.text("symbol"),)
    try:
        return msgspec.json.decode(parameters.values.pop("symbols", "[]"), type=tuple[str, ...])
    except (msgspec.DecodeError, ValueError):
        raise Complaint("symbols: must be a JSON array of symbols") from None


def for_symbols(row: _Row, weight: int, weight_for_all: int) -> Endpoint:
    def answer(dialect: Dialect, as_of: float, symbols: tuple[str, ...], is_one: bool) -> object:
        traded = (name for name, each in dialect.instruments.items() if each.offers)
        rows = [{"symbol": name} | row(dialect, name) for name in symbols or traded]
        return rows[0] if is_one else rows

    def read(parameters: Parameters, dialect: Dialect) -> Operation:
        parameters.ignore("type", "symbolStatus")
        is_one, symbols = "symbol" in parameters, symbols_of(parameters)
        cost = weight if symbols else weight_for_all
        return asking(answer, symbols, is_one, weight=cost, symbols=symbols)

    return Endpoint(read, is_signed=False)


def last_price(dialect: Dialect, symbol: str) -> Json:
    return {"price": eight_places(dialect.exchange.price(symbol))}


def best_prices(dialect: Dialect, symbol: str) -> Json:
    bid, ask = dialect.exchange.feed(symbol).best
    names = ("bidPrice", "bidQty", "askPrice", "askQty")
    return dict(zip(names, map(eight_places, (*bid, *ask)), strict=True))


def last_day(dialect: Dialect, symbol: str) -> Json:
    feed = dialect.exchange.feed(symbol)
    day, last = feed.last_seconds(86_400), feed.tape.trade(feed.latest_id)
    amounts = {
        "priceChange": day.close - day.open,
        "weightedAvgPrice": round(day.average_price, 8),
        "prevClosePrice": feed.tape.price(max(day.first_id - 1, 0)),
        "lastPrice": last.price,
        "lastQty": last.quantity,
        "openPrice": day.open,
        "highPrice": day.high,
        "lowPrice": day.low,
        "volume": day.volume,
        "quoteVolume": day.value,
    }
    return {
        **{name: eight_places(each) for name, each in amounts.items()},
        **best_prices(dialect, symbol),
        "priceChangePercent": f"{(day.close / day.open - 1) * 100:.3f}",
        "openTime": ms(day.begins),
        "closeTime": ms(day.ends),
        "firstId": day.first_id,
        "lastId": last.id,
        "count": day.trades,
    }


def average_price(dialect: Dialect, symbol: str) -> Json:
    price = dialect.exchange.price(symbol)
    if dialect.market:
        price = round(
            dialect.exchange.feed(symbol).last_seconds(60 * AVERAGE_MINUTES).average_price, 8
        )
    return {
        "mins": AVERAGE_MINUTES,
        "price": eight_places(price),
        "closeTime": ms(dialect.clock.now()),
    }


def read_depth(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol, size = parameters.text("symbol"), parameters.whole_number("limit") or 100
    weight = next(weight for most, weight in _DEPTH_WEIGHTS if size <= most)
    return asking(depth, symbol, size, weight=weight, symbols=(symbol,))


def depth(dialect: Dialect, as_of: float, symbol: str, size: int) -> Json:
    tape = dialect.exchange.feed(symbol).tape
    number = tape.latest_id(as_of)
    bids, asks = (levels(islice(tape.levels(number, side), size)) for side in ("buy", "sell"))
    return {"lastUpdateId": number, "bids": bids, "asks": asks}


def levels(some: Iterable[Level]) -> list[list[str]]:
    return [[eight_places(price), eight_places(quantity)] for price, quantity in some]


def read_candles(parameters: Parameters, dialect: Dialect, most: int = 1000) -> Operation:
    symbol, interval = parameters.text("symbol"), parameters.choice("interval", INTERVALS)
    size = min(parameters.whole_number("limit") or 500, most)
    span = parameters.whole_number("startTime"), parameters.whole_number("endTime")
    parameters.only("timeZone", "0")
    return asking(_candles, symbol, interval, size, *span, weight=2, symbols=(symbol,))


def _candles(
    dialect: Dialect,
    as_of: float,
    symbol: str,
    interval: Interval,
    size: int,
    start: int | None,
    end: int | None,
) -> list[list[object]]:
    span = (start or 0) / 1000, math.inf if end is None else end / 1000
    found = dialect.exchange.feed(symbol, span[1]).tape.candles(
        interval, *span, as_of, backward=start is None
    )
    return [candle_row(each) for each in sorted(islice(found, size))]


def candle_row(candle: Candle) -> list[object]:
    """The mock does not count the takers' share of the volume, and gives half."""
    prices = map(eight_places, (candle.open, candle.high, candle.low, candle.close, candle.volume))
    takers = eight_places(candle.volume / 2), eight_places(candle.value / 2)
    closing = ms(candle.ends) - 1, eight_places(candle.value), candle.trades
    return [ms(candle.begins), *prices, *closing, *takers, "0"]


def for_trades(row: Callable[[PublicTrade], Json], weight: int) -> Endpoint:
    def answer(
        dialect: Dialect,
        as_of: float,
        symbol: str,
        size: int,
        first: int | None,
        start: int | None,
        end: int | None,
    ) -> object:
        tape = dialect.exchange.feed(symbol).tape
        after = tape.latest_id(as_of) + 1
        after = after if end is None else min(after, tape.first_id_from((end + 1) / 1000))
        if first is None:
            first = max(0, after - size) if start is None else tape.first_id_from(start / 1000)
        return [row(tape.trade(number)) for number in range(first, min(after, first + size))]

    def read(parameters: Parameters, dialect: Dialect) -> Operation:
        symbol, size = parameters.text("symbol"), parameters.page_size("limit", 500, 1000)
        bounds = map(parameters.whole_number, ("fromId", "startTime", "endTime"))
        return asking(answer, symbol, size, *bounds, weight=weight, symbols=(symbol,))

    return Endpoint(read, is_signed=False)


def plain_trade(trade: PublicTrade) -> Json:
    return {
        "id": trade.id,
        "price": eight_places(trade.price),
        "qty": eight_places(trade.quantity),
        "quoteQty": eight_places(trade.price * trade.quantity),
        "time": ms(trade.at),
        "isBuyerMaker": trade.is_sale,
        "isBestMatch": True,
    }


def aggregate_trade(trade: PublicTrade) -> Json:
    amounts = {"p": eight_places(trade.price), "q": eight_places(trade.quantity)}
    return (
        dict.fromkeys("afl", trade.id)
        | amounts
        | {"T": ms(trade.at), "m": trade.is_sale, "M": True}
    )
