"""The one wait that binds every call, and that survives a restart."""

from msgspec.structs import replace

from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 8.0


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

    def extend(self, seconds: float) -> None:
        with self._lock:
            until = self._clock.monotonic() + seconds
            self._book.account = replace(self._book.account, cooldown_asked_at=self._clock.time())
            if until > self.until:
                self.until = until
                self._book.account = replace(
                    self._book.account,
                    cooldown_until=self._clock.time() + seconds,
                    cooldown_seconds=seconds,
                )
            self._book.try_save()
            self._log.write("cooldown", seconds=seconds)

    def lift(self) -> None:
        """Call with the lock held."""
        self.until = self._clock.monotonic()
        self._book.account = replace(self._book.account, cooldown_until=self._clock.time())

    def wait_out(self, give_up_at: float) -> bool:
        """Whether a call may go now. It never goes early: past `give_up_at` it does not go."""
        while (left := self.until - self._clock.monotonic()) > 0:
            if self.until > give_up_at:
                return False
            self._clock.sleep(left)
        return True
