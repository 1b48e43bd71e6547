"""Where the plan starts from: each state that an order can be in, and the steps that lead there.

In each of them the plan tries every step that the subject offers. None is about any one bug.
"""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from orderproof.models import faults as f
from orderproof.models import steps as s
from orderproof.models.steps import DAY_SECONDS, Step

# What may go wrong, at one depth.
Trouble = Literal[
    "every_fault",  # each fault on each call, at each of its lengths
    "classes",  # one fault of each class on each call
    "kills",  # before each call's reply, before a write leaves, and in each sleep
    "disk",  # a failure, a kill or a power cut at each disk operation
    "torn",  # a kill as a bot has just emptied one of its files, to write it anew
    "races",  # a pause at each lock, call and sleep, while another step runs
]
Depths = tuple[tuple[Trouble, ...], ...]

_DEEP: Depths = (("classes", "kills"),) * 3
_ONCE: Depths = (("classes",),)
SURVEY: tuple[Depths, ...] = (
    _DEEP,
    (("every_fault",), ("classes",)),
    (("disk",), ("kills",)),
    (("races",),),
)


class Scenario(Struct, frozen=True):
    state: str
    steps: Sequence[Step]
    troubles: tuple[Depths, ...] = (_ONCE,)  # each is a part of the plan
    settings: dict[str, Any] = {}
    only: tuple[type[Step], ...] = ()  # the steps to try, if not all
    tries_all: bool = False  # what can befall an order too, and not only what the subject does
    side: Literal["buy", "sell"] = "buy"
    about: str = "a"  # "own-1" is the first order that a bot places of its own accord
    then: Sequence[Step] = ()  # what follows the step that is tried
    holds: bool = False  # a position, so that the steps which close one are tried too
    is_common: bool = False  # every order passes through it, so it comes early and gets long turns
    is_plain: bool = False  # one order, to which nothing has happened: the plan's first level


A = s.Submit("a", quantity="3", price="100.35")
_SOME = s.Fill("a", thirds=1)
_ALL = s.Fill("a", thirds=3)
_LOOK = (s.Poll(), s.Wait(31), s.Poll())
_NO_FAULTS: tuple[Depths, ...] = ()
_KILLED: tuple[Depths, ...] = ((("kills",),),)
_SENDS = (s.Submit,)


def _sent(*faults: f.Fault, **more: Any) -> s.Submit:
    return replace(A, place=faults, **more)


def _first_order(state: str, troubles: Depths = _ONCE, **settings: Any) -> Scenario:
    return Scenario(state, (), (troubles,) if troubles else (), settings, _SENDS)


_ABSENT = _sent(f.dropped, f.dropped, f.dropped, f.dropped)
_BLIND = (f.error_500,) * 8
_MISSING = (A, _SOME, s.Poll(), s.Contradict("a"), *_LOOK)
_EXITED = (A, s.Fill("a", thirds=2), s.Poll())
_SOME_OF_IT = s.Fill("own-1", thirds=1)
_THEN_MORE: Depths = (("classes",), ("disk", "races"))
_DISK: tuple[Depths, ...] = ((("disk",),),)
_COMPARED = (s.Reconcile(), s.Wait(31), s.Reconcile(), s.Wait(31), s.Reconcile())
_LOOKS = (s.Poll, s.Reconcile, s.Restart)

_LONG = {"starting_position": 3}
_STOP = s.Exit("a")
_EXITS = (s.Exit, s.Bracket, s.Flatten)
_SOLD = replace(A, side="sell", quantity="2")
_LOSS = (A, _ALL, s.Poll(), s.Exit("b", quantity="1", kind="limit"), s.Fill("b"), s.Poll())


def _long(state: str, *steps: Step, troubles: tuple[Depths, ...] = (), **more: Any) -> Scenario:
    return Scenario(f"long, {state}", steps, troubles, _LONG, holds=True, side="sell", **more)


