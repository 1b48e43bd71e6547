"""What a futures venue does unasked: it trims exits, charges funding, and liquidates.

With no market it does none of these, unless it is told to.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from orderproof.mockex.market.accounts import Transfer
from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.margin import Margin, Slot, slot_of
from orderproof.mockex.market.orders import EXACT, ZERO, Order, Terms
from orderproof.mockex.market.rules import Rules
from orderproof.mockex.prices.feeds import Clock, Market

FUNDING_SECONDS = 8 * 3600
LIQUIDATION_PREFIX = "autoclose-"  # of the client ID


class FuturesExchange(Exchange):
    funds: Margin

    def __init__(self, rules: Rules, clock: Clock, market: Market | None = None) -> None:
        super().__init__(rules, clock, market)
        self.funds = Margin(self)
        self.funding_rate = Decimal("0.0001")  # that longs pay to shorts
        self._guards: dict[str, Callable[[int], None]] = {}  # of the symbols with a position
        self._countdowns: dict[str, Callable[[], None]] = {}
        self._is_funding_planned = False

    def completed(self, terms: Terms) -> Terms:
        """An exit is for no more than the position."""
        terms = super().completed(terms)
        if self.matches and terms.reduce_only and not terms.is_stop:
            return replace(
                terms, quantity=min(terms.quantity, self.funds.closable(terms) or terms.quantity)
            )
        return terms

    def fill(
        self,
        order: Order,
        quantity: Decimal,
        price: Decimal | None = None,
        *,
        is_maker: bool | None = None,
    ) -> None:
        """Not even a fill on command takes an exit past flat."""
        if order.terms.reduce_only and not self.matches:
            if not (closable := self.funds.closable(order.terms)):
                self.end(order, "expired")
                return
            quantity = min(quantity, closable)
        super().fill(order, quantity, price, is_maker=is_maker)

    def trigger(self, order: Order) -> None:
        terms, closable = order.terms, self.funds.closable(order.terms)
        if terms.reduce_only and closable and (terms.closes_position or closable < terms.quantity):
            order.terms = replace(terms, quantity=closable)
        self.record(order, waits_for=None, terms=order.terms)

    def cancel_unless_told(self, symbol: str, seconds: float) -> None:
        """Cancel all but its waiting stops, unless this is called again. Zero calls it off."""

        def cancel() -> None:
            for order in list(self.working) if self._countdowns[symbol] is cancel else ():
                if order.terms.symbol == symbol and not order.waits_for:
                    self.cancel(order)

        self._countdowns[symbol] = cancel
        if seconds:
            self.clock.call_later(seconds, cancel)

    def next_funding(self) -> float:
        return (self.clock.now() // FUNDING_SECONDS + 1) * FUNDING_SECONDS

    def charge_funding(self) -> None:
        for slot in self.funds.open_slots():
            amount = round(-self.funds.value(slot) * self.funding_rate, 8)
            self.transfer(
                Transfer("funding", self.rules.cash_asset, amount, self.clock.now(), slot[0])
            )

    def liquidate(self, slot: Slot, *, alone: bool = False) -> None:
        """Close it and the others of its pool. The pool's money goes to the insurance fund.

        `alone` takes it for a pool of its own, as if it were isolated.
        """
        slots, money = ([slot], self.funds.initial(slot)) if alone else self.funds.pool(slot)
        left = self.funds.wallet() - money
        for order in list(self.working):
            if order.terms.symbol in (symbol for symbol, _ in slots):
                self.end_if_working(order, "expired")
        for symbol, position_side in slots:
            amount = self.funds.held((symbol, position_side)).amount
            side, price = "sell" if amount > 0 else "buy", self.price(symbol)
            terms = Terms(symbol, side, abs(amount), price, "limit", "ioc")
            terms = replace(terms, reduce_only=True, position_side=position_side)
            order = self.create(f"{LIQUIDATION_PREFIX}{len(self.orders) + 1}", terms)
            order.tagged = False
            self.fill(order, terms.quantity, is_maker=False)
        cleared = EXACT.subtract(left, self.funds.wallet())
        self.transfer(
            Transfer("insurance", self.rules.cash_asset, cleared, self.clock.now(), slot[0])
        )

    def _changed(self, order: Order) -> None:
        super()._changed(order)
        if self.matches and order.versions[-1].trade_number:
            self._trim_exits(order)
            if self.market:
                self._guard(order.terms.symbol)

    def _trim_exits(self, traded: Order) -> None:
        for order in list(self.working):
            terms = order.terms
            if not (order.working and terms.reduce_only) or slot_of(terms) != slot_of(traded.terms):
                continue
            closable = self.funds.closable(terms)
            if not closable and (terms.ends_with_position or not order.waits_for):
                self.end(order, "expired")
            elif ZERO < closable < order.unfilled and not order.waits_for:
                self.amend(order, quantity=EXACT.add(order.filled, closable))

    def _guard(self, symbol: str) -> None:
        if symbol not in self._guards:
            self._guards[symbol] = partial(self._check_margin, symbol)
            self.feed(symbol).follow(self._guards[symbol])
        if not self._is_funding_planned:
            self._plan_funding(self.next_funding())

    def _check_margin(self, symbol: str, trade_id: int) -> None:
        slots = [slot for slot in self.funds.open_slots() if slot[0] == symbol]
        for slot in slots:
            if self.funds.held(slot).amount and self.funds.cushion(slot) <= 0:
                self.liquidate(slot)
        if not slots:
            self.feed(symbol).unfollow(self._guards.pop(symbol))

    def _plan_funding(self, moment: float) -> None:
        def charge() -> None:
            self.charge_funding()
            self._is_funding_planned = False
            if self._guards:
                self._plan_funding(moment + FUNDING_SECONDS)

        self._is_funding_planned = True
        self.clock.call_later(max(0, moment - self.clock.now()), charge)
