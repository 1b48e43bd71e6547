"""The plan for a program: each class of call that it made with no fault meets each class of fault.

A run can cost seconds, so the likeliest harm comes first. The calls that a fault brings out are the
program's recovery code, and get faults in turn, to three deep. A few runs by chance follow.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain
from random import Random
from typing import Any, cast

from msgspec.structs import replace

from orderproof.mockex import Dialect
from orderproof.models import faults
from orderproof.models.cases import LEG_SECONDS, STILL_SECONDS, Case, Trouble
from orderproof.models.engines import call_classes, program_events
from orderproof.models.engines.call_classes import Classed, classed, first_of_each, is_public
from orderproof.models.faults import KINDS, CallKind, Fault
from orderproof.models.history import Call
from orderproof.models.judge.sizing import moves_for
from orderproof.models.record import Record, is_a_write, is_in_doubt
from orderproof.models.subjects.program.program import Settings

DEPTH = 3
SWARM_RUNS = 6
_RECOVERS_WITHIN_SECONDS = 90
_FIRST = ("acted_504", "error_504", "stale", "fills_then_504", "queued")  # to stand for their class
_LONGEST_FAULT_SECONDS = 120  # so that it is over while the market stands still


class Plan:
    def __init__(
        self, settings: Settings, dialect: Dialect, usual: Record, with_spare: Record | None
    ) -> None:
        self._settings, self._dialect, self._usual = settings, dialect, usual
        self._moves = moves_for([usual], "", 1)
        self._calls = list(classed(usual))
        self._writes = list(first_of_each(_writes_among(self._calls)).values())
        spare = _writes_among(list(classed(with_spare))) if with_spare else []
        # Its sales are tried where a second one would go through.
        spare_sales = {key: each for key, each in first_of_each(spare).items() if each.is_a_sale}
        self._first_writes = [spare_sales.get(each.key, each) for each in self._writes]
        self._known = {each.key for each in self._calls}
        self._quirks = tuple(each for each in dialect.known_quirks if each not in settings.waived)
        self._seen: set[Hashable] = set()
        self._planned: set[Case] = set()

    def first_wave(self) -> list[Case]:
        """Both twins of every class of write, and then a kill."""
        return self._new(self._wave_for(self._first_writes))

    def rest(self, others: Sequence[Record], is_virtual: bool) -> list[Case]:
        """`others` have no fault either. They show calls that the usual market does not ask for."""
        usual, base, make = self._usual, self._usual.case, self._case
        self._moves = moves_for([usual, *others], "", 1)
        every = [*self._calls, *chain.from_iterable(map(classed, others))]
        self._known |= {each.key for each in every}
        all_writes = list(first_of_each(_writes_among(every)).values())
        writes = [*self._first_writes, *all_writes[len(self._writes) :]]
        by_role = list(
            {
                (each.call.name, each.role, each.is_a_sale): each for each in reversed(writes)
            }.values()
        )[::-1]
        firsts = list({each.is_a_sale: each for each in reversed(writes) if each.places}.values())[
            ::-1
        ]
        first_order_at = usual.placements[0].at
        reads = first_of_each([each for each in self._calls if not is_a_write(each.call)]).values()
        later_reads = first_of_each(
            [
                each
                for each in self._calls
                if each.call.at > first_order_at and not is_a_write(each.call)
            ]
        )
        leading = call_classes.leading_to_a_write(self._calls)
        bodies = self._settings.signals.bodies if self._settings.signals else ()
        down_seconds = min((STILL_SECONDS + LEG_SECONDS) * self._moves.pace, 86_400)
        cases = chain(
            self._wave_for([*writes, *self._writes]),
            self._cross(leading, lambda call: [faults.error_500]),
            program_events.restart_cases([usual, *others], self._writes, make, down_seconds),
            self._each(by_role, kill="later"),
            self._each(by_role, falls_first=True, kill="later"),
            self._cross(
                reads, lambda call: _at_the_start(call) if call.at <= first_order_at else []
            ),
            self._cross(writes, lambda call: [faults.refused, faults.fills, faults.part_fills]),
            program_events.stream_cases(usual, self._writes, make),
            program_events.signal_cases(usual, bodies, make),
            program_events.event_cases(usual, self._writes, self._dialect, make, is_virtual),
            program_events.missed_exit_cases(_writes_among(self._calls), make, self._moves.pace),
            self._each(by_role, kill="politely"),
            self._each(writes, kill="before"),
            self._wave_for(call_classes.with_most_at_stake(_writes_among(every))),
            self._cross(by_role, self._one_of_each_class),
            self._each(firsts, kill="later", down_seconds=down_seconds),
            self._each(firsts, falls_first=True, kill="later", down_seconds=down_seconds),
            (replace(base, part_fills=True), replace(base, foreign_orders=True)),
            (replace(each, foreign_orders=True) for each in self._each(firsts[:1], kill="later")),
            (
                replace(each, quirks=self._quirks)
                for each in (base, *self._cross(firsts, lambda call: [faults.acted_504]))
            ),
            self._cross(leading, lambda call: [] if is_public(call) else [faults.lagging]),
            self._cross(later_reads.values(), _for_a_read),
            self._cross(firsts, self._each_unclear_answer),
            self._cross(firsts, lambda call: [faults.outage(_LONGEST_FAULT_SECONDS)]),
        )
        return self._new(cases)

    def deeper(self, record: Record) -> Iterator[Case]:
        """Faults for the calls with which it met the case's last trouble."""
        case = record.case
        is_an_event = any(each.event for each in case.troubles)
        if not 0 < len(record.troubled) == len(case.troubles) < DEPTH or is_an_event:
            return
        last = record.troubled[-1]
        is_doubted = last.call is not None and is_a_write(last.call) and is_in_doubt(last.call)
        doubt = last.call and (
            last.call.operation.kind,
            bool(last.call.made),
            bool(last.trouble.kill),
        )
        since = last.call.index if last.call else record.history.index(last)
        after = first_of_each([each for each in classed(record) if each.call.index > since])
        for key, (_, call, *_) in after.items():
            if call.at > record.calm_at + _RECOVERS_WITHIN_SECONDS or is_public(call):
                continue
            writes = is_a_write(call)
            what = key[:3] if writes and isinstance(key, tuple) else key  # whatever came before it
            is_new = not any(
                each == what or (writes and isinstance(each, tuple) and each[:3] == what)
                for each in self._known
            )
            is_a_look = is_doubted and not writes
            is_at_a_start = bool(last.trouble.kill) and not writes and call.at < record.calm_at + 2
            if (is_new or is_a_look or is_at_a_start) and (what, doubt) not in self._seen:
                self._seen.add((what, doubt))
                worse = (
                    [faults.acted_504, faults.error_504]
                    if writes
                    else [faults.lagging, faults.error_500]
                )
                more = [Trouble(call.name, call.nth, each) for each in worse]
                if is_new and call.operation.kind != "info":
                    more.append(Trouble(call.name, call.nth, kill="after"))
                yield from (replace(case, troubles=(*case.troubles, each)) for each in more)
            is_doubted &= not writes

    def swarm(self) -> list[Case]:
        """Each has several troubles, spread over the first half of the run. The moves follow."""
        usual, cases = self._usual, []
        calls = [
            each
            for each in usual.of(Call)
            if each.operation.kind != "info" and each.at < usual.seconds / 2 and self._healthy(each)
        ]
        writes = list(filter(is_a_write, calls))
        for number in range(SWARM_RUNS if writes else 0):
            random = Random(f"{usual.case.seed}/{number}")
            drawn = {random.choice(writes if random.random() < 0.7 else calls) for _ in range(4)}
            troubles = tuple(self._any_trouble(call, random) for call in calls if call in drawn)
            quirks = tuple(each for each in self._quirks if random.random() < 0.5)
            steered = self._case(usual, troubles[-1], random.random() < 0.5)
            cases.append(
                replace(steered, troubles=troubles, quirks=quirks, part_fills=number % 2 == 1)
            )
        return cases

    def _new(self, cases: Iterable[Case]) -> list[Case]:
        waived = self._settings.waived.keys()
        new = [
            each
            for each in dict.fromkeys(cases)
            if each not in self._planned and not each.events & waived
        ]
        self._planned.update(new)
        return new

    def _case(self, record: Record, trouble: Trouble, falls_first: bool) -> Case:
        first = "fall" if falls_first else "rise"
        moves = replace(self._moves, call=trouble.call, nth=trouble.nth, first=first)
        return replace(record.case, troubles=(trouble,), moves=moves)

    def _each(
        self, some: Iterable[Classed], falls_first: bool = False, **trouble: Any
    ) -> list[Case]:
        return [
            self._case(record, Trouble(call.name, call.nth, **trouble), falls_first)
            for record, call, *_ in some
        ]

    def _cross(
        self, some: Iterable[Classed], faults_for: Callable[[Call], list[Fault]]
    ) -> Iterator[Case]:
        for each in some:
            for fault in faults_for(each.call):
                yield from self._each([each], fault=fault)

    def _wave_for(self, writes: list[Classed]) -> Iterator[Case]:
        yield from self._cross(writes, lambda call: [faults.acted_504, faults.error_504])
        yield from self._each(writes, kill="after")

    def _any_trouble(self, call: Call, random: Random) -> Trouble:
        if random.random() < 0.2:
            return Trouble(call.name, call.nth, kill=random.choice(("before", "after", "later")))
        return Trouble(call.name, call.nth, random.choice(self._healthy(call)))

    def _healthy(self, call: Call) -> list[Fault]:
        """What a healthy venue on a real network can do to such a call."""
        found = [
            faults.usual(name)
            for name, kind in KINDS.items()
            if kind.within_bounds and call.operation.kind in kind.meets and name != "ok"
            if self._dialect.only_accepts_cancels or not kind.slows_cancel
        ]
        shorter = (
            each(_LONGEST_FAULT_SECONDS) if each.seconds > _LONGEST_FAULT_SECONDS else each
            for each in found
        )
        return sorted(shorter, key=lambda fault: fault.name not in _FIRST)

    def _one_of_each_class(self, call: Call) -> list[Fault]:
        classes = {_class_of(faults.ok, call): faults.ok}
        for fault in self._healthy(call):
            classes.setdefault(_class_of(fault, call), fault)
        _, *others = classes.values()
        return [each(20) if each.name == "rate_limited" else each for each in others]

    def _each_unclear_answer(self, call: Call) -> list[Fault]:
        """Retry layers tell them apart, by status or by the kind of error."""
        unclear = _class_of(faults.acted_504, call)
        alike = [each for each in self._healthy(call) if _class_of(each, call) == unclear]
        return [*{KINDS[each.name].looks: each for each in alike}.values(), faults.slow]


def _writes_among(calls: list[Classed]) -> list[Classed]:
    """One that the venue refuses anyhow has nothing to lose."""
    return [
        each
        for each in calls
        if is_a_write(each.call) and each.call.outcome in ("found", "accepted")
    ]


def _class_of(fault: Fault, call: Call) -> Hashable:
    return KINDS[fault.name].class_at(cast(CallKind, call.operation.kind))


def _at_the_start(call: Call) -> list[Fault]:
    """Setting leverage, reading the rules, getting a listen key."""
    return [faults.error_504, faults.refused] if call.operation.writes else [faults.error_504]


def _for_a_read(call: Call) -> list[Fault]:
    if call.operation.writes:
        return [faults.error_504]
    if is_public(call):
        return [faults.endpoint_down]
    return [faults.lagging, faults.endpoint_down, faults.dropped, faults.rate_limited(20)]
