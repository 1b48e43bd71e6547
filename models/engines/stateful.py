"""Runs a Hypothesis model for one batch."""

import hypothesis
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.stateful import run_state_machine_as_test

from orderproof.models.bots.focus import bot_focus
from orderproof.models.errors import Violation
from orderproof.models.machines import MACHINES, OrderMachine
from orderproof.models.subject import Subject
from orderproof.models.tally import Tally
from orderproof.models.world import World

STEPS_PER_RUN = 10
STEPS_PER_BOT_RUN = 3


def run_model(
    subject: Subject, model: str, seed: str, runs: int, tally: Tally, database: str | None
) -> World | None:
    """Returns the closed world of the first run that breaks an invariant."""
    broken: list[World] = []

    def teardown(machine: OrderMachine) -> None:
        try:
            OrderMachine.teardown(machine)
        finally:
            if hasattr(machine, "world") and machine.world.breaches:
                broken.append(machine.world)

    members = {"subject": subject, "tally": tally, "teardown": teardown}
    name = f"{model}_{subject.venue}_{subject.name}"
    if subject.is_bot:
        machine = type(name, (OrderMachine,), members, focus=bot_focus(subject.adapter))
    else:
        machine = type(name, (MACHINES[model],), members)
    # Spelled out in full, because with CI=true the defaults derandomize and drop the database.
    settings = hypothesis.settings(
        max_examples=runs,
        stateful_step_count=STEPS_PER_BOT_RUN if subject.is_bot else STEPS_PER_RUN,
        derandomize=False,
        database=DirectoryBasedExampleDatabase(database) if database else None,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate],  # our shrinker does better
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        print_blob=False,
    )
    try:
        run_state_machine_as_test(hypothesis.seed(seed)(machine), settings=settings)
    except (Violation, hypothesis.errors.Flaky):
        if not broken:
            raise
    return broken[0] if broken else None
