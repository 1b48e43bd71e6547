"""A search is a numbered series of batches, so its verdict does not depend on who runs which."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.models import census
from orderproof.models.bots.first_order import place_one_clean_order
from orderproof.models.domains import FOCUSES, REAL
from orderproof.models.engines import swarm
from orderproof.models.failures import Failure, failures_of
from orderproof.models.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.workers import run_all

Engine = Literal["swarm", "hypothesis"]

_RUNS_PER_BATCH = {"swarm": 48, "hypothesis": 100}
_REAL_RUNS_PER_BATCH = 5


class Plan(Struct, frozen=True):
    """Search for `runs`, or else for `seconds`."""

    engine: Engine
    seed: int
    runs: int | None = None
    seconds: float = 0.0
    real: bool = False
    seconds_if_broken: float | None = None  # stop this early once there is something to show
    model: str | None = None  # one Hypothesis model, in place of each in turn
    shard: int = 0
    shards: int = 1
    database: str | None = None  # the folder in which Hypothesis keeps failing examples


class Batch(Struct, frozen=True):
    number: int
    first_run: int
    runs: int
    stop_at: float | None  # on the monotonic clock, which processes share


@dataclass
class Result:
    tally: Tally = field(default_factory=Tally)
    # For each invariant its first failure, with the rank that makes it the first.
    found: dict[str, tuple[int, Failure]] = field(default_factory=dict)

    @property
    def failures(self) -> list[Failure]:
        # Ties are broken by name, since batches come back in any order.
        ranked = sorted(
            (rank, len(failure.run.steps), name) for name, (rank, failure) in self.found.items()
        )
        return [self.found[name][1] for *_, name in ranked]

    def note(self, rank: int, failure: Failure) -> None:
        if failure.invariant not in self.found or rank < self.found[failure.invariant][0]:
            self.found[failure.invariant] = rank, failure

    def add(self, other: "Result") -> None:
        self.tally.add(other.tally)
        for rank, failure in other.found.values():
            self.note(rank, failure)


def search(
    subject: Subject, plan: Plan, jobs: int = 1, progress: Callable[[Result], None] | None = None
) -> Result:
    """Carries on after a violation. The failures are as found, not yet shrunk."""
    result = Result()
    census.note_what_is_possible(subject, result.tally)
    if subject.is_bot:
        place_one_clean_order(subject)
        plan = replace(plan, real=True)
    enough_at = time.monotonic() + (plan.seconds_if_broken or math.inf)
    wanted = takewhile(lambda _: not result.found or time.monotonic() < enough_at, batches(plan))
    for part in run_all(partial(run_batch, subject, plan), wanted, jobs):
        result.add(part)
        if progress is not None:
            progress(result)
    return result


def first_failure(
    subjects: Sequence[Subject], plan: Plan, seconds: float
) -> tuple[Subject, Failure | None, int]:
    """Search the subjects by turns until one fails. Returns it, its failure, and the runs made."""
    stop_at, runs = time.monotonic() + seconds, 0
    for batch in batches(plan):
        subject = subjects[batch.number % len(subjects)]
        result = run_batch(subject, plan, batch, stop_at_first=True)
        runs += result.tally.runs if result.found else batch.runs
        if result.found:
            return subject, result.failures[0], runs
        if time.monotonic() > stop_at:
            break
    return subjects[0], None, runs


def batches(plan: Plan) -> Iterator[Batch]:
    size = _REAL_RUNS_PER_BATCH if plan.real else _RUNS_PER_BATCH[plan.engine]
    if plan.runs is not None and plan.engine == "hypothesis" and not plan.model:
        size = min(size, -(-plan.runs // len(FOCUSES)))  # a small budget still meets every model
    stop_at = None if plan.runs is not None else time.monotonic() + plan.seconds
    for number in count(plan.shard, plan.shards):
        first_run = number * size
        runs = size if plan.runs is None else min(size, plan.runs - first_run)
        if runs <= 0:
            return
        yield Batch(number, first_run, runs, stop_at)
        if stop_at is not None and time.monotonic() >= stop_at:
            return


def run_batch(subject: Subject, plan: Plan, batch: Batch, *, stop_at_first: bool = False) -> Result:
    result = Result()
    if plan.engine == "hypothesis":
        from orderproof.models.engines.stateful import run_model  # Hypothesis is slow to import

        model = REAL.name if plan.real else plan.model or FOCUSES[batch.number % len(FOCUSES)].name
        seed = f"{plan.seed}/{model}/{batch.number}"
        if world := run_model(subject, model, seed, batch.runs, result.tally, plan.database):
            for failure in failures_of(world, real=plan.real):
                result.note(batch.first_run, failure)
        return result
    for number in range(batch.first_run, batch.first_run + batch.runs):
        world = swarm.play_drawn_run(subject, plan.seed, number, real=plan.real, tally=result.tally)
        if world.breaches.keys() - result.found.keys():
            for failure in failures_of(world, real=plan.real):
                result.note(number, failure)
            if stop_at_first:
                break
        # A hang costs real seconds each time, so one a batch is enough.
        if world.hangs or (batch.stop_at is not None and time.monotonic() >= batch.stop_at):
            break
    return result
