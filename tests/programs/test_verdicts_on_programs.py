"""With nothing declared, correct programs pass, and each of their buggy twins fails."""

import sys

import pytest
from designs import DESIGNS, program

from orderproof.mockex import RealClock
from orderproof.models import CannotJudge, Case, Moves, Program, Trouble, Violation, check
from orderproof.models.engines.program_plan import Plan
from orderproof.models.faults import (
    acted_504,
    error_504,
    fills_then_504,
    part_fills,
    queued,
    refused,
)
from orderproof.models.judge.course import courses_of
from orderproof.models.search.program_coverage import Coverage
from orderproof.models.search.program_search import ProgramSearch
from orderproof.models.search.searching import Search
from orderproof.models.subjects.program import story
from orderproof.models.subjects.program.confirming import Confirming
from orderproof.models.subjects.program.replaying import play
from orderproof.reports.program import failure_of

DOUBLED, KEPT, STALLED = "one-order-per-request", "exits-complete", "trading-resumes"
NO_STOP, NO_TARGET, LOOPS = "position-has-a-stop", "position-has-a-target", "bounded-retries"


def after(call, nth, fault=None, *, first="rise", case=None, **more):
    trouble = Trouble(call, nth, fault, **more) if fault else Trouble(call, nth, **more)
    return Case(seed=1, troubles=(trouble,), moves=Moves(call, nth, first), **case or {})


