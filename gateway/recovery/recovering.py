"""The two questions that orders from a lost or restored journal raise.

Which of them guard a position? No venue says that an order is an exit. But a stop that would close
what the account holds is taken for one, and so is the stop of a bracket or an OCO. Those are
adopted with their groups, so that no halt cancels them as orphans.

Is the recovered position right? The history may lack older orders, and has no trade by hand. So it
is believed only if the account holds just that, beside what others were known to hold. Otherwise
entries wait, and nothing is sold unasked, until a person has given the position.
"""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.account.positions import Figures, PositionCheck
from orderproof.gateway.ports import Lock
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.reads.rule_book import RuleBook
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.account import within
from orderproof.gateway.values.amounts import EXACT, ZERO, signed, total
from orderproof.gateway.values.holdings import Holding
from orderproof.gateway.values.order import ExitPrices, Order
from orderproof.gateway.values.states import WORKING
from orderproof.gateway.venues.base import Outcome


@dataclass
class Recovery:
    reader: Reader
    rule_book: RuleBook
    positions: PositionCheck
    book: Book
    log: Log
    lock: Lock

    def keep_stops(self, figures: Figures, give_up_at: float) -> None:
        if not (self.book.account.orphans or self.book.account.has_adopted):
            return
        if self.reader.venue.names_legs:  # and lists no stop of a group
            firsts = [each for each in self.book.account.orphans.values() if each.list_id]
            firsts = [each for each in firsts if not (each.order and each.order.named_by_venue)]
            if set(self.reader.look_up(firsts, give_up_at)) - {Outcome.FOUND}:
                return
        with self.lock:
            self._forget_ended_orphans()
            groups: dict[str, list[Order]] = defaultdict(list)
            for orphan in self.book.account.orphans.values():
                if orphan.order and orphan.order.side and self._is_unfiled(orphan.client_order_id):
                    groups[orphan.list_id or orphan.client_order_id].append(orphan.order)
            for orders in sorted(groups.values(), key=_distance):
                self._adopt_if_guarding(orders, figures)
                self._adopt_if_protected(orders)
            self.book.weighed = set(self.book.account.orphans)
            for order in list(self.book.unfinished.values()):  # those that the policy has adopted
                is_plain = order.is_adopted and order.state in WORKING and not order.reduce_only
                if is_plain and self._closes(order, figures):
                    self._question(order.symbol)
                    self.book.learn(replace(order, reduce_only=True, lasts_by_default=True))
                elif is_plain:
                    self.book.weighed.add(order.client_order_id)

    def confirm(self, figures: Figures) -> None:
        """Call with the lock held."""
        for name, holding in self.book.account.holdings.items():
            figure = figures.held.get(name, ZERO)
            if holding.unconfirmed is not None:
                holding = self._confirmed(
                    name, holding, figure, self.positions.is_quiet(name, figures)
                )
            elif self._lacks_its_start(name, holding):
                holding = self._with_lacking_start(name, holding)
            self.book.update(self.book.account.with_holding(name, holding))

    def _is_unfiled(self, client_order_id: str) -> bool:
        known = self.book.find_by_client_id(client_order_id)
        return known is None or not (known.may_exist or known.is_adopted)

    def _closes(self, order: Order, figures: Figures) -> bool:
        assets = self.book.account.assets.get(order.symbol)
        held = figures.held.get(assets.held_as, ZERO) if assets else ZERO
        return order.stop_price is not None and signed(order.side, held) < 0

    def _adopt_if_guarding(self, orders: list[Order], figures: Figures) -> None:
        stop = next((each for each in orders if each.stop_price), None)
        if stop is None or stop.stop_price is None:
            return
        if len(orders) == 1 and not (stop.named_by_venue or self._closes(stop, figures)):
            return
        orders.sort(key=lambda each: (each.side == stop.side, each is stop))  # entry, target, stop
        first, *legs = orders
        target = next(
            (e.limit_price for e in orders if e.side == stop.side and e is not stop), None
        )
        for order in orders:
            order = replace(order, reduce_only=order.side == stop.side, lasts_by_default=True)
            if legs:
                order = replace(order, group=first.request_id)
            if not order.quantity:  # a leg that the venue sizes once its entry has filled
                order = replace(order, quantity=first.quantity, is_sized_by_venue=True)
            if legs and target and order.request_id == first.request_id:
                prices = ExitPrices(target, stop.stop_price, stop.limit_price)
                order = replace(order, legs=tuple(e.request_id for e in legs), exit_prices=prices)
            self.book.adopt_with_fills(order)
        why = f"request {stop.request_id!r}: the journal never sent this stop, and now keeps it"
        self.log.alert("adopted", why, stop.client_order_id)

    def _adopt_if_protected(self, orders: list[Order]) -> None:
        """`protect` can cover only booked fills, and cancel only booked orders that are in its way.

        The orphan goes on closing the gateway.
        """
        order, account = orders[0], self.book.account
        orphan = account.orphans.get(order.client_order_id) if len(orders) == 1 else None
        guard = account.protection(order.symbol)
        if orphan and guard and (order.filled or order.side == guard.side):
            self.book.adopt_with_fills(order)
            self.book.set_orphan(order.client_order_id, replace(orphan, order=None))
            why = f"the orphan {order.request_id!r} is booked, so that its position has a stop"
            self.log.alert("adopted", why, order.client_order_id)

    def _forget_ended_orphans(self) -> None:
        for name in list(self.book.account.orphans):
            if (booked := self.book.find(name)) and booked.is_adopted and booked.final:
                self.book.set_orphan(name, None)

    def _question(self, symbol: str) -> None:
        name = self.book.account.assets[symbol].held_as
        self.book.update(self.book.account.with_holding(name, self.book.account.in_question(name)))

    def _confirmed(self, name: str, holding: Holding, figure: Decimal, is_quiet: bool) -> Holding:
        account = self.book.account
        ours = account.ours_of(name)
        gap = EXACT.subtract(figure, EXACT.add(ours, holding.unconfirmed or ZERO))
        rules = self.rule_book.known.get(account.symbols_held_as(name)[0])
        is_small = rules is not None and gap.copy_abs() < (rules.lot or 0) and not rules.day_lot
        is_dust_beside_ours = is_small and within(ours, figure) == ours
        if not gap or is_dust_beside_ours or ZERO < gap.copy_negate() <= holding.fee_allowance:
            if not gap:  # any other figure, earlier or later, is then a difference to be explained
                known = EXACT.add(holding.turnover.net, holding.difference)
                holding = replace(holding, baseline=EXACT.subtract(figure, known))
            return replace(holding, unconfirmed=None, shown=None, first_sight=None)
        if not is_quiet:
            return holding
        if holding.shown is None:
            message = (
                f"the account holds {figure:f} {name}, and the recovered orders come to {ours:f}. "
                "Entries wait until you resolve the position"
            )
            self.log.alert("position_differs", message)
        return replace(holding, shown=figure)

    def _lacks_its_start(self, name: str, holding: Holding) -> bool:
        account = self.book.account
        if holding.settled is None or holding.difference or holding.pays_for_others:
            return False
        symbols = account.symbols_held_as(name)
        if any(symbol in account.corrections for symbol in symbols):
            return False  # a person has had their say
        start = total(account.starting_positions.get(symbol, ZERO) for symbol in symbols)
        return within(start, holding.baseline or ZERO) != start

    def _with_lacking_start(self, name: str, holding: Holding) -> Holding:
        account = self.book.account
        start = total(
            account.starting_positions.get(e, ZERO) for e in account.symbols_held_as(name)
        )
        message = (
            f"the starting position in {name} is {start:f}, "
            f"and the account held {holding.baseline:f}"
        )
        self.log.alert("position_differs", f"{message}. Limits hold on both until resolved")
        difference = EXACT.subtract(holding.baseline or ZERO, start)
        return replace(holding, baseline=start, difference=difference)


def _distance(orders: list[Order]) -> Decimal:
    """Where stops are for more than is held, the first keep their size. So the nearest go first."""
    return total(signed(each.side, each.stop_price or ZERO) for each in orders)
