"""Closes every position, once, through any kill.

Only the wish is journaled. Each try reads the whole account, and lets the keeper close what that
shows. The flatten is done when a read shows nothing of ours, and no order of ours may work.
"""

import math
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.account.positions import Figures
from orderproof.gateway.exits.keeper import Keeper
from orderproof.gateway.orders.reconciliation import Reconciler
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.amounts import ZERO
from orderproof.gateway.values.stand_ins import awaits_trades

_LONGEST_WAIT_SECONDS = 60  # between two tries, as at a market that is closed
_READS = 3  # in one try: before the closes, after them, and after those of a fee's remainder


@dataclass
class Flattener:
    keeper: Keeper
    reconciler: Reconciler
    book: Book
    switch: Switch
    log: Log
    clock: Clock
    lock: Lock
    is_busy: bool = False
    next_try_at: float = -math.inf
    wait_seconds: float = 0.0
    changes: int = -1  # the book's, after the last try
    lacking_since: float | None = None  # when a read first showed none of the journal's position

    def go_on(self) -> None:
        with self.lock:
            if self.book.account.flattening is None or self.is_busy:
                return
            if not self.switch.is_on():
                self.give_up()
                return
            if self.clock.monotonic() < self.next_try_at and self.changes == self.book.changes:
                return
            self.is_busy = True
        try:
            self._try()
        finally:
            self.wait_seconds = min(2 * self.wait_seconds or 1, _LONGEST_WAIT_SECONDS)
            self.next_try_at = self.clock.monotonic() + self.wait_seconds
            self.is_busy, self.changes = False, self.book.changes

    def try_afresh(self) -> None:
        self.next_try_at, self.wait_seconds = -math.inf, 0.0

    def give_up(self) -> None:
        """Call with the lock held."""
        self.try_afresh()
        self.lacking_since = None
        if self.book.account.flattening is not None:
            self.book.update(replace(self.book.account, flattening=None))
            for order in list(self.book.exits.values()):  # such as one that waits for the opening
                if order.is_the_keepers and order.guard is None and order.may_work:
                    self.book.learn(replace(order, cancel_wanted=True))
            self.book.try_save()

    def _try(self) -> None:
        for _ in range(_READS):
            figures = self.reconciler.survey(self.clock.monotonic())
            if figures is None or not self.switch.is_on():
                return
            changes = self.book.changes
            for symbol in self.reconciler.rule_book.symbols():
                self.keeper.tend(symbol, flatten_by=figures)
            if changes == self.book.changes:
                self._finish_if_done(figures)
                return

    def _finish_if_done(self, figures: Figures) -> None:
        with self.lock:
            account = self.book.account
            # A symbol that is no longer allowed drops out as it is closed, before any read agrees.
            symbols = sorted({*self.reconciler.rule_book.symbols(), *account.positions})
            if account.problems or account.flattening is None or not self._is_quiet():
                return
            if not all(self._is_flat(symbol, figures) for symbol in symbols):
                self.lacking_since = None
                return
            is_lacking = not all(self._is_dust(each, account.position(each)) for each in symbols)
            if is_lacking and self._may_trail(figures):
                return
            self.give_up()
            self.log.write("flattened")
            for symbol in filter(account.position, symbols):
                message = f"{symbol} is left at {account.position(symbol):f} by the journal"
                if held := account.held(symbol):
                    message += f": {held:f} is too little for an order"
                self.log.alert(
                    "not_flat", message if held else f"{message}, and the account has none of it"
                )

    def _may_trail(self, figures: Figures) -> bool:
        """Only a read a settle time after the first shows that the account really has none."""
        if self.lacking_since is None:
            self.lacking_since = self.clock.monotonic()
        return figures.begun_monotonic < self.lacking_since + self.reconciler.venue.settle_seconds

    def _is_flat(self, symbol: str, figures: Figures) -> bool:
        account = self.book.account
        if symbol not in account.assets:
            return not account.position(symbol)
        holding, figure = account.holding(symbol), self.reconciler.positions.figure(symbol, figures)
        if not self._is_dust(symbol, account.held(symbol)):
            return False
        is_in_question = holding.is_disputed or holding.unconfirmed is not None
        is_as_expected = (
            holding.baseline is None
            or not holding.gap(figure)
            or not self.reconciler.venue.shows_positions
        )
        return self._is_dust(symbol, figure) or (
            not is_in_question
            and (is_as_expected or not (holding.turnover.gross or account.position(symbol)))
        )

    def _is_dust(self, symbol: str, amount: Decimal) -> bool:
        return amount == ZERO or self.keeper.is_dust(symbol, amount.copy_abs())

    def _is_quiet(self) -> bool:
        account = self.book.account
        coins = {symbol for symbol, assets in account.assets.items() if assets.coin}
        return not (account.orphans or self.book.has_exposure or self.book.doubts) and not any(
            order.may_work
            or (order.side == "buy" and order.symbol in coins and awaits_trades(order))
            for order in self.book.unfinished.values()
        )
