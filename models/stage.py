"""What each step does."""

import hashlib
from decimal import Decimal
from typing import TYPE_CHECKING

from msgspec.structs import replace

from orderproof import mockex
from orderproof.mockex import EXACT
from orderproof.models import faults, market, misuse, person, steps
from orderproof.models.history import Call, Pushed
from orderproof.models.knowledge import RequestRecord
from orderproof.models.limits import AskedLimits

if TYPE_CHECKING:
    from orderproof.models.world import World

_VERBS = {step_type: steps.verb(step_type) for step_type in steps.STEP_TYPES}
# A prefix, how many hex digits more than ours have, and an ending.
_FOREIGN_IDS = {
    "plain": ("desk", -20, ""),
    "other_prefix": ("gx", 0, ""),
    "longer_prefix": ("gwx", -1, ""),
    "short": ("gw", -1, ""),
    "long": ("gw", 1, ""),
    "not_hex": ("gw", -1, "z"),
}
_DAY_SECONDS = 24 * 3600
_MAX_PUSH_BYTES = 2**20  # by the gateway's manual
_ALLOWED: tuple[steps.SymbolRole, ...] = ("main", "other", "probe", "untradable")


class Stage:
    def __init__(self, world: "World") -> None:
        self._world = world
        self._exchange = world.exchange
        self._faults = world.tally.faults
        self.submitted: dict[str, mockex.Terms] = {}
        self.orphans = 0
        self.pushed: dict[str, list[int]] = {}  # the versions, by order ID
        self.misreported_until: dict[str, float] = {}  # by order ID, where it will pass
        # Elsewhere nothing but the journal keeps a repeated request from being placed again.
        self.may_lose_journal = world.subject.venue == "reference"
        if (early := world.dialect.day_starts_seconds_early) is not None:
            left = _DAY_SECONDS - (world.dialect.clock.now() + early) % _DAY_SECONDS
            world.clock.call_at(left, self._end_the_day)

    def perform(self, step: steps.Step) -> None:
        getattr(self, _VERBS[type(step)])(step)

    def symbol(self, role: steps.SymbolRole) -> str:
        return market.symbol_for(self._world.dialect, role)

    def limits(self) -> AskedLimits:
        config = self._world.config
        return AskedLimits(
            tuple(self.symbol(role) for role in _ALLOWED),
            Decimal(config.max_quantity),
            Decimal(config.max_notional),
            Decimal(config.max_position),
            config.max_orders_per_minute,
            config.starting_position,
        )

    # Callers

    def submit(self, step: steps.Submit) -> None:
        amounts = Decimal(step.quantity), Decimal(step.price)
        time_in_force = step.time_in_force or self._world.dialect.default_time_in_force
        terms = mockex.Terms(
            self.symbol(step.symbol), step.side, *amounts, step.kind, time_in_force
        )
        self.submitted.setdefault(step.name, terms)
        self.send_request(step, step.name, terms)

    def repeat(self, step: steps.Repeat) -> None:
        terms = self.submitted.get(step.name)
        if terms is None:
            return
        if step.change == "spelling":
            terms = replace(terms, quantity=EXACT.multiply(terms.quantity, Decimal("1.0")))
        elif step.change != "nothing":
            terms = self._altered(terms, step.change)
        repeated = step.change in ("nothing", "spelling")
        self._faults["repeated_request" if repeated else "conflicting_request"] += 1
        self.send_request(step, step.name, terms)

    def send_request(self, step: steps.Scripted | None, name: str, terms: mockex.Terms) -> None:
        process = self._world.process

        def invoke() -> object:
            return process.host.invoke("submit", self._request(name, terms))

        record = self._world.ledger.record(name)
        if terms not in record.offered:
            record.offered.append(terms)
        process.run(step, lambda: process.act("submit", step, invoke, record, terms))

    def cancel(self, step: steps.Cancel) -> None:
        process = self._world.process
        if record := self._world.requests.get(step.name):
            record.cancel_asked = True

            def invoke() -> object:
                return process.host.invoke("cancel", self._handle(record))

            process.run(step, lambda: process.act("cancel", step, invoke, record))

    def replace(self, step: steps.Replace) -> None:
        process, old = self._world.process, self._world.requests.get(step.name)
        if old is None or old.terms is None or old.terms.kind == "market":
            return
        old.cancel_asked = True
        new = self._world.ledger.record(f"{step.name}-{step.number}")
        new.replaces = old
        terms = replace(old.terms, price=Decimal(step.price))  # at most this much
        new.offered.append(terms)

        def invoke() -> object:
            return process.host.invoke(
                "replace", old.id, new.id, **{f"{terms.kind}_price": terms.price}
            )

        process.run(step, lambda: process.act("replace", step, invoke, old, terms, new))

    def poll(self, step: steps.Poll) -> None:
        self._world.process.call("poll", step)

    def reconcile(self, step: steps.Reconcile) -> None:
        self._world.process.call("reconcile", step)

    def tend(self, step: steps.Tend) -> None:
        self._world.gateway.tend(step)

    def halt(self, step: steps.Halt) -> None:
        self._world.process.call("halt", step)

    def resume(self, step: steps.Resume) -> None:
        self._world.process.call("resume", step)

    def unpause(self, step: steps.Unpause) -> None:
        if paused := self._world.scheduler.paused():
            self._world.process.unpause(paused[0 if step.which == "first" else -1])

    def malformed(self, step: steps.Malformed) -> None:
        self._faults["malformed_request"] += 1
        (misuse.clashing_replacement if step.field == "new_id" else misuse.malformed_request)(
            self._world, step
        )

    def misopen(self, step: steps.Misopen) -> None:
        misuse.misopen(self._world, step)

    # The venue

    def fill(self, step: steps.Fill) -> None:
        order = self._order(step.name)
        if order is None or not order.working:
            return
        quantity = min(Decimal(step.quantity), order.unfilled)
        if step.over:
            quantity = EXACT.add(order.unfilled, Decimal(step.quantity))
            self._faults["overfill"] += 1
        self._world.wire.venue.fill(order, quantity)
        self._faults["partial_fill" if order.working else "full_fill"] += 1
        if len(order.filled.as_tuple().digits) > 28:
            self._faults["total_past_28_digits"] += 1

    def end(self, step: steps.End) -> None:
        order = self._order(step.name)
        if order is not None and order.working and (step.status != "filled" or order.filled):
            self._faults[f"ended_as_{step.status}"] += 1
            self._exchange.end(order, step.status)

    def push(self, step: steps.Push) -> None:
        order = self._order(step.name)
        if order is None or order.hidden:
            return
        world, process = self._world, self._world.process
        version = max(len(order.versions) - 1 - step.age, 0)

        def invoke() -> object:
            report = order.shown(order.versions[version])
            if step.form == "short" and report.status != "filled" and not report.working:
                totals = [old.filled for old in order.versions if old.filled < report.filled]
                if totals:
                    report = replace(report, filled=totals[-1])
                    self._faults["push_short_of_a_fill"] += 1
            message = world.dialect.push(report)
            if step.form == "garbled":
                self._faults["push_garbled"] += 1
                return process.host.invoke("receive", message[:-9])
            if step.form == "oversized":
                self._faults["push_oversized"] += 1
                return process.host.invoke("receive", message + b" " * _MAX_PUSH_BYTES)
            self._deliver_push(order, version, report)
            return process.host.invoke("receive", message)

        process.run(step, lambda: process.act("receive", step, invoke))

    def contradict(self, step: steps.Contradict) -> None:
        order, record = self._order(step.name), self._world.requests.get(step.name)
        if order is None or record is None or order.misreported:
            return
        if step.how == "vanish":
            if not record.told_of:
                return
            order.hidden = True
        elif step.how == "order_id":
            if record.stored is None or record.stored.venue_order_id is None:
                return
            self._exchange.show_under_another_id(order)
        elif step.how == "price" and order.terms.kind == "market":
            return
        else:
            order.shown_terms = self._altered(order.terms, step.how)
        record.distorted = self._world.ledger.was_contradicted = True
        self._faults[f"contradiction_{step.how}"] += 1
        if step.seconds:
            until = self.misreported_until[order.id] = self._world.now + step.seconds
            self._world.clock.call_at(until, lambda: self.report_truly(order))

    def hide_trades(self, step: steps.HideTrades) -> None:
        if order := self._order(step.name):
            self._faults["trades_hidden"] += 1
            order.trades_hidden = True

    def report_truly(self, order: mockex.Order) -> None:
        if self.misreported_until.pop(order.id, None) is not None:
            order.hidden, order.shown_terms, order.shown_id = False, None, None

    # Time, machines and people

    def wait(self, step: steps.Wait) -> None:
        self.pass_time(self._world.now + step.seconds)

    def pass_time(self, until: float) -> None:
        self._world.clock.advance_to(until)

    def kill(self, step: steps.Kill) -> None:
        self._world.process.kill()

    def restart(self, step: steps.Restart) -> None:
        world, process = self._world, self._world.process
        if step.how == "close":
            while paused := world.scheduler.paused():
                process.unpause(paused[0])
            if process.life is not None:
                process.observe()
                process.call("close")
        self._faults[f"restart_after_{step.how}"] += 1
        process.kill(power_cut=step.how == "power_cut")
        if step.max_position and Decimal(step.max_position) < world.limits.max_position:
            self._faults["limit_lowered"] += 1
            world.limits = replace(world.limits, max_position=Decimal(step.max_position))
        if (pace := step.max_orders_per_minute) and pace < (
            world.limits.max_orders_per_minute or 0
        ):
            self._faults["limit_lowered"] += 1
            world.limits = replace(world.limits, max_orders_per_minute=pace)
        process.start(step, reconcile=step.reconcile)

    def trip(self, step: steps.Trip) -> None:
        self._faults["switch_tripped"] += 1
        self._world.gateway.host.set_switch_file(present=True)
        self._world.gate.tripped()

    def release(self, step: steps.Release) -> None:
        if self._world.gateway.host.has_switch_file():
            self._faults["switch_released"] += 1
            self._world.gateway.host.set_switch_file(present=False)
            self._world.gate.released()

    def foreign(self, step: steps.Foreign) -> None:
        self._faults["foreign_order"] += 1
        for _ in range(step.count):
            self._place_as_another(_FOREIGN_IDS[step.ids], None)

    def orphan(self, step: steps.Orphan) -> None:
        if self._order(step.name) is None and step.name not in self.submitted:
            self._faults["orphan"] += 1
            self.orphans += 1
            self._place_as_another(("gw", 0, ""), f"orphan {step.name}")

    def settle(self, step: steps.Settle) -> None:
        person.settle(self._world, step)

    def accept(self, step: steps.Accept) -> None:
        person.accept(self._world, self._order(step.name), step)

    def lift_cooldown(self, step: steps.LiftCooldown) -> None:
        person.lift_cooldown(self._world, step)

    def lose_journal(self, step: steps.LoseJournal) -> None:
        if not self.may_lose_journal:
            return
        self._faults["lost_journal"] += 1
        self._world.process.kill()
        self._world.gateway.forget_everything()
        self._world.ledger.journal_lost()
        self._world.gate.released()

    def _request(self, name: str, terms: mockex.Terms) -> object:
        return market.request_for(name, terms)

    def _handle(self, record: RequestRecord) -> object:
        """What the subject's `cancel` is given."""
        return record.id

    def _order(self, name: str) -> mockex.Order | None:
        orders_of = self._world.ledger.orders_of
        orders = orders_of.get(name) or orders_of.get(f"orphan {name}")
        return orders[0] if orders else None

    def _altered(self, terms: mockex.Terms, field: str) -> mockex.Terms:
        if field == "symbol":
            main = self.symbol("main")
            return replace(terms, symbol=self.symbol("other") if terms.symbol == main else main)
        if field == "side":
            return replace(terms, side="sell" if terms.side == "buy" else "buy")
        value = getattr(terms, field)
        change = -1 if terms.side == "sell" and value >= 2 else 1  # so that both directions are met
        return replace(terms, **{field: EXACT.add(value, change)})

    def _end_the_day(self) -> None:
        self._faults["day_rolled_over"] += 1
        self._world.ledger.day_ended(callers_are_paused=bool(self._world.scheduler.callers))
        self._world.clock.call_at(self._world.now + _DAY_SECONDS, self._end_the_day)

    def _place_as_another(self, shape: tuple[str, int, str], name: str | None) -> None:
        digest = hashlib.sha256(b"%d" % len(self._exchange.orders)).hexdigest()
        dialect, (prefix, more, ending) = self._world.dialect, shape
        client_id = prefix + digest[: min(30, dialect.max_client_id_length - 2) + more] + ending
        if name is not None:
            self._world.ledger.names[client_id] = name
        terms = mockex.Terms(
            self.symbol("main"),
            "buy",
            Decimal(2),
            Decimal(97),
            "limit",
            dialect.default_time_in_force,
        )
        self._exchange.create(client_id, terms)

    def _deliver_push(self, order: mockex.Order, version: int, report: mockex.Report) -> None:
        world = self._world
        earlier = self.pushed.setdefault(order.id, [])
        if version in earlier:
            self._faults["push_duplicated"] += 1
        elif earlier and version < max(earlier):
            self._faults["push_reordered"] += 1
        elif version > max(earlier, default=-1) + 1:
            self._faults["push_dropped"] += 1
        if version < len(order.versions) - 1:
            self._faults["push_stale"] += 1
        earlier.append(version)
        now, index, action = world.now, len(world.history), self._world.process.action()
        delivery = Call(now, index, action, mockex.Operation("status"), None, faults.ok, now)
        delivery.outcome, delivery.reports, delivery.ended_at = "found", (report,), now
        record: RequestRecord | None = world.ledger.record_for(order.client_id)
        world.emit(Pushed(now, report, record))
        world.ledger.delivered(delivery)
