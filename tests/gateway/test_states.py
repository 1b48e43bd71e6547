import pytest

from orderproof.gateway.values.states import TRANSITIONS, State, check_move


def test_every_state_has_a_row_and_only_terminal_ones_are_empty():
    assert set(TRANSITIONS) == set(State)
    assert {state for state in State if not TRANSITIONS[state]} == {
        State.BLOCKED,
        State.FILLED,
        State.CANCELED,
    }
    assert TRANSITIONS[State.REJECTED] == {State.UNKNOWN}  # it was placed all the same


def test_a_move_outside_the_table_raises():
    with pytest.raises(RuntimeError, match="from FILLED to OPEN"):
        check_move(State.FILLED, State.OPEN)
