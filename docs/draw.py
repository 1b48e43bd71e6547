"""Draws the state diagram and the list of invariants from the code, where pages mark them."""

import re
from pathlib import Path

from orderproof.gateway.values.states import ENDED, TRANSITIONS, WORKING, State
from orderproof.models.invariants import MEANINGS_BY_SUBJECT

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
    for subject, meanings in MEANINGS_BY_SUBJECT.items():
        lines += [f"For {subject}:", "", "| Invariant | Holds when |", "|---|---|"]
        lines += [*(f"| `{name}` | {meaning} |" for name, meaning in meanings.items()), ""]
    return lines[:-1]


def redrawn(page: str) -> str:
    def draw(mark: re.Match[str]) -> str:
        lines = {"states": states, "invariants": invariants}[mark[2]]()
        return "\n".join([mark[1], *lines, "", mark[3]])

    return re.sub(r"(?s)(<!-- drawn: (\w+) -->).*?(<!-- end -->)", draw, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(redrawn(path.read_text(encoding="utf-8")), encoding="utf-8")
