"""What the careful bots share: a durable note of each request, and the rules for changing it."""

import sqlite3
import time
from decimal import Decimal
from email.utils import parsedate_to_datetime
from pathlib import Path

# The longest that a request can travel, plus the longest that a read can trail.
SETTLE_SECONDS = 30


class Notebook:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute("PRAGMA synchronous = OFF")  # a real bot should survive a power cut too
        self.db.execute(
            "CREATE TABLE IF NOT EXISTS orders"
            " (id PRIMARY KEY, symbol, state, filled, venue_id, sent_at, cancel)"
        )
        self.opened_at = time.time()
        self.quiet_until = 0.0

    def begin(self, id: str, symbol: str) -> None:
        """Call before sending: a crash then leaves an unknown order, not a forgotten one."""
        row = (id, symbol, time.time())
        self.db.execute("INSERT INTO orders VALUES (?, ?, 'unknown', '0', NULL, ?, 0)", row)

    def sent(self, id: str) -> None:
        self.db.execute("UPDATE orders SET sent_at = ? WHERE id = ?", (time.time(), id))

    def report(self, id: str, venue_id: object, state: str, filled: object) -> None:
        """Reports can be stale, so a total never falls and an end is never taken back."""
        old_state, old_filled = self.get(id) or ("unknown", Decimal(0))
        state = state if old_state in ("unknown", "open") else old_state
        row = (state, str(max(old_filled, Decimal(str(filled)))), str(venue_id), id)
        self.db.execute("UPDATE orders SET state = ?, filled = ?, venue_id = ? WHERE id = ?", row)

    def refused(self, id: str) -> None:
        self.db.execute("UPDATE orders SET state = 'failed' WHERE id = ?", (id,))

    def missed(self, id: str, read_begun: float) -> None:
        if read_begun - SETTLE_SECONDS >= self.opened_at:
            self.db.execute(
                "UPDATE orders SET state = 'failed'"
                " WHERE id = ? AND state = 'unknown' AND sent_at <= ?",
                (id, read_begun - SETTLE_SECONDS),
            )

    def want_cancel(self, id: str) -> None:
        self.db.execute("UPDATE orders SET cancel = 1 WHERE id = ?", (id,))

    def get(self, id: str) -> tuple[str, Decimal] | None:
        row = self.db.execute("SELECT state, filled FROM orders WHERE id = ?", (id,)).fetchone()
        return (row[0], Decimal(row[1])) if row else None

    def unfinished(self) -> list[tuple[str, str, str | None]]:
        """Each with its symbol, and its venue ID if that is known."""
        return self._select("state IN ('unknown', 'open')")

    def to_cancel(self) -> list[tuple[str, str, str | None]]:
        return self._select("state = 'open' AND cancel")

    def heed(self, headers: dict[str, str]) -> None:
        """Note the wait that an error reply asks for."""
        headers = {name.lower(): value for name, value in headers.items()}
        hint, seconds = headers.get("retry-after", ""), 0.0
        if hint.isdecimal():
            seconds = float(hint)
        elif hint.endswith("GMT"):
            seconds = _timestamp(hint) - _timestamp(headers["date"])
        elif headers.get("x-ratelimit-reset", "").isdecimal() and "date" in headers:
            seconds = float(headers["x-ratelimit-reset"]) - _timestamp(headers["date"])
        self.quiet_until = max(self.quiet_until, time.monotonic() + seconds)

    def seconds_to_wait(self) -> float:
        return max(self.quiet_until - time.monotonic(), 0)

    def _select(self, condition: str) -> list[tuple[str, str, str | None]]:
        query = f"SELECT id, symbol, venue_id FROM orders WHERE {condition}"
        return self.db.execute(query).fetchall()


def _timestamp(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()
