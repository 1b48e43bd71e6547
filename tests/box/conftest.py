import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

import orderproof

PLAIN_USER = Path(__file__).with_name("plain_user.py")

# What the programs here begin with: the least that trades on the reference venue.
PRELUDE = """
import json, os, sys, time, urllib.request
def call(path, body=None):
    data = body and json.dumps(body).encode()
    return json.load(urllib.request.urlopen("http://127.0.0.1:8400" + path, data, timeout=5))
def buy():
    return call("/orders", {"symbol": "DEMO-USD", "side": "buy", "quantity": "1", "price": "9"})
def once():
    is_first = not os.path.exists("began")
    open("began", "w").close()
    return is_first
"""

ADAPTER = """
import atexit, json, logging, os, sqlite3, subprocess, sys, time, urllib.request
from pathlib import Path
from orderproof.models import Adapter, suite

DATA = Path({data!r})
{at_import}

class Bot(Adapter):
    def start(self, env):
        self.env = env
        {at_start}

    def submit(self, request):
        order = dict(symbol=request.symbol, side=request.side, price=str(request.price))
        body = json.dumps(order | dict(quantity=str(request.quantity))).encode()
        place = lambda: urllib.request.urlopen(self.env.url + "/orders", body, timeout=5)
        {submit}

TestBot = suite(Bot)
"""

# Prints what one run of `bot.py` with no fault printed.
ONE_RUN = """
import json, sys
from orderproof.models import Case, Program
from orderproof.models.history import Printed
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally
program = Program([sys.executable, "-S", "bot.py"], venue="reference", **json.loads(sys.argv[1]))
print(*(each.line for each in Runs(program, 1, Tally()).one(Case()).of(Printed)), sep="\\n")
"""


class Desk:
    """A folder with a bot in it, and a user who runs orderproof there."""

    def __init__(self, top, user):
        self.top, self.user = top, user
        self.folder = self.make("bot")
        self.home = self.make("home")
        self.mounts = []

    def make(self, name, text=None, *, owner=None, mode=None):
        path = self.top / name
        path.mkdir() if text is None else path.write_text(textwrap.dedent(text))
        if os.geteuid() == 0:
            os.chown(path, *owner or (self.user, self.user))
        if mode is not None:
            path.chmod(mode)
        return path

    def write_bot(self, source):
        self.make("bot/bot.py", PRELUDE + textwrap.dedent(source))

    def write_adapter(self, at_import="", at_start="pass", submit="place()"):
        data = str(self.make("data"))
        self.make("data/trades.json", "real")
        source = ADAPTER.format(data=data, at_import=at_import, at_start=at_start, submit=submit)
        self.make("bot/test_bot.py", source)

    def start(self, *arguments, **variables):
        ours = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        needed = sys.base_prefix, sys.prefix, Path(orderproof.__file__).resolve().parents[2]
        setup = json.dumps([self.user, list(map(str, needed)), list(map(str, self.mounts))])
        as_the_user = [sys.executable, PLAIN_USER, setup] * bool(self.user or self.mounts)
        return subprocess.Popen(
            [*as_the_user * (os.geteuid() == 0), sys.executable, *map(str, arguments)],
            cwd=self.folder,
            env=ours | {"HOME": str(self.home)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A shell's background job inherits a Ctrl-C that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def python(self, *arguments, **variables):
        with self.start(*arguments, **variables) as process:
            try:
                said = process.communicate(timeout=100)[0]
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, said)

    def orderproof(self, *arguments, **variables):
        return self.python("-m", "orderproof", *arguments, **variables)

    def run(self, *options, **variables):
        usual = "--venue=reference", "--seed=1", "--json=out.json"
        command = sys.executable, "-S", "bot.py"
        return self.orderproof("run", *usual, *options, "--", *command, **variables)

    def printed_by(self, source, **settings):
        self.write_bot(source)
        return self.python("-c", ONE_RUN, json.dumps(settings)).stdout.splitlines()

    @property
    def result(self):
        return json.loads((self.folder / "out.json").read_text())

    def files(self):
        paths = (each for each in self.top.rglob("*") if self.folder not in each.parents)
        return {each: each.is_file() and each.read_bytes() for each in paths}


def _desk(user):
    # Not in /tmp or the home folder, which a box might treat better than the rest.
    parent = "/var/opt" if os.access("/var/opt", os.W_OK) else "/var/tmp"
    top = Path(tempfile.mkdtemp(dir=parent))
    top.chmod(0o755)
    yield Desk(top, user)
    shutil.rmtree(top)


@pytest.fixture
def desk():
    yield from _desk(os.geteuid())


@pytest.fixture(params=[0, 4321], ids=["root", "plain_user"])
def any_desk(request):
    """For each kind of user. It takes root to make other owners' files, and mounts."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    yield from _desk(request.param)
