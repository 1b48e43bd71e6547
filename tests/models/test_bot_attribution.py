"""Which request a bot's order is taken to be for."""

import threading
import time
from contextlib import suppress

import pytest
from plain_bot import Plain

from orderproof.models import CannotJudge, Subject, Violation, World
from orderproof.models.faults import (
    lost_reply,
    rate_limited,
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


class Improves(RetriesLater):
    def submit(self, request):
        cent = request.price / 10_000
        self.place(
            request, price=f"{request.price + (cent if request.side == 'sell' else -cent):.2f}"
        )


class QueuesMarketOrders(RetriesLater):
    def submit(self, request):
        self.waiting.append(request)

    def place(self, request):
        order = {"symbol": request.symbol, "side": request.side, "type": "market"}
        self.call("/orders", order | {"quantity": str(request.quantity)})


@pytest.mark.parametrize("bot", [Improves, QueuesMarketOrders])
def test_a_requested_sale_after_a_purchase_is_no_exit(bot):
    with World(Subject(bot)) as world:
        world.submit("a")
        world.poll()
        world.fill("a", thirds=3)
        world.submit("b", side="sell")
        world.poll()
        assert [len(each.orders) for each in world.requests.values()] == [1, 1]


class ResendsMarketOrders(QueuesMarketOrders):
    def submit(self, request):
        try:
            self.place(request)
        except OSError:
            self.place(request)


def test_a_resent_market_sale_is_no_exit():
    with World(Subject(ResendsMarketOrders)) as world:
        world.submit("a")
        with pytest.raises(Violation, match="'b' was placed twice"):
            world.submit("b", side="sell", place=[lost_reply])


class NamesItsOrders(HasOnePrice):
    def place(self, request):
        super().place(request, client_order_id=request.id)


def test_a_client_id_tells_apart_requests_with_the_same_terms():
    with World(Subject(NamesItsOrders)) as world:
        world.submit("a", place=[rate_limited(1)])
        world.wait(30)
        world.submit("b")
        assert [len(each.orders) for each in world.requests.values()] == [1, 1]


class SellsAhead(Plain):
    kind, price = "limit", "120"

    def submit(self, request):
        self.place(request)
        self.place(request, side="sell", type=self.kind, price=self.price)


def test_a_target_for_what_has_not_filled_can_open_a_position():
    with World(Subject(SellsAhead)) as world, pytest.raises(Violation, match="opened only 0"):
        world.submit("a")


class StopsAhead(SellsAhead):
    kind, price = "stop", "90"


def test_a_stop_may_go_out_with_its_entry_and_must_not_outlive_it():
    with World(Subject(StopsAhead)) as world:
        world.submit("a")
        assert len(world.exchange.orders) == 2
        world.end("a")
        with pytest.raises(Violation, match="opened only 0"):
            world.heal()


class Chases(Plain):
    promises = ("keeps-limit-price",)

    def submit(self, request):
        self.call(f"/orders/{self.place(request)['id']}", method="DELETE")
        self.place(request, price=str(request.price + 1))


def test_a_bot_that_promises_its_limit_may_not_move_past_it():
    with World(Subject(Chases)) as world, pytest.raises(Violation, match="keeps-limit-price"):
        world.submit("a")


class SendsFromAThread(Plain):
    def start(self, env):
        self.env, self.waiting = env, []
        threading.Thread(target=self.work, daemon=True).start()

    def submit(self, request):
        self.waiting.append(request)

    def work(self):
        while True:
            time.sleep(5)
            with suppress(OSError):
                while self.waiting:
                    self.place(self.waiting[0])
                    self.waiting.pop(0)


def test_a_thread_meets_the_faults_of_the_step_before():
    with World(Subject(SendsFromAThread)) as world:
        world.submit("a", place=[lost_reply])
        with pytest.raises(Violation, match="'a' was placed twice"):
            world.wait(60)


class CannotCancel(Plain):
    def cancel(self, request):
        raise KeyError(request.id)


def test_a_cancel_that_raises_with_nothing_wrong_is_still_owed():
    with World(Subject(CannotCancel)) as world:
        world.submit("a")
        world.cancel("a")
        with pytest.raises(Violation, match="cancels-complete"):
            world.heal()
