"""A mock exchange: the truth about orders, the dialects that word it, and a loopback server."""

from orderproof.mockex.calls import KEY, SECRET, Credentials, Request, Response
from orderproof.mockex.dialects import DIALECTS, Dialect
from orderproof.mockex.dialects.base import HintForm, http_date, retry_after
from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.instruments import Instrument, Range
from orderproof.mockex.market.operations import Answer, Operation, Verdict
from orderproof.mockex.market.orders import EXACT, Kind, Order, Report, Terms, TimeInForce, Trade
from orderproof.mockex.server import (
    HOST,
    MAX_BODY_BYTES,
    ExchangeServer,
    RealClock,
    handler_for,
    url_of,
)

__all__ = [
    "DIALECTS",
    "EXACT",
    "HOST",
    "KEY",
    "MAX_BODY_BYTES",
    "SECRET",
    "Answer",
    "Credentials",
    "Dialect",
    "Exchange",
    "ExchangeServer",
    "HintForm",
    "Instrument",
    "Kind",
    "Operation",
    "Order",
    "Range",
    "RealClock",
    "Report",
    "Request",
    "Response",
    "Terms",
    "TimeInForce",
    "Trade",
    "Verdict",
    "handler_for",
    "http_date",
    "retry_after",
    "url_of",
]
