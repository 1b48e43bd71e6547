"""What a dialect must provide. One instance serves one exchange."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from email.utils import formatdate
from functools import lru_cache
from typing import ClassVar, Literal

from msgspec.structs import replace

from orderproof.mockex.calls import Credentials, Request, Response
from orderproof.mockex.market.exchange import Clock, Exchange, IdRule
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Report, TimeInForce

# "date" names a moment on the venue's clock, and "seconds" a length.
HintForm = Literal["seconds", "date", "missing", "unreadable"]


class Dialect(ABC):
    # The first four are ordinary and alike in their rules; the fifth cannot be traded.
    instruments: Mapping[str, Instrument]
    default_time_in_force: ClassVar[TimeInForce]
    max_client_id_length: ClassVar[int]
    # Whether the reply to a cancel says only that it is taken, and not how the order ended.
    only_accepts_cancels: ClassVar[bool] = False
    # Whether a call carries a timestamp, and is refused if it arrives late.
    requests_expire: ClassVar[bool] = False
    # The venue's own name for the account. Set it to play another account.
    account_id: str
    # Setting others makes the old ones expire. The reference venue asks for none.
    credentials = Credentials()
    # The published limits, as weight in so many seconds. They are reported, and not enforced.
    rates: ClassVar[tuple[tuple[int, int], ...]] = ()
    # If its reads cover only today: how many seconds its day begins before midnight UTC.
    day_starts_seconds_early: ClassVar[int | None] = None
    history_has_client_ids: ClassVar[bool] = True
    # What the venue's documents leave open. Each is off unless asked for, and the harness draws it.
    known_quirks: ClassVar[Mapping[str, str]] = {}

    def __init__(self, clock: Clock, quirks: Collection[str] = (), page_size: int = 100) -> None:
        """`page_size` is for a venue whose callers cannot choose one."""
        self.clock = clock
        self.quirks = quirks
        self.page_size = page_size
        self.exchange = Exchange(self, clock)

    @property
    @abstractmethod
    def id_rule(self) -> IdRule: ...

    @abstractmethod
    def order_id(self, number: int) -> str:
        """The venue's ID for its `number`th order."""

    @abstractmethod
    def parse(self, request: Request) -> Operation:
        """Never raises, and changes nothing. A bad call or bad credentials make it `invalid`."""

    def is_expired(self, operation: Operation) -> bool:
        """Whether the venue would now refuse the call for its timestamp."""
        return False

    @abstractmethod
    def perform(self, operation: Operation, as_of: float) -> Answer:
        """Act on a valid call. A read sees the exchange as it was at `as_of`."""

    @abstractmethod
    def render(self, operation: Operation, answer: Answer) -> Response:
        """Any verdict but a success can come for any operation, since faults inject them."""

    @abstractmethod
    def wait_headers(self, form: HintForm, seconds: float) -> dict[str, str]:
        """What asks a caller to wait at least `seconds`, in the venue's nearest way to `form`.

        They replace those of the rendered reply. Only "seconds" and "date" may be readable.
        """

    @abstractmethod
    def without_id(self, response: Response) -> Response:
        """The same "order" or "page" reply without the orders' IDs, and not as an empty page."""

    @abstractmethod
    def push(self, report: Report) -> bytes:
        """One message of the venue's push channel."""

    def first_page(self, operation: Operation) -> Operation:
        """The same listing without its cursor."""
        return operation

    def list_too(self, symbols: Collection[str]) -> None:
        """Trade these symbols as well, under the rules of the first."""
        usual = next(iter(self.instruments.values()))
        more = {symbol: usual for symbol in symbols if symbol not in self.instruments}
        self.instruments = {**self.instruments, **more}

    def change_instrument(self, symbol: str, **changes: object) -> None:
        """Give a symbol other rules from now on, on this exchange alone."""
        changed = replace(self.instruments[symbol], **changes)
        self.instruments = {**self.instruments, symbol: changed}

    def answer(self, operation: Operation, lag_seconds: float = 0.0) -> Answer:
        if operation.complaint is not None:
            return operation.complaint
        if self.is_expired(operation):
            return Answer("expired")
        return self.perform(operation, self.clock.now() - lag_seconds)


def retry_after(form: HintForm, seconds: float, now: float) -> dict[str, str]:
    if form == "seconds":
        return {"retry-after": str(math.ceil(seconds))}
    if form == "date":
        return {"retry-after": http_date(math.ceil(now + seconds))}
    return {"retry-after": "soon"} if form == "unreadable" else {}


@lru_cache(maxsize=4096)
def http_date(moment: int) -> str:
    return formatdate(moment, usegmt=True)
