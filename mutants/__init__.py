"""Faults planted in the real gateway's source, to show that the harness would notice them."""

from orderproof.mutants.catalog import CATALOG, CONTROLS
from orderproof.mutants.mutant import Edit, Mutant
from orderproof.mutants.trial import Budget, Verdict, try_mutant

__all__ = ["CATALOG", "CONTROLS", "Budget", "Edit", "Mutant", "Verdict", "try_mutant"]
