"""A bot's mistake breaks the invariant that names it."""

import time
import urllib.error
import urllib.request
from time import sleep
from typing import ClassVar

import pytest
from plain_bot import Plain

from orderproof.models import Belief, CannotJudge, Subject, Violation, World
from orderproof.models.faults import (
    acted_504,
    lost_reply,
    rate_limited,
    stale,
)
from orderproof.models.search.searching import Search, search
from orderproof.models.search.shrinking import shrunk
from orderproof.reports.failure import describe


class RetriesBlindly(Plain):
    waived: ClassVar = {"retry-after-honored": "it is not what this bot is here for"}

    def submit(self, request):
        try:
            self.place(request)
        except OSError:
            self.place(request)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["plan", "swarm", "hypothesis"])
def test_a_blind_retry_is_found_and_shrunk_and_a_waiver_hides_nothing_else(engine):
    subject = Subject(RetriesBlindly)
    result = search(subject, Search(engine, 1, runs=60))
    assert list(result.found) == ["one-order-per-request"]
    assert any("waived, because it is not" in caveat for caveat in result.tally.caveats)
    failure, _ = shrunk(subject, result.failures[0])
    assert len(failure.run.steps) == 1
    assert "(plain_bot.py:" in failure.story and "The usual fix" in describe(failure)
    assert "resent inside" not in failure.story  # its own loop is to blame


class Credulous(Plain):
    """It believes each read, takes any error for a failure, and forgets all in a kill."""

    promises = (
        "cancels-complete",
        "closed-while-in-doubt",
        "idempotent-submit",
        "no-unasked-cancels",
    )

    def start(self, env):
        self.env, self.beliefs = env, {}

    def submit(self, request):
        self.beliefs[request.id] = Belief("unknown")
        try:
            self.place(request, client_order_id=request.id)
        except urllib.error.HTTPError:
            self.beliefs[request.id] = Belief("failed")

    def cancel(self, request):
        if request.id != "a":
            self.call("/orders/1", method="DELETE")

    def poll(self):
        for name in self.beliefs:
            order = self.call(f"/orders/by-client-id/{name}")
            self.beliefs[name] = Belief(order["status"], int(order["filled"]))

    def belief(self, request):
        return self.beliefs.get(request.id)


def fill_then_read_a_stale_one(world, quantity):
    world.submit("a")
    world.wait(30)
    world.fill("a", quantity)
    world.poll()
    world.poll(status=[stale])


@pytest.mark.parametrize(
    ("invariant", "steps"),
    [
        ("dead-means-dead", lambda w: w.submit("a", place=[acted_504])),
        ("monotonic-fills", lambda w: fill_then_read_a_stale_one(w, "1")),
        ("terminal-stays-terminal", lambda w: fill_then_read_a_stale_one(w, "2")),
        ("books-converge", lambda w: (w.submit("a"), w.kill(), w.heal())),
        ("retry-after-honored", lambda w: (w.submit("a", place=[rate_limited]), w.poll())),
        ("cancels-complete", lambda w: (w.submit("a"), w.cancel("a"), w.heal())),
        ("no-unasked-cancels", lambda w: (w.submit("a"), w.submit("b"), w.cancel("b"))),
        ("closed-while-in-doubt", lambda w: (w.submit("a", place=[lost_reply]), w.submit("b"))),
        ("idempotent-submit", lambda w: (w.submit("a"), w.repeat("a", "quantity"))),
    ],
)
def test_each_mistake_of_a_credulous_bot_breaks_its_invariant(invariant, steps):
    with World(Subject(Credulous)) as world, pytest.raises(Violation):
        steps(world)
    assert invariant in world.breaches


class ResendsMuchLater(Plain):
    def start(self, env):
        self.env, self.doubtful = env, []

    def submit(self, request):
        try:
            self.place(request)
        except OSError:
            self.doubtful.append((time.time() + 600, request))

    def poll(self):
        if self.doubtful and time.time() > self.doubtful[0][0]:
            self.place(self.doubtful.pop(0)[1])


def test_healing_lasts_long_enough_for_a_late_resend():
    with World(Subject(ResendsMuchLater)) as world:
        world.submit("a", place=[acted_504])
        with pytest.raises(Violation, match="placed twice"):
            world.heal()


class NeverReturns(Plain):
    def submit(self, request):
        while True:
            sleep(60)


def test_a_bot_that_never_returns_is_a_violation():
    with World(Subject(NeverReturns)) as world, pytest.raises(Violation, match="bounded-retries"):
        world.submit("a")


def test_an_error_in_the_mock_is_not_put_down_to_the_bot(monkeypatch):
    with World(Subject(Plain)) as world:
        monkeypatch.setattr(world.dialect, "perform", lambda *_: 1 / 0)
        with pytest.raises(CannotJudge, match=r"orderproof itself raised ZeroDivisionError"):
            world.submit("a")
