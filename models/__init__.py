"""The harness: a world of steps and faults, the invariants that judge it, and ways to search it."""

from orderproof.models.belief import Belief
from orderproof.models.bots.adapter import Adapter, Env, Request
from orderproof.models.config import Config
from orderproof.models.errors import CannotJudge, Violation
from orderproof.models.invariants import invariant
from orderproof.models.loading import load_subject
from orderproof.models.subject import Subject
from orderproof.models.suites import suite
from orderproof.models.world import World

__all__ = [
    "Adapter",
    "Belief",
    "CannotJudge",
    "Config",
    "Env",
    "Request",
    "Subject",
    "Violation",
    "World",
    "invariant",
    "load_subject",
    "suite",
]
