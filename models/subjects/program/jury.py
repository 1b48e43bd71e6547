"""Judges a run beside the others that it needs, and convicts only on what a replay shows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.models.errors import CannotJudge
from orderproof.models.subjects.program import rules
from orderproof.models.subjects.program.case import Case
from orderproof.models.subjects.program.doubling import doubled
from orderproof.models.subjects.program.judge import Finding, Judged, findings_in
from orderproof.models.subjects.program.record import Called, Record
from orderproof.models.subjects.program.runs import Runs
from orderproof.printing import printable

MARKETS = ("whipsaw", "trend", "crash", "gap", "flat")  # in which it is tried, until it trades
_LONGER = 3
_REPLAYS = 2


class RestsOnTheBox(CannotJudge):
    """Outside the box, the program might have done right."""


class Conviction(NamedTuple):
    finding: Finding
    record: Record
    usual: Record


class Jury:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._settings = runs.program.settings
        self._compared: dict[Case, Record] = {}

    def other_markets(self, case: Case) -> list[Case]:
        if case.market == "file":
            return []
        if self._settings.market is not None:
            return [replace(case.plain, seed=case.seed + more) for more in (1, 2)]
        return [replace(case.plain, market=each) for each in MARKETS[:4] if each != case.market]

    def findings(self, record: Record, known: Sequence[str] = ()) -> dict[str, Finding]:
        """Of the rules that are not waived, or known to be broken."""
        case, skipped = record.case, {*known, *self._settings.waived}
        _check_that_nothing_lacked(record)
        usual = self._runs.one(case.plain)
        found = findings_in(Judged(record, self._settings, usual))
        if rules.DOUBLED.name not in skipped:
            finding = doubled(record, usual, self.other_markets(case), self._run_all)
            found = {finding.rule.name: finding, **found} if finding else found
        return {name: each for name, each in found.items() if name not in skipped}

    def convict(self, record: Record, finding: Finding) -> Conviction | None:
        """With as little gone wrong as still shows it. None: it did not happen again."""
        name, case = finding.rule.name, record.case
        if finding.needs_a_longer_run:
            case = replace(case, stretch=_LONGER)
        if name == rules.DOUBLED.name:  # it rests on the run with no fault just as much
            self._runs.forget(case.plain)
        conviction = self._first_to_show(name, [case] * _REPLAYS)
        if conviction is None:
            return None
        while smaller := self._first_to_show(name, _smaller(conviction.record.case)):
            conviction = smaller
        _check_that_it_could_have_known(conviction)
        self.check_that_the_box_is_not_the_cause(conviction)
        return conviction

    def check_that_the_box_is_not_the_cause(self, conviction: Conviction) -> None:
        """What the box also refuses with no fault, the program has shown that it can do without."""
        finding, record, usual = conviction
        causes = [f"a write to {each}" for each in sorted(record.refused_writes)]
        causes += sorted(record.other_addresses - usual.other_addresses)
        if record.distrusted and not usual.distrusted:
            causes.append("a certificate that the program would trust")
        if record.other_hosts and not causes:
            answered = replace(record.case, other_hosts_answer=True)
            if not self._first_to_show(finding.rule.name, [answered] * _REPLAYS):
                causes = sorted(record.other_hosts)
        if causes:
            raise RestsOnTheBox(
                printable(
                    f"one run broke {finding.rule.name} ({finding.message}), but the cause may be "
                    f"that the box refused {', '.join(causes[:3])}. Have the program do without "
                    "that, and search again"
                )
            )

    def _first_to_show(self, name: str, cases: Iterable[Case]) -> Conviction | None:
        other_rules = [each for each in rules.RULES if each != name]
        for case in cases:
            record = self._runs.one(case, afresh=True)
            if finding := self.findings(record, other_rules).get(name):
                return Conviction(finding, record, self._runs.one(case.plain))
        return None

    def _run_all(self, cases: Sequence[Case]) -> list[Record]:
        new = [each for each in cases if each not in self._compared]
        self._compared.update(zip(new, self._runs.each(new), strict=True))
        return [self._compared[each] for each in cases]


def _smaller(case: Case) -> Iterator[Case]:
    """The plan has tried each single trouble, and the run with none."""
    for at in reversed(range(len(case.troubles) if len(case.troubles) > 1 else 0)):
        yield replace(case, troubles=(*case.troubles[:at], *case.troubles[at + 1 :]))
    if case.troubles and (case.quirks or case.part_fills):
        yield replace(case, quirks=(), part_fills=False)


def lacking_in(record: Record) -> dict[str, bool]:
    """What the mock refused, and a real venue might not have; and whether that was a write."""
    found = {}
    for call in record.of(Called):
        if call.lacking:
            what = f"{call.endpoint} was refused, as the mock lacks {call.lacking}"
            found[printable(what)] = not call.endpoint.startswith(("GET", "HEAD"))
    for each in record.lacking:
        found[printable(f"the mock lacks {each}")] = "order" in each.lower() and "method" in each
    return found


def _check_that_nothing_lacked(record: Record) -> None:
    for what, is_a_write in lacking_in(record).items():
        if is_a_write:
            raise CannotJudge(f"{what}. A real venue might have taken it")


def _check_that_it_could_have_known(conviction: Conviction) -> None:
    for what in lacking_in(conviction.record).keys() - lacking_in(conviction.usual).keys():
        raise CannotJudge(f"after a fault the program needed something that the mock lacks: {what}")
