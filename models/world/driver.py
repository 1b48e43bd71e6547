"""How the world runs a subject: its lives, its callers, and the steps that every subject offers.

Each kind of subject has a subclass, which adds its own steps and its own way to heal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from orderproof import gateway, mockex
from orderproof.fault_injection import Caller, Interrupt, Life, Scheduler
from orderproof.mockex import EXACT
from orderproof.models import steps
from orderproof.models.belief import Belief
from orderproof.models.history import (
    Action,
    Believed,
    Call,
    Hung,
    Interrupted,
    Killed,
    Origin,
    RequestRecord,
    Returned,
    Slept,
    Started,
)
from orderproof.models.steps import Scripted
from orderproof.models.terms import at_price
from orderproof.models.world.market import altered
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire

RUNAWAY_SECONDS = 2 * 3600  # of its own waiting; such an action is stopped
RUNAWAY_CALLS = 1000  # beyond a few for each order; so is such a one
HEALING_INTERVALS_SECONDS = (0, 16, 16, 32, 64, 128, 128, 128, 128, 128, 66, 66)  # 15 minutes
PROBE = "fresh request"  # no step can use this name


class Host(Protocol):
    """Where the subject runs."""

    def check_possible(self, step: steps.Step) -> None:
        """Raise CannotJudge for a step that cannot be taken here."""

    def boot(self, life: Life) -> None: ...

    def invoke(self, method: str, *arguments: object, **keywords: object) -> Any: ...

    def stop(self, *, power_cut: bool) -> None:
        """Kill the subject. It may be in the middle of anything."""

    def clear_the_dead(self) -> None:
        """Free what `stop` could not, now that no caller is running."""

    def close(self) -> None: ...


class Driver(ABC):
    host: Host

    def __init__(self, stage: Stage, wire: SteppedWire) -> None:
        self.stage = stage
        self.wire = wire
        self.clock = stage.clock
        self.ledger = stage.ledger
        self.running: list[Action] = []
        self.scheduler = Scheduler(stage.clock, self)
        self.life: Life | None = None
        self.hangs = 0
        self.submitted: dict[str, mockex.Terms] = {}
        self.first_turn = 0  # among the symbols, prices and quantities that the subject declares
        self.faults = stage.tally.faults

    # What differs between subjects

    @abstractmethod
    def observe(self) -> None:
        """Read the subject's beliefs."""

    @abstractmethod
    def rest(self, finish_step: Callable[[], None]) -> None:
        """The faults have stopped for now. Let it catch up, and emit `Rested`."""

    @abstractmethod
    def heal(self, finish_step: Callable[[], None]) -> None:
        """The faults have stopped. Let it catch up, and emit `Healed` and then `Probed`."""

    @abstractmethod
    def request_for(self, name: str, terms: mockex.Terms) -> object:
        """What the subject's `submit` is given."""

    @abstractmethod
    def owner_of(self, action: Action, placement: mockex.Operation) -> RequestRecord:
        """The request that a placement is for, with its `terms` set."""

    def handle_for(self, record: RequestRecord) -> object:
        """What the subject's `cancel` is given."""
        return record.id

    def terms_for(self, step: steps.Submit) -> mockex.Terms:
        amounts = Decimal(step.quantity), Decimal(step.price)
        time_in_force = step.time_in_force or self.stage.dialect.default_time_in_force
        symbol = self.stage.symbol(step.symbol)
        if step.kind == "post_only":
            resting = self.stage.dialect.default_time_in_force
            return mockex.Terms(symbol, step.side, *amounts, "limit", resting, post_only=True)
        terms = mockex.Terms(symbol, step.side, *amounts, step.kind, time_in_force)
        return at_price(terms, terms.price)

    def pass_time(self, until: float) -> None:
        self.clock.advance_to(until)

    def log_bytes(self) -> int:
        return 0

    def sending(self, call: Call) -> None:  # noqa: B027 - few subjects care
        """A call is about to leave."""

    def ended(self, action: Action) -> None:  # noqa: B027
        """An action has returned, and is about to be judged."""

    # Steps

    def submit(self, step: steps.Submit) -> None:
        terms = self.terms_for(step)
        self.submitted.setdefault(step.name, terms)
        self.send_request(step, step.name, terms)

    def repeat(self, step: steps.Repeat) -> None:
        terms = self.submitted.get(step.name)
        if terms is None:
            return
        if step.change == "spelling":
            terms = replace(terms, quantity=EXACT.multiply(terms.quantity, Decimal("1.0")))
        elif step.change != "nothing":
            terms = altered(self.stage, terms, step.change)
        repeated = step.change in ("nothing", "spelling")
        self.faults["repeated_request" if repeated else "conflicting_request"] += 1
        self.send_request(step, step.name, terms)

    def cancel(self, step: steps.Cancel) -> None:
        if (record := self.ledger.requests.get(step.name)) and record.offered:
            record.is_unwanted = True
            invoke = partial(self.host.invoke, "cancel", self.handle_for(record))
            self.run(step, lambda: self.act("cancel", step, invoke, record))

    def poll(self, step: steps.Poll) -> None:
        self.call("poll", step)

    def wait(self, step: steps.Wait) -> None:
        self.pass_time(self.clock.now + step.seconds)

    def kill(self, step: steps.Kill) -> None:
        self.end_life()

    def restart(self, step: steps.Restart) -> None:
        self.faults[f"restart_after_{step.how}"] += 1
        self.end_life(power_cut=step.how == "power_cut")
        self.start(step)

    # Running the subject

    def send_request(self, step: Scripted | None, name: str, terms: mockex.Terms) -> RequestRecord:
        def invoke() -> object:
            return self.host.invoke("submit", self.request_for(name, terms))

        def work() -> None:
            if terms not in record.offered:
                record.offered.append(terms)
            self.act("submit", step, invoke, record, terms, record)

        record = self.ledger.record(name)
        self.run(step, work)
        return record

    def start(self, step: Scripted | None = None) -> None:
        life = self.life = Life(self.scheduler)
        self.stage.emit(Started(self.clock.now, self.stage.limits, self.stage.is_elsewhere))

        def boot() -> None:
            caller.pausable = False  # other callers would have nothing to call yet
            opening = self.act("open", step, lambda: self.host.boot(life))
            caller.pausable = True
            if opening.error is not None:
                self.end_life()
            elif life.alive:
                self.opened(step)

        caller = Caller(life, step.interrupts if step else (), None)
        self.scheduler.run(caller, boot)
        self._tidy()

    def opened(self, step: Scripted | None) -> None:  # noqa: B027
        """What the caller who started it does next."""

    def run(self, step: Scripted | None, work: Callable[[], object]) -> None:
        """Run `work` as a new caller, on a subject that is started first if it is down."""
        if self.life is None:
            self.start()
            self.observe()
        if self.life is not None:
            self.scheduler.run(Caller(self.life, step.interrupts if step else (), None), work)
            self._tidy()

    def call(self, method: str, step: Scripted | None = None, **keywords: object) -> Action | None:
        """Run one of the subject's methods. Returns the action, if it ended."""
        ended, invoke = [], partial(self.host.invoke, method, **keywords)
        self.run(step, lambda: ended.append(self.act(method, step, invoke)))
        return ended[0] if ended else None

    def act(
        self,
        kind: str,
        step: Scripted | None,
        invoke: Callable[[], Any],
        request: RequestRecord | None = None,
        terms: mockex.Terms | None = None,
        places: RequestRecord | None = None,
        protection: tuple[Decimal | None, Decimal | None] | None = None,
    ) -> Action:
        stage, caller = self.stage, self.scheduler.current
        assert caller is not None
        now, index, log_bytes = self.clock.now, len(stage.history), self.log_bytes()
        action = caller.context = Action(now, kind, index, step, request, terms, places, log_bytes)
        action.protection = protection
        self.running.append(action)
        stage.emit(action)
        try:
            action.result = invoke()
        except Exception as error:
            action.error = error
        if caller.life.alive:
            self.running.remove(action)
            self.ended(action)
            stage.emit(Returned(self.clock.now, action))
        return action

    def believe(
        self, record: RequestRecord, belief: Belief | None, stored: gateway.Order | None
    ) -> None:
        if belief != record.belief or stored != record.stored:
            event = Believed(self.clock.now, record, belief, stored, record.belief, record.stored)
            record.belief, record.stored = belief, stored
            self.stage.emit(event)

    def resume_caller(self, caller: Caller) -> None:
        self.scheduler.unpause(caller)
        self._tidy()

    def end_life(self, *, power_cut: bool = False) -> None:
        life, self.life = self.life, None
        if life is not None:
            life.alive = False
        self.host.stop(power_cut=power_cut)
        if life is not None:
            cut_short, self.running, self.stage.has_met_a_fault = self.running, [], True
            self.stage.emit(Killed(self.clock.now, power_cut, cut_short))
            self.scheduler.end(life)
            self._tidy()

    def rounds(self) -> Iterator[None]:
        """The moments of healing, each after every wait that the venue has announced."""
        for seconds in HEALING_INTERVALS_SECONDS:
            if self.hangs:  # each further hang would cost real seconds, and show nothing new
                return
            at = max(self.clock.now + seconds, self.wire.waits_end_at, self.wire.may_wait_until)
            self.pass_time(at + self.stage.seconds_to_the_opening(at))
            yield

    def close(self) -> None:
        if self.life is not None:
            self.life.alive = False
            self.host.stop(power_cut=False)
            self.scheduler.end(self.life)
        self.host.close()

    # What the ports report

    def action(self) -> Action:
        assert self.scheduler.current is not None, "the subject did I/O when asked for its belief"
        action: Action = self.scheduler.current.context
        return action

    def depart(self, life: Life, http: mockex.Request, origin: Origin | None = None) -> Call:
        """Begin a call. If it comes back not connected, it is over."""
        stage, ledger, action = self.stage, self.ledger, self.action()
        operation, begun = stage.dialect.parse(http), self.clock.now
        life.cross("send")
        if len(action.calls) > RUNAWAY_CALLS + 5 * len(stage.exchange.orders):
            self.scheduler.abandon(f"it made {len(action.calls):,} calls")
        now = self.clock.now
        fault = self.wire.plan.fault_for(operation.kind, now, action)
        call = Call(now, len(stage.history), action, operation, http, fault, begun, origin=origin)
        if operation.terms is not None:
            call.request = self.owner_of(action, operation)
            call.asked, call.log_bytes = call.request.terms, self.log_bytes()
        elif operation.order_id is not None:
            order = stage.exchange.find(operation)
            call.request = ledger.by_order_id.get(order.id) if order else None
        elif operation.client_id is not None:
            call.request = ledger.by_client_id.get(operation.client_id)
        if operation.ends:
            owners = dict.fromkeys(map(ledger.by_order_id.get, operation.ends))
            call.also_ends = [each for each in owners if each and each is not call.request]
        self.sending(call)
        self.wire.send(call)
        if not call.connected:
            life.cross("reply")
            self.wire.finish_at(call, None, call.at)
        return call

    def complete(self, life: Life, call: Call, timeout_seconds: float) -> mockex.Response | None:
        """Take a connected call to the exchange, and wait. Returns the reply, if one comes."""
        reply, wait_seconds = self.wire.carry(call, timeout_seconds)
        life.cross("reply")
        self.wire.finish_at(call, reply, call.at + wait_seconds)
        return reply

    def sleep(self, life: Life, seconds: float) -> None:
        action = self.action()
        if life.alive:
            self.stage.emit(Slept(self.clock.now, action))
        if not seconds >= 0:
            raise ValueError("sleep length must be non-negative")
        wake_at = self.clock.now + seconds
        action.waited_seconds += seconds
        if action.waited_seconds > RUNAWAY_SECONDS:
            self.scheduler.abandon(f"it waited for more than {RUNAWAY_SECONDS // 3600} hours")
        life.cross("sleep")
        self.clock.advance_to(wake_at)
        self.stage.emit(Slept(self.clock.now, action))

    def interrupted(self, caller: Caller, interrupt: Interrupt) -> None:
        action: Action = caller.context
        self.faults[f"{interrupt.effect}_at_{interrupt.at}"] += 1
        self.stage.has_met_a_fault = True
        self.stage.emit(Interrupted(self.clock.now, interrupt, action))
        if interrupt.effect in ("kill", "power_cut"):
            self.end_life(power_cut=interrupt.effect == "power_cut")

    def hung(self, caller: Caller, why: str) -> None:
        self.hangs += 1
        self.stage.emit(Hung(self.clock.now, caller.context, why))
        self.end_life()

    def _tidy(self) -> None:
        if self.life is None and self.scheduler.current is None:
            self.host.clear_the_dead()
