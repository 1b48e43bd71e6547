"""Draws the states, invariants and venues from the code, where pages mark them."""

import re
from pathlib import Path

from orderproof.gateway.values.states import ENDED, TRANSITIONS, WORKING, State
from orderproof.mockex import DIALECTS, PATHS, STREAM_FAULTS, Market, RealClock
from orderproof.models.cases import EVENTS
from orderproof.models.judge.rules import RULES
from orderproof.models.judge.steps import BUILT_IN, BuiltIn

_GROUPS = {"Working": WORKING, "Ended": ENDED}


def states() -> list[str]:
    """A move to, or from, every member of a group is drawn once."""
    lines = ["[*] --> BLOCKED", "[*] --> SUBMITTING"]
    for name, members in _GROUPS.items():
        inside = [f"    {old} --> {new}" for old, new in _moves() if {old, new} <= members]
        lines += [f"state {name} {{", *(inside or [f"    {each}" for each in sorted(members)]), "}"]
    arrows = [
        (
            _named(old, {each for each in State if new in TRANSITIONS[each]}),
            _named(new, TRANSITIONS[old]),
        )
        for old, new in _moves()
        if not any({old, new} <= members for members in _GROUPS.values())
    ]
    lines += [f"{old} --> {new}" for old, new in dict.fromkeys(arrows)]
    return ["```mermaid", "stateDiagram-v2", *(f"    {line}" for line in lines), "```"]


def _moves() -> list[tuple[State, State]]:
    return [(old, new) for old in State for new in State if new in TRANSITIONS[old]]


def _named(state: State, among: set[State]) -> str:
    whole = (name for name, members in _GROUPS.items() if state in members and members <= among)
    return next(whole, state)


def invariants() -> list[str]:
    lines = []
    for tier, title in (("harm", "Harm"), ("contract", "Contract")):
        lines += [f"| {title} invariant | Holds when | A bot is held to it |", "|---|---|---|"]
        chosen = [each for each in BUILT_IN.values() if each.tier == tier]
        lines += [f"| `{each.name}` | {each.meaning} | {_for_bots(each)} |" for each in chosen]
        lines.append("")
    return lines[:-1]


def _for_bots(invariant: BuiltIn) -> str:
    if not invariant.binds_bots:
        return "No"
    methods = " and ".join(f"`{method}()`" for method in invariant.needs)
    conditions = ["promises it"] * invariant.must_be_promised + [f"has {methods}"] * bool(methods)
    return f"If it {' and '.join(conditions)}" if conditions else "Always"


def paths() -> list[str]:
    rows = (f"| `{name}` | {path.__doc__} |" for name, path in PATHS.items())
    return ["| Path | The price |", "|---|---|", *rows]


def symbols() -> list[str]:
    lines = ["| Venue | Symbols, and the price at which each starts |", "|---|---|"]
    for venue, dialect in DIALECTS.items():
        listed = dialect(RealClock(), market=Market()).instruments
        prices = (f"`{name}` {each.mark:,.0f}" for name, each in listed.items() if each.offers)
        lines.append(f"| `{venue}` | {'; '.join(prices)} |")
    return lines


def stream_faults() -> list[str]:
    rows = (
        f"| `{name}` | {story[0].upper()}{story[1:]} |" for name, story in STREAM_FAULTS.items()
    )
    return ["| Fault | What happens |", "|---|---|", *rows]


def quirks() -> list[str]:
    lines = ["| Venue | Quirk | With it |", "|---|---|---|"]
    for venue, dialect in DIALECTS.items():
        lines += (f"| {venue} | `{name}` | {what} |" for name, what in dialect.known_quirks.items())
    return lines


def endpoints() -> list[str]:
    lines = []
    for venue, dialect in DIALECTS.items():
        lines += [f"### `{venue}`", "", f"Orders: {dialect.order_kinds}.", ""]
        by_method: dict[str, list[str]] = {}
        for method, path in map(str.split, dialect.routes.table):
            by_method.setdefault(method, []).append(f"`{path}`")
        lines += ["| Method | Paths |", "|---|---|"]
        lines += (f"| {method} | {', '.join(some)} |" for method, some in by_method.items())
        for stream in dict.fromkeys(dialect.streams.values()):
            starts = (f"`{start}`" for start, each in dialect.streams.items() if each is stream)
            lines.append(f"| WebSocket | {', '.join(starts)}. {stream.__doc__} |")
        lines.append("")
    return lines[:-1]


def rules() -> list[str]:
    rows = (f"| `{name}` | {rule.meaning} |" for name, rule in RULES.items())
    return ["| Invariant | Holds when |", "|---|---|", *rows]


def events() -> list[str]:
    rows = (f"| `{name}` | {story[0].upper()}{story[1:]} |" for name, story in EVENTS.items())
    return ["| Event | What happens |", "|---|---|", *rows]


_DRAWINGS = (states, symbols, invariants, rules, events, paths, stream_faults, quirks, endpoints)


def redrawn(page: str) -> str:
    def draw(mark: re.Match[str]) -> str:
        lines = {each.__name__: each for each in _DRAWINGS}[mark[2]]()
        return "\n".join([mark[1], *lines, "", mark[3]])

    return re.sub(r"(?s)(<!-- drawn: (\w+) -->).*?(<!-- end -->)", draw, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(redrawn(path.read_text(encoding="utf-8")), encoding="utf-8")
