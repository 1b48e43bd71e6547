"""The exchange's records: every order, trade and price, and the single changes made to them."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from orderproof.mockex.market.accounts import MARKET_CASH, OPENING_CASH, Account, Transfer
from orderproof.mockex.market.instruments import FINEST_LOT, Instrument
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import (
    EXACT,
    ZERO,
    Group,
    Order,
    Report,
    Status,
    Terms,
    Trade,
    Wait,
)
from orderproof.mockex.market.rules import Rules
from orderproof.mockex.prices.feeds import Clock, Feed, Market, tape_for
from orderproof.mockex.prices.hours import ALWAYS
from orderproof.mockex.prices.steering import Steering
from orderproof.mockex.prices.tape import Tape

_MISREPORTED_IDS_FROM = 900_000_000
_UNLISTED = Instrument(frozenset())


class Records:
    def __init__(self, rules: Rules, clock: Clock, market: Market | None) -> None:
        self.rules = rules
        self.clock = clock
        self.market = market
        self.set_prices: dict[str, Decimal] | None = None  # by symbol, where they are set by hand
        self._earlier_prices: list[tuple[float, str, Decimal]] = []  # each with when it ended
        self.on_price: Callable[[str], None] | None = None
        self.orders: list[Order] = []
        self.working: dict[Order, None] = {}  # oldest first
        self.trades: list[Trade] = []
        self.began_at = self.changed_at = clock.now()
        cash = {rules.cash_asset: MARKET_CASH if market else OPENING_CASH}
        self.account = Account(rules.assets, cash)
        self.holdings = self.account.holdings
        self.on_change: Callable[[Order], object] | None = None
        self.watchers: list[Callable[[Order | Transfer], None]] = []  # the streams
        self._by_id: dict[str, Order] = {}
        self._by_client_id: dict[str, list[Order]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()  # by what is counted, and symbol
        self.halted: set[str] = set()  # symbols
        self._steering: Steering | None = None
        self._feeds: dict[tuple[str, Decimal], Feed] = {}

    # Reads

    def instrument(self, symbol: str) -> Instrument:
        return self.rules.instruments.get(symbol, _UNLISTED)

    def price(self, symbol: str) -> Decimal:
        if self.market:
            return self.feed(symbol).price
        return (self.set_prices and self.set_prices.get(symbol)) or self.instrument(symbol).mark

    def price_at(self, symbol: str, moment: float) -> Decimal:
        if self.market:
            feed = self.feed(symbol)
            return feed.tape.price(min(feed.tape.first_id_from(moment), feed.latest_id))
        then = (
            was for until, name, was in self._earlier_prices if name == symbol and moment < until
        )
        return next(then, self.price(symbol))

    @property
    def matches(self) -> bool:
        """Whether the price fills orders, and funds and hours bind. Or fills are on command."""
        return self.market is not None or self.set_prices is not None

    def feed(self, symbol: str, moment: float = math.inf) -> Feed:
        """Where prices are set by hand, its tape stands at the price of that moment."""
        instrument = self.instrument(symbol)
        key = symbol, instrument.mark if self.market else self.price_at(symbol, moment)
        if key not in self._feeds:
            sizes = instrument.tick or Decimal("0.01"), instrument.lot or FINEST_LOT
            tape = tape_for(self.market, *key, *sizes, instrument.hours, self.began_at)
            self._feeds[key] = Feed(tape, self.clock)
            self._steer(symbol, tape)
        return self._feeds[key]

    def is_open(self, symbol: str) -> bool:
        hours = self.instrument(symbol).hours
        return symbol not in self.halted and hours.is_open(self.clock.now())

    def past_read(self) -> dict[str, int]:
        """By symbol: how many of the trades before the start have been made."""
        return {symbol: len(feed.tape.past.prices) for (symbol, _), feed in self._feeds.items()}

    def reports(self, as_of: float, *, working: bool = False) -> Iterator[Report]:
        """Every order as a read with a snapshot from `as_of` sees it, oldest first."""
        orders = self.working if working and as_of >= self.changed_at else self.orders
        shown = filter(None, (order.shown_as_of(as_of) for order in orders))
        return (report for report in shown if report.working or not working)

    def trades_as_of(self, as_of: float, order_id: str | None = None) -> Iterator[Trade]:
        """Those that the venue lists."""
        order = self._by_id.get(order_id or "")
        of_the_order = self.trades_of(order) if order else []
        trades = self.trades if order_id is None else of_the_order
        return (
            each
            for each in trades
            if each.report.at <= as_of and not each.void
            if order_id in (None, each.report.order_id)
            if not self._by_id[each.report.order_id].trades_hidden
        )

    def executions(self, as_of: float) -> Iterator[Trade]:
        """What has moved the account, whether or not the venue lists it."""
        return (trade for trade in self.trades if trade.report.at <= as_of and not trade.void)

    def trades_of(self, order: Order) -> list[Trade]:
        return [self.trades[number - 1] for number in order.trade_numbers]

    def trade_behind(self, report: Report) -> Trade | None:
        return self.trades[report.trade_number - 1] if report.trade_number else None

    def positions(self, as_of: float) -> dict[str, Decimal]:
        return {symbol: held.quantity for symbol, held in self.account.positions(as_of).items()}

    def find(self, operation: Operation) -> Order | None:
        if operation.order_id is not None:
            return self._by_id.get(operation.order_id)
        return next(reversed(self.named(operation.client_id)), None)

    def named(self, client_id: str | None) -> Sequence[Order]:
        """Oldest first, where an ID was used again."""
        return self._by_client_id.get(client_id or "", ())

    def get(self, order_id: str) -> Order | None:
        return self._by_id.get(order_id)

    def order(self, order_id: str) -> Order:
        return self._by_id[order_id]

    def working_count(self, symbol: str, *, stops: bool = False) -> int:
        return self._counts["stops" if stops else "working", symbol]

    def describe(self, *orders: Order) -> Answer:
        return Answer("order", tuple(order.shown(order.versions[-1]) for order in orders))

    # Changes

    def steer(self, turns: Sequence[tuple[float, float]]) -> None:
        """From now on, as `Steering` says."""
        self._steering = Steering(self.clock.now(), turns)
        for (symbol, _), feed in self._feeds.items():
            self._steer(symbol, feed.tape)

    def note_price(self, symbol: str, price: Decimal) -> None:
        assert self.set_prices is not None
        if price != self.price(symbol):
            self._earlier_prices.append((self.clock.now(), symbol, self.price(symbol)))
            self.set_prices[symbol] = price
            if self.on_price is not None:
                self.on_price(symbol)

    def _steer(self, symbol: str, tape: Tape) -> None:
        if self._steering and self.market:
            tape.steer(self._steering, f"{self.market.seed}/{symbol}")

    def create(
        self,
        client_id: str | None,
        terms: Terms,
        *,
        replaces: str | None = None,
        carried: Report | None = None,
        group: Group | None = None,
        waits_for: Wait | None = None,
    ) -> Order:
        number, symbol, now = len(self.orders) + 1, terms.symbol, self.clock.now()
        self._counts["orders", symbol] += 1
        order_id = self.rules.order_id(number, symbol, self._counts["orders", symbol])
        name, price = client_id or f"auto{number}", terms.price or self.price(symbol)
        order = Order(order_id, name, terms, tagged=client_id is not None, group=group)
        waits_for = waits_for or ("trigger" if terms.is_stop else None)
        first = Report(
            *(order_id, name, terms, "open", ZERO, now, now, price),
            replaces=replaces,
            waits_for=waits_for,
            group_number=group.number if group else 0,
        )
        if carried is not None:
            total = carried.filled
            first = replace(first, filled=total, value=carried.value, carried=total)
        self.orders.append(order)
        self.working[order] = None
        self._count_working(order, 1)
        self._by_id[order_id] = order
        self._by_client_id.setdefault(name, []).append(order)
        if group is not None:
            group.orders.append(order)
        hours = self.instrument(symbol).hours
        if terms.time_in_force == "day" and hours is not ALWAYS:
            expire = partial(self.end_if_working, order, "expired")
            self.clock.call_later(hours.next_close(now) - now, expire)
        self._append(order, first)
        return order

    def fill(
        self,
        order: Order,
        quantity: Decimal,
        price: Decimal | None = None,
        *,
        is_maker: bool | None = None,
    ) -> None:
        """Trade `quantity`, even past what was ordered: venues do overfill."""
        if not order.working or quantity <= 0:
            raise ValueError(f"cannot fill {quantity} of order {order.id}, which is {order.status}")
        last, now = order.versions[-1], self.clock.now()
        total, price = EXACT.add(last.filled, quantity), price or last.fill_price
        is_whole = total >= order.terms.quantity
        report = replace(
            last,
            status="filled" if is_whole else "open",
            filled=total,
            value=EXACT.fma(quantity, price, last.value),
            fill_price=price,
            at=now,
            waits_for=None,
            replaced_by=None if is_whole else last.replaced_by,
            trade_number=len(self.trades) + 1,
        )
        if is_maker is None:
            is_maker = order.terms.kind == "limit" and now > last.created_at
        self._book(order, report, quantity, is_maker)
        self._append(order, report)

    def trigger(self, order: Order) -> None:
        self.record(order, waits_for=None)

    def end(self, order: Order, status: Status) -> None:
        if not order.working:
            raise ValueError(f"cannot end order {order.id}, which is {order.status}")
        self.record(order, status=status, canceling=False, replaced_by=None)

    def end_if_working(self, order: Order, status: Status) -> None:
        if order.working:
            self.end(order, status)

    def set_terms(self, order: Order, terms: Terms) -> None:
        """With no market, an order's fills keep to one price."""
        self._count_working(order, -1)
        before, order.terms, waits_for = order.terms, terms, order.waits_for
        self._count_working(order, 1)
        price = order.versions[-1].fill_price if order.filled or not terms.price else terms.price
        if terms.is_stop != before.is_stop and waits_for in (None, "trigger"):
            waits_for = "trigger" if terms.is_stop else None
        status = "open" if order.unfilled > 0 else "filled"
        self.record(order, terms=terms, fill_price=price, status=status, waits_for=waits_for)

    def record(self, order: Order, **changes: object) -> None:
        last = order.versions[-1]
        usual = {"at": self.clock.now(), "trade_number": 0, "client_id": order.client_id}
        self._append(order, replace(last, **usual | changes))

    def rename(self, order: Order, client_id: str) -> None:
        """Its next version shows the new name."""
        self._by_client_id[order.client_id].remove(order)
        order.client_id = client_id
        self._by_client_id.setdefault(client_id, []).append(order)

    def trade_by_hand(self, symbol: str, side: str, quantity: Decimal) -> Order:
        """As the account's owner does in the broker's app, or the broker does to close it out."""
        order = self.create(None, Terms(symbol, side, quantity, ZERO, "market"))
        self.fill(order, quantity)
        return order

    def transfer(self, transfer: Transfer) -> None:
        self.account.transfers.append(transfer)
        if transfer.kind == "split" and transfer.symbol:
            held = self.holdings.get(transfer.symbol, ZERO)
            self.holdings[transfer.symbol] = EXACT.add(held, transfer.amount)
        for watcher in list(self.watchers):
            watcher(transfer)

    def correct(self, trade: Trade, quantity: Decimal) -> None:
        """Give a trade another quantity, and its order the total that follows. Zero busts it."""
        trade = self.trades[trade.number - 1]
        order, change = self.order(trade.report.order_id), EXACT.subtract(quantity, trade.quantity)
        self.trades[trade.number - 1] = replace(trade, quantity=quantity, void=not quantity)
        for later in self.trades_of(order):
            if later.number >= trade.number:
                report = later.report.with_total(EXACT.add(later.report.filled, change))
                self.trades[later.number - 1] = replace(later, report=report)
        self.account.book_anew(self.trades)
        value = EXACT.fma(change, trade.report.fill_price, order.versions[-1].value)
        self.record(order, filled=EXACT.add(order.filled, change), value=value)

    def reissue(self, trade: Trade) -> None:
        """Take a trade back, and list the same trade under a new ID."""
        trade = self.trades[trade.number - 1]
        self.trades[trade.number - 1] = replace(trade, void=True)
        self._book(self.order(trade.report.order_id), trade.report, trade.quantity, trade.is_maker)
        self.account.book_anew(self.trades)

    def show_under_another_id(self, order: Order) -> None:
        number = _MISREPORTED_IDS_FROM + self.orders.index(order)
        order.shown_id = self.rules.order_id(number, order.terms.symbol, number)
        self._by_id[order.shown_id] = order

    def _book(self, order: Order, report: Report, quantity: Decimal, is_maker: bool) -> None:
        terms, instrument = report.terms, self.instrument(report.terms.symbol)
        rate = instrument.maker_fee_rate if is_maker else None
        rate = instrument.fee_rate if rate is None else rate
        is_in_coin = bool(rate) and terms.side == "buy" and not instrument.fees_in_cash
        self._counts["trades", terms.symbol] += 1
        numbers = len(self.trades) + 1, self._counts["trades", terms.symbol]
        trade = Trade(*numbers, quantity, report, rate, is_in_coin, is_maker)
        self.trades.append(trade)
        order.trade_numbers.append(trade.number)
        self.account.book(trade)

    def _count_working(self, order: Order, change: int) -> None:
        self._counts["working", order.terms.symbol] += change
        if order.terms.is_stop:
            self._counts["stops", order.terms.symbol] += change

    def _append(self, order: Order, report: Report) -> None:
        order.versions.append(report)
        self.changed_at = report.at
        if not report.working and order in self.working:
            del self.working[order]
            self._count_working(order, -1)
        self._changed(order)

    def _changed(self, order: Order) -> None:
        if self.on_change is not None:
            self.on_change(order)
        for watcher in list(self.watchers):
            watcher(order)
