"""Each state that a position can be in: how it is guarded, and what the market has done to it."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, get_args

from msgspec.structs import replace

from orderproof.models import faults as f
from orderproof.models import steps as s
from orderproof.models.engines.scenarios.scenario import (
    ALL,
    BLIND,
    DEEP,
    DISK,
    KILLED,
    LOOK,
    LOOKS,
    NO_FAULTS,
    ONCE,
    SOME,
    A,
    Depths,
    Scenario,
    sent,
)
from orderproof.models.steps import Step

_LONG = {"starting_position": 3}
_STOP = s.Exit("a")
_EXITS = (s.Exit, s.Protect, s.Bracket, s.Flatten)
_SOLD = replace(A, side="sell", quantity="2")
_LOSS = (A, ALL, s.Poll(), s.Exit("b", quantity="1", kind="limit"), s.Fill("b"), s.Poll())


def _long(state: str, *steps: Step, troubles: tuple[Depths, ...] = (), **more: Any) -> Scenario:
    return Scenario(f"long, {state}", steps, troubles, _LONG, holds=True, side="sell", **more)


_MARKET = {"market": True, "max_notional": "100000"}
_BOUGHT = replace(A, kind="market", price="100")
_ACTS = (s.Replace, s.Protect, s.Flatten, s.Halt, s.Exit, s.Submit, s.Restart)
_EVENTS = (s.Move, s.Wait, s.TradeByHand, s.Liquidate, s.ChangeRules, s.Transfer, s.LoseJournal)
_SHORTED = replace(_BOUGHT, side="sell")
_GUARDED: dict[str, tuple[Step, ...]] = {
    "long with no stop": (_BOUGHT,),
    "long with a stop": (replace(_BOUGHT, name="b"), s.Exit("a", quantity="3")),
    "long with a stop-limit": (replace(_BOUGHT, name="b"), s.Exit("a", kind="stop_limit")),
    "long with an OCO": (replace(_BOUGHT, name="b"), s.Bracket("a", oco=True)),
    "long by half of a bracket": (s.Bracket("a"), SOME),
    "long by a bracket": (s.Bracket("a"), ALL),
    "long and protected": (_BOUGHT, s.Protect(target="10")),
    "long in part, and protected": (replace(A, price="99"), SOME, s.Protect()),
}
_LESS_USUAL: dict[str, tuple[Step, ...]] = {
    "long with a lasting stop": (replace(_BOUGHT, name="b"), s.Exit("a", time_in_force="gtc")),
    "long by a fraction too, and protected": (replace(_BOUGHT, quantity="2.5"), s.Protect()),
    "long and protected, with a bid": (_BOUGHT, s.Submit("b", price="80"), s.Protect()),
    "short with a stop": (replace(_SHORTED, name="b"), s.Exit("a", "buy", "3", "110")),
    "short and protected": (_SHORTED, s.Protect()),
}
_ANSWERS: tuple[tuple[Step, ...], ...] = ((s.Flatten(),), (s.Halt(),), (s.Rest(), s.Protect("5")))
_NEXT_TRADE = (s.Move("100"), s.Protect("5"), s.Poll(), replace(_BOUGHT, name="c"))
_NEXT_DAY = (s.Rest(), s.Wait(s.DAY_SECONDS), s.Move("95"))
_ACCOUNTS: dict[str, dict[str, Any]] = {
    "": {},
    ", beside others": {"others_hold": 5},
    ", under a loss limit": {"max_daily_loss": "15"},
}


def _in_a_market() -> Iterator[Scenario]:
    """Each way to hold a position meets each act under each fault, and each event in the market."""
    for name, steps in (_GUARDED | _LESS_USUAL).items():
        about = "a/stop" if isinstance(steps[0], s.Bracket) else "a"
        first = Scenario(name, steps, NO_FAULTS, _MARKET, _EVENTS, about=about, holds=True)
        pair = replace(first, is_a_pair=True)
        yield replace(pair, only=(s.Cancel, s.Replace, s.Protect))
        under_a_limit = _MARKET | {"max_daily_loss": "150"}
        yield replace(pair, only=(s.Move,), then=_NEXT_TRADE)
        for side in ("buy", "sell"):
            unaware = (replace(_BOUGHT, name="c", side=side), s.Rest(), s.Move("95"))
            yield replace(pair, only=(s.TradeByHand,), then=unaware, settings=under_a_limit)
        yield replace(pair, only=(s.TradeByHand,), then=_NEXT_DAY, settings=under_a_limit)
        if name in _LESS_USUAL:
            yield replace(pair, only=(s.Move, s.Flatten, s.Submit))
            yield replace(first, troubles=(ONCE,), only=(s.Flatten,))
            continue
        yield replace(first, troubles=(DEEP[:1],), only=_ACTS)
        for account, settings in _ACCOUNTS.items():
            yield replace(first, state=name + account, settings=_MARKET | settings)
        for then, others in product(_ANSWERS, (0, 5)):
            yield replace(pair, then=then, settings=_MARKET | {"others_hold": others})


OF_POSITIONS = (
    _long("with no exit", troubles=(DEEP[:2], (("races",),), *DISK), only=_EXITS),
    _long("with a stop", _STOP, troubles=(DEEP[:1],), tries_all=True),
    _long("and its symbol dropped", s.Protect(), s.Restart(drops_symbol=True), only=_EXITS),
    Scenario(
        "short, with no exit",
        (),
        NO_FAULTS,
        {"starting_position": -3},
        _EXITS,
        holds=True,
    ),
    _long("with a part-filled stop", _STOP, s.Fill("a")),
    _long("with a moved stop", _STOP, s.Replace("a"), then=(s.Fill("a-1"),)),
    _long("under the switch", _STOP, s.Halt()),
    _long("with a sale that works", _SOLD, only=_EXITS),
    *(
        _long(f"with a sale amended: {how}", _SOLD, s.Amend("a", how), s.Poll(), only=_EXITS)
        for how in get_args(Literal["price", "less", "more", "replace"])
    ),
    _long("with a sale in doubt", replace(_SOLD, place=(f.lost_reply,), status=BLIND), only=_EXITS),
    _long("with a buy in doubt", sent(f.lost_reply, status=BLIND), only=_EXITS),
    _long("and not reconciled", s.Reconcile(info=(f.dropped,)), only=_EXITS),
    _long("and just sold by hand", s.TradeByHand("sell"), only=_EXITS),
    _long("and sold by hand", s.TradeByHand("sell"), s.Rest(), only=_EXITS),
    *(
        Scenario(
            f"sold by hand, and the journal {how}",
            (s.BackUp(), A, ALL, s.TradeByHand("sell", 3), s.Rest(), loss, s.Reconcile()),
            NO_FAULTS,
            only=_EXITS,
        )
        for how, loss in (("lost", s.LoseJournal()), ("restored", s.Restore()))
    ),
    *(
        Scenario(
            f"a stop was moved, and the journal {how}",
            (A, ALL, s.Exit("b"), s.BackUp(), s.Replace("b"), *fills, loss),
            NO_FAULTS,
            {"on_orphan": policy},
            LOOKS,
            then=(s.Fill("b-1"),),
        )
        for how, loss in (("lost", s.LoseJournal()), ("restored", s.Restore()))
        for fills, policy in (((s.Fill("b-1", "2"),), "alert"), ((), "alert"), ((), "adopt"))
    ),
    _long(
        "with a stop, and the journal lost",
        _STOP,
        s.LoseJournal(),
        troubles=(ONCE,),
        only=(s.Restart,),
        then=(s.Halt(),),
    ),
    _long("with an OCO", s.Bracket("a", oco=True), troubles=(ONCE,), tries_all=True),
    _long("and being flattened", A, s.Flatten(place=(f.dropped,) * 4), troubles=KILLED),
    Scenario("a bracket waits", (s.Bracket("a"), SOME), NO_FAULTS, holds=True, tries_all=True),
    Scenario("a bracket's exits work", (s.Bracket("a"), ALL, s.Poll()), NO_FAULTS, holds=True),
    Scenario("bought, less a fee", (A, ALL, s.Push("a")), (ONCE,), {"fees": True}, _EXITS),
    Scenario(
        "bought, less a fee that is unread",
        (replace(A, quantity=_STOP.quantity), ALL, s.Poll(trades=(f.endpoint_down,))),
        NO_FAULTS,
        {"fees": True},
        _EXITS,
    ),
    Scenario(
        "a bracket in doubt",
        (s.Bracket("a", place=(f.lost_reply,), status=BLIND),),
        NO_FAULTS,
        holds=True,
    ),
    Scenario(
        "a bracket's exits work, less a fee",
        (s.Bracket("a"), ALL, *LOOK, s.Wait(31)),
        NO_FAULTS,
        {"fees": True},
        LOOKS,
    ),
    Scenario("past the day's loss", _LOSS, NO_FAULTS, {"max_daily_loss": "15"}, holds=True),
    _long("and protected", s.Protect(), troubles=(DEEP[:1], (("races",),), *DISK), only=_ACTS),
    *_in_a_market(),
)
