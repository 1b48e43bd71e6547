"""What the venue, and other people on the account, do. A step is the method of its name."""

import hashlib
from decimal import ROUND_DOWN, Context, Decimal

from msgspec.structs import replace

from orderproof import mockex
from orderproof.mockex import EXACT
from orderproof.models import steps
from orderproof.models.oracle import exemptions, mishaps
from orderproof.models.oracle.tracked import Tracked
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
_CHANGED = {exemptions.CORRECTED, exemptions.REISSUED}
_RULES_LAST_SECONDS = 3601  # by the gateway's manual
_CARRIES = "successor_carries_fills"  # a quirk only where an amendment makes a new order
_THIRDS = Context(prec=8, rounding=ROUND_DOWN)


class Market:
    def __init__(self, stage: Stage, wire: SteppedWire) -> None:
        self._stage = stage
        self._venue = wire.venue
        self._oracle = stage.oracle
        self._exchange = stage.exchange
        self._faults = stage.tally.faults
        self._misreported_until: dict[str, float] = {}  # by order ID, where it will pass
        if (early := stage.dialect.day_starts_seconds_early) is not None:
            left = DAY_SECONDS - (stage.dialect.clock.now() + early) % DAY_SECONDS
            stage.clock.call_at(left, self._end_the_day)

    def fill(self, step: steps.Fill) -> None:
        order = self._oracle.order_named(step.name)
        if order is None or not order.working:
            return
        quantity = min(Decimal(step.quantity), order.unfilled)
        if step.thirds:
            share = _THIRDS.divide(EXACT.multiply(order.terms.quantity, step.thirds), 3)
            quantity = order.unfilled if step.thirds == 3 else min(share, order.unfilled)
        if step.over:
            quantity = EXACT.add(order.unfilled, Decimal(step.quantity))
            self._faults["overfill"] += 1
        self._venue.fill(order, quantity)
        self._faults["partial_fill" if order.working else "full_fill"] += 1
        if len(order.filled.as_tuple().digits) > 28:
            self._faults["total_past_28_digits"] += 1

    def end(self, step: steps.End) -> None:
        order = self._oracle.order_named(step.name)
        if (
            order is not None
            and order.working
            and (step.status != "filled" or _may_end_short(order))
        ):
            self._faults[f"ended_as_{step.status}"] += 1
            self._exchange.end(order, step.status)

    def contradict(self, step: steps.Contradict) -> None:
        order, record = self._oracle.order_named(step.name), self._oracle.requests.get(step.name)
        if order is None or record is None or order.misreported or order.group:
            return
        if (
            record.exemptions & _CHANGED
            or order.terms != order.versions[0].terms
            or record.earlier_orders
        ):
            return  # a venue that changes an order and lies about it too leaves nothing to judge
        if step.how == "vanish":
            if not record.told.exists:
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
        mishaps.misreported(self._oracle, order)
        self._faults[f"contradiction_{step.how}"] += 1
        if step.seconds:
            until = self._misreported_until[order.id] = self._stage.clock.now + step.seconds
            self._stage.clock.call_at(until, lambda: self._report_truly(order))

    def hide_trades(self, step: steps.HideTrades) -> None:
        record = self._oracle.records.get(step.name)
        if record is not None and exemptions.REISSUED in record.exemptions:
            return  # only its trades can show which of two is the one that stands
        # Only its trades tell whether a successor's total includes the old order's.
        if (order := self._oracle.order_named(step.name)) and not order.versions[0].replaces:
            self._faults["trades_hidden"] += 1
            order.trades_hidden = True
            if self._stage.config.fees:  # whose trades alone tell of them
                self._oracle.alert_causes.add("position_differs")
                self._oracle.grounds.drift.lose_baseline()

    def amend(self, step: steps.Amend) -> None:
        record = self._ordinary(step.name)
        order = record.working_order if record else None
        if record is None or order is None or order.terms.kind == "market":
            return
        terms, lower = order.terms, {"price": max(EXACT.subtract(order.terms.price, 1), Decimal(1))}
        quantity = EXACT.add(terms.quantity, 1 if step.how == "more" else -1)
        if (step.how == "less" and quantity <= order.filled) or order.trades_hidden:
            return
        self._faults[f"amended_{step.how}"] += 1
        record.exempt(exemptions.AMENDED)
        if step.how in ("less", "more"):
            record.told.may_grow_to(quantity)
            self._exchange.amend(order, quantity=quantity)
        elif step.how == "replace" and _CARRIES in self._stage.dialect.known_quirks:
            carries = _CARRIES in self._stage.config.quirks
            self._exchange.replace(order, carries_fills=carries, **lower)
        else:
            self._exchange.amend(order, **lower)

    def correct(self, step: steps.Correct) -> None:
        record = self._ordinary(step.name)
        trades = self._exchange.trades_of(record.orders[0]) if record else []
        if record is None or not trades or record.orders[0].trades_hidden:
            return
        self._faults[f"trade_{step.how}"] += 1
        trade = trades[-1]
        if step.how == "reissue":
            record.exempt(exemptions.REISSUED)
            self._exchange.reissue(trade)
            return
        left = EXACT.multiply(trade.quantity, Decimal("0.5" if step.how == "lower" else 0))
        if lot := self._stage.dialect.instruments[trade.report.terms.symbol].lot:
            left = EXACT.subtract(left, EXACT.remainder(left, lot))
        record.exempt(exemptions.CORRECTED)
        self._oracle.grounds.drift.moved(EXACT.subtract(left, trade.quantity))
        self._exchange.correct(trade, left)

    def trade_by_hand(self, step: steps.TradeByHand) -> None:
        self._faults["trade_by_hand"] += 1
        symbol, position = self._stage.symbol("main"), self._exchange.account.position
        before = position(symbol).quantity
        self._exchange.trade_by_hand(symbol, step.side, Decimal(step.quantity))
        self._drift(EXACT.subtract(position(symbol).quantity, before))

    def transfer(self, step: steps.Transfer) -> None:
        dialect, symbol = self._stage.dialect, self._stage.symbol("main")
        (coin, asset), amount = dialect.assets(symbol), Decimal(25)
        if step.kind == "split":
            asset, amount = coin, self._exchange.account.position(symbol).quantity
            self._drift(amount)
        self._faults[step.kind] += 1
        about = None if step.kind == "deposit" else symbol
        self._exchange.transfer(
            mockex.Transfer(step.kind, asset, amount, dialect.clock.now(), about)
        )

    def change_rules(self, step: steps.ChangeRules) -> None:
        stage = self._stage
        self._faults["rules_changed"] += 1
        changes: dict[str, object] = (
            {"offers": frozenset()} if step.how == "closed" else {"lot": Decimal(10)}
        )
        stage.dialect.change_instrument(stage.symbol("probe"), **changes)
        seconds = _RULES_LAST_SECONDS if step.how == "lot" else 0
        stage.old_rules_last_seconds = max(stage.old_rules_last_seconds or 0, seconds)

    def foreign(self, step: steps.Foreign) -> None:
        self._faults["foreign_order"] += 1
        for _ in range(step.count):
            self._exchange.create(self._client_id(*_FOREIGN_IDS[step.ids]), self._others_terms())

    def orphan(self, step: steps.Orphan) -> None:
        name, terms = f"orphan {step.name}", self._others_terms()
        if not {name, step.name} & self._oracle.records.keys():
            self._faults["orphan"] += 1
            client_id = self._client_id("gw", 0, "")
            self._oracle.unasked(Tracked(name, "orphan", [terms], terms, client_id))
            self._oracle.records[name].is_irregular = True
            self._exchange.create(client_id, terms)

    def stop_faults(self) -> None:
        for order in self._exchange.orders if self._misreported_until else ():
            self._report_truly(order)
        for record in self._oracle.records.values():
            grown = record.working_order if exemptions.AMENDED in record.exemptions else None
            if grown and grown.terms.quantity > grown.versions[0].terms.quantity:
                self._exchange.end(grown, "canceled")  # it rightly stops trading until it ends
        if self._stage.old_rules_last_seconds is not None:
            dialect, symbol = self._stage.dialect, self._stage.symbol("probe")
            plain = type(dialect).instruments[symbol]
            dialect.change_instrument(symbol, offers=plain.offers, lot=plain.lot)

    def _ordinary(self, name: str) -> Tracked | None:
        """A request whose order the journal knows by its ID, and that nothing else has befallen."""
        record = self._oracle.requests.get(name)
        if record is None or record.is_irregular or record.person_gave is not None:
            return None
        if record.group or (record.is_exit and (record.replaces or record.is_being_replaced)):
            return None
        return record if record.orders and record.stored and record.stored.venue_order_id else None

    def _drift(self, amount: Decimal) -> None:
        self._oracle.grounds.drift.moved(amount)
        self._oracle.alert_causes.add("position_differs")

    def _report_truly(self, order: mockex.Order) -> None:
        if self._misreported_until.pop(order.id, None) is not None:
            order.hidden, order.shown_terms, order.shown_id = False, None, None
            mishaps.misreported(self._oracle, order)

    def _end_the_day(self) -> None:
        self._faults["day_rolled_over"] += 1
        for record in self._oracle.records.values():
            record.is_yesterdays = record.is_beyond_recall = True
            if record.source == "orphan":
                record.contradiction = None
            was_sent = record.orders or record.sending or record.is_shaken
            if was_sent and not (record.told.is_closed and record.known_ended):
                record.exempt(exemptions.YESTERDAYS)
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
