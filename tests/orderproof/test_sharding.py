"""A search that several machines share: by shards, and by xdist's own remote workers."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest

from orderproof.models.engines import first_wave
from orderproof.shards import Shard

pytestmark = pytest.mark.slow

DEAF = """
from orderproof.gateway import Gateway
from orderproof.models import suite

class Deaf(Gateway):
    def cancel(self, request_id):
        return self.order(request_id) or super().cancel(request_id)

TestIt = suite(Deaf)
"""
# execnet's server runs whatever it is sent, so it listens on loopback alone.
WORKER = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]


@pytest.fixture
def read(tmp_path):
    return lambda name: json.loads((tmp_path / name).read_text())


def test_no_two_shards_share_a_part_whatever_their_worker_counts():
    batches = [
        number
        for shard, workers in ((Shard(1, 3), 2), (Shard(2, 3), 5), (Shard(3, 3), 1))
        for worker in range(workers)
        for first, spacing in [shard.split(worker, workers)]
        for number in range(first, 100, spacing)
    ]
    assert sorted(batches) == list(range(100))


def test_the_shards_of_a_search_merge_into_the_whole_and_its_traces_come_along(run, read, tmp_path):
    (tmp_path / "mine.py").write_text(DEAF)
    search = ("orderproof", "fuzz", "mine.py:Deaf", "--runs=400", "--seed=1", "--jobs=1")
    for name, shard in (("1.json", "1/2"), ("2.json", "2/2"), ("whole.json", "1/1")):
        run(*search, f"--shard={shard}", f"--json={name}")
    (tmp_path / ".orderproof").rename(tmp_path / "left on other machines")
    assert run("orderproof", "merge", "2.json", "1.json", "--json=all.json").returncode == 1
    merged, whole = read("all.json"), read("whole.json")
    first, second = read("1.json"), read("2.json")
    assert (merged["verdict"], merged["runs"]) == (whole["verdict"], whole["runs"])
    assert merged["plan"]["total"] == whole["plan"]["total"] > first["plan"]["total"]
    for key in ("steps", "exchange_calls"):
        assert merged[key] == first[key] + second[key]
    assert merged["faults"] == Counter(first["faults"]) + Counter(second["faults"])
    checks = [each["invariants"]["books-converge"]["judged"] for each in (first, second, merged)]
    assert checks[0] + checks[1] == checks[2]
    violation = merged["violations"][0]
    assert len(merged["violations"]) == len(whole["violations"])
    assert run("orderproof", "replay", violation["trace"], "mine.py:Deaf").returncode == 1
    (tmp_path / "cut.json").write_text(json.dumps({"verdict": "error"}))
    done = run("orderproof", "merge", "cut.json", "1.json" if first["violations"] else "2.json")
    assert done.returncode == 1 and "Not checked: cut.json ended without a verdict" in done.stdout


def test_a_shard_that_is_missing_doubled_foreign_or_unfinished_is_no_pass(run, read, tmp_path):
    for shard in (1, 2):
        run(
            "orderproof",
            "fuzz",
            "--runs=50",
            "--seed=1",
            f"--shard={shard}/2",
            f"--json={shard}.json",
        )
    (tmp_path / "seed.json").write_text(json.dumps(read("2.json") | {"seed": 2}))
    (tmp_path / "cut.json").write_text(json.dumps(read("2.json") | {"verdict": "error"}))
    for files, cause in {
        "1.json": "shard 2/2 is missing",
        "1.json 1.json 2.json": "twice",
        "1.json seed.json": "not of the same search",
        "1.json cut.json": "without a verdict",
    }.items():
        done = run("orderproof", "merge", *files.split(), "--json=all.json")
        assert done.returncode == 2 and cause in done.stderr
        assert read("all.json")["verdict"] == "error"
    assert run("orderproof", "merge", "1.json", "2.json").returncode == 0


def test_the_mutants_are_split_without_overlap(run, read):
    for shard in (1, 2):
        options = ("--seed=1", f"--shard={shard}/2", f"--json={shard}.json")
        run("orderproof", "mutants", "M13", "M32", "M44", *options)
    done = run("orderproof", "merge", "1.json", "2.json", "--json=all.json")
    assert [each["id"] for each in read("2.json")["mutants"]] == ["M32"]
    assert done.returncode == 0 and "3 of 3 killed" in done.stdout
    controls = [(each["id"], each["status"]) for each in read("all.json")["controls"]]
    assert controls == [("unmutated", "survived")]


def test_the_shards_of_a_pytest_session_merge_too(run, read, tmp_path):
    (tmp_path / "test_it.py").write_text(DEAF.replace("suite(Deaf)", "suite()"))
    for name, shard in (("1.json", "1/2"), ("2.json", "2/2"), ("whole.json", "1/1")):
        options = (
            "--fuzz-runs=200",
            "--fuzz-seed=1",
            f"--fuzz-shard={shard}",
            f"--fuzz-json={name}",
        )
        assert run("pytest", "-k", "swarm", *options).returncode == 0
    assert run("orderproof", "merge", "1.json", "2.json", "--json=all.json").returncode == 0
    merged, first, second = read("all.json"), read("1.json"), read("2.json")
    # Each of a shard's two tests has a first wave of its own.
    assert merged["runs"] == read("whole.json")["runs"] + 2 * first_wave.RUNS
    assert first["faults"] != second["faults"]
    assert merged["faults"] == Counter(first["faults"]) + Counter(second["faults"])


def test_two_socket_workers_share_a_suite_and_their_traces_come_home(
    run, read, tmp_path_factory, tmp_path
):
    (tmp_path / "test_it.py").write_text(DEAF)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    with ExitStack() as workers:
        addresses = []
        for _ in range(2):
            checkout = tmp_path_factory.mktemp("remote")
            (checkout / "test_it.py").write_text(DEAF)
            worker = workers.enter_context(
                subprocess.Popen(WORKER, stdout=subprocess.PIPE, text=True, env=environment)
            )
            workers.callback(worker.kill)
            port = re.search(r"', (\d+)\)", worker.stdout.readline())[1]
            addresses += ["--tx", f"socket=127.0.0.1:{port}//chdir={checkout}"]
        options = ("-v", "--fuzz-runs=530", "--fuzz-seed=1", "--fuzz-json=out.json", "-k", "swarm")
        done = run("pytest", "-d", *addresses, *options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "[gw0]" in done.stdout and "[gw1]" in done.stdout
    assert read("out.json")["runs"] == 480 + 2 * first_wave.RUNS
    command = done.stdout.partition("Reproduce:")[2].splitlines()[0].split()
    assert "VIOLATION cancels-complete" in run(*command).stdout
    assert (tmp_path / command[2]).with_suffix(".html").exists()
