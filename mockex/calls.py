"""A call to the exchange, on the wire and in words that no dialect owns."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from orderproof.mockex.orders import Report, Terms, Trade

Verdict = Literal[
    "order",
    "page",
    "trades",
    "not_found",
    "duplicate",
    "refused",
    "not_open",
    "bad_request",
    "no_endpoint",
    "rate_limited",
    "banned",
    "unavailable",
    "status_unknown",
    "unlisted_error",
]


class Request(NamedTuple):
    method: str
    target: str
    headers: Mapping[str, str]
    body: bytes


Response = tuple[int, dict[str, str], bytes]  # status, headers in lowercase, body


class Answer(Struct, frozen=True):
    verdict: Verdict
    reports: Sequence[Report] = ()
    trades: Sequence[Trade] = ()
    cursor: str | None = None  # of the next page
    message: str = ""


class Operation(Struct, frozen=True):
    kind: Literal["place", "status", "cancel", "listing", "trades", "invalid"]
    client_id: str | None = None
    order_id: str | None = None
    terms: Terms | None = None
    cursor: int = 0
    complaint: Answer | None = None  # what is wrong with an invalid call
