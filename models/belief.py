"""What a subject says of one request, in words that fit any subject."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, get_args

BeliefState = Literal["unknown", "open", "filled", "canceled", "failed"]
_STATES = get_args(BeliefState)


@dataclass(frozen=True, slots=True)
class Belief:
    state: BeliefState
    filled: Decimal | int = 0

    def __post_init__(self) -> None:
        if self.state not in _STATES:
            raise ValueError(f"a belief's state is one of {_STATES}, not {self.state!r}")
        if type(self.filled) not in (Decimal, int):
            raise TypeError(f"a belief's `filled` is a Decimal or an int, not {self.filled!r}")

    @property
    def terminal(self) -> bool:
        return self.state not in ("unknown", "open")
