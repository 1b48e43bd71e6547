"""The steps that only a gateway offers, and how a run of one heals."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.fault_injection.simulated import watchdog
from orderproof.models import steps
from orderproof.models.history import (
    Disturbed,
    FolderLost,
    Pushed,
    RequestRecord,
    Switched,
    WentOutOfReach,
)
from orderproof.models.subjects.gateway import folder, healing, misuse, person, streaming
from orderproof.models.subjects.gateway.host import GatewayHost
from orderproof.models.subjects.gateway.process import GatewayProcess
from orderproof.models.subjects.gateway.runner import RunnerRounds
from orderproof.models.subjects.gateway.simulated_host import SimulatedHost
from orderproof.models.terms import at_price, exits_for
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire

_MAX_PUSH_BYTES = 2**20  # by the gateway's manual


class GatewayDriver(GatewayProcess):
    def __init__(
        self, stage: Stage, wire: SteppedWire, code: type[gateway.Gateway], real: bool
    ) -> None:
        host: Callable[..., GatewayHost] = SimulatedHost
        if real:  # slow to import, and seldom needed
            from orderproof.models.subjects.gateway.real_host import RealHost as host
        super().__init__(stage, wire, partial(host, code))
        self.code = code
        self._all_symbols = stage.limits.symbols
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
        plain = replace(plain, time_in_force=step.time_in_force)
        if step.name not in self.ledger.records:
            terms = self.submitted[step.name] = replace(self.terms_for(plain), reduce_only=True)
            self.send_request(step, step.name, terms)

    def bracket(self, step: steps.Bracket) -> None:
        if step.name in self.ledger.records or not self.stage.venue.has_groups:
            return
        terms = self.terms_for(steps.Submit(step.name, step.side, step.quantity))
        stop, target = exits_for(terms)
        first = self.ledger.record(step.name)
        for role, leg_terms in [("stop", stop), ("target", target)][: 1 if step.oco else 2]:
            first.legs.append(leg := self.ledger.record(f"{step.name}/{role}"))
            leg.offered.append(leg_terms)
        for each in first.with_legs:
            each.group = first
            self.expect(each)
        self.send_request(step, step.name, target if step.oco else terms)

    def protect(self, step: steps.Protect) -> None:
        symbol = self.stage.symbol("main")
        sign = -1 if self.stage.holdings.ours[symbol] < 0 else 1
        stop = 100 - sign * Decimal(step.stop) if step.stop else None
        target = 100 + sign * Decimal(step.target) if step.target and step.stop else None
        invoke = partial(self.host.invoke, "protect", symbol, stop=stop, target=target)
        self.run(step, lambda: self.act("protect", step, invoke, protection=(stop, target)))

    def send_request(
        self, step: steps.Scripted | None, name: str, terms: mockex.Terms
    ) -> RequestRecord:
        self.expect(self.ledger.record(name))
        return super().send_request(step, name, terms)

    def _may_be_asked_again(self, name: str) -> bool:
        """After a folder is lost, the manual asks for new IDs for what the history cannot show."""
        record = self.ledger.requests.get(name)
        if record is not None and record.group:
            return False  # it is no plain request, so no step could word it again
        if record is None or record not in self.forgotten:
            return True
        is_in_view = folder.can_recall(self, record) and not self.stage.has_strayed
        return self.stage.venue.refuses_repeats_for_ever or is_in_view

    def replace(self, step: steps.Replace) -> None:
        old, name = self.ledger.requests.get(step.name), f"{step.name}-{step.number}"
        if old is None or old.terms is None or old.terms.kind == "market":
            return
        if (old.legs and not old.is_exit) or not self._may_be_asked_again(name):
            return  # by the manual, a bracket's entry is canceled and not replaced
        new, terms = self.ledger.record(name), at_price(old.terms, Decimal(step.price))
        new.replaces = old
        new.offered.append(terms)  # for at most this much
        self.expect(new)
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
        self.call("cancel_all", step)

    def flatten(self, step: steps.Flatten) -> None:
        self.call("flatten", step)

    def listen(self, step: steps.Listen) -> None:
        streaming.listen(self, step)

    def disturb(self, step: steps.Disturb) -> None:
        if self.stage.dialect.lines.open:
            self.faults[f"stream_{step.how}"] += 1
            self.stage.emit(Disturbed(self.clock.now))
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
        order = self.ledger.order_named(step.name)
        if order is None or order.hidden or self.stage.is_elsewhere:
            return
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
        stage = self.stage
        asked: dict[str, Any] = {
            "max_position": step.max_position and Decimal(step.max_position),
            "max_orders_per_minute": step.max_orders_per_minute,
        }
        self.end_life(power_cut=step.how == "power_cut")
        for name, limit in asked.items():
            if limit and limit < (getattr(stage.limits, name) or 0):
                self.faults["limit_lowered"] += 1
                stage.limits = replace(stage.limits, **{name: limit})
        was_lost = any(type(each) is FolderLost for each in stage.history)
        # A new journal that traded without its starting position rightly refuses that later.
        drops = step.drops_symbol and not (was_lost and stage.config.starting_position)
        stage.limits = replace(stage.limits, symbols=self._all_symbols[drops:])
        if drops and was_lost:
            # A new journal recovers only the symbols that it may trade.
            stage.emit(WentOutOfReach(self.clock.now))
        super().restart(step)

    def trip(self, step: steps.Trip) -> None:
        self.faults["switch_tripped"] += 1
        self.host.set_switch_file(present=True)
        self.stage.emit(Switched(self.clock.now, is_on=True))

    def release(self, step: steps.Release) -> None:
        if self.host.has_switch_file():
            self.faults["switch_released"] += 1
            self.host.set_switch_file(present=False)
            self.stage.emit(Switched(self.clock.now, is_on=False))

    def settle(self, step: steps.Settle) -> None:
        person.settle(self, step)

    def accept(self, step: steps.Accept) -> None:
        person.accept(self, step)

    def lift_cooldown(self, step: steps.LiftCooldown) -> None:
        person.lift_cooldown(self, step)

    def lose_journal(self, step: steps.LoseJournal) -> None:
        self._lose_the_folder(None)

    def back_up(self, step: steps.BackUp) -> None:
        self.backup = folder.back_up(self) or self.backup

    def restore(self, step: steps.Restore) -> None:
        if self.backup is not None:
            self._lose_the_folder(self.backup)

    def swap_account(self, step: steps.SwapAccount) -> None:
        folder.swap_account(self)

    def rest(self, finish_step: Callable[[], None]) -> None:
        healing.Healer(self, self.tend, finish_step).rest()

    def heal(self, finish_step: Callable[[], None]) -> None:
        healing.Healer(self, self.tend, finish_step).heal()

    def _lose_the_folder(self, backup: folder.Backup | None) -> None:
        folder.lose(self, backup)
        if self.life is None and backup is None:
            self.stage.holdings.forget(self.clock.now)
        if self.life is None:  # a starting position is given only with its symbol
            self.stage.limits = replace(self.stage.limits, symbols=self._all_symbols)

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
        self.stage.emit(Pushed(self.clock.now, report, self.ledger.by_order_id.get(order.id)))
        streaming.deliver(self, report)
