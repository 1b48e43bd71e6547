"""The manual's examples run, and its tables are the code's.

In a page, a Python block that begins with `# name.py` is written to that file, and a console block
is run. The lines under each command must come in its output, in order; `...` stands for anything.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from orderproof.gateway.states import TRANSITIONS
from orderproof.mockex import DIALECTS
from orderproof.models.faults import KINDS
from orderproof.models.invariants import MEANINGS
from orderproof.models.steps import BY_VERB

ROOT = Path(__file__).parent.parent


def blocks(page, language=r"\w+"):
    return re.findall(rf"(?ms)^```({language})\n(.*?)^```", (ROOT / page).read_text())


def run_console(block, folder):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # a file is rewritten within the second
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        rest = done.stdout + done.stderr
        assert expected or done.returncode == 0, rest
        for piece in re.split(r"\.\.\.|\n", expected):
            assert piece.strip() in rest, (
                f"{command} did not print {piece!r}:\n{done.stdout}{done.stderr}"
            )
            rest = rest[rest.index(piece.strip()) + len(piece.strip()) :]


@pytest.mark.parametrize("page", ["docs/failures.md", "docs/mutants.md"])
def test_a_page_does_what_it_says(page, tmp_path):
    for language, block in blocks(page):
        if language == "console":
            run_console(block, tmp_path)
        elif named := re.match(r"# (\w+\.py)\n", block):
            (tmp_path / named[1]).write_text(block)


@pytest.mark.sdks
def test_the_readmes_first_failure_is_real(tmp_path):
    (_, adapter), (_, console) = blocks("README.md", "python")[0], blocks("README.md", "console")[0]
    (tmp_path / "bot.py").write_text(adapter)
    run_console(console, tmp_path)


@pytest.mark.parametrize("venue", DIALECTS)
def test_the_readmes_gateway_example_trades_on_each_venue(venue, tmp_path):
    [example] = [block for _, block in blocks("README.md", "python") if "Gateway.open" in block]
    (tmp_path / "trade.py").write_text(example)
    command = [sys.executable, "-m", "orderproof", "serve", f"--venue={venue}", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://[0-9.:]+", server.stdout.readline())[0]
            run_console(f"$ python trade.py {venue} {url}\nOPEN\nCANCELED\n", tmp_path)
        finally:
            server.terminate()
            server.communicate()


def test_the_manual_lists_every_invariant_fault_step_and_move():
    checks = (ROOT / "docs/checks.md").read_text()
    for name, meaning in MEANINGS.items():
        assert f"| `{name}` | {meaning} |" in checks
    assert [name for name in (*KINDS, *BY_VERB) if f"`{name}`" not in checks] == []
    rows = re.findall(r"(?m)^\| `([A-Z_]+)` \|.*\|(.*)\|$", (ROOT / "docs/gateway.md").read_text())
    assert {state: set(re.findall("[A-Z_]{4,}", moves)) for state, moves in rows} == TRANSITIONS
    venues = (ROOT / "docs/venues.md").read_text()
    assert all(f"`{quirk}`" in venues for each in DIALECTS.values() for quirk in each.known_quirks)
