"""The plan for a program: each class of call that it made with no fault meets each class of fault.

A run can cost seconds, so the likeliest bugs come first. The calls that a fault brings out are the
program's recovery code, and get faults in turn, to three deep. A few runs by chance follow.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from random import Random
from typing import Any, cast

from msgspec.structs import replace

from orderproof.mockex import DIALECTS, STREAM_FAULTS
from orderproof.models import faults
from orderproof.models.faults import KINDS, CallKind, Fault
from orderproof.models.subjects.program.case import FILL, SIGNAL, Case, Trouble
from orderproof.models.subjects.program.program import Settings
from orderproof.models.subjects.program.record import Called, Changed, Listened, Record, Signaled

DEPTH = 3
SWARM_RUNS = 6
_LONG_DOWNTIME_SECONDS = 300
_RECOVERS_WITHIN_SECONDS = 90
_ORDER_STREAM_FAULTS = [each for each in STREAM_FAULTS if each != "depth_gap"]
_FIRST = ("acted_504", "error_504", "stale", "fills_then_504", "queued")  # to stand for their class


class Plan:
    def __init__(self, settings: Settings, usual: Record) -> None:
        self._settings, self._usual = settings, usual
        self._dialect = DIALECTS[settings.venue]
        self._classes = _classes(usual)
        self._seen: set[Hashable] = set()

    def first_cases(
        self, other_markets: Sequence[Case], with_spare: Record | None
    ) -> tuple[list[Case], list[Case]]:
        """Those with one trouble at most: the first wave, and the rest."""
        base, calls = self._usual.case, list(self._classes.values())
        reads = [each for each in calls if not each.writes]
        writes = [each for each in calls if each.writes]
        spare_calls = _classes(with_spare).values() if with_spare else ()
        spare_sales = [each for each in spare_calls if each.is_sale]
        if spare_sales:  # its sales are tried where a second one would go through
            writes = [each for each in writes if not each.is_sale] + spare_sales
        placements = [each for each in writes if each.kind == "place"]
        buys = [each for each in placements if not each.is_sale]
        sales = [each for each in placements if each.is_sale]
        firsts = buys[:1] + sales[:1]
        not_at_a_call = *self._stream_troubles(), *self._signal_troubles()

        def case(call: Called, **trouble: Any) -> Case:
            troubles = (Trouble(call.name, call.nth, **trouble),)
            return replace(base, troubles=troubles, spare_holdings=call in spare_sales)

        def cross(some: list[Called], faults_for: Callable[[Called], list[Fault]]) -> list[Case]:
            return [case(call, fault=fault) for call in some for fault in faults_for(call)]

        wave = [
            *(case(each, fault=faults.acted_504) for each in writes),
            *(case(each, kill="after") for each in writes),
        ]
        cases = chain(
            (case(each, kill="later") for each in writes),
            cross(writes, self._one_of_each_class),
            (replace(base, troubles=(each,)) for each in not_at_a_call),
            (case(each, fault=faults.acted_504) for each in calls if spare_sales and each.is_sale),
            (case(each, kill="later", down_seconds=_LONG_DOWNTIME_SECONDS) for each in firsts),
            (case(each, kill="before") for each in writes),
            (replace(base, part_fills=True), replace(base, foreign_orders=True), *other_markets),
            (replace(case(each, kill="later"), foreign_orders=True) for each in firsts[:1]),
            (replace(base, quirks=tuple(self._dialect.known_quirks)),),
            cross(reads, _for_a_read),
            cross(firsts, self._each_unclear_answer),
            (case(each, fault=faults.outage(300)) for each in firsts),
        )
        return wave, [each for each in dict.fromkeys(cases) if each not in wave]

    def deeper(self, record: Record) -> Iterator[Case]:
        """Faults for the calls with which it met the case's last trouble."""
        case = record.case
        if not 0 < len(record.troubled) == len(case.troubles) < DEPTH:
            return
        last, trouble = record.troubled[-1], case.troubles[-1]
        is_in_doubt = isinstance(last, Called) and last.writes and last.outcome == "unclear"
        doubt = isinstance(last, Called) and (last.kind, bool(last.made), bool(trouble.kill))
        after = record.entries[record.entries.index(last) + 1 :]
        for key, call in _classes(replace(record, entries=after), whole=record).items():
            if call.at > record.calm_at + _RECOVERS_WITHIN_SECONDS or _is_public(call):
                continue
            is_new, is_a_look = key not in self._classes, is_in_doubt and not call.writes
            if (is_new or is_a_look) and (key, doubt) not in self._seen:
                self._seen.add((key, doubt))
                worse = [faults.acted_504] if call.writes else [faults.lagging, faults.error_500]
                more = [Trouble(call.name, call.nth, each) for each in worse]
                if is_new and call.kind != "info":
                    more.append(Trouble(call.name, call.nth, kill="after"))
                yield from (replace(case, troubles=(*case.troubles, each)) for each in more)
            is_in_doubt &= not call.writes

    def swarm(self) -> list[Case]:
        """Each has several troubles, spread over the first half of the run."""
        usual, cases = self._usual, []
        calls = [
            each
            for each in usual.of(Called)
            if each.kind != "info" and each.at < usual.seconds / 2 and self._healthy(each.kind)
        ]
        writes = [each for each in calls if each.writes]
        for number in range(SWARM_RUNS if writes else 0):
            random = Random(f"{usual.case.seed}/{number}")
            drawn = {random.choice(writes if random.random() < 0.7 else calls) for _ in range(4)}
            troubles = tuple(self._any_trouble(call, random) for call in calls if call in drawn)
            quirks = tuple(each for each in self._dialect.known_quirks if random.random() < 0.5)
            cases.append(
                replace(usual.case, troubles=troubles, quirks=quirks, part_fills=number % 2 == 1)
            )
        return cases

    def _any_trouble(self, call: Called, random: Random) -> Trouble:
        if random.random() < 0.2:
            return Trouble(call.name, call.nth, kill=random.choice(("before", "after", "later")))
        return Trouble(call.name, call.nth, random.choice(self._healthy(call.kind)))

    def _healthy(self, call_kind: str) -> list[Fault]:
        """What a healthy venue on a real network can do to such a call."""
        found = [
            faults.usual(name)
            for name, kind in KINDS.items()
            if kind.within_bounds and call_kind in kind.meets and name != "ok"
            if self._dialect.only_accepts_cancels or not kind.slows_cancel
        ]
        return sorted(found, key=lambda fault: fault.name not in _FIRST)

    def _one_of_each_class(self, call: Called) -> list[Fault]:
        classes = {_class_of(faults.ok, call): faults.ok}
        for fault in self._healthy(call.kind):
            classes.setdefault(_class_of(fault, call), fault)
        _, *others = classes.values()
        return [each(20) if each.name == "rate_limited" else each for each in others]

    def _each_unclear_answer(self, call: Called) -> list[Fault]:
        """Retry layers tell them apart, by status or by the kind of error."""
        unclear = _class_of(faults.acted_504, call)
        alike = [each for each in self._healthy(call.kind) if _class_of(each, call) == unclear]
        return [*{KINDS[each.name].looks: each for each in alike}.values(), faults.slow]

    def _stream_troubles(self) -> Iterator[Trouble]:
        """They come just as an order fills, the first on each side."""
        fills = [each.report for each in self._usual.of(Changed) if each.report.status == "filled"]
        firsts: dict[str, int] = {}  # by side
        for nth, report in enumerate(fills, 1):
            firsts.setdefault(report.terms.side, nth)
        about = {each.about for each in self._usual.of(Listened)}
        for nth in firsts.values():
            yield Trouble(FILL, nth, kill="before")
            if "orders" in about:
                yield from (Trouble(FILL, nth, stream=each) for each in _ORDER_STREAM_FAULTS)
        if "prices" in about:
            for fault in STREAM_FAULTS:
                yield Trouble("place", 2, stream=fault, stream_of="prices")

    def _signal_troubles(self) -> Iterator[Trouble]:
        bodies = len(self._settings.signals.bodies) if self._settings.signals else 0
        for signal in list(self._usual.of(Signaled))[: min(bodies, 4)]:
            yield Trouble(SIGNAL, signal.nth, signal="twice")
            yield Trouble(SIGNAL, signal.nth, signal="late")
            yield Trouble(SIGNAL, signal.nth, kill="before", down_seconds=20)


