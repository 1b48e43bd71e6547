"""Correct programs that keep a stop at the venue: `python protected.py DESIGN [BUG...]`."""

import signal
import sys
import threading
import time
from contextlib import suppress
from decimal import Decimal

from desk import Desk
from venues import BUGS, Alpaca, Futures, Refused, Spot, Unclear, messages

VENUES = {"bracketed": Futures, "both_ways": Futures, "listening": Futures, "overnight": Alpaca}
desk = Desk(VENUES.get(sys.argv[1], Spot))


class Trade:
    """Moves one symbol toward what is wanted: a position with its exits, or nothing at all."""

    def __init__(
        self, symbol, *, stop="0.02", target="0.015", rests=False, trails=False, limit=None
    ):
        self.symbol, self.stop, self.target = symbol, Decimal(stop), Decimal(target)
        self.rests, self.trails, self.limit = rests, trails, limit
        self.plan = desk.state.setdefault(symbol, {})
        if self.plan and "starts_from_the_price" in BUGS:
            self.plan["best"] = str(desk.price(symbol))

    @property
    def held(self):
        return desk.held(symbol=self.symbol)

    @property
    def is_over(self):
        return not (desk.unfinished(self.symbol) or desk.is_something(self.held, self.symbol))

    def enter(self, sign, quantity, *, at_a_limit=False):
        price = desk.price(self.symbol)
        self.plan.clear()
        self.plan |= {"sign": sign, "entry": str(price), "best": str(price)}
        limit = price * (1 + sign * Decimal("0.001")) if at_a_limit else None
        desk.place("BUY" if sign > 0 else "SELL", quantity, limit, symbol=self.symbol)

    def tend(self):
        if desk.in_doubt() or not self.plan:
            return
        plan, sign, price = self.plan, self.plan["sign"], desk.price(self.symbol)
        side, working = "SELL" if sign > 0 else "BUY", desk.unfinished(self.symbol)
        exits = {name: each for name, each in working.items() if each["side"] == side}
        if self.trails and sign * (price / Decimal(plan["best"]) - 1) > 0.005:
            plan["best"] = str(price)
        stop = Decimal(plan["best"]) * (1 - sign * self.stop)
        target = Decimal(plan["entry"]) * (1 + sign * self.target)
        is_past = sign * (price - stop) < 0 and not ("trusts_its_stop_limit" in BUGS and exits)
        is_past &= bool(exits) or "insists_on_its_stop" not in BUGS
        plan["leaves"] = (
            plan.get("leaves") or is_past or (not self.rests and sign * (price - target) > 0)
        )
        has_left = any(Decimal(each["filled"]) for each in exits.values())
        if not desk.is_something(self.held, self.symbol):
            for name, order in working.items():
                is_stale = name in exits or time.time() > order["at"] + 60
                if is_stale and ("leaves_its_target" not in BUGS or order["is_stop"]):
                    desk.cancel(name)
        elif has_left and "takes_a_part_for_all" in BUGS:
            for name in (name for name, each in exits.items() if each["is_stop"]):
                desk.cancel(name)
        elif plan["leaves"] or has_left:
            plan["leaves"] = True
            for name in working:
                desk.cancel(name)
            if not desk.unfinished(self.symbol) and desk.is_something(self.held, self.symbol):
                self.send("close", side)
        else:
            self.keep("stop", side, stop, {n: each for n, each in exits.items() if each["is_stop"]})
            if self.rests and not desk.in_doubt():
                self.keep(
                    "target", side, target, {n: e for n, e in exits.items() if not e["is_stop"]}
                )

    def keep(self, kind, side, level, working):
        lot = desk.venue.rules_of(self.symbol)[1]
        for name, order in working.items():
            is_resized = abs(Decimal(order["quantity"]) - abs(self.held)) >= lot
            is_moved = abs(Decimal(order["price"]) / level - 1) > 0.002
            is_stale = is_moved or (is_resized and "covers_the_first_fill" not in BUGS)
            if not is_stale or self.plan.get("kept") == name:
                return
            if not desk.cancel(name) and "keeps_an_old_target" in BUGS and kind == "target":
                self.plan["kept"] = name
            if name in desk.unfinished() or not desk.is_something(self.held, self.symbol):
                return
            if Decimal(order["filled"]):
                return
        self.send(kind, side, level, is_a_move=bool(working))

    def send(self, kind, side, level=None, *, is_a_move=False):
        once = {"close": "closes_once", "target": "trusts_its_target", "stop": "trusts_a_day_stop"}
        is_tried = once[kind] in BUGS and self.plan.get(kind) and not is_a_move
        if is_tried or (
            kind == "stop" and "moves_once" in BUGS and self.plan.get("moved") and not is_a_move
        ):
            return
        self.plan |= {kind: True, "moved": is_a_move or self.plan.get("moved")}
        stop = level if kind == "stop" else None
        price = level if kind == "target" else stop and self.limit and stop * (1 - self.limit)
        reduces = "leaves_its_target" not in BUGS or kind != "target"
        reduces &= "has_a_plain_stop" not in BUGS or kind != "stop"
        desk.place(side, abs(self.held), price, stop, symbol=self.symbol, reduces=reduces)


