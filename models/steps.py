"""The steps that runs are made of. They are plain data, and every subsequence of a run is a run:
a step about a request or an order that does not exist does nothing.

A step's class also tells the engines all that they need to draw it. What it does is the method of
its name, on the market (`world/market.py`) or on the driver of each subject that offers it.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Meta, Struct

from orderproof.fault_injection.simulated.interrupts import MAX_SECONDS, Interrupt
from orderproof.mockex import StreamFault, TimeInForce
from orderproof.models.config import AmountText
from orderproof.models.faults import ANY_CALL, KINDS, CallKind, Fault

Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_/:-]{0,99}\Z")]
Distance = Annotated[str, Meta(pattern=r"\A-?[0-9]{1,2}(\.[0-9]{1,4})?\Z")]
Seconds = Annotated[int, Meta(ge=0, le=MAX_SECONDS)]
Script = Annotated[Sequence[Fault], Meta(max_length=100)]
# For each field. A value that is listed twice is drawn twice as often; the first is the plainest.
Draws = Mapping[str, tuple[object, ...]]
# Which requests or orders a step can usefully be about.
About = Literal["new", "asked", "live", "placed", "held", "working", "filled", "stuck", "orphan"]
# Each venue spells these its own way.
SymbolRole = Literal["main", "other", "forbidden", "probe", "untradable"]
RequestField = Literal[
    "quantity",
    "limit_price",
    "side",
    "symbol",
    "request_id",
    "request",
    "time_in_force",
    "stop_price",
    "new_id",  # of a replacement
]
Misopening = Literal[
    "second_writer",
    "no_limits",
    "partial_limits",
    "float_limit",
    "float_starting_position",
    "no_orders_a_minute",
    "no_symbols",
    "text_as_symbols",
    "other_namespace",
    "bad_prefix",
    "other_starting_position",
]
Kind = Literal["limit", "market", "stop", "stop_limit", "post_only"]
Misreport = Literal["vanish", "symbol", "side", "quantity", "price", "order_id"]
ForeignIds = Literal["plain", "other_prefix", "longer_prefix", "short", "long", "not_hex"]
GivenTotal = Literal["true", "unsaid", "overtaken", "too_low", "too_high", "too_soon", "overstated"]

DAY_SECONDS = 24 * 3600
TINY = "0." + "0" * 29 + "1"  # past the 28 digits at which Python's operators round
_READS: tuple[CallKind, ...] = ("listing", "status", "cancel", "trades")


def _snake_case(name: str) -> str:
    return "".join(f"_{letter}" if letter.isupper() else letter for letter in name)[1:].lower()


class Step(
    Struct,
    frozen=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    tag_field="step",
    tag=_snake_case,
):
    draws: ClassVar[Draws] = {}
    about: ClassVar[About | None] = None
    weight: ClassVar[int] = 1  # how often a gateway meets it, where no focus says otherwise


class Scripted(Step, frozen=True, kw_only=True):
    """A step in which the subject runs. Each script meets that step's calls of one kind in turn."""

    calls: ClassVar[tuple[CallKind, ...]] = ()  # that it can make, the likeliest first

    place: Script = ()
    status: Script = ()
    cancel: Script = ()
    amend: Script = ()
    listing: Script = ()
    trades: Script = ()
    info: Script = ()
    interrupts: Annotated[Sequence[Interrupt], Meta(max_length=100)] = ()

    def __post_init__(self) -> None:
        scripts = (
            self.place,
            self.status,
            self.cancel,
            self.amend,
            self.listing,
            self.trades,
            self.info,
        )
        for call, script in zip(ANY_CALL, scripts, strict=True) if any(scripts) else ():
            for fault in script:
                if call not in KINDS[fault.name].meets:
                    raise ValueError(f"{fault.name} cannot meet a {call} call")


# What the subject's callers do


class Submit(Scripted, frozen=True):
    name: Name
    side: Literal["buy", "sell"] = "buy"
    quantity: AmountText = "2"
    price: AmountText = "100"
    symbol: SymbolRole = "main"
    kind: Kind = "limit"  # with no limit, `price` is the reference price, and the stop
    time_in_force: TimeInForce | None = None

    about, weight, calls = "new", 6, ("place", "status", "cancel")
    draws: ClassVar[Draws] = {
        "side": ("buy", "sell"),
        "quantity": (*["2"] * 16, *["1", "3"] * 4, "4", "10", "11", "2" + TINY[1:]),
        "price": (*["100"] * 12, "50", "50", "99.993", "99.993", "500", "501"),
        "kind": (*["limit"] * 16, "market", "market", "stop", "stop_limit", "post_only"),
        "time_in_force": (*[None] * 27, "ioc", "gtc", "day"),
        "symbol": (*["main"] * 40, *["other"] * 8, "forbidden", "untradable"),
    }


