"""The next act toward closing a position, or a part of it, at the market.

It sells no more than the account has just shown. Whatever else takes up the room is canceled first,
and a stop last: only when the close could go in its place that moment. Where the venue keeps exits
from going past flat, the stop stays until the position is gone.
"""

from decimal import Decimal

from orderproof.gateway.account import room
from orderproof.gateway.exits.situation import Act, Place, Read, Situation, cancel
from orderproof.gateway.values.amounts import EXACT, ZERO, signed, total
from orderproof.gateway.values.guard import Guard, has_fallen_to
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import WORKING


def next_act(now: Situation, side: str, most: Decimal, guard: Guard | None) -> Act | None:
    """With a guard that is for a part, only its own orders make way. None: nothing can be done."""
    is_partial = guard is not None and not guard.is_for_all
    ours = [
        order
        for order in now.orders
        if order.side == side and (not is_partial or (guard and order.guard == guard.name))
    ]
    closes = [order for order in ours if order.reduce_only and order.trades_at_once]
    most = EXACT.subtract(most, total(order.exposure for order in closes))
    if not now.may_try("close") or now.rules.is_dust(most, None):
        return None
    if not now.has_read_the_account:
        return Read("account")
    needs_price = (
        now.rules.notionals.least or now.rules.notionals.most or now.foreign_opposites(side)
    )
    if needs_price and not now.has_asked_the_price:
        return Read("price")
    shown = room.least([now.figure or ZERO], side)
    most = min(most, EXACT.subtract(shown, total(order.exposure for order in closes)))
    limit = None if now.tries["close"].failures % 2 else _limit(now, side)  # by turns, if one fails
    if now.is_dust(most) or _limit(now, side) == ZERO:
        return None
    in_the_way = [] if now.is_kept_by_the_venue(side) else [e for e in ours if e not in closes]
    stops = [each for each in in_the_way if each.reduce_only and (each.stop_price or each.group)]
    if act := cancel([each for each in in_the_way if each not in stops] + now.opposites(side)):
        return act
    if any(order.acknowledged for order in now.opposites(side)):
        return None
    if _may_give_up(now, side, most, stops) and (act := cancel(stops, is_to_place_anew=True)):
        return act
    return _place(now, side, min(most, now.room(side)), limit, guard)


def _may_give_up(now: Situation, side: str, most: Decimal, stops: list[Order]) -> bool:
    if any(each.state not in WORKING for each in stops):
        return False  # one in doubt would keep the room, whatever became of the rest
    freed, free = min(most, now.room(side, stops)), now.room(side)
    covered = min(most, EXACT.subtract(now.room(side, stops), free))
    return free < most and freed >= covered and not now.is_dust(freed)


def _limit(now: Situation, side: str) -> Decimal | None:
    """A price that no order of someone else's could meet. None: the market. Zero: there is none."""
    if not (others := now.foreign_opposites(side)):
        return None
    if not (now.price and all(each.limit_price for each in others)):
        return ZERO
    nearest = (max if side == "sell" else min)(each.limit_price or ZERO for each in others)
    limit = EXACT.subtract(nearest, signed(side, now.rules.tick or ZERO))
    return ZERO if has_fallen_to(side, now.price, limit) else limit


def _place(
    now: Situation, side: str, most: Decimal, limit: Decimal | None, guard: Guard | None
) -> Place | None:
    default = now.venue.default_time_in_force
    in_force = "ioc" if limit else default if ("market", default) in now.rules.offers else "gtc"
    quantity = now.rules.at_most(most, now.last_price, in_force)
    if now.is_dust(quantity):
        return None
    request = OrderRequest(
        request_id=now.name,
        symbol=now.symbol,
        side=side,
        quantity=quantity,
        limit_price=limit,
        time_in_force=in_force,
        reduce_only=True,
    )
    return Place("close", request, guard.name if guard else None)
