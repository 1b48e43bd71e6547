"""alpaca-py sends a placement again after a 504, so one call can make two orders."""

from alpaca.trading.client import TradingClient
from alpaca.trading.requests import LimitOrderRequest

from orderproof.models import Adapter


class Bot(Adapter):
    venue = "alpaca"

    def start(self, env):
        self.client = TradingClient(env.key, env.secret, url_override=env.url)

    def submit(self, request):
        order = {"symbol": request.symbol, "side": request.side, "qty": request.quantity}
        self.client.submit_order(
            LimitOrderRequest(**order, limit_price=request.price, time_in_force="day")
        )
