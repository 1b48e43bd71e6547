"""Tries many mutants: each alone for a few runs, and those that outlive them in a pack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orderproof.models.search.workers import Workers
from orderproof.mutants.mutant import Mutant
from orderproof.mutants.pack import hunt, pack_of
from orderproof.mutants.trial import Budget, Illustrator, Lead, Verdict, try_mutant

_FIRST_RUNS = 6  # on each venue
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
    left, leads = {each.id: each for each in mutants}, dict[str, Lead]()

    def one_by_one(some: Sequence[Mutant], budget: Budget) -> Iterator[Verdict]:
        def trial(mutant: Mutant) -> Verdict:
            return try_mutant(mutant, budget, illustrate, leads.get(mutant.id))

        with Workers(trial, min(jobs, len(some) or 1)) as workers:
            yield from workers.run_all(some)

    if not alone and budget.engine == "plan" and len(mutants) >= _SMALLEST_PACK:
        for verdict in one_by_one(mutants, replace(budget, runs=_FIRST_RUNS)):
            if verdict.status != "survived":
                del left[verdict.id]
                yield verdict
        waiting = list(left.values())
        while pack := pack_of(waiting):
            catch = hunt(pack, budget, in_parallel=jobs > 1)
            leads |= catch.leads
            again = catch.put_off - leads.keys()
            waiting = [each for each in waiting if each not in pack or each.id in again]
    # One mutant can hide another, so any that has no lead gets a whole search of its own.
    yield from one_by_one(sorted(left.values(), key=lambda each: each.id in leads), budget)
