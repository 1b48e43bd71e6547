import os
import subprocess
import sys
import threading

import pytest

from orderproof.mockex import DIALECTS
from orderproof.mockex.server import ExchangeServer


@pytest.fixture
def server():
    """The reference venue on loopback."""
    with ExchangeServer(DIALECTS["reference"]) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def run(tmp_path):
    """Runs `python -m ...` as a user would, in an empty folder."""

    def run(*arguments, **variables):
        ours = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        return subprocess.run(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=tmp_path,
            env=ours | variables,
            capture_output=True,
            text=True,
        )

    return run
