"""`orderproof mutants`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from orderproof.cli.exits import HELD, VIOLATED
from orderproof.cli.progress import progress_line
from orderproof.cli.searching import check_shard, seed_or_fresh
from orderproof.models import CannotJudge
from orderproof.models.search.searching import Engine
from orderproof.models.search.workers import usable_cores
from orderproof.mutants import CATALOG, CONTROLS, Budget, Mutant, Verdict
from orderproof.mutants.suite import try_all
from orderproof.reports import mutants as report
from orderproof.reports.failure import FOLDER
from orderproof.reports.summary import write_json
from orderproof.shards import Shard

RUNS = 20_000  # on each venue
SECONDS = 3600
HYPOTHESIS_SECONDS = 60
MOST_SHOWN_IN_FULL = 10


def run(
    ids: list[str],
    engine: Engine,
    seed: int | None,
    harmless_runs: int | None,
    jobs: int | None,
    shard: Shard,
    json_file: Path | None,
    alone: bool,
) -> int:
    write_json(json_file, {"verdict": "error", "mutants": []})
    series = [name for each in ids for name in CATALOG if name[0] == each.upper()]
    ids = [*series, *(each for each in ids if each.upper() not in {name[0] for name in series})]
    if unknown := [each for each in ids if each.upper() not in CATALOG]:
        raise CannotJudge(f"there is no mutant {unknown[0]!r}; they are {report.id_ranges()}")
    check_shard(shard, seed is not None)
    names = list(dict.fromkeys(map(str.upper, ids or CATALOG)))
    chosen = [CATALOG[each] for each in names[shard.number - 1 :: shard.of]]
    if not chosen:
        raise CannotJudge(f"{len(names)} mutants leave none for shard {shard}")
    seed = seed_or_fresh(seed)
    jobs = jobs or usable_cores()
    budget = Budget(engine, seed, RUNS, SECONDS)
    if engine == "hypothesis":
        import hypothesis.stateful  # noqa: F401 - once here, not in each child

        budget = replace(budget, seconds=HYPOTHESIS_SECONDS)
    print(f"Hunting {len(chosen)} mutants: {engine}, seed {seed}", flush=True)
    verdicts = _try_all(chosen, budget, jobs, "mutants", alone=alone)
    # Of the harmless variants, a trial of named mutants takes the unmutated gateway alone.
    are_named = bool(ids) and not series
    harmless = CONTROLS[:1] if are_named else CONTROLS[shard.number - 1 :: shard.of]
    harmless_runs = harmless_runs or (20 if are_named else 200)
    harmless_budget = Budget(engine, seed, harmless_runs, SECONDS)
    controls = _try_all(list(harmless), harmless_budget, jobs, "controls", alone=True)
    passed = report.passed(verdicts, controls)
    folder = FOLDER / "mutants"
    content = report.store(verdicts, controls, budget, folder)
    content |= {"shard": str(shard), "search": {"engine": engine, "mutants": names}}
    write_json(folder / "mutants.json", content)
    write_json(json_file, content)
    for verdict in verdicts if 0 < len(ids) <= MOST_SHOWN_IN_FULL else ():
        print(report.in_full(CATALOG[verdict.id], verdict))
    print(report.table(verdicts, controls), f"Report: {folder / 'index.html'}", sep="\n")
    print("PASSED" if passed else "FAILED")
    return HELD if passed else VIOLATED


def _try_all(
    mutants: list[Mutant], budget: Budget, jobs: int, what: str, *, alone: bool
) -> list[Verdict]:
    done: dict[str, Verdict] = {}
    with progress_line() as show:
        for verdict in try_all(mutants, budget, jobs, _timeline, alone=alone):
            done[verdict.id] = verdict
            show(f"{len(done)} of {len(mutants)} {what} tried; {verdict.id} {verdict.status}")
    return [done[mutant.id] for mutant in mutants]


def _timeline(world: Any, breach: Any) -> str:
    from orderproof.reports import timeline  # afresh, to know the mutated world's classes

    return timeline.render(world, breach)
