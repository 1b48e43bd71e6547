"""Rules that matter to money, in corners that take several steps to reach."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from orderproof.gateway import CannotResolve, RequestConflict
from orderproof.models import Config, Subject, World
from orderproof.models.faults import lost_reply, part_fills, same_page, vanishes_unheard


@pytest.fixture
def world():
    with World() as world:
        yield world


def resolve(world, **what):
    return world.driver.call("resolve", reason="checked", order="a", **what).error


def test_no_total_is_taken_below_the_trades_that_ran_ahead_of_it(world):
    world.submit("a", place=[part_fills])
    world.fill("a")
    world.reconcile(listing=[lost_reply], status=[lost_reply])
    assert isinstance(resolve(world, filled=Decimal(1)), CannotResolve)
    assert resolve(world, filled=Decimal(2)) is None


def test_a_persons_total_counts_for_an_order_that_the_venue_never_showed():
    with World(Subject(venue="alpaca")) as world:
        world.submit("a", place=[vanishes_unheard])
        world.fill("a")
        world.settle("a")
        assert (world.order("a").state, world.order("a").filled) == ("CANCELED", 1)


def test_a_person_can_raise_a_total_that_no_read_shows_and_cannot_lower_it(world):
    world.submit("a", quantity="3")
    world.fill("a", "2")
    world.contradict("a")
    world.wait(30)
    world.poll()
    world.poll()
    world.settle("a", total="unsaid")
    assert world.order("a").filled == 0
    world.settle("a")
    assert world.order("a").filled == world.driver.peek("position", "DEMO-USD") == 2
    for total in (1, 2, 4):  # the last is over the quantity
        assert isinstance(resolve(world, filled=Decimal(total)), CannotResolve)


def test_a_total_that_a_read_has_made_final_cannot_be_raised(world):
    world.submit("a")
    world.contradict("a", how="price")
    world.poll()
    world.settle("a")
    world.poll()
    assert isinstance(resolve(world, filled=Decimal(1)), CannotResolve)


@pytest.mark.parametrize("venue", ["reference", "alpaca"])
def test_a_listing_that_goes_in_a_circle_is_a_failed_read(venue):
    with World(Subject(venue=venue), Config(page_size=1)) as world:
        world.foreign(3)
        world.reconcile(listing=[same_page])
        last = [each for each in world.history if getattr(each, "kind", "") == "reconcile"][-1]
        assert len(last.calls_to("listing")) == 2 and not last.result.clean


@pytest.mark.parametrize("shown", [99, 101])
def test_a_stop_price_differs_in_either_direction(world, shown):
    world.submit("a", kind="stop")
    order = world.order("a")
    assert order.difference(replace(order, stop_price=Decimal(shown))) == "stop_price"


def test_a_poll_that_cannot_read_an_orphan_says_so(world):
    world.orphan("a")
    world.reconcile()
    world.poll()
    world.poll(status=[lost_reply])
    polls = [each for each in world.history if getattr(each, "kind", "") == "poll"]
    assert [poll.result for poll in polls] == [True, False]


def test_a_replacement_under_the_id_of_another_request_cancels_nothing(gateway, buy):
    gateway.submit(buy("a"))
    gateway.submit(buy("b"))
    with pytest.raises(RequestConflict, match="already another request"):
        gateway.replace("a", "b", "100")
    assert gateway.order("a").state == "OPEN"


def test_a_total_that_a_person_gave_too_high_raises_an_alert_and_can_be_lowered(
    opened, server, buy
):
    alerts = []
    with opened(on_alert=alerts.append) as gateway:
        gateway.reconcile()
        gateway.submit(buy("a"))
        [order] = server.exchange.orders
        order.shown_terms = replace(order.terms, side="sell")
        gateway.poll()
        server.exchange.end(order, "canceled")
        gateway.resolve(reason="a slip", order="a", filled=1)
        gateway.poll()
        gateway.resolve(reason="as the venue says", order="a", filled=0)
        assert gateway.position("DEMO-USD") == gateway.order("a").filled == 0
    assert [alert.kind for alert in alerts] == ["mismatch", "resolution_contradicted"]
