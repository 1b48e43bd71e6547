"""One search hunts many mutants at once.

A mutant changes nothing in nearly all runs. So a pack of them is switched on together, and the
search goes on as it would on a sound gateway. When a run fails, the mutants that cause that are
switched off, and the search takes that turn again. A whole pack then costs about as much as its
hardest member. Of two that edit the same line, the second joins once the first is off.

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
class _Catch:
    leads: dict[str, Lead] = field(default_factory=dict)
    put_off: set[str] = field(default_factory=set)  # they fail only beside others of the pack


def leads_for(mutants: Sequence[Mutant], budget: Budget, jobs: int) -> dict[str, Lead]:
    leads: dict[str, Lead] = {}
    while first := _joined([], mutants):
        catch = _hunt(mutants, budget, jobs)
        leads |= catch.leads
        # One that joined late, or was put off, has missed runs.
        done = leads.keys() | ({each.id for each in first} - catch.put_off)
        mutants = [each for each in mutants if each.id not in done]
    return leads


def _joined(on: Sequence[Mutant], waiting: Sequence[Mutant]) -> list[Mutant]:
    """Any whose edit another has spoiled is left out."""
    pack = list(on)
    for mutant in waiting:
        pack += [mutant] * can_share_a_process([*pack, mutant])
    return pack


def _hunt(pack: Sequence[Mutant], budget: Budget, jobs: int) -> _Catch:
    """What one process has caught is off in all. Most bugs show on the first venue."""
    first, *others = VENUES
    count = min(max(jobs - 1, 2), len(others))
    groups = [[first], *(others[at::count] for at in range(count))] if jobs > 1 else [list(VENUES)]
    is_off, whole = mmap.mmap(-1, len(pack)), _Catch()
    with Workers(_Hunter(pack, budget, is_off).search, len(groups)) as workers:
        for catch in workers.run_all(groups):
            whole.leads |= catch.leads
            whole.put_off |= catch.put_off
    return whole


class _Hunter:
    def __init__(self, pack: Sequence[Mutant], budget: Budget, is_off: mmap.mmap) -> None:
        self._pack, self._budget, self._is_off = pack, budget, is_off
        self._on: list[Mutant] = []
        self._left = 0
        self._catch, self._since = _Catch(), 0.0

    def search(self, venues: list[str]) -> _Catch:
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
        left = [each for number, each in enumerate(self._pack) if not self._is_off[number]]
        if len(left) != self._left:
            self._left, were_on = len(left), set(self._on)
            kept = [each for each in left if each in were_on]
            self._on = _joined(kept, [each for each in left if each not in were_on])
            switch_on(self._on)
        return bool(self._on)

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
