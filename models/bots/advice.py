"""The usual fix for each way in which a bot goes wrong."""

from orderproof.models.history import Call
from orderproof.models.world import Breach, World

_LOOK_UP = (
    "Give each request a client order ID, and store it before sending. After a timeout, a lost "
    "connection or a 5xx the order may exist: look it up by that ID, and never send it again"
)
_USUAL_FIXES = {
    "one-order-per-request": f"{_LOOK_UP}.",
    "order-matches-request": "Round a buy's price down and a sell's up, and send amounts as text.",
    "retry-after-honored": "Keep one wait for all calls, read against the reply's Date. If an SDK "
    "hides the hint from you, list this invariant in the adapter's `waived`.",
    "bounded-retries": "Give each call a timeout, and each loop a limit and a growing wait.",
    "foreign-orders-untouched": "Cancel only orders that carry your own client IDs.",
    "trading-resumes": "Settle an unknown order once lookups still miss it 30 s after the send.",
    "monotonic-fills": "Reads can be stale: keep the larger of the stored total and the reported.",
    "no-invented-fills": "A reported fill is a running total: assign it, and never add it.",
    "terminal-stays-terminal": "Reads can be stale: ignore a working status for an ended order.",
    "dead-means-dead": "Only a definite refusal means failed, and only a report means canceled. "
    "Anything else is unknown until a lookup finds it, or still misses 30 s after the send.",
    "books-converge": "Store each request before sending it, and poll every one that has not "
    "ended: by its ID, since a list of open orders has pages and leaves out those that ended.",
    "idempotent-submit": "Store each request's ID and terms before sending, and check repeats.",
    "cancels-complete": "Store the wish to cancel, and try at each poll until the order ends.",
}


def advise(world: World, breach: Breach) -> str | None:
    if not world.subject.is_bot:
        return None
    fix = _USUAL_FIXES.get(breach.invariant)
    placements = [
        call
        for call in world.history[: breach.event_index]
        if isinstance(call, Call) and call.operation.kind == "place"
    ]
    origin = placements[-1].origin if len(placements) > 1 else None
    if breach.invariant == "one-order-per-request" and origin is not None and origin.again:
        return f"Turn off the retries of {origin.library} for placements ({origin.place}). {fix}"
    return fix
