"""The next act toward giving one guard its stop.

    it has                              the act
    an order in doubt, or on its way    none, until that is settled
    two stops                           cancel the older
    a stop that fits                    see to its target; watch the price for what rests nowhere
    one of another size or price        amend it; or place the new one first, where the venue keeps
                                        exits from going past flat; or else cancel it
    no stop                             read the account and the price, and place one

If the price is already past the stop, or past a target that rests nowhere, the guard becomes due.
"""

from decimal import Decimal
from functools import partial

from orderproof.gateway.account import room
from orderproof.gateway.exits.situation import Act, MarkDue, Place, Read, Situation, cancel
from orderproof.gateway.reads.handovers import is_amendable
from orderproof.gateway.values import groups
from orderproof.gateway.values.amounts import EXACT, ZERO, other_side, signed, total
from orderproof.gateway.values.guard import Guard, has_fallen_to
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.profit import MONEY
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import WORKING

_STOP_LIMIT_ROOM = Decimal("0.03")  # where a venue has no plain stop
_BUY_STOP_CAP = Decimal("1.025")  # times the stop: the nearest limit that such a venue gives it
_FAR = 10  # times the stop: a target that only makes the stop part of an OCO
_MOST_STOPS = 10  # for one position. What they leave is watched
_FEES = Decimal("0.01")  # by which a bracket's exits may fall short of its entry


def stop_sizes(now: Situation, guard: Guard, share: Decimal) -> list[Decimal]:
    """A venue may cap an order's size, or take a fraction of a share only for one day."""
    assert guard.side is not None
    left, sizes = EXACT.subtract(share, _leaving(now, guard.side)), list[Decimal]()
    while len(sizes) < _MOST_STOPS and not (guard.is_due or _is_crossed(now, guard.side)):
        size = now.rules.at_most(left, guard.stop, _time_in_force(now, guard, left))
        if now.rules.is_dust(size, None) or now.rules.is_dust(
            EXACT.subtract(left, size), guard.stop
        ):
            break
        sizes.append(size)
        left = EXACT.subtract(left, size)
    return [*sizes, left]


def _is_crossed(now: Situation, side: str) -> bool:
    """By an order that no stop for a fraction may rest beside, and that need not yield to it."""
    entries: list[Order | OrderRequest] = [
        *now.opposites(side),
        *(each for each in now.arriving if each.side != side),
    ]
    is_brief = now.rules.refuses_opposites and any(each.trades_at_once for each in entries)
    return is_brief or bool(now.foreign_opposites(side))


def _leaving(now: Situation, side: str) -> Decimal:
    """What callers are about to sell, for which the stop of `protect` makes way."""
    sales = (each.quantity for each in now.arriving if each.side == side)
    return ZERO if now.is_kept_by_the_venue(side) else total(sales)


def _time_in_force(now: Situation, guard: Guard, quantity: Decimal) -> str:
    has_gtc = bool({("stop", "gtc"), ("stop_limit", "gtc")} & now.rules.offers)
    may_last = guard.lasts_overnight or now.venue.default_time_in_force == "gtc"
    whole = now.rules.in_lots(quantity, "gtc") if quantity > 0 else ZERO
    # A fraction that a caller gave a stop has no other, so it all goes day by day.
    would_lose = not guard.is_for_all and whole and whole < now.rules.in_lots(quantity, "day")
    return "gtc" if has_gtc and may_last and whole and not would_lose else "day"


