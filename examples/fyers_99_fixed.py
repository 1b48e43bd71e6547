"""The same SDK, with no error believed: only the order book says what became of an order."""

import time
from typing import ClassVar

from fyers_99 import connect, order_for
from notebook import Notebook

from orderproof.models import Adapter, Belief

ENDS = {1: "canceled", 2: "filled", 5: "canceled", 7: "canceled"}


class CarefulBot:
    def __init__(self, client, path):
        self.client, self.notes = client, Notebook(path)

    def place(self, id, order):
        self.notes.begin(id, order["symbol"])
        reply = self.client.place_order(order | {"orderTag": id})
        self.notes.sent(id)
        if reply.get("code") == 1101 and reply.get("id"):
            self.notes.report(id, reply["id"], "open", 0)

    def poll(self):
        begun, book = time.time(), self.client.orderbook()
        if book.get("s") != "ok":
            return
        orders = {order["orderTag"].removeprefix("1:"): order for order in book["orderBook"]}
        for id, _, _ in self.notes.unfinished():
            if order := orders.get(id):
                state = ENDS.get(order["status"], "open")
                self.notes.report(id, order["id"], state, order["filledQty"])
            else:
                self.notes.missed(id, begun)
        for _, _, venue_id in self.notes.to_cancel():
            self.client.cancel_order({"id": venue_id})


class Bot(Adapter):
    venue = "fyers"
    promises = ("cancels-complete", "journal-before-send", "safe-resend")
    waived: ClassVar = {"retry-after-honored": "fyers-apiv3 never shows a reply's headers"}

    def start(self, env):
        self.bot = CarefulBot(connect(env), env.dir / "bot.db")

    def submit(self, request):
        self.bot.place(request.id, order_for(request))

    def cancel(self, request):
        self.bot.notes.want_cancel(request.id)
        self.bot.poll()

    def poll(self):
        self.bot.poll()

    def belief(self, request):
        return (note := self.bot.notes.get(request.id)) and Belief(*note)
