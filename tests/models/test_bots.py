"""Bots that use the standard library alone. Those on real SDKs are in tests/sdks."""

import asyncio
import datetime
import json
import os
import random
import threading
import time
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from time import sleep
from typing import ClassVar

import pytest

from orderproof.models import Adapter, Belief, CannotJudge, Subject, Violation, World, history
from orderproof.models.search.first_order import place_one_clean_order
from orderproof.models.search.failures import shrunk
from orderproof.models.faults import (
    acted_504,
    kill,
    lost_reply,
    outage,
    rate_limited,
    refused,
    stale,
    timeout,
)
from orderproof.models.search.searching import Plan, search
from orderproof.reports.failure import describe


class Plain(Adapter):
    def start(self, env):
        self.env = env

    def call(self, path, body=None, method=None):
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(self.env.url + path, data, method=method)
        with urllib.request.urlopen(request, timeout=10) as reply:
            return json.load(reply)

    def place(self, request, **more):
        order = {"symbol": request.symbol, "side": request.side, "price": str(request.price)}
        return self.call("/orders", order | {"quantity": str(request.quantity)} | more)

    def submit(self, request):
        self.place(request)


def errors(world):
    returned = (event for event in world.history if isinstance(event, history.Returned))
    return [str(event.action.error) for event in returned if event.action.error]


class TellsTheTime(Plain):
    def submit(self, request):
        clocks = time.time, time.monotonic, lambda: datetime.datetime.now().timestamp()
        before = [clock() for clock in clocks]
        sleep(100)
        threading.Event().wait(20)
        asyncio.run(asyncio.sleep(3))
        raise RuntimeError(
            [round(clock() - then) for clock, then in zip(clocks, before, strict=True)]
        )


def test_every_clock_and_every_way_to_wait_is_virtual():
    with World(Subject(TellsTheTime)) as world:
        world.submit("a")
        assert errors(world) == ["RuntimeError: [123, 123, 123]"]


def test_a_timeout_and_a_refused_connection_raise_what_the_library_really_raises():
    with World(Subject(Plain)) as world:
        world.submit("a", place=[timeout])
        assert 12 <= world.now < 12.1
        world.submit("b", place=[outage(20)])
        world.submit("c")
        timed_out, _, refusal = errors(world)
        assert timed_out == "TimeoutError: timed out" and "Connection refused" in refusal


class MakesRandomIds(Plain):
    def submit(self, request):
        parts = uuid.uuid4().hex[:9], random.randrange(10**9), random.Random().randrange(10**9)
        self.place(request, client_order_id="-".join(map(str, parts)))


def test_randomness_replays_exactly_and_differs_between_lives():
    def ids():
        with World(Subject(MakesRandomIds)) as world:
            world.submit("a", interrupts=[kill("reply")])
            world.submit("b")
            return [order.client_id.split("-") for order in world.exchange.orders]

    first, second = ids()
    assert [first, second] == ids()
    assert not set(first) & set(second)


class Remembers(Plain):
    def submit(self, request):
        try:
            (self.env.dir / "before").touch()
            open("scratch", "x").close()
            self.place(request)
        finally:
            (self.env.dir / "after").touch()

    def poll(self):
        raise RuntimeError(os.listdir(self.env.dir) + os.listdir())


@pytest.mark.parametrize(("at", "orders"), [("send", 0), ("reply", 1)])
def test_a_kill_runs_no_cleanup_and_the_next_life_sees_only_its_folder(at, orders):
    with World(Subject(Remembers)) as world:
        world.submit("a", interrupts=[kill(at)])
        world.poll()
        assert (len(world.exchange.orders), errors(world)) == (orders, ["RuntimeError: ['before']"])


class RetriesBlindly(Plain):
    waived: ClassVar = {"retry-after-honored": "it is not what this bot is here for"}

    def submit(self, request):
        try:
            self.place(request)
        except OSError:
            self.place(request)


