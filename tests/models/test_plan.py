import json

import pytest

from orderproof.models import Subject, World
from orderproof.models.engines import first_wave, plan, swarm
from orderproof.models.engines.scenarios import SCENARIOS
from orderproof.models.search.searching import Search, search


@pytest.fixture
def runs_of(monkeypatch):
    """Searches, and returns its tally and each run that it made."""
    played, close = [], World.close

    def note_and_close(world):
        played.append(repr((world.config, world.steps)))
        close(world)

    def runs_of(wanted):
        played.clear()
        return search(Subject(), wanted).tally, list(played)

    monkeypatch.setattr(World, "close", note_and_close)
    return runs_of


@pytest.fixture
def small_plan(monkeypatch):
    """Four short scenarios, in place of all."""
    short = [each for each in SCENARIOS if each.only and each.troubles]
    monkeypatch.setattr(
        plan, "SCENARIOS", [each for each in short if sum(map(len, each.troubles)) == 1][:4]
    )


@pytest.mark.slow
def test_the_plan_is_the_same_on_any_seed_and_the_swarm_is_not(runs_of):
    assert runs_of(Search("plan", 1, runs=300)) == runs_of(Search("plan", 2, runs=300))
    assert runs_of(Search("swarm", 1, runs=8)) != runs_of(Search("swarm", 2, runs=8))


def test_the_shards_of_the_plan_make_the_runs_of_the_whole_and_each_once(
    runs_of, small_plan, monkeypatch
):
    monkeypatch.setattr("orderproof.models.search.searching.SWARM_RUNS", 0)
    whole, all_runs = runs_of(Search("plan", 1))
    (first, its_runs), (second, other_runs) = (
        runs_of(Search("plan", 1, shard=shard, shards=2)) for shard in range(2)
    )
    wave = slice(first_wave.RUNS)  # with which each begins
    assert its_runs[wave] == other_runs[wave] and len(other_runs) > first_wave.RUNS
    assert sorted(its_runs + other_runs) == sorted(all_runs + all_runs[wave])
    first.add(second)
    assert first.plan_done == first.plan_total == whole.plan_done == whole.plan_total


def test_by_default_a_fixed_number_of_swarm_runs_comes_with_the_whole_plan(
    runs_of, small_plan, monkeypatch
):
    monkeypatch.setattr("orderproof.models.search.searching.SWARM_RUNS", 16)
    (tally, first), (_, second) = (runs_of(Search("plan", seed)) for seed in (1, 2))
    assert tally.plan_done == tally.plan_total == len(plan.parts(Subject()))
    assert 16 <= sum(run not in second for run in first) < len(first) / 2  # and their twins


def test_a_plan_that_is_cut_short_says_so_in_the_last_line_and_in_the_json(run, tmp_path):
    done = run("orderproof", "fuzz", "--runs=200", "--seed=1", "--jobs=1", "--json=out.json")
    result = json.loads((tmp_path / "out.json").read_text())
    parts, total = result["plan"]["done"], result["plan"]["total"]
    assert (done.returncode, result["runs"]) == (0, 200)
    assert parts < total == len(plan.parts(Subject()))
    last_line = done.stdout.splitlines()[-1]
    assert last_line.startswith("PASSED") and "with 0 of its 3 levels complete" in last_line


@pytest.mark.whole_search
@pytest.mark.timeout(900)
def test_the_gateway_passes_the_whole_plan_and_the_last_line_adds_nothing(run, tmp_path):
    done = run("orderproof", "fuzz", "--seed=1", "--json=out.json")
    assert done.stdout.splitlines()[-1] == "PASSED: every invariant held."
    total = len(plan.parts(Subject()))
    assert json.loads((tmp_path / "out.json").read_text())["plan"] == {
        "done": total,
        "total": total,
        "levels": 3,
    }


def test_the_swarm_of_a_default_search_dwells_on_every_focus(monkeypatch):
    met = set()
    monkeypatch.setattr(swarm._Swarm, "pick", _noting(swarm._Swarm.pick, met))
    search(Subject(), Search("swarm", seed=1, runs=130))
    assert met == {each.name for each in Subject().focuses}


def _noting(pick, met):
    def noted(self, values):
        met.add(self.focus.name)
        return pick(self, values)

    return noted
