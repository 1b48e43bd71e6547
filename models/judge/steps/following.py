"""Brings a `Run` up to date with each event. `hearing.py` has what replies and pushes tell."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from orderproof import gateway
from orderproof.models import history
from orderproof.models.faults import KINDS
from orderproof.models.judge.steps import bounds, hearing, protection, stops
from orderproof.models.judge.steps.possible import ZERO
from orderproof.models.judge.steps.registry import DURABLE
from orderproof.models.judge.steps.run import Caller, Followed, Run
from orderproof.models.terms import terms_of

HALTS = ("halt", "cancel_all", "flatten")


def before_the_checks(run: Run, event: history.Event) -> None:
    run.index += 1
    if met := bounds.met_in(event):
        run.met.update(met)
        run.strays += bounds.BEYOND in met
    if run.met >= bounds.NO_RECORD and (bounds.SHARED in run.met or run.config.others_hold):
        run.met.add(bounds.BEYOND)
    if run.is_gateway and (day := run.day_of(event.at)) != run.day:
        run.day, run.past_the_loss_since = day, None
        for position in run.positions.values():
            position.begin_a_day()
    if follow := _BEFORE.get(type(event)):
        follow(run, event)


def after_the_checks(run: Run, event: history.Event) -> None:
    if follow := _AFTER.get(type(event)):
        follow(run, event)


def _step_taken(run: Run, event: history.StepTaken) -> None:
    run.steps += 1


def _started(run: Run, started: history.Started) -> None:
    if not run.has_started:
        position = run.positions[started.limits.symbols[0]]
        position.booked = position.unpriced = Decimal(run.config.starting_position)
        position.holds(position.booked, position.booked + run.config.others_hold)
        position.theirs = position.total - position.held
        if position.closable != abs(position.held):  # what others hold hides it
            run.met.add(bounds.SHARED)
    run.is_up = run.has_started = True
    run.limits, run.is_elsewhere = started.limits, started.is_elsewhere
    for each in run.requests.values() if run.config.on_restart == "cancel" else ():
        each.may_be_canceled = True


def _begun(run: Run, action: history.Action) -> None:
    reasons = run.closed_because(action.places) if action.kind != "status" else {}
    caller = Caller(action, run.index, run.index, action.at, reasons)
    caller.log_bytes = action.log_bytes
    if action.request is not None:
        named = run.followed(action.request)
        is_being_submitted = any(
            e.kind == "submit" and e.request is named.record for e in run.callers
        )
        caller.names_a_request = named.stored is not None or (
            is_being_submitted and action.kind == "cancel"
        )
    if action.places is not None and action.terms is not None:
        placed = run.followed(action.places)
        caller.is_a_repeat = placed.stored is not None
        placed.offered.add(action.terms)
    for other in run.callers.values():
        other.overlapped = caller.overlapped = True
    run.callers[action] = caller
    caller.had_its_stops = stops.all_are_there(run)
    caller.protected = protection.covered(run, run.main_symbol, by_entries_too=False)
    caller.held = run.positions[run.main_symbol].closable
    run.has_been_told_to_flatten |= action.kind == "flatten"
    for each in run.with_legs(action.places):
        each.began_in_this_life |= each.asked_at > action.at
        each.asked_at = min(each.asked_at, action.at)
        if not (each.sends or each.stored):  # there was nothing to cancel yet
            each.must_end_since = None
    if action.kind in ("cancel", "replace") and action.request is not None:
        for each in run.with_legs(action.request.group or action.request):
            each.may_be_canceled = True
        run.followed(action.request).may_be_canceled = True
    if action.kind == "replace" and action.places and action.terms and action.terms.reduce_only:
        run.followed(action.places).is_moved = True
    if action.kind in HALTS:
        _may_be_halted(run)
    elif action.kind == "resume":
        _released(run)
    stops.begun(run, action)
    protection.begun(run, action)


def _returned(run: Run, returned: history.Returned) -> None:
    action = returned.action
    if (caller := run.callers.get(action)) is None:  # the harness itself had asked
        run.callers[action] = Caller(action, run.index, run.index, action.at, {})
        return
    hearing.absorb(run, caller)
    if action.kind == "cancel_all":
        stops.begun(run, action)
        protection.begun(run, action)
    if action.error is None:
        protection.taken_on(run, caller, has_returned=True)
    if action.kind in HALTS and run.released_at < caller.began:
        if run.switch_on_since is None and not any(e.kind == "resume" for e in run.callers):
            run.switch_on_since, run.switch_is_unwritten = run.index, action.error is not None
        run.must_flatten |= action.kind == "flatten" and not (action.error or caller.overlapped)
    elif action.kind == "resume":
        _released(run)
        run.switch_may_be_on &= caller.overlapped or action.error is not None
    elif action.kind == "reconcile" and not caller.overlapped:
        run.was_found_clean = action.error is None and action.result.clean
        # A flatten makes reconciliations of its own, and one of those may have been clean.
        run.is_reconciled = run.was_found_clean or (run.is_reconciled and run.switch_may_be_on)
    # With nothing gone wrong, a bot owes a cancel whether or not its method raised.
    if action.error is None or (
        not run.is_gateway and run.met.isdisjoint((bounds.FAULT, bounds.KILLED))
    ):
        for each in _to_be_ended(run, caller):
            each.must_end_since = each.must_end_since or run.index


def _to_be_ended(run: Run, caller: Caller) -> list[Followed]:
    action = caller.action
    if action.kind == "cancel" and action.request is not None:
        return [run.followed(action.request)]
    known = [
        each for each in run.requests.values() if (each.known_since or run.index) < caller.began
    ]
    if action.kind == "open" and run.config.on_restart == "cancel":
        return [each for each in known if not each.is_exit and each.sends]
    is_for_all = action.kind == "cancel_all" and not caller.overlapped
    return [each for each in known if is_for_all and each.sends]


def _judged(run: Run, returned: history.Returned) -> None:
    action = returned.action
    del run.callers[action]
    if action.places is not None and isinstance(action.result, gateway.Order):
        each = run.followed(action.places)
        each.had_an_outcome, run.stirred[each] = (
            action.kind == "submit" or each.had_an_outcome,
            None,
        )


def _interrupted(run: Run, event: history.Interrupted) -> None:
    if caller := run.callers.get(event.action):
        caller.was_turned_away = True
        caller.disk_failed |= event.interrupt.effect == "fail"
        caller.cannot_see_the_switch |= (event.interrupt.effect, event.interrupt.at) == (
            "fail",
            "stat",
        )
        caller.overlapped |= event.interrupt.effect == "pause"


def _killed(run: Run, killed: history.Killed) -> None:
    for caller in run.callers.values():
        hearing.cut_short(run, caller)
    run.callers.clear()
    keeps = DURABLE in run.abilities
    run.waits = [wait for wait in run.waits if keeps and wait.is_durable]
    run.recent_calls.clear()
    run.is_up = run.has_listed = run.is_reconciled = run.was_found_clean = False
    if run.switch_is_unwritten:
        run.switch_on_since, run.switch_is_unwritten = None, False
    for each in run.requests.values():
        each.outlived_a_kill, each.began_in_this_life = bool(each.sends), False
        each.announced, each.missed_at, each.claim = None, [], each.claim if keeps else None
        run.stirred[each] = None


def _switched(run: Run, switched: history.Switched) -> None:
    if not switched.is_on:
        _released(run)
        run.switch_may_be_on &= bool(run.callers)
        return
    _may_be_halted(run)
    run.switch_is_unwritten = False
    if run.switch_on_since is None and not any(each.kind == "resume" for each in run.callers):
        run.switch_on_since = run.index


def _may_be_halted(run: Run) -> None:
    run.switch_may_be_on = True
    for each in run.requests.values():
        each.may_be_canceled = True


def _released(run: Run) -> None:
    run.switch_on_since, run.must_flatten, run.released_at = None, False, run.index


def _leaves(run: Run, call: history.Call) -> None:
    caller, kind = run.callers[call.action], KINDS[call.fault.name]
    hearing.absorb(run, caller)
    caller.was_turned_away |= call.fault.name != "ok"
    run.lagged_at = run.index if kind.lags else run.lagged_at
    protection.taken_on(run, caller)
    is_taken_on = not (caller.disk_failed or caller.overlapped)
    run.must_flatten |= call.action.kind == "flatten" and is_taken_on
    if call.request is not None and call.asked is not None:
        first = run.followed(call.request)
        first.asked = call.asked
        for leg in run.with_legs(call.request)[1:]:
            leg.asked = leg.record.offered[0]
        first.may_be_canceled |= run.switch_may_be_on


def _changed(run: Run, change: history.Changed) -> None:
    if change.cause in run.in_transit:
        run.in_transit.remove(change.cause)
    run.orders += change.how == "created"
    if change.request is None:
        return
    each, report = run.followed(change.request), change.report
    if change.how == "created" and change.cause is None:  # an orphan, or someone's successor
        each.earlier_orders.update(each.truth)
    each.truth[report.order_id], run.by_order_id[report.order_id] = report, each
    each.versions.add((report.order_id, report.terms))
    if each.asked is None:  # all of a gateway's own orders are exits
        is_exit = each.record.source == "own" or any(e.reduce_only for e in each.offered)
        each.asked = replace(report.terms, reduce_only=run.is_gateway and is_exit)
    run.stirred[each] = None
    stops.changed(run, each, change)
    if not (report.working or report.trade_number):
        protection.follow(run, report.terms.symbol)


def _traded(run: Run, traded: history.Traded) -> None:
    position = run.positions[traded.symbol]
    if traded.change and traded.request:
        each, report = run.followed(traded.request), traded.change.report
        before_fees = -traded.quantity * report.fill_price
        position.traded(traded.quantity, before_fees if run.venue.hides_fees else traded.cash)
        size = each.filled - sum(size for size, _ in each.trades)
        if stops.has_a_filled_twin(run, report):
            run.met.add(bounds.SHARED)  # the venue has traded where it was not meant to
            position.touched(traded.held, run.index)
        each.trades.append((size, report.fill_price))
        # A subject may value all that it holds at the price of its latest fill.
        run.may_have_lost_too_much |= (
            bool(run.config.max_daily_loss) and report.fill_price != position.price
        )
        fee = size - abs(traded.quantity)
        position.coin_fees += fee
        each.coin_fees += fee
    elif traded.quantity:
        position.touched(traded.held, run.index)
        position.earned(min(traded.cash + traded.quantity * position.price, ZERO), ZERO)  # its fee
    else:
        ours = traded.cash, ZERO if position.is_shared else traded.cash
        position.earned(min(ours), max(ours))
        position.touched_at = run.index
    before = position.closable
    stops.traded(run, traded)
    run.must_flatten &= traded.request is not None or position.closable <= before
    protection.follow(run, traded.symbol)
    _note_the_loss(run, traded.at)


def _quoted(run: Run, quoted: history.Quoted) -> None:
    position = run.positions[quoted.symbol]
    run.rules_have_changed |= bool(position.price) and position.instrument != quoted.instrument
    position.instrument = quoted.instrument
    position.quoted(quoted.price)
    protection.follow(run, quoted.symbol)
    _note_the_loss(run, quoted.at)


def _note_the_loss(run: Run, now: float) -> None:
    limit = run.config.max_daily_loss
    if limit is None or sum(each.most_today for each in run.positions.values()) >= -Decimal(limit):
        run.past_the_loss_since = None
    elif run.past_the_loss_since is None:
        run.past_the_loss_since = now
    least = sum(each.least_today for each in run.positions.values())
    run.may_have_lost_too_much |= limit is not None and least <= -Decimal(limit)


def _believed(run: Run, believed: history.Believed) -> None:
    each = run.followed(believed.request)
    each.belief, each.stored = believed.belief, believed.stored
    if each.stored is not None and each.stored.request_id == each.record.id:
        each.asked = each.asked or terms_of(each.stored, next(iter(each.offered), None))
    run.stirred[each] = None


def _observed(run: Run, observed: history.Observed) -> None:
    for each in run.stirred:
        each.claim = each.belief or each.claim
        if each.belief and each.belief.terminal and each.told.may_work:
            run.suspect(each)
        if each.belief and each.belief.state == "failed" and each.told.unclear_at is not None:
            each.was_called_absent |= bool(each.sends) and not each.told.exists
    run.stirred.clear()


def _announced(run: Run, announced: history.Announced) -> None:
    run.followed(announced.request).announced = announced.order.state, announced.order.filled


def _alerted(run: Run, alerted: history.Alerted) -> None:
    run.has_alerted, position = True, run.positions[run.main_symbol]
    if alerted.alert.kind == "liquidated":
        position.booked = position.held
    elif alerted.alert.kind == "position_differs" and run.lagged_at < position.touched_at:
        position.is_said_to_differ = all(e.known_filled == e.filled for e in run.requests.values())


def _told(run: Run, told: history.Told) -> None:
    if told.what == "lift_cooldown":
        run.waits = []
    elif told.what == "position":
        run.positions[told.symbol].booked = run.positions[told.symbol].held
        run.positions[told.symbol].is_said_to_differ = False
    elif told.request is not None:
        each = run.followed(told.request)
        each.is_settled, each.contradiction, each.has_doubt = True, None, False
        each.called_ended_at = run.index if told.what == "settle" else None


def _out_of_reach(run: Run, event: history.WentOutOfReach) -> None:
    for each in run.requests.values():
        if each.record.source == "orphan":  # orders there last one day
            each.contradiction, each.is_settled = None, True
        if each.is_forgotten and each.working and not run.venue.dialect.history_has_client_ids:
            run.met.add(bounds.BEYOND)  # it has outlived its day, and nothing shows it


def _folder_lost(run: Run, lost: history.FolderLost) -> None:
    """Nothing that it was told binds it any more."""
    run.waits, run.switch_may_be_on = [], False
    _released(run)
    for record, old in run.requests.items():
        fresh = Followed(
            record,
            old.truth,
            old.versions,
            old.trades,
            old.coin_fees,
            old.is_moved,
            is_forgotten=True,
        )
        fresh.asked = old.asked if old.truth else None
        fresh.told = old.told  # which a backup may hold, all of it
        fresh.earlier_orders, fresh.may_be_canceled = old.earlier_orders, old.may_be_canceled
        for name in Followed.__slots__:
            setattr(old, name, getattr(fresh, name))
    stops.folder_lost(run)


def _rested(run: Run, rested: history.Rested) -> None:
    for position in run.positions.values():
        position.rested()
        if run.is_due(rested):
            position.theirs = position.total - position.held
    run.rested_at, run.is_healed = run.index, rested.topic == "healed"


_Follow = dict[type[history.Event], Callable[[Run, Any], None]]
_BEFORE: _Follow = {
    history.StepTaken: _step_taken,
    history.Started: _started,
    history.Action: _begun,
    history.Returned: _returned,
    history.Interrupted: _interrupted,
    history.Killed: _killed,
    history.Switched: _switched,
    history.Call: _leaves,
    history.Answered: hearing.answered,
    history.Pushed: hearing.pushed,
    history.Heard: hearing.heard,
    history.Slept: hearing.slept,
    history.Changed: _changed,
    history.Withdrew: stops.withdrew,
    history.Quoted: _quoted,
    history.Believed: _believed,
    history.Announced: _announced,
    history.Alerted: _alerted,
    history.Told: _told,
    history.WentOutOfReach: _out_of_reach,
    history.FolderLost: _folder_lost,
}
_AFTER: _Follow = {
    history.Returned: _judged,
    history.Call: hearing.sent,
    history.Traded: _traded,
    history.Observed: _observed,
    history.Rested: _rested,
    history.Healed: _rested,
}
