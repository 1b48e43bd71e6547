"""What a newcomer types, and how short the answer is."""

import json
import re
from pathlib import Path

import pytest

from orderproof.cli.explain import run as explain
from orderproof.models import Adapter, World, faults
from orderproof.models.faults import KINDS
from orderproof.models.judge.steps import BUILT_IN
from orderproof.models.subjects.scope import caveats
from orderproof.models.world import story

RESENDS = """
import json, os, urllib.request
from orderproof.models import Adapter

class Bot(Adapter):
    def start(self, env):
        self.url = env.url + "/orders"

    def submit(self, request):
        order = {"symbol": request.symbol, "side": request.side}
        order |= {"price": str(request.price), "quantity": str(request.quantity)}
        for attempt in (1, 2):
            print("attempt", attempt, "with", os.environ["MY_SECRET"])
            try:
                return urllib.request.urlopen(self.url, json.dumps(order).encode(), 10).close()
            except OSError:
                pass
"""


def test_a_bots_one_bug_is_told_once_with_its_fix_and_replay_shows_what_it_printed(run, tmp_path):
    (tmp_path / "bot.py").write_text(RESENDS)
    command = "orderproof", "fuzz", "bot.py", "--runs=12", "--seed=1", "--json=out.json"
    done = run(*command, MY_SECRET="hunter22")
    first = json.loads((tmp_path / "out.json").read_text())["violations"][0]
    assert (done.returncode, first["invariant"]) == (1, "one-order-per-request"), done.stderr
    assert "attempt" not in done.stdout
    assert len(done.stdout.partition("Not checked")[2].splitlines()) < 10

    again = re.search(r"Reproduce: +(.*)", done.stdout)[1]
    page = Path(first["timeline"]).read_text()
    assert again in page and "The usual fix" in page
    assert re.search(r"order 1 [^<]*</div><div>[^<]*order 2 ", page)

    replayed = run(*again.split(), "--html=a.html", MY_SECRET="hunter22").stdout
    assert re.search(r"(?s)attempt 1 with \(hidden\).*-> place.*attempt 2 .*-> place", replayed)
    assert "hunter22" not in replayed + (tmp_path / "a.html").read_text()


def test_invariants_that_the_same_steps_break_get_one_line_each(run, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from orderproof.models import invariant, suite\n"
        "@invariant\ndef first(world): assert not world.exchange.orders\n"
        "@invariant\ndef second(world): assert not world.exchange.orders, 'an order'\n"
        "TestIt = suite(invariants=[first, second])\n"
    )
    said = run("orderproof", "fuzz", "mine.py", "--runs=4", "--jobs=1", "--json=out.json").stdout
    assert said.count("VIOLATION") == 1 and "break first also break second: an order" in said
    _, second = json.loads((tmp_path / "out.json").read_text())["violations"]
    assert "VIOLATION second" in run("orderproof", "replay", second["trace"], "mine.py").stdout


@pytest.mark.parametrize(
    ("source", "said"),
    [("", "orderproof run --venue"), (f"{RESENDS}\nclass Two(Bot): pass", "has Bot, Two")],
)
def test_a_file_with_no_adapter_or_several_is_told_what_to_do(run, tmp_path, source, said):
    (tmp_path / "bot.py").write_text(source)
    done = run("orderproof", "fuzz", "bot.py")
    assert done.returncode == 2 and said in done.stderr


def test_what_was_not_checked_is_counted_and_listed_on_request(run):
    short, long = (run("orderproof", "fuzz", "--runs=8", *v).stdout for v in ((), ("-v",)))
    assert "faults that never fired (" in short and "lost_journal" not in short
    assert "lost_journal" in long and "one-order-per-request" in long


def test_repeated_calls_are_told_once():
    with World() as world:
        world.submit("a", place=[faults.lost_reply], status=[faults.error_500] * 5)
        told, whole = story.tell(world.history), list(story.lines(world.history))
    repeats = int(re.search(r"these 2 lines came (\d) more times", told)[1])
    assert len(told.splitlines()) == len(whole) - 2 * repeats + 1


def test_every_name_in_a_report_is_explained_and_a_misspelled_one_gets_a_hint(run, capsys):
    for name in (*BUILT_IN, *KINDS, "stream_drop", "Cancel_Renames"):
        assert explain(name) == 0 and len(capsys.readouterr().out) > 30
    done = run("orderproof", "explain", "books-convrge")
    assert done.returncode == 2 and "did you mean books-converge" in done.stderr


def test_the_version_is_the_changelogs(run):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    newest = re.search(r"## (\d.*)", changelog)[1]
    assert run("orderproof", "--version").stdout == f"orderproof {newest}\n"


def test_doctor_says_that_the_box_works_or_what_is_missing(run, tmp_path):
    assert "The box: yes" in run("orderproof", "doctor").stdout
    (tmp_path / "pyseccomp.py").write_text("raise RuntimeError('Unable to find libseccomp')")
    done = run("orderproof", "doctor", PYTHONPATH=str(tmp_path))
    assert done.returncode == 2 and "libseccomp2 on Debian" in done.stdout


RETRIES_FOR_EVER = """
import socket, time
while True:
    try:
        socket.create_connection(("api.binance.com", 443))
    except Exception:
        time.sleep(60)
"""


def test_fuzz_sends_a_whole_program_to_run_and_does_not_wait_for_it(run, tmp_path):
    (tmp_path / "bot.py").write_text(RETRIES_FOR_EVER)
    done = run("orderproof", "fuzz", "bot.py")
    assert done.returncode == 2 and "orderproof run --venue V -- python bot.py" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["fuzz", "bot.py:bot"], "did you mean Bot?"),
        (["run", "--venue=binance", "bot.py"], "-- python bot.py"),
        (["replay", "found.html"], "its trace is found.json"),
        (["explain", "504"], "-504"),
    ],
)
def test_a_natural_mistake_gets_its_remedy(run, tmp_path, arguments, hint):
    (tmp_path / "bot.py").write_text(RESENDS)
    (tmp_path / "found.html").write_text("<html>")
    done = run("orderproof", *arguments)
    assert done.returncode == 2 and hint in done.stderr, done.stderr


def test_an_adapter_that_calls_another_venue_is_told_that_it_has_named_none(run, tmp_path):
    (tmp_path / "bot.py").write_text(RESENDS.replace("/orders", "/v2/orders"))
    done = run("orderproof", "fuzz", "bot.py", MY_SECRET="hunter22")
    assert done.returncode == 2 and "sets no `venue`" in done.stderr, done.stderr


def test_a_misspelled_method_is_named_among_what_was_not_checked():
    class Bot(Adapter):
        def beleif(self, request):
            return None

        def submit_order(self):
            pass

    assert [line for line in caveats(Bot) if "meant" in line] == [
        "`belief`, which the adapter lacks. Is its `beleif` meant for that?"
    ]
