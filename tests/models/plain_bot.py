"""The least bot, on the standard library alone. Those on real SDKs are in tests/sdks."""

import json
import urllib.error
import urllib.request

from orderproof.models import Adapter, history


class Plain(Adapter):
    def start(self, env):
        self.env = env

    def call(self, path, body=None, method=None):
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(self.env.url + path, data, method=method)
        with urllib.request.urlopen(request, timeout=10) as reply:
            return json.load(reply)

    def place(self, request, **more):
        order = {"symbol": request.symbol, "side": request.side, "price": str(request.price)}
        return self.call("/orders", order | {"quantity": str(request.quantity)} | more)

    def submit(self, request):
        self.place(request)


def errors(world):
    returned = (event for event in world.history if isinstance(event, history.Returned))
    return [str(event.action.error) for event in returned if event.action.error]
