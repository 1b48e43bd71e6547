"""Each venue's own traps."""

from decimal import Decimal

import msgspec
import pytest

from orderproof.gateway import ConfigurationError, Instrument, Order, State
from orderproof.gateway.ports import HttpReply
from orderproof.gateway.venues import Alpaca, Binance, Fyers
from orderproof.models import Config, Subject, World, history
from orderproof.models.faults import (
    acted_unknown,
    altered,
    fills_unheard,
    lagging,
    rate_limited_bare,
    stale,
    timeout,
)

URL = "http://127.0.0.1:9"


def calls(world, kind):
    events = world.history
    return [e for e in events if isinstance(e, history.Call) and e.operation.kind == kind]


def test_fyers_times_out_the_first_lookup_misses_and_the_next_finds_its_tag():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[timeout], status=[stale])
        order = world.order("a")
        first, second = calls(world, "status")[-2:]
        assert order.client_order_id.encode() not in first.reply[2]
        assert f'"1:{order.client_order_id}"'.encode() in second.reply[2]
        assert (order.state, len(calls(world, "place"))) == (State.OPEN, 1)
        world.heal()


def test_fyers_code_201_is_looked_up():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[acted_unknown])
        assert b'"code":201' in calls(world, "place")[0].reply[2]
        assert world.order("a").state is State.OPEN


def test_on_fyers_yesterdays_unknown_order_is_never_settled_by_todays_book():
    with World(Subject(venue="fyers")) as world:
        world.submit("a", place=[timeout], status=[timeout] * 5)
        for seconds in (24 * 3600, 60, 60):
            world.wait(seconds)
            world.poll()
        assert (world.order("a").state, world.order("a").dispute) == (State.UNKNOWN, "missing")


def test_binance_fills_the_reply_is_lost_and_reads_lag_yet_there_is_one_order():
    with World(Subject(venue="binance")) as world:
        world.submit("a", place=[fills_unheard], status=[lagging])
        assert [call.outcome for call in calls(world, "status")][:4] == ["missing"] * 4
        assert (world.order("a").state, len(world.exchange.orders)) == (State.FILLED, 1)
        assert len(calls(world, "place")) == 1
        world.heal()


@pytest.mark.slow
def test_all_of_600_working_orders_on_alpaca_are_reconciled():
    with World(Subject(venue="alpaca"), Config(max_position="1200", page_size=500)) as world:
        names = [f"r{number}" for number in range(600)]
        for name in names:
            world.submit(name)
        assert world.now > 120  # it kept to 200 calls a minute
        for name in names:
            world.fill(name)
        world.restart()
        assert [len(call.reports) for call in calls(world, "listing")[-2:]] == [500, 100]
        assert not calls(world, "status")
        assert all(world.order(name).filled == len(world.order(name).trades) == 1 for name in names)
        assert world.driver.status().open


@pytest.mark.parametrize(
    ("side", "kind", "sent"),
    [
        ("buy", "limit", "100.00"),
        ("sell", "limit", "100.05"),
        ("buy", "stop", "100.05"),
        ("sell", "stop", "100.00"),
    ],
)
def test_a_limit_goes_to_the_tick_in_the_callers_favor_and_a_stop_the_other_way(side, kind, sent):
    with World(Subject(venue="fyers")) as world:
        world.submit("a", side, price="100.03", kind=kind)
        world.repeat("a")
        assert [order.terms.price for order in world.exchange.orders] == [Decimal(sent)]


FYERS = Fyers(
    URL,
    "app",
    "token",
    instruments={
        "MCX:CRUDEOIL-FUT": Instrument(tick=1, lot=100),
        "NSE:ITC-EQ": Instrument(tick="0.05"),
        "NSE:OLD-FUT": Instrument(tick="0.05", lot=25, expires_at=1000),
    },
)


def order(symbol, quantity, time_in_force="day", price=6000):
    return Order(
        request_id="a",
        client_order_id="gw1",
        symbol=symbol,
        side="buy",
        quantity=Decimal(quantity),
        limit_price=Decimal(price),
        time_in_force=time_in_force,
        state=State.SUBMITTING,
    )


