"""Puts a gateway's parts together."""

from collections.abc import Mapping

from orderproof.gateway.admission import Admission
from orderproof.gateway.book import Book
from orderproof.gateway.callbacks import Callbacks
from orderproof.gateway.canceling import Canceler
from orderproof.gateway.client import Client
from orderproof.gateway.commands import Commands
from orderproof.gateway.cooldown import Cooldown
from orderproof.gateway.errors import JournalError
from orderproof.gateway.evidence import Evidence
from orderproof.gateway.identity import Identity
from orderproof.gateway.journal import Journal
from orderproof.gateway.lifetime import Lifetime
from orderproof.gateway.limits import Limits
from orderproof.gateway.log import FILE_NAME as LOG_FILE
from orderproof.gateway.log import Log, last_logged_order
from orderproof.gateway.policy import Policy
from orderproof.gateway.ports import Files, Ports
from orderproof.gateway.reading import Reader
from orderproof.gateway.reconciliation import Reconciler
from orderproof.gateway.replacing import Replacer
from orderproof.gateway.resolving import Resolver
from orderproof.gateway.sending import Sender
from orderproof.gateway.switch import Switch
from orderproof.gateway.trades import TradeFinder
from orderproof.gateway.venues.base import Venue


def open_journal(files: Files, owner: Mapping[str, str]) -> Journal:
    """The log is the witness that a journal was here, and of how far it had come."""
    try:
        used_before = files.exists(LOG_FILE)
        logged = last_logged_order(files) if used_before else None
    except OSError as error:
        raise JournalError(f"cannot read {LOG_FILE}: {error}") from error
    journal = Journal(files.connect, owner, must_exist=used_before or not owner)
    try:
        if logged and not (
            (kept := journal.order(logged.request_id)) and kept.filled >= logged.filled
        ):
            raise JournalError(
                f"the journal has lost its end: {LOG_FILE} knows more of request "
                f"{logged.request_id!r}. Restore it whole, with its -wal file; or, to go on with "
                f"what it has, move {LOG_FILE} away"
            )
    except BaseException:
        journal.close()
        raise
    return journal


class Parts:
    def __init__(
        self,
        ports: Ports,
        journal: Journal,
        identity: Identity,
        venue: Venue,
        limits: Limits,
        policy: Policy,
        callbacks: Callbacks,
    ) -> None:
        self.policy = policy
        clock = ports.clock
        lock = self.lock = ports.new_lock()
        log = self.log = Log(ports.files, clock, lock, callbacks)
        book = self.book = Book(journal, log, clock, limits.starting_positions)
        switch = self.switch = Switch(ports.files, lock)
        cooldown = self.cooldown = Cooldown(book, log, clock, lock)
        client = self.client = Client(venue, ports, cooldown, policy.call_timeout_seconds)
        evidence = Evidence(venue, policy, book, identity, log, clock, client.venue_time)
        reader = self.reader = Reader(venue, client, book, evidence, log, lock)
        canceler = self.canceler = Canceler(venue, client, reader, book, lock)
        self.admission = Admission(venue, client, book, identity, limits, switch, clock, lock)
        self.replacer = Replacer(canceler, reader, book, clock, lock)
        self.resolver = Resolver(book, cooldown, clock)
        self.sender = Sender(
            venue, policy, client, cooldown, reader, book, evidence, switch, log, clock, lock
        )
        self.reconciler = Reconciler(
            venue=venue,
            client=client,
            admission=self.admission,
            reader=reader,
            canceler=canceler,
            trade_finder=TradeFinder(venue, reader, book, clock, lock),
            commands=Commands(ports.files, self.resolver, book, log, lock),
            book=book,
            identity=identity,
            switch=switch,
            log=log,
            clock=clock,
            lock=lock,
        )
        self.lifetime = Lifetime(lock, after_each=log.deliver)
