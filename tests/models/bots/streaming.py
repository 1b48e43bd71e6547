"""Two bots that follow their orders on the reference venue's stream."""

import json
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import wsproto
from clients import Reply
from correct import LIVE, Patient
from wsproto import events


class Stream:
    def __init__(self, url, path="/stream"):
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port), timeout=10)
        self.protocol = wsproto.WSConnection(wsproto.ConnectionType.CLIENT)
        self.socket.sendall(self.protocol.send(events.Request(address.netloc, path)))
        self.protocol.receive_data(self.socket.recv(65536))
        self.socket.setblocking(False)
        self.is_open = True

    def messages(self):
        with suppress(BlockingIOError):
            while self.is_open:
                data = self.socket.recv(65536)
                self.is_open = bool(data)
                self.protocol.receive_data(data or None)
        return [json.loads(e.data) for e in self.protocol.events() if isinstance(e, events.Message)]


class Listener(Patient):
    """Correct: it takes what the stream says, and reads every live order all the same."""

    stream = None

    def start(self, env):
        super().start(env)
        self.url = env.ws_url
        self.listen()

    def poll(self):
        self.listen()
        super().poll()

    def listen(self):
        for message in self.stream.messages() if self.stream else ():
            row = message.get("order", message)
            for order in self.orders():
                if order["client_id"] == row["client_order_id"] and order["state"] in LIVE:
                    with self.saving():
                        self.book(order, self.client.report(Reply(200, row)))
        if not (self.stream and self.stream.is_open):
            self.stream = None
            with suppress(OSError):
                self.stream = Stream(self.url)


class TrustsItsStream(Listener):
    """Reads only orders that it has not heard of, so a lost event is lost for good."""

    def poll(self):
        self.listen()
        for order in self.doubts():
            self.refresh(order)


class OpensMissingStream(Listener):
    def start(self, env):
        super().start(env)
        Stream(env.ws_url, "/news")
