"""What the venue's rules make of a request, worked out from the exchange's side."""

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


def as_sent(dialect: mockex.Dialect, terms: mockex.Terms) -> mockex.Terms:
    """On the tick: a limit in the caller's favor, and a stop the other way."""
    if terms.kind == "market":
        return replace(terms, price=Decimal(0))
    if terms.kind == "stop_limit":
        limit = as_sent(dialect, replace(terms, kind="limit"))
        stop = as_sent(dialect, replace(terms, kind="stop", price=terms.stop))
        return replace(terms, price=limit.price, stop=stop.price)
    tick = dialect.instruments[terms.symbol].tick
    excess = EXACT.remainder(terms.price, tick) if tick else 0
    if not tick or not excess:
        return terms
    upward = terms.side == ("sell" if terms.kind == "limit" else "buy")
    return replace(terms, price=EXACT.add(EXACT.subtract(terms.price, excess), tick * upward))


def broken_rules(venue: VenueSpec, dialect: mockex.Dialect, terms: mockex.Terms) -> set[str]:
    """By the gateway's names for them."""
    instrument = dialect.instruments[terms.symbol]
    kind = "post_only" if terms.post_only else terms.kind
    is_ever_offered = kind not in venue.lacks and not (
        terms.is_stop and terms.time_in_force == "ioc"
    )
    is_offered = is_ever_offered and (terms.kind, terms.time_in_force) in instrument.offers
    broken = {
        "not_offered": not is_offered,
        "off_lot": bool(instrument.lot and EXACT.remainder(terms.quantity, instrument.lot)),
    }
    if not instrument.offers:
        # A venue that publishes no instruments gives no way to know which it will refuse.
        is_published = any(each.tick for each in dialect.instruments.values())
        broken = {"not_tradable": is_published, "not_offered": not is_ever_offered}
    return {name for name, is_broken in broken.items() if is_broken}


def request_for(name: str, terms: mockex.Terms) -> gateway.OrderRequest:
    """A request without a limit takes its price as its reference price."""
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
        time_in_force=terms.time_in_force,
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
        time_in_force=first.time_in_force,
        reduce_only=first.reduce_only,
    )


def terms_of(order: gateway.Order) -> mockex.Terms:
    """As they were asked."""
    price = order.asked_price or order.limit_price or order.stop_price or order.reference_price
    terms = mockex.Terms(order.symbol, order.side, order.quantity, price or Decimal(0))
    if order.kind == "stop_limit":
        terms = replace(terms, stop=order.asked_stop_price or order.stop_price)
    flags = {"reduce_only": order.reduce_only, "post_only": order.post_only}
    return replace(terms, kind=order.kind, time_in_force=order.time_in_force, **flags)


def short(order_id: str) -> str:
    number = order_id.partition("@")[0]  # where each symbol counts its own, the symbol follows
    return number if len(number) <= 8 else f"..{number[-4:]}"
