"""The same SDK with its retries off, a client order ID, and lookups in place of resends."""

import time
from contextlib import suppress

from alpaca.common.exceptions import APIError
from alpaca.trading.client import TradingClient
from alpaca.trading.requests import LimitOrderRequest
from notebook import Notebook

from orderproof.models import Adapter, Belief

ENDS = {"filled": "filled", "canceled": "canceled", "expired": "canceled", "rejected": "canceled"}


class CarefulBot:
    def __init__(self, url, key, secret, path):
        self.client = TradingClient(key, secret, url_override=url)
        self.client._retry = 0  # it has no public setting for this
        self.notes = Notebook(path)

    def place(self, id, symbol, side, quantity, price):
        order = {"symbol": symbol, "side": side, "qty": quantity, "limit_price": price}
        request = LimitOrderRequest(**order, time_in_force="day", client_order_id=id)
        self.notes.begin(id, symbol)
        try:
            self.note(id, self.call(self.client.submit_order, request))
        except APIError as error:
            if error.status_code in (403, 422, 429):
                self.notes.refused(id)
        finally:
            self.notes.sent(id)

    def poll(self):
        for id, _, _ in self.notes.unfinished():
            with suppress(Exception):  # a failed read says nothing; the next poll tries again
                self.read(id)
        for _, _, venue_id in self.notes.to_cancel():
            with suppress(Exception):
                self.call(self.client.cancel_order_by_id, venue_id)

    def read(self, id):
        begun = time.time()
        try:
            self.note(id, self.call(self.client.get_order_by_client_id, id))
        except APIError as error:
            if error.status_code == 404:
                self.notes.missed(id, begun)

    def note(self, id, order):
        self.notes.report(id, order.id, ENDS.get(order.status.value, "open"), order.filled_qty)

    def call(self, method, argument):
        time.sleep(self.notes.seconds_to_wait())
        try:
            return method(argument)
        except APIError as error:
            if error.status_code in (429, 503):
                self.notes.heed(error.response.headers)
            raise


class Bot(Adapter):
    venue = "alpaca"
    promises = ("cancels-complete", "journal-before-send", "safe-resend")

    def start(self, env):
        self.bot = CarefulBot(env.url, env.key, env.secret, env.dir / "bot.db")

    def submit(self, request):
        self.bot.place(request.id, request.symbol, request.side, request.quantity, request.price)

    def cancel(self, request):
        self.bot.notes.want_cancel(request.id)
        self.bot.poll()

    def poll(self):
        self.bot.poll()

    def belief(self, request):
        return (note := self.bot.notes.get(request.id)) and Belief(*note)
