"""A run's history in words that a trader can follow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from orderproof import gateway, mockex
from orderproof.models import history
from orderproof.models.errors import BotError
from orderproof.models.faults import KINDS, ok
from orderproof.models.history import Breach
from orderproof.models.spelling import spell_step
from orderproof.models.terms import short
from orderproof.printing import printable

Lane = Literal["step", "caller", "subject", "wire", "exchange"]

_LONGEST_FOLDED = 16
_CALLS = {
    "place": "place",
    "status": "look up",
    "cancel": "cancel",
    "amend": "amend",
    "listing": "list orders",
    "trades": "list trades",
    "info": "ask about the account or a symbol",
}
_BOUNDARIES = {
    "lock": "before taking a lock",
    "write": "at a journal write",
    "sync": "at a journal sync",
    "append": "at a write to a file",
    "stat": "checking for a file",
    "folder": "changing its folder",
    "sleep": "in a sleep",
    "send": "before a call leaves",
    "reply": "before it hears the reply",
}
_EFFECTS = {
    "kill": "is cut short",
    "power_cut": "is cut short",
    "pause": "pauses",
    "fail": "meets a disk error",
}


class Line(Struct, frozen=True):
    index: int  # in the history
    event: history.Event
    lane: Lane
    text: str


def tell(events: Sequence[history.Event], breach: Breach | None = None) -> str:
    """The story up to the breach, or all of it."""
    told = []
    for line in folded(lines(events, breach)):
        if line.lane == "step":
            told.append(f"  {line.text}")
        else:
            told.append(f"  {round(line.event.at, 2):>8g} s  {line.lane:<9} {line.text}")
    return "\n".join(told)


def lines(events: Sequence[history.Event], breach: Breach | None = None) -> Iterator[Line]:
    events = events[: breach.event_index if breach else None]
    began = [
        index
        for index, event in enumerate(events)
        if isinstance(event, history.StepTaken | history.Healing)
    ]
    # Every run begins with the same opening, which is of interest only if it is where things broke.
    for index in range(began[0] if began else 0, len(events)):
        if described := describe(events[index]):
            yield Line(index, events[index], described[0], printable(described[1]))


def folded(told: Iterable[Line]) -> Iterator[Line]:
    """Lines that come three times or more in a row, as a poll's do, are told once."""
    whole, at = list(told), 0
    texts = [each.text if each.lane != "step" else each.index for each in whole]
    while at < len(whole):
        length, times = next(_repeats(texts, at), (1, 1))
        yield from whole[at : at + length]
        at += length * times
        if times > 1:
            last, what = whole[at - 1], f"these {length} lines" if length > 1 else "this line"
            text = f"({what} came {times - 1} more times, until now)"
            yield Line(last.index, history.Event(last.event.at), last.lane, text)


def _repeats(texts: Sequence[object], at: int) -> Iterator[tuple[int, int]]:
    for length in range(1, _LONGEST_FOLDED + 1):
        block, times = texts[at : at + length], 1
        while texts[at + times * length : at + (times + 1) * length] == block:
            times += 1
        if times > 2:
            yield length, times


def describe(event: history.Event) -> tuple[Lane, str] | None:
    call = event.call if isinstance(event, history.Answered) else event
    if isinstance(call, history.Call) and call.operation.kind == "info" and call.fault is ok:
        return None  # accounts and instruments come at every start, and are seldom the story
    match event:
        case history.Action(kind="idle" | "status"):
            return None
        case history.StepTaken(step=step):
            return "step", spell_step(step)
        case history.Healing():
            return "step", "world.heal()"
        case history.Action(terms=terms):
            return "caller", _named(event) + (f": {terms}" if terms else "")
        case history.Returned(action=action):
            outcome = _outcome(action)
            return ("caller", f"{_named(action)} {outcome}") if outcome else None
        case history.Call():
            return "wire", _call(event)
        case history.Answered(call=call):
            return "wire", f"<- {_reply(call)}"
        case history.Pushed(report=report):
            return (
                "wire",
                f"<- push: {summarize_report(report)}",
            )
        case history.Changed():
            return "exchange", _change(event)
        case history.Believed():
            belief = _belief(event)
            return ("subject", belief) if belief else None
        case history.Interrupted(interrupt=interrupt, action=action):
            effect = _EFFECTS[interrupt.effect]
            return "subject", f"{_named(action)} {effect} {_BOUNDARIES[interrupt.at]}"
        case history.Killed(power_cut=power_cut):
            return "subject", "the power is cut" if power_cut else "the process dies"
        case history.Alerted(alert=alert):
            return "subject", f"alert ({alert.kind}): {alert.message}"
        case history.Printed(line=line):
            return "subject", f"prints: {line}"
        case history.Quoted(symbol=symbol, price=price):
            return "exchange", f"{symbol} is at {price:f}"
        case history.Traded(symbol=symbol, quantity=quantity, cash=cash) if not quantity:
            return "exchange", f"the venue books {cash:.2f} on {symbol}"
        case history.Traded(symbol=symbol, held=held, total=total) if event.request is None:
            return (
                "exchange",
                f"the account now holds {total:f} {symbol}, of which {held:f} is ours",
            )
        case history.Hung(action=action, why=why):
            return "subject", f"{_named(action)} hangs: {why}"
        case history.Misused(what=what, error=error):
            return "caller", f"{what}: {type(error).__name__ if error else 'accepted'}"
    return None


