"""What an adapter must provide, and the answers that it may give."""

import ipaddress
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.values.amounts import ZERO, parse_total
from orderproof.gateway.values.errors import ConfigurationError, NotOffered
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import Order, Orphan, Report, Trade
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.retry_after import retry_after_seconds

DEFAULT_SETTLE_SECONDS = 30.0
MAX_SETTLE_SECONDS = 24 * 3600
# What a `read_` method may raise on bytes that it cannot understand.
UNREADABLE = (ValueError, ArithmeticError, RecursionError)
NO_PRICE = "no_price"  # the detail of an answer that has no candle in it
NEXT_PAGE = "next"  # a cursor, where pages go by number: the adapter is then given that number

Credential = str | Callable[[], str]
Id = Annotated[str, Meta(min_length=1, max_length=128)]


class Repeats(StrEnum):
    """How long a venue refuses a client order ID that it has seen."""

    FOR_EVER = "for ever"
    WHILE_OPEN = "while open"
    NEVER = "never"


class Outcome(StrEnum):
    FOUND = "found"
    MISSING = "missing"
    REFUSED = "refused"
    DUPLICATE = "duplicate"
    RATE_LIMITED = "rate_limited"
    NOT_CONNECTED = "not_connected"
    EXPIRED = "expired"  # refused for its timestamp
    ACCEPTED = "accepted"  # a cancel was taken, with no word of the order
    UNCLEAR = "unclear"


class Denial(Struct, frozen=True):
    """A reply that says that no call of ours would be served."""

    kind: Literal["unauthorized", "firewall"]
    message: str
    spares_reads: bool = False  # so their success is no sign that it is over


class StreamOpening(Struct, frozen=True):
    url: str  # as http or https
    headers: Mapping[str, str] = {}
    greetings: Sequence[bytes] = ()  # each is sent once the one before was accepted

    def __repr__(self) -> str:
        return "<StreamOpening>"  # it holds the credentials


class NoCredential(Exception):
    """The caller's function gave no usable credential, so nothing was sent."""


class Charge(Struct, frozen=True):
    """Money that a position has cost or brought without a trade. A cost is negative."""

    id: str
    symbol: str
    amount: Decimal
    at: float  # on the venue's clock
    is_of_a_liquidation: bool = False


class Answer(Struct):
    outcome: Outcome
    reports: Sequence[Report] = ()
    cursor: str | None = None  # of the next page
    detail: str = ""
    trades: Sequence[tuple[str, str, Trade]] = ()  # each with its symbol and venue order ID
    rules: Rules | None = None
    message: str | None = None  # the venue's own words
    account_id: str | None = None
    held: Sequence[tuple[str, Decimal]] = ()  # positions or balances; those of one name add up
    past: Sequence[Report] = ()  # rows of the history
    price: Decimal | None = None
    priced_at: float | None = None  # on the venue's clock
    charges: Sequence[Charge] = ()
    stream_key: str | None = None
    broke_a_rule: bool = False  # the refusal is for a filter, which may have changed
    funds: Mapping[str, Decimal] | None = None  # free to spend: by quote asset, or else under ""
    begun: float = 0.0  # when the call began, on the monotonic clock
    size_bytes: int = 0
    dated: float | None = None  # on the venue's clock

    @property
    def is_public(self) -> bool:
        """Whether it may have come without any look at the credentials."""
        return self.rules is not None or self.price is not None or self.detail == NO_PRICE


