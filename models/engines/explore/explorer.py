"""The model checker: every sequence of moves within bounds, cheapest first, pruned by state.

A world goes on from wherever it lands for as long as that state has moves left to try, and then
goes back by a snapshot. Across a kill or a pause there is no way back, so it replays instead.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import count

from orderproof.gateway import Gateway
from orderproof.models import steps
from orderproof.models.config import Config
from orderproof.models.engines.explore import moves
from orderproof.models.engines.explore.fingerprint import fingerprint
from orderproof.models.engines.explore.moves import FREE, Cost, Move
from orderproof.models.engines.explore.snapshot import Snapshot
from orderproof.models.engines.failures import Result, failures_of
from orderproof.models.history import Call
from orderproof.models.steps import Step
from orderproof.models.subjects.subject import Subject, World

_CONFIG = Config(paced=False)  # pacing moves time by slivers, and each would be a new state
MAX_DEPTH = 60  # a subject with endless states, such as one that counts its polls, gets this far


@dataclass(eq=False, slots=True)
class _State:
    path: tuple[Step, ...]
    spent: Cost
    past: Hashable
    names: tuple[str, ...]
    steps_while_paused: int
    untried: dict[int, list[Move | None]] = field(default_factory=dict)  # by level; None is healing


@dataclass
class Exploration:
    result: Result = field(default_factory=Result)
    states: int = 0
    moves: int = 0
    level: int = 0  # faults, kills and preemptions together; all levels below it are done
    cut_short: str | None = None
    fingerprints: set[Hashable] = field(default_factory=set)  # kept only when asked for


class Explorer:
    def __init__(
        self,
        subject: Subject,
        orders: int,
        bounds: Cost,
        *,
        unpruned_depth: int | None = None,
        keep_fingerprints: bool = False,
        replays_only: bool = False,
    ) -> None:
        """With `unpruned_depth`, no states are merged: that is the test of the pruning."""
        self._subject = subject
        self._orders = orders
        self._bounds = bounds
        self._unpruned_depth = unpruned_depth
        self._keep_fingerprints = keep_fingerprints
        self._known: dict[Hashable, list[_State]] = defaultdict(list)
        self._waiting: dict[int, list[_State]] = defaultdict(list)
        self._ranks = count()
        self._uses_snapshots = subject.code is Gateway and not replays_only
        self._stop_at = math.inf
        self._progress: Callable[[Exploration], None] | None = None
        self._found = Exploration()

    def run(
        self, seconds: float | None = None, progress: Callable[[Exploration], None] | None = None
    ) -> Exploration:
        found = self._found
        self._stop_at, self._progress = time.monotonic() + (seconds or math.inf), progress
        with World(self._subject, _CONFIG, tally=found.result.tally) as world:
            self._arrive(world, (), FREE, 0)
        for found.level in range(sum(self._bounds) + 1):
            for state in self._waiting[found.level]:  # it grows meanwhile
                while state.untried.get(found.level):
                    if self._is_out_of_time():
                        found.cut_short = f"its {seconds:g} seconds ran out"
                        return found
                    self._walk_from(state)
            del self._waiting[found.level]
            if found.result.found:
                found.cut_short = "it stops at the first level that breaks an invariant"
                return found
        found.level += 1
        return found

    def _walk_from(self, start: _State) -> None:
        state: _State | None = start
        level = self._found.level
        with World(self._subject, _CONFIG, tally=self._found.result.tally) as world:
            with world.unchecked():
                for step in start.path:
                    moves.take(world, step)
            way_back: list[tuple[_State, Snapshot]] = []
            while state is not None and not self._is_out_of_time():
                untried = state.untried[level]
                move = untried.pop()
                is_saved = bool(way_back) and way_back[-1][0] is state
                if (
                    self._uses_snapshots
                    and untried
                    and not is_saved
                    and not world.driver.scheduler.callers
                ):
                    way_back.append((state, Snapshot(world)))
                if move is None:
                    self._heal(world)
                state = self._try(world, state, move) if move else None
                if state is None or not state.untried.get(level):
                    state = self._go_back(way_back)

    def _go_back(self, way_back: list[tuple[_State, Snapshot]]) -> _State | None:
        while way_back:
            state, snapshot = way_back[-1]
            if state.untried[self._found.level] and snapshot.can_be_restored:
                snapshot.restore()
                return state
            way_back.pop()
        return None

    def _heal(self, world: World) -> None:
        world.finish()
        self._note_failures(world)

    def _is_out_of_time(self) -> bool:
        if self._progress is not None and self._found.moves % 64 == 0:
            self._progress(self._found)
        return time.monotonic() > self._stop_at

    def _try(self, world: World, state: _State, move: Move) -> _State | None:
        self._found.moves += 1
        since = len(world.history)
        crossed = moves.take(world, move.step)
        if self._note_failures(world):
            return None
        spent = state.spent.plus(move.cost)
        if spent != self._bounds:
            calls = [
                event
                for event in world.history[since:]
                if isinstance(event, Call) and event.action.step is move.step
            ]
            for worse in moves.worse_moves(move, calls, crossed, self._bounds.minus(spent)):
                self._offer(state, worse)
        paused_for = state.steps_while_paused + 1 if world.driver.scheduler.callers else 0
        return self._arrive(world, (*state.path, move.step), spent, paused_for)

    def _arrive(
        self, world: World, path: tuple[Step, ...], spent: Cost, paused_for: int
    ) -> _State | None:
        """A state that stands for this world, and has moves left at this level if any has."""
        if self._note_failures(world):
            return None
        past: Hashable = None
        names: tuple[str, ...] = ()
        alike: list[_State] = []
        if not paused_for:
            key, past, names = fingerprint(world)
            if self._keep_fingerprints:
                self._found.fingerprints.add(key)
            if self._unpruned_depth is None:
                alike = self._known[key]
        no_faults_left = spent.faults == self._bounds.faults
        for known in alike:
            if known.spent.within(spent) and (no_faults_left or known.past == past):
                stand_ins = (
                    other
                    for other in alike
                    if other.untried.get(self._found.level)
                    and other.names == names
                    and (other.past == past or other.spent.faults == self._bounds.faults)
                )
                return next(stand_ins, None)
        state = _State(path, spent, past, names, paused_for)
        if not alike:  # healing has no faults, so neither the cost nor the past can change it
            self._offer(state, None)
        alike.append(state)
        self._found.states += 1
        self._offer_moves(world, state)
        return state

    def _offer_moves(self, world: World, state: _State) -> None:
        if len(state.path) == self._unpruned_depth:
            return
        if len(state.path) >= MAX_DEPTH:
            self._found.cut_short = f"new states still came after {MAX_DEPTH} steps"
            return
        if state.steps_while_paused:
            self._offer(state, Move(steps.Unpause(), FREE))
        if state.steps_while_paused <= moves.STEPS_WHILE_PAUSED:
            for move in moves.plain_moves(world, self._orders):
                self._offer(state, move)

    def _offer(self, state: _State, move: Move | None) -> None:
        spent = state.spent if move is None else state.spent.plus(move.cost)
        if spent.within(self._bounds):
            untried = state.untried.setdefault(sum(spent), [])
            if not untried:
                self._waiting[sum(spent)].append(state)
            untried.append(move)

    def _note_failures(self, world: World) -> bool:
        result = self._found.result
        if world.breaches.keys() - result.found.keys():
            for failure in failures_of(world, real=False):
                result.note(next(self._ranks), failure)
        return bool(world.breaches)