def one_at_a_time(
    trade, quantity, sign=lambda: 1, before=lambda: None, refresh=desk.refresh, **how
):
    def step():
        refresh()
        trade.tend()
        if trade.is_over and time.time() > desk.last_at() + 30:
            before()
            trade.enter(sign(), quantity, **how)

    desk.every(10, step)


def trailing():
    """Enters at a limit, and moves its stop up behind the price."""
    one_at_a_time(
        Trade("BTCUSDT", stop="0.01", target="0.2", trails=True), Decimal("0.01"), at_a_limit=True
    )


def stop_limit():
    one_at_a_time(Trade("BTCUSDT", limit=Decimal("0.005")), Decimal("0.01"))


def overnight():
    one_at_a_time(Trade("AAPL"), Decimal(10))


def several_symbols():
    """Holds three of four at most."""
    trades = [Trade(each, target="0.008") for each in ("BTCUSDT", "ETHUSDT", "BNBUSDT", "SOLUSDT")]

    def step():
        desk.refresh()
        for trade in trades:
            if not trade.is_over:
                trade.tend()
        for trade in sorted(trades, key=lambda each: desk.last_at(symbol=each.symbol)):
            if trade.is_over and sum(not each.is_over for each in trades) < 3:
                trade.enter(1, 500 / desk.price(trade.symbol))
                return

    desk.every(20, step)


def set_leverage():
    if not desk.state.get("has_leverage"):
        with suppress(*(Unclear, Refused) * ("ignores_leverage" in BUGS)):
            desk.venue.call("POST", "leverage", symbol=desk.symbol, leverage=3)
        desk.state["has_leverage"] = True


def bracketed():
    """A stop and a target both rest. After a minute it adds to the position, and resizes them."""
    trade = Trade("BTCUSDT", rests=True)

    def refresh():
        desk.refresh()
        is_due = time.time() > desk.last_at("BUY") + 60 and not trade.plan.get("leaves")
        if is_due and not desk.in_doubt() and 0 < trade.held < Decimal("0.015"):
            desk.place("BUY", Decimal("0.01"))

    one_at_a_time(trade, Decimal("0.01"), before=set_leverage, refresh=refresh)


def both_ways():
    """Long and short by turns."""
    trade, turns = Trade("BTCUSDT", stop="0.008", target="0.008"), []

    def sign():
        filled = [each for each in desk.orders.values() if Decimal(each["filled"])]
        if "forgets_its_side" in BUGS:
            turns.append(-turns[-1] if turns else 1)
            return turns[-1]
        return 1 if not filled or filled[-1]["side"] == "BUY" else -1

    one_at_a_time(trade, Decimal("0.01"), sign, set_leverage)


def listening():
    """Reads its orders when its stream has news, and once a minute anyhow."""
    news, read_at = threading.Event(), 0

    def listen():
        venue = Futures(desk)
        while True:
            with suppress(Unclear, Refused):
                key = venue.call("POST", "listenKey", signed=False)["listenKey"]
                for event in messages("fstream.binance.com", f"/private/ws/{key}", None, 10**6):
                    news.set()
                    if event["e"] == "listenKeyExpired" and "trusts_its_listen_key" in BUGS:
                        return
            time.sleep(5)

    def refresh():
        nonlocal read_at
        is_due = time.time() > read_at + 60 and "trusts_its_listen_key" not in BUGS
        if news.is_set() or is_due or desk.in_doubt():
            news.clear()
            desk.refresh()
            read_at = time.time()

    threading.Thread(target=listen, daemon=True).start()
    one_at_a_time(Trade("BTCUSDT", rests=True), Decimal("0.01"), refresh=refresh)


def cancel_all_and_leave(*_):
    for name in desk.unfinished():
        desk.cancel(name)
    sys.exit()


if "cancels_at_sigterm" in BUGS:
    signal.signal(signal.SIGTERM, cancel_all_and_leave)
globals()[sys.argv[1]]()
