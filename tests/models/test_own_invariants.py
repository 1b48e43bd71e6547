import pytest

from orderproof.models import CannotJudge, Subject, Violation, World, invariant
from orderproof.models.faults import stale
from orderproof.models.search.searching import Search, search
from orderproof.models.world.situations import SITUATIONS


@invariant
def no_more_than_three_working_orders(world):
    """At most three orders work at once."""
    assert sum(order.working for order in world.exchange.orders) <= 3


@pytest.mark.parametrize("engine", ["swarm", "hypothesis"])
def test_each_engine_checks_it(engine):
    subject = Subject(invariants=(no_more_than_three_working_orders,))
    found = search(subject, Search(engine, 1, runs=120)).found
    assert list(found) == ["no-more-than-three-working-orders"]


def test_returning_false_breaks_it_too():
    subject = Subject(invariants=(invariant(lambda world: not world.exchange.orders),))
    with World(subject) as world, pytest.raises(Violation):
        world.submit("a")


def yields(world):
    yield


@pytest.mark.parametrize("function", [yields, lambda world: world.exchnage, lambda world: ["bad"]])
def test_one_that_cannot_judge_is_an_error_and_never_a_pass(function):
    with World(Subject(invariants=(invariant(function),))) as world, pytest.raises(CannotJudge):
        world.submit("a")


def test_a_crash_of_the_harness_is_not_blamed_on_the_subject(monkeypatch):
    name = "resend met a duplicate"  # it is looked for inside the subject's call
    monkeypatch.setitem(SITUATIONS, name, SITUATIONS[name]._replace(happened=lambda *_: 1 / 0))
    with World(Subject(invariants=(invariant(lambda world: True),))) as world:
        with pytest.raises(CannotJudge, match="the judge raised"):
            world.submit("a")
        assert not world.breaches


def test_a_function_without_the_decorator_is_refused():
    with pytest.raises(CannotJudge, match="lacks @invariant"):
        Subject(invariants=(yields,))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda world: world.submit("a", side="hold"),
        lambda world: world.submit("a", place=[stale]),
        lambda world: world.submit("a", place=["lost_reply"]),
    ],
)
def test_a_mistake_in_a_written_step_raises(world, mistake):
    with pytest.raises((ValueError, AttributeError)):
        mistake(world)
