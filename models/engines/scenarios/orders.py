"""Each state that an order can be in, and the steps that lead there."""

from typing import Any, Literal, get_args

from msgspec.structs import replace

from orderproof.models import faults as f
from orderproof.models import steps as s
from orderproof.models.engines.scenarios.scenario import (
    ALL,
    BLIND,
    COMPARED,
    DEEP,
    DISK,
    KILLED,
    LOOK,
    LOOKS,
    NO_FAULTS,
    ONCE,
    SOME,
    SURVEY,
    A,
    Depths,
    Scenario,
    sent,
)
from orderproof.models.steps import DAY_SECONDS

_SENDS = (s.Submit,)
_ABSENT = sent(f.dropped, f.dropped, f.dropped, f.dropped)
_MISSING = (A, SOME, s.Poll(), s.Contradict("a"), *LOOK)
_EXITED = (A, s.Fill("a", thirds=2), s.Poll())
_SOME_OF_IT = s.Fill("own-1", thirds=1)
_THEN_MORE: Depths = (("classes",), ("disk", "races"))


def _first_order(state: str, troubles: Depths = ONCE, **settings: Any) -> Scenario:
    return Scenario(state, (), (troubles,) if troubles else (), settings, _SENDS, is_common=True)


_COMMON = (
    Scenario("no order yet", (), (*SURVEY, _THEN_MORE), only=_SENDS, is_plain=True),
    Scenario("working", (A,), SURVEY, tries_all=True, is_plain=True),
    Scenario("part-filled, unheard", (A, SOME), (DEEP[:2], (("disk",),))),
    Scenario("in doubt, and held", (sent(f.lost_reply, status=BLIND),), (DEEP,)),
    Scenario("in doubt, and absent", (replace(_ABSENT, status=BLIND),), (DEEP,)),
)
OF_ORDERS = (
    *(replace(each, is_common=True) for each in _COMMON),
    Scenario("idle", (), ((("every_fault",),), (("disk",),)), only=(s.Reconcile, s.Restart)),
    Scenario("misused", (), NO_FAULTS, only=(s.Malformed, s.Misopen, s.Tend), is_plain=True),
    *(
        Scenario(f"in doubt, {how}, and sought", (first,), ((("every_fault",),),), only=(s.Poll,))
        for how, first in (
            ("held", sent(f.lost_reply, status=BLIND)),
            ("absent", replace(_ABSENT, status=BLIND)),
        )
    ),
    Scenario("a working sale", (replace(A, side="sell", symbol="main"),), side="sell"),
    Scenario("a working stop", (replace(A, side="sell", kind="stop"),), side="sell"),
    *(
        Scenario(f"a working {kind}", (replace(A, kind=kind, price="99.993"), SOME), NO_FAULTS)
        for kind in get_args(Literal["stop_limit", "post_only"])
    ),
    Scenario("part-filled", (A, SOME, s.Poll(), SOME)),
    Scenario("filled, unheard", (A, ALL)),
    Scenario("filled", (A, ALL, s.Poll()), NO_FAULTS),
    Scenario("filled, and misused", (A, ALL, s.Poll()), NO_FAULTS, only=(s.Misopen, s.Malformed)),
    *(
        Scenario(
            f"{quantity} filled in uneven parts",
            (replace(A, quantity=quantity), SOME, s.Poll(), ALL),
            NO_FAULTS,
            only=(s.Poll, s.Restart),
        )
        for quantity in ("0.3", "0.9")
    ),
    Scenario(
        "filled to many digits",
        (A, SOME, s.Fill("a", s.TINY)),
        NO_FAULTS,
        only=(s.Restart, s.Replace),
    ),
    Scenario("ended by the venue, unheard", (A, SOME, s.End("a", "expired"))),
    Scenario("ended since it was read", (A, SOME, s.Poll(), s.End("a")), NO_FAULTS),
    Scenario(
        "working, and the journal cannot say so",
        (sent(interrupts=(f.fail("sync", 2, seconds=1),)), SOME),
        (*KILLED, DEEP[:1]),
        is_common=True,
    ),
    *(
        Scenario(
            "ended by a push", (A, SOME, *read, s.End("a"), s.Push("a", form="short")), NO_FAULTS
        )
        for read in ((), (s.Poll(),))
    ),
    Scenario("canceled", (A, SOME, s.Cancel("a")), NO_FAULTS),
    Scenario("being canceled", (A, s.Cancel("a", cancel=(f.slow_cancel,)), SOME)),
    Scenario("its cancel was lost", (A, s.Cancel("a", cancel=(f.dropped,)))),
    Scenario("replaced", (A, SOME, s.Replace("a")), NO_FAULTS),
    Scenario("refused", (sent(f.refused),), NO_FAULTS),
    Scenario("on its way after a kill", (sent(f.delayed, interrupts=(f.kill("reply"),)),)),
    Scenario("filled after a kill", (sent(f.fills, interrupts=(f.kill("reply"),)),)),
    *(
        Scenario(
            f"{what} but not synced, reopened, and the power cut",
            (*first, s.Restart(reconcile=False), s.Restart("power_cut", reconcile=False)),
            NO_FAULTS,
            only=LOOKS,
        )
        for what, first in (
            ("admitted", (sent(interrupts=(f.kill("sync"),)),)),
            ("filled", (sent(f.fills, interrupts=(f.kill("sync", 2),)),)),
        )
    ),
    *(
        Scenario(state, steps, NO_FAULTS, only=(s.Poll,))
        for state, steps in {
            "canceled on its way": (sent(f.delayed, interrupts=(f.kill("reply"),)), s.Cancel("a")),
            "held, and missed twice": (sent(f.lost_reply, status=(f.stale, f.stale)),),
            "dropped, and then refused": (sent(f.dropped, f.refused),),
            "pushed before its reply": (
                sent(interrupts=(f.pause("reply"),)),
                s.Push("a"),
                s.Unpause(),
            ),
        }.items()
    ),
    Scenario("part-filled while it was down", (A, s.Kill(), SOME), NO_FAULTS),
    Scenario("an exit works", _EXITED, (DEEP[:2],), tries_all=True, about="own-1"),
    Scenario("an exit is part-filled", (*_EXITED, _SOME_OF_IT), tries_all=True, about="own-1"),
    Scenario("rested, and perhaps moved", (A, SOME, s.Wait(3700), s.Poll()), tries_all=True),
    Scenario("rested for an hour", (A, s.Poll(), s.Wait(3700)), (DEEP,), only=(s.Poll, s.Tend)),
    Scenario("part-filled an hour ago", (A, SOME, s.Wait(3700)), (DEEP,), only=(s.Poll,)),
    Scenario(
        "one of two",
        (replace(A, name="b", quantity="1"), A, s.Poll()),
        settings={"page_size": 1},
    ),
    Scenario("the older of two", (A, replace(A, name="b", quantity="1")), NO_FAULTS),
    Scenario(
        "one of two symbols",
        (replace(A, name="b", symbol="other", side="sell", quantity="7"), A, s.Fill("b", thirds=2)),
        NO_FAULTS,
    ),
    Scenario("behind a crowd", (A, s.Foreign(60)), NO_FAULTS, {"page_size": 2}),
    Scenario(
        "unheard, in a crowd", (sent(f.lost_reply, status=(f.stale,)), s.Foreign(60)), NO_FAULTS
    ),
    Scenario("about to be placed", (), NO_FAULTS, only=(s.Disturb,), then=(A, SOME)),
    Scenario("about to fill", (A,), NO_FAULTS, only=(s.Disturb, s.Transfer), then=(ALL,)),
    Scenario("about to fill in parts", (A,), NO_FAULTS, only=(s.Disturb,), then=(SOME, ALL)),
    Scenario("about to end", (A,), NO_FAULTS, only=(s.Disturb,), then=(SOME, s.End("a"))),
    Scenario(
        "at the limit on new orders",
        (A, s.Submit("b", quantity="1", place=(f.too_many_orders,))),
        NO_FAULTS,
    ),
    Scenario("inside a wait", (A, s.Poll(status=(f.rate_limited(3600),)))),
    *(
        Scenario(
            f"told to wait {first} s and {last} s at once",
            (
                sent(f.rate_limited(last), interrupts=(f.pause("reply"),)),
                s.Submit("b", place=(f.rate_limited(first),)),
                s.Unpause(),
            ),
            NO_FAULTS,
            only=LOOKS,
        )
        for first, last in ((3600, 20), (20, 3600))
    ),
    Scenario("inside a short wait", (A, s.Poll(status=(f.rate_limited(20),))), KILLED),
    Scenario("turned away, with a wait", (sent(f.rate_limited(20)),), KILLED),
    Scenario("in an outage", (A, s.Tend(status=(f.outage(300),)), s.Wait(130)), NO_FAULTS),
    # Beyond a healthy venue's bounds
    Scenario("settled as absent", (_ABSENT, s.Wait(31), *LOOK), NO_FAULTS),
    *(
        Scenario(
            f"{late.name}, after it was settled",
            (sent(late, f.dropped, f.dropped, f.dropped), *LOOK, s.Wait(120)),
            settings=settings,
        )
        for late, settings in (
            (f.late, {"max_sends": 1}),
            (f.late, {"max_sends": 1, "on_late_arrival": "keep"}),
            (f.late_filled, {"max_sends": 1}),
            (f.late_altered, {"max_sends": 1}),
        )
    ),
    Scenario(
        "late and filled, beside another",
        (replace(A, name="b", quantity="1"), sent(f.late_filled), *LOOK, s.Wait(120)),
        NO_FAULTS,
        {"max_sends": 1},
        LOOKS,
    ),
    Scenario("missing", _MISSING),
    Scenario("missing for a while", (A, s.Contradict("a", seconds=100), *LOOK, s.Wait(70))),
    *(
        Scenario(
            f"shown with another {how}",
            (A, s.Contradict("a", how, seconds), SOME, s.Poll(), s.Wait(seconds)),
            NO_FAULTS,
        )
        for how in get_args(s.Misreport)[1:]
        for seconds in (0, 20)
    ),
    Scenario("shown with other terms", (A, s.Contradict("a", "side"), s.Poll())),
    Scenario("settled by a person", (*_MISSING[:-3], SOME, *LOOK, s.Settle("a")), NO_FAULTS),
    Scenario(
        "settled too low",
        (A, s.Contradict("a", seconds=100), *LOOK, SOME, s.Settle("a", "unsaid")),
        NO_FAULTS,
    ),
    Scenario("its trades are late", (A, s.HideTrades("a"), SOME, s.Poll(), s.Wait(601)), NO_FAULTS),
    Scenario(
        "its trades were late",
        (
            A,
            SOME,
            SOME,
            s.Poll(trades=(f.endpoint_down,)),
            s.Wait(601),
            s.Poll(trades=(f.dropped,)),
        ),
        NO_FAULTS,
    ),
    Scenario(
        "an unseen orphan",
        (s.Foreign(2), s.Orphan("a"), s.Foreign(2), s.Wait(15)),
        settings={"page_size": 2},
    ),
    Scenario("an orphan", (s.Orphan("a"), SOME, s.Reconcile()), NO_FAULTS),
    Scenario("yesterday's orphan", (s.Orphan("a"), s.Reconcile(), s.Wait(DAY_SECONDS)), NO_FAULTS),
    Scenario("an adopted order", (s.Orphan("a"), s.Reconcile()), NO_FAULTS, {"on_orphan": "adopt"}),
    Scenario("an accepted order", (s.Orphan("a"), s.Reconcile(), s.Accept("a")), NO_FAULTS),
    Scenario("sent by a lost journal", (A, s.LoseJournal()), NO_FAULTS),
    Scenario("filled, and the journal lost", (A, ALL, s.LoseJournal()), NO_FAULTS),
    Scenario(
        "in doubt since yesterday",
        (sent(f.lost_reply, status=BLIND), s.Wait(DAY_SECONDS)),
        NO_FAULTS,
    ),
    *(
        Scenario(
            f"settled {total}, with another symbol shown",
            (
                A,
                s.Contradict("a", "symbol", 20),
                s.Wait(15),
                s.Poll(),
                *wait,
                s.Settle("a", total),
            ),
            only=(s.Submit, s.Poll, s.Reconcile),
        )
        for total in get_args(Literal["true", "too_soon"])
        for wait in ((), (s.Wait(10),))
    ),
    Scenario("filled, and tended", (A, ALL), DISK, only=(s.Tend,)),
    Scenario("filled, and an orphan", (A, ALL, s.Orphan("b")), DISK, only=(s.Reconcile,)),
    Scenario(
        "closed, and tended",
        (s.Tend(), s.Reconcile(info=(f.dropped,)), s.Wait(130)),
        NO_FAULTS,
        {"heals_by": "runner"},
        (s.Tend,),
    ),
    Scenario(
        "given a command that cannot be removed",
        (
            A,
            s.Poll(status=(f.rate_limited(3600),)),
            s.LiftCooldown(True, interrupts=(f.fail("folder"),)),
        ),
        NO_FAULTS,
        only=LOOKS,
    ),
    # The account, and the folder
    *(
        Scenario(fault.name, (sent(fault), *push), NO_FAULTS)
        for fault in (f.refused_but_placed, f.refused_but_filled)
        for push in ((), (s.Push("a"),))
    ),
    Scenario("locked out", (A, s.Poll(status=(f.locked_out,)), SOME), NO_FAULTS),
    Scenario("with another account", (A, SOME, s.SwapAccount()), NO_FAULTS),
    Scenario(
        "with its own account again", (A, s.SwapAccount(), s.Poll(), s.SwapAccount()), NO_FAULTS
    ),
    *(
        Scenario(f"{state}, and a backup restored", (*steps, s.Restore()), NO_FAULTS)
        for state, steps in (
            ("sent", (s.BackUp(), A)),
            ("filled", (s.BackUp(), A, ALL, s.Poll())),
            ("filled hours ago", (s.BackUp(), A, ALL, s.Poll(), s.Wait(7200))),
            ("ended hours ago", (s.BackUp(), A, s.End("a"), s.Poll(), s.Wait(7200))),
            ("filled since", (A, s.BackUp(), ALL, s.Poll())),
        )
    ),
    Scenario(
        "filled from a start, and the journal lost",
        (A, ALL, s.LoseJournal()),
        NO_FAULTS,
        {"starting_position": 3},
        LOOKS,
    ),
    *(
        Scenario(f"amended: {how}", (A, SOME, s.Poll(), s.Amend("a", how), SOME), NO_FAULTS)
        for how in get_args(Literal["price", "less", "more", "replace"])
    ),
    Scenario(
        "part-filled, and cut by someone",
        (A, s.Fill("a"), s.Amend("a", "less"), s.Poll()),
        NO_FAULTS,
        only=(s.Replace, s.Cancel),
    ),
    Scenario(
        "part-filled, and read", (A, SOME, s.Poll()), NO_FAULTS, only=(s.Correct,), is_a_survey=True
    ),
    Scenario(
        "to be filled further", (A, SOME, s.Poll()), NO_FAULTS, only=(s.Correct,), then=(SOME,)
    ),
    Scenario("filled, and read", (A, ALL, s.Poll()), NO_FAULTS, only=(s.Correct,), then=COMPARED),
    *(
        Scenario(
            f"held, and others {side}",
            (replace(A, quantity="1", side=side), ALL, s.Poll()),
            NO_FAULTS,
            only=(s.TradeByHand, s.Transfer),
            side=side,
            then=COMPARED,
        )
        for side in get_args(Literal["buy", "sell"])
    ),
    Scenario("about to meet new rules", (), NO_FAULTS, only=(s.ChangeRules,), then=(s.Restart(),)),
    Scenario("part-filled, with fees", (A, SOME, s.Poll(), SOME), NO_FAULTS, {"fees": True}),
    Scenario("filled, with fees", (A, ALL), NO_FAULTS, {"fees": True}, LOOKS),
    Scenario("saving its first order", (), ((("torn",),),), only=_SENDS),
    Scenario("saving a fill", (A, SOME), ((("torn",),),)),
    # Money, and the stream
    _first_order("inside a collar", price_collar="0.05"),
    *(
        Scenario(
            f"outside a collar, with the price {state}",
            (replace(A, quantity="1", price="500", info=script),),
            NO_FAULTS,
            {"price_collar": "0.05"},
            LOOKS,
        )
        for state, script in (("read", ()), ("unread", (f.error_500,)))
    ),
    Scenario(
        "bought at two prices",
        (A, ALL, s.Submit("b", price="50"), s.Fill("b")),
        NO_FAULTS,
        only=LOOKS,
    ),
    _first_order("with little cash", cash="450"),
    Scenario("streamed", (s.Listen(), A, s.Poll(), s.Listen()), NO_FAULTS, tries_all=True),
    *(
        Scenario(
            f"streamed, and filled in a gap of {seconds} s",
            (s.Listen(), A, s.Poll()),
            NO_FAULTS,
            only=(s.Disturb,),
            then=(SOME, s.Listen(seconds), s.Poll()),
            is_a_survey=seconds == 4,
        )
        for seconds in (4, 60)
    ),
    # The kill switch, and the settings
    Scenario("under the switch", (A, s.Trip()), (ONCE, (("disk",),))),
    Scenario("halted", (A, s.Halt(cancel=(f.dropped,))), NO_FAULTS),
    Scenario("after a halt", (s.Halt(), s.Poll(), s.Resume(), A), NO_FAULTS),
    Scenario("at the order rate", (A,), NO_FAULTS, {"max_orders_per_minute": 1}),
    Scenario("canceled at a restart", (A,), NO_FAULTS, {"on_restart": "cancel"}),
    Scenario("with failing callbacks", (A, SOME), NO_FAULTS, {"callbacks_fail": True}),
    *(
        Scenario(f"{side}ing from {start}", (), NO_FAULTS, settings, _SENDS, side)
        for side in get_args(Literal["buy", "sell"])
        for start in (3, -3, 12, -12)
        for settings in [{"starting_position": start}]
    ),
    _first_order("with room", (), max_position="100", max_notional="100000"),
    _first_order("with few sends", (("classes",),) * 3, max_sends=2),
    _first_order("with little time", (("classes",),) * 2, deadline_seconds=3),
    *(
        replace(
            _first_order(f"with the venue {how}", (("every_fault",),), venue_clock_seconds=seconds),
            only=(s.Submit, s.Restart),  # at a start, the difference is still to be learned
        )
        for how, seconds in (("ahead", 90), ("behind", -90))
    ),
)
