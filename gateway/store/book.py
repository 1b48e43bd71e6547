"""What the gateway knows now, and its way into the journal. Call with the lock held.

There are two ways to change an order. What we are about to do goes through `commit`: no write, no
change. What the venue has done goes through `learn`: it is true whether or not the disk takes it,
so it is kept and written with the next write. Callers are only ever shown what is journaled.

The book alone assigns `account`, and asserts the lock and its own sums as it goes.
"""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.journal import Journal, is_unfinished
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.names import Names
from orderproof.gateway.store.watch import Watch
from orderproof.gateway.values.account import NOT_YET_RECONCILED, Account
from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.booking import booked
from orderproof.gateway.values.errors import JournalError
from orderproof.gateway.values.order import Order, Orphan, Report
from orderproof.gateway.values.resolution import Resolution
from orderproof.gateway.values.stand_ins import with_total
from orderproof.gateway.values.states import LIVE, State, check_move


class Book:
    def __init__(
        self,
        journal: Journal,
        log: Log,
        clock: Clock,
        lock: Lock,
        starting_positions: Mapping[str, Decimal],
        settle_seconds: float,
    ) -> None:
        self._journal = journal
        self._log = log
        self._clock = clock
        self._has_the_lock = lock._is_owned  # type: ignore[attr-defined]
        self._settle_seconds = settle_seconds
        self._unsaved: dict[str, Order] = {}
        self._unsaved_resolutions: dict[str, Resolution] = {}
        self._unannounced: set[str] = set()  # whose state or total has changed
        self._request_ids: dict[str, str] = {}  # by client order ID, for the orders in memory
        self.unfinished: dict[str, Order] = {}
        self.watches: dict[str, Watch] = {}
        # Running totals over the unfinished orders, so that an admission never scans them.
        self.doubts: set[str] = set()
        self.exits: dict[str, Order] = {}  # the reduce-only ones
        self.unusual: dict[str, Order] = {}  # of which more must be weighed than their exposure
        # By holding: how far the venue's last figure lay from all that our own fills explain.
        self.suspected: dict[str, Decimal] = {}
        self.is_surveyed = False  # since this opening, the account's orders have all been listed
        self.weighed: set[str] = set()  # client IDs of recovered orders that guard no position
        self.changes = 0  # of any order's state or total
        self.ended_exits: list[Order] = []  # since they were last reviewed
        self.being_moved: Counter[str] = Counter()  # callers at work on the exits, by symbol
        self.has_heard_of_others = False  # of a fill of theirs, since the last reconciliation
        self._exposures: dict[tuple[str, str], Decimal] = {}  # by symbol and side
        self._names = Names()
        self.fault: str | None = None  # an assertion that has failed, which stops entries
        # The change forces a write, which also syncs a commit that a killed life left unsynced.
        self.account = replace(journal.account, openings=journal.account.openings + 1, barred={})
        self.note_problems(NOT_YET_RECONCILED)
        unfinished = journal.unfinished_orders()
        if starting_positions:
            self.account = self.account.starting_from(starting_positions, unfinished)
        for order in unfinished:
            self._hold(order)
            if order.state is State.SUBMITTING:
                self.learn(replace(order, state=State.UNKNOWN, reason="interrupted"))
        self.save()

    def update(self, account: Account) -> None:
        """The one way in which the account changes."""
        self.check(self._has_the_lock(), "the account was changed without the lock")
        self.account = account

    def check(self, holds: bool, otherwise: str) -> None:
        """An assertion that does not raise, since exits must go on whatever else is wrong."""
        if not holds and self.fault is None:
            self.fault = otherwise
            self._log.alert("internal_error", f"{otherwise}. Only exits go until it is reopened")

    def check_sums(self) -> None:
        """Its cost grows with the unfinished orders, so only a caller that reads them all asks."""
        sums = dict.fromkeys(self._exposures, ZERO)
        for order in self.unfinished.values():
            sums[order.symbol, order.side] = EXACT.add(
                sums[order.symbol, order.side], order.exposure
            )
        self.check(sums == self._exposures, "the running totals of open quantity are off")
        doubts = {name for name, order in self.unfinished.items() if order.in_doubt}
        self.check(doubts == self.doubts, "the list of orders in doubt is off")

    def find(self, request_id: str) -> Order | None:
        return (
            self.unfinished.get(request_id)
            or self._unsaved.get(request_id)
            or self._journal.order(request_id)
        )

    def current(self, order: Order) -> Order:
        return self.find(order.request_id) or order

    def find_by_client_id(self, client_order_id: str) -> Order | None:
        # An adopted order is filed under this ID, which a request that was never sent may share.
        adopted = self.find(client_order_id) if self.account.has_adopted else None
        if adopted is not None and adopted.is_adopted:
            return adopted
        if request_id := self._request_ids.get(client_order_id):
            return self.find(request_id)
        return self._journal.order_by_client_id(client_order_id)

    def legs(self, order: Order) -> list[Order]:
        return [leg for name in order.legs if (leg := self.find(name))]

    def group_of(self, order: Order) -> list[Order]:
        first = self.find(order.group) if order.group else None
        return [first, *self.legs(first)] if first else []

    def twins_of(self, order: Order) -> list[Order]:
        """The other exit of its bracket or OCO, as it is after any amendments."""
        found = []
        for twin in self.group_of(order):
            if twin.reduce_only and bool(twin.stop_price) != bool(order.stop_price):
                while twin.reason == "replaced" and (heir := self.find(twin.replaced_by or "")):
                    twin = heir
                found.append(twin)
        return found

    def exposure(self, symbol: str, side: str) -> Decimal:
        return self._exposures.get((symbol, side), ZERO)

    @property
    def has_exposure(self) -> bool:
        return any(self._exposures.values())

    def as_ours(self, report: Report) -> Report:
        """An order that someone replaced, or a leg, may go by a client order ID of theirs."""
        name = self._names.client_order_id(report)
        return self._renamed(report, name) if name else report

    def as_first_named(self, report: Report) -> Report:
        """For a row of the account's own history, where a cancel may have renamed the order."""
        name = self._names.client_order_id(report, is_past=True)
        return self._renamed(report, name) if name else report

    @property
    def has_news(self) -> bool:
        return bool(self._unsaved) or self.account.orphans is not self._journal.account.orphans

    def is_saved(self, order: Order) -> bool:
        return order.request_id not in self._unsaved

    def as_saved(self, order: Order) -> Order | None:
        return order if self.is_saved(order) else self._journal.order(order.request_id)

    @property
    def saved_account(self) -> Account:
        return self._journal.account

    def commit(self, orders: list[Order], account: Account | None = None) -> None:
        changed = self._unsaved | {order.request_id: order for order in orders}
        self._write(changed, account or self.account)

    def announce(self, order: Order) -> None:
        self._log.callbacks.waiting.append(order)

    def adopt(self, order: Order, *, has_a_successor: bool = False) -> Order:
        """File an order with our prefix that we never sent, as yet without its fills."""
        account, has_effect = (
            self.account,
            bool(order.filled or order.reduce_only or has_a_successor),
        )
        if has_effect and (assets := account.assets.get(order.symbol)):
            account = account.with_holding(assets.held_as, account.in_question(assets.held_as))
        self.account = replace(
            account, has_adopted=True, adopted_at=self._clock.time(), has_unchecked_fills=True
        )
        self.set_orphan(order.client_order_id, None)
        return self.file(order)

    def file(self, order: Order) -> Order:
        order = replace(order, filled=ZERO)
        self._unsaved[order.request_id] = order
        self._unannounced.add(order.request_id)
        self._hold(order)
        return order

    def adopt_with_fills(self, order: Order) -> None:
        now = self._clock.time()
        adopted = replace(self.adopt(order), filled_by=now if order.filled else None)
        self.learn(with_total(adopted, order.filled, order.average_price, now))

    def set_orphan(self, client_order_id: str, orphan: Orphan | None) -> None:
        if self.account.orphans.get(client_order_id) == orphan:
            return
        # One copy between writes, or a listing full of orphans would cost their square.
        if self.account.orphans is self._journal.account.orphans:
            self.account = replace(self.account, orphans=dict(self.account.orphans))
        if orphan is None:
            del self.account.orphans[client_order_id]
        else:
            self.account.orphans[client_order_id] = orphan

    def note_problems(self, problems: tuple[str, ...]) -> None:
        """Those of the last reconciliation. With none, the gateway may trade."""
        if problems != self.account.problems:
            self.account = replace(self.account, problems=problems)

    def record(self, resolution: Resolution) -> None:
        self._unsaved_resolutions[resolution.id] = resolution

    def has_recorded(self, resolution: Resolution) -> bool:
        is_unsaved = resolution.id in self._unsaved_resolutions
        return is_unsaved or self._journal.resolution(resolution.id) is not None

    def learn(self, order: Order) -> None:
        old = self.current(order)
        if order == old:
            return
        check_move(old.state, order.state)
        self.check(self._has_the_lock(), "an order was changed without the lock")
        self.check(order.filled >= old.filled or order.total_confirmed, "an order's total fell")
        if order.filled != old.filled or order.trades is not old.trades:
            now = self._clock.time()
            self.account = booked(self.account, old, order, now, self._settle_seconds)
        if (order.state, order.filled) != (old.state, old.filled):
            self._unannounced.add(order.request_id)
            self.changes += 1
        self._unsaved[order.request_id] = order
        if order.reduce_only and old.state in LIVE and order.state not in LIVE:
            self.ended_exits.append(order)
        self._hold(order)

    def save(self) -> None:
        if self._unsaved or self._unsaved_resolutions or self.account is not self._journal.account:
            self._write(self._unsaved, self.account)

    def try_save(self) -> None:
        """Save, and leave a failure for the end of the caller's operation to raise."""
        try:  # noqa: SIM105 - this runs at every answer, and suppress() costs more than the rest
            self.save()
        except JournalError:
            pass

    def _renamed(self, report: Report, name: str) -> Report:
        """A successor that a lost journal made has an ID of ours, which must not be filed anew."""
        own = report.client_order_id
        is_unfiled = report.is_successor and own.startswith(self.account.owner["prefix"])
        owner = (
            self.find_by_client_id(name) if is_unfiled and not self.find_by_client_id(own) else None
        )
        if owner is not None:
            self._unsaved[own] = Order(
                request_id=own,
                client_order_id=own,
                symbol=owner.symbol,
                side=owner.side,
                quantity=owner.quantity,
                time_in_force=owner.time_in_force,
                state=State.CANCELED,
                final=True,
                stands_for=owner.request_id,
            )
            self.set_orphan(own, None)
            self.account = replace(self.account, has_adopted=True)
        return replace(report, client_order_id=name)

    def _write(self, orders: dict[str, Order], account: Account) -> None:
        resolutions = self._unsaved_resolutions.values()
        self.check(self._has_the_lock(), "the journal was written without the lock")
        self._journal.write(orders.values(), account, resolutions)
        self._unsaved, self._unsaved_resolutions, self.account = {}, {}, account
        for each in resolutions:
            self._log.write("resolution", resolution=each)
        for order in orders.values():
            self._hold(order)
            if not is_unfinished(order):
                self._request_ids.pop(order.client_order_id, None)
            if order.request_id in self._unannounced:
                self._unannounced.remove(order.request_id)
                self.announce(order)
            self._log.write(
                "order",
                request_id=order.request_id,
                state=order.state,
                filled=order.filled,
                reason=order.reason,
            )

    def _hold(self, order: Order) -> None:
        self._request_ids[order.client_order_id] = order.request_id
        if held := self.unfinished.get(order.request_id):
            self._count(held, -1)
        if is_unfinished(order):
            self._count(order, 1)
            self.unfinished[order.request_id] = order
            if order.request_id not in self.watches:
                now = self._clock.monotonic()
                self.watches[order.request_id] = Watch(since=now, disputed_at=now)
        else:
            self.unfinished.pop(order.request_id, None)
            self.watches.pop(order.request_id, None)

    def _count(self, order: Order, sign: int) -> None:
        key = order.symbol, order.side
        self._exposures[key] = EXACT.fma(order.exposure, sign, self._exposures.get(key, ZERO))
        self.check(self._exposures[key] >= 0, "the open quantity fell below zero")
        if order.in_doubt:
            (self.doubts.add if sign > 0 else self.doubts.discard)(order.request_id)
        if sign < 0:
            self.unusual.pop(order.request_id, None)
        elif (
            order.filled or order.trades or order.shown_terms or order.amended or order.corrected_to
        ):
            self.unusual[order.request_id] = order
        if order.reduce_only and sign > 0:
            self.exits[order.request_id] = order
        elif order.reduce_only:
            del self.exits[order.request_id]
        (self._names.add if sign > 0 else self._names.remove)(order)
