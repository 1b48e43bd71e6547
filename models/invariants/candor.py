"""What the gateway tells its callers in its results is so."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orderproof.models.history import Action, Believed, Returned
from orderproof.models.invariants.registry import holds

if TYPE_CHECKING:
    from orderproof.models.world import World


@holds("results-are-true", on=Returned, about=("poll",))
def a_poll_says_whether_it_read_everything(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm:
        return
    if not action.result:
        assert _met_trouble(world, action), "a poll said that a read failed, and none did"
        return
    read = [record for call in action.calls for record in call.missed]
    shown = {report.client_id for call in action.calls for report in call.reports}
    for record in action.due:
        assert record in read or record.client_id in shown, (
            f"a poll said that every read succeeded, without one of request {record.id!r}"
        )
    for client_id, orphan in world.ledger.orphans.items():
        assert client_id in shown or world.ledger.rolled_over, (
            f"a poll said that every read succeeded, without one of {orphan.what}"
        )


@holds("results-are-true", on=Returned, about=("reconcile",))
def a_reconciliation_says_what_it_found(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm:
        return
    assert action.result.clean == (not action.result.problems), (
        f"a reconciliation with the problems {action.result.problems} contradicts itself"
    )
    if action.result.clean:
        if sum(call.operation.whole_book for call in action.calls) > 1:
            return  # it read the book again after a cancel, and may speak of either reading
        reports = [
            report for call in action.calls if not call.asks_for_history for report in call.reports
        ]
        listed = {report.client_id for report in reports if report.working}
        foreign = {report.client_order_id for report in action.result.foreign}
        assert foreign == listed - world.ledger.names.keys(), (
            f"a reconciliation reported {sorted(foreign)} as someone else's orders, wrongly"
        )
    else:
        records = world.requests.values()
        doubt = any(record.may_be_in_doubt or record.arrived_late for record in records)
        assert doubt or world.ledger.orphan_was_shown or _met_trouble(world, action), (
            f"a reconciliation was unclean for no cause: {action.result.problems[0]}"
        )


@holds("results-are-true", on=Returned, about=("halt",))
def a_halt_names_what_still_works(world: World, returned: Returned) -> None:
    action = returned.action
    if not action.calm:
        return
    left = {order.request_id for order in action.result}
    for record in world.requests.values():
        if record.surely_live and not record.distorted:
            alerted = ("still_working", record.client_id) in world.ledger.alerted
            assert record.id in left and alerted, (
                f"request {record.id!r} may still work, and the halt did not say so"
            )
        assert not (record.known_ended and record.id in left), (
            f"the halt said that request {record.id!r} may still work, though it has ended"
        )


@holds("results-are-true", on=Believed, about=("news",))
def an_expiry_has_its_own_reason(world: World, believed: Believed) -> None:
    record, stored = believed.request, believed.stored
    if stored is not None and stored.state == "CANCELED" and record.orders and not record.resolved:
        status = record.orders[0].status
        assert (stored.reason == "expired") == (status == "expired") or record.inherited, (
            f"request {record.id!r} was {status}, and its reason is {stored.reason!r}"
        )


@holds("results-are-true", on=Returned, about=("submit",))
def a_refusal_is_a_rejection(world: World, returned: Returned) -> None:
    action = returned.action
    record, refused = action.request, [each for each in action.calls if each.outcome == "refused"]
    if action.calm and record and refused and not record.shaken:
        assert refused[0].operation.kind != "place" or action.result.state == "REJECTED", (
            f"the venue refused request {record.id!r}, and it is {action.result.state}"
        )


def _met_trouble(world: World, action: Action) -> bool:
    return (
        world.gate.may_have_given_up(action)
        or action.listed_in_a_circle
        or world.ledger.rolled_over
        or any(record.resolved for record in world.requests.values())
        or any(
            record.distorted and order.renamed_to
            for record in world.requests.values()
            for order in record.orders
        )
        or any(
            call.outcome not in ("found", "missing")
            or (
                (call.outcome == "missing" or call.operation.whole_book)
                and world.ledger.orphan_was_shown
            )
            or any(record.told_of for record in call.missed)
            for call in action.calls
        )
    )
