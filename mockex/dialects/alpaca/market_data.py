"""Alpaca's prices, for stocks and for crypto: how each is asked for, and how it is worded."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from orderproof.mockex.dialects.alpaca.times import as_datetime, microseconds
from orderproof.mockex.dialects.base import Dialect, Query
from orderproof.mockex.dialects.parsing import Complaint, Parameters
from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.operations import Operation
from orderproof.mockex.prices.intervals import DAY, MINUTE, Interval
from orderproof.mockex.prices.tape import Candle, Tape

_TIMEFRAME = re.compile(r"([1-9][0-9]?)(Min|T|Hour|H|Day|D|Week|W|Month|M)")
_TOKEN = re.compile(r"[0-9]{1,4}:[0-9]{1,12}")
_NO_BEARING = ("feed", "currency", "asof", "adjustment")  # one tape, in dollars, with no splits

Reader = Callable[..., Operation]
Row = Callable[[Tape, int], Json]  # from a symbol's tape, and the ID of a trade on it


def trade(tape: Tape, number: int) -> Json:
    found = tape.trade(number)
    place = {"x": "V", "c": ["@"], "z": "C", "tks": "S" if found.is_sale else "B"}
    return {"t": as_datetime(found.at), "p": found.price, "s": found.quantity, "i": number} | place


def quote(tape: Tape, number: int) -> Json:
    bid, ask = tape.best(number)
    amounts = dict(zip(("bp", "bs", "ap", "as"), (*bid, *ask), strict=True))
    return {
        "t": as_datetime(tape.moment_of(number)),
        "bx": "V",
        "ax": "V",
        "c": ["R"],
        "z": "C",
    } | amounts


def book(tape: Tape, number: int) -> Json:
    bids, asks = (
        [{"p": p, "s": s} for p, s in tape.levels(number, side)] for side in ("buy", "sell")
    )
    return {"t": as_datetime(tape.moment_of(number)), "b": bids, "a": asks}


def bar(candle: Candle) -> Json:
    amounts = (candle.open, candle.high, candle.low, candle.close, candle.volume, candle.trades)
    named = dict(zip("ohlcvn", amounts, strict=True))
    return {"t": as_datetime(candle.begins), **named, "vw": round(candle.average_price, 6)}


def last_whole_bar(tape: Tape, number: int, interval: Interval = MINUTE) -> Json:
    current = tape.candle_at(interval, tape.moment_of(number), number)
    return bar(tape.candle_at(interval, tape.moment_of(current.first_id - 1), number))


def snapshot(tape: Tape, number: int) -> Json:
    return {
        "latestTrade": trade(tape, number),
        "latestQuote": quote(tape, number),
        "minuteBar": last_whole_bar(tape, number),
        "dailyBar": bar(tape.candle_at(DAY, tape.moment_of(number), number)),
        "prevDailyBar": last_whole_bar(tape, number, DAY),
    }


def latest(key: str | None, row: Row) -> Reader:
    """The rows stand by symbol under `key`. A path that names one symbol gets that row alone."""

    def answer(dialect: Dialect, as_of: float, symbols: tuple[str, ...], is_one: bool) -> Json:
        tapes = _tapes(dialect, symbols)
        rows = {symbol: row(tape, tape.latest_id(as_of)) for symbol, tape in tapes.items()}
        if is_one:
            one = rows.get(symbols[0], {})
            return {"symbol": symbols[0]} | ({key.removesuffix("s"): one} if key else one)
        return {key: rows} if key else rows

    def read(parameters: Parameters, dialect: Dialect, *symbol: str) -> Operation:
        return _asking(parameters, answer, symbol)

    return read


class _Span(NamedTuple):
    since: float | None
    until: float
    size: int
    backward: bool
    token: str | None
    interval: Interval | None


def history(key: str, row: Row | None = None) -> Reader:
    """Bars, or else a row for each trade. Symbols come in order, and a page may end within one."""

    def rows_of(tape: Tape, span: _Span, now: float) -> Iterator[tuple[float, Json]]:
        since, zone = span.since, tape.hours.zone
        if since is None:
            since = DAY.beginning(DAY.number(now, zone), zone)
        if row is None:
            candles = tape.candles(
                span.interval or MINUTE, since, span.until, now, backward=span.backward
            )
            is_shown = span.interval and span.interval.unit != "second"
            return ((each.begins, bar(each)) for each in candles if is_shown or each.ends <= now)
        after = tape.latest_id(now) + 1
        after = min(after, tape.first_id_from(min(span.until, now + 60) + 0.001))
        numbers = range(tape.first_id_from(max(since, tape.moment_of(0))), after)
        return (
            (tape.moment_of(at), row(tape, at)) for at in numbers[:: -1 if span.backward else 1]
        )

    def answer(
        dialect: Dialect, as_of: float, symbols: tuple[str, ...], is_one: bool, span: _Span
    ) -> Json:
        first, moment = map(int, (span.token or "0:0").split(":"))
        found: Json = {}
        token, left = None, span.size
        tapes = sorted(_tapes(dialect, symbols, span.until).items())
        goes_on = span._replace(until=moment) if span.backward else span._replace(since=moment)
        for place, (symbol, tape) in enumerate(tapes[first:], first):
            wanted = goes_on if moment and place == first else span
            rows = list(islice(rows_of(tape, wanted, as_of), left + 1))
            if rows[:left]:
                found[symbol] = [each for _, each in rows[:left]]
            if len(rows) > left:
                token = f"{place}:{int(rows[-1][0])}"
                break
            left -= len(rows)
        shown = {"symbol": symbols[0], key: found.get(symbols[0], [])} if is_one else {key: found}
        return shown | {"next_page_token": token}

    def read(parameters: Parameters, dialect: Dialect, *symbol: str) -> Operation:
        since, until = (microseconds(parameters, name) for name in ("start", "end"))
        span = _Span(
            None if since is None else since / 1e6,
            math.inf if until is None else until / 1e6,
            parameters.page_size("limit", default=1000, most=10_000),
            parameters.choice("sort", {"asc": False, "desc": True}, "asc"),
            parameters.optional_text("page_token", _TOKEN),
            None if row else _interval(parameters.text("timeframe")),
        )
        return _asking(parameters, answer, symbol, span)

    return read


def _interval(name: str) -> Interval:
    if not (found := _TIMEFRAME.fullmatch(name)):
        raise Complaint("timeframe: must be like 5Min, 1Hour, 1Day, 1Week or 1Month")
    count, unit = int(found[1]), found[2]
    if seconds := {"Min": 60, "T": 60, "Hour": 3600, "H": 3600}.get(unit):
        return Interval(count * seconds)
    return Interval(count, "day" if unit[0] == "D" else "week" if unit[0] == "W" else "month")


def _asking(
    parameters: Parameters, answer: Callable[..., Json], symbol: tuple[str, ...], *more: object
) -> Operation:
    parameters.ignore(*_NO_BEARING)
    symbols = symbol or tuple(str(parameters.take("symbols")).split(","))
    # Market data has a limit of its own.
    return Operation("info", weight=0, detail=Query(answer, (symbols, bool(symbol), *more)))


def _tapes(dialect: Dialect, symbols: tuple[str, ...], at: float = math.inf) -> dict[str, Tape]:
    """As on the real venue, a symbol that it does not know is left out."""
    dialect.unlisted.update(name[:40] for name in symbols[:100] if name not in dialect.instruments)
    return {
        name: dialect.exchange.feed(name, at).tape
        for name in symbols
        if name in dialect.instruments
    }
