"""A broken invariant with the run that broke it."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from orderproof.models import story
from orderproof.models.bots.advice import advise
from orderproof.models.bots.first_order import unsupported_call
from orderproof.models.errors import CannotJudge
from orderproof.models.running import Run, play
from orderproof.models.shrinking import shrink
from orderproof.models.subject import Subject
from orderproof.models.world import World


class Failure(Struct, frozen=True):
    invariant: str
    message: str
    run: Run
    story: str
    real: bool  # it takes real processes to show it
    replays: bool = True
    advice: str | None = None


def failures_of(world: World, *, real: bool) -> Iterator[Failure]:
    real &= not world.subject.is_bot  # a bot has no other way to run
    if world.subject.is_bot and world.breaches and (complaint := unsupported_call(world)):
        raise CannotJudge(f"the bot needs something that the mock lacks: {complaint}")
    for breach in world.breaches.values():
        run = Run(world.config, world.steps[: breach.steps_taken])
        yield Failure(
            breach.invariant,
            breach.message,
            run,
            story.tell(world, breach),
            real,
            advice=advise(world, breach),
        )


def shrunk(subject: Subject, failure: Failure) -> tuple[Failure, World | None]:
    """The smallest form of a failure, and its world. One that does not replay stays as recorded."""
    invariant = failure.invariant
    for real in sorted({False, failure.real}):  # the simulator first, as it is far faster
        if invariant in play(subject, failure.run, real=real, until=invariant).breaches:
            run = shrink(subject, failure.run, invariant, real=real)
            world = play(subject, run, real=real, until=invariant)
            for again in failures_of(world, real=real):
                if again.invariant == invariant:
                    return again, world
    return replace(failure, replays=False), None
