"""Earlier releases, from git, for a benchmark to run beside today's code."""

import compileall
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
TODAY = ROOT / "src"
COMMITS = {"0.3.0": "7f45271", "0.4.0": "7d179de"}


@contextmanager
def release(version: str) -> Iterator[Path]:
    """Yields the folder for PYTHONPATH."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", COMMITS[version]], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        for each in (Path(folder), *TODAY.glob("orderproof/"), *TODAY.glob("orderproof/*/")):
            compileall.compile_dir(each, quiet=1)  # or the compiler's time would count
        yield Path(folder, "src")
