"""The one interface behind which engines stand."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from orderproof.models.engines.running import Run, play
from orderproof.models.engines.twins import twins_of
from orderproof.models.subjects.subject import Subject, World
from orderproof.models.tally import Tally


class Task(ABC):
    """A piece of a search. It depends on no other, and is pickled between its turns.

    So the runs that it makes are the same whichever process makes them, and however fast.
    """

    weight = 1  # by which its turns are longer

    @property
    def is_done(self) -> bool:
        return False

    @abstractmethod
    def advance(self, subject: Subject, runs: int, tally: Tally) -> Iterator[World]:
        """Make at most so many runs. Yields the closed worlds, or at least the broken ones."""


class RunByRun(Task):
    """One that also plays the twins of each run in which the subject took a risk."""

    def __init__(self, *, real: bool = False) -> None:
        self.real = real
        self.twins: list[Run] = []

    @abstractmethod
    def play_next(self, subject: Subject, tally: Tally) -> World: ...

    def advance(self, subject: Subject, runs: int, tally: Tally) -> Iterator[World]:
        for _ in range(runs):
            if self.twins:
                yield play(subject, self.twins.pop(), real=self.real, tally=tally)
            elif self.is_done:
                return
            else:
                world = self.play_next(subject, tally)
                self.twins = twins_of(world)
                yield world
