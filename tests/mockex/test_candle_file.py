from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from orderproof.mockex import BadMarket, market_named, read_candles
from orderproof.mockex.prices import candle_file

FIRST = datetime(2026, 1, 12, 22, tzinfo=UTC)
ROWS = [(1234.5 + n, 1240.25 + n, 1230.0 + n, 1235.5 + n, 12.5) for n in range(4)]
HEADER = "Time,Open,High,Low,Close,Volume\n"


def written(spelling="%Y-%m-%d %H:%M", step=timedelta(hours=1), first=FIRST):
    moments = [first + n * step for n in range(len(ROWS))]
    stamps = [spelling(each) if callable(spelling) else each.strftime(spelling) for each in moments]
    return HEADER + "".join(
        ",".join(map(str, (s, *row))) + "\n" for s, row in zip(stamps, ROWS, strict=True)
    )


@pytest.fixture
def load(tmp_path):
    def load(content, *more):
        (path := tmp_path / "candles.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return market_named(str(path), 1, *more)

    return load


PLAIN = written()
FORMS = {
    "BOM": "\ufeff" + PLAIN,
    "UTF-16": PLAIN.encode("utf-16"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "blank rows": PLAIN.replace("\n", "\n,,,,,\n\n"),
    "a title": "BTC, hourly\n\n" + PLAIN,
    "newest first": HEADER + "".join(PLAIN.splitlines(True)[:0:-1]),
    "day first": written("%d.%m.%Y %H:%M"),
    "month first": written("%m/%d/%Y %I:%M %p"),
    "named months": written("%d-%b-%Y %H:%M"),
    "date and time apart": "Date," + written("%Y%m%d,%H:%M"),
    "TradingView's": written("%Y-%m-%dT%H:%M:%SZ"),
    "Binance's": written(lambda each: int(each.timestamp() * 1e6)).removeprefix(HEADER),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_gives_the_same_candles_however_it_was_saved(load, form):
    file = load(FORMS[form]).path
    assert list(zip(*file.prices, file.volumes, strict=True)) == ROWS
    assert (file.seconds, file.times[0]) == (3600, FIRST.timestamp())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (written("%d/%m/%Y", timedelta(1), datetime(2026, 1, 2)), "day or the month first"),
        (PLAIN.replace("1235.5", "n/a", 1), "line 2: cannot read 'n/a'"),
        (PLAIN.replace("1230.0", "1239"), "line 2: open and close must lie from low to high"),
        (PLAIN.replace("23:00", "21:00"), "line 3: its time is out of order"),
        (PLAIN.replace("High", "Top"), "no header names the columns"),
        (written("%Y-%m-%d %X", timedelta(seconds=1)), "a minute or more"),
        (HEADER + "1767225600;1.234;1.234;1.234;1.234;1\n" * 2, "too few columns"),
        ((HEADER + "1767225600,1.234,1.234,1.234,1.234,1\n" * 2).replace(",", ";"), "thousands"),
        ("", "no header"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(BadMarket, match=f"candles.csv.*{cause}"):
        load(content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CANDLES"])
def test_a_file_past_a_limit_is_refused_before_its_rows_are_read(load, monkeypatch, limit):
    monkeypatch.setattr(candle_file, limit, 100)
    with pytest.raises(BadMarket, match=r"larger than|more than 100 candles"):
        load("not a row\n" * 201)


def test_the_market_plays_the_file_and_shows_what_came_before_as_history(load, open_venue):
    venue = open_venue("binance", market=load(PLAIN, "2026-01-13"))
    assert venue.exchange.price("BTCUSDT") == Decimal("1236.5")
    venue.clock.advance(7199)
    candles = venue.get("/api/v3/klines", symbol="BTCUSDT", interval="1h", limit=4)
    assert [tuple(map(float, each[1:6])) for each in candles] == ROWS


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("crush",), "no market 'crush'; choose from flat"),
        (("missing.csv",), "cannot read missing.csv"),
        (("flat", "2026-01-01"), "needs a candle file"),
        (("flat", None, ["BTC=-1"]), "write a balance as BTC=0.5"),
        (("flat", None, ["BTC=1", "btc=2"]), "BTC is given twice"),
    ],
)
def test_a_market_that_is_wrongly_named_is_refused_with_the_cause(words, cause):
    with pytest.raises(BadMarket, match=cause):
        market_named(words[0], 1, *words[1:])


@pytest.mark.parametrize(
    ("start", "cause"),
    [("01/02/2026", "as 2026-01-31"), ("2027-01-01", "go from 2026-01-12 22:00")],
)
def test_a_start_that_the_file_does_not_have_is_refused(load, start, cause):
    with pytest.raises(BadMarket, match=cause):
        load(PLAIN, start)


AS_SITES_SAVE_THEM = {
    "investing.com": (
        '\ufeff"Date","Price","Open","High","Low","Vol.","Change %"\n'
        '"01/15/2024","1,004.5","1,002.5","1,005.5","1,001.5","","0.20%"\n'
        '"01/14/2024","1,002.5","1,000.5","1,003.5","999.5","12.500K","-0.10%"\n'
    ),
    "investing.com, older": (
        '"Date","Price","Open","High","Low","Vol.","Change %"\n'
        '"Jan 15, 2024","1,004.5","1,002.5","1,005.5","1,001.5","-","0.20%"\n'
        '"Jan 14, 2024","1,002.5","1,000.5","1,003.5","999.5","1.25M","-0.10%"\n'
    ),
    "MetaTrader, no header": (
        "2020.09.08;00:00:00;1000.5;1003.5;999.5;1002.5;7\n"
        "2020.09.08;00:01:00;1002.5;1005.5;1001.5;1004.5;9\n"
    ),
    "MetaTrader 4": (
        "2020.09.08,00:00,1000.5,1003.5,999.5,1002.5,7\r\n"
        "2020.09.08,00:01,1002.5,1005.5,1001.5,1004.5,9\r\n"
    ),
    "MetaTrader 5, from a chart": (
        "2020.09.08 00:00,1000.5,1003.5,999.5,1002.5,7,0\n"
        "2020.09.08 00:01,1002.5,1005.5,1001.5,1004.5,9,0\n"
    ),
    "MetaTrader 5": (
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>\n"
        "2020.09.08\t00:00:00\t1000.5\t1003.5\t999.5\t1002.5\t7\t0\t2\n"
        "2020.09.08\t00:01:00\t1002.5\t1005.5\t1001.5\t1004.5\t9\t0\t2\n"
    ),
    "digits alone": (
        "<TICKER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\n"
        "EURUSD,20200908,000000,1000.5,1003.5,999.5,1002.5,7\n"
        "EURUSD,20200908,000100,1002.5,1005.5,1001.5,1004.5,9\n"
    ),
}


@pytest.mark.parametrize("source", AS_SITES_SAVE_THEM)
def test_candles_are_read_as_sites_and_terminals_save_them(tmp_path, source):
    (tmp_path / "c.csv").write_text(AS_SITES_SAVE_THEM[source], newline="")
    file = read_candles(tmp_path / "c.csv")
    assert list(zip(*file.prices, strict=True)) == [
        (1000.5, 1003.5, 999.5, 1002.5),
        (1002.5, 1005.5, 1001.5, 1004.5),
    ]
    assert file.seconds == (86_400 if "investing" in source else 60)
    assert file.volumes[0] in (7, 12_500, 1_250_000)
