"""A mock exchange: prices, the truth about orders, the dialects that word both, and a server."""

from orderproof.mockex.calls import KEY, SECRET, Credentials, Request, Response
from orderproof.mockex.dialects import DIALECTS, Dialect
from orderproof.mockex.dialects.base import HintForm, http_date, retry_after
from orderproof.mockex.market.accounts import Transfer
from orderproof.mockex.market.exchange import Exchange
from orderproof.mockex.market.futures import FuturesExchange
from orderproof.mockex.market.instruments import Instrument, Range
from orderproof.mockex.market.operations import Answer, Operation, Verdict
from orderproof.mockex.market.orders import EXACT, Kind, Order, Report, Terms, TimeInForce, Trade
from orderproof.mockex.prices.candle_file import BadCandles, read_candles
from orderproof.mockex.prices.choosing import BadMarket, market_named
from orderproof.mockex.prices.feeds import Market
from orderproof.mockex.prices.paths import PATHS
from orderproof.mockex.server import HOST, ExchangeServer, RealClock
from orderproof.mockex.streams import STREAM_FAULTS, Inbox, StreamFault

__all__ = [
    "DIALECTS",
    "EXACT",
    "HOST",
    "KEY",
    "PATHS",
    "SECRET",
    "STREAM_FAULTS",
    "Answer",
    "BadCandles",
    "BadMarket",
    "Credentials",
    "Dialect",
    "Exchange",
    "ExchangeServer",
    "FuturesExchange",
    "HintForm",
    "Inbox",
    "Instrument",
    "Kind",
    "Market",
    "Operation",
    "Order",
    "Range",
    "RealClock",
    "Report",
    "Request",
    "Response",
    "StreamFault",
    "Terms",
    "TimeInForce",
    "Trade",
    "Transfer",
    "Verdict",
    "http_date",
    "market_named",
    "read_candles",
    "retry_after",
]
