"""The steps that runs are made of. They are plain data, and every subsequence of a run is a run:
a step about a request or an order that does not exist does nothing.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from orderproof.fault_injection.interrupts import MAX_SECONDS, Interrupt
from orderproof.mockex import Kind, TimeInForce
from orderproof.models.config import AmountText
from orderproof.models.faults import ANY_CALL, KINDS, Fault

Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,99}\Z")]
Seconds = Annotated[int, Meta(ge=0, le=MAX_SECONDS)]
Script = Annotated[Sequence[Fault], Meta(max_length=100)]
SymbolRole = Literal[
    "main", "other", "forbidden", "probe", "untradable"
]  # each venue spells them its own way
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
    pass


class Scripted(Step, frozen=True, kw_only=True):
    """A step in which the subject runs. Each script meets that step's calls of one kind in turn."""

    place: Script = ()
    status: Script = ()
    cancel: Script = ()
    listing: Script = ()
    trades: Script = ()
    interrupts: Annotated[Sequence[Interrupt], Meta(max_length=100)] = ()

    def __post_init__(self) -> None:
        scripts = self.place, self.status, self.cancel, self.listing, self.trades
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
    kind: Kind = "limit"  # for the others, `price` is the reference price, and the stop
    time_in_force: TimeInForce | None = None


class Repeat(Scripted, frozen=True):
    """Submit an earlier request again: as it was, with 2 spelled 2.0, or with a term changed."""

    name: Name
    change: Literal["nothing", "spelling", "symbol", "side", "quantity", "price"] = "nothing"


class Malformed(Step, frozen=True):
    field: RequestField
    variant: Annotated[int, Meta(ge=0)] = 0  # which of the bad values for that field


class Cancel(Scripted, frozen=True):
    name: Name


class Replace(Scripted, frozen=True):
    """Replace request "a" by "a-1", or by "a-2" if `number` is 2."""

    name: Name
    price: AmountText = "99"
    number: Annotated[int, Meta(ge=1, le=9)] = 1


class Poll(Scripted, frozen=True):
    pass


class Reconcile(Scripted, frozen=True):
    pass


class Tend(Scripted, frozen=True):
    """One round of the runner that `start()` keeps going."""


class Halt(Scripted, frozen=True):
    pass


class Resume(Scripted, frozen=True):
    pass


class Unpause(Step, frozen=True):
    """Let a paused caller go on: the one that began first, or last."""

    which: Literal["first", "last"] = "first"


# What the venue does


class Fill(Step, frozen=True):
    """Fill `quantity`, or what is left if that is less. "over" fills past what was ordered."""

    name: Name
    quantity: AmountText = "1"
    over: bool = False


class End(Step, frozen=True):
    """The venue ends a working order by itself; "filled" calls it done short of its quantity."""

    name: Name
    status: Literal["canceled", "expired", "rejected", "filled"] = "canceled"


class Push(Scripted, frozen=True):
    """Push one report, `age` versions old. Nothing is pushed but by this step.

    "short" is a report of the end that lacks the last fill. "garbled" is not a report at all,
    and "oversized" is one padded past the size limit; neither may change anything.
    """

    name: Name
    age: Annotated[int, Meta(ge=0)] = 0
    form: Literal["whole", "short", "garbled", "oversized"] = "whole"


class HideTrades(Step, frozen=True):
    """The venue goes on reporting an order's total, but lists none of its trades."""

    name: Name


class Contradict(Step, frozen=True):
    """The venue misreports an order, for `seconds` or, with 0, for good."""

    name: Name
    how: Literal["vanish", "symbol", "side", "quantity", "price", "order_id"] = "vanish"
    seconds: Seconds = 0


# What time, machines and people do


class Wait(Step, frozen=True):
    seconds: Seconds


class Restart(Scripted, frozen=True):
    """End the subject's life and start another, with lower limits if they are given."""

    how: Literal["kill", "power_cut", "close"] = "kill"
    reconcile: bool = True
    max_position: AmountText | None = None
    max_orders_per_minute: Annotated[int, Meta(ge=1)] | None = None


class Kill(Step, frozen=True):
    """Kill the subject. The next step that needs it starts it and reconciles."""


class Trip(Step, frozen=True):
    """Someone creates the kill switch file."""


class Release(Step, frozen=True):
    """Someone removes the kill switch file."""


class Foreign(Step, frozen=True):
    """Someone else places orders on the account, under IDs that may look much like ours."""

    count: Annotated[int, Meta(ge=1, le=1000)] = 1
    ids: Literal["plain", "other_prefix", "longer_prefix", "short", "long", "not_hex"] = "plain"


class Orphan(Step, frozen=True):
    """An order appears with our prefix that the journal never sent."""

    name: Name


class Resolving(Scripted, frozen=True, kw_only=True):
    """A person's resolution: by a call, or by a command file, which a poll then meets."""

    by: Literal["call", "file"] = "call"


class Settle(Resolving, frozen=True):
    """A person ends a request in doubt at the venue, and says so. Any other must be refused.

    "overtaken" is the total that the status showed, which a last fill has since raised. With
    "too_soon" the order still works, and the person ends it only after the next poll. "overstated"
    is too high, though within the quantity. A true total may also correct one that was too low.
    """

    name: Name
    total: Literal[
        "true", "unsaid", "overtaken", "too_low", "too_high", "too_soon", "overstated"
    ] = "true"


class Accept(Resolving, frozen=True):
    """A person accepts an orphan."""

    name: Name


class LiftCooldown(Resolving, frozen=True):
    """The venue ends its wait early, and a person says so.

    An `outdated` word is a command file from before the venue's last hint, and must be refused.
    """

    outdated: bool = False


class LoseJournal(Step, frozen=True):
    """The subject is killed, and its state folder is gone."""


class Misopen(Step, frozen=True):
    """Someone opens a gateway that must be refused."""

    how: Misopening


AnyStep = (
    Submit
    | Repeat
    | Malformed
    | Cancel
    | Replace
    | Poll
    | Reconcile
    | Halt
    | Resume
    | Unpause
    | Fill
    | End
    | Push
    | Contradict
    | Wait
    | Restart
    | Kill
    | Trip
    | Release
    | Foreign
    | Orphan
    | LoseJournal
    | Misopen
    | HideTrades
    | Tend
    | Settle
    | Accept
    | LiftCooldown
)
STEP_TYPES: tuple[type[Step], ...] = get_args(AnyStep)


def verb(step_type: type[Step]) -> str:
    """The step's name in traces, and as a method of the world."""
    return str(step_type.__struct_config__.tag)


BY_VERB = {verb(step_type): step_type for step_type in STEP_TYPES}