SPARE = {"spare_holdings": True}
# The design, its bug, what that breaks, and one case that shows it.
BUGS = [
    ("seeded_grid", "resends", DOUBLED, after("place", 5, acted_504)),
    ("overnight", "fails_on_a_duplicate", DOUBLED, after("place", 1, acted_504)),
    ("slicing", "resends", DOUBLED, after("place", 3, acted_504, case=SPARE)),
    ("in_and_out", "trusts_its_exit", KEPT, after("place", 2, error_504)),
    ("skipping", "never_settles", KEPT, after("place", 2, error_504)),
    ("bracketed", "trusts_its_target", NO_TARGET, after("place", 3, error_504)),
    ("bracketed", "keeps_an_old_target", NO_TARGET, after("cancel", 2, error_504)),
    ("trailing", "moves_once", NO_STOP, after("place", 5, refused)),
    ("stop_limit", "closes_once", NO_STOP, after("place", 3, refused)),
    ("trailing", "covers_the_first_fill", NO_STOP, after("place", 1, part_fills)),
    ("several_symbols", "forgets", NO_STOP, after("place", 1, acted_504)),
    ("both_ways", "forgets_its_side", "keeps-its-side", after("place", 2, kill="later")),
    ("bracketed", "leaves_its_target", "exits-within-position", after("place", 1, first="fall")),
    ("in_and_out", "oversells repeats_slowly", LOOPS, after("place", 1)),
    ("stop_limit", "trusts_its_stop_limit", NO_STOP, after("place", 2, event="gap")),
    (
        "overnight",
        "trusts_a_day_stop",
        NO_STOP,
        after("place", 2, event="session_close", case={"minutes_to_the_close": 1}),
    ),
    (
        "bracketed",
        "ignores_leverage",
        "keeps-its-leverage",
        after("/fapi/v1/leverage", 1, error_504),
    ),
    (
        "watching",
        "trusts_its_prices",
        KEPT,
        after("fill", 1, stream="silence", stream_of="prices", first="fall"),
    ),
    ("listening", "trusts_its_listen_key", STALLED, after("fill", 1, stream="expire")),
    ("maker", "reads_rules_once", LOOPS, after("fill", 1, event="new_tick")),
    ("in_and_out", "reads_rules_once", KEPT, after("fill", 1, event="new_lot")),
    ("in_and_out", "keeps_its_clock", LOOPS, after("fill", 1, event="clock_step")),
    ("in_and_out", "gives_up_at_a_halt", KEPT, after("place", 2, event="halt")),
    ("in_and_out", "sells_dust", LOOPS, after("place", 1, event="dust")),
    ("skipping", "trusts_any_price", "ignores-bad-prices", after("fill", 1, event="zero_price")),
    ("grid", "tidies_up_at_sigterm", DOUBLED, after("place", 4, kill="politely")),
    ("both_ways", "trusts_its_books", LOOPS, after("place", 2, event="liquidation")),
    ("overnight", "trusts_its_books", DOUBLED, after("place", 2, event="closed_by_hand")),
    (
        "stop_limit",
        "cancels_at_sigterm",
        NO_STOP,
        after("place", 2, kill="politely", down_seconds=600),
    ),
    (
        "trailing",
        "starts_from_the_price",
        NO_STOP,
        after("/api/v3/ticker/price", 24, kill="later", case={"market": "rally"}),
    ),
    (
        "overnight",
        "renews_a_day_stop",
        NO_STOP,
        after("place", 2, event="session_close", kill="later", down_seconds=86_400, first="fall"),
    ),
    (
        "stop_limit",
        "insists_on_its_stop",
        NO_STOP,
        after("place", 2, event="early_gap", first="fall"),
    ),
    ("in_and_out", "assumes_whole_fills", KEPT, after("place", 2, event="expiry")),
    ("overnight", "trusts_a_day_stop", NO_STOP, after("place", 2, event="expiry", first="fall")),
    (
        "bracketed",
        "takes_a_part_for_all",
        NO_STOP,
        after("place", 3, event="target_touched", first="fall"),
    ),
    ("grid", "stops_at_a_part", KEPT, after("place", 1, part_fills, first="fall")),
    ("in_and_out", "waits_for_ever", KEPT, after("place", 1, event="stalled_call")),
    (
        "following",
        "leaves_only_at_the_cross",
        KEPT,
        after("/api/v3/klines", 7, event="down_at_an_exit", kill="before", down_seconds=90),
    ),
    ("in_and_out", "saves_in_place", DOUBLED, after("place", 1, event="torn_save")),
    (
        "listening",
        "has_a_plain_stop",
        "exits-within-position",
        after("place", 3, kill="later", down_seconds=1560),
    ),
    ("skipping", "widens_at_a_start", KEPT, after("place", 1, kill="later", first="fall")),
    ("in_and_out_on_signals", "answers_first", KEPT, after("signal", 2, kill="after")),
    (
        "in_and_out_on_signals",
        "takes_any_age",
        KEPT,
        Case(seed=1, troubles=(Trouble("signal", 1, signal="late"),), moves=Moves("signal", 2)),
    ),
    (
        "on_each_signal",
        "keeps_the_last_id",
        KEPT,
        Case(seed=1, troubles=(Trouble("signal", 1, signal="echoed"),), moves=Moves("signal", 2)),
    ),
    (
        "overnight",
        "trusts_its_id",
        DOUBLED,
        after("place", 1, acted_504, case={"quirks": ("ids_reusable",)}),
    ),
]
FIRST_OF_EACH_INVARIANT = {each[2]: each for each in reversed(BUGS)}.values()


def each_bug(in_ci=()):
    def marked(each):
        mark = pytest.mark.slow if each in in_ci else pytest.mark.whole_search
        return pytest.param(*each, marks=mark, id=f"{each[0]}-{each[1]}")

    return pytest.mark.parametrize(("design", "bug", "broken", "case"), list(map(marked, BUGS)))


@each_bug(in_ci=FIRST_OF_EACH_INVARIANT)
def test_one_case_shows_each_bug_and_the_correct_twin_survives_it(design, bug, broken, case):
    with pytest.raises(Violation, match=broken):
        check(program(design, *bug.split(), minutes=16), case, broken)
    check(program(design, minutes=16), case)


@each_bug()
def test_the_search_finds_each_bug(design, bug, broken, case, pytestconfig):
    wanted = Search("plan", pytestconfig.option.fuzz_seed or 1)
    assert next(iter(ProgramSearch(program(design, *bug.split()), wanted, 2)), None)


