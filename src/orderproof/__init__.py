"""Finds the failures that make trading code place an order twice, lose a fill or trade blind.

`orderproof.gateway` is the library to trade with and `orderproof.models` the harness. This module
imports neither, so that trading loads no test machinery.
"""
