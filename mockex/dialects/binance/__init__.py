"""Binance Spot: `routes` reads calls, `dialect` performs them, `wording` replies."""
