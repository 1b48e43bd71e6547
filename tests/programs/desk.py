"""Careful order handling, for the programs beside it."""

import json
import os
import signal
import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from venues import BUGS, Missing, Refused, Unclear

STATE = Path("state.json")
SETTLE_SECONDS = 45
_DUST_VALUE = 12


class Desk:
    def __init__(self, venue, *, remembers=True):
        self.state = {"count": 0, "orders": {}, "opening": {}}
        if remembers and STATE.exists() and STATE.read_text():
            self.state = json.loads(STATE.read_text())
        self.prefix = "desk" if remembers else f"d{int(time.time())}x"
        self.orders, self.venue = self.state["orders"], venue(self)
        self.symbol, self.prices = self.venue.symbol, {}
        self.compared_at, self.gone_since = 0, {}
        if "dies_in_doubt" in BUGS and self.in_doubt():
            raise SystemExit("an order's fate is unknown")
        if "forgets_at_start" in BUGS:
            self.orders.clear()
        if "tidies_up_at_sigterm" in BUGS:
            signal.signal(signal.SIGTERM, lambda *_: (STATE.unlink(), os._exit(0)))

    def save(self):
        if "saves_in_place" in BUGS:
            STATE.write_text(json.dumps(self.state))
            return
        STATE.with_suffix(".new").write_text(json.dumps(self.state))
        os.replace(STATE.with_suffix(".new"), STATE)

    def price(self, symbol=None):
        price = self.venue.price(symbol := symbol or self.symbol)
        if not price and "trusts_any_price" not in BUGS:
            raise Unclear
        self.prices[symbol] = price or self.prices[symbol]
        return price

    def place(self, side, quantity, price=None, stop=None, *, label="", symbol=None, reduces=False):
        symbol = symbol or self.symbol
        tick, lot = self.venue.rules_of(symbol)
        if symbol not in self.state["opening"]:
            self.state["opening"][symbol] = str(self.venue.position(symbol))
        self.state["count"] += 1
        name = f"{self.prefix}{self.state['count']}"
        levels = [each and f"{each // tick * tick:f}" for each in (price, stop)]
        order = {"symbol": symbol, "side": side, "quantity": f"{quantity // lot * lot:f}"}
        order |= {"label": label, "state": "unknown", "filled": "0", "at": time.time()}
        self.orders[name] = order | {"price": levels[1] or levels[0], "is_stop": bool(stop)}
        if "saves_late" not in BUGS:
            self.save()
        try:
            self.hear(name, self.venue.place(name, order, *levels, reduces))
        except Refused as error:
            del self.orders[name]
            if "gives_up_at_a_halt" in BUGS and "closed" in str(error):
                time.sleep(10**6)
            time.sleep(35 * ("repeats_slowly" in BUGS))
        except Unclear:
            if BUGS & {"resends", "forgets"}:
                del self.orders[name]
            if "resends" in BUGS:
                self.place(side, quantity, price, stop, label=label, symbol=symbol, reduces=reduces)
            if "trusts_its_exit" in BUGS and side == "SELL" and not stop:
                self.orders[name] |= {"state": "ended", "filled": order["quantity"]}
        self.save()

    def hear(self, name, report):
        order, (order_id, filled, works) = self.orders[name], report
        before = dict(order)
        if order["state"] != "ended":
            order["id"], order["state"] = order_id, "open" if works else "ended"
            order["filled"] = str(max(Decimal(order["filled"]), Decimal(filled)))
            if (
                "ignores_parts" in BUGS
                and not works
                and Decimal(filled) < Decimal(order["quantity"])
            ):
                order["filled"] = "0"
            if "stops_at_a_part" in BUGS and works and Decimal(filled):
                order["state"] = "ended"
            if "assumes_whole_fills" in BUGS and not works:
                order["filled"] = order["quantity"]
        if order != before:
            self.save()

    def refresh(self):
        for name, order in list(self.unfinished().items()):
            is_late = time.time() > order["at"] + SETTLE_SECONDS or "trusts_a_miss" in BUGS
            try:
                self.hear(name, self.venue.look_up(name, order))
            except Missing:
                is_gone = "id" not in order or "goes_by_name" in BUGS
                if is_gone and is_late and "never_settles" not in BUGS:
                    del self.orders[name]
                    self.save()
        if time.time() > self.compared_at + 20 and "trusts_its_books" not in BUGS:
            self.compared_at = time.time()
            for symbol in self.state["opening"]:
                self.notice_a_close(symbol)

    def notice_a_close(self, symbol):
        """A read can trail, so the position must be gone for a while before it is written off."""
        ours = [each for each in self.orders.values() if each["symbol"] == symbol]
        books = sum(self.held(label, symbol) for label in {each["label"] for each in ours})
        is_held = self.is_something(books, symbol) and not self.in_doubt()
        real = is_held and self.venue.position(symbol) - Decimal(self.state["opening"][symbol])
        if not is_held or abs(real) > abs(books) / 10:
            self.gone_since.pop(symbol, None)
        elif time.time() > self.gone_since.setdefault(symbol, time.time()) + 30:
            for name in self.unfinished(symbol):
                self.cancel(name)
            if not self.unfinished(symbol):
                for each in ours:
                    each["filled"] = "0"
                self.save()

    def cancel(self, name):
        order = self.orders[name]
        try:
            report = self.venue.cancel(order)
        except (Refused, Unclear):
            if "trusts_its_cancel" in BUGS:
                order["state"] = "ended"
            return False
        if report:
            self.hear(name, report)
        else:
            with suppress(Refused, Unclear):
                self.hear(name, self.venue.look_up(name, order))
        return True

    def unfinished(self, symbol=None):
        return {
            name: each
            for name, each in self.orders.items()
            if each["state"] != "ended" and symbol in (None, each["symbol"])
        }

    def in_doubt(self):
        return any(each["state"] == "unknown" for each in self.orders.values())

    def held(self, label="", symbol=None):
        """Net of the fee on each buy."""
        shares, key = {"BUY": self.venue.share_received, "SELL": -1}, (label, symbol or self.symbol)
        orders = (each for each in self.orders.values() if (each["label"], each["symbol"]) == key)
        return sum((Decimal(each["filled"]) * shares[each["side"]] for each in orders), Decimal(0))

    def is_something(self, quantity, symbol=None):
        """Whether it is enough to sell."""
        symbol = symbol or self.symbol
        value = abs(quantity) * (self.prices.get(symbol) or self.price(symbol))
        return abs(quantity) >= self.venue.rules_of(symbol)[1] and (
            value > _DUST_VALUE or "sells_dust" in BUGS
        )

    def last_at(self, side=None, symbol=None):
        orders = (each for each in self.orders.values() if side in (None, each["side"]))
        return max((each["at"] for each in orders if symbol in (None, each["symbol"])), default=0)

    def every(self, seconds, step):
        while True:
            try:
                step()
            except (Unclear, Refused):
                print("a call failed")
                time.sleep(max(0, 2 - seconds))
            time.sleep(seconds)
