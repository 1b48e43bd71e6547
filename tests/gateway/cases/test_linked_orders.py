"""Order kinds, brackets, OCO, and stops that are moved."""

import asyncio
import re
import shutil
import threading
import time
from decimal import Decimal

import pytest

from orderproof.gateway import AsyncGateway, Instrument, RequestConflict
from orderproof.gateway.ports import HttpReply
from orderproof.mockex import Answer, Market

GROUPING = pytest.mark.parametrize("venue", ["alpaca", "binance"])
AMENDING = pytest.mark.parametrize("venue", ["alpaca", "binance", "fyers"])
EXITS = {"take_profit": 110, "stop_loss": 90}


@pytest.fixture
def long(desk):
    gateway = desk.open()
    desk.trade(gateway, "entry")
    return gateway


def stop_at(desk):
    [stop] = [order for order in desk.working() if order.terms.is_stop]
    return stop


def target_at(desk):
    [target] = [order for order in desk.working() if order.terms.price == 110]
    return target


@AMENDING
def test_a_stop_limit_goes_to_the_tick_and_can_be_moved(desk):
    if desk.name == "fyers":  # which tells no tick
        desk.dialect.change_instrument(desk.symbol, tick=Decimal("0.01"))
    rows = {"instruments": {desk.symbol: Instrument(tick="0.01")}} if desk.name == "fyers" else {}
    gateway = desk.open(venue_options=rows)
    prices = {"stop_price": "90.001", "stop_limit_price": "89.001"}
    request = desk.request("a", side="sell", reference_price=100, **prices)
    order = gateway.submit(request)
    assert (order.state, order.stop_price, order.limit_price) == ("OPEN", 90, Decimal("89.01"))
    assert gateway.submit(request) == order
    assert gateway.replace("a", "b", 91, stop_price=92).state == "OPEN"
    assert (stop_at(desk).terms.stop, stop_at(desk).terms.price) == (92, 91)


def test_a_kind_that_the_venue_lacks_is_refused_by_name(desk):
    gateway = desk.open()
    maker = gateway.submit(desk.request("maker", post_only=True))
    if desk.name == "binance":
        assert desk.working()[0].terms.post_only
    else:
        assert (maker.reason, "post_only" in maker.message) == ("not_offered", True)
    bracket = gateway.submit(desk.request("bracket", reference_price=100, **EXITS))
    if desk.name != "alpaca":
        assert f"{desk.name} offers no" in bracket.message
        assert "market bracket" in bracket.message


@pytest.mark.parametrize("venue", ["alpaca"])
@pytest.mark.parametrize("market", [Market(always_open=True)])
def test_a_fraction_of_a_share_is_bought_and_closed(desk):
    gateway = desk.open()
    gateway.submit(desk.request("part", "1.25", reference_price=200))
    gateway.poll()
    assert gateway.closable(desk.symbol) == Decimal("1.25")
    assert gateway.closable(desk.symbol, "gtc") == 1
    assert gateway.flatten()
    assert desk.held() == 0


@GROUPING
@pytest.mark.parametrize("winner", [stop_at, target_at])
def test_an_oco_counts_once_and_one_exit_ends_the_other(desk, long, winner):
    order = long.submit(desk.exit("out", **EXITS))
    assert (order.state, order.legs, long.order("out/stop").state) == (
        "OPEN",
        ("out/stop",),
        "OPEN",
    )
    desk.trade(long, "more", 3)
    assert long.closable(desk.symbol) == 3
    assert long.reconcile().foreign == ()
    desk.exchange.fill(winner(desk), Decimal(10))
    desk.settle(long)
    assert long.position(desk.symbol) == desk.held() == 3
    assert long.status().working == ()
    assert desk.alerts == []


