"""The invariants. Each reads the history and the exchange's truth, never the subject's insides."""

from orderproof.models.invariants import (
    admission,
    alerts,
    beliefs,
    bots,
    candor,
    diligence,
    operations,
    orders,
    recovery,
    replacing,
    resolutions,
    sending,
    thrift,
    trades,
    usage,
)
from orderproof.models.invariants.meanings import MEANINGS, MEANINGS_BY_SUBJECT
from orderproof.models.invariants.registry import BUILT_IN, Invariant, invariant

__all__ = [
    "BUILT_IN",
    "MEANINGS",
    "MEANINGS_BY_SUBJECT",
    "Invariant",
    "admission",
    "alerts",
    "beliefs",
    "bots",
    "candor",
    "diligence",
    "invariant",
    "operations",
    "orders",
    "recovery",
    "replacing",
    "resolutions",
    "sending",
    "thrift",
    "trades",
    "usage",
]
