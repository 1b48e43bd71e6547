"""A bot's clocks, waits and threads run on the world's time."""

import asyncio
import datetime
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from time import sleep
from urllib.parse import urlsplit

from plain_bot import Plain, errors

from orderproof.models import Subject, World
from orderproof.models.faults import (
    outage,
    timeout,
)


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


class UsesThreads(Plain):
    async def submit(self, request):
        with ThreadPoolExecutor() as pool:
            await asyncio.get_running_loop().run_in_executor(pool, self.place, request)


def test_a_timeout_in_a_bots_own_thread_is_virtual_too():
    with World(Subject(UsesThreads)) as world:
        world.submit("a", place=[timeout])
        assert errors(world) == ["TimeoutError: timed out"] and 12 <= world.now < 13


class IsSlowToRead(Plain):
    def submit(self, request):
        connection = HTTPConnection(urlsplit(self.env.url).netloc, timeout=10)
        order = {"symbol": request.symbol, "side": "buy", "price": "100", "quantity": "2"}
        connection.request("POST", "/orders", json.dumps(order))
        busy_until = time.process_time() + 0.6  # as it would seem on a machine that is overloaded
        while time.process_time() < busy_until:
            pass
        connection.getresponse()


def test_a_bot_that_is_still_at_work_is_not_taken_to_wait():
    with World(Subject(IsSlowToRead)) as world:
        world.submit("a", place=[timeout])
        assert errors(world) == ["TimeoutError: timed out"]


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
