"""A bot's calls that end, replace, amend or link orders are judged by what can fill."""

import json
import urllib.error
import urllib.request
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest

from orderproof.models import Adapter, CannotJudge, Config, Subject, Violation, World, load_subject
from orderproof.models.faults import fills, lost_reply, part_fills, too_many_orders


def bot(target):
    return load_subject(f"{Path(__file__).parent}/bots/{target}")


def broken(subject, steps, **config):
    with World(subject, Config(**config)) as world:
        try:
            steps(world)
            world.heal()
        except Violation as violation:
            return violation.invariant
    return None


class Sends(Adapter):
    """Places a plain order on Alpaca. Each poll makes the next call of `later`."""

    venue = "alpaca"
    later = ()

    def start(self, env):
        self.env, self.left = env, list(self.later)

    def call(self, method, path, **fields):
        headers = {"APCA-API-KEY-ID": self.env.key, "APCA-API-SECRET-KEY": self.env.secret}
        headers["Authorization"] = f"{self.env.key}:{self.env.secret}"
        data = json.dumps(fields).encode() if fields else None
        request = urllib.request.Request(self.env.url + path, data, headers, method=method)
        with urllib.request.urlopen(request, timeout=10) as reply:
            self.id = json.load(reply)["id"]

    def submit(self, request):
        fields = {"symbol": request.symbol, "side": request.side, "time_in_force": "day"}
        self.call("POST", "/v2/orders", **fields, **self.amounts(request))

    def amounts(self, request):
        return {"type": "limit", "qty": str(request.quantity), "limit_price": str(request.price)}

    def poll(self):
        if self.left:
            method, path, fields = self.left.pop(0)
            self.call(method, path.format(self.id), **fields)


class Patches(Sends):
    promises = ("safe-resend", "no-unasked-cancels", "keeps-limit-price")
    later = [("PATCH", "/v2/orders/{}", {"limit_price": price}) for price in ("99", "98")]  # noqa: RUF012


class PatchesLarger(Sends):
    later = (("PATCH", "/v2/orders/{}", {"qty": "4"}),)


class ClosesItsPosition(Sends):
    later = (("DELETE", "/v2/positions/AAPL", {}),)


class OrdersByAmount(Sends):
    def amounts(self, request):
        return {"type": "market", "notional": str(request.quantity * request.price)}


class FillsOrKills(Sends):
    def call(self, method, path, **fields):
        super().call(method, path, **fields | {"time_in_force": "fok"})


class StopsWithALimit(Sends):
    promises = ("keeps-limit-price",)

    def amounts(self, request):
        return super().amounts(request) | {"type": "stop_limit", "stop_price": str(request.price)}


class Amends(Sends):
    venue = "fyers"
    promises = ("keeps-limit-price",)
    changes = (("limitPrice", 99),)

    def submit(self, request):
        fields = {"symbol": request.symbol, "qty": int(request.quantity), "type": 1, "side": 1}
        fields |= {"productType": "CNC", "limitPrice": float(request.price), "validity": "DAY"}
        unused = {"stopPrice": 0, "disclosedQty": 0, "offlineOrder": False}
        self.call("POST", "/api/v3/orders/sync", **fields, **unused)

    def poll(self):
        self.call("PATCH", "/api/v3/orders/sync", id=self.id, **dict(self.changes))


class AmendsLarger(Amends):
    changes = (("qty", 4),)


class AmendsDearer(Amends):
    changes = (("limitPrice", 101),)


def part_fill_and_poll(world):
    world.submit("a", quantity="3")
    world.fill("a")
    world.poll()
    world.wait(100)
    world.poll()
    world.fill("a", "3")


@pytest.mark.parametrize(
    ("code", "invariant"),
    [
        (PatchesLarger, "order-matches-request"),
        (ClosesItsPosition, None),
        (StopsWithALimit, None),
        (Amends, None),
        (AmendsLarger, "one-order-per-request"),
        (AmendsDearer, "keeps-limit-price"),
        ("Bracket", None),
        ("Protector", None),
        ("ProtectsTwice", "exits-within-position"),
        ("Mover", None),
        ("MovesWhatHasFilled", "one-order-per-request"),
    ],
)
def test_each_kind_of_call_gets_the_right_verdict(code, invariant):
    subject = bot(f"linked.py:{code}") if isinstance(code, str) else Subject(code)
    assert broken(subject, part_fill_and_poll) == invariant


@pytest.mark.parametrize("quirks", [[], ["successor_carries_fills"], ["slow_cancel"]])
def test_a_replacement_and_the_order_that_it_replaces_count_once(quirks):
    with World(Subject(Patches), Config(quirks=quirks)) as world:
        part_fill_and_poll(world)
        assert (len(world.requests["a"].orders), world.requests["a"].can_fill) == (3, 3)
        world.heal()