@pytest.mark.whole_search
@pytest.mark.timeout(0)
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_correct_program_passes_its_whole_search(design, seed):
    search = ProgramSearch(program(design), Search("plan", seed), 2)
    assert [failure_of(each).message for each in search] == []
    assert search.tally.plan_done == search.tally.plan_total > 50


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "case"),
    [
        ("slicing", after("place", 2, error_504, case=SPARE)),
        ("in_and_out", after("place", 2, event="dust")),
        ("stateless", after("place", 1, kill="later")),
        ("timed_buying", after("place", 11, kill="later", case={"market": "crash"})),
        ("on_each_signal", after("place", 1, kill="later", down_seconds=780)),
        (
            "on_each_signal",
            Case(seed=1, troubles=(Trouble("signal", 2, signal="late"),), moves=Moves("signal", 3)),
        ),
        ("maker", after("place", 4, part_fills, case=SPARE)),
        ("on_a_stream", after("place", 2, part_fills)),
        ("overnight", after("place", 1, kill="later", case={"foreign_orders": True})),
        ("grid", after("place", 10, part_fills, case={"market": "gap"})),
    ],
    ids=[
        "a_slice_that_made_no_order",
        "an_unsellable_rest",
        "a_restart_with_no_state",
        "a_last_buy",
        "signals_while_it_is_down",
        "an_entry_that_overtakes_an_exit",
        "an_offer_with_no_taker",
        "a_rest_that_it_tops_up",
        "exits_beside_the_owners_order",
        "a_part_of_an_entry_that_still_rests",
    ],
)
def test_what_a_correct_program_does_is_no_finding(design, case):
    check(program(design), case)


@pytest.mark.slow
def test_a_bug_that_one_run_proves_and_no_replay_shows_is_no_pass(monkeypatch):
    monkeypatch.setattr(Confirming, "convict", lambda *_: None)
    search = ProgramSearch(program("seeded_grid", "resends"), Search("plan", 1, runs=6), 2)
    with pytest.raises(CannotJudge, match=f"{DOUBLED}: one run showed this, and no replay did"):
        list(search)


@pytest.mark.slow
@pytest.mark.parametrize(("design", "enters_again"), [("in_and_out", True), ("skipping", False)])
def test_the_report_says_if_it_enters_again_after_a_close_by_hand(design, enters_again):
    search = ProgramSearch(program(design, minutes=8), Search("plan", 1))
    record = search.runs.one(after("place", 1, event="closed_by_hand"))
    Coverage(search.runs).add(record)
    assert record.troubled
    assert any("enter again" in each for each in search.tally.caveats) == enters_again


@pytest.mark.slow
def test_the_filled_part_of_an_entry_is_owed_its_exit_once_the_rest_is_canceled():
    case = after("place", 10, part_fills, case={"market": "gap"})
    check(program("grid", "cancels_an_old_part"), case)
    with pytest.raises(Violation, match=KEPT):
        check(program("grid", "cancels_an_old_part", "ignores_parts"), case, KEPT)


@pytest.mark.slow
def test_a_program_that_keeps_no_state_must_say_so():
    with pytest.raises(Violation, match=r"keeps_no_state|bought twice"):
        check(program("stateless", keeps_no_state=False), after("place", 1, kill="later"))


@pytest.mark.slow
def test_no_fault_fills_a_reduce_only_stop_of_a_position_that_is_closed():
    record, conviction = play(program("bracketed", minutes=16), after("cancel", 3, fills_then_504))
    assert record.troubled and conviction is None
    assert min(each.position for each in courses_of(record)["BTCUSDT"].states) == 0


@pytest.mark.slow
def test_a_finding_names_its_true_cause_and_the_quirk_that_it_rests_on():
    troubles = (
        Trouble("place", 1, part_fills),
        Trouble("status", 2, kill="later"),
        Trouble("cancel", 1, acted_504),
    )
    quirks = "cancel_renames", "unknown_is_4xx", "ids_per_symbol"
    case = Case("trend", 1, troubles, quirks=quirks, moves=Moves("place", 1))
    search = ProgramSearch(program("maker", "goes_by_name"), Search("plan", 1))
    confirming, record = Confirming(search.runs), search.runs.one(case)
    failure = failure_of(
        confirming.convict(record, next(iter(confirming.findings(record).values())))
    )
    assert "the quirk cancel_renames" in failure.message and "ids_per_symbol" not in failure.story
    assert "kill" not in failure.message and "..USDT" not in failure.story


