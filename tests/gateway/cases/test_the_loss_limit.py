"""The day's loss is what happened to the account, whoever did it."""

import json
from decimal import Decimal

import pytest

EVERY_VENUE = pytest.mark.parametrize(
    "venue", ["reference", "alpaca", "binance", "binance-usdm", "fyers"]
)


def on(*venues):
    return pytest.mark.parametrize("venue", venues)


@pytest.fixture
def limited(priced):
    """A gateway that has bought 10 at 100, and may lose 50 in a day."""
    gateway = priced.open(max_daily_loss=50)
    priced.buy(gateway)
    priced.settle(gateway)
    return gateway


def an_entry(desk, gateway):
    """Why a small one in another symbol is blocked, if it is."""
    name = f"entry at {desk.clock.now()}"
    return gateway.submit(desk.request(name, 2, symbol=desk.other_symbol, limit_price=99)).reason


@on("binance-usdm")
def test_a_liquidation_counts(priced):
    gateway, before = priced.open(max_daily_loss=40), priced.exchange.funds.wallet()
    priced.buy(gateway)
    priced.settle(gateway)
    priced.move(99)  # a loss of 10, and the venue keeps the rest of the margin
    priced.exchange.liquidate((priced.symbol, "both"), alone=True)
    priced.settle(gateway)
    assert gateway.profit(priced.symbol).today == priced.exchange.funds.wallet() - before < -40
    assert an_entry(priced, gateway) == "max_daily_loss"


@EVERY_VENUE
def test_a_close_by_hand_counts_at_its_own_price(desk, limited):
    desk.move(90)
    desk.exchange.trade_by_hand(desk.symbol, "sell", desk.held())
    desk.move(120)
    desk.settle(limited)
    limited.resolve(reason="I closed it", position={desk.symbol: 0})
    desk.settle(limited)
    assert -103 < limited.profit(desk.symbol).today <= -100
    assert an_entry(desk, limited) == "max_daily_loss"


@EVERY_VENUE
@pytest.mark.parametrize(
    ("yesterday", "today", "why"), [(80, 80, None), (130, 120, "max_daily_loss")]
)
def test_a_day_begins_at_midnights_price_though_the_gateway_was_down(
    desk, limited, yesterday, today, why
):
    limited.close()
    desk.move(yesterday)
    desk.clock.sleep(86_400)
    desk.move(today)
    assert an_entry(desk, desk.open(max_daily_loss=50)) == why


@EVERY_VENUE
def test_a_loss_in_one_symbol_stops_an_entry_in_another(desk, limited):
    desk.move(80)
    desk.clock.sleep(180)
    assert an_entry(desk, limited) == "max_daily_loss"


@on("binance-usdm")
def test_funding_counts(desk, limited):
    desk.exchange.funding_rate = Decimal("0.06")
    desk.exchange.charge_funding()
    desk.settle(limited)
    assert an_entry(desk, limited) == "max_daily_loss"


@on("binance", "binance-usdm")
def test_a_fee_in_another_asset_counts_at_its_price(priced):
    def in_bnb(operation, reply):
        if operation.kind != "trades":
            return None
        fee = {"commission": "0.1", "commissionAsset": "BNB"}
        return *reply[:2], json.dumps([row | fee for row in json.loads(reply[2])]).encode()

    priced.move(600, symbol="BNBUSDT")
    gateway, priced.wire.tamper = priced.open(max_daily_loss=50), in_bnb
    priced.buy(gateway)
    gateway.reconcile()
    assert gateway.profit(priced.symbol).today == -60
    assert an_entry(priced, gateway) == "max_daily_loss"


@on("binance")
def test_a_loss_in_another_currency_counts_at_its_rate(priced):
    priced.dialect.list_too(["ETHBTC"])
    priced.dialect.set_prices_by_hand()
    priced.exchange.set_prices |= {"ETHBTC": Decimal(1), "BTCUSDT": Decimal(100)}
    priced.exchange.account.opening_cash["BTC"] = Decimal(100)
    gateway = priced.open(max_daily_loss=50, symbols={"ETHBTC", priced.other_symbol})
    gateway.submit(priced.request("in", symbol="ETHBTC", reference_price=1))
    assert gateway.position("ETHBTC") > 9
    priced.move("0.9", symbol="ETHBTC")  # a loss of 1 BTC
    priced.clock.sleep(180)
    assert an_entry(priced, gateway) == "max_daily_loss"
