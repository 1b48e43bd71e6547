"""Every check of a program's run, and what a finding cost."""

from collections.abc import Collection
from dataclasses import replace

from orderproof.models.cases import GAPS
from orderproof.models.judge import conduct, downtime, excess, exits, neglect, twins
from orderproof.models.judge.comparison import Comparison
from orderproof.models.judge.course import profit_at
from orderproof.models.judge.rules import Finding, Rule
from orderproof.models.record import Record

# These hold whatever a program's design is.
_OF_ANY_PROGRAM = (
    excess.within_the_limit,
    exits.is_never_liquidated,
    conduct.waits,
    conduct.within_the_rate,
    conduct.leaves_others_alone,
    conduct.restarts,
)
# These ask it to carry on where it left off, so one that keeps no state owes them for one life.
_OF_ITS_OUTCOME = (
    excess.places_each_order_once,
    exits.exits_end_with_their_position,
    excess.within_its_range,
    excess.in_no_more_symbols,
    excess.keeps_its_side,
    excess.keeps_its_leverage,
    excess.ignores_a_price_of_zero,
    exits.follows_its_signals,
    exits.makes_up_for_a_missed_exit,
    exits.comes_back,
    exits.is_covered,
    downtime.keeps_its_stop_while_down,
    downtime.keeps_its_way_out,
    exits.serves_no_closed_position,
    twins.come_together,
    conduct.gives_up_what_is_refused,
    conduct.trades_on,
    neglect.follows_its_orders,
    neglect.believes_the_truth,
)
_COST_SAMPLES = 200


def findings_in(
    compared: Comparison, *, keeps_no_state: bool = False, waived: Collection[str] = ()
) -> dict[str, Finding]:
    """The first of each invariant."""
    record = compared.record
    remembered = replace(compared, record=record.first_life) if keeps_no_state else compared
    found = [each for check in _OF_ITS_OUTCOME for each in check(remembered)]
    found += (each for check in _OF_ANY_PROGRAM for each in check(compared))
    found += (
        Finding(Rule(name, "", "", rests_on_habits=False), *breach)
        for name, breach in record.breaches.items()
    )
    first: dict[str, Finding] = {}
    for each in sorted(found, key=lambda each: each.needs_a_longer_run):
        if each.rule.name not in waived:
            first.setdefault(each.rule.name, each)
    return first


def cost_of(record: Record, usual: Record) -> float:
    """The most by which its profit fell short of the run with no fault, or of nothing."""
    since, seconds = record.troubled_at, min(record.seconds, usual.seconds) - record.troubled_at
    moments = (since + seconds * step / _COST_SAMPLES for step in range(_COST_SAMPLES + 1))
    is_the_same = record.case == usual.case or record.case.events & GAPS
    return max(
        0, *(profit_at(usual, at) * (not is_the_same) - profit_at(record, at) for at in moments)
    )
