"""Which request a bot's order is taken to be for."""

import pytest
from plain_bot import Plain

from orderproof.models import CannotJudge, Subject, Violation, World
from orderproof.models.faults import (
    lost_reply,
    refused,
)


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
