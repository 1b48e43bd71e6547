"""The only excuses that the judge takes.

An exemption is made by the world, when a fault breaks the venue's stated bounds or a person says
something false, and never by what the subject does. It is about one order, lifts the invariants
that its cause names, and ends. Each check that it lifts is counted, and every report shows that.
"""

from typing import NamedTuple

MODEL = "the model"  # lifts the harness's own check that the truth is among what may be true


class Cause(NamedTuple):
    story: str
    lifts: frozenset[str]
    ends: str


def _cause(story: str, ends: str, *lifts: str) -> Cause:
    return Cause(story, frozenset(lifts), ends)


_NEEDS_READS = ("books-converge", "cancels-complete", "kill-switch-holds", "results-are-true")
_NEEDS_ABSENCE = ("dead-means-dead", "terminal-stays-terminal", "replace-within-request", MODEL)

UNSEEN = _cause(
    "Its placement lands later than the bounds allow, no read shows it from the start, or a person "
    "settles it unfilled before any read has",
    "the subject has been told of the order",
    *_NEEDS_ABSENCE,
)
HIDDEN = _cause(
    "The venue holds it, and no read finds it under its ID",
    "reads find it again",
    *_NEEDS_READS,
)
MISREPORTED = _cause(
    "The venue shows it with other terms, or under another ID",
    "the venue shows it truly again",
    *("books-converge", "results-are-true", "reports-are-booked"),
)
AMENDED = _cause(
    "The venue has shown it with another quantity or price, as it does after an amendment",
    "the run ends",
    "replace-within-request",
    "limits-hold",
)
OVERFILLED = _cause(
    "The venue filled more than was ordered",
    "the subject has been told of that total",
    MODEL,
)
YESTERDAYS = _cause(
    "It was unfinished when the day ended, at a venue whose order book covers one day",
    "the run ends",
    *_NEEDS_READS,
    *("resolutions-hold", "reports-are-booked"),
)
FORGOTTEN = _cause(
    "The journal that sent it was lost",
    "the run ends",
    *_NEEDS_READS,
    *_NEEDS_ABSENCE,
    *("idempotent-submit", "safe-resend", "limits-hold", "reports-are-booked"),
    *("changes-are-announced", "resolutions-hold", "no-unasked-cancels", "clean-means-clean"),
)
FALSE_WORD = _cause(
    "A person settled it with a wrong total, or while it still worked",
    "the run ends",
    *_NEEDS_ABSENCE,
    *("no-invented-fills", "books-converge", "cancels-complete", "limits-hold"),
)

CAUSES = (UNSEEN, HIDDEN, MISREPORTED, AMENDED, OVERFILLED, YESTERDAYS, FORGOTTEN, FALSE_WORD)
