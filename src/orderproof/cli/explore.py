"""`orderproof explore`"""

import textwrap
import time
from pathlib import Path

from orderproof.cli import searching
from orderproof.cli.exits import CANNOT_JUDGE, HELD, VIOLATED
from orderproof.cli.progress import progress_line
from orderproof.models import CannotJudge
from orderproof.models.engines.explore import moves
from orderproof.models.engines.explore.explorer import Exploration, Explorer
from orderproof.reports import summary


def run(
    target: str | None,
    venue: str | None,
    bounds: tuple[int, int, int, int],
    seconds: float | None,
    json_file: Path | None,
) -> int:
    orders, cost = bounds[0], moves.Cost(*bounds[1:])
    named = dict(zip(("orders", "faults", "kills", "preemptions"), bounds, strict=True))
    with searching.no_stale_verdict(json_file, None):
        searching.check_seconds(seconds)
        subject = searching.choose_subject(target, venue)
        if subject.is_bot:
            raise CannotJudge("explore cannot see into a bot, so use `orderproof fuzz` on it")
        within = ", ".join(f"{name} {bound}" for name, bound in named.items())
        print(f"Exploring {subject.name} on {subject.venue}: {within}", flush=True)
        began = time.monotonic()
        with progress_line() as show:

            def on_progress(found: Exploration) -> None:
                show(f"level {found.level} of {sum(cost)}, {found.states:,} states")

            found = Explorer(subject, orders, cost).run(seconds, on_progress)
        elapsed = time.monotonic() - began
        filed = searching.report_failures(subject, found.result.failures, target).filed
    left_out = moves.left_out(cost)
    if found.cut_short:
        left_out.insert(0, f"level {found.level} in part and all above it: {found.cut_short}")
    content = summary.search_json(found.result.tally, filed, None, elapsed, left_out)
    content |= {"bounds": named, "states": found.states, "complete": not found.cut_short}
    unfinished = bool(found.cut_short) and not filed
    summary.write_json(json_file, content | ({"verdict": "error"} if unfinished else {}))
    print(f"\n{found.states:,} states, {found.moves:,} moves in {elapsed:.1f} s")
    _print_list("Within the bounds are all sequences of:", moves.covered(cost))
    _print_list("Left out:", left_out)
    if unfinished:
        print(f"INCOMPLETE: nothing was broken, but {found.cut_short}.")
        return CANNOT_JUDGE
    if filed:
        print(searching.verdict_line(filed, found.result.tally))
        return VIOLATED
    print("PASSED: complete within these bounds.")
    return HELD


def _print_list(title: str, items: list[str]) -> None:
    print(title)
    for item in items:
        print(textwrap.fill(item, 100, initial_indent="  - ", subsequent_indent="    "))
