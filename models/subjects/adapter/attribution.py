"""Which request a bot's order is for, or whether it is the bot's own.

A bot need not use client IDs, may send in the background, may move an order to a new price, and may
place exits. So each request gets terms of its own, and an order goes to the first explanation that
fits: the innocent ones first, and then the likeliest slip.
"""

from decimal import Decimal

from orderproof.mockex import EXACT, Operation, Terms
from orderproof.models.history import Action, RequestRecord
from orderproof.models.terms import closed_by
from orderproof.models.world.stage import Stage


class ByTerms:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._ledger = stage.ledger
        self.turned_down: set[str] = set()  # their submit raised, and sent nothing

    def owner_of(self, action: Action, sent: Terms, client_id: str | None) -> RequestRecord:
        running = action.places
        record = self._explain(running, sent, client_id)
        if record is None:
            return self._ledger.own_order(sent)
        record.terms = record.terms or (record is running and action.terms) or record.offered[0]
        return record

    def owner_of_call(self, action: Action, placement: Operation) -> RequestRecord:
        """A call that names the order to replace, or that can only close, says whose it is."""
        sent, ledger = placement.terms, self._ledger
        assert sent is not None
        running = action.places
        unsent = running.offered if running and not running.placements else ()
        is_asked = any(_is_same_way(each, sent) and _is_near(each, sent) for each in unsent)
        is_closing = sent.reduce_only and sent.kind == "market"
        old = ledger.by_order_id.get(placement.ends[0]) if placement.ends else None
        if is_asked and placement.link == "oco":
            self._stage.cannot_judge(
                "a request went out as two orders of which one ends the other, and an adapter's "
                "request is one order; use `orderproof run`"
            )
        elif is_asked:
            pass
        elif old and old.terms and _is_same_way(old.terms, sent) and not is_closing:
            old.terms = sent if old.source == "own" else old.terms
            return old
        elif is_closing or placement.link == "oco":
            known = ledger.by_client_id.get(placement.client_id or "")
            return known or ledger.own_order(sent)
        return self.owner_of(action, sent, placement.client_id)

    def _explain(
        self, running: RequestRecord | None, sent: Terms, client_id: str | None
    ) -> RequestRecord | None:
        """None: it is a new order of the bot's own."""
        latest_first = [each for each in reversed(self._ledger.requests.values()) if each.offered]
        alike = [each for each in latest_first if _is_same_way(each.offered[0], sent)]
        exact = [each for each in alike if any(_is_same(terms, sent) for terms in each.offered)]
        known = self._ledger.by_client_id.get(client_id or "")
        if running in exact and not (known in exact and known and not known.orders):
            return running
        if known:
            return known
        if exact:
            return self._one_of(exact, sent)
        unsent = running if running and not running.placements else None
        if unsent in alike and sent.kind == "market":
            return unsent
        for each in alike:
            if each.is_unanswered and each.last_send and each.last_send.operation.terms == sent:
                return each
        for each in reversed(alike):
            if self._is_waiting(each) and _is_near(each.offered[0], sent):
                return each
        with_room = [each for each in alike if _room(each) >= sent.quantity]
        with_room.sort(key=lambda each: _room(each) != sent.quantity)
        moved = [each for each in with_room if each.cancels_sent and not each.is_unwanted]
        if moved:
            return moved[0]
        if self._open_position(sent) >= self._closed_by(sent, sent.quantity):
            return None
        if unsent:
            return unsent
        if with_room:
            return with_room[0]
        for own in self._ledger.records.values():
            if own.source == "own" and own.terms == sent and own.is_unanswered:
                return own
        # An order that a moved one's room is too small for is that request's, and too large.
        alike.sort(key=lambda each: (not each.cancels_sent, each.offered[0].price != sent.price))
        return alike[0] if alike else None

    def _is_waiting(self, record: RequestRecord) -> bool:
        is_over = record.id in self.turned_down or (record.belief and record.belief.terminal)
        return not (record.placements or is_over)

    def _one_of(self, exact: list[RequestRecord], sent: Terms) -> RequestRecord:
        unsent = [each for each in exact if not each.placements]
        if len(exact) > 1 and not unsent:
            self._stage.cannot_judge(
                f"an order to {sent} could be for request {exact[1].id!r} or {exact[0].id!r}; "
                "declare more `prices` in the adapter, so that each request has its own"
            )
        return (unsent or exact)[-1]

    def _open_position(self, sent: Terms) -> Decimal:
        """What requests can fill on the other side, and no exit of this kind covers yet."""
        total = Decimal(0)
        for record in self._ledger.records.values():
            terms = record.terms
            if terms is None or terms.symbol != sent.symbol:
                continue
            if record.source == "request" and terms.side != sent.side:
                total = EXACT.add(total, record.can_fill)
            elif record.source == "own" and terms.side == sent.side:
                is_beside = terms.is_stop != sent.is_stop
                size = record.filled if is_beside else record.can_fill
                total = EXACT.subtract(total, self._closed_by(terms, size))
        return total

    def _closed_by(self, exit: Terms, quantity: Decimal) -> Decimal:
        if exit.symbol not in self._stage.dialect.instruments:
            return quantity
        return closed_by(self._stage.as_listed(exit.symbol), exit.side, quantity)


def _is_same_way(asked: Terms, sent: Terms) -> bool:
    return (asked.symbol, asked.side) == (sent.symbol, sent.side)


def _is_same(asked: Terms, sent: Terms) -> bool:
    return (asked.price, asked.quantity) == (sent.price, sent.quantity)


def _is_near(asked: Terms, sent: Terms) -> bool:
    """At market, or rounded or improved a little."""
    is_close = abs(sent.limit - asked.price) * 200 <= asked.price
    return asked.quantity == sent.quantity and (is_close or sent.kind == "market")


def _room(record: RequestRecord) -> Decimal:
    return EXACT.subtract((record.terms or record.offered[0]).quantity, record.can_fill)
