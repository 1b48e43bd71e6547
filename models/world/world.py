"""One deterministic world: a subject, an exchange, and all that can go wrong between them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, Self

import msgspec

from orderproof import gateway
from orderproof.models import steps
from orderproof.models.belief import Belief
from orderproof.models.config import Config
from orderproof.models.errors import CannotJudge, Violation
from orderproof.models.history import Healing, RequestRecord, StepTaken
from orderproof.models.invariants import Invariant
from orderproof.models.tally import Tally
from orderproof.models.world import story
from orderproof.models.world.driver import Driver
from orderproof.models.world.market import Market
from orderproof.models.world.stage import Judging, Listeners, Stage
from orderproof.models.world.stepped_wire import SteppedWire

_VERBS = {step_type: verb for verb, step_type in steps.BY_VERB.items()}


class Tested(Protocol):
    """All that a world knows of its subject."""

    @property
    def judging(self) -> Judging: ...

    @property
    def own_invariants(self) -> tuple[Invariant, ...]: ...

    def driver(self, stage: Stage, wire: SteppedWire, *, real: bool) -> Driver: ...


class BaseWorld:
    """It begins with the subject open. Each step is a method, which raises `Violation`."""

    def __init__(self, subject: Tested, config: Config, real: bool, tally: Tally) -> None:
        if not __debug__:
            raise CannotJudge("invariants are assert statements, which python -O switches off")
        stage = self.stage = Stage(subject.judging, config, tally)
        self.config, self.tally, self.clock, self.oracle = config, tally, stage.clock, stage.oracle
        self.steps, self.history, self.breaches = stage.steps, stage.history, stage.breaches
        self.dialect, self.exchange = stage.dialect, stage.exchange
        self.wire = SteppedWire(stage)
        self.market = Market(stage, self.wire)
        self.driver = subject.driver(stage, self.wire, real=real)
        self._own_invariants = subject.own_invariants
        tally.runs += 1
        try:
            self.driver.start()
        except BaseException:
            self.close()
            raise

    def __getattr__(self, verb: str) -> Callable[..., None]:
        if verb not in steps.BY_VERB:
            raise AttributeError(f"a world has no step or attribute {verb!r}")

        def take(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            step = steps.BY_VERB[verb](*args, **kwargs)
            # Held to the rules of a trace, so that a typo cannot pass.
            self.take(msgspec.convert(msgspec.to_builtins(step), type(step)))
            self.raise_if_broken()

        return take

    # What an invariant may read, beside `exchange`, `history` and `config`

    @property
    def now(self) -> float:
        """Seconds since the run began."""
        return self.clock.now

    @property
    def requests(self) -> Mapping[str, RequestRecord]:
        return self.oracle.requests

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
    def hangs(self) -> int:
        return self.driver.hangs

    def take(self, step: steps.Step) -> None:
        """Take a step, and note in `breaches` what it breaks."""
        self.driver.host.check_possible(step)
        self.steps.append(step)
        self.tally.steps += 1
        self.history.append(StepTaken(self.clock.now, step))
        verb = _VERBS[type(step)]
        (getattr(self.market, verb, None) or getattr(self.driver, verb))(step)
        self._finish_step()

    def finish(self) -> None:
        """End the run: stop the faults, let time pass, and note what does not come right."""
        driver = self.driver
        if driver.hangs:  # a hang ends the run, and what it left undone is no second failure
            return
        self.stage.emit(Healing(self.now))
        self.wire.stop_faults()
        self.market.stop_faults()
        driver.scheduler.stop_faults()
        while paused := driver.scheduler.paused():
            driver.resume_caller(paused[0])
        if driver.scheduler.callers:
            driver.hung(driver.scheduler.callers[0], "it is in a deadlock, waiting for a lock")
        self._finish_step()
        driver.heal(self._finish_step)

    def heal(self) -> None:
        """End the run as `finish` does, and raise if anything is broken."""
        __tracebackhide__ = True
        self.finish()
        self.raise_if_broken()

    def raise_if_broken(self) -> None:
        __tracebackhide__ = True
        for breach in self.breaches.values():
            raise Violation(breach.invariant, breach.message, story.tell(self.history, breach))

    @contextmanager
    def unchecked(self) -> Iterator[None]:
        """For steps that have been judged before, and are taken only to get somewhere."""
        listeners, own = self.stage.listeners, self._own_invariants
        self.stage.listeners, self._own_invariants = Listeners(), ()
        try:
            yield
        finally:
            self.stage.listeners, self._own_invariants = listeners, own

    def close(self) -> None:
        self.driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _finish_step(self) -> None:
        stage = self.stage
        self.oracle.grounds.update()
        self.driver.observe()
        for each in self._own_invariants:
            self.tally.judged[each.name] += 1
            try:
                each.check(self)
            except Exception as error:
                stage.note_failed(each.name, error)
        if self.oracle.own_error and not self.breaches:
            stage.cannot_judge(f"orderproof has a bug: {self.oracle.own_error}")
        if stage.unjudged is not None:
            raise stage.unjudged
