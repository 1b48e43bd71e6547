"""Carries out a person's resolution. None may leave a known fill uncounted."""

import math
from dataclasses import dataclass

from msgspec.structs import replace

from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.ports import Clock
from orderproof.gateway.store.book import Book
from orderproof.gateway.values.errors import CannotResolve
from orderproof.gateway.values.resolution import Resolution
from orderproof.gateway.values.stand_ins import with_total, without_more_trades
from orderproof.gateway.values.states import ENDED, State


@dataclass
class Resolver:
    """Call with the lock held, and save the book afterwards."""

    book: Book
    cooldown: Cooldown
    clock: Clock
    ids_given: int = 0

    def new_id(self) -> str:
        self.ids_given += 1
        return f"{self.book.account.openings}-{self.ids_given}"

    def carry_out(self, resolution: Resolution) -> None:
        """Raises CannotResolve, and then nothing has changed."""
        actions = {"settle": self._settle, "accept": self._accept, "lift_cooldown": self._lift}
        actions[resolution.action](resolution)
        self.book.record(resolution)

    def _settle(self, resolution: Resolution) -> None:
        order, name = self.book.find(resolution.name), f"request {resolution.name!r}"
        if order is None:
            raise CannotResolve(f"there is no {name}")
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
        order = replace(order, resolution=resolution.reason, settled_at=self.clock.time())
        if not order.acknowledged and not filled:
            self.book.learn(replace(order, state=State.NOT_PLACED, reason="resolved"))
            return
        if order.state not in ENDED:
            state = State.FILLED if filled >= order.quantity else State.CANCELED
            order = replace(order, state=state, reason="resolved")
        self.book.learn(without_more_trades(replace(order, filled=filled)))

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
        unfilled = self.book.adopt(order)
        self.book.learn(with_total(unfilled, order.filled, order.average_price, self.clock.time()))

    def _lift(self, resolution: Resolution) -> None:
        if self.cooldown.until <= self.clock.monotonic():
            raise CannotResolve("there is no cooldown")
        if self.book.account.cooldown_asked_at >= resolution.at:
            raise CannotResolve("the venue has asked for a wait again since")
        self.cooldown.lift()
