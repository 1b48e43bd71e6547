"""How each venue words calls and answers."""

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.reference import Reference

DIALECTS: dict[str, Dialect] = {"reference": Reference()}

__all__ = ["DIALECTS", "Dialect"]
