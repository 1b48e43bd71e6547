import os
import subprocess
import sys
import threading

import pytest

from orderproof.mockex import DIALECTS
from orderproof.mockex.server import ExchangeServer
from orderproof.models.engines.swarm import Colony
from orderproof.models.tally import Tally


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


@pytest.fixture(scope="session")
def drawn_run():
    """Plays the first run of one of the swarm's colonies, and returns its closed world."""

    def drawn_run(subject, seed, number, *, real=False, length=None):
        return Colony(seed, number, real=real, length=length).play_next(subject, Tally())

    return drawn_run
