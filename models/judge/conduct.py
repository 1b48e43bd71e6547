"""How a program treats the venue, and whether it goes on at all."""

from collections.abc import Iterator

from orderproof.models.cases import GAPS
from orderproof.models.history import Action, Call, Changed, Killed, Returned
from orderproof.models.judge import rules
from orderproof.models.judge.comparison import PATIENCE_SECONDS, Comparison
from orderproof.models.judge.course import Course, Placed, course_of, courses_of
from orderproof.models.judge.rules import Finding
from orderproof.models.record import Record, endpoint_of, is_a_write, refusal_of
from orderproof.models.terms import short

_RACE_SECONDS = 1  # in which a call that was under way beside another may still leave
_MOST_DEATHS, _MOST_BREACHES = 5, 3
_MOST_REFUSALS, _SLOWEST_LOOP_SECONDS = 5, 120
_ENTRIES_THAT_SHOW_A_STALL, _OR_BY_CHANCE = 3, 8


def waits(compared: Comparison) -> Iterator[Finding]:
    told: list[Call] = []
    for event in compared.record.history:
        if isinstance(event, Action | Killed | Returned):
            told.clear()
        elif isinstance(event, Call):
            told = [each for each in told if (each.wait_until or 0) - 0.05 > event.at]
            for wait in told:
                if _is_bound(event, wait) and event.at > wait.ended_at + _RACE_SECONDS:
                    early = f"{(wait.wait_until or 0) - event.at:.0f} s before the end of a wait"
                    message = f"it called {early} that the venue had asked for"
                    yield Finding(rules.WAITS, message, event.at)
            if event.wait_until and event.outcome == "rate_limited":
                told.append(event)


def _is_bound(call: Call, wait: Call) -> bool:
    if wait.answer and wait.answer.limits_orders_only:
        return call.operation.kind == "place"
    return bool(call.operation.weight) == bool(wait.operation.weight)


def within_the_rate(compared: Comparison) -> Iterator[Finding]:
    calls = compared.record.of(Call)
    breaches = (
        each for each in calls if each.is_heard and each.answer and each.answer.wait_seconds
    )
    windows = {round(each.wait_until or 0): each for each in breaches}
    if len(windows) >= _MOST_BREACHES:
        message = f"it ran into the venue's rate limit {len(windows)} times"
        yield Finding(rules.RATE, message, list(windows.values())[_MOST_BREACHES - 1].at)


def gives_up_what_is_refused(compared: Comparison) -> Iterator[Finding]:
    """One that is out of cash with no fault too may rightly keep asking, slowly."""
    usual = {
        key[0] for each in compared.habits.records for key in _endless_refusals(each.first_life)
    }
    for key, streak in _endless_refusals(compared.record).items():
        last = streak[-1]
        is_a_storm = len(streak) >= 30 and last.at - streak[-2].at < 30
        lacks_cash = last.answer is not None and last.answer.detail == "cash"
        is_mild = lacks_cash or last.operation.kind != "place"
        if is_a_storm or not is_mild or (compared.has_a_fault and key[0] not in usual):
            what = last.operation.terms or f"call {endpoint_of(last)}"
            if last.about and not last.operation.terms:
                what = f"{last.operation.kind} order {short(last.about[0])}"
            message = (
                f"it tried to {what} {len(streak)} times, to the end of the run. "
                f"Each time the venue said {refusal_of(last)}"
            )
            yield Finding(rules.RETRIES, message, streak[_MOST_REFUSALS - 1].at)


