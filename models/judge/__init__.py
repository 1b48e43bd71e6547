"""Judges a program's run. Each check is a plain function of histories, and starts nothing."""
