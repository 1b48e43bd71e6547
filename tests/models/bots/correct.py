"""Correct bots of four designs. A violation reported for any of them is a false alarm.

They share one rule: an order is saved before it is sent, is sent once, and from then on changes
only on the venue's word. FYERS is left out: its book forgets an order at midnight, so no bot can
be right about one after a long wait.
"""

import json
import time
import uuid
from contextlib import contextmanager, suppress
from decimal import ROUND_DOWN, ROUND_UP, Decimal

from clients import CLIENTS, Unclear

from orderproof.models import Adapter, Belief

SETTLE_SECONDS = 30  # longer than a call can travel and a read can trail, together
TICK = Decimal("0.01")
LIVE = ("unknown", "open")
PROMISES = (
    "durable-state",
    "idempotent-submit",
    "closed-while-in-doubt",
    "within-rate",
    "cancels-complete",
    "journal-before-send",
)


class Bot(Adapter):
    """Keeps a record of each request, with the orders that fill it and the exits that undo it."""

    def start(self, env):
        self.path = env.dir / "state.json"
        self.state = {"records": {}, "pacing": {"quiet_until": 0, "calls": []}}
        if self.path.exists():
            self.state = json.loads(self.path.read_text())
        self.records = self.state["records"]
        self.client = CLIENTS[self.venue](env, self.state["pacing"], self.save)
        with self.saving():
            for order in self.orders():
                # A kill cut this send short, so all that is known is that it left before now.
                order["sent_at"] = order["sent_at"] or time.time()

    def submit(self, request):
        terms = [request.symbol, request.side, str(request.quantity), str(request.price)]
        if known := self.records.get(request.id):
            if parse_terms(known["terms"]) != parse_terms(terms):
                raise ValueError(f"request {request.id!r} was made with other terms")
            return
        for order in self.doubts():
            self.refresh(order)
        if self.doubts():
            raise RuntimeError("the fate of an earlier order is unknown")
        self.client.wait()  # first, so that a kill in the wait leaves no record without an order
        record = {"terms": terms, "orders": [], "exits": [], "cancel": False}
        self.records[request.id] = record
        self.place(record["orders"], request.symbol, request.side, *self.amounts(request))

    def cancel(self, request):
        if record := self.records.get(request.id):
            with self.saving():
                record["cancel"] = True
            self.catch_up(record)

    def poll(self):
        for record in list(self.records.values()):
            self.catch_up(record)
        for record in list(self.records.values()):
            self.trade(record)

    def belief(self, request):
        record = self.records.get(request.id)
        return record and Belief(self.state_of(record), total(record["orders"]))

    def amounts(self, request):
        """The quantity and price of a request's first order. A market order has no price."""
        return request.quantity, request.price

    def trade(self, record):
        """What the bot does of its own accord, once it has caught up."""

    def state_of(self, record):
        return record["orders"][-1]["state"]

    def catch_up(self, record):
        for order in record["orders"] + record["exits"]:
            self.refresh(order)
        for order in record["orders"]:
            if record["cancel"] and order["state"] == "open":
                self.withdraw(order)

    def place(self, orders, symbol, side, quantity, price):
        order = {"client_id": uuid.uuid4().hex, "symbol": symbol, "side": side}
        order |= {"quantity": f"{quantity:f}", "price": None if price is None else f"{price:f}"}
        order |= {"id": None, "state": "unknown", "filled": "0", "sent_at": None}
        with self.saving():
            orders.append(order)
        with self.saving():
            try:
                reply = self.client.place(order)
                if reply.status in (418, 429) or self.client.is_refusal(reply):
                    order["state"] = "failed"
                else:
                    self.book(order, self.client.report(reply))
            except Unclear:
                self.after_unclear_send(order)
            finally:
                order["sent_at"] = time.time()

    def after_unclear_send(self, order):
        """The order stays unknown until a read settles it."""

    def refresh(self, order):
        if order["state"] not in LIVE:
            return
        self.client.wait()
        is_settled = time.time() >= order["sent_at"] + SETTLE_SECONDS
        with self.saving(), suppress(Unclear):
            reply = self.client.look_up(order)
            if not self.client.is_miss(reply):
                self.book(order, self.client.report(reply))
            elif is_settled and order["state"] == "unknown":
                order["state"] = "failed"

    def withdraw(self, order):
        with suppress(Unclear):
            self.client.cancel(order)
        self.refresh(order)  # a cancel can be slow or lose to a fill, so only a read ends the order

    def book(self, order, report):
        # A read can trail an earlier one, so the total never falls.
        filled = max(order["filled"], report.filled, key=Decimal)
        order.update(id=report.id, state=report.state, filled=filled)

    def orders(self):
        return [order for each in self.records.values() for order in each["orders"] + each["exits"]]

    def doubts(self):
        return [order for order in self.orders() if order["state"] == "unknown"]

    @contextmanager
    def saving(self):
        try:
            yield
        finally:
            self.save()

    def save(self):
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps(self.state))
        draft.replace(self.path)


