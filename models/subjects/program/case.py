"""One run of a program, as plain data: the market, and what goes wrong in it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from orderproof.mockex import STREAM_FAULTS, StreamFault
from orderproof.models.faults import Fault, ok

SIGNAL, FILL = "signal", "fill"
_KILLS = {
    "before": "the program is killed just before that",
    "after": "the program is killed before it hears the reply",
    "later": "the program is killed a few seconds later",
}
_SIGNALS = {"twice": "it is delivered twice", "late": "it comes after the next one"}


class Trouble(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What befalls the `nth` call of one kind."""

    # "place", "cancel", "status" and so on; the path of a call that shows no order; or
    # "signal" or "fill", which are not calls
    call: Annotated[str, Meta(max_length=200)]
    nth: Annotated[int, Meta(ge=1)] = 1
    fault: Fault = ok
    kill: Literal["before", "after", "later"] | None = None
    down_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 5
    stream: StreamFault | None = None
    stream_of: Literal["orders", "prices"] = "orders"
    signal: Literal["twice", "late"] | None = None

    @property
    def story(self) -> str:
        parts = [self.fault.story] if self.fault != ok else []
        parts += [_KILLS[self.kill]] if self.kill else []
        parts += [_SIGNALS[self.signal]] if self.signal else []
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
        return f"signal_{self.signal}" if self.signal else self.fault.name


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
    other_hosts_answer: bool = False  # from the first trouble on

    @property
    def plain(self) -> "Case":
        """What it is compared with."""
        return Case(
            self.market, self.seed, spare_holdings=self.spare_holdings, stretch=self.stretch
        )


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
    needs: list[_Text] = []  # the other settings that it had


class ProgramTrace(Struct, frozen=True, forbid_unknown_fields=True):
    orderproof_trace: int
    invariant: _Text
    message: _Text
    program: Declared
    case: Case
