"""The judge of subjects that are driven step by step: gateways and adapters.

It is a function of the history. `run.py` follows the events, `bounds.py` classes the run, and each
other module holds checks. None looks inside the subject, and none cares how many lookups it makes,
how soon, or how it words an alert. That is left to example tests.
"""

from orderproof.models.judge.steps import admission, beliefs, calls, harm, outcomes, sending
from orderproof.models.judge.steps.judge import Checks, Judge
from orderproof.models.judge.steps.registry import BUILT_IN, DURABLE, GATEWAY, RETIRED, BuiltIn

__all__ = [
    "BUILT_IN",
    "DURABLE",
    "GATEWAY",
    "RETIRED",
    "BuiltIn",
    "Checks",
    "Judge",
    "admission",
    "beliefs",
    "calls",
    "harm",
    "outcomes",
    "sending",
]
