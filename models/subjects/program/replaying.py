"""Plays one case of a program again, from a trace or from a saved test."""

from msgspec.structs import replace

from orderproof.mockex import DIALECTS, PATHS
from orderproof.models.errors import CannotJudge
from orderproof.models.subjects.program.case import Case
from orderproof.models.subjects.program.first_run import first_run
from orderproof.models.subjects.program.jury import Conviction, Jury
from orderproof.models.subjects.program.program import Program
from orderproof.models.subjects.program.record import Record
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally


def play(
    program: Program, case: Case, first: str | None = None, jobs: int = 2
) -> tuple[Record, Conviction | None]:
    """`first` is the rule to prefer, if several are broken."""
    runs = Runs(program, jobs, Tally())
    if case.market not in PATHS and not (case.market == "file" and runs.setting.candles):
        raise CannotJudge("this run was in a market that is not given here; add its --market")
    if unknown := set(case.quirks) - DIALECTS[program.settings.venue].known_quirks.keys():
        raise CannotJudge(f"this venue has no quirk {min(unknown)[:40]!r}")
    first_run(runs, case.seed, (case.market,))
    record, jury = runs.one(case), Jury(runs)
    findings = jury.findings(record)
    finding = findings.get(first or "") or next(iter(findings.values()), None)
    if finding is None and case.troubles and not record.troubled:
        raise CannotJudge(
            "the program never made the call that was to go wrong, so a pass would prove nothing"
        )
    if finding is not None and finding.needs_a_longer_run and case.stretch == 1:
        return play(program, replace(case, stretch=3), first, jobs)
    if finding is None:
        return record, None
    conviction = Conviction(finding, record, runs.one(case.plain))
    jury.check_that_the_box_is_not_the_cause(conviction)
    return record, conviction
