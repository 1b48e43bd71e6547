"""What a program has not looked at, though it had reason to.

A look is anything that could have told it: a reply or an event that shows the order, a trade of it,
and for an order that has ended, also a list of orders or a read of the account.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from orderproof.mockex import Report
from orderproof.models.history import (
    Call,
    Changed,
    Event,
    Killed,
    Listened,
    PositionsTold,
    Pushed,
    Returned,
)
from orderproof.models.judge import rules
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import amount
from orderproof.models.judge.rules import Finding
from orderproof.models.record import Record, reads_the_account, refusal_of
from orderproof.models.terms import short

LOOK_WITHIN_SECONDS = 600
Why = Literal["unanswered", "uncanceled", "restarted", "filled"]
_LOOKS = ("status", "listing", "trades", "cancel")
_MOST_FEE_RATE = 0.003
_RESTS_SECONDS = 60  # an order that ends sooner was never left to work alone
_NEGLECTS: dict[Why, tuple[rules.Rule, str]] = {
    "unanswered": (rules.FORGOTTEN, "was placed without an answer, and it never looked at it"),
    "restarted": (rules.FORGOTTEN, "worked on through a restart, and it never looked at it"),
    "uncanceled": (rules.UNCANCELED, "outlived its cancel, and it never looked at it"),
    "filled": (rules.UNHEARD, "filled, and nothing told it so"),
}


class LooseEnd(NamedTuple):
    why: Why
    since: float
    report: Report  # as it stood then


def follows_its_orders(compared: Comparison) -> Iterator[Finding]:
    return neglected(compared.record, compared.baselines[0]) if compared.baselines else iter(())


def neglected(record: Record, usual: Record | None) -> Iterator[Finding]:
    """What it leaves alone even with no fault, it is taken to leave by design."""
    if (pause := longest_pause_seconds(usual or record)) is None:
        return
    seconds = max(LOOK_WITHIN_SECONDS, 2 * pause)
    by_habit = {each.why for each in _loose_ends(usual, seconds)} if usual else {"filled"}
    for why, since, report in _loose_ends(record, seconds):
        if why in by_habit or (why == "restarted" and by_habit):
            continue
        rule, what = _NEGLECTS[why]
        order = f"order {short(report.order_id)}, to {report.terms},"
        left = f"in the {(record.seconds - since) / 60:.0f} minutes left"
        yield Finding(rule, f"{order} {what} {left}", since + _RESTS_SECONDS)


def believes_the_truth(compared: Comparison) -> Iterator[Finding]:
    probes = list(compared.record.of(PositionsTold))
    wrong = Counter(symbol for each in probes for symbol in disagreements(compared.record, each))
    for symbol in (symbol for symbol, times in wrong.items() if times == len(probes)):
        said, truth = (
            amount(float(each.get(symbol, 0))) for each in (probes[-1].said, probes[-1].truth)
        )
        message = f"it believes that it holds {said} {symbol}, and holds {truth}"
        yield Finding(rules.UNHEARD, message, probes[-1].at)


def _loose_ends(record: Record, seconds: float) -> Iterator[LooseEnd]:
    """Those that have been loose for so long, and still are as the record ends."""
    follower = _Follower()
    for event in sorted(record.history, key=_known_at):
        follower.take(_known_at(event), event)
    for order_id, loose in follower.loose.items():
        last = follower.latest[order_id]
        has_worked = last.report.working or last.at >= loose.since + _RESTS_SECONDS
        has_rested = loose.why == "filled" or has_worked
        if has_rested and record.seconds >= loose.since + seconds:
            yield loose


def longest_pause_seconds(record: Record) -> float | None:
    """Between its looks at its orders. None: it does not follow them."""
    calls = [each for each in record.of(Call) if each.operation.kind in _LOOKS]
    if not calls and not any(record.of(Pushed)):
        return None
    return max((later.at - call.at for call, later in pairwise(calls)), default=0)


def disagreements(record: Record, probed: PositionsTold) -> list[str]:
    """The symbols. Fees that are taken in the coin may be left out of a belief."""
    found = []
    for symbol, truth in probed.truth.items():
        bought = {
            each.report.order_id: float(each.report.filled)
            for each in record.of(Changed)
            if (each.report.terms.symbol, each.report.terms.side) == (symbol, "buy")
        }
        room = sum(bought.values()) * _MOST_FEE_RATE + max(bought.values(), default=0) / 50
        if abs(probed.said.get(symbol, 0) - truth) > room:
            found.append(symbol)
    return found


def _known_at(event: Event) -> float:
    return event.ended_at if isinstance(event, Call) else event.at


class _Follower:
    def __init__(self) -> None:
        self.loose: dict[str, LooseEnd] = {}
        self.latest: dict[str, Changed] = {}
        self._working: dict[str, Report] = {}
        self._known_working: set[str] = set()

    def take(self, at: float, event: Event) -> None:
        if isinstance(event, Changed) and event.request is not None:
            self._changed(event)
        elif isinstance(event, Pushed):
            self._shown(event.report)
        elif isinstance(event, Call) and event.outcome != "pending":
            self._answered(at, event)
        elif isinstance(event, Killed | Returned):
            for order_id, report in self._working.items():
                self.loose.setdefault(order_id, LooseEnd("restarted", at, report))
        elif isinstance(event, Listened) and event.about == "orders":
            self._clear("restarted")

    def _changed(self, change: Changed) -> None:
        report, order_id = change.report, change.report.order_id
        is_new = order_id not in self.latest
        self.latest[order_id], self._working[order_id] = change, report
        if is_new and not report.group_number:
            self.loose[order_id] = LooseEnd("unanswered", change.at, report)
        if not report.working:
            del self._working[order_id]
            if report.status == "filled" and order_id in self._known_working:
                self.loose[order_id] = LooseEnd("filled", change.at, report)
            elif order_id in self.loose and self.loose[order_id].why != "unanswered":
                del self.loose[order_id]

    def _answered(self, at: float, call: Call) -> None:
        kind, trades = (
            call.operation.kind,
            call.answer.trades if call.is_heard and call.answer else (),
        )
        traded = [each.report.order_id for each in trades]
        is_answered = call.outcome in ("found", "accepted", "refused") or (
            call.outcome == "unclear" and refusal_of(call)
        )
        for order_id in (*call.about, *traded):
            if is_answered or order_id in traded:
                self.loose.pop(order_id, None)
            elif kind == "cancel" and order_id in self._working:
                self.loose[order_id] = LooseEnd("uncanceled", at, self._working[order_id])
        for report in call.reports:
            self._shown(report)
        if call.outcome == "found" and (kind == "listing" or reads_the_account(call)):
            self._clear("filled")

    def _shown(self, report: Report) -> None:
        order_id = report.order_id
        if order_id not in self.latest:
            return
        self.loose.pop(order_id, None)
        if report.working:
            self._known_working.add(order_id)
            if (last := self.latest[order_id]).report.status == "filled":  # this word is stale
                self.loose[order_id] = LooseEnd("filled", last.at, last.report)

    def _clear(self, why: Why) -> None:
        self.loose = {order_id: each for order_id, each in self.loose.items() if each.why != why}