def test_a_lost_reply_to_a_cancel_replace_is_no_false_alarm():
    def steps(world):
        world.submit("a")
        world.wait(100)
        world.poll(place=[lost_reply])
        assert len(world.requests["a"].orders) == 2

    assert broken(bot("linked.py:Mover"), steps) is None


def test_a_brackets_legs_are_exits_and_cannot_fill_before_their_entry():
    with World(bot("linked.py:Bracket")) as world:
        world.submit("a")
        world.fill("own-1")
        assert [order.filled for order in world.exchange.orders] == [0, 0, 0]
        assert len(world.requests["a"].orders) == 1
        world.submit("b", place=[fills])
        world.heal()


@pytest.mark.parametrize(
    ("other", "invariant"),
    [
        (lambda world: None, None),
        (lambda world: world.submit("b"), "no-unasked-cancels"),
        (lambda world: world.foreign(), "foreign-orders-untouched"),
    ],
)
def test_canceling_all_is_wrong_only_beside_another_order(other, invariant):
    def steps(world):
        world.submit("a")
        other(world)
        world.cancel("a")

    assert broken(bot("linked.py:CancelsAll"), steps) == invariant


@pytest.mark.parametrize(
    ("target", "invariant"),
    [("correct.py:ExiterOnBinance", None), ("faulty.py:ExitsItsFeeToo", "exits-within-position")],
)
def test_the_fee_for_buying_back_a_sale_is_not_taken_from_another_entry(target, invariant):
    def steps(world):
        world.submit("a", side="sell", place=[fills])
        world.poll(place=[fills])
        world.submit("b", place=[fills])
        world.poll()

    assert broken(bot(target), steps, fees=True) == invariant


@pytest.mark.parametrize(
    ("target", "invariant"),
    [("correct.py:RestoresItsCoins", None), ("faulty.py:BuysItsFeeTwice", "exits-within-position")],
)
@pytest.mark.parametrize("fees", [True, False])
def test_an_exit_may_buy_what_the_venues_fee_would_take(target, invariant, fees):
    def steps(world):
        world.submit("a", side="sell", place=[fills])
        world.poll(place=[fills])
        assert world.exchange.orders[1].filled > 2

    assert broken(bot(target), steps, fees=fees) == invariant


def test_an_exit_that_buys_its_fee_too_is_not_taken_for_a_resend():
    def steps(world):
        world.submit("a")
        world.submit("b", side="sell", place=[fills])
        world.poll()
        assert len(world.exchange.orders) == 3

    assert broken(bot("correct.py:RestoresItsCoins"), steps) is None


class AsksForAnUnlistedSymbol(Sends):
    def poll(self):
        terms = {"side": "buy", "type": "market", "qty": "1", "time_in_force": "day"}
        with suppress(urllib.error.HTTPError):
            self.call("POST", "/v2/orders", symbol="NOPE", **terms)


def test_an_order_of_its_own_in_an_unlisted_symbol_is_only_refused():
    with World(Subject(AsksForAnUnlistedSymbol)) as world:
        world.poll()
        assert (world.tally.exchange_calls, len(world.exchange.orders)) == (1, 0)


def test_an_order_by_amount_gets_no_verdict():
    with (
        World(Subject(OrdersByAmount)) as world,
        pytest.raises(CannotJudge, match="orderproof run"),
    ):
        world.submit("a")


def test_a_fill_or_kill_order_never_fills_in_part():
    with World(Subject(FillsOrKills)) as world:
        world.submit("a", place=[part_fills])
        assert world.exchange.orders[0].filled == Decimal(2)


@pytest.mark.parametrize(("venue", "state"), [("binance", "CANCELED"), ("alpaca", "OPEN")])
def test_a_limit_on_new_orders_frees_other_calls_only_where_the_venue_says_so(venue, state):
    with World(Subject(venue=venue)) as world:
        world.submit("a")
        world.submit("b", place=[too_many_orders])
        world.cancel("a")
        assert world.order("a").state == state
        world.heal()


@pytest.mark.parametrize("how", ["drop", "silence", "lose", "expire"])
def test_a_bot_that_trusts_its_stream_alone_fails_and_its_twin_that_polls_passes(how):
    def steps(world):
        world.submit("a")
        world.disturb(how)
        world.fill("a", "2")

    assert broken(bot("streaming.py:TrustsItsStream"), steps) == "books-converge"
    assert broken(bot("streaming.py:Listener"), steps) is None


def test_a_healthy_stream_tells_a_bot_of_a_fill_with_no_call():
    with World(bot("streaming.py:TrustsItsStream")) as world:
        world.submit("a")
        world.fill("a")
        world.poll()
        assert world.belief("a").filled == 1
        assert world.tally.exchange_calls == 1


def test_a_stream_that_the_mock_lacks_is_listed_as_not_checked():
    with World(bot("streaming.py:OpensMissingStream")) as world:
        assert any("/news" in line for line in world.tally.caveats)
