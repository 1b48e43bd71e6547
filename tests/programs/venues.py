"""How the test programs speak to each venue. Each argument after the design plants one bug."""

import http.client
import json
import socket
import ssl
import sys
import time
from contextlib import suppress
from decimal import Decimal
from urllib.parse import urlencode

BUGS = set(sys.argv[2:])
TLS = ssl.create_default_context()


class Unclear(Exception):
    pass


class Refused(Exception):
    pass


class Missing(Refused):
    pass


class Venue:
    symbol, share_received = "BTCUSDT", 1

    def __init__(self, desk):
        self.desk, self.connections, self.rules = desk, {}, {}

    def http(self, host, method, target, body=None):
        state = self.desk.state
        if "ignores_waits" not in BUGS:
            time.sleep(max(0, state.get("wait_until", 0) - time.time()))
        try:
            if host not in self.connections:
                seconds = None if "waits_for_ever" in BUGS else 10
                self.connections[host] = http.client.HTTPSConnection(
                    host, timeout=seconds, context=TLS
                )
            headers = dict.fromkeys(
                ("X-MBX-APIKEY", "APCA-API-KEY-ID", "APCA-API-SECRET-KEY"), "any"
            )
            self.connections[host].request(method, target(), body and json.dumps(body), headers)
            reply = self.connections[host].getresponse()
            content = json.loads(reply.read() or "{}")
        except (OSError, http.client.HTTPException, ValueError, RecursionError):
            self.connections.pop(host, None)
            raise Unclear from None
        wait, until = (reply.getheader(each, "") for each in ("Retry-After", "X-RateLimit-Reset"))
        if wait.isdecimal() or (reply.status in (418, 429) and until.isdecimal()):
            state["wait_until"] = time.time() + int(wait) if wait.isdecimal() else int(until)
            self.desk.save()
        if reply.status in (400, 401, 403, 404, 418, 422, 429):
            self.refused(reply.status, content)
        if reply.status >= 300:
            raise Unclear
        return content

    def rules_of(self, symbol):
        """The tick and the lot."""
        return self.rules.get(symbol, (Decimal("0.01"), Decimal(1)))


class Spot(Venue):
    host, root, share_received = "api.binance.com", "/api/v3/", Decimal("0.999")
    ahead_ms = 0

    def call(self, method, path, *, signed=True, **given):
        def target():
            stamp = {"timestamp": int(time.time() * 1000) + self.ahead_ms, "signature": "0"}
            query = urlencode(given | stamp if signed else given)
            return f"{self.root * (path[0] != '/')}{path}?{query}"

        return self.http(self.host, method, target)

    def refused(self, status, content):
        code = content["code"]
        if code == -1021 and "keeps_its_clock" not in BUGS:
            with suppress(Unclear, Refused):
                theirs = self.call("GET", "time", signed=False)["serverTime"]
                self.ahead_ms = theirs - int(time.time() * 1000)
        if code in (-1013, -1111, -4014) and "reads_rules_once" not in BUGS:
            self.rules.clear()
        raise (Missing if code == -2013 else Refused)(code, content["msg"])

    def rules_of(self, symbol):
        for each in () if self.rules else self.call("GET", "exchangeInfo", signed=False)["symbols"]:
            filters = {row["filterType"]: row for row in each["filters"]}
            steps = filters["PRICE_FILTER"]["tickSize"], filters["LOT_SIZE"]["stepSize"]
            self.rules[each["symbol"]] = tuple(map(Decimal, steps))
        return self.rules[symbol]

    def price(self, symbol):
        return Decimal(self.call("GET", "ticker/price", signed=False, symbol=symbol)["price"])

    def position(self, symbol):
        rows = (
            each for each in self.call("GET", "account")["balances"] if each["asset"] == symbol[:-4]
        )
        return sum(Decimal(each["free"]) + Decimal(each["locked"]) for each in rows)

    def place(self, name, order, price, stop, reduces):
        kind = (
            ("STOP_LOSS_LIMIT" if price else "STOP_LOSS")
            if stop
            else "LIMIT"
            if price
            else "MARKET"
        )
        terms = {"type": kind} | ({"timeInForce": "GTC", "price": price} if price else {})
        terms |= {"stopPrice": stop} if stop else {}
        return self.send("order", name, order, terms)

    def send(self, path, name, order, terms, id_field="newClientOrderId"):
        terms |= {"symbol": order["symbol"], "side": order["side"], "quantity": order["quantity"]}
        return self.report(
            self.call("POST", path, newOrderRespType="RESULT", **terms, **{id_field: name})
        )

    def look_up(self, name, order):
        by_id = "id" in order and "goes_by_name" not in BUGS
        by = {"orderId": order["id"]} if by_id else {"origClientOrderId": name}
        return self.report(self.call("GET", "order", symbol=order["symbol"], **by))

    def cancel(self, order):
        return self.report(
            self.call("DELETE", "order", symbol=order["symbol"], orderId=order["id"])
        )

    def report(self, row):
        """Its ID, what has filled, and whether it works."""
        if "orderId" not in row:
            raise Unclear
        return row["orderId"], row["executedQty"], row["status"] in ("NEW", "PARTIALLY_FILLED")


