"""A call to the exchange, as it is on the wire."""

from collections.abc import Mapping
from typing import NamedTuple

# The credentials that the mock starts with.
KEY = "mock-key"
SECRET = "mock-secret"


class Credentials(NamedTuple):
    key: str = KEY  # FYERS's app ID
    secret: str = SECRET  # FYERS's access token


class Request(NamedTuple):
    method: str
    target: str  # path and query
    headers: Mapping[str, str]  # names in lowercase
    body: bytes

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")


Response = tuple[int, dict[str, str], bytes]  # status, headers in lowercase, body
