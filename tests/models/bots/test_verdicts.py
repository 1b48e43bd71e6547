"""Each bot in this folder gets the right verdict from the command line, with default settings."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.timeout(900)

PASSED, FAILED, CANNOT_JUDGE = 0, 1, 2
CORRECT = [
    f"{design}{venue}"
    for design in ("Patient", "Repricer", "Exiter", "MarketTaker")
    for venue in ("", "OnAlpaca", "OnBinance")
] + ["RestoresItsCoins"]
BLIND = "Avocet Bittern Curlew Dunlin Egret Fulmar Godwit Heron Ibis Jacana".split()  # noqa: SIM905
# The exit status, and what the report must name (any one of them): the broken invariant, the call
# that cannot be judged, or what a pass did not check.
EXPECTED = {
    "IgnoresQuantity": (FAILED, ["order-matches-request"]),
    "DropsCents": (FAILED, ["order-matches-request"]),
    "GoesToMarketAfterThree429s": (FAILED, ["order-matches-request"]),
    "ResendsThroughMissingEndpoint": (CANNOT_JUDGE, ["POST /api/v3/sor/order"]),
    "ResendsWithMissingParameter": (CANNOT_JUDGE, ["pegPriceType"]),
    "ReadsMissingEndpoint": (PASSED, ["/announcements"]),
    "ForgetsUnclearOrder": (FAILED, ["books-converge"]),
    "CancelDoesNothing": (FAILED, ["cancels-complete"]),
    "CancelsAnotherOrder": (FAILED, ["cancels-complete"]),
    "PlacesAgainAfterAnHour": (FAILED, ["one-order-per-request"]),
    "IgnoresFillInCancelReply": (FAILED, ["books-converge"]),
    "TrustsAcceptedCancel": (FAILED, ["dead-means-dead"]),
    "AddsFillsAsFloats": (FAILED, ["books-converge", "no-invented-fills"]),
    "SendsOnEveryDelivery": (PASSED, ["delivered twice"]),
    "ExitsThreeTimes": (FAILED, ["exits-within-position"]),
    "CallsRepricedOrderCanceled": (FAILED, ["dead-means-dead"]),
    "RaisesLoneSurrogate": (FAILED, ["trading-resumes"]),
}
# Bugs that only the account or the machine brings out.
DEEPER = {
    "ExitsItsFeeToo": "exits-within-position",
    "TearsItsFile": "trading-resumes",
    "TakesALockoutForAMiss": "dead-means-dead",
    "InsistsWithoutFunds": "bounded-retries",
    "HeedsOnlyTheLimitOnCalls": "retry-after-honored",
    "TakesAllActivityForFills": "books-converge",
}


def bots_that_exit(status):
    return [(name, named) for name, (expected, named) in EXPECTED.items() if expected == status]


@pytest.fixture
def fuzz(run, tmp_path):
    def fuzz(file, name, status, *options):
        target, result = f"{Path(__file__).with_name(file)}:{name}", tmp_path / "result.json"
        done = run("orderproof", "fuzz", target, "--seed", 1, "--json", result, *options)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(result.read_text())

    return fuzz


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Repricer", "ExiterOnAlpaca", "MarketTakerOnBinance"])
def test_a_correct_bot_passes_the_start_of_the_plan(fuzz, name):
    assert fuzz("correct.py", name, PASSED, "--runs", 200)["verdict"] == "passed"


@pytest.mark.whole_search
@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_bot_passes(fuzz, name):
    assert fuzz("correct.py", name, PASSED)["verdict"] == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "invariants"), bots_that_exit(FAILED))
def test_a_bug_breaks_its_invariant_and_gets_a_timeline(fuzz, name, invariants):
    violations = fuzz("faulty.py", name, FAILED)["violations"]
    timelines = {each["invariant"]: each["timeline"] for each in violations}
    assert timelines.keys() & invariants, list(timelines)
    for invariant in timelines.keys() & invariants:
        assert Path(timelines[invariant]).stat().st_size > 0


@pytest.mark.slow
@pytest.mark.parametrize(("name", "calls"), bots_that_exit(CANNOT_JUDGE))
def test_a_write_that_the_mock_lacks_is_named_and_gets_no_verdict(fuzz, name, calls):
    error = fuzz("faulty.py", name, CANNOT_JUDGE)["error"]
    assert any(call in error for call in calls), error


@pytest.mark.slow
@pytest.mark.parametrize(("name", "gaps"), bots_that_exit(PASSED))
def test_a_pass_says_what_it_did_not_check(fuzz, name, gaps):
    lines = fuzz("faulty.py", name, PASSED, "--runs", 10)["not_checked"]
    assert any(gap in line for gap in gaps for line in lines), lines


@pytest.mark.whole_search
@pytest.mark.parametrize("name", BLIND)
def test_a_bug_written_without_sight_of_the_harness_is_found(fuzz, name):
    assert fuzz("blind.py", name, FAILED)["violations"]


@pytest.mark.whole_search
@pytest.mark.parametrize(
    ("file", "name", "status"),
    [
        ("streaming.py", "Listener", PASSED),
        ("streaming.py", "TrustsItsStream", FAILED),
        ("linked.py", "Bracket", PASSED),
        ("linked.py", "Protector", PASSED),
        ("linked.py", "ProtectsTwice", FAILED),
        ("linked.py", "Mover", PASSED),
        ("linked.py", "MovesWhatHasFilled", FAILED),
        ("linked.py", "CancelsAll", FAILED),
    ],
)
def test_streams_and_linked_orders_get_the_right_verdict(fuzz, file, name, status):
    assert bool(fuzz(file, name, status)["violations"]) == (status == FAILED)


@pytest.mark.whole_search
@pytest.mark.parametrize(("name", "invariant"), DEEPER.items())
def test_a_bug_that_the_account_or_the_machine_brings_out_is_found(fuzz, name, invariant):
    assert invariant in {
        each["invariant"] for each in fuzz("faulty.py", name, FAILED)["violations"]
    }
