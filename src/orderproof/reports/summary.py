"""What a search covered, in words and as JSON."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from orderproof.models.engines.plan import LEVELS
from orderproof.models.search import census
from orderproof.models.tally import Tally
from orderproof.models.world.situations import SITUATIONS
from orderproof.printing import printable
from orderproof.reports.failure import Filed, by_cost

_WIDTH = 100
_CAN_BE_SWITCHED_ON = re.compile(r"([^:]*): (?:give|list|set) ")


def totals(tally: Tally) -> str:
    return f"{tally.runs:,} runs, {tally.steps:,} steps, {tally.exchange_calls:,} exchange calls"


def plan_progress(tally: Tally) -> str:
    if level := min(+tally.parts_left, default=0):
        return f"plan at level {level} of {len(LEVELS)}, "
    return f"plan {tally.plan_done} of {tally.plan_total}, " if tally.plan_total else ""


def plan_json(tally: Tally) -> dict[str, int]:
    """`levels` is how many of the plan's levels are complete. A program's plan has none."""
    parts = {"done": tally.plan_done, "total": tally.plan_total}
    levels = min(+tally.parts_left, default=len(LEVELS) + 1) - 1
    return parts | {"levels": levels} if tally.parts_left else parts


def plan_cut_short(done: int = 0, total: int = 0, levels: int | None = None) -> str:
    """What a verdict's line must add, if anything."""
    if done >= total:
        return ""
    if levels is None:
        return f" (The plan was cut short: {done} of its {total} parts ran.)"
    return f" (The plan was cut short, with {levels} of its {len(LEVELS)} levels complete.)"


def coverage(tally: Tally, *, in_full: bool) -> list[str]:
    unfired, unreached = census.never_fired(tally), census.never_reached(tally)
    situations = len(tally.possible & SITUATIONS.keys())
    kinds = len(tally.possible) - situations
    lines = [
        f"Faults fired: {tally.faults.total():,}; kinds of fault: {kinds - len(unfired)} of {kinds}"
    ]
    lines += _counts(tally.faults) if in_full else []
    lines.append(f"Situations reached: {situations - len(unreached)} of {situations}")
    lines += _counts(tally.situations) if in_full else []
    lines.append(f"Assertions reached: {tally.judged.total():,}")
    lines += _counts(+tally.judged) if in_full else []
    lines += ["Runs by class:", *_counts(tally.classes)] if in_full and tally.classes else []
    missed = {
        "invariants never reached": census.never_asserted(tally),
        "faults that never fired": unfired,
        "situations never reached": unreached,
    }
    return lines + caveats(tally, missed, in_full=in_full)


def caveats(
    tally: Tally, missed: Mapping[str, list[str]] | None = None, *, in_full: bool
) -> list[str]:
    """In short, what the user could switch on is only named. A waiver or a gap is always told."""
    lines, topics = list[str](), list[str]()
    for caveat in map(printable, sorted(tally.caveats)):
        if not in_full and (optional := _CAN_BE_SWITCHED_ON.match(caveat)):
            topics.append(optional[1])
        else:
            lines.append(f"  {caveat}")
    for what, names in (missed or {}).items():
        if names and in_full:
            lines += [f"  {what}:", *(f"  {each}" for each in _wrapped(names))]
        elif names:
            topics.append(f"{what} ({len(names)})")
    title = "Not checked (-v says more):" if topics else "Not checked:"
    return [title, *lines, *_wrapped(topics)] if lines or topics else []


def search_json(
    tally: Tally, filed: list[Filed], seed: int | None, seconds: float, not_checked: list[str]
) -> dict[str, object]:
    return {
        "verdict": "failed" if filed else "passed",
        "seed": seed,
        "runs": tally.runs,
        "steps": tally.steps,
        "exchange_calls": tally.exchange_calls,
        "search_seconds": round(seconds, 3),
        "faults": dict(sorted(tally.faults.items())),
        "situations": dict(sorted(tally.situations.items())),
        "plan": plan_json(tally),
        "invariants": {name: {"judged": count} for name, count in sorted(tally.judged.items())},
        "not_checked": not_checked,
        "violations": list(map(violation_json, by_cost(filed))),
    }


def violation_json(filed: Filed) -> dict[str, object]:
    of_a_program = {"cost": round(filed.cost or 0, 2), "other_causes": list(filed.other_causes)}
    return {
        **(of_a_program if filed.cost is not None else {}),
        "invariant": filed.failure.invariant,
        "message": filed.failure.message,
        "steps": len(filed.failure.run.steps),
        "trace": str(filed.trace.absolute()),
        "trace_text": filed.trace_text,  # for a reader on another machine
        "timeline": filed.timeline and str(filed.timeline.absolute()),
        "replays": filed.failure.replays,
    }


def write_json(path: Path | None, content: dict[str, object]) -> None:
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def _counts(counts: Counter[str]) -> list[str]:
    return _wrapped([f"{name} {count:,}" for name, count in sorted(counts.items())])


def _wrapped(items: list[str]) -> list[str]:
    # A line breaks only between items, or after a comma.
    glued = "; ".join(re.sub("(?<!,) ", "\0", item) for item in items)
    lines = textwrap.wrap(
        glued, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]
