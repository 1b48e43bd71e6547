"""A program's run in a trader's words: what it sent, what the venue did, and what it printed."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from orderproof.models.cases import EVENTS, FILL, SIGNAL, STREAM, Trouble
from orderproof.models.faults import KINDS, ok
from orderproof.models.history import (
    Action,
    Call,
    Changed,
    Event,
    Happened,
    Killed,
    PositionsTold,
    Printed,
    Pushed,
    Returned,
    Signaled,
    Troubled,
)
from orderproof.models.judge.course import amount, course_of, courses_of, profit_at
from orderproof.models.record import Record, endpoint_of, is_a_write, refusal_of
from orderproof.models.terms import short
from orderproof.printing import printable

_BEFORE_SECONDS, _AFTER_SECONDS = 1, 1
_MOST_LINES, _PRINTED_AT_A_TIME, _WIDTH = 44, 2, 150
_READS = {
    "status": "look up",
    "listing": "list orders",
    "trades": "list trades",
    "cancel": "cancel",
    "amend": "amend",
}
_NOT_CALLS = {FILL: "a fill", SIGNAL: "a signal", STREAM: "the opening of a stream"}
_THINGS = {
    "status": "a lookup",
    "listing": "a list of its orders",
    "trades": "a list of its trades",
}

Lane = Literal["program", "prints", "venue"]
_LANES: dict[type[Event], Lane] = {Changed: "venue", Happened: "venue", Printed: "prints"}


class Line(NamedTuple):
    at: float
    lane: Lane
    text: str
    event: Event | None
    is_a_fault: bool = False


def lines(record: Record, since: float, until: float) -> list[Line]:
    """In order of time. Calls that tell nothing new are folded into one line."""
    found = [each for each in _moves(record) if since <= each.at <= until]
    troubles = {each.call: each.trouble for each in record.troubled if each.call}
    heard: set[object] = set()
    folded: list[Call] = []
    for event in (each for each in record.history if since <= each.at <= until):
        trouble = troubles.get(event) if isinstance(event, Call) else None
        if isinstance(event, Call) and not trouble and _may_be_folded(event):
            shown = tuple((each.status, each.filled) for each in event.reports)
            terms = event.operation.terms
            news = event.name, event.about, event.outcome, shown, terms and terms.side
            if news in heard or (event.operation.kind == "info" and event.outcome == "found"):
                folded.append(event)
                continue
            heard.add(news)
        if (told := _describe(record, event, trouble)) is None:
            continue
        if not isinstance(event, Printed):
            if len(folded) > 9:
                text = (
                    f"(until {clock(folded[-1].at)}, {len(folded):,} calls that told nothing new)"
                )
                found.append(Line(folded[0].at, "program", text, folded[0]))
            folded = []
        lane, is_a_fault = (
            _LANES.get(type(event), "program"),
            bool(trouble) or isinstance(event, Troubled),
        )
        found.append(Line(event.at, lane, printable(told), event, is_a_fault))
    return sorted(found, key=lambda each: each.at)


def _may_be_folded(call: Call) -> bool:
    is_plain = not call.operation.writes or refusal_of(call) is not None
    return is_plain and call.fault == ok


def window(record: Record, harm_at: float) -> tuple[float, float]:
    began = min((each.at for each in record.troubled if each.at <= harm_at), default=harm_at - 120)
    placed = [each.at for each in record.placements if each.at <= began]
    since = max(placed[-1] if placed else began, began - 600)
    return since - _BEFORE_SECONDS, harm_at + _AFTER_SECONDS


def tell(record: Record, harm_at: float | None) -> str:
    since, until = (0, record.seconds) if harm_at is None else window(record, harm_at)
    told, printed = [], 0
    for at, lane, text, *_ in lines(record, since, until):
        printed = printed + 1 if lane == "prints" else 0
        if lane == "prints" and len(text) > _WIDTH:
            text = f"{text[:_WIDTH]}..."
        if printed <= _PRINTED_AT_A_TIME:
            told.append(f"  {clock(at):>8}  {lane:<8} {text}")
    if len(told) > _MOST_LINES:
        half = _MOST_LINES // 2
        told[half:-half] = [f"{'':12}({len(told) - _MOST_LINES} more lines, in the timeline)"]
    return "\n".join(told)


def cause(record: Record) -> str:
    """As in "after a 504 on its exit". Empty if nothing was amiss."""
    case = record.case
    troubles = [_cause_of(record, each) for each in record.troubled]
    oddities = [f"the quirk {each}" for each in case.quirks]
    oddities += ["orders that fill in parts"] * case.part_fills
    parts = [f"after {', and then '.join(troubles)}"] * bool(troubles)
    return ", ".join(parts + [f"with {' and '.join(oddities)}"] * bool(oddities))


def standing(record: Record, at: float) -> str:
    """Its positions, and what its trading has made or lost at that moment's prices."""
    positions = ((each.at(at).position, each) for each in courses_of(record).values())
    held = [f"{amount(size)} {each.symbol}" for size, each in positions if abs(size) > each.dust]
    return (
        f"it holds {', '.join(held) or 'nothing'}, and its profit is {profit_at(record, at):+,.2f}"
    )


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{seconds:04.1f}"


