"""The exchange over HTTP, on loopback only."""

from orderproof.mockex.server.exchange_server import ExchangeServer
from orderproof.mockex.server.http import HOST, MAX_BODY_BYTES, handler_for, url_of
from orderproof.mockex.server.real_clock import RealClock

__all__ = ["HOST", "MAX_BODY_BYTES", "ExchangeServer", "RealClock", "handler_for", "url_of"]
