"""The harm that shows in one session of `orderproof serve`, which has no other run beside it."""

from collections.abc import Iterator, Sequence

from orderproof.mockex import Report, Terms
from orderproof.models.history import Call, Event, Pushed
from orderproof.models.judge import conduct, rules
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.neglect import neglected
from orderproof.models.judge.rules import Finding
from orderproof.models.record import Record, is_in_doubt
from orderproof.models.terms import short

_REPEATS_WITHIN_SECONDS = 60
_CHECKS = (conduct.waits, conduct.within_the_rate, conduct.gives_up_what_is_refused)


def findings_of_a_session(record: Record) -> list[Finding]:
    of_its_conduct = (each for check in _CHECKS for each in check(Comparison(record)))
    found: dict[str, Finding] = {}
    for finding in (*of_its_conduct, *_blind_repeats(record), *neglected(record, None)):
        found.setdefault(finding.rule.name, finding)
    return list(found.values())


def _blind_repeats(record: Record) -> Iterator[Finding]:
    """The same order again, while nothing has shown what became of the first."""
    unanswered: dict[Terms, Call] = {}
    for event in record.history:
        if isinstance(event, Call) and (terms := event.operation.terms) and event.made:
            first = unanswered.get(terms)
            if first and first.ended_at <= event.at < first.ended_at + _REPEATS_WITHIN_SECONDS:
                one, other = (short(each.made[0].order_id) for each in (first, event))
                again = "after an unclear answer it placed the same order again"
                message = f"{again}: orders {one} and {other}, to {terms}"
                yield Finding(rules.DOUBLED, message, event.at)
            if is_in_doubt(event):
                unanswered[terms] = event
        for report in _shown_by(event):
            first = unanswered.get(report.terms)
            if first and report.order_id == first.made[0].order_id:
                del unanswered[report.terms]


def _shown_by(event: Event) -> Sequence[Report]:
    if isinstance(event, Pushed):
        return (event.report,)
    return event.reports if isinstance(event, Call) else ()
