"""The evidence on an unfinished order. It is on the monotonic clock, so it is never stored."""

import math
from dataclasses import dataclass

from orderproof.gateway.values.order import Order

# For what is unlikely to change: an order that is absent or disputed, and the trades of a stand-in.
SLOW_POLL_SECONDS = 30
SEARCH_SECONDS = 86_400  # after which polls stop looking


@dataclass(slots=True)
class Watch:
    since: float  # the last unclear send, the acknowledgment, or this opening
    disputed_at: float  # when the venue last contradicted us, or this opening
    disputed_since: float | None = None  # from when it has done nothing else
    misses: int = 0
    last_miss_begun: float = -math.inf
    trades_sought_at: float = -math.inf
    trades_cursor: str | None = None  # where a long search for its trades goes on
    sending: bool = False
    read_at: float = -math.inf  # when the last read that matched began
    amended_at: float = -math.inf
    chain_grew_at: float = -math.inf
    lower_since: float | None = None  # from when reads have shown a lower total
    excess_since: float | None = None  # from when its trades have exceeded its total
    cancel_sent_at: float | None = None  # the first time
    cancel_is_held: bool = False  # the venue has the cancel, and has yet to act on it
    cancel_backoff_seconds: float = 0.0
    next_cancel_at: float = -math.inf
    cancel_alerted: bool = False
    tried_firewall: bool = False
    is_queued: bool = False

    def restart(self, now: float) -> None:
        self.since = now
        self.misses = 0

    def rests(self, order: Order, now: float, settle_seconds: float) -> bool:
        """Whether a poll leaves the order alone for now."""
        if order.is_presumed_ended:
            return now < self.last_miss_begun + SLOW_POLL_SECONDS
        if order.recheck and self.lower_since is not None and order.dispute is None:
            return now < self.lower_since + settle_seconds
        if self.disputed_since is None:
            return False
        is_gone = self.disputed_at > self.disputed_since + SEARCH_SECONDS
        return now < self.disputed_at + SLOW_POLL_SECONDS or (
            is_gone and order.dispute == "missing"
        )
