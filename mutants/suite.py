"""Tries many mutants: in packs to find a lead for each, and then each alone."""

from collections.abc import Iterator, Sequence

from orderproof.models.search.workers import Workers
from orderproof.mutants.mutant import Mutant
from orderproof.mutants.pack import leads_for
from orderproof.mutants.trial import Budget, Illustrator, Verdict, try_mutant

_SMALLEST_PACK = 3


def try_all(
    mutants: Sequence[Mutant],
    budget: Budget,
    jobs: int,
    illustrate: Illustrator | None = None,
    *,
    alone: bool = False,
) -> Iterator[Verdict]:
    """One verdict for each, as they come."""
    in_packs = not alone and budget.engine == "plan" and len(mutants) >= _SMALLEST_PACK
    leads = leads_for(mutants, budget, jobs) if in_packs else {}

    def trial(mutant: Mutant) -> Verdict:
        return try_mutant(mutant, budget, illustrate, leads.get(mutant.id))

    # One mutant can hide another, so any that has no lead gets a whole search of its own.
    with Workers(trial, min(jobs, len(mutants) or 1)) as workers:
        yield from workers.run_all(sorted(mutants, key=lambda each: each.id in leads))
