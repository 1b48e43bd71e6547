"""Turns a subject into pytest tests, in shards that `pytest -n auto` spreads over the cores."""

import os
from collections.abc import Iterable
from typing import Any

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.models.invariants import Invariant
from orderproof.models.subjects.adapter.adapter import Adapter
from orderproof.models.subjects.subject import Subject


def suite(
    code: type[Gateway] | type[Adapter] = Gateway,
    *,
    invariants: Iterable[Invariant] = (),
    venue: str = "",
    settle_seconds: float = DEFAULT_SETTLE_SECONDS,
) -> type:
    """Give the result a name that begins with `Test`, in a file that pytest collects."""
    import pytest  # the command line loads suites too, and should not wait for this until then

    tested = Subject(code, tuple(invariants), venue, settle_seconds)
    workers = max(2, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    models = [focus.name for focus in tested.focuses]
    per_model = -(-workers // len(models))

    class Suite:
        subject = tested

        @pytest.mark.parametrize("shard", range(workers))
        def test_plan_and_swarm(self, orderproof_search: Any, shard: int) -> None:
            orderproof_search(tested, "plan", shard, workers)

        @pytest.mark.parametrize("shard", range(per_model))
        @pytest.mark.parametrize("model", models)
        def test_model(self, orderproof_search: Any, model: str, shard: int) -> None:
            orderproof_search(tested, "hypothesis", shard, per_model, model=model)

        if not tested.is_bot:  # a bot always runs for real

            @pytest.mark.parametrize("shard", range(workers))
            def test_real_processes(self, orderproof_search: Any, shard: int) -> None:
                orderproof_search(tested, "swarm", shard, workers, real=True)

    return Suite
