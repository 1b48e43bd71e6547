"""A mock exchange: the truth about orders, the dialects that word it, and a loopback server."""

from orderproof.mockex.calls import KEY, SECRET, Answer, Operation, Request, Response
from orderproof.mockex.dialects import DIALECTS, Dialect
from orderproof.mockex.exchange import Exchange
from orderproof.mockex.orders import Order, Report, Terms, Trade

__all__ = [
    "DIALECTS",
    "KEY",
    "SECRET",
    "Answer",
    "Dialect",
    "Exchange",
    "Operation",
    "Order",
    "Report",
    "Request",
    "Response",
    "Terms",
    "Trade",
]
