"""Plays one case of a program again, from a trace or from a saved test."""

from collections.abc import Iterator

from msgspec.structs import replace

from orderproof.mockex import DIALECTS, PATHS
from orderproof.models.cases import Case
from orderproof.models.errors import CannotJudge
from orderproof.models.judge.sizing import moves_for
from orderproof.models.record import Record
from orderproof.models.subjects.program.confirming import Confirming, Conviction
from orderproof.models.subjects.program.first_run import first_run
from orderproof.models.subjects.program.program import Program
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally


def play(
    program: Program, case: Case, first: str | None = None, jobs: int = 2
) -> tuple[Record, Conviction | None]:
    """`first` is the invariant to prefer, if several are broken."""
    runs = Runs(program, jobs, Tally())
    if case.market not in PATHS and not (case.market == "file" and runs.setting.candles):
        raise CannotJudge("this run was in a market that is not given here; add its --market")
    if unknown := set(case.quirks) - DIALECTS[program.settings.venue].known_quirks.keys():
        raise CannotJudge(f"this venue has no quirk {min(unknown)[:40]!r}")
    usual, confirming = first_run(runs, case.seed, (case.market,)), Confirming(runs)
    record = runs.one(case)
    if case.troubles and not record.troubled and not confirming.findings(record):
        raise CannotJudge(
            "the program never made the call that was to go wrong, so a pass would prove nothing"
        )
    other = None
    for each in _ways_to_play(record, usual):
        found = _convictions(runs, confirming, record if each == case else runs.one(each))
        other = other or next(iter(found.values()), None)
        if conviction := found.get(first) if first else other:
            break
    else:
        conviction = other
    if conviction is None:
        return record, None
    confirming.check_that_the_box_is_not_the_cause(conviction)
    return conviction.record, conviction


def _ways_to_play(record: Record, usual: Record) -> Iterator[Case]:
    """A case that leaves the market alone is also played with each of its moves."""
    case = record.case
    yield case
    if case.moves is None and record.troubled:
        trouble = record.troubled[0].trouble
        moves = moves_for([usual], trouble.call, trouble.nth)
        yield replace(case, moves=moves)
        yield replace(case, moves=replace(moves, first="fall"))


def _convictions(runs: Runs, confirming: Confirming, record: Record) -> dict[str, Conviction]:
    found = {}
    for name, finding in confirming.findings(record).items():
        if not finding.needs_a_longer_run:
            found[name] = Conviction(finding, record, runs.one(record.case.plain))
        elif conviction := confirming.convict(record, finding):
            found[name] = conviction
    return found
