"""Turns a subject into pytest tests, in shards that `pytest -n auto` spreads over the cores."""

import os
from collections.abc import Iterable
from typing import Any

from orderproof.gateway import Gateway
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS
from orderproof.models.cases import Case
from orderproof.models.errors import CannotJudge, Violation
from orderproof.models.judge.rules import RULES
from orderproof.models.own_invariant import Invariant
from orderproof.models.subjects.adapter.adapter import Adapter
from orderproof.models.subjects.program.program import Program
from orderproof.models.subjects.subject import Subject


def suite(
    code: type[Gateway] | type[Adapter] | Program = Gateway,
    *,
    invariants: Iterable[Invariant] = (),
    venue: str = "",
    settle_seconds: float = DEFAULT_SETTLE_SECONDS,
) -> type:
    """Give the result a name that begins with `Test`, in a file that pytest collects."""
    import pytest  # the command line loads suites too, and should not wait for this until then

    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    if isinstance(code, Program):
        if venue:
            raise CannotJudge("a Program names its own venue")
        return _suite_of(code.with_invariants(invariants), workers)
    tested, workers = Subject(code, tuple(invariants), venue, settle_seconds), max(2, workers)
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


def check(program: Program, case: Case, invariant: str | None = None) -> None:
    """Run the case, and raise `Violation` if it breaks that invariant; or any, if none is named."""
    from orderproof.models.subjects.program import story
    from orderproof.models.subjects.program.replaying import play  # the box is slow to import

    __tracebackhide__ = True
    if invariant is not None:
        own = [each for each in program.invariants if each.name == invariant]
        if not own and invariant not in RULES.keys() - program.settings.waived.keys():
            raise CannotJudge(f"{invariant!r} is not an invariant that this program is held to")
        waived = {name: "it is not the one named" for name in RULES if name != invariant}
        program = program.with_settings(waived=waived)
        program.invariants = tuple(own)
    if conviction := play(program, case)[1]:
        finding = conviction.finding
        raise Violation(
            finding.rule.name, finding.message, story.tell(conviction.record, finding.at)
        )


def _suite_of(tested: Program, workers: int) -> type:
    import pytest

    class Suite:
        program = tested

        @pytest.mark.parametrize("shard", range(workers))
        def test_plan_and_swarm(self, orderproof_search: Any, shard: int) -> None:
            orderproof_search(tested, "plan", shard, workers)

    return Suite
