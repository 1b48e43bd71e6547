"""Whether the venue lets us in, and to the journal's own account. If not, the gateway is closed."""

import math
from collections import deque

from msgspec.structs import replace

from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.ports import Clock, Lock
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.log import Log
from orderproof.gateway.values.bounds import MAX_EARLY_PUSHES
from orderproof.gateway.values.order import Report
from orderproof.gateway.venues.base import Denial

# Where only orders are refused, only an order can show that it is over. So it reopens by the clock.
ORDERS_REFUSED_SECONDS = 60
_SENTENCES = {
    "unauthorized": "the venue refuses the credentials",
    "firewall": "the venue's firewall blocks this address",
}


class Access:
    def __init__(self, book: Book, cooldown: Cooldown, log: Log, clock: Clock, lock: Lock) -> None:
        self._book = book
        self._cooldown = cooldown
        self._log = log
        self._clock = clock
        self._lock = lock
        self.is_confirmed = book.account.account_id is None  # there is no other to mistake it for
        self.early_pushes: deque[Report] = deque(maxlen=MAX_EARLY_PUSHES)
        self.wrong_account_at = -math.inf
        self.orders_refused_until = -math.inf
        # A key may be good for reads and not for orders, which is one alert and not one a poll.
        self._alerted: dict[str, str] = {}  # the refused method, by kind

    @property
    def is_wrong_account(self) -> bool:
        return "wrong_account" in self._book.account.barred

    def deny(self, denial: Denial, method: str) -> None:
        sentence = f"{_SENTENCES[denial.kind]}: {denial.message}"
        with self._lock:
            if denial.kind == "firewall":
                self._cooldown.back_off_from_firewall()
            elif denial.spares_reads:
                self.orders_refused_until = self._clock.monotonic() + ORDERS_REFUSED_SECONDS
            else:  # the next credentials may be another account's
                self.is_confirmed = self._book.account.account_id is None
            if denial.kind not in self._book.account.barred:
                self._bar(denial.kind, sentence)
            if denial.kind not in self._alerted:
                self._alerted[denial.kind] = method
                self._log.alert(denial.kind, sentence)

    def grant(self, method: str) -> None:
        """A call that needed the credentials has succeeded."""
        if not self._alerted and not self._book.account.barred:
            return
        with self._lock:
            self._cooldown.forget_firewall()
            self._alerted = {
                kind: refused
                for kind, refused in self._alerted.items()
                if kind == "unauthorized" and method == "GET" and refused != "GET"
            }
            if method != "GET":
                self.orders_refused_until = -math.inf
            if self.is_confirmed:
                self._let_in()

    def identify(self, account_id: str) -> None:
        """Take the venue's word on whose account the credentials open."""
        with self._lock:
            known = self._book.account.account_id
            if known is None:
                self._book.update(replace(self._book.account, account_id=account_id))
            self.is_confirmed = known in (None, account_id)
            self._let_in()
            if self.is_confirmed:
                self._unbar("wrong_account")
                return
            self.early_pushes.clear()
            self.wrong_account_at = self._clock.monotonic()
            if not self.is_wrong_account:
                sentence = (
                    f"this folder belongs to account {known!r}, and the credentials to "
                    f"{account_id!r}; give each account its own folder"
                )
                self._bar("wrong_account", sentence)
                self._log.alert("wrong_account", sentence)

    def _let_in(self) -> None:
        if self._clock.monotonic() >= self.orders_refused_until:
            self._unbar(*_SENTENCES)

    def _bar(self, kind: str, sentence: str) -> None:
        account = self._book.account
        self._book.update(replace(account, barred={**account.barred, kind: sentence}))
        self._book.try_save()

    def _unbar(self, *kinds: str) -> None:
        account = self._book.account
        if account.barred.keys() & kinds:
            barred = {kind: why for kind, why in account.barred.items() if kind not in kinds}
            self._book.update(replace(account, barred=barred))
            self._book.try_save()
