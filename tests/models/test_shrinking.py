import pytest
from msgspec.structs import replace

from orderproof.gateway import Gateway
from orderproof.models import Subject, steps
from orderproof.models.engines.running import Run, play
from orderproof.models.faults import ANY_CALL
from orderproof.models.search.searching import Search, search
from orderproof.models.search.shrinking import shrunk


class NeverCancels(Gateway):
    def cancel(self, request_id):
        return self.order(request_id) or super().cancel(request_id)


def one_less(run):
    for index, step in enumerate(run.steps):
        before, after = run.steps[:index], run.steps[index + 1 :]
        yield [*before, *after]
        for name in (*ANY_CALL, "interrupts") if isinstance(step, steps.Scripted) else ():
            script = getattr(step, name)
            for at in range(len(script)):
                yield [*before, replace(step, **{name: script[:at] + script[at + 1 :]}), *after]


@pytest.mark.parametrize("subject", [Subject(NeverCancels), Subject(settle_seconds=0)])
def test_no_single_step_fault_or_pause_can_be_removed_from_a_shrunk_run(subject):
    failures = search(subject, Search("swarm", 1, runs=150)).failures
    assert failures
    for found in failures:
        failure, _ = shrunk(subject, found)
        assert failure.invariant == found.invariant
        for fewer in one_less(failure.run):
            assert found.invariant not in play(subject, Run(failure.run.config, fewer)).breaches


class FailsOnlyOnce(Gateway):
    polls = 0

    def poll(self):
        FailsOnlyOnce.polls += 1
        assert FailsOnlyOnce.polls > 1
        return super().poll()


def test_a_failure_that_does_not_replay_is_kept_as_recorded():
    subject = Subject(FailsOnlyOnce)
    [found] = search(subject, Search("swarm", 1, runs=10)).failures
    failure, world = shrunk(subject, found)
    assert (failure.replays, world, failure.story) == (False, None, found.story)