@GROUPING
def test_a_brackets_exits_wait_for_its_entry_and_are_booked(desk):
    gateway = desk.open(max_position=10)
    assert gateway.submit(desk.request("in", **EXITS)).legs == ("in/stop", "in/target")
    desk.exchange.fill(desk.exchange.orders[0], Decimal(4))
    desk.settle(gateway)
    assert len(desk.working()) == 3
    desk.exchange.fill(desk.exchange.orders[0], Decimal(6))
    gateway.poll()
    assert gateway.halt() == []
    assert stop_at(desk).terms.quantity == 10
    desk.exchange.fill(stop_at(desk), Decimal(10))
    desk.settle(gateway)
    assert gateway.order("in/stop").state == "FILLED"
    assert gateway.position(desk.symbol) == desk.held() == 0
    assert desk.alerts == []


@GROUPING
def test_a_halt_that_ends_a_part_filled_bracket_gives_what_was_bought_a_stop(desk):
    gateway = desk.open()
    gateway.submit(desk.request("unfilled", **EXITS))
    gateway.cancel("unfilled")
    gateway.submit(desk.request("in", **EXITS))
    desk.exchange.fill(desk.exchange.orders[3], Decimal(4))
    gateway.halt()
    desk.poll_for(gateway, 3)
    assert (stop_at(desk).unfilled, stop_at(desk).terms.trigger, desk.alerts) == (4, 90, [])


@GROUPING
def test_a_bracket_against_a_position_is_refused_as_its_exits_would_open_it_again(desk, long):
    request = desk.request("short", 5, "sell", take_profit=90, stop_loss=110)
    assert long.submit(request).reason == "not_reducing"


@GROUPING
def test_the_legs_of_a_group_whose_reply_was_lost_are_found_after_a_restart(desk):
    gateway = desk.open()
    desk.lose_replies("place", "status")
    assert gateway.submit(request := desk.request("in", **EXITS)).state == "UNKNOWN"
    gateway.close()
    desk.exchange.fill(desk.exchange.orders[0], Decimal(10))
    desk.exchange.fill(target_at(desk), target_at(desk).unfilled)
    desk.lose_replies()
    gateway = desk.open()
    assert gateway.submit(request).state == gateway.order("in/target").state == "FILLED"
    assert (gateway.position(desk.symbol), gateway.status().open) == (desk.held(), True)
    assert len(desk.exchange.orders) == 3


@GROUPING
def test_a_group_that_never_arrived_is_settled_whole(desk):
    gateway = desk.open()
    desk.dialect.change_instrument(desk.symbol, offers=frozenset())
    assert gateway.submit(desk.request("refused", **EXITS)).state == "REJECTED"
    assert gateway.order("refused/stop").state == "REJECTED"
    desk.lose_replies("place")
    gateway.submit(desk.request("lost", **EXITS))
    desk.settle(gateway)
    assert {gateway.order(f"lost{leg}").state for leg in ("", "/stop", "/target")} == {"NOT_PLACED"}
    assert (gateway.status().open, desk.alerts) == (True, [])


@GROUPING
def test_a_legs_id_cannot_be_another_requests(desk):
    gateway = desk.open()
    gateway.submit(desk.request("a/stop"))
    with pytest.raises(RequestConflict):
        gateway.submit(desk.request("a", **EXITS))


@GROUPING
def test_a_target_that_fills_in_part_shrinks_the_stop(desk, long):
    long.submit(desk.exit("out", **EXITS))
    desk.exchange.fill(target_at(desk), Decimal(4))
    desk.settle(long)
    guarded = [order.unfilled for order in desk.working() if order.terms.is_stop]
    assert (guarded, desk.alerts) == ([6], [])


@pytest.mark.parametrize("loses_replies", [False, True])
@AMENDING
def test_a_stop_is_trailed_with_no_cancel_and_its_fill_is_booked_once(desk, long, loses_replies):
    long.submit(desk.exit("stop-0", stop_price=90))
    long.halt()
    desk.lose_replies(*("place", "amend") * loses_replies)
    for step in (1, 2, 3):
        new = long.replace(f"stop-{step - 1}", f"stop-{step}", stop_price=90 + step)
        assert (new.state, long.order(f"stop-{step - 1}").state) == ("OPEN", "CANCELED")
        assert stop_at(desk).terms.price == 90 + step
    assert long.replace("stop-2", "stop-3", stop_price=93) == new
    assert desk.wire.count("cancel") == 0
    long.close()
    desk.exchange.fill(stop_at(desk), Decimal(10))
    gateway = desk.open()
    desk.settle(gateway)
    assert (gateway.order("stop-3").filled, gateway.position(desk.symbol)) == (10, 0)
    assert desk.alerts == []


