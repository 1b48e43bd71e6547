"""Shrinks a failure, stores its trace and timeline, and words it."""

import hashlib
import os
import re
import shlex
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from orderproof.models import CannotJudge, Config, Subject, World
from orderproof.models.engines.failures import Failure, failures_of
from orderproof.models.engines.running import play
from orderproof.models.search import traces
from orderproof.models.search.shrinking import shrunk
from orderproof.models.spelling import spell_config
from orderproof.printing import printable
from orderproof.reports import timeline

FOLDER = Path(".orderproof")


@dataclass(frozen=True)
class Filed:
    failure: Failure
    trace: Path
    timeline: Path | None
    trace_text: str
    timeline_text: str | None
    told_as: str | None = None  # the invariant under which the same steps were reported
    cost: float | None = None  # of a program's finding, in the account's cash
    other_causes: Sequence[str] = ()


class Findings(NamedTuple):
    filed: list[Filed]
    stopped_by: BaseException | None  # Ctrl-C, or an error


def kept(found: Iterable[Filed], say: Callable[[Filed], object] = id) -> Findings:
    """What a search has found is kept, whatever then stops it."""
    filed = []
    try:
        for each in found:
            filed.append(each)
            say(each)
    except (KeyboardInterrupt, CannotJudge) as error:
        if not filed:
            raise
        return Findings(filed, error)
    return Findings(filed, None)


def by_cost(filed: list[Filed]) -> list[Filed]:
    return sorted(filed, key=lambda each: -(each.cost or 0))


def describe_other_causes(filed: Filed, most: int = 8) -> list[str]:
    lines = [f"    also {each or 'with no fault'}" for each in filed.other_causes[:most]]
    return lines + [f"    and in {len(filed.other_causes) - most} more ways"] * (
        len(filed.other_causes) > most
    )


def file_failures(
    subject: Subject, failures: Iterable[Failure], target: str | None, folder: Path = FOLDER
) -> Iterator[Filed]:
    """One bug often breaks several invariants. Those that the same steps break follow the first."""
    left = {each.invariant: each for each in failures}

    def filed(failure: Failure, world: World | None, told_as: str | None = None) -> Filed:
        text, page = traces.encode(subject, failure), None
        if world is not None:
            again = arguments(trace_path(failure.invariant, text, FOLDER), target)
            page = timeline.render(world, world.breaches[failure.invariant], failure.advice, again)
        paths = write_files(failure.invariant, text, page, folder)
        return Filed(failure, *paths, text, page, told_as)

    while left:
        try:
            failure, world = shrunk(subject, next(iter(left.values())))
        except KeyboardInterrupt:  # what was found is kept, as it is
            yield from (filed(each, None) for each in left.values())
            raise
        del left[next(iter(left))]
        yield filed(failure, world)
        if left and world is not None:
            world = play(subject, failure.run, real=failure.real)
            for other in failures_of(world, real=failure.real):
                if left.pop(other.invariant, None):
                    yield filed(other, world, failure.invariant)


def trace_path(invariant: str, trace_text: str, folder: Path) -> Path:
    """Named by content, so that workers who find the same failure write the same files."""
    digest = hashlib.sha256(trace_text.encode()).hexdigest()[:8]
    return folder / f"{re.sub(r'[^A-Za-z0-9-]', '', invariant)[:80]}-{digest}.json"


def write_files(
    invariant: str, trace_text: str, timeline_text: str | None, folder: Path
) -> tuple[Path, Path | None]:
    trace = trace_path(invariant, trace_text, folder)
    folder.mkdir(parents=True, exist_ok=True)
    trace.write_text(trace_text, encoding="utf-8")
    if timeline_text is None:
        return trace, None
    trace.with_suffix(".html").write_text(timeline_text, encoding="utf-8")
    return trace, trace.with_suffix(".html")


def describe(failure: Failure) -> str:
    lines = [f"VIOLATION {failure.invariant}: {printable(failure.message)}", ""]
    if not failure.replays:
        lines += ["  This run did not replay: the subject is not deterministic. As recorded:", ""]
    if failure.run.config != Config():
        lines += [f"  With {spell_config(failure.run.config)}:"]
    lines.append(failure.story)
    if failure.advice is not None:
        advice = f"The usual fix: {failure.advice}"
        lines += "", textwrap.fill(advice, 100, initial_indent="  ", subsequent_indent="  ")
    return "\n".join(lines)


def arguments(trace: Path, target: str | None) -> str:
    """Those of `replay` and `save`."""
    return shlex.join([_short(trace), *([target] if target else [])])


def describe_filed(filed: Filed, target: str | None, more: str = "") -> str:
    if filed.told_as is not None:
        also = f"{filed.failure.invariant}: {printable(filed.failure.message)}"
        return f"  The steps that break {filed.told_as} also break {also}"
    again = f"{arguments(filed.trace, target)} {more}".strip()
    lines = [
        describe(filed.failure),
        "",
        f"  Reproduce:  orderproof replay {again}",
        f"  Keep it:    orderproof save {again}",
    ]
    if filed.timeline is not None:
        lines.append(f"  Timeline:   {_short(filed.timeline)}")
    return "\n".join(lines)


def _short(path: Path) -> str:
    return min(os.path.relpath(path), str(path.absolute()), key=len)
