import os
import subprocess
import sys

import pytest

from orderproof.gateway import Gateway
from orderproof.models import Subject, story
from orderproof.models.engines.swarm import play_drawn_run
from orderproof.models.engines.running import Run, play
from orderproof.models.search.searching import Plan, search

PRINT_HISTORIES = """
from orderproof.models import Subject, story, world
from orderproof.models.search.searching import Plan, search
close = world.World.close
def tell_and_close(self):
    print(story.tell(self), self.gateway.host.read_log(0))
    close(self)
world.World.close = tell_and_close
search(Subject(), Plan("swarm", 7, runs=120))
search(Subject(), Plan("hypothesis", 7, runs=30))
"""


def test_one_seed_gives_one_history_whatever_the_hash_seed(tmp_path):
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", PRINT_HISTORIES],
            env=os.environ | {"PYTHONHASHSEED": hash_seed, "CI": ci},
            cwd=tmp_path,
        )
        for hash_seed, ci in (("1", "true"), ("2", ""))
    )
    assert first.count(b"world.heal()") >= 150
    assert first == second


@pytest.mark.parametrize("part", range(4))
def test_real_processes_and_the_simulator_agree_on_200_runs(part):
    kills = 0
    for number in range(part * 50, part * 50 + 50):
        real = play_drawn_run(Subject(), 11, number, real=True)
        simulated = play(Subject(), Run(real.config, real.steps))
        assert not real.breaches, story.tell(real)
        assert [o.versions for o in real.exchange.orders] == [
            o.versions for o in simulated.exchange.orders
        ]
        assert {name: real.order(name) for name in real.requests} == {
            name: simulated.order(name) for name in simulated.requests
        }
        assert story.tell(real) == story.tell(simulated)
        kills += real.tally.faults["kill_at_reply"]
    assert kills


class ForgetsToPoll(Gateway):
    def poll(self):
        return True


def test_a_seed_with_runs_gives_one_result_whatever_the_job_count(run, tmp_path):
    target = f"{__file__}:ForgetsToPoll"
    one, three = (
        run("orderproof", "fuzz", target, "--runs=150", "--seed=3", f"--jobs={jobs}")
        for jobs in (1, 3)
    )
    assert one.returncode == three.returncode == 1
    assert (
        one.stdout.rpartition(" exchange calls")[0] == three.stdout.rpartition(" exchange calls")[0]
    )


def test_shards_make_the_runs_of_the_whole_and_no_others():
    whole = search(Subject(), Plan("swarm", 5, runs=150)).tally
    parts = [search(Subject(), Plan("swarm", 5, runs=150, shard=n, shards=2)).tally for n in (0, 1)]
    assert parts[0].faults != parts[1].faults
    parts[0].add(parts[1])
    assert parts[0] == whole