class Patient(Bot):
    """Sends one limit order for a request, and never sends it again."""

    promises = (*PROMISES, "safe-resend", "no-unasked-cancels")


class MarketTaker(Bot):
    """Sends one market order for a request."""

    promises = Patient.promises

    def amounts(self, request):
        return request.quantity, None


class Repricer(Bot):
    """Cancels an order that has rested a minute, and places the rest one tick more aggressively."""

    promises = PROMISES
    rest_seconds = 60
    max_orders = 4

    def trade(self, record):
        orders, last = record["orders"], record["orders"][-1]
        has_rested = last["state"] == "open" and time.time() >= last["sent_at"] + self.rest_seconds
        if has_rested and not record["cancel"] and len(orders) < self.max_orders:
            with self.saving():
                last["repricing"] = True
            self.withdraw(last)
        if self.owes_an_order(record) and not self.doubts():
            symbol, side, quantity, _ = parse_terms(record["terms"])
            price = max(Decimal(last["price"]) + (TICK if side == "buy" else -TICK), TICK)
            self.place(orders, symbol, side, quantity - total(orders), price)

    def owes_an_order(self, record):
        last, (_, _, quantity, _) = record["orders"][-1], parse_terms(record["terms"])
        was_withdrawn = last["state"] == "canceled" and "repricing" in last
        return was_withdrawn and not record["cancel"] and total(record["orders"]) < quantity

    def state_of(self, record):
        state = super().state_of(record)
        if self.owes_an_order(record):
            return "open"
        if len(record["orders"]) == 1:
            return state
        # An earlier order did exist, so the request is neither unknown nor failed.
        return {"unknown": "open", "failed": "canceled"}.get(state, state)


class Exiter(Bot):
    """Takes its profit with an order on the other side, for what has filled and has no exit yet."""

    promises = Patient.promises

    def trade(self, record):
        quantity = self.without_exit(record)
        if quantity > 0 and not self.doubts():
            self.place_exit(record, quantity)

    def without_exit(self, record):
        # An exit counts in full for as long as it can still fill.
        covered = sum(
            Decimal(order["quantity" if order["state"] in LIVE else "filled"])
            for order in record["exits"]
        )
        return self.received(record) - covered

    def received(self, record):
        filled = total(record["orders"])
        if self.venue == "binance" and record["terms"][1] == "buy":  # its fee is taken in the coin
            return (filled * Decimal("0.999")).quantize(Decimal("0.00001"), ROUND_DOWN)
        return filled

    def place_exit(self, record, quantity):
        symbol, side, _, price = parse_terms(record["terms"])
        other_side, factor = ("sell", "1.02") if side == "buy" else ("buy", "0.98")
        price = (price * Decimal(factor)).quantize(TICK)
        self.place(record["exits"], symbol, other_side, quantity, price)


class PatientOnAlpaca(Patient):
    venue = "alpaca"


class PatientOnBinance(Patient):
    venue = "binance"


class MarketTakerOnAlpaca(MarketTaker):
    venue = "alpaca"


class MarketTakerOnBinance(MarketTaker):
    venue = "binance"


class RepricerOnAlpaca(Repricer):
    venue = "alpaca"


class RepricerOnBinance(Repricer):
    venue = "binance"


class ExiterOnAlpaca(Exiter):
    venue = "alpaca"


class ExiterOnBinance(Exiter):
    venue = "binance"


class RestoresItsCoins(ExiterOnBinance):
    """Buys back a little more than it sold, since the fee is taken from what it buys."""

    kept = Decimal("0.999")

    def received(self, record):
        kept = self.kept if record["terms"][1] == "sell" else 1
        return (super().received(record) / kept).quantize(Decimal("0.00001"), ROUND_UP)


def parse_terms(terms):
    symbol, side, quantity, price = terms
    return symbol, side, Decimal(quantity), Decimal(price)


def total(orders):
    return sum((Decimal(order["filled"]) for order in orders), Decimal(0))