@pytest.mark.parametrize("venue", ["reference"])
def test_with_no_amendment_a_stop_is_canceled_and_placed_anew_as_an_exit(desk, long):
    long.submit(desk.exit("a", stop_price=90))
    assert long.replace("a", "b", stop_price=91).reduce_only
    assert (stop_at(desk).terms.price, desk.alerts) == (91, [])


@pytest.mark.parametrize("venue", ["alpaca"])
@pytest.mark.parametrize("carries", [False, True])
@pytest.mark.parametrize("raced", [4, 10])
def test_a_fill_that_races_an_amendment_is_booked_once(desk, long, carries, raced):
    desk.dialect.quirks = ["successor_carries_fills"] * carries
    desk.exchange.cancel_seconds = 2
    long.submit(desk.exit("a", stop_price=90))
    old = stop_at(desk)
    long.replace("a", "b", stop_price=91)
    desk.exchange.fill(old, Decimal(raced))
    desk.settle(long)
    assert long.position(desk.symbol) == 10 - raced
    for order in desk.working():
        desk.exchange.fill(order, order.unfilled)
    desk.settle(long)
    assert long.position(desk.symbol) == desk.held() == 0
    assert long.status().working == () and set(desk.alerts) <= {"exit_blocked"}


@AMENDING
def test_an_amendment_that_came_to_nothing_leaves_the_stop_and_can_be_tried_again(desk, long):
    long.submit(desk.exit("a", stop_price=90))
    offers = desk.dialect.instruments[desk.symbol].offers
    desk.dialect.change_instrument(desk.symbol, offers=frozenset())
    desk.lose_replies("place", "amend")
    assert long.replace("a", "b", stop_price=91).state == "UNKNOWN"
    desk.dialect.change_instrument(desk.symbol, offers=offers)
    desk.settle(long)
    assert (long.order("a").state, long.order("b").state) == ("OPEN", "NOT_PLACED")
    assert long.replace("a", "c", stop_price=92).state == "OPEN"
    assert desk.alerts == ["exit_blocked"]


@pytest.mark.parametrize("venue", ["binance"])
def test_a_stop_is_not_given_up_for_one_that_the_market_has_passed(desk, long):
    long.submit(desk.exit("a", stop_price=90))
    assert long.replace("a", "b", stop_price=101).reason == "would_trigger"
    assert stop_at(desk).terms.price == 90


@pytest.mark.parametrize("venue", ["binance"])
def test_a_stop_that_is_canceled_for_one_that_is_refused_is_known_at_once(desk, long):
    long.submit(desk.exit("a", stop_price=90))
    desk.exchange.place = lambda *_: Answer("refused")
    desk.lose_replies("status")
    assert long.replace("a", "b", stop_price=91).state == "REJECTED"
    assert (long.order("a").state, set(desk.alerts)) == ("CANCELED", {"exit_blocked", "stop_lost"})


@GROUPING
def test_the_stop_of_an_oco_is_trailed_and_keeps_a_target(desk, long):
    long.submit(desk.exit("out", **EXITS))
    stop = long.order("out/stop")
    for price in (91, 92):
        old, stop = stop, long.replace(stop.request_id, f"stop-{price}", stop_price=price)
        assert (stop.state, stop.stop_price, stop_at(desk).terms.price) == ("OPEN", price, price)
    assert long.replace(old.request_id, "stop-92", stop_price=92) == stop
    desk.settle(long)
    desk.exchange.fill(target_at(desk), Decimal(10))
    desk.settle(long)
    assert (long.position(desk.symbol), desk.working(), desk.alerts) == (0, [], [])


