"""What the venue, and other people on the account, do. A step is the method of its name."""

import hashlib
from decimal import ROUND_DOWN, Context, Decimal
from typing import Literal

from msgspec.structs import replace

from orderproof import mockex
from orderproof.mockex import EXACT
from orderproof.models import steps
from orderproof.models.history import (
    FolderLost,
    RequestRecord,
    Strayed,
    WentOutOfReach,
    Withdrew,
)
from orderproof.models.steps import DAY_SECONDS
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire

# A prefix, how many hex digits more than the gateway's IDs have, and an ending.
_FOREIGN_IDS = {
    "plain": ("desk", -20, ""),
    "other_prefix": ("gx", 0, ""),
    "longer_prefix": ("gwx", -1, ""),
    "short": ("gw", -1, ""),
    "long": ("gw", 1, ""),
    "not_hex": ("gw", -1, "z"),
}
_FUNDING_RATE = Decimal("0.0075")  # as high as venues go
_NEW_RULES = {"tick": {"tick": Decimal("0.25")}, "main_lot": {"lot": Decimal("0.5")}}
_RULES_LAST_SECONDS = 3601  # by the gateway's manual
_TRADE_SECONDS = 0.001  # steps take no time, but a venue does not stamp two people's trades alike
_CARRIES = "successor_carries_fills"  # a quirk only where an amendment makes a new order
_THIRDS = Context(prec=8, rounding=ROUND_DOWN)


