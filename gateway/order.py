"""An order as the gateway records it, and a report as the venue words it."""

from decimal import Decimal

from msgspec import Struct

from orderproof.gateway.amounts import ZERO
from orderproof.gateway.request import OrderRequest
from orderproof.gateway.states import State


class Report(Struct, frozen=True):
    """`state` is OPEN for any working order; `filled` is a running total."""

    client_order_id: str
    venue_order_id: str
    symbol: str
    side: str
    quantity: Decimal
    limit_price: Decimal
    state: State
    filled: Decimal
    reason: str = ""


class Order(Struct, frozen=True, omit_defaults=True):
    """A snapshot; ask the gateway again for a newer one."""

    request_id: str
    client_order_id: str
    symbol: str
    side: str
    quantity: Decimal
    limit_price: Decimal
    state: State
    reason: str | None = None
    filled: Decimal = ZERO
    venue_order_id: str | None = None
    sends: int = 0  # committed before each placement leaves, so never below those that left
    settled_at: float = 0.0  # wall clock, of becoming NOT_PLACED after an unclear send
    may_exist: bool = True  # false once it is proved that no send acted
    acknowledged: bool = False  # the venue has shown that it holds this client order ID
    final: bool = False  # nothing is left to learn by reading
    cancel_wanted: bool = False
    late: bool = False  # turned up after it was settled as absent
    dispute: str | None = None  # "mismatch" or "missing", while the venue contradicts us

    def difference(self, other: OrderRequest | Report) -> str | None:
        """The first of the terms in which `other` differs."""
        if other.symbol != self.symbol:
            return "symbol"
        if other.side != self.side:
            return "side"
        if other.quantity != self.quantity:
            return "quantity"
        if other.limit_price != self.limit_price:
            return "limit_price"
        return None
