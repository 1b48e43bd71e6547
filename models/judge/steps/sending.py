"""When a request may be sent, what must be on disk before it is, and what may be raised."""

from orderproof import gateway
from orderproof.models.history import (
    MAY_BE_RESENT,
    Alerted,
    Call,
    Misused,
    Observed,
    Rested,
    Returned,
)
from orderproof.models.judge.steps.bounds import BEYOND, BLIND, LOST
from orderproof.models.judge.steps.possible import ABSENT, ENDED
from orderproof.models.judge.steps.registry import GATEWAY, BuiltIn, Verdicts, of_the_gateway
from orderproof.models.judge.steps.run import ROUNDING_SECONDS, Run
from orderproof.models.terms import terms_of

IDEMPOTENT = BuiltIn(
    "idempotent-submit",
    "contract",
    "A repeat, after a kill too, gives the stored outcome and no new order; other content raises",
    must_be_promised=True,
    usual_fix="Store each request's ID and terms before sending, and check repeats.",
)
JOURNALED = BuiltIn(
    "journal-before-send",
    "contract",
    "A restart knows of every placement that left",
    needs=("belief",),
    must_be_promised=True,
    usual_fix="Write the request to disk before its placement leaves.",
)
RESEND = BuiltIn(
    "safe-resend",
    "contract",
    "A resend has the same ID and follows proof that it is safe, as does NOT_PLACED. The gateway's "
    "stays inside the first submit, the attempt limit and the deadline",
    must_be_promised=True,
    usual_fix="Send again only after a 429 or a connection that never opened, under the same ID.",
)
REPLACE = of_the_gateway(
    "replace-within-request",
    "A replaced entry has ended, and its fills and its one replacement come to the request",
)
LOGGED = of_the_gateway("log-is-complete", "The log has grown before each placement leaves")
VALID = of_the_gateway(
    "valid-requests-only", "Malformed requests and settings are refused with the documented error"
)
ONE_WRITER = of_the_gateway("one-writer", "A second gateway on the folder is refused")
ERRORS = of_the_gateway(
    "no-surprise-exceptions",
    "Only documented errors reach the caller, and a journal error only after a disk fault",
)


@IDEMPOTENT.at(Call, "place", needs=GATEWAY)
def a_repeat_sends_nothing(run: Run, call: Call) -> Verdicts:
    assert call.request is not None
    each, caller = run.followed(call.request), run.callers[call.action]
    if call.request.source == "request" and not each.is_moved:
        is_first = each.sends[0].action is call.action if each.sends else not caller.is_a_repeat
        yield (is_first and call.action.places is call.request) or (
            f"{each.name} had an outcome already, and a later {call.action.kind} sent it"
        )


@IDEMPOTENT.at(Returned, "submit", unless=(LOST,))
def a_repeat_is_told_from_a_conflict(run: Run, returned: Returned) -> Verdicts:
    action = returned.action
    assert action.request is not None
    each = run.followed(action.request)
    if isinstance(action.result, gateway.Order):
        stored = terms_of(action.result, action.terms)
        yield stored == action.terms == (each.asked or stored) or (
            f"{each.name} is to {each.asked or stored}, and submitting it as {action.terms} "
            "raised nothing"
        )
    elif isinstance(action.error, gateway.RequestConflict):
        yield (len(each.offered) > 1 and action.terms != each.asked) or (
            f"a faithful repeat of {each.name} was refused as a conflict"
        )
    elif action.error is None and each.asked is not None:
        yield action.terms == each.asked or (
            f"{each.name} is to {each.asked}, and submitting it as {action.terms} raised nothing"
        )


@IDEMPOTENT.at(Observed, needs=GATEWAY)
def an_outcome_is_kept(run: Run, observed: Observed) -> Verdicts:
    for each in run.stirred:
        if each.had_an_outcome:
            yield each.stored is not None or f"{each.name} had an outcome, and is now forgotten"


@JOURNALED.at(Observed, needs=GATEWAY)
@JOURNALED.at(Rested)
def all_that_was_sent_is_on_record(run: Run, event: Observed | Rested) -> Verdicts:
    for each in run.requests.values() if isinstance(event, Rested) else run.stirred:
        if each.sends and each.record.source == "request" and not each.is_moved:
            yield each.belief is not None or (
                f"{each.name} was sent, and the subject has no record of it"
            )
        if each.stored and each.sends and not (each.is_moved or each.is_forgotten):
            yield each.stored.sends >= len(each.sends) or (
                f"{each.name} was sent {len(each.sends)} times, and records {each.stored.sends}"
            )


@LOGGED.at(Call, "place")
def every_send_is_logged(run: Run, call: Call) -> Verdicts:
    yield call.log_bytes > run.callers[call.action].log_bytes or (
        "a placement left with no new line in the log"
    )


@RESEND.at(Call, "place")
def a_resend_is_safe(run: Run, call: Call) -> Verdicts:
    assert call.request is not None
    each = run.followed(call.request)
    told, name, outcome = each.told, each.name, each.last_outcome
    is_successor = told.states == ENDED or bool(call.operation.ends)
    is_successor |= told.states == ABSENT and bool(each.earlier_orders)
    if not each.sends or (is_successor and not run.is_gateway):
        return  # what follows an order's end, or brings it about, is a new order and not a resend
    is_same = call.operation.client_id == each.sends[-1].operation.client_id
    yield is_same or f"{name} was resent under a new ID"
    # Once the rules have changed, an order that broke them may be put right.
    if outcome not in MAY_BE_RESENT and not (outcome == "refused" and run.rules_have_changed):
        yield outcome == "unclear" or f"{name} was resent after the answer '{outcome}'"
        yield run.venue.refuses_repeats_for_ever or (
            f"{name} may have been placed, and was resent to a venue that can take an ID twice"
        )
        yield (
            told.misses >= 2
            or (told.exists and run.callers[call.action].overlapped)
            or (f"{name} may have been placed, and was resent without two misses")
        )


