"""What one life of a bot's process leaves to the next."""

import os
import random
import uuid

import pytest
from plain_bot import Plain, errors

from orderproof.models import Subject, World
from orderproof.models.faults import (
    kill,
)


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
