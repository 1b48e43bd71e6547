"""The same in asyncio, with no retries: an order of unknown fate is looked up, never sent again."""

import asyncio
import time
from contextlib import suppress
from urllib.parse import urlsplit

import ccxt.async_support as ccxt
from notebook import Notebook

from orderproof.models import Adapter, Belief

SPOT_ONLY = {"fetchMarkets": {"types": ["spot"]}, "fetchCurrencies": False, "fetchMargins": False}
ENDS = {"FILLED": "filled", "CANCELED": "canceled", "EXPIRED": "canceled", "REJECTED": "canceled"}


class CarefulBot:
    def __init__(self, url, key, secret, path):
        self.exchange = ccxt.binance({"apiKey": key, "secret": secret, "options": SPOT_ONLY})
        urls = self.exchange.urls["api"]
        urls.update(
            {name: url + urlsplit(old).path for name, old in urls.items() if isinstance(old, str)}
        )
        self.notes = Notebook(path)

    async def place(self, id, symbol, side, quantity, price):
        await self.call(self.exchange.load_markets, not self.exchange.markets)
        self.notes.begin(id, symbol)
        terms = symbol, side, quantity, price, {"newClientOrderId": id}
        try:
            self.note(id, await self.call(self.exchange.create_limit_order, *terms))
        except ccxt.InsufficientFunds:
            self.notes.refused(id)
        finally:
            self.notes.sent(id)

    async def poll(self):
        await self.call(self.exchange.load_markets, not self.exchange.markets)
        for id, symbol, venue_id in self.notes.unfinished():
            with suppress(Exception):  # a failed read says nothing; the next poll tries again
                await self.read(id, symbol, venue_id)
        for _, symbol, venue_id in self.notes.to_cancel():
            with suppress(Exception):
                await self.call(self.exchange.cancel_order, venue_id, symbol)

    async def read(self, id, symbol, venue_id):
        # By the venue's ID once that is known, because a cancel may rename the order.
        begun, by = time.time(), {} if venue_id else {"origClientOrderId": id}
        try:
            self.note(id, await self.call(self.exchange.fetch_order, venue_id, symbol, by))
        except ccxt.OrderNotFound:
            self.notes.missed(id, begun)

    def note(self, id, order):
        raw = order["info"]  # ccxt makes an empty order of an unreadable reply; this raises instead
        self.notes.report(id, raw["orderId"], ENDS.get(raw["status"], "open"), raw["executedQty"])

    async def call(self, method, *arguments):
        await asyncio.sleep(self.notes.seconds_to_wait())
        self.exchange.last_response_headers = {}
        try:
            return await method(*arguments)
        finally:
            self.notes.heed(self.exchange.last_response_headers)


class Bot(Adapter):
    venue = "binance"
    promises = ("cancels-complete", "journal-before-send", "safe-resend")

    async def start(self, env):
        self.bot = CarefulBot(env.url, env.key, env.secret, env.dir / "bot.db")

    async def submit(self, request):
        symbol = request.symbol.replace("USDT", "/USDT")
        await self.bot.place(request.id, symbol, request.side, request.quantity, request.price)

    async def cancel(self, request):
        self.bot.notes.want_cancel(request.id)
        await self.bot.poll()

    async def poll(self):
        await self.bot.poll()

    def belief(self, request):
        return (note := self.bot.notes.get(request.id)) and Belief(*note)
