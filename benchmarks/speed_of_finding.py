"""The rows of speed.py that are about the CPU until a bug is found."""

import compileall
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from releases import ROOT, TODAY, release
from yardstick import Row

from orderproof.mutants import CATALOG

SEED = 1
MOST_SECONDS = 30  # of one search
EXAMPLES = {"urllib3_retry": "requests", "alpaca_504": "alpaca", "ccxt_retries": "ccxt"}


def _search(source: Path, target: str, way: str = "default") -> tuple[dict[str, Any], float]:
    """What it printed, and the CPU that it and its children took."""
    script = ROOT / "benchmarks/first_violation.py"
    command = [sys.executable, script, target, way, str(SEED), str(MOST_SECONDS)]
    before = sum(os.times()[2:4])
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"PYTHONPATH": str(source)}
        printed = subprocess.check_output(command, cwd=folder, env=variables)
    return json.loads(printed), sum(os.times()[2:4]) - before


def the_65() -> Iterator[Row]:
    with release("0.3.0") as earlier:
        (old, _), (new, _) = (_search(each, "the_65") for each in (earlier, TODAY))
    totals = [sum(each["seconds"].values()) for each in (new, old)]
    detail = f"{totals[0]:.0f} s and {totals[1]:.0f} s; {new['killed']} and {old['killed']} killed"
    yield Row(
        "CPU to kill and shrink the 65, against 0.3.0", totals[0] / totals[1], 0.5, None, detail
    )
    middle = median(new["seconds"][name] / seconds for name, seconds in old["seconds"].items())
    yield Row("The same, for the median mutant", middle)


def bots() -> Iterator[Row]:
    """A finding counts only if that release passes the same bot without the bug."""
    blind = ROOT / "tests/models/bots/blind.py"
    groups = {
        "example bots": [
            (f"{ROOT}/examples/{name}.py:Bot", f"{ROOT}/examples/{name}_fixed.py:Bot")
            for name, needs in EXAMPLES.items()
            if find_spec(needs)
        ],
        "blind trial's bots": [
            (f"{blind}:{name}", f"{blind.with_name('correct.py')}:{correct}")
            for name, correct in re.findall(r"(?m)^class (\w+)\((\w+)", blind.read_text())
        ],
    }
    with release("0.3.0") as earlier:
        has_a_false_alarm = cache(lambda correct: _search(earlier, correct)[0]["found"])
        for name, targets in groups.items():
            ratios, found = [], [0, 0]
            for buggy, correct in targets:
                (new, new_seconds), (old, old_seconds) = (
                    _search(each, buggy) for each in (TODAY, earlier)
                )
                is_old_right = old["found"] and not has_a_false_alarm(correct)
                found = [found[0] + new["found"], found[1] + is_old_right]
                ratios += [new_seconds / old_seconds] * (new["found"] and is_old_right)
            detail = f"of {len(targets)}, {found[0]} and {found[1]} found; {len(ratios)} by both"
            ratio = geometric_mean(ratios) if ratios else float("nan")
            yield Row(f"CPU to a violation, {name}, against 0.3.0", ratio, 0.5, None, detail)


def by_hand() -> Iterator[Row]:
    """A gateway in another process cannot be mutated in memory, so each bug gets a copy."""
    ratios, misses = [], [0, 0]
    for mutant in (each for name, each in CATALOG.items() if name.startswith("B")):
        with tempfile.TemporaryDirectory() as folder:
            package = shutil.copytree(ROOT / "src/orderproof", Path(folder, "orderproof"))
            for file, source in mutant.sources().items():
                Path(package, "gateway", file).write_text(source)
            compileall.compile_dir(package, quiet=1)
            pair = [_search(Path(folder), "binance", way) for way in ("default", "by_hand")]
        ratios += [pair[1][1] / pair[0][1]] * pair[0][0]["found"]
        misses = [count + (not each[0]["found"]) for count, each in zip(misses, pair, strict=True)]
    detail = f"at least: in {MOST_SECONDS} s they missed {misses[1]}, and the plan {misses[0]}"
    name = "Hypothesis over HTTP and disk, against the plan"
    yield Row(name, geometric_mean(ratios), None, 25, detail)
