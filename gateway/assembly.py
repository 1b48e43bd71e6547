"""Puts a gateway's parts together."""

from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.operations.commands import Commands
from orderproof.gateway.operations.lifetime import Lifetime
from orderproof.gateway.operations.resolving import Resolver
from orderproof.gateway.orders.admission import Admission
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.evidence import Evidence
from orderproof.gateway.orders.reading import Reader
from orderproof.gateway.orders.reconciliation import Reconciler
from orderproof.gateway.orders.replacing import Replacer
from orderproof.gateway.orders.sending import Sender
from orderproof.gateway.orders.trades import TradeFinder
from orderproof.gateway.ports import Ports
from orderproof.gateway.store.book import Book
from orderproof.gateway.store.callbacks import Callbacks
from orderproof.gateway.store.journal import Journal
from orderproof.gateway.store.log import Log
from orderproof.gateway.store.switch import Switch
from orderproof.gateway.values.identity import Identity
from orderproof.gateway.values.limits import Limits
from orderproof.gateway.values.policy import Policy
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
            apply_commands=Commands(ports.files, self.resolver, book, log, lock).apply_waiting,
            book=book,
            identity=identity,
            switch=switch,
            log=log,
            clock=clock,
            lock=lock,
        )
        self.lifetime = Lifetime(lock, after_each=log.deliver)
