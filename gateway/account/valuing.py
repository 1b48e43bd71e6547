"""Brings today's profit up to date with the venue: prices, midnight's price, fees and funding."""

from dataclasses import dataclass, field
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.values.errors import NotOffered
from orderproof.gateway.values.profit import DAY_SECONDS, MONEY, Tally, day_of
from orderproof.gateway.venues.base import Answer, Charge, Outcome, Venue

FRESH_SECONDS = 10  # for which a price serves the loss limit
RATE_SECONDS = 300  # and the price of one currency in another
_CHARGES_TRAIL_SECONDS = 3600
_DOLLARS = ("USDT", "USD", "USDC")


@dataclass
class Valuer:
    venue: Venue
    client: Client
    reader: Reader
    book: Book
    clock: Clock
    lock: Lock
    priced_at: dict[str, float] = field(default_factory=dict)  # by symbol
    rates: dict[tuple[str, str], tuple[Decimal, float]] = field(default_factory=dict)
    has_seen_a_liquidation: bool = False  # by its charge, and its order is still to be read

    def price(self, symbol: str, give_up_at: float, oldest_seconds: float) -> Decimal | None:
        """The venue's last price, at which the position is valued from now on."""
        answer = self._ask_price(symbol, give_up_at)
        if not answer.price:
            return None
        with self.lock:
            account, now = self.book.account, self.clock.time()
            self.priced_at[symbol] = self.clock.monotonic()
            if self._needs_a_price(symbol):
                self.book.update(
                    account.with_tally(symbol, account.priced(symbol, answer.price, now))
                )
        is_old = answer.priced_at and self.client.venue_time() > answer.priced_at + oldest_seconds
        return None if is_old else answer.price

    def value_everything(self, give_up_at: float, fresh_seconds: float = FRESH_SECONDS) -> bool:
        """Returns whether every figure that today's profit rests on could be read."""
        is_whole = True
        for symbol in sorted({*self.book.account.assets, *self.book.account.tallies}):
            since = self.clock.monotonic() - fresh_seconds
            if self._needs_a_price(symbol) and not self._was_priced(symbol, since):
                self.reader.between_calls()
                self.price(symbol, give_up_at, 0)
                is_whole &= self._was_priced(symbol, since) or not self._offers_prices(symbol)
            self._learn_midnights_price(symbol, give_up_at)
            is_whole &= self._convert(symbol, give_up_at)
        return is_whole

    def today(self) -> Decimal:
        """Of all symbols, in the currency of the loss limit. Hold the lock."""
        total, now = ZERO, self.clock.time()
        for symbol, tally in self.book.account.tallies.items():
            if made := tally.today(now):
                ours, limits = self._currencies(symbol)
                rate = 1 if ours == limits else self.rates.get((ours, limits), (ZERO,))[0]
                total = MONEY.fma(made, rate, total)
        return total

    def read_charges(self, give_up_at: float) -> bool:
        """Funding, and what a liquidation costs. Returns whether they could be read."""
        account, now = self.book.account, self.client.venue_time()
        is_trading = account.tallies or any(account.starting_positions.values())
        since = account.charges_from or now
        if (request := self.venue.charges(since, now, None)) is None:
            return True
        charges: list[Charge] = []
        pages = self.reader.pages(
            "charges",
            lambda cursor: self.venue.charges(since, now, cursor) or request,
            self.venue.read_charges,
            give_up_at,
        )
        for page in pages if is_trading else ():
            if page is None:
                return False
            charges += page.charges
        with self.lock:
            for charge in charges:
                self._book_charge(charge)
            account = self.book.account
            if not account.charges_from or now > since + 2 * _CHARGES_TRAIL_SECONDS:
                since = max(since, now - _CHARGES_TRAIL_SECONDS)
                kept = {name: at for name, at in account.charges.items() if at >= since - 1}
                self.book.update(replace(account, charges_from=since, charges=kept))
        return True

    def _book_charge(self, charge: Charge) -> None:
        account, now, symbol = self.book.account, self.clock.time(), charge.symbol
        if charge.id in account.charges or symbol not in account.assets:
            return
        self.has_seen_a_liquidation |= charge.is_of_a_liquidation
        account = replace(account, charges={**account.charges, charge.id: charge.at})
        at, holding = self.client.wall_time(charge.at), account.holding(symbol)
        position, total = account.position(symbol), account.total(symbol)
        was_ours = position or holding.moved_at >= at - _CHARGES_TRAIL_SECONDS
        # Beside others' positions our share is unknown: a cost counts whole, a gain not at all.
        if was_ours and (charge.amount < 0 or total == position):
            before = account.tallies.get(symbol, Tally()).on_the_day(now)
            tally = before.paid(charge.amount.copy_negate()).dated(before, at, now)
            account = account.with_tally(symbol, tally)
        self.book.update(account)

    def _needs_a_price(self, symbol: str) -> bool:
        tally = self.book.account.tallies.get(symbol, Tally()).on_the_day(self.clock.time())
        is_unpriced = tally.day_quantity and not tally.day_price
        return bool(self.book.account.valued(symbol) or tally.quantity or is_unpriced)

    def _was_priced(self, symbol: str, since: float) -> bool:
        tally = self.book.account.tallies.get(symbol)
        is_of_today = (
            tally is not None and tally.day >= day_of(self.clock.time()) and tally.day_price
        )
        return bool(is_of_today) and symbol in self.priced_at and self.priced_at[symbol] > since

    def _offers_prices(self, symbol: str) -> bool:
        try:
            self.venue.price(symbol)
        except NotOffered:
            return False
        return True

    def _ask_price(self, symbol: str, give_up_at: float) -> Answer:
        if not self._offers_prices(symbol):
            return Answer(Outcome.MISSING)
        answer = self.client.call(self.venue.price(symbol), self.venue.read_price, give_up_at)
        return self.reader.take("price", answer)

    def _learn_midnights_price(self, symbol: str, give_up_at: float) -> None:
        now = self.clock.time()
        tally = self.book.account.tallies.get(symbol, Tally()).on_the_day(now)
        if not tally.day_quantity or tally.knows_day_price or not tally.day_price:
            return
        midnight = day_of(now) * DAY_SECONDS - self.client.wall_time(0)
        if (request := self.venue.price_at(symbol, midnight)) is None:
            return
        answer = self.client.call(request, self.venue.read_price_at, give_up_at)
        with self.lock:
            price, latest = (
                self.reader.take("candles", answer).price,
                self.book.account.tallies[symbol],
            )
            if answer.outcome is Outcome.FOUND and latest.day == tally.day:
                known = replace(latest, day_price=price or latest.day_price, knows_day_price=True)
                self.book.update(self.book.account.with_tally(symbol, known))

    def _convert(self, symbol: str, give_up_at: float) -> bool:
        """Take its fees in other assets off its profit, and learn what its currency is worth."""
        if (tally := self.book.account.tallies.get(symbol)) is None:
            return True
        currency, limits_currency = self._currencies(symbol)
        for asset in tally.unvalued:
            if (rate := self._rate(asset, currency, give_up_at)) is None:
                return False
            with self.lock:
                tally = self.book.account.tallies[symbol].on_the_day(self.clock.time())
                left = dict(tally.unvalued)
                tally = replace(
                    tally.paid(MONEY.multiply(left.pop(asset, ZERO), rate)), unvalued=left
                )
                self.book.update(self.book.account.with_tally(symbol, tally))
        is_needed = currency != limits_currency and tally.today(self.clock.time())
        return not is_needed or self._rate(currency, limits_currency, give_up_at) is not None

    def _currencies(self, symbol: str) -> tuple[str, str]:
        """Its own, and that of the loss limit: dollars if any symbol is priced in those."""
        known = {
            name: each.currency for name, each in self.book.account.assets.items() if each.currency
        }
        limits = next(
            (each for each in _DOLLARS if each in known.values()), min(known.values(), default="")
        )
        return known.get(symbol, limits), limits

    def _rate(self, asset: str, currency: str, give_up_at: float) -> Decimal | None:
        now, known = self.clock.monotonic(), self.rates.get((asset, currency))
        if known is None or now > known[1] + RATE_SECONDS:
            if price := self._ask_price(self.venue.pair(asset, currency), give_up_at).price:
                self.rates[asset, currency] = known = price, now
            elif price := self._ask_price(self.venue.pair(currency, asset), give_up_at).price:
                self.rates[asset, currency] = known = MONEY.divide(1, price), now
        return known[0] if known else None