class Venue(ABC):
    name: ClassVar[str]
    refuses_repeats: ClassVar[Repeats]
    max_client_id_length: ClassVar[int]
    default_time_in_force: ClassVar[str] = "day"
    rates: tuple[tuple[int, int], ...] = ()  # as published: so much weight in so many seconds
    follows_its_clock: ClassVar[bool] = False  # its timestamps or its day depend on its own clock
    lists_every_order: ClassVar[bool] = False  # one listing shows all of today's, ended ones too
    lists_every_trade: ClassVar[bool] = False  # trades cannot be asked for by order
    shows_positions: ClassVar[bool] = False  # in `account` or `positions`
    has_history: ClassVar[bool] = False
    history_needs_symbol: ClassVar[bool] = False
    names_legs: ClassVar[bool] = False  # a group's further orders get client order IDs of its own
    amends_orders: ClassVar[bool] = False  # `amend` moves an order in one call
    amends_legs: ClassVar[bool] = False  # an order of a group too, which keeps its twin
    amends_in_place: ClassVar[bool] = False  # under the same IDs
    heirs_may_carry_fills: ClassVar[bool] = False  # the new order may show the old one's total
    refuses_met_stops: ClassVar[bool] = False  # and does not trigger them at once
    remembers_unfilled_seconds: ClassVar[float] = math.inf  # from the making of one that has ended

    def __init__(
        self,
        url: str,
        *,
        allow_remote: bool = False,
        settle_seconds: float = DEFAULT_SETTLE_SECONDS,
    ) -> None:
        """`settle_seconds`: the longest a request travels plus the longest a read trails."""
        _check_url(url, allow_remote)
        if (
            type(settle_seconds) not in (int, float)
            or not 0 <= settle_seconds <= MAX_SETTLE_SECONDS
        ):
            raise ConfigurationError(f"settle_seconds: must be from 0 to {MAX_SETTLE_SECONDS}")
        self.url = url
        self.settle_seconds = settle_seconds

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def authorize(self, request: HttpRequest, venue_time: float) -> HttpRequest:
        """Add the credentials, at the last moment."""
        return request

    def unsent_secrets(self) -> Sequence[str]:
        """Those that only sign a call. What a call carries is kept out of the logs anyway."""
        return ()

    def wait_seconds(self, reply: HttpReply, venue_time: float) -> float | None:
        return retry_after_seconds(reply.headers, venue_time)

    def limits_placements_only(self, reply: HttpReply) -> bool:
        """Whether the wait that a reply asks for leaves reads and cancels free."""
        return False

    def used_share(self, reply: HttpReply) -> float | None:
        """How much of its rate the venue says is used, by whichever program."""
        return None

    def denial(self, reply: HttpReply) -> Denial | None:
        """It must not raise."""
        return Denial("unauthorized", words_of(reply)) if reply.status == 401 else None

    def may_be_moving_positions(self, traded_at: float, now: float) -> bool:
        """Whether what was traded then may now show twice, or not at all, on its way overnight."""
        return False

    def account(self) -> HttpRequest | None:
        """The call for the account's own ID. Without one, any account is taken for the same."""
        return None

    def read_account(self, reply: HttpReply) -> Answer:
        raise NotImplementedError(f"{self.name} makes no call for the account")

    def positions(self) -> Sequence[HttpRequest]:
        """The calls for what the account holds, beyond what `account` shows."""
        return ()

    def read_positions(self, reply: HttpReply) -> Answer:
        raise NotImplementedError(f"{self.name} makes no call for positions")

    def history(self, symbol: str, since: float, now: float, cursor: str | None) -> HttpRequest:
        """One page of the orders made since then, ended ones too. Needed if `has_history`."""
        raise NotImplementedError(f"{self.name} has no history")

    def read_history(self, reply: HttpReply, since: float) -> Answer:
        raise NotImplementedError(f"{self.name} has no history")

    def average_price(self, symbol: str) -> HttpRequest:
        """Needed if any rules have `bands`."""
        raise NotImplementedError(f"{self.name} has no price bands")

    def read_average_price(self, reply: HttpReply) -> Answer:
        raise NotImplementedError(f"{self.name} has no price bands")

    def price(self, symbol: str) -> HttpRequest:
        """The call for the last price."""
        raise NotOffered(f"{self.name} offers no prices, which a price_collar needs")

    def read_price(self, reply: HttpReply) -> Answer:
        raise NotOffered(f"{self.name} offers no prices")

    def price_at(self, symbol: str, moment: float) -> HttpRequest | None:
        """The call for the last price before that moment. Without one, the next seen serves."""
        return None

    def read_price_at(self, reply: HttpReply) -> Answer:
        return self.read_price(reply)

    def pair(self, asset: str, currency: str) -> str:
        """The symbol whose price is that of one in the other."""
        return asset + currency

    def charges(self, since: float, now: float, cursor: str | None) -> HttpRequest | None:
        """One page of funding and the like, where positions bear any."""
        return None

    def read_charges(self, reply: HttpReply) -> Answer:
        raise NotImplementedError(f"{self.name} has no charges")

    def seconds_to_opening(self, symbol: str, now: float) -> float:
        """By its usual hours, where it takes no order outside them."""
        return 0.0

    def buying_power(self) -> HttpRequest:
        raise NotOffered(f"check_buying_power: {self.name} shows no buying power")

    def read_buying_power(self, reply: HttpReply) -> Answer:
        raise NotOffered(f"{self.name} shows no buying power")

    def place_group(self, first: Order, legs: Sequence[Order]) -> HttpRequest:
        """Needed if any rules offer "oco" or "bracket". `read_placement` reads the reply."""
        raise NotOffered(f"{self.name} offers no brackets or OCO")

    def amend(self, old: Order, new: Order) -> HttpRequest:
        """Needed if `amends_orders`. The old order has no fills, as far as is known."""
        raise NotOffered(f"{self.name} offers no amendments")

    def read_amendment(self, reply: HttpReply, old: Order, new: Order) -> Answer:
        """As for the placement of `new`."""
        raise NotOffered(f"{self.name} offers no amendments")

    def stream(self, venue_time: float) -> StreamOpening | None:
        """How to open the stream that `read_push` reads. With none, polls do all the work."""
        return None

    def stream_key(self) -> HttpRequest | None:
        """Where the stream is opened with a key: the call that gets it, and that renews it."""
        return None

    def read_stream_key(self, reply: HttpReply) -> Answer:
        raise NotImplementedError(f"{self.name} has no key for its stream")

    def keyed_stream(self, key: str) -> StreamOpening | None:
        raise NotImplementedError(f"{self.name} has no key for its stream")

    def read_greeting(self, message: bytes) -> bool | None:
        """Whether the answer to one of the greetings accepts it. None: it is no such answer."""
        raise NotOffered(f"{self.name} offers no stream")

    def at_host(self, real: Mapping[str, str], path: str = "") -> str | None:
        """Another of the venue's addresses, by the host of its URL. A mock has all at one."""
        host = urlsplit(self.url).hostname or ""
        origin = self.url.rstrip("/") if _is_loopback(host) else real.get(host)
        return origin and origin + path

    def listing_of(self, symbol: str) -> HttpRequest | None:
        """One symbol's working orders in one page, where that weighs less than all."""
        return None

    def trades_since(self, since: float, cursor: str | None) -> HttpRequest | None:
        """One page of the trades of all orders sent since then, where `trades` has one order's."""
        return None

    def refresh_rules(self) -> None:  # noqa: B027 - most venues have nothing to refresh
        """Called at each reconciliation, before `rules`. May raise ConfigurationError."""

    def restate(self, report: Report, order: Order) -> Sequence[Report] | None:
        """What a report means, where that depends on the order that we sent. None: as it stands."""
        return None

    def read_covers(self, sent_at: float, read_at: float) -> bool:
        """Whether a read made then would show an order sent then. Both are on the venue's clock."""
        return True

    @abstractmethod
    def rules(self, symbol: str) -> Rules | HttpRequest:
        """A symbol's rules, or the call that fetches them for `read_rules`."""

    def read_rules(self, reply: HttpReply) -> Answer:
        raise NotImplementedError(f"{self.name} makes no call for rules")

    @abstractmethod
    def place(self, order: Order) -> HttpRequest: ...

    @abstractmethod
    def read_placement(self, reply: HttpReply, order: Order) -> Answer: ...

    def lookup(self, sought: Order | Orphan) -> HttpRequest:
        """By the venue's order ID once that is known. Needed unless `lists_every_order`."""
        raise NotImplementedError(f"{self.name} looks orders up in its listing")

    def read_lookup(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        raise NotImplementedError(f"{self.name} looks orders up in its listing")

    @abstractmethod
    def cancel(self, sought: Order | Orphan) -> HttpRequest: ...

    def cancel_keeping_id(self, sought: Order | Orphan) -> HttpRequest:
        """Where a cancel renames the order: one that does not. A DUPLICATE answer refuses that."""
        return self.cancel(sought)

    @abstractmethod
    def read_cancel(self, reply: HttpReply, sought: Order | Orphan) -> Answer:
        """FOUND with the order as it ended. After any other outcome, the order is read."""

    @abstractmethod
    def listing(self, cursor: str | None) -> HttpRequest:
        """One page of the working orders."""

    @abstractmethod
    def read_listing(self, reply: HttpReply) -> Answer: ...

    @abstractmethod
    def trades(self, order: Order, cursor: str | None) -> HttpRequest:
        """One page of the order's trades; with `lists_every_trade`, of all since it was sent."""

    @abstractmethod
    def read_trades(self, reply: HttpReply) -> Answer: ...

    @abstractmethod
    def read_push(self, message: bytes) -> Sequence[Report]: ...


def credential(name: str, value: str) -> str:
    """Checked here, because an HTTP library that refused it would quote it."""
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]+", value):
        raise ConfigurationError(f"{name}: must be ASCII text without spaces or line breaks")
    return value


