"""The kinds of code that can be tested, each with its Driver."""
