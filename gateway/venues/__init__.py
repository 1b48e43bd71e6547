"""Venue adapters. Each turns orders into HTTP requests and replies into answers, with no I/O."""

from orderproof.gateway.venues.base import Venue
from orderproof.gateway.venues.reference import Reference

__all__ = ["Reference", "Venue"]
