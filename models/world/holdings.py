"""How much of what the account holds is the subject's.

A trade by hand does not say whose shares it is about. So it takes from what others hold first, and
from the subject only when the account no longer has the whole of its position. To trade the other
way gives that back first. Say that we hold 2 and the owner 5. After a sale of 6 by hand we hold 1,
and after a buy of 6 all is as it was.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal

from orderproof import mockex
from orderproof.mockex import EXACT
from orderproof.models.history import Changed, Event, Traded, WentOutOfReach

_ZERO = Decimal(0)


class Holdings:
    def __init__(self, exchange: mockex.Exchange, emit: Callable[[Event], None]) -> None:
        self._exchange = exchange
        self._emit = emit
        self.ours: dict[str, Decimal] = defaultdict(Decimal)
        self._taken: dict[str, Decimal] = defaultdict(Decimal)  # by others; signed as it was held
        self._own: dict[str, Decimal] = defaultdict(Decimal)  # the start, and the subject's fills
        self._last: dict[str, tuple[Decimal, Decimal]] = {}  # the quantity and the cash

    def begin_with(self, symbol: str, ours: int, others: int) -> None:
        if ours or others:
            self._exchange.holdings[symbol] = Decimal(ours + others)
            self._own[symbol] = Decimal(ours)
            self.ours[symbol], self._last[symbol] = Decimal(ours), (Decimal(ours + others), _ZERO)

    def note(self, at: float, symbol: str, change: Changed | None = None) -> None:
        """Call whenever the account may have moved."""
        position = self._exchange.account.position(symbol)
        total, (before, cash_before) = position.quantity, self._last.get(symbol, (_ZERO, _ZERO))
        if not (quantity := EXACT.subtract(total, before)):
            return
        self._last[symbol] = total, position.cash_flow
        is_ours = change is not None and change.request is not None
        self._own[symbol] = EXACT.add(self._own[symbol], quantity if is_ours else 0)
        moved = quantity if is_ours else self._our_part(symbol, quantity, total)
        held = self.ours[symbol] = EXACT.add(self.ours[symbol], moved)
        cash = EXACT.subtract(position.cash_flow, cash_before)
        self._emit(Traded(at, symbol, quantity, cash, held, total, change))

    def charged(self, at: float, symbol: str, cash: Decimal) -> None:
        total = self._exchange.account.position(symbol).quantity
        self._emit(Traded(at, symbol, _ZERO, cash, self.ours[symbol], total))

    @contextmanager
    def for_good(self) -> Iterator[None]:
        """Nothing is given back meanwhile, and what is taken, no later trade gives back."""
        taken, self._taken = self._taken, defaultdict(Decimal)
        yield
        self._taken = taken

    def forget(self, at: float) -> None:
        """A new journal knows only of the start and its own fills, so the rest counts as taken."""
        for symbol, own in self._own.items():
            total = self._exchange.account.position(symbol).quantity
            if own != self.ours[symbol]:
                seeming = min(max(own, min(total, _ZERO)), max(total, _ZERO))
                if seeming != self.ours[symbol]:  # nothing tells any more whose those shares are
                    self._emit(WentOutOfReach(at))
                self.ours[symbol] = seeming
                self._taken[symbol] = EXACT.subtract(own, self.ours[symbol])
                self.charged(at, symbol, _ZERO)

    def settle(self, symbol: str) -> Decimal:
        """A person has looked, so what was taken stays so."""
        self._taken[symbol] = _ZERO
        return self.ours[symbol]

    def _our_part(self, symbol: str, quantity: Decimal, total: Decimal) -> Decimal:
        sign, size = Decimal(1).copy_sign(quantity), quantity.copy_abs()
        given_back = min(size, max(EXACT.multiply(sign, self._taken[symbol]), _ZERO))
        # Seen from the trade's other side, where a position that it reduces is positive.
        held, left = (EXACT.multiply(-sign, each) for each in (self.ours[symbol], total))
        shown = min(held, EXACT.add(left, size))  # before this trade
        taken = min(size, max(EXACT.subtract(shown, max(left, _ZERO)), _ZERO))
        part = EXACT.multiply(sign, max(given_back, taken))
        self._taken[symbol] = EXACT.subtract(self._taken[symbol], part)
        return part
