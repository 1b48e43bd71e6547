"""Puts a gateway's parts together."""

from orderproof.gateway.account.money import Money
from orderproof.gateway.account.positions import PositionCheck
from orderproof.gateway.account.valuing import Valuer
from orderproof.gateway.calls.access import Access
from orderproof.gateway.calls.client import Client
from orderproof.gateway.calls.cooldown import Cooldown
from orderproof.gateway.exits.flattening import Flattener
from orderproof.gateway.exits.guards import Guards
from orderproof.gateway.exits.keeper import Keeper
from orderproof.gateway.exits.protecting import Protector
from orderproof.gateway.operations.commands import Commands
from orderproof.gateway.operations.lifetime import Lifetime
from orderproof.gateway.operations.resolving import Resolver
from orderproof.gateway.orders.admission import Admission
from orderproof.gateway.orders.canceling import Canceler
from orderproof.gateway.orders.reconciliation import Reconciler
from orderproof.gateway.orders.replacing import Replacer
from orderproof.gateway.orders.sending import Sender
from orderproof.gateway.ports import Ports
from orderproof.gateway.reads.account_check import AccountCheck
from orderproof.gateway.reads.corrections import Corrections
from orderproof.gateway.reads.evidence import Evidence
from orderproof.gateway.reads.outsiders import Outsiders
from orderproof.gateway.reads.reading import Reader
from orderproof.gateway.reads.rule_book import RuleBook
from orderproof.gateway.reads.strangers import Strangers
from orderproof.gateway.reads.trades import TradeFinder
from orderproof.gateway.recovery.history import History
from orderproof.gateway.recovery.recovering import Recovery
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
        self.venue = venue
        clock = self.clock = ports.clock
        lock = self.lock = ports.new_lock()
        log = self.log = Log(ports.files, clock, lock, callbacks)
        with lock:
            starts, settle_seconds = limits.starting_positions, venue.settle_seconds
            book = self.book = Book(journal, log, clock, lock, starts, settle_seconds)
        switch = self.switch = Switch(ports.files, lock)
        cooldown = self.cooldown = Cooldown(book, log, clock, lock)
        access = self.access = Access(book, cooldown, log, clock, lock)
        client = self.client = Client(venue, ports, cooldown, access, policy.call_timeout_seconds)
        account = AccountCheck(venue, client, access, book, clock)
        strangers = self.strangers = Strangers(venue, policy, book, log, client.venue_time)
        corrections = Corrections(book, log, clock, venue.settle_seconds)
        evidence = Evidence(
            *(venue, policy, book, identity, log, clock, limits, strangers, corrections),
            Outsiders(book, log, clock),
            client.wall_time,
        )
        reader = self.reader = Reader(venue, client, book, evidence, log, lock, account)
        canceler = self.canceler = Canceler(
            venue, client, reader, account, book, switch, log, clock, lock
        )
        reader.between_calls = canceler.heed_switch
        rule_book = RuleBook(venue, client, reader, book, limits.symbols, clock, lock)
        valuer = Valuer(venue, client, reader, book, clock, lock)
        money = self.money = Money(venue, client, reader, valuer, book, limits, log, clock, lock)
        admission = self.admission = Admission(
            *(venue, client, cooldown, book, identity, limits, switch, clock, lock, money, log),
            rule_book.known,
        )
        self.replacer = Replacer(
            venue, client, admission, canceler, reader, book, clock, lock, money
        )
        self.positions = PositionCheck(venue, client, reader, book, log, clock)
        self.guards = Guards(book, log)
        self.resolver = Resolver(book, cooldown, self.guards, clock, evidence.outsiders)
        self.sender = Sender(
            *(venue, policy, client, cooldown, reader, rule_book),
            *(book, evidence, switch, log, clock, lock),
        )
        self.reconciler = Reconciler(
            venue=venue,
            client=client,
            rule_book=rule_book,
            reader=reader,
            canceler=canceler,
            account=account,
            history=History(
                venue, client, reader, evidence, strangers, book, rule_book.symbols, lock
            ),
            recovery=Recovery(reader, rule_book, self.positions, book, log, lock),
            valuer=valuer,
            positions=self.positions,
            trade_finder=TradeFinder(venue, reader, corrections, book, clock, lock),
            apply_commands=Commands(ports.files, self.resolver, book, log, lock).apply_waiting,
            book=book,
            switch=switch,
            log=log,
            clock=clock,
            lock=lock,
        )
        self.resolver.read_others_trades = self.reconciler.read_others_trades
        money.read_orders_in = self.reconciler.read_orders_in
        self.keeper = Keeper(
            *(admission, self.sender, canceler, self.reconciler, valuer, self.guards),
            *(self.resolver.new_id, book, log, clock, lock),
        )
        self.protector = Protector(self.keeper, book, log, lock)
        self.flattener = Flattener(self.keeper, self.reconciler, book, switch, log, clock, lock)
        self.lifetime = Lifetime(lock, after_each=log.deliver)
