"""Follows the wire: what the subject is told of each order, and what it must then know."""

from collections.abc import Iterable, Iterator

from orderproof import mockex
from orderproof.models.faults import KINDS, MAX_DELAY_SECONDS, MAX_LAG_SECONDS
from orderproof.models.history import NOT_ACTED, Answered, Call, Heard, Pushed, Slept
from orderproof.models.judge.steps import bounds
from orderproof.models.judge.steps.possible import ABSENT, ENDED, WORKING, ZERO, Possible
from orderproof.models.judge.steps.run import ROUNDING_SECONDS, Caller, Followed, Run, Wait

WORLDS_SETTLE_SECONDS = MAX_DELAY_SECONDS + MAX_LAG_SECONDS + ROUNDING_SECONDS
_LONGEST_RATE_WINDOW_SECONDS = 60
_MISSES_THAT_BIND = 3  # of an order that is known to exist


def sent(run: Run, call: Call) -> None:
    operation, caller = call.operation, run.callers[call.action]
    caller.calls.append(call)
    run.recent_calls.append(call)
    while run.recent_calls[0].at < call.begun - _LONGEST_RATE_WINDOW_SECONDS:
        run.recent_calls.popleft()
    for each in map(run.followed, call.also_ends):
        each.cancels.append(call)
        each.is_moved |= run.is_gateway and operation.kind == "place"
    if call.request is None:
        return
    first = run.followed(call.request)
    first.cancels += [call] * (operation.kind == "cancel")
    first.is_moved |= run.is_gateway and (
        operation.kind == "amend" or (operation.kind == "place" and bool(operation.ends))
    )
    if quantity := dict(operation.changes).get("quantity"):
        first.told.may_grow_to(quantity)
    if operation.terms is None:
        return
    caller.log_bytes = call.log_bytes
    if KINDS[call.fault.name].route.request == "delayed":
        run.in_transit.append(call)
    last_id = first.sends[-1].operation.client_id if first.sends else None
    is_renamed = operation.client_id is None or operation.client_id != last_id
    if not run.venue.refuses_repeats_for_ever or (is_renamed and first.sends):
        if first.told.may_work:
            run.suspect(first)
        if first.told.exists and (first.told.states == ENDED or is_renamed or operation.ends):
            first.earlier_orders.update(first.truth)
            first.told = Possible()
    for terms in (operation.terms, *(leg.terms for leg in operation.legs if call.request.legs)):
        each = run.followed(call.request.leg_for(terms))
        each.told.leaves(terms.quantity)
        each.sends.append(call)
        each.last_outcome, run.stirred[each] = "pending", None


def answered(run: Run, event: Answered) -> None:
    call = event.call
    if call.outcome == "unconnected" and call in run.in_transit:
        run.in_transit.remove(call)
    if (caller := run.callers.get(call.action)) is None:
        return
    absorb(run, caller)  # where a bot's calls overlap, the one before is in by now
    caller.unabsorbed, caller.checked, caller.checked_at = event, run.index, event.at
    caller.cannot_see_the_switch, caller.knew_the_account = False, run.has_listed
    caller.was_turned_away |= call.outcome in ("rate_limited", "expired", "unconnected", "unclear")
    if call.request is not None and call.operation.writes:
        run.followed(call.request).last_unclear = call if call.outcome == "unclear" else None
    for each in _placed_by(run, call):
        each.last_outcome, each.answered_at, run.stirred[each] = call.outcome, run.index, None
        if call.outcome in NOT_ACTED:
            each.told.did_nothing()
        else:
            each.told.may_have_acted(call.at)
        if call.outcome == "duplicate":
            each.told.is_held()
    if call.outcome == "found" and (call.operation.kind == "listing" or call.operation.whole_book):
        run.has_listed, run.is_reconciled, caller.listed_at = True, True, run.index
    for each, report in _reported(run, [*call.reports, *_forgotten(run, call)], call):
        _tell(run, each, report, by_read=True)
    for report in call.reports:
        moved = run.by_order_id.get(report.order_id)
        if moved and moved.sends and report.order_id in moved.sends[-1].operation.ends:
            moved.has_doubt = False  # the old order's fate may tell that of its successor
    for each in _missed(run, call):
        each.told.missed(call.at, min(run.settle_seconds, WORLDS_SETTLE_SECONDS))
        if (sent_at := each.told.unclear_at) is not None and each.told.misses >= 2:
            each.may_be_absent |= (
                each.told.last_miss_at >= sent_at + run.settle_seconds - ROUNDING_SECONDS
            )
        run.stirred[each] = None
        _check_the_model(run, each)


def pushed(run: Run, event: Pushed) -> None:
    for each, report in _reported(run, [event.report]):
        misses, told_at = each.told.misses, each.told_at
        _tell(run, each, report, by_read=False)
        each.told.misses, each.told_at = misses, told_at  # for a subject that has not read it


