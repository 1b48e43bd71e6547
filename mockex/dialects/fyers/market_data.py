"""FYERS's prices: how each is asked for, and how it is worded."""

import math
from datetime import date, datetime, time
from itertools import islice
from zoneinfo import ZoneInfo

from orderproof.mockex.dialects.base import Dialect, Query
from orderproof.mockex.dialects.fyers import wording as words
from orderproof.mockex.dialects.parsing import Complaint, Parameters
from orderproof.mockex.dialects.wording import Json
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.prices.intervals import DAY, Interval
from orderproof.mockex.prices.tape import Candle, Tape

_OPENS_SECONDS_UTC = 13_500  # 09:15 in India, from which candles are counted
_MINUTES = (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 240)
_RESOLUTIONS = {
    **{f"{each}S": Interval(each) for each in (5, 10, 15, 30, 45)},
    **{str(each): Interval(60 * each, offset_seconds=_OPENS_SECONDS_UTC) for each in _MINUTES},
    **dict.fromkeys(("D", "1D"), DAY),
}
_MOST_CANDLES = 50_000


def read_quotes(parameters: Parameters, dialect: Dialect) -> Operation:
    return _asking(_quotes, tuple(str(parameters.take("symbols")).split(",")[:50]))


def read_depth(parameters: Parameters, dialect: Dialect) -> Operation:
    parameters.ignore("ohlcv_flag")
    return _asking(_depth, parameters.text("symbol"))


def read_status(parameters: Parameters, dialect: Dialect) -> Operation:
    return _asking(_status)


def read_candles(parameters: Parameters, dialect: Dialect) -> Operation:
    parameters.ignore("cont_flag", "oi_flag")
    span: list[float]
    try:
        if parameters.choice("date_format", {"0": False, "1": True}):
            days = (
                date.fromisoformat(parameters.text(name)) for name in ("range_from", "range_to")
            )
            ends = zip(days, (time.min, time.max), strict=True)
            span = [datetime.combine(*each, ZoneInfo("Asia/Kolkata")).timestamp() for each in ends]
        else:
            span = [int(parameters.text(name)) for name in ("range_from", "range_to")]
    except (ValueError, OverflowError):
        raise Complaint("range_from and range_to: must be as date_format says") from None
    return _asking(
        _candles, parameters.text("symbol"), parameters.choice("resolution", _RESOLUTIONS), *span
    )


def _asking(function: object, *arguments: object) -> Operation:
    return Operation("info", detail=Query(function, arguments))  # type: ignore[arg-type]


def _tape(dialect: Dialect, symbol: str, at: float = math.inf) -> Tape | None:
    if symbol in dialect.instruments:
        return dialect.exchange.feed(symbol, at).tape
    dialect.unlisted.add(symbol[:40])
    return None


def _today(tape: Tape, as_of: float) -> tuple[int, Candle, Json]:
    number = tape.latest_id(as_of)
    day = tape.candle_at(DAY, tape.moment_of(number), number)
    before = tape.price(day.first_id - 1)
    change = {"ch": day.close - before, "chp": round((day.close / before - 1) * 100, 2)}
    return number, day, change | {"prev_close_price": before, "atp": round(day.average_price, 2)}


def _quotes(dialect: Dialect, as_of: float, symbols: tuple[str, ...]) -> Json:
    rows = []
    for symbol in symbols:
        if (tape := _tape(dialect, symbol)) is None:
            rows.append(
                {"n": symbol, "s": "error", "v": {"code": -300, "errmsg": "invalid symbol"}}
            )
            continue
        number, day, change = _today(tape, as_of)
        (bid, _), (ask, _) = tape.best(number)
        prices = {
            "lp": day.close,
            "open_price": day.open,
            "high_price": day.high,
            "low_price": day.low,
        }
        more = {
            "bid": bid,
            "ask": ask,
            "spread": ask - bid,
            "volume": day.volume,
            "tt": str(int(day.begins)),
        }
        rows.append({"n": symbol, "s": "ok", "v": words.listing(symbol) | prices | more | change})
    return words.success(d=rows)


def _depth(dialect: Dialect, as_of: float, symbol: str) -> object:
    if (tape := _tape(dialect, symbol)) is None:
        return Answer("refused", detail="symbol")
    number, day, change = _today(tape, as_of)
    row = {
        "ltp": day.close,
        "o": day.open,
        "h": day.high,
        "l": day.low,
        "c": change["prev_close_price"],
    }
    row |= change | {"v": day.volume, "ltt": int(tape.moment_of(number))}
    for name, side in (("bids", "buy"), ("ask", "sell")):
        levels = list(tape.levels(number, side))
        row[name] = [{"price": price, "volume": size, "ord": 1} for price, size in levels[:5]]
        row[f"total{side}qty"] = sum(size for _, size in levels)
    return words.success(d={symbol: row})


def _candles(
    dialect: Dialect, as_of: float, symbol: str, interval: Interval, since: float, until: float
) -> object:
    if (tape := _tape(dialect, symbol, until)) is None:
        return Answer("refused", detail="symbol")
    found = islice(tape.candles(interval, since, until, as_of), _MOST_CANDLES)
    return words.success(
        candles=[[int(e.begins), e.open, e.high, e.low, e.close, e.volume] for e in found]
    )


def _status(dialect: Dialect, as_of: float) -> Json:
    rows: dict[int, Json] = {}
    for symbol, instrument in dialect.instruments.items():
        place = {name: words.listing(symbol)[name] for name in ("exchange", "segment")}
        status = "OPEN" if instrument.hours.is_open(as_of) else "CLOSED"
        rows.setdefault(place["exchange"], place | {"market_type": "NORMAL", "status": status})
    return words.success(marketStatus=list(rows.values()))
