"""Tries many mutants: each alone for a few runs, and those that outlive them in packs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from orderproof.models.search.workers import Workers
from orderproof.mutants.mutant import Mutant
from orderproof.mutants.pack import hunt, packs_of
from orderproof.mutants.trial import Budget, Illustrator, Lead, Verdict, try_mutant

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")

_FIRST_RUNS = 20  # on each venue
_PACKS = 2  # whatever the cores, so that one seed gives one result


def try_all(
    mutants: Sequence[Mutant],
    budget: Budget,
    jobs: int,
    illustrate: Illustrator | None = None,
    *,
    alone: bool = False,
) -> Iterator[Verdict]:
    """One verdict for each, as they come."""

    def one_by_one(
        some: Sequence[Mutant], budget: Budget, leads: dict[str, Lead]
    ) -> Iterator[Verdict]:
        return _each(lambda e: try_mutant(e, budget, illustrate, leads.get(e.id)), some, jobs)

    left, leads = {each.id: each for each in mutants}, dict[str, Lead]()
    if not alone and budget.engine == "plan" and len(mutants) > _PACKS:
        for verdict in one_by_one(mutants, replace(budget, runs=_FIRST_RUNS), {}):
            if verdict.status != "survived":
                del left[verdict.id]
                yield verdict
        waiting = list(left.values())
        while packs := packs_of(waiting, _PACKS):
            tried = {each.id for pack in packs for each in pack}
            for catch in _each(partial(hunt, budget=budget), packs, jobs):
                leads |= catch.leads
                tried -= set(catch.put_off)
            waiting = [each for each in waiting if each.id not in tried]
    # One mutant can hide another, so any that has no lead gets a whole search of its own.
    yield from one_by_one(sorted(left.values(), key=lambda e: e.id in leads), budget, leads)


def _each(work: Callable[[_Job], _Done], some: Sequence[_Job], jobs: int) -> Iterator[_Done]:
    with Workers(work, min(jobs, len(some) or 1)) as workers:
        yield from workers.run_all(list(some))
