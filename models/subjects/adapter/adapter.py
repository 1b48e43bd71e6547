"""What a user writes to have their own bot tested."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar

from orderproof.fault_injection.box.limits import MOST_MEMORY_MIB, MOST_WRITTEN_MIB


@dataclass(frozen=True)
class Env:
    url: str  # of the mock venue, with no path
    key: str
    secret: str
    dir: Path  # for the bot's state: it survives a kill

    @property
    def ws_url(self) -> str:
        """Of the venue's streams, with no path."""
        return self.url.replace("http", "ws", 1)


@dataclass(frozen=True)
class Request:
    id: str
    symbol: str  # in the venue's spelling
    side: str  # "buy" or "sell"
    quantity: Decimal
    price: Decimal


class Adapter:
    """Write `start` and `submit`; each of the others lets more be checked.

    They are called one at a time, on one thread, and any may be `async`.
    """

    venue: ClassVar[str] = "reference"
    promises: ClassVar[Collection[str]] = ()  # invariants beyond those that every bot must keep
    waived: ClassVar[Mapping[str, str]] = {}  # an invariant's name, and why it is not checked
    # What the bot accepts, if not everything. Requests take these in turn.
    symbols: ClassVar[Sequence[str]] = ()
    prices: ClassVar[Sequence[Decimal | str | int]] = ()
    quantities: ClassVar[Sequence[Decimal | str | int]] = ()
    sides: ClassVar[Sequence[str]] = ("buy", "sell")
    pays_fees: ClassVar[bool] = True  # as the venue takes them by default, on Binance in the coin
    late_arrivals: ClassVar[bool] = False  # also meet requests that land beyond the stated bounds
    most_memory_mib: ClassVar[int] = MOST_MEMORY_MIB
    most_written_mib: ClassVar[int] = MOST_WRITTEN_MIB
    # Why it may run where the operating system cannot cut it off from the network and the files.
    without_os_sandbox: ClassVar[str] = ""

    def start(self, env: Env) -> Any:
        """Begin one life of the bot's process."""
        raise NotImplementedError

    def submit(self, request: Request) -> Any:
        """Place a limit order. Raising is an outcome, not a violation."""
        raise NotImplementedError

    def cancel(self, request: Request) -> Any:
        raise NotImplementedError

    def poll(self) -> Any:
        """Let the bot catch up with the venue."""
        raise NotImplementedError

    def belief(self, request: Request) -> Any:
        """A `Belief`, or None if the bot has no record of the request. It must make no call."""
        raise NotImplementedError


def has(adapter: type[Adapter], method: str) -> bool:
    return getattr(adapter, method) is not getattr(Adapter, method)
