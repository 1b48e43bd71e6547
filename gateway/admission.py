"""Decides whether a request may become an order, under one lock with its journal write."""

from msgspec.structs import replace

from orderproof.gateway.book import Book
from orderproof.gateway.errors import RequestConflict
from orderproof.gateway.identity import Identity
from orderproof.gateway.limits import Limits
from orderproof.gateway.order import Order
from orderproof.gateway.ports import Lock
from orderproof.gateway.request import OrderRequest
from orderproof.gateway.states import State
from orderproof.gateway.switch import Switch


def is_in_doubt(order: Order) -> bool:
    return order.state is State.UNKNOWN or order.dispute is not None


class Admission:
    def __init__(
        self,
        book: Book,
        identity: Identity,
        limits: Limits,
        switch: Switch,
        lock: Lock,
    ) -> None:
        self._book = book
        self._identity = identity
        self._limits = limits
        self._switch = switch
        self._lock = lock
        self.reconciled = False

    def admit(self, request: OrderRequest) -> Order | None:
        """The order to send, journaled with its first send; None for a repeat or a refusal."""
        with self._lock:
            if self._is_repeat(request):
                return None
            order = Order(
                request_id=request.request_id,
                client_order_id=self._identity.client_order_id(request.request_id),
                symbol=request.symbol,
                side=request.side,
                quantity=request.quantity,
                limit_price=request.limit_price,
                state=State.BLOCKED,
            )
            if reason := self._refusal(request):
                self._book.commit(replace(order, reason=reason, may_exist=False, final=True))
                return None
            order = replace(order, state=State.SUBMITTING, sends=1)
            self._book.commit(order)
            self._book.watches[order.request_id].sending = True
            return order

    def _is_repeat(self, request: OrderRequest) -> bool:
        stored = self._book.find(request.request_id)
        if stored is None:
            return False
        if field := stored.difference(request):
            raise RequestConflict(
                field, f"request {request.request_id!r} was submitted with {getattr(stored, field)}"
            )
        return True

    def _refusal(self, request: OrderRequest) -> str | None:
        unfinished = self._book.unfinished.values()
        if self._switch.is_on():
            return "kill_switch"
        if not self.reconciled:
            return "not_reconciled"
        if self._book.account.orphans or any(map(is_in_doubt, unfinished)):
            return "unresolved_orders"
        return self._limits.breach(request, self._book.position(request.symbol), unfinished)
