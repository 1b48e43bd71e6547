import pytest

from orderproof.gateway.values.states import ENDED, TRANSITIONS, State, check_move


def test_every_state_has_a_row_and_only_terminal_ones_are_empty():
    assert set(TRANSITIONS) == set(State)
    assert {state for state in State if not TRANSITIONS[state]} == ENDED | {State.BLOCKED}


def test_a_move_outside_the_table_raises():
    with pytest.raises(RuntimeError, match="from FILLED to OPEN"):
        check_move(State.FILLED, State.OPEN)
