"""Reduce-only requests: what lets them through, what stops them, and what a halt does to them."""

from decimal import Decimal

import pytest

from orderproof.gateway import InvalidRequest, Operator, OrderRequest, RequestConflict


@pytest.fixture
def long(desk):
    gateway = desk.open()
    desk.trade(gateway, "entry")
    return gateway


def leave_in_doubt(desk, gateway, request):
    desk.lose_replies("place", "status")
    assert gateway.submit(request).state == "UNKNOWN"
    desk.lose_replies("status")


def test_an_exit_goes_while_an_entry_is_in_doubt_and_nothing_else_does(desk, long):
    leave_in_doubt(desk, long, desk.request("more", 5))
    assert long.submit(desk.request("plain", 1, "sell")).reason == "unresolved_orders"
    assert long.submit(desk.exit("too-much", 11)).reason == "not_reducing"
    assert long.submit(desk.exit("out")).acknowledged
    assert desk.held() == 0
    assert desk.alerts == ["exit_blocked"]


def test_a_sale_in_doubt_takes_up_room(desk, long):
    leave_in_doubt(desk, long, desk.request("sale", 4, "sell"))
    assert long.closable(desk.symbol) == 6
    assert long.submit(desk.exit("seven", 7)).reason == "not_reducing"
    assert long.submit(desk.exit("six", 6)).acknowledged


def test_a_short_is_closed_by_a_buy_and_never_by_a_sale(desk):
    gateway = desk.open()
    desk.trade(gateway, "short", 10, "sell")
    assert gateway.closable(desk.symbol) == -10
    assert gateway.submit(desk.exit("sale", 1)).reason == "not_reducing"
    assert gateway.submit(desk.exit("cover", 10, "buy")).acknowledged


def test_an_exit_passes_the_kill_switch_a_failed_reconciliation_and_every_size_limit(desk, long):
    long.close()
    gateway = desk.open(max_quantity=1, max_notional=1, max_position=1, max_orders_per_minute=1)
    desk.lose_replies("info")
    assert not gateway.reconcile().clean
    gateway.halt()
    for name in "ab":
        assert gateway.submit(desk.exit(name, 5, limit_price=110)).state == "OPEN"


def test_an_old_copy_of_the_folder_cannot_sell_what_was_sold_since(desk, long, tmp_path):
    long.close()
    desk.folder.rename(copy := tmp_path / "copy")
    with desk.open() as gateway:
        desk.trade(gateway, "sold", 10, "sell")
    desk.lose_replies("info")
    gateway = desk.open(copy)
    assert gateway.position(desk.symbol) == 10
    assert gateway.submit(desk.exit("blind")).reason == "not_reconciled"
    desk.lose_replies()
    assert gateway.submit(desk.exit("seeing")).reason == "not_reducing"


def test_one_read_that_shows_a_sale_by_hand_takes_the_room(desk, long):
    desk.clock.sleep(40)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(3))
    long.reconcile()
    assert long.closable(desk.symbol) == 7


def test_a_sale_by_hand_is_not_explained_away_by_a_stop_or_by_a_later_sale(desk, long):
    long.submit(desk.exit("stop", stop_price=90))
    desk.clock.sleep(40)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(3))
    long.reconcile()
    long.cancel("stop")
    assert long.submit(desk.exit("seven", 7)).acknowledged
    assert long.submit(desk.exit("three", 3)).reason == "not_reducing"


def test_after_a_restart_an_order_that_has_gone_missing_takes_only_its_own_room(desk, long):
    long.submit(desk.request("sale", 4, "sell"))
    long.close()
    desk.working()[0].hidden = True
    gateway = desk.open()
    assert gateway.submit(desk.exit("seven", 7)).reason == "not_reducing"
    assert gateway.submit(desk.exit("six", 6)).acknowledged


def test_a_start_that_the_account_does_not_hold_gives_no_room(desk):
    gateway = desk.open(starting_positions={desk.symbol: 10})
    assert gateway.submit(desk.exit("out")).reason == "not_reducing"


@pytest.mark.parametrize("venue", ["reference", "binance"])
def test_a_fee_in_the_coin_is_read_before_the_whole_position_is_sold(desk):
    desk.dialect.change_instrument(desk.symbol, fee_rate=Decimal("0.001"))
    gateway = desk.open()
    assert gateway.submit(desk.request("entry", reference_price=100)).filled == 10
    assert gateway.submit(desk.exit("all")).reason == "not_reducing"
    assert gateway.closable(desk.symbol) == Decimal("9.99")


def test_a_plain_sale_cannot_take_what_an_exit_is_to_sell(desk, long):
    long.submit(desk.exit("stop", 8, stop_price=90))
    assert long.submit(desk.request("three", 3, "sell")).reason == "held_for_exits"
    assert long.submit(desk.request("two", 2, "sell")).state == "OPEN"


def test_the_newest_stop_shrinks_with_the_position(desk, long):
    long.submit(desk.exit("older", 6, stop_price=90))
    desk.clock.sleep(1)
    long.submit(desk.exit("newer", 4, stop_price=80))
    long.resolve(reason="moved", position={desk.symbol: 7})
    long.poll()
    assert [order.terms.quantity for order in desk.working()] == [6, 1]
    assert desk.alerts == ["exit_uncovered"]