class Exit(Scripted, frozen=True):
    """Submit a reduce-only request in the main symbol."""

    name: Name
    side: Literal["buy", "sell"] = "sell"
    quantity: AmountText = "2"
    price: AmountText = "90"
    kind: Kind = "stop"
    time_in_force: Literal["gtc"] | None = None

    about, calls = "new", ("place", "status", "trades")
    draws: ClassVar[Draws] = {
        "side": ("sell", "sell", "sell", "buy"),
        "quantity": ("2", "2", "1", "1", "3", "4"),
        "price": ("90", "90", "110", "90.03", "600"),
        "kind": ("stop", "stop", "limit", "market", "stop_limit", "post_only"),
        "time_in_force": (None, None, None, None, "gtc"),
    }


class Bracket(Scripted, frozen=True):
    """An entry at 100 with exits 10 away from that, or with `oco` those exits alone.

    `side` is the entry's. The legs are named as "a/stop" and "a/target".
    """

    name: Name
    side: Literal["buy", "sell"] = "buy"
    quantity: AmountText = "2"
    oco: bool = False

    about, calls = "new", ("place", "status")
    draws: ClassVar[Draws] = {
        "side": ("buy", "buy", "sell"),
        "quantity": ("2", "2", "3", "1"),
        "oco": (False, True),
    }


class Protect(Scripted, frozen=True):
    """Protect the main symbol. Each price lies so far from 100, on its own side of the position.

    So `stop=10` is 90 for a long or for no position, and 110 for a short. None takes it away.
    """

    stop: Distance | None = "10"
    target: Distance | None = None

    calls = ("place", "cancel", "status", "info")
    draws: ClassVar[Draws] = {
        "stop": ("10", "10", "10", "5", "5", "7.97", "-2", None),
        "target": (None, None, "10", "4"),
    }


class Repeat(Scripted, frozen=True):
    """Submit an earlier request again: as it was, with 2 spelled 2.0, or with a term changed."""

    name: Name
    change: Literal["nothing", "spelling", "symbol", "side", "quantity", "price"] = "nothing"

    about = "asked"
    draws: ClassVar[Draws] = {
        "change": (*["nothing"] * 4, "spelling", "spelling", "symbol", "side", "quantity", "price")
    }


class Malformed(Step, frozen=True):
    field: RequestField
    variant: Annotated[int, Meta(ge=0)] = 0  # which of the bad values for that field

    draws: ClassVar[Draws] = {"field": get_args(RequestField), "variant": tuple(range(22))}


class Cancel(Scripted, frozen=True):
    name: Name

    about, weight, calls = "live", 2, ("cancel", "status")


class Replace(Scripted, frozen=True):
    """Replace request "a" by "a-1", or by "a-2" if `number` is 2. A stop gets a new stop price."""

    name: Name
    price: AmountText = "99"
    number: Annotated[int, Meta(ge=1, le=9)] = 1

    about, calls = "placed", ("cancel", "status", "place")
    draws: ClassVar[Draws] = {
        "price": (*["99"] * 5, "99.993", "92", "105", "600"),
        "number": (1, 1, 1, 2),
    }


class Poll(Scripted, frozen=True):
    weight, calls = 3, _READS


class Reconcile(Scripted, frozen=True):
    weight, calls = 2, (*_READS, "info")


class Tend(Scripted, frozen=True):
    """One round of the runner that `start()` keeps going."""

    calls = (*_READS, "info")


class Halt(Scripted, frozen=True):
    calls = ("cancel", "status")


class CancelAll(Scripted, frozen=True):
    """A halt that cancels the exits too."""

    calls = ("cancel", "status")


class Flatten(Scripted, frozen=True):
    calls = ("place", "cancel", "status", "listing", "info")


class Listen(Scripted, frozen=True):
    """The thread that `start()` keeps on the venue's stream runs for so long."""

    seconds: Annotated[int, Meta(ge=1, le=600)] = 1

    draws: ClassVar[Draws] = {"seconds": (1, 1, 1, 12, 60)}


class Resume(Scripted, frozen=True):
    pass


