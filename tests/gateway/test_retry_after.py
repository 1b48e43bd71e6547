import pytest

from orderproof.gateway.venues.retry_after import retry_after_seconds

NOON = 784_123_200.0  # Sun, 06 Nov 1994 12:00:00 GMT


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("7", 7),
        (" 1.5 ", 1.5),
        ("Sun, 06 Nov 1994 12:00:30 GMT", 30),
        ("Sunday, 06-Nov-94 12:00:30 GMT", 30),
        ("Sun Nov  6 12:00:30 1994", 30),
        ("Sun, 06 Nov 1994 11:00:00 GMT", 0),
        *[(text, None) for text in ("", "soon", "-1", "nan", "inf", "1e9")],
    ],
)
def test_a_hint_is_read_in_each_form_that_http_allows(text, seconds):
    assert retry_after_seconds({"retry-after": text}, NOON) == seconds


def test_a_date_is_read_against_the_venues_clock():
    headers = {
        "retry-after": "Sun, 06 Nov 1994 11:00:30 GMT",
        "date": "Sun, 06 Nov 1994 11:00:00 GMT",
    }
    assert retry_after_seconds(headers, NOON) == 30
