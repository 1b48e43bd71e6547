"""Carries out a person's resolution. None may leave a known fill uncounted."""

from dataclasses import dataclass

from msgspec.structs import replace

from orderproof.gateway.book import Book
from orderproof.gateway.cooldown import Cooldown
from orderproof.gateway.errors import CannotResolve
from orderproof.gateway.ports import Clock
from orderproof.gateway.resolution import Resolution
from orderproof.gateway.stand_ins import with_total, without_more_trades
from orderproof.gateway.states import ENDED, State


@dataclass
class Resolver:
    """Call with the lock held, and save the book afterwards."""

    book: Book
    cooldown: Cooldown
    clock: Clock

    def carry_out(self, resolution: Resolution) -> None:
        """Raises CannotResolve, and then nothing has changed."""
        actions = {"settle": self._settle, "accept": self._accept, "lift_cooldown": self._lift}
        actions[resolution.action](resolution)
        self.book.record(resolution)

    def _settle(self, resolution: Resolution) -> None:
        order, name = self.book.find(resolution.name), f"request {resolution.name!r}"
        if order is None:
            raise CannotResolve(f"there is no {name}")
        if not order.in_doubt:
            raise CannotResolve(f"{name} is {order.state}, and not in doubt")
        if self.book.watches[order.request_id].sending:
            raise CannotResolve(f"{name} is still being sent")
        known = max(order.filled, order.disputed_filled)
        filled = order.filled if resolution.filled is None else resolution.filled
        if filled < known:
            raise CannotResolve(
                f"the venue has shown {name} with {known} filled; give its total, at least that"
            )
        if not order.acknowledged and not filled:
            # A person can be too early, so it is still looked for as a late arrival.
            absent = replace(order, state=State.NOT_PLACED, reason="resolved", dispute=None)
            self.book.learn(replace(absent, settled_at=self.clock.time()))
            return
        if order.state not in ENDED:
            state = State.FILLED if filled >= order.quantity else State.CANCELED
            order = replace(order, state=state, reason="resolved")
        order = replace(order, dispute=None, final=True, resolution=resolution.reason)
        self.book.learn(without_more_trades(replace(order, filled=filled)))

    def _accept(self, resolution: Resolution) -> None:
        name = resolution.name
        orphans = self.book.account.orphans.values()
        found = [each for each in orphans if name in (each.client_order_id, each.venue_order_id)]
        if len(found) != 1:
            raise CannotResolve(f"{len(found)} orphans go by {name!r}; give a client order ID")
        [orphan] = found
        client_order_id, order = orphan.client_order_id, orphan.order
        book = self.book
        if holder := book.find_by_client_id(client_order_id) or book.find(client_order_id):
            # It cannot be filed, but if it has ended unseen, it must not hold the gateway shut.
            if not orphan.missing:
                raise CannotResolve(
                    f"its ID is that of request {holder.request_id!r}; end it at the venue"
                )
            order = None
        if order is None:  # nothing is known of it; a read that shows it working alerts again
            self.book.set_orphan(client_order_id, None)
            return
        unfilled = self.book.adopt(order)
        self.book.learn(with_total(unfilled, order.filled, order.average_price, self.clock.time()))

    def _lift(self, resolution: Resolution) -> None:
        if self.cooldown.until <= self.clock.monotonic():
            raise CannotResolve("there is no cooldown")
        if self.book.account.cooldown_asked_at >= resolution.at:
            raise CannotResolve("the venue has asked for a wait again since")
        self.cooldown.lift()
