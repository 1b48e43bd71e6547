"""The checks that need a figure from the venue: the price collar, buying power and the daily loss.

Each is off unless the limits ask for it, since each costs a call before an order can go.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.gateway.account.valuing import Valuer
from orderproof.gateway.calls.client import Client
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.account import LossStop
from orderproof.gateway.values.amounts import EXACT, ZERO, signed, total
from orderproof.gateway.values.limits import Limits
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.profit import day_of
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import WORKING
from orderproof.gateway.venues.base import Venue


class Quote(Struct, frozen=True):
    """What was read for one request. None: it was not needed, or could not be read."""

    price: Decimal | None = None
    buying_power: Decimal | None = None
    read_at: float = 0.0  # on the venue's clock, before the reads
    is_valued: bool = True  # all that is held, if the loss limit needs that


NO_QUOTE = Quote()
OLDEST_PRICE_SECONDS = 4 * 86_400  # of the last trade; a long weekend is shorter


def check_offered(venue: Venue, limits: Limits) -> None:
    """A check that could never pass is refused as the gateway opens."""
    if limits.price_collar:
        venue.price(min(limits.symbols))
    if limits.check_buying_power:
        venue.buying_power()


@dataclass
class Money:
    venue: Venue
    client: Client
    reader: Reader
    valuer: Valuer
    book: Book
    limits: Limits
    log: Log
    clock: Clock
    lock: Lock
    read_orders_in: Callable[[str, float], None] = lambda symbol, give_up_at: None

    def quote(self, request: OrderRequest, give_up_at: float) -> Quote:
        limits, read_at = self.limits, self.client.venue_time()
        if request.symbol not in limits.symbols and not request.reduce_only:
            return NO_QUOTE
        if request.reduce_only:  # which waits for no call that it can do without
            is_priced = request.limit_price or request.take_profit
            wants_price, wants_power = bool(limits.price_collar and is_priced), False
        else:
            wants_price = bool(limits.price_collar)
            wants_power = limits.check_buying_power
        price = self.price(request.symbol, give_up_at) if wants_price else None
        power = self._buying_power(request.symbol, give_up_at) if wants_power else None
        wants_values = limits.max_daily_loss and not request.reduce_only
        is_valued = not wants_values or self.valuer.value_everything(give_up_at)
        if wants_values:
            self._make_sure_of_a_loss(give_up_at)
        return Quote(price, power, read_at, is_valued)

    def price(self, symbol: str, give_up_at: float) -> Decimal | None:
        return self.valuer.price(symbol, give_up_at, OLDEST_PRICE_SECONDS)

    def value_positions(self, give_up_at: float) -> None:
        if self.limits.max_daily_loss:
            self.valuer.value_everything(give_up_at, fresh_seconds=0)
            self._make_sure_of_a_loss(give_up_at)

    def _make_sure_of_a_loss(self, give_up_at: float) -> None:
        with self.lock:
            is_unsure = self.is_past_daily_loss() and self.book.account.loss_stop is None
            symbols = self._unread_symbols() if is_unsure else []
        for symbol in symbols:
            self.read_orders_in(symbol, give_up_at)

    def _unread_symbols(self) -> list[str]:
        """Those whose position a fill may have changed before the price that it is valued at."""
        tallies, priced_at = self.book.account.tallies, self.valuer.priced_at
        unread = {
            order.symbol
            for name, order in self.book.unfinished.items()
            if order.state in WORKING and order.symbol in priced_at
            if self.book.watches[name].read_at < priced_at[order.symbol]
        }
        return sorted(unread | {symbol for symbol in tallies if tallies[symbol].unpriced})

    def seems_past_daily_loss(self) -> bool:
        """By what is known now, which may be too little to journal. Hold the lock."""
        limit = self.limits.max_daily_loss
        return limit is not None and self.valuer.today().copy_negate() >= limit

    def is_past_daily_loss(self) -> bool:
        """Once it is, that is journaled, and holds until midnight UTC or another limit."""
        limit, now = self.limits.max_daily_loss, self.clock.time()
        if limit is None and self.book.account.loss_stop is None:
            return False
        with self.lock:
            account = self.book.account
            if (stop := account.loss_stop) and stop.limit == limit and day_of(now) <= stop.day:
                return True
            stop = LossStop(day_of(now), limit) if limit and self.seems_past_daily_loss() else None
            if stop is not None and self._unread_symbols():  # so it may not last
                return True
            if stop != account.loss_stop:
                self.book.update(replace(account, loss_stop=stop))
                self.book.try_save()
            if stop is not None:
                message = f"today's loss is {-self.valuer.today():.2f}, and the limit {limit:f}"
                self.log.alert("max_daily_loss", f"{message}; only exits go until midnight UTC")
            return stop is not None

    def refusal(self, order: Order, quote: Quote, leaving: Order | None = None) -> str | None:
        """Call with the lock held."""
        if not order.reduce_only and self.is_past_daily_loss():
            return "max_daily_loss"
        if not quote.is_valued:
            return "no_price"
        if collar := self.limits.price_collar:
            if quote.price is None and not order.reduce_only:
                return "no_price"
            if _is_outside(collar, order, quote.price):
                return "price_collar"
        if order.reduce_only or not self.limits.check_buying_power:
            return None
        if not (cost := self._cost(order, quote)):
            return None
        if quote.buying_power is None:
            return "no_buying_power"
        unseen = total(
            self._cost(each, quote)
            for each in self.book.unfinished.values()
            if each.may_work and (not each.acknowledged or each.sent_at > quote.read_at)
        )
        freed = self._cost(leaving, quote) if leaving else ZERO
        is_short = EXACT.add(cost, unseen) > EXACT.add(quote.buying_power, freed)
        return "buying_power" if is_short else None

    def _cost(self, order: Order, quote: Quote) -> Decimal:
        """Of the part that would enlarge the position. Where coins are held, a sale is free."""
        account = self.book.account
        assets = account.assets.get(order.symbol)
        if order.reduce_only or (order.side == "sell" and assets and assets.quote):
            return ZERO
        closed = min(signed(order.side, account.position(order.symbol)), ZERO)
        opened = max(EXACT.add(EXACT.subtract(order.quantity, order.filled), closed), ZERO)
        guesses = order.stop_price, order.reference_price
        price = order.limit_price or max(each or ZERO for each in guesses)
        return EXACT.multiply(opened, price)

    def _buying_power(self, symbol: str, give_up_at: float) -> Decimal | None:
        call = self.venue.buying_power(), self.venue.read_buying_power
        funds = self.reader.take("buying_power", self.client.call(*call, give_up_at)).funds
        assets = self.book.account.assets.get(symbol)
        if funds is None:
            return None
        name = assets and ("coins" if assets.late_fee_rate else assets.quote or assets.currency)
        return funds.get(name or "", funds.get("", ZERO))


def _is_outside(collar: Decimal, order: Order, price: Decimal | None) -> bool:
    """Only a price that is worse for us counts: a bid far below the market risks nothing."""
    if order.kind == "stop_limit":  # which meets the market at its stop
        return _is_worse(collar, order.side, order.limit_price, order.stop_price)
    if order.kind == "limit":
        return _is_worse(collar, order.side, order.limit_price, price)
    # The notional limit went by the caller's guess at the price, and so did their decision.
    guess = None if order.reduce_only else order.stop_price or order.reference_price
    return _is_worse(collar, order.side, price, guess)


def _is_worse(collar: Decimal, side: str, price: Decimal | None, fair: Decimal | None) -> bool:
    if price is None or fair is None:
        return False
    return signed(side, EXACT.subtract(price, fair)) > EXACT.multiply(collar, fair)
