"""What a dialect must provide."""

from typing import Literal, Protocol

from orderproof.mockex.calls import Answer, Operation, Request, Response
from orderproof.mockex.orders import Report

HintForm = Literal["seconds", "date", "missing", "unreadable"]


class Dialect(Protocol):
    symbols: tuple[str, ...]

    def parse(self, request: Request) -> Operation:
        """Never raises: a call that makes no sense is an `invalid` operation."""

    def render(self, answer: Answer) -> Response: ...

    def wait_headers(self, form: HintForm, seconds: float, venue_time: float) -> dict[str, str]:
        """The headers that ask a client to wait."""

    def without_id(self, response: Response) -> Response:
        """The same success with the orders' IDs left out."""

    def push(self, report: Report) -> bytes: ...
