"""A client for each venue, for the bots in this folder. It paces its calls, and resends none."""

import hmac
import json
import time
from contextlib import closing
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode, urlsplit

CALLS_A_MINUTE = 150  # below the limit of every venue


class Unclear(Exception):
    """The call may or may not have acted."""


@dataclass
class Reply:
    status: int
    body: dict
    rows: tuple = ()  # if the body is a list


@dataclass
class Report:
    id: str
    state: str
    filled: str


class Client:
    """One attempt for each call, and never inside a wait, even one told to an earlier life."""

    def __init__(self, env, pacing, save):
        self.env, self.pacing, self.save = env, pacing, save

    def wait(self):
        calls = self.pacing["calls"] = [at for at in self.pacing["calls"] if at > time.time() - 61]
        until = self.pacing["quiet_until"]
        if len(calls) >= CALLS_A_MINUTE:
            until = max(until, calls[0] + 61)
        if (seconds := until - time.time()) > 0:
            time.sleep(seconds)

    def call(self, method, path, **fields):
        self.wait()
        self.pacing["calls"].append(time.time())
        self.save()
        address = urlsplit(self.env.url)
        try:
            with closing(HTTPConnection(address.hostname, address.port, timeout=10)) as connection:
                connection.request(method, *self.encode(method, path, fields))
                response = connection.getresponse()
                self.note_wait(response)
                body = json.loads(response.read() or "{}")
        except (OSError, HTTPException, ValueError, RecursionError) as error:
            raise Unclear(repr(error)) from error
        rows = tuple(body) if isinstance(body, list) else ()
        return Reply(response.status, body if isinstance(body, dict) else {}, rows)

    def encode(self, method, path, fields):
        if method == "POST":
            return path, json.dumps(fields), self.headers() | {"Content-Type": "application/json"}
        return f"{path}?{urlencode(fields)}" if fields else path, None, self.headers()

    def headers(self):
        return {}

    def note_wait(self, response):
        hint, reset = (response.getheader(n, "") for n in ("Retry-After", "X-RateLimit-Reset"))
        # The venue's clock may be off, so a moment is measured from the reply's own date.
        if hint.isdecimal():
            seconds = int(hint)
        elif hint.endswith("GMT"):
            seconds = timestamp(hint) - timestamp(response.getheader("Date"))
        elif response.status == 429 and reset.isdecimal():
            seconds = int(reset) - timestamp(response.getheader("Date"))
        elif response.status in (418, 429):
            seconds = 5
        else:
            return
        self.pacing["quiet_until"] = time.time() + seconds + 1
        self.save()

    def report(self, reply):
        id, status, filled = (reply.body.get(name) for name in self.report_fields)
        if reply.status != 200 or None in (id, status, filled):
            raise Unclear(f"no order in a reply with status {reply.status}")
        ended = status.lower() in ("canceled", "expired", "rejected")
        state = "filled" if status.lower() == "filled" else "canceled" if ended else "open"
        return Report(str(id), state, filled)


class ReferenceClient(Client):
    report_fields = ("id", "status", "filled")

    def place(self, order):
        fields = {name: order[name] for name in ("symbol", "side", "quantity")}
        fields |= {"price": order["price"]} if order["price"] else {"type": "market"}
        return self.call("POST", "/orders", client_order_id=order["client_id"], **fields)

    def look_up(self, order):
        return self.call("GET", f"/orders/by-client-id/{order['client_id']}")

    def cancel(self, order):
        return self.call("DELETE", f"/orders/{order['id']}")

    def is_refusal(self, reply):
        return reply.body.get("error") == "order_rejected"

    def is_miss(self, reply):
        return reply.body.get("error") == "order_not_found"


class AlpacaClient(Client):
    report_fields = ("id", "status", "filled_qty")

    def headers(self):
        return {"APCA-API-KEY-ID": self.env.key, "APCA-API-SECRET-KEY": self.env.secret}

    def place(self, order):
        fields = {"symbol": order["symbol"], "side": order["side"], "qty": order["quantity"]}
        fields |= {"type": "market", "time_in_force": "gtc"}
        if order["price"]:
            fields |= {"type": "limit", "limit_price": order["price"]}
        return self.call("POST", "/v2/orders", client_order_id=order["client_id"], **fields)

    def look_up(self, order):
        return self.call("GET", "/v2/orders:by_client_order_id", client_order_id=order["client_id"])

    def cancel(self, order):
        return self.call("DELETE", f"/v2/orders/{order['id']}")

    def is_refusal(self, reply):
        return reply.body.get("code") in (40310000, 42210000)

    def is_miss(self, reply):
        return reply.body.get("code") == 40410000


class BinanceClient(Client):
    report_fields = ("orderId", "status", "executedQty")

    def encode(self, method, path, fields):
        query = urlencode(fields | {"timestamp": int(time.time() * 1000)})
        signature = hmac.digest(self.env.secret.encode(), query.encode(), "sha256").hex()
        return f"{path}?{query}&signature={signature}", None, {"X-MBX-APIKEY": self.env.key}

    def place(self, order, path="/api/v3/order", **fields):
        fields |= {"symbol": order["symbol"], "side": order["side"].upper(), "type": "MARKET"}
        fields |= {"quantity": order["quantity"], "newClientOrderId": order["client_id"]}
        if order["price"]:
            fields |= {"type": "LIMIT", "timeInForce": "GTC", "price": order["price"]}
        return self.call("POST", path, **fields)

    def look_up(self, order):
        # A cancel may rename the order, so the client ID serves only until the venue's is known.
        key = {"orderId": order["id"]} if order["id"] else {"origClientOrderId": order["client_id"]}
        return self.call("GET", "/api/v3/order", symbol=order["symbol"], **key)

    def cancel(self, order):
        return self.call("DELETE", "/api/v3/order", symbol=order["symbol"], orderId=order["id"])

    def is_refusal(self, reply):
        is_duplicate = "Duplicate" in reply.body.get("msg", "")
        return reply.body.get("code") in (-1013, -1021, -2010) and not is_duplicate

    def is_miss(self, reply):
        return reply.body.get("code") == -2013


CLIENTS = {"reference": ReferenceClient, "alpaca": AlpacaClient, "binance": BinanceClient}


def timestamp(date):
    return parsedate_to_datetime(date).timestamp()
