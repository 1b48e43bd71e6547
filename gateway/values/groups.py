"""Turns a request into its orders: one, or the two of an OCO, or the three of a bracket.

Each is journaled and tracked as any other order. The first has the request's ID, and each further
leg that ID with `/stop` or `/target` after it.
"""

from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway.values.amounts import EXACT, other_side
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.instruments import Rules
from orderproof.gateway.values.order import ExitPrices, Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import State


def first_order(
    request: OrderRequest, identity: Identity, default_time_in_force: str, replaced: Order | None
) -> Order:
    order = Order(
        request_id=request.request_id,
        client_order_id=identity.client_order_id(request.request_id),
        symbol=request.symbol,
        side=request.side,
        quantity=request.quantity,
        time_in_force=request.time_in_force or default_time_in_force,
        limit_price=request.stop_limit_price if request.stop_price else request.limit_price,
        stop_price=request.stop_price,
        reference_price=request.reference_price,
        reduce_only=request.reduce_only,
        post_only=request.post_only,
        lasts_by_default=not request.time_in_force
        and bool(request.reduce_only or request.stop_loss),
        replaces=replaced.request_id if replaced else None,
        guard=replaced.guard if replaced else None,
        state=State.BLOCKED,
    )
    if not (request.take_profit and request.stop_loss):
        return order
    prices = ExitPrices(request.take_profit, request.stop_loss, request.stop_limit_price)
    order = replace(order, exit_prices=prices, group=request.request_id)
    if not request.reduce_only:
        return order
    # An OCO's first order is its target, unless the request is there to move a stop.
    return _with_prices(order, "stop" if replaced and replaced.stop_price else "target", prices)


def legs_of(first: Order, identity: Identity, rules: Rules, *, named_by_venue: bool) -> list[Order]:
    """On the tick."""
    if first.exit_prices is None:
        return []
    roles, side, quantity = ["stop", "target"], first.side, first.quantity
    if first.reduce_only:
        roles.remove(role_of(first))
    else:
        side, quantity = other_side(side), _brought_in(first, rules)
    legs = []
    for role in roles:
        name = f"{first.request_id}/{role}"
        leg = Order(
            request_id=name,
            client_order_id=identity.client_order_id(name),
            symbol=first.symbol,
            side=side,
            quantity=quantity,
            time_in_force=first.time_in_force,
            reduce_only=True,
            lasts_by_default=first.lasts_by_default,
            group=first.request_id,
            guard=first.guard,
            is_the_keepers=first.is_the_keepers,
            named_by_venue=named_by_venue,
            is_sized_by_venue=rules.sizes_legs and not first.reduce_only and side == "sell",
            state=State.BLOCKED,
        )
        legs.append(rules.on_the_tick(_with_prices(leg, role, first.exit_prices)))
    return legs


def role_of(leg: Order) -> str:
    return "stop" if leg.stop_price else "target"


def _with_prices(order: Order, role: str, prices: ExitPrices) -> Order:
    if role == "target":
        return replace(order, limit_price=prices.take_profit)
    return replace(order, stop_price=prices.stop_loss, limit_price=prices.stop_limit_price)


def _brought_in(entry: Order, rules: Rules) -> Decimal:
    if entry.side == "sell" or rules.sizes_legs or not rules.coin_fee_rate:
        return entry.quantity
    after_fee = EXACT.multiply(entry.quantity, EXACT.subtract(1, rules.coin_fee_rate))
    return rules.in_lots(after_fee, entry.time_in_force)
