"""A search deals its tasks turns, round after round, and each round's turns are longer.

What a turn does depends only on its task and its length, and the lengths only on the rounds before.
So one seed gives one verdict and the same counts, whatever the machine and the number of workers.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from heapq import heappop, heappush
from itertools import product
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.models.engines import first_wave, plan
from orderproof.models.engines.failures import Failure, Result, failures_of
from orderproof.models.engines.running import play
from orderproof.models.engines.swarm import Colony
from orderproof.models.engines.task import Task
from orderproof.models.errors import CannotJudge
from orderproof.models.search import census
from orderproof.models.search.first_order import place_one_clean_order
from orderproof.models.search.workers import Workers, is_called_off
from orderproof.models.subjects.subject import Subject

Engine = Literal["plan", "swarm", "hypothesis"]  # the plan comes with the swarm

SWARM_RUNS = 1200
BOT_SWARM_RUNS = 400
REAL_RUNS = 100
HYPOTHESIS_RUNS = 800
_COLONIES = 8
_FIRST_SUBJECTS_SHARE = 6  # most bugs show on any venue, so one venue is searched ahead of the rest
_HEAD_START_STEPS = 300  # of that share, about one turn of the plan
_EVEN_STEPS = 1000  # of a share; after them chance finds less and less, so the plan gets more
_FIRST_TURN_RUNS, _LONGEST_TURN_RUNS = 1, 64


class Search(Struct, frozen=True):
    """With neither `runs` nor `seconds`: the whole plan, and a fixed number of runs by chance."""

    engine: Engine
    seed: int
    runs: int | None = None
    seconds: float | None = None
    real: bool = False
    stops_when_broken: bool = False
    model: str | None = None  # one Hypothesis model, in place of each in turn
    shard: int = 0
    shards: int = 1
    plan_alone: bool = False
    database: str | None = None  # the folder in which Hypothesis keeps failing examples

    @property
    def has_a_limit(self) -> bool:
        return self.runs is not None or self.seconds is not None

    def share(self, runs: int) -> int:
        return len(range(self.shard, runs, self.shards))


class _Turn(Struct):
    rank: int
    task: Task
    runs: int
    stop_at: float  # on the monotonic clock, which processes share


_Played = tuple[_Turn, Result]


def search(
    subject: Subject,
    wanted: Search,
    jobs: int = 1,
    progress: Callable[[Result], None] | None = None,
) -> Result:
    """Carries on after a violation. The failures are as found, not yet shrunk."""
    result = Result()
    census.note_what_is_possible(subject, result.tally)
    if subject.is_bot:
        place_one_clean_order(subject)
    try:
        if rest := _after_the_first_wave(subject, wanted, result):
            with Workers(partial(_play, subject, rest), jobs) as workers:
                for _ in _turns(subject, rest, result, workers.run_all, jobs):
                    if progress is not None:
                        progress(result)
    except (KeyboardInterrupt, CannotJudge) as error:
        if not result.found:
            raise
        result.stopped_by = error
    if result.has_hung and not result.found:
        raise CannotJudge(
            "a method never returned, so the search could not go on. `bounded-retries` is waived: "
            "take it out of `waived` to see where"
        )
    return result


def _after_the_first_wave(subject: Subject, wanted: Search, result: Result) -> Search | None:
    """Plays that wave, and returns what is left to do. The seconds begin after its first run."""
    stop_at, most_runs = math.inf, math.inf if wanted.runs is None else wanted.share(wanted.runs)
    for done, run in enumerate(first_wave.runs(subject.focuses[0])):
        if done >= most_runs or time.monotonic() >= stop_at:
            if result.found:
                return None
            raise CannotJudge(first_wave.TOO_SHORT.format(done=f"{done} of {first_wave.RUNS} runs"))
        world = play(subject, run, real=wanted.real, tally=result.tally)
        stop_at = min(stop_at, time.monotonic() + (wanted.seconds or math.inf))
        for failure in failures_of(world, real=wanted.real):
            result.note(done - first_wave.RUNS, failure)
        result.has_hung = world.hangs > 0
        if result.has_hung or (result.found and wanted.stops_when_broken):
            return None
    if wanted.runs is not None:
        return replace(wanted, runs=max(wanted.runs - first_wave.RUNS * wanted.shards, 0))
    return replace(wanted, seconds=wanted.seconds and max(stop_at - time.monotonic(), 1e-9))


def first_failure(
    subjects: Sequence[Subject], wanted: Search, seconds: float
) -> tuple[Subject, Failure | None, int, bool]:
    """Search the subjects by turns until one fails. The swarm need not wait for the plan's end.

    Returns it, its failure, the runs made in all, and whether every search came to its end.
    """
    stop_at, results = time.monotonic() + seconds, list[Result]()
    lanes: list[tuple[float, int, Subject, Iterator[None]]] = []
    engines: tuple[Engine, ...] = ("swarm", "plan") if wanted.engine == "plan" else (wanted.engine,)
    for engine, subject in product(engines, subjects):
        lane = replace(wanted, engine=engine, plan_alone=True, stops_when_broken=True)
        results.append(Result())
        run_all = partial(map, partial(_play, subject, lane))
        start = 0 if subject is subjects[0] else _HEAD_START_STEPS
        lanes.append((start, len(lanes), subject, _turns(subject, lane, results[-1], run_all, 1)))
    while lanes and time.monotonic() < stop_at:
        _, number, subject, turns = heappop(lanes)
        result, is_on = results[number], next(turns, "over") != "over"
        if result.found:
            return subject, result.failures[0], sum(each.tally.runs for each in results), False
        if is_on:  # the lane with the fewest steps goes next
            spent = result.tally.steps / (_FIRST_SUBJECTS_SHARE if subject is subjects[0] else 1)
            if not result.tally.plan_total:
                spent *= max(spent / _EVEN_STEPS, 1)
            heappush(lanes, (spent, number, subject, turns))
    return subjects[0], None, sum(each.tally.runs for each in results), not lanes


def _turns(
    subject: Subject,
    wanted: Search,
    result: Result,
    run_all: Callable[[list[_Turn]], Iterable[_Played]],
    jobs: int,
) -> Iterator[None]:
    """Adds each turn to the result, and yields after it."""
    stop_at = time.monotonic() + (wanted.seconds or math.inf)
    left = math.inf if wanted.runs is None else wanted.share(wanted.runs)
    tally, rank = result.tally, 0
    if wanted.engine == "hypothesis" and not wanted.has_a_limit:
        left = wanted.share(REAL_RUNS if wanted.real or subject.is_bot else HYPOTHESIS_RUNS)
    for tasks, length in _phases(subject, wanted, jobs):
        parts = sum(isinstance(task, plan.Part) for task in tasks)
        tally.plan_total, is_plan = tally.plan_total + parts, parts > 0
        while tasks and left > 0:
            if time.monotonic() >= stop_at:
                return
            turns, undealt = [], left
            for number, task in enumerate(tasks):
                # The plan spends a small budget in its order, and the others share it evenly.
                most = undealt if is_plan else undealt / (len(tasks) - number)
                runs = math.ceil(min(task.weight * length, max(length, _LONGEST_TURN_RUNS), most))
                turns.append(_Turn(rank + number, task, runs, stop_at))
                undealt -= runs
            for turn, part in run_all([each for each in turns if each.runs]):
                tasks[turn.rank - rank] = turn.task
                result.add(part)
                left -= part.tally.runs if is_plan else turn.runs
                tally.plan_done += turn.task.is_done and isinstance(turn.task, plan.Part)
                yield
                if wanted.stops_when_broken and result.found:
                    return
            if result.has_hung:  # each further hang would cost real seconds
                return
            rank += len(tasks)
            tasks = [task for task in tasks if not task.is_done]
            length = max(min(2 * length, _LONGEST_TURN_RUNS), length)


def _phases(subject: Subject, wanted: Search, jobs: int) -> Iterator[tuple[list[Task], int]]:
    """The tasks that are dealt turns together, and the length of their first turn."""
    if wanted.engine == "hypothesis":
        from orderproof.models.search import stateful  # Hypothesis is slow to import

        models = stateful.models(subject, wanted.model, wanted.real)
        seed = f"{wanted.seed}/{wanted.shard}"
        tasks: list[Task] = [stateful.Model(name, seed, wanted.database) for name in models]
        yield tasks, 10 if wanted.real or subject.is_bot else 100
        return
    parts: list[Task] = []
    if wanted.engine == "plan" and (subject.is_bot or not wanted.real):
        parts += plan.parts(subject)[wanted.shard :: wanted.shards]
    colonies = _colonies(subject, wanted, jobs)
    if wanted.has_a_limit:
        yield parts, _FIRST_TURN_RUNS
        yield [] if wanted.plan_alone and parts else colonies, _FIRST_TURN_RUNS
    else:  # all will run, and chance finds most bugs sooner than the plan comes to them
        yield [*parts[:1], *colonies, *parts[1:]], _FIRST_TURN_RUNS


def _colonies(subject: Subject, wanted: Search, jobs: int) -> list[Task]:
    count = max(_COLONIES, jobs if wanted.seconds else 0)
    first = wanted.shard * 1024  # so that no two shards share a colony, and each has every focus
    usual = BOT_SWARM_RUNS if subject.is_bot else REAL_RUNS if wanted.real else SWARM_RUNS
    shares = [len(range(number, wanted.share(usual), count)) for number in range(count)]
    return [
        Colony(wanted.seed, first + n, real=wanted.real, runs=None if wanted.has_a_limit else share)
        for n, share in enumerate(shares)
    ]


def _play(subject: Subject, wanted: Search, turn: _Turn) -> _Played:
    result = Result()
    if time.monotonic() >= turn.stop_at and turn.rank:
        return turn, result
    for world in turn.task.advance(subject, turn.runs, result.tally):
        if world.breaches.keys() - result.found.keys():
            for failure in failures_of(world, real=wanted.real):
                result.note(turn.rank, failure)
        result.has_hung = world.hangs > 0
        is_enough = result.has_hung or (result.found and wanted.stops_when_broken)
        if is_enough or is_called_off() or time.monotonic() >= turn.stop_at:
            break
    return turn, result
