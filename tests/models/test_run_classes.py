"""The world classes a whole run, and the judge is a function of the history."""

import json
from collections import Counter

import pytest

from orderproof.gateway import Gateway
from orderproof.models import Config, Subject, World
from orderproof.models.faults import lost_reply
from orderproof.models.judge.steps import Judge
from orderproof.models.steps import Flatten

INSIDE, BEYOND = "with faults, inside the bounds", "beyond the venue's bounds"


@pytest.mark.parametrize(
    ("then", "its_class"),
    [
        (lambda world: world.fill("a"), "with no fault"),
        (lambda world: world.submit("b", place=[lost_reply]), INSIDE),
        (lambda world: world.trade_by_hand(), INSIDE),
        (lambda world: world.contradict("a", seconds=20), BEYOND),
        (lambda world: world.orphan("b"), BEYOND),
    ],
)
def test_a_run_is_classed_by_what_the_world_did(then, its_class):
    with World() as world:
        world.submit("a")
        then(world)
        world.heal()
    assert world.tally.classes == {its_class: 1}


class NeverPolls(Gateway):
    def poll(self):
        return True


def test_a_new_judge_finds_the_same_in_the_history_alone():
    subject = Subject(NeverPolls)
    with World(subject, Config(heals_by="poll")) as world:
        world.submit("a")
        world.fill("a")
        world.finish()
    again = Judge(world.setting, subject.checks, Counter()).take_all(world.history)
    assert "books-converge" in again
    assert again == world.breaches


class SaysItIsFlat(Gateway):
    def flatten(self):
        self.halt()
        return True


def test_a_trade_by_hand_turns_off_no_check_of_the_exits():
    with World(Subject(SaysItIsFlat)) as world:
        world.submit("a", kind="market")
        world.trade_by_hand()
        world.rest()
        world.take(Flatten())
    assert "flatten-ends-flat" in world.breaches


def test_a_report_counts_the_assertions_that_were_reached(run, tmp_path):
    options = "--engine=swarm", "--runs=40", "--seed=1", "--jobs=1", "--json=out.json", "-v"
    done = run("orderproof", "fuzz", *options)
    judged = json.loads((tmp_path / "out.json").read_text())["invariants"]["books-converge"]
    assert judged["judged"] > 0
    assert f"books-converge {judged['judged']:,}" in done.stdout
    with World() as world:
        world.submit("a")
        world.heal()
    assert not world.tally.judged["flatten-ends-flat"]
