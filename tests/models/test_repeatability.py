import json
import os
import subprocess
import sys

import pytest

from orderproof.gateway import Gateway
from orderproof.models import Subject, World
from orderproof.models.engines import first_wave
from orderproof.models.engines.running import Run, play
from orderproof.models.search.searching import Search, search
from orderproof.models.world import story

PRINT_HISTORIES = """
from orderproof.models import Subject, World
from orderproof.models.search.searching import Search, search
from orderproof.models.world import story
close = World.close
def tell_and_close(self):
    print(story.tell(self.history), self.driver.host.files().get('events.jsonl'))
    close(self)
World.close = tell_and_close
search(Subject(), Search("plan", 7, runs=200))
search(Subject(), Search("swarm", 7, runs=120))
search(Subject(), Search("hypothesis", 7, runs=30))
"""


@pytest.mark.slow
def test_one_seed_gives_one_history_whatever_the_hash_seed(tmp_path):
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", PRINT_HISTORIES],
            env=os.environ | {"PYTHONHASHSEED": hash_seed, "CI": ci},
            cwd=tmp_path,
        )
        for hash_seed, ci in (("1", "true"), ("2", ""))
    )
    assert first.count(b"world.heal()") >= 340
    assert first == second


@pytest.mark.parametrize(
    "part", [0, *(pytest.param(n, marks=pytest.mark.whole_search) for n in range(1, 8))]
)
def test_real_processes_and_the_simulator_agree_on_200_runs(drawn_run, part):
    kills = 0
    for number in range(part * 25, part * 25 + 25):
        real = drawn_run(Subject(), 11, number, real=True)
        simulated = play(Subject(), Run(real.config, real.steps))
        assert not real.breaches, story.tell(real.history)
        assert [o.versions for o in real.exchange.orders] == [
            o.versions for o in simulated.exchange.orders
        ]
        assert {name: real.order(name) for name in real.requests} == {
            name: simulated.order(name) for name in simulated.requests
        }
        assert story.tell(real.history) == story.tell(simulated.history)
        kills += sum(count for name, count in real.tally.faults.items() if "kill_at" in name)
    assert kills


class ForgetsToPoll(Gateway):
    def poll(self):
        return True


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["plan", "swarm"])
def test_a_seed_gives_one_verdict_and_the_same_counts_whatever_the_job_count(run, tmp_path, engine):
    def fuzz(jobs):
        options = (
            f"--engine={engine}",
            "--runs=150",
            "--seed=3",
            f"--jobs={jobs}",
            "--json=out.json",
        )
        done = run("orderproof", "fuzz", f"{__file__}:ForgetsToPoll", *options)
        result = json.loads((tmp_path / "out.json").read_text())
        assert (done.returncode, result["runs"]) == (1, 150)
        return done.stdout.rpartition(" exchange calls")[0], result | {"search_seconds": None}

    assert fuzz(1) == fuzz(2)


def test_shards_of_the_swarm_share_its_runs_and_repeat_none_of_each_others(monkeypatch):
    played, close = [], World.close

    def note_and_close(world):
        played[-1].add(repr((world.config, world.steps)))
        close(world)

    monkeypatch.setattr(World, "close", note_and_close)
    runs = []
    for shard in range(2):
        played.append(set())
        runs.append(search(Subject(), Search("swarm", 5, 151, shard=shard, shards=2)).tally.runs)
    assert runs == [76, 75] and all(played)
    assert len(played[0] & played[1]) == first_wave.RUNS  # with which each begins
