"""What a program's search has checked, and what it has not."""

from collections.abc import Callable, Iterator

from orderproof.models.cases import EVENTS
from orderproof.models.judge import neglect, rules
from orderproof.models.judge.comparison import PATIENCE_SECONDS
from orderproof.models.judge.course import courses_of
from orderproof.models.judge.habits import Habits
from orderproof.models.record import Record
from orderproof.models.subjects.program.confirming import lacking_in
from orderproof.models.subjects.program.runs import Runs
from orderproof.printing import printable


class Coverage:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._tally, self._settings = runs, runs.tally, runs.program.settings
        self._judged = 0
        self._has_crashed = False

    def begin(self, usual: Record, say: Callable[[str], object]) -> None:
        self._note(*self._out_of_sight(usual))
        if (seconds := self._runs.setting.candles_last_seconds) < usual.seconds:
            ran_out = (
                f"candles run out after {seconds / 60:g} minutes, and the price then stands still"
            )
            say(f"Your {ran_out}.")
            self._note(f"the rest of each run: your {ran_out}")

    def add(self, record: Record) -> None:
        self._judged += 1
        self._note(*(f"what it does with this: {each}" for each in lacking_in(record)))
        self._note(*_refused_by_the_box(record))
        if record.case.troubles and not record.troubled:
            self._note("some of the plan's faults: the call that they were for did not come again")
        crashes = [each for each in record.exits if each.action.result and each.action.result > 0]
        is_asked = any(each.kill == "politely" for each in record.case.troubles)
        if record.troubled and crashes and not (self._has_crashed or is_asked):
            self._has_crashed, trouble = True, record.troubled[0].trouble
            self._note(
                "what happens if nothing restarts it: it died with exit status "
                f"{crashes[0].action.result} after this, at `{trouble.call}`: {trouble.story}"
            )
        if event := min(record.case.events & {"closed_by_hand", "liquidation"}, default=None):
            self._note(*_entered_again(record, EVENTS[event]))

    def end(self) -> None:
        """An invariant that rests on a habit is checked only if the program has that habit."""
        unchecked = dict(self._without_a_habit(Habits(self._runs.with_no_fault)))
        unchecked |= {name: f"waived, because {why}" for name, why in self._settings.waived.items()}
        self._note(*(f"{name}: {why}" for name, why in unchecked.items() if why))
        own = (each.name for each in self._runs.program.invariants)
        for name in (each for each in (*rules.RULES, *own) if each not in {*unchecked, *EVENTS}):
            self._tally.judged[name] = self._judged

    def _without_a_habit(self, habits: Habits) -> Iterator[tuple[str, str]]:
        """Each with the reason, or with none if it cannot apply to this program."""
        settings, usual = self._settings, habits.records[0]
        if not settings.max_position:
            yield rules.LIMIT.name, f"give --max-position {next(iter(courses_of(usual)))}=N"
        if habits.bare_seconds("stop") is None and not settings.stop_within_seconds:
            yield rules.UNPROTECTED.name, "give `stop_within_seconds` if it is meant to keep a stop"
        if habits.bare_seconds("target") is None:
            yield rules.NO_TARGET.name, ""
        if not habits.comes_back_to_flat:
            yield (
                rules.KEPT.name,
                "with no fault it never came back to flat, so only some exits count",
            )
        if not any(each.margins for each in habits.records):
            yield from ((each.name, "") for each in (rules.LEVERAGE, rules.LIQUIDATED))
        if neglect.longest_pause_seconds(usual) is None:
            for rule in (rules.FORGOTTEN, rules.UNCANCELED):
                yield rule.name, "it never looks at an order, even with no fault"
        if not any(len(each.entries) > 2 for each in habits.courses):
            yield rules.RESUMES.name, "it enters too seldom in a run to show a stall"

    def _out_of_sight(self, usual: Record) -> Iterator[str]:
        yield "a second copy of it, a restored backup, and faults beyond a healthy venue's bounds"
        if not self._settings.probe:
            yield "what it believes that it holds: give a `probe`"
        if self._settings.keeps_no_state:
            yield "its trading after a restart, since `keeps_no_state` is set"
        if "SO_RCVTIMEO" in usual.real_timers:
            yield "its timeouts by SO_RCVTIMEO, which stay on the real clock"
        if count := len(usual.unknown_orders):
            yield (
                f"a start from empty state: it asked for {count} earlier orders that the mock lacks"
            )

    def _note(self, *caveats: str) -> None:
        self._tally.caveats.update(map(printable, caveats))


def _refused_by_the_box(record: Record) -> Iterator[str]:
    for each in sorted(record.other_hosts | record.other_addresses)[:5]:
        yield f"its calls to {each}, which fail in the box"
    for each in sorted(record.refused_writes)[:5]:
        yield f"its write to {each}, which the box refused"
    if record.distrusted:
        yield "the connections on which it did not trust the box's certificate"


def _entered_again(record: Record, event: str) -> Iterator[str]:
    """Some programs are meant to, whenever they are flat and their reason to enter holds."""
    until = record.calm_at + PATIENCE_SECONDS
    entries = (each for course in courses_of(record).values() for each in course.entries)
    if record.troubled and any(record.calm_at < each.at <= until for each in entries):
        yield f"whether you want it to enter again at once, as it did after {event}"
