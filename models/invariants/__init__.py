"""The invariants. Each reads the history and the exchange's truth, never the subject's insides."""

from orderproof.models.invariants import (
    admission,
    beliefs,
    bots,
    candor,
    diligence,
    operations,
    orders,
    recovery,
    replacing,
    sending,
    trades,
    usage,
)
from orderproof.models.invariants.registry import BUILT_IN, MEANINGS, Invariant, invariant

__all__ = [
    "BUILT_IN",
    "MEANINGS",
    "Invariant",
    "admission",
    "beliefs",
    "bots",
    "candor",
    "diligence",
    "invariant",
    "operations",
    "orders",
    "recovery",
    "replacing",
    "sending",
    "trades",
    "usage",
]
