"""What someone else's change to our order does: new terms in place, or a new order in its stead."""

from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, ZERO
from orderproof.gateway.values.order import Chain, Order, Report, Terms

AMENDABLE = ("quantity", "limit_price", "stop_price")


def amended(order: Order, report: Report) -> Order:
    terms = Terms(report.quantity, report.limit_price, report.stop_price)
    largest = max(order.largest_quantity, report.quantity)
    return replace(order, amended=terms, largest_quantity=largest)


def is_shrunk(order: Order, report: Report) -> bool:
    """The venue itself shrinks an exit by what a linked one has traded, or to the position."""
    if not (order.reduce_only and 0 < report.quantity < order.quantity):
        return False
    return order.difference(replace(report, quantity=order.quantity)) is None


def adds_risk(order: Order, report: Report, max_notional: Decimal) -> bool:
    price = report.limit_price if order.limit_price else report.stop_price
    if report.quantity > order.quantity or not report.quantity:  # none: it is now by value
        return True
    if order.kind == "market":
        return False
    is_too_large = price is not None and EXACT.multiply(report.quantity, price) > max_notional
    return price is None or (is_too_large and not order.reduce_only)


def with_link_total(order: Order, report: Report) -> Order:
    """Note the total of a chain's last order, and have the trades counted if it is unclear."""
    chain = order.chain
    if chain is None:
        return order
    if report.filled < chain.earlier_filled:  # it counts from zero, so all of it may yet fill
        largest = max(order.largest_quantity, EXACT.add(chain.earlier_filled, report.quantity))
        order = replace(order, largest_quantity=largest)
    if report.filled <= chain.last_filled:
        return order
    counted = not chain.earlier_filled
    return replace(order, chain=replace(chain, last_filled=report.filled, counted=counted))


def moved_on(order: Order, report: Report) -> Order:
    """The order, now under the ID of its successor."""
    chain = order.chain or Chain()
    if report.replaced_by in (report.venue_order_id, *chain.earlier_ids):
        return order  # a circle
    earlier_ids = (*chain.earlier_ids, report.venue_order_id)
    earlier_filled = EXACT.add(chain.earlier_filled, report.filled)
    chain = Chain(earlier_ids, earlier_filled, ZERO, chain.counted)
    return replace(order, venue_order_id=report.replaced_by, chain=chain)
