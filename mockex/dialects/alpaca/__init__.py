"""Alpaca's Trading API v2: `routes` reads calls, `dialect` performs them, `wording` replies."""
