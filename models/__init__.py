"""The harness: a world of steps and faults, the invariants that judge it, and ways to search it."""

from importlib import import_module
from typing import TYPE_CHECKING

from orderproof.models.belief import Belief
from orderproof.models.errors import CannotJudge, Violation
from orderproof.models.subjects.adapter.adapter import Adapter, Env, Request

# A bot's process needs only the names above. It is forked for each run, so it is kept small.
if TYPE_CHECKING:
    from orderproof.models.cases import Case, Moves, Trouble
    from orderproof.models.config import Config
    from orderproof.models.own_invariant import invariant
    from orderproof.models.subjects.program.program import Program
    from orderproof.models.subjects.subject import Subject, World, load_subject
    from orderproof.models.suites import check, suite
else:
    _HOMES = {
        "Config": "config",
        "invariant": "own_invariant",
        "Program": "subjects.program.program",
        **dict.fromkeys(("Case", "Moves", "Trouble"), "cases"),
        **dict.fromkeys(("Subject", "World", "load_subject"), "subjects.subject"),
        **dict.fromkeys(("check", "suite"), "suites"),
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "Adapter",
    "Belief",
    "CannotJudge",
    "Case",
    "Config",
    "Env",
    "Moves",
    "Program",
    "Request",
    "Subject",
    "Trouble",
    "Violation",
    "World",
    "check",
    "invariant",
    "load_subject",
    "suite",
]
