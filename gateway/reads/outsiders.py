"""What others have traded on the account, as far as the venue's recent orders show it.

A liquidation closes our position for certain, so it is booked as an order of ours. Any other trade
is for a person to judge, but its price says what the position was worth as it went.
"""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.gateway.ports import Clock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.account import within
from orderproof.gateway.values.amounts import EXACT, ZERO, signed, total
from orderproof.gateway.values.holdings import MOST_COIN_FEE
from orderproof.gateway.values.order import Order, Report
from orderproof.gateway.values.profit import MONEY
from orderproof.gateway.values.stand_ins import with_total, without_more_trades
from orderproof.gateway.values.states import ENDED, State

_CLOCK_SECONDS = 1  # to which the venue's clock is known
_MOST_KEPT = 100  # of one symbol

_Turn = tuple[float, int, str]


def _turn(at: float | None, report: Report) -> _Turn:
    """Within one tick of the venue's clock, its order IDs count up."""
    return round(at or 0.0, 6), len(report.venue_order_id), report.venue_order_id


class _Filled(NamedTuple):
    report: Report
    at: float  # wall clock
    is_ours: bool

    @property
    def turn(self) -> _Turn:
        return _turn(self.report.changed_at or self.report.created_at, self.report)

    def by_trade(self, order: Order | None) -> list["_Filled"]:
        """A report is dated by its last change, which may be a cancel long after its fills."""
        report, last = self.report, self.turn[0]
        if order is None or order.traded != report.filled:
            return [self]
        parts = []
        for trade in (each for each in order.trades if not each.stand_in):
            at = min(max(last - self.at + (trade.at or self.at), report.created_at or 0.0), last)
            parts.append(
                self._replace(report=replace(report, filled=trade.quantity, changed_at=at))
            )
        return parts


@dataclass
class Outsiders:
    """Call with the lock held."""

    book: Book
    log: Log
    clock: Clock
    filled: dict[str, dict[str, _Filled]] = field(default_factory=dict)
    newest: dict[str, _Turn] = field(default_factory=dict)  # when our last filled order was made

    def note_ours(self, report: Report) -> None:
        """A report with a fill."""
        made = _turn(report.created_at or report.changed_at, report)
        self.newest[report.symbol] = max(self.newest.get(report.symbol, made), made)

    def note(self, report: Report, wall_time: float, *, is_ours: bool) -> None:
        """A report with a fill. `wall_time` is when that happened."""
        account = self.book.account
        holding, at = account.holding(report.symbol), report.changed_at or report.created_at
        if holding.baseline is None or at is None or at < holding.agreed_at:
            return
        if is_ours and not holding.suspicion:
            return
        if (
            report.is_liquidation
            and report.state in ENDED
            and self._book_liquidation(report, wall_time)
        ):
            return
        known = self.filled.setdefault(report.symbol, {})
        known[report.venue_order_id] = _Filled(report, wall_time, is_ours)
        if len(known) > _MOST_KEPT:
            del known[min(known, key=lambda each: known[each].at)]

    def value_what_went(self, symbol: str) -> None:
        """Take out of the profit what the account no longer holds, at the latest trades' prices."""
        account, now = self.book.account, self.clock.time()
        trades = [
            part
            for each in self.filled.pop(symbol, {}).values()
            for part in each.by_trade(self.book.find_by_client_id(each.report.client_order_id))
        ]
        trades.sort(key=lambda each: each.turn)
        if (tally := account.tallies.get(symbol)) is None:
            return
        tally = replace(tally, closed_by_others=self._closed_by_others(symbol, trades))
        account = account.with_tally(symbol, tally)
        gap = EXACT.subtract(account.valued(symbol), EXACT.add(tally.quantity, tally.unpriced))
        for report, at, _ in (each for each in reversed(trades) if not each.is_ours):
            part = signed(report.side, min(max(signed(report.side, gap), ZERO), report.filled))
            if part and report.average_price:
                before = tally.on_the_day(now)
                tally = before.traded(part, MONEY.multiply(part, report.average_price))
                tally, gap = tally.dated(before, at, now), EXACT.subtract(gap, part)
        self.book.update(account.with_tally(symbol, tally))

    def _closed_by_others(self, symbol: str, trades: list[_Filled]) -> Decimal:
        """Go back to before those trades, and see how much of ours was left after each."""
        account, holding = self.book.account, self.book.account.holding(symbol)
        moves = [(signed(each.report.side, each.report.filled), each.is_ours) for each in trades]
        shown = total(amount.copy_abs() for amount, is_ours in moves if is_ours)
        booked = EXACT.subtract(holding.turnover.gross, holding.agreed.gross)
        if shown < booked * (1 - MOST_COIN_FEE):  # the venue's list lacks one of ours
            return ZERO
        ours, whole = account.position(symbol), account.total(symbol)
        for amount, is_ours in moves:
            ours, whole = EXACT.subtract(ours, amount * is_ours), EXACT.subtract(whole, amount)
        for amount, is_ours in moves:
            whole = EXACT.add(whole, amount)
            ours = EXACT.add(ours, amount) if is_ours else within(ours, whole)
        return EXACT.subtract(account.position(symbol), ours)

    def _our_part(self, liquidation: Report, wall_time: float) -> Decimal:
        """Our own trades since the figures last agreed may have come before it, or after."""
        account, symbol = self.book.account, liquidation.symbol
        holding, position = account.holding(symbol), account.position(symbol)
        held = signed(liquidation.side, position).copy_negate()
        # The venue first ends every working order, so none that is older fills after it.
        made = _turn(liquidation.created_at, liquidation)
        if self.newest.get(symbol, made) < made or holding.moved_at + _CLOCK_SECONDS < wall_time:
            return min(max(held, ZERO), liquidation.filled)
        bought = EXACT.subtract(holding.turnover.up, holding.agreed.up)
        sold = EXACT.subtract(holding.turnover.down, holding.agreed.down)
        added, closed = (bought, sold) if liquidation.side == "sell" else (sold, bought)
        least, most = EXACT.subtract(held, added), EXACT.add(held, closed)
        if account.total(symbol) == position and liquidation.filled <= most:  # nobody else held any
            return liquidation.filled
        return min(max(least, ZERO), liquidation.filled)

    def _book_liquidation(self, report: Report, wall_time: float) -> bool:
        name = f"liquidation-{report.symbol[:100]}-{report.venue_order_id}"
        if self.book.find(name) is not None:
            return True
        if not (quantity := self._our_part(report, wall_time)):
            return False
        order = Order(
            request_id=name,
            client_order_id=name,
            symbol=report.symbol,
            side=report.side,
            quantity=quantity,
            time_in_force="ioc",
            state=State.FILLED,
            reason="liquidation",
            venue_order_id=report.venue_order_id,
            acknowledged=True,
            final=True,
            sent_at=report.created_at or 0.0,
        )
        order = replace(self.book.file(order), filled_by=wall_time)
        order = with_total(order, quantity, report.average_price, self.clock.time())
        self.book.learn(order if quantity == report.filled else without_more_trades(order))
        self.log.alert("liquidated", f"the venue has closed {quantity:f} {report.symbol}")
        return True
