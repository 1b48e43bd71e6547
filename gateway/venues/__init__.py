"""Venue adapters. Each turns orders into HTTP requests and replies into answers, with no I/O."""

from orderproof.gateway.venues.alpaca import Alpaca
from orderproof.gateway.venues.base import Venue
from orderproof.gateway.venues.binance import Binance
from orderproof.gateway.venues.fyers import Fyers
from orderproof.gateway.venues.reference import Reference

__all__ = ["Alpaca", "Binance", "Fyers", "Reference", "Venue"]
