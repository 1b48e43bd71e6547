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
from orderproof.models.history import Event, Healing, RequestRecord, Rested, StepTaken
from orderproof.models.judge.steps import BUILT_IN, Checks, Judge, bounds
from orderproof.models.judge.steps.run import Setting
from orderproof.models.own_invariant import Invariant
from orderproof.models.tally import Tally
from orderproof.models.venues import VENUES
from orderproof.models.world import story
from orderproof.models.world.driver import Driver
from orderproof.models.world.market import Market
from orderproof.models.world.situations import Situations
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire

_VERBS = {step_type: verb for verb, step_type in steps.BY_VERB.items()}
_NO_CHECKS = Checks(frozenset(), waived=BUILT_IN)


class Tested(Protocol):
    """All that a world knows of its subject."""

    @property
    def venue(self) -> str: ...

    @property
    def settle_seconds(self) -> float: ...

    @property
    def abilities(self) -> frozenset[str]: ...

    @property
    def checks(self) -> Checks: ...

    @property
    def situations(self) -> Situations: ...

    @property
    def own_invariants(self) -> tuple[Invariant, ...]: ...

    def driver(self, stage: Stage, wire: SteppedWire, *, real: bool) -> Driver: ...


class BaseWorld:
    """It begins with the subject open. Each step is a method, which raises `Violation`."""

    def __init__(self, subject: Tested, config: Config, real: bool, tally: Tally) -> None:
        if not __debug__:
            raise CannotJudge("your invariants are assert statements, which python -O switches off")
        venue, settle_seconds = VENUES[subject.venue], subject.settle_seconds
        stage = self.stage = Stage(venue, settle_seconds, config, tally, self)
        self.config, self.tally, self.clock, self.ledger = config, tally, stage.clock, stage.ledger
        self.steps, self.history = stage.steps, stage.history
        self.dialect, self.exchange = stage.dialect, stage.exchange
        self.setting = Setting(
            venue, config, settle_seconds, subject.abilities, self.clock.wall_start, stage.as_listed
        )
        self.judge = Judge(self.setting, subject.checks, tally.judged)
        self.breaches = self.judge.breaches
        self._situations, self._own_invariants = subject.situations, subject.own_invariants
        self.wire = SteppedWire(stage)
        self.market = Market(stage, self.wire)
        self.driver = subject.driver(stage, self.wire, real=real)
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
    def hangs(self) -> int:
        return self.driver.hangs

    def take(self, step: steps.Step) -> None:
        """Take a step, and note in `breaches` what it breaks."""
        self.driver.host.check_possible(step)
        self.steps.append(step)
        self.tally.steps += 1
        self.stage.emit(StepTaken(self.clock.now, step))
        if type(step) is steps.Rest:
            self._stop_faults()
            self.driver.rest(self._finish_step)
            self.wire.allow_faults()
            return
        verb = _VERBS[type(step)]
        (getattr(self.market, verb, None) or getattr(self.driver, verb))(step)
        self._finish_step()

    def finish(self) -> None:
        """End the run: stop the faults, let time pass, and note what does not come right."""
        if not self.hangs:  # a hang ends the run, and what it left undone is no second failure
            self.stage.emit(Healing(self.now))
            self.market.stop_faults()
            self._stop_faults()
            self.driver.heal(self._finish_step)
        self.tally.classes[bounds.class_of(self.judge.run.met)] += 1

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
        checks, situations, own = self.judge.checks, self._situations, self._own_invariants
        self.judge.checks, self._situations, self._own_invariants = _NO_CHECKS, Situations(), ()
        try:
            yield
        finally:
            self.judge.checks, self._situations, self._own_invariants = checks, situations, own

    def close(self) -> None:
        self.driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    # As the stage's audience

    def hear(self, event: Event) -> None:
        if self.stage.unjudged is not None:
            return  # the judge may have missed an event
        try:
            for name, happened in self._situations[type(event), event.topic]:
                if happened(self.judge.run, event):
                    self.tally.situations[name] += 1
            self.judge.take(event)
        except Exception as error:  # or it would pass through the subject, and be blamed on it
            self._cannot_judge("the judge", error)

    def is_content(self, rested: Rested) -> bool:
        return self.judge.would_hold(rested)

    def _stop_faults(self) -> None:
        driver = self.driver
        self.wire.stop_faults()
        driver.scheduler.stop_faults()
        while paused := driver.scheduler.paused():
            driver.resume_caller(paused[0])
        if driver.scheduler.callers:
            driver.hung(driver.scheduler.callers[0], "it is in a deadlock, waiting for a lock")
        self._finish_step()

    def _finish_step(self) -> None:
        self.driver.observe()
        for each in self._own_invariants:
            self.tally.judged[each.name] += 1
            try:
                each.check(self)
            except AssertionError as error:
                self.judge.note(each.name, str(error))
            except Exception as error:
                self._cannot_judge(f"the invariant {each.name}", error)
        if self.judge.run.own_error and not self.breaches:
            self.stage.cannot_judge(f"orderproof has a bug: {self.judge.run.own_error}")
        if self.stage.unjudged is not None:
            raise self.stage.unjudged

    def _cannot_judge(self, who: str, error: Exception) -> None:
        if not self.breaches:  # or the run has failed, and may be past making sense
            self.stage.cannot_judge(f"{who} raised {error!r}", error)
