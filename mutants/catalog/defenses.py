"""Edits that take away a second defense, where it would hide a mutant or kill it too cheaply."""

from orderproof.mutants.mutant import Edit

ANY_MOVE_IS_ALLOWED = Edit("Book.learn", "        check_move(old.state, order.state)\n", "")
SENDS_EVEN_IF_ACKNOWLEDGED = Edit(
    "Sender._wait_until_clear", "latest is None or latest.acknowledged or", "latest is None or"
)
