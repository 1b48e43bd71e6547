"""Puts a gateway's parts together."""

from collections.abc import Callable

from orderproof.gateway.admission import Admission
from orderproof.gateway.book import Book
from orderproof.gateway.canceling import Canceler
from orderproof.gateway.client import Client
from orderproof.gateway.cooldown import Cooldown
from orderproof.gateway.evidence import Evidence
from orderproof.gateway.identity import Identity
from orderproof.gateway.journal import Journal
from orderproof.gateway.lifetime import Lifetime
from orderproof.gateway.limits import Limits
from orderproof.gateway.log import Alert, Log
from orderproof.gateway.policy import Policy
from orderproof.gateway.ports import Ports
from orderproof.gateway.reading import Reader
from orderproof.gateway.reconciliation import Reconciler
from orderproof.gateway.replacing import Replacer
from orderproof.gateway.sending import Sender
from orderproof.gateway.switch import Switch
from orderproof.gateway.trades import TradeFinder
from orderproof.gateway.venues.base import Venue


class Parts:
    def __init__(
        self,
        ports: Ports,
        journal: Journal,
        identity: Identity,
        venue: Venue,
        limits: Limits,
        policy: Policy,
        on_alert: Callable[[Alert], object] | None,
    ) -> None:
        self.policy = policy
        clock = ports.clock
        lock = self.lock = ports.new_lock()
        log = self.log = Log(ports, lock, on_alert)
        book = self.book = Book(journal, log, clock)
        switch = self.switch = Switch(ports.files, lock)
        cooldown = Cooldown(book, log, clock, lock)
        client = Client(venue, ports, cooldown, policy.call_timeout_seconds)
        evidence = Evidence(venue, policy, book, identity, log, clock)
        reader = self.reader = Reader(venue, client, book, evidence, log, lock)
        canceler = self.canceler = Canceler(venue, client, reader, book, lock)
        self.admission = Admission(venue, client, book, identity, limits, switch, clock, lock)
        self.replacer = Replacer(canceler, reader, book, clock, lock)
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
            book=book,
            identity=identity,
            switch=switch,
            log=log,
            clock=clock,
            lock=lock,
        )
        self.lifetime = Lifetime(lock, after_each=log.deliver_alerts)