def _classes(record: Record, whole: Record | None = None) -> dict[Hashable, Called]:
    """The first call of each class. What it reads as it starts for the first time is left out."""
    first_order_at = next((each.at for each in (whole or record).placements), 0)
    sides = {each.report.order_id: each.report.terms.side for each in (whole or record).of(Changed)}
    found: dict[Hashable, Called] = {}
    for call in record.of(Called):
        if call.kind == "invalid" or call.at < first_order_at:
            continue
        order: Hashable = None
        if call.terms:
            order = call.terms.side, call.terms.kind
        elif call.about:
            order = sides.get(call.about[0])
        has_ended = bool(call.shown) and not call.shown[0].working
        answer = (call.outcome == "missing", has_ended) if call.kind == "status" else None
        found.setdefault((call.endpoint, order, answer), call)
    return found


def _class_of(fault: Fault, call: Called) -> Hashable:
    return KINDS[fault.name].class_at(cast(CallKind, call.kind))


def _for_a_read(call: Called) -> list[Fault]:
    if _is_public(call):
        return [faults.endpoint_down]
    return [faults.lagging, faults.endpoint_down, faults.dropped, faults.rate_limited(20)]


def _is_public(call: Called) -> bool:
    """It reads prices, rules or the time, which say nothing of the program's orders."""
    return call.kind == "info" and not call.reads_the_account
