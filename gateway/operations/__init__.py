"""Keeps a gateway running with nobody watching, and carries out an operator's commands."""
