"""Carries out a person's resolution. None may leave a known fill uncounted."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.exits.guards import Guards
from orderproof.gateway.ports import Clock
from orderproof.gateway.reads.outsiders import Outsiders
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import EXACT, ZERO, signed
from orderproof.gateway.values.errors import CannotResolve
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.resolution import Resolution
from orderproof.gateway.values.stand_ins import (
    with_corrected_total,
    without_more_trades,
)
from orderproof.gateway.values.states import ENDED, State


@dataclass
class Resolver:
    """Call with the lock held, and save the book afterwards."""

    book: Book
    cooldown: Cooldown
    guards: Guards
    clock: Clock
    outsiders: Outsiders
    read_others_trades: Callable[[], None] = lambda: None  # where the venue can be reached
    ids_given: int = 0

    def new_id(self) -> str:
        self.ids_given += 1
        return f"{self.book.account.openings}-{self.ids_given}"

    def prepare(self, resolution: Resolution) -> None:
        """A position that went unnoticed is valued at the price that it got. Hold no lock."""
        account = self.book.account
        if any(e in account.tallies and not account.difference(e) for e in resolution.positions):
            self.read_others_trades()

    def carry_out(self, resolution: Resolution) -> None:
        """Raises CannotResolve, and then nothing has changed."""
        actions = {
            "settle": self._settle,
            "accept": self._accept,
            "lift_cooldown": self._lift,
            "set_position": self._set_position,
            "cancel": self._cancel,
            "cancel_ours": self._cancel_all,
            "cancel_everything": self._cancel_all,
            "flatten": self._flatten,
        }
        actions[resolution.action](resolution)
        self.book.record(resolution)

    def _settle(self, resolution: Resolution) -> None:
        order, name = self.book.find(resolution.name), f"request {resolution.name!r}"
        if order is None:
            raise CannotResolve(f"there is no {name}")
        if order.corrected_to is not None and order.dispute is None:
            if order.resolution is not None and resolution.filled is None:
                raise CannotResolve(f"{name} is settled; to correct that, give its total")
            self._correct(order, order.corrected_to, resolution.filled)
            return
        filled = order.filled if resolution.filled is None else resolution.filled
        corrects = order.resolution is not None and not order.final and filled > order.filled
        if not order.is_stuck and not corrects:
            raise CannotResolve(f"{name} is {order.state}, and not in doubt")
        watch = self.book.watches[order.request_id]
        if watch.sending:
            raise CannotResolve(f"{name} is still being sent")
        if filled < order.shown_filled:
            raise CannotResolve(
                f"the venue has shown {name} with {order.shown_filled} filled; "
                "give its total, at least that"
            )
        if filled > max(order.quantity, order.shown_filled) and not resolution.overfilled:
            raise CannotResolve(
                f"{name} was for {order.quantity}; if {filled} is no slip, say that it overfilled"
            )
        # A person can be wrong, so it is read at the next poll, and for a day until it shows ended.
        watch.last_miss_begun = -math.inf
        order = replace(order, dispute=None, final=False, unreadable=False)
        order = replace(order, shown_as=(), shown_terms=(), recheck=False, corrected_to=None)
        order = replace(order, resolution=resolution.reason, settled_at=self.clock.time())
        if not order.acknowledged and not filled:
            self.book.learn(replace(order, state=State.NOT_PLACED, reason="resolved"))
            return
        if order.state not in ENDED:
            state = State.FILLED if filled >= order.quantity else State.CANCELED
            order = replace(order, state=state, reason="resolved")
        self.book.learn(without_more_trades(replace(order, filled=filled)))

    def _correct(self, order: Order, shown: Decimal, given: Decimal | None) -> None:
        """By default, take the venue's own total: a lower one, but not a higher sum of trades."""
        allowed = {shown, min(shown, order.filled)}
        filled = min(shown, order.filled) if given is None else given
        if filled not in allowed:
            totals = " or ".join(map(str, sorted(allowed)))
            raise CannotResolve(
                f"the venue shows request {order.request_id!r} with {totals} filled"
            )
        self.book.learn(with_corrected_total(order, filled, self.clock.time()))
        account = self.book.account
        if filled != order.filled and (difference := account.difference(order.symbol)):
            name = account.assets[order.symbol].held_as
            left = EXACT.subtract(
                difference, signed(order.side, EXACT.subtract(filled, order.filled))
            )
            holding = replace(account.holdings[name], difference=left, suspicion=None)
            holding = replace(holding, is_disputed=holding.is_disputed and bool(left))
            self.book.update(account.with_holding(name, holding))

    def _set_position(self, resolution: Resolution) -> None:
        account = self.book.account
        for symbol in resolution.positions:
            if symbol not in {*account.assets, *account.positions, *account.starting_positions}:
                raise CannotResolve(f"this journal knows no symbol {symbol!r}")
        differed = {symbol for symbol in resolution.positions if account.difference(symbol)}
        for order in list(self.book.unfinished.values()):
            # The amount has any correction in it, which must not be applied again later.
            if order.corrected_to is not None and order.symbol in resolution.positions:
                self._correct(order, order.corrected_to, None)
        account = self.book.account
        for symbol, amount in resolution.positions.items():
            account = account.with_position(symbol, amount)
            if assets := account.assets.get(symbol):
                holding = account.holdings[assets.held_as]
                self.book.suspected.pop(assets.held_as, None)
                # With no difference on record, what the venue holds is taken afresh.
                known = EXACT.add(holding.baseline or ZERO, holding.difference)
                baseline = known if symbol in differed else None
                holding = replace(holding, baseline=baseline, difference=ZERO, suspicion=None)
                holding = replace(holding, is_disputed=False, unconfirmed=None, shown=None)
                account = account.with_holding(assets.held_as, holding)
        self.book.update(account)
        for symbol in resolution.positions:
            self.outsiders.value_what_went(symbol)

    def _accept(self, resolution: Resolution) -> None:
        name = resolution.name
        orphans = self.book.account.orphans.values()
        found = [each for each in orphans if name in (each.client_order_id, each.venue_order_id)]
        if len(found) != 1:
            raise CannotResolve(f"{len(found)} orphans go by {name!r}; give a client order ID")
        [orphan] = found
        order = orphan.order
        holder = self.book.find_by_client_id(orphan.client_order_id)
        if order is None or (holder is not None and holder.may_exist):
            # Nothing is known of it, or it counts as a settled request. If it works, reads say so.
            self.book.set_orphan(orphan.client_order_id, None)
            return
        if self.book.find(order.request_id):
            raise CannotResolve(f"a request goes by {order.request_id!r}; end it at the venue")
        self.book.adopt_with_fills(order)

    def _lift(self, resolution: Resolution) -> None:
        if self.cooldown.sends_from <= self.clock.monotonic():
            raise CannotResolve("there is no cooldown")
        if self.book.account.cooldown_asked_at >= resolution.at:
            raise CannotResolve("the venue has asked for a wait again since")
        self.cooldown.lift()

    def _cancel(self, resolution: Resolution) -> None:
        order, name = self.book.find(resolution.name), f"request {resolution.name!r}"
        if order is None:
            raise CannotResolve(f"there is no {name}")
        guarded = self.book.account.guards
        others = self.guards.give_up(order)
        if not (order.may_work or others or order.guard in guarded):
            raise CannotResolve(f"{name} is {order.state}, and no longer works")
        self._wish([self.book.current(order)])

    def _cancel_all(self, resolution: Resolution) -> None:
        self._wish(list(self.book.unfinished.values()))
        self.book.update(replace(self.book.account, guards={}))
        if resolution.action == "cancel_everything":
            self.book.update(replace(self.book.account, cancels_foreign=True))

    def _wish(self, orders: Iterable[Order]) -> None:
        for order in orders:
            if order.may_work:
                self.book.learn(replace(order, cancel_wanted=True))
                self.book.watches[order.request_id].disputed_since = None  # it must not rest

    def _flatten(self, resolution: Resolution) -> None:
        if self.book.account.flattening is None:  # the time keeps a lost folder's IDs apart
            name = f"flatten-{int(resolution.at)}-{resolution.id}-"
            self.book.update(replace(self.book.account, flattening=name))
