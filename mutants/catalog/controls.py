"""What must survive the search that kills the mutants."""

from orderproof.mutants.mutant import Edit, Mutant

CONTROLS = (
    Mutant("unmutated", "control", "The gateway as it is"),
    Mutant(
        "harmless",
        "control",
        "Other backoff and lookup delays, which no rule forbids",
        Edit(
            "FIRST_BACKOFF_SECONDS", "FIRST_BACKOFF_SECONDS = 0.5", "FIRST_BACKOFF_SECONDS = 0.75"
        ),
        Edit("LOOKUP_DELAYS_SECONDS", "(0, 1, 2, 4, 8)", "(0, 1, 3, 4, 7)"),
    ),
)
