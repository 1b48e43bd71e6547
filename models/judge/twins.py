"""Two runs that look the same to a program, and in which the venue did otherwise with one order.

Say a buy of 1 gets a 504. In one twin the order exists, and in the other it does not. A program
that finds out which soon closes the gap. One that does not stays apart by exactly 1, while it goes
on trading. That needs no peak and no direction.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from orderproof.models import faults
from orderproof.models.cases import LEG_SECONDS, Case, Trouble
from orderproof.models.faults import KINDS, Fault
from orderproof.models.judge import rules
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import Course, Span, State, course_of, worth
from orderproof.models.judge.rules import Finding
from orderproof.models.record import WRITES

_ROOM = 0.25  # of the order


def twin_of(case: Case) -> Case | None:
    for at, trouble in enumerate(case.troubles):
        if trouble.call in WRITES and (flipped := _flipped(trouble)):
            return replace(case, troubles=(*case.troubles[:at], flipped, *case.troubles[at + 1 :]))
    return None


def come_together(compared: Comparison) -> Iterator[Finding]:
    """A twin that holds less than the run with no fault may rightly have skipped an entry."""
    call = compared.faulted_write
    terms = call and call.operation.terms
    if not (terms and compared.has_the_same_fills) or compared.trades_by_chance:
        return
    course, size = course_of(compared.record, terms.symbol), float(terms.quantity)
    for usual, later in compared.beside(course)[:1]:
        if _apart(compared, course, usual, later, size) and (twin := compared.twin()):
            for span in _apart(compared, course, course_of(twin, terms.symbol), 0, size):
                message = (
                    "it never learned what became of that order. It traded on for "
                    f"{span.seconds / 60:.0f} minutes with "
                    f"{worth(compared.record, terms.symbol, size, span.first)} more than it counted"
                )
                at = max(span.first.at, compared.record.calm_at) + compared.patience_seconds
                yield Finding(rules.UNHEARD, message, at)


def _apart(
    compared: Comparison, ours: Course, theirs: Course, later: float, size: float
) -> list[Span]:
    """The long stretches in which we hold that much more, while both trade in both directions."""

    def is_apart(state: State) -> bool:
        # Two runs that trade alike may still be a moment out of step.
        others = theirs.between(state.at + later - 60, state.at + later + 60)
        more = (state.held(state.side) - each.held(state.side) for each in others)
        return state.held(state.side) > ours.small and any(
            abs(each - size) <= _ROOM * size for each in more
        )

    def trades_on(course: Course, since: float, until: float) -> bool:
        orders = (each for each in course.placed if since < each.at < until)
        return len({each.sign for each in orders if each.versions[-1][1].filled}) == 2

    def stays_above(span: Span) -> bool:
        since, sign = span.first.at + 60, span.first.side
        gaps = [
            each.held(sign) - theirs.at(each.at + later).held(sign)
            for each in ours.between(since, span.ends)
        ]
        return sum(gaps) > (1 - _ROOM) * size * len(gaps)

    return [
        span
        for span in ours.spans(is_apart)
        if span.ends - max(span.first.at, compared.record.calm_at) > LEG_SECONDS * compared.pace
        if trades_on(ours, span.first.at, span.ends) and stays_above(span)
        if trades_on(theirs, span.first.at + later, span.ends + later)
    ]


def _flipped(trouble: Trouble) -> Trouble | None:
    if trouble.kill in ("before", "after"):
        return replace(trouble, kill="before" if trouble.kill == "after" else "after")
    own = KINDS[trouble.fault.name]

    def acts(name: str) -> bool:
        return KINDS[name].acts and KINDS[name].route.request in ("arrives", "delayed")

    for name, other in KINDS.items():
        is_possible = other.within_bounds and trouble.call in other.meets
        if is_possible and other.looks == own.looks and acts(name) != acts(trouble.fault.name):
            return replace(trouble, fault=faults.usual(name))
    # To a program, a connection that is cut before the venue acts is like one cut after.
    return replace(trouble, fault=Fault("unreachable")) if own.route.reply == "reset" else None
