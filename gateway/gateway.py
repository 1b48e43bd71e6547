"""The gateway as its callers see it. It wires the parts together and decides nothing itself."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Self

from orderproof.gateway import log
from orderproof.gateway.admission import Admission
from orderproof.gateway.book import Book
from orderproof.gateway.canceling import Canceler
from orderproof.gateway.client import Client
from orderproof.gateway.cooldown import Cooldown
from orderproof.gateway.errors import (
    ConfigurationError,
    FolderInUse,
    InvalidRequest,
    JournalError,
    UnknownRequest,
)
from orderproof.gateway.evidence import Evidence
from orderproof.gateway.identity import Identity
from orderproof.gateway.journal import Journal
from orderproof.gateway.lifetime import Lifetime
from orderproof.gateway.limits import Limits
from orderproof.gateway.log import Alert, Log
from orderproof.gateway.order import Order
from orderproof.gateway.policy import Policy
from orderproof.gateway.ports import Ports
from orderproof.gateway.reading import Reader
from orderproof.gateway.reconciliation import Reconciler, Reconciliation
from orderproof.gateway.request import OrderRequest
from orderproof.gateway.sending import Sender
from orderproof.gateway.states import LIVE
from orderproof.gateway.switch import Switch
from orderproof.gateway.system import system_ports
from orderproof.gateway.venues.base import Venue

_DEFAULT_POLICY = Policy()


class Gateway:
    """Blocking and thread-safe. Get one from `Gateway.open`."""

    @classmethod
    def open(
        cls,
        folder: str | os.PathLike[str],
        *,
        venue: Venue,
        limits: Limits | None = None,
        namespace: str | None = None,
        prefix: str = "gw",
        policy: Policy = _DEFAULT_POLICY,
        on_alert: Callable[[Alert], object] | None = None,
        ports: Ports | None = None,
    ) -> Self:
        """Open or create the state folder. No order is admitted until `reconcile()` is clean."""
        if not isinstance(limits, Limits):
            raise ConfigurationError("limits: pass Limits(...); there are no defaults")
        if namespace is None:
            namespace = venue.name
        identity = Identity(namespace, prefix, venue.max_client_id_length)
        owner = {"venue": venue.name, "namespace": namespace, "prefix": prefix}
        ports = ports or system_ports(Path(folder), venue.url)
        with ExitStack() as resources:
            resources.callback(ports.transport.close)
            try:
                if not ports.files.claim():
                    raise FolderInUse(f"another gateway is using {folder}")
                resources.callback(ports.files.release)
                used_before = ports.files.exists(log.FILE_NAME)
            except OSError as error:
                raise JournalError(f"cannot use the folder {folder}: {error}") from error
            journal = Journal(ports.files, owner, must_exist=used_before)
            resources.callback(journal.close)
            gateway = cls()
            gateway._wire(ports, journal, identity, venue, limits, policy, on_alert)
            gateway._lifetime.own(resources.pop_all())
        gateway._announce()
        return gateway

    def submit(self, request: OrderRequest) -> Order:
        """Place the order, once. A repeat returns the stored outcome and sends nothing."""
        if not isinstance(request, OrderRequest):
            raise InvalidRequest("request", "must be an OrderRequest")
        deadline = self._deadline()
        with self._lifetime:
            if order := self._admission.admit(request):
                try:
                    self._sender.send(order, deadline)
                finally:
                    if self._switch.is_on():
                        self._canceler.wish([order])
                    self._canceler.pursue(order, self._deadline())
            return self._outcome(request.request_id)

    def cancel(self, request_id: str) -> Order:
        """Try to cancel now. If the order still works, `poll()` keeps trying, across restarts."""
        give_up_at = self._deadline()
        with self._lifetime:
            with self._lock:
                order = self._book.find(request_id)
                if order is None:
                    raise UnknownRequest(f"no request {request_id!r} was submitted")
                self._canceler.wish([order])
            self._canceler.find(order, give_up_at)
            self._canceler.pursue(order, give_up_at)
            return self._outcome(request_id)

    def poll(self) -> bool:
        """Read the unfinished orders and pursue cancels. Returns whether every read succeeded."""
        with self._lifetime:
            complete = self._reconciler.poll()
            self._save()
            return complete

    def reconcile(self) -> Reconciliation:
        """Compare the journal with the venue. A clean result opens the gateway; others close it."""
        with self._lifetime:
            return self._reconciler.reconcile(self._deadline())

    def receive(self, message: bytes) -> None:
        """Take one message from the venue's push channel."""
        with self._lifetime:
            self._reader.receive(message)
            self._save()

    def halt(self) -> list[Order]:
        """Trip the kill switch and cancel. Returns, and alerts on, orders that may still work."""
        give_up_at = self._deadline()
        with self._lifetime:
            try:
                self._switch.trip()
            finally:
                self._log.write("halted")
                self._canceler.cancel_everything(give_up_at)
                for order in self._live_orders():
                    if order.venue_order_id is None:
                        self._canceler.find(order, give_up_at)
                        self._canceler.pursue(order, give_up_at)
                left = self._live_orders()
                for order in left:
                    message = f"request {order.request_id!r}: it may still work after the halt"
                    self._log.alert("still_working", message, order.client_order_id)
            self._save()
            return left

    def resume(self) -> None:
        """Release the kill switch. Requests that it refused stay refused."""
        with self._lifetime:
            self._switch.release()
            self._log.write("resumed")

    def order(self, request_id: str) -> Order | None:
        """The order as journaled, or None if no such request was submitted. Makes no call."""
        with self._lock:
            self._lifetime.check_open()
            return self._book.saved_order(request_id)

    def position(self, symbol: str) -> Decimal:
        """Bought less sold, by the journal. Makes no call."""
        with self._lock:
            self._lifetime.check_open()
            return self._book.saved_position(symbol)

    def close(self) -> None:
        """Working orders stay at the venue. Calls under way finish before the folder is freed."""
        self._lifetime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _wire(
        self,
        ports: Ports,
        journal: Journal,
        identity: Identity,
        venue: Venue,
        limits: Limits,
        policy: Policy,
        on_alert: Callable[[Alert], object] | None,
    ) -> None:
        self.ports = ports  # a subclass takes its locks and its clock from here
        self._policy = policy
        clock = ports.clock
        lock = self._lock = ports.new_lock()
        log = self._log = Log(ports, lock, on_alert)
        book = self._book = Book(journal, log, clock)
        switch = self._switch = Switch(ports.files, lock)
        cooldown = Cooldown(book, log, clock, lock)
        client = Client(ports, cooldown, policy.call_timeout_seconds)
        evidence = Evidence(book, identity, log, clock, venue.settle_seconds)
        reader = self._reader = Reader(venue, client, book, evidence, log, lock)
        admission = self._admission = Admission(book, identity, limits, switch, lock)
        canceler = self._canceler = Canceler(venue, client, reader, book, lock)
        self._sender = Sender(
            venue, policy, client, cooldown, reader, book, evidence, switch, log, clock, lock
        )
        self._reconciler = Reconciler(
            admission, reader, canceler, book, identity, switch, log, clock, lock
        )
        self._lifetime = Lifetime(lock, after_each=log.deliver_alerts)

    def _announce(self) -> None:
        """Alert again on what waits for a person, since a kill may have swallowed the first."""
        with self._lifetime, self._lock:
            self._log.write("opened", opening=self._book.account.openings)
            for order in self._book.unfinished.values():
                if order.dispute:
                    message = f"request {order.request_id!r}: still unresolved ({order.dispute})"
                    self._log.alert(order.dispute, message, order.client_order_id)
            for client_order_id, venue_order_id in self._book.account.orphans.items():
                message = f"order {venue_order_id}: still unresolved (orphan)"
                self._log.alert("orphan", message, client_order_id)

    def _deadline(self) -> float:
        return self.ports.clock.monotonic() + self._policy.deadline_seconds

    def _live_orders(self) -> list[Order]:
        with self._lock:
            return [order for order in self._book.unfinished.values() if order.state in LIVE]

    def _save(self) -> None:
        with self._lock:
            self._book.save()

    def _outcome(self, request_id: str) -> Order:
        with self._lock:
            self._book.save()
            order = self._book.find(request_id)
        assert order is not None
        return order
