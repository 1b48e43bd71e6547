from types import SimpleNamespace

import pytest

from orderproof.gateway import Gateway
from orderproof.models import Subject, World, invariant
from orderproof.models.engines.explore import explorer
from orderproof.models.engines.explore.explorer import Explorer
from orderproof.models.engines.explore.fingerprint import fingerprint
from orderproof.models.engines.explore.moves import Cost
from orderproof.models.engines.explore.snapshot import Snapshot
from orderproof.models.faults import queued, rate_limited
from orderproof.models.venues import VENUES
from orderproof.models.world import story

SLOW = pytest.mark.slow


@pytest.mark.whole_search
@pytest.mark.parametrize(
    ("orders", "bounds", "states"),
    [(1, Cost(faults=1, kills=1), 283), pytest.param(2, Cost(faults=1), 228, marks=SLOW)],
)
def test_snapshots_and_replays_both_complete_small_bounds_with_the_same_states(
    orders, bounds, states
):
    by_snapshot, by_replay = (
        Explorer(Subject(), orders, bounds, keep_fingerprints=True, replays_only=only).run()
        for only in (False, True)
    )
    for found in (by_snapshot, by_replay):
        assert (len(found.fingerprints), found.cut_short, found.result.found) == (states, None, {})
    assert by_snapshot.fingerprints == by_replay.fingerprints
    assert by_snapshot.result.tally.runs < by_replay.result.tally.runs / 2


@pytest.mark.parametrize("venue", VENUES)
def test_a_world_that_is_put_back_goes_on_as_if_it_had_never_left(venue):
    def ending(*, detours):
        with World(Subject(venue=venue)) as world:
            world.submit("a")
            world.submit("b", place=[queued])
            if detours:
                snapshot = Snapshot(world)
                world.fill("a")
                world.submit("c", place=[rate_limited])
                world.halt()
                world.heal()
                snapshot.restore()
            world.submit("c", quantity="1")
            world.cancel("a")
            world.restart("power_cut")
            world.heal()
            log = world.driver.log_bytes()
            return story.tell(world.history), log, [world.order(name) for name in "abc"]

    assert ending(detours=True) == ending(detours=False)


@pytest.mark.whole_search
@pytest.mark.parametrize(
    ("orders", "bounds", "depth"),
    [
        (1, Cost(faults=1, kills=1), 3),
        pytest.param(2, Cost(), 5, marks=SLOW),
    ],
)
def test_pruning_loses_no_state_that_unpruned_search_reaches(orders, bounds, depth):
    pruned = Explorer(Subject(), orders, bounds, keep_fingerprints=True).run()
    whole = Explorer(Subject(), orders, bounds, keep_fingerprints=True, unpruned_depth=depth).run()
    assert whole.states > 3 * len(whole.fingerprints)
    assert whole.fingerprints <= pruned.fingerprints


@pytest.mark.whole_search
def test_every_state_is_healed_once(monkeypatch):
    healed, heal = [], World.finish

    def note_and_heal(world):
        healed.append(fingerprint(world).state)
        heal(world)

    monkeypatch.setattr(World, "finish", note_and_heal)
    found = Explorer(Subject(), 1, Cost(faults=1, kills=1), keep_fingerprints=True).run()
    assert set(healed) == found.fingerprints and len(healed) == len(found.fingerprints)


class BreaksOnItsThirdPoll(Gateway):
    polls = 0

    def poll(self):
        self.polls += 1
        assert self.polls < 3
        return super().poll()


class CountsInAnObject(Gateway):
    def poll(self):
        notes = vars(self).setdefault("notes", SimpleNamespace(polls=[]))
        notes.polls.append(self.ports.clock.monotonic())
        assert len(notes.polls) < 3
        return super().poll()


class CountsInAFile(Gateway):
    def poll(self):
        self.ports.files.append("polls", b".")
        assert self.ports.files.read("polls", 3) != b"..."
        return super().poll()


@pytest.mark.parametrize("code", [BreaksOnItsThirdPoll, CountsInAnObject, CountsInAFile])
def test_state_that_a_subclass_adds_is_not_pruned_away(code):
    found = Explorer(Subject(code), 1, Cost()).run()
    assert "no-surprise-exceptions" in found.result.found


class CountsItsPolls(Gateway):
    polls = 0

    def poll(self):
        self.polls += 1
        return super().poll()


def test_a_subject_with_endless_states_is_never_called_complete(monkeypatch):
    monkeypatch.setattr(explorer, "MAX_DEPTH", 8)
    assert "8 steps" in Explorer(Subject(CountsItsPolls), 1, Cost()).run().cut_short


@invariant
def never_sent_twice(world):
    assert all(record.placements < 2 for record in world.requests.values())


def test_a_users_invariant_is_broken_with_the_fewest_faults():
    found = Explorer(Subject(invariants=(never_sent_twice,)), 1, Cost(faults=3)).run()
    assert (found.level, list(found.result.found)) == (1, ["never-sent-twice"])


def test_a_preemption_lets_callers_overlap(monkeypatch):
    monkeypatch.setattr(explorer, "MAX_DEPTH", 2)
    found = Explorer(Subject(), 1, Cost(preemptions=1)).run()
    assert found.result.tally.situations["repeat overlapped its first submit"]
    assert not found.result.found


@pytest.mark.whole_search
def test_one_order_survives_any_one_preemption():
    found = Explorer(Subject(), 1, Cost(preemptions=1)).run()
    assert (found.cut_short, found.result.found) == (None, {})
