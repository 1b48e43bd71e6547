"""The gateway as its callers see it. It wires the parts together and decides nothing itself."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Self

from orderproof.gateway.assembly import Parts
from orderproof.gateway.operations.background import Background
from orderproof.gateway.operations.runner import Runner
from orderproof.gateway.operations.status import Status, status_of
from orderproof.gateway.orders.reconciliation import Reconciliation
from orderproof.gateway.orders.replacing import new_price
from orderproof.gateway.ports import Ports
from orderproof.gateway.store.callbacks import Alert, Callbacks
from orderproof.gateway.store.opening import open_journal
from orderproof.gateway.system import system_ports
from orderproof.gateway.values.amounts import Amount
from orderproof.gateway.values.errors import (
    ConfigurationError,
    FolderInUse,
    InvalidRequest,
    JournalError,
    UnknownRequest,
)
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.limits import Limits
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.policy import Policy
from orderproof.gateway.values.request import OrderRequest
from orderproof.gateway.values.resolution import resolution_of
from orderproof.gateway.venues.base import Venue

_DEFAULT_POLICY = Policy()


class Gateway:
    """Blocking and thread-safe. Get one from `Gateway.open`."""

    ports: Ports  # a subclass takes its locks and its clock from here
    _parts: Parts
    _background: Background | None = None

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
        on_order: Callable[[Order], object] | None = None,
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
            except OSError as error:
                raise JournalError(f"cannot use the folder {folder}: {error}") from error
            journal = open_journal(ports.files, owner)
            resources.callback(journal.close)
            gateway = cls()
            gateway.ports = ports
            callbacks = Callbacks(on_alert, on_order)
            gateway._parts = Parts(ports, journal, identity, venue, limits, policy, callbacks)
            gateway._begin()
            gateway._parts.lifetime.own(resources.pop_all())
        return gateway

    def start(self, interval_seconds: float = 1.0) -> None:
        """Poll, and reconcile when that is due: once now, then in the background until closed."""
        runner = Runner(self, self.ports.clock, self._alert_now)
        background = Background(runner, self._parts.log, interval_seconds)
        with self._parts.lock:
            self._parts.lifetime.check_open()
            self._background = self._background or background
        if self._background is background:
            background.begin()

    def submit(self, request: OrderRequest) -> Order:
        """Place the order, once. A repeat returns the stored outcome and sends nothing."""
        if not isinstance(request, OrderRequest):
            raise InvalidRequest("request", "must be an OrderRequest")
        deadline = self._deadline()
        with self._parts.lifetime:
            return self._place(request, deadline)

    def cancel(self, request_id: str) -> Order:
        """Try to cancel now. If the order still works, `poll()` keeps trying, across restarts."""
        give_up_at = self._deadline()
        with self._parts.lifetime:
            self._parts.canceler.cancel_now([self._stored(request_id)], give_up_at)
            return self._outcome(request_id)

    def replace(
        self,
        old_id: str,
        new_id: str,
        limit_price: Amount | None = None,
        *,
        stop_price: Amount | None = None,
    ) -> Order | None:
        """Cancel, wait for the final total, and submit what is left as `new_id` at a new price.

        A limit order needs `limit_price`, and a stop order `stop_price`. If the successor would be
        refused, it is returned BLOCKED and the old order is left working.

        Returns None if nothing is left, or if `order(old_id).final` is still false. It is safe to
        call again, after a kill too.
        """
        give_up_at = self._deadline()
        with self._parts.lifetime:
            old = self._stored(old_id)
            price = new_price(old, limit_price, stop_price)
            if request := self._parts.replacer.remainder(old, new_id, price, give_up_at):
                return self._place(request, self._deadline(), replaced=old)
            self._save()
            return None

    def poll(self) -> bool:
        """Read the unfinished orders and pursue cancels. Returns whether every read succeeded."""
        with self._parts.lifetime:
            complete = self._parts.reconciler.poll()
            self._save()
            return complete

    def reconcile(self) -> Reconciliation:
        """Compare the journal with the venue. A clean result opens the gateway; others close it."""
        with self._parts.lifetime:
            return self._parts.reconciler.reconcile(self._deadline())

    def receive(self, message: bytes) -> None:
        """Take one message from the venue's push channel."""
        with self._parts.lifetime:
            self._parts.reader.receive(message)
            self._save()

    def halt(self) -> list[Order]:
        """Trip the kill switch and cancel. Returns, and alerts on, orders that may still work."""
        parts, give_up_at = self._parts, self._deadline()
        with parts.lifetime:
            try:
                parts.switch.trip()
            finally:
                parts.switch.is_heeded = True
                parts.log.write("halted")
                parts.canceler.cancel_now(parts.book.unfinished.values(), give_up_at)
                parts.canceler.cancel_orphans(give_up_at, despite_firewall=True)
                left = parts.canceler.live(parts.book.unfinished.values())
                for order in left:
                    message = f"request {order.request_id!r}: it may still work after the halt"
                    parts.log.alert("still_working", message, order.client_order_id)
            self._save()
            return left

    def resume(self) -> None:
        """Release the kill switch. Requests that it refused stay refused."""
        with self._parts.lifetime:
            self._parts.switch.release()
            self._parts.log.write("resumed")

    def resolve(
        self,
        *,
        reason: str,
        order: str | None = None,
        filled: Amount | None = None,
        overfilled: bool = False,
        orphan: str | None = None,
        cooldown: bool = False,
        position: Mapping[str, Amount] | None = None,
    ) -> None:
        """Take a person's word, and journal it with their reason. Name one of four things.

        `order` is a request in doubt that no longer works at the venue, and `filled` its total
        there, which may exceed its quantity only if `overfilled`. `orphan` is an order to track as
        ours. `cooldown` is a wait that no longer binds. `position` gives symbols their positions.
        `order` may also be one whose total the venue has corrected.
        """
        parts = self._parts
        with parts.lifetime, parts.lock:
            id_and_time = parts.resolver.new_id(), self.ports.clock.time()
            resolution = resolution_of(
                *id_and_time, reason, order, filled, overfilled, orphan, cooldown, position
            )
            parts.resolver.carry_out(resolution)
            parts.book.save()

    def status(self) -> Status:
        """Whether a new request would be admitted, and if not, why. Makes no call."""
        parts = self._parts
        with parts.lock:
            parts.lifetime.check_open()
            now, waits = self.ports.clock.monotonic(), parts.cooldown
            left = max(waits.until, waits.firewall_until, now) - now
            unfinished, on = parts.book.unfinished.values(), parts.switch.is_on()
            return status_of(
                parts.book.account,
                unfinished,
                left,
                switch_on=on,
                placement_wait_seconds=max(waits.placements_until - now, 0.0),
                reconciliation_due=parts.positions.is_due,
            )

    def order(self, request_id: str) -> Order | None:
        """The order as journaled, or None if no such request was submitted. Makes no call."""
        parts = self._parts
        with parts.lock:
            parts.lifetime.check_open()
            order = parts.admission.stored(request_id)
            return order and parts.book.as_saved(order)

    def position(self, symbol: str) -> Decimal:
        """The start, plus fills, less fees in the coin, plus corrections. Makes no call."""
        with self._parts.lock:
            self._parts.lifetime.check_open()
            return self._parts.book.saved_account.position(symbol)

    def close(self) -> None:
        """Working orders stay at the venue. Calls under way finish before the folder is freed."""
        try:
            if self._background is not None:
                self._background.stop(self._parts.policy.call_timeout_seconds + 1)
        finally:
            self._parts.lifetime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _begin(self) -> None:
        parts = self._parts
        book, log = parts.book, parts.log
        with parts.lifetime, parts.lock:
            log.write("opened", opening=book.account.openings)
            if parts.policy.on_restart == "cancel":
                parts.canceler.wish(book.unfinished.values())
                book.save()
            # Alert again on what waits for a person, since a kill may have swallowed the first.
            for order in book.unfinished.values():
                if order.dispute:
                    message = f"request {order.request_id!r}: still unresolved ({order.dispute})"
                    log.alert(order.dispute, message, order.client_order_id)
                elif order.corrected_to is not None:
                    message = f"request {order.request_id!r}: still unresolved (corrected)"
                    log.alert("corrected", message, order.client_order_id)
            for orphan in book.account.orphans.values():
                message = f"order {orphan.venue_order_id}: still unresolved (orphan)"
                log.alert("orphan", message, orphan.client_order_id)

    def _place(
        self, request: OrderRequest, deadline: float, replaced: Order | None = None
    ) -> Order:
        parts = self._parts
        if order := parts.admission.admit(request, replaced):
            try:
                parts.sender.send(order, deadline)
            finally:
                if parts.switch.is_on():
                    parts.canceler.wish([order])
                parts.canceler.pursue([order], self._deadline())
        return self._outcome(request.request_id)

    def _alert_now(self, alert: Alert) -> None:
        self._parts.log.raise_alert(alert)
        self._parts.log.deliver()

    def _deadline(self) -> float:
        return self.ports.clock.monotonic() + self._parts.policy.deadline_seconds

    def _stored(self, request_id: str) -> Order:
        with self._parts.lock:
            order = self._parts.admission.stored(request_id)
        if order is None:
            raise UnknownRequest(f"no request {request_id!r} was submitted")
        return order

    def _save(self) -> None:
        with self._parts.lock:
            self._parts.book.save()

    def _outcome(self, request_id: str) -> Order:
        with self._parts.lock:
            self._parts.book.save()
            return self._stored(request_id)
