"""Ten plain cases. The demo narrates them, and the sweeps break them at every boundary."""

from msgspec import Struct

from orderproof.models import faults
from orderproof.models.config import Config
from orderproof.models.engines.running import Run
from orderproof.models.steps import Cancel, Fill, Halt, Poll, Push, Repeat, Restart, Step, Submit


class Case(Struct, frozen=True):
    lesson: str
    run: Run


def _case(lesson: str, *steps: Step) -> Case:
    return Case(lesson, Run(Config(), steps))


CASES = {
    "plain-order": _case(
        "An order is journaled, sent and acknowledged. A poll finds its fill.",
        Submit("a"),
        Fill("a", "2"),
        Poll(),
    ),
    "duplicate-request": _case(
        "A repeat gets the stored order and sends nothing. The same ID with other content raises.",
        Submit("a"),
        Repeat("a"),
        Repeat("a", "quantity"),
    ),
    "risk-limit": _case(
        "A request over the quantity limit of 10 is refused before any call.",
        Submit("a", quantity="11", price="50"),
    ),
    "server-error": _case(
        "A 5xx does not say whether the order exists. Two lookups miss, so the same ID goes again.",
        Submit("a", place=[faults.error_500]),
    ),
    "rate-limit": _case(
        "A 429 did nothing. The gateway waits as long as it was told, then sends the same ID.",
        Submit("a", place=[faults.rate_limited(5)]),
    ),
    "timeout": _case(
        "The request lands after the timeout. A resend is safe, as this venue refuses repeats.",
        Submit("a", place=[faults.delayed(11)], status=[faults.ok, faults.stale(1)]),
    ),
    "lost-response": _case(
        "The venue acts and its reply is lost. A lookup finds the order, so nothing is resent.",
        Submit("a", place=[faults.lost_reply]),
    ),
    "partial-fill": _case(
        "Fills are running totals: a repeated or stale report adds nothing. A cancel keeps them.",
        Submit("a", quantity="3"),
        Fill("a", "1"),
        Push("a"),
        Push("a"),
        Push("a", age=1),
        Cancel("a"),
    ),
    "kill-switch": _case(
        "The switch cancels what works and blocks what is new, across a restart too.",
        Submit("a"),
        Halt(),
        Restart(),
        Submit("b"),
    ),
    "crash-after-send": _case(
        "The process dies with the order on the wire. The journal knows, and the restart finds it.",
        Submit("a", interrupts=[faults.kill("reply")]),
        Restart(),
        Repeat("a"),
    ),
}