@pytest.mark.parametrize("venue", ["binance"])
def test_the_repeat_of_an_oco_claims_both_legs_of_a_lost_folder(desk, long):
    request = desk.exit("out", **EXITS)
    long.submit(request)
    long.close()
    shutil.rmtree(desk.folder)
    gateway = desk.open()
    gateway.submit(request)
    assert gateway.reconcile().clean
    desk.settle(gateway)
    assert gateway.order("out/stop").reduce_only and len(desk.working()) == 2


@pytest.mark.parametrize("venue", ["binance"])
def test_a_target_is_not_moved_through_the_market_at_the_cost_of_its_stop(desk, long):
    long.submit(desk.exit("out", **EXITS))
    assert long.replace("out", "lower", 99).reason == "would_trigger"
    assert len(desk.working()) == 2


@pytest.mark.parametrize("venue", ["binance"])
@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_move_whose_cancel_went_unanswered_is_finished_unasked(desk, long, is_reopened):
    long.submit(desk.exit("out", **EXITS))
    desk.lose_replies("cancel", "status")
    assert long.replace("out/stop", "higher", stop_price=95) is None
    desk.lose_replies()
    if is_reopened:
        long.close()
        long = desk.open()
    desk.settle(long)
    assert (stop_at(desk).terms.trigger, desk.alerts) == (95, [])
    assert long.replace("out/stop", "higher", stop_price=95).state == "OPEN"


@pytest.mark.parametrize("venue", ["binance"])
def test_an_oco_that_was_moved_by_one_leg_is_not_moved_again_by_the_other(desk, long):
    long.submit(desk.exit("out", 4, **EXITS))
    long.replace("out/stop", "higher", stop_price=95)
    with pytest.raises(RequestConflict, match="higher/target"):
        long.replace("out", "further", 112)
    desk.settle(long)
    assert (len(desk.working()), desk.alerts) == (2, [])


@pytest.mark.parametrize("venue", ["fyers"])
def test_a_stop_that_is_moved_to_its_own_price_is_in_no_doubt(desk, long):
    long.submit(desk.exit("stop", stop_price=90))
    assert long.replace("stop", "same", stop_price=90).state == "OPEN"
    assert long.status().open


@pytest.mark.parametrize("venue", ["fyers"])
def test_a_cancel_follows_a_stop_that_is_moved_in_place_meanwhile(desk, long):
    long.submit(desk.exit("stop", stop_price=90))
    desk.lose_replies("amend", "status")
    assert long.replace("stop", "higher", stop_price=91).state == "UNKNOWN"
    desk.lose_replies()
    send = desk.wire.send
    desk.wire.send = lambda request, seconds: (
        HttpReply(502, {}, b"") if request.method == "DELETE" else send(request, seconds)
    )
    long.cancel("stop")
    desk.wire.send = send
    desk.settle(long)
    assert not desk.working()


@pytest.mark.parametrize("venue", ["binance"])
def test_closing_under_asyncio_waits_for_a_move_whose_task_was_canceled(desk, long):
    long.submit(desk.exit("out", **EXITS))
    is_canceled = threading.Event()

    def dawdle(operation, reply):
        if operation.kind == "cancel":
            is_canceled.set()
            time.sleep(0.1)

    async def main():
        async with AsyncGateway(long) as gateway:
            task = asyncio.create_task(gateway.replace("out/stop", "higher", stop_price=95))
            await asyncio.to_thread(is_canceled.wait)
            task.cancel()

    desk.wire.tamper = dawdle
    asyncio.run(main())
    assert stop_at(desk).terms.trigger == 95


@pytest.mark.parametrize("venue", ["binance"])
def test_where_the_venue_does_not_size_a_brackets_exits_they_allow_for_the_fee(desk):
    def without_opo(operation, reply):
        status, headers, body = reply
        return status, headers, re.sub(rb'"opoAllowed": ?true', b'"opoAllowed":false', body)

    desk.wire.tamper = without_opo
    desk.open().submit(desk.request("in", quantity=10, limit_price=100, **EXITS))
    assert stop_at(desk).terms.quantity == Decimal("9.99")
