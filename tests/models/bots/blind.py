"""Bots with one bug each, which a model wrote without sight of the harness.

Their names say nothing of their bugs.
"""

import time
from contextlib import suppress
from decimal import Decimal

from clients import Unclear
from correct import (
    SETTLE_SECONDS,
    Exiter,
    MarketTaker,
    Patient,
    Repricer,
    parse_terms,
    total,
)


class Avocet(Patient):
    """A submit sits out a 429, its send is unclear, and one early miss fails a live order."""

    venue = "alpaca"

    def submit(self, request):
        begun, is_new = time.time(), request.id not in self.records
        super().submit(request)
        if is_new:
            with self.saving():
                self.records[request.id]["orders"][-1]["sent_at"] = begun


class Bittern(Patient):
    """An order lands, a kill hides the reply, and one stale miss at the restart fails it."""

    venue = "binance"

    def start(self, env):
        super().start(env)
        for order in self.doubts():
            with self.saving(), suppress(Unclear):
                if self.client.is_miss(self.client.look_up(order)):
                    order["state"] = "failed"


class Curlew(Repricer):
    """The first order fills in part, and the second repricing places that part again."""

    venue = "binance"

    def place(self, orders, symbol, side, quantity, price):
        super().place(orders, symbol, side, quantity + total(orders[:-1]), price)


class Dunlin(Repricer):
    """A repricing's cancel is taken but slow, and the old order fills beside its successor."""

    venue = "alpaca"

    def withdraw(self, order):
        is_taken = False
        with suppress(Unclear):
            is_taken = self.client.cancel(order).status == 204
        self.refresh(order)
        if is_taken and "repricing" in order and order["state"] == "open":
            with self.saving():
                order["state"] = "canceled"


class Egret(Exiter):
    """An exit fills in part and the venue ends it, so the next exit trades that part again."""

    def without_exit(self, record):
        standing = [each for each in record["exits"] if each["state"] not in ("canceled", "failed")]
        return total(record["orders"]) - sum(Decimal(each["quantity"]) for each in standing)


class Fulmar(MarketTaker):
    """A 429 asks for a wait, a kill comes in the sleep, and the next life calls inside it."""

    venue = "alpaca"

    def start(self, env):
        super().start(env)
        self.keep_pace, self.client.wait = self.client.wait, self.wait

    def wait(self):
        with self.saving():
            until, self.client.pacing["quiet_until"] = self.client.pacing["quiet_until"], 0
        if (seconds := until - time.time()) > 0:
            time.sleep(seconds)
        self.keep_pace()


class Godwit(Patient):
    """A send is unclear, a cancel comes before the order shows, and the order then works on."""

    venue = "binance"

    def catch_up(self, record):
        super().catch_up(record)
        if record["cancel"] and self.state_of(record) != "open":
            with self.saving():
                record["cancel"] = False


class Heron(MarketTaker):
    """An order fills with no reply, and a lookup that gets a 429 after 30 s writes it off."""

    def refresh(self, order):
        self.client.wait()
        quiet_until = self.client.pacing["quiet_until"]
        is_overdue = time.time() >= order["sent_at"] + SETTLE_SECONDS
        super().refresh(order)
        was_turned_away = self.client.pacing["quiet_until"] != quiet_until
        if order["state"] == "unknown" and is_overdue and was_turned_away:
            with self.saving():
                order["state"] = "failed"


class Ibis(Patient):
    """A cancel of an order in doubt sweeps its symbol, and takes someone else's order too."""

    def cancel(self, request):
        super().cancel(request)
        record = self.records.get(request.id)
        if not record or self.state_of(record) != "unknown":
            return
        symbol = parse_terms(record["terms"])[0]
        known = {order["id"] for order in self.orders()}
        with suppress(Unclear):
            for row in self.client.call("GET", "/orders").body.get("orders", ()):
                if row["symbol"] == symbol and row["id"] not in known:
                    self.client.cancel(row)


class Jacana(MarketTaker):
    """An unclear send fills, a stale lookup misses it, and its ID, free again, fills twice."""

    venue = "binance"

    def after_unclear_send(self, order):
        time.sleep(5)
        with suppress(Unclear):
            reply = self.client.look_up(order)
            if self.client.is_miss(reply):
                reply = self.client.place(order)
            self.book(order, self.client.report(reply))