class Market:
    def __init__(self, stage: Stage, wire: SteppedWire) -> None:
        self._stage = stage
        self._venue = wire.venue
        self._ledger = stage.ledger
        self._exchange = stage.exchange
        self._faults = stage.tally.faults
        self._passing: set[mockex.Order] = set()  # whose misreport will end
        self._changed: set[RequestRecord] = set()  # by someone else, or by the venue
        if (early := stage.dialect.day_starts_seconds_early) is not None:
            left = DAY_SECONDS - (stage.dialect.clock.now() + early) % DAY_SECONDS
            stage.clock.call_at(left, self._end_the_day)

    def fill(self, step: steps.Fill) -> None:
        order = self._ledger.order_named(step.name)
        if order is None or not order.working:
            return
        quantity = min(Decimal(step.quantity), order.unfilled)
        if step.thirds:
            share = _THIRDS.divide(EXACT.multiply(order.terms.quantity, step.thirds), 3)
            quantity = order.unfilled if step.thirds == 3 else min(share, order.unfilled)
        if step.over:
            quantity = EXACT.add(order.unfilled, Decimal(step.quantity))
            self._stray("overfill")
        self._venue.fill(order, quantity)
        self._faults["partial_fill" if order.working else "full_fill"] += 1
        if len(order.filled.as_tuple().digits) > 28:
            self._faults["total_past_28_digits"] += 1

    def end(self, step: steps.End) -> None:
        order = self._ledger.order_named(step.name)
        if (
            order is not None
            and order.working
            and (step.status != "filled" or _may_end_short(order))
        ):
            self._faults[f"ended_as_{step.status}"] += 1
            self.withdraw(order, step.status)

    def withdraw(
        self, order: mockex.Order, status: Literal["canceled", "expired", "rejected", "filled"]
    ) -> None:
        self._stage.emit(Withdrew(self._stage.clock.now, self._ledger.by_order_id[order.id]))
        self._exchange.end(order, status)

    def move(self, step: steps.Move) -> None:
        if self._stage.config.market:
            self._faults["price_gap" if step.gaps else "price_move"] += 1
            symbol = self._stage.symbol(step.symbol)
            self._exchange.move_price(symbol, Decimal(step.price), gaps=step.gaps)

    def contradict(self, step: steps.Contradict) -> None:
        order, record = self._ledger.order_named(step.name), self._ledger.requests.get(step.name)
        if order is None or record is None or order.misreported or order.group:
            return
        if record in self._changed or order.terms != order.versions[0].terms:
            return  # a venue that changes an order and lies about it too leaves nothing to judge
        if step.how == "vanish":
            if not record.was_shown:
                return
            order.hidden = True
        elif step.how == "order_id":
            if record.stored is None or record.stored.venue_order_id is None:
                return
            if record.stored.venue_order_id not in order.id:
                return  # a conditional order makes one under a new ID, so any ID could be right
            self._exchange.show_under_another_id(order)
        elif step.how == "price" and order.terms.kind == "market":
            return
        elif step.how == "symbol" and self._stage.dialect.full_id("a", "1") != "1":
            # IDs count by symbol there, so under one that we trade it could be another order.
            order.shown_terms = replace(order.terms, symbol=self._stage.symbol("forbidden"))
        else:
            order.shown_terms = altered(self._stage, order.terms, step.how)
        self._stray(f"contradiction_{step.how}")
        if any(type(each) is FolderLost for each in self._stage.history) and not record.stored:
            self._stage.emit(WentOutOfReach(self._stage.clock.now))  # no journal knows better
        if step.seconds:
            self._passing.add(order)
            until = self._stage.clock.now + step.seconds
            self._stage.clock.call_at(until, lambda: self._report_truly(order))

    def hide_trades(self, step: steps.HideTrades) -> None:
        # Only its trades tell which of two trades stands, or what a successor's total includes.
        order, record = self._ledger.order_named(step.name), self._ledger.records.get(step.name)
        if order and not order.versions[0].replaces and record not in self._changed:
            self._stray("trades_hidden")
            order.trades_hidden = True

    def amend(self, step: steps.Amend) -> None:
        record = self._ordinary(step.name)
        order = record.working_order if record else None
        if record is None or order is None or order.terms.kind == "market":
            return
        terms, lower = order.terms, {"price": max(EXACT.subtract(order.terms.price, 1), Decimal(1))}
        quantity = EXACT.add(terms.quantity, 1 if step.how == "more" else -1)
        if step.how == "less" and quantity <= order.filled:
            return
        self._stray(f"amended_{step.how}")
        self._changed.add(record)
        if step.how in ("less", "more"):
            self._exchange.amend(order, quantity=quantity)
        elif step.how == "replace" and _CARRIES in self._stage.dialect.known_quirks:
            carries = _CARRIES in self._stage.config.quirks
            self._exchange.replace(order, carries_fills=carries, **lower)
        else:
            self._exchange.amend(order, **lower)

    def correct(self, step: steps.Correct) -> None:
        record = self._ordinary(step.name)
        trades = self._exchange.trades_of(record.orders[0]) if record else []
        if record is None or not trades:
            return
        self._stray(f"trade_{step.how}")
        self._changed.add(record)
        trade = trades[-1]
        if step.how == "reissue":
            self._exchange.reissue(trade)
            return
        left = EXACT.multiply(trade.quantity, Decimal("0.5" if step.how == "lower" else 0))
        if lot := self._stage.dialect.instruments[trade.report.terms.symbol].lot:
            left = EXACT.subtract(left, EXACT.remainder(left, lot))
        self._exchange.correct(trade, left)

    def trade_by_hand(self, step: steps.TradeByHand) -> None:
        exchange, symbol, quantity = (
            self._exchange,
            self._stage.symbol("main"),
            Decimal(step.quantity),
        )
        if exchange.matches:  # so that it can sell nothing that the account lacks, or has locked
            terms = mockex.Terms(symbol, step.side, quantity, Decimal(0), "market")
            quantity = min(quantity, exchange.funds.affordable(terms, exchange.price(symbol)))
        if quantity and exchange.is_open(symbol):
            self._faults["trade_by_hand"] += 1
            exchange.trade_by_hand(symbol, step.side, quantity)
            self._stage.clock.advance_to(self._stage.clock.now + _TRADE_SECONDS)

    def liquidate(self, step: steps.Liquidate) -> None:
        exchange, symbol = self._exchange, self._stage.symbol("main")
        if (
            isinstance(exchange, mockex.FuturesExchange)
            and exchange.funds.held((symbol, "both")).amount
        ):
            self._faults["liquidation"] += 1
            with self._stage.holdings.for_good():
                exchange.liquidate((symbol, "both"), alone=True)
            self._charged(exchange.account.transfers[-1:])

    def transfer(self, step: steps.Transfer) -> None:
        stage, exchange, symbol = self._stage, self._exchange, self._stage.symbol("main")
        (coin, asset), amount = stage.dialect.assets(symbol), Decimal(25)
        if step.kind == "funding":
            if isinstance(exchange, mockex.FuturesExchange):
                self._faults["funding"] += 1
                earlier, exchange.funding_rate = len(exchange.account.transfers), _FUNDING_RATE
                exchange.charge_funding()
                self._charged(exchange.account.transfers[earlier:])
            return
        if step.kind == "split":
            asset, amount = coin, exchange.account.position(symbol).quantity
            stage.is_unsettled = True
        self._faults[step.kind] += 1
        about = None if step.kind == "deposit" else symbol
        exchange.transfer(
            mockex.Transfer(step.kind, asset, amount, stage.dialect.clock.now(), about)
        )
        stage.holdings.note(stage.clock.now, symbol)

    def change_rules(self, step: steps.ChangeRules) -> None:
        stage = self._stage
        if step.how in _NEW_RULES:
            if stage.dialect.changes_its_ticks:
                self._faults["rules_changed"] += 1
                stage.dialect.change_instrument(stage.symbol("main"), **_NEW_RULES[step.how])
                stage.quote(stage.symbol("main"))
            return
        self._faults["rules_changed"] += 1
        changes: dict[str, object] = (
            {"offers": frozenset()} if step.how == "closed" else {"lot": Decimal(10)}
        )
        stage.dialect.change_instrument(stage.symbol("probe"), **changes)
        stage.quote(stage.symbol("probe"))
        seconds = _RULES_LAST_SECONDS if step.how == "lot" else 0
        stage.old_rules_last_seconds = max(stage.old_rules_last_seconds or 0, seconds)

    def foreign(self, step: steps.Foreign) -> None:
        self._faults["foreign_order"] += 1
        for _ in range(step.count):
            self._exchange.create(self._client_id(*_FOREIGN_IDS[step.ids]), self._others_terms())

    def orphan(self, step: steps.Orphan) -> None:
        name, terms = f"orphan {step.name}", self._others_terms()
        if not {name, step.name} & self._ledger.records.keys():
            self._stray("orphan")
            client_id = self._client_id("gw", 0, "")
            self._ledger.unasked(RequestRecord(name, "orphan", [terms], terms, client_id))
            self._exchange.create(client_id, terms)

    def stop_faults(self) -> None:
        """An order that is hidden shows again. Other lies that were to last are for an operator."""
        for order in self._exchange.orders if self._stage.is_unsettled else ():
            if order.hidden:
                self._passing.add(order)
            self._report_truly(order)
        for record in self._changed:
            grown = record.working_order
            if grown and grown.terms.quantity > grown.versions[0].terms.quantity:
                self.withdraw(grown, "canceled")  # it rightly stops trading until it ends
        if self._stage.old_rules_last_seconds is not None:
            dialect, symbol = self._stage.dialect, self._stage.symbol("probe")
            plain = type(dialect).instruments[symbol]
            dialect.change_instrument(symbol, offers=plain.offers, lot=plain.lot)
            self._stage.quote(symbol)

    def _stray(self, fault: str) -> None:
        self._faults[fault] += 1
        self._stage.has_strayed = self._stage.is_unsettled = True
        self._stage.emit(Strayed(self._stage.clock.now))

    def _ordinary(self, name: str) -> RequestRecord | None:
        """A request whose order the journal knows by its ID, and that nothing else has befallen."""
        record = self._ledger.requests.get(name)
        if record is None or record in self._changed or len(record.orders) != 1:
            return None
        order, stored = record.orders[0], record.stored
        if order.misreported or order.trades_hidden or order.filled > order.terms.quantity:
            return None
        is_linked = record.group or (
            record.is_exit and (record.replaces or order.versions[-1].replaced_by)
        )
        is_plain = (
            stored
            and stored.venue_order_id
            and not (stored.resolution or stored.late or stored.in_doubt)
        )
        return record if is_plain and not is_linked else None

    def _charged(self, transfers: list[mockex.Transfer]) -> None:
        self._stage.is_unsettled = True
        for each in transfers:
            self._stage.holdings.charged(self._stage.clock.now, each.symbol or "", each.amount)

    def _report_truly(self, order: mockex.Order) -> None:
        if order in self._passing:
            order.hidden, order.shown_terms, order.shown_id = False, None, None

    def _end_the_day(self) -> None:
        """The venue's order book covers one day, and its history has no client IDs."""
        self._faults["day_rolled_over"] += 1
        sent = [each for each in self._ledger.records.values() if each.offered]
        self._ledger.beyond_recall.update(sent)
        if self._stage.is_unsettled or not all(map(_is_known_to_be_over, sent)):
            self._stage.emit(WentOutOfReach(self._stage.clock.now))
        self._stage.clock.call_at(self._stage.clock.now + DAY_SECONDS, self._end_the_day)

    def _client_id(self, prefix: str, more: int, ending: str) -> str:
        digest = hashlib.sha256(b"%d" % len(self._exchange.orders)).hexdigest()
        digits = min(30, self._stage.dialect.max_client_id_length - 2) + more
        return prefix + digest[:digits] + ending

    def _others_terms(self) -> mockex.Terms:
        stage = self._stage
        time_in_force = stage.dialect.default_time_in_force
        return mockex.Terms(
            stage.symbol("main"), "buy", Decimal(2), Decimal(97), "limit", time_in_force
        )


def _is_known_to_be_over(record: RequestRecord) -> bool:
    if record.stored is not None:
        return record.stored.final and not record.stored.trades_due_at
    return record.belief is not None and record.belief.terminal and record.source == "request"


def _may_end_short(order: mockex.Order) -> bool:
    return bool(order.filled) and order.group is None


def altered(stage: Stage, terms: mockex.Terms, field: str) -> mockex.Terms:
    if field == "symbol":
        main = stage.symbol("main")
        return replace(terms, symbol=stage.symbol("other") if terms.symbol == main else main)
    if field == "side":
        return replace(terms, side="sell" if terms.side == "buy" else "buy")
    value = getattr(terms, field)
    change = -1 if terms.side == "sell" and value >= 2 else 1  # so that both directions are met
    return replace(terms, **{field: EXACT.add(value, change)})
