"""A broken invariant with the run that broke it, and all that a search has found."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from orderproof.models.engines.running import Run
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Breach, Call
from orderproof.models.judge.steps import BUILT_IN
from orderproof.models.judge.steps.harm import ONE_ORDER
from orderproof.models.subjects.subject import World
from orderproof.models.tally import Tally
from orderproof.models.world import story


class Failure(Struct, frozen=True):
    invariant: str
    message: str
    run: Run
    story: str
    real: bool  # it takes real processes to show it
    replays: bool = True
    advice: str | None = None


@dataclass
class Result:
    tally: Tally = field(default_factory=Tally)
    # For each invariant its first failure, with the rank that makes it the first.
    found: dict[str, tuple[int, Failure]] = field(default_factory=dict)
    has_hung: bool = False
    stopped_by: BaseException | None = None  # Ctrl-C or an error, after a failure was found

    @property
    def failures(self) -> list[Failure]:
        ranked = sorted(
            (rank, len(failure.run.steps), name) for name, (rank, failure) in self.found.items()
        )
        return [self.found[name][1] for *_, name in ranked]

    def note(self, rank: int, failure: Failure) -> None:
        if failure.invariant not in self.found or rank < self.found[failure.invariant][0]:
            self.found[failure.invariant] = rank, failure

    def add(self, other: "Result") -> None:
        self.tally.add(other.tally)
        self.has_hung |= other.has_hung
        for rank, failure in other.found.values():
            self.note(rank, failure)


def failures_of(world: World, *, real: bool) -> Iterator[Failure]:
    is_bot = world.subject.is_bot
    if world.breaches and world.stage.lacking:  # with an answer, it might have done right
        raise CannotJudge(
            f"a violation may be our own doing, so it is not one: {world.stage.lacking}"
        )
    for breach in world.breaches.values():
        yield Failure(
            breach.invariant,
            breach.message,
            Run(world.config, world.steps[: breach.steps_taken]),
            story.tell(world.history, breach),
            real and not is_bot,  # a bot has no other way to run
            advice=_advice(world, breach) if is_bot else None,
        )


def _advice(world: World, breach: Breach) -> str | None:
    broken = BUILT_IN.get(breach.invariant)
    placements = [
        call
        for call in world.history[: breach.event_index]
        if isinstance(call, Call) and call.operation.kind == "place"
    ]
    origin = placements[-1].origin if len(placements) > 1 else None
    if broken is ONE_ORDER and origin is not None and origin.again:
        retries = f"Turn off the retries of {origin.library} for placements ({origin.place})."
        return f"{retries} {ONE_ORDER.usual_fix}"
    return broken.usual_fix if broken else None
