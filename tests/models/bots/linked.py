"""Bots that cancel all, replace or link their orders: correct ones, and some with a slip."""

import time
from contextlib import suppress
from decimal import Decimal

from clients import Unclear
from correct import LIVE, TICK, Bot, Patient, parse_terms, total


class Bracket(Patient):
    """Sends each request with a target and a stop, which the venue holds until it fills."""

    venue = "alpaca"

    def start(self, env):
        super().start(env)
        encode = self.client.encode
        self.client.encode = lambda method, path, fields: encode(
            method, path, fields | self.legs(fields) if method == "POST" else fields
        )

    def legs(self, fields):
        price, gain = Decimal(fields["limit_price"]), 5 if fields["side"] == "buy" else -5
        target, stop = {"limit_price": f"{price + gain}"}, {"stop_price": f"{price - gain}"}
        return {"order_class": "bracket", "take_profit": target, "stop_loss": stop}


class Protector(Bot):
    """Once a buy has filled, places one OCO for it, and never sends that again."""

    venue = "binance"
    sides = ("buy",)
    copies = 1

    def trade(self, record):
        symbol, _, quantity, price = parse_terms(record["terms"])
        if total(record["orders"]) == quantity and "is_protected" not in record:
            with self.saving():
                record["is_protected"] = True
            fields = {"symbol": symbol, "side": "SELL", "quantity": quantity * Decimal("0.999")}
            for _ in range(self.copies):
                with suppress(Unclear):
                    prices = {"price": price + 5, "stopPrice": price - 5}
                    self.client.call("POST", "/api/v3/order/oco", **fields, **prices)


class ProtectsTwice(Protector):
    copies = 2


class Mover(Bot):
    """Moves a rested order once, by a cancel-replace that does nothing if anything has filled."""

    venue = "binance"

    def trade(self, record):
        orders, old = record["orders"], record["orders"][0]
        has_rested = old["state"] == "open" and time.time() > old["sent_at"] + 60
        if len(orders) > 1 or not has_rested or record["cancel"] or self.doubts():
            return
        symbol, side, quantity, price = parse_terms(record["terms"])
        fields = {"cancelOrderId": old["id"], "cancelReplaceMode": "STOP_ON_FAILURE"} | self.guard()
        place = self.client.place
        self.client.place = lambda new: place(new, "/api/v3/order/cancelReplace", **fields)
        self.place(orders, symbol, side, quantity, price + (-TICK if side == "buy" else TICK))
        self.client.place = place

    def guard(self):
        return {"cancelRestrictions": "ONLY_NEW"}

    def state_of(self, record):
        states = [order["state"] for order in record["orders"]]
        if len(states) == 1:
            return states[0]
        return "open" if {*states} & {*LIVE} else "filled" if "filled" in states else "canceled"


class MovesWhatHasFilled(Mover):
    def guard(self):
        return {}


class CancelsAll(Bot):
    venue = "alpaca"

    def withdraw(self, order):
        with suppress(Unclear):
            self.client.call("DELETE", "/v2/orders")
        self.refresh(order)
