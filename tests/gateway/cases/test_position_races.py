"""A difference is told from a race: no false alert on a busy account, and no real one missed."""

import random
from decimal import Decimal

import msgspec
import pytest

from orderproof.gateway.operations.runner import Runner
from orderproof.gateway.venues import Reference, Venue

on_binance = pytest.mark.parametrize("venue", ["binance"])


def let_reads_trail(desk, rng):
    answer = desk.dialect.answer

    def trailing(operation):
        return answer(operation, 0 if operation.writes else rng.choice([0, 0, 5, 25]))

    desk.dialect.answer = trailing


def trade_busily(desk, gateway, rng, seconds):
    """Equal sizes both ways, so that one race looks just like the last."""
    end = desk.clock.now() + seconds
    while desk.clock.now() < end:
        if len(desk.working()) < 3:
            name = f"order {rng.random()}"
            gateway.submit(desk.request(name, 1, rng.choice(["buy", "sell"])))
        if desk.working() and rng.random() < 0.6:
            desk.exchange.fill(rng.choice(desk.working()), Decimal(1))
        rng.choice([gateway.poll, gateway.reconcile])()
        desk.clock.sleep(rng.choice([1, 10, 31]))


@pytest.mark.parametrize("seed", range(3))
def test_fills_that_race_trailing_reads_raise_no_alert_and_hide_no_sale_by_hand(desk, seed):
    rng = random.Random(seed)
    desk.exchange.holdings[desk.symbol] = Decimal(500)
    if desk.name in ("reference", "binance", "alpaca"):
        rate = Decimal(0 if desk.name == "alpaca" else "0.001")
        desk.dialect.change_instrument(desk.symbol, fee_rate=rate)
    gateway = desk.open()
    let_reads_trail(desk, rng)
    trade_busily(desk, gateway, rng, 2500)
    assert desk.alerts == [] and len(desk.exchange.trades) > 30
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(50))
    trade_busily(desk, gateway, rng, 600)
    assert desk.alerts == ["position_differs"]
    desk.settle(gateway)
    assert gateway.status().venue_positions == {desk.symbol: desk.held() - 500}


def test_the_runner_confirms_a_difference_without_waiting_for_its_next_routine(desk):
    gateway = desk.open()
    runner = Runner(gateway, desk.clock, desk.alerts.append)
    desk.exchange.trade_by_hand(desk.symbol, "buy", Decimal(5))
    for _ in range(345):
        runner.run_round()
        desk.clock.sleep(1)
    assert desk.alerts == ["position_differs"]


def test_a_program_that_reconciles_once_a_run_still_hears_of_a_difference(desk):
    desk.open().close()
    desk.exchange.trade_by_hand(desk.symbol, "buy", Decimal(5))
    for _ in range(3):
        desk.open().close()
        desk.clock.sleep(60)
    assert desk.alerts == ["position_differs"]


def test_a_new_folder_whose_start_has_its_history_in_it_waits_for_a_person(desk, tmp_path):
    with desk.open() as gateway:
        desk.trade(gateway, "a", 10)
    desk.clock.sleep(60)
    gateway = desk.open(tmp_path / "new", starting_positions={desk.symbol: 10})
    desk.settle(gateway)
    assert desk.alerts == ["recovered", "position_differs"]
    assert gateway.submit(desk.request("b")).reason == "position_disputed"
    assert gateway.closable(desk.symbol) == 10
    gateway.resolve(reason="the start has that buy in it", position={desk.symbol: 10})
    assert gateway.submit(desk.request("c")).state == "OPEN"


@on_binance
def test_a_coin_that_is_also_a_quote_and_pays_fees_raises_no_alert(desk):
    """The first symbol's coin pays for the second, and for its fee."""
    coin, spent = desk.symbol.removesuffix("USDT"), Decimal(0)

    def as_a_pair_of_coins(operation, reply):
        status, headers, body = reply
        said = msgspec.json.decode(body)
        if operation.kind == "trades":
            said = [row | {"commission": "0.5", "commissionAsset": coin} for row in said]
        elif "symbols" in said and said["symbols"][0]["symbol"] == desk.other_symbol:
            said["symbols"][0]["quoteAsset"] = coin
        elif "balances" in said:
            said["balances"].append({"asset": coin, "free": str(5000 - spent), "locked": "0"})
        return status, headers, msgspec.json.encode(said)

    desk.wire.tamper = as_a_pair_of_coins
    gateway = desk.open()
    desk.trade(gateway, "a", 10, symbol=desk.other_symbol)
    spent = Decimal("1000.5")
    desk.settle(gateway)
    assert (desk.alerts, gateway.position(desk.symbol)) == ([], 0)
    spent += 1
    desk.settle(gateway)
    assert gateway.status().venue_positions == {desk.symbol: -1}


@on_binance
def test_two_symbols_that_share_a_coin_are_compared_together(desk):
    coin, other = (each.removesuffix("USDT") for each in (desk.symbol, desk.other_symbol))
    desk.wire.tamper = lambda operation, reply: (
        *reply[:2],
        reply[2].replace(f'"{other}"'.encode(), f'"{coin}"'.encode()),
    )
    gateway = desk.open()
    desk.trade(gateway, "a", 10)
    desk.trade(gateway, "b", 4, symbol=desk.other_symbol)
    desk.settle(gateway)
    assert desk.alerts == []
    desk.exchange.trade_by_hand(desk.symbol, "sell", Decimal(3))
    desk.settle(gateway)
    assert gateway.status().venue_positions == {desk.symbol: 7, desk.other_symbol: 1}
    gateway.resolve(reason="sold by hand", position={desk.symbol: 7})
    desk.settle(gateway)
    assert (desk.alerts, gateway.status().venue_positions) == (["position_differs"], {})


@pytest.mark.parametrize("venue", ["fyers"])
def test_shares_that_show_nowhere_on_their_way_to_the_holdings_differ_only_once_it_opens(desk):
    gateway = desk.open()
    desk.trade(gateway, "a", 10)
    desk.clock.sleep(15 * 3600)  # 01:30 in India
    nothing = b'{"s": "ok", "code": 200, "netPositions": [], "holdings": []}'
    desk.wire.tamper = lambda operation, reply: (
        (*reply[:2], nothing) if b"netPositions" in reply[2] or b"holdings" in reply[2] else None
    )
    desk.settle(gateway)
    assert desk.alerts == []
    desk.clock.sleep(8 * 3600)
    desk.settle(gateway)
    assert desk.alerts == ["position_differs"]


@pytest.mark.parametrize("venue", ["reference"])
def test_an_adapter_without_account_or_history_trades_and_compares_nothing(desk, monkeypatch):
    for name in ("account", "shows_positions", "has_history"):
        monkeypatch.setattr(Reference, name, getattr(Venue, name))
    gateway = desk.open()
    desk.trade(gateway, "a", 10)
    desk.settle(gateway)
    assert (gateway.position(desk.symbol), desk.alerts, desk.wire.count("info")) == (10, [], 0)
