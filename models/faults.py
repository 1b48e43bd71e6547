"""The faults that a step's script can hold: one table row for each that can meet a call.

`place=[lost_reply, refused]` spoils a step's first and second placement; `ok` lets a call pass.
"""

from collections.abc import Hashable
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from orderproof.fault_injection import Boundary, Interrupt, Route
from orderproof.fault_injection.simulated.network import cut_off as _cut_off
from orderproof.fault_injection.simulated.network import garble, nest_too_deep, proxy_error
from orderproof.mockex import HintForm, Verdict

# The bounds of a healthy world, which a subject may rely on.
MAX_DELAY_SECONDS = 14
MAX_LAG_SECONDS = 14
LASTING_SECONDS = 60

CallKind = Literal["place", "status", "cancel", "amend", "listing", "trades", "info"]
ANY_CALL: tuple[CallKind, ...] = ("place", "status", "cancel", "amend", "listing", "trades", "info")
_READS: tuple[CallKind, ...] = ("status", "listing", "trades", "info")
_WRITES: tuple[CallKind, ...] = ("place", "cancel", "amend")


class FaultKind(Struct, frozen=True):
    story: str  # {s} is the fault's seconds
    route: Route = Route()
    meets: tuple[CallKind, ...] = ANY_CALL
    seconds: tuple[int, ...] = ()  # the values that engines draw; the first is the default
    verdict: Verdict | None = None  # what the venue answers in place of the truth
    acts: bool = True  # whether the venue acts before it gives that verdict
    hint: HintForm | None = None
    limits_orders_only: bool = False  # its wait leaves reads and cancels free
    lags: bool = False
    fills: Literal["part", "all"] | None = None  # as it is placed, or just before it is canceled
    alters: bool = False  # the order is reported with another quantity from the start
    hides: bool = False  # the order vanishes once the venue has acknowledged it
    lasting: bool = False  # it meets every call of its kind for a minute
    slows_cancel: bool = False  # where a venue only accepts a cancel, and does it later
    drops_id: bool = False
    swaps_order: bool = False
    misdates: bool = False
    ignores_cursor: bool = False
    exotic: bool = False  # a 4xx that does not mean "no", or a wait or a date that is not meant
    locks_out: bool = False  # every call gets its verdict, for its seconds
    late: bool = False  # beyond the bounds above

    @property
    def within_bounds(self) -> bool:
        """Whether a healthy venue on a real network can do this."""
        return not (self.late or self.hides or self.alters or self.swaps_order or self.exotic)

    @property
    def denies(self) -> bool:
        """Whether it says no, and acts all the same."""
        return self.verdict == "refused" and self.acts

    @property
    def misleads(self) -> bool:
        """Whether it can leave a careful subject wrong about an order."""
        return self.late or self.hides or self.alters or self.denies

    @property
    def looks(self) -> Hashable:
        """What the caller sees of it. Faults that look alike differ only in what the venue did."""
        route = self.route
        connects = route.request not in ("unreachable", "outage")
        return connects, route.reply, route.spoil, self.verdict, self.hint, self.drops_id

    def class_at(self, call: CallKind) -> Hashable:
        """Whether the venue acts, and what kind of answer comes. One fault stands for its class."""
        route = self.route
        answer = "true"
        if route.request in ("unreachable", "outage"):
            answer = "none" if call in _WRITES else "unclear"
        elif self.locks_out:
            answer = "refused" if call in _WRITES else "unclear"
        elif self.verdict in ("refused", "rate_limited", "banned"):
            answer = "refused" if self.verdict == "refused" else "wait"
        elif self.verdict or route.spoil or self.drops_id or route.reply in ("reset", "timeout"):
            answer = "unclear"
        if call not in _WRITES:
            return answer, self.lags
        acts = "later" if route.request == "delayed" else route.request == "arrives" and self.acts
        return answer, acts, self.fills, self.slows_cancel


KINDS: dict[str, FaultKind] = {}