class Unpause(Step, frozen=True):
    """Let a paused caller go on: the one that began first, or last."""

    which: Literal["first", "last"] = "first"

    weight = 2
    draws: ClassVar[Draws] = {"which": ("first", "last")}


# What the venue does


class Fill(Step, frozen=True):
    """Fill `quantity`, or what is left if that is less. "over" fills past what was ordered.

    With `thirds`, it fills so many thirds of the order, whatever its size.
    """

    name: Name
    quantity: AmountText = "1"
    over: bool = False
    thirds: Annotated[int, Meta(ge=0, le=3)] = 0

    about, weight = "working", 3
    draws: ClassVar[Draws] = {
        "quantity": ("1", "1", "1", "0.5", "20", "20", "0.03", TINY),
        "over": (*[False] * 15, True),
    }


class End(Step, frozen=True):
    """The venue ends a working order by itself; "filled" calls it done short of its quantity."""

    name: Name
    status: Literal["canceled", "expired", "rejected", "filled"] = "canceled"

    about = "working"
    draws: ClassVar[Draws] = {"status": ("canceled", "canceled", "expired", "rejected", "filled")}


class Push(Scripted, frozen=True):
    """Push one report, `age` versions old. Nothing is pushed but by this step.

    "short" is a report of the end that lacks the last fill. "garbled" is not a report at all,
    and "oversized" is one padded past the size limit; neither may change anything.
    """

    name: Name
    age: Annotated[int, Meta(ge=0)] = 0
    form: Literal["whole", "short", "garbled", "oversized"] = "whole"

    about, weight = "held", 2
    draws: ClassVar[Draws] = {
        "age": (0, 0, 0, 1, 1, 2),
        "form": (*["whole"] * 8, *["short"] * 6, "garbled", "garbled", "oversized"),
    }


class Disturb(Step, frozen=True):
    """Something goes wrong on each stream that the subject has open."""

    how: StreamFault = "drop"

    draws: ClassVar[Draws] = {"how": get_args(StreamFault)}


class HideTrades(Step, frozen=True):
    """The venue goes on reporting an order's total, but lists none of its trades."""

    name: Name

    about = "held"


class Contradict(Step, frozen=True):
    """The venue misreports an order, for `seconds` or, with 0, for good."""

    name: Name
    how: Misreport = "vanish"
    seconds: Seconds = 0

    about = "held"
    draws: ClassVar[Draws] = {
        "how": ("vanish", "vanish", *get_args(Misreport)),
        "seconds": (0, 20, 100),
    }


class Amend(Step, frozen=True):
    """Someone changes our order in the broker's app. "replace" may give it a new ID."""

    name: Name
    how: Literal["price", "less", "more", "replace"] = "price"

    about = "working"
    draws: ClassVar[Draws] = {"how": ("price", "less", "more", "replace")}


class Correct(Step, frozen=True):
    """The venue halves an order's last trade, takes it back, or lists it under a new ID."""

    name: Name
    how: Literal["lower", "bust", "reissue"] = "lower"

    about = "filled"
    draws: ClassVar[Draws] = {"how": ("lower", "bust", "reissue")}


class TradeByHand(Step, frozen=True):
    """Someone trades the main symbol in the broker's app."""

    side: Literal["buy", "sell"] = "buy"
    quantity: Annotated[int, Meta(ge=1, le=1000)] = 2

    draws: ClassVar[Draws] = {"side": ("buy", "sell"), "quantity": (2, 5)}


class Transfer(Step, frozen=True):
    """Activity that is not a fill. A split doubles what is held of the main symbol."""

    kind: Literal["deposit", "dividend", "split", "funding"] = "deposit"

    draws: ClassVar[Draws] = {"kind": ("deposit", "dividend", "split", "funding")}


class ChangeRules(Step, frozen=True):
    """Until healing, the symbol of the last, fresh request is closed, or has a larger lot.

    With "tick" and "main_lot" those of the main symbol grow for good, on a venue that does that.
    """

    how: Literal["closed", "lot", "tick", "main_lot"] = "closed"

    draws: ClassVar[Draws] = {"how": ("closed", "lot", "tick", "main_lot")}


class Move(Step, frozen=True):
    """In a market, the price goes there: through every price on the way, or in one jump."""

    price: AmountText = "85"
    gaps: bool = False
    symbol: Literal["main", "other"] = "main"

    draws: ClassVar[Draws] = {
        "price": ("85", "95", "105", "115", "100", "70"),
        "gaps": (False, True),
        "symbol": ("main", "main", "main", "other"),
    }


