"""How each venue words calls and answers."""

from orderproof.mockex.dialects.alpaca import Alpaca
from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance import Binance
from orderproof.mockex.dialects.fyers import Fyers
from orderproof.mockex.dialects.reference import Reference

DIALECTS: dict[str, type[Dialect]] = {
    "reference": Reference,
    "alpaca": Alpaca,
    "binance": Binance,
    "fyers": Fyers,
}

__all__ = ["DIALECTS", "Dialect"]
