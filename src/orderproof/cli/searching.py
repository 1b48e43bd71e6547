"""What the commands that search have in common."""

import math
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from orderproof.cli.exits import HELD, INTERRUPTED, VIOLATED
from orderproof.cli.options import SearchOptions
from orderproof.fault_injection.box import mounts, sandbox
from orderproof.models import CannotJudge, Subject, load_subject
from orderproof.models.engines.failures import Failure
from orderproof.models.search import census
from orderproof.models.search.searching import Engine, Search
from orderproof.models.tally import Tally
from orderproof.reports import summary
from orderproof.reports.failure import Filed, Findings, by_cost, describe_filed, file_failures, kept
from orderproof.shards import Shard


def choose_subject(target: str | None, venue: str | None) -> Subject:
    subject = load_offline(target) if target is not None else Subject()
    if subject.is_bot and venue not in (None, subject.venue):
        raise CannotJudge(f"{subject.name} is for {subject.venue}, not {venue}")
    return replace(subject, venue=venue) if venue is not None else subject


def load_offline(target: str) -> Subject:
    """A bot's file may connect or write as it is imported, in native code or a subprocess too."""
    with ExitStack() as stack:
        with suppress(OSError):  # a bot is then refused, or has opted out, when it is started
            sandbox.cut_off()
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="orderproof-"))
            stack.enter_context(mounts.all_read_only(but=(scratch, "/dev/shm")))
            stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
            tempfile.tempdir = scratch
        return load_subject(target)


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not (seconds > 0 and math.isfinite(seconds)):
        raise CannotJudge("--seconds must be a number above 0")


def seed_or_fresh(seed: int | None) -> int:
    return secrets.randbelow(2**32) if seed is None else seed


def check_options(options: SearchOptions) -> None:
    check_seconds(options.seconds)
    if options.seconds is not None and options.runs is not None:
        raise CannotJudge("give --seconds or --runs, not both")
    check_shard(options.shard, options.seed is not None)


def wanted_search(options: SearchOptions, engine: Engine, seed: int) -> Search:
    shard, runs = options.shard, options.runs
    wanted = Search(engine, seed, runs, options.seconds, shard=shard.number - 1, shards=shard.of)
    if runs is not None and not wanted.share(runs):
        raise CannotJudge(f"{runs} runs leave none for shard {shard}")
    return wanted


def check_shard(shard: Shard, seed_was_given: bool) -> None:
    if shard.of > 1 and not seed_was_given:
        raise CannotJudge("--shard needs --seed, so that the shards divide one search")


@contextmanager
def no_stale_verdict(json_file: Path | None, seed: int | None) -> Iterator[None]:
    """Until a search ends, its JSON says "error", so an earlier "passed" cannot be taken for it."""
    blank = summary.search_json(Tally(), [], seed, 0.0, ["everything"]) | {"verdict": "error"}
    summary.write_json(json_file, blank | {"error": "the search did not finish"})
    try:
        yield
    except CannotJudge as error:
        summary.write_json(json_file, blank | {"error": str(error)})
        raise


def write_result(
    options: SearchOptions,
    what: dict[str, object],
    tally: Tally,
    findings: Findings,
    seed: int,
    seconds: float,
) -> None:
    """`what` names the search, so that `merge` can refuse a shard of another."""
    filed, stopped_by = findings
    content = summary.search_json(tally, filed, seed, seconds, census.not_checked(tally))
    content |= {"shard": str(options.shard), "search": what | {"runs": options.runs}}
    if stopped_by is not None:
        content["error"] = str(stopped_by) or "the search was interrupted"
    summary.write_json(options.json_file, content)


def report_failures(subject: Subject, failures: list[Failure], target: str | None) -> Findings:
    return kept(
        file_failures(subject, failures, target),
        lambda each: print(f"\n{describe_filed(each, target)}", flush=True),
    )


def conclude(findings: Findings, tally: Tally) -> int:
    """Prints the last line, and returns the exit status."""
    filed, stopped_by = findings
    if isinstance(stopped_by, CannotJudge):
        print(f"orderproof: the search could not go on: {stopped_by}", file=sys.stderr)
    print(verdict_line(filed, tally))
    if isinstance(stopped_by, KeyboardInterrupt):
        return INTERRUPTED
    return VIOLATED if filed else HELD


def verdict_line(filed: list[Filed], tally: Tally) -> str:
    cut_short = summary.plan_cut_short(**summary.plan_json(tally))
    if not filed:
        return f"PASSED{' so far' * bool(cut_short)}: every invariant held.{cut_short}"
    return f"FAILED: {', '.join(each.failure.invariant for each in by_cost(filed))}{cut_short}"
