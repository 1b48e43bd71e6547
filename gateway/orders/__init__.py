"""Admits, sends, cancels, replaces and reconciles orders."""
