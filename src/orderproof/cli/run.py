"""`orderproof run`, and `replay` and `save` for a program."""

import os
import shlex
import shutil
import time
from pathlib import Path
from typing import Any

import msgspec

from orderproof.cli import searching
from orderproof.cli.exits import HELD, VIOLATED
from orderproof.cli.options import SearchOptions
from orderproof.cli.progress import progress_line
from orderproof.cli.traces import check_destination, write_page, write_test
from orderproof.models import CannotJudge, Program
from orderproof.models.cases import ProgramTrace
from orderproof.models.judge.rules import RULES
from orderproof.models.search.program_search import ProgramSearch
from orderproof.models.search.workers import usable_cores
from orderproof.models.subjects.program import story
from orderproof.models.subjects.program.program import CONFIG_FILE
from orderproof.models.subjects.program.replaying import play
from orderproof.printing import printable
from orderproof.reports import program as report
from orderproof.reports import summary
from orderproof.reports.failure import (
    arguments,
    by_cost,
    describe,
    describe_filed,
    describe_other_causes,
    kept,
)


def _program_from(
    command: list[str], config: Path | None, fields: dict[str, Any]
) -> tuple[Program, Path | None]:
    fields = {
        name: value
        for name, value in fields.items()
        if value not in (None, [], {}) and value is not False
    }
    if command and Path(command[0]).is_file() and not shutil.which(command[0]):
        what = (
            "give one trace at a time"
            if command[0].endswith(".json")
            else f"give the whole command, as in: -- python {command[0]}"
        )
        raise CannotJudge(f"{command[0]} is no command; {what}")
    if config is None and Path(CONFIG_FILE).exists():
        config = Path(CONFIG_FILE)
    if config is not None:
        return Program.from_file(config, command, **fields), config
    if not command or "venue" not in fields:
        raise CannotJudge(
            "give a venue and a command, as in: orderproof run --venue binance -- python bot.py"
        )
    return Program(command, **fields), None


def amounts_from(pairs: list[str], option: str) -> dict[str, str]:
    if wrong := [each for each in pairs if "=" not in each.strip("=")]:
        raise CannotJudge(f"{option} takes NAME=N, and not {wrong[0]!r}")
    return {name: amount for name, _, amount in (each.rpartition("=") for each in pairs)}


def run(
    command: list[str], config: Path | None, fields: dict[str, Any], options: SearchOptions
) -> int:
    seed = searching.seed_or_fresh(options.seed)
    with searching.no_stale_verdict(options.json_file, seed):
        searching.check_options(options)
        program, _ = _program_from(command, config, fields)
        wanted = searching.wanted_search(options, "plan", seed)
        shown, venue = report.shown_command(program), program.settings.venue
        began = time.monotonic()
        print(f"Running {shown} on {venue}, seed {seed}", flush=True)
        again = _arguments(program, config)
        with progress_line() as show:
            search = ProgramSearch(program, wanted, options.jobs or usable_cores(), show.above)
            search.on_progress = lambda: show(
                f"{summary.plan_progress(search.tally)}invariants broken: {len(search.convictions)}"
            )
            findings = kept(
                report.file_convictions(search, again),
                lambda each: show.above(f"\n{describe_filed(each, None, again)}"),
            )
    tally, elapsed = search.tally, time.monotonic() - began
    what = {"subject": shown, "venue": venue, "engine": "plan", "real": True}
    searching.write_result(options, what, tally, findings, seed, elapsed)
    hours = search.runs.virtual_seconds / 3600
    if findings.filed:
        print("\nWhat was found, the dearest first:")
    for each in by_cost(findings.filed):
        print(printable(f"  {each.failure.invariant}: {each.failure.message}"))
        for line in describe_other_causes(each, len(each.other_causes) if options.verbose else 4):
            print(printable(line))
    if habits := search.habits:
        print("", printable(f"It was held to these habits: it {'; '.join(habits)}."), sep="\n")
    print(
        f"\n{tally.runs:,} runs, {tally.exchange_calls:,} calls and {hours:,.1f} hours of "
        f"trading in {elapsed:.1f} s"
    )
    print(
        f"Faults fired: {tally.faults.total():,}; kinds of fault: {len(tally.faults)}",
        *summary.caveats(tally, in_full=options.verbose),
        sep="\n",
    )
    return searching.conclude(findings, tally)


def replay(
    path: Path,
    trace: ProgramTrace,
    command: list[str],
    config: Path | None,
    given: dict[str, Any],
    html: Path | None,
) -> int:
    program, config = _program_of(trace, command, config, given)
    record, conviction = play(program, trace.case, trace.invariant)
    if conviction is None:
        print(story.tell(record, record.calm_at + 60), "PASSED: every invariant held.", sep="\n\n")
    else:
        print(describe(report.failure_of(conviction)))
        print(f"\nFAILED: {conviction.finding.rule.name}")
    if html is not None:
        finding, usual = (conviction.finding, conviction.usual) if conviction else (None, None)
        again = f"{arguments(path, None)} {_arguments(program, config)}"
        write_page(html, path, report.timeline(program, record, finding, usual, again))
    return VIOLATED if conviction else HELD


def save(
    path: Path,
    trace: ProgramTrace,
    command: list[str],
    config: Path | None,
    given: dict[str, Any],
    to: Path | None,
) -> int:
    program, config = _program_of(trace, command, config, given)
    to = check_destination(to, f"test_{trace.invariant.replace('-', '_')}")
    _, conviction = play(program, trace.case, trace.invariant)
    if conviction is None:
        raise CannotJudge(f"{path} breaks no invariant now, so a test of it would prove nothing")
    return write_test(to, report.test_source(program, conviction, config, to.parent))


def _program_of(
    trace: ProgramTrace, command: list[str], config: Path | None, given: dict[str, Any]
) -> tuple[Program, Path | None]:
    """Refuses any under which a pass would say nothing about the traced failure."""
    fields = msgspec.structs.asdict(trace.program) | {"needs": None}
    fields |= {name: value for name, value in given.items() if value}
    if not command and config is None and not Path(CONFIG_FILE).exists():
        raise CannotJudge("this trace is of a program; add -- and its command after the trace")
    program, config = _program_from(command, config, fields)
    for name in (each for each in report.NOT_IN_A_TRACE if each in trace.program.needs):
        if not getattr(program.settings, name):
            option = "--invariants" if name == "invariants" else "--config"
            raise CannotJudge(f"this trace is of a program with `{name}`; give its {option}")
    if trace.invariant in program.settings.waived or trace.invariant not in {
        *RULES,
        *(each.name for each in program.invariants),
    }:
        raise CannotJudge(f"this trace broke {trace.invariant!a}, which is not checked here")
    return program, config


def _arguments(program: Program, config: Path | None) -> str:
    """What `replay` needs beside the trace."""
    market = program.settings.market
    options = [] if config is None else ["--config", str(config)]
    if market and Path(market).is_file():
        options += "--market", market
    if own := program.settings.invariants:
        options += "--invariants", os.path.relpath(Path(program.settings.folder, own))
    return f"{shlex.join(options)} -- {report.shown_command(program)}".strip()
