"""The published design settles an order by two misses. That is a settle time of zero."""

import pytest

from orderproof.models import Subject
from orderproof.models.engines.explore.explorer import Explorer
from orderproof.models.engines.explore.moves import Cost
from orderproof.models.search.searching import Search, search
from orderproof.models.search.shrinking import shrunk

TWO_MISSES_SETTLE = Subject(settle_seconds=0)
MORE = pytest.mark.whole_search


def check_is_short_and_clear(failure):
    failure, _ = shrunk(TWO_MISSES_SETTLE, failure)
    assert len(failure.run.steps) <= 4
    assert "is believed NOT_PLACED, but" in failure.message
    assert failure.story.count("404, not found") >= 2


@pytest.mark.parametrize(
    "seed",
    [pytest.param(0, marks=pytest.mark.slow), *(pytest.param(n, marks=MORE) for n in range(1, 10))],
)
@pytest.mark.parametrize("engine", ["plan", "swarm", "hypothesis"])
def test_each_engine_finds_it_unaided(engine, seed):
    class Found(Exception):
        pass

    def stop_at_it(result):
        if "dead-means-dead" in result.found:
            raise Found(result.found["dead-means-dead"][1])

    with pytest.raises(Found) as found:
        search(TWO_MISSES_SETTLE, Search(engine, seed, runs=3000), progress=stop_at_it)
    check_is_short_and_clear(*found.value.args)


@pytest.mark.whole_search
def test_the_model_checker_finds_it_too():
    found = Explorer(TWO_MISSES_SETTLE, 1, Cost(faults=2, kills=1)).run().result.found
    check_is_short_and_clear(found["dead-means-dead"][1])
