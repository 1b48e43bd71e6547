"""Reads `Retry-After` (RFC 9110, section 10.2.3)."""

import re
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,12})?")


def retry_after_seconds(headers: Mapping[str, str], wall_now: float) -> float | None:
    """The wait that a reply asks for, or None if it names none that can be read."""
    text = headers.get("retry-after", "").strip()
    if _SECONDS.fullmatch(text):
        return float(text)
    retry_at = _timestamp(text)
    if retry_at is None:
        return None
    # The date is on the venue's clock, which need not agree with ours.
    venue_now = _timestamp(headers.get("date", ""))
    return max(retry_at - (wall_now if venue_now is None else venue_now), 0.0)


def _timestamp(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
