"""One search hunts many mutants at once.

A mutant that outlives the first runs changes nothing in nearly all of the others. So a pack of them
is switched on together, and the search goes on as it would on a sound gateway. When a run fails,
the mutants that cause that are switched off, and the search takes that turn again. A whole pack
then costs about as much as its hardest member.

This only finds a lead: the run that is to kill a mutant. `trial.py` plays it on that mutant alone.
"""

import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from orderproof.models import CannotJudge, Subject
from orderproof.models.engines.failures import Failure, failures_of
from orderproof.models.engines.running import play
from orderproof.models.search import traces
from orderproof.models.search.searching import Search, first_failure
from orderproof.models.search.shrinking import shrunk
from orderproof.models.spelling import spell_config
from orderproof.models.venues import VENUES
from orderproof.mutants.mutant import Mutant
from orderproof.mutants.patching import can_share_a_process, switch_on
from orderproof.mutants.trial import Budget, Lead


@dataclass
class Catch:
    leads: dict[str, Lead] = field(default_factory=dict)
    put_off: list[str] = field(default_factory=list)  # they fail only beside others of the pack


def packs_of(mutants: Sequence[Mutant], count: int) -> list[list[Mutant]]:
    """Any that fits into none is left out."""
    packs: list[list[Mutant]] = [[] for _ in range(count)]
    for mutant in mutants:
        for pack in sorted(packs, key=len):
            if can_share_a_process([*pack, mutant]):
                pack.append(mutant)
                break
    return [pack for pack in packs if pack]


def hunt(pack: Sequence[Mutant], budget: Budget) -> Catch:
    left, catch, since = list(pack), Catch(), time.process_time()

    def mend(subject: Subject, failure: Failure, runs: int) -> bool:
        nonlocal since

        def fails(some: list[Mutant]) -> bool:
            switch_on(some)
            return bool(play(subject, failure.run).breaches)

        count = bisect_left(range(len(left)), True, key=lambda count: fails(left[:count]))
        if not count:
            _refuse_to_go_on(subject, failure)
        cause = left.pop(count - 1)
        if fails([cause]):
            began, since = since, time.process_time()
            catch.leads[cause.id] = Lead(traces.encode(subject, failure), runs, since - began)
        else:
            catch.put_off.append(cause.id)
        switch_on(left)
        return bool(left)

    try:
        switch_on(left)
        subjects = [Subject(venue=each) for each in VENUES]
        first_failure(subjects, Search("plan", budget.seed, budget.runs), budget.seconds, mend)
    finally:
        switch_on([])
    return catch


def _refuse_to_go_on(subject: Subject, found: Failure) -> NoReturn:
    switch_on([])
    failure, _ = shrunk(subject, next(failures_of(play(subject, found.run), real=False)))
    raise CannotJudge(
        f"with no mutant, the gateway breaks {failure.invariant} on {subject.venue}: "
        f"{failure.message}\n\n  {spell_config(failure.run.config)}\n{failure.story}"
    )