def summarize(order: gateway.Order) -> str:
    reason = f" ({order.reason})" if order.reason else ""
    filled = f", {order.filled:f} filled" if order.filled else ""
    return f"{order.state}{reason}{filled}"


def summarize_report(report: mockex.Report) -> str:
    return f"order {short(report.order_id)} {report.status}, {report.filled:f} filled"


def summarize_belief(believed: history.Believed) -> str:
    if believed.stored is None and (belief := believed.belief):
        return belief.state + (f", {belief.filled} filled" if belief.filled else "")
    return summarize(believed.stored) if believed.stored else "no record"


def _named(action: history.Action) -> str:
    return f"{action.kind} {action.request.id!r}" if action.request else action.kind


def _outcome(action: history.Action) -> str | None:
    result = action.result
    if action.error is not None:
        kind = "" if isinstance(action.error, BotError) else f"{type(action.error).__name__}: "
        return f"raises {kind}{action.error}"
    if isinstance(result, gateway.Order):
        return f"returns {summarize(result)}"
    if isinstance(result, gateway.Reconciliation):
        return "is clean" if result.clean else f"is not clean: {'; '.join(result.problems)}"
    return None


def _call(call: history.Call) -> str:
    operation = call.operation
    about = f" {call.request.id!r}" if call.request else ""
    if not about and operation.order_id:
        about = f" order {short(operation.order_id)}"
    fault = "" if call.fault is ok else f"   [fault: {call.fault.story}]"
    what = (
        "read the order book"
        if operation.whole_book
        else _CALLS.get(operation.kind, operation.kind)
    )
    return f"-> {what}{about}{_origin(call)}{fault}"


def _origin(call: history.Call) -> str:
    origin, calls = call.origin, call.action.calls
    if origin is None:
        return ""
    previous = calls[calls.index(call) - 1] if call in calls[1:] else None
    if origin.again and previous is not None and previous.operation.kind == call.operation.kind:
        return f", resent inside {origin.library} ({origin.place})"
    return f" ({origin.place})"


def _reply(call: history.Call) -> str:
    if call.reply is None:
        return "no reply" if call.connected else "no connection"
    status, answer = call.reply[0], call.answer
    if answer is not None and call.outcome in ("found", "accepted") and answer.verdict != "order":
        counts = {
            "page": f", {len(answer.reports)} orders",
            "trades": f", {len(answer.trades)} trades",
        }
        return f"{status}{counts.get(answer.verdict, '')}"
    if call.reports:
        report = call.reports[0]
        return f"{status}, {summarize_report(report)}"
    spoiled = KINDS[call.fault.name].route.spoil
    if answer is None or spoiled or call.spoiled:
        return f"{status}, unreadable" if status == 200 else str(status)
    wait = (
        f", wait {call.wait_until - call.at:g} s"
        if call.wait_until and call.wait_until >= call.at + 1
        else ""
    )
    return f"{status}, {answer.verdict.replace('_', ' ')}{wait}"


def _change(change: history.Changed) -> str:
    order, report = change.order, change.report
    if report is order.versions[0]:
        owner = f"for {change.owner!r}" if change.owner else "for someone else"
        if change.request and change.request.source == "own":
            owner = "as the subject's own"
        return f"order {short(order.id)} is created {owner}: {order.terms}"
    return f"now {summarize_report(report)}"


def _belief(believed: history.Believed) -> str | None:
    if believed.stored is None and believed.belief is not None:
        return f"believes {believed.request.id!r} is {summarize_belief(believed)}"
    name, stored, before = repr(believed.request.id), believed.stored, believed.stored_before
    if stored is None:
        return f"has no record of {name}"
    if before is not None and summarize(before) == summarize(stored):
        return None
    return f"believes {name} is {summarize(stored)}"
