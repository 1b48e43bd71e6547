"""Reads the reports on an order that we asked the venue to amend, and on its heir.

The heir is a request of its own, journaled before the call, so that a lost reply leaves it in doubt
like any other. A venue hands over in one of two ways:

    by a new order   The old one ends as "replaced". If it traded meanwhile, the new one may show
                     those fills as its own, and they must not be booked twice.
    in place         The order keeps its IDs. From the first report with the heir's prices, it is
                     the heir, and the old request has ended.
"""

from msgspec.structs import replace

from orderproof.gateway.store.book import Book
from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.order import Order, Report
from orderproof.gateway.values.states import ENDED, LIVE, State
from orderproof.gateway.venues.base import Venue


def in_place(book: Book, report: Report) -> Report:
    """The report, under the heir's name if it shows that the venue has made the change."""
    for old in list(book.exits.values()):
        if old.client_order_id != report.client_order_id or old.filled or old.state not in LIVE:
            continue
        heir = _heir(book, old)
        if heir and heir.state in LIVE and not heir.difference(report):
            book.learn(replace(old, state=State.CANCELED, reason="replaced", final=True))
            heir = replace(heir, cancel_wanted=heir.cancel_wanted or old.cancel_wanted)
            book.learn(replace(heir, venue_order_id=old.venue_order_id, named_by_venue=True))
            return replace(report, client_order_id=heir.client_order_id)
        if heir and heir.state is State.UNKNOWN and report.state in ENDED:  # with its old prices
            never = replace(heir, state=State.NOT_PLACED, reason="not_amendable")
            book.learn(replace(never, may_exist=False, final=True))
    return report


def own_part(book: Book, venue: Venue, order: Order, report: Report, now: float) -> Report | None:
    """What a report says of this request alone. None: nothing. `now` is the venue's."""
    if venue.amends_in_place:
        before = book.find(order.replaces) if order.amends and order.replaces else None
        if before and now < order.sent_at + venue.settle_seconds and not before.difference(report):
            prices = {"limit_price": order.limit_price, "stop_price": order.stop_price}
            report = replace(report, quantity=order.quantity, **prices)  # it trails the change
        return None if order.reason == "replaced" else report
    twins = {each.venue_order_id for each in book.twins_of(order)} if report.replaced_by else set()
    if report.replaced_by in twins - {None}:  # which has filled, and so ended this one
        return replace(report, state=State.CANCELED, reason="canceled", replaced_by=None)
    if None in twins:
        report = replace(report, replaced_by=None)
    heir = _heir(book, order) if report.replaced_by else None
    if heir is not None and heir.venue_order_id == report.replaced_by:
        report = replace(report, state=State.CANCELED, reason="replaced", replaced_by=None)
    elif heir is not None and heir.venue_order_id is None and heir.state in LIVE:
        report = replace(report, replaced_by=None)  # it may be the heir, or someone else's order
    is_unclear = order.amends and report.filled and venue.heirs_may_carry_fills
    old = book.find(order.replaces) if is_unclear and order.replaces else None
    if old is None:
        return report
    if not old.has_ended:  # so its own total is not known yet
        return replace(report, state=State.OPEN, reason=None, filled=order.filled)
    if report.quantity != order.quantity:  # it is for the rest, and counts from zero
        return report
    return replace(
        report,
        quantity=max(EXACT.subtract(report.quantity, old.filled), ZERO),
        filled=max(EXACT.subtract(report.filled, old.filled), ZERO),
    )


def is_amendable(book: Book, venue: Venue, old: Order) -> bool:
    is_offered = venue.amends_legs if old.group else venue.amends_orders
    before = book.find(old.replaces) if old.amends and old.replaces else None
    may_carry_fills = before and (before.filled or not before.has_ended)
    is_clear = not (old.in_doubt or old.chain or may_carry_fills)
    return is_offered and old.state is State.OPEN and is_clear and not is_queued(book, old)


def is_queued(book: Book, order: Order) -> bool:
    return order.request_id in book.watches and book.watches[order.request_id].is_queued


def _heir(book: Book, order: Order) -> Order | None:
    heir = book.find(order.replaced_by) if order.replaced_by else None
    return heir if heir and heir.amends else None
