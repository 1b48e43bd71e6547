"""An order gateway: one outcome per request, through timeouts, rate limits and crashes."""

from orderproof.gateway.errors import (
    ConfigurationError,
    FolderInUse,
    GatewayClosed,
    GatewayError,
    InvalidRequest,
    JournalError,
    RequestConflict,
    UnknownRequest,
)
from orderproof.gateway.gateway import Gateway
from orderproof.gateway.instruments import Instrument
from orderproof.gateway.limits import Limits
from orderproof.gateway.log import Alert
from orderproof.gateway.order import Order, Trade
from orderproof.gateway.policy import Policy
from orderproof.gateway.ports import Ports
from orderproof.gateway.reconciliation import Reconciliation
from orderproof.gateway.request import OrderRequest
from orderproof.gateway.states import State

__all__ = [
    "Alert",
    "ConfigurationError",
    "FolderInUse",
    "Gateway",
    "GatewayClosed",
    "GatewayError",
    "Instrument",
    "InvalidRequest",
    "JournalError",
    "Limits",
    "Order",
    "OrderRequest",
    "Policy",
    "Ports",
    "Reconciliation",
    "RequestConflict",
    "State",
    "Trade",
    "UnknownRequest",
]
