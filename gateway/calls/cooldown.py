"""The waits that bind calls. Those that the venue asked for survive a restart.

the wait          binds                  begins with
until             every call             a rate limit, a ban, or a 503 with a hint
placements_until  new orders only        a limit on the count of orders
firewall_until    all but a halt's try   a firewall's block, whose length nobody tells us
"""

from msgspec.structs import replace

from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 8.0
FIRST_FIREWALL_SECONDS = 30.0
MAX_FIREWALL_SECONDS = 300.0


def longer(backoff_seconds: float) -> float:
    """The next backoff after this one; zero stands for none yet."""
    return min(2 * backoff_seconds or FIRST_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS)


class Cooldown:
    def __init__(self, book: Book, log: Log, clock: Clock, lock: Lock) -> None:
        self._book = book
        self._log = log
        self._clock = clock
        self._lock = lock
        self.until = clock.monotonic() + book.account.cooldown_left(clock.time())
        self.placements_until = clock.monotonic() + book.account.placement_wait_left(clock.time())
        self.firewall_until = 0.0
        self._firewall_seconds = 0.0

    @property
    def sends_from(self) -> float:
        """When a new order may next go."""
        return max(self.until, self.placements_until, self.firewall_until)

    def extend(self, seconds: float) -> None:
        with self._lock:
            until = self._clock.monotonic() + seconds
            self._book.update(replace(self._book.account, cooldown_asked_at=self._clock.time()))
            if until > self.until:
                self.until = until
                self._book.update(
                    replace(
                        self._book.account,
                        cooldown_until=self._clock.time() + seconds,
                        cooldown_seconds=seconds,
                    )
                )
            self._book.try_save()
            self._log.write("cooldown", seconds=seconds)

    def hold_placements(self, seconds: float) -> None:
        with self._lock:
            now, until = self._clock.time(), self._clock.monotonic() + seconds
            account = replace(self._book.account, cooldown_asked_at=now)
            if until > self.placements_until:
                self.placements_until = until
                account = replace(
                    account, placement_wait_until=now + seconds, placement_wait_seconds=seconds
                )
            self._book.update(account)
            self._book.try_save()
            self._log.write("cooldown", seconds=seconds, scope="placements")

    def back_off_from_firewall(self) -> None:
        now = self._clock.monotonic()
        if now >= self.firewall_until:
            doubled = 2 * self._firewall_seconds or FIRST_FIREWALL_SECONDS
            self._firewall_seconds = min(doubled, MAX_FIREWALL_SECONDS)
            self.firewall_until = now + self._firewall_seconds

    def forget_firewall(self) -> None:
        self.firewall_until = self._firewall_seconds = 0.0

    def lift(self) -> None:
        """Call with the lock held."""
        self.until = self.placements_until = self._clock.monotonic()
        self.forget_firewall()
        now = self._clock.time()
        self._book.update(replace(self._book.account, cooldown_until=now, placement_wait_until=now))

    def wait_out(self, give_up_at: float) -> bool:
        """Whether a call may go now. It never goes early: past `give_up_at` it does not go."""
        while (left := self.until - self._clock.monotonic()) > 0:
            if self.until > give_up_at:
                return False
            self._clock.sleep(left)
        return True
