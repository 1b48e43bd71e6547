import pytest

from orderproof.gateway import ConfigurationError, Instrument
from orderproof.gateway.venues import read_symbol_master

SHARE = "1,IDEA LIMITED,0,1,0.01,INE1,0915-1530,2026-01-05,,NSE:IDEA-EQ,10,10\n"
FUTURE = "2,NIFTY FUT,11,75,0.1,,0915-1530,2026-01-05,1769680800,NSE:NIFTY26JANFUT,10,11\n"
INDEX = "3,NIFTY50,10,0,0.05,,0915-1530,2026-01-05,,NSE:NIFTY50-INDEX,10,10\n"
AS_JSON = """{
  "NSE:IDEA-EQ": {"tickSize": 0.01, "minLotSize": 1, "expiryDate": ""},
  "NSE:NIFTY26JANFUT": {"tickSize": 0.1, "minLotSize": 75, "expiryDate": "1769680800"},
  "NSE:NIFTY50-INDEX": {"tickSize": 0.05, "minLotSize": 0}
}"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "master").write_bytes(text.encode())
        return read_symbol_master(tmp_path / "master")

    return read


@pytest.mark.parametrize(
    "text",
    [SHARE + FUTURE + INDEX, f"\ufeff{SHARE}\n,,,\n{FUTURE}".replace("\n", "\r\n"), AS_JSON],
)
def test_each_tradable_symbol_gets_its_tick_lot_and_expiry(read, text):
    assert read(text) == {
        "NSE:IDEA-EQ": Instrument(tick="0.01"),
        "NSE:NIFTY26JANFUT": Instrument(tick="0.1", lot=75, expires_at=1769680800),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no tradable symbol"),
        (SHARE.replace(",", ";"), "line 1 lacks 10 columns"),
        (SHARE + FUTURE.replace("0.1", "tick"), "line 2: the tick"),
        (SHARE + FUTURE.replace("1769680800", "1.77E+09"), "line 2: the expiry"),
        ("0," + SHARE, "is no symbol"),
        (SHARE + SHARE.replace("0.01", "0.05"), "stands twice"),
        ('{"NSE:IDEA-EQ": {"minLotSize": 1}}', "NSE:IDEA-EQ.*tickSize"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_place(read, text, cause):
    with pytest.raises(ConfigurationError, match=cause):
        read(text)
