"""A run as one offline HTML page: four lanes, with belief beside truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from orderproof.models import World, history
from orderproof.models.history import Breach
from orderproof.models.spelling import spell_config
from orderproof.models.world import story
from orderproof.reports.pages import render_page

MAX_BODY_LENGTH = 2000
# Listed by what is safe, so that a venue's new way to send a key is hidden from the start.
_SHOWN_HEADERS = ("content-type", "date", "retry-after", "x-ratelimit-reset", "x-retry-after-ms")
_SECRET_WORDS = ("sign", "key", "secret", "token", "pass", "auth")


@dataclass
class Row:
    at: float
    lane: str
    text: str
    marks: list[str] = field(default_factory=list)
    request: str | None = None
    reply: str | None = None
    belief: str | None = None
    truths: list[str] = field(default_factory=list)


def render(
    world: World, breach: Breach | None, advice: str | None = None, replay_arguments: str = ""
) -> str:
    rows = _rows(world, breach)
    if breach is not None:
        steps = [index for index, row in enumerate(rows) if row.lane == "step"]
        for row in rows[steps[-1] if steps else 0 :]:
            row.marks.append("breaking")
    return render_page(
        "timeline.html",
        breach=breach,
        rows=rows,
        advice=advice,
        replay_arguments=replay_arguments,
        subject=world.subject.name,
        venue=world.subject.venue,
        config=spell_config(world.config),
    )


def _rows(world: World, breach: Breach | None) -> list[Row]:
    rows = []
    doubtful: set[str] = set()
    beliefs: dict[str, str] = {}
    truths: dict[str, dict[str, str]] = {}  # by request, and then by order
    for line in story.folded(story.lines(world.history, breach)):
        event = line.event
        row = Row(event.at, line.lane, line.text)
        _track_doubt(event, doubtful)
        if doubtful:
            row.marks.append("doubt")
        if isinstance(event, history.Killed):
            row.marks.append("kill")
        call = event.call if isinstance(event, history.Answered) else event
        if isinstance(call, history.Call):
            row.request, row.reply = _request(call), _reply(call)
            if call is event and call.fault.name != "ok":
                row.marks.append("fault")
        if name := _track_books(event, beliefs, truths):
            row.belief = f"{name}: {beliefs.get(name, 'no word yet')}"
            held = truths.get(name, {}).values()
            row.truths = [f"{name}: {each}" for each in held or ["no order"]]
        rows.append(row)
    return rows


def _track_doubt(event: history.Event, doubtful: set[str]) -> None:
    match event:
        case history.Answered(call=call) if call.request is not None:
            if call.reports:
                doubtful.discard(call.request.id)
            elif call.operation.kind == "place" and call.outcome in ("unclear", "duplicate"):
                doubtful.add(call.request.id)
        case history.Killed(cut_short=actions):
            doubtful.update(each.request.id for each in actions if each.request and each.calls)
        case history.Believed(request=record, belief=belief):
            unknown = belief is not None and belief.state == "unknown"
            (doubtful.add if unknown else doubtful.discard)(record.id)


def _track_books(
    event: history.Event, beliefs: dict[str, str], truths: dict[str, dict[str, str]]
) -> str | None:
    """Returns the name of the request whose belief or truth this event changed."""
    if isinstance(event, history.Believed):
        beliefs[event.request.id] = story.summarize_belief(event)
        return event.request.id
    if isinstance(event, history.Changed) and event.owner is not None:
        report = event.report
        truths.setdefault(event.owner, {})[report.order_id] = story.summarize_report(report)
        return event.owner
    return None


def _request(call: history.Call) -> str:
    assert call.http is not None
    path, mark, query = call.http.target.partition("?")
    head = f"{call.http.method} {path}{mark}{_without_secrets(query)}"
    return _message(head, call.http.headers, call.http.body)


def _reply(call: history.Call) -> str:
    if call.reply is None:
        return "No reply reached the subject."
    return _message(str(call.reply[0]), call.reply[1], call.reply[2])


def _message(head: str, headers: Mapping[str, str], body: bytes) -> str:
    text = body[:MAX_BODY_LENGTH].decode(errors="backslashreplace")
    if "x-www-form-urlencoded" in headers.get("content-type", ""):
        text = _without_secrets(text)
    shown = [
        f"{name}: {value if name.lower() in _SHOWN_HEADERS else '(hidden)'}"
        for name, value in headers.items()
    ]
    more = f"\n... {len(body):,} bytes in all" if len(body) > MAX_BODY_LENGTH else ""
    return "\n".join([head, *shown, "", text + more]).strip()


def _without_secrets(query: str) -> str:
    return urlencode(
        [
            (name, "hidden" if any(word in name.lower() for word in _SECRET_WORDS) else value)
            for name, value in parse_qsl(query, keep_blank_values=True)
        ]
    )