class Guarding:
    def __init__(self, now: Situation, guard: Guard, share: Decimal) -> None:
        assert guard.side is not None
        self.now, self.guard, self.side = now, guard, guard.side
        self.is_kept = now.is_kept_by_the_venue(self.side)
        self.orders = [e for e in now.orders if e.guard == guard.name and e.reduce_only]
        if guard.is_for_all and (leaving := _leaving(now, self.side)):
            share = min(share, EXACT.subtract(now.room(self.side, self.orders), leaving))
        self.share = share
        if self.is_kept:
            self.orders = [each for each in self.orders if not each.cancel_wanted]
        self.stops = sorted(
            (e for e in self.orders if e.stop_price), key=lambda e: not e.replaced_by
        )
        self.targets = [e for e in self.orders if not (e.stop_price or e.trades_at_once)]
        self.stop = self.stops[-1] if self.stops else None

    def next_act(self, is_time_to_watch: bool) -> Act | None:
        now, stop = self.now, self.stop
        if any(each.state not in WORKING or each.cancel_wanted for each in self.orders):
            return None
        if len(self.stops) > 1:
            return None if stop and stop.amends else cancel(self.stops[:-1])
        if now.rules.is_dust(self.share, None):
            return cancel([*self.stops, *self.targets]) or self._watch(is_time_to_watch)
        if self._has_lost_its_entry() and not now.has_read_the_account:
            return Read("account")
        act = self._see_to_the_target() if stop and self._fits(stop) else self._put_right()
        return act or self._watch(is_time_to_watch)

    @property
    def is_bare(self) -> bool:
        has_an_order = any(each.stop_price or each.trades_at_once for each in self.orders)
        return not (has_an_order or self.now.is_dust(self._wanted(all_of_it=True)))

    def _has_lost_its_entry(self) -> bool:
        """Its legs end with it, and have not been read since."""
        first = self.now.book.find(self.stop.group or "") if self.stop else None
        return first is not None and not first.reduce_only and first.filled < first.quantity

    def _covers(self) -> Decimal:
        linked = [each for each in self.targets if each.group]
        return min(each.unfilled for each in (self.stop, *linked) if each) if self.stop else ZERO

    def _is_too_large(self) -> bool:
        moved = (each.unfilled for each in self.targets if each.group and each.amends)
        return max(self._covers(), *moved, ZERO) > self.share and not self.is_kept

    def _wanted(self, *, all_of_it: bool = False) -> Decimal:
        """As much of its share as there is room for, were its own orders gone."""
        now = self.now
        if all_of_it:
            closes = (e.exposure for e in now.orders if e.side == self.side and e.trades_at_once)
            return min(self.share, EXACT.subtract(now.held(self.side), total(closes)))
        most = min(self.share, now.room(self.side, self.orders))
        # A figure can trail, so it counts only once a stop has been refused, or canceled by others.
        if now.tries["stop"].failures and now.figure is not None:
            most = min(most, room.least([now.figure], self.side))
        return now.rules.at_most(most, self.guard.stop, self._time_in_force(most))

    def _time_in_force(self, quantity: Decimal) -> str:
        return _time_in_force(self.now, self.guard, quantity)

    def _fits(self, stop: Order) -> bool:
        covers, guard = self._covers(), self.guard
        if self._is_too_large():
            return False
        lacks = EXACT.subtract(self._wanted(), covers)
        if not guard.is_for_all:
            is_meant = stop.amended or lacks <= covers * _FEES or self.now.is_dust(lacks)
            return bool(is_meant)
        is_in_the_way = self._needs_exemption() and not stop.group and self._may_be_exempt()
        return lacks <= 0 and self._is_at_its_price(stop) and not is_in_the_way

    def _is_at_its_price(self, stop: Order) -> bool:
        """One that someone has brought nearer is left there."""
        return stop.as_asked.stop_price == self.guard.stop and self.guard.is_met_by(stop)

    def _needs_exemption(self) -> bool:
        now = self.now
        is_coming = now.rules.refuses_opposites and any(e.side != self.side for e in now.arriving)
        return bool(
            is_coming
            or (not self.stop and (now.opposites(self.side) or now.foreign_opposites(self.side)))
        )

    def _may_be_exempt(self) -> bool:
        quantity = self._wanted()
        is_whole = quantity == self.now.rules.in_lots(quantity, "gtc")
        return is_whole and ("oco", self._time_in_force(quantity)) in self.now.rules.offers

    def _put_right(self) -> Act | None:
        now, stop, quantity = self.now, self.stop, self._wanted()
        is_too_large = self._is_too_large()
        if now.rules.is_dust(quantity, self.guard.stop):
            if stop is None and not now.has_read_the_account and self._may_gain_room():
                return Read("account")
            return cancel(self.stops) if is_too_large else None
        covers = min(self._covers(), self.share)
        would_lose = quantity < covers * (1 - _FEES) and not now.rules.is_dust(
            EXACT.subtract(covers, quantity), None
        )
        if would_lose or not now.may_try("stop"):
            return cancel(self.stops) if is_too_large and now.may_try("stop") else None
        if not now.has_asked_the_price:
            return Read("price")
        if due := self._passed(is_all_bare=stop is None or not self._is_at_its_price(stop)):
            return due
        if (stop is None or quantity > self._covers()) and not now.has_read_the_account:
            return Read("account")
        return self._move(quantity)

    def _may_gain_room(self) -> bool:
        now = self.now
        return (
            now.may_try("stop")
            and not now.is_dust(self._wanted(all_of_it=True))
            and bool(any(now.book.suspected.values()))
        )

    def _move(self, quantity: Decimal) -> Act | None:
        now, stop, guard = self.now, self.stop, self.guard
        failures = now.tries["stop"].failures
        wants_oco = bool(guard.target and not guard.is_for_all) and failures < 2
        wants_oco |= self._needs_exemption() or (now.rules.refuses_opposites and failures % 2 == 1)
        is_oco = wants_oco and self._may_be_exempt()
        place = partial(Place, "stop", guard=guard.name)
        if stop is not None:
            is_alike = (
                quantity == stop.unfilled and not self._is_too_large() if stop.group else not is_oco
            )
            lasts = stop.time_in_force
            if not self._is_valid(self._request(now.name, quantity, is_oco=False)):
                return cancel(self.stops) if self._is_too_large() else None
            if self.is_kept:
                return place(self._request(now.name, quantity, is_oco=False), replaces=stop)
            if (
                is_alike
                and not failures
                and lasts == self._time_in_force(quantity)
                and is_amendable(now.book, now.venue, stop)
            ):
                return place(
                    self._request(now.name, quantity, is_oco=False), replaces=stop, amends=True
                )
            return cancel([stop, *self.targets], is_to_place_anew=True)
        if self.targets and not self.is_kept:
            return cancel(self.targets)
        if not is_oco and (act := cancel([e for e in now.opposites(self.side) if e.acknowledged])):
            return act
        if guard.move and now.book.find(guard.move[1]) is None:
            old = now.book.find(guard.move[0])
            if old is not None and self._may_lead(old, is_oco) and not old.replaced_by:
                return place(self._request(guard.move[1], quantity, is_oco=is_oco), replaces=old)
        return place(self._request(now.name, quantity, is_oco=is_oco))

    def _may_lead(self, old: Order, is_oco: bool) -> bool:
        """Whether its successor can be the request's first order, which in some OCO is a target."""
        return not (is_oco and self.now.venue.names_legs) if old.stop_price else is_oco

    def _request(self, name: str, quantity: Decimal, *, is_oco: bool) -> OrderRequest:
        guard, in_force = self.guard, self._time_in_force(quantity)
        limit = guard.stop_limit
        if limit is None and ("stop", in_force) not in self.now.rules.offers:
            limit = MONEY.multiply(guard.stop, 1 + signed(self.side, _STOP_LIMIT_ROOM))
        request = partial(
            OrderRequest,
            request_id=name,
            symbol=guard.symbol,
            side=self.side,
            quantity=quantity,
            stop_limit_price=limit,
            time_in_force=in_force,
            reduce_only=True,
        )
        if not is_oco:
            return request(stop_price=guard.stop)
        far = (MONEY.multiply if self.side == "sell" else MONEY.divide)(guard.stop, _FAR)
        is_beyond = guard.target and not has_fallen_to(self.side, guard.target, guard.stop)
        return request(stop_loss=guard.stop, take_profit=guard.target if is_beyond else far)

    def _is_valid(self, request: OrderRequest) -> bool:
        now = self.now
        order = groups.first_order(request, now.identity, now.venue.default_time_in_force, None)
        return not now.rules.breach(now.rules.on_the_tick(order), now.venue_time)

    def _see_to_the_target(self) -> Act | None:
        """That of `protect` rests at the venue only where the stop is safe beside it."""
        now, guard = self.now, self.guard
        if not guard.is_for_all:
            return None
        wrong = [each for each in self.targets if not self._is_the_target(each)]
        if any(each.group for each in wrong):
            return cancel(self.orders, is_to_place_anew=True) if now.may_try("stop") else None
        if wrong or self.targets or not (guard.target and self.is_kept and now.may_try("target")):
            return cancel(wrong)
        if not now.has_asked_the_price:
            return Read("price")
        request = OrderRequest(
            request_id=now.name,
            symbol=guard.symbol,
            side=self.side,
            quantity=self._covers()
            if self._covers() <= self.share
            else self._wanted() or self.share,
            limit_price=guard.target,
            reduce_only=True,
        )
        is_possible = request.quantity <= now.room(self.side) and self._is_valid(request)
        return self._passed(is_all_bare=False) or (
            Place("target", request, guard.name) if is_possible else None
        )

    def _is_the_target(self, order: Order) -> bool:
        asked, target = order.as_asked.limit_price or ZERO, self.guard.target
        if order.group:  # one that lies further off does no harm, since the price is watched
            is_far = max(asked, self.guard.stop) > min(asked, self.guard.stop) * 3
            return has_fallen_to(other_side(self.side), asked, target) if target else is_far
        return self.is_kept and asked == target and order.unfilled >= self._wanted()

    def _watch(self, is_time: bool) -> Act | None:
        stop = self.stop
        if self.now.is_dust(self.now.held(self.side)):
            return None
        is_capped = stop is not None and (
            stop.limit_price or (self.side == "buy" and self.now.rules.caps_buy_stops)
        )
        if not (is_capped or self._is_partly_bare() or self._is_target_unplaced()):
            return None
        if self.now.has_asked_the_price:
            return self._passed(is_all_bare=False)
        return Read("price") if is_time else None

    def _is_partly_bare(self) -> bool:
        stop, guard = self.stop, self.guard
        if guard.is_for_all and stop and not self._is_at_its_price(stop):
            return True
        whole = self.now.held(self.side) if guard.is_for_all else self.share
        lacks = EXACT.subtract(whole, self._covers())
        return not self.now.is_dust(lacks) and lacks > whole * _FEES

    def _is_target_unplaced(self) -> bool:
        is_placed = any(each.as_asked.limit_price == self.guard.target for each in self.targets)
        is_placed |= bool(self.targets) and not self.guard.is_for_all
        return self.guard.target is not None and not is_placed

    def _passed(self, *, is_all_bare: bool) -> MarkDue | None:
        price, guard, stop = self.now.price, self.guard, self.stop
        if price is None:
            return None
        guard = self.now.book.account.guards[guard.part_of or guard.name]
        level: Decimal | None = guard.stop
        if stop and not (is_all_bare or self._is_partly_bare()):
            level = stop.limit_price
            if level is None and self.side == "buy" and self.now.rules.caps_buy_stops:
                level = guard.stop * _BUY_STOP_CAP - (self.now.rules.tick or 0)  # it is rounded
        if (
            level
            and has_fallen_to(self.side, price, level)
            and has_fallen_to(self.side, price, guard.stop)
        ):
            return MarkDue(guard, "stop")
        if (
            guard.target
            and self._is_target_unplaced()
            and has_fallen_to(other_side(self.side), price, guard.target)
        ):
            return MarkDue(guard, "target")
        return None
