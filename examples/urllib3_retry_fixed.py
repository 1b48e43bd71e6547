"""The same with requests alone: one attempt under a client order ID, and then lookups."""

import time
from contextlib import suppress

import requests
from notebook import Notebook

from orderproof.models import Adapter, Belief

STATES = {"open": "open", "filled": "filled"}


class CarefulBot:
    def __init__(self, url, path):
        self.url, self.session, self.notes = url, requests.Session(), Notebook(path)
        self.session.trust_env = False

    def place(self, id, symbol, side, quantity, price):
        order = {"symbol": symbol, "side": side, "quantity": str(quantity), "price": str(price)}
        self.notes.begin(id, symbol)
        try:
            reply = self.call("POST", "/orders", json=order | {"client_order_id": id})
        finally:
            self.notes.sent(id)
        if reply.status_code in (418, 422, 429):
            self.notes.refused(id)
        elif reply.ok:
            self.note(id, reply.json())

    def poll(self):
        for id, _, _ in self.notes.unfinished():
            with suppress(Exception):  # a failed read says nothing; the next poll tries again
                self.read(id)
        for _, _, venue_id in self.notes.to_cancel():
            with suppress(Exception):
                self.call("DELETE", f"/orders/{venue_id}")

    def read(self, id):
        begun = time.time()
        reply = self.call("GET", f"/orders/by-client-id/{id}")
        if reply.ok:
            self.note(id, reply.json())
        elif reply.json()["error"] == "order_not_found":
            self.notes.missed(id, begun)

    def note(self, id, order):
        self.notes.report(id, order["id"], STATES.get(order["status"], "canceled"), order["filled"])

    def call(self, method, path, **more):
        time.sleep(self.notes.seconds_to_wait())
        reply = self.session.request(method, self.url + path, timeout=10, **more)
        self.notes.heed(reply.headers)
        return reply


class Bot(Adapter):
    venue = "reference"
    promises = ("cancels-complete", "journal-before-send", "safe-resend")

    def start(self, env):
        self.bot = CarefulBot(env.url, env.dir / "bot.db")

    def submit(self, request):
        self.bot.place(request.id, request.symbol, request.side, request.quantity, request.price)

    def cancel(self, request):
        self.bot.notes.want_cancel(request.id)
        self.bot.poll()

    def poll(self):
        self.bot.poll()

    def belief(self, request):
        return (note := self.bot.notes.get(request.id)) and Belief(*note)
