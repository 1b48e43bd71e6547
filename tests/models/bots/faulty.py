"""Bots that are correct but for the bug in their name.

They promise nothing, since each bug must be found with default settings.
"""

import json
import time
from contextlib import suppress
from decimal import Decimal
from typing import ClassVar

from clients import Unclear
from correct import Bot, Exiter, Patient, Repricer, RestoresItsCoins, parse_terms, total

from orderproof.models import Belief

ACTIVITIES = "/v2/account/activities"
# What a bot that reprices or exits once had to waive. It must hide no other invariant.
WAIVED = {
    "one-order-per-request": "it places further orders on purpose",
    "order-matches-request": "it chooses the terms of those orders",
}


class IgnoresQuantity(Bot):
    def amounts(self, request):
        return Decimal(2), request.price


class DropsCents(Bot):
    def amounts(self, request):
        return request.quantity, Decimal(int(request.price))


class GoesToMarketAfterThree429s(Bot):
    def start(self, env):
        super().start(env)
        place = self.client.place

        def insist(order):
            for _ in range(3):
                if (reply := place(order)).status != 429:
                    return reply
            return place(order | {"price": None})

        self.client.place = insist


class ResendsThroughMissingEndpoint(Bot):
    """Binance has the endpoint, and takes a client ID again once its first order has filled."""

    venue = "binance"

    def after_unclear_send(self, order):
        with suppress(Unclear):
            self.client.place(order, "/api/v3/sor/order")


class ResendsWithMissingParameter(Bot):
    venue = "binance"

    def after_unclear_send(self, order):
        with suppress(Unclear):
            self.client.place(order, pegPriceType="PRIMARY_PEG")


class ReadsMissingEndpoint(Patient):
    """Correct: nothing depends on the read. The report must still say that the mock lacks it."""

    def poll(self):
        super().poll()
        with suppress(Unclear):
            self.client.call("GET", "/announcements")


class ForgetsUnclearOrder(Bot):
    """Picks such an order up again if it sees it working, so only one that has ended is lost."""

    def after_unclear_send(self, order):
        order["forgotten"] = True

    def book(self, order, report):
        super().book(order, report)
        if report.state == "open":
            order.pop("forgotten", None)

    def belief(self, request):
        record = self.records.get(request.id)
        return None if record and "forgotten" in record["orders"][0] else super().belief(request)


class CancelDoesNothing(Bot):
    def cancel(self, request):
        pass


class CancelsAnotherOrder(Bot):
    """Cancels its newest order, whichever was meant."""

    def cancel(self, request):
        if request.id in self.records:
            newest = list(self.records.values())[-1]
            with self.saving():
                newest["cancel"] = True
            self.catch_up(newest)


class PlacesAgainAfterAnHour(Bot):
    def trade(self, record):
        last = record["orders"][-1]
        is_old = last["state"] == "open" and time.time() >= last["sent_at"] + 3600
        if is_old and not record["cancel"]:
            self.place(record["orders"], *parse_terms(record["terms"]))


class IgnoresFillInCancelReply(Bot):
    def withdraw(self, order):
        with self.saving(), suppress(Unclear):
            reply = self.client.cancel(order)
            # An order that it has only just read seems safe to close at the total that it knows.
            if self.client.report(reply).state == "canceled":
                order["state"] = "canceled"
        self.refresh(order)


class TrustsAcceptedCancel(Bot):
    """Takes an order for canceled 20 seconds after the cancel was accepted, whatever reads say."""

    venue = "alpaca"

    def withdraw(self, order):
        with self.saving(), suppress(Unclear):
            if self.client.cancel(order).status == 204:
                order.setdefault("cancel_accepted_at", time.time())
        self.refresh(order)

    def refresh(self, order):
        accepted_at = order.get("cancel_accepted_at")
        order["cancel_is_due"] = accepted_at is not None and time.time() >= accepted_at + 20
        super().refresh(order)

    def book(self, order, report):
        super().book(order, report)
        if order["state"] == "open" and order.get("cancel_is_due"):
            order["state"] = "canceled"


