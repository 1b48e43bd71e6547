"""One search hunts many mutants at once.

A mutant that outlives the first runs changes nothing in nearly all of the others. So a pack of them
is switched on together, and the search goes on as it would on a sound gateway. When a run fails,
the mutants that cause that are switched off, and the search takes that turn again. A whole pack
then costs about as much as its hardest member.

This only finds a lead: the run that is to kill a mutant. `trial.py` plays it on that mutant alone.
"""

import mmap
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
from orderproof.models.search.workers import Workers
from orderproof.models.spelling import spell_config
from orderproof.models.venues import VENUES
from orderproof.mutants.mutant import Mutant
from orderproof.mutants.patching import can_share_a_process, switch_on
from orderproof.mutants.trial import Budget, Lead


@dataclass
class Catch:
    leads: dict[str, Lead] = field(default_factory=dict)
    put_off: set[str] = field(default_factory=set)  # they fail only beside others of the pack


def pack_of(mutants: Sequence[Mutant]) -> list[Mutant]:
    """Any whose edit another has spoiled is left out."""
    pack: list[Mutant] = []
    for mutant in mutants:
        pack += [mutant] * can_share_a_process([*pack, mutant])
    return pack


def hunt(pack: Sequence[Mutant], budget: Budget, *, in_parallel: bool) -> Catch:
    """In parallel each venue has a process, and what one has caught is off in all."""
    groups = [[each] for each in VENUES] if in_parallel else [list(VENUES)]
    is_off, whole = mmap.mmap(-1, len(pack)), Catch()
    with Workers(_Hunter(pack, budget, is_off).search, len(groups)) as workers:
        for catch in workers.run_all(groups):
            whole.leads |= catch.leads
            whole.put_off |= catch.put_off
    return whole


class _Hunter:
    def __init__(self, pack: Sequence[Mutant], budget: Budget, is_off: mmap.mmap) -> None:
        self._pack, self._budget, self._is_off = pack, budget, is_off
        self._on: list[Mutant] = []
        self._catch, self._since = Catch(), 0.0

    def search(self, venues: list[str]) -> Catch:
        subjects, budget = [Subject(venue=each) for each in venues], self._budget
        wanted, self._since = Search("plan", budget.seed, budget.runs), time.process_time()
        try:
            first_failure(subjects, wanted, budget.seconds, self._goes_on, self._mend)
        except BaseException:
            self._is_off[:] = b"\1" * len(self._pack)
            raise
        finally:
            switch_on([])
        return self._catch

    def _goes_on(self) -> bool:
        on = [each for number, each in enumerate(self._pack) if not self._is_off[number]]
        if len(on) != len(self._on):
            switch_on(on)
            self._on = on
        return bool(on)

    def _mend(self, subject: Subject, failure: Failure, runs: int) -> bool:
        def fails(some: list[Mutant]) -> bool:
            switch_on(some)
            return bool(play(subject, failure.run).breaches)

        on = self._on
        count = bisect_left(range(len(on)), True, key=lambda count: fails(on[:count]))
        if not count:
            _refuse_to_go_on(subject, failure)
        cause = on[count - 1]
        self._is_off[self._pack.index(cause)] = True
        if fails([cause]):
            began, self._since = self._since, time.process_time()
            trace = traces.encode(subject, failure)
            self._catch.leads[cause.id] = Lead(trace, runs, self._since - began)
        else:
            self._catch.put_off.add(cause.id)
        return self._goes_on()


def _refuse_to_go_on(subject: Subject, found: Failure) -> NoReturn:
    switch_on([])
    failure, _ = shrunk(subject, next(failures_of(play(subject, found.run), real=False)))
    raise CannotJudge(
        f"with no mutant, the gateway breaks {failure.invariant} on {subject.venue}: "
        f"{failure.message}\n\n  {spell_config(failure.run.config)}\n{failure.story}"
    )
