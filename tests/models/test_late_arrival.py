"""The published design settles an order by two misses. That is a settle time of zero."""

import pytest

from orderproof.models import Subject
from orderproof.models.engines.explore.explorer import Explorer
from orderproof.models.engines.explore.moves import Cost
from orderproof.models.search.failures import shrunk
from orderproof.models.search.searching import Plan, batches, run_batch

TWO_MISSES_SETTLE = Subject(settle_seconds=0)


def check_is_short_and_clear(failure):
    failure, _ = shrunk(TWO_MISSES_SETTLE, failure)
    assert len(failure.run.steps) <= 4
    assert "is believed NOT_PLACED, but" in failure.message
    assert failure.story.count("404, not found") >= 2


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("engine", ["swarm", "hypothesis"])
def test_each_engine_finds_it_unaided(engine, seed):
    plan = Plan(engine, seed, runs=3000)
    results = (run_batch(TWO_MISSES_SETTLE, plan, batch) for batch in batches(plan))
    found = next(result.found for result in results if "dead-means-dead" in result.found)
    check_is_short_and_clear(found["dead-means-dead"][1])


def test_the_model_checker_finds_it_too():
    found = Explorer(TWO_MISSES_SETTLE, 1, Cost(faults=2, kills=1)).run().result.found
    check_is_short_and_clear(found["dead-means-dead"][1])
