"""The position is the account's, whoever and whatever moves it."""

from decimal import Decimal

import pytest

from orderproof.gateway import State
from orderproof.mockex import Answer

DAY_SECONDS = 86_400


def test_after_a_sale_by_hand_entries_wait_until_a_person_decides(desk):
    gateway = desk.open(max_position=20)
    desk.trade(gateway, "a", 18)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(5))
    desk.settle(gateway)
    assert desk.alerts == ["position_differs"]
    assert gateway.submit(desk.request("small", 1)).reason == "position_disputed"

    gateway.resolve(reason="I sold 5 in the app", position={desk.symbol: 13})
    desk.settle(gateway)
    assert gateway.position(desk.symbol) == 13 and desk.alerts == ["position_differs"]
    assert gateway.submit(desk.request("up to the limit", 7)).state == State.OPEN


def test_what_was_held_before_raises_no_alert_and_hides_no_later_difference(desk):
    desk.exchange.holdings[desk.symbol] = Decimal(500)
    gateway = desk.open(max_position=20)
    desk.trade(gateway, "a", 18)
    desk.settle(gateway)
    assert (desk.alerts, gateway.position(desk.symbol)) == ([], 18)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(1))
    desk.settle(gateway)
    assert desk.alerts == ["position_differs"]


@pytest.mark.parametrize("venue", ["fyers"])
def test_a_position_that_the_broker_closed_cannot_be_sold_again(desk):
    gateway = desk.open(venue_options={"product": "INTRADAY"}, max_position=100)
    desk.trade(gateway, "a", 100)
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(100))
    desk.settle(gateway)
    assert gateway.submit(desk.request("b", 200, "sell")).reason == "position_disputed"


@pytest.mark.parametrize("venue", ["fyers"])
def test_shares_that_move_to_the_holdings_are_no_difference_and_their_loss_is(desk):
    desk.dialect.settles_overnight = True
    gateway = desk.open()
    desk.trade(gateway, "a", 10)
    desk.clock.sleep(DAY_SECONDS)
    desk.settle(gateway)
    desk.trade(gateway, "b", 3, "sell")
    desk.settle(gateway)
    assert (desk.alerts, gateway.position(desk.symbol)) == ([], 7)
    desk.exchange.holdings[desk.symbol] = Decimal(-2)  # transferred out
    desk.settle(gateway)
    assert desk.alerts == ["position_differs"]


@pytest.mark.parametrize(
    ("venue", "symbol"), [("reference", "DEMO-USD"), ("alpaca", "BTC/USD"), ("binance", "BTCUSDT")]
)
def test_a_fee_taken_in_the_coin_comes_off_the_position(desk, symbol):
    desk.symbol = symbol
    desk.dialect.change_instrument(symbol, fee_rate=Decimal("0.001"))
    gateway = desk.open()
    desk.trade(gateway, "buy", 2, time_in_force="gtc")
    desk.trade(gateway, "sell", 1, "sell", time_in_force="gtc")  # whose fee is in cash
    desk.settle(gateway)
    assert gateway.position(symbol) == desk.held() == Decimal("0.998")
    assert desk.alerts == []
    gateway.close()
    reopened = desk.open()
    desk.settle(reopened)
    assert reopened.position(symbol) == Decimal("0.998")


@pytest.mark.parametrize("heard_by", ["push", "reconciliation"])
def test_an_order_that_was_refused_and_placed_all_the_same_is_booked(desk, heard_by):
    def refuse(operation, reply):
        if operation.kind == "place":
            return desk.dialect.render(operation, Answer("refused", detail="tick"))
        return None

    gateway = desk.open()
    desk.wire.tamper = refuse
    assert gateway.submit(desk.request("a")).state == State.REJECTED
    desk.fill()
    if heard_by == "push":
        gateway.receive(desk.dialect.push(desk.exchange.orders[0].versions[-1]))
        gateway.poll()
    else:
        desk.settle(gateway)
    assert gateway.position(desk.symbol) == 10 and "late_arrival" in desk.alerts


@pytest.mark.parametrize("has_ended", [False, True], ids=["working", "ended"])
def test_a_corrected_fill_raises_an_alert_and_can_be_put_right(desk, has_ended):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.fill(6)
    if has_ended:
        gateway.cancel("a")
    desk.poll_for(gateway, 2)
    desk.exchange.correct(desk.exchange.trades[0], Decimal(4))
    gateway.poll()
    assert desk.alerts == []  # so far it may be a stale read
    desk.settle(gateway)
    assert "corrected" in desk.alerts

    gateway.resolve(reason="the contract note says 4", order="a", filled=4)
    desk.settle(gateway)
    assert gateway.position(desk.symbol) == gateway.order("a").filled == 4
    assert gateway.status().open and not gateway.status().venue_positions


def test_a_trade_that_is_reissued_under_a_new_id_counts_once(desk):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.fill(6)
    gateway.poll()
    desk.exchange.reissue(desk.exchange.trades[0])
    desk.fill(4)
    desk.settle(gateway)
    assert sum(trade.quantity for trade in gateway.order("a").trades) == 10
    assert gateway.position(desk.symbol) == 10


@pytest.mark.parametrize(
    "change", [{"price": Decimal("99.75")}, {"quantity": Decimal(8)}], ids=["price", "quantity"]
)
def test_an_order_that_is_amended_in_place_still_counts(desk, change):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.exchange.amend(desk.exchange.orders[0], **change)
    gateway.poll()
    desk.fill()
    gateway.poll()
    assert gateway.position(desk.symbol) == desk.held()
    assert gateway.order("a").state == State.FILLED
    assert desk.alerts == ["amended"] and gateway.reconcile().clean


def test_an_amendment_that_adds_risk_closes_the_gateway_and_its_fills_count(desk):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    desk.exchange.amend(desk.exchange.orders[0], quantity=Decimal(50))
    desk.fill(20)
    gateway.poll()
    assert gateway.position(desk.symbol) == 20
    assert gateway.submit(desk.request("b")).state == State.BLOCKED


@pytest.mark.parametrize("venue", ["alpaca"])
@pytest.mark.parametrize("carries_fills", [False, True])
def test_the_fills_of_an_order_and_of_its_replacements_count_once(desk, carries_fills):
    gateway = desk.open()
    gateway.submit(desk.request("a"))
    for price in 99, 98:
        desk.fill(3)
        desk.exchange.replace(
            desk.exchange.orders[-1], carries_fills=carries_fills, price=Decimal(price)
        )
        gateway.poll()
    desk.fill(4)
    desk.settle(gateway)
    assert gateway.position(desk.symbol) == desk.held() == 10
    assert gateway.order("a").state == State.FILLED and gateway.status().open
