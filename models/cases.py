"""One run of a program, as plain data: the market, and what goes wrong in it."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from orderproof.mockex import STREAM_FAULTS, StreamFault
from orderproof.models.faults import Fault, ok

SIGNAL, FILL, STREAM = "signal", "fill", "stream"  # beside calls, these can meet a trouble
STILL_SECONDS, LEG_SECONDS, _REST_SECONDS = 300, 480, 180

EventName = Literal[
    "gap",
    "session_close",
    "new_tick",
    "new_lot",
    "clock_step",
    "halt",
    "dust",
    "zero_price",
    "liquidation",
    "closed_by_hand",
    "early_gap",
    "expiry",
    "target_touched",
    "stalled_call",
    "torn_save",
    "down_at_an_exit",
]
# What healthy venues, machines and owners do.
EVENTS: dict[str, str] = {
    "gap": "a gap in the price, past any stop",
    "session_close": "the session's close, and the next day's opening",
    "new_tick": "a change to a tick ten times as large",
    "new_lot": "a change to a lot ten times as large",
    "clock_step": "a step of the machine's clock, 5 s ahead",
    "halt": "a halt of two minutes in its symbol",
    "dust": "a part fill that leaves too little to sell",
    "zero_price": "a minute in which the ticker says 0",
    "liquidation": "a liquidation of its position",
    "closed_by_hand": "a close of its position by hand",
    "early_gap": "a gap past its stop, just before it places that",
    "expiry": "an order that the venue takes, and then ends unfilled or half filled",
    "target_touched": "a touch of its target that fills half of it",
    "stalled_call": "a call that is never answered, on a connection that stays open",
    "torn_save": "a kill just as it has emptied a file, to write it anew",
    "down_at_an_exit": "90 s of downtime as an exit falls due, at a price that then stays",
    "late_signal": "a signal that comes just after the next one",
    "echoed_signal": "a signal that comes on time, and again just after the next one",
}
DOWN_AT_AN_EXIT_SECONDS = 90  # so that a signal on one-minute candles is no longer the latest
GAPS = {"gap", "early_gap"}
_KILLS = {
    "before": "the program is killed just before that",
    "after": "the program is killed before it hears the reply",
    "later": "the program is killed a few seconds later",
    "politely": "the program is stopped with SIGTERM a few seconds later",
}
_SIGNALS = {
    "twice": "it is delivered twice",
    "late": "it comes after the next one",
    "echoed": "it comes again after the next one",
}
_Name = Annotated[str, Meta(max_length=200)]
_Percent = Annotated[float, Meta(gt=0, le=50)]


class Trouble(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What befalls the `nth` call of one kind."""

    # "place", "cancel", "status" and so on; the path of a call that shows no order; or
    # "signal", "fill" or "stream", which are not calls
    call: _Name
    nth: Annotated[int, Meta(ge=1)] = 1
    fault: Fault = ok
    kill: Literal["before", "after", "later", "politely"] | None = None
    down_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 5
    stream: StreamFault | None = None
    stream_of: Literal["orders", "prices"] = "orders"
    signal: Literal["twice", "late", "echoed"] | None = None
    event: EventName | None = None

    @property
    def story(self) -> str:
        parts = [self.fault.story] if self.fault != ok else []
        parts += [_KILLS[self.kill]] if self.kill else []
        parts += [_SIGNALS[self.signal]] if self.signal else []
        parts += [EVENTS[self.event]] if self.event else []
        if self.stream:
            parts.append(f"on its stream of {self.stream_of}, {STREAM_FAULTS[self.stream]}")
        return ", and ".join(parts)

    @property
    def name(self) -> str:
        """As it is counted."""
        if self.kill:
            return f"kill_{self.kill}"
        if self.stream:
            return f"stream_{self.stream}"
        return f"signal_{self.signal}" if self.signal else self.event or self.fault.name


class Leg(NamedTuple):
    begins: float  # in seconds of trading since the moves began
    ends: float
    direction: int  # 1 is up
    level: float  # at its end, as a multiple of the price at which the market stood still


class Moves(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """From the `nth` call of one kind, the market stands still. Then it rises and falls.

    While it stands, a program comes to rest, and no new signal covers the damage. The moves then
    ask it for its target and its stop.
    """

    call: _Name
    nth: Annotated[int, Meta(ge=1)] = 1
    first: Literal["rise", "fall"] = "rise"
    up_percent: _Percent = 5
    down_percent: _Percent = 3
    pace: Annotated[int, Meta(ge=1, le=10_000)] = 1  # times as slow, for a slow program

    def legs(self, rounds: int) -> list[Leg]:
        up, down = (1, 1 + self.up_percent / 100), (-1, 1 - self.down_percent / 100)
        # A first fall starts from the middle, and should be as steep as a first rise.
        both = (up, down) if self.first == "rise" else ((-1, down[1] - 0.02), up)
        still, each = STILL_SECONDS * self.pace, LEG_SECONDS * self.pace
        return [
            Leg(still + number * each, still + (number + 1) * each, *turn)
            for number, turn in enumerate(both * rounds)
        ]

    def seconds(self, rounds: int) -> float:
        return self.legs(rounds)[-1].ends + _REST_SECONDS * self.pace


class Case(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    market: Annotated[str, Meta(max_length=20)] = "whipsaw"  # a path's name, or "file"
    seed: Annotated[int, Meta(ge=0)] = 0
    troubles: Annotated[tuple[Trouble, ...], Meta(max_length=100)] = ()
    part_fills: bool = False
    # An account with nothing to sell hides a doubled sale, since the venue refuses the second.
    spare_holdings: bool = False
    foreign_orders: bool = False
    quirks: Annotated[tuple[str, ...], Meta(max_length=20)] = ()
    stretch: Annotated[int, Meta(ge=1, le=10)] = 1  # times the usual length
    moves: Moves | None = None
    minutes_to_the_close: Annotated[int, Meta(ge=0, le=1440)] = 0  # 0: it begins in the morning
    # With 1, the program's own random numbers differ. From 2 on, it also starts a little later.
    variation: Annotated[int, Meta(ge=0, le=9)] = 0
    other_hosts_answer: bool = False  # from the first trouble on

    @property
    def plain(self) -> "Case":
        """What it is compared with: the same prices, and nothing amiss."""
        return Case(
            self.market,
            self.seed,
            spare_holdings=self.spare_holdings,
            stretch=self.stretch,
            moves=self.moves,
            variation=self.variation,
        )

    @property
    def events(self) -> set[str]:
        return EVENTS.keys() & {each.event or f"{each.signal}_signal" for each in self.troubles}


_Text = Annotated[str, Meta(max_length=2000)]


class Declared(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Those of a program's settings that name no command and no file."""

    venue: _Text
    symbols: list[_Text]
    max_position: dict[_Text, _Text]
    balances: dict[_Text, _Text]
    minutes: float
    stop_within_seconds: float | None
    market_from: _Text | None = None
    real_time: bool = False
    terminal: bool = False
    # Its limits, where they are not the usual ones.
    most_busy_seconds: float | None = None
    most_memory_mib: int | None = None
    most_written_mib: int | None = None
    keeps_no_state: bool = False
    needs: list[_Text] = []  # the other settings that it had


class ProgramTrace(Struct, frozen=True, forbid_unknown_fields=True):
    orderproof_trace: int
    invariant: _Text
    message: _Text
    program: Declared
    case: Case
