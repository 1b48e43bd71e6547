"""The pytest plugin: budgets, seeds and shards for `suite()`.

pytest loads this in every project that has orderproof installed, so the harness is imported only
by the tests that use it.
"""

import argparse
import math
import os
import secrets
import shlex
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, groupby, zip_longest
from typing import TYPE_CHECKING, Any

import pytest

from orderproof.pytest_summary import NO_VERDICT, TALLY, VIOLATIONS, Summary
from orderproof.shards import Shard

if TYPE_CHECKING:
    from orderproof.models import Program, Subject, World
    from orderproof.models.search.searching import Engine
    from orderproof.models.tally import Tally
    from orderproof.reports.failure import Filed

# The tests of one suite share `--fuzz-runs` in these proportions. The first has no limit by
# default, and the others have these runs.
USUAL_RUNS = {"test_plan_and_swarm": 2400, "test_model": 240, "test_real_processes": 10}
BOT_SLOWDOWN = 6
SHRINK_ALLOWANCE_SECONDS = 900
_FIXTURE = "orderproof_search"
_SEED = pytest.StashKey[int]()
_FUZZ_TESTS = pytest.StashKey[int]()


def _above_zero(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError("must be above 0")
        return kind(text)

    return number


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("orderproof").addoption
    add("--fuzz-seconds", type=_above_zero(float), metavar="S", help="fuzz for about this long")
    add("--fuzz-runs", type=_above_zero(int), metavar="N", help="fuzz about N runs of each suite")
    add("--fuzz-seed", type=int, metavar="N", help="default: a fresh seed, which is printed")
    add("--fuzz-shard", default="1/1", metavar="I/N", help="part I of N, as one of N machines")
    add("--fuzz-json", metavar="FILE", help="write the result, for `orderproof merge`")
    parser.addini("fuzz_runs", "the default of --fuzz-runs, in place of the whole plan", type="int")
    parser.addini("fuzz_levels", "levels of the plan that fuzz_runs never cuts short", type="int")
    parser.addini(
        "fuzz_require_reach",
        "fail a full-size run in which a fault never fired or a situation was never reached",
        type="bool",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.fuzz_seconds and config.option.fuzz_runs:
        raise pytest.UsageError("give --fuzz-seconds or --fuzz-runs, not both")
    try:
        shard = Shard.parse(config.option.fuzz_shard)
    except ValueError as error:
        raise pytest.UsageError(f"--fuzz-shard: {error}") from None
    if shard.of > 1 and config.option.fuzz_seed is None:
        raise pytest.UsageError("--fuzz-shard needs --fuzz-seed, so that they divide one search")
    if hasattr(config, "workerinput"):
        config.stash[_SEED] = config.workerinput["fuzz_seed"]
        return
    given = config.option.fuzz_seed
    config.stash[_SEED] = secrets.randbelow(2**32) if given is None else given
    config.pluginmanager.register(Summary(config, config.stash[_SEED]))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["fuzz_seed"] = node.config.stash[_SEED]


def pytest_report_header(config: pytest.Config) -> str:
    return f"orderproof: --fuzz-seed {config.stash[_SEED]}"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """A file that tests a bot imports it, and a bot may connect or write as it is imported."""
    source = collector.path.read_bytes() if isinstance(collector, pytest.Module) else b""
    if b"orderproof.models" not in source:
        return (yield)
    from orderproof.models import CannotJudge
    from orderproof.models.subjects.children.importing import harmless_import
    from orderproof.models.subjects.children.secrecy import Secrets

    try:
        with harmless_import(Secrets()):
            return (yield)
    except CannotJudge as error:
        return pytest.CollectReport(collector.nodeid, "failed", f"COULD NOT JUDGE: {error}", [])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    fuzzing = [item for item in items if _FIXTURE in getattr(item, "fixturenames", ())]
    config.stash[_FUZZ_TESTS] = len(fuzzing)
    _spread_the_long_ones(items, fuzzing)
    # The outer guard only. It must not fire within the budget, where Hypothesis would swallow it.
    budget = config.option.fuzz_seconds or (config.option.fuzz_runs or 0) / 10
    for item in fuzzing:
        has_no_limit = not budget and item.name.startswith("test_plan")  # the plan takes its time
        seconds = 0 if has_no_limit else budget + SHRINK_ALLOWANCE_SECONDS
        item.add_marker(pytest.mark.timeout(seconds))


def _spread_the_long_ones(items: list[pytest.Item], fuzzing: list[pytest.Item]) -> None:
    """xdist hands tests out in pairs, so two shards of the plan in a row would share one worker."""
    is_fuzzing = set(fuzzing)
    places = iter([place for place, item in enumerate(items) if item in is_fuzzing])
    for _, group in groupby(fuzzing, key=lambda item: item.parent):
        suite = list(group)
        long = [item for item in suite if item.name.startswith("test_plan")]
        short = [item for item in suite if item not in long]
        for item in filter(None, chain.from_iterable(zip_longest(long, short))):
            items[next(places)] = item


@pytest.fixture
def world() -> Iterator["World"]:
    """A world around the gateway as shipped. End the test with `world.heal()`."""
    from orderproof.models import World

    with World() as world:
        yield world


@pytest.fixture
def orderproof_search(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Runs one shard of a suite."""
    from msgspec.structs import replace

    from orderproof.models import CannotJudge, Program, Subject
    from orderproof.models.engines import first_wave
    from orderproof.models.search.searching import Search, search
    from orderproof.reports.failure import (
        FOLDER,
        by_cost,
        describe_filed,
        describe_other_causes,
        file_failures,
        kept,
    )

    config, node = request.config, request.node
    folder = config.rootpath / FOLDER

    def run_program(program: "Program", wanted: Search) -> None:
        from orderproof.models.search.program_search import ProgramSearch
        from orderproof.reports.program import file_convictions, shown_command

        own = program.settings.invariants or os.path.relpath(node.path)
        more = f"--invariants {shlex.quote(own)} " * bool(program.invariants)
        more += f"-- {shown_command(program)}"
        searching = ProgramSearch(program, wanted)
        report(searching.tally, file_convictions(searching, more, folder), None, more)

    def report(
        tally: "Tally", found: Iterable["Filed"], target: str | None, more: str = ""
    ) -> None:
        filed, stopped_by = kept(found)
        if isinstance(stopped_by, KeyboardInterrupt):
            request.session.shouldstop = "interrupted"
        node.user_properties.append((TALLY, tally.as_plain_data()))
        if filed:
            node.user_properties.append((VIOLATIONS, [_to_take_home(each) for each in filed]))
            told = (
                [describe_filed(each, target, more), *describe_other_causes(each)]
                for each in by_cost(filed)
            )
            pytest.fail("\n\n".join(map("\n".join, told)), pytrace=False)

    def run(*given: Any, **more: Any) -> None:
        try:
            run_one(*given, **more)
        except CannotJudge as error:
            node.user_properties.append((NO_VERDICT, str(error)))
            raise pytest.fail.Exception(f"COULD NOT JUDGE: {error}", pytrace=False) from None

    def run_one(
        subject: "Subject | Program", engine: "Engine", shard: int, shards: int, **more: Any
    ) -> None:
        runs, seconds = _budget(config, node.originalname)
        seed = config.stash[_SEED]
        shard, shards = Shard.parse(config.option.fuzz_shard).split(shard, shards)
        if isinstance(subject, Program):
            return run_program(
                subject, Search(engine, seed, runs, seconds, shard=shard, shards=shards)
            )
        is_asked = config.option.fuzz_runs or config.getini("fuzz_runs")
        if runs is not None and subject.is_bot and not is_asked:
            runs //= BOT_SLOWDOWN
        if runs is not None and "model" in more:
            runs = -(-runs // len(subject.focuses))
        if runs is not None:  # each of a suite's many tests begins with it
            runs += first_wave.RUNS * shards
        database = str(folder / "examples") if config.option.fuzz_seed is None else None
        wanted = Search(
            engine, seed, runs, seconds, shard=shard, shards=shards, database=database, **more
        )
        if not config.option.fuzz_runs:
            wanted = replace(wanted, whole_levels=config.getini("fuzz_levels"))
        if subject.is_bot and runs is None and seconds is None:
            wanted = replace(wanted, stops_when_broken=True)
        result = search(subject, wanted)
        if isinstance(result.stopped_by, KeyboardInterrupt):
            request.session.shouldstop = "interrupted"
        ours = subject == Subject(venue=subject.venue)
        target = None if ours else f"{os.path.relpath(node.path)}:{node.parent.name}"
        filed = file_failures(subject, result.failures, target, folder)
        return report(result.tally, filed, target)

    return run


def _to_take_home(filed: "Filed") -> dict[str, object]:
    """A worker may be on another machine."""
    from orderproof.reports.summary import violation_json

    return violation_json(filed) | {"timeline_text": filed.timeline_text}


def _budget(config: pytest.Config, test: str) -> tuple[int | None, float | None]:
    """The runs of all a test's shards together, or else the seconds of each."""
    if seconds := config.option.fuzz_seconds:
        workers = getattr(config, "workerinput", {}).get("workercount", 1)
        return None, seconds / math.ceil(config.stash[_FUZZ_TESTS] / workers)
    asked = config.option.fuzz_runs or config.getini("fuzz_runs")
    if not asked:
        return None if test == "test_plan_and_swarm" else USUAL_RUNS[test], None
    return math.ceil(USUAL_RUNS[test] * asked / sum(USUAL_RUNS.values())), None
