"""Admits, sends, cancels, replaces, reads and reconciles orders."""
