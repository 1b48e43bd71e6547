"""Sequences abstracted from public bug reports, each named after its report.

The reports were read in excerpt and not reproduced, and the right outcome is our judgment. Every
invariant is checked as each case plays, and again as it heals.
"""

from decimal import Decimal

import pytest

from orderproof.gateway import State
from orderproof.mockex import DIALECTS
from orderproof.models import Config, Subject, World, history
from orderproof.models.faults import (
    acted_502,
    acted_unknown,
    acted_unlisted,
    delayed,
    dropped,
    endpoint_down,
    error_500,
    fills,
    lagging,
    lost_reply,
    outage,
    part_fills,
    pause,
    stale,
    timeout,
)

ROOMY = {"max_quantity": "500", "max_notional": "100000", "max_position": "1000"}


@pytest.fixture(params=DIALECTS)
def venue(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["plain", "quirky"])
def make_world(request, venue):
    quirks = tuple(DIALECTS[venue].known_quirks) if request.param else ()
    return lambda **more: World(Subject(venue=venue), Config(quirks=quirks, **ROOMY, **more))


@pytest.fixture
def world(make_world):
    with make_world() as world:
        yield world
        world.heal()


def calls(world, kind=None):
    made = [event for event in world.history if isinstance(event, history.Call)]
    return sum(kind in (None, call.operation.kind) for call in made)


def alerts(world):
    return [event.alert.kind for event in world.history if isinstance(event, history.Alerted)]


def state(world, name="a"):
    return world.order(name).state, world.order(name).filled


def catch_up(world):
    world.wait(15)
    world.tend()


def real_trades(world, name="a"):
    return [trade.quantity for trade in world.order(name).trades if not trade.stand_in]


def test_catalyst_315_an_order_that_executes_and_times_out_is_found(world):
    world.submit("a", kind="market", place=[timeout])
    assert (state(world), calls(world, "place")) == ((State.FILLED, 2), 1)


def test_krakenex_98_an_accepted_order_behind_a_502_is_one_order(world):
    world.submit("a", place=[acted_502])
    assert (state(world), len(world.exchange.orders)) == ((State.OPEN, 0), 1)


def test_ccxt_2599_an_order_booked_after_the_timeout_closes_the_gateway_until_found(make_world):
    with make_world(call_timeout_seconds=2, max_sends=1) as world:
        world.submit("a", place=[delayed(4)], status=[lagging])
        world.submit("b")
        assert (state(world), world.order("b").reason) == ((State.UNKNOWN, 0), "unresolved_orders")
        catch_up(world)
        world.submit("c")
        assert state(world) == state(world, "c") == (State.OPEN, 0)
        world.heal()


def test_nautilustrader_4215_a_pushed_report_drops_the_waiting_retry(world):
    world.submit("a", place=[acted_unknown], status=[lagging], interrupts=[pause("sleep")])
    world.push("a")
    world.unpause()
    assert (state(world), calls(world, "place")) == ((State.OPEN, 0), 1)


def test_nautilustrader_4958_unanswered_lookups_never_make_a_rejection(world):
    world.submit("a", place=[lost_reply], status=[dropped] * 5)
    for _ in range(5):
        world.wait(60)
        world.poll(status=[dropped], listing=[dropped])
    assert state(world) == (State.UNKNOWN, 0)


def test_nautilustrader_5000_fourteen_orders_are_tracked_after_a_kill(world):
    names = [f"a{number}" for number in range(14)]
    for name in names:
        world.submit(name)
    world.kill()
    for name in names:
        world.fill(name, "1")
    world.restart()
    assert {state(world, name) for name in names} == {(State.PARTIALLY_FILLED, 1)}


def test_hummingbot_1042_a_cancel_outlasts_the_placement_that_it_overtook(make_world):
    with make_world(call_timeout_seconds=2, max_sends=1) as world:
        world.submit("a", place=[delayed(3)], interrupts=[pause("reply")])
        world.cancel("a")
        assert not world.exchange.orders
        world.heal()
        assert (state(world), world.exchange.orders[0].status) == ((State.CANCELED, 0), "canceled")


def test_binance_trade_bot_297_a_filled_order_stays_filled_while_reads_miss_it(world):
    world.submit("a", place=[fills])
    world.push("a")  # on FYERS the reply holds only the ID
    for _ in range(4):
        world.poll(status=[lagging], listing=[lagging], trades=[lagging])
        world.wait(3)
        assert state(world) == (State.FILLED, 2)
    assert alerts(world) == []


def test_freqtrade_6943_a_purged_order_is_one_alert_and_a_person_can_resolve_it(world):
    world.submit("a")
    world.kill()
    world.end("a")
    world.contradict("a", "vanish")
    world.wait(200_000)
    world.restart()
    for seconds in (30, 1, 1, 30, 86_401, 30):
        world.wait(seconds)
        world.tend()
    before = calls(world)
    for _ in range(10):
        world.wait(600)
        world.tend()
    assert (calls(world), alerts(world), state(world)) == (before, ["missing"], (State.UNKNOWN, 0))
    world.settle("a", by="file")
    catch_up(world)
    world.submit("b")
    assert (state(world), state(world, "b")) == ((State.CANCELED, 0), (State.OPEN, 0))


def test_lean_1799_a_fill_that_beats_the_placements_reply_stays(world):
    world.submit("a", interrupts=[pause("reply")])
    world.fill("a", "2")
    world.push("a")
    world.unpause()
    assert state(world) == (State.FILLED, 2)


