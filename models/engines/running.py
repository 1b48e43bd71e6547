"""Plays a list of steps in a fresh world."""

from collections.abc import Sequence

from msgspec import Struct

from orderproof.models.config import Config
from orderproof.models.steps import Step
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.tally import Tally


class Run(Struct, frozen=True):
    config: Config
    steps: Sequence[Step]


def play(
    subject: Subject,
    run: Run,
    *,
    real: bool = False,
    tally: Tally | None = None,
    until: str | None = None,
) -> World:
    """Play and heal, carrying on past any breach but that of `until`. Returns the closed world."""
    with World(subject, run.config, real=real, tally=tally) as world:
        for step in run.steps:
            if until in world.breaches or world.hangs:
                break
            world.take(step)
        if until not in world.breaches:
            world.finish()
    return world
