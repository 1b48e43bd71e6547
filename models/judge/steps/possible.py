"""What may be true of one order: a set of states, and a range for its filled quantity.

It knows nothing of journals, retries or any venue's wording. Each method is one row:

    seen on the wire                             then
    a placement leaves                           any state; filled from 0 to the quantity
    a definite refusal, a 429, no connection     that send adds nothing; earlier ones stand
    any other end of that call                   that send may yet act, for a settle time
    an amendment leaves                          the high end rises to its quantity
    a "duplicate" answer                         not absent
    a report is delivered                        not absent; the low end rises to its total
    a report shows it ended                      ended
    a read shows it ended, or a person says so   the range closes on that total
    a miss, begun a settle time after the send   absent

After a lost reply, say, the states are {absent, working, ended} and the range 0 to 2. To send again
is safe only in "absent", so the subject has to narrow the set first.
"""

import math
from dataclasses import dataclass
from decimal import Decimal

ZERO = Decimal(0)
ABSENT, WORKING, ENDED = 1, 2, 4
ANY = ABSENT | WORKING | ENDED


@dataclass(slots=True)
class Possible:
    states: int = ABSENT
    low: Decimal = ZERO
    high: Decimal = ZERO
    quantity: Decimal = ZERO  # as it was sent
    is_closed: bool = False  # its total can no longer change
    sends_pending: int = 0
    unclear_at: float | None = None  # when the last send left that may have acted
    misses: int = 0  # since then, or since its last report
    last_miss_at: float = -math.inf

    @property
    def exists(self) -> bool:
        return not self.states & ABSENT

    @property
    def may_work(self) -> bool:
        return bool(self.states & WORKING)

    @property
    def is_in_doubt(self) -> bool:
        return self.states == ANY and self.unclear_at is not None

    def leaves(self, quantity: Decimal) -> None:
        self.sends_pending += 1
        self.quantity = quantity
        if self.states == ABSENT:
            self.states, self.high, self.is_closed, self.unclear_at = ANY, quantity, False, None

    def did_nothing(self) -> None:
        self.sends_pending -= 1
        if self.states == ANY and self.unclear_at is None and not self.sends_pending:
            self.is_absent()

    def may_have_acted(self, sent_at: float) -> None:
        self.sends_pending -= 1
        self.unclear_at, self.misses = sent_at, 0

    def may_grow_to(self, quantity: Decimal) -> None:
        self.quantity = max(self.quantity, quantity)
        if self.states != ABSENT and not self.is_closed:
            self.high = max(self.high, quantity)

    def is_held(self) -> None:
        if self.states & ABSENT:
            self.states, self.high, self.is_closed = WORKING | ENDED, self.quantity, False
        self.misses = 0

    def reported(self, total: Decimal, *, ended: bool, by_read: bool) -> None:
        self.is_held()
        self.low = max(self.low, total)
        self.high = max(self.high, total)
        if ended:
            self.states = ENDED
            if by_read:
                self.high, self.is_closed = self.low, True

    def missed(self, begun: float, settle_seconds: float) -> None:
        self.misses += 1
        self.last_miss_at = max(self.last_miss_at, begun)
        sent_at = self.unclear_at
        is_late_enough = sent_at is not None and begun >= sent_at + settle_seconds
        if self.states == ANY and is_late_enough and not self.sends_pending:
            self.is_absent()

    def is_absent(self) -> None:
        self.states, self.high = ABSENT, ZERO

    def allows(self, state: int, total: Decimal) -> bool:
        return bool(self.states & state) and self.low <= total <= self.high