class Fault(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    seconds: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if self.name not in KINDS:
            raise ValueError(f"there is no fault named {self.name[:40]!r}")
        allowed = KINDS[self.name].seconds
        lowest, highest = (min(allowed), max(allowed)) if allowed else (0, 0)
        if not lowest <= self.seconds <= highest:
            raise ValueError(f"{self.name} takes from {lowest} to {highest} seconds")

    def __call__(self, seconds: int) -> Self:
        return type(self)(self.name, seconds)

    def __repr__(self) -> str:
        return f"{self.name}({self.seconds})" if self.seconds else self.name

    @property
    def story(self) -> str:
        return KINDS[self.name].story.format(s=self.seconds)


def usual(name: str) -> Fault:
    """The fault of that name, at its default length."""
    return Fault(name, *KINDS[name].seconds[:1])


def _define(name: str, kind: FaultKind) -> Fault:
    KINDS[name] = kind
    return usual(name)


def _gateway_error(status: int, *, acted: bool) -> Fault:
    route = Route("arrives" if acted else "dropped", spoil=proxy_error(status))
    story = f"{status} {'after' if acted else 'before'} the venue acts"
    return _define(
        f"{'acted' if acted else 'error'}_{status}", FaultKind(story, route, exotic=status < 500)
    )


def _venue_says(
    name: str,
    story: str,
    verdict: Verdict,
    *,
    acts: bool = False,
    hint: HintForm | None = None,
    seconds: tuple[int, ...] = (),
) -> Fault:
    return _define(name, FaultKind(story, verdict=verdict, acts=acts, hint=hint, seconds=seconds))


def _late(name: str, more: str, **changes: object) -> Fault:
    story = f"the request lands {{s}} s late, beyond all bounds{more}"
    kind = FaultKind(story, Route("delayed", "timeout"), ("place",), (120, 60, 600), late=True)
    return _define(name, replace(kind, **changes))


_DELAYS = (MAX_DELAY_SECONDS, 1, 3, 12)
_LAGS = (MAX_LAG_SECONDS, 1, 3)
_THREE_DAYS = 259_200  # the longest ban that a venue documents
_WAITS = (5, 1, 20, 45, 3600)

ok = _define("ok", FaultKind("no fault"))

# The request
unreachable = _define("unreachable", FaultKind("connection refused", Route("unreachable")))
outage = _define("outage", FaultKind("an outage of {s} s", Route("outage"), seconds=(20, 2, 300)))
dropped = _define("dropped", FaultKind("the request is dropped", Route("dropped", "timeout")))
delayed = _define(
    "delayed",
    FaultKind("the request lands {s} s later", Route("delayed", "timeout"), _WRITES, _DELAYS),
)
queued = _define(
    "queued",
    FaultKind(
        "a proxy answers 504, and the request lands {s} s later",
        Route("delayed", spoil=proxy_error(504)),
        _WRITES,
        _DELAYS,
    ),
)
late = _late("late", "")
backlog = _late("backlog", ", as do all for a minute", lasting=True)
late_filled = _late("late_filled", ", and fills", fills="all")
late_altered = _late("late_altered", ", and shows another quantity", alters=True)

# The reply
lost_reply = _define("lost_reply", FaultKind("the reply is lost", Route(reply="reset")))
timeout = _define("timeout", FaultKind("the venue acts and never replies", Route(reply="timeout")))
slow = _define("slow", FaultKind("the reply takes {s} s", Route(reply="slow"), seconds=(4, 1, 9)))
error_408 = _gateway_error(408, acted=False)
error_500 = _gateway_error(500, acted=False)
error_502 = _gateway_error(502, acted=False)
error_503 = _gateway_error(503, acted=False)
error_504 = _gateway_error(504, acted=False)
acted_404 = _gateway_error(404, acted=True)
acted_408 = _gateway_error(408, acted=True)
acted_500 = _gateway_error(500, acted=True)
acted_502 = _gateway_error(502, acted=True)
acted_503 = _gateway_error(503, acted=True)
acted_504 = _gateway_error(504, acted=True)
error_unknown = _venue_says("error_unknown", "'status unknown', not acted", "status_unknown")
acted_unknown = _venue_says("acted_unknown", "'status unknown', acted", "status_unknown", acts=True)
acted_unlisted = _define(
    "acted_unlisted",
    FaultKind("an unlisted error code after the venue acts", verdict="unlisted_error", exotic=True),
)
garbled = _define("garbled", FaultKind("a garbled 200", Route(spoil=garble)))
cut_off = _define("cut_off", FaultKind("a 200 that is cut off", Route(spoil=_cut_off)))
html = _define("html", FaultKind("a 200 in HTML", Route(spoil=proxy_error(200))))
portal = _define(
    "portal", FaultKind("a proxy answers 200 by itself", Route("dropped", spoil=proxy_error(200)))
)
too_deep = _define("too_deep", FaultKind("a 200 nested too deep", Route(spoil=nest_too_deep)))
no_id = _define("no_id", FaultKind("a 200 without an ID", drops_id=True))
wrong_order = _define(
    "wrong_order",
    FaultKind("a 200 about another order", meets=(*_WRITES, "status"), swaps_order=True),
)
same_page = _define(
    "same_page",
    FaultKind(
        "for a minute, listings give their first page whatever the cursor",
        meets=("listing",),
        ignores_cursor=True,
        lasting=True,
        exotic=True,
    ),
)
misdated = _define(
    "misdated",
    FaultKind(
        "a proxy dates the reply {s} s after 1970",
        seconds=(1, 4_000_000_000),
        misdates=True,
        exotic=True,
    ),
)

# Refusals and rate limits
refused = _define(
    "refused", FaultKind("a definite refusal", meets=_WRITES, verdict="refused", acts=False)
)
no_funds = _define(
    "no_funds",
    replace(KINDS["refused"], story="for a minute, no funds", meets=("place",), lasting=True),
)
_DENIED = FaultKind(
    "a refusal, and the order is placed all the same",
    meets=("place",),
    verdict="refused",
    exotic=True,
)
refused_but_placed = _define("refused_but_placed", _DENIED)
refused_but_filled = _define(
    "refused_but_filled", replace(_DENIED, story=f"{_DENIED.story}, and fills", fills="all")
)
locked_out = _define(
    "locked_out",
    FaultKind(
        "the credentials expire, and are renewed after {s} s",
        seconds=(45, 5, 300),
        verdict="unauthorized",
        acts=False,
        locks_out=True,
    ),
)
rate_limited = _venue_says(
    "rate_limited", "429, retry after {s} s", "rate_limited", hint="seconds", seconds=_WAITS
)
rate_limited_date = _venue_says(
    "rate_limited_date", "429 with a date {s} s ahead", "rate_limited", hint="date", seconds=_WAITS
)
rate_limited_bare = _venue_says(
    "rate_limited_bare", "429 with no hint", "rate_limited", hint="missing"
)
rate_limited_vague = _venue_says(
    "rate_limited_vague", "429 with an unreadable hint", "rate_limited", hint="unreadable"
)
rate_limited_absurd = _define(
    "rate_limited_absurd",
    FaultKind(
        "429, retry after {s} s, which no venue means",
        verdict="rate_limited",
        acts=False,
        hint="seconds",
        seconds=(1_800_000_000, _THREE_DAYS + 100),
        exotic=True,
    ),
)
too_many_orders = _define(
    "too_many_orders",
    FaultKind(
        "429 for new orders, retry after {s} s",
        meets=("place",),
        seconds=(45, 5),
        verdict="rate_limited",
        acts=False,
        hint="seconds",
        limits_orders_only=True,
    ),
)
unavailable = _venue_says(
    "unavailable", "503, retry after {s} s", "unavailable", hint="seconds", seconds=_WAITS
)
acted_unavailable = _venue_says(
    "acted_unavailable",
    "503 with a date {s} s ahead, after the venue acts",
    "unavailable",
    acts=True,
    hint="date",
    seconds=_WAITS,
)
banned = _venue_says(
    "banned", "418, a ban of {s} s", "banned", hint="seconds", seconds=(120, 5, _THREE_DAYS)
)

# Reads and fills
stale = _define(
    "stale", FaultKind("the read trails by {s} s", meets=_READS, seconds=_LAGS, lags=True)
)
lagging = _define(
    "lagging",
    FaultKind(
        "such reads trail by {s} s for a minute",
        meets=_READS,
        seconds=_LAGS,
        lags=True,
        lasting=True,
    ),
)
endpoint_down = _define(
    "endpoint_down",
    FaultKind(
        "such calls get 502 for a minute", Route("dropped", spoil=proxy_error(502)), lasting=True
    ),
)
vanishes = _define(
    "vanishes", FaultKind("the venue answers, and the order vanishes", meets=("place",), hides=True)
)
vanishes_unheard = _define(
    "vanishes_unheard",
    FaultKind(
        "the reply is lost, and no read finds the order",
        Route(reply="reset"),
        ("place",),
        hides=True,
    ),
)
altered = _define(
    "altered",
    FaultKind(
        "the order part-fills, and shows another quantity",
        meets=("place",),
        alters=True,
        fills="part",
    ),
)
slow_cancel = _define(
    "slow_cancel",
    FaultKind(
        "the cancel is accepted, and takes {s} s",
        meets=("cancel",),
        seconds=(600, 2, 45),
        slows_cancel=True,
    ),
)
fills = _define("fills", FaultKind("the order fills meanwhile", meets=_WRITES, fills="all"))
part_fills = _define(
    "part_fills", FaultKind("the order part-fills meanwhile", meets=_WRITES, fills="part")
)
fills_unheard = _define(
    "fills_unheard",
    FaultKind("the order fills, and the reply is lost", Route(reply="reset"), _WRITES, fills="all"),
)
fills_then_504 = _define(
    "fills_then_504",
    FaultKind(
        "the order fills, and a proxy answers 504",
        Route(spoil=proxy_error(504)),
        _WRITES,
        fills="all",
    ),
)


def kill(at: Boundary, nth: int = 1) -> Interrupt:
    """SIGKILL the subject at the step's `nth` boundary of this kind."""
    return Interrupt("kill", at, nth)


def power_cut(at: Boundary, nth: int = 1) -> Interrupt:
    """Kill the subject, and lose all that its disk has not synced."""
    return Interrupt("power_cut", at, nth)


def pause(at: Boundary, nth: int = 1) -> Interrupt:
    """Hold the caller there while later steps run, until `unpause` or healing."""
    return Interrupt("pause", at, nth)


def fail(at: Boundary, nth: int = 1, seconds: int = 0) -> Interrupt:
    """Fail that disk operation, and for `seconds` all others of its kind."""
    return Interrupt("fail", at, nth, seconds)
