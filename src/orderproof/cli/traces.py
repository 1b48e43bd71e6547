"""`orderproof replay` and `orderproof save`"""

import os
import shlex
from dataclasses import replace
from itertools import count
from pathlib import Path

from orderproof.cli.exits import HELD, VIOLATED
from orderproof.cli.searching import choose_subject
from orderproof.models import CannotJudge, Subject, World
from orderproof.models.engines.failures import Failure, failures_of
from orderproof.models.engines.running import play
from orderproof.models.judge.steps import RETIRED
from orderproof.models.search import traces
from orderproof.models.search.first_order import place_one_clean_order
from orderproof.models.search.shrinking import shrunk
from orderproof.models.subjects.subject import file_and_name
from orderproof.models.world import story
from orderproof.printing import printable
from orderproof.reports import regression, timeline
from orderproof.reports.failure import arguments, describe

REGRESSIONS = Path("stateful_tests/regressions")


def replay(
    path: Path, trace: traces.Trace, target: str | None, real: bool, html: Path | None
) -> int:
    subject = replace(_subject_for(trace, target), hears_prints=True)
    world, failure = _play(subject, trace, real or trace.real)
    if failure is None:
        print(story.tell(world.history), "PASSED: every invariant held.", sep="\n\n")
    else:
        print(describe(failure), f"FAILED: {', '.join(world.breaches)}", sep="\n\n")
    if html is not None:
        breach = world.breaches[failure.invariant] if failure else None
        advice = failure.advice if failure else None
        write_page(html, path, timeline.render(world, breach, advice, arguments(path, target)))
    return VIOLATED if failure else HELD


def save(path: Path, trace: traces.Trace, target: str | None, to: Path | None) -> int:
    check_destination(to, "test")
    subject = _subject_for(trace, target)
    _, failure = _play(subject, trace, trace.real)
    if failure is None:
        raise CannotJudge(f"{path} breaks no invariant now, so a test of it would prove nothing")
    failure, _ = shrunk(subject, failure)
    to = check_destination(to, regression.test_name(failure))
    beside_the_test = target and _seen_from(to.parent, target)
    return write_test(to, regression.source(subject, failure, beside_the_test))


def write_page(html: Path, trace: Path, page: str) -> None:
    if html.exists() and html.samefile(trace):
        raise CannotJudge(f"--html would overwrite the trace {trace}")
    html.parent.mkdir(parents=True, exist_ok=True)
    html.write_text(page, encoding="utf-8")


def check_destination(to: Path | None, stem: str) -> Path:
    if to is not None and to.suffix != ".py":
        raise CannotJudge(f"--to must name a .py file, not {to}")
    return to or _free_path(stem)


def write_test(to: Path, text: str) -> int:
    to.parent.mkdir(parents=True, exist_ok=True)
    try:
        with to.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise CannotJudge(f"{to} exists, and nothing is overwritten; choose another --to") from None
    print(f"{text}\nSaved. It fails until the bug is fixed:  pytest {shlex.quote(str(to))}")
    return HELD


def _subject_for(trace: traces.Trace, target: str | None) -> Subject:
    """Refuses any under which a pass would say nothing about the traced failure."""
    if target is not None:
        subject = choose_subject(target, trace.venue)
    elif trace.subject is not None:
        name = printable(trace.subject)
        raise CannotJudge(f"this trace is of {name}; add its FILE.py:Name after the trace")
    else:
        subject = Subject(venue=trace.venue, settle_seconds=trace.settle_seconds)
    if trace.invariant not in {*subject.checked, *RETIRED}:
        name = printable(trace.invariant)
        raise CannotJudge(
            f"this trace broke {name}; add the FILE.py:Name of a suite that checks it"
        )
    if subject.is_bot:
        place_one_clean_order(subject)
    return subject


def _play(subject: Subject, trace: traces.Trace, real: bool) -> tuple[World, Failure | None]:
    world = play(subject, trace.run, real=real, until=trace.invariant)
    failures = {failure.invariant: failure for failure in failures_of(world, real=real)}
    return world, failures.get(trace.invariant) or next(iter(failures.values()), None)


def _free_path(stem: str) -> Path:
    paths = (REGRESSIONS / f"{stem}{f'_{n}' if n > 1 else ''}.py" for n in count(1))
    return next(path for path in paths if not path.exists())


def _seen_from(folder: Path, target: str) -> str:
    file, name = file_and_name(target)
    relative = Path(os.path.relpath(Path(file).resolve(), folder.resolve())).as_posix()
    return f"{relative}:{name}" if name else relative
