"""Exits, once the folder that sent them has been lost or put back to an older copy."""

import shutil
from decimal import Decimal

import pytest

from orderproof.gateway.ports import HttpReply

pytestmark = pytest.mark.parametrize("venue", ["alpaca", "binance", "fyers"])


@pytest.fixture
def long(desk):
    gateway = desk.open()
    desk.trade(gateway, "entry")
    return gateway


def after_a_loss(desk, gateway, copy=None, **limits):
    gateway.close()
    shutil.rmtree(desk.folder)
    if copy is not None:
        shutil.copytree(copy, desk.folder)
    desk.clock.sleep(60)
    return desk.open(**limits)


def answer_positions_with(desk, reply_for):
    send = desk.wire.send

    def tampered(request, timeout_seconds):
        reply = send(request, timeout_seconds)
        return reply_for(request, reply) if "positions" in request.target else reply

    desk.wire.send = tampered


@pytest.mark.parametrize("is_sold_first", [True, False])
def test_what_was_sold_by_hand_is_taken_off_once(desk, long, is_sold_first):
    if not is_sold_first:
        long = after_a_loss(desk, long)
        desk.settle(long)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(3))
    gateway = after_a_loss(desk, long) if is_sold_first else long
    desk.settle(gateway)
    assert gateway.closable(desk.symbol) == desk.held() == 7
    gateway.flatten()
    if is_sold_first:  # the 7 could as well be the owner's, with ours closed by hand
        assert (desk.held(), desk.alerts.count("position_differs")) == (7, 1)
        gateway.resolve(reason="I sold 3", position={desk.symbol: 7})
    desk.settle(gateway)
    assert (desk.held(), gateway.status().flattening) == (0, False)


def test_recovered_fills_give_no_room_while_the_positions_cannot_be_read(desk, long):
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(10))
    answer_positions_with(desk, lambda request, reply: HttpReply(502, {}, b""))
    order = after_a_loss(desk, long).submit(desk.exit("out"))
    assert (order.state, desk.held()) == ("BLOCKED", 0)


def test_long_after_a_recovery_a_figure_that_trails_a_fresh_fill_blocks_no_stop(desk, long):
    desk.trade(long, "sale", side="sell")
    gateway, first = after_a_loss(desk, long), {}
    desk.settle(gateway)
    answer_positions_with(desk, lambda request, reply: first.setdefault(request.target, reply))
    gateway.reconcile()
    desk.trade(gateway, "again")
    gateway.reconcile()
    assert gateway.submit(desk.exit("stop", stop_price=90)).state == "OPEN"


def test_a_stop_that_its_repeat_has_claimed_is_an_exit_again(desk, long):
    request = desk.exit("stop", stop_price=90)
    long.submit(request)
    gateway = after_a_loss(desk, long)
    assert gateway.submit(request).reduce_only
    assert gateway.reconcile().clean
    gateway.halt()
    assert len(desk.working()) == 1
    assert gateway.replace("stop", "higher", stop_price=91).reduce_only


@pytest.mark.parametrize("is_restored", [False, True])
def test_the_repeat_of_a_move_leaves_the_moved_stop_working(desk, long, tmp_path, is_restored):
    request = desk.exit("stop", stop_price=90)
    long.submit(request)
    long.close()
    copy, gateway = shutil.copytree(desk.folder, tmp_path / "copy"), desk.open()
    gateway.replace("stop", "higher", stop_price=91)
    desk.poll_for(gateway, 3)
    gateway = after_a_loss(desk, gateway, copy if is_restored else None)
    gateway.submit(request)
    assert gateway.replace("stop", "higher", stop_price=91).state == "OPEN"
    desk.settle(gateway)
    assert [order.terms.trigger for order in desk.working()] == [91]
    assert gateway.status().open