_COMMON = (
    Scenario("no order yet", (), (*SURVEY, _THEN_MORE), only=_SENDS, is_plain=True),
    Scenario("working", (A,), SURVEY, tries_all=True, is_plain=True),
    Scenario("part-filled, unheard", (A, _SOME), (_DEEP[:2], (("disk",),))),
    Scenario("in doubt, and held", (_sent(f.lost_reply, status=_BLIND),), (_DEEP,)),
    Scenario("in doubt, and absent", (replace(_ABSENT, status=_BLIND),), (_DEEP,)),
)
SCENARIOS = (
    *(replace(each, is_common=True) for each in _COMMON),
    Scenario("idle", (), ((("every_fault",),), (("disk",),)), only=(s.Reconcile, s.Restart)),
    Scenario("idle, and misused", (), _NO_FAULTS, only=(s.Malformed, s.Misopen, s.Tend)),
    *(
        Scenario(f"in doubt, {how}, and sought", (sent,), ((("every_fault",),),), only=(s.Poll,))
        for how, sent in (
            ("held", _sent(f.lost_reply, status=_BLIND)),
            ("absent", replace(_ABSENT, status=_BLIND)),
        )
    ),
    Scenario("a working sale", (replace(A, side="sell", symbol="main"),), side="sell"),
    Scenario("a working stop", (replace(A, side="sell", kind="stop"),), side="sell"),
    *(
        Scenario(f"a working {kind}", (replace(A, kind=kind, price="99.993"), _SOME), _NO_FAULTS)
        for kind in get_args(Literal["stop_limit", "post_only"])
    ),
    Scenario("part-filled", (A, _SOME, s.Poll(), _SOME)),
    Scenario("filled, unheard", (A, _ALL)),
    Scenario("filled", (A, _ALL, s.Poll()), _NO_FAULTS),
    Scenario("filled, and misused", (A, _ALL, s.Poll()), _NO_FAULTS, only=(s.Misopen, s.Malformed)),
    *(
        Scenario(
            f"{quantity} filled in uneven parts",
            (replace(A, quantity=quantity), _SOME, s.Poll(), _ALL),
            _NO_FAULTS,
            only=(s.Poll, s.Restart),
        )
        for quantity in ("0.3", "0.9")
    ),
    Scenario(
        "filled to many digits",
        (A, _SOME, s.Fill("a", s.TINY)),
        _NO_FAULTS,
        only=(s.Restart, s.Replace),
    ),
    Scenario("ended by the venue, unheard", (A, _SOME, s.End("a", "expired"))),
    Scenario("ended since it was read", (A, _SOME, s.Poll(), s.End("a")), _NO_FAULTS),
    Scenario(
        "working, and the journal cannot say so",
        (_sent(interrupts=(f.fail("sync", 2, seconds=1),)), _SOME),
        (*_KILLED, _DEEP[:1]),
    ),
    *(
        Scenario(
            "ended by a push", (A, _SOME, *read, s.End("a"), s.Push("a", form="short")), _NO_FAULTS
        )
        for read in ((), (s.Poll(),))
    ),
    Scenario("canceled", (A, _SOME, s.Cancel("a")), _NO_FAULTS),
    Scenario("being canceled", (A, s.Cancel("a", cancel=(f.slow_cancel,)), _SOME)),
    Scenario("its cancel was lost", (A, s.Cancel("a", cancel=(f.dropped,)))),
    Scenario("replaced", (A, _SOME, s.Replace("a")), _NO_FAULTS),
    Scenario("refused", (_sent(f.refused),), _NO_FAULTS),
    Scenario("on its way after a kill", (_sent(f.delayed, interrupts=(f.kill("reply"),)),)),
    Scenario("filled after a kill", (_sent(f.fills, interrupts=(f.kill("reply"),)),)),
    Scenario("part-filled while it was down", (A, s.Kill(), _SOME), _NO_FAULTS),
    Scenario("an exit works", _EXITED, (_DEEP[:2],), tries_all=True, about="own-1"),
    Scenario("an exit is part-filled", (*_EXITED, _SOME_OF_IT), tries_all=True, about="own-1"),
    Scenario("rested, and perhaps moved", (A, _SOME, s.Wait(3700), s.Poll()), tries_all=True),
    Scenario("rested for an hour", (A, s.Poll(), s.Wait(3700)), (_DEEP,), only=(s.Poll, s.Tend)),
    Scenario("part-filled an hour ago", (A, _SOME, s.Wait(3700)), (_DEEP,), only=(s.Poll,)),
    Scenario(
        "one of two",
        (replace(A, name="b", quantity="1"), A, s.Poll()),
        settings={"page_size": 1},
    ),
    Scenario("the older of two", (A, replace(A, name="b", quantity="1")), _NO_FAULTS),
    Scenario(
        "one of two symbols",
        (replace(A, name="b", symbol="other", side="sell", quantity="7"), A, s.Fill("b", thirds=2)),
        _NO_FAULTS,
    ),
    Scenario("behind a crowd", (A, s.Foreign(60)), _NO_FAULTS, {"page_size": 2}),
    Scenario(
        "unheard, in a crowd", (_sent(f.lost_reply, status=(f.stale,)), s.Foreign(60)), _NO_FAULTS
    ),
    Scenario("about to be placed", (), _NO_FAULTS, only=(s.Disturb,), then=(A, _SOME)),
    Scenario("about to fill", (A,), _NO_FAULTS, only=(s.Disturb, s.Transfer), then=(_ALL,)),
    Scenario("about to fill in parts", (A,), _NO_FAULTS, only=(s.Disturb,), then=(_SOME, _ALL)),
    Scenario("about to end", (A,), _NO_FAULTS, only=(s.Disturb,), then=(_SOME, s.End("a"))),
    Scenario(
        "at the limit on new orders",
        (A, s.Submit("b", quantity="1", place=(f.too_many_orders,))),
        _NO_FAULTS,
    ),
    Scenario("inside a wait", (A, s.Poll(status=(f.rate_limited(3600),)))),
    Scenario("inside a short wait", (A, s.Poll(status=(f.rate_limited(20),))), _KILLED),
    Scenario("turned away, with a wait", (_sent(f.rate_limited(20)),), _KILLED),
    Scenario("in an outage", (A, s.Tend(status=(f.outage(300),)), s.Wait(130)), _NO_FAULTS),
    # Beyond a healthy venue's bounds
    Scenario("settled as absent", (_ABSENT, s.Wait(31), *_LOOK), _NO_FAULTS),
    *(
        Scenario(
            f"{late.name}, after it was settled",
            (_sent(late, f.dropped, f.dropped, f.dropped), *_LOOK, s.Wait(120)),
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
        (replace(A, name="b", quantity="1"), _sent(f.late_filled), *_LOOK, s.Wait(120)),
        _NO_FAULTS,
        {"max_sends": 1},
        _LOOKS,
    ),
    Scenario("missing", _MISSING),
    Scenario("missing for a while", (A, s.Contradict("a", seconds=100), *_LOOK, s.Wait(70))),
    *(
        Scenario(
            f"shown with another {how}",
            (A, s.Contradict("a", how, seconds), _SOME, s.Poll(), s.Wait(seconds)),
            _NO_FAULTS,
        )
        for how in get_args(s.Misreport)[1:]
        for seconds in (0, 20)
    ),
    Scenario("shown with other terms", (A, s.Contradict("a", "side"), s.Poll())),
    Scenario("settled by a person", (*_MISSING[:-3], _SOME, *_LOOK, s.Settle("a")), _NO_FAULTS),
    Scenario(
        "settled too low",
        (A, s.Contradict("a", seconds=100), *_LOOK, _SOME, s.Settle("a", "unsaid")),
        _NO_FAULTS,
    ),
    Scenario(
        "its trades are late", (A, s.HideTrades("a"), _SOME, s.Poll(), s.Wait(601)), _NO_FAULTS
    ),
    Scenario(
        "its trades were late",
        (
            A,
            _SOME,
            s.Poll(trades=(f.endpoint_down,)),
            s.Wait(601),
            s.Poll(trades=(f.dropped,)),
        ),
        _NO_FAULTS,
    ),
    Scenario(
        "an unseen orphan",
        (s.Foreign(2), s.Orphan("a"), s.Foreign(2), s.Wait(15)),
        settings={"page_size": 2},
    ),
    Scenario("an orphan", (s.Orphan("a"), _SOME, s.Reconcile()), _NO_FAULTS),
    Scenario("yesterday's orphan", (s.Orphan("a"), s.Reconcile(), s.Wait(DAY_SECONDS)), _NO_FAULTS),
    Scenario(
        "an adopted order", (s.Orphan("a"), s.Reconcile()), _NO_FAULTS, {"on_orphan": "adopt"}
    ),
    Scenario("an accepted order", (s.Orphan("a"), s.Reconcile(), s.Accept("a")), _NO_FAULTS),
    Scenario("sent by a lost journal", (A, s.LoseJournal()), _NO_FAULTS),
    Scenario("filled, and the journal lost", (A, _ALL, s.LoseJournal()), _NO_FAULTS),
    Scenario(
        "in doubt since yesterday",
        (_sent(f.lost_reply, status=_BLIND), s.Wait(DAY_SECONDS)),
        _NO_FAULTS,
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
                s.Poll(),
            ),
            only=(s.Reconcile,),
        )
        for total in get_args(Literal["true", "too_soon"])
        for wait in ((), (s.Wait(10),))
    ),
    Scenario("filled, and tended", (A, _ALL), _DISK, only=(s.Tend,)),
    Scenario("filled, and an orphan", (A, _ALL, s.Orphan("b")), _DISK, only=(s.Reconcile,)),
    Scenario(
        "closed, and tended",
        (s.Tend(), s.Reconcile(info=(f.dropped,)), s.Wait(130)),
        _NO_FAULTS,
        only=(s.Tend,),
    ),
    Scenario(
        "given a command that cannot be removed",
        (
            A,
            s.Poll(status=(f.rate_limited(3600),)),
            s.LiftCooldown(True, interrupts=(f.fail("folder"),)),
        ),
        _NO_FAULTS,
        only=_LOOKS,
    ),
    # The account, and the folder
    *(
        Scenario(fault.name, (_sent(fault), *push), _NO_FAULTS)
        for fault in (f.refused_but_placed, f.refused_but_filled)
        for push in ((), (s.Push("a"),))
    ),
    Scenario("locked out", (A, s.Poll(status=(f.locked_out,)), _SOME), _NO_FAULTS),
    Scenario("with another account", (A, _SOME, s.SwapAccount()), _NO_FAULTS),
    Scenario(
        "with its own account again", (A, s.SwapAccount(), s.Poll(), s.SwapAccount()), _NO_FAULTS
    ),
    *(
        Scenario(f"{state}, and a backup restored", (*steps, s.Restore()), _NO_FAULTS)
        for state, steps in (
            ("sent", (s.BackUp(), A)),
            ("filled", (s.BackUp(), A, _ALL, s.Poll())),
            ("filled hours ago", (s.BackUp(), A, _ALL, s.Poll(), s.Wait(7200))),
            ("ended hours ago", (s.BackUp(), A, s.End("a"), s.Poll(), s.Wait(7200))),
            ("filled since", (A, s.BackUp(), _ALL, s.Poll())),
        )
    ),
    Scenario(
        "filled from a start, and the journal lost",
        (A, _ALL, s.LoseJournal()),
        _NO_FAULTS,
        {"starting_position": 3},
        _LOOKS,
    ),
    *(
        Scenario(f"amended: {how}", (A, _SOME, s.Poll(), s.Amend("a", how), _SOME), _NO_FAULTS)
        for how in get_args(Literal["price", "less", "more", "replace"])
    ),
    Scenario("part-filled, and read", (A, _SOME, s.Poll()), _NO_FAULTS, only=(s.Correct,)),
    Scenario(
        "to be filled further", (A, _SOME, s.Poll()), _NO_FAULTS, only=(s.Correct,), then=(_SOME,)
    ),
    Scenario(
        "filled, and read", (A, _ALL, s.Poll()), _NO_FAULTS, only=(s.Correct,), then=_COMPARED
    ),
    *(
        Scenario(
            f"held, and others {side}",
            (replace(A, quantity="1", side=side), _ALL, s.Poll()),
            _NO_FAULTS,
            only=(s.TradeByHand, s.Transfer),
            side=side,
            then=_COMPARED,
        )
        for side in get_args(Literal["buy", "sell"])
    ),
    Scenario("about to meet new rules", (), _NO_FAULTS, only=(s.ChangeRules,), then=(s.Restart(),)),
    Scenario("part-filled, with fees", (A, _SOME, s.Poll(), _SOME), _NO_FAULTS, {"fees": True}),
    Scenario("filled, with fees", (A, _ALL), _NO_FAULTS, {"fees": True}, _LOOKS),
    Scenario("saving its first order", (), ((("torn",),),), only=_SENDS),
    Scenario("saving a fill", (A, _SOME), ((("torn",),),)),
    # Exits
    _long("with no exit", troubles=(_DEEP[:2], (("races",),), *_DISK), only=_EXITS),
    _long("with a stop", _STOP, troubles=(_DEEP[:1],), tries_all=True),
    _long("with a part-filled stop", _STOP, s.Fill("a")),
    _long("with a moved stop", _STOP, s.Replace("a"), then=(s.Fill("a-1"),)),
    _long("under the switch", _STOP, s.Halt()),
    _long("with a sale that works", _SOLD, only=_EXITS),
    _long(
        "with a sale in doubt", replace(_SOLD, place=(f.lost_reply,), status=_BLIND), only=_EXITS
    ),
    _long("with a buy in doubt", _sent(f.lost_reply, status=_BLIND), only=_EXITS),
    _long("and not reconciled", s.Reconcile(info=(f.dropped,)), only=_EXITS),
    _long("and sold by hand", s.TradeByHand("sell"), *_COMPARED, only=_EXITS),
    *(
        Scenario(
            f"sold by hand, and the journal {how}",
            (s.BackUp(), A, _ALL, s.TradeByHand("sell", 3), loss, s.Reconcile()),
            _NO_FAULTS,
            only=_EXITS,
        )
        for how, loss in (("lost", s.LoseJournal()), ("restored", s.Restore()))
    ),
    *(
        Scenario(
            f"a stop was moved, and the journal {how}",
            (A, _ALL, s.Exit("b"), s.BackUp(), s.Replace("b"), *fills, loss),
            _NO_FAULTS,
            {"on_orphan": policy},
            _LOOKS,
            then=(s.Fill("b-1"),),
        )
        for how, loss in (("lost", s.LoseJournal()), ("restored", s.Restore()))
        for fills, policy in (((s.Fill("b-1", "2"),), "alert"), ((), "alert"), ((), "adopt"))
    ),
    _long("with an OCO", s.Bracket("a", oco=True), troubles=(_ONCE,), tries_all=True),
    _long("and being flattened", A, s.Flatten(place=(f.dropped,) * 4), troubles=_KILLED),
    Scenario("a bracket waits", (s.Bracket("a"), _SOME), _NO_FAULTS, holds=True, tries_all=True),
    Scenario("a bracket's exits work", (s.Bracket("a"), _ALL, s.Poll()), _NO_FAULTS, holds=True),
    Scenario("bought, less a fee", (A, _ALL, s.Push("a")), (_ONCE,), {"fees": True}, _EXITS),
    Scenario(
        "bought, less a fee that is unread",
        (A, s.HideTrades("a"), _ALL, s.Poll()),
        _NO_FAULTS,
        {"fees": True},
        _EXITS,
    ),
    Scenario(
        "a bracket in doubt",
        (s.Bracket("a", place=(f.lost_reply,), status=_BLIND),),
        _NO_FAULTS,
        holds=True,
    ),
    Scenario(
        "a bracket's exits work, less a fee",
        (s.Bracket("a"), _ALL, *_LOOK, s.Wait(31)),
        _NO_FAULTS,
        {"fees": True},
        _LOOKS,
    ),
    # Money, and the stream
    Scenario("past the day's loss", _LOSS, _NO_FAULTS, {"max_daily_loss": "15"}, holds=True),
    _first_order("inside a collar", price_collar="0.05"),
    *(
        Scenario(
            f"outside a collar, with the price {state}",
            (replace(A, quantity="1", price="500", info=script),),
            _NO_FAULTS,
            {"price_collar": "0.05"},
            _LOOKS,
        )
        for state, script in (("read", ()), ("unread", (f.error_500,)))
    ),
    Scenario(
        "bought at two prices",
        (A, _ALL, s.Submit("b", price="50"), s.Fill("b")),
        _NO_FAULTS,
        only=_LOOKS,
    ),
    _first_order("with little cash", cash="450"),
    Scenario("streamed", (s.Listen(), A, s.Poll(), s.Listen()), _NO_FAULTS, tries_all=True),
    *(
        Scenario(
            f"streamed, and filled in a gap of {seconds} s",
            (s.Listen(), A, s.Poll()),
            _NO_FAULTS,
            only=(s.Disturb,),
            then=(_SOME, s.Listen(seconds), s.Poll()),
        )
        for seconds in (4, 60)
    ),
    # The kill switch, and the settings
    Scenario("under the switch", (A, s.Trip()), (_ONCE, (("disk",),))),
    Scenario("halted", (A, s.Halt(cancel=(f.dropped,))), _NO_FAULTS),
    Scenario("after a halt", (s.Halt(), s.Poll(), s.Resume(), A), _NO_FAULTS),
    Scenario("at the order rate", (A,), _NO_FAULTS, {"max_orders_per_minute": 1}),
    Scenario("canceled at a restart", (A,), _NO_FAULTS, {"on_restart": "cancel"}),
    Scenario("with failing callbacks", (A, _SOME), _NO_FAULTS, {"callbacks_fail": True}),
    *(
        Scenario(f"{side}ing from {start}", (), _NO_FAULTS, settings, _SENDS, side)
        for side in get_args(Literal["buy", "sell"])
        for start in (3, -3, 12, -12)
        for settings in [{"starting_position": start}]
    ),
    _first_order("with room", (), max_position="100", max_notional="100000"),
    _first_order("with few sends", (("classes",),) * 3, max_sends=2),
    _first_order("with little time", (("classes",),) * 2, deadline_seconds=3),
    _first_order("with the venue ahead", (("every_fault",),), venue_clock_seconds=90),
    _first_order("with the venue behind", (("every_fault",),), venue_clock_seconds=-90),
)