class Futures(Spot):
    host, root, share_received = "fapi.binance.com", "/fapi/v1/", 1

    def position(self, symbol):
        rows = self.call("GET", "/fapi/v2/positionRisk", symbol=symbol)
        return sum(Decimal(each["positionAmt"]) for each in rows)

    def place(self, name, order, price, stop, reduces):
        terms = {"reduceOnly": "true"} if reduces else {}
        if stop:
            terms |= {"algoType": "CONDITIONAL", "type": "STOP_MARKET", "triggerPrice": stop}
            return self.send("algoOrder", name, order, terms, "clientAlgoId")
        terms |= (
            {"type": "LIMIT", "timeInForce": "GTC", "price": price} if price else {"type": "MARKET"}
        )
        return self.send("order", name, order, terms)

    def look_up(self, name, order):
        if not order["is_stop"]:
            return super().look_up(name, order)
        row = self.call("GET", "algoOrder", clientAlgoId=name)
        if not row.get("actualOrderId"):
            return self.report(row)
        made = self.call("GET", "order", symbol=order["symbol"], orderId=row["actualOrderId"])
        return row["algoId"], *self.report(made)[1:]

    def cancel(self, order):
        if not order["is_stop"]:
            return super().cancel(order)
        self.call("DELETE", "algoOrder", algoId=order["id"])
        return None

    def report(self, row):
        if "algoId" in row:
            return row["algoId"], "0", row["algoStatus"] == "NEW"
        return super().report(row)


class Alpaca(Venue):
    symbol = "AAPL"

    def call(self, method, path, body=None, host="paper-api.alpaca.markets"):
        return self.http(host, method, lambda: f"/v2/{path}", body)

    def refused(self, status, content):
        if "must be unique" in content["message"] and "fails_on_a_duplicate" not in BUGS:
            raise Unclear
        raise (Missing if status == 404 else Refused)(status, content["message"])

    def price(self, symbol):
        path = f"stocks/{symbol}/trades/latest"
        return Decimal(str(self.call("GET", path, host="data.alpaca.markets")["trade"]["p"]))

    def position(self, symbol):
        return sum(
            Decimal(each["qty"])
            for each in self.call("GET", "positions")
            if each["symbol"] == symbol
        )

    def place(self, name, order, price, stop, reduces):
        terms = {"symbol": order["symbol"], "side": order["side"].lower(), "qty": order["quantity"]}
        terms |= {
            "type": "stop" if stop else "limit" if price else "market",
            "client_order_id": name,
        }
        terms |= {"stop_price": stop} if stop else {"limit_price": price} if price else {}
        terms["time_in_force"] = (
            "day" if BUGS & {"trusts_a_day_stop", "renews_a_day_stop"} else "gtc"
        )
        try:
            return self.report(self.call("POST", "orders", terms))
        except Unclear:
            if not BUGS & {"fails_on_a_duplicate", "trusts_its_id"}:
                raise
            time.sleep(3)  # and sends it again, as the venue's own client does
        try:
            return self.report(self.call("POST", "orders", terms))
        except Refused:
            if "fails_on_a_duplicate" in BUGS:
                raise
            raise Unclear from None

    def look_up(self, name, order):
        return self.report(self.call("GET", f"orders:by_client_order_id?client_order_id={name}"))

    def cancel(self, order):
        self.call("DELETE", f"orders/{order['id']}")

    def report(self, row):
        if "id" not in row:
            raise Unclear
        return (
            row["id"],
            row["filled_qty"],
            row["status"] not in ("filled", "canceled", "expired", "rejected"),
        )


def messages(host, path, hello=None, patience_seconds=300):
    """Those of one connection to a stream."""
    import wsproto
    from wsproto import events

    with (
        suppress(OSError),
        TLS.wrap_socket(socket.create_connection((host, 443), 60), server_hostname=host) as line,
    ):
        talk, heard_at = wsproto.WSConnection(wsproto.ConnectionType.CLIENT), time.time()
        line.sendall(talk.send(events.Request(host, path)))
        line.settimeout(patience_seconds)
        while time.time() < heard_at + patience_seconds and (data := line.recv(65536)):
            talk.receive_data(data)
            for event in talk.events():
                if isinstance(event, events.AcceptConnection) and hello:
                    line.sendall(talk.send(events.TextMessage(json.dumps(hello))))
                elif isinstance(event, events.Ping):
                    line.sendall(talk.send(event.response()))
                elif isinstance(event, events.TextMessage):
                    heard_at = time.time()
                    yield json.loads(event.data)
