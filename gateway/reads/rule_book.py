"""Each symbol's rules, as last read from the venue."""

import math
from dataclasses import dataclass, field

from msgspec.structs import replace

from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.pacing import Pacer
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.values.errors import ConfigurationError
from orderproof.gateway.values.holdings import Assets, Holding
from orderproof.gateway.values.instruments import UNKNOWN_SYMBOL, Rules
from orderproof.gateway.venues.base import Venue

RULES_SECONDS = 3600


@dataclass
class RuleBook:
    venue: Venue
    client: Client
    reader: Reader
    book: Book
    allowed: frozenset[str]
    clock: Clock
    lock: Lock
    known: dict[str, Rules] = field(default_factory=dict)  # a clean reconciliation has them all
    read_at: dict[str, float] = field(default_factory=dict)

    def symbols(self) -> list[str]:
        """A symbol that is no longer allowed keeps its exits for as long as any of it is held."""
        account = self.book.account
        traded = {*account.positions, *account.starting_positions, *account.corrections}
        guarded = {guard.symbol for guard in account.guards.values()}
        orphans = filter(None, (each.order for each in account.orphans.values()))
        guarded |= {order.symbol for order in orphans if order.stop_price and order.symbol}
        with self.lock:
            working = {
                order.symbol for order in self.book.unfinished.values()
            } & account.assets.keys()
        return sorted({*self.allowed, *filter(account.position, traded), *guarded, *working})

    def learn(self, give_up_at: float) -> list[str]:
        """Those of a closed symbol are read each time, and the others once an hour."""
        try:
            self.venue.refresh_rules()
        except ConfigurationError as error:
            return [str(error)]
        for symbol in self.symbols():
            is_closed = symbol in self.known and self.known[symbol].closed
            if problem := self.read(symbol, 0 if is_closed else RULES_SECONDS, give_up_at):
                return [problem]
        return []

    def read(self, symbol: str, fresh_seconds: float, give_up_at: float) -> str | None:
        """Returns what went wrong, if anything."""
        rules, now = self.venue.rules(symbol), self.clock.monotonic()
        if not isinstance(rules, Rules):
            if now < self.read_at.get(symbol, -math.inf) + fresh_seconds:
                return None
            self.reader.between_calls()
            answer = self.client.call(rules, self.venue.read_rules, give_up_at)
            if self.reader.take("rules", answer).rules is None or answer.rules is None:
                self.read_at.pop(symbol, None)
                return f"the rules for {symbol} could not be read ({answer.detail})"
            rules = answer.rules
        if rules.symbol not in (None, symbol):  # its orders would come back under another name
            rules = UNKNOWN_SYMBOL
        self.read_at[symbol], self.known[symbol] = now, rules
        self._note(symbol, rules)
        return None

    def _note(self, symbol: str, rules: Rules) -> None:
        if self.venue.rates and rules.order_rates not in ((), self.client.order_pacer.rates):
            self.client.order_pacer = Pacer(rules.order_rates)
        assets = rules.assets or (None if rules.closed else Assets(symbol))
        if assets is None or self.book.account.assets.get(symbol) == assets:
            return
        with self.lock:
            account = self.book.account
            # A push or a listing can bring recovered fills before the rules are known.
            is_recovered = account.adopted_at and symbol in account.positions
            first = Holding(unconfirmed=ZERO if is_recovered else None)
            holdings = {assets.held_as: first, **account.holdings}
            account = replace(account, assets={**account.assets, symbol: assets}, holdings=holdings)
            self.book.update(account)