def credential_source(name: str, value: Credential) -> Callable[[], str]:
    """What `authorize` asks at each call. It raises only NoCredential."""
    if not callable(value):
        fixed = credential(name, value)
        return lambda: fixed

    def ask() -> str:
        try:
            given = value()
        except Exception as error:  # whose text may hold the credential
            raise NoCredential(f"the function for {name} raised {type(error).__name__}") from None
        try:
            return credential(name, given)
        except ConfigurationError as error:
            raise NoCredential(str(error)) from None

    return ask


class _Words(Struct):
    message: str = ""
    msg: str = ""


def words_of(reply: HttpReply) -> str:
    """An error's message, or its status if it has none that can be read."""
    try:
        said = msgspec.json.decode(reply.body, type=_Words)
    except UNREADABLE:
        said = _Words()
    return said.message or said.msg or f"HTTP {reply.status}"


def unreadable_order(client_order_id: str, venue_order_id: str, symbol: str = "") -> Report:
    """Stands for a listed order of a kind that we never send. If it is ours, it is a mismatch."""
    return Report(
        client_order_id=client_order_id,
        venue_order_id=venue_order_id,
        symbol=symbol,
        side="",
        quantity=ZERO,
        limit_price=None,
        stop_price=None,
        state=State.OPEN,
        filled=ZERO,
    )


def optional_amount(value: object) -> Decimal | None:
    """Venues write a price that does not apply as zero, or as null."""
    return None if value is None else parse_total(value) or None


def _check_url(url: str, allow_remote: bool) -> None:
    # The messages leave the URL out: a wrong one may hold a password.
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.port != 0
    except (ValueError, AttributeError):
        valid = False
    if not valid or not parts.hostname or not url.isprintable() or set(url) & set("@\\?# "):
        raise ConfigurationError("url: must be a scheme, host and port: http://127.0.0.1:8400")
    if parts.path not in ("", "/"):
        raise ConfigurationError("url: must have no path")
    if _is_loopback(parts.hostname):
        return
    if allow_remote is not True:
        raise ConfigurationError("url: is not loopback; pass allow_remote=True to trade there")
    if parts.scheme != "https":
        raise ConfigurationError("url: a remote venue needs https")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
