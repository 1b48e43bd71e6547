"""What the gateway knows now, and its way into the journal. Call with the lock held.

There are two ways to change an order. What we are about to do goes through `commit`: no write, no
change. What the venue has done goes through `learn`: it is true whether or not the disk takes it,
so it is kept and written with the next write. Callers are only ever shown what is journaled.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.amounts import EXACT, ZERO, signed
from orderproof.gateway.errors import JournalError
from orderproof.gateway.journal import Account, Journal, is_unfinished
from orderproof.gateway.log import Log
from orderproof.gateway.order import Order
from orderproof.gateway.ports import Clock
from orderproof.gateway.states import State, check_move


@dataclass(slots=True)
class Watch:
    """The evidence on an unfinished order. It is on the monotonic clock, so it is never stored."""

    since: float  # the last unclear send, the acknowledgment, or this opening
    disputed_at: float
    misses: int = 0
    last_miss_begun: float = -math.inf
    sending: bool = False

    def restart(self, now: float) -> None:
        self.since = now
        self.misses = 0


class Book:
    def __init__(self, journal: Journal, log: Log, clock: Clock) -> None:
        self._journal = journal
        self._log = log
        self._clock = clock
        self._unsaved: dict[str, Order] = {}
        self._request_ids: dict[str, str] = {}  # by client order ID, for the orders in memory
        self.unfinished: dict[str, Order] = {}
        self.watches: dict[str, Watch] = {}
        # The change forces a write, which also syncs a commit that a killed life left unsynced.
        self.account = replace(journal.account, openings=journal.account.openings + 1)
        for order in journal.unfinished_orders():
            self._hold(order)
            if order.state is State.SUBMITTING:
                self.learn(replace(order, state=State.UNKNOWN, reason="interrupted"))
        self.save()

    def find(self, request_id: str) -> Order | None:
        return (
            self.unfinished.get(request_id)
            or self._unsaved.get(request_id)
            or self._journal.order(request_id)
        )

    def current(self, order: Order) -> Order:
        return self.find(order.request_id) or order

    def find_by_client_id(self, client_order_id: str) -> Order | None:
        if request_id := self._request_ids.get(client_order_id):
            return self.find(request_id)
        return self._journal.order_by_client_id(client_order_id)

    def position(self, symbol: str) -> Decimal:
        return self.account.positions.get(symbol, ZERO)

    def is_saved(self, order: Order) -> bool:
        return order.request_id not in self._unsaved

    def as_saved(self, order: Order) -> Order | None:
        return order if self.is_saved(order) else self._journal.order(order.request_id)

    def saved_position(self, symbol: str) -> Decimal:
        return self._journal.account.positions.get(symbol, ZERO)

    def commit(self, orders: list[Order], account: Account | None = None) -> None:
        changed = self._unsaved | {order.request_id: order for order in orders}
        self._write(changed, account or self.account)

    def adopt(self, order: Order) -> None:
        self._unsaved[order.request_id] = order
        self._hold(order)
        orphans = {k: v for k, v in self.account.orphans.items() if k != order.client_order_id}
        self.account = replace(self.account, has_adopted=True, orphans=orphans)

    def learn(self, order: Order) -> None:
        old = self.current(order)
        if order == old:
            return
        check_move(old.state, order.state)
        if order.filled != old.filled:
            gained = signed(order.side, EXACT.subtract(order.filled, old.filled))
            position = {order.symbol: EXACT.add(self.position(order.symbol), gained)}
            self.account = replace(self.account, positions={**self.account.positions, **position})
        self._unsaved[order.request_id] = order
        self._hold(order)

    def save(self) -> None:
        if self._unsaved or self.account is not self._journal.account:
            self._write(self._unsaved, self.account)

    def try_save(self) -> None:
        """Save, and leave a failure for the end of the caller's operation to raise."""
        with suppress(JournalError):
            self.save()

    def _write(self, orders: dict[str, Order], account: Account) -> None:
        self._journal.write(orders.values(), account)
        self._unsaved, self.account = {}, account
        for order in orders.values():
            self._hold(order)
            if not is_unfinished(order):
                del self._request_ids[order.client_order_id]
            self._log.write(
                "order",
                request_id=order.request_id,
                state=order.state,
                filled=order.filled,
                reason=order.reason,
            )

    def _hold(self, order: Order) -> None:
        self._request_ids[order.client_order_id] = order.request_id
        if is_unfinished(order):
            self.unfinished[order.request_id] = order
            if order.request_id not in self.watches:
                now = self._clock.monotonic()
                self.watches[order.request_id] = Watch(since=now, disputed_at=now)
        else:
            self.unfinished.pop(order.request_id, None)
            self.watches.pop(order.request_id, None)
