"""The manual's examples run, and its tables are the code's.

In a page, a Python block that begins with `# name.py` is written to that file, and a console block
is run. The lines under each command must come in its output, in order; `...` stands for anything.
"""

import os
import re
import runpy
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from orderproof.mockex import DIALECTS
from orderproof.models.faults import KINDS
from orderproof.models.steps import BY_VERB

ROOT = Path(__file__).parent.parent
PAGES = sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))


def blocks(page, language=r"\w+"):
    return re.findall(rf"(?ms)^```({language})\n(.*?)^```", (ROOT / page).read_text())


def run_console(block, folder, **variables):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # a file is rewritten within the second
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        rest = done.stdout + done.stderr
        assert expected or done.returncode == 0, rest
        for piece in re.split(r"\.\.\.|\n", expected):
            assert piece.strip() in rest, (
                f"{command} did not print {piece!r}:\n{done.stdout}{done.stderr}"
            )
            rest = rest[rest.index(piece.strip()) + len(piece.strip()) :]


@contextmanager
def serving(venue):
    command = [sys.executable, "-m", "orderproof", "serve", f"--venue={venue}", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[0-9.:]+", server.stdout.readline())[0]
        finally:
            server.terminate()
            server.communicate()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_a_page_does_what_it_says(page, tmp_path):
    with serving("reference") as url:
        for language, block in blocks(page):
            if language == "console":
                run_console(block, tmp_path, URL=url)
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
    with serving(venue) as url:
        run_console(f"$ python trade.py {venue} {url}\nOPEN\nCANCELED\n", tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_what_is_drawn_from_the_code_is_up_to_date(page):
    text, redrawn = (ROOT / page).read_text(), runpy.run_path(str(ROOT / "docs/draw.py"))["redrawn"]
    assert redrawn(text) == text, "run `python docs/draw.py`"


@pytest.mark.parametrize("page", [*PAGES, "README.md", "CHANGELOG.md", "CONTRIBUTING.md"])
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_manual_lists_every_fault_step_and_quirk():
    checks = (ROOT / "docs/checks.md").read_text()
    assert [name for name in (*KINDS, *BY_VERB) if f"`{name}`" not in checks] == []
    venues = (ROOT / "docs/venues.md").read_text()
    assert all(f"`{quirk}`" in venues for each in DIALECTS.values() for quirk in each.known_quirks)
