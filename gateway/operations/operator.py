"""A state folder from outside: beside a running gateway, or a stopped one. It makes no call."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.exits.guards import Guards
from orderproof.gateway.operations import commands
from orderproof.gateway.operations.resolving import Resolver
from orderproof.gateway.operations.status import Status, status_of
from orderproof.gateway.reads.outsiders import Outsiders
from orderproof.gateway.store import journal, log
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.callbacks import Callbacks
from orderproof.gateway.store.folder import Folder
from orderproof.gateway.store.opening import open_journal
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.amounts import Amount
from orderproof.gateway.values.errors import CannotResolve, JournalError
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import checked_text
from orderproof.gateway.values.resolution import Action, Resolution, resolution_of
from orderproof.gateway.values.states import State
from orderproof.gateway.venues.base import DEFAULT_SETTLE_SECONDS

_LOOK_SECONDS = 0.1


class Operator:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder)
        if not any((path / name).exists() for name in (journal.FILE_NAME, log.FILE_NAME)):
            raise JournalError(f"{folder} is no gateway's folder: it has no {journal.FILE_NAME}")
        self._folder = Folder(path)
        self._switch = Switch(self._folder, threading.RLock())

    def status(self) -> Status:
        running = self._folder.has_writer()
        with self._reading() as stored:
            account, unfinished = stored.account, stored.unfinished_orders()
        if not running:  # as the next opening will see them
            unfinished = [
                replace(each, state=State.UNKNOWN) if each.state is State.SUBMITTING else each
                for each in unfinished
            ]
        cooldown_seconds, on = account.cooldown_left(time.time()), self._switch.is_on()
        return status_of(
            account,
            unfinished,
            cooldown_seconds,
            switch_on=on,
            now=time.time(),
            running=running,
            placement_wait_seconds=account.placement_wait_left(time.time()),
        )

    def orders(self, *, ended_too: bool = False) -> list[Order]:
        """Those that may still work, oldest first. Blocked requests have no time, and lead."""
        with self._reading() as stored:
            orders = stored.all_orders() if ended_too else stored.unfinished_orders()
        listed = (order for order in orders if ended_too or order.may_work)
        return sorted(listed, key=lambda order: order.sent_at)

    def halt(self) -> None:
        """New orders stop now. Only a gateway can cancel, which it does at its next poll."""
        self._switch.trip()

    def cancel(self, request_id: str, *, wait_seconds: float = 15.0) -> bool:
        """Journal the wish, which a gateway pursues. False: as for `resolve`."""
        return self._command("cancel", checked_text("request_id", request_id), wait_seconds)

    def cancel_all(self, *, foreign: bool = False, wait_seconds: float = 15.0) -> bool:
        """Halt, and cancel our exits too. With `foreign`, every order on the account."""
        self.halt()
        return self._command("cancel_everything" if foreign else "cancel_ours", "", wait_seconds)

    def flatten(self, *, wait_seconds: float = 15.0) -> bool:
        """Halt, and have a gateway close the positions. `status().flattening` says how it goes."""
        self.halt()
        return self._command("flatten", "", wait_seconds)

    def resume(self) -> None:
        self._switch.release()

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
        wait_seconds: float = 15.0,
    ) -> bool:
        """As `Gateway.resolve`. False: a gateway holds the folder, and has not polled yet."""
        resolution = resolution_of(
            os.urandom(8).hex(),
            time.time(),
            reason,
            order,
            filled,
            overfilled,
            orphan,
            cooldown,
            position,
        )
        return self._hand_in(resolution, wait_seconds)

    def _command(self, action: Action, name: str, wait_seconds: float) -> bool:
        command = Resolution(
            os.urandom(8).hex(), time.time(), action, name, "an operator's command"
        )
        return self._hand_in(command, wait_seconds)

    def _hand_in(self, resolution: Resolution, wait_seconds: float) -> bool:
        self._outcome(resolution)  # a journal that cannot be read must not collect commands
        name, content = commands.as_file(resolution)
        try:
            self._folder.put(name, content)
            outcome = self._await(resolution, time.monotonic() + wait_seconds)
        except BaseException:
            with suppress(OSError):  # what has failed must not take effect at some later poll
                self._folder.remove(name)
            raise
        if outcome is not None and outcome.refusal is not None:
            raise CannotResolve(outcome.refusal)
        return outcome is not None

    def _await(self, resolution: Resolution, give_up_at: float) -> Resolution | None:
        while True:
            self._apply_unless_running()
            outcome = self._outcome(resolution)
            if outcome is not None or time.monotonic() >= give_up_at:
                return outcome
            time.sleep(_LOOK_SECONDS)

    @contextmanager
    def _reading(self) -> Iterator[journal.Journal]:
        with closing(journal.Journal(self._folder.connect_to_read, {}, read_only=True)) as stored:
            yield stored

    def _outcome(self, resolution: Resolution) -> Resolution | None:
        with self._reading() as stored:
            return stored.resolution(resolution.id)

    def _apply_unless_running(self) -> None:
        with self._folder.borrowed() as is_ours, ExitStack() as resources:
            if not is_ours:
                return
            stored = resources.enter_context(closing(open_journal(self._folder, {})))
            lock, callbacks = threading.RLock(), Callbacks(None, None)
            events = log.Log(self._folder, time, lock, callbacks)
            events.write("opened", by="operator")
            resources.enter_context(lock)
            book = Book(stored, events, time, lock, {}, DEFAULT_SETTLE_SECONDS)
            cooldown, outsiders = Cooldown(book, events, time, lock), Outsiders(book, events, time)
            resolver = Resolver(book, cooldown, Guards(book, events), time, outsiders)
            commands.Commands(self._folder, resolver, book, events, lock).apply_waiting()
            book.save()
