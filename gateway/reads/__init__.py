"""Reads the venue, and books what its answers prove."""