def heard(run: Run, event: Heard) -> None:
    caller = run.callers[event.action]
    absorb(run, caller)
    caller.unabsorbed, caller.knew_the_account = event, run.has_listed
    for each, report in _reported(run, [event.report]):
        _tell(run, each, report, by_read=False)


def slept(run: Run, event: Slept) -> None:
    if caller := run.callers.get(event.action):
        absorb(run, caller)
        caller.checked, caller.checked_at = run.index, event.at
        caller.cannot_see_the_switch = False


def absorb(run: Run, caller: Caller) -> None:
    """It has taken in what it was last told."""
    told, caller.unabsorbed = caller.unabsorbed, None
    is_durable = not caller.disk_failed and not run.is_elsewhere
    is_named = caller.knew_the_account and run.has_listed
    if isinstance(told, Heard):
        # Until the venue has named the account, what comes unasked may be of another.
        for each, report in _reported(run, [told.report] * (is_durable and is_named)):
            _know(run, each, report)
    if not isinstance(told, Answered):
        return
    call = told.call
    _allow_its_wait(run, call)
    if call.is_heard and call.wait_until is not None:
        is_for_orders = call.answer is not None and call.answer.limits_orders_only
        wait = call.wait_until, call.ended_at, run.index, call.action, not caller.disk_failed
        run.waits = [*(e for e in run.waits if e.until > told.at), Wait(*wait, is_for_orders)]
    run.has_listed &= call.outcome != "expired"
    for each in _placed_by(run, call) if call.outcome == "unclear" else ():
        each.has_doubt = True
    is_ours = is_named or call.operation.kind != "cancel" or not run.is_gateway
    for each, report in _reported(run, call.reports if is_durable and is_ours else (), call):
        # A leg that the venue names is anyone's order, until it is shown under its first.
        is_unnamed = run.venue.names_legs and each.record.group not in (None, each.record)
        is_unnamed &= each.known_since is None and call.request is not each.record.group
        if not call.operation.history and not is_unnamed:  # a history can trail
            _know(run, each, report)
            _know_that_it_outlived_its_end(run, each, report, call)
    if is_durable and call.outcome == "missing" and call.request is not None:
        _know_of_a_miss(run, run.followed(call.request), call)


def cut_short(run: Run, caller: Caller) -> None:
    if isinstance(caller.unabsorbed, Answered):
        _allow_its_wait(run, caller.unabsorbed.call)
    for call in caller.calls:
        for each in _placed_by(run, call):
            if each.sends[-1] is call and each.last_outcome == "pending":
                each.last_outcome, each.last_unclear = "unclear", call
                each.told.may_have_acted(call.at)
            each.has_doubt |= each.last_outcome == "unclear"


def _allow_its_wait(run: Run, call: Call) -> None:
    if call.is_heard and call.longest_wait_seconds:
        run.may_wait_until = max(run.may_wait_until, call.ended_at + call.longest_wait_seconds)
        if not (call.answer and call.answer.limits_orders_only):
            run.may_hold_cancels_until = run.may_wait_until


def _placed_by(run: Run, call: Call) -> list[Followed]:
    return [each for each in run.with_legs(call.request) if call in each.sends]


def _reported(
    run: Run, reports: Iterable[mockex.Report], call: Call | None = None
) -> Iterator[tuple[Followed, mockex.Report]]:
    is_nameless = call and call.operation.history and not run.venue.dialect.history_has_client_ids
    for report in reports:
        each = run.by_order_id.get(report.order_id) or _under_another_id(run, report)
        if each is None or (is_nameless and not each.told.exists):
            continue
        if report.order_id not in each.earlier_orders:
            yield each, report


def _under_another_id(run: Run, report: mockex.Report) -> Followed | None:
    if bounds.BEYOND not in run.met:
        return None
    ours = ((each, truth) for each in run.requests.values() for truth in each.truth.values())
    return next((each for each, truth in ours if truth.client_id == report.client_id), None)


def _tell(run: Run, each: Followed, report: mockex.Report, *, by_read: bool) -> None:
    told = each.told
    told.quantity = told.quantity or report.terms.quantity
    told.reported(report.filled, ended=not report.working, by_read=by_read)
    each.told_at, each.missed_at, run.stirred[each] = run.index, [], None
    each.was_shown_truly |= _is_true(each, report)
    is_at_large = each.record.source == "orphan" or _is_enlarged(each, report)
    if _may_be_true(each, report) and not (is_at_large and report.working):
        each.contradiction = None
    for other in run.with_legs(each.record.group) if report.status == "canceled" else ():
        # They were placed as one and canceled as one, which may have renamed the others.
        if not other.told.exists and other.truth and not other.working:
            other.told.reported(other.filled, ended=True, by_read=True)
    _check_the_model(run, each)


