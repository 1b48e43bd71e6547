"""One deterministic world: a subject, an exchange, and all that can go wrong between them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, Self

import msgspec

from orderproof import gateway, mockex
from orderproof.fault_injection import Caller, Interrupt, Scheduler, VirtualClock, watchdog
from orderproof.models import healing, steps, story
from orderproof.models.belief import Belief
from orderproof.models.bots.process import BotProcess
from orderproof.models.bots.stage import BotStage
from orderproof.models.checking import NOBODY, listeners_for
from orderproof.models.config import Config
from orderproof.models.errors import CannotJudge, Violation
from orderproof.models.gate import Gate
from orderproof.models.gateway_process import GatewayProcess
from orderproof.models.history import Changed, Event, StepDone, StepTaken
from orderproof.models.knowledge import RequestRecord
from orderproof.models.ledger import Ledger
from orderproof.models.process import Process
from orderproof.models.stage import Stage
from orderproof.models.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.wire import VenueClock, Wire

_Arguments = ParamSpec("_Arguments")
_OUR_GATEWAY = Subject()
_DEFAULTS = Config()


class Breach(msgspec.Struct, frozen=True):
    """The first time in a run that one invariant was broken."""

    invariant: str
    message: str
    steps_taken: int
    event_index: int  # the length of the history by then


def _verb(
    make: Callable[_Arguments, steps.Step],
) -> Callable[Concatenate["World", _Arguments], None]:
    def take(world: "World", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        world.take(_checked(make(*args, **kwargs)))
        world.raise_if_broken()

    take.__doc__ = make.__doc__
    return take


def _checked(value: Any) -> Any:
    """Hold what was written by hand to the rules of a trace, so that a typo cannot pass."""
    return msgspec.convert(msgspec.to_builtins(value), type(value))


class World:
    """It begins with the subject open and reconciled. Each step method raises `Violation`."""

    submit = _verb(steps.Submit)
    repeat = _verb(steps.Repeat)
    malformed = _verb(steps.Malformed)
    cancel = _verb(steps.Cancel)
    replace = _verb(steps.Replace)
    poll = _verb(steps.Poll)
    reconcile = _verb(steps.Reconcile)
    halt = _verb(steps.Halt)
    resume = _verb(steps.Resume)
    unpause = _verb(steps.Unpause)
    fill = _verb(steps.Fill)
    end = _verb(steps.End)
    push = _verb(steps.Push)
    contradict = _verb(steps.Contradict)
    hide_trades = _verb(steps.HideTrades)
    wait = _verb(steps.Wait)
    restart = _verb(steps.Restart)
    kill = _verb(steps.Kill)
    trip = _verb(steps.Trip)
    release = _verb(steps.Release)
    foreign = _verb(steps.Foreign)
    orphan = _verb(steps.Orphan)
    lose_journal = _verb(steps.LoseJournal)
    misopen = _verb(steps.Misopen)
    tend = _verb(steps.Tend)
    settle = _verb(steps.Settle)
    accept = _verb(steps.Accept)
    lift_cooldown = _verb(steps.LiftCooldown)

    def __init__(
        self,
        subject: Subject = _OUR_GATEWAY,
        config: Config = _DEFAULTS,
        *,
        real: bool = False,
        tally: Tally | None = None,
    ) -> None:
        if not __debug__:
            raise CannotJudge("invariants are assert statements, which python -O switches off")
        self.subject = subject
        self.config = config
        self.tally = tally or Tally()
        self.steps: list[steps.Step] = []
        self.history: list[Event] = []
        self.breaches: dict[str, Breach] = {}
        self.hangs = 0
        self.clock = VirtualClock()
        dialect = mockex.DIALECTS[subject.venue]
        if unknown := set(config.quirks) - dialect.known_quirks.keys():
            raise CannotJudge(f"{subject.venue} has no quirk {min(unknown)[:40]!r}")
        venue_clock = VenueClock(self.clock, config.venue_clock_seconds)
        self.dialect = dialect(venue_clock, config.quirks, config.page_size)
        self.exchange: mockex.Exchange = self.dialect.exchange
        if subject.is_bot:
            self.dialect.list_too(subject.adapter.symbols)
        self.exchange.on_change = self._changed
        self.scheduler = Scheduler(self.clock, self)
        self.ledger = Ledger(
            self.clock, self.history, subject.settle_seconds, config.on_orphan == "adopt"
        )
        self.gate: Gate = Gate(self.ledger, self.history, config.deadline_seconds)
        self.wire: Wire = Wire(self)
        self.stage: Stage = BotStage(self) if subject.is_bot else Stage(self)
        self.limits = self.stage.limits()
        self.listeners = listeners_for(subject)
        self._unjudged: CannotJudge | None = None
        self.process: Process = (
            BotProcess(self) if subject.is_bot else GatewayProcess(self, real=real)
        )
        self.tally.runs += 1
        try:
            watchdog.watch(None if real or subject.is_bot else self.scheduler)
            self.process.start()
        except BaseException:
            self.close()
            raise

    # What an invariant may read, beside `exchange`, `history` and `config`

    @property
    def now(self) -> float:
        """Seconds since the run began."""
        return self.clock.now

    @property
    def requests(self) -> Mapping[str, RequestRecord]:
        return self.ledger.requests

    def belief(self, request_id: str) -> Belief | None:
        """What the subject last said of a request."""
        record = self.requests.get(request_id)
        return record.belief if record else None

    def order(self, request_id: str) -> gateway.Order | None:
        """The same in full, from a gateway."""
        record = self.requests.get(request_id)
        return record.stored if record else None

    # Running

    @property
    def gateway(self) -> GatewayProcess:
        assert isinstance(self.process, GatewayProcess)
        return self.process

    def cannot_judge(self, why: str, cause: Exception | None = None) -> None:
        """Raised when the step ends; from here it would pass through the subject."""
        if self._unjudged is None:
            self._unjudged = CannotJudge(why)
            self._unjudged.__cause__ = cause

    def take(self, step: steps.Step) -> None:
        """Take a step, and note in `breaches` what it breaks."""
        self.process.host.check_possible(step)
        self.steps.append(step)
        self.tally.steps += 1
        self.history.append(StepTaken(self.clock.now, step))
        self.stage.perform(step)
        self.finish_step()

    def finish_step(self) -> None:
        self.process.observe()
        if self.subject.invariants:
            self.emit(StepDone(self.clock.now), keep=False)
        if self._unjudged is not None:
            raise self._unjudged

    def heal(self) -> None:
        """End the run: stop the faults, let time pass, and check that all comes right."""
        healing.heal(self)
        self.raise_if_broken()

    def raise_if_broken(self) -> None:
        __tracebackhide__ = True
        for breach in self.breaches.values():
            raise Violation(breach.invariant, breach.message, story.tell(self, breach))

    def emit(self, event: Event, topic: str = "", *, keep: bool = True) -> None:
        if keep:
            self.history.append(event)
        checks, situations = self.listeners[type(event), topic]
        for name, check in checks:
            try:
                check(self, event)
            except AssertionError as error:
                if name not in self.breaches:
                    self.breaches[name] = Breach(
                        name, str(error), len(self.steps), len(self.history)
                    )
            except Exception as error:
                if not self.breaches:  # or the run has failed, and may be past making sense
                    self.cannot_judge(f"the invariant {name} raised {error!r}", error)
        for name, happened in situations:
            try:
                if happened(self, event):
                    self.tally.situations[name] += 1
            except Exception as error:
                self.cannot_judge(f"counting the situation {name!r} raised {error!r}", error)

    @contextmanager
    def unchecked(self) -> Iterator[None]:
        """For steps that have been judged before, and are taken only to get somewhere."""
        listeners, self.listeners = self.listeners, NOBODY
        try:
            yield
        finally:
            self.listeners = listeners

    def would_hold(self, event: Event) -> bool:
        try:
            for _, check in self.listeners[type(event), ""][0]:
                check(self, event)
        except AssertionError:
            return False
        return True

    def interrupted(self, caller: Caller, interrupt: Interrupt) -> None:
        self.process.interrupted(caller, interrupt)

    def hung(self, caller: Caller, why: str) -> None:
        self.hangs += 1
        self.process.hung(caller, why)

    def close(self) -> None:
        self.process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _changed(self, order: mockex.Order) -> None:
        if len(order.versions) == 1:
            self.ledger.created(order, self.wire.serving)
        owner = self.ledger.owners.get(order.id)
        self.emit(Changed(self.clock.now, order, order.versions[-1], owner, self.wire.serving))