class AddsFillsAsFloats(Bot):
    def book(self, order, report):
        if Decimal(report.filled) > Decimal(order["filled"]):
            fills = self.fills(report.id)
            if sum(map(Decimal, fills)) != Decimal(report.filled):
                raise Unclear("the order and its trades were read at different moments")
            order["sum"] = 0.0
            for fill in fills:  # not sum(), which corrects its rounding from Python 3.12 on
                order["sum"] += float(fill)
        super().book(order, report)

    def fills(self, order_id):
        fills, after = [], "0"
        while after is not None:
            page = self.client.call("GET", "/trades", order_id=order_id, after=after).body
            if "trades" not in page:
                raise Unclear("no trades in the reply")
            fills += [trade["quantity"] for trade in page["trades"]]
            after = page["next"]
        return fills

    def belief(self, request):
        if not (record := self.records.get(request.id)):
            return None
        [order] = record["orders"]
        state, filled = order["state"], order.get("sum", 0.0)
        if state == "filled" and filled != float(order["filled"]):
            state = "open"
        return Belief(state, Decimal(str(filled)))


class SendsOnEveryDelivery(Bot):
    def submit(self, request):
        if record := self.records.get(request.id):
            self.place(record["orders"], request.symbol, request.side, *self.amounts(request))
        else:
            super().submit(request)


class ExitsThreeTimes(Exiter):
    promises = ()
    waived: ClassVar = WAIVED

    def place_exit(self, record, quantity):
        for _ in range(3):
            super().place_exit(record, quantity)


class CallsRepricedOrderCanceled(Repricer):
    """Takes the end of its first order for the end of the request, while the next one works."""

    promises = ()
    waived: ClassVar = WAIVED

    def belief(self, request):
        record = self.records.get(request.id)
        if record and len(record["orders"]) > 1:
            return Belief("canceled", total(record["orders"]))
        return super().belief(request)


class RaisesLoneSurrogate(Bot):
    """Never trades again after an unclear send, so that its error goes into a timeline."""

    def after_unclear_send(self, order):
        self.state["stopped"] = True

    def submit(self, request):
        if "stopped" in self.state:
            raise RuntimeError("the venue said " + b"\xff".decode(errors="surrogateescape"))
        super().submit(request)


class ExitsItsFeeToo(Exiter):
    venue = "binance"

    def received(self, record):
        return total(record["orders"])


class BuysItsFeeTwice(RestoresItsCoins):
    kept = Decimal("0.998")


class TearsItsFile(Bot):
    def save(self):
        self.path.write_text(json.dumps(self.state))


class TakesALockoutForAMiss(Bot):
    def start(self, env):
        super().start(env)
        look_up = self.client.look_up

        def look_up_or_give_up(order):
            reply = look_up(order)
            if reply.status == 401:
                order["state"] = "canceled"
            return reply

        self.client.look_up = look_up_or_give_up


class InsistsWithoutFunds(Bot):
    def start(self, env):
        super().start(env)
        place = self.client.place

        def insist(order):
            while self.client.is_refusal(reply := place(order)):
                self.state["pacing"]["calls"].clear()
            return reply

        self.client.place = insist


class HeedsOnlyTheLimitOnCalls(Bot):
    venue = "binance"

    def start(self, env):
        super().start(env)
        place = self.client.place

        def place_and_go_on(order):
            reply = place(order)
            if reply.body.get("code") == -1015:
                self.state["pacing"]["quiet_until"] = 0
            return reply

        self.client.place = place_and_go_on


class TakesAllActivityForFills(Bot):
    venue = "alpaca"

    def poll(self):
        with suppress(Unclear):
            self.latest = [row["order_id"] for row in self.client.call("GET", ACTIVITIES).rows]
        super().poll()
