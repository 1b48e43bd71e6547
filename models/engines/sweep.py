"""Breaks a run at every I/O boundary in turn, and then again at every boundary of the recovery."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from orderproof.fault_injection import Boundary, Caller
from orderproof.fault_injection.simulated.interrupts import ON_DISK, Interrupt
from orderproof.models import faults
from orderproof.models.engines.failures import Result, failures_of
from orderproof.models.engines.running import Run, play
from orderproof.models.steps import Restart, Scripted, Step
from orderproof.models.subjects.subject import Subject, World


def sweep(subject: Subject, run: Run, *, recovery_too: bool = True) -> Result:
    result = Result()
    for index in range(len(run.steps)):
        for first in _broken(subject, run, run.steps, index):
            steps = [*first[: index + 1], Restart(), *first[index + 1 :]]
            again = _broken(subject, run, steps, index + 1) if recovery_too else ()
            for variant in (first, *again):
                world = play(subject, Run(run.config, variant), tally=result.tally)
                for failure in failures_of(world, real=False):
                    result.note(result.tally.runs, failure)
    return result


def _broken(subject: Subject, run: Run, steps: Sequence[Step], index: int) -> Iterator[list[Step]]:
    """The steps, with each interrupt that the one at `index` can meet."""
    step = steps[index]
    if not isinstance(step, Scripted):
        return
    with World(subject, run.config) as world:
        for earlier in steps[:index]:
            world.take(earlier)
        crossings: list[tuple[Caller, Boundary, int]] = []
        world.driver.scheduler.on_cross = lambda *crossing: crossings.append(crossing)
        world.take(step)
        own = [(at, nth) for caller, at, nth in crossings if caller.context.step is step]
    for at, nth in own:
        interrupts: list[Interrupt] = []
        if at != "lock":  # no I/O, so a kill there is the same as one at the next boundary
            interrupts += [faults.kill(at, nth), faults.power_cut(at, nth)]
        if at in ON_DISK:
            interrupts.append(faults.fail(at, nth))
        for interrupt in interrupts:
            broken = replace(step, interrupts=(interrupt, *step.interrupts))
            yield [*steps[:index], broken, *steps[index + 1 :]]