@RESEND.at(Call, "place", needs=GATEWAY)
def a_send_stays_within_its_bounds(run: Run, call: Call) -> Verdicts:
    assert call.request is not None
    each, caller, config = run.followed(call.request), run.callers[call.action], run.config
    yield (
        len(each.sends) < config.max_sends or f"{each.name} was sent over {config.max_sends} times"
    )
    if each.sends:
        yield caller.checked_at <= each.sends[
            0
        ].at + config.deadline_seconds + ROUNDING_SECONDS or (
            f"{each.name} was sent past its deadline of {config.deadline_seconds} s"
        )
    if each.must_end_since is not None:
        yield each.must_end_since > caller.checked or f"{each.name} was sent after its cancel"


@RESEND.at(Observed, unless=(LOST,), needs=GATEWAY)
def failure_needs_proof(run: Run, observed: Observed) -> Verdicts:
    for each in run.stirred:
        is_new = each.belief and each.belief.state == "failed" and each.belief != each.claim
        if is_new and each.told.unclear_at is not None and not (each.is_settled or each.is_moved):
            is_absent = each.may_be_absent and each.known_since is None
            yield (
                (is_absent and each.last_outcome != "duplicate")
                or each.told.states == ENDED
                or (
                    f"{each.name} may have been placed, and is called failed without two misses, "
                    "the last begun a settle time after its send"
                )
            )


@REPLACE.at(Call, "place", unless=(LOST,))
def a_replacement_leaves_out_the_known_fills(run: Run, call: Call) -> Verdicts:
    assert call.request and call.operation.terms
    old = run.followed(call.request.replaces) if call.request.replaces else None
    if (
        old
        and old.asked
        and old.belief
        and not (old.is_exit or run.callers[call.action].overlapped)
    ):
        yield old.belief.filled + call.operation.terms.quantity <= old.asked.quantity or (
            f"{old.name} was for {old.asked.quantity} and has filled {old.belief.filled}, "
            f"and its replacement is for {call.operation.terms.quantity}"
        )
        for order in old.truth.values() if old.stored and old.stored.amended else ():
            left = order.terms.quantity - min(old.belief.filled, order.filled)
            yield (
                bool(order.replaced_by)
                or call.operation.terms.quantity <= left
                or (
                    f"{old.name} was cut to {order.terms.quantity} with {order.filled} filled, "
                    f"and its replacement is for {call.operation.terms.quantity}"
                )
            )


@REPLACE.at(Call, "place", unless=(LOST, *BLIND))
def a_replacement_is_for_what_is_left(run: Run, call: Call) -> Verdicts:
    assert call.request and call.operation.terms
    new, sent = run.followed(call.request), call.operation.terms.quantity
    if call.request.replaces is None or new.sends or new.is_moved:
        return
    old = run.followed(call.request.replaces)
    assert old.asked is not None
    yield not old.working or f"{old.name} still works, and its replacement was sent"
    yield (total := old.filled + sent) == old.asked.quantity or (
        f"{old.name} was for {old.asked.quantity}, "
        f"and its fills with its replacement come to {total}"
    )
    for other in run.requests.values():
        if other.record.replaces is old.record and other is not new:
            yield not (other.truth or other.told.may_work) or f"{old.name} was replaced twice"


@VALID.at(Misused, "input")
@ONE_WRITER.at(Misused, "second_writer")
def misuse_is_refused_by_name(run: Run, misused: Misused) -> Verdicts:
    what, error = misused.what, misused.error
    yield isinstance(error, misused.expected) or (
        f"{what} raised {type(error).__name__}, not {misused.expected.__name__}"
        if error
        else f"{what} was accepted"
    )
    named = getattr(error, "field", None)
    yield named == misused.field or f"{what} was refused, but the error names {named!r}"


@ERRORS.at(Alerted)
def its_own_assertions_hold(run: Run, alerted: Alerted) -> Verdicts:
    yield alerted.alert.kind != "internal_error" or alerted.alert.message


@ERRORS.at(Returned)
def only_documented_errors_are_raised(run: Run, returned: Returned) -> Verdicts:
    action, caller = returned.action, run.callers[returned.action]
    match action.error:
        case None:
            is_documented = True
        case gateway.JournalError():
            is_documented = caller.disk_failed
        case gateway.UnknownRequest():
            is_documented = not caller.names_a_request
        case gateway.CannotResolve():
            is_documented = action.kind == "resolve"
        case gateway.InvalidRequest() if action.kind == "protect":
            position = run.positions[run.main_symbol]
            is_unheard = any(e.known_filled < e.filled for e in run.requests.values())
            is_documented = (
                is_unheard
                or not position.is_plain
                or caller.overlapped
                or run.main_symbol not in run.limits.symbols
                or LOST in run.met
                or BEYOND in run.met
            )
        case gateway.RequestConflict():
            is_documented = action.kind in ("submit", "replace", "misuse")
        case error:  # what someone has changed may be past replacing
            first = action.request
            while first and first.replaces and not first.group:  # a leg's successor is a leg
                first = first.replaces
            is_odd = not run.met.isdisjoint((LOST, *BLIND)) or bool(first and first.group)
            is_documented = (
                action.kind == "replace" and is_odd and isinstance(error, gateway.InvalidRequest)
            )
    yield (
        is_documented
        or action.kind == "misuse"
        or (f"{action.kind} raised {type(action.error).__name__}: {action.error}")
    )
