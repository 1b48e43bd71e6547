"""A week of trading: buy, protect with a stop and a target, trail the stop, and go flat.

It shows how to use the gateway, and is no way to make money. With no --url it trades at the real
venue, with the keys in API_KEY and API_SECRET. Try it on the mock first:

    orderproof run --venue binance -- python examples/week_strategy.py binance 2027-12-31

It can be killed at any moment: a buy's ID names its hour, and the gateway keeps the stop.
"""

import argparse
import os
import time
from datetime import datetime
from decimal import Decimal

from orderproof.gateway import Gateway, Limits, OrderRequest
from orderproof.gateway.venues import Alpaca, Binance, BinanceUsdm

VENUES = {  # the adapter, its URL, the symbol, and how much of it to buy
    "alpaca": (Alpaca, "https://paper-api.alpaca.markets", "AAPL", Decimal(10)),
    "binance": (Binance, "https://api.binance.com", "BTCUSDT", Decimal("0.01")),
    "binance-usdm": (BinanceUsdm, "https://fapi.binance.com", "BTCUSDT", Decimal("0.01")),
}
STOP, TARGET, MOST_TO_PAY = Decimal("0.98"), Decimal("1.03"), Decimal("1.002")  # times the price
TRAIL_STEP = Decimal("1.005")  # the stop is moved only when it can rise by this much


def look(gateway: Gateway, symbol: str, size: Decimal, now: float) -> None:
    price, status, name = gateway.price(symbol), gateway.status(), f"buy-{int(now // 3600)}"
    if price is None:
        return
    if gateway.position(symbol) > size / 10:  # less may be too little for an order
        old = status.protections.get(symbol)
        if old is None or old.stop * TRAIL_STEP < price * STOP < old.target:
            gateway.protect(symbol, stop=price * STOP, target=old.target if old else price * TARGET)
    elif status.open and not status.working and not gateway.order(name):
        gateway.protect(symbol, stop=price * STOP, target=price * TARGET)  # before there is a fill
        terms = {"side": "buy", "limit_price": price * MOST_TO_PAY, "time_in_force": "ioc"}
        gateway.submit(OrderRequest(request_id=name, symbol=symbol, quantity=size, **terms))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("venue", choices=VENUES)
    parser.add_argument("until", type=datetime.fromisoformat, help="when to go flat, and end")
    parser.add_argument("--url", help="in place of the venue's own, such as a mock's")
    options = parser.parse_args()
    adapter, real_url, symbol, size = VENUES[options.venue]
    keys = os.environ.get("API_KEY", "no-key"), os.environ.get("API_SECRET", "no-secret")
    venue = adapter(options.url or real_url, *keys, allow_remote=not options.url)
    sizes = {"max_quantity": size, "max_position": size * Decimal("1.1"), "max_notional": 5000}
    limits = Limits(symbols={symbol}, max_daily_loss=100, price_collar="0.02", **sizes)
    with Gateway.open(f"week-{options.venue}", venue=venue, limits=limits) as gateway:
        gateway.start(interval_seconds=5)
        while (left := options.until.timestamp() - time.time()) > 0:
            look(gateway, symbol, size, time.time())
            time.sleep(min(left, 60))
        gateway.flatten()
        while gateway.status().flattening:
            time.sleep(1)
        print(f"profit {gateway.profit(symbol).realized:.2f}")


if __name__ == "__main__":
    main()
