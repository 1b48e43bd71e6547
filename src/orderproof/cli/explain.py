"""`orderproof explain`"""

import textwrap
from collections.abc import Iterator
from difflib import get_close_matches

from orderproof.cli.exits import HELD
from orderproof.mockex import DIALECTS, STREAM_FAULTS
from orderproof.models import CannotJudge
from orderproof.models.cases import EVENTS
from orderproof.models.faults import KINDS, usual
from orderproof.models.judge.rules import RULES
from orderproof.models.judge.steps import BUILT_IN, DURABLE


def run(name: str | None) -> int:
    meanings: dict[str, list[str]] = {}
    for known, sentence in _meanings():
        meanings.setdefault(_spelled_alike(known), []).append(sentence)
    if name is None:
        print(textwrap.fill(", ".join(dict(_meanings())), 100, break_on_hyphens=False))
        return HELD
    if (wanted := _spelled_alike(name)) not in meanings:
        near = get_close_matches(wanted, meanings) or [e for e in meanings if wanted in e][:3]
        hint = f"; did you mean {' or '.join(near)}?" if near else "; the glossary has other words"
        raise CannotJudge(f"no invariant, fault or quirk is named {name[:40]!r}{hint}")
    print(*(textwrap.fill(each, 100) for each in dict.fromkeys(meanings[wanted])), sep="\n\n")
    return HELD


def _meanings() -> Iterator[tuple[str, str]]:
    for name, rule in RULES.items():
        yield name, f"An invariant, under `run`. {rule.meaning}."
        yield name, f"The usual fix: {rule.usual_fix}"
    for name, each in BUILT_IN.items():
        yield name, f"An invariant, under `fuzz`. {each.meaning}."
        if each.usual_fix and name not in RULES:
            yield name, f"The usual fix: {each.usual_fix}"
    yield (
        DURABLE,
        (
            "An adapter's promise: the bot remembers fills, finished orders and rate-limit waits "
            "across a restart."
        ),
    )
    for name, kind in KINDS.items():
        story = kind.story.format(s=usual(name).seconds)
        calls = ", ".join(kind.meets)
        who = "A healthy venue can do" if kind.within_bounds else "No healthy venue does"
        yield name, f"A fault: {story}. It can meet these calls: {calls}. {who} this."
    for event, story in EVENTS.items():
        yield event, f"An event, under `run`: {story}. Name it in `waived` to leave it out."
    for fault, story in STREAM_FAULTS.items():
        for name in (fault, f"stream_{fault}"):
            yield name, f"A fault of a stream: {story}."
    for venue, dialect in DIALECTS.items():
        for name, story in dialect.known_quirks.items():
            yield name, f"A quirk of {venue}, which its documents leave open. {story}"


def _spelled_alike(name: str) -> str:
    return name.strip().lower().replace("_", "-")
