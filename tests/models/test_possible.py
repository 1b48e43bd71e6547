"""The model of what may be true: a test for each row of its table, and for its check on itself."""

from decimal import Decimal

import pytest

from orderproof.models import CannotJudge, World
from orderproof.models.faults import lost_reply
from orderproof.models.judge.steps.possible import ABSENT, ANY, ENDED, WORKING, Possible

ONE, TWO, THREE = Decimal(1), Decimal(2), Decimal(3)
SENT_AT, SETTLE_SECONDS = 100, 30


def seen(possible):
    return possible.states, possible.low, possible.high


@pytest.fixture
def leaving():
    possible = Possible()
    possible.leaves(THREE)
    return possible


@pytest.fixture
def unclear(leaving):
    leaving.may_have_acted(SENT_AT)
    return leaving


def test_an_order_is_absent_until_a_placement_leaves_and_then_may_be_anything(leaving):
    assert seen(Possible()) == (ABSENT, 0, 0)
    assert seen(leaving) == (ANY, 0, 3)


def test_a_send_that_did_nothing_adds_nothing(leaving):
    leaving.did_nothing()
    assert seen(leaving) == (ABSENT, 0, 0)


def test_an_earlier_send_stands_when_a_later_one_does_nothing(unclear):
    unclear.leaves(THREE)
    unclear.did_nothing()
    assert seen(unclear) == (ANY, 0, 3)


def test_a_send_under_way_stands_when_another_does_nothing(leaving):
    leaving.leaves(THREE)
    leaving.did_nothing()
    assert seen(leaving) == (ANY, 0, 3)


def test_any_other_end_of_a_send_leaves_the_order_in_doubt(leaving):
    assert not leaving.is_in_doubt
    leaving.may_have_acted(SENT_AT)
    assert leaving.is_in_doubt and seen(leaving) == (ANY, 0, 3)


def test_a_duplicate_answer_shows_only_that_it_is_not_absent(unclear):
    unclear.is_held()
    assert seen(unclear) == (WORKING | ENDED, 0, 3) and not unclear.is_in_doubt


def test_a_report_raises_the_low_end_and_a_stale_one_does_not_lower_it(unclear):
    unclear.reported(TWO, ended=False, by_read=True)
    assert seen(unclear) == (WORKING | ENDED, 2, 3)
    unclear.reported(ONE, ended=False, by_read=True)
    assert seen(unclear) == (WORKING | ENDED, 2, 3)


def test_a_pushed_ending_ends_it_for_good_and_leaves_the_range_open(unclear):
    unclear.reported(ONE, ended=True, by_read=False)
    assert seen(unclear) == (ENDED, 1, 3) and not unclear.is_closed
    unclear.reported(ONE, ended=False, by_read=True)
    assert seen(unclear) == (ENDED, 1, 3)


def test_a_read_that_shows_it_ended_closes_the_range(unclear):
    unclear.reported(ONE, ended=True, by_read=True)
    assert seen(unclear) == (ENDED, 1, 1) and unclear.is_closed


def test_only_a_miss_begun_a_settle_time_after_the_send_shows_it_absent(unclear):
    for _ in range(3):
        unclear.missed(SENT_AT + SETTLE_SECONDS - 0.1, SETTLE_SECONDS)
    assert seen(unclear) == (ANY, 0, 3)
    unclear.missed(SENT_AT + SETTLE_SECONDS, SETTLE_SECONDS)
    assert seen(unclear) == (ABSENT, 0, 0)


@pytest.mark.parametrize("news", [Possible.is_held, lambda possible: possible.leaves(THREE)])
def test_no_miss_shows_absent_an_order_that_is_held_or_is_being_sent_again(unclear, news):
    news(unclear)
    unclear.missed(SENT_AT + 10 * SETTLE_SECONDS, SETTLE_SECONDS)
    assert unclear.may_work and unclear.high == 3


def test_it_allows_the_states_in_its_set_and_the_totals_in_its_range(unclear):
    unclear.reported(TWO, ended=False, by_read=True)
    assert [total for total in range(5) if unclear.allows(WORKING, total)] == [2, 3]
    assert not unclear.allows(ABSENT, TWO)


@pytest.mark.parametrize(
    "slip", [{"states": ENDED}, {"low": THREE, "high": THREE}], ids=["state", "total"]
)
def test_there_is_no_verdict_when_the_truth_lies_outside_the_model(monkeypatch, slip):
    reported = Possible.reported

    def report_and_slip(possible, *arguments, **keywords):
        reported(possible, *arguments, **keywords)
        for name, value in slip.items():
            setattr(possible, name, value)

    with World() as world:
        world.submit("a", place=[lost_reply])
        monkeypatch.setattr(Possible, "reported", report_and_slip)
        with pytest.raises(CannotJudge, match="the truth of request 'a' lies outside"):
            world.poll()
