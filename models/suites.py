"""Turns a subject into pytest tests, in shards that `pytest -n auto` spreads over the cores."""

import os
from collections.abc import Iterable
from typing import Any

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.models.domains import FOCUSES
from orderproof.models.invariants import Invariant
from orderproof.models.subject import Subject


def suite(
    code: type[Gateway] = Gateway,
    *,
    invariants: Iterable[Invariant] = (),
    venue: str = "reference",
    settle_seconds: float = DEFAULT_SETTLE_SECONDS,
) -> type:
    """Give the result a name that begins with `Test`, in a file that pytest collects."""
    import pytest  # the command line loads suites too, and should not wait for this until then

    workers = max(2, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    per_model = -(-workers // len(FOCUSES))

    class Suite:
        subject = Subject(code, tuple(invariants), venue, settle_seconds)

        @pytest.mark.parametrize("shard", range(2 * workers))
        def test_swarm(self, orderproof_search: Any, shard: int) -> None:
            orderproof_search(self.subject, "swarm", shard, 2 * workers)

        @pytest.mark.parametrize("shard", range(per_model))
        @pytest.mark.parametrize("model", [focus.name for focus in FOCUSES])
        def test_model(self, orderproof_search: Any, model: str, shard: int) -> None:
            orderproof_search(self.subject, "hypothesis", shard, per_model, model=model)

        @pytest.mark.parametrize("shard", range(workers))
        def test_real_processes(self, orderproof_search: Any, shard: int) -> None:
            orderproof_search(self.subject, "swarm", shard, workers, real=True)

    return Suite
