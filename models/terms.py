"""What the venue's rules make of a request, worked out from the exchange's side."""

from collections.abc import Collection, Iterable
from decimal import Decimal

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.mockex import EXACT
from orderproof.models.venues import VenueSpec


def at_price(terms: mockex.Terms, price: Decimal) -> mockex.Terms:
    """A stop-limit's stop lies a hundredth before its limit."""
    share = Decimal("1.01" if terms.side == "sell" else "0.99")
    stop = EXACT.multiply(price, share) if terms.kind == "stop_limit" else terms.stop
    return replace(terms, price=price, stop=stop)


def as_sent(instrument: mockex.Instrument, terms: mockex.Terms) -> mockex.Terms:
    """On the tick: a limit in the caller's favor, and a stop the other way."""
    if terms.kind == "market":
        return replace(terms, price=Decimal(0))
    if terms.kind == "stop_limit":
        limit = as_sent(instrument, replace(terms, kind="limit"))
        stop = as_sent(instrument, replace(terms, kind="stop", price=terms.stop))
        return replace(terms, price=limit.price, stop=stop.price)
    tick = instrument.tick
    excess = EXACT.remainder(terms.price, tick) if tick else 0
    if not tick or not excess:
        return terms
    upward = terms.side == ("sell" if terms.kind == "limit" else "buy")
    return replace(terms, price=EXACT.add(EXACT.subtract(terms.price, excess), tick * upward))


def breaks_a_rule(
    venue: VenueSpec, instrument: mockex.Instrument, terms: mockex.Terms, price: Decimal
) -> bool:
    """Whether the venue, or the gateway on its behalf, has no such order to give."""
    kind = "post_only" if terms.post_only else terms.kind
    sent = replace(as_sent(instrument, terms), reduce_only=terms.reduce_only and venue.knows_exits)
    is_lacking = kind in venue.lacks or (terms.is_stop and terms.time_in_force == "ioc")
    return is_lacking or instrument.broken_rule(sent, price) is not None


def request_for(name: str, terms: mockex.Terms) -> gateway.OrderRequest:
    """A request without a limit takes its price as its reference price."""
    is_left_open = terms.reduce_only and terms.time_in_force != "gtc"
    return gateway.OrderRequest(
        request_id=name,
        symbol=terms.symbol,
        side=terms.side,
        quantity=terms.quantity,
        limit_price=terms.price if terms.kind == "limit" else None,
        stop_price=terms.trigger or None,
        stop_limit_price=terms.price if terms.kind == "stop_limit" else None,
        reference_price=None if terms.limit else terms.price,
        post_only=terms.post_only,
        time_in_force=None if is_left_open else terms.time_in_force,
        reduce_only=terms.reduce_only,
    )


def exits_for(first: mockex.Terms) -> tuple[mockex.Terms, mockex.Terms]:
    """The stop and the target that go with a bracket's entry, or with an OCO's target."""
    side = first.side if first.reduce_only else "sell" if first.side == "buy" else "buy"
    stop, target = map(Decimal, (90, 110) if side == "sell" else (110, 90))
    exit = replace(first, side=side, reduce_only=True)
    return replace(exit, kind="stop", price=stop), replace(exit, price=target)


def group_request_for(name: str, first: mockex.Terms) -> gateway.OrderRequest:
    stop, target = exits_for(first)
    return gateway.OrderRequest(
        request_id=name,
        symbol=first.symbol,
        side=first.side,
        quantity=first.quantity,
        limit_price=None if first.reduce_only else first.price,
        take_profit=target.price,
        stop_loss=stop.price,
        reduce_only=first.reduce_only,
    )


def terms_of(order: gateway.Order, like: mockex.Terms | None = None) -> mockex.Terms:
    """As they were asked. An exit or a group names no time in force, so that is taken `like`."""
    price = order.asked_price or order.limit_price or order.stop_price or order.reference_price
    terms = mockex.Terms(order.symbol, order.side, order.quantity, price or Decimal(0))
    if order.kind == "stop_limit":
        terms = replace(terms, stop=order.asked_stop_price or order.stop_price)
    flags = {"reduce_only": order.reduce_only, "post_only": order.post_only}
    is_unnamed = like is not None and (order.reduce_only or order.group)
    lasts = like.time_in_force if like and is_unnamed else order.time_in_force
    return replace(terms, kind=order.kind, time_in_force=lasts, **flags)


def filled_by(reports: Iterable[mockex.Report]) -> Decimal:
    """Over the orders of one request, each at its latest."""
    total = Decimal(0)
    for report in reports:
        total = EXACT.add(total, EXACT.subtract(report.filled, report.carried))
    return total


def can_fill(reports: Collection[mockex.Report]) -> Decimal:
    """What has filled of those, and what still can."""
    total = Decimal(0)
    for report in reports:
        total = EXACT.add(total, reach_of(report, reports))
    return total


def reach_of(report: mockex.Report, among: Iterable[mockex.Report]) -> Decimal:
    if report.working and report.waits_for == "predecessor":
        # Its quantity is for both together, and it never starts if the old one fills.
        for old in (each for each in among if each.order_id == report.replaces):
            more = EXACT.subtract(report.terms.quantity, old.terms.quantity)
            return max(more, Decimal(0)) if old.working else Decimal(0)
    most = report.terms.quantity if report.working else report.filled
    return EXACT.subtract(most, report.carried)


def signed(side: str, amount: Decimal) -> Decimal:
    return amount if side == "buy" else EXACT.minus(amount)


def short(order_id: str) -> str:
    number = order_id.partition("@")[0]  # where each symbol counts its own, the symbol follows
    return number if len(number) <= 8 else f"..{number[-4:]}"


def closed_by(listed: mockex.Instrument, side: str, quantity: Decimal) -> Decimal:
    """By an exit of that size. A buy may add the fee that is taken in the coin, rounded up."""
    if side == "sell" or listed.fees_in_cash or not listed.fee_rate:
        return quantity
    return max(quantity * (1 - listed.fee_rate) - (listed.lot or 0), Decimal(0))
