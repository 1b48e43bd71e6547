"""The invariants. Each reads the history and the exchange's truth, never the subject's insides."""

from orderproof.models.invariants import (
    admission,
    beliefs,
    bots,
    candor,
    diligence,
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
    "orders",
    "recovery",
    "replacing",
    "sending",
    "trades",
    "usage",
]