@pytest.mark.parametrize(
    ("refused", "reason"),
    [
        (order("NSE:NIFTY50-INDEX", 1), "not_tradable"),
        (order("NSE:NOBODY-FUT", 1), "unknown_symbol"),
        (order("NSE:OLD-FUT", 25), "expired_symbol"),
        (order("NSE:SBIN-EQ", "1.5"), "off_lot"),
        (order("NSE:SBIN-EQ", 1, "gtc"), "not_offered"),
        (order("NSE:ITC-EQ", 1, price="0.01"), "below_one_tick"),
        (order("MCX:CRUDEOIL-FUT", 150), "off_lot"),
        (order("MCX:CRUDEOIL-FUT", 100, "ioc"), "not_offered"),
    ],
)
def test_an_order_that_breaks_an_instruments_rule_is_refused_by_name(refused, reason):
    assert FYERS.rules(refused.symbol).breach(refused, now=2000) == reason


def test_mcx_units_go_out_as_lots_and_come_back_as_units():
    assert msgspec.json.decode(FYERS.place(order("MCX:CRUDEOIL-FUT", 300)).body)["qty"] == 3
    amendment = FYERS.amend(order("MCX:CRUDEOIL-FUT", 300), order("MCX:CRUDEOIL-FUT", 200))
    assert msgspec.json.decode(amendment.body)["qty"] == 2
    row = {
        "id": "1",
        "symbol": "MCX:CRUDEOIL-FUT",
        "side": 1,
        "status": 6,
        "qty": 3,
        "filledQty": 1,
    }
    body = msgspec.json.encode({"s": "ok", "code": 200, "orderBook": [row]})
    [report] = FYERS.read_listing(HttpReply(200, {}, body)).reports
    assert (report.quantity, report.filled) == (300, 100)


@pytest.mark.parametrize("adapter", [Alpaca, Binance, Fyers])
def test_a_secret_is_in_no_repr_and_no_error(adapter):
    venue = adapter(URL, "key", "hunter2")
    assert "hunter2" not in repr(venue) + repr(venue.authorize(venue.listing(None), 0.0))
    with pytest.raises(ConfigurationError) as error:
        adapter(URL, "key", "hunter2\n")
    assert "hunter2" not in str(error.value)


def test_an_odd_row_in_a_listing_hides_no_other():
    spread = {
        "id": "1",
        "client_order_id": "x",
        "status": "new",
        "filled_qty": "0",
        "limit_price": "-1",
    }
    listed = Alpaca(URL, "k", "s").read_listing(HttpReply(200, {}, msgspec.json.encode([spread])))
    book = msgspec.json.encode({"s": "ok", "code": 200, "orderBook": [{"id": "2", "side": 0}]})
    reports = [*listed.reports, *FYERS.read_listing(HttpReply(200, {}, book)).reports]
    assert [(report.venue_order_id, report.quantity) for report in reports] == [("1", 0), ("2", 0)]


@pytest.mark.parametrize(("status", "seconds"), [(429, 55), (503, None)])
def test_alpacas_reset_header_asks_for_a_wait_only_on_a_429(status, seconds):
    reply = HttpReply(status, {"x-ratelimit-reset": "1055"}, b"")
    assert Alpaca(URL, "k", "s").wait_seconds(reply, 1000.0) == seconds


def test_a_hint_of_years_does_not_silence_the_kill_switch(world):
    world.dialect.wait_headers = lambda form, seconds: {"retry-after": "1800000000"}
    world.submit("a")
    world.poll(status=[rate_limited_bare])
    world.halt()
    assert world.order("a").state is State.CANCELED


def test_a_symbol_that_opens_again_is_seen_by_the_next_reconciliation():
    with World(Subject(venue="binance")) as world:
        world.submit("a", symbol="untradable")
        listed = world.dialect.instruments
        world.dialect.instruments = listed | {"HALTUSDT": listed["BTCUSDT"]}
        world.reconcile()
        world.submit("b", symbol="untradable")
        assert (world.order("a").reason, world.order("b").state) == ("not_tradable", State.OPEN)


def test_on_fyers_an_orphan_ends_with_its_day():
    with World(Subject(venue="fyers")) as world:
        world.orphan("x")
        world.reconcile()
        assert not world.driver.host.gateway.status().open
        world.wait(24 * 3600)
        world.reconcile()
        world.reconcile()
        assert world.driver.host.gateway.status().open


def test_a_mismatched_order_is_still_found_after_a_cancel_that_would_rename_it():
    with World(Subject(venue="binance"), Config(quirks=("cancel_renames",))) as world:
        world.submit("a", place=[altered])
        world.cancel("a")
        [order] = world.exchange.orders
        assert (order.status, order.renamed_to or order.client_id) == ("canceled", order.client_id)
        world.heal()
        assert world.order("a").final
