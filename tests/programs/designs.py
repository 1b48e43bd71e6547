"""The test programs, as a user would describe them. Nothing is declared that need not be."""

import sys
from pathlib import Path

from orderproof.models import Program

_BUY_SIGNALS = {"url": "http://127.0.0.1:5000/alert", "bodies": ['{"id": "{id}", "side": "BUY"}']}
_BOTH = [f'{{"id": "{{id}}", "time": "{{time}}", "side": "{each}"}}' for each in ("BUY", "SELL")]
_UNPROTECTED = (
    *("in_and_out", "random_sizes", "timed_buying", "dip_buying", "skipping", "watching"),
    *("slicing", "grid", "seeded_grid", "maker", "with_a_stop", "on_a_stream", "following"),
)
# By design: its file, its venue, and its settings.
DESIGNS = {
    **dict.fromkeys(_UNPROTECTED, ("trader.py", "binance", {})),
    "stateless": ("trader.py", "binance", {"keeps_no_state": True}),
    "on_signals": ("trader.py", "binance", {"signals": _BUY_SIGNALS}),
    **dict.fromkeys(
        ("in_and_out_on_signals", "on_each_signal"),
        ("trader.py", "binance", {"signals": _BUY_SIGNALS | {"bodies": _BOTH}}),
    ),
    **dict.fromkeys(("trailing", "stop_limit", "several_symbols"), ("protected.py", "binance", {})),
    **dict.fromkeys(("bracketed", "both_ways", "listening"), ("protected.py", "binance-usdm", {})),
    "overnight": ("protected.py", "alpaca", {}),
}


def program(design, *bugs, **more):
    file, venue, settings = DESIGNS[design]
    command = [sys.executable, file, design, *bugs]
    return Program(command, venue=venue, folder=Path(__file__).parent, **settings | more)
