"""Could this cost a trader money or the account? These bind every kind of subject alike."""

from orderproof.models.invariants.harm import beliefs, calls, cancels, orders

__all__ = ["beliefs", "calls", "cancels", "orders"]