class Liquidate(Step, frozen=True):
    """A futures venue closes the position in the main symbol, and keeps its margin."""


# What time, machines and people do


class Wait(Step, frozen=True):
    seconds: Seconds

    weight = 3
    draws: ClassVar[Draws] = {
        "seconds": (30, 30, 30, 31, 1, 5, 15, 29, 60, 120, 120, 600, 3600, 7200, DAY_SECONDS + 1)
    }


class Rest(Step, frozen=True):
    """The faults stop for a while, and the subject catches up. It is then judged as at healing."""


class Restart(Scripted, frozen=True):
    """End the subject's life and start another, with lower limits if they are given."""

    how: Literal["kill", "power_cut", "close"] = "kill"
    reconcile: bool = True
    max_position: AmountText | None = None
    max_orders_per_minute: Annotated[int, Meta(ge=1)] | None = None
    drops_symbol: bool = False  # the main one is left out of its limits, until the next restart

    calls = (*_READS, "info")
    draws: ClassVar[Draws] = {
        "how": ("kill", "kill", "power_cut", "power_cut", "close"),
        "reconcile": (True, True, True, False),
        "max_position": (None, None, None, None, "1", "2"),
        "max_orders_per_minute": (None, None, None, 1),
        "drops_symbol": (*[False] * 9, True),
    }


class Kill(Step, frozen=True):
    """Kill the subject. The next step that needs it starts it and reconciles."""


class Trip(Step, frozen=True):
    """Someone creates the kill switch file."""


class Release(Step, frozen=True):
    """Someone removes the kill switch file."""


class Foreign(Step, frozen=True):
    """Someone else places orders on the account, under IDs that may look much like ours."""

    count: Annotated[int, Meta(ge=1, le=1000)] = 1
    ids: ForeignIds = "plain"

    draws: ClassVar[Draws] = {"count": (1, 1, 3), "ids": get_args(ForeignIds)}


class Orphan(Step, frozen=True):
    """An order appears with our prefix that the journal never sent."""

    name: Name

    about = "new"


class Resolving(Scripted, frozen=True, kw_only=True):
    """A person's resolution: by a call, or by a command file, which a poll then meets."""

    by: Literal["call", "file"] = "call"

    draws: ClassVar[Draws] = {"by": ("call", "file")}


class Settle(Resolving, frozen=True):
    """A person ends a request in doubt at the venue, and says so. Any other must be refused.

    "overtaken" is the total that the status showed, which a last fill has since raised. With
    "too_soon" the order still works, and the person ends it only after the next poll. "overstated"
    is too high, though within the quantity. A true total may also correct one that was too low.
    """

    name: Name
    total: GivenTotal = "true"

    about = "stuck"
    draws: ClassVar[Draws] = {"total": ("true", *get_args(GivenTotal)), **Resolving.draws}


class Accept(Resolving, frozen=True):
    """A person accepts an orphan."""

    name: Name

    about = "orphan"


class LiftCooldown(Resolving, frozen=True):
    """The venue ends its wait early, and a person says so.

    An `outdated` word is a command file from before the venue's last hint, and must be refused.
    """

    outdated: bool = False

    draws: ClassVar[Draws] = {"outdated": (False, False, True), **Resolving.draws}


class LoseJournal(Step, frozen=True):
    """The subject is killed, and its state folder is gone."""


class BackUp(Step, frozen=True):
    """The subject is killed, and its state folder is copied."""


class Restore(Step, frozen=True):
    """The subject is killed, and the last backup takes the place of its state folder."""


class SwapAccount(Step, frozen=True):
    """The subject is killed, and given another account's credentials, or its own again."""


class Misopen(Step, frozen=True):
    """Someone opens a gateway that must be refused."""

    how: Misopening

    draws: ClassVar[Draws] = {"how": get_args(Misopening)}


def verb(step_type: type[Step]) -> str:
    """The step's name in traces, and as a method of the world."""
    return str(step_type.__struct_config__.tag)


STEP_TYPES: tuple[type[Step], ...] = tuple(
    each
    for each in list(globals().values())
    if isinstance(each, type) and issubclass(each, Step) and not each.__subclasses__()
)
BY_VERB = {verb(step_type): step_type for step_type in STEP_TYPES}


def name_for(number: int) -> str:
    letter = chr(ord("a") + number % 26)
    return letter if number < 26 else f"{letter}{number // 26}"
