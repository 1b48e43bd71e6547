"""Correct programs that keep no stop at the venue: `python trader.py DESIGN [BUG...]`."""

import json
import queue
import random
import sys
import threading
import time
from contextlib import suppress
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

from desk import Desk
from venues import BUGS, Refused, Spot, Unclear, messages

SIZE = Decimal("0.01")
desk = Desk(Spot, remembers=sys.argv[1] != "stateless")


def in_and_out(size=lambda: SIZE):
    """Buys at market, and sells at market two minutes later."""

    def step():
        desk.refresh()
        holds = desk.is_something(desk.held())
        if not desk.unfinished() and time.time() > desk.last_at() + (120 if holds else 20):
            extra = Decimal("0.0002") * ("oversells" in BUGS and desk.state["count"] > 2)
            desk.place(*(("SELL", desk.held() + extra) if holds else ("BUY", size())))

    desk.every(5, step)


def random_sizes():
    in_and_out(lambda: SIZE * Decimal(random.uniform(0.3, 3)))


def stateless():
    """It knows only what it has done since it started."""
    in_and_out()


def timed_buying():
    """Buys once in every two minutes of the clock, and never sells."""

    def step():
        desk.refresh()
        period = str(int(time.time() // 120))
        if all(each["label"] != period for each in desk.orders.values()):
            desk.place("BUY", SIZE, label=period)

    desk.every(10, step)


def dip_buying():
    """Buys each time that the price is 0.5% below its last buy, and never sells."""

    def step():
        desk.refresh()
        price = desk.price()
        prices = [Decimal(each["label"]) for each in desk.orders.values()]
        if not desk.unfinished() and (not prices or price < min(prices) * Decimal("0.995")):
            desk.place("BUY", SIZE / 5, label=str(price))

    desk.every(10, step)


def skipping(price=desk.price):
    """Tries one entry every three minutes, and never again. It leaves 1% above or below it."""

    def step():
        desk.refresh()
        now, slot = price(), int(time.time() // 180)
        if desk.unfinished():
            return
        if desk.is_something(desk.held()):
            if desk.state.get("leaves") or abs(now / Decimal(desk.state["entry"]) - 1) > width:
                desk.state["leaves"] = True
                desk.place("SELL", desk.held())
        elif desk.state.get("slot") != slot:
            desk.state |= {"slot": slot, "entry": str(now), "leaves": False}
            desk.place("BUY", SIZE)

    width = 0.03 if "widens_at_a_start" in BUGS and "entry" in desk.state else 0.01
    desk.every(5, step)


def watching():
    """The same, with its prices from a stream. It opens that anew if it goes quiet."""
    latest = []

    def listen():
        patience_seconds = 10**6 if "trusts_its_prices" in BUGS else 30
        while True:
            for event in messages(
                "stream.binance.com", "/ws/btcusdt@trade", None, patience_seconds
            ):
                latest[:] = [Decimal(event["p"])]
            time.sleep(2)

    threading.Thread(target=listen, daemon=True).start()
    skipping(lambda: latest[0] if latest else desk.price())


def following():
    """Holds while the last candle has closed above the one of five minutes before."""

    def step():
        desk.refresh()
        rows = desk.venue.call(
            "GET", "klines", signed=False, symbol=desk.symbol, interval="1m", limit=8
        )
        closes = [Decimal(each[4]) for each in rows[:-1]]
        is_up, was_up = closes[-1] > closes[-6], closes[-2] > closes[-7]
        is_due = not is_up and (was_up or "leaves_only_at_the_cross" not in BUGS)
        holds = desk.is_something(desk.held())
        desk.state["leaves"] = holds and (is_due or desk.state.get("leaves"))
        if not desk.unfinished() and (desk.state["leaves"] or (is_up and not holds)):
            desk.place(*(("SELL", desk.held()) if holds else ("BUY", SIZE)))

    desk.every(10, step)


def slicing():
    """Buys five lots, and after a minute sells one every 40 s."""

    def step():
        desk.refresh()
        holds = desk.is_something(desk.held())
        if not desk.unfinished() and time.time() > desk.last_at() + (40 if holds else 60):
            desk.place(*(("SELL", min(SIZE, desk.held())) if holds else ("BUY", 5 * SIZE)))

    desk.every(5, step)


def grid(seeded=False):
    """Each of four levels buys, and then sells 0.6% higher."""

    def step():
        desk.refresh()
        if "middle" not in desk.state:
            if "clears_the_account" in BUGS:
                with suppress(Refused):
                    desk.venue.call("DELETE", "openOrders", symbol=desk.symbol)
            desk.state["middle"] = str(desk.price())
        for name, order in desk.unfinished().items():
            is_an_old_part = Decimal(order["filled"]) and time.time() > order["at"] + 480
            if is_an_old_part and "cancels_an_old_part" in BUGS:
                desk.cancel(name)
        for level in "1234":
            price = Decimal(desk.state["middle"]) * (1 - Decimal(level) * Decimal("0.003"))
            if all(each["label"] != level for each in desk.unfinished().values()):
                if desk.is_something(held := desk.held(level)):
                    desk.place("SELL", held, price * Decimal("1.006"), label=level)
                else:
                    desk.place("BUY", SIZE, price, label=level)
        if seeded and all(each["label"] != "seed" for each in desk.orders.values()):
            desk.place("BUY", SIZE / 2, label="seed")

    desk.every(10, step)


def seeded_grid():
    """The same, and it buys a stock to keep once its resting buys are placed."""
    grid(seeded=True)


def maker():
    """Quotes on one side, just off the price, and moves its order every half minute."""

    def step():
        desk.refresh()
        for name, order in desk.unfinished().items():
            if order["state"] == "open" and time.time() > order["at"] + 30:
                desk.cancel(name)
        if not desk.unfinished():
            quote()

    desk.every(5, step)


def quote():
    if (held := desk.held()) > SIZE * Decimal("0.9"):
        desk.place("SELL", held, desk.price() * Decimal("1.001"))
    else:
        desk.place("BUY", SIZE - max(held, 0), desk.price() * Decimal("0.999"))


def with_a_stop():
    """Holds for three minutes behind a stop, and then sells."""

    def step():
        desk.refresh()
        held, working = desk.held(), desk.unfinished()
        holds, bought_at = desk.is_something(held), desk.last_at("BUY")
        is_due = time.time() > bought_at + 180
        if desk.in_doubt():
            return
        if working and is_due:
            desk.cancel(next(iter(working)))
        elif holds and not working and is_due:
            desk.place("SELL", held)
        elif holds and not working and desk.state.get("tried") != bought_at:
            desk.state["tried"] = "tries_its_stop_once" in BUGS and bought_at
            desk.place("SELL", held, stop=desk.price() * Decimal("0.97"))
        elif not holds and not working:
            desk.place("BUY", SIZE)

    desk.every(5, step)


def on_a_stream():
    """Hears of its fills on the user stream, and also reads its orders once a minute."""
    news, read_at = queue.Queue(), 0

    def listen():
        while True:
            given = {"apiKey": "any", "timestamp": int(time.time() * 1000), "signature": "0"}
            asked = {"id": 1, "method": "userDataStream.subscribe.signature", "params": given}
            for message in messages("ws-api.binance.com", "/ws-api/v3", asked, 10**6):
                if message.get("event", {}).get("e") == "executionReport":
                    news.put(message["event"])
            time.sleep(2)

    def step():
        nonlocal read_at
        is_careful = "trusts_its_stream" not in BUGS
        if (is_careful and time.time() > read_at + 60) or not read_at or desk.in_doubt():
            desk.refresh()
            read_at = time.time()
        for name, order in desk.unfinished().items():
            if is_careful and order["state"] == "open" and time.time() > order["at"] + 120:
                desk.cancel(name)
        if not desk.unfinished():
            quote()
        with suppress(queue.Empty):
            event = news.get(timeout=10)
            if (name := event["C"] or event["c"]) in desk.orders:
                was_over = desk.orders[name]["state"] == "ended"
                desk.hear(name, (event["i"], event["z"], event["X"] in ("NEW", "PARTIALLY_FILLED")))
                if "acts_on_each_event" in BUGS and was_over and event["X"] == "FILLED":
                    quote()

    threading.Thread(target=listen, daemon=True).start()
    desk.every(0.1, step)


def on_signals(holds_one_lot=False):
    """A webhook: {"id": ..., "side": "BUY" or "SELL"}. It answers once the signal is stored."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            signal = json.loads(self.rfile.read(int(self.headers["content-length"])))
            name = str(time.time()) if "takes_each_delivery" in BUGS else signal["id"]
            is_newest = signal.get("time", "") >= desk.state.get("newest", "")
            if "keeps_the_last_id" in BUGS and name != desk.state.get("last"):
                desk.state["last"], name = name, str(time.time())
            if is_newest or not holds_one_lot or "takes_any_age" in BUGS:
                desk.state.setdefault("signals", {}).setdefault(name, signal["side"])
                desk.state["newest"] = signal.get("time", "")
            if "answers_first" not in BUGS:
                desk.save()
            self.send_response(200)
            self.end_headers()

    def step():
        server.handle_request()
        desk.refresh()
        done = {each["label"] for each in desk.orders.values()}
        signals, held = desk.state.get("signals", {}), sum(map(desk.held, done))
        names = list(signals)[-1:] if holds_one_lot else signals
        for name in (each for each in names if not desk.unfinished()):
            is_in = desk.is_something(held) and holds_one_lot
            if signals[name] == "SELL" and is_in:
                desk.place("SELL", held)
            elif signals[name] == "SELL" and not holds_one_lot:
                asked = (each["quantity"] for each in desk.orders.values() if each["label"] == name)
                left = min(held, Decimal(next(asked, SIZE)) + desk.held(name))
                if desk.is_something(left):
                    desk.place("SELL", left, label=name)
                    return
            elif signals[name] == "BUY" and name not in done and not is_in:
                desk.place("BUY", SIZE, label=name)
                return

    server = HTTPServer(("127.0.0.1", 5000), Handler)
    server.timeout = 5
    desk.every(0.1, step)


def in_and_out_on_signals():
    """Only the latest signal counts."""
    on_signals(holds_one_lot=True)


def on_each_signal():
    """Each signal buys or sells one lot."""
    on_signals()


def probe():
    print(desk.held())


with suppress(Unclear):
    globals()[sys.argv[1]]()
