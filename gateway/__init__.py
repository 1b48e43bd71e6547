"""An order gateway: one outcome per request, through timeouts, rate limits and crashes."""

from orderproof.gateway.awaitable import AsyncGateway
from orderproof.gateway.gateway import Gateway
from orderproof.gateway.operations.operator import Operator
from orderproof.gateway.operations.status import Protection, Status
from orderproof.gateway.orders.reconciliation import Reconciliation
from orderproof.gateway.ports import Ports
from orderproof.gateway.store.callbacks import Alert
from orderproof.gateway.values.errors import (
    CannotResolve,
    ConfigurationError,
    FolderInUse,
    GatewayClosed,
    GatewayError,
    InvalidRequest,
    JournalError,
    NotOffered,
    RequestConflict,
    UnknownRequest,
)
from orderproof.gateway.values.instruments import Instrument
from orderproof.gateway.values.limits import Limits
from orderproof.gateway.values.order import Order, Orphan, Trade
from orderproof.gateway.values.policy import Policy
from orderproof.gateway.values.profit import Profit
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.states import State

__all__ = [
    "Alert",
    "AsyncGateway",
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
    "NotOffered",
    "Operator",
    "Order",
    "OrderRequest",
    "Orphan",
    "Policy",
    "Ports",
    "Profit",
    "Protection",
    "Reconciliation",
    "RequestConflict",
    "State",
    "Status",
    "Trade",
    "UnknownRequest",
]