@pytest.mark.parametrize("engine", ["swarm", "hypothesis"])
def test_a_blind_retry_is_found_and_shrunk_and_a_waiver_hides_nothing_else(engine):
    subject = Subject(RetriesBlindly)
    result = search(subject, Plan(engine, 1, runs=60))
    assert list(result.found) == ["one-order-per-request"]
    assert any("waived, because it is not" in caveat for caveat in result.tally.caveats)
    failure, _ = shrunk(subject, result.failures[0])
    assert len(failure.run.steps) == 1
    assert "(test_bots.py:" in failure.story and "The usual fix" in describe(failure)
    assert "resent inside" not in failure.story  # its own loop is to blame


class RetriesLater(Plain):
    """It sets no client ID, and sends a refused request again before the next one."""

    def start(self, env):
        self.env, self.waiting = env, []

    def submit(self, request):
        self.waiting.append(request)
        self.poll()

    def poll(self):
        while self.waiting:
            self.place(self.waiting[0])
            self.waiting.pop(0)


def test_an_order_without_a_client_id_is_known_by_its_price():
    with World(Subject(RetriesLater)) as world:
        world.submit("a", place=[refused])
        world.submit("b")
        world.submit("c", place=[lost_reply])
        with pytest.raises(Violation, match="'c' was placed twice"):
            world.poll()


class HasOnePrice(RetriesLater):
    prices = ("50",)
    symbols = ("MINE-USD",)


def test_an_ambiguous_order_is_reported_and_not_guessed():
    with World(Subject(HasOnePrice)) as world:
        world.submit("a")
        world.submit("b", place=[refused])
        assert str(world.exchange.orders[0].terms) == "buy 2 MINE-USD at 50"
        with pytest.raises(CannotJudge, match="could be for request 'a' or 'b'"):
            world.poll()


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


class UsesThreads(Plain):
    async def submit(self, request):
        with ThreadPoolExecutor() as pool:
            await asyncio.get_running_loop().run_in_executor(pool, self.place, request)


def test_a_timeout_in_a_bots_own_thread_is_virtual_too():
    with World(Subject(UsesThreads)) as world:
        world.submit("a", place=[timeout])
        assert errors(world) == ["TimeoutError: timed out"] and 12 <= world.now < 13


class PollsInTheBackground(Plain):
    def start(self, env):
        self.env, self.lock = env, threading.Lock()
        threading.Thread(target=self.keep_polling, daemon=True).start()

    def keep_polling(self):
        while True:
            with self.lock:
                self.call("/orders")
            sleep(300)

    def submit(self, request):
        sum(range(3_000_000))
        self.place(request)

    def belief(self, request):
        with self.lock:
            return


def test_a_background_thread_neither_moves_time_under_work_nor_is_taken_for_belief():
    with World(Subject(PollsInTheBackground)) as world:
        world.submit("a")
        world.submit("b")
        assert world.now < 10
        calls = world.tally.exchange_calls
        world.wait(400)
        assert world.tally.exchange_calls > calls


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


class Raises(Plain):
    def submit(self, request):
        return request.prize


class Idles(Plain):
    def submit(self, request):
        pass


class DropsSells(Plain):
    def submit(self, request):
        if request.side == "buy":
            self.place(request)


class NeedsMore(Plain):
    def start(self, env):
        self.env = env
        self.call("/margin")


class AsksInBelief(Plain):
    def belief(self, request):
        self.call("/orders")


@pytest.mark.parametrize(
    ("adapter", "cause"),
    [
        (Raises, r"(?s)submit\(\) raised.*return request.prize"),
        (Idles, "no order reached the exchange"),
        (DropsSells, r"(?s)no order reached.*sell 2"),
        (NeedsMore, "no endpoint GET /margin"),
        (AsksInBelief, "must make no call"),
    ],
)
def test_a_bot_that_cannot_place_one_clean_order_is_not_judged(adapter, cause):
    with pytest.raises(CannotJudge, match=cause):
        place_one_clean_order(Subject(adapter))


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"waived": {"one-order": "typo"}}, "not an invariant"),
        ({"waived": {"books-converge"}}, "to a reason"),
        ({"promises": "safe-resend"}, "not one text"),
        ({"prices": [1.5]}, "float"),
        ({"venue": "nyse"}, "no venue"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, cause):
    with pytest.raises(CannotJudge, match=cause):
        Subject(type("Bot", (Plain,), declared))


# The guards are tried on a decoy of the test's own, on loopback.
