"""`orderproof fuzz`"""

import secrets
import time
from pathlib import Path

from msgspec.structs import replace

from orderproof.cli import searching
from orderproof.cli.exits import HELD, VIOLATED
from orderproof.cli.progress import progress_line
from orderproof.models import CannotJudge, census
from orderproof.models.search.searching import Engine, Plan, Result, batches, search
from orderproof.models.search.workers import usable_cores
from orderproof.reports import summary
from orderproof.reports.failure import FOLDER
from orderproof.shards import Shard

DEFAULT_SECONDS = 20.0


def run(
    target: str | None,
    venue: str | None,
    engine: Engine,
    real: bool,
    budget: tuple[float | None, int | None],
    seed: int | None,
    jobs: int | None,
    shard: Shard,
    json_file: Path | None,
) -> int:
    seconds, runs = budget
    seed_was_given = seed is not None
    # A given seed must mean the same runs whatever was found before.
    database = str(FOLDER / "examples") if not seed_was_given else None
    seed = secrets.randbelow(2**32) if seed is None else seed
    with searching.no_stale_verdict(json_file, seed):
        searching.check_seconds(seconds)
        if seconds is not None and runs is not None:
            raise CannotJudge("give --seconds or --runs, not both")
        searching.check_shard(shard, seed_was_given)
        subject = searching.choose_subject(target, venue)
        plan = Plan(engine, seed, runs, seconds or DEFAULT_SECONDS, real, database=database)
        plan = replace(plan, shard=shard.number - 1, shards=shard.of)
        if next(batches(plan), None) is None:
            raise CannotJudge(f"{runs} runs leave none for shard {shard}")
        if subject.is_bot and seconds is None and runs is None:
            plan = replace(plan, seconds_if_broken=DEFAULT_SECONDS / 4)
        mode = ", real processes" if real else ""
        print(f"Fuzzing {subject.name} on {subject.venue}: {engine}{mode}, seed {seed}", flush=True)
        began = time.monotonic()
        with progress_line() as show:

            def on_progress(result: Result) -> None:
                show(f"{summary.totals(result.tally)}, {len(result.found)} invariants broken")

            result = search(subject, plan, jobs or usable_cores(), on_progress)
        elapsed = time.monotonic() - began
        filed = searching.report_failures(subject, result.failures, target)
    tally = result.tally
    content = summary.search_json(tally, filed, seed, elapsed, census.not_checked(tally))
    what = {"subject": subject.name, "venue": subject.venue, "engine": engine, "real": real}
    content |= {"shard": str(shard), "search": what | {"runs": runs}}
    summary.write_json(json_file, content)
    print(f"\n{summary.totals(tally)} in {elapsed:.1f} s")
    print(*summary.coverage(tally, in_full=False), searching.verdict_line(filed), sep="\n")
    return VIOLATED if filed else HELD
