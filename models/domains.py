"""The values that engines draw for steps, faults and settings.

A value that is listed twice is drawn twice as often, and the first is the plainest.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from orderproof.fault_injection import Boundary, Interrupt
from orderproof.fault_injection.interrupts import INSIDE_SQLITE, ON_DISK, Effect
from orderproof.models import steps
from orderproof.models.faults import ANY_CALL, KINDS, CallKind, Fault
from orderproof.models.steps import Step

Values = tuple[object, ...]

_TINY = "0." + "0" * 29 + "1"
_DAY = 24 * 3600

CONFIG: dict[str, Values] = {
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
    "page_size": (100, 1, 2),
    "venue_clock_seconds": (0, 0, 600, -600),
    "heals_by": ("poll", "reconcile", "runner"),
}

FIELDS: dict[type[Step], dict[str, Values]] = {
    steps.Submit: {
        "side": ("buy", "sell"),
        "quantity": (*["2"] * 8, "1", "1", "3", "3", "4", "10", "11", "2" + _TINY[1:]),
        "price": (*["100"] * 6, "50", "500", "99.993"),
        "kind": (*["limit"] * 10, "market", "stop"),
        "time_in_force": (*[None] * 17, "ioc", "gtc", "day"),
        "symbol": (*["main"] * 24, *["other"] * 4, "forbidden", "untradable"),
    },
    steps.Repeat: {
        "change": (*["nothing"] * 4, "spelling", "spelling", "symbol", "side", "quantity", "price")
    },
    steps.Malformed: {
        "field": get_args(steps.RequestField),
        "variant": tuple(range(22)),
    },
    steps.Replace: {"price": ("99", "99", "99", "99.993"), "number": (1, 1, 1, 2)},
    steps.Unpause: {"which": ("first", "last")},
    steps.Fill: {
        "quantity": ("1", "1", "1", "0.5", "20", "20", _TINY),
        "over": (*[False] * 15, True),
    },
    steps.End: {"status": ("canceled", "canceled", "expired", "rejected", "filled")},
    steps.Push: {
        "age": (0, 0, 0, 1, 1, 2),
        "form": (*["whole"] * 8, *["short"] * 6, "garbled", "garbled", "oversized"),
    },
    steps.Contradict: {
        "how": ("vanish", "vanish", "vanish", "symbol", "side", "quantity", "price", "order_id"),
        "seconds": (0, 20, 100),
    },
    steps.Wait: {
        "seconds": (30, 30, 30, 31, 1, 5, 15, 29, 60, 120, 120, 600, 3600, 7200, _DAY + 1)
    },
    steps.Restart: {
        "how": ("kill", "kill", "power_cut", "power_cut", "close"),
        "reconcile": (True, True, True, False),
        "max_position": (None, None, None, None, "1", "2"),
    },
    steps.Foreign: {
        "count": (1, 1, 3),
        "ids": ("plain", "other_prefix", "longer_prefix", "short", "long", "not_hex"),
    },
    steps.Settle: {
        "total": (
            "true",
            "true",
            "unsaid",
            "overtaken",
            "too_low",
            "too_high",
            "too_soon",
            "overstated",
        ),
        "by": ("call", "file"),
    },
    steps.Accept: {"by": ("call", "file")},
    steps.LiftCooldown: {"by": ("call", "file"), "outdated": (False, False, True)},
    steps.Misopen: {"how": get_args(steps.Misopening)},
}

# The calls that each step can make, and so the scripts that are worth drawing for it.
SCRIPTS: dict[type[Step], tuple[CallKind, ...]] = {
    steps.Submit: ("place", "status", "cancel"),
    steps.Repeat: (),
    steps.Replace: ("cancel", "status", "place"),
    steps.Cancel: ("cancel", "status"),
    steps.Poll: ("listing", "status", "cancel", "trades"),
    steps.Reconcile: ("listing", "status", "cancel", "trades"),
    steps.Tend: ("listing", "status", "cancel", "trades"),
    steps.Settle: (),
    steps.Accept: (),
    steps.LiftCooldown: (),
    steps.Restart: ("listing", "status", "cancel", "trades"),
    steps.Halt: ("cancel", "status"),
    steps.Resume: (),
    steps.Push: (),
}
CHANGE_THE_FOLDER = (steps.Halt, steps.Resume, steps.Settle, steps.LiftCooldown)
# Bugs live in chains of steps about one order, so each step makes some others likelier next.
FOLLOW_UPS: dict[type[Step], tuple[type[Step], ...]] = {
    steps.Submit: (steps.Fill, steps.Cancel, steps.Wait, steps.Poll),
    steps.Fill: (steps.End, steps.End, steps.Push, steps.Cancel, steps.Replace, steps.Poll),
    steps.End: (steps.Push,),
    steps.Push: (steps.Push, steps.Poll, steps.Submit),
    steps.Cancel: (steps.Push, steps.Restart),
    steps.Replace: (steps.Replace, steps.Poll),
    steps.LoseJournal: (steps.Repeat,),
    steps.Contradict: (steps.Poll, steps.Reconcile, steps.Push),
    steps.HideTrades: (steps.Fill,),
    steps.Orphan: (steps.Reconcile, steps.Fill),
    steps.Settle: (steps.Push, steps.Reconcile, steps.Submit),
    steps.Accept: (steps.Fill, steps.Submit),
    steps.Tend: (steps.Wait, steps.Tend, steps.Submit),
    steps.Poll: (steps.Wait, steps.Submit),
    steps.Reconcile: (steps.Wait, steps.Submit),
    steps.Wait: (steps.Poll, steps.Reconcile),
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


def name_for(number: int) -> str:
    letter = chr(ord("a") + number % 26)
    return letter if number < 26 else f"{letter}{number // 26}"


def look_alike(name: str) -> str:
    """IDs as bots make them: long, and apart only in their ends or in their letter case."""
    stem = "signal_20270101T093000_momentum_strategy_rebalance_"
    return f"{stem}a".upper() if name == "b" else stem + name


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
    config: Mapping[str, Values] = field(default_factory=lambda: CONFIG)
    fields: Mapping[type[Step], dict[str, Values]] = field(default_factory=lambda: FIELDS)
    boundaries: tuple[Boundary, ...] | None = None  # None: all that each effect can meet
    fault_kinds_on: tuple[int, ...] = (0, 1, 1, 2, 2, 3, 5, 12)
    lasting_lead_rate: float = 0.0
    sequel_rate: float = 0.0
    longest_wait_seconds: float = math.inf
    openers: tuple[str, ...] = ()  # every other run begins with the next of these faults
    real: bool = False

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
                each for each in variants_of(name) if each.seconds <= self.longest_wait_seconds
            )
            for name in self.faults
        }


def weigh(**weights: int) -> dict[type[Step], int]:
    return {steps.BY_VERB[verb]: weight for verb, weight in weights.items()}


_ALL_FAULTS = tuple(name for name in KINDS if name != "ok")
_LOCKS: tuple[Boundary, ...] = ("lock",) * 4
_LATE = ("backlog", "backlog", "late", "late_filled", "late_altered")
_UNCLEAR = ("lost_reply", "acted_unknown", "dropped", "queued", "error_500", "stale", "lagging")
_EVERY_STEP = dict.fromkeys(steps.STEP_TYPES, 1) | weigh(
    submit=6, fill=3, poll=3, wait=3, push=2, cancel=2, reconcile=2, unpause=2
)

EVERYTHING = Focus(
    "everything", _EVERY_STEP, _ALL_FAULTS, ("kill", "power_cut", "pause", "fail"), sequel_rate=0.3
)
SENDING = Focus(
    "sending",
    weigh(submit=5, poll=2, wait=2, repeat=1, cancel=1, kill=1, malformed=1),
    (
        *_ALL_FAULTS,
        *["stale", "lagging", "refused", "dropped", "queued", "acted_unknown", "portal"] * 4,
    ),
    ("kill",),
    sequel_rate=0.3,
)
REPORTS = Focus(
    "reports",
    weigh(
        submit=2,
        fill=3,
        push=4,
        replace=1,
        poll=2,
        cancel=2,
        end=1,
        wait=1,
        unpause=1,
        restart=1,
        foreign=1,
    ),
    (
        *_UNCLEAR,
        "fills",
        "part_fills",
        "fills_unheard",
        "delayed",
        "refused",
        "no_id",
        "endpoint_down",
    ),
    ("pause",),
    lasting_lead_rate=0.4,
    sequel_rate=0.3,
)
RECOVERY = Focus(
    "recovery",
    weigh(submit=3, restart=3, reconcile=2, wait=2, fill=1, repeat=1, cancel=1, kill=1, halt=1)
    | weigh(replace=1, lose_journal=1, misopen=1, trip=1),
    (*_UNCLEAR, "delayed", "unreachable", "rate_limited", "fills"),
    ("kill", "power_cut", "fail", "fail"),
    interrupt_rates=(0.2, 0.4),
    config=CONFIG | {"on_orphan": ("alert", "adopt")},
    sequel_rate=0.3,
)
CONCURRENCY = Focus(
    "concurrency",
    weigh(submit=6, unpause=3, fill=2, repeat=1, cancel=1, trip=1, release=1, halt=1, resume=1)
    | weigh(replace=1, poll=1, restart=1, reconcile=1),
    ("lost_reply", "error_500", "lagging", "unreachable", "rate_limited", "fills", "part_fills"),
    ("pause",),
    interrupt_rates=(0.4, 0.7),
    lengths=(3, 5, 8, 16),
    config=CONFIG | {"max_position": ("2", "3", "3", "4", "5", "100")},
    fields=FIELDS | {steps.Submit: FIELDS[steps.Submit] | {"side": ("buy", "buy", "buy", "sell")}},
    boundaries=(*_LOCKS, "send", "send", "reply", "reply", "append", "stat", "sleep"),
    sequel_rate=0.2,
)
CONTRADICTIONS = Focus(
    "contradictions",
    weigh(submit=3, wait=4, reconcile=3, poll=2, contradict=2, orphan=1, foreign=1, restart=1)
    | weigh(push=1, end=1),
    (*_LATE, "vanishes", "vanishes_unheard", "error_500", "lagging", "endpoint_down"),
    ("kill",),
    fields=FIELDS
    | {steps.Submit: FIELDS[steps.Submit] | {"kind": ("limit", "limit", "stop", "market")}},
    lasting_lead_rate=0.15,
    sequel_rate=0.7,
)
DISK = Focus(
    "disk",
    weigh(
        submit=4, cancel=2, halt=2, poll=1, fill=1, trip=1, resume=1, restart=2, wait=1, replace=1
    ),
    ("lost_reply", "dropped", "unreachable", "stale", "rate_limited", "part_fills"),
    ("fail", "fail", "kill"),
    interrupt_rates=(0.4, 0.7),
    lengths=(4, 8, 12),
    boundaries=("sync", "sync", "write", "append"),
    fault_kinds_on=(0, 0, 1, 2),
)
OPERATIONS = Focus(
    "operations",
    weigh(submit=3, tend=5, wait=3, contradict=3, settle=3, fill=3, orphan=3, accept=1, push=1)
    | weigh(hide_trades=2, lift_cooldown=1, restart=1, reconcile=1, poll=1, trip=1, misopen=1),
    (
        *(
            "vanishes",
            "vanishes",
            "altered",
            "altered",
            "part_fills",
            "lost_reply",
            "endpoint_down",
            "error_500",
            "lagging",
        ),
        *("rate_limited", "banned", "rate_limited_absurd", "misdated"),
    ),
    ("fail", "fail", "kill", "pause"),
    interrupt_rates=(0.1, 0.4),
    boundaries=("sync", "sync", "write", "stat", "folder", "lock", "reply"),
    lengths=(5, 8, 12, 20),
    fields=FIELDS
    | {
        steps.Wait: {
            "seconds": (30, 30, 30, 1, 29, 59, 60, 299, 300, 599, 600, 600, _DAY + 1, _DAY + 1)
        },
        steps.Contradict: FIELDS[steps.Contradict] | {"seconds": (0, 0, 0, 100)},
    },
    lasting_lead_rate=0.6,
    sequel_rate=0.7,
)
REAL = Focus(
    "real",
    {step: weight for step, weight in _EVERY_STEP.items() if step is not steps.Unpause},
    _ALL_FAULTS,
    ("kill",),
    fields=FIELDS | {steps.Restart: FIELDS[steps.Restart] | {"how": ("kill", "kill", "close")}},
    boundaries=REAL_BOUNDARIES,
    real=True,
)
FOCUSES = (EVERYTHING, SENDING, REPORTS, RECOVERY, CONCURRENCY, CONTRADICTIONS, DISK, OPERATIONS)
