"""What can happen to a caller at a boundary: any point where it does I/O or takes a lock."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Boundary = Literal[
    "lock",  # before taking a lock
    "write",  # before one write inside SQLite
    "sync",  # before one sync inside SQLite
    "append",  # before appending to a plain file
    "stat",  # before looking for a file, or reading one
    "folder",  # before removing a file or syncing the folder
    "sleep",
    "send",  # before a request leaves
    "reply",  # after the far side has acted, before the caller hears
]
Effect = Literal["kill", "power_cut", "pause", "fail"]

INSIDE_SQLITE: tuple[Boundary, ...] = ("write", "sync")
ON_DISK: tuple[Boundary, ...] = (*INSIDE_SQLITE, "append", "stat", "folder")
MAX_SECONDS = 2_000_000


class Interrupt(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An effect at the `nth` boundary of one kind that a caller reaches."""

    effect: Effect
    at: Boundary
    nth: Annotated[int, Meta(ge=1)] = 1
    seconds: Annotated[int, Meta(ge=0, le=MAX_SECONDS)] = 0  # how long a failure lasts; 0 is once

    def __post_init__(self) -> None:
        if self.effect == "pause" and self.at in INSIDE_SQLITE:
            raise ValueError("a caller cannot be paused inside SQLite")
        if self.effect == "fail" and self.at not in ON_DISK:
            raise ValueError(f"only these can fail: {', '.join(ON_DISK)}")

    def __repr__(self) -> str:
        nth = f", {self.nth}" if self.nth > 1 else ""
        seconds = f", seconds={self.seconds}" if self.seconds else ""
        return f'{self.effect}("{self.at}"{nth}{seconds})'
