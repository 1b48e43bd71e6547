"""One request's way through the parts: the reads that it needs, its admission, and its send."""

from orderproof.gateway.account import room
from orderproof.gateway.account.money import NO_QUOTE, Quote
from orderproof.gateway.assembly import Parts
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest


def place_request(
    parts: Parts,
    request: OrderRequest,
    deadline: float,
    replaced: Order | None = None,
    *,
    amends: bool = False,
) -> None:
    begun = parts.clock.monotonic()
    quote = _prepare(parts, request, deadline, replaced.claim if replaced and amends else None)
    if request.reduce_only or request.stop_loss or parts.book.account.guards:
        with parts.protector.making_way(request), parts.lock:
            order = parts.admission.admit(request, replaced, quote, amends=amends)
            parts.guards.begin_for_new_stops()
    else:
        order = parts.admission.admit(request, replaced, quote, amends=amends)
    deadline += parts.clock.monotonic() - begun  # slow reads must not use up the send's
    if order is not None:
        try:
            parts.sender.send(order, deadline)
        finally:
            if parts.switch.is_on():
                parts.canceler.wish_entries([order])
            parts.canceler.pursue([order], parts.clock.monotonic() + parts.policy.deadline_seconds)
        if parts.book.account.guards and parts.book.account.protection(order.symbol):
            parts.keeper.await_its_end(order)  # so that the stop fits before the caller goes on


def _prepare(parts: Parts, request: OrderRequest, give_up_at: float, freed: str | None) -> Quote:
    """The reads that a new request's admission needs, which for most are none."""
    if not (request.reduce_only or parts.admission.limits.needs_quotes):
        return NO_QUOTE
    with parts.lock:
        if parts.admission.stored(request.request_id):
            return NO_QUOTE
        lacks_room = request.reduce_only and (
            parts.book.account.barred  # which may be over
            or not parts.book.is_surveyed
            or request.quantity > room.room(parts.book, request.symbol, request.side, [freed])
        )
    if lacks_room:
        parts.reconciler.refresh(request.symbol, give_up_at)
    return parts.money.quote(request, give_up_at)
