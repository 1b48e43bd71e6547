"""FYERS v3: `routes` reads calls, `dialect` performs them, `wording` replies."""
