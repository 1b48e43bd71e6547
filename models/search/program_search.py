"""A whole search of one program: the first run, the plan, and what to say of the rest."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from orderproof.models.engines.first_wave import TOO_SHORT
from orderproof.models.engines.program_plan import Plan
from orderproof.models.errors import CannotJudge
from orderproof.models.search.searching import Search
from orderproof.models.subjects.program import neglect, rules
from orderproof.models.subjects.program.case import Case
from orderproof.models.subjects.program.exposure import peak, plain
from orderproof.models.subjects.program.first_run import first_run, markets_for
from orderproof.models.subjects.program.jury import Conviction, Jury, RestsOnTheBox, lacking_in
from orderproof.models.subjects.program.program import Program, Settings
from orderproof.models.subjects.program.record import Record
from orderproof.models.subjects.program.runs import OutOfTime, Runs
from orderproof.models.tally import Tally
from orderproof.printing import printable

_USUAL_WAVES = 9  # of runs side by side, in real time


@dataclass
class ProgramSearch:
    program: Program
    wanted: Search
    jobs: int = 1
    say: Callable[[str], object] = lambda line: None
    on_progress: Callable[[], object] = lambda: None
    tally: Tally = field(default_factory=Tally)
    convictions: dict[str, Conviction] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.runs = Runs(self.program, self.jobs, self.tally)
        self._jury = Jury(self.runs)
        self._first_wave: list[Case] | None = None  # what is left of it
        self._first_wave_runs = 0
        self._no_pass_since: list[str] = []
        self._begun, self._has_crashed = 0, False
        self._checked: list[str] = []

    def __iter__(self) -> Iterator[Conviction]:
        """Yields each rule's first conviction, as soon as there is one."""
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
        self._note_what_is_not_checked(usual)
        if runs.fit_into_memory(usual):
            self.say(f"Memory is short, so runs go {runs.jobs} at a time.")
        runs.stop_at = time.monotonic() + (wanted.seconds or math.inf)
        with suppress(OutOfTime):
            yield from self._judged(usual)
            yield from self._through_the_plan(usual)
        if not self.convictions:
            self._check_that_a_pass_would_be_true()

    def _through_the_plan(self, usual: Record) -> Iterator[Conviction]:
        runs, wanted = self.runs, self.wanted
        plan = Plan(self.program.settings, usual)
        others = self._jury.other_markets(usual.case)
        ours = slice(wanted.shard, None, wanted.shards)
        first_wave, rest = plan.first_cases(others, self._with_spare_holdings(usual))
        cases = [*first_wave, *rest][ours]
        # A shard that gets no part of the first wave must still run one case.
        self._first_wave = first_wave[ours] or cases[:1]
        self._first_wave_runs = len(self._first_wave)
        swarm = plan.swarm()[ours]
        self.tally.plan_total = len(cases) + len(swarm)
        while cases or swarm:
            wave, cases, swarm = (cases, [], swarm) if cases else (swarm, [], [])
            for record in runs.each(self._within_the_budget(wave)):
                yield from self._judged(record)
                if record.case in self._first_wave:
                    self._first_wave.remove(record.case)
                deeper = [] if self._is_tainted(record) else list(plan.deeper(record))
                cases += deeper
                self.tally.plan_done += 1
                self.tally.plan_total += len(deeper)
                self.on_progress()

    def _check_that_a_pass_would_be_true(self) -> None:
        for why in self._no_pass_since:
            raise CannotJudge(why)
        if self._first_wave is None or self._first_wave:
            total = self._first_wave_runs
            done = (
                f"{total - len(self._first_wave or ())} of {total} runs" if total else "none of it"
            )
            raise CannotJudge(TOO_SHORT.format(done=done))
        if not self.tally.faults:
            raise CannotJudge(
                "no fault fired, so nothing was checked: in its later runs the program did not "
                "make the calls of its first"
            )

    def _within_the_budget(self, cases: list[Case]) -> Iterator[Case]:
        wanted = self.wanted
        most_runs = math.inf if wanted.runs is None else wanted.share(wanted.runs)
        for case in cases:
            self._begun += 1
            if self._begun <= most_runs and not (wanted.stops_when_broken and self.convictions):
                yield case

    def _is_tainted(self, record: Record) -> bool:
        return any(each.record.case == record.case for each in self.convictions.values())

    def _judged(self, record: Record) -> Iterator[Conviction]:
        tally = self.tally
        tally.judged.update(self._checked)
        tally.caveats.update(f"what it does with this: {each}" for each in lacking_in(record))
        tally.caveats.update(map(printable, _refused_by_the_box(record)))
        self._note_a_restart_that_adds(record)
        self._note_a_crash(record)
        for name, finding in self._jury.findings(record, list(self.convictions)).items():
            try:
                conviction = self._jury.convict(record, finding)
            except OutOfTime:
                seen = f"one run broke {name}, and the budget ended before it could be played again"
                self._no_pass_since.append(f"{seen}. Give the search more seconds")
                raise
            except RestsOnTheBox as error:
                self._no_pass_since.append(str(error))
                tally.caveats.add(f"{name}: a run broke it, but the box may be the cause")
                continue
            if conviction:
                self.convictions[name] = conviction
                yield conviction
            elif not finding.needs_a_longer_run:
                tally.caveats.add(
                    printable(f"{name}: one run showed this, and no replay did: {finding.message}")
                )

    def _with_spare_holdings(self, usual: Record) -> Record | None:
        can_short = all(self.runs.setting.instrument(each).may_short for each in usual.prices)
        if can_short or not _sells(usual):
            return None
        return self.runs.one(replace(usual.case, spare_holdings=True))

    def _note_a_crash(self, record: Record) -> None:
        crashes = (each for each in record.exits if each.code)
        if record.troubled and not self._has_crashed and (crash := next(crashes, None)):
            self._has_crashed, trouble = True, record.case.troubles[0]
            self.tally.caveats.add(
                f"what happens if nothing restarts it: it died with exit status {crash.code} "
                f"after this, at `{trouble.call}`: {trouble.story}"
            )

    def _note_a_restart_that_adds(self, record: Record) -> None:
        case, limits = record.case, self.program.settings.max_position
        if [each.kill for each in case.troubles] != ["later"] or case.foreign_orders:
            return
        for symbol in record.prices.keys() - limits.keys():
            most = peak(record, symbol, "buy", record.seconds)
            usually = peak(self.runs.one(case.plain), symbol, "buy", record.seconds)
            is_told = any("a restart alone" in each for each in self.tally.caveats)
            if most * 10 > usually * 11 and not is_told:
                self.tally.caveats.add(
                    f"a restart alone took it to {plain(most)} {symbol}, "
                    f"from at most {plain(usually)}. Give --max-position to have that judged"
                )

    def _note_what_is_not_checked(self, usual: Record) -> None:
        settings, caveats = self.program.settings, self.tally.caveats
        unchecked = {name: f"waived, because {why}" for name, why in settings.waived.items()}
        if unlimited := sorted(usual.prices.keys() - settings.max_position.keys()):
            caveats.add(f"{rules.LIMIT.name}: give --max-position {unlimited[0]}=N")
        if not settings.stop_within_seconds:
            unchecked.setdefault(rules.UNPROTECTED.name, "give `stop_within_seconds`")
        if neglect.longest_pause_seconds(usual) is None:
            for rule in (rules.FORGOTTEN, rules.UNCANCELED):
                unchecked.setdefault(rule.name, "it never looks at an order, even with no fault")
        caveats.update(f"{name}: {why}" for name, why in unchecked.items())
        self._checked = [
            name
            for name in rules.RULES
            if name not in unchecked and (name != rules.LIMIT.name or settings.max_position)
        ]
        caveats.update(map(printable, _out_of_sight(settings, usual)))
        if (seconds := self.runs.setting.candles_last_seconds) < usual.seconds:
            ran_out = (
                f"your candles run out after {seconds / 60:g} minutes, and the price then stands"
            )
            self.say(f"{ran_out.capitalize()} still.")
            caveats.add(f"the rest of each run: {ran_out} still")


def _out_of_sight(settings: Settings, usual: Record) -> Iterator[str]:
    yield "a second copy of it, a restored backup, and faults beyond a healthy venue's bounds"
    if not settings.probe:
        yield "what it believes that it holds: give a `probe`"
    if not _sells(usual):
        yield "its sales, since it made none"
    if "SO_RCVTIMEO" in usual.real_timers:
        yield "its timeouts by SO_RCVTIMEO, which stay on the real clock"
    if count := len(usual.unknown_orders):
        yield f"a start from empty state: it asked for {count} earlier orders that the mock lacks"


def _refused_by_the_box(record: Record) -> Iterator[str]:
    for each in sorted(record.other_hosts | record.other_addresses)[:5]:
        yield f"its calls to {each}, which fail in the box"
    for each in sorted(record.refused_writes)[:5]:
        yield f"its write to {each}, which the box refused"
    if record.distrusted:
        yield "the connections on which it did not trust the box's certificate"


def _sells(record: Record) -> bool:
    return any(each.is_sale for each in record.placements)