def test_nautilustrader_3797_a_fill_that_comes_after_the_cancel_is_booked(world):
    world.submit("a")
    world.fill("a", "1")
    world.end("a")
    world.push("a", form="short")
    assert state(world) == (State.CANCELED, 0)
    world.push("a", age=1)
    assert state(world) == (State.CANCELED, 1)


def test_ccxt_22719_polling_finds_the_last_fill_of_a_burst(world):
    world.submit("a", quantity="3")
    for _ in range(2):
        world.fill("a", "1")
        world.push("a")
    world.fill("a", "1")
    catch_up(world)
    assert (state(world), real_trades(world)) == ((State.FILLED, 3), [1, 1, 1])


def test_lean_ib_249_fills_during_an_outage_are_booked_after_it(world):
    world.submit("a")
    world.poll(status=[outage(300)], listing=[outage(300)])
    world.fill("a", "1")
    catch_up(world)
    assert state(world) == (State.OPEN, 0)
    world.wait(300)
    world.tend()
    assert state(world) == (State.PARTIALLY_FILLED, 1)


def test_ccxt_18854_a_fill_that_comes_again_40_minutes_later_counts_once(world):
    world.submit("a")
    world.fill("a", "1")
    world.push("a")
    catch_up(world)
    world.wait(2400)
    world.push("a")
    world.tend()
    assert (state(world), real_trades(world)) == ((State.PARTIALLY_FILLED, 1), [1])


def test_hummingbot_4990_a_fill_that_is_read_again_after_a_restart_counts_once(world):
    world.submit("a", place=[part_fills])
    catch_up(world)
    world.restart()
    world.poll()
    assert (state(world), real_trades(world)) == ((State.PARTIALLY_FILLED, 1), [1])


def test_nautilustrader_3493_a_real_trade_replaces_its_stand_in(world):
    world.submit("a", place=[fills])
    for _ in range(2):
        world.poll(trades=[endpoint_down])
        world.wait(600)
    assert [trade.stand_in for trade in world.order("a").trades] == [True]
    world.poll()
    assert [(each.stand_in, each.quantity) for each in world.order("a").trades] == [(False, 2)]


def test_lean_5472_a_low_trade_id_in_another_symbol_is_booked(world):
    world.submit("a", quantity="3")
    for _ in range(3):
        world.fill("a", "1")
    catch_up(world)
    world.submit("b", symbol="other", place=[fills])
    catch_up(world)
    assert (real_trades(world), real_trades(world, "b")) == ([1, 1, 1], [2])


def test_ccxt_9409_rows_with_one_timestamp_straddle_a_page_boundary(make_world):
    with make_world(page_size=2, paced=False) as world:
        world.submit("a", quantity="9")
        world.orphan("b")
        world.foreign(3)
        for _ in range(5):
            world.fill("a", "1")
        assert len({trade.report.at for trade in world.exchange.trades}) == 1
        world.wait(15)
        world.reconcile()
        assert (real_trades(world), alerts(world)) == ([1] * 5, ["other_writer", "orphan"])
        world.heal()


def test_freqtrade_11461_an_order_that_fills_as_it_is_replaced_gets_no_replacement(world):
    world.submit("a")
    world.replace("a", cancel=[fills])
    assert (state(world), len(world.exchange.orders)) == ((State.FILLED, 2), 1)


def test_nautilustrader_4154_a_part_fill_during_a_replacement_stays_within_the_request(world):
    world.submit("a", quantity="10")
    world.replace("a", cancel=[part_fills])
    assert (world.order("a").filled, world.order("a-1").quantity) == (5, 5)


def test_lean_tradestation_91_a_read_ends_an_order_whose_rejection_was_lost(world):
    world.submit("a")
    world.end("a", "rejected")
    world.cancel("a")
    for _ in range(3):
        catch_up(world)
    assert (state(world), calls(world, "cancel")) == ((State.REJECTED, 0), 1)


def test_pysystemtrade_1580_an_unlisted_error_is_doubt_until_the_order_is_found(world):
    world.submit("a", place=[acted_unlisted], status=[error_500] * 5)
    assert state(world) == (State.UNKNOWN, 0)
    catch_up(world)
    assert state(world) == (State.OPEN, 0)


def test_nautilustrader_3728_an_order_is_filled_when_the_venue_says_so(world, venue):
    world.submit("a", quantity="100")
    world.fill("a", "99.997714")  # or the lots that fit in that
    world.end("a", "filled")
    catch_up(world)
    total = world.exchange.orders[0].filled
    assert state(world) == (State.FILLED, total) and 99 <= total <= Decimal("99.997714")


def test_gekko_1768_a_read_that_is_refused_for_our_clock_is_not_a_miss(make_world, venue):
    with make_world(venue_clock_seconds=-600) as world:
        world.submit("a", place=[lost_reply], interrupts=[pause("reply")])
        for _ in range(3):
            world.restart(reconcile=False)  # each life begins on its own clock
            world.wait(60)
            world.poll()
            assert state(world) == (State.OPEN, 0)
        refused = [
            e for e in world.history if isinstance(e, history.Call) and e.outcome == "expired"
        ]
        assert len(refused) == (4 if venue.startswith("binance") else 0)
        world.heal()


def test_hummingbot_2534_the_switch_holds_though_its_first_cancel_fails(world):
    world.submit("a")
    world.submit("b")
    world.halt(cancel=[error_500], status=[stale])
    world.submit("c")
    assert (calls(world, "cancel"), world.order("c").reason) == (2, "kill_switch")
    for _ in range(2):
        catch_up(world)
    assert state(world) == state(world, "b") == (State.CANCELED, 0)
