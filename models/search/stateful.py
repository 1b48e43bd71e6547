"""Runs a Hypothesis model as a task of a search."""

from collections.abc import Iterator

import hypothesis
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.stateful import run_state_machine_as_test

from orderproof.models.engines.task import Task
from orderproof.models.errors import Violation
from orderproof.models.focus import REAL
from orderproof.models.machines import MACHINES, OrderMachine
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.tally import Tally

STEPS_PER_RUN = 12
STEPS_PER_BOT_RUN = 4


def models(subject: Subject, only: str | None, real: bool) -> list[str]:
    if real and not subject.is_bot:
        return [REAL.name]
    return [only] if only else [focus.name for focus in subject.focuses]


class Model(Task):
    def __init__(self, name: str, seed: str, database: str | None) -> None:
        self._name, self._seed, self._database = name, seed, database
        self._turns = 0

    def advance(self, subject: Subject, runs: int, tally: Tally) -> Iterator[World]:
        """Yields the first world that breaks an invariant."""
        broken: list[World] = []

        def teardown(machine: OrderMachine) -> None:
            try:
                OrderMachine.teardown(machine)
            finally:
                if hasattr(machine, "world") and machine.world.breaches:
                    broken.append(machine.world)

        members = {"subject": subject, "tally": tally, "teardown": teardown}
        name = f"{self._name}_{subject.venue}_{subject.name}"
        if subject.is_bot:
            machine = type(name, (OrderMachine,), members, focus=subject.focuses[0])
        else:
            machine = type(name, (MACHINES[self._name],), members)
        # Spelled out in full, because with CI=true the defaults derandomize and drop the database.
        settings = hypothesis.settings(
            max_examples=runs,
            stateful_step_count=STEPS_PER_BOT_RUN if subject.is_bot else STEPS_PER_RUN,
            derandomize=False,
            database=DirectoryBasedExampleDatabase(self._database) if self._database else None,
            phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate],  # our shrinker does better
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
            report_multiple_bugs=False,
            verbosity=hypothesis.Verbosity.quiet,
            print_blob=False,
        )
        self._turns += 1
        seeded = hypothesis.seed(f"{self._seed}/{self._name}/{self._turns}")(machine)
        try:
            run_state_machine_as_test(seeded, settings=settings)
        except (Violation, hypothesis.errors.Flaky):
            if not broken:
                raise
        yield from broken[:1]
