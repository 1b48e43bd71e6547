"""Every fault that can fire, so that a search can say which never did."""

from typing import get_args, get_type_hints

from orderproof.models import focus, steps
from orderproof.models.faults import KINDS
from orderproof.models.subjects import scope
from orderproof.models.subjects.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.venues import VENUES
from orderproof.models.world.situations import SITUATIONS


def _choices(step_type: type[steps.Step], field: str) -> tuple[str, ...]:
    return get_args(get_type_hints(step_type)[field])


FAULT_NAMES = (
    *(name for name in KINDS if name != "ok"),
    *(f"{effect}_at_{at}" for effect, places in focus.BOUNDARIES.items() for at in places),
    *(f"ended_as_{status}" for status in _choices(steps.End, "status")),
    *(f"contradiction_{how}" for how in _choices(steps.Contradict, "how")),
    *(f"restart_after_{how}" for how in _choices(steps.Restart, "how")),
    *_choices(steps.Misopen, "how"),
    *(f"stream_{how}" for how in _choices(steps.Disturb, "how")),
    *("ban_for_calling_early", "venue_clock_off", "day_rolled_over"),
    *("partial_fill", "full_fill", "overfill", "trades_hidden", "total_past_28_digits"),
    *("push_duplicated", "push_reordered", "push_dropped", "push_stale"),
    *("push_short_of_a_fill", "push_garbled"),
    *("repeated_request", "conflicting_request", "malformed_request", "limit_lowered"),
    *("switch_tripped", "switch_released", "foreign_order", "orphan", "lost_journal"),
    *("person_settle", "person_accept", "person_lift_cooldown", "person_position"),
    *("price_move", "price_gap", "liquidation"),
    *(f"amended_{how}" for how in _choices(steps.Amend, "how")),
    *(f"trade_{how}" for how in _choices(steps.Correct, "how")),
    *_choices(steps.Transfer, "kind"),
    *("trade_by_hand", "rules_changed", "backup", "restored_backup", "other_account"),
)


NEVER = ("fault never fired", "situation never reached", "invariant never reached")


def note_what_is_possible(subject: Subject, tally: Tally) -> None:
    tally.possible.update(subject.situations.names)
    tally.judged.update(dict.fromkeys(subject.checked, 0))
    if subject.is_bot:
        tally.possible |= {*subject.focuses[0].faults, "kill_at_send", "kill_at_reply"}
        tally.caveats.update(scope.caveats(subject.adapter))
        return
    venue = VENUES[subject.venue]
    can_happen = {
        "total_past_28_digits": not any(each.lot for each in venue.dialect.instruments.values()),
        **dict.fromkeys(("liquidation", "funding"), venue.knows_exits),
        "day_rolled_over": venue.dialect.day_starts_seconds_early is not None,
    }
    tally.possible |= {
        name for name in FAULT_NAMES if can_happen.get(name, not name.startswith("stream_"))
    }


def never_fired(tally: Tally) -> list[str]:
    return [name for name in FAULT_NAMES if name in tally.possible and not tally.faults[name]]


def never_reached(tally: Tally) -> list[str]:
    return [name for name in SITUATIONS if name in tally.possible and not tally.situations[name]]


def never_asserted(tally: Tally) -> list[str]:
    return sorted(name for name, count in tally.judged.items() if not count)


def not_checked(tally: Tally) -> list[str]:
    return [
        *sorted(tally.caveats),
        *(f"{NEVER[0]}: {name}" for name in never_fired(tally)),
        *(f"{NEVER[1]}: {name}" for name in never_reached(tally)),
        *(f"{NEVER[2]}: {name}" for name in never_asserted(tally)),
    ]
