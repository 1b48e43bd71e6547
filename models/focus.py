"""The parts of the whole space that engines draw from: which steps, faults and settings.

A value that is listed twice is drawn twice as often, and the first is the plainest.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from orderproof.fault_injection import Boundary, Interrupt
from orderproof.fault_injection.simulated.interrupts import INSIDE_SQLITE, ON_DISK, Effect
from orderproof.models import steps
from orderproof.models.faults import ANY_CALL, KINDS, CallKind, Fault
from orderproof.models.steps import DAY_SECONDS, Draws, Step

CONFIG: dict[str, tuple[object, ...]] = {
    "max_quantity": ("10", "10", "10", "3"),
    "max_notional": ("1000", "1000", "100000"),
    "max_position": ("100", "100", "4", "5", "6"),
    "max_orders_per_minute": (*[None] * 6, 1, 3),
    "starting_position": (0, 0, 0, 0, 3, -3),
    "callbacks_fail": (*[False] * 9, True),
    "max_sends": (4, 4, 1, 2, 3),
    "deadline_seconds": (30, 30, 30, 30, 1, 3, 12, 120),
    "call_timeout_seconds": (10, 10, 2),
    "on_late_arrival": ("cancel", "cancel", "keep"),
    "on_orphan": ("alert", "alert", "adopt"),
    "on_restart": ("keep", "keep", "keep", "cancel"),
    "fees": (False, False, True),
    "market": (*[False] * 7, True),
    "others_hold": (*[0] * 15, 5),
    "max_daily_loss": (*[None] * 15, "15"),
    "price_collar": (*[None] * 15, "0.05"),
    "cash": (*[None] * 15, "450"),
    "page_size": (100, 1, 2),
    "venue_clock_seconds": (0, 0, 600, -600),
    "heals_by": ("poll", "reconcile", "runner"),
}

RECENCY = (0, 0, 0, 0, 1, 1, 2, 3)  # which earlier name a step is about; 0 is the latest

_NTH: dict[Boundary, tuple[int, ...]] = {
    "lock": (2, 2, 2, 2, 1, 3, 3, 4, 4, 5, 6, 7, 9),
    "write": (1, 1, 2, 3, 5, 7, 8, 9, 11, 14),
    "sync": (1, 1, 2, 2, 2, 3, 4),
    "append": (1, 1, 2, 2, 2, 3, 4, 6),
    "stat": (1, 1, 2, 2, 2, 3, 4),
    "folder": (1, 1, 2),
    "sleep": (1, 1, 2),
    "send": (1, 1, 1, 2, 2, 3, 4),
    "reply": (1, 1, 1, 1, 2, 2, 3, 4),
}
BOUNDARIES: dict[Effect, tuple[Boundary, ...]] = {
    "kill": tuple(_NTH),
    "power_cut": tuple(_NTH),
    "pause": tuple(at for at in _NTH if at not in INSIDE_SQLITE),
    "fail": ON_DISK,
}
# A real child can be killed wherever it waits for its parent, and that is all.
REAL_BOUNDARIES: tuple[Boundary, ...] = ("reply", "send", "sleep", "append", "stat", "folder")


def variants_of(fault_name: str) -> tuple[Fault, ...]:
    seconds = KINDS[fault_name].seconds
    return tuple(Fault(fault_name, each) for each in (*seconds[:1], *seconds) or (0,))


def interrupts_at(effect: Effect, at: Boundary) -> tuple[Interrupt, ...]:
    lasting = (0, 0, 1, 60) if effect == "fail" else (0,)
    return tuple(Interrupt(effect, at, nth, seconds) for nth in _NTH[at] for seconds in lasting)


@dataclass(frozen=True)
class Focus:
    """A part of the whole space, in which its own bugs are met far more often."""

    name: str
    weights: dict[type[Step], int]
    faults: tuple[str, ...]
    effects: tuple[Effect, ...]
    interrupt_rates: tuple[float, ...] = (0.08, 0.2, 0.5)
    lengths: tuple[int, ...] = (3, 5, 8, 12, 16, 32)
    config: Draws = field(default_factory=lambda: CONFIG)
    fields: Mapping[type[Step], Draws] = field(default_factory=dict)  # in place of their own
    boundaries: tuple[Boundary, ...] | None = None  # None: all that each effect can meet
    fault_kinds_on: tuple[int, ...] = (0, 1, 1, 2, 2, 3, 5, 12)
    longest_wait_seconds: float = math.inf
    real: bool = False
    any_step_calls: tuple[CallKind, ...] = ()  # beside those that each step lists

    def draws(self, step_type: type[Step]) -> Draws:
        return self.fields.get(step_type, step_type.draws)

    def calls(self, step_type: type[steps.Scripted]) -> tuple[CallKind, ...]:
        more = (each for each in self.any_step_calls if each not in step_type.calls)
        return (*step_type.calls, *more)

    @cached_property
    def faults_by_call(self) -> dict[CallKind, tuple[str, ...]]:
        return {
            call: tuple(name for name in self.faults if call in KINDS[name].meets)
            for call in ANY_CALL
        }

    @cached_property
    def interrupts(self) -> tuple[tuple[Interrupt, ...], ...]:
        """One group for each effect and boundary."""
        return tuple(
            interrupts_at(effect, at)
            for effect in self.effects
            for at in self.boundaries or BOUNDARIES[effect]
            if at in BOUNDARIES[effect]
        )

    @cached_property
    def variants(self) -> dict[str, tuple[Fault, ...]]:
        return {
            name: tuple(
                each
                for each in variants_of(name)
                if each.seconds <= self.longest_wait_seconds
                or KINDS[name].slows_cancel
                or KINDS[name].late
            )
            for name in self.faults
        }


def weigh(**weights: int) -> dict[type[Step], int]:
    return {steps.BY_VERB[verb]: weight for verb, weight in weights.items()}


ALL_FAULTS = tuple(name for name in KINDS if name != "ok")
_UNCLEAR = ("lost_reply", "acted_unknown", "dropped", "queued", "error_500", "stale", "lagging")
_EVERY_STEP = {step: step.weight for step in steps.STEP_TYPES if step.weight}

EVERYTHING = Focus("everything", _EVERY_STEP, ALL_FAULTS, ("kill", "power_cut", "pause", "fail"))
SENDING = Focus(
    "sending",
    weigh(submit=5, poll=2, wait=2, repeat=1, cancel=1, kill=1, malformed=1),
    (*ALL_FAULTS, *_UNCLEAR * 4),
    ("kill",),
)
REPORTS = Focus(
    "reports",
    weigh(submit=2, fill=3, push=4, replace=1, poll=2, cancel=2, end=1, wait=1, unpause=1)
    | weigh(restart=1, foreign=1),
    (*_UNCLEAR, "fills", "part_fills", "fills_unheard", "delayed", "slow_cancel", "endpoint_down"),
    ("pause",),
)
RECOVERY = Focus(
    "recovery",
    weigh(submit=3, restart=3, reconcile=2, wait=2, fill=1, repeat=1, cancel=1, kill=1, halt=1)
    | weigh(replace=1, lose_journal=1, misopen=1, trip=1),
    (*_UNCLEAR, "delayed", "unreachable", "rate_limited", "fills"),
    ("kill", "power_cut", "fail", "fail"),
    interrupt_rates=(0.2, 0.4),
)
CONCURRENCY = Focus(
    "concurrency",
    weigh(submit=6, unpause=3, fill=2, repeat=1, cancel=1, trip=1, release=1, halt=1, resume=1)
    | weigh(replace=1, poll=1, restart=1, reconcile=1),
    ("lost_reply", "error_500", "lagging", "unreachable", "rate_limited", "fills", "part_fills"),
    ("pause",),
    interrupt_rates=(0.4, 0.7),
    lengths=(3, 5, 8, 16),
    config=CONFIG | {"max_position": ("3", "4", "5", "100")},
    boundaries=(
        "lock",
        "lock",
        "lock",
        "lock",
        "send",
        "send",
        "reply",
        "reply",
        "append",
        "stat",
        "sleep",
    ),
)
CONTRADICTIONS = Focus(
    "contradictions",
    weigh(submit=3, wait=4, reconcile=3, poll=2, contradict=2, orphan=1, foreign=1, restart=1)
    | weigh(push=1, end=1),
    tuple(name for name, kind in KINDS.items() if kind.late or kind.hides or kind.lasting),
    ("kill",),
)
DISK = Focus(
    "disk",
    weigh(submit=4, cancel=2, halt=2, poll=1, fill=1, trip=1, resume=1, restart=2, wait=1)
    | weigh(replace=1),
    ("lost_reply", "dropped", "unreachable", "stale", "rate_limited", "part_fills"),
    ("fail", "fail", "kill"),
    interrupt_rates=(0.4, 0.7),
    lengths=(4, 8, 12),
    boundaries=("sync", "sync", "write", "append"),
    fault_kinds_on=(0, 0, 1, 2),
)
OPERATIONS = Focus(
    "operations",
    weigh(submit=3, tend=5, wait=3, contradict=3, settle=3, fill=3, orphan=2, accept=1, push=1)
    | weigh(hide_trades=2, lift_cooldown=1, restart=1, reconcile=1, poll=1, trip=1, replace=1),
    (
        *("vanishes", "altered", "part_fills", "lost_reply", "endpoint_down", "outage"),
        *("error_500", "lagging", "rate_limited", "banned", "rate_limited_absurd", "misdated"),
    ),
    ("fail", "fail", "kill", "pause"),
    interrupt_rates=(0.1, 0.4),
    boundaries=("sync", "sync", "write", "stat", "folder", "lock", "reply"),
    lengths=(5, 8, 12, 20),
    fields={steps.Wait: {"seconds": (30, 30, 30, 1, 60, 130, 300, 601, DAY_SECONDS + 1)}},
)
ACCOUNT = Focus(
    "account",
    weigh(submit=5, fill=4, reconcile=4, wait=3, poll=2, repeat=2, cancel=1, push=1, replace=1)
    | weigh(trade_by_hand=2, transfer=1, amend=2, correct=2, back_up=2, restore=2, lose_journal=1)
    | weigh(swap_account=1, change_rules=1, restart=1, tend=1),
    (
        *("refused_but_placed", "refused_but_filled", "locked_out", "too_many_orders", "no_funds"),
        *("part_fills", "fills", "lost_reply", "stale"),
    ),
    ("kill",),
    interrupt_rates=(0.05, 0.2),
    lengths=(5, 8, 12, 20),
    config=CONFIG | {"max_position": ("6", "100"), "fees": (False, True)},
    fields={steps.Wait: {"seconds": (31, 31, 31, 1, 120, 7200)}},
    fault_kinds_on=(0, 0, 1, 2),
)
EXITS = Focus(
    "exits",
    weigh(submit=3, exit=5, bracket=3, fill=6, poll=3, replace=3, wait=2, cancel=1, end=2)
    | weigh(halt=1, cancel_all=1, flatten=2, resume=1, restart=1, reconcile=1, unpause=1, push=1)
    | weigh(listen=2, disturb=1, trade_by_hand=1, protect=3),
    (*_UNCLEAR, "fills", "part_fills", "fills_unheard", "slow_cancel", "refused", "rate_limited"),
    ("kill", "kill", "pause", "fail"),
    lengths=(5, 8, 12, 20),
    config=CONFIG
    | {
        "starting_position": (3, 3, 0, -3),
        "max_position": ("100", "6"),
        "max_daily_loss": (None, None, "15"),
        "price_collar": (None, None, None, "0.05"),
        "cash": (None, None, None, "450"),
    },
    fields={steps.Wait: {"seconds": (31, 31, 1, 16, 120, DAY_SECONDS + 1)}},
    fault_kinds_on=(0, 0, 1, 2, 3),
)
MARKET = Focus(
    "market",
    weigh(submit=3, exit=5, bracket=3, fill=3, move=4, replace=4, poll=2, wait=3, flatten=3, rest=2)
    | weigh(halt=1, resume=1, restart=2, kill=1, reconcile=1, cancel=1, end=1, unpause=1, tend=1)
    | weigh(trade_by_hand=2, liquidate=1, transfer=1, change_rules=1, lose_journal=1, push=1)
    | weigh(listen=1, back_up=1, restore=1, protect=5),
    (
        *("lost_reply", "dropped", "queued", "error_503", "endpoint_down", "stale", "refused"),
        *("fills", "part_fills", "fills_unheard", "slow_cancel", "rate_limited", "too_many_orders"),
    ),
    ("kill", "kill", "kill", "power_cut", "pause"),
    lengths=(3, 5, 8, 12),
    config=CONFIG
    | {
        "market": (True,),
        "starting_position": (3, 3, 0, 0, -3),
        "others_hold": (0, 0, 5),
        "max_notional": ("100000",),
        "max_position": ("100", "100", "6"),
        "max_orders_per_minute": (None,),
        "max_daily_loss": (None, None, "15"),
    },
    fields={
        steps.Submit: {
            "side": ("buy", "buy", "sell"),
            "quantity": ("2", "2", "1", "3"),
            "price": ("100", "100", "101", "99"),
            "kind": ("market", "market", "limit"),
            "symbol": (*["main"] * 5, "other"),
        },
        steps.Wait: {"seconds": (31, 31, 1, 10, 180, 3600, DAY_SECONDS + 1, 4 * DAY_SECONDS)},
        steps.Exit: {**steps.Exit.draws, "kind": (*steps.Exit.draws["kind"], "market")},
        steps.Transfer: {"kind": ("funding", "funding", "dividend")},
        steps.ChangeRules: {"how": ("tick", "main_lot")},
    },
    boundaries=("send", "send", "reply", "reply", "sleep", "sync", "lock"),
    fault_kinds_on=(0, 0, 1, 1, 2),
)
_SIMULATED_ONLY = (steps.Unpause, steps.Listen, steps.Disturb)
REAL = Focus(
    "real",
    {step: weight for step, weight in _EVERY_STEP.items() if step not in _SIMULATED_ONLY},
    ALL_FAULTS,
    ("kill",),
    fields={steps.Restart: {**steps.Restart.draws, "how": ("kill", "kill", "close")}},
    boundaries=REAL_BOUNDARIES,
    real=True,
)
FOCUSES = (
    *(EVERYTHING, SENDING, REPORTS, RECOVERY, CONCURRENCY),
    *(CONTRADICTIONS, DISK, OPERATIONS, EXITS, MARKET, ACCOUNT),
)