@pytest.mark.parametrize("by_operator", [False, True])
def test_a_halt_leaves_exits_working_until_all_is_canceled(desk, long, by_operator):
    long.submit(desk.exit("stop", stop_price=90))
    long.submit(desk.request("bid"))
    desk.others_order()
    hand, wait = (Operator(desk.folder), {"wait_seconds": 0}) if by_operator else (long, {})
    assert not hand.halt()
    long.poll()
    assert [order.terms.kind for order in desk.working()] == ["stop", "limit"]
    hand.cancel_all(**wait)
    long.poll()
    assert [order.terms.symbol for order in desk.working()] == [desk.other_symbol]
    hand.cancel_all(foreign=True, **wait)
    desk.poll_for(long, 6)
    assert desk.working() == desk.alerts == []
    later = desk.others_order()
    desk.poll_for(long, 6)
    assert later.working


@pytest.mark.parametrize("ending", ["canceled", "expired"])
def test_a_stop_that_expires_is_renewed_and_one_that_a_person_ends_raises_one_alert(
    desk, long, ending
):
    long.submit(desk.exit("ours", stop_price=90))
    long.cancel("ours")
    long.submit(desk.exit("stop", stop_price=90))
    desk.exchange.end(desk.working()[0], ending)
    desk.poll_for(long, 3)
    stops = [order.terms.trigger for order in desk.working()]
    assert (stops, desk.alerts) == (([90], []) if ending == "expired" else ([], ["stop_lost"]))


def test_a_repeat_must_be_reduce_only_too(desk, long):
    long.submit(desk.exit("out", limit_price=100))
    with pytest.raises(RequestConflict, match="reduce_only"):
        long.submit(desk.request("out", 10, "sell"))


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("reduce_only", {"reduce_only": "no", "limit_price": 1}),
        ("post_only", {"post_only": True, "reference_price": 1}),
        ("stop_limit_price", {"stop_limit_price": 1}),
        ("stop_loss", {"limit_price": 2, "take_profit": 3}),
        ("stop_loss", {"limit_price": 2, "take_profit": 1, "stop_loss": 3}),
        ("stop_loss", {"limit_price": 4, "take_profit": 3, "stop_loss": 1}),
        ("stop_loss", {"reduce_only": True, "take_profit": 3, "stop_loss": 1}),
        ("limit_price", {"take_profit": 3, "stop_loss": 1}),
    ],
)
def test_prices_that_make_no_order_are_refused_by_field(field, fields):
    with pytest.raises(InvalidRequest) as refusal:
        OrderRequest(request_id="r", symbol="S", side="buy", quantity=1, **fields)
    assert refusal.value.field == field


def test_flatten_cancels_all_and_closes_longs_and_shorts(desk, long):
    desk.trade(long, "short", 3, "sell", symbol=desk.other_symbol)
    long.submit(desk.exit("stop", stop_price=90))
    long.submit(desk.request("bid"))
    long.flatten()
    desk.poll_for(long, 3)
    assert not any(desk.exchange.positions(desk.clock.now()).values())
    assert desk.working() == desk.alerts == []
    assert list(long.status().closed_because) == ["kill_switch"]
    assert long.flatten()
    assert len(desk.exchange.orders) == 6


def test_flatten_closes_once_through_a_kill_at_any_call(desk, long):
    class Killed(BaseException):
        pass

    def kill(operation, reply):
        if len(desk.wire.calls) == kill_at:
            raise Killed

    gateway = long
    for calls in range(100):
        gateway.submit(desk.exit(f"stop-{calls}", stop_price=90))
        kill_at, desk.wire.tamper = len(desk.wire.calls) + calls, kill
        try:
            gateway.flatten()
            break
        except Killed:
            gateway.close()
        desk.lose_replies()
        gateway = desk.open()
        desk.settle(gateway)
        assert (desk.held(), desk.working(), gateway.status().flattening) == (0, [], False)
        gateway.resume()
        desk.trade(gateway, f"entry-{calls}")
    assert 3 < calls < 20


def test_flatten_waits_for_a_buy_in_doubt_and_closes_its_fill_too(desk, long):
    leave_in_doubt(desk, long, desk.request("more", 5))
    desk.fill()
    assert not long.flatten()
    desk.lose_replies()
    desk.poll_for(long, 10)
    assert (desk.held(), long.status().flattening) == (0, False)


def test_an_operators_flatten_waits_for_the_next_gateway_and_resume_calls_it_off(desk, long):
    long.close()
    operator = Operator(desk.folder)
    assert operator.flatten()
    operator.resume()
    desk.open().close()
    operator.halt()
    desk.open().close()
    assert desk.held() == 10
    assert operator.flatten()
    desk.open()
    assert desk.held() == 0


@pytest.mark.parametrize("venue", ["reference", "binance"])
def test_flatten_waits_for_a_fee_that_it_has_left_room_for(desk):
    gateway = desk.open()
    desk.lose_replies("trades")
    desk.trade(gateway, "entry")
    desk.lose_replies()
    desk.exchange.orders[0].trades_hidden = True
    assert not gateway.flatten()
    desk.exchange.orders[0].trades_hidden = False
    desk.poll_for(gateway, 10)
    assert (desk.held(), desk.alerts) == (0, [])


def test_flatten_says_what_it_had_to_leave(desk, long):
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(3))
    desk.settle(long)
    assert not long.flatten()  # one read could be out of date
    desk.poll_for(long, 70)
    assert desk.held() == 0
    assert desk.alerts == ["position_differs", "not_flat"]
