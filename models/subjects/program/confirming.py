"""Judges a run beside the others that it needs, and convicts only on what a replay shows.

Most runs look right beside two with no fault. One that does not is compared with more: the other
markets, and then variations of its own. Those can only widen the habits.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from orderproof.models.cases import Case
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Call
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.rules import Finding
from orderproof.models.judge.twins import twin_of
from orderproof.models.judge.verdict import findings_in
from orderproof.models.record import Record, endpoint_of
from orderproof.models.subjects.program.runs import Runs
from orderproof.printing import printable

MARKETS = ("whipsaw", "trend", "crash", "rally", "gap", "flat")  # tried in turn, until it trades
_LONGER = 3
_REPLAYS = 2
_VARIATIONS = (1, 2, 3)


class RestsOnTheBox(CannotJudge):
    """Outside the box, the program might have done right."""


class Conviction(NamedTuple):
    finding: Finding
    record: Record
    usual: Record


class Confirming:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._settings = runs.program.settings

    def other_markets(self, case: Case) -> list[Case]:
        if case.market == "file":
            return []
        if self._settings.market is not None:
            return [Case(case.market, case.seed + more) for more in (1, 2)]
        return [Case(each, case.seed) for each in MARKETS[:-1] if each != case.market]

    def findings(
        self, record: Record, wanted: Collection[str] | None = None, known: Collection[str] = ()
    ) -> dict[str, Finding]:
        return {each.rule.name: each for each in self.each_finding(record, wanted, known)}

    def each_finding(
        self, record: Record, wanted: Collection[str] | None = None, known: Collection[str] = ()
    ) -> Iterator[Finding]:
        """Each as soon as it is sure. One of a `known` invariant is not looked into as far."""
        _check_that_nothing_lacked(record)
        case, settings = record.case, self._settings
        usual = Case(case.market, case.seed)
        markets = [usual, *self.other_markets(case)]
        variations = [replace(case.plain, variation=each) for each in _VARIATIONS]
        twin = cache(partial(self._twin_of, case))
        for baselines, others in (([], [usual]), ([], markets), (variations, markets)):
            compared = Comparison(
                record,
                list(self._runs.each([case.plain, *baselines])),
                list(self._runs.each([each for each in others if each != case.plain])),
                twin,
                settings.max_position,
                settings.stop_within_seconds,
            )
            found = findings_in(
                compared, keeps_no_state=settings.keeps_no_state, waived=settings.waived
            )
            unsure = []
            for name in (each for each in found if wanted is None or each in wanted):
                is_settled = baselines or (name in known and len(others) > 1)
                if is_settled or not found[name].rests_on_habits:
                    yield found[name]
                else:
                    unsure.append(name)
            if not (wanted := unsure):
                return

    def convict(self, record: Record, finding: Finding) -> Conviction | None:
        """With as little gone wrong as still shows it. None: it did not happen again."""
        name, case = finding.rule.name, record.case
        if finding.needs_a_longer_run:
            case = replace(case, stretch=_LONGER)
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
        for case in cases:
            record = self._runs.one(case, afresh=True)
            finding = self.findings(record, [name]).get(name)
            if finding and not finding.needs_a_longer_run:
                return Conviction(finding, record, self._runs.one(case.plain))
        return None

    def _twin_of(self, case: Case) -> Record | None:
        return self._runs.one(twin) if (twin := twin_of(case)) else None


def _smaller(case: Case) -> Iterator[Case]:
    """Each trouble and each oddity is tried for removal, so that the story names the true cause."""
    oddities = len(case.quirks) + case.part_fills + case.foreign_orders
    if len(case.troubles) + oddities < 2:  # the run with none has been judged
        return
    for at in reversed(range(len(case.troubles))):
        yield replace(case, troubles=(*case.troubles[:at], *case.troubles[at + 1 :]))
    for quirk in case.quirks:
        yield replace(case, quirks=tuple(each for each in case.quirks if each != quirk))
    if case.part_fills:
        yield replace(case, part_fills=False)
    if case.foreign_orders:
        yield replace(case, foreign_orders=False)


def lacking_in(record: Record) -> dict[str, bool]:
    """What the mock refused, and a real venue might not have; and whether that was a write."""
    found = {}
    for call in record.of(Call):
        if lacking := call.operation.lacking:
            what = f"{endpoint_of(call)} was refused, as the mock lacks {lacking}"
            found[printable(what)] = not what.startswith(("GET", "HEAD"))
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
