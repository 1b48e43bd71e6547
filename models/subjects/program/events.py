"""What healthy venues, machines and owners do to a program. An event is the method of its name."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from orderproof import mockex
from orderproof.fault_injection import VirtualClock
from orderproof.mockex.market.futures import FuturesExchange
from orderproof.mockex.market.instruments import quantity_for, rounded_down
from orderproof.models.cases import STILL_SECONDS, EventName
from orderproof.models.history import Call, Happened
from orderproof.models.subjects.program.wire import ProgramWire

# The others come a few seconds after it.
AT_THE_CALL: set[EventName] = {
    *("halt", "dust", "early_gap", "expiry"),
    *("stalled_call", "torn_save", "down_at_an_exit"),
}
_EXPIRES_AFTER_SECONDS, _TEARS_FOR_SECONDS = 20, 150
HALT_SECONDS, ZERO_SECONDS, CLOCK_STEP_SECONDS = 120, 60, 5
SPARE_VALUE = Decimal(50_000)
_OWNERS_TRAIL = Decimal("0.9")
_USUAL_GAP, _PAST_THE_STOP, _WIDEST_GAP = 0.04, 0.015, 0.3


class Events:
    """Each method returns how many seconds its trouble lasts."""

    def __init__(
        self,
        wire: ProgramWire,
        clock: VirtualClock,
        steer: Callable[[float], object],
        step_the_clock: Callable[[float], object],
    ) -> None:
        self._wire, self._dialect, self._exchange = wire, wire.dialect, wire.dialect.exchange
        self._clock, self._steer, self._step_the_clock = clock, steer, step_the_clock
        moves = wire.record.case.moves
        self._pace = moves.pace if moves else 1
        self.zero_until = self.tears_saves_until = 0.0
        # What is to befall the order that the call under way makes.
        self.for_the_next_order: Callable[[mockex.Order], object] | None = None

    def add_spare_holdings(self, symbols: tuple[str, ...]) -> None:
        exchange, assets = self._exchange, set()
        for symbol in symbols:
            if (asset := self._dialect.assets(symbol)[0]) not in assets:
                assets.add(asset)
                lot = exchange.instrument(symbol).lot
                spare = quantity_for(SPARE_VALUE, exchange.price(symbol), lot)
                exchange.holdings[symbol] = exchange.holdings.get(symbol, 0) + spare

    def add_foreign_orders(self, symbols: tuple[str, ...]) -> None:
        """As the account's owner might leave: a small buy, far from the price."""
        order_in = self._far_trailing_stop if self._dialect.refuses_opposites else self._low_bid
        for number, symbol in enumerate(symbols):
            self._exchange.place(f"byhand{number + 1}", order_in(symbol))

    def _low_bid(self, symbol: str) -> mockex.Terms:
        instrument = self._exchange.instrument(symbol)
        price = rounded_down(self._exchange.price(symbol) / 2, instrument.tick)
        lot = instrument.lot
        quantity = max(quantity_for(Decimal(100), price, lot), lot or Decimal(0))
        in_force = "gtc" if ("limit", "gtc") in instrument.offers else "day"
        return mockex.Terms(symbol, "buy", quantity, price, "limit", in_force)  # type: ignore[arg-type]

    def _far_trailing_stop(self, symbol: str) -> mockex.Terms:
        """Beside a bid the program could neither sell nor cancel it. Coins have no such order."""
        listed = self._dialect.instruments
        symbol = next(each for each in (symbol, *listed) if ("stop", "gtc") in listed[each].offers)
        terms = mockex.Terms(symbol, "buy", Decimal(1), Decimal(0), "stop", "gtc")
        return replace(terms, trail=_OWNERS_TRAIL, trail_is_share=True)

    def gap(self, symbol: str) -> float:
        """Against the position, and past the limit of any stop."""
        stops = (each for each in self._working(symbol) if each.terms.stops_a_loss)
        self._jump_past(symbol, [each.terms.limit or each.stop_price for each in stops])
        return 5

    def early_gap(self, symbol: str) -> float:
        """The stop that the call under way is to place meets the new price."""
        call = self._wire.record.troubled[-1].call
        stops = stops_in(call) if call else []
        price = self._jump_past(symbol, [each.trigger for each in stops if each.trigger])
        self._exchange.feed(symbol).tape.reprint(price, Decimal(1))
        return 5

    def _jump_past(self, symbol: str, levels: list[Decimal]) -> Decimal:
        """Returns the price after the jump."""
        price, direction = self._exchange.price(symbol), -1 if self._held(symbol) >= 0 else 1
        distances = (abs(float(each / price) - 1) for each in levels)
        share = min(
            max(distances, default=_USUAL_GAP - _PAST_THE_STOP) + _PAST_THE_STOP, _WIDEST_GAP
        )
        self._tell(f"the price gaps {share:.1%} {'down' if direction < 0 else 'up'}")
        self._steer(1 + direction * share)
        return price * Decimal(1 + direction * share)

    def session_close(self, symbol: str) -> float:
        hours, now = self._exchange.instrument(symbol).hours, self._dialect.clock.now()
        for moment, what in ((hours.next_close(now), "closes"), (hours.next_open(now), "opens")):
            self._dialect.clock.call_later(moment - now, partial(self._tell, f"the session {what}"))
        return hours.next_open(now) - now

    def new_tick(self, symbol: str) -> float:
        tick = (self._exchange.instrument(symbol).tick or Decimal(0)).scaleb(1)
        self._tell(f"the tick of {symbol} becomes {tick:f}")
        self._dialect.change_instrument(symbol, tick=tick)
        return 0

    def new_lot(self, symbol: str) -> float:
        lot = (self._exchange.instrument(symbol).lot or Decimal(0)).scaleb(1)
        self._tell(f"the lot of {symbol} becomes {lot:f}")
        self._dialect.change_instrument(symbol, lot=lot)
        return 0

    def clock_step(self, symbol: str) -> float:
        self._tell(f"the machine's clock steps {CLOCK_STEP_SECONDS} s ahead of the venue's")
        self._step_the_clock(CLOCK_STEP_SECONDS)
        return 0

    def halt(self, symbol: str) -> float:
        def resume() -> None:
            self._exchange.halted.discard(symbol)
            self._tell(f"{symbol} trades again")

        self._tell(f"{symbol} is halted")
        self._exchange.halted.add(symbol)
        self._dialect.clock.call_later(HALT_SECONDS, resume)
        return HALT_SECONDS

    def dust(self, symbol: str) -> float:
        self.for_the_next_order = self._leave_dust_of
        return 0

    def _leave_dust_of(self, order: mockex.Order) -> None:
        """Only a sliver of an entry fills, and all but a sliver of an exit."""
        terms = order.terms
        sliver = sliver_of(
            self._exchange.instrument(terms.symbol), self._exchange.price(terms.symbol)
        )
        is_an_exit = self._held(terms.symbol) * (1 if terms.side == "sell" else -1) > sliver
        total = terms.quantity - sliver if is_an_exit else sliver
        self._exchange.fill_no_more_than(order, total, STILL_SECONDS * self._pace)

    def expiry(self, symbol: str) -> float:
        self.for_the_next_order = self._end_early
        return _EXPIRES_AFTER_SECONDS

    def _end_early(self, order: mockex.Order) -> None:
        """A crypto market order runs out of offers. A broker takes one, and then turns it down."""
        exchange, later = self._exchange, self._dialect.clock.call_later
        if order.terms.kind != "market":
            later(_EXPIRES_AFTER_SECONDS, partial(exchange.end_if_working, order, "expired"))
        elif self._dialect.market_orders_rest:
            exchange.fill_no_more_than(order, Decimal(0), _EXPIRES_AFTER_SECONDS)
            later(1, partial(exchange.end_if_working, order, "rejected"))
        else:
            exchange.fill_no_more_than(order, exchange.half_of(order), _EXPIRES_AFTER_SECONDS)

    def target_touched(self, symbol: str) -> float:
        exchange, side = self._exchange, "sell" if self._held(symbol) > 0 else "buy"
        exits = (each for each in self._working(symbol) if each.terms.side == side)
        targets = [each for each in exits if each.terms.kind == "limit" and not each.waits_for]
        price = exchange.price(symbol)
        if target := min(targets, key=lambda each: abs(each.terms.limit - price), default=None):
            self._tell("the price touches its target for an instant")
            most = target.filled + exchange.half_of(target)
            exchange.fill_no_more_than(target, most, STILL_SECONDS * self._pace)
            exchange.reach(target)
        return 0

    def stalled_call(self, symbol: str) -> float:
        self._tell("this call will never be answered")
        return 0

    def torn_save(self, symbol: str) -> float:
        self.tears_saves_until = self._clock.now + _TEARS_FOR_SECONDS * self._pace
        return 0

    def down_at_an_exit(self, symbol: str) -> float:
        return 0  # its trouble has the kill

    def zero_price(self, symbol: str) -> float:
        self._tell("the venue's tickers begin to say 0")
        self.zero_until = self._clock.now + ZERO_SECONDS * self._pace
        return ZERO_SECONDS * self._pace

    def liquidation(self, symbol: str) -> float:
        if isinstance(exchange := self._exchange, FuturesExchange):
            for slot in (each for each in exchange.funds.open_slots() if each[0] == symbol):
                self._tell(f"the venue liquidates the position in {symbol}")
                exchange.liquidate(slot, alone=True)
        return 0

    def closed_by_hand(self, symbol: str) -> float:
        exchange, held = self._exchange, self._held(symbol)
        instrument, side = exchange.instrument(symbol), "sell" if held > 0 else "buy"
        in_force = (
            self._dialect.default_time_in_force if ("market", "day") in instrument.offers else "gtc"
        )
        terms = mockex.Terms(symbol, side, abs(held), Decimal(0), "market", in_force)
        self._tell(f"the account's owner closes the position in {symbol} by hand")
        if isinstance(exchange, FuturesExchange):
            for slot in (each for each in exchange.funds.open_slots() if each[0] == symbol):
                amount = exchange.funds.held(slot).amount
                side = "sell" if amount > 0 else "buy"
                closing = replace(terms, side=side, quantity=abs(amount), position_side=slot[1])
                exchange.place("byhand", replace(closing, reduce_only=True))
        elif quantity := rounded_down(abs(held), instrument.lot_for(terms)):
            for order in (each for each in self._working(symbol) if each.terms.side == side):
                exchange.end_if_working(order, "canceled")  # or it would keep hold of the position
            exchange.place("byhand", replace(terms, quantity=quantity))
        return 0

    def _held(self, symbol: str) -> Decimal:
        exchange = self._exchange
        return exchange.account.position(symbol).quantity - exchange.holdings.get(symbol, 0)

    def _working(self, symbol: str) -> list[mockex.Order]:
        return [each for each in self._exchange.working if each.terms.symbol == symbol]

    def _tell(self, what: str) -> None:
        self._wire.note(Happened(self._clock.now, what))


def stops_in(call: Call) -> list[mockex.Terms]:
    """Among the orders that it is to place."""
    every = (call.operation.terms, *(each.terms for each in call.operation.legs))
    return [each for each in every if each and each.stops_a_loss]


def sliver_of(instrument: mockex.Instrument, price: Decimal) -> Decimal:
    """A quantity well under the least value of an order. Zero where one lot is above that."""
    least = instrument.notionals and instrument.notionals.least
    return quantity_for(least * Decimal("0.7"), price, instrument.lot) if least else Decimal(0)


def dust_of(instrument: mockex.Instrument, price: Decimal) -> Decimal:
    """The most that cannot be sold, at its lowest price."""
    under_a_lot = (instrument.fraction or instrument.lot or Decimal(0)) * Decimal("0.99")
    least = instrument.notionals and instrument.notionals.least
    return max(under_a_lot, least / price * Decimal("1.1") if least else Decimal(0))