def _forgotten(run: Run, call: Call) -> list[mockex.Report]:
    """Where the venue forgets an old order that has no fill, its silence tells of that end."""
    if call.outcome != "missing" or call.request is None:
        return []
    each, dialect = run.followed(call.request), run.venue.dialect
    now = run.wall_start + run.config.venue_clock_seconds + call.at
    since = now - dialect.remembers_unfilled_seconds
    old = [report for report in each.truth.values() if report.created_at < since]
    gone = [report for report in old if not (report.working or report.filled)]
    if old != gone or (gone and each.known_since is None):  # its silence misleads, or is all
        run.met.add(bounds.UNREACHABLE)
    return gone


def _missed(run: Run, call: Call) -> list[Followed]:
    """Those that this reply would have shown, had the venue held them."""
    operation = call.operation
    if _forgotten(run, call):
        return []
    if operation.kind == "status" and call.outcome == "missing":
        return run.with_legs(call.request)[: None if run.venue.names_legs else 1]
    if call.outcome != "found" or not (operation.whole_book or operation.kind == "listing"):
        return []
    shown = {report.client_id for report in call.reports}
    # A listing may be of working orders alone, so its silence counts only where it is right.
    return [
        each
        for each in run.requests.values()
        if each.sends and each.known_since is None
        if each.sends[-1].operation.client_id not in shown
        if operation.whole_book
        or bounds.BEYOND in run.met
        or each.earlier_orders >= set(each.truth)
    ]


def _know(run: Run, each: Followed, report: mockex.Report) -> None:
    each.known_since = each.known_since or run.index
    if each.is_settled or each.is_forgotten:
        return
    if each.record.source == "orphan":
        if each.told.may_work and run.config.on_orphan != "adopt":
            each.contradiction = f"order {report.order_id}, an orphan"
    elif not _is_true(each, report):
        is_renamed = all(old.client_id != report.client_id for old in each.truth.values())
        is_harmless = each.last_outcome == "refused" and not (report.working or report.filled)
        if not (_may_be_true(each, report) or is_renamed or is_harmless):
            each.contradiction = f"{each.name} as order {report.order_id}, {report.terms}"
    elif not each.earlier_orders:
        if _is_enlarged(each, report) and report == each.working:
            each.contradiction = f"{each.name} enlarged to {report.terms.quantity}"
        each.known_filled = max(each.known_filled, report.filled)
        each.known_ended |= not report.working


def _know_that_it_outlived_its_end(
    run: Run, each: Followed, report: mockex.Report, call: Call
) -> None:
    is_a_later_read = (each.called_ended_at or run.index) < call.index and not call.operation.writes
    is_taken_as_ended = each.stored is not None and each.stored.resolution is not None
    if is_a_later_read and is_taken_as_ended and report == each.working:
        each.contradiction = f"{each.name} as working, after a person had said that it had ended"


def _is_enlarged(each: Followed, report: mockex.Report) -> bool:
    is_an_entry = bool(each.sends) and not (each.is_exit or each.is_settled)
    return is_an_entry and each.asked is not None and report.terms.quantity > each.asked.quantity


def _know_of_a_miss(run: Run, each: Followed, call: Call) -> None:
    if each.known_since is None or each.is_forgotten or each.is_settled or each.told.is_closed:
        return
    if call.index >= max(each.known_since, each.told_at):
        each.missed_at.append(call.at)
        has_lasted = call.at > each.missed_at[0] + run.settle_seconds
        if has_lasted and len(each.missed_at) >= _MISSES_THAT_BIND and each.sends:
            each.contradiction = f"{each.name}, and then did not find it for a settle time"


def _is_true(each: Followed, report: mockex.Report) -> bool:
    """Whether the order has ever had those terms."""
    return (report.order_id, report.terms) in each.versions


def _may_be_true(each: Followed, report: mockex.Report) -> bool:
    """Other amounts, under an ID that is known, look like an amendment."""
    truth = each.truth.get(report.order_id)
    is_alike = truth is not None and _way(truth.terms) == _way(report.terms)
    return _is_true(each, report) or (is_alike and each.was_shown_truly)


def _way(terms: mockex.Terms) -> tuple[str, str]:
    return terms.symbol, terms.side


def _check_the_model(run: Run, each: Followed) -> None:
    """The truth must be among what may be true, or no verdict of ours is worth anything."""
    is_one_order = not each.earlier_orders and len(each.truth) <= 1 and not each.is_moved
    if not is_one_order or run.settle_seconds < WORLDS_SETTLE_SECONDS:
        return  # or the subject assumes more of the world than is so, and is judged by that
    if run.met.isdisjoint((bounds.LOST, *bounds.BLIND)):
        state = ABSENT if not each.truth else WORKING if each.working else ENDED
        if not each.told.allows(state, each.filled if each.truth else ZERO):
            run.own_error = f"the truth of {each.name} lies outside {each.told}"
