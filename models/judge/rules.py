"""The invariants of a program, whose intent is unknown."""

from typing import NamedTuple

from orderproof.models.judge.steps import beliefs, calls, harm


class Rule(NamedTuple):
    name: str
    meaning: str
    usual_fix: str
    rests_on_habits: bool = True

    @property
    def is_about_money(self) -> bool:
        """The others annoy the venue, or the account's owner."""
        return self not in (WAITS, RATE, FOREIGN)


DOUBLED = Rule(
    harm.ONE_ORDER.name,
    "No fault makes it place an order twice, or go beyond what it holds with no fault",
    (
        "Count an order until the venue shows that it has ended, "
        "and size the next from what has filled."
    ),
)
KEPT = Rule(
    "exits-complete",
    "It gets out of a position that it gets out of with no fault",
    "An exit is done only when the venue shows it filled. At each poll and each start, compare the "
    "position with your books, and send again what is missing.",
)
LIMIT = Rule(
    "position-within-limit",
    "What it holds, with what its working orders could add, stays within the declared limit",
    "Count working orders, part fills and orders of unknown fate towards the limit.",
    rests_on_habits=False,
)
FORGOTTEN = Rule(
    "no-forgotten-orders",
    "A program that follows its orders checks each open order, within 10 minutes",
    "Store each order before sending it. At the start and after any error, list the open orders.",
)
UNHEARD = Rule(
    beliefs.CONVERGE.name,
    "It learns what became of each order, and its `probe` prints the true position",
    "A stream loses events, and can go silent. Also read your orders every minute or so, and "
    "after each reconnection. Take totals from reports, and never add up events.",
)
UNCANCELED = Rule(
    harm.COMPLETE.name,
    "After a cancel that failed, it cancels the order again, or at least looks at it",
    "An order works until the venue shows that it has ended. Try again at each poll.",
)
UNPROTECTED = Rule(
    "position-has-a-stop",
    "If it keeps a stop at the venue, no position stays without one",
    "At each poll and each start, compare the position with the stops that the venue shows.",
)
NO_TARGET = Rule(
    "position-has-a-target",
    "If it keeps a target at the venue, no position stays without one",
    "At each poll and each start, compare the position with the exits that the venue shows.",
)
OUTLIVED = Rule(
    "exits-within-position",
    "No stop or target outlives its position, and then opens the opposite one",
    (
        "When one exit fills, cancel the other. Better, link the two at the venue, "
        "or make both reduce-only."
    ),
)
SIDE = Rule(
    "keeps-its-side",
    "After a restart it is long where it is long with no fault, and short where it is short",
    "Store the direction with the rest of the state, or take it from the position at each start.",
)
LEVERAGE = Rule(
    "keeps-its-leverage",
    "It enters at no more leverage than with no fault, and in the same margin mode",
    "Do not enter until the calls that set leverage and margin mode have succeeded.",
)
LIQUIDATED = Rule(
    "never-liquidated",
    "The venue does not liquidate it in a steady rise or fall",
    "Keep a stop at the venue, nearer than the liquidation price.",
    rests_on_habits=False,
)
BAD_PRICE = Rule(
    "ignores-bad-prices",
    "It places no order because a ticker says 0",
    "Take a price of zero, or one far from the last, for no price.",
)
WAITS = Rule(
    calls.WAITS.name,
    "It makes no call inside a wait that the venue has asked for",
    "After a 429 or a 418, make no call until the wait that it names is over.",
    rests_on_habits=False,
)
RATE = Rule(
    calls.RATE.name,
    "It does not run into the venue's limits on calls and orders again and again",
    "Count your calls, and wait before one that would pass the venue's limit.",
    rests_on_habits=False,
)
RETRIES = Rule(
    calls.BOUNDED.name,
    "It does not keep sending what the venue keeps refusing, to the end of the run",
    "After a refusal, read the account and the orders, and wait longer each time.",
)
FOREIGN = Rule(
    harm.FOREIGN.name,
    "Nobody else's order is canceled",
    harm.FOREIGN.usual_fix or "",
    rests_on_habits=False,
)
CRASHES = Rule(
    "restarts-cleanly",
    "Started again after a kill or a crash, it does not die five times in a row",
    "Write state to a new file and rename it, and expect the venue to differ from it at a start.",
    rests_on_habits=False,
)
RESUMES = Rule(
    harm.RESUMES.name,
    "Once the faults are over, it trades again",
    "Give every call a timeout, and settle an unknown order once lookups still miss it 30 s "
    "after the send. If it is meant to stop and wait for a person, waive this invariant.",
)
RULES = {each.name: each for each in list(globals().values()) if isinstance(each, Rule)}


class Finding(NamedTuple):
    rule: Rule
    message: str
    at: float
    needs_a_longer_run: bool = False  # to be sure of it
    is_direct: bool = False  # the wire itself shows it
    fix: str = ""  # where it is not the rule's usual one

    @property
    def rests_on_habits(self) -> bool:
        """Whether more runs with no fault could show it to be usual."""
        return self.rule.rests_on_habits and not self.is_direct
