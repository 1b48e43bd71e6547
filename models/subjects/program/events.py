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
from orderproof.models.history import Happened
from orderproof.models.subjects.program.wire import ProgramWire

AT_THE_CALL: tuple[EventName, ...] = ("halt", "dust")  # the others come a few seconds after it
HALT_SECONDS, ZERO_SECONDS, CLOCK_STEP_SECONDS = 120, 60, 5
SPARE_VALUE = Decimal(50_000)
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
        self.zero_until = 0.0
        self.is_dust_next = False

    def add_spare_holdings(self, symbols: tuple[str, ...]) -> None:
        exchange, assets = self._exchange, set()
        for symbol in symbols:
            if (asset := self._dialect.assets(symbol)[0]) not in assets:
                assets.add(asset)
                lot = exchange.instrument(symbol).lot
                spare = quantity_for(SPARE_VALUE, exchange.price(symbol), lot)
                exchange.holdings[symbol] = exchange.holdings.get(symbol, 0) + spare

    def add_foreign_orders(self, symbols: tuple[str, ...]) -> None:
        """As the account's owner might leave: a small buy, far below the price."""
        for number, symbol in enumerate(symbols):
            instrument = self._exchange.instrument(symbol)
            price = rounded_down(self._exchange.price(symbol) / 2, instrument.tick)
            lot = instrument.lot
            quantity = max(quantity_for(Decimal(100), price, lot), lot or Decimal(0))
            in_force = "gtc" if ("limit", "gtc") in instrument.offers else "day"
            terms = mockex.Terms(symbol, "buy", quantity, price, "limit", in_force)  # type: ignore[arg-type]
            self._exchange.place(f"byhand{number + 1}", terms)

    def gap(self, symbol: str) -> float:
        """Against the position, and past the limit of any stop."""
        price, direction = self._exchange.price(symbol), -1 if self._held(symbol) >= 0 else 1
        stops = (
            each
            for each in self._working(symbol)
            if each.terms.is_stop and not each.terms.takes_profit
        )
        distances = (
            abs(float((each.terms.limit or each.stop_price) / price) - 1) for each in stops
        )
        share = min(
            max(distances, default=_USUAL_GAP - _PAST_THE_STOP) + _PAST_THE_STOP, _WIDEST_GAP
        )
        self._tell(f"the price gaps {share:.1%} {'down' if direction < 0 else 'up'}")
        self._steer(1 + direction * share)
        return 5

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
        self.is_dust_next = True
        return 0

    def leave_dust_of(self, order: mockex.Order) -> None:
        """Only a sliver of an entry fills, and all but a sliver of an exit."""
        terms, self.is_dust_next = order.terms, False
        sliver = sliver_of(
            self._exchange.instrument(terms.symbol), self._exchange.price(terms.symbol)
        )
        is_an_exit = self._held(terms.symbol) * (1 if terms.side == "sell" else -1) > sliver
        total = terms.quantity - sliver if is_an_exit else sliver
        self._exchange.fill_no_more_than(order, total, STILL_SECONDS * self._pace)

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


def sliver_of(instrument: mockex.Instrument, price: Decimal) -> Decimal:
    """A quantity well under the least value of an order. Zero where one lot is above that."""
    least = instrument.notionals and instrument.notionals.least
    return quantity_for(least * Decimal("0.7"), price, instrument.lot) if least else Decimal(0)


def dust_of(instrument: mockex.Instrument, price: Decimal) -> Decimal:
    """The most that cannot be sold, at its lowest price."""
    under_a_lot = (instrument.fraction or instrument.lot or Decimal(0)) * Decimal("0.99")
    least = instrument.notionals and instrument.notionals.least
    return max(under_a_lot, least / price * Decimal("1.1") if least else Decimal(0))
