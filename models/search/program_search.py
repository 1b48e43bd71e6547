"""A whole search of one program: the first run, the plan, and what is convicted on the way."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from orderproof.mockex import RealClock
from orderproof.models.cases import Case
from orderproof.models.engines.first_wave import TOO_SHORT
from orderproof.models.engines.program_plan import Plan
from orderproof.models.errors import CannotJudge
from orderproof.models.judge.habits import Habits
from orderproof.models.judge.rules import Finding
from orderproof.models.record import Record
from orderproof.models.search.program_coverage import Coverage
from orderproof.models.search.searching import Search
from orderproof.models.subjects.program import story
from orderproof.models.subjects.program.confirming import Confirming, Conviction, RestsOnTheBox
from orderproof.models.subjects.program.first_run import first_run, markets_for
from orderproof.models.subjects.program.program import Program
from orderproof.models.subjects.program.runs import OutOfTime, Runs
from orderproof.models.tally import Tally
from orderproof.printing import printable

_USUAL_WAVES = 12  # of runs side by side, in real time


@dataclass
class ProgramSearch:
    program: Program
    wanted: Search
    jobs: int = 1
    say: Callable[[str], object] = lambda line: None
    on_progress: Callable[[], object] = lambda: None
    tally: Tally = field(default_factory=Tally)
    convictions: dict[str, Conviction] = field(default_factory=dict)  # by invariant, or by event
    # By invariant: the causes of the later runs that broke it too.
    other_causes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self.runs = Runs(self.program, self.jobs, self.tally)
        self._confirming = Confirming(self.runs)
        self._coverage = Coverage(self.runs)
        self._first_wave: list[Case] | None = None  # what is left of it
        self._first_wave_runs = self._begun = 0
        self._no_pass_since: list[str] = []
        self._judged_baselines: set[Case] = set()

    def __iter__(self) -> Iterator[Conviction]:
        """Yields each invariant's first conviction, as soon as there is one."""
        runs, wanted, settings = self.runs, self.wanted, self.program.settings
        if runs.why_real_time:
            hours = settings.minutes * (_USUAL_WAVES + 2) / 60
            self.say(
                f"Runs go in real time ({runs.why_real_time}), {runs.jobs} side by side. "
                f"The whole plan may take {hours:.1f} hours."
            )
        usual = first_run(runs, wanted.seed, markets_for(runs))
        minutes, speed = usual.seconds / 60, usual.seconds / usual.real_seconds
        self.say(
            f"With no fault it placed {len(usual.placements)} orders in {minutes:.0f} minutes "
            f"of a {usual.case.market} market, at {speed:,.0f} times real time."
        )
        if habits := Habits([usual]).in_words():
            self.say(printable(f"Its habits so far: it {'; '.join(habits)}."))
        self._coverage.begin(usual, self.say)
        if runs.fit_into_memory(usual):
            self.say(f"Memory is short, so runs go {runs.jobs} at a time.")
        runs.stop_at = time.monotonic() + (wanted.seconds or math.inf)
        with suppress(OutOfTime):
            yield from self._judged(usual)
            yield from self._through_the_plan(usual)
        self._coverage.end()
        if not self.convictions:
            self._check_that_a_pass_would_be_true()

    @property
    def habits(self) -> list[str]:
        """From all the runs with no fault so far."""
        return Habits(self.runs.with_no_fault).in_words()

    def _through_the_plan(self, usual: Record) -> Iterator[Conviction]:
        runs, wanted = self.runs, self.wanted
        dialect = runs.setting.dialect(usual.case, RealClock())
        plan = Plan(self.program.settings, dialect, usual, self._with_spare_holdings(usual))
        ours = slice(wanted.shard, None, wanted.shards)
        whole_wave = plan.first_wave()
        # A shard that gets no part of the first wave must still run one case.
        self._first_wave = whole_wave[ours] or whole_wave[:1]
        self.tally.plan_total = self._first_wave_runs = len(self._first_wave)
        self.tally.plan_total += 1  # for all the rest, until it is known
        deeper: list[Case] = []
        yield from self._run(list(self._first_wave), plan, deeper)
        if self._is_spent():
            return
        others = list(runs.each(self._confirming.other_markets(usual.case)))
        for each in others:
            yield from self._judged(each)
        cases, swarm = plan.rest(others, runs.setting.is_virtual)[ours], plan.swarm()[ours]
        self.tally.plan_total += len(cases) + len(swarm) - 1
        yield from self._run(cases, plan, deeper)
        while deeper:
            cases, deeper = deeper, []
            yield from self._run(cases, plan, deeper)
        yield from self._run(swarm, None, [])

    def _run(
        self, cases: list[Case], plan: Plan | None, deeper: list[Case]
    ) -> Iterator[Conviction]:
        """Adds to `deeper` the cases that these lead to."""
        for record in self.runs.each(self._within_the_budget(cases)):
            is_planned = record.case in cases
            if not is_planned and record.case in self._judged_baselines:
                continue
            self._judged_baselines.add(record.case)
            broken = yield from self._judged(record)
            if is_planned:
                if self._first_wave and record.case in self._first_wave:
                    self._first_wave.remove(record.case)
                more = list(plan.deeper(record)) if plan and not broken else []
                deeper += more
                self.tally.plan_done += 1
                self.tally.plan_total += len(more)
                self.on_progress()

    def _within_the_budget(self, cases: list[Case]) -> Iterator[Case]:
        """Each comes after its baseline, so that both can run side by side."""
        begun = set(self._judged_baselines)
        for case in cases:
            if self._is_spent():
                return
            self._begun += 1
            if case.plain not in begun and case.plain != case:
                begun.add(case.plain)
                yield case.plain
            yield case

    def _is_spent(self) -> bool:
        wanted = self.wanted
        most_runs = math.inf if wanted.runs is None else wanted.share(wanted.runs)
        return self._begun >= most_runs or bool(wanted.stops_when_broken and self.convictions)

    def _judged(self, record: Record) -> Generator[Conviction, None, bool]:
        """Returns whether it broke anything."""
        self._coverage.add(record)
        if record.case.events:
            return (yield from self._judged_for_its_event(record))
        broken = []
        for finding in self._confirming.each_finding(record, known=list(self.convictions)):
            broken.append(name := finding.rule.name)
            if name not in self.convictions:
                yield from self._convicted(record, finding, name)
            elif not finding.needs_a_longer_run:
                causes = [story.cause(self.convictions[name].record), *self.other_causes[name]]
                if causes[0] and (cause := story.cause(record)) not in causes:
                    self.other_causes[name].append(cause)
        return any(name in self.convictions for name in broken)

    def _judged_for_its_event(self, record: Record) -> Generator[Conviction, None, bool]:
        """Each event gets one finding of its own, so that it hides none that a fault brings."""
        event = min(record.case.events)
        is_there_anyhow = self._confirming.findings(self.runs.one(record.case.plain))
        for name, finding in self._confirming.findings(record).items():
            if event not in self.convictions and name not in is_there_anyhow:
                yield from self._convicted(record, finding, event)
        return event in self.convictions

    def _convicted(self, record: Record, finding: Finding, key: str) -> Iterator[Conviction]:
        name, caveats = finding.rule.name, self.tally.caveats
        try:
            conviction = self._confirming.convict(record, finding)
        except OutOfTime:
            seen = f"one run broke {name}, and the budget ended before it could be played again"
            self._no_pass_since.append(f"{seen}. Give the search more seconds")
            raise
        except RestsOnTheBox as error:
            self._no_pass_since.append(str(error))
            caveats.add(f"{name}: a run broke it, but the box may be the cause")
            return
        if conviction:
            self.convictions[key] = conviction
            yield conviction
        elif not finding.needs_a_longer_run:
            seen = printable(f"{name}: one run showed this, and no replay did: {finding.message}")
            caveats.add(seen)
            if not finding.rests_on_habits:  # so chance in the runs beside it cannot explain it
                self._no_pass_since.append(f"{seen}. Look for a race in the program")

    def _check_that_a_pass_would_be_true(self) -> None:
        for why in self._no_pass_since:
            raise CannotJudge(why)
        if self._first_wave is None or self._first_wave:
            total = self._first_wave_runs
            done = f"{total - len(self._first_wave or ())} of {total} runs"
            raise CannotJudge(TOO_SHORT.format(done=done if total else "none of it"))
        if not self.tally.faults:
            raise CannotJudge(
                "no fault fired, so nothing was checked: in its later runs the program did not "
                "make the calls of its first"
            )

    def _with_spare_holdings(self, usual: Record) -> Record | None:
        can_short = all(self.runs.setting.instrument(each).may_short for each in usual.prices)
        sells = any(
            report.terms.side == "sell" for each in usual.placements for report in each.made
        )
        if can_short or not sells:
            return None
        return self.runs.one(replace(usual.case, spare_holdings=True))
