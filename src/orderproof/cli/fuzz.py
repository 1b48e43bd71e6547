"""`orderproof fuzz`"""

import time

from msgspec.structs import replace

from orderproof.cli import searching
from orderproof.cli.options import SearchOptions
from orderproof.cli.progress import progress_line
from orderproof.models.engines.failures import Result
from orderproof.models.search.searching import Engine, search
from orderproof.models.search.workers import usable_cores
from orderproof.reports import summary
from orderproof.reports.failure import FOLDER


def run(
    target: str | None, venue: str | None, engine: Engine, real: bool, options: SearchOptions
) -> int:
    seed = searching.seed_or_fresh(options.seed)
    # A given seed must mean the same runs whatever was found before.
    database = str(FOLDER / "examples") if options.seed is None else None
    with searching.no_stale_verdict(options.json_file, seed):
        searching.check_options(options)
        subject = searching.choose_subject(target, venue)
        wanted = searching.wanted_search(options, engine, seed)
        # A bot's runs are slow, so by default its first findings are shown without waiting.
        stops = subject.is_bot and not wanted.has_a_limit
        wanted = replace(wanted, real=real, stops_when_broken=stops, database=database)
        mode = ", real processes" if real else ""
        print(f"Fuzzing {subject.name} on {subject.venue}: {engine}{mode}, seed {seed}", flush=True)
        began = time.monotonic()
        with progress_line() as show:

            def on_progress(result: Result) -> None:
                so_far = f"{summary.totals(result.tally)}, invariants broken: {len(result.found)}"
                show(summary.plan_progress(result.tally) + so_far)

            result = search(subject, wanted, options.jobs or usable_cores(), on_progress)
        elapsed = time.monotonic() - began
        findings = searching.report_failures(subject, result.failures, target)
    tally = result.tally
    findings = findings._replace(stopped_by=findings.stopped_by or result.stopped_by)
    what = {"subject": subject.name, "venue": subject.venue, "engine": engine, "real": real}
    searching.write_result(options, what, tally, findings, seed, elapsed)
    print(f"\n{summary.totals(tally)} in {elapsed:.1f} s")
    print(*summary.coverage(tally, in_full=options.verbose), sep="\n")
    return searching.conclude(findings, tally)
