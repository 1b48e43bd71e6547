"""What working orders lock, and whether the account can pay for another.

A buy locks cash and a sale locks what it sells; two exits of which one ends the other lock once.
A short needs its whole value in free cash, or in what the account may borrow.
"""

import math
from collections.abc import Iterable
from decimal import Decimal

from orderproof.mockex.market.instruments import quantity_for, rounded_down
from orderproof.mockex.market.orders import EXACT, ZERO, Group, Order, Report, Terms
from orderproof.mockex.market.records import Records

_LEAST_MARGIN_EQUITY = 2000
_Hold = tuple[str, Decimal]  # an asset, and how much of it


class Funds:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._holds: dict[Order | Group, _Hold] = {}
        self._locked: dict[str, Decimal] = {}

    def update(self, order: Order) -> None:
        holder, sharing = _sharing(order)
        if old := self._holds.pop(holder, None):
            self._locked[old[0]] = EXACT.subtract(self._locked[old[0]], old[1])
        if new := self._largest(each.versions[-1] for each in sharing if each.versions):
            if self._records.matches and not all(each.terms.worst_price for each in sharing):
                # Its price is a guess, and it will get no more than there is.
                new = new[0], min(new[1], max(ZERO, self.free(new[0])))
            self._holds[holder] = new
            self._locked[new[0]] = EXACT.add(self._locked.get(new[0], ZERO), new[1])

    def locked(self, as_of: float = math.inf) -> dict[str, Decimal]:
        if as_of >= self._records.changed_at:
            return self._locked
        totals: dict[str, Decimal] = {}
        for sharing in dict(map(_sharing, self._records.orders)).values():
            if hold := self._largest(filter(None, (each.shown_as_of(as_of) for each in sharing))):
                totals[hold[0]] = EXACT.add(totals.get(hold[0], ZERO), hold[1])
        return totals

    def free(self, asset: str, apart_from: Order | None = None) -> Decimal:
        """For cash, the buying power."""
        records = self._records
        free = records.account.balances(math.inf).get(asset, ZERO)
        free = EXACT.subtract(free, self._locked.get(asset, ZERO))
        own = self._holds.get(_sharing(apart_from)[0]) if apart_from else None
        if own and own[0] == asset:
            free = EXACT.add(free, own[1])
        for symbol, position in records.account.positions(math.inf).items():
            if position.quantity < 0 and records.rules.assets(symbol)[1] == asset:
                # The sale's own proceeds, and as much again.
                free = EXACT.fma(position.quantity, 2 * position.entry_price, free)
        return free

    def loan(self, asset: str) -> Decimal:
        """What a margin account may borrow: as much as it has, apart from its coins."""
        records = self._records
        equity = records.account.balances(math.inf).get(asset, ZERO)
        for symbol, position in records.account.positions(math.inf).items():
            if records.instrument(symbol).is_marginable:
                equity = EXACT.fma(position.quantity, records.price(symbol), equity)
        return equity if equity >= _LEAST_MARGIN_EQUITY else ZERO

    def closable(self, terms: Terms) -> Decimal:
        """How much of a position an order on that side would close."""
        held = self._records.account.position(terms.symbol).quantity
        return max(ZERO, held if terms.side == "sell" else -held)

    def affordable(self, terms: Terms, price: Decimal, apart_from: Order | None = None) -> Decimal:
        """The most that can be traded on those terms at that price."""
        records = self._records
        instrument = records.instrument(terms.symbol)
        base, quote = records.rules.assets(terms.symbol)
        held, lot = records.account.position(terms.symbol).quantity, instrument.lot_for(terms)
        covered = -held if terms.side == "buy" and held < 0 else ZERO
        if terms.side == "sell" and (held > 0 or not instrument.may_short):
            covered = rounded_down(max(ZERO, self.free(base, apart_from)), lot)
            if not (instrument.may_short and records.rules.sells_more_than_is_held):
                return covered
        loan = self.loan(quote) if instrument.is_marginable else ZERO
        cash = max(ZERO, EXACT.add(self.free(quote, apart_from), loan))
        return EXACT.add(covered, quantity_for(cash, self._cost_of_one(terms, price), lot))

    def _largest(self, reports: Iterable[Report]) -> _Hold | None:
        shared = list(reports)
        holds = [
            self._hold(each)
            for each in [each for each in shared if each.filled] or shared  # its twin is to end
            if each.working and each.waits_for in (None, "trigger")
        ]
        return max(holds, key=lambda hold: hold[1], default=None)

    def _hold(self, report: Report) -> _Hold:
        records, terms = self._records, report.terms
        base, quote = records.rules.assets(terms.symbol)
        left = max(ZERO, EXACT.subtract(terms.quantity, report.filled))
        may_short = records.instrument(terms.symbol).may_short
        held = records.account.position(terms.symbol).quantity if may_short else ZERO
        if terms.side == "sell" and (held > 0 or not may_short):
            return base, left
        if terms.side == "buy" and held < 0:  # the short's own collateral pays for covering it
            left = max(ZERO, EXACT.add(left, held))
        price = terms.cap or terms.price or report.fill_price
        return quote, EXACT.multiply(left, self._cost_of_one(terms, price))

    def _cost_of_one(self, terms: Terms, price: Decimal) -> Decimal:
        instrument = self._records.instrument(terms.symbol)
        return EXACT.fma(price, instrument.fee_rate, price) if instrument.fees_in_cash else price


def _sharing(order: Order) -> tuple[Order | Group, list[Order]]:
    group = order.group
    return (group, group.exits) if group and order is not group.entry else (order, [order])
