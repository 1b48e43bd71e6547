"""Order states, and the one table of the moves between them.

A venue's report never asks for a move outside the table, so such a move is a bug here and raises.
"""

from enum import StrEnum


class State(StrEnum):
    BLOCKED = "BLOCKED"  # refused here and never sent
    SUBMITTING = "SUBMITTING"  # journaled; being sent
    UNKNOWN = "UNKNOWN"  # may exist, or the venue contradicts the journal
    OPEN = "OPEN"
    PARTIALLY_FILLED = "PARTIALLY_FILLED"
    FILLED = "FILLED"
    CANCELED = "CANCELED"
    REJECTED = "REJECTED"
    NOT_PLACED = "NOT_PLACED"  # settled as absent; only a late arrival leaves it


WORKING = frozenset({State.OPEN, State.PARTIALLY_FILLED})
LIVE = WORKING | {State.SUBMITTING, State.UNKNOWN}
ENDED = frozenset({State.FILLED, State.CANCELED, State.REJECTED})

TRANSITIONS: dict[State, set[State]] = {
    State.BLOCKED: set(),
    State.SUBMITTING: {*WORKING, *ENDED, State.UNKNOWN, State.NOT_PLACED},
    State.UNKNOWN: {*WORKING, *ENDED, State.NOT_PLACED},
    State.OPEN: {*ENDED, State.PARTIALLY_FILLED, State.UNKNOWN},
    State.PARTIALLY_FILLED: {*ENDED, State.UNKNOWN},
    State.FILLED: set(),
    State.CANCELED: set(),
    State.REJECTED: {State.UNKNOWN},  # a venue that refused it, and placed it all the same
    State.NOT_PLACED: {*WORKING, *ENDED, State.UNKNOWN},
}


def check_move(old: State, new: State) -> None:
    if new is not old and new not in TRANSITIONS[old]:
        raise RuntimeError(f"an order cannot move from {old} to {new}")
