"""What callers can ask of the exchange, and what one order's fate does to the others of its group.

It knows no dialect. With no market, limit orders fill only when they are told to.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from orderproof.mockex.market import refusals
from orderproof.mockex.market.funds import Funds
from orderproof.mockex.market.instruments import quantity_for, rounded_down
from orderproof.mockex.market.matching import Matcher
from orderproof.mockex.market.operations import Answer, Leg, Operation
from orderproof.mockex.market.orders import EXACT, Group, Link, Order, Terms
from orderproof.mockex.market.records import Records
from orderproof.mockex.market.rules import Rules
from orderproof.mockex.market.set_prices import SetMatcher
from orderproof.mockex.prices.feeds import Clock, Market


class Exchange(Records):
    """Not thread-safe; the server serializes its calls."""

    def __init__(self, rules: Rules, clock: Clock, market: Market | None = None) -> None:
        super().__init__(rules, clock, market)
        self.groups: list[Group] = []
        self.funds = Funds(self)
        # Runs once, on the order that a call is about, just before the call has its effect.
        self.on_placed: Callable[[Order], None] | None = None
        # How long a cancel takes, where the dialect only accepts it. The order can fill meanwhile.
        self.cancel_seconds = 0.0
        # If set, a market order rests as a limit order, this share of the price away from it.
        self.market_protection: Decimal | None = None
        self._matchers: dict[str, Matcher | SetMatcher] = {}

    def place(
        self,
        client_id: str | None,
        terms: Terms,
        legs: Sequence[Leg] = (),
        link: Link | None = None,
        group_id: str | None = None,
    ) -> Answer:
        wanted = [Leg(client_id, self.completed(terms)), *legs]
        active = len(wanted) if link == "oco" else 1
        if refusal := self._refusal(wanted, active, len(wanted)):
            return refusal
        group = None
        if link is not None:
            group = Group(len(self.groups) + 1, link, group_id or f"list{len(self.groups) + 1}")
            self.groups.append(group)
        orders = [
            self.create(
                leg.client_id, leg.terms, group=group, waits_for="entry" if at >= active else None
            )
            for at, leg in enumerate(wanted)
        ]
        self.touch(orders[0])
        for order in orders[:active]:
            self._arrive(order)
        return self.describe(*orders)

    def completed(self, terms: Terms) -> Terms:
        """With the quantity that its amount buys, and a market order's protection."""
        if terms.kind != "market" or terms.symbol not in self.rules.instruments:
            return terms
        instrument, price = self.instrument(terms.symbol), self.price(terms.symbol)
        if terms.amount:
            lot = instrument.lot_for(terms)
            quantity = quantity_for(terms.amount, price, lot)
            if self.market and isinstance(matcher := self._matcher(terms.symbol), Matcher):
                quantity = matcher.quantity_for(terms, lot)
            terms = replace(terms, quantity=quantity)
        if self.market_protection is not None:
            limit = instrument.protected_price(terms.side, self.market_protection, price)
            terms = replace(terms, kind="limit", price=limit)
        return terms

    def look_up(self, operation: Operation, as_of: float) -> Answer:
        order = self.find(operation)
        report = order.shown_as_of(as_of) if order else None
        return Answer("not_found") if report is None else Answer("order", (report,))

    def cancel(self, order: Order | None) -> Answer:
        if order is None or order.hidden:
            return Answer("not_found")
        if not order.working or order.versions[-1].replaced_by:
            return Answer("not_open")
        if not (self.cancel_seconds and self.rules.only_accepts_cancels):
            self.end(order, "canceled")
        elif not order.versions[-1].canceling:
            self.record(order, canceling=True)
            self.clock.call_later(
                self.cancel_seconds, partial(self.end_if_working, order, "canceled")
            )
        return self.describe(order)

    def change(self, order: Order | None, **changes: object) -> Answer:
        """A caller's amendment, which the venue's rules bind."""
        if order is None or order.hidden or not order.working:
            return Answer("not_open" if order and not order.hidden else "not_found")
        leg = Leg(None, replace(order.terms, **changes))
        if refusal := self._refusal([leg], order.waits_for != "entry", 0, order):
            return refusal
        self.amend(order, **changes)
        return self.describe(order)

    def begin_replacement(
        self, old: Order, client_id: str | None, terms: Terms, *, carries_fills: bool
    ) -> Answer:
        """The successor exists at once. It starts when the old order has ended, unless that filled.

        The quantity of `terms` is for both together.
        """
        if refusal := self._refusal([Leg(client_id, terms)], old.waits_for != "entry", 0, old):
            return refusal
        new = self.create(client_id, terms, replaces=old.id, waits_for="predecessor")
        answer = self.describe(new)
        self.record(old, replaced_by=new.id)
        self.touch(old)
        finish = partial(self._finish_replacement, old, new, carries_fills)
        if self.cancel_seconds:
            self.clock.call_later(self.cancel_seconds, finish)
        else:
            finish()
        return answer

    def would_refuse(self, operation: Operation) -> bool:
        """Whether this placement will be a duplicate, whenever it comes."""
        is_known = operation.kind == "place" and bool(self.named(operation.client_id))
        return is_known and self.rules.id_rule == "for_ever"

    def touch(self, order: Order) -> None:
        if self.on_placed is not None:
            on_placed, self.on_placed = self.on_placed, None
            on_placed(order)

    # What other people do

    def move_price(self, symbol: str, price: Decimal, *, gaps: bool = False) -> None:
        """Where `set_prices` is not None."""
        matcher = self._matcher(symbol)
        assert isinstance(matcher, SetMatcher)
        matcher.move_to(price, gaps=gaps)

    def reach(self, order: Order) -> None:
        """Let the price come to the order's own, if that is near."""
        if order.working:
            self._matcher(order.terms.symbol).reach(order)

    def fill_no_more_than(self, order: Order, total: Decimal, seconds: float) -> None:
        """In a market: for so long, nobody offers it more than that."""
        matcher = self._matcher(order.terms.symbol)
        assert isinstance(matcher, Matcher)
        matcher.most_filled[order] = total
        self.clock.call_later(seconds, partial(matcher.most_filled.pop, order, None))

    def half_of(self, order: Order) -> Decimal:
        """Of what is unfilled, in whole lots. An order for whole shares fills in whole shares."""
        instrument, terms = self.instrument(order.terms.symbol), order.terms
        is_in_shares = instrument.fraction and not terms.quantity % 1
        return rounded_down(
            order.unfilled / 2, Decimal(1) if is_in_shares else instrument.lot_for(terms)
        )

    def amend(self, order: Order, **changes: object) -> None:
        """Change its terms under the same IDs."""
        if not order.working:
            raise ValueError(f"cannot amend order {order.id}, which is {order.status}")
        self.set_terms(order, replace(order.terms, **changes))
        if changes.keys() != {"quantity"}:  # or it keeps its place in the queue
            self._arrive(order)

    def replace(self, order: Order, *, carries_fills: bool = False, **changes: object) -> Order:
        """End it, and start a successor that has IDs of the venue's choosing.

        The successor is for what was left. With `carries_fills` it shows the old order's quantity
        and total instead; no venue documents which it does.
        """
        if not order.working:
            raise ValueError(f"cannot replace order {order.id}, which is {order.status}")
        terms = order.terms if carries_fills else replace(order.terms, quantity=order.unfilled)
        carried = order.versions[-1] if carries_fills else None
        successor = self.create(None, replace(terms, **changes), replaces=order.id, carried=carried)
        self.record(order, status="canceled", canceling=False, replaced_by=successor.id)
        self._arrive(successor)
        return successor

    def _refusal(
        self, wanted: Sequence[Leg], active: int, added: int, leaving: Order | None = None
    ) -> Answer | None:
        """The first `active` of them wait for no entry."""
        rule = self.rules.id_rule
        for earlier in (self.named(leg.client_id) for leg in wanted):
            if earlier and (rule == "for_ever" or (rule == "while_open" and earlier[-1].working)):
                return Answer("duplicate")
        for leg in wanted:
            if refusal := refusals.of_its_form(self, leg.terms):
                return refusal
        for terms in (leg.terms for leg in wanted[:active]) if self.matches else ():
            matcher = self._matcher(terms.symbol)
            if refusal := refusals.of_the_moment(self, matcher, self.funds, terms, added, leaving):
                return refusal
        return None

    def _matcher(self, symbol: str) -> Matcher | SetMatcher:
        if symbol not in self._matchers:
            kind = Matcher if self.market else SetMatcher
            self._matchers[symbol] = kind(self, self.funds, symbol)
        return self._matchers[symbol]

    def _arrive(self, order: Order) -> None:
        terms = order.terms
        if not order.working or order.waits_for in ("entry", "predecessor"):
            return
        if self.matches:
            self._matcher(terms.symbol).arrive(order)
        elif terms.kind == "market":
            self.fill(order, order.unfilled)
        elif terms.time_in_force in ("ioc", "fok"):
            self.end(order, "expired")

    def _release(self, orders: Sequence[Order]) -> None:
        """What they waited for has happened."""
        for order in (each for each in orders if each.working):
            if order.terms.takes_proceeds:
                self._size_by_its_entry(order)
            terms = order.terms
            price = terms.cap or terms.price or self.price(terms.symbol)
            if self.matches and self.funds.affordable(terms, price, order) < order.unfilled:
                self.end(order, "rejected")
            else:
                self.record(order, waits_for="trigger" if terms.is_stop else None)
        for order in orders:
            self._arrive(order)

    def _size_by_its_entry(self, leg: Order) -> None:
        assert leg.group is not None and leg.group.entry is not None
        brought = leg.group.entry.filled
        for trade in self.trades_of(leg.group.entry):
            brought = EXACT.subtract(brought, trade.fee if trade.fee_is_in_coin else 0)
        quantity = rounded_down(brought, self.instrument(leg.terms.symbol).lot)
        self.set_terms(leg, replace(leg.terms, quantity=quantity))

    def _finish_replacement(self, old: Order, new: Order, carries_fills: bool) -> None:
        if not new.working or not old.working or old.filled >= new.terms.quantity:
            self.end_if_working(new, "rejected")
            if old.working:
                self.record(old, replaced_by=None)
            return
        last = old.versions[-1]
        self.record(old, status="canceled", canceling=False)
        if group := old.group:
            new.group, group.orders[group.orders.index(old)], old.group = group, new, None
            group.chosen = new if group.chosen is old else group.chosen
            self.record(new, group_number=group.number)
        if old.filled and carries_fills:
            self.record(new, filled=last.filled, value=last.value, carried=last.filled)
        elif old.filled:
            self.amend(new, quantity=EXACT.subtract(new.terms.quantity, old.filled))
        if last.waits_for == "entry":
            self.record(new, waits_for="entry")
        else:
            self._release([new])

    def _changed(self, order: Order) -> None:
        self.funds.update(order)
        if self.matches and not order.working:
            self._matcher(order.terms.symbol).leave(order)
        super()._changed(order)
        if order.group is not None and order.versions[-1].replaced_by is None:
            self._follow_up(order.group, order)

    def _follow_up(self, group: Group, changed: Order) -> None:
        if group.chosen not in (None, changed):
            return
        report = changed.versions[-1]
        others = [each for each in group.exits if each is not changed and each.working]
        if changed is group.entry and report.status == "filled":
            self._release(others)
        elif report.status == "canceled":
            for order in group.orders:
                self.end_if_working(order, "canceled")
        elif changed is group.entry and report.working:
            return
        elif report.working and not report.terms.is_stop and self.rules.part_fills_shrink_exits:
            for other in others if report.trade_number else ():
                self.amend(other, quantity=EXACT.add(other.filled, changed.unfilled))
        elif not report.working or report.filled or (report.terms.is_stop and not report.waits_for):
            group.chosen = changed
            for other in others:
                if self.rules.unfilled_ends_as == "canceled" and other.waits_for != "entry":
                    self.cancel(other)  # which may take a while, so that both fill
                else:
                    self.end_if_working(other, self.rules.unfilled_ends_as)
