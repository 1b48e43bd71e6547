import ast
import json
import shutil
from pathlib import Path

import pytest

from orderproof import mockex
from orderproof.gateway import Gateway
from orderproof.models import Config, Subject, World, faults, history, steps
from orderproof.models.engines.failures import Failure
from orderproof.models.engines.running import Run, play
from orderproof.models.world import story
from orderproof.reports import regression, timeline

HOSTILE = '</td><script>document.title="run"</script><img src=x>"""\nimport os\x1b[2J'


class Shouts(Gateway):
    def cancel(self, request_id):
        raise RuntimeError(HOSTILE)


@pytest.fixture(scope="module")
def page():
    submit = steps.Submit("a", place=[faults.lost_reply], interrupts=[faults.kill("send", 2)])
    world = play(Subject(Shouts), Run(Config(), [submit, steps.Restart(), steps.Cancel("a")]))
    return timeline.render(world, world.breaches["no-surprise-exceptions"])


def test_text_from_the_subject_stays_text_in_a_timeline(page):
    assert "<script" not in page and "<img" not in page
    assert "&lt;script&gt;" in page


class RaisesHalfACharacter(Gateway):
    def poll(self):
        raise RuntimeError("cut at \ud83d")


def test_an_error_with_a_lone_surrogate_still_gets_its_verdict_and_its_timeline(run, tmp_path):
    target = f"{__file__}:RaisesHalfACharacter"
    done = run("orderproof", "fuzz", target, "--runs=8", "--seed=1", "--jobs=1", "--json=out.json")
    assert done.returncode == 1 and "FAILED: no-surprise-exceptions" in done.stdout, done.stderr
    violation = json.loads((tmp_path / "out.json").read_text())["violations"][0]
    assert "cut at \\ud83d" in Path(violation["timeline"]).read_text(encoding="utf-8")
    assert run("orderproof", "replay", violation["trace"], target, "--html=a.html").returncode == 1
    assert "cut at \\ud83d" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_timeline_shows_no_credentials():
    with World() as world:
        world.submit("a")
    call = [event for event in world.history if isinstance(event, history.Call)][-1]
    headers = {"Authorization": "hunter2", "content-type": "application/x-www-form-urlencoded"}
    call.http = mockex.Request("POST", "/o?signature=hunter2&x=1", headers, b"apiKey=hunter2")
    page = timeline.render(world, None)
    assert "x=1" in page and "hunter2" not in page


@pytest.mark.browser
def test_a_timeline_works_offline_in_chromium(page, tmp_path):
    from playwright.sync_api import sync_playwright

    (tmp_path / "timeline.html").write_text(page)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        fetched = []
        tab.on("request", lambda request: fetched.append(request.url))
        tab.goto((tmp_path / "timeline.html").as_uri())
        assert tab.locator("th").all_inner_texts()[1:5] == ["Caller", "Subject", "Wire", "Exchange"]
        assert tab.locator("tr.kill").count() == 1 and tab.locator("tr.doubt").count() > 1
        assert 'world.cancel("a")' in tab.locator("tr.step.breaking").inner_text()
        assert "<script>" in tab.locator("tr.verdict").inner_text()
        request = tab.locator("details pre").first
        assert not request.is_visible()
        tab.locator("summary").first.click()
        assert request.is_visible() and "POST /orders" in request.inner_text()
        assert (tab.title(), len(fetched)) == ("no-surprise-exceptions - orderproof", 1)


def test_any_run_is_saved_as_a_test_that_takes_the_same_steps(drawn_run, monkeypatch):
    healed = []
    monkeypatch.setattr(World, "heal", lambda world: healed.append(world))
    for number in range(60):
        world = drawn_run(Subject(), 4, number)
        failure = Failure("a-rule", HOSTILE, Run(world.config, world.steps), "", real=False)
        source = regression.source(Subject(), failure, None)
        assert not [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import)]
        exec(source + "\ntest_a_rule()", {})
        assert story.tell(world.history).startswith(story.tell(healed[-1].history))
        assert (len(healed[-1].steps), healed[-1].config) == (len(world.steps), world.config)
