"""Joins the JSON results of a search's shards. A shard that is missing is never a pass."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from orderproof.models import CannotJudge
from orderproof.models.search import census, traces
from orderproof.mutants import Verdict
from orderproof.reports.failure import write_files
from orderproof.shards import Shard

MAX_BYTES = 64 * 1024 * 1024
_TOTALS = ("runs", "steps", "exchange_calls", "search_seconds")
_Count = Annotated[int, Meta(ge=0)]


class Violation(Struct):
    invariant: str
    message: str
    steps: int
    trace: str
    trace_text: str


class Part(Struct):
    verdict: Literal["passed", "failed"]
    shard: str
    seed: int
    search: dict[str, Any]  # what its shards must have in common
    runs: _Count = 0
    steps: _Count = 0
    exchange_calls: _Count = 0
    search_seconds: float = 0.0
    faults: dict[str, _Count] = {}
    situations: dict[str, _Count] = {}
    plan: dict[str, _Count] = {}
    invariants: dict[str, dict[str, _Count]] = {}
    not_checked: list[str] = []
    violations: list[Violation] = []
    mutants: list[Verdict] | None = None
    controls: list[Verdict] = []


def read_parts(paths: list[Path]) -> list[Part]:
    """A shard with no verdict rules out a pass, but not what another has found."""
    parts = {path: part for path in paths if (part := _read(path))}
    unfinished = [f"{path} ended without a verdict" for path in paths if path not in parts]
    if unfinished and not any(part.violations for part in parts.values()):
        raise CannotJudge(unfinished[0])
    first_path, first = next(iter(parts.items()))
    first.not_checked += unfinished
    for path, part in parts.items():
        if (part.seed, part.search) != (first.seed, first.search):
            raise CannotJudge(f"{path} is not of the same search as {first_path}")
    shards = Counter(Shard.parse(parts[path].shard) for path in paths if path in parts)
    count = next(iter(shards)).of
    wanted = Counter(Shard(number, count) for number in range(1, count + 1))
    if extra := shards - wanted:
        raise CannotJudge(f"shard {min(extra)} is given twice, or does not fit the others")
    if len(missing := wanted - shards) > len(unfinished):
        raise CannotJudge(f"shard {min(missing)} is missing")
    return list(parts.values())


def merge_searches(parts: list[Part], folder: Path) -> dict[str, Any]:
    """Each broken invariant once, by its shortest trace, which is written into `folder`."""
    shortest: dict[str, Violation] = {}
    for violation in sorted((each for part in parts for each in part.violations), key=_length):
        shortest.setdefault(violation.invariant, violation)
    for violation in shortest.values():
        path, _ = write_files(violation.invariant, violation.trace_text, None, folder)
        violation.trace = str(path.absolute())
    unchecked = dict.fromkeys(line for part in parts for line in part.not_checked)
    return {
        **_head(parts),
        **{name: sum(getattr(part, name) for part in parts) for name in _TOTALS},
        "faults": dict(sum((Counter(part.faults) for part in parts), Counter[str]())),
        "situations": dict(sum((Counter(part.situations) for part in parts), Counter[str]())),
        "plan": _plan(parts),
        "invariants": {
            name: {"judged": sum(e.invariants.get(name, {}).get("judged", 0) for e in parts)}
            for name in sorted({name for part in parts for name in part.invariants})
        },
        "not_checked": [
            line
            for line in unchecked
            if not line.startswith(census.NEVER) or all(line in part.not_checked for part in parts)
        ],
        "violations": msgspec.to_builtins(list(shortest.values())),
    }


def _plan(parts: list[Part]) -> dict[str, int]:
    plan = {key: sum(part.plan.get(key, 0) for part in parts) for key in ("done", "total")}
    levels = [part.plan["levels"] for part in parts if "levels" in part.plan]
    return plan | {"levels": min(levels)} if levels else plan


def merge_mutants(parts: list[Part]) -> tuple[dict[str, Any], list[Verdict], list[Verdict]]:
    """Returns the JSON's head, the mutants, and each control at its worst or else its longest."""
    verdicts = sorted((each for part in parts for each in part.mutants or ()), key=lambda v: v.id)
    tries = [each for part in parts for each in part.controls]
    tries.sort(key=lambda each: (each.status != "survived", each.runs))
    return _head(parts), verdicts, list({each.id: each for each in tries}.values())


def _head(parts: list[Part]) -> dict[str, Any]:
    failed = any(part.verdict == "failed" or part.violations for part in parts)
    return {
        "verdict": "failed" if failed else "passed",
        "seed": parts[0].seed,
        "search": parts[0].search,
        "shard": str(Shard()),
    }


def _length(violation: Violation) -> tuple[int, str]:
    return violation.steps, violation.trace_text


def _read(path: Path) -> Part | None:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        data = json.loads(content)
        if isinstance(data, dict) and data.get("verdict") == "error":
            return None
        part = msgspec.convert(data, Part)
        Shard.parse(part.shard)
        for violation in part.violations:
            traces.decode_any(violation.trace_text.encode())
    except (ValueError, RecursionError) as error:
        raise CannotJudge(f"{path} is not a shard's result: {error}") from None
    return part