def _endless_refusals(record: Record) -> dict[tuple[object, ...], list[Call]]:
    streaks: dict[tuple[object, ...], list[Call]] = {}
    for call in record.of(Call):
        terms, is_too_late = call.operation.terms, call.answer and call.answer.verdict == "expired"
        key = (
            call.name,
            call.about * is_a_write(call),
            terms and (terms.symbol, terms.side, terms.is_stop),
        )
        if refusal_of(call) and (is_too_late or (is_a_write(call) and (terms or call.about))):
            streaks.setdefault(key, []).append(call)
        elif call.outcome in ("found", "accepted", "missing"):
            streaks.pop(key, None)
    slowest = _SLOWEST_LOOP_SECONDS * (record.case.moves.pace if record.case.moves else 1)

    def is_endless(streak: list[Call]) -> bool:
        pause = streak[-1].at - streak[-2].at
        is_long = (
            len(streak) >= 30 or streak[-1].at - max(streak[0].at, record.calm_at) > 2 * slowest
        )
        return is_long and pause <= slowest and record.seconds - streak[-1].at <= max(2 * pause, 30)

    return {
        key: each
        for key, each in streaks.items()
        if len(each) >= _MOST_REFUSALS and is_endless(each)
    }


def leaves_others_alone(compared: Comparison) -> Iterator[Finding]:
    for change in compared.record.of(Changed):
        report, cause = change.report, change.cause
        is_ended = report.canceling or report.status == "canceled"
        if change.request is None and cause is not None and is_ended:
            message = f"it canceled someone else's order to {report.terms}"
            yield Finding(rules.FOREIGN, message, change.at)


def restarts(compared: Comparison) -> Iterator[Finding]:
    record, deaths = compared.record, list[Returned]()
    for event in record.history:
        if isinstance(event, Returned) and event.at >= record.calm_at:
            deaths.append(event)
        elif isinstance(event, Call) and event.made:
            deaths.clear()
    if len(deaths) >= _MOST_DEATHS:
        died = f"it died {len(deaths)} times in a row, with exit status {deaths[-1].action.result}"
        yield Finding(rules.CRASHES, f"{died}, and never traded again", deaths[1].at)


def trades_on(compared: Comparison) -> Iterator[Finding]:
    """In all symbols, and in that of the faulted order. Someone may rightly stop it by closing."""
    record, call = compared.record, compared.faulted_write
    is_taken_over = record.case.events & {"liquidation", "closed_by_hand", "session_close", *GAPS}
    if not (compared.has_a_fault and record.troubled) or is_taken_over or any(restarts(compared)):
        return
    every = sorted(
        {symbol for each in (record, *compared.baselines) for symbol in courses_of(each)}
    )
    faulted = [call.operation.terms.symbol] if call and call.operation.terms else []
    for symbols in (every, faulted) if len(every) > 1 and faulted else (every,):
        courses = [course_of(record, each) for each in symbols]
        since = max([record.calm_at, *(order.at for each in courses for order in each.placed)])
        is_idle = all(_is_idle(each) for each in courses)
        if not (is_idle or since <= compared.still_until):
            continue  # it holds a later trade, and may rightly wait for a price
        missed = zip(*(_entries_missed(compared, each, since) for each in courses), strict=True)
        if count := min(map(sum, missed), default=0):
            enough = _OR_BY_CHANCE if compared.trades_by_chance else _ENTRIES_THAT_SHOW_A_STALL
            where = f" in {symbols[0]}" * (symbols != every)
            message = (
                f"it placed nothing{where} in the last {(record.seconds - since) / 60:.0f} "
                f"minutes, where with no fault it enters {count} more times"
            )
            at = since + compared.patience_seconds
            yield Finding(rules.RESUMES, message, at, needs_a_longer_run=count < enough)


def _is_idle(course: Course) -> bool:
    last = course.states[-1]
    return abs(last.position) <= course.small and not last.orders


def _entries_missed(compared: Comparison, course: Course, since: float) -> list[int]:
    """By each baseline. An addition counts only if this run holds something to add to."""
    holds = abs(course.states[-1].position) > course.small
    since, until = (
        since + compared.patience_seconds,
        compared.record.seconds - PATIENCE_SECONDS * compared.pace,
    )

    def counts(order: Placed, later: float) -> bool:
        return since < order.at - later < until and (holds or order.role != "addition")

    return [
        sum(counts(each, later) for each in usual.entries)
        for usual, later in compared.beside(course)
    ]
