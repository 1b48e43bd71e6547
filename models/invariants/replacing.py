"""A replacement asks for what is left, and no more."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.mockex import EXACT
from orderproof.models.history import Call, Returned
from orderproof.models.invariants.registry import holds

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("replace-within-request", on=Call, about=("place",))
def replace_within_request(world: World, call: Call) -> None:
    new, sent = call.request, call.operation.terms
    old = new.replaces if new is not None else None
    if new is None or sent is None or old is None or old.terms is None:
        return
    if old.arrived_late or old.distorted or old.inherited:
        return
    name, asked = f"request {old.id!r}", old.terms.quantity
    assert not any(order.working for order in old.orders), (
        f"{name} still works, and its replacement {new.id!r} was sent"
    )
    assert all(order.status != "filled" for order in old.orders), (
        f"the venue calls {name} filled, and its replacement {new.id!r} was sent"
    )
    total = sent.quantity
    for order in old.orders:
        total = EXACT.add(total, order.filled)
    assert total == asked, (
        f"{name} was for {asked}, and its fills with its replacement {new.id!r} come to {total}"
    )
    for other in world.requests.values():
        assert other is new or other.replaces is not old or not other.exposures, (
            f"{name} was replaced twice, by {other.id!r} and {new.id!r}"
        )


@holds("keeps-trying", on=Returned, about=("replace",))
def what_is_left_is_replaced(world: World, returned: Returned) -> None:
    action = returned.action
    old = action.request
    if not action.calm or action.result is not None:
        return
    if old is None or old.terms is None or old.distorted or old.inherited:
        return
    if not old.orders:
        has_failed = action.informed and old.belief is not None and old.belief.state == "failed"
        assert not has_failed, f"request {old.id!r} had failed, and was not replaced"
        return
    order = old.orders[0]
    assert not old.known_final or order.status == "filled" or order.filled >= old.terms.quantity, (
        f"request {old.id!r} ended with some left, and was not replaced"
    )
    if old.known_match and not old.told_final and not world.gate.may_have_given_up(action):
        reads = sum(old in call.sought for call in action.calls)
        assert reads >= 5, f"replace gave up on the total of {old.id!r} after {reads} reads"
        assert action.waited_seconds >= 5, (
            f"replace gave the total of {old.id!r} only {action.waited_seconds:g} s to become final"
        )
