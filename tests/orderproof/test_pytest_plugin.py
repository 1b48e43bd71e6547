import re

import pytest

SUITE = "from orderproof.models import suite\nTestIt = suite({})\n"


@pytest.fixture
def fuzz(run, tmp_path):
    def fuzz(*options, arguments="", **variables):
        (tmp_path / "test_it.py").write_text(SUITE.format(arguments))
        return run("pytest", *options, **variables)

    return fuzz


def summary(done):
    return re.search(r"(?s)= orderproof =+\n(.*)\n=+ ", done.stdout)[1].strip()


@pytest.mark.slow
def test_the_summary_is_merged_over_workers_and_a_seed_repeats_it(fuzz):
    options = ("--fuzz-runs=265", "-k", "test_model")
    fresh = fuzz("-n2", *options, CI="true")
    seed = re.search(r"--fuzz-seed (\d+)", fresh.stdout)[1]
    assert fresh.returncode == 0
    assert summary(fresh).startswith("99 runs")  # 33, and the first waves of eleven models
    assert summary(fuzz(*options, f"--fuzz-seed={seed}")) == summary(fresh)
    assert summary(fuzz(*options, CI="true")) != summary(fresh)


def test_a_violation_prints_its_steps_and_a_command_that_reproduces_it(fuzz, run):
    done = fuzz("--fuzz-runs=600", "--fuzz-seed=1", "-xk", "swarm", arguments="settle_seconds=0")
    assert done.returncode == 1
    headline, command = re.search(
        r"(?s)(VIOLATION [^\n]+)\n.*?  world\.submit\(.*?Reproduce: +([^\n]+)", done.stdout
    ).groups()
    assert headline in run(*command.split()).stdout


@pytest.mark.slow
def test_a_situation_that_is_never_reached_fails_a_suite_that_requires_reach(fuzz, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "from orderproof import pytest_plugin, pytest_summary\n"
        "pytest_plugin.USUAL_RUNS.update(test_model=5)\n"
        "pytest_summary.REACH_NEEDS_RUNS = 5\n"
    )
    done = fuzz("-o", "fuzz_require_reach=true", "-k", "test_model")
    assert done.returncode == 1 and "never reached" in done.stdout
    assert fuzz("-k", "test_model").returncode == 0


@pytest.mark.parametrize("options", [["--fuzz-runs=0"], ["--fuzz-runs=1", "--fuzz-seconds=1"]])
def test_a_budget_that_makes_no_sense_is_refused(fuzz, options):
    assert fuzz(*options).returncode == pytest.ExitCode.USAGE_ERROR


def test_the_budget_in_the_ini_file_is_the_default_and_the_option_overrides_it(fuzz):
    options = "-o", "fuzz_runs=53", "-k", "test_plan"
    assert summary(fuzz(*options)).startswith("60 runs")  # with two shards' first waves
    assert summary(fuzz(*options, "--fuzz-runs=106")).startswith("108 runs")
