"""Reads `Retry-After` (RFC 9110, section 10.2.3)."""

import re
from calendar import timegm
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import lru_cache

_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,12})?")


def retry_after_seconds(headers: Mapping[str, str], venue_now: float) -> float | None:
    """The wait that a reply asks for, or None if it names none that can be read."""
    text = headers.get("retry-after", "")
    seconds = header_number(text)
    if seconds is not None:
        return seconds
    return seconds_until(http_timestamp(text), headers, venue_now)


def header_number(text: str) -> float | None:
    return float(text) if _SECONDS.fullmatch(text.strip()) else None


def seconds_until(
    moment: float | None, headers: Mapping[str, str], venue_now: float
) -> float | None:
    """The moment is on the venue's clock, which the reply's own date tells better than ours."""
    if moment is None:
        return None
    return max(moment - (http_timestamp(headers.get("date", "")) or venue_now), 0.0)


@lru_cache(maxsize=8)
def http_timestamp(text: str) -> float | None:
    try:
        return timegm(parsedate_to_datetime(text).utctimetuple())  # with no zone, it is in GMT
    except (ValueError, OverflowError):
        return None
