"""What a dialect must provide. One instance serves one exchange."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from email.utils import formatdate
from functools import lru_cache
from typing import Any, ClassVar, Literal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.mockex.calls import Credentials, Request, Response
from orderproof.mockex.dialects.parsing import Routes
from orderproof.mockex.dialects.wording import Usage
from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.instruments import Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Report, Status, TimeInForce
from orderproof.mockex.market.rules import IdRule
from orderproof.mockex.prices.choosing import BadMarket
from orderproof.mockex.prices.feeds import Clock, Market
from orderproof.mockex.prices.hours import ALWAYS
from orderproof.mockex.streams import Lines, Stream

# "date" names a moment on the venue's clock, and "seconds" a length.
HintForm = Literal["seconds", "date", "missing", "unreadable"]

_TICKS_AT_LEAST = 10_000  # in the price of a user's candles


class Query(Struct, frozen=True):
    """The detail of a read that shows no order: what makes its answer, from the dialect on."""

    function: Callable[..., object]
    arguments: tuple[Any, ...] = ()


class Dialect(ABC):
    # The first four are ordinary and alike in their rules; the fifth cannot be traded.
    instruments: Mapping[str, Instrument]
    routes: ClassVar[Routes[Any]]
    streams: ClassVar[Mapping[str, Callable[..., Stream]]] = {}  # by the start of the path
    hosts: ClassVar[tuple[str, ...]] = ()  # the real venue's domains
    order_kinds: ClassVar[str]  # in the venue's words, for the manual
    symbol_pattern: ClassVar[str] = r"[!-~]{1,40}"
    exchange_type: ClassVar[type[Exchange]] = Exchange
    cash_asset: ClassVar[str] = "USD"
    default_time_in_force: ClassVar[TimeInForce]
    max_client_id_length: ClassVar[int]
    # Whether the reply to a cancel says only that it is taken, and not how the order ended.
    only_accepts_cancels: ClassVar[bool] = False
    unfilled_ends_as: ClassVar[Status] = "expired"
    # Whether its words for an overload promise that it did nothing.
    overload_is_certain: ClassVar[bool] = False
    market_orders_rest: ClassVar[bool] = False
    refuses_met_stops: ClassVar[bool] = False
    refuses_unmet_fok: ClassVar[bool] = False
    takes_orders_when_closed: ClassVar[bool] = False
    part_fills_shrink_exits: ClassVar[bool] = False
    sells_more_than_is_held: ClassVar[bool] = False
    # Whether a call carries a timestamp, and is refused if it arrives late.
    requests_expire: ClassVar[bool] = False
    # The venue's own name for the account. Set it to play another account.
    account_id: str
    # Setting others makes the old ones expire. None takes any. The reference venue asks for none.
    credentials: Credentials | None = Credentials()
    # The published limits, as weight and as new orders in so many seconds. A market enforces them.
    rates: ClassVar[tuple[tuple[int, int], ...]] = ()
    order_rates: ClassVar[tuple[tuple[int, int], ...]] = ()
    # If its reads cover only today: how many seconds its day begins before midnight UTC.
    day_starts_seconds_early: ClassVar[int | None] = None
    # The paths that give the latest price, as a pattern; and their fields that hold it.
    tickers: ClassVar[tuple[str, tuple[str, ...]]] = "/price", ("price",)
    changes_its_ticks: ClassVar[bool] = False  # and its lots, while they trade
    refuses_opposites: ClassVar[bool] = False  # an order that could meet another of the account's
    remembers_unfilled_seconds: ClassVar[float] = math.inf  # from the making of one that has ended
    history_has_client_ids: ClassVar[bool] = True
    # What the venue's documents leave open. Each is off unless asked for, and the harness draws it.
    known_quirks: ClassVar[Mapping[str, str]] = {}

    def __init__(
        self,
        clock: Clock,
        quirks: Collection[str] = (),
        page_size: int = 100,
        market: Market | None = None,
    ) -> None:
        """`page_size` is for a venue whose callers cannot choose one."""
        self.clock = clock
        self.quirks = quirks
        self.page_size = page_size
        self.market = market
        self.exchange = self.exchange_type(self, clock, market)
        self.lines = Lines(clock)
        self.unlisted: set[str] = set()  # symbols that callers asked for in vain
        self.usage = [Usage(seconds, most) for most, seconds in self.rates]
        self.order_usage = [Usage(seconds, most) for most, seconds in self.order_rates if market]
        if market is not None:
            self.instruments = {
                name: self._in_the_market(name, each) for name, each in self.instruments.items()
            }
            self._open_balances(market.balances)

    @property
    @abstractmethod
    def id_rule(self) -> IdRule: ...

    @abstractmethod
    def order_id(self, number: int, symbol: str = "", number_in_symbol: int = 0) -> str:
        """The ID of the `number`th order. It is unique, though the wire may show only a part."""

    def full_id(self, symbol: str, wire_id: str) -> str:
        return wire_id

    def assets(self, symbol: str) -> tuple[str, str]:
        return symbol, self.cash_asset

    def as_listed(self, symbol: str, plain: Instrument) -> Instrument:
        """With the real venue's price, fees, filters and hours, for a market."""
        return plain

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
    def word(self, operation: Operation, answer: Answer) -> Response:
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

    def weight_spent(self, operation: Operation, answer: Answer) -> int:
        return operation.weight

    def list_too(self, symbols: Collection[str]) -> None:
        """Trade these symbols as well, under the rules of the one that they are most like.

        Raises BadMarket for one that the venue would not spell so.
        """
        plain = type(self).instruments
        for symbol in (each for each in symbols if each not in self.instruments):
            if not re.fullmatch(self.symbol_pattern, symbol):
                example = next(iter(plain))
                raise BadMarket(
                    f"this venue writes symbols like {example}, and not {symbol[:40]!a}"
                )
            alike = (name for name in plain if ("/" in name) == ("/" in symbol))
            rules = plain[next(alike, next(iter(plain)))]
            rules = self._in_the_market(symbol, rules) if self.market else rules
            self.instruments = {**self.instruments, symbol: rules}
        if self.market is not None:
            self._open_balances(self.market.balances)

    def set_prices_by_hand(self) -> None:
        """With no market: take the real venue's rules, and fill orders by `exchange.move_price`."""
        self.exchange.set_prices = {}
        self.instruments = {
            symbol: replace(self.as_listed(symbol, plain), mark=plain.mark, tick=plain.tick)
            if plain.offers
            else plain
            for symbol, plain in self.instruments.items()
        }

    def check_balances(self) -> None:
        """Once every symbol is listed. Raises BadMarket for an asset that none of them trades."""
        known = {asset for symbol in self.instruments for asset in self.assets(symbol)}
        if unknown := set(self.market.balances if self.market else ()) - known:
            listed = ", ".join(sorted(known))
            raise BadMarket(f"no symbol trades {min(unknown)[:40]!a}; the assets are {listed}")

    def change_instrument(self, symbol: str, **changes: object) -> None:
        """Give a symbol other rules from now on, on this exchange alone."""
        changed = replace(self.instruments[symbol], **changes)
        if self.market and changed.tick and "tick" in changes:
            self.exchange.feed(symbol).tape.set_tick(changed.tick)
        self.instruments = {**self.instruments, symbol: changed}

    def limit_orders(self, count: int, seconds: int) -> None:
        """Enforce a limit on new orders in each window of the clock."""
        self.order_usage.append(Usage(seconds, count))

    def answer(self, operation: Operation, lag_seconds: float = 0.0) -> Answer:
        now = self.clock.now()
        orders = 1 + len(operation.legs) if operation.kind == "place" else 0
        if self.market and (wait := _wait(self.usage, now, operation.weight)):
            return Answer("rate_limited", wait_seconds=wait)
        if operation.complaint is not None:
            answer = operation.complaint
        elif self.is_expired(operation):
            answer = Answer("expired")
        elif orders and (wait := _wait(self.order_usage, now, orders)):
            answer = Answer("rate_limited", wait_seconds=wait, limits_orders_only=True)
        else:
            answer = self.perform(operation, now - lag_seconds)
        for usage in self.usage:
            usage.spend(now, self.weight_spent(operation, answer))
        for usage in self.order_usage if answer.verdict == "order" else ():
            usage.spend(now, orders)
        return answer

    def ask(self, query: Query, as_of: float) -> Answer:
        found = query.function(self, as_of, *query.arguments)
        return found if isinstance(found, Answer) else Answer("info", detail=found)

    def render(self, operation: Operation, answer: Answer) -> Response:
        response = self.word(operation, answer)
        if answer.wait_seconds:
            response[1].update(self.wait_headers("seconds", answer.wait_seconds))
        return response

    def without_prices(self, request: Request, response: Response) -> Response | None:
        """A ticker's reply during maintenance, with 0 for each price. None if it is no ticker."""
        paths, fields = self.tickers
        if not re.search(paths, request.target.partition("?")[0]):
            return None
        prices = rf'("(?:{"|".join(fields)})":"?)[0-9.]+'.encode()
        return response[0], response[1], re.sub(prices, rb"\g<1>0.0", response[2])

    def stream_at(self, request: Request) -> Stream | None:
        """For a WebSocket's opening request. None: the mock has no such stream."""
        path = request.target.partition("?")[0]
        for start, stream in self.streams.items():
            if path == start or path.startswith(f"{start}/"):
                return stream(self, request)
        return None

    def accepts(self, key: object, secret: object) -> bool:
        return self.credentials is None or (key, secret) == self.credentials

    def _in_the_market(self, symbol: str, plain: Instrument) -> Instrument:
        assert self.market is not None
        listed = self.as_listed(symbol, plain) if plain.offers else plain
        if self.market.always_open:
            listed = replace(listed, hours=ALWAYS)
        if not isinstance(file := self.market.path, str) and (tick := listed.tick):
            first = Decimal(file.prices[0][self.market.first_row])
            while tick * _TICKS_AT_LEAST > first and tick > Decimal("1e-12"):
                tick = tick.scaleb(-1)
            listed = replace(listed, tick=tick, mark=max(2, round(first / tick)) * tick)
        return listed

    def _open_balances(self, balances: Mapping[str, Decimal]) -> None:
        symbols = {self.assets(name)[0]: name for name in reversed(list(self.instruments))}
        account = self.exchange.account
        for asset, amount in balances.items():
            account.opening_cash.pop(asset, None)
            if symbol := symbols.get(asset):
                account.holdings[symbol] = amount
            else:
                account.opening_cash[asset] = amount


def _wait(limits: list[Usage], now: float, weight: int) -> float:
    full = (each for each in limits if each.spent(now) + weight > each.most)
    return max((each.window_end(now) - now for each in full), default=0.0)


def retry_after(form: HintForm, seconds: float, now: float) -> dict[str, str]:
    if form == "seconds":
        return {"retry-after": str(math.ceil(seconds))}
    if form == "date":
        return {"retry-after": http_date(math.ceil(now + seconds))}
    return {"retry-after": "soon"} if form == "unreadable" else {}


@lru_cache(maxsize=4096)
def http_date(moment: int) -> str:
    return formatdate(moment, usegmt=True)
