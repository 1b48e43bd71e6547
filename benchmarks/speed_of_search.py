"""The rows of speed.py that are about searching."""

import gc
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from yardstick import Row, peak_megabytes, step_seconds

from orderproof.cli import GC_THRESHOLDS
from orderproof.models import Subject
from orderproof.models.engines.swarm import Colony
from orderproof.models.search.searching import Search, search
from orderproof.models.search.workers import Workers, usable_cores
from orderproof.models.tally import Tally
from orderproof.mutants import CATALOG, Budget, Verdict, try_mutant

USUAL_STEPS = 12  # the mean length of a swarm run
SUITE = "from orderproof.models import suite\n\nTestIt = suite()\n"


def _timed(wanted: Search, clock: Callable[[], float] = time.process_time) -> tuple[Tally, float]:
    search(Subject(), Search(wanted.engine, 0, 8, real=wanted.real))  # imports and caches
    began = clock()
    result = search(Subject(), wanted)
    assert not result.found
    return result.tally, clock() - began


def steps() -> Iterator[Row]:
    before = step_seconds()
    swarm, swarm_seconds = _timed(Search("swarm", 1, 2400))
    models, models_seconds = _timed(Search("hypothesis", 1, 800))
    # By the wall clock, since its gateway is another process, and waits for the disk.
    real, real_seconds = _timed(Search("hypothesis", 1, 100, real=True), time.perf_counter)
    h = (before + step_seconds()) / 2
    call, step = swarm_seconds / swarm.exchange_calls, models_seconds / models.steps
    rates = swarm.runs / swarm_seconds, real.runs / real_seconds
    yield Row("Swarm, per exchange call", call / h, "H", at_most=0.7, detail=_us(call, h))
    yield Row(
        "Swarm runs, against Hypothesis over HTTP and disk",
        rates[0] / rates[1],
        at_least=25,
        detail=f"{rates[0]:.0f} and {rates[1]:.1f} a second",
    )
    yield Row("A step of the Hypothesis models", step / h, "H", at_most=4, detail=_us(step, h))


def _us(seconds: float, h: float) -> str:
    return f"{seconds * 1e6:,.0f} us; H = {h * 1e6:.0f} us"


def _hunt(budget: Budget) -> list[Verdict]:
    the_65 = [mutant for name, mutant in CATALOG.items() if name.startswith("M")]
    with Workers(partial(try_mutant, budget=budget), usable_cores()) as pool:
        return list(pool.run_all(the_65))


def mutants() -> Iterator[Row]:
    import hypothesis.stateful  # noqa: F401 - once here, not in each child

    h = step_seconds()
    planned = _hunt(Budget("plan", 1, 60_000, 1200))
    models = _hunt(Budget("hypothesis", 1, 60_000, 60))
    means = [geometric_mean(each.search_seconds for each in found) for found in (models, planned)]
    killed = [sum(each.status == "killed" for each in found) for found in (models, planned)]
    yield Row(
        "CPU to kill a mutant, Hypothesis over plan and swarm",
        means[0] / means[1],
        detail=f"{means[0]:.2f} s and {means[1]:.2f} s; {killed[0]} and {killed[1]} killed",
    )
    for name, found in (("plan and swarm", planned), ("Hypothesis", models)):
        lengths = [each.steps for each in found if each.steps is not None]
        seconds = sum(each.search_seconds + each.shrink_seconds for each in found)
        left = [each.id for each in found if each.status != "killed"]
        shrunk = f"shrunk to {median(lengths)} steps, {max(lengths)} at most"
        print(f"  {name}: {seconds:.0f} s of CPU, {seconds / h:,.0f} H; {shrunk}; left {left}")
    shrinking = median(each.shrink_seconds for each in planned)
    yield Row("Shrinking, median of the 65", shrinking / h, "H", 1500, detail=_us(shrinking, h))


def _wall_seconds(*arguments: str) -> float:
    """Of `python -m ...`, in a folder with one suite."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(SUITE)
        began, command = time.perf_counter(), [sys.executable, "-m", *arguments]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - began


def _peak_of_a_search(runs: int) -> float:
    gc.set_threshold(*GC_THRESHOLDS)
    assert not search(Subject(), Search("swarm", 1, runs)).found
    return peak_megabytes()


def workers() -> Iterator[Row]:
    for name, command in {
        "--jobs": ("orderproof", "fuzz", "--seed=1", "--runs=6000", "--jobs"),
        "-n": ("pytest", "--fuzz-seed=1", "--fuzz-runs=9000", "-n"),
    }.items():
        one, two = (_wall_seconds(*command, count) for count in "12")
        detail = f"{one:.1f} s and {two:.1f} s, start-up included"
        yield Row(f"Two workers against one, {name}", one / two, at_least=1.8, detail=detail)


def length() -> Iterator[Row]:
    costs = []
    for steps_in_a_run in (USUAL_STEPS, 10 * USUAL_STEPS):
        began, tally = time.process_time(), Tally()
        for number in range(19_200 // steps_in_a_run):
            Colony(1, number, real=False, length=steps_in_a_run).play_next(Subject(), tally)
        costs.append((time.process_time() - began) / tally.steps * 1e6)
    detail = f"{costs[1]:.0f} us at {10 * USUAL_STEPS} steps, {costs[0]:.0f} us at {USUAL_STEPS}"
    yield Row("A step, in runs ten times as long", costs[1] / costs[0], at_most=1.5, detail=detail)
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        short, long = (pool.apply(_peak_of_a_search, (runs,)) for runs in (600, 6000))
    detail = f"{long:.0f} MB and {short:.0f} MB"
    yield Row("Memory, in a search ten times as long", long / short, at_most=1.5, detail=detail)
