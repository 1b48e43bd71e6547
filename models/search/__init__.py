"""Searches: dealing out the engines' tasks, and what becomes of a failure."""
