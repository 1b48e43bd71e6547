"""A run, beside all that it is to be compared with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from orderproof.models.cases import GAPS, STILL_SECONDS
from orderproof.models.faults import KINDS
from orderproof.models.history import Call
from orderproof.models.judge.course import Course, course_of, courses_of
from orderproof.models.judge.habits import Habits
from orderproof.models.record import Record, is_a_write

PATIENCE_SECONDS = 120  # that a correct program may take, once the faults are over
_LONGEST_FALLBACK_SECONDS = 600
_SAME_MOMENT_SECONDS = 10
_DECIDE_ITS_FILLS = {"dust", "liquidation", "closed_by_hand", "expiry", "target_touched"}


@dataclass(eq=False)
class Comparison:
    record: Record
    # The run with no fault on the same prices. After it come its variations, if they have been run.
    baselines: Sequence[Record] = ()
    other_runs: Sequence[Record] = ()  # with no fault, in other markets
    # Makes the run that looks the same to the program, and in which the venue did otherwise.
    twin: Callable[[], Record | None] = lambda: None
    max_position: Mapping[str, Decimal] = field(default_factory=dict)
    stop_within_seconds: float | None = None

    @cached_property
    def habits(self) -> Habits:
        same_market = [_orders_of(each) for each in self.baselines[:2]]
        is_random = len(same_market) == 2 and not _are_alike(*same_market, in_size=True)
        return Habits([*self.baselines, *self.other_runs], is_random)

    @cached_property
    def trades_by_chance(self) -> bool:
        """Whether its own random numbers decide when it trades, and not only how much."""
        same_market = [_orders_of(each) for each in self.baselines[:2]]
        return len(same_market) == 2 and not _are_alike(*same_market, in_size=False)

    @property
    def courses(self) -> list[Course]:
        return list(courses_of(self.record).values())

    @property
    def has_a_fault(self) -> bool:
        """Without one, the run teaches habits and is not held to them."""
        case = self.record.case
        return bool(self.baselines and (self.record.troubled or case.part_fills or case.quirks))

    @property
    def is_a_restart(self) -> bool:
        """Whether all that befell it is that it was stopped between two calls."""
        case = self.record.case
        kills = all(each.kill in ("later", "politely") for each in case.troubles)
        return self.has_a_fault and bool(self.record.troubled) and kills

    @property
    def pace(self) -> int:
        return self.record.case.moves.pace if self.record.case.moves else 1

    @cached_property
    def patience_seconds(self) -> float:
        """One whose stream has failed may be waiting for its next slow poll."""
        is_deaf = any(each.stream for each in self.record.case.troubles)
        fallback = min(self.habits.longest_pause_seconds, _LONGEST_FALLBACK_SECONDS)
        return PATIENCE_SECONDS * self.pace + fallback * is_deaf

    def is_overdue(self, begins: float, ends: float, seconds: float = 0) -> float | None:
        """When it had outlasted the faults, our patience and `seconds`, if it did."""
        due_at = max(begins, self.record.calm_at) + self.patience_seconds + seconds
        return due_at if ends > due_at else None

    @property
    def still_until(self) -> float:
        return (self.record.steered_at or self.record.troubled_at) + STILL_SECONDS * self.pace

    @cached_property
    def has_the_same_prices(self) -> bool:
        """Whether the faults were over while the market stood still, and left it alone."""
        record = self.record
        is_moved = record.case.events & {"session_close", *GAPS} or record.case.part_fills
        is_early = record.steered_at is None or record.troubled_at >= record.steered_at - 1
        return not is_moved and is_early and record.calm_at <= self.still_until - 60

    @cached_property
    def has_the_same_fills(self) -> bool:
        """Whether nothing but the program decided what it holds."""
        case = self.record.case
        is_forced = any(KINDS[each.fault.name].fills for each in case.troubles)
        is_taken = case.events & _DECIDE_ITS_FILLS
        return self.has_the_same_prices and not (is_forced or is_taken)

    @cached_property
    def faulted_write(self) -> Call | None:
        calls = (each.call for each in self.record.troubled)
        return next((each for each in calls if each and is_a_write(each)), None)

    def beside(self, course: Course) -> list[tuple[Course, float]]:
        """That symbol in each baseline, and how much later all comes there."""
        ours = self.record.steered_at
        return [
            (course_of(each, course.symbol), (each.steered_at or 0) - (ours or 0))
            for each in self.baselines
            if (each.steered_at is None) == (ours is None)
        ]


def _orders_of(record: Record) -> list[tuple[float, int, float]]:
    courses = (course for _, course in sorted(courses_of(record).items()))
    return [(order.at, order.sign, order.size) for each in courses for order in each.placed]


def _are_alike(
    one: list[tuple[float, int, float]], other: list[tuple[float, int, float]], *, in_size: bool
) -> bool:
    return len(one) == len(other) and all(
        abs(at - then) < _SAME_MOMENT_SECONDS
        and side == other_side
        and (not in_size or abs(size / other_size - 1) < 0.05)
        for (at, side, size), (then, other_side, other_size) in zip(one, other, strict=True)
    )
