"""An order gateway: one outcome per request, through timeouts, rate limits and crashes."""

from orderproof.gateway.callbacks import Alert
from orderproof.gateway.errors import (
    CannotResolve,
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
from orderproof.gateway.operating import Operator
from orderproof.gateway.order import Order, Orphan, Trade
from orderproof.gateway.policy import Policy
from orderproof.gateway.ports import Ports
from orderproof.gateway.reconciliation import Reconciliation
from orderproof.gateway.request import OrderRequest
from orderproof.gateway.states import State
from orderproof.gateway.status import Status

__all__ = [
    "Alert",
    "CannotResolve",
    "ConfigurationError",
    "FolderInUse",
    "Gateway",
    "GatewayClosed",
    "GatewayError",
    "Instrument",
    "InvalidRequest",
    "JournalError",
    "Limits",
    "Operator",
    "Order",
    "OrderRequest",
    "Orphan",
    "Policy",
    "Ports",
    "Reconciliation",
    "RequestConflict",
    "State",
    "Status",
    "Trade",
    "UnknownRequest",
]