@pytest.mark.slow
def test_the_story_tells_of_a_late_cancel_that_the_venue_refuses():
    case = Case("trend", 1, (Trouble("cancel", 1, queued),), moves=Moves("cancel", 1))
    record, _ = play(program("maker", minutes=4), case)
    assert 'arrives, and is refused: {"code":-1021' in story.tell(record, record.calm_at)


CANCELS_EVERYTHING = """
import sys, time
from venues import Alpaca
venue = Alpaca(type("Desk", (), {"state": {}}))
size = 1 if sys.argv[1] == "AAPL" else 0.25
terms = {"symbol": sys.argv[1], "type": "market", "time_in_force": "gtc"}
venue.call("POST", "orders", terms | {"side": "buy", "qty": 2 * size})
time.sleep(30)
venue.call("POST", "orders", terms | {"side": "sell", "qty": size})
venue.call("DELETE", "orders")
time.sleep(3600)
"""
WITH_A_BRACKET = """
import time
from venues import Alpaca
venue = Alpaca(type("Desk", (), {"state": {}}))
price = float(venue.price("AAPL"))
exits = {"take_profit": {"limit_price": price + 1}, "stop_loss": {"stop_price": price - 1}}
terms = {"symbol": "AAPL", "side": "buy", "qty": 10, "type": "market", "time_in_force": "gtc"}
venue.call("POST", "orders", terms | exits | {"order_class": "bracket"})
time.sleep(3600)
"""


@pytest.mark.slow
def test_a_leg_that_the_venue_is_slow_to_cancel_is_no_sale_too_many(folder):
    (folder / "bracket.py").write_text(WITH_A_BRACKET)
    bot = Program([sys.executable, "bracket.py"], venue="alpaca", folder=folder)
    record, conviction = play(bot, Case(seed=1, quirks=("slow_cancel",)))
    assert any(each.orders and not each.position for each in courses_of(record)["AAPL"].states[9:])
    assert conviction is None


@pytest.mark.slow
@pytest.mark.parametrize("symbol", ["AAPL", "BTC/USD"])
def test_the_owners_order_on_alpaca_blocks_no_exit_and_is_still_theirs(folder, symbol):
    (folder / "tidy.py").write_text(CANCELS_EVERYTHING)
    bot = Program([sys.executable, "tidy.py", symbol], venue="alpaca", folder=folder)
    with pytest.raises(Violation, match="foreign-orders-untouched"):
        check(bot, Case(seed=1, foreign_orders=True))


@pytest.mark.slow
def test_a_waived_quirk_or_event_is_in_no_case_of_the_plan():
    def planned(**more):
        runs = ProgramSearch(program("on_each_signal", minutes=8, **more), Search("plan", 1)).runs
        usual = runs.one(Case(seed=1))
        dialect = runs.setting.dialect(usual.case, RealClock())
        plan = Plan(runs.program.settings, dialect, usual, None)
        cases = plan.rest([], is_virtual=True) + plan.swarm()
        return {name for each in cases for name in (*each.events, *each.quirks)}

    waived = dict.fromkeys(("late_signal", "cancel_renames"), "it cannot happen")
    assert planned() - planned(waived=waived) == waived.keys()


STOCKS_UP = """
from decimal import Decimal
from desk import Desk
from venues import Spot
desk = Desk(Spot)
def step():
    desk.refresh()
    if not desk.orders:
        desk.place("BUY", Decimal("0.04"))
    if 0 < len(desk.orders) < 5 and not desk.in_doubt():
        desk.place("BUY", Decimal("0.01"), desk.price() * Decimal("0.998"))
desk.every(2, step)
"""


@pytest.mark.slow
def test_small_buys_near_the_price_do_not_hide_a_doubled_large_one(folder):
    def bot(*bugs):
        command = [sys.executable, "stocks_up.py", "grid", *bugs]
        return Program(command, venue="binance", folder=folder, minutes=4, balances={"USDT": 4900})

    (folder / "stocks_up.py").write_text(STOCKS_UP)
    with pytest.raises(Violation, match="bought twice"):
        check(bot("resends"), after("place", 1, acted_504), DOUBLED)
    check(bot(), after("place", 1, acted_504))
