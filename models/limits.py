"""The limits as a run asks for them. Invariants read these, and never the gateway's own copy."""

from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from orderproof import gateway


class AskedLimits(Struct, frozen=True):
    symbols: tuple[str, ...]
    max_quantity: Decimal
    max_notional: Decimal
    max_position: Decimal
    max_orders_per_minute: int | None
    start: int  # the position in the first symbol

    def starting_position(self, symbol: str) -> Decimal:
        return Decimal(self.start if symbol == self.symbols[0] else 0)


@lru_cache(maxsize=4096)
def for_the_gateway(asked: AskedLimits) -> gateway.Limits:
    """Call while opening it, so that a refusal of valid limits is judged as its failure."""
    return gateway.Limits(
        symbols=asked.symbols,
        max_quantity=asked.max_quantity,
        max_notional=f"{asked.max_notional:f}",
        max_position=asked.max_position,
        max_orders_per_minute=asked.max_orders_per_minute,
        starting_positions={asked.symbols[0]: asked.start} if asked.start else None,
    )
