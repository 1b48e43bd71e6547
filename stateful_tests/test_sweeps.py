import pytest

from orderproof.models import Subject
from orderproof.models.engines.cases import CASES
from orderproof.models.engines.sweep import sweep
from orderproof.pytest_summary import TALLY
from orderproof.reports.failure import describe


@pytest.mark.parametrize("case", CASES)
def test_a_case_survives_any_interrupt(case, record_property):
    result = sweep(Subject(), CASES[case].run, recovery_too=False)

    record_property(TALLY, result.tally.as_plain_data())  # the swarm meets some of these seldom
    assert not result.found, "\n\n".join(map(describe, result.failures))
    assert {"kill_at_sync", "power_cut_at_write", "fail_at_write"} <= set(result.tally.faults)


@pytest.mark.whole_search
@pytest.mark.parametrize("case", CASES)
def test_a_case_survives_any_interrupt_and_another_in_its_recovery(case):
    result = sweep(Subject(), CASES[case].run)

    assert not result.found, "\n\n".join(map(describe, result.failures))
    assert {"kill_at_sync", "power_cut_at_write", "fail_at_write"} <= set(result.tally.faults)
    assert result.tally.situations["killed during recovery"]
