"""The gateway as its callers see it. It wires the parts together and decides nothing itself."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path
from typing import Self

from orderproof.gateway.account.money import check_offered
from orderproof.gateway.assembly import Parts
from orderproof.gateway.operations.arrivals import Arrival
from orderproof.gateway.operations.background import Background
from orderproof.gateway.operations.listening import Listener
from orderproof.gateway.operations.runner import Runner
from orderproof.gateway.operations.status import Status, status_of
from orderproof.gateway.orders.reconciliation import Reconciliation
from orderproof.gateway.orders.replacing import new_prices
from orderproof.gateway.placing import place_request
from orderproof.gateway.ports import Ports
from orderproof.gateway.store.callbacks import Alert, Callbacks
from orderproof.gateway.store.opening import open_journal
from orderproof.gateway.system import system_ports
from orderproof.gateway.values.account import unresolved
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
from orderproof.gateway.values.profit import Profit, Tally
from orderproof.gateway.values.request import OrderRequest, checked_text, protection_prices
from orderproof.gateway.values.resolution import Action, Resolution, resolution_of
from orderproof.gateway.venues.base import Venue

_DEFAULT_POLICY = Policy()


class Gateway:
    """Blocking and thread-safe. Get one from `Gateway.open`."""

    ports: Ports  # a subclass takes its locks and its clock from here
    _parts: Parts
    _arriving: list[OrderRequest]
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
        check_offered(venue, limits)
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
            gateway.ports, gateway._arriving = ports, []
            callbacks = Callbacks(on_alert, on_order)
            gateway._parts = Parts(ports, journal, identity, venue, limits, policy, callbacks)
            gateway._begin()
            gateway._parts.lifetime.own(resources.pop_all())
        return gateway

    def start(self, interval_seconds: float = 1.0, *, stream: bool = True) -> None:
        """Poll, and reconcile when that is due: once now, then in the background until closed.

        With `stream`, the venue tells of fills as they happen, and polls read less often.
        """
        runner = Runner(self, self.ports.clock, self._alert_now)
        listener = self.listener() if stream else None
        background = Background(runner, listener, self._parts.log, interval_seconds)
        with self._parts.lock:
            self._parts.lifetime.check_open()
            self._background = self._background or background
        if self._background is background:
            background.begin()

    def listener(self) -> Listener | None:
        """What `start()` runs for the stream, for a caller with a loop of its own."""
        parts, connect = self._parts, self.ports.connect
        if connect is None:
            return None
        calls = parts.venue, parts.client, parts.cooldown
        return Listener(
            *calls, parts.reconciler, parts.log, self.ports.clock, connect, self.receive
        )

    def submit(self, request: OrderRequest) -> Order:
        """Place the order, once. A repeat returns the stored outcome and sends nothing."""
        if not isinstance(request, OrderRequest):
            raise InvalidRequest("request", "must be an OrderRequest")
        deadline = self._deadline()
        with self.expecting(request), self._parts.lifetime:
            place_request(self._parts, request, deadline)
            order = self._outcome(request.request_id)
            if not (request.reduce_only or request.stop_loss or self._parts.book.account.guards):
                return order
            self._parts.keeper.tend(request.symbol)
            return self._outcome(request.request_id)

    def expecting(self, request: OrderRequest) -> Arrival:
        """While this is entered, `cancel` knows the request, though it is not yet journaled."""
        return Arrival(self._arriving, request)

    def protect(self, symbol: str, *, stop: Amount | None, target: Amount | None = None) -> bool:
        """Keep a stop, and a target if given, on whatever is held, until changed or flat.

        The wish is journaled, and polls keep it true. Returns whether the stop is at the venue by
        now, or nothing is held. `stop=None` takes the protection away.
        """
        parts, prices = self._parts, protection_prices(stop, target)
        with parts.lifetime:
            unwanted = parts.protector.protect(checked_text("symbol", symbol), *prices)
            if stop is not None and parts.protector.may_have_been_closed(symbol):
                with parts.keeper.holding(symbol):
                    parts.reconciler.read_orders_in(symbol, self._deadline())
                    unwanted += parts.protector.protect(symbol, *prices)
            parts.canceler.cancel_now(unwanted, self._deadline())
            parts.keeper.review(symbol)
            self._save()
            return parts.protector.has_its_stop(symbol)

    def cancel(self, request_id: str) -> Order:
        """Try to cancel now. If the order still works, `poll()` keeps trying, across restarts."""
        parts, give_up_at = self._parts, self._deadline()
        arriving = [each for each in self._arriving.copy() if each.request_id == request_id]
        with parts.lifetime:
            with parts.lock:
                if arriving and not parts.admission.stored(request_id):
                    parts.admission.refuse(arriving[0], None, "canceled")
                order = self._stored(request_id)
                orders = parts.canceler.wish([order, *parts.guards.give_up(order)])
                parts.keeper.try_afresh(order.symbol)
            parts.canceler.cancel_now(orders, give_up_at)
            parts.keeper.review(order.symbol)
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
        refused, it is returned BLOCKED and the old order is left working. An exit is moved by
        the venue's own amendment, where it has one.

        Returns None if nothing is left, or if `order(old_id).final` is still false. It is safe to
        call again, after a kill too.
        """
        parts, give_up_at = self._parts, self._deadline()
        with parts.lifetime:
            old = self._stored(old_id)
            prices = new_prices(old, limit_price, stop_price)
            with parts.lock:
                parts.keeper.watched_at.pop(old.symbol, None)  # the price may be past the new stop
            with parts.keeper.holding(old.symbol):
                old = parts.replacer.in_its_place(old, new_id)
                if new := parts.replacer.successor(old, new_id, prices, give_up_at):
                    place_request(parts, new.request, self._deadline(), old, amends=new.amends)
                    self._save()
            parts.keeper.review(old.symbol)
            self._save()
            return self._outcome(new_id) if new else None

    def poll(self) -> bool:
        """Read the unfinished orders and pursue cancels. Returns whether every read succeeded."""
        with self._parts.lifetime:
            complete = self._parts.reconciler.poll()
            self._follow_up()
            self._save()
            return complete

    def reconcile(self) -> Reconciliation:
        """Compare the journal with the venue. A clean result opens the gateway; others close it."""
        with self._parts.lifetime, self._parts.reconciler.closing_if_it_raises():
            result = self._parts.reconciler.reconcile(self._deadline())
            if result.clean:
                self._parts.money.value_positions(self.ports.clock.monotonic())
            self._follow_up()
            with self._parts.lock:  # the keeper may have read again, or put an order in doubt
                book = self._parts.book
                in_doubt = unresolved(book.account, book.unfinished.values())
                book.try_save()
                return Reconciliation(book.account.problems or tuple(in_doubt), result.foreign)

    def receive(self, message: bytes) -> None:
        """Take one message from the venue's push channel."""
        with self._parts.lifetime:
            self._parts.reader.receive(message)
            self._save()

    def halt(self) -> list[Order]:
        """Trip the kill switch, and cancel all but the exits.

        Returns, and alerts on, those that may still work.
        """
        parts, give_up_at = self._parts, self._deadline()
        with parts.lifetime:
            try:
                parts.switch.trip()
            finally:
                parts.switch.is_heeded = True
                parts.log.write("halted")
                parts.canceler.wish_entries(parts.book.unfinished.values())
                parts.canceler.cancel_now(self._unwanted(), give_up_at)
                parts.canceler.cancel_orphans(give_up_at, despite_firewall=True)
                left = parts.canceler.live(parts.book.unfinished.values())
                left = [order for order in left if order.cancel_wanted or not order.reduce_only]
                for order in left:
                    message = f"request {order.request_id!r}: it may still work after the halt"
                    parts.log.alert("still_working", message, order.client_order_id)
            parts.keeper.review()  # a bracket's part fill has lost its stop with its entry
            self._save()
            return left

    def cancel_all(self, *, foreign: bool = False) -> list[Order]:
        """Halt, and cancel the exits too. With `foreign`, every order on the account."""
        with self._parts.lifetime:
            self._command("cancel_everything" if foreign else "cancel_ours")
            left = self.halt()
            self._parts.canceler.cancel_foreign(self._deadline())
            return left

    def flatten(self) -> bool:
        """Halt, and close each position at the market. True once the venue shows none of ours.

        If not, polls go on with it, after a restart too, until it is done or until `resume()`.
        """
        with self._parts.lifetime:
            with self._parts.lock:  # the wish goes before any call
                with suppress(JournalError):  # which the halt raises, once it has done its work
                    self._parts.switch.trip()
                self._command("flatten")
                self._parts.book.try_save()
            self._parts.flattener.try_afresh()
            self.halt()
            is_under_way = self._follow_up()
            self._save()
            return not is_under_way

    def resume(self) -> None:
        """Release the kill switch. Requests that it refused stay refused."""
        with self._parts.lifetime:
            self._parts.switch.release()
            with self._parts.lock:
                self._parts.flattener.give_up()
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
        with parts.lifetime:
            with parts.lock:
                id_and_time = parts.resolver.new_id(), self.ports.clock.time()
            resolution = resolution_of(
                *id_and_time, reason, order, filled, overfilled, orphan, cooldown, position
            )
            parts.resolver.prepare(resolution)
            with parts.lock:
                parts.resolver.carry_out(resolution)
                self._save()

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
                now=self.ports.clock.time(),
                streaming=parts.reconciler.streaming_since is not None,
                placement_wait_seconds=max(waits.placements_until - now, 0.0),
                reconciliation_due=parts.positions.is_due,
                suspected=parts.book.suspected,
                fault=parts.book.fault,
                seems_past_loss=parts.money.seems_past_daily_loss(),
            )

    def order(self, request_id: str) -> Order | None:
        """The order as journaled, or None if no such request was submitted. Makes no call."""
        parts = self._parts
        with parts.lock:
            parts.lifetime.check_open()
            # An order that was just recovered may be unsaved, beside a refusal of its repeat.
            known = filter(None, (parts.admission.stored(request_id), parts.book.find(request_id)))
            return next(filter(None, map(parts.book.as_saved, known)), None)

    def position(self, symbol: str) -> Decimal:
        """The start, plus fills, less fees in the coin, plus corrections. Makes no call."""
        with self._parts.lock:
            self._parts.lifetime.check_open()
            return self._parts.book.saved_account.position(symbol)

    def closable(self, symbol: str, time_in_force: str | None = None) -> Decimal:
        """The largest exit that there is room for now, signed as the position is. Makes no call."""
        with self._parts.lock:
            self._parts.lifetime.check_open()
            return self._parts.admission.closable(symbol, time_in_force)

    def profit(self, symbol: str) -> Profit:
        """The position's average price, and the symbol's profit and fees. Makes no call."""
        with self._parts.lock:
            self._parts.lifetime.check_open()
            tally = self._parts.book.saved_account.tallies.get(symbol, Tally())
            return tally.as_profit(self.ports.clock.time())

    def price(self, symbol: str) -> Decimal | None:
        """Ask the venue for its last price. None if that could not be read."""
        with self._parts.lifetime:
            self._parts.venue.price(checked_text("symbol", symbol))  # or it is not offered
            return self._parts.money.price(symbol, self._deadline())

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
                parts.canceler.wish_entries(book.unfinished.values())
                book.save()
            parts.guards.begin_for_new_stops()
            parts.money.is_past_daily_loss()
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

    def _follow_up(self) -> bool:
        """What reads may have made necessary. Returns whether a flatten is still under way."""
        parts, now = self._parts, self.ports.clock.monotonic()
        parts.canceler.cancel_foreign(now)
        parts.flattener.go_on()
        parts.keeper.review()
        parts.money.is_past_daily_loss()
        return parts.book.account.flattening is not None

    def _command(self, action: Action) -> None:
        parts = self._parts
        with parts.lock:
            id_and_time = parts.resolver.new_id(), self.ports.clock.time()
            parts.resolver.carry_out(Resolution(*id_and_time, action, "", "the program's call"))

    def _unwanted(self) -> list[Order]:
        with self._parts.lock:
            return [order for order in self._parts.book.unfinished.values() if order.cancel_wanted]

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
            self._parts.money.is_past_daily_loss()
            self._parts.book.save()

    def _outcome(self, request_id: str) -> Order:
        with self._parts.lock:
            self._parts.money.is_past_daily_loss()
            self._parts.book.save()
            return self._stored(request_id)
