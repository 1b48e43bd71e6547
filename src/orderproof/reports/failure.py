"""Shrinks a failure, stores its trace and timeline, and words it."""

import hashlib
import os
import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

from orderproof.models import Config, Subject, World, traces
from orderproof.models.failures import Failure, shrunk
from orderproof.models.spelling import spell_config
from orderproof.models.story import printable
from orderproof.reports import timeline

FOLDER = Path(".orderproof")


@dataclass(frozen=True)
class Filed:
    failure: Failure
    trace: Path
    timeline: Path | None


def file_failure(subject: Subject, failure: Failure, folder: Path = FOLDER) -> Filed:
    failure, world = shrunk(subject, failure)
    return store(subject, failure, world, folder)


def store(subject: Subject, failure: Failure, world: World | None, folder: Path) -> Filed:
    text = traces.encode(subject, failure)
    # Named by content, so that workers who find the same failure write the same file.
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    trace = folder / f"{re.sub(r'[^A-Za-z0-9-]', '', failure.invariant)[:80]}-{digest}.json"
    folder.mkdir(parents=True, exist_ok=True)
    trace.write_text(text, encoding="utf-8")
    if world is None:
        return Filed(failure, trace, None)
    page = trace.with_suffix(".html")
    page.write_text(timeline.render(world, world.breaches[failure.invariant]), encoding="utf-8")
    return Filed(failure, trace, page)


def describe(failure: Failure) -> str:
    lines = [f"VIOLATION {failure.invariant}: {printable(failure.message)}", ""]
    if not failure.replays:
        lines += ["  This run did not replay: the subject is not deterministic. As recorded:", ""]
    if failure.run.config != Config():
        lines += [f"  With {spell_config(failure.run.config)}:"]
    lines.append(failure.story)
    if failure.advice is not None:
        lines += [
            "",
            textwrap.fill(
                f"The usual fix: {failure.advice}", 100, initial_indent="  ", subsequent_indent="  "
            ),
        ]
    return "\n".join(lines)


def describe_filed(filed: Filed, target: str | None) -> str:
    arguments = shlex.join([_short(filed.trace), *([target] if target else [])])
    lines = [
        describe(filed.failure),
        "",
        f"  Reproduce:  orderproof replay {arguments}",
        f"  Keep it:    orderproof save {arguments}",
    ]
    if filed.timeline is not None:
        lines.append(f"  Timeline:   {_short(filed.timeline)}")
    return "\n".join(lines)


def _short(path: Path) -> str:
    return min(os.path.relpath(path), str(path.absolute()), key=len)
