"""The steps that only a gateway offers, and how a run of one heals."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.fault_injection.simulated import watchdog
from orderproof.models import steps
from orderproof.models.history import Healed, Probed, Pushed
from orderproof.models.oracle import exemptions
from orderproof.models.subjects.gateway import folder, misuse, person, streaming
from orderproof.models.subjects.gateway.host import GatewayHost
from orderproof.models.subjects.gateway.process import GatewayProcess
from orderproof.models.subjects.gateway.runner import RunnerRounds
from orderproof.models.subjects.gateway.simulated_host import SimulatedHost
from orderproof.models.terms import at_price, exits_for
from orderproof.models.world.driver import PROBE
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire

_MAX_PUSH_BYTES = 2**20  # by the gateway's manual
_PERSON_TAKES_SECONDS = 32


class GatewayDriver(GatewayProcess):
    def __init__(
        self, stage: Stage, wire: SteppedWire, code: type[gateway.Gateway], real: bool
    ) -> None:
        host: Callable[..., GatewayHost] = SimulatedHost
        if real:  # slow to import, and seldom needed
            from orderproof.models.subjects.gateway.real_host import RealHost as host
        super().__init__(stage, wire, partial(host, code))
        self.code = code
        self.backup: folder.Backup | None = None
        self._runner: RunnerRounds | None = None
        self._pushed: dict[str, list[int]] = {}  # the versions, by order ID
        watchdog.watch(None if real else self.scheduler)

    # Its callers

    def submit(self, step: steps.Submit) -> None:
        if self._may_be_asked_again(step.name):
            super().submit(step)

    def repeat(self, step: steps.Repeat) -> None:
        if self._may_be_asked_again(step.name):
            super().repeat(step)

    def exit(self, step: steps.Exit) -> None:
        plain = steps.Submit(step.name, step.side, step.quantity, step.price, kind=step.kind)
        if step.name not in self.oracle.records:
            terms = self.submitted[step.name] = replace(self.terms_for(plain), reduce_only=True)
            self.oracle.grounds.must_flatten = False  # it may come after the flatten is over
            self.send_request(step, step.name, terms)

    def bracket(self, step: steps.Bracket) -> None:
        if step.name in self.oracle.records or not self.oracle.venue.has_groups:
            return
        terms = self.terms_for(steps.Submit(step.name, step.side, step.quantity))
        stop, target = exits_for(terms)
        first = self.oracle.record(step.name)
        for role, leg_terms in [("stop", stop), ("target", target)][: 1 if step.oco else 2]:
            first.legs.append(leg := self.oracle.record(f"{step.name}/{role}"))
            leg.offered.append(leg_terms)
        for each in first.with_legs:
            each.group = first
        self.send_request(step, step.name, target if step.oco else terms)

    def _may_be_asked_again(self, name: str) -> bool:
        """After a folder is lost, the manual asks for new IDs for what the history cannot show."""
        oracle, record = self.oracle, self.oracle.requests.get(name)
        if record is not None and (record.group or record.is_closing):
            return False  # it is no plain request, so no step could word it again
        if record is None or not record.was_forgotten:
            return True
        return oracle.venue.refuses_repeats_for_ever or oracle.can_recall(record)

    def replace(self, step: steps.Replace) -> None:
        old = self.oracle.requests.get(step.name)
        if old is None or old.terms is None or old.terms.kind == "market":
            return
        venue = self.oracle.venue
        # The judge gives each order one request for life, and each placement one group.
        if old.is_exit and venue.amends_in_place:
            return
        if old.group and not (old.is_exit and venue.names_legs):
            return
        if not self._may_be_asked_again(f"{step.name}-{step.number}"):
            return
        new = self.oracle.record(f"{step.name}-{step.number}")
        new.group = old.group
        new.is_shaken |= any(order.hidden for order in old.orders)  # its amendment gets a 404
        for each in old.group.with_legs if old.group else ():
            each.is_being_replaced |= each.is_exit  # a twin is ended with an exit that has gone
        terms = at_price(old.terms, Decimal(step.price))  # for at most this much
        old.is_being_replaced, new.replaces = True, old
        new.offered.append(terms)
        price = {"limit_price": terms.limit or None, "stop_price": terms.trigger or None}
        invoke = partial(self.host.invoke, "replace", old.id, new.id, **price)
        self.run(step, lambda: self.act("replace", step, invoke, old, terms, new))

    def reconcile(self, step: steps.Reconcile) -> None:
        self.call("reconcile", step)

    def tend(self, step: steps.Tend | None = None) -> None:
        def run_round() -> None:
            assert self.life is not None
            if self._runner is None or self._runner.life is not self.life:
                self._runner = RunnerRounds(self, self.life)
            self._runner.run_round(step)

        self.run(step, run_round)

    def halt(self, step: steps.Halt) -> None:
        self.call("halt", step)

    def cancel_all(self, step: steps.CancelAll) -> None:
        records = list(self.oracle.requests.values())
        for record in records:
            record.may_be_canceled_anyway = True
        if (action := self.call("cancel_all", step)) and not (action.error or action.overlapped):
            for record in (each for each in records if each.known_since_index is not None):
                record.cancel_accepted_index = record.cancel_accepted_index or action.index

    def flatten(self, step: steps.Flatten) -> None:
        self.oracle.grounds.may_flatten = True
        self.call("flatten", step)

    def listen(self, step: steps.Listen) -> None:
        streaming.listen(self, step)

    def disturb(self, step: steps.Disturb) -> None:
        if self.stage.dialect.lines.open:
            self.faults[f"stream_{step.how}"] += 1
            self.stage.dialect.lines.disturb(step.how)

    def resume(self, step: steps.Resume) -> None:
        self.call("resume", step)

    def unpause(self, step: steps.Unpause) -> None:
        if paused := self.scheduler.paused():
            self.resume_caller(paused[0 if step.which == "first" else -1])

    def malformed(self, step: steps.Malformed) -> None:
        self.faults["malformed_request"] += 1
        (misuse.clashing_replacement if step.field == "new_id" else misuse.malformed_request)(
            self, step
        )

    def misopen(self, step: steps.Misopen) -> None:
        misuse.misopen(self, self.code, step)

    def push(self, step: steps.Push) -> None:
        order = self.oracle.order_named(step.name)
        if order is None or order.hidden or self.oracle.grounds.is_elsewhere:
            return
        grounds = self.oracle.grounds
        has_rules = grounds.drift.has_baseline or (self.life is not None and grounds.reconciled)
        if self.stage.config.fees and not has_rules:
            return  # a known gap: a new journal loses the coin fees of what it books so early
        version = max(len(order.versions) - 1 - step.age, 0)

        def invoke() -> object:
            report = order.shown(order.versions[version])
            if step.form == "short" and report.status != "filled" and not report.working:
                totals = [old.filled for old in order.versions if old.filled < report.filled]
                if totals:
                    report = replace(report, filled=totals[-1])
                    self.faults["push_short_of_a_fill"] += 1
            message = self.stage.dialect.push(report)
            if step.form in ("garbled", "oversized"):  # neither tells it anything
                self.faults[f"push_{step.form}"] += 1
                is_cut = step.form == "garbled"
                message = message[:-9] if is_cut else message + b" " * _MAX_PUSH_BYTES
            else:
                self._deliver_push(order, version, report)
            return self.host.invoke("receive", message)

        self.run(step, lambda: self.act("receive", step, invoke))

    # Its machine, and its people

    def restart(self, step: steps.Restart) -> None:
        if step.how == "close":
            while paused := self.scheduler.paused():
                self.resume_caller(paused[0])
            if self.life is not None:
                self.observe()
                self.call("close")
        grounds = self.oracle.grounds
        asked: dict[str, Any] = {
            "max_position": step.max_position and Decimal(step.max_position),
            "max_orders_per_minute": step.max_orders_per_minute,
        }
        self.end_life(power_cut=step.how == "power_cut")
        for name, limit in asked.items():
            if limit and limit < (getattr(grounds.limits, name) or 0):
                self.faults["limit_lowered"] += 1
                grounds.limits = replace(grounds.limits, **{name: limit})
        super().restart(step)

    def trip(self, step: steps.Trip) -> None:
        self.faults["switch_tripped"] += 1
        self.host.set_switch_file(present=True)
        self.switch.tripped()

    def release(self, step: steps.Release) -> None:
        if self.host.has_switch_file():
            self.faults["switch_released"] += 1
            self.host.set_switch_file(present=False)
            self.switch.released()

    def settle(self, step: steps.Settle) -> None:
        person.settle(self, step)

    def accept(self, step: steps.Accept) -> None:
        person.accept(self, step)

    def lift_cooldown(self, step: steps.LiftCooldown) -> None:
        person.lift_cooldown(self, step)

    def lose_journal(self, step: steps.LoseJournal) -> None:
        folder.lose(self, None)

    def back_up(self, step: steps.BackUp) -> None:
        self.backup = folder.back_up(self) or self.backup

    def restore(self, step: steps.Restore) -> None:
        if self.backup is not None:
            folder.lose(self, self.backup)

    def swap_account(self, step: steps.SwapAccount) -> None:
        folder.swap_account(self)

    # Healing

    def heal(self, finish_step: Callable[[], None]) -> None:
        stage, limits = self.stage, self.oracle.grounds.limits
        if self.oracle.grounds.is_elsewhere:
            folder.swap_account(self)
        # An orphan may be found in the last round, and its trades are awaited from then.
        has_orphan = any(record.source == "orphan" for record in self.oracle.records.values())
        for _ in chain(self.rounds(), self.rounds() if has_orphan else ()):
            self._catch_up(stage.config.heals_by)
            finish_step()
            if not self.oracle.in_transit and stage.would_hold(Healed(self.clock.now)):
                break
        stage.emit(Healed(self.clock.now))
        person.clear_the_way(self)
        if stage.old_rules_last_seconds is not None:
            self.pass_time(self.clock.now + stage.old_rules_last_seconds)
            self.call("reconcile")
        if stage.config.cash:
            stage.exchange.account.opening_cash[stage.dialect.cash_asset] = Decimal(10**6)
        person_comes_at = self.clock.now + _PERSON_TAKES_SECONDS
        for _ in self.rounds():
            status = person.status(self)
            if status is not None and status.closed_because.keys() <= {"max_daily_loss"}:
                break
            self._catch_up("runner" if stage.config.heals_by == "runner" else "reconcile")
            finish_step()
            if (status := person.status(self)) and status.open:
                break
            if self.clock.now >= person_comes_at:
                person.resolve_what_no_waiting_mends(self)
        if (status := person.status(self)) and "max_daily_loss" in status.closed_because:
            self.pass_time(self.clock.now + steps.DAY_SECONDS)
        if limits.max_orders_per_minute:
            self.clock.advance_to(self.clock.now + 61)
        quantity = min(Decimal(1), limits.max_quantity, limits.max_position, limits.max_notional)
        terms = replace(self.terms_for(steps.Submit("a", symbol="probe")), price=Decimal(1))
        record = self.send_request(None, PROBE, replace(terms, quantity=quantity))
        finish_step()
        stage.emit(Probed(self.clock.now, record))

    def _catch_up(self, by: str) -> None:
        # Polls rightly give up on a missing order after a day, and then only this finds it again.
        if self.clock.now > steps.DAY_SECONDS and any(
            record.is_irregular and exemptions.HIDDEN not in record.exemptions
            for record in self.oracle.requests.values()
        ):
            by = "reconcile"
        if by == "runner":
            self.tend()
        else:
            self.call(by)

    def _deliver_push(self, order: mockex.Order, version: int, report: mockex.Report) -> None:
        earlier = self._pushed.setdefault(order.id, [])
        if version in earlier:
            self.faults["push_duplicated"] += 1
        elif earlier and version < max(earlier):
            self.faults["push_reordered"] += 1
        elif version > max(earlier, default=-1) + 1:
            self.faults["push_dropped"] += 1
        if version < len(order.versions) - 1:
            self.faults["push_stale"] += 1
        earlier.append(version)
        self.stage.emit(Pushed(self.clock.now, report, self.oracle.by_order_id.get(order.id)))
        streaming.deliver(self, report)
