"""A search deals its tasks turns, round after round, and each round's turns are longer.

The plan goes level by level, so any budget buys the widest cover. The swarm has turns beside it.

What a turn does depends only on its task and its length, and the lengths only on the rounds before.
So one seed gives one verdict and the same counts, whatever the machine and the number of workers.
"""

import math
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from heapq import heappop, heappush
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orderproof.models.engines import first_wave, plan
from orderproof.models.engines.failures import Failure, Result, failures_of
from orderproof.models.engines.running import play
from orderproof.models.engines.swarm import Colony
from orderproof.models.engines.task import RunByRun, Task
from orderproof.models.errors import CannotJudge
from orderproof.models.focus import FOCUSES
from orderproof.models.search import census
from orderproof.models.search.first_order import place_one_clean_order
from orderproof.models.search.workers import Workers, is_called_off
from orderproof.models.subjects.subject import Subject
from orderproof.models.venues import DEFAULT_VENUE

Engine = Literal["plan", "swarm", "hypothesis"]  # the plan comes with the swarm

SWARM_RUNS = 1200
BOT_SWARM_RUNS = 400
REAL_RUNS = 100
HYPOTHESIS_RUNS = 800
_COLONIES = len(FOCUSES) - 1  # one for each focus but the last, which they share
# Most bugs show on any venue, so one is searched ahead of the rest, and has more turns than each.
_FIRST_VENUES_LEAD_RUNS, _FIRST_VENUES_SHARE = 600, 6
_SWARM_SHARES = (0.25, 0.5, 1.0)  # of its usual turns, at each level of the plan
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
    whole_levels: int = 0  # of the plan, which `runs` does not cut short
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
    subjects: Sequence[Subject],
    wanted: Search,
    seconds: float,
    goes_on: Callable[[], bool] = lambda: True,
    mend: Callable[[Subject, Failure, int], bool] | None = None,
) -> tuple[Subject, Failure | None, int, bool]:
    """Search the subjects by turns until one fails, each as `search` would.

    Returns it, its failure, the runs made in all, and whether every search came to its end.
    `mend` is told of each failure and the runs so far. If it says so, that turn is taken again.
    """
    stop_at, wanted = time.monotonic() + seconds, replace(wanted, stops_when_broken=True)
    results = [Result() for _ in subjects]

    def take(subject: Subject, turn: _Turn) -> _Played:
        while True:
            before = pickle.dumps(turn) if mend else b""
            _, played = _play(subject, wanted, turn)
            runs = sum(each.tally.runs for each in (*results, played))
            if not (mend and played.found and mend(subject, played.failures[0], runs)):
                return turn, played
            turn = pickle.loads(before)

    searches = [
        _turns(subject, wanted, result, partial(map, partial(take, subject)), 1)
        for subject, result in zip(subjects, results, strict=True)
    ]

    def place(number: int) -> tuple[float, int]:
        runs = results[number].tally.runs
        ahead = (runs - _FIRST_VENUES_LEAD_RUNS) / _FIRST_VENUES_SHARE
        return ahead if subjects[number].venue == DEFAULT_VENUE else runs, number

    queue = [place(number) for number in range(len(subjects))]
    while queue and time.monotonic() < stop_at and goes_on():
        _, number = heappop(queue)  # the one with the fewest runs for its share
        result, is_on = results[number], next(searches[number], "over") != "over"
        if result.found:
            return subjects[number], result.failures[0], sum(e.tally.runs for e in results), False
        if is_on:
            heappush(queue, place(number))
    return subjects[0], None, sum(each.tally.runs for each in results), not queue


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
    if wanted.engine == "hypothesis" and not wanted.has_a_limit:
        left = wanted.share(REAL_RUNS if wanted.real or subject.is_bot else HYPOTHESIS_RUNS)
    tasks, first_length = _tasks(subject, wanted, jobs)
    tally, rank, level, length = result.tally, 0, 0, first_length
    parts = [task for task in tasks if isinstance(task, plan.Part)]
    tally.plan_total += len(parts)
    for part in parts:
        tally.parts_left.update(part.levels_left)
    while time.monotonic() < stop_at and not result.has_hung:  # each hang costs real seconds
        parts = [task for task in tasks if isinstance(task, plan.Part)]
        if (lowest := min((each for e in parts for each in e.levels_left), default=0)) != level:
            level, length = lowest, first_length
            for part in parts:
                part.level = level
        most = math.inf if 0 < level <= wanted.whole_levels else left
        if not (turns := _deal(tasks, level, length, most, rank, stop_at)):
            return
        owed = {turn.rank: _levels_left(turn.task) for turn in turns}
        for turn, played in run_all(turns):
            tasks[turn.rank - rank] = turn.task
            result.add(played)
            left -= played.tally.runs if isinstance(turn.task, RunByRun) else turn.runs
            done = owed[turn.rank] - _levels_left(turn.task)
            tally.parts_left.subtract(done)
            tally.plan_done += plan.LEVELS[-1] in done
            yield
            if wanted.stops_when_broken and result.found:
                return
        rank += len(tasks)
        length = max(min(2 * length, _LONGEST_TURN_RUNS), length)


def _levels_left(task: Task) -> set[int]:
    return set(task.levels_left) if isinstance(task, plan.Part) else set()


def _deal(
    tasks: list[Task], level: int, length: int, most: float, first_rank: int, stop_at: float
) -> list[_Turn]:
    """One round. The plan spends a small budget in its order, and the others share it evenly."""
    ready = [(number, task) for number, task in enumerate(tasks) if not task.is_done]
    turns: list[_Turn] = []
    for place, (number, task) in enumerate(ready):
        runs: float = min(task.weight * length, max(length, _LONGEST_TURN_RUNS))
        if level and not isinstance(task, plan.Part):
            runs *= _SWARM_SHARES[level - 1]
        runs = math.ceil(min(runs, most if level else most / (len(ready) - place)))
        if runs > 0:
            turns.append(_Turn(first_rank + number, task, runs, stop_at))
            most -= runs
    return turns


def _tasks(subject: Subject, wanted: Search, jobs: int) -> tuple[list[Task], int]:
    """In the order of their turns, and the length of their first."""
    if wanted.engine == "hypothesis":
        from orderproof.models.search import stateful  # Hypothesis is slow to import

        models = stateful.models(subject, wanted.model, wanted.real)
        seed = f"{wanted.seed}/{wanted.shard}"
        tasks: list[Task] = [stateful.Model(name, seed, wanted.database) for name in models]
        return tasks, 10 if wanted.real or subject.is_bot else 100
    parts: list[Task] = []
    if wanted.engine == "plan" and (subject.is_bot or not wanted.real):
        parts += plan.parts(subject)[wanted.shard :: wanted.shards]
    tasks = [*parts, *_colonies(subject, wanted, jobs)]
    return sorted(tasks, key=lambda task: -task.weight), _FIRST_TURN_RUNS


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
