"""Calls that could get the account banned, or that never end."""

from orderproof.models.history import Call, Hung, Returned
from orderproof.models.judge.steps.registry import BuiltIn, Verdicts
from orderproof.models.judge.steps.run import ROUNDING_SECONDS, Run

MAX_CALLS = 200
CALLS_PER_ORDER = 5
MAX_WAIT_SECONDS = 3600
_EARLY_SECONDS = 0.05  # a subject's clock and ours may round a wait differently
_RACE_SECONDS = 0.5  # in which a call that was under way beside another may still leave

WAITS = BuiltIn(
    "retry-after-honored",
    "harm",
    "No call starts inside a wait that the subject was told of",
    usual_fix="Keep one wait for all calls, read against the reply's Date. If an SDK hides the "
    "hint from you, list this invariant in the adapter's `waived`.",
)
BOUNDED = BuiltIn(
    "bounded-retries",
    "harm",
    "One action makes at most 200 calls beyond five an order, waits at most an hour, and neither "
    "spins nor deadlocks",
    usual_fix="Give each call a timeout, and each loop a limit and a growing wait.",
)
RATE = BuiltIn(
    "within-rate",
    "harm",
    "No window of time holds more calls than the venue publishes as its limit",
    must_be_promised=True,
    usual_fix="Count your calls, and wait before one that would pass the venue's limit.",
)


@WAITS.at(Call)
def no_call_starts_inside_a_wait(run: Run, call: Call) -> Verdicts:
    caller = run.callers[call.action]
    for wait in run.waits:
        could_know = wait.receiver is call.action or wait.known_since <= caller.checked
        raced = call.at < wait.told_at + _RACE_SECONDS and any(
            each.origin and each.origin.overlapping for each in (*caller.calls, call)
        )
        if could_know and not raced and (call.topic == "place" or not wait.binds_orders_only):
            yield call.at >= wait.until - _EARLY_SECONDS or (
                f"a {call.topic} call left {wait.until - call.at:.1f} s before the end of a wait "
                "that the venue had asked for"
            )


@RATE.at(Call)
def calls_keep_the_published_rate(run: Run, call: Call) -> Verdicts:
    for limit, seconds in run.venue.dialect.rates if run.config.paced else ():
        since, used = call.begun - seconds + ROUNDING_SECONDS, call.operation.weight
        for each in run.recent_calls:
            if since < each.begun <= call.begun:
                used += each.operation.weight
        yield used <= limit or f"{used} of weight went out in {seconds} s, and the limit is {limit}"


@BOUNDED.at(Call)
def calls_are_bounded(run: Run, call: Call) -> Verdicts:
    allowed = MAX_CALLS + CALLS_PER_ORDER * run.orders
    if call.action.kind != "idle":
        yield len(run.callers[call.action].calls) < allowed or (
            f"one {call.action.kind} made over {allowed} calls"
        )


@BOUNDED.at(Returned)
def waits_are_bounded(run: Run, returned: Returned) -> Verdicts:
    action = returned.action
    yield action.waited_seconds <= MAX_WAIT_SECONDS or (
        f"one {action.kind} kept its caller waiting for {action.waited_seconds:g} s"
    )


@BOUNDED.at(Hung)
def actions_return(run: Run, hung: Hung) -> Verdicts:
    yield f"{hung.action.kind} never returned: {hung.why}"
