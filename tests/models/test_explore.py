import pytest

from orderproof.gateway import Gateway
from orderproof.models import Subject, healing, invariant
from orderproof.models.engines import explore
from orderproof.models.engines.explore import Explorer
from orderproof.models.engines.fingerprint import fingerprint
from orderproof.models.engines.moves import Cost


@pytest.mark.parametrize(
    ("orders", "bounds", "states"),
    [(1, Cost(faults=1, kills=1), 323), (2, Cost(faults=1), 218)],
)
@pytest.mark.parametrize("replays_only", [False, True])
def test_small_bounds_are_complete_with_exactly_these_states(orders, bounds, states, replays_only):
    found = Explorer(Subject(), orders, bounds, replays_only=replays_only).run()
    assert (found.states, found.cut_short, found.result.found) == (states, None, {})


@pytest.mark.parametrize(
    ("orders", "bounds", "depth"), [(1, Cost(faults=1, kills=1), 3), (2, Cost(), 5)]
)
def test_pruning_loses_no_state_that_unpruned_search_reaches(orders, bounds, depth):
    pruned = Explorer(Subject(), orders, bounds, keep_fingerprints=True).run()
    whole = Explorer(Subject(), orders, bounds, keep_fingerprints=True, unpruned_depth=depth).run()
    assert whole.states > 3 * len(whole.fingerprints)
    assert whole.fingerprints <= pruned.fingerprints


def test_every_state_is_healed_once(monkeypatch):
    healed, heal = [], healing.heal

    def note_and_heal(world):
        healed.append(fingerprint(world).state)
        heal(world)

    monkeypatch.setattr(healing, "heal", note_and_heal)
    found = Explorer(Subject(), 1, Cost(faults=1, kills=1), keep_fingerprints=True).run()
    assert set(healed) == found.fingerprints and len(healed) == len(found.fingerprints)


class BreaksOnItsThirdPoll(Gateway):
    polls = 0

    def poll(self):
        self.polls += 1
        assert self.polls < 3
        return super().poll()


def test_state_that_a_subclass_adds_is_not_pruned_away():
    found = Explorer(Subject(BreaksOnItsThirdPoll), 1, Cost()).run()
    assert "no-surprise-exceptions" in found.result.found


class CountsItsPolls(Gateway):
    polls = 0

    def poll(self):
        self.polls += 1
        return super().poll()


def test_a_subject_with_endless_states_is_never_called_complete(monkeypatch):
    monkeypatch.setattr(explore, "MAX_DEPTH", 8)
    assert "8 steps" in Explorer(Subject(CountsItsPolls), 1, Cost()).run().cut_short


@invariant
def never_sent_twice(world):
    assert all(record.placements < 2 for record in world.requests.values())


def test_a_users_invariant_is_broken_with_the_fewest_faults():
    found = Explorer(Subject(invariants=(never_sent_twice,)), 1, Cost(faults=3)).run()
    assert (found.level, list(found.result.found)) == (1, ["never-sent-twice"])


def test_a_preemption_lets_callers_overlap():
    found = Explorer(Subject(), 1, Cost(preemptions=1)).run(seconds=2)
    assert found.result.tally.situations["repeat overlapped its first submit"]
    assert not found.result.found