def _cause_of(record: Record, troubled: Troubled) -> str:
    trouble, where = troubled.trouble, _called(record, troubled)
    if trouble.event:
        return "a kill, and " * bool(trouble.kill) + EVENTS[trouble.event]
    if trouble.kill in ("later", "politely"):
        down = f" of {trouble.down_seconds} s" * (trouble.down_seconds > 30)
        return f"a {'kill' if trouble.kill == 'later' else 'polite stop'} and a restart{down}"
    if trouble.kill:
        return f"a kill just {trouble.kill} {where}"
    if trouble.stream:
        return f"the fault `{trouble.stream}` on its stream of {trouble.stream_of}"
    if trouble.signal:
        return EVENTS.get(f"{trouble.signal}_signal", "a signal that came twice")
    status = trouble.fault.name.rpartition("_")[2]
    return (
        f"a {status} on {where}"
        if status.isdecimal()
        else f"the fault `{trouble.fault!r}` on {where}"
    )


def _called(record: Record, troubled: Troubled) -> str:
    call = troubled.call
    if call is None:
        return _NOT_CALLS[troubled.trouble.call]
    if terms := call.operation.terms:
        before = course_of(record, terms.symbol).at(call.at - 1e-6)
        is_an_exit = before.position * (1 if terms.side == "sell" else -1) > 0
        if terms.is_stop or (is_an_exit and not before.is_at_the_market(terms)):
            return "its target" if terms.takes_profit or not terms.is_stop else "its stop"
        return "its buy" if terms.side == "buy" else "its sale"
    if is_a_write(call):
        return "its cancel" if call.operation.kind == "cancel" else "its amendment"
    return _THINGS.get(call.operation.kind) or endpoint_of(call)


def _moves(record: Record) -> Iterator[Line]:
    if record.steered_at is not None:
        yield Line(record.steered_at, "venue", "from here the price stands still", None)
    level = 1.0
    for leg in record.legs:
        move = f"{'rise' if leg.direction > 0 else 'fall'} by {abs(leg.level / level - 1):.0%}"
        yield Line(leg.begins, "venue", f"the price begins to {move}", None)
        level = leg.level


def _describe(record: Record, event: Event, trouble: Trouble | None) -> str | None:
    match event:
        case Call():
            return f"{_asked(event)} -> {_answered(event)}{_fault(event, trouble)}"
        case Changed():
            return _changed(record, event)
        case Troubled(call=None, trouble=trouble) if not trouble.event:
            return f"[fault at {_NOT_CALLS[trouble.call]}: {trouble.story}]"
        case Pushed(report=report):
            order = f"order {short(report.order_id)} {report.status}"
            return f"hears on its stream: {order}, {amount(float(report.filled))} filled"
        case Printed(line=text) | Happened(what=text):
            return text
        case Action():
            return "starts"
        case Killed():
            return "is killed"
        case Returned(action=life):
            return f"ends with exit status {life.result}"
        case Signaled(body=body, is_again=is_again):
            return (
                "is sent a signal again, as it had not answered"
                if is_again
                else f"is sent the signal {body}"
            )
        case PositionsTold(said=said):
            positions = (f"{amount(float(held))} {symbol}" for symbol, held in said.items())
            return f"its probe says {', '.join(positions)}"
    return None


def _changed(record: Record, change: Changed) -> str | None:
    report, order = change.report, f"order {short(change.report.order_id)}"
    if report is change.order.versions[0]:
        return f"{order} is made{' by someone else' * (change.request is None)}: {report.terms}"
    if report.trade_number:
        if any(
            each.at == report.at and each.filled > report.filled for each in change.order.versions
        ):
            return None  # it takes the next level of the book too
        part = f"part-fills to {amount(float(report.filled))}" if report.working else "fills"
        position = amount(course_of(record, report.terms.symbol).at(change.at).position)
        return f"{order} {part} at {report.fill_price.normalize():f}; the position is {position}"
    if report.working and report.terms.kind == "stop_limit" and not report.waits_for:
        return f"{order} is triggered"
    return None if report.working else f"{order} is {report.status}"


def _asked(call: Call) -> str:
    if call.operation.terms is not None:
        return str(call.operation.terms)
    kind, order = (
        call.operation.kind,
        f" order {short(call.about[0])}" if len(call.about) == 1 else "",
    )
    return f"{_READS[kind]}{order}" if kind in _READS else endpoint_of(call)


def _answered(call: Call) -> str:
    kind = call.operation.kind
    if kind in ("status", "cancel") and len(call.reports) == 1:
        return f"{call.reports[0].status}, {amount(float(call.reports[0].filled))} filled"
    if call.outcome in ("found", "accepted"):
        return f"{len(call.reports)} orders" if kind == "listing" else "ok"
    if call.reply is None:
        return "no reply"
    if call.outcome == "rate_limited":
        return f"{call.reply[0]}, wait {(call.wait_until or call.at) - call.at:.0f} s"
    return (
        "not found"
        if call.outcome == "missing"
        else f"{call.reply[0]} {refusal_of(call) or ''}".strip()
    )


def _fault(call: Call, trouble: Trouble | None) -> str:
    if trouble is not None:
        return f"   [fault: {trouble.story}]" * (not trouble.event)
    return f"   [fault: {KINDS[call.fault.name].story.format(s='some')}]" * (call.fault != ok)
