"""With `maxRetriesOnFailure`, ccxt resends a Binance order under the same client ID.

Binance refuses that ID only while the first order is open, so a filled one is placed twice.
"""

from urllib.parse import urlsplit

import ccxt

from orderproof.models import Adapter

SPOT_ONLY = {"fetchMarkets": {"types": ["spot"]}, "fetchCurrencies": False, "fetchMargins": False}


class Bot(Adapter):
    venue = "binance"

    def start(self, env):
        options = SPOT_ONLY | {"maxRetriesOnFailure": 3}
        self.exchange = ccxt.binance({"apiKey": env.key, "secret": env.secret, "options": options})
        urls = self.exchange.urls["api"]
        urls.update(
            {
                name: env.url + urlsplit(url).path
                for name, url in urls.items()
                if isinstance(url, str)
            }
        )

    def submit(self, request):
        self.exchange.create_limit_order(
            request.symbol.replace("USDT", "/USDT"), request.side, request.quantity, request.price
        )
