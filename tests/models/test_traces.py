import json
from pathlib import Path

import pytest

from orderproof.models import CannotJudge, Subject
from orderproof.models.engines.failures import Failure
from orderproof.models.engines.running import Run, play
from orderproof.models.search import traces
from orderproof.models.world import story

FIXTURES = Path(__file__).parents[1] / "fixtures"


def trace_of(world):
    failure = Failure("books-converge", "", Run(world.config, world.steps), "", real=False)
    return traces.encode(Subject(), failure)


@pytest.fixture(scope="module")
def text(drawn_run):
    return trace_of(drawn_run(Subject(), 1, 0, length=30))


def test_any_run_comes_back_from_its_trace_and_plays_the_same(drawn_run):
    for number in range(120):
        world = drawn_run(Subject(), 2, number)
        again = play(Subject(), traces.decode(trace_of(world).encode()).run)
        assert story.tell(again.history) == story.tell(world.history)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n\n" + text).replace("\n", "\r\n").encode(),
        lambda text: json.dumps(json.loads(text), indent="\t", sort_keys=True).encode(),
    ],
)
def test_a_trace_saved_again_by_an_editor_reads_the_same(text, resave):
    assert traces.decode(resave(text)) == traces.decode(text.encode())


def with_step(step):
    return lambda text: json.dumps(json.loads(text) | {"steps": [step]})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "valid JSON"),
        (lambda text: text[:200], "valid JSON"),
        (lambda text: "[]", "no .orderproof_trace"),
        (lambda text: "[" * 500_000, "nested too deep"),
        (lambda text: text + " " * 2**20, "too large"),
        (lambda text: text.replace('trace": ', 'trace": 9'), "newer"),
        (lambda text: text.replace('"real"', '"real": true, "real"'), "twice"),
        (with_step({"step": "eval"}), "eval"),
        (with_step({"step": "poll", "staus": []}), "staus"),
        (with_step({"step": "wait", "seconds": 10**9}), "seconds"),
        (with_step({"step": "submit", "name": 'a")\nimport os#'}), "name"),
        (with_step({"step": "submit", "name": "a", "quantity": "1e999999999"}), "quantity"),
        (with_step({"step": "poll", "status": [{"name": "os.system"}]}), "no fault named"),
        (with_step({"step": "poll", "status": [{"name": "stale", "seconds": 99}]}), "14 seconds"),
    ],
)
def test_a_bad_trace_gets_a_message_that_names_the_cause(text, tmp_path, damage, cause):
    path = tmp_path / "trace.json"
    path.write_text(damage(text))
    with pytest.raises(CannotJudge, match=cause):
        traces.read(path)


@pytest.mark.parametrize("version", range(1, traces.FORMAT_VERSION + 1))
def test_a_trace_of_every_released_format_still_shows_its_failure(version, run):
    done = run("orderproof", "replay", FIXTURES / f"trace-{version}.json")
    assert done.returncode == 1 and "VIOLATION dead-means-dead" in done.stdout


def test_a_trace_is_written_as_the_fixture_of_the_newest_format_is():
    text = (FIXTURES / f"trace-{traces.FORMAT_VERSION}.json").read_text()
    trace = traces.decode(text.encode())
    failure = Failure(trace.invariant, trace.message, trace.run, "", trace.real)
    assert traces.encode(Subject(settle_seconds=trace.settle_seconds), failure) == text


@pytest.mark.parametrize(
    ("invariant", "settle_seconds", "status", "said"),
    [
        ("keeps-trying", 0, 1, "VIOLATION dead-means-dead"),
        ("no-needless-calls", 30, 0, "PASSED"),
        ("runner-keeps-up", 30, 0, "PASSED"),
        ("never-was", 30, 2, "a suite that checks it"),
    ],
)
def test_a_trace_of_a_retired_invariant_is_judged_by_the_rest_and_no_unknown_one_is(
    run, tmp_path, invariant, settle_seconds, status, said
):
    old = json.loads((FIXTURES / "trace-2.json").read_text())
    changes = {"invariant": invariant, "settle_seconds": settle_seconds}
    (tmp_path / "old.json").write_text(json.dumps(old | changes))
    done = run("orderproof", "replay", "old.json")
    assert done.returncode == status and said in done.stdout + done.stderr
